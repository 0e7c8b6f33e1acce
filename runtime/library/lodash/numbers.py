"""lodash's functions on numbers."""

from collections.abc import Callable
from math import inf, isfinite, nan

from pywebppl.runtime.calls import Plan, planned
from pywebppl.runtime.library.javascript.chance import untracked
from pywebppl.runtime.library.javascript.maths import nearest
from pywebppl.runtime.library.lists import count_of, positions
from pywebppl.runtime.library.lodash.iteratees import Array, array_of, by
from pywebppl.runtime.numeric import primitives
from pywebppl.runtime.numeric.primitives import Formula, Symbolic
from pywebppl.runtime.registry import native
from pywebppl.runtime.values import operators
from pywebppl.runtime.values.convert import (
    by_finiteness,
    to_float,
    to_integer,
    to_number,
    truthy,
)
from pywebppl.runtime.values.keys import is_nothing
from pywebppl.runtime.values.pending import deferrable
from pywebppl.runtime.values.types import Function, Value


def _finite(value: Value) -> float:
    x = to_float(value)
    if -inf < x < inf:
        return x
    return max(-1.7976931348623157e308, min(1.7976931348623157e308, x)) if x == x else 0.0


@native("_.range", fresh=True)
def range_(start: Value = None, end: Value = None, step: Value = None, *_: Value) -> Array:
    """The numbers from `start` up to but not including `end`; with one argument, from 0."""
    if type(step) is list:  # called as another function's callback
        end = step = None
    first, last = (0.0, _finite(start)) if end is None else (_finite(start), _finite(end))
    stride = (1.0 if first < last else -1.0) if step is None else _finite(step)
    steps = (last - first) / (stride or 1.0)
    count = count_of(primitives.ceil(steps) if steps > 0.0 else 0.0, "_.range")
    if first == 0.0 and stride == 1.0:
        return positions(count)
    numbers = []
    for _step in range(count):
        numbers.append(first)
        first += stride
    return numbers


@native("_.rangeRight", fresh=True)
def range_right(*args: Value) -> Array:
    """`_.range`, in reverse."""
    return range_(*args)[::-1]


def _sum(items: Array) -> Value:
    total: Value = None
    for x in items:
        if type(x) is type(total) is float:
            total += x
        elif x is not None:
            total = x if total is None else operators.add(total, x)
    return total if items else 0.0


def _mean(items: Array) -> Value:
    return operators.div(_sum(items), float(len(items))) if items else nan


def _best(items: Array, scores: Array, beats: Function) -> Value:
    best = record = None
    for item, score in zip(items, scores):
        if type(score) is type(record) is float:
            if score > record if beats is operators.gt else score < record:
                best, record = item, score
        elif not is_nothing(score) and (type(x := by_finiteness(score)) is not float or x == x):
            if record is None or truthy(beats(score, record)):
                best, record = item, score
    return best


def _extreme(items: Array, beats: Function, formula: Formula) -> Value:
    """Among symbolic numbers the winner is not known, but a formula can still name it."""
    for x in items:
        if type(x) is not float and isinstance(x, Symbolic) and x.is_number:
            break
    else:
        return _best(items, items, beats)
    best = nan
    for x in [to_number(item) for item in items if not is_nothing(item)]:
        known = primitives.where(primitives.equal(x, x), formula(best, x), best)
        best = primitives.where(primitives.equal(best, best), known, x)
    return best


def _declare_summary(
    name: str,
    what: str,
    summary: Callable[[Array], Value],
    summary_by: Callable[[Array, Array], Value],
    numeric: bool,
) -> None:
    def whole(xs: Value = None, *_: Value) -> Value:
        return summary(array_of(xs))

    def each(xs: Value = None, f: Value = None, *_: Value) -> Plan:
        return by(array_of(xs), f, summary_by)

    whole.__doc__, each.__doc__ = f"The {what} of the elements.", f"`{name}`, by `f` of each."
    native(name, numeric=numeric)(whole)
    native(f"{name}By", calls=1, parametric=True)(planned(each))


_declare_summary("_.sum", "sum", _sum, lambda _, results: _sum(results), True)
_declare_summary("_.mean", "mean", _mean, lambda _, results: _mean(results), True)
_declare_summary(
    "_.max",
    "greatest",
    lambda items: _extreme(items, operators.gt, primitives.maximum),
    lambda items, scores: _best(items, scores, operators.gt),
    True,
)
_declare_summary(
    "_.min",
    "least",
    lambda items: _extreme(items, operators.lt, primitives.minimum),
    lambda items, scores: _best(items, scores, operators.lt),
    True,
)


_POWERS = [float(10**n) for n in range(23)]  # those of ten that a float holds exactly


def _shifted(x: float, places: int) -> float:
    """Moves the point in the decimal text, so that 1.005 becomes exactly 100.5."""
    digits, _, power = repr(x).partition("e")
    return float(f"{digits}e{int(power or 0) + places}") if isfinite(x) else x


def _declare_rounding(name: str, how: str, formula: Formula) -> None:
    @deferrable
    def to_places(value: Value, places: int) -> float:
        x = to_float(value)
        if 0 < places < len(_POWERS) and -1e11 < (y := x * _POWERS[places]) < 1e11:
            is_clear = 0.001 < 2.0 * y % 1.0 < 0.999  # of every whole number and half
            return float(formula(y if is_clear else _shifted(x, places))) / _POWERS[places]
        return _shifted(formula(_shifted(x, places)), -places)

    def rounded(value: Value = None, precision: Value = None, *_: Value) -> Value:
        places = min(to_integer(precision), 292)
        if not places:
            return formula(to_number(value))
        return to_places(value, places)

    rounded.__doc__ = f"The number rounded {how}, to so many decimal places."
    native(name, returns="number")(rounded)


_declare_rounding("_.round", "to the nearest", nearest)
_declare_rounding("_.floor", "down", primitives.floor)
_declare_rounding("_.ceil", "up", primitives.ceil)


def _declare_operator(name: str, symbol: str, operator: Function, empty: float | None) -> None:
    def operate(a: Value = None, b: Value = None, *_: Value) -> Value:
        if empty is not None and (a is None or b is None):
            return (empty if b is None else b) if a is None else a
        return operator(a, b)

    operate.__doc__ = f"`a {symbol} b`"
    native(name, numeric=True)(operate)


_declare_operator("_.add", "+", operators.add, 0.0)
_declare_operator("_.subtract", "-", operators.sub, 0.0)
_declare_operator("_.multiply", "*", operators.mul, 1.0)
_declare_operator("_.divide", "/", operators.div, 1.0)
_declare_operator("_.lt", "<", operators.lt, None)
_declare_operator("_.lte", "<=", operators.le, None)
_declare_operator("_.gt", ">", operators.gt, None)
_declare_operator("_.gte", ">=", operators.ge, None)


@native("_.clamp", numeric=True, returns="number")
def clamp(x: Value = None, low: Value = None, high: Value = None, *_: Value) -> Value:
    """The number brought within two bounds, or below one."""
    low, high = (None, low) if high is None else (low, high)
    capped = primitives.minimum(to_number(x), inf if high is None else to_number(high))
    return primitives.maximum(capped, -inf if low is None else to_number(low))


@native("_.inRange", returns="boolean")
def in_range(x: Value = None, start: Value = None, end: Value = None, *_: Value) -> bool:
    """Whether the number is from `start` up to but not including `end`; with one bound, from 0."""
    low, high = sorted([_finite(start), _finite(end)])
    return low <= to_float(x) < high


@native("_.random", returns="number")
def random(*args: Value) -> float:
    """A number between two bounds, whole if they are, by a draw that inference does not see."""
    ends = [_finite(arg) for arg in args[:2] if arg is not None and type(arg) is not bool]
    low, high = sorted([0.0, *ends][-2:] if ends else [0.0, 1.0])
    share = untracked("_.random", "uniform or randomInteger").uniform()
    if any([arg is True for arg in args]) or low % 1.0 or high % 1.0:
        return low + share * (high - low)
    return low + share * (high - low + 1.0) // 1.0


@native("_.toNumber", numeric=True, returns="number")
def as_number(value: Value = None, *_: Value) -> Value:
    """The value as a number."""
    return to_number(value) * 1.0


@native("_.toFinite", returns="number")
def as_finite(value: Value = None, *_: Value) -> float:
    """The value as a finite number."""
    return _finite(value)


@native("_.toInteger", returns="number")
def as_integer(value: Value = None, *_: Value) -> float:
    """The value as a whole number."""
    return float(int(_finite(value)))
