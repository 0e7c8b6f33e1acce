"""The functions that act on each entry of a tensor, by their names in `T`."""

from pywebppl.runtime.numeric import primitives as p
from pywebppl.runtime.numeric.primitives import Formula, Number


def _round(x: Number) -> Number:
    below = p.floor(x)
    return below + p.number(x - below >= 0.5)


UNARY: dict[str, tuple[Formula, str]] = {
    "neg": (p.neg, "The negative"),
    "abs": (p.absolute, "The absolute value"),
    "floor": (p.floor, "The whole number at or below"),
    "ceil": (p.ceil, "The whole number at or above"),
    "round": (_round, "The nearest whole number, with halves going up"),
    "sqrt": (p.sqrt, "The square root"),
    "exp": (p.exp, "The exponential"),
    "log": (p.log, "The natural logarithm"),
    "logGamma": (p.lgamma, "The logarithm of the gamma function"),
    "sigmoid": (p.sigmoid, "The logistic function, 1 / (1 + exp(-x))"),
    "sin": (p.sin, "The sine"),
    "cos": (p.cos, "The cosine"),
    "tan": (p.tan, "The tangent"),
    "asin": (p.asin, "The inverse sine"),
    "acos": (p.acos, "The inverse cosine"),
    "atan": (p.atan, "The inverse tangent"),
    "sinh": (p.sinh, "The hyperbolic sine"),
    "cosh": (p.cosh, "The hyperbolic cosine"),
    "tanh": (p.tanh, "The hyperbolic tangent"),
    "asinh": (p.asinh, "The inverse hyperbolic sine"),
    "acosh": (p.acosh, "The inverse hyperbolic cosine"),
    "atanh": (p.atanh, "The inverse hyperbolic tangent"),
    "isNaN": (lambda x: p.number(p.not_(p.equal(x, x))), "1 for NaN and 0 otherwise"),
    "isFinite": (lambda x: p.number(p.equal(x - x, 0.0)), "1 for a finite number and 0 otherwise"),
    "invert": (lambda x: p.div(1.0, x), "The reciprocal"),
    "pseudoinvert": (
        lambda x: p.where(p.equal(x, 0.0), 0.0, p.div(1.0, x)),
        "The reciprocal, or 0 for 0",
    ),
}
BINARY: dict[str, tuple[Formula, str]] = {
    "add": (lambda x, y: x + y, "The sum of two"),
    "sub": (lambda x, y: x - y, "The first minus the second"),
    "mul": (lambda x, y: x * y, "The product of two"),
    "div": (p.div, "The first over the second"),
    "mod": (p.mod, "The remainder of the first over the second"),
    "pow": (p.power, "The first to the power of the second"),
    "min": (p.minimum, "The smaller of two"),
    "max": (p.maximum, "The larger of two"),
    "atan2": (p.atan2, "The angle of the point (second, first)"),
    "eq": (lambda x, y: p.number(p.equal(x, y)), "1 where two are equal and 0 otherwise"),
    "neq": (lambda x, y: p.number(p.not_(p.equal(x, y))), "1 where two differ and 0 otherwise"),
    "gt": (lambda x, y: p.number(x > y), "1 where the first is greater and 0 otherwise"),
    "ge": (lambda x, y: p.number(x >= y), "1 where the first is at least the second, else 0"),
    "lt": (lambda x, y: p.number(x < y), "1 where the first is less and 0 otherwise"),
    "le": (lambda x, y: p.number(x <= y), "1 where the first is at most the second, else 0"),
}
METHODS_ONLY = frozenset({"invert", "pseudoinvert", "mod", "eq", "neq", "gt", "ge", "lt", "le"})
