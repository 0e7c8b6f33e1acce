"""Church's numbers and logic."""

import math
import operator
from collections.abc import Callable
from functools import reduce

from pywebppl.runtime.library.church.declare import a_list, a_number, builtin, documented, numbers
from pywebppl.runtime.library.statistics import added
from pywebppl.runtime.numeric import primitives
from pywebppl.runtime.numeric.primitives import Number, both, div, maximum, minimum, where
from pywebppl.runtime.traits import Declared
from pywebppl.runtime.values import operators
from pywebppl.runtime.values.convert import plain, truthy
from pywebppl.runtime.values.keys import deep_equal
from pywebppl.runtime.values.operators import strict_eq
from pywebppl.runtime.values.types import Value

NUMERIC: Declared = {"numeric": True, "returns": "number"}
TEST: Declared = {"numeric": True, "returns": "boolean"}


def _operand(name: str) -> None:
    @builtin(f"operand of {name}", **NUMERIC)
    def operand(x: Value) -> Number:
        """Its argument, which must be a number."""
        return a_number(x, name)


for _name in "+ - * / < <= > >= mod modulo".split():
    _operand(_name)


@builtin("+", "plus", **NUMERIC)
def plus(*xs: Value) -> Number:
    """The sum of its arguments."""
    return added(numbers(xs, "+"))


@builtin("-", "minus", **NUMERIC)
def minus(x: Value = None, *ys: Value) -> Number:
    """The first argument less the others; of one argument, its negation."""
    x = a_number(x, "-")
    return reduce(operator.sub, numbers(ys, "-"), x) if ys else -x


@builtin("*", "mult", **NUMERIC)
def times(*xs: Value) -> Number:
    """The product of its arguments."""
    return reduce(operator.mul, numbers(xs, "*"), 1.0)


@builtin("/", "div", **NUMERIC)
def divided(x: Value = None, *ys: Value) -> Number:
    """The first argument over the product of the others; of one argument, its reciprocal."""
    x = a_number(x, "/")
    return div(x, times(*numbers(ys, "/"))) if ys else div(1.0, x)


def _unary(names: str, doc: str, formula: Callable[[Number], Number]) -> None:
    name = names.split()[0]

    def unary(x: Value = None, *_: Value) -> Number:
        return formula(a_number(x, name))

    builtin(*names.split(), **NUMERIC)(documented(unary, doc))


def _binary(names: str, doc: str, formula: Callable[[Number, Number], Number]) -> None:
    name = names.split()[0]

    def binary(x: Value = None, y: Value = None, *_: Value) -> Number:
        return formula(a_number(x, name), a_number(y, name))

    builtin(*names.split(), **NUMERIC)(documented(binary, doc))


def _rounded(x: Number) -> Number:
    below = primitives.floor(x)
    return where(x - below >= 0.5, below + 1.0, below)


for _name in "exp log sqrt sin cos tan asin acos atan floor".split():
    _unary(_name, f"The {_name} of a number.", getattr(primitives, _name))
_unary("abs", "The absolute value.", primitives.absolute)
_unary("ceil ceiling", "The next whole number up.", lambda x: 0.0 - primitives.floor(-x))
_unary("round", "The nearest whole number; a half goes up.", _rounded)
_binary("mod modulo", "The remainder, with the sign of the first argument.", operators.mod)
_binary("expt pow", "The first argument to the power of the second.", operators.power)


@builtin("atan2", returns="number")
def atan2(y: Value = None, x: Value = None, *_: Value) -> Number:
    """The angle of the point (x, y): `(atan2 y x)`."""
    return math.atan2(plain(a_number(y, "atan2")), plain(a_number(x, "atan2")))


@builtin("max", **NUMERIC)
def largest(*xs: Value) -> Number:
    """The largest of its arguments."""
    return reduce(maximum, numbers(xs, "max"), -math.inf)


@builtin("min", **NUMERIC)
def smallest(*xs: Value) -> Number:
    """The smallest of its arguments."""
    return reduce(minimum, numbers(xs, "min"), math.inf)


@builtin("sum", **NUMERIC)
def total(xs: Value = None, *_: Value) -> Number:
    """The sum of a list."""
    return added(numbers(a_list(xs, "sum"), "sum"))


@builtin("prod", **NUMERIC)
def product(xs: Value = None, *_: Value) -> Number:
    """The product of a list."""
    return times(*numbers(a_list(xs, "prod"), "prod"))


@builtin("mean", **NUMERIC)
def mean(xs: Value = None, *_: Value) -> Number:
    """The mean of a list."""
    return div(total(numbers(a_list(xs, "mean"), "mean")), float(len(xs)))


@builtin("variance", "var", **NUMERIC)
def variance(xs: Value = None, *_: Value) -> Number:
    """The mean squared distance of a list's numbers from their mean."""
    centre = mean(xs := numbers(a_list(xs, "variance"), "variance"))
    return mean([(x - centre) * (x - centre) for x in xs])


def _comparison(name: str, word: str, holds: Callable[[Number, Number], Number]) -> None:
    def with_all(x: Value = None, *ys: Value) -> Number:
        x = a_number(x, name)
        return reduce(both, [holds(x, y) for y in numbers(ys, name)], True)

    def pairwise(*given: Value) -> Number:
        xs = numbers(given, f".{name}.")
        return reduce(both, map(holds, xs, xs[1:]), True)

    builtin(name, word, **TEST)(documented(with_all, f"Whether the first is {name} every other."))
    builtin(f".{name}.", f"pw-{word}", **TEST)(
        documented(pairwise, f"Whether each argument is {name} the next.")
    )


_comparison("<", "less", operator.lt)
_comparison("<=", "leq", operator.le)
_comparison(">", "greater", operator.gt)
_comparison(">=", "geq", operator.ge)


@builtin("soft-equal", "soft=", **TEST)
def soft_equal(y: Value = None, x: Value = None, tolerance: Value = None, *_: Value) -> Number:
    """Whether two numbers differ by less than a third."""
    y, x, tolerance = numbers((y, x, tolerance), "soft-equal")
    return (y > x - tolerance) & (y < x + tolerance)


@builtin("equal?", "=", "eq", returns="boolean")
def equal(x: Value = None, *others: Value) -> bool:
    """Whether all its arguments have the same contents."""
    same = strict_eq if type(x) is str or type(x) is float else deep_equal
    return all([same(x, other) for other in others])


@builtin("eq?", returns="boolean")
def same(x: Value = None, y: Value = None, *_: Value) -> bool:
    """Whether two values are the same number, symbol or boolean, or the very same list."""
    return strict_eq(x, y)


@builtin("not", returns="boolean")
def not_(x: Value = None, *_: Value) -> bool:
    """Whether its argument is false."""
    return not truthy(x)


@builtin("bang-bang", "number->boolean", returns="boolean")
def truth(x: Value = None, *_: Value) -> bool:
    """Whether its argument counts as true: all but `#f`, 0 and the empty string do."""
    return truthy(x)


@builtin("boolean->number", returns="number")
def indicator(x: Value = None, *_: Value) -> float:
    """1 for true, and 0 for false."""
    return float(truthy(x))


@builtin("and")
def and_(*xs: Value) -> Value:
    """The first argument that is false, or else the last."""
    for x in xs:
        if not truthy(x):
            return x
    return xs[-1] if xs else True


@builtin("or")
def or_(*xs: Value) -> Value:
    """The first argument that is true, or else the last."""
    return next(filter(truthy, xs), xs[-1] if xs else False)


def _truths(xs: Value, user: str) -> list[Number]:
    return [x if isinstance(x, primitives.Symbolic) else truthy(x) for x in a_list(xs, user)]


@builtin("all", **TEST)
def all_(xs: Value = None, *_: Value) -> Number:
    """Whether every item of a list is true."""
    return reduce(both, _truths(xs, "all"), True)


@builtin("some", "any", **TEST)
def some(xs: Value = None, *_: Value) -> Number:
    """Whether any item of a list is true."""
    return reduce(primitives.either, _truths(xs, "some"), False)


@builtin("none", **TEST)
def none(xs: Value = None, *_: Value) -> Number:
    """Whether no item of a list is true."""
    return primitives.not_(some(a_list(xs, "none")))
