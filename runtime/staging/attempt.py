"""Tries the staged path for one inference. If it gives up, it leaves nothing behind."""

import sys
from contextvars import copy_context
from importlib import import_module
from math import inf
from types import TracebackType
from typing import Any

from pywebppl.runtime.errors import PROGRAM, Unstageable, WebPPLError, position_in
from pywebppl.runtime.inference.options import Options
from pywebppl.runtime.inference.paths import WITHOUT_NUMPY, Paths
from pywebppl.runtime.run import Run, World
from pywebppl.runtime.staging import operations  # noqa: F401  (it declares the library's forms)
from pywebppl.runtime.staging.graph.nodes import OverBudget
from pywebppl.runtime.staging.sampled import Verdict
from pywebppl.runtime.staging.tracing.concrete import Trap
from pywebppl.runtime.staging.tracing.stage import STAGE, Stage

METHODS = {
    "enumerate": "enumeration",
    "forward": "independent",
    "rejection": "independent",
    "SMC": "particles",
    "MCMC": "mcmc",
    "rejuvenation": "rejuvenation",
    "ELBO": "variational",
}

# A step of staging takes as long as a few of the general path's. The budget is a share of the work
# that stands to be saved, so that a failure costs little. A chain's steps are the cheapest.
LEAST_BUDGET, MOST_BUDGET = 10_000, 2_000_000
SHARE, CHAIN_SHARE = 0.15, 0.03


def attempt(run: Run, method: str, model: Any, options: Options, world: World, work: float) -> Any:
    """The method's result, or None. `work` is what the general path would have to do."""
    paths: Paths = run.part(Paths)
    name = method, getattr(model, "__code__", None)
    share = CHAIN_SHARE if method in ("MCMC", "rejuvenation") else SHARE
    budget = min(MOST_BUDGET, LEAST_BUDGET + share * work)
    enough, reason = paths.failures.get(name, (0.0, "staging has failed on too much of the run"))
    result = None
    if run.taping:
        reason = "gradients are being taken"
    elif budget >= enough and work + run.work >= 3 * paths.wasted:
        try:
            result = _staged(run, method, model, options, world, work, budget)
            paths.warm |= method not in WITHOUT_NUMPY
        except Verdict as verdict:
            _deliver(run, verdict)
            reason = _MAY_FAIL
        except Exception as error:
            reason = _reason(error)
            too_small = type(error) is OverBudget
            paths.failures[name] = 2 * budget if too_small else inf, reason
            paths.wasted += LEAST_BUDGET * too_small
    if run.explain:
        paths.outcomes[model] = f"general path ({reason})" if result is None else "staged"
    return result


def _staged(
    run: Run, method: str, model: Any, options: Options, world: World, work: float, budget: float
) -> Any:
    module = import_module(f"{__package__}.methods.{METHODS[method]}")
    saved = run.handler, run.world, run.barrier, run.work, run.next_review

    def in_own_context() -> Any:
        run.world = world
        STAGE.set(staging := Stage(run, budget))
        run.handler, run.barrier = Trap(run), sys.maxsize
        return module.infer(staging, method, model, options, work)

    try:
        return copy_context().run(in_own_context)
    finally:
        run.handler, run.world, run.barrier, run.work, run.next_review = saved


def _deliver(run: Run, verdict: Verdict) -> None:
    """Raises the model's own error. If that does not come about, the general path will judge."""
    saved = run.handler, run.world
    try:
        verdict.args[0]()
    finally:
        run.handler, run.world = saved


_MAY_FAIL = "an execution may meet an error"


def _reason(error: Exception) -> str:
    if isinstance(error, Unstageable):
        reason = str(error)
    elif isinstance(error, (WebPPLError, NameError)):
        reason = _MAY_FAIL
    elif isinstance(error, RecursionError):
        reason = "a recursion does not end"
    else:
        reason = f"staging failed with {error!r}"
    line = None
    traceback: TracebackType | None = error.__traceback__
    while traceback is not None:
        if PROGRAM in traceback.tb_frame.f_globals:
            line = position_in(traceback.tb_frame.f_code, traceback.tb_lasti).line
        traceback = traceback.tb_next
    return reason if line is None else f"line {line}: {reason}"
