"""Samples of the model's prior: `factor`, `condition` and `observe` are ignored, except that
`normalizationConstant` is the logarithm of the mean of exp(an execution's factors)."""

from math import inf
from typing import TYPE_CHECKING

from pywebppl.runtime import costs
from pywebppl.runtime.distributions.tables import Marginal
from pywebppl.runtime.executors import PriorSampler, Task
from pywebppl.runtime.general.draws import Forward, Prior
from pywebppl.runtime.general.parameters import Parameters
from pywebppl.runtime.general.stepper import Model
from pywebppl.runtime.inference import paths
from pywebppl.runtime.inference.results.samples import (
    CALLBACKS,
    ONLY_MAP,
    SAMPLES,
    VERBOSE,
    Samples,
)
from pywebppl.runtime.numeric.primitives import Number, exp, log
from pywebppl.runtime.options import Option, Options, flag
from pywebppl.runtime.run import Run

if TYPE_CHECKING:
    from pywebppl.runtime.staging.tracing.stage import Stage

OPTIONS = {
    "samples": SAMPLES,
    "guide": Option(False, "draw each choice from its guide, or from a default one", flag),
    "onlyMAP": ONLY_MAP,
    "verbose": VERBOSE,
    "callbacks": CALLBACKS,
}


def log_mean_exp(scores: list[float]) -> float:
    top = max(scores)
    total: float = top + log(sum([exp(score - top) for score in scores]) / len(scores))
    return -inf if top == -inf else total


def general_sampler(run: Run, model: Model, guided: bool) -> Prior:
    """Unnamed parameters are found by their address, which direct style does not keep."""
    if not guided and not run.part(Parameters).addresses:
        return Forward(run, model)
    from pywebppl.runtime.general.guides import GuidedForward

    return GuidedForward(run, model, guided)


def infer(run: Run, model: Model, options: Options) -> Marginal:
    wanted, guided, world = options["samples"], options["guide"], run.world

    def draw(sampler: PriorSampler, samples: Samples, weights: list[Number], until: float) -> None:
        """Goes on to the last sample, or until the run has done that much work."""
        while len(weights) < wanted and run.work <= until:
            weights += sampler.draw(wanted - len(weights), samples)
            run.progress("forward", len(weights), wanted)

    def finish(sampler: PriorSampler, samples: Samples, weights: list[Number]) -> Marginal:
        draw(sampler, samples, weights, inf)
        marginal = samples.marginal()
        if not guided:
            marginal.extras = {"normalizationConstant": log_mean_exp(weights)}
        return marginal

    def staged(stage: "Stage") -> PriorSampler:
        from pywebppl.runtime.staging.executors.forward import StagedPrior

        return StagedPrior(stage, model, guided, wanted, task.work)

    def finish_staged(sampler: PriorSampler) -> Marginal:
        return finish(sampler, samples.afresh(), weights if task.callbacks else [])

    general, samples = general_sampler(run, model, guided), Samples(run, options)
    first_work, weights = run.work, list[Number]()
    draw(general, samples, weights, first_work + costs.PILOT)
    if left := wanted - len(weights):
        work = (run.work - first_work) * left / len(weights) * (costs.GUIDED_STEP if guided else 1)
        task = Task("forward", model, world, work, samples.callbacks)
        if marginal := paths.try_staged(run, task, staged, finish_staged):
            return marginal
    return finish(general, samples, weights)
