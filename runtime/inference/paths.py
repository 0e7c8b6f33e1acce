"""Chooses the executor for an inference, by counts of work and never by the clock."""

from collections.abc import Callable, Hashable
from typing import TYPE_CHECKING, TypeVar

from pywebppl.runtime import costs
from pywebppl.runtime.compiled import watch
from pywebppl.runtime.costs import Ledger
from pywebppl.runtime.executors import Task
from pywebppl.runtime.general.trail import share_objects
from pywebppl.runtime.run import Run

if TYPE_CHECKING:
    from pywebppl.runtime.staging.tracing.stage import Stage

Executor = TypeVar("Executor")
Result = TypeVar("Result")


def repays_staging(run: Run, work: float, needs_numpy: bool = True) -> bool:
    """Whether that much work on the general path is worth an attempt."""
    is_warm = run.part(Ledger).has_numpy or run.work > 4 * costs.WORTH_FIRST_STAGING
    least = costs.WORTH_STAGING if is_warm or not needs_numpy else costs.WORTH_FIRST_STAGING
    return costs.price(work, run.work) >= least


def _may_be_disturbed(run: Run, task: Task) -> bool:
    """A graph holds the model's data as constants, and would miss a callback's change to them."""
    if not (task.callbacks and run.may_mutate):
        return False
    if not share_objects(list(task.callbacks), [task.model, task.world.store, task.world.memo]):
        return False
    if run.explain:
        run.part(Ledger).outcomes[task.model] = "general path (a callback may change its data)"
    return True


def may_speed_up(run: Run, task: Task) -> bool:
    is_free = run.staging and not run.part(Ledger).paused
    is_wanted = is_free and repays_staging(run, task.work, task.needs_numpy)
    return is_wanted and not _may_be_disturbed(run, task)


def try_staged(
    run: Run, task: Task, build: Callable[["Stage"], Executor], use: Callable[[Executor], Result]
) -> Result | None:
    """`use` of the staged executor that `build` makes; None if that is not to be had, or would
    not repay its making. `use` may be started again with another executor, unless it is watched."""
    if may_speed_up(run, task):
        from pywebppl.runtime.staging.attempt import attempt

        if (result := attempt(run, task, build, use)) is not None:
            return result
    if task.method != "MCMC":  # which may yet be recorded
        watch.expect(task.work)
    return None


def _recording_of(task: Task) -> Hashable:
    return "recording", task.method, getattr(task.model, "__code__", None)


def may_record(run: Run, task: Task, evaluations: float) -> bool:
    """Plain code counts as no work, so many evaluations are worth a look whatever their work."""
    ledger = run.part(Ledger)
    is_long = task.work >= costs.WORTH_STAGING or evaluations >= costs.MANY_EVALUATIONS
    is_free = run.staging and not (run.taping or run.barrier or ledger.paused)
    is_repaid = is_long and evaluations >= costs.RECORDING
    is_wanted = is_free and is_repaid and _recording_of(task) not in ledger.failures
    return is_wanted and not _may_be_disturbed(run, task)


def note_recording(run: Run, task: Task, obstacle: str | None) -> bool:
    """Gives whether it has succeeded."""
    ledger = run.part(Ledger)
    if obstacle:
        ledger.failures[_recording_of(task)] = 0.0, obstacle
    if run.explain:
        ledger.outcomes[task.model] = f"general path ({obstacle})" if obstacle else "recorded"
    return not obstacle
