"""`Math`, with what WebPPL adds to it. Gradients and staged numbers pass through."""

import math

from pywebppl.runtime.library.javascript.chance import untracked
from pywebppl.runtime.library.statistics import added, numbers_of
from pywebppl.runtime.numeric import primitives
from pywebppl.runtime.numeric.primitives import Formula, Number, if_at_most, if_less, where
from pywebppl.runtime.registry import define, native
from pywebppl.runtime.values import operators
from pywebppl.runtime.values.convert import by_finiteness, to_float, to_int32, to_number
from pywebppl.runtime.values.types import Value

for _name, _value in {
    "PI": math.pi,
    "E": math.e,
    "LN2": math.log(2),
    "LN10": math.log(10),
    "LOG2E": math.log2(math.e),
    "LOG10E": math.log10(math.e),
    "SQRT2": math.sqrt(2),
    "SQRT1_2": math.sqrt(0.5),
}.items():
    define(f"Math.{_name}", _value)


def nearest(x: Number) -> Number:
    """Halves go up. `floor(x + 0.5)` would be wrong just below a half."""
    below = primitives.floor(x)
    return where(if_at_most(0.5, x - below), primitives.ceil(x), below)


def _sign(x: Number) -> Number:
    return where(if_less(0.0, x), 1.0, where(if_less(x, 0.0), -1.0, x))


def _declare_unary(name: str, formula: Formula, doc: str) -> None:
    def function(x: Value = None, *_: Value) -> Number:
        return formula(x if type(x) is float else to_number(x))

    function.__doc__ = doc
    native(f"Math.{name}", numeric=True, returns="number")(function)


for _name, _what in {
    "exp": "exponential",
    "expm1": "exponential, less 1,",
    "log": "natural logarithm",
    "log1p": "natural logarithm of 1 plus the value",
    "log2": "base 2 logarithm",
    "log10": "base 10 logarithm",
    "sqrt": "square root",
    "cbrt": "cube root",
    "floor": "floor",
    "ceil": "ceiling",
    "trunc": "whole part",
    "sigmoid": "logistic function",
    "neg": "negative",
}.items():
    _declare_unary(_name, getattr(primitives, _name), f"The {_what} of `x`.")
for _stem, _what in {"sin": "sine", "cos": "cosine", "tan": "tangent"}.items():
    for _name, _kind in {
        _stem: "",
        f"a{_stem}": "inverse ",
        f"{_stem}h": "hyperbolic ",
        f"a{_stem}h": "inverse hyperbolic ",
    }.items():
        _declare_unary(_name, getattr(primitives, _name), f"The {_kind}{_what} of `x`.")
_declare_unary("abs", primitives.absolute, "The absolute value of `x`.")
_declare_unary("round", nearest, "The whole number nearest to `x`; halves go up.")
_declare_unary("sign", _sign, "1, -1 or 0, as `x` is positive, negative or zero.")
_declare_unary("logGamma", primitives.lgamma, "The logarithm of the gamma function at `x`.")


def _declare_binary(name: str, formula: Formula, doc: str) -> None:
    def function(x: Value = None, y: Value = None, *_: Value) -> Number:
        return formula(x, y) if type(x) is type(y) is float else formula(to_number(x), to_number(y))

    function.__doc__ = doc
    native(f"Math.{name}", numeric=True, returns="number")(function)


_declare_binary("pow", operators.power, "`x` to the power `y`.")
_declare_binary("atan2", primitives.atan2, "The angle of the point with the given y and x.")
for _name, _symbol in {"add": "+", "sub": "-", "mul": "*", "div": "/"}.items():
    _declare_binary(_name, getattr(primitives, _name), f"`x {_symbol} y` on numbers.")


def _declare_extreme(name: str, primitive: str, empty: float, doc: str) -> None:
    formula, scalar = getattr(primitives, primitive), primitives.PRIMITIVES[primitive].scalar

    def function(*xs: Value) -> Number:
        if len(xs) == 2 and type(xs[0]) is float and type(xs[1]) is float:
            return scalar(xs[0], xs[1])
        best = None
        for x in xs:
            if type(x) is type(best) is float:
                best = scalar(best, x)
            else:
                best = to_number(x) if best is None else formula(best, to_number(x))
        return empty if best is None else best

    function.__doc__ = f"The {doc} of any number of arguments."
    native(f"Math.{name}", numeric=True, returns="number")(function)


_declare_extreme("max", "maximum", -math.inf, "greatest")
_declare_extreme("min", "minimum", math.inf, "least")


@native("Math.hypot", numeric=True, returns="number")
def hypot(*xs: Value) -> Number:
    """The square root of the sum of the squares of the arguments."""
    numbers = list(map(to_number, xs))
    if set(map(type, numbers)) <= {float}:
        return math.hypot(*numbers)
    return primitives.sqrt(added([x * x for x in numbers]))


@native("Math.sum", numeric=True, returns="number")
def sum_(*xs: Value) -> Number:
    """The sum of an array, or of the arguments."""
    return added(numbers_of(xs[0] if xs and type(xs[0]) is list else list(xs), "Math.sum"))


@native("Math.isNaN", returns="boolean")
def is_nan(x: Value = None, *_: Value) -> bool:
    """Whether the value, as a number, is NaN."""
    return math.isnan(by_finiteness(to_number(x)))


@native("Math.isFinite", returns="boolean")
def is_finite(x: Value = None, *_: Value) -> bool:
    """Whether the value, as a number, is finite."""
    return math.isfinite(by_finiteness(to_number(x)))


@native("Math.fround", returns="number")
def single_precision(x: Value = None, *_: Value) -> float:
    """The nearest 32-bit float."""
    from array import array

    return array("f", [to_float(x)])[0]


@native("Math.imul", returns="number")
def multiply_int32(x: Value = None, y: Value = None, *_: Value) -> float:
    """The product of two 32-bit integers, wrapped around."""
    return float(to_int32(float(to_int32(x) * to_int32(y) % 2**32)))


@native("Math.clz32", returns="number")
def leading_zeros(x: Value = None, *_: Value) -> float:
    """The number of zero bits that a 32-bit integer starts with."""
    return 32.0 - (to_int32(x) % 2**32).bit_length()


@native("Math.random", returns="number")
def random(*_: Value) -> float:
    """A number from 0 to 1 that the seed governs but inference does not see; see `uniform`."""
    return untracked("Math.random", "uniform(0, 1)").uniform()
