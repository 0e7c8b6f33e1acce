"""Chooses the executor for a Markov chain."""

from collections.abc import Callable, Sequence
from math import inf
from typing import TYPE_CHECKING

from pywebppl.runtime import costs
from pywebppl.runtime.compiled import watch
from pywebppl.runtime.costs import Ledger
from pywebppl.runtime.executors import Chain, Needs, Task
from pywebppl.runtime.general import evidence
from pywebppl.runtime.general.chain import TraceChain
from pywebppl.runtime.general.trace import QUICK_TRIES, Trace, TraceBuilder
from pywebppl.runtime.inference import paths
from pywebppl.runtime.inference.paths import Result
from pywebppl.runtime.values.types import Value

if TYPE_CHECKING:
    from pywebppl.runtime.recording.chain import RecordedChain
    from pywebppl.runtime.staging.tracing.stage import Stage


def recorded_chain(
    builder: TraceBuilder, needs: Needs, trace: Trace, task: Task, steps: int, execution: float
) -> "RecordedChain | None":
    """None if the model cannot be recorded. `execution` is the work of running it once."""
    chain: RecordedChain
    if needs.gradients:
        from pywebppl.runtime.recording.gradient_chain import GradientChain

        chain = GradientChain(builder, needs, trace, steps, execution)
    else:
        from pywebppl.runtime.recording.chain import ReplayedChain

        chain = ReplayedChain(builder, needs, trace, steps, execution)
    is_ready = chain.prepare()
    if chain.shapes.obstacle or is_ready:
        paths.note_recording(builder.run, task, chain.shapes.obstacle)
    return chain if is_ready else None


def on_best_chain(
    builder: TraceBuilder,
    needs: Needs,
    steps: int,
    callbacks: Sequence[Value],
    most_tries: float | None,
    use: Callable[[Chain], Result],
    start: Trace | None = None,
) -> Result:
    """`use` of the chain that is likely to take that many steps soonest.

    Staged MH takes the quickest steps, so it goes first, on the small budget that would repay it
    beside a recording. A recorded gradient is the quicker but takes longer to prepare, so staging
    goes first only if it can share many rows, sum choices out or be done soon. A staged chain finds
    its own first state, so it cannot take a `start`.
    """
    run, model, ledger = builder.run, builder.model, builder.run.part(Ledger)
    first_work = run.work + ledger.spared  # a recording cannot stage its inner inferences
    trace = start or builder.from_prior()
    execution = run.work + ledger.spared - first_work
    if trace is None:
        trace = builder.try_prior(min(most_tries or inf, QUICK_TRIES) - 1)
    if trace is not None:
        each = (run.work + ledger.spared - first_work) // (1 + builder.tried)
        execution = max(each, len(trace.choices) + trace.end.factors + 1)
    searching, evaluations = 0 if trace else evidence.NOTE_AFTER, steps * (1 + needs.gradients)
    work = execution * (steps * (1 + costs.GRADIENT_STEP * needs.gradients) + searching)
    world, price = builder.origin.world, costs.price(work, run.work)
    task = Task("MCMC", model, world, work, callbacks, False)

    def staged(task: Task, most_work: float = price) -> Result | None:
        def build(stage: "Stage") -> Chain:
            from pywebppl.runtime.staging.executors.chain import staged_chain

            return staged_chain(stage, model, needs, steps, searching, most_work)

        return None if start else paths.try_staged(run, task, build, use)

    def recorded(chain: "RecordedChain") -> Result:
        result = use(chain)
        if run.explain:
            ledger.outcomes[model] = chain.outcome()
        return result

    def general() -> Result:
        watch.expect(work)
        return use(TraceChain(builder, needs, trace))

    if not paths.may_record(run, task, evaluations):
        return staged(task) or general()
    if trace is None:
        if result := staged(task):
            return result
        trace = TraceChain(builder, needs).first_trace(most_tries)
    least = max(task.least_budget, int(costs.STAGING_BEFORE_RECORDING * execution))
    task = task._replace(least_budget=least)
    discrete = sum([not state.dist.continuous for state, _, _ in trace.choices])
    replayed = costs.RECORDING * execution + costs.REPLAYED_STEP * evaluations
    first, most_work = task._replace(share=min(task.share, costs.SHARE * replayed / price)), price
    if needs.gradients and (discrete or execution > costs.LONGEST_TO_RECORD_FIRST):
        first = task
    elif needs.gradients:
        first, most_work = task._replace(share=0.0), min(price, costs.SHORT_STAGED_CHAIN)
    if result := staged(first, most_work):
        return result
    chain = recorded_chain(builder, needs, trace, task, steps, execution)
    if (chain is None or chain.is_fragile()) and first != task:
        reason = ledger.outcomes.get(model)
        if result := staged(task):
            return result
        if reason:
            ledger.outcomes[model] = reason
    return recorded(chain) if chain else general()
