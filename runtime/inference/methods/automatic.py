"""With no method named: enumeration if the model, or the equations of its recursion, are small
enough; else 1,000 samples by rejection if at least one execution in 1,000 is accepted, else by SMC
if choices follow factors, else by MCMC, whose kernel is NUTS for an outermost model with continuous
choices and no impossible execution, at whose border a trajectory would diverge. NUTS also takes
over from an SMC whose particles have very few ancestors.
"""

from math import inf

from pywebppl.runtime.distributions.tables import Marginal
from pywebppl.runtime.errors import LostGradient
from pywebppl.runtime.general.enumeration import NotEnumerable
from pywebppl.runtime.general.stepper import Extinct, Model
from pywebppl.runtime.inference.infer import method_module
from pywebppl.runtime.inference.methods.enumeration import Search
from pywebppl.runtime.options import Option, Options, read_options
from pywebppl.runtime.run import Run

OPTIONS: dict[str, Option] = {}
MAX_TREE, MAX_EXECUTIONS, MAX_DEPTH = 200_000, 500_000, 2000
MIN_RATE, SAMPLES = 1e-3, 1000.0
_UNLIMITED = {"maxExecutions": inf, "strategy": None}


class _BoundedEnumeration(Search):
    __slots__ = ()
    can_sample = True

    def check_growth(self, share: float, depth: int) -> None:
        too_wide = share * MAX_TREE < 1.0 if not self.executions else False
        if too_wide or self.executions > MAX_EXECUTIONS or depth > MAX_DEPTH:
            self.answer(self.handover().probe_if_due(self.run.work - self.first_work))
            self.stage(MAX_EXECUTIONS)
            self.answer(self.handover().before_sampling())
            raise NotEnumerable("there are too many executions to enumerate", owner=self)
        super().check_growth(share, depth)


def _sampled(run: Run, name: str, model: Model, why: str, **given: float | str) -> Marginal:
    kernel = f" with {given['kernel']}" if "kernel" in given else ""
    run.note(f"Infer uses {name}{kernel}, since {why}")
    method = method_module(name)
    return method.infer(run, model, read_options(name, method.OPTIONS, given))  # type: ignore[no-any-return]


def infer(run: Run, model: Model, _: Options) -> Marginal:
    handler, world = run.handler, run.world
    search = _BoundedEnumeration(run, model, _UNLIMITED)
    try:
        return search.marginal()
    except NotEnumerable as error:
        if error.owner is not search:
            raise
        why = error.message.replace("cannot", "it cannot")
    from pywebppl.runtime.general.draws import Unsuited
    from pywebppl.runtime.inference.methods.rejection import OPTIONS, Sampling

    run.effect("a sampling Infer", portable=True)
    run.handler, run.world = handler, world
    options = read_options("rejection", OPTIONS, {"samples": SAMPLES})
    rejection = Sampling(run, model, options, MIN_RATE)
    try:
        marginal = rejection.marginal()
        run.note(f"Infer uses rejection, since {why}")
        return marginal
    except Unsuited as error:
        if error.depth != run.depth:
            raise
        why = f"{why}, and {error.message}"
    run.handler, run.world = handler, world
    particles = None
    if rejection.general.interleaved:
        from pywebppl.runtime.inference.methods import smc

        try:
            run.note(f"Infer uses SMC, since {why}")
            given = read_options("SMC", smc.OPTIONS, {"particles": SAMPLES})
            particles = smc.on_best_path(run, model, given)
            if smc.is_reliable(particles) or run.depth > 1:
                return particles
            why = "SMC's particles have very few ancestors"
        except Extinct as error:
            if error.depth != run.depth:
                raise
            why = error.message
        run.handler, run.world = handler, world
    from pywebppl.runtime.inference.refit import PROBES, probe

    if run.depth == 1 and run.kernel != "MH":
        has_continuous, has_impossible = probe(run, model, PROBES)
        if has_continuous and (run.kernel or not has_impossible):
            try:
                kernel = run.kernel or "NUTS"
                return _sampled(run, "MCMC", model, why, samples=SAMPLES, kernel=kernel)
            except LostGradient as error:
                if run.kernel:
                    raise
                why = error.message
                run.handler, run.world = handler, world
    if particles is not None:  # so short a chain of MH would do no better
        run.warn(smc.TOO_UNEVEN)
        return particles
    return _sampled(run, "MCMC", model, why, samples=SAMPLES)
