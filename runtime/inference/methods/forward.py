"""Samples of the model's prior: `factor`, `condition` and `observe` are ignored."""

from math import inf

from pywebppl.runtime.distributions.base import Distribution
from pywebppl.runtime.distributions.tables import Marginal
from pywebppl.runtime.inference import paths
from pywebppl.runtime.inference.options import Options
from pywebppl.runtime.inference.samples import CALLBACKS, ONLY_MAP, SAMPLES, VERBOSE, Samples
from pywebppl.runtime.inference.stepper import Model
from pywebppl.runtime.numeric.primitives import Number, exp, log
from pywebppl.runtime.run import Handler, Run
from pywebppl.runtime.values.types import Value

OPTIONS = {"samples": SAMPLES, "onlyMAP": ONLY_MAP, "verbose": VERBOSE, "callbacks": CALLBACKS}
IGNORED = "factor, condition and observe are ignored in forward sampling"


class Forward(Handler):
    def __init__(self, run: Run) -> None:
        super().__init__(run, run.handler)
        self.prior: Number = 0.0
        self.weight: Number = 0.0
        self.warned = False

    def sample(self, dist: Distribution, options: Options | None) -> Value:
        self.run.work += 1
        value = dist.draw(self.run.noise)
        self.prior += dist.density(value)
        return value

    def factor(self, score: Number) -> None:
        self.weight += score
        if not self.warned:
            self.warned = True
            self.run.note(IGNORED)


def log_mean_exp(scores: list[float]) -> float:
    top = max(scores)
    total: float = top + log(sum([exp(score - top) for score in scores]) / len(scores))
    return -inf if top == -inf else total


def infer(run: Run, model: Model, options: Options) -> Marginal:
    wanted, samples, world = options["samples"], Samples(run, options), run.world
    run.handler = forward = Forward(run)
    weights, first_work, piloting = [], run.work, True
    for done in range(1, wanted + 1):
        run.world, forward.prior, forward.weight = world, 0.0, 0.0
        samples.add(model(), forward.prior)
        weights.append(forward.weight)
        if piloting and (work := run.work - first_work) > paths.PILOT:
            piloting, left = False, work * (wanted - done) / done
            if staged := paths.try_staged(run, "forward", model, options, world, left):
                return staged  # type: ignore[no-any-return]
        if not done & 63 or done == wanted:
            paths.report_progress(run, "forward", done, wanted)
    marginal = samples.marginal()
    marginal.extras = {"normalizationConstant": log_mean_exp(weights)}
    return marginal
