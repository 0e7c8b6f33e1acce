"""Runs a model from one random choice to the next. A pause can be resumed any number of times."""

from collections.abc import Callable
from typing import Any

from pywebppl.runtime.addresses import Address
from pywebppl.runtime.calls import Continuation, Paused, new_cps
from pywebppl.runtime.distributions.base import Distribution
from pywebppl.runtime.errors import Signal, WebPPLError
from pywebppl.runtime.general.query import result_of
from pywebppl.runtime.general.trail import Edits, Trail
from pywebppl.runtime.numeric.noise import Noise
from pywebppl.runtime.numeric.primitives import IMPOSSIBLE, Number
from pywebppl.runtime.options import Options
from pywebppl.runtime.run import Handler, Made, Run, World, current
from pywebppl.runtime.values.types import Value

Model = Callable[..., Value]


class State(Paused):
    """An execution that waits at a choice from `dist`, or, if that is None, has given `value`.

    `score` sums the factors so far, and `factors` counts them. For a particle, `totals` has the sum
    as it stood after each of the last few factors but the latest.
    """

    __slots__ = (
        "address", "dist", "edits", "factors", "following", "k", "made", "options", "score",
        "totals", "value", "world",
    )  # fmt: skip
    k: Continuation
    address: Address
    dist: Distribution
    options: Options | None
    following: "dict[Any, State | None] | None"
    value: Value
    score: Number
    factors: int
    totals: list[Number]
    world: World
    edits: Edits | None
    made: Made


def pause(k: Continuation, address: Address, dist: Any, options: Options | None = None) -> State:
    """Not a constructor, since Python calls a function three times as fast."""
    state = State()
    state.k = k
    state.address = address
    state.dist = dist
    state.options = options
    state.following = None
    return state


def finish(value: Value) -> State:
    state = State()  # an end needs none of the rest
    state.dist = state.following = None  # type: ignore[assignment]
    state.value = result_of(value)
    return state


class Rejected(Signal):
    """The execution has become impossible."""


class Extinct(WebPPLError):
    """Every particle, or every path of an enumeration, has become impossible at this `depth`."""

    def __init__(self, message: str, hint: str | None = None) -> None:
        super().__init__(message, hint)
        self.depth = current().depth


class Stopped(Signal):
    """The execution has reached `Stepper.factor_limit`."""


class Hidden(Signal):
    """A choice was met in direct style, as in a lodash callback, where it has no continuation."""


class Stepper(Handler):
    """Runs a model as a coroutine, which yields at each random choice.

    For `flip() + flip()`, `advance(origin, None, 0.0)` gives a state that waits at the first coin,
    and `advance(state, True, 0.0)` one that waits at the second.

    factor_limit: if set, an execution ends, with no value, right after that many factors.
    trail: undoes mutations when another execution is resumed.
    answers: during a replay, the values for the choices that are made in direct style.
    """

    __slots__ = (
        "answers", "factor_limit", "factors", "made", "model", "origin", "score", "trail",
        "was_muted",
    )  # fmt: skip

    def __init__(
        self, run: Run, model: Model, root: Address | None = None, end: Model = finish
    ) -> None:
        """`end` gets each result. It gives the last state, or None if that is not needed."""
        self.run, self.parent = run, run.handler
        self.score: Number = 0.0
        self.factors = 0
        self.factor_limit: int | None = None
        self.model = model
        self.trail: Trail | None = None
        self.answers: list[Value] | None = None
        self.was_muted = run.muted
        address = Address() if root is None else root
        in_cps = getattr(model, "cps", None) or new_cps(model)
        begin: Callable[..., Any] = lambda _, f=in_cps, k=end, a=address: f(k, a)  # noqa: E731
        self.origin = origin = pause(begin, address, None)
        origin.score, origin.factors, origin.world, origin.edits = 0.0, 0, run.world, None
        self.made = None
        origin.made = None
        run.handler = self

    def advance(self, state: State, value: Value, score: Number) -> State | None:
        """Answers a choice and runs on, adding factors to `score`. None if that is impossible,
        or if `end` has dealt with the result."""
        run = self.run
        run.work += 1
        run.world = state.world
        self.score = score
        self.factors = state.factors
        self.made = state.made if state.dist is None else (value, state.made)
        if self.trail:
            self.trail.restore(state.edits)
        return self.resume(state, value, score)

    def resume(self, state: State, value: Value, score: Number) -> State | None:
        """`advance`, for the latest pause, which needs nothing restored."""
        try:
            paused: Any = state.k(value)  # in the end, a `State`
            while type(paused) is tuple:
                paused = paused[0](*paused[1])
        except Rejected:
            return None
        except Stopped:
            paused = finish(None)
        except Hidden:
            return self.replay(state, value, score)
        if paused is None:
            return None
        paused.score = self.score
        paused.factors = self.factors
        paused.made = self.made
        paused.world = world = self.run.world
        paused.edits = self.trail and self.trail.freeze()
        world.frozen = True
        return paused  # type: ignore[no-any-return]

    def result(self, end: State) -> Value:
        """The value of a finished execution, undoing what others have done to it since."""
        if self.trail:
            self.trail.restore(end.edits)
        return end.value

    def visit(self, state: State, action: Model, *args: Value) -> tuple[State, Value]:
        """Calls `action` as part of a paused execution. Gives the pause as that leaves it, too."""
        run = self.run
        run.world = state.world
        if self.trail:
            self.trail.restore(state.edits)
        result = action(*args)
        if run.world is state.world and not self.trail:
            return state, result
        changed = pause(state.k, state.address, state.dist, state.options)
        changed.score, changed.factors, changed.made = state.score, state.factors, state.made
        changed.world, changed.edits = run.world, self.trail.freeze() if self.trail else None
        run.world.frozen = True
        return changed, result

    def replay(self, last: State, value: Value, score: Number) -> State | None:
        """Pauses at the hidden choice that the stretch from `last` has just met."""
        return self._replay(last, value, [], self.run.noise.seed(), score, last.factors)

    def _replay(
        self,
        last: State,
        value: Value,
        answers: list[Value],
        seed: int,
        score: Number,
        factors: int,
    ) -> State | None:
        """Runs from the last real pause again, giving `answers` to the hidden choices on the way.

        What came before the last answer has happened already, so it is muted. `seed` makes its
        untracked draws come out the same each time.
        """
        run = self.run

        def rerun(_: Value) -> Any:
            saved = run.noise, run.muted
            self.answers, run.noise, run.muted = answers[::-1], Noise(seed), True
            try:
                paused = last.k(value)
                while type(paused) is tuple:
                    paused = paused[0](*paused[1])
                return paused
            except Hidden as hidden:
                dist, options = hidden.args
                return pause(resume, last.address[-1 - len(answers)], dist, options)
            finally:
                self.answers, (run.noise, run.muted) = None, saved

        def resume(answer: Value) -> State:
            paused = self._replay(last, value, [*answers, answer], seed, self.score, self.factors)
            if paused is None:
                raise Rejected
            return paused

        again = pause(rerun, last.address, None)
        again.world, again.edits, again.factors = last.world, last.edits, factors
        again.made = self.made
        return self.advance(again, None, score)

    def sample(self, dist: Distribution, options: Options | None) -> Value:
        if not self.answers:
            if not dist.finite:
                self.meet_infinite(dist)
            raise Hidden(dist, options)
        if len(self.answers) == 1:
            self.run.muted = self.was_muted
        return self.answers.pop()

    def factor(self, score: Number) -> None:
        if self.answers:
            return  # counted when the execution first came this way
        if score <= IMPOSSIBLE if type(score) is float else self.is_dead(score):
            raise Rejected
        self.score += score
        self.factors += 1
        self.run.work += 1
        if self.factors == self.factor_limit:
            raise Stopped

    def is_dead(self, score: Number) -> bool:
        return bool(score <= IMPOSSIBLE)

    def before_mutation(self, target: Value) -> Value:
        if self.trail is None:
            self.trail = Trail(self.model, self.origin.world)
        if self.trail.owns(target):
            self.trail.note(target)
            return target
        if self.run.muted and (type(target) is list or type(target) is dict):
            return target.copy()
        return super().before_mutation(target)
