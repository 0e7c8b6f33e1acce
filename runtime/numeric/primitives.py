"""The one table of numeric primitives.

Each is a function that takes floats, NumPy arrays or `Symbolic` numbers, so that a formula written
over them serves plain execution, recordings and staged graphs alike. They follow IEEE 754 and
never raise. `+`, `-`, `*`, `<`, `&` and `|` may be used as they are, and `/` where the divisor
cannot be zero; otherwise use `div`. Use `equal`, `not_` and `where` for `==`, `not` and `if`.
"""

import math
import operator
from collections.abc import Callable, Sequence
from math import inf, nan, pi
from typing import Any, Protocol

Number = Any
"""A float, a bool, an array of them, or a `Symbolic`."""

IMPOSSIBLE = -inf  # as a score; Python would negate `inf` anew at each use

Formula = Callable[..., Number]


class Operand(Protocol):
    """What the type checker asks of a primitive's argument, which no text, list or None has."""

    def __neg__(self) -> Number: ...

    def __sub__(self, other: Number, /) -> Number: ...


Unary = Callable[[Operand], Number]
Binary = Callable[[Operand, Operand], Number]


class Primitive:
    """One row of the table.

    scalar: its form on floats.
    array: the name of its NumPy function, or a function that takes `numpy` and the arguments.
    partials: for each argument, the derivative as a formula of (result, *arguments), or None.
    code: its form as a Python expression, where that is not a call of `scalar`.
    native: the C function that computes it. With neither this nor `code`, `scalar` is compiled.
    """

    __slots__ = ("array", "boolean", "code", "name", "native", "partials", "scalar")

    def __init__(
        self,
        name: str,
        scalar: Formula,
        array: str | Formula,
        partials: Sequence[Formula | None] = (),
        code: str | None = None,
        native: str | None = None,
        boolean: bool = False,
    ) -> None:
        self.name, self.scalar, self.array, self.partials = name, scalar, array, partials
        self.code, self.native, self.boolean = code, native, boolean
        PRIMITIVES[name] = self

    def on_arrays(self, *args: Number) -> Number:
        """The caller silences NumPy's warnings about infinities and NaN."""
        import numpy

        if isinstance(self.array, str):
            return getattr(numpy, self.array)(*args)
        return self.array(numpy, *args)

    def on_anything(self, *args: Number) -> Number:
        arrays = False
        for arg in args:
            if type(arg) is not float and type(arg) is not bool:
                if isinstance(arg, Symbolic):
                    return arg.apply(self, args)
                arrays = arrays or not isinstance(arg, (float, int))
        return quietly(self.on_arrays, *args) if arrays else self.scalar(*args)


def quietly(function: Formula, *args: Number) -> Number:
    """A call of NumPy in which overflow gives infinities, as in JavaScript, and no warning."""
    import numpy

    with numpy.errstate(all="ignore"):
        return function(*args)


PRIMITIVES: dict[str, Primitive] = {}


def _method(name: str, reflected: bool = False) -> Callable[["Symbolic", Number], Number]:
    if reflected:
        return lambda self, other: self.apply(PRIMITIVES[name], (other, self))
    return lambda self, other: self.apply(PRIMITIVES[name], (self, other))


class Symbolic:
    """A number that records what is done to it: a `Recorded` one, or a node of a staged graph.

    has_gradient: it holds recorded numbers. is_number: false of text that waits for some.
    """

    __slots__ = ()
    has_gradient, is_number = False, True
    __array_ufunc__ = None  # an array on the left hands the operation to us

    def apply(self, primitive: Primitive, args: Sequence[Number]) -> Number:
        raise NotImplementedError

    def concrete(self) -> Number:
        """Its plain value. A graph node has none, and makes staging give up."""
        raise NotImplementedError

    def example(self) -> Any:
        """A plain value of its type."""
        return self.concrete()

    def as_number(self) -> Number:
        return self

    def test(self, primitive: Primitive, args: Sequence[Number]) -> Number:
        """A comparison that only `where` will see."""
        return self.apply(primitive, args)

    def choose(self, options: Sequence[Number]) -> Number:
        return choose(self.concrete(), options)

    def require(self) -> bool:
        return bool(self.concrete())

    def __neg__(self) -> Number:
        return self.apply(PRIMITIVES["neg"], (self,))

    __add__, __radd__ = _method("add"), _method("add", True)
    __sub__, __rsub__ = _method("sub"), _method("sub", True)
    __mul__, __rmul__ = _method("mul"), _method("mul", True)
    __truediv__, __rtruediv__ = _method("div"), _method("div", True)
    __and__, __rand__ = _method("both"), _method("both", True)
    __or__, __ror__ = _method("either"), _method("either", True)
    __lt__, __gt__ = _method("less"), _method("less", True)
    __le__, __ge__ = _method("at_most"), _method("at_most", True)


def choose(index: Number, options: Sequence[Number]) -> Number:
    """`options[index]`, with the index clamped: mask the result where it may be out of range."""
    if type(index) is not float and isinstance(index, Symbolic):
        return index.choose(options)
    return options[int(index) if 0 <= index < len(options) else 0]


def require(condition: Number) -> bool:
    """False if the caller must raise its error. A staged condition is checked when it is known."""
    if condition is True:
        return True
    return condition.require() if isinstance(condition, Symbolic) else bool(condition)


def _unary(primitive: Primitive) -> Unary:
    scalar, general = primitive.scalar, primitive.on_anything
    return lambda x: scalar(x) if type(x) is float else general(x)


def _binary(primitive: Primitive) -> Binary:
    scalar, general = primitive.scalar, primitive.on_anything
    return lambda x, y: scalar(x, y) if type(x) is type(y) is float else general(x, y)


def _libm(
    name: str,
    partial: Formula,
    edge: Formula = lambda x: nan,
    array: str | Formula | None = None,
) -> Unary:
    """A function of `math`; `edge` gives its IEEE result wherever Python raises instead."""
    exact = getattr(math, name)

    def function(x: Number) -> Number:
        if type(x) is not float and not isinstance(x, (float, int)):
            return primitive.on_anything(x)
        try:
            return exact(x)
        except (ValueError, OverflowError):
            return edge(x)

    primitive = Primitive(name, function, array or name, (partial,), native=name)
    return function


def _whole(name: str) -> Unary:
    exact = getattr(math, name)

    def function(x: Number) -> Number:
        if type(x) is not float and not isinstance(x, (float, int)):
            return primitive.on_anything(x)
        try:
            return exact(x) + 0.0 or math.copysign(0.0, x)
        except (ValueError, OverflowError):
            return x

    primitive = Primitive(name, function, name, native=name)
    return function


def _div(x: float, y: float) -> float:
    try:
        return x / y
    except ZeroDivisionError:
        return math.copysign(inf, x) * math.copysign(1.0, y) if x and x == x else nan


def _mod(x: float, y: float) -> float:
    try:
        return math.fmod(x, y)
    except ValueError:
        return nan


def _pow(x: float, y: float) -> float:
    try:
        return math.pow(x, y)
    except (ValueError, OverflowError):
        if x < 0.0 and y % 1.0:
            return nan
        return math.copysign(inf, x) if y % 2.0 == 1.0 else inf


def _pow_of_arrays(numpy: Any, x: Number, y: Number) -> Number:
    """The quicker `numpy.power` takes a square root for 0.5, which differs at -0 and -inf."""
    return (numpy.float_power if numpy.any(y == 0.5) else numpy.power)(x, y)


def _digamma(x: float) -> float:
    """The recurrence up to 10, then the asymptotic series. A negative x is reflected first."""
    total = 0.0
    if not x > 0.0:
        if not x > floor(x):
            return nan
        total = -pi / tan(pi * x)
        x = 1.0 - x
    while x < 10.0:
        total = total - 1.0 / x
        x = x + 1.0
    s = 1.0 / (x * x)
    series = s * (1.0 / 12 - s * (1.0 / 120 - s * (1.0 / 252 - s * (1.0 / 240 - s / 132))))
    return total + log(x) - 0.5 / x - series  # type: ignore[no-any-return]


def _special(scalar: str, name: str) -> Formula:
    """SciPy's special functions take 0.3 s to import, which only a large array repays."""

    def array(numpy: Any, x: Any) -> Any:
        if numpy.size(x) < 100_000:
            return numpy.vectorize(PRIMITIVES[scalar].scalar, otypes=[float])(x)
        import scipy.special

        return getattr(scipy.special, name)(x)

    return array


def _one(*_: Number) -> float:
    return 1.0


def _minus_one(*_: Number) -> float:
    return -1.0


def _test(name: str, scalar: Formula, array: str, code: str) -> Primitive:
    return Primitive(name, scalar, array, code=code, boolean=True)


add = _binary(Primitive("add", operator.add, "add", (_one, _one), "{0} + {1}"))
sub = _binary(Primitive("sub", operator.sub, "subtract", (_one, _minus_one), "{0} - {1}"))
mul = _binary(
    Primitive("mul", operator.mul, "multiply", (lambda r, x, y: y, lambda r, x, y: x), "{0} * {1}")
)
_divide: Binary = _binary(
    Primitive(
        "div", _div, "divide", (lambda r, x, y: div(1.0, y), lambda r, x, y: div(-r, y)), native="/"
    )
)
mod = _binary(
    Primitive("mod", _mod, "fmod", (_one, lambda r, x, y: -trunc(div(x, y))), native="fmod")
)
power: Binary = _binary(
    Primitive(
        "power",
        _pow,
        _pow_of_arrays,
        (lambda r, x, y: scale(y, power(x, y - 1.0)), lambda r, x, y: scale(r, log(x))),
        native="pow",
    )
)
atan2 = _binary(
    Primitive(
        "atan2",
        math.atan2,
        "arctan2",
        (lambda r, y, x: div(x, x * x + y * y), lambda r, y, x: div(-y, x * x + y * y)),
        native="atan2",
    )
)
neg = _unary(Primitive("neg", operator.neg, "negative", (_minus_one,), "-{0}"))
absolute = _unary(
    Primitive(
        "absolute",
        math.fabs,
        "abs",
        (lambda r, x: where(if_less(x, 0.0), -1.0, 1.0),),
        None,
        "fabs",
    )
)
maximum = _binary(
    Primitive(
        "maximum",
        lambda x, y: x if x > y or x != x else y,
        "maximum",
        (lambda r, x, y: number(if_less(y, x)), lambda r, x, y: number(if_at_most(x, y))),
        "{0} if {0} > {1} or {0} != {0} else {1}",
    )
)
minimum = _binary(
    Primitive(
        "minimum",
        lambda x, y: x if x < y or x != x else y,
        "minimum",
        (lambda r, x, y: number(if_less(x, y)), lambda r, x, y: number(if_at_most(y, x))),
        "{0} if {0} < {1} or {0} != {0} else {1}",
    )
)
scale: Binary = (
    _binary(  # x * y, but zero wherever x is: the 0 * log(0) of densities and masked gradients
        Primitive(
            "scale",
            lambda x, y: x * y if x else 0.0,
            lambda numpy, x, y: numpy.where(x == 0.0, 0.0, x * y),
            (lambda r, x, y: y, lambda r, x, y: x),
            "0.0 if {0} == 0.0 else {0} * {1}",
        )
    )
)
add_score = _binary(  # x + y, but an execution that is already impossible never meets y
    Primitive(
        "add_score",
        lambda x, y: x if x == -inf else x + y,
        lambda numpy, x, y: numpy.where(x == -inf, x, x + y),
        (_one, _one),
        "{0} if {0} == -inf else {0} + {1}",
    )
)
chain: Binary = _binary(  # a factor of the chain rule: zero if either is, whatever the other
    Primitive(
        "chain",
        lambda x, y: x * y if x and y else 0.0,
        lambda numpy, x, y: numpy.where((x == 0.0) | (y == 0.0), 0.0, x * y),
        code="0.0 if {0} == 0.0 or {1} == 0.0 else {0} * {1}",
    )
)
detach = Primitive("detach", float, "positive", code="{0}").on_anything  # without its gradient
UNDERFLOW = -745.13
underflowed = _unary(  # log(exp(x)): a marginal holds probabilities, and the least are zero
    Primitive(
        "underflowed",
        lambda x: -inf if x < UNDERFLOW else x,
        lambda numpy, x: numpy.where(x < UNDERFLOW, -inf, x),
        (_one,),
        f"-inf if {{0}} < {UNDERFLOW} else {{0}}",
    )
)

less = _binary(_test("less", operator.lt, "less", "{0} < {1}"))
at_most = _binary(_test("at_most", operator.le, "less_equal", "{0} <= {1}"))
equal = _binary(_test("equal", operator.eq, "equal", "{0} == {1}"))
both = _test("both", lambda x, y: bool(x and y), "logical_and", "{0} and {1}").on_anything
either = _test("either", lambda x, y: bool(x or y), "logical_or", "{0} or {1}").on_anything
not_ = _test("not_", operator.not_, "logical_not", "not {0}").on_anything
number: Unary = Primitive(  # of a boolean
    "number", float, lambda numpy, x: numpy.asarray(x, float), code="1.0 if {0} else 0.0"
).on_anything


def _undecided(name: str) -> Binary:
    primitive = PRIMITIVES[name]
    scalar = primitive.scalar

    def test(x: Number, y: Number) -> Number:
        if type(x) is type(y) is float:
            return scalar(x, y)
        for arg in x, y:
            if isinstance(arg, Symbolic):
                return arg.test(primitive, (x, y))
        return primitive.on_anything(x, y)

    return test


# Comparisons for `where` and `number` alone. On recorded numbers, `<` is decided and leaves a
# guard, which suits a check. These stay operations, which suits a test that goes either way.
if_less: Binary = _undecided("less")
if_at_most: Binary = _undecided("at_most")
if_equal: Binary = _undecided("equal")

_WHERE = Primitive(
    "where",
    lambda test, x, y: x if test else y,
    "where",
    (None, lambda r, test, *_: where(test, 1.0, 0.0), lambda r, test, *_: where(test, 0.0, 1.0)),
    "{1} if {0} else {2}",
)


def where(test: Number, x: Number, y: Number) -> Number:
    return x if test is True else y if test is False else _WHERE.on_anything(test, x, y)


def _log_edge(x: float) -> float:
    return -inf if x == 0.0 else nan


_floor, ceil = _whole("floor"), _whole("ceil")
trunc: Unary = _whole("trunc")
_exp = _libm("exp", lambda r, x: r, lambda x: inf)
expm1 = _libm("expm1", lambda r, x: r + 1.0, lambda x: inf)
_log: Unary = _libm("log", lambda r, x: div(1.0, x), _log_edge)
log2 = _libm("log2", lambda r, x: div(1.0 / math.log(2), x), _log_edge)
log10 = _libm("log10", lambda r, x: div(1.0 / math.log(10), x), _log_edge)
log1p = _libm("log1p", lambda r, x: div(1.0, 1.0 + x), lambda x: _log_edge(1.0 + x))
sqrt = _libm("sqrt", lambda r, x: div(0.5, r))
cbrt = _libm("cbrt", lambda r, x: div(1.0, 3.0 * r * r))
sin = _libm("sin", lambda r, x: cos(x))
cos: Unary = _libm("cos", lambda r, x: -sin(x))
tan = _libm("tan", lambda r, x: 1.0 + r * r)
asin = _libm("asin", lambda r, x: div(1.0, sqrt(1.0 - x * x)), array="arcsin")
acos = _libm("acos", lambda r, x: div(-1.0, sqrt(1.0 - x * x)), array="arccos")
atan = _libm("atan", lambda r, x: 1.0 / (1.0 + x * x), array="arctan")
sinh = _libm("sinh", lambda r, x: cosh(x), lambda x: math.copysign(inf, x))
cosh: Unary = _libm("cosh", lambda r, x: sinh(x), lambda x: inf)
tanh = _libm("tanh", lambda r, x: 1.0 - r * r)
asinh = _libm("asinh", lambda r, x: 1.0 / sqrt(x * x + 1.0), array="arcsinh")
acosh = _libm("acosh", lambda r, x: div(1.0, sqrt(x * x - 1.0)), array="arccosh")
atanh = _libm(
    "atanh",
    lambda r, x: div(1.0, 1.0 - x * x),
    lambda x: x * inf if abs(x) == 1.0 else nan,
    "arctanh",
)
lgamma = _libm("lgamma", lambda r, x: digamma(x), lambda x: inf, _special("lgamma", "gammaln"))
digamma: Unary = _unary(Primitive("digamma", _digamma, _special("digamma", "digamma")))


# Compiled code copies these into their callers, and computes their usual cases itself.
def log(x: Operand) -> Number:
    return math.log(x) if type(x) is float and x > 0.0 else _log(x)


def exp(x: Operand) -> Number:
    return math.exp(x) if type(x) is float and x < 709.0 else _exp(x)


def floor(x: Operand) -> Number:
    return x // 1.0 if type(x) is float and 0.0 < x < inf else _floor(x)


def div(x: Operand, y: Operand) -> Number:
    return x / y if type(x) is float and type(y) is float and y != 0.0 else _divide(x, y)


def sigmoid(x: Number) -> Number:
    return 1.0 / (1.0 + exp(-x))


def softplus(x: Number) -> Number:
    is_positive = if_less(0.0, x)
    return where(is_positive, x, 0.0) + log1p(exp(where(is_positive, -x, x)))


def is_whole(x: Number) -> Number:
    return x.is_integer() if type(x) is float else equal(x - floor(x), 0.0)


def log_add(x: Number, y: Number) -> Number:
    """log(exp(x) + exp(y)), without underflow."""
    if type(x) is float and type(y) is float and y > IMPOSSIBLE:
        return x + math.log1p(math.exp(y - x)) if x > y else y + math.log1p(math.exp(x - y))
    first = if_less(y, x)  # one test for both, so that a tie shares the gradient between x and y
    high, low = where(first, x, y), where(first, y, x)
    return where(if_equal(low, -inf), high, high + log1p(exp(low - high)))
