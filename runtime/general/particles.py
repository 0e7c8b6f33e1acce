"""Moves particles forward and weighs them: what SMC, PMCMC and asyncPF share."""

from collections.abc import Sequence
from math import inf
from typing import Any

from pywebppl.runtime.addresses import Address, Depth
from pywebppl.runtime.distributions.base import Distribution
from pywebppl.runtime.errors import PROGRAM
from pywebppl.runtime.general import guides
from pywebppl.runtime.general.stepper import Model, Rejected, State, Stepper
from pywebppl.runtime.general.trace import Choice, Trace, TraceBuilder
from pywebppl.runtime.numeric.primitives import Number
from pywebppl.runtime.options import Option, Options, count
from pywebppl.runtime.run import FORGOTTEN, Run
from pywebppl.runtime.values.types import Function, Value

PARTICLES = Option(100, "how many particles to run", count(1))
FEW_FACTORS = 10  # after which a particle keeps only its latest choices for an error's hint

Particle = tuple[Any, float, float]
"""Where it has paused (None if it died), the log probability of its choices, and log(p / q) for
those that its last stretch drew from a guide."""


def _score_after(state: State, factors: Any) -> Number:
    return state.score if factors >= state.factors else state.totals[factors - state.factors]


class Round:
    """One round of weighing: each particle that is due runs on, and all get their log weights.

    Factors do not pause, so a particle may have run past several. Those that the slowest has not
    yet met count in a later round, or the particles that lag behind would crowd out the rest.

    paid, reached: how many factors have been weighed before it, and after it: inf after the last.
    particles: each as it is now.
    earlier, met, whole: each one's score from the factors that were paid for, how many factors it
        has met, and its weight if all of those count.
    """

    __slots__ = ("earlier", "met", "paid", "particles", "reached", "whole")

    def __init__(self, paid: float) -> None:
        self.paid, self.reached = paid, inf
        self.particles: list[Particle] = []
        self.earlier: list[Number] = []
        self.met: list[int] = []
        self.whole: list[Number] = []

    def add(self, old: Particle, new: Particle) -> None:
        state, earlier = new[0], _score_after(old[0], self.paid)
        if new is old:
            new = state, new[1], 0.0
        self.particles.append(new)
        self.earlier.append(earlier)
        self.met.append(0 if state is None else state.factors)
        self.whole.append(-inf if state is None else state.score - earlier + new[2])
        if state is not None and state.dist is not None and state.factors < self.reached:
            self.reached = state.factors

    def weights(self) -> list[Number]:
        weights, reached = self.whole, self.reached
        for i, met in enumerate(self.met):
            if met > reached:
                state, _, gain = self.particles[i]
                weights[i] = _score_after(state, reached) - self.earlier[i] + gain
        return weights


class ParticleFilter(TraceBuilder):
    """A particle's weight, since it was last resampled, is the product of its new factors and,
    for each new choice drawn from a guide q instead of its prior p, of p(value) / q(value).

    may_draw: no address is needed, so a function that has no evidence may run in direct style.
    is_drawing: such a call is under way.
    drawn: the log probability of the choices that those have made in this step; None if none.
    """

    __slots__ = (
        "at", "automatic", "boundary", "drawn", "draws_until", "growing", "guided", "is_drawing",
        "may_draw", "met_guide", "newborn", "totals",
    )  # fmt: skip

    def __init__(
        self, run: Run, model: Model, importance: str = "ignoreGuide", keeps_traces: bool = False
    ) -> None:
        # Only a move or a guide reads an address, and a branching model makes millions.
        program = getattr(model, "__globals__", {}).get(PROGRAM)
        may_guide = importance == "autoGuide" or program is None or program.mentions_guides
        self.may_draw, self.is_drawing = not (keeps_traces or may_guide), False
        super().__init__(run, model, run.part(Depth if self.may_draw else Address))
        self.draws_until = -1
        self.drawn: Number = None
        self.at = self.origin.address
        self.guided, self.automatic = importance != "ignoreGuide", importance == "autoGuide"
        self.newborn: Particle = self.origin, 0.0, 0.0
        self.growing: list[Choice] = []
        self.boundary, self.met_guide = 0, False
        self.totals: dict[int, Number] = {}  # the score after each factor of the latest stretch

    def mark_boundary(self) -> None:
        self.boundary = len(self.growing)

    def propose(self, state: State) -> tuple[State, Value, Number, float]:
        """A `Choice` for the pause, and log(p(value) / q(value))."""
        dist, guide = state.dist, None
        if self.guided and (state.options or self.automatic):
            asked = self.run, dist, state.options, state.address, self.automatic
            state, guide = self.visit(state, guides.guide_for, *asked)
        if guide is None:
            value, prior = dist.draw_outcome(self.run.noise)
            return state, value, prior, 0.0
        value, self.met_guide = guide.draw(self.run.noise), True
        prior = dist.score(value)
        return state, value, prior, prior - guide.density(value)

    def drawing(self, function: Function, args: Sequence[Value]) -> Value:
        self.run.effects += 1  # so that the step is not remembered
        self.is_drawing = True
        value = function(*args)
        self.is_drawing = False
        return value

    def sample(self, dist: Distribution, options: Options | None) -> Value:
        if not self.is_drawing:
            # A replay of this hidden choice would not repeat any draws. After one, it runs on.
            self.may_draw, self.draws_until = False, -1
            if self.drawn is None:
                return Stepper.sample(self, dist, options)
        run = self.run
        value, prior = dist.draw_outcome(run.noise)
        if prior == -inf:
            raise Rejected
        run.work += 1
        self.made, self.drawn = (value, self.made), (self.drawn or 0.0) + prior
        return value

    def factor(self, score: Number) -> None:
        if self.is_drawing:  # the transpiler has missed it, so only this particle runs past it
            self.may_draw = False
        TraceBuilder.factor(self, score)
        self.totals[self.factors] = self.score

    def is_due(self, particle: Particle, paid: float) -> bool:
        """Whether it has more to run, and has been weighed by all its factors."""
        state = particle[0]
        return state is self.origin or (state.dist is not None and state.factors <= paid)

    def extend(self, particle: Particle) -> Particle:
        """Runs on to the first choice that follows a new factor, or to the end."""
        state, total, _ = particle
        factors, gains = state.factors, 0.0
        value, prior = None, 0.0
        while state is self.origin or (
            state is not None and state.dist is not None and state.factors == factors
        ):
            if state is not self.origin:
                state, value, prior, gain = self.propose(state)
                gains += gain
            self.draws_until = factors if self.may_draw else -1
            self.is_drawing, self.drawn = False, None
            state = None if prior == -inf else self.step(state, value)
            total += prior if self.drawn is None else prior + self.drawn
        if state is not None:
            if state.factors > FEW_FACTORS and state.made:
                state.made = FORGOTTEN
            if state.factors > factors + 1 and not hasattr(state, "totals"):
                state.totals = self._totals_between(factors, state.factors)
        return state, total, gains

    def _totals_between(self, first: int, last: int) -> list[Number]:
        return [self.totals[n] for n in range(first + 1, last)]

    def extend_trace(self, trace: Trace | None) -> tuple[Trace | None, float]:
        """Runs on to `factor_limit`. A trace that ends at a factor has no continuation there, so
        it goes again from its last choice. Gives the longer trace and its log weight."""
        self.growing = choices = trace.choices[:] if trace else []
        weight = -trace.end.score if trace else 0.0
        state = self.step(*choices[-1][:2]) if choices else self.step(self.origin, None)
        while state is not None and state.dist is not None:
            state, value, prior, gain = self.propose(state)
            choices.append((state, value, prior))
            weight += gain
            state = None if prior == -inf else self.step(state, value)
        return (None, -inf) if state is None else (Trace(choices, state), weight + state.score)
