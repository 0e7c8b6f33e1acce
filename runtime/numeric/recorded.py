"""The recorded number, which serves reverse-mode gradients and the recording of a graph alike."""

from collections import Counter
from collections.abc import Callable, Hashable, Sequence
from itertools import count
from math import inf, nextafter
from typing import Any, NamedTuple, Protocol

from pywebppl.runtime.numeric.primitives import (
    PRIMITIVES,
    Formula,
    Number,
    Primitive,
    Symbolic,
    add,
    exp,
    log,
    maximum,
)
from pywebppl.runtime.values.types import Host, Value

Pullback = Callable[[Number], Number]
"""From the gradient of a result, its share of the gradient of one argument."""

ADD, SUB, MUL, DIV, LESS, AT_MOST, EQUAL = [
    PRIMITIVES[name] for name in ("add", "sub", "mul", "div", "less", "at_most", "equal")
]
LOWEST = nextafter(-inf, 0.0)

next_serial = count().__next__


class Pullbacks(NamedTuple):
    """An operation that only gradients can follow, such as one on arrays: one for each argument."""

    each: Sequence[Pullback]


class Recorder(Protocol):
    """What a recorded number needs of the recording that it belongs to.

    shared: its numbers, by their operation and arguments, so that equal ones are made once.
    """

    shared: dict[Hashable, "Recorded"]

    def make(
        self, name: Hashable, value: Number, op: Any, args: Sequence[Number]
    ) -> "Recorded": ...

    def guard(self, number: "Recorded", low: float, high: float) -> None:
        """What follows holds only while the number is from `low` to `high`."""

    def pin(self, number: "Recorded") -> None:
        """What follows holds only while the number is exactly what it is now."""


def _arithmetic(
    op: Primitive, is_reflected: bool = False
) -> Callable[["Recorded", Number], Number]:
    """Most of any recording is arithmetic on floats, which therefore skips `apply`."""
    scalar, with_constant = op.scalar, (op.name, is_reflected)

    def method(self: "Recorded", other: Number) -> Number:
        recorder, x = self.recorder, self.value
        if type(other) is float:
            name: Hashable = with_constant, self.serial, other or repr(other)
            y = other
        elif type(other) is Recorded and other.recorder is recorder:
            name, y = (op, self.serial, other.serial), other.value
        else:
            y = None
        args = (other, self) if is_reflected else (self, other)
        if type(x) is not float or type(y) is not float:
            return self.apply(op, args)
        if recorder is None:
            return Recorded(scalar(y, x) if is_reflected else scalar(x, y), op, args)
        if (known := recorder.shared.get(name)) is not None:
            return known
        return recorder.make(name, scalar(y, x) if is_reflected else scalar(x, y), op, args)

    return method


class Recorded(Symbolic):
    """A float or an array, with the operation that gave it: `x * 2` has `op` mul and `args` (x, 2).

    Gradients follow those links back. If it has a `recorder`, they are also a graph to be replayed
    at other values. So whatever its value decides, such as a comparison, leaves a guard there, and
    the only way to take the value out is `concrete`, which pins it.

    serial: is higher than that of its arguments.
    """

    has_gradient = True
    __slots__ = ("args", "op", "recorder", "serial", "value")

    def __init__(self, value: Number, op: Any = None, args: Sequence[Number] = ()) -> None:
        self.value, self.op, self.args = value, op, args
        self.recorder: Recorder | None = None
        self.serial = next_serial()

    def concrete(self) -> Number:
        if self.recorder is not None:
            self.recorder.pin(self)
        return self.value

    def example(self) -> Number:
        return 0.0

    def apply(self, primitive: Primitive, args: Sequence[Number]) -> Number:
        if not primitive.boolean:
            return operate(primitive, args)
        if primitive is LESS or primitive is AT_MOST:
            return _compare(primitive, *args)
        return _decide(operate(primitive, args))

    def test(self, primitive: Primitive, args: Sequence[Number]) -> Number:
        return operate(primitive, args)

    def choose(self, options: Sequence[Number]) -> Number:
        if self.recorder is None or not all([type(x) in (float, Recorded) for x in options]):
            return Symbolic.choose(self, options)
        return self.look_up({float(i): x for i, x in enumerate(options)}, options[0])

    def look_up(self, table: dict[float, Number], otherwise: Number) -> Number:
        """`table.get(self, otherwise)`, as arithmetic and without a guard."""
        for entry, number in table.items():
            otherwise = operate(
                PRIMITIVES["where"], (self.test(EQUAL, (self, entry)), number, otherwise)
            )
        return otherwise

    def is_impossible(self) -> bool:
        """Whether this score is -inf. It leaves a guard only if so: the caller's formulas must
        stay right should a finite score later be -inf."""
        return bool(self.value == -inf and self == -inf)

    __add__, __radd__ = _arithmetic(ADD), _arithmetic(ADD, True)
    __sub__, __rsub__ = _arithmetic(SUB), _arithmetic(SUB, True)
    __mul__, __rmul__ = _arithmetic(MUL), _arithmetic(MUL, True)
    __truediv__, __rtruediv__ = _arithmetic(DIV), _arithmetic(DIV, True)

    def __lt__(self, other: Number) -> Number:
        return _compare(LESS, self, other)

    def __le__(self, other: Number) -> Number:
        return _compare(AT_MOST, self, other)

    def __gt__(self, other: Number) -> Number:
        return _compare(LESS, other, self)

    def __ge__(self, other: Number) -> Number:
        return _compare(AT_MOST, other, self)

    def __eq__(self, other: object) -> Number:
        if type(other) is float and other == -inf:
            return self <= -inf
        return isinstance(other, (float, int, Recorded)) and self.apply(EQUAL, (self, other))

    def __hash__(self) -> int:
        return hash(self.concrete())

    def __int__(self) -> int:
        return int(self.concrete())

    def __bool__(self) -> bool:
        return not self == 0.0

    def __repr__(self) -> str:
        return f"Recorded({self.value!r})"


def operate(primitive: Primitive, args: Sequence[Number]) -> Number:
    """A primitive of which some argument is recorded. A test gives a recorded boolean."""
    recorder, is_scalar, values = None, True, []
    name: list[Hashable] = [primitive]
    for arg in args:
        if (kind := type(arg)) is Recorded:
            recorder = arg.recorder or recorder
            name.append(arg.serial)
            kind = type(arg := arg.value)
        elif kind is float or kind is bool:
            name.append((arg or repr(arg),))
        elif isinstance(arg, (int, float)):
            return operate(primitive, [float(x) if x is arg else x for x in args])
        values.append(arg)
        if kind is not float and kind is not bool:
            is_scalar = False
    if recorder is not None and is_scalar:
        if (known := recorder.shared.get(key := tuple(name))) is not None:
            return known
        return recorder.make(key, primitive.scalar(*values), primitive, args)
    result = primitive.scalar(*values) if is_scalar else primitive.on_anything(*values)
    if isinstance(result, Symbolic):  # a staged graph cannot carry these links, and gives up here
        result.concrete()
    if is_scalar:
        return Recorded(result, primitive, args) if primitive.partials else result
    links = [
        (arg, _entrywise(partial, value, result, values) if partial else _nothing)
        for arg, value, partial in zip(args, values, primitive.partials or [None] * 3, strict=False)
    ]
    return recorded(result, *links) if primitive.partials or recorder else result


def _decide(test: Number) -> Number:
    """The plain outcome of a test, on which all that follows then depends."""
    if type(test) is not Recorded:
        return test
    if test.recorder is not None:
        test.recorder.guard(test, float(test.value), float(test.value))
    return test.value


def _compare(primitive: Primitive, left: Number, right: Number) -> Number:
    """`<` or `<=`. Beside a constant it needs no operation, since a guard is a range."""
    is_left = type(left) is Recorded
    number, bound = (left, right) if is_left else (right, left)
    value = number.value
    if type(bound) is not float or type(value) is not float or value != value or bound != bound:
        return _decide(operate(primitive, (left, right)))
    holds = primitive.scalar(value, bound) if is_left else primitive.scalar(bound, value)
    if (recorder := number.recorder) is not None:
        is_strict = holds is (primitive is LESS)
        if holds is is_left:
            recorder.guard(number, -inf, nextafter(bound, -inf) if is_strict else bound)
        else:
            recorder.guard(number, nextafter(bound, inf) if is_strict else bound, inf)
    return holds


def _nothing(adjoint: Number) -> float:
    return 0.0


def _entrywise(partial: Formula, arg: Number, result: Number, values: list[Number]) -> Pullback:
    def pullback(adjoint: Number) -> Number:
        import numpy

        with numpy.errstate(all="ignore"):
            slope = partial(result, *values)
            share = adjoint if type(slope) is float and slope == 1.0 else adjoint * slope
            total = float(share.sum())
            if total != total:  # an entry that is masked out stays out, whatever it is scaled by
                share = numpy.where((adjoint == 0.0) | (slope == 0.0), 0.0, share)
                total = float(share.sum())
        return total if type(arg) is float else share

    return pullback


def value_of(number: Number) -> Number:
    """Unlike `plain`, this leaves a staged node as it is."""
    return number.concrete() if type(number) is Recorded else number


def recorded(result: Number, *links: tuple[Number, Pullback]) -> Number:
    """The result of an operation outside the table, recorded if any of its arguments is."""
    live = [link for link in links if type(link[0]) is Recorded]
    if not live:
        return result
    args, pullbacks = zip(*live, strict=True)
    for arg in args:
        arg.concrete()  # no graph can replay it
    return Recorded(result, Pullbacks(pullbacks), args)


def variable(value: Number) -> Recorded:
    """A float or an array to differentiate with respect to. Arrays do not broadcast together."""
    return Recorded(value)


def _balanced(combine: Formula, numbers: list[Number]) -> Number:
    while len(numbers) > 1:
        numbers = [*map(combine, numbers[::2], numbers[1::2]), *numbers[len(numbers) & ~1 :]]
    return numbers[0]


def _counted(numbers: Sequence[Number]) -> tuple[list[tuple[Recorded, int]], list[Number]]:
    """Each distinct recorded number with how often it occurs, and the rest."""
    distinct = {x.serial: x for x in numbers if type(x) is Recorded}
    counts = Counter([x.serial for x in numbers if type(x) is Recorded])
    plain = [x for x in numbers if type(x) is not Recorded]
    return [(x, counts[serial]) for serial, x in distinct.items()], plain


def add_up(numbers: Sequence[Number]) -> Number:
    """A sum in any order. Equal terms cost one, and as a tree it is quick to replay and update."""
    counted, plain = _counted(numbers)
    terms = [x if times == 1 else x * float(times) for x, times in counted]
    constant = sum(plain, 0.0)
    return _balanced(add, [*terms, constant] if constant or not terms else terms)


def log_sum_exp(scores: Sequence[Number]) -> Number:
    """log(sum(exp(score))) of recorded or plain scores. It is -inf if they all are."""
    if len(scores) == 1:
        return scores[0]
    counted, plain = _counted(scores)
    top = _balanced(maximum, [*[x for x, _ in counted], max([*plain, LOWEST])])
    if type(top) is Recorded:
        top = operate(PRIMITIVES["detach"], (top,))  # it cancels
    return log(add_up([exp(score - top) for score in scores])) + top


def has_gradient(value: Value) -> bool:
    """Whether a value of the program has a recorded number anywhere inside it."""
    kind = type(value)
    if kind is list or kind is dict or kind is tuple:
        for item in value.values() if kind is dict else value:
            if type(item) is not float and type(item) is not str and has_gradient(item):
                return True
        return False
    return kind is Recorded or (isinstance(value, (Host, Symbolic)) and value.has_gradient)


def unrecorded(value: Value) -> Value:
    """A value of the program with plain numbers. Parts that have no others are shared."""
    kind = type(value)
    if kind is float or not has_gradient(value):
        return value
    if isinstance(value, Symbolic):
        return value.concrete()
    if kind is dict:
        return {name: unrecorded(item) for name, item in value.items()}
    return kind(map(unrecorded, value)) if kind is list or kind is tuple else value.detached()
