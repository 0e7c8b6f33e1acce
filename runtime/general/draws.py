"""Independent executions in direct style: from the prior, or by rejection."""

from math import inf

from pywebppl.runtime import costs
from pywebppl.runtime.distributions.base import Distribution
from pywebppl.runtime.errors import WebPPLError
from pywebppl.runtime.executors import Sink
from pywebppl.runtime.general.evidence import general_tries
from pywebppl.runtime.general.stepper import Model, Rejected
from pywebppl.runtime.numeric.primitives import Number, log
from pywebppl.runtime.options import Options
from pywebppl.runtime.run import Handler, Run, current
from pywebppl.runtime.values.convert import to_string
from pywebppl.runtime.values.types import Value

BATCH = 256  # executions, or fewer if they come to more work than a pilot
IGNORED = "factor, condition and observe are ignored in forward sampling"


class Prior(Handler):
    """A `PriorSampler`, for any way to `execute` a model once.

    prior, weight: the log probability of the latest execution's choices, and its factors.
    """

    __slots__ = ("prior", "weight")
    prior: Number
    weight: Number

    def execute(self) -> Value:
        raise NotImplementedError

    def draw(self, most: int, sink: Sink) -> list[Number]:
        run, weights = self.run, []
        last_work = run.work + costs.PILOT
        for _ in range(min(most, BATCH)):
            sink.add(self.execute(), self.prior)
            weights.append(self.weight)
            if run.work > last_work:
                break
        return weights


class Forward(Prior):
    """Runs a model with each choice drawn from its own distribution."""

    __slots__ = ("made", "model", "warned", "world")

    def __init__(self, run: Run, model: Model) -> None:
        super().__init__(run, run.handler)
        self.model, self.world = model, run.world
        self.made = None
        self.warned = False

    def execute(self) -> Value:
        self.run.handler, self.run.world = self, self.world
        self.prior = self.weight = 0.0
        self.made = None
        return self.model()

    def sample(self, dist: Distribution, options: Options | None) -> Value:
        self.run.work += 1
        value, prior = dist.draw_outcome(self.run.noise)
        self.prior += prior
        self.made = value, self.made
        return value

    def factor(self, score: Number) -> None:
        self.run.work += 1
        self.weight += score
        if not self.warned:
            self.warned = True
            self.run.note(IGNORED)


class Unsuited(WebPPLError):
    """Rejection, at `depth`, cannot serve this model, though another method may."""

    def __init__(self, message: str, hint: str | None = None) -> None:
        super().__init__(message, hint)
        self.depth = current().depth


class ExceedsBound(Unsuited):
    def __init__(self, score: float, bound: float) -> None:
        super().__init__(
            f"the score {to_string(score)} exceeds the upper bound {to_string(bound)} of rejection",
            "Raise `maxScore`, or use MCMC or SMC.",
        )


class Rejection(Handler):
    """A `RejectionSampler` under the upper bound `bound`.

    incremental: an execution stops as soon as its factors are below `needed`.
    interleaved: some execution has made a choice after a factor.
    """

    __slots__ = (
        "bound", "factored", "incremental", "interleaved", "made", "model", "needed", "score",
        "tries", "world",
    )  # fmt: skip

    def __init__(self, run: Run, model: Model, bound: float, incremental: bool) -> None:
        super().__init__(run, run.handler)
        self.model, self.world, self.bound, self.incremental = model, run.world, bound, incremental
        self.score: Number = 0.0
        self.needed, self.tries = 0.0, general_tries()
        self.factored = self.interleaved = False
        self.made = None

    def sample(self, dist: Distribution, options: Options | None) -> Value:
        run = self.run
        run.work += 1
        if self.factored:
            self.interleaved = True
        value = dist.draw(run.noise)
        self.made = value, self.made
        return value

    def factor(self, score: Number) -> None:
        self.run.work += 1
        if score <= -inf:
            raise Rejected
        self.score += score
        self.factored = True
        if self.incremental:
            if score > 0.0:
                raise ExceedsBound(score, 0.0)
            if self.score <= self.needed:
                raise Rejected

    def attempt(self, wanted: int, most: float, sink: Sink) -> tuple[int, int]:
        run, model, world, bound = self.run, self.model, self.world, self.bound
        uniform, last_work = run.noise.uniform, run.work + costs.PILOT
        run.handler, accepted, tries, most = self, 0, 0, min(most, BATCH)
        while accepted < wanted and tries < most and run.work <= last_work:
            tries += 1
            run.world, self.score = world, 0.0
            self.factored, self.made = False, None
            if self.incremental:
                self.needed = bound + log(uniform())
            try:
                value = model()
            except Rejected:
                continue
            if self.score > bound:
                raise ExceedsBound(self.score, bound)
            if self.score == bound or self.score > (
                self.needed if self.incremental else bound + log(uniform())
            ):
                sink.add(value)
                accepted += 1
        return accepted, tries
