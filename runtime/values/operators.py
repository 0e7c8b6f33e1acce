"""JavaScript's operators. Emitted code calls these wherever it cannot use Python's own."""

from math import nan

from pywebppl.runtime.errors import WebPPLError
from pywebppl.runtime.numeric import primitives
from pywebppl.runtime.numeric.primitives import Symbolic
from pywebppl.runtime.numeric.primitives import div as quotient
from pywebppl.runtime.numeric.recorded import Recorded, has_gradient
from pywebppl.runtime.run import current
from pywebppl.runtime.values.convert import (
    is_tensor,
    number_text,
    plain,
    to_float,
    to_int32,
    to_number,
    to_primitive,
    to_string,
    truthy,
    type_of,
)
from pywebppl.runtime.values.keys import is_nothing
from pywebppl.runtime.values.members import get
from pywebppl.runtime.values.properties import properties_of
from pywebppl.runtime.values.types import NULL, PLAIN, Host, Value, is_index

PRIMITIVE = frozenset({float, bool, str, type(None), type(NULL)})
_ORDINARY = PRIMITIVE | PLAIN
_NUMBERS = frozenset({float, Recorded})


def _joins_text(*operands: Value) -> bool:
    return any([type(x) is not Recorded and type_of(x) == "string" for x in operands])


def _operand(value: Value) -> Value:
    """A tensor must not silently become text."""
    if type(value) in PRIMITIVE or type(value) is Recorded:
        return value
    if isinstance(value, Symbolic) and not value.is_number:
        value = value.concrete()
    return to_number(value) if is_tensor(value) else to_primitive(value)


def add(a: Value, b: Value) -> Value:
    kind = type(a)
    if kind is type(b) and (kind is float or kind is str):
        return a + b
    if kind is str and type(b) is float:
        return a + number_text(b)
    if (kind is float and type(b) is bool) or (kind is bool and type(b) is float):
        return a + b
    if kind in _NUMBERS and type(b) in _NUMBERS:
        return a + b
    if kind not in PRIMITIVE or type(b) not in PRIMITIVE:
        if (recording := current().recording) and _joins_text(a, b) and has_gradient([a, b]):
            return recording.call(add, (a, b))
    if kind is str or type(b) is str:
        return (a if kind is str else to_string(a)) + (b if type(b) is str else to_string(b))
    a, b = _operand(a), _operand(b)
    if type(a) is str or type(b) is str:
        return to_string(a) + to_string(b)
    return to_number(a) + to_number(b)


def sub(a: Value, b: Value) -> Value:
    return to_number(a) - to_number(b)


def mul(a: Value, b: Value) -> Value:
    return to_number(a) * to_number(b)


def div(a: Value, b: Value) -> Value:
    return quotient(to_number(a), to_number(b))


def mod(a: Value, b: Value) -> Value:
    if type(a) is type(b) is float and a > 0.0 < b:
        return a % b
    return primitives.mod(to_number(a), to_number(b))


def power(a: Value, b: Value) -> Value:
    a, b = to_number(a), to_number(b)
    result = primitives.power(a, b)
    if (type(b) is float and b - b == 0.0) or (type(a) is float and abs(a) != 1.0):
        return result
    # JavaScript departs from IEEE 754 where the base is 1 or -1 and the exponent is not finite.
    is_usual = primitives.not_(primitives.equal(a * a, 1.0)) | primitives.equal(b - b, 0.0)
    return primitives.where(is_usual, result, nan)


def neg(a: Value) -> Value:
    return -to_number(a)


def not_(a: Value) -> bool:
    return not truthy(a)


def _comparable(a: Value, b: Value) -> tuple[Value, Value]:
    a, b = _operand(a), _operand(b)
    return (a, b) if type(a) is type(b) is str else (to_number(a), to_number(b))


def lt(a: Value, b: Value) -> Value:
    if type(a) is not float or type(b) is not float:
        a, b = _comparable(a, b)
    return a < b


def le(a: Value, b: Value) -> Value:
    if type(a) is not float or type(b) is not float:
        a, b = _comparable(a, b)
    return a <= b


def gt(a: Value, b: Value) -> Value:
    return lt(b, a)


def ge(a: Value, b: Value) -> Value:
    return le(b, a)


def strict_eq(a: Value, b: Value) -> bool:
    kind = type(a)
    if kind is type(b) and kind in PRIMITIVE:
        return a == b  # type: ignore[no-any-return]
    if kind is not type(b) and kind in _ORDINARY and type(b) in _ORDINARY:
        return False
    if kind is Recorded or type(b) is Recorded:
        return kind in _NUMBERS and type(b) in _NUMBERS and a == b
    if isinstance(a, Symbolic) or isinstance(b, Symbolic):
        return strict_eq(plain(a), plain(b))
    if kind is not type(b):
        return False
    current().compare_identities(a, b)
    return a is b


def eq(a: Value, b: Value) -> bool:
    kind = type(a)
    if kind is type(b) and kind in PRIMITIVE:
        return a == b  # type: ignore[no-any-return]
    if b is None and kind in PLAIN:
        return False
    if kind is Recorded or type(b) is Recorded:
        return not (is_nothing(a) or is_nothing(b)) and to_number(a) == to_number(b)
    a, b = plain(a), plain(b)
    if a is None or a is NULL or b is None or b is NULL:
        return (a is None or a is NULL) and (b is None or b is NULL)
    if type(a) not in PRIMITIVE and type(b) not in PRIMITIVE:
        return strict_eq(a, b)
    a, b = to_primitive(a), to_primitive(b)
    return a == b if type(a) is type(b) is str else to_float(a) == to_float(b)


def strict_ne(a: Value, b: Value) -> bool:
    return not strict_eq(a, b)


def ne(a: Value, b: Value) -> bool:
    return not eq(a, b)


def bit_and(a: Value, b: Value) -> float:
    return float(a & b if type(a) is type(b) is bool else to_int32(a) & to_int32(b))


def bit_or(a: Value, b: Value) -> float:
    return float(a | b if type(a) is type(b) is bool else to_int32(a) | to_int32(b))


def bit_xor(a: Value, b: Value) -> float:
    return float(to_int32(a) ^ to_int32(b))


def bit_not(a: Value) -> float:
    return float(~to_int32(a))


def shift_left(a: Value, b: Value) -> float:
    return float(to_int32(float((to_int32(a) << (to_int32(b) & 31)) % 2**32)))


def shift_right(a: Value, b: Value) -> float:
    return float(to_int32(a) >> (to_int32(b) & 31))


def shift_right_unsigned(a: Value, b: Value) -> float:
    return float(to_int32(a) % 2**32 >> (to_int32(b) & 31))


def has_key(key: Value, target: Value) -> bool:
    name = to_string(key)
    if type(target) is list:
        is_element = is_index(name) and int(name) < len(target)
        return is_element or name == "length" or name in properties_of(target)
    if type(target) is dict:
        return name in target
    if isinstance(target, Host):
        return target.has_member(name)
    if callable(target):
        return get(target, name) is not None
    raise WebPPLError(f"`in` cannot search for '{name}' in {to_string(target)}")
