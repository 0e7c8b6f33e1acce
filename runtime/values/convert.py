"""JavaScript's conversions between types."""

import re
from math import floor, inf, nan

from pywebppl.runtime.errors import WebPPLError
from pywebppl.runtime.numeric.primitives import Number, Symbolic
from pywebppl.runtime.numeric.recorded import Recorded
from pywebppl.runtime.recent import Recent
from pywebppl.runtime.values.types import NULL, Host, Value, call_on

DECIMAL = r"[+-]?(?:Infinity|(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]+)?)"
DIGITS = "0123456789abcdefghijklmnopqrstuvwxyz"
SPACE = " \t\n\v\f\r\xa0\u1680\u2028\u2029\u202f\u205f\u3000\ufeff" + "".join(
    map(chr, range(0x2000, 0x200B))
)


def plain(value: Value) -> Value:
    """The value as an ordinary one. For a recorded number, that leaves a guard."""
    return value.concrete() if isinstance(value, Symbolic) else value


def by_type(value: Value) -> Value:
    """`plain`, for a test that looks only at the type, and so needs no guard."""
    return value.example() if isinstance(value, Symbolic) else value


def by_finiteness(value: Value) -> Value:
    """`plain`, for a test that takes all finite numbers alike."""
    return 0.0 if type(value) is Recorded and -inf < value < inf else plain(value)


def truthy(value: Value) -> bool:
    if value is None:
        return False
    kind = type(value)
    if kind is list or kind is dict:
        return True
    if kind is float:
        return value != 0.0 and value == value  # type: ignore[no-any-return]
    if kind is bool:
        return value  # type: ignore[no-any-return]
    if kind is Recorded:
        return bool(value) and value == value
    return truthy(value.concrete()) if isinstance(value, Symbolic) else bool(value)


def is_tensor(value: Value) -> bool:
    return isinstance(value, Host) and value.member("dims") is not None


def to_number(value: Value) -> Number:
    """A float, or the same `Symbolic`, so that gradients and graphs pass through."""
    kind = type(value)
    if kind is float or kind is Recorded:
        return value
    if isinstance(value, Symbolic):
        return value.as_number()
    if kind is bool:
        return 1.0 if value else 0.0
    if kind is str:
        return _parse(value.strip(SPACE))
    if kind is list:
        return _parse(to_string(value).strip(SPACE))
    if is_tensor(value):
        if value.member("length") == 1.0:
            return value.member("data")[0]
        raise WebPPLError(
            "a tensor was used where a number is needed",
            "Use T.add, T.mul and the like for tensors, or T.get for one entry.",
        )
    if isinstance(value, Host) or kind is dict:
        return to_number(to_primitive(value))
    return 0.0 if value is NULL else nan


def to_float(value: Value) -> float:
    return value if type(value) is float else plain(to_number(value))


def to_integer(value: Value, default: int = 0) -> int:
    """A count or position: truncated, with NaN as 0 and infinities beyond any length."""
    if value is None:
        return default
    if type(value) is float and -1e15 < value < 1e15:
        return int(value)
    x = to_float(value)
    return int(max(-(2.0**53), min(2.0**53, x))) if x == x else 0


def to_int32(value: Value) -> int:
    x = to_float(value)
    if -2147483648.0 <= x <= 2147483647.0:
        return int(x)
    return (int(x) + 2**31) % 2**32 - 2**31 if x - x == 0.0 else 0


def _parse(text: str) -> float:
    if not text:
        return 0.0
    if text[0] not in "0123456789+-.I":  # a word, as in `utterance == 0`
        return nan
    if not text.strip("0123456789+-.eE") or text.lstrip("+-") == "Infinity":
        try:
            return float(text)  # which reads these just as JavaScript does
        except ValueError:
            return nan
    if re.fullmatch(r"0[xX][0-9a-fA-F]+|0[oO][0-7]+|0[bB][01]+", text):
        whole = int(text, 0)
        return float(whole) if whole.bit_length() <= 1023 else inf
    return nan


def parse_float(text: str) -> float:
    """The number that the text starts with."""
    match = re.match(DECIMAL, text.lstrip(SPACE))
    return float(match[0]) if match else nan


def parse_integer(text: str, radix: int = 0) -> float:
    """The whole number that the text starts with. Radix 0 is 10, or 16 after `0x`."""
    text = text.lstrip(SPACE).lower()
    sign = -1.0 if text[:1] == "-" else 1.0
    text = text[1:] if text[:1] in ("+", "-") else text
    if radix in (0, 16) and text[:2] == "0x":
        text, radix = text[2:], 16
    radix = radix or 10
    digits = text[: len(text) - len(text.lstrip(DIGITS[:radix]))]
    if not digits or not 2 <= radix <= 36:
        return nan
    whole = int(digits.lstrip("0")[:1100] or "0", radix)
    return sign * (float(whole) if whole.bit_length() <= 1023 else inf)


def _spelt(x: float) -> str:
    """Python finds the same shortest digits as JavaScript, and only lays them out differently."""
    if x.is_integer() and -9e15 < x < 9e15:
        return str(floor(x))
    text = repr(x)
    if text[-2:] == ".0":
        return text[:-2]
    if x - x != 0.0:
        return "NaN" if x != x else "Infinity" if x > 0.0 else "-Infinity"
    if "e" not in text:
        return text
    mantissa, power = text.lstrip("-").split("e")
    sign, digits, exponent = "-" * (x < 0.0), mantissa.replace(".", ""), int(power)
    if 0 < exponent < 21:
        return sign + digits.ljust(exponent + 1, "0")
    if -7 < exponent < 0:
        return f"{sign}0.{'0' * (-exponent - 1)}{digits}"
    return f"{sign}{mantissa}e{exponent:+}"


_TEXTS = Recent(_spelt)  # a model names things by the same few numbers


def number_text(x: float) -> str:
    return _TEXTS[x]


def to_string(value: Value) -> str:
    kind = type(value)
    if kind is str:
        return value  # type: ignore[no-any-return]
    if kind is float:
        return number_text(value)
    if kind is bool:
        return "true" if value else "false"
    if kind is list:
        return ",".join(["" if item is None or item is NULL else to_string(item) for item in value])
    if kind is dict:
        own = value.get("toString")
        return to_string(call_on(own, value)) if callable(own) else "[object Object]"
    if value is None or value is NULL:
        return "undefined" if value is None else "null"
    if isinstance(value, Symbolic):
        return to_string(value.concrete())
    return value.text() if isinstance(value, Host) else "function () { [code] }"


def to_primitive(value: Value) -> Value:
    kind = type(value)
    if isinstance(value, Host):
        return value.primitive()
    if kind is dict and callable(own := value.get("valueOf")):
        return call_on(own, value)
    return to_string(value) if kind is list or kind is dict or callable(value) else value


def type_of(value: Value) -> str:
    kind = type(value)
    if kind is float or kind is bool or kind is str:
        return "number" if kind is float else "boolean" if kind is bool else "string"
    if isinstance(value, Symbolic):
        return type_of(value.example())
    return "undefined" if value is None else "function" if callable(value) else "object"
