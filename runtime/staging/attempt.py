"""Tries the staged path for one inference. If it gives up, it leaves nothing behind."""

import sys
from contextvars import copy_context
from importlib import import_module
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
LEAST_BUDGET, MOST_BUDGET = 40_000, 5_000_000  # in steps of about 2 µs


def attempt(run: Run, method: str, model: Any, options: Options, world: World, work: float) -> Any:
    """The method's result, or None. `work` is what the general path would have to do."""
    paths: Paths = run.part(Paths)
    name = method, getattr(model, "__code__", None)
    outcomes = paths.outcomes if run.explain else {}
    retry_at, reason = paths.failures.get(name, (0.0, ""))
    if work < retry_at or run.taping:
        outcomes[model] = f"general path ({reason or 'gradients are being taken'})"
        return None
    module = import_module(f"{__package__}.methods.{METHODS[method]}")
    budget = min(MOST_BUDGET, LEAST_BUDGET + 0.2 * work)
    saved = run.handler, run.world, run.barrier, run.work, run.next_review

    def staged() -> Any:
        run.world = world
        staging = Stage(run, budget)
        STAGE.set(staging)
        run.handler, run.barrier = Trap(run), sys.maxsize
        return module.infer(staging, method, model, options, work)

    try:
        result = copy_context().run(staged)
    except Verdict as verdict:
        run.handler, run.world, run.barrier = saved[:3]
        verdict.args[0]()
        outcomes[model] = "general path (an execution may meet an error)"
        return None
    except Exception as error:
        import os
        import traceback

        if os.environ.get("DEBUG_STAGING"):
            traceback.print_exc(-14)
        reason = _reason(error)
        lasting = not isinstance(error, OverBudget) or "recursion" in reason
        paths.failures[name] = float("inf") if lasting else 4.0 * work, reason
        outcomes[model] = f"general path ({reason})"
        return None
    finally:
        run.handler, run.world, run.barrier, run.work, run.next_review = saved
    paths.warm |= method not in WITHOUT_NUMPY
    outcomes[model] = "staged"
    return result


def _reason(error: Exception) -> str:
    if isinstance(error, Unstageable):
        reason = str(error)
    elif isinstance(error, (WebPPLError, NameError)):
        reason = "an execution may meet an error"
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
