"""A whole execution, as the Markov chain kernels see it."""

from collections.abc import Callable, Hashable
from math import inf

from pywebppl.runtime import costs
from pywebppl.runtime.addresses import Address
from pywebppl.runtime.distributions.base import Distribution
from pywebppl.runtime.distributions.transforms import density_of
from pywebppl.runtime.general.stepper import Model, Rejected, State, Stepper, Stopped
from pywebppl.runtime.numeric.primitives import Number
from pywebppl.runtime.options import Options
from pywebppl.runtime.run import Handler, Run
from pywebppl.runtime.values.keys import key
from pywebppl.runtime.values.types import Host, Value

MAX_REMEMBERED_STEPS = 200_000
QUICK_TRIES = 500  # for a first trace, before the search changes to direct style or is staged
FEW_CHOICES = 32  # which are quicker to search than to index
MET_ONCE: dict[Hashable, State | None] = {}
_FALSE, _TRUE = key(False), key(True)

Choice = tuple[State, Value, Number]
"""Where the execution paused, the value that it was given, and that value's log probability."""


class Trace:
    """An execution's choices and its end. A move leaves the old trace usable."""

    __slots__ = ("_by_address", "_score", "choices", "end")

    def __init__(self, choices: list[Choice], end: State) -> None:
        self.choices, self.end = choices, end
        self._by_address: dict[Address, Choice] | None = None
        self._score: Number = None

    def choice_at(self, address: Address, position: int) -> Choice | None:
        """It is most likely at that `position`."""
        choices = self.choices
        if position < len(choices) and choices[position][0].address is address:
            return choices[position]
        if len(choices) <= FEW_CHOICES:
            for choice in choices:
                if choice[0].address is address:
                    return choice
            return None
        if self._by_address is None:
            self._by_address = {choice[0].address: choice for choice in choices}
        return self._by_address.get(address)

    def values(self) -> list[Value]:
        return [value for _, value, _ in self.choices]

    def score(self) -> Number:
        """The log joint density: all choices and all factors."""
        if self._score is None:
            score = self.end.score
            for choice in self.choices:
                score = score + choice[2]
            self._score = score
        return self._score


class SavedTrace(Host):
    """An execution that a program may hold, and hand to the estimator EUBO."""

    __slots__ = ("score", "values")

    def __init__(self, trace: Trace) -> None:
        self.score = trace.score()
        self.values = {state.address: value for state, value, _ in trace.choices}

    def fields(self) -> dict[str, Value]:
        return {"score": self.score, "choices": [{"val": value} for value in self.values.values()]}


class _Search(Handler):
    """Looks for a possible execution in direct style, which is several times quicker."""

    __slots__ = ("builder", "factors", "values")

    def __init__(self, builder: "TraceBuilder") -> None:
        super().__init__(builder.run, builder.parent)
        self.builder, self.factors = builder, 0
        self.values: list[Value] = []

    def sample(self, dist: Distribution, options: Options | None) -> Value:
        value = dist.draw(self.run.noise)
        self.values.append(value)
        return value

    def factor(self, score: Number) -> None:
        if score == -inf:
            raise Rejected
        self.factors += 1
        if self.factors == self.builder.factor_limit:
            raise Stopped

    def among(self, most: float) -> tuple[list[Value] | None, int]:
        """The choices of the first of a batch of tries that satisfies the evidence, if any does,
        and how many it tried."""
        run, model, world = self.run, self.builder.model, self.builder.origin.world
        run.handler, tries, last_work = self, 0, run.work + 10 * costs.PILOT
        try:
            while tries < most and run.work <= last_work:
                tries += 1
                run.world, self.values, self.factors = world, [], 0
                try:
                    model()
                except Rejected:
                    run.work += 1 + len(self.values) + self.factors
                    continue
                except Stopped:
                    pass
                return self.values, tries
            return None, tries
        finally:
            run.handler = self.builder


class TraceBuilder(Stepper):
    """Builds traces. A chain passes through the same pauses again and again, so it remembers where
    each value of a finite choice led, unless something on the way had an effect.

    power: the power to which MH raises the factors; below 1 only while annealing.
    met_impossible: a proposal has had no probability, so single changes may not reach everything.
    reshaped: a change of continuous values has changed which choices there are.
    repeats: how many proposals were the very value that they would replace.
    tried: how many executions have been tried for a first trace.
    proposal: the choices of the MH proposal under way, if there is one.
    """

    __slots__ = (
        "met_impossible", "power", "proposal", "repeats", "reshaped", "room", "tried", "was_muted",
    )  # fmt: skip
    allows_impossible = True  # or else a factor of -inf is an error

    def __init__(self, run: Run, model: Model, root: Address | None = None) -> None:
        super().__init__(run, model, root)
        self.power, self.reshaped, self.repeats, self.tried = 1.0, False, 0, 0
        self.room = MAX_REMEMBERED_STEPS
        self.met_impossible = False
        self.proposal: list[Choice] | None = None

    def latest_choices(self, count: int) -> list[Value]:
        if self.proposal is None:
            return super().latest_choices(count)
        return [value for _, value, _ in self.proposal[-count:]]

    def step(self, state: State, value: Value) -> State | None:
        """Where the execution next pauses, or None if it becomes impossible."""
        following = state.following
        if following is None:  # most pauses are never met again, and are best forgotten
            state.following = MET_ONCE
            return self.advance(state, value, state.score)
        if not following and (self.factor_limit or (state.dist and not state.dist.finite)):
            return self.advance(state, value, state.score)
        kind = type(value)
        value_key = (
            (_TRUE if value else _FALSE) if kind is bool else value if kind is float else key(value)
        )
        if (after := following.get(value_key, state)) is not state:
            if after is not None and after.following is None:
                after.following = MET_ONCE
            return after
        run = self.run
        effects = run.effects
        after = self.advance(state, value, state.score)
        if run.effects == effects and self.room and not self.trail:
            self.room -= 1
            if following is MET_ONCE:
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

    def follow(self, values: list[Value]) -> tuple[list[Choice], State | None]:
        """Makes these choices, in order, for as long as the execution asks for any. Gives where it
        has then paused or ended; None if it is impossible."""
        left, choices = values[::-1], []
        state = self.step(self.origin, None)
        while state is not None and state.dist is not None and left:
            value = left.pop()
            prior = density_of(state.dist, value)
            choices.append((state, value, prior))
            state = None if prior == -inf else self.step(state, value)
        return choices, state

    def follow_muted(self, values: list[Value]) -> tuple[list[Choice], State | None]:
        """For an execution whose effects have happened already."""
        run = self.run
        saved = run.muted, self.was_muted
        run.muted = self.was_muted = True
        try:
            return self.follow(values)
        finally:
            run.muted, self.was_muted = saved

    def retrace(self, values: list[Value], is_muted: bool = False) -> Trace | None:
        """The execution that makes just these choices; None if there is none."""
        choices, end = (self.follow_muted if is_muted else self.follow)(values)
        fits = end is not None and end.dist is None and len(choices) == len(values)
        return Trace(choices, end) if end and fits else None

    def try_prior(self, tries: float) -> Trace | None:
        """Stops early after much work, so that its caller can say why it takes so long."""
        trace, last_work = None, self.run.work + 100 * costs.PILOT
        while tries > 0 and trace is None and self.run.work <= last_work:
            trace, tries, self.tried = self.from_prior(), tries - 1, self.tried + 1
        return trace

    def search(self, most: float) -> tuple[Trace | None, int]:
        """The first of a batch of tries that satisfies the evidence, and how many it tried."""
        values, tries = _Search(self).among(most)
        self.tried += tries
        if values is None:
            return None, tries
        # The same choices may not fit again, if they are functions made on the way.
        return self.retrace(values) or self.try_prior(min(10 * self.tried, most - tries)), tries
