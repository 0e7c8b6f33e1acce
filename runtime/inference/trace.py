"""A whole execution, as the Markov chain kernels see it."""

from collections.abc import Callable
from math import inf

from pywebppl.runtime.distributions.base import Distribution
from pywebppl.runtime.inference import evidence
from pywebppl.runtime.inference.stepper import Address, Model, State, Stepper
from pywebppl.runtime.numeric.primitives import Number
from pywebppl.runtime.run import Run
from pywebppl.runtime.values.keys import key
from pywebppl.runtime.values.types import Value

MAX_REMEMBERED_STEPS = 200_000

Choice = tuple[State, Value, Number]
"""Where the execution paused, the value that it was given, and that value's log probability."""


class Trace:
    """A move makes a new trace and leaves the old one usable."""

    __slots__ = ("_by_address", "_score", "choices", "end")

    def __init__(self, choices: list[Choice], end: State) -> None:
        self.choices, self.end = choices, end
        self._by_address: dict[Address, Choice] | None = None
        self._score: Number = None

    def by_address(self) -> dict[Address, Choice]:
        if self._by_address is None:
            self._by_address = {choice[0].address: choice for choice in self.choices}
        return self._by_address

    def score(self) -> Number:
        """The log joint density: all choices and all factors."""
        if self._score is None:
            self._score = sum([choice[2] for choice in self.choices], self.end.score)
        return self._score


class Tracer(Stepper):
    """Builds traces. A chain passes through the same pauses again and again, so it remembers where
    each value of a finite choice led, unless something on the way had an effect."""

    def __init__(self, run: Run, model: Model) -> None:
        super().__init__(run, model)
        self.room = MAX_REMEMBERED_STEPS
        self.met_impossible = False

    def step(self, state: State, value: Value) -> State | None:
        """Where the execution next pauses, or None if it becomes impossible."""
        if state.dist is not None and not state.dist.finite or self.factor_limit is not None:
            return self.advance(state, value, state.score)
        value_key = value if type(value) is float else key(value)
        following, run = state.following, self.run
        if following is not None and value_key in following:
            run.work += 1
            return following[value_key]
        effects = run.effects
        after = self.advance(state, value, state.score)
        if run.effects == effects and self.room and not self.trail:
            self.room -= 1
            if following is None:
                following = state.following = {}
            following[value_key] = after
        return after

    def complete(
        self,
        choices: list[Choice],
        state: State | None,
        choose: Callable[[State], Value] | None = None,
    ) -> Trace | None:
        """Runs on from `state`, adding to `choices`; by default each is drawn from its prior."""
        noise = self.run.noise
        while state is not None:
            dist: Distribution | None = state.dist
            if dist is None:
                return Trace(choices, state)
            value = dist.draw(noise) if choose is None else choose(state)
            prior = dist.density(value)
            if prior == -inf:
                break
            choices.append((state, value, prior))
            state = self.step(state, value)
        self.met_impossible = True
        return None

    def from_prior(self) -> Trace | None:
        return self.complete([], self.step(self.origin, None))

    def first_trace(self, limit: float, tried: int = 0) -> Trace:
        while tried < limit:
            if (trace := self.from_prior()) is not None:
                return trace
            tried += 1
            if tried == evidence.NOTE_AFTER:
                evidence.note_search(self.run, tried)
        raise evidence.never_satisfied(self.run, self.model, self.origin.world, limit)
