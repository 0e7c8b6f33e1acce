"""Independent samples, by running the model until an execution is accepted: one whose factors sum
to s is accepted with probability exp(s - `maxScore`)."""

from math import inf
from typing import TYPE_CHECKING

from pywebppl.runtime import costs
from pywebppl.runtime.distributions.tables import Marginal
from pywebppl.runtime.executors import RejectionSampler, Task
from pywebppl.runtime.general.draws import Rejection, Unsuited
from pywebppl.runtime.general.evidence import MAX_TRIES, Patience
from pywebppl.runtime.general.stepper import Model
from pywebppl.runtime.inference import paths
from pywebppl.runtime.inference.results.samples import CALLBACKS, SAMPLES, Samples
from pywebppl.runtime.options import Option, Options, flag, number
from pywebppl.runtime.run import Run

if TYPE_CHECKING:
    from pywebppl.runtime.staging.tracing.stage import Stage

OPTIONS = {
    "samples": SAMPLES,
    "maxScore": Option(0.0, "an upper bound on the sum of an execution's factors", number),
    "incremental": Option(False, "reject early; every factor must then be at most 0", flag),
    "maxTries": MAX_TRIES,
    "callbacks": CALLBACKS,
}


class Sampling:
    """One run of the method. It gives up if fewer than `least_rate` of the tries are accepted."""

    __slots__ = ("general", "least_rate", "model", "options", "run", "samples")

    def __init__(self, run: Run, model: Model, options: Options, least_rate: float = 0.0) -> None:
        self.run, self.model, self.options, self.least_rate = run, model, options, least_rate
        self.general = Rejection(run, model, options["maxScore"], options["incremental"])
        self.samples = Samples(run, options)

    def marginal(self) -> Marginal:
        return self._sample(self.general, self.samples, 0, True)

    def _sample(
        self, sampler: RejectionSampler, samples: Samples, accepted: int, may_stage: bool
    ) -> Marginal:
        run, wanted, first_work = self.run, self.options["samples"], self.run.work
        tries, patience, asked = 0, None, self.options["maxTries"]
        while True:
            most = inf if accepted else (asked or sampler.tries.limit) - tries
            added, tried = sampler.attempt(wanted - accepted, most, samples)
            accepted, tries = accepted + added, tries + tried
            run.progress("rejection", accepted, wanted)
            if accepted == wanted:
                return samples.marginal()
            if may_stage and (work := run.work - first_work) > costs.PILOT:
                left = work * (wanted - accepted) / max(accepted, 0.5)
                may_stage = not paths.repays_staging(run, left)
                if marginal := self._try_staged(left, accepted):
                    return marginal
            if accepted + 5 < tries * self.least_rate:
                raise Unsuited("too few executions are accepted")
            if not accepted:
                world = self.general.world
                patience = patience or Patience(run, self.model, world, sampler.tries, asked)
                patience.check(tries)

    def _try_staged(self, work: float, accepted: int) -> Marginal | None:
        general, callbacks = self.general, self.samples.callbacks

        def staged(stage: "Stage") -> RejectionSampler:
            from pywebppl.runtime.staging.executors.rejection import StagedRejection

            return StagedRejection(stage, self.model, general.bound, general.incremental)

        def finish(sampler: RejectionSampler) -> Marginal:
            return self._sample(sampler, self.samples.afresh(), accepted if callbacks else 0, False)

        task = Task("rejection", self.model, general.world, work, callbacks)
        return paths.try_staged(self.run, task, staged, finish)


def infer(run: Run, model: Model, options: Options) -> Marginal:
    return Sampling(run, model, options).marginal()
