"""`Number` and the methods of numbers."""

import sys
from math import inf, isfinite, nan

from pywebppl.runtime.errors import WebPPLError
from pywebppl.runtime.registry import define, method, native
from pywebppl.runtime.values import convert
from pywebppl.runtime.values.convert import (
    DIGITS,
    by_finiteness,
    number_text,
    plain,
    to_integer,
    to_string,
)
from pywebppl.runtime.values.inspect import describe
from pywebppl.runtime.values.pending import deferrable
from pywebppl.runtime.values.types import Value

MAX_SAFE_INTEGER = 2.0**53 - 1

for _name, _value in {
    "EPSILON": sys.float_info.epsilon,
    "MAX_VALUE": sys.float_info.max,
    "MIN_VALUE": 5e-324,
    "MAX_SAFE_INTEGER": MAX_SAFE_INTEGER,
    "MIN_SAFE_INTEGER": -MAX_SAFE_INTEGER,
    "POSITIVE_INFINITY": inf,
    "NEGATIVE_INFINITY": -inf,
    "NaN": nan,
}.items():
    define(f"Number.{_name}", _value)


@native("Number", numeric=True, returns="number")
def number(value: Value = 0.0, *_: Value) -> Value:
    """The value as a number."""
    return convert.to_number(value) * 1.0  # a symbolic boolean becomes a number too


@native("parseFloat", "Number.parseFloat", returns="number")
@deferrable
def parse_float(text: Value = None, *_: Value) -> float:
    """The number that a string starts with, or NaN."""
    return convert.parse_float(to_string(text))


@native("parseInt", "Number.parseInt", returns="number")
def parse_int(text: Value = None, radix: Value = None, *_: Value) -> float:
    """The whole number that a string starts with, or NaN."""
    return convert.parse_integer(to_string(text), convert.to_int32(radix))


@native("Number.isInteger", returns="boolean")
def is_integer(value: Value = None, *_: Value) -> bool:
    """Whether the value is a whole number."""
    return type(x := plain(value)) is float and x.is_integer()


@native("Number.isSafeInteger", returns="boolean")
def is_safe_integer(value: Value = None, *_: Value) -> bool:
    """Whether the value is a whole number below 2 to the power 53 in size."""
    return is_integer(value) and abs(plain(value)) <= MAX_SAFE_INTEGER


@native("Number.isFinite", returns="boolean")
def is_finite(value: Value = None, *_: Value) -> bool:
    """Whether the value is a finite number."""
    return type(x := by_finiteness(value)) is float and isfinite(x)


@native("Number.isNaN", returns="boolean")
def is_nan(value: Value = None, *_: Value) -> bool:
    """Whether the value is NaN."""
    return type(x := by_finiteness(value)) is float and x != x


def _within(value: Value, low: int, high: int, user: str) -> int:
    if not low <= (whole := to_integer(value)) <= high:
        raise WebPPLError(f"{user} needs a number from {low} to {high}, but got {describe(value)}")
    return whole


def _scaled(x: float, places: int) -> int:
    """The size of x times 10 ** places, exactly, with halves rounded up."""
    top, bottom = abs(x).as_integer_ratio()
    top, bottom = top * 10 ** max(places, 0), bottom * 10 ** max(-places, 0)
    return int((2 * top + bottom) // (2 * bottom))


def _fixed(x: float, places: int) -> str:
    if not (x * 2.0 ** (places + 1)).is_integer():  # so it is no tie, which Python rounds to even
        return format(x, "." + str(places) + "f")
    digits = str(_scaled(x, places)).rjust(places + 1, "0")
    return "-" * (x < 0.0) + (f"{digits[:-places]}.{digits[-places:]}" if places else digits)


def _significant(x: float, count: int) -> tuple[str, int]:
    """The leading digits of x, rounded, and the power of ten of the first."""
    power = int(f"{x:.30e}".partition("e")[2])
    digits = str(_scaled(x, count - 1 - power)).rjust(count, "0")
    return digits[:count], power + len(digits) - count


def _scientific(x: float, digits: str, power: int) -> str:
    return f"{'-' * (x < 0.0)}{digits[0]}{'.' * (len(digits) > 1)}{digits[1:]}e{power:+}"


@method(float, "toFixed", returns="string")
@deferrable
def to_fixed(x: float, places: Value = None, *_: Value) -> str:
    """The number with so many digits after the point."""
    count = _within(places, 0, 100, "toFixed")
    return _fixed(x, count) if abs(x) < 1e21 else number_text(x)


@method(float, "toExponential", returns="string")
@deferrable
def to_exponential(x: float, places: Value = None, *_: Value) -> str:
    """The number as a power of ten, with so many digits after the point."""
    if not isfinite(x):
        return number_text(x)
    if places is None:
        count = len(repr(abs(x)).partition("e")[0].replace(".", "").strip("0")) or 1
    else:
        count = _within(places, 0, 100, "toExponential") + 1
    return _scientific(x, *_significant(x, count))


@method(float, "toPrecision", returns="string")
@deferrable
def to_precision(x: float, precision: Value = None, *_: Value) -> str:
    """The number with so many significant digits."""
    if precision is None or not isfinite(x):
        return number_text(x)
    count = _within(precision, 1, 100, "toPrecision")
    digits, power = _significant(x, count)
    return _fixed(x, count - 1 - power) if -7 < power < count else _scientific(x, digits, power)


@method(float, "toLocaleString", returns="string")
@deferrable
def to_locale_string(x: float, *_: Value) -> str:
    """The number with commas between thousands, and at most three digits after the point."""
    if not isfinite(x):
        return number_text(x).replace("Infinity", "∞")
    whole, fraction = divmod(_scaled(x, 3), 1000)
    return f"{'-' * (x < 0.0)}{whole:,}" + f".{fraction:03}".rstrip(".0")


_FORMATS = {2: "b", 8: "o", 16: "x"}


@method(float, "toString", returns="string")
def to_string_in(x: float, radix: Value = None, *_: Value) -> str:
    """The number as text, in base 10 or the one given."""
    base = 10 if radix is None else _within(radix, 2, 36, "toString")
    if base == 10 or not isfinite(x):
        return number_text(x)
    if base in _FORMATS and x.is_integer():
        return format(int(x), _FORMATS[base])
    top, bottom = abs(x).as_integer_ratio()
    places = 0
    while (scaled := (2 * top * base**places + bottom) // (2 * bottom)) / base**places != abs(x):
        places += 1
    digits = ""
    while scaled or len(digits) <= places:
        scaled, digit = divmod(scaled, base)
        digits = DIGITS[digit] + digits
    return "-" * (x < 0.0) + (f"{digits[:-places]}.{digits[-places:]}" if places else digits)
