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


class _Attempts:
    """Tries one method after another. Each gives None if it does not suit, and adds to `why`.

    particles: those of an SMC that had too few ancestors.
    """

    __slots__ = ("handler", "is_interleaved", "model", "particles", "run", "why", "world")

    def __init__(self, run: Run, model: Model) -> None:
        self.run, self.model, self.handler, self.world = run, model, run.handler, run.world
        self.why, self.is_interleaved = "", False
        self.particles: Marginal | None = None

    def options(self, name: str, **given: float | str) -> Options:
        """For the next attempt, which starts as the first did."""
        self.run.handler, self.run.world = self.handler, self.world
        return read_options(name, method_module(name).OPTIONS, given)

    def announce(self, method: str) -> None:
        self.run.note(f"Infer uses {method}, since {self.why}")

    def enumeration(self) -> Marginal | None:
        search = _BoundedEnumeration(self.run, self.model, _UNLIMITED)
        try:
            return search.marginal()
        except NotEnumerable as error:
            if error.owner is not search:
                raise
            self.why = error.message.replace("cannot", "it cannot")
        return None

    def rejection(self) -> Marginal | None:
        from pywebppl.runtime.general.draws import Unsuited
        from pywebppl.runtime.inference.methods.rejection import Sampling

        self.run.effect("a sampling Infer", portable=True)
        options = self.options("rejection", samples=SAMPLES)
        sampling = Sampling(self.run, self.model, options, MIN_RATE)
        try:
            marginal = sampling.marginal()
        except Unsuited as error:
            if error.depth != self.run.depth:
                raise
            self.why += f", and {error.message}"
            self.is_interleaved = sampling.general.interleaved
            return None
        self.announce("rejection")
        return marginal

    def smc(self) -> Marginal | None:
        if not self.is_interleaved:
            return None
        from pywebppl.runtime.inference.methods import smc

        self.announce("SMC")
        options = self.options("SMC", particles=SAMPLES)
        try:
            self.particles = smc.on_best_path(self.run, self.model, options)
        except Extinct as error:
            if error.depth != self.run.depth:
                raise
            self.why = error.message
            return None
        self.why = "SMC's particles have very few ancestors"
        return self.particles if smc.is_reliable(self.particles) or self.run.depth > 1 else None

    def gradients(self) -> Marginal | None:
        from pywebppl.runtime.inference.refit import PROBES, probe

        run, kernel = self.run, self.run.kernel or "NUTS"
        if run.depth > 1 or kernel == "MH":
            return None
        options = self.options("MCMC", samples=SAMPLES, kernel=kernel)
        has_continuous, has_impossible = probe(run, self.model, PROBES)
        if has_continuous and (run.kernel or not has_impossible):
            self.announce(f"MCMC with {kernel}")
            try:
                return method_module("MCMC").infer(run, self.model, options)  # type: ignore[no-any-return]
            except LostGradient as error:
                if run.kernel:
                    raise
                self.why = error.message
        return None

    def last(self) -> Marginal:
        options = self.options("MCMC", samples=SAMPLES)
        if self.particles is not None:  # so short a chain of MH would do no better
            self.run.warn(method_module("SMC").TOO_UNEVEN)
            return self.particles
        self.announce("MCMC")
        return method_module("MCMC").infer(self.run, self.model, options)  # type: ignore[no-any-return]


def infer(run: Run, model: Model, _: Options) -> Marginal:
    tries = _Attempts(run, model)
    return (
        tries.enumeration() or tries.rejection() or tries.smc() or tries.gradients() or tries.last()
    )
