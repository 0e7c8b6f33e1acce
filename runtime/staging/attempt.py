"""Tries the staged path for one inference. If it gives up, it leaves nothing behind."""

import sys
from collections.abc import Callable
from math import inf
from typing import TypeVar

from pywebppl.runtime import costs
from pywebppl.runtime.costs import Ledger
from pywebppl.runtime.errors import Unstageable, WebPPLError, reason_with_line
from pywebppl.runtime.executors import Task
from pywebppl.runtime.run import Run
from pywebppl.runtime.staging import operations  # noqa: F401  (it declares the library's rules)
from pywebppl.runtime.staging.graph.nodes import OverBudget
from pywebppl.runtime.staging.sampled import ReplayOnGeneralPath
from pywebppl.runtime.staging.tracing.concrete import BailOut
from pywebppl.runtime.staging.tracing.listing import listing
from pywebppl.runtime.staging.tracing.stage import STAGE, Stage

Executor = TypeVar("Executor")
Result = TypeVar("Result")

MAY_FAIL = "an execution may meet an error"


class _Declined(Exception):
    """Staging has given up, for the reason in its argument.

    growth: how many times the budget would be worth another attempt; 0 for any.
    """

    def __init__(self, reason: str, growth: float = inf) -> None:
        super().__init__(reason)
        self.growth = growth


def attempt(
    run: Run, task: Task, build: Callable[[Stage], Executor], use: Callable[[Executor], Result]
) -> Result | None:
    ledger, name = run.part(Ledger), (task.method, getattr(task.model, "__code__", None))
    budget = min(
        task.most_budget, task.least_budget + task.share * costs.price(task.work, run.work)
    )
    enough, reason = ledger.failures.get(name, (0.0, "staging has failed on too much of the run"))
    result, growth, whole_run = None, 0.0, costs.price(run.work + task.work, 0.0)
    if run.taping:
        reason = "gradients are being taken"
    elif budget >= enough and ledger.wasted <= costs.WASTED_SHARE * whole_run:
        staging = Stage(run, task.world, budget)
        try:
            result = _staged(staging, task, build, use)
            ledger.spared += max(task.work, staging.graph.earned)
        except _Declined as declined:
            reason, growth = str(declined), declined.growth
            if 0 < growth < inf:
                ledger.wasted += budget + staging.graph.earned - staging.graph.budget
    if growth:
        ledger.failures[name] = growth * budget, reason
    if run.explain:
        ledger.outcomes[task.model] = f"general path ({reason})" if result is None else "staged"
    return result


def _staged(
    staging: Stage,
    task: Task,
    build: Callable[[Stage], Executor],
    use: Callable[[Executor], Result],
) -> Result:
    run, token, is_in_use = staging.run, STAGE.set(staging), False
    handler, world = run.handler, run.world
    try:
        executor = _built(staging, build)
        is_in_use = True
        if run.prints_graphs:
            run.note(f"{task.method}\n{listing(staging)}", "graph")
        return use(executor)
    except ReplayOnGeneralPath as failure:
        failure.replay()
        if is_in_use and task.callbacks:  # what has been told cannot be taken back
            raise WebPPLError(MAY_FAIL, "Run the model with --no-staging to see it.") from None
        raise _Declined(MAY_FAIL, 0.0) from None
    except Exception as error:
        if is_in_use and not isinstance(error, Unstageable):
            raise
        raise _declined(staging, error) from None
    finally:
        run.handler, run.world = handler, world
        STAGE.reset(token)


def _built(staging: Stage, build: Callable[[Stage], Executor]) -> Executor:
    run = staging.run
    saved = run.handler, run.world, run.barrier, run.work, run.next_review
    run.handler, run.world, run.barrier = BailOut(run), staging.world, sys.maxsize
    try:
        return build(staging)
    finally:
        run.handler, run.world, run.barrier, run.work, run.next_review = saved


def _declined(staging: Stage, error: Exception) -> _Declined:
    if isinstance(error, Unstageable):
        growth = 8 if staging.graph.earned else 2  # 8 if its tables did not pay their way
        return _Declined(reason_with_line(error), growth if type(error) is OverBudget else inf)
    if isinstance(error, (WebPPLError, NameError)):
        return _Declined(reason_with_line(error, MAY_FAIL))
    if isinstance(error, RecursionError):
        return _Declined(reason_with_line(error, "a recursion does not end"))
    if Ledger.raises_bugs:
        raise error
    return _Declined(reason_with_line(error, f"staging failed with {error!r}"))
