"""The recording of one execution: its numbers, its guards, and what it printed."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from math import inf, nan
from typing import Any, NamedTuple

from pywebppl.runtime import costs
from pywebppl.runtime.errors import Unstageable
from pywebppl.runtime.general.trail import Trail, captures_any
from pywebppl.runtime.numeric.gradients import difference_step
from pywebppl.runtime.numeric.primitives import Formula, Number
from pywebppl.runtime.numeric.recorded import EQUAL, Recorded, next_serial
from pywebppl.runtime.recording.templates import Pending, Template, template_of
from pywebppl.runtime.run import Handler, OnNumbers, Run, World
from pywebppl.runtime.values.types import Value

Function = Callable[..., Value]


class Guard(NamedTuple):
    """The range that a number must stay in."""

    number: Recorded
    low: float
    high: float


class Call(NamedTuple):
    """An operation outside the table of primitives: a pure function of a list of numbers.

    slopes: how many arguments have a derivative: all, or none for a function such as rounding.
    """

    compute: Callable[[list[float]], float]
    slopes: int

    @property
    def partials(self) -> list[Formula]:
        """As a `Primitive` has them."""
        return [partial(self._slope, i) for i in range(self.slopes)]

    def _slope(self, i: int, result: Recorded, *args: Recorded) -> Recorded:
        def difference(numbers: list[float]) -> float:
            before, x, after = numbers[:i], numbers[i], numbers[i + 1 :]
            step = difference_step(x)
            up, down = [self.compute([*before, x + change, *after]) for change in (step, -step)]
            return (up - down) / (2.0 * step) if abs(up - down) < inf else 0.0

        assert result.recorder
        value = difference([arg.value for arg in args])
        return result.recorder.make(None, value, Call(difference, self.slopes), args)


def _unless_effect(run: Run, compute: Callable[[list[float]], float], xs: list[float]) -> float:
    """NaN, which breaks a guard, if a call that was pure when recorded has an effect here."""
    effects, was_muted, run.muted = run.effects, run.muted, True
    try:
        result = compute(xs)
    finally:
        run.muted = was_muted
    return result if run.effects == effects else nan


class Output(NamedTuple):
    """A call that prints or writes, and how many choices came before it."""

    function: Function
    args: Template
    position: int


class _Closed(dict[Hashable, Recorded]):
    def get(self, *_: Any) -> Any:
        raise AssertionError("a number has outlived its recording")


class Recording:
    """The `Recorder` of the numbers of one execution, and its `Run.recording`.

    continuous: the serials of the inputs that stand for continuous choices.
    choices: how many the execution has made. Its handler counts them.
    kernels: the drift kernels of those choices that the program has written itself.
    mutated: the array or object of each change so far.
    """

    __slots__ = (
        "_discrete", "_doubted", "choices", "continuous", "guards", "handler", "kernels", "model",
        "mutated", "outputs", "run", "shared", "trail", "world",
    )  # fmt: skip

    def __init__(self, run: Run, model: Value, world: World) -> None:
        self.run, self.model, self.world = run, model, world
        self.shared: dict[Hashable, Recorded] = {}
        self.guards: dict[int, Guard] = {}
        self.kernels: list[Value] = []
        self.outputs: list[Output] = []
        self.continuous: set[int] = set()
        self.choices = 0
        self.mutated: list[Value] = []
        self.handler: Handler | None = None
        self.trail: Trail | None = None
        self._discrete: set[int] = set()
        self._doubted: dict[int, tuple[Value, Value]] = {}

    @contextmanager
    def active(self) -> Iterator[None]:
        run = self.run
        saved = run.recording, run.handler, run.world, run.muted, run.compared
        compared: list[Value] = []
        run.recording, run.muted, run.compared = self, False, compared
        try:
            yield
        finally:
            run.recording, run.handler, run.world, run.muted, run.compared = saved
        for identity in self._doubted.keys() & map(id, compared):
            if not any(map(self._varies_smoothly, template_of(self._doubted[identity][1]).leaves)):
                raise Unstageable("an object that was chosen or remembered is compared by identity")

    def doubt_identity(self, value: Value, source: Value = None) -> None:
        if type(value) is list or type(value) is dict:
            self._doubted[id(value)] = value, source

    def close(self) -> None:
        self.shared = _Closed()

    def _refuse(self, what: str) -> None:
        raise Unstageable(f"{what} must happen once per execution")

    def input(self, value: float, is_continuous: bool = True) -> Recorded:
        number = self.make(None, value, None, ())
        if is_continuous:
            self.continuous.add(number.serial)
        return number

    def make(self, name: Hashable, value: Number, op: Any, args: Sequence[Number]) -> Recorded:
        number = self.shared[name] = Recorded.__new__(Recorded)
        number.value, number.op, number.args, number.recorder = value, op, args, self
        number.serial = serial = next_serial()
        if not serial & 0xFFF and len(self.shared) > costs.MOST_RECORDED:
            raise Unstageable("the model is too large to record")
        return number

    def guard(self, number: Recorded, low: float, high: float) -> None:
        if (known := self.guards.get(number.serial)) is not None:
            if known.low >= low and known.high <= high:
                return
            low, high = max(low, known.low), min(high, known.high)
        self.guards[number.serial] = Guard(number, low, high)

    def pin(self, number: Recorded) -> None:
        self.shared.get(None)
        if (value := number.value) != value:
            self.guard(number.test(EQUAL, (number, number)), 0.0, 0.0)
        elif abs(value) < inf and self._varies_smoothly(number):
            raise Unstageable("a continuous value is needed as a plain one")
        else:
            self.guard(number, value, value)

    def _varies_smoothly(self, number: Recorded) -> bool:
        """Whether any change of some continuous choice is likely to change it."""
        pending, seen = [number], set[int]()
        while pending:
            if type(x := pending.pop()) is Recorded and x.serial not in self._discrete:
                if x.serial in self.continuous:
                    self._discrete -= seen
                    return True
                self._discrete.add(x.serial)
                seen.add(x.serial)
                if x.op is not None:
                    pairs = zip(x.args, x.op.partials, strict=False)
                    pending += [arg for arg, derivative in pairs if derivative]
        return False

    def before_mutation(self, target: Value) -> None:
        self.trail = self.trail or Trail(self.model, self.world)
        if not self.trail.owns(target):
            self._refuse("changing an array or object from outside the model")
        if self.kernels and captures_any(None, self.kernels, [target]):
            self._refuse("changing what a drift kernel reads")
        self.mutated.append(target)

    def call(
        self,
        function: Function,
        args: Sequence[Value],
        quick: OnNumbers | None = None,
        is_smooth: bool = False,
    ) -> Value:
        name = quick and (quick.compute, *[leaf.serial for leaf in quick.leaves])
        if name and (known := self.shared.get(name)) is not None:
            return known
        run, template = self.run, template_of(list(args), self.run.may_mutate)
        effects = run.effects
        run.recording, run.muted = None, True
        try:
            value = function(*template.now())
        finally:
            run.recording, run.muted = self, False
        if run.effects != effects:
            self._refuse("a library's effect")
        if type(value) is not float:
            return Pending(value, function, template)
        fill = template.fill

        def compute(numbers: list[float]) -> float:
            result = function(*fill(numbers))
            return result if type(result) is float else nan

        quick = quick or OnNumbers(compute, template.leaves)
        call = Call(
            partial(_unless_effect, run, quick.compute), len(quick.leaves) if is_smooth else 0
        )
        number = self.make(name, value, call, quick.leaves)
        if value != value:
            self._refuse("a call that gives NaN")
        self.guard(number, -inf, inf)
        return number

    def output(self, function: Function, args: Sequence[Value]) -> None:
        if self.run.handler is not self.handler:  # how often that runs depends on the numbers
            inside = "an inner Infer or a cached function" if self.handler else "Optimize"
            self._refuse(f"printing inside {inside}")
        self.run.effects += 1
        self.outputs.append(Output(function, template_of(list(args), True), self.choices))
