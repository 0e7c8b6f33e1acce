"""Arithmetic, comparisons and truth."""

from math import fmod

from pywebppl.runtime.compiled.support.cpython import (
    ADD,
    AND,
    AT_MOST,
    BOOL,
    BYTES,
    DICT,
    DIVIDE,
    EQUAL,
    FLOAT,
    FLOOR_DIVIDE,
    GREATER,
    IN_PLACE,
    INT,
    LESS,
    LIST,
    MODULO,
    MULTIPLY,
    NONE,
    OPERATORS,
    OR,
    STR,
    SUBTRACT,
    TRUE,
    TUPLE,
    UNEQUAL,
    c,
)
from pywebppl.runtime.compiled.support.layout import (
    ASCII_TEXT,
    BYTES_TEXT,
    IS_ASCII,
    NULL,
    Object,
    inlined,
    integer_at,
    offset,
    on_stack,
)
from pywebppl.runtime.compiled.support.making import (
    blank_list,
    copy_items,
    copy_text,
    new_bool,
    new_float,
    new_int,
    spare_text,
)
from pywebppl.runtime.compiled.support.memory import (
    hold,
    is_small,
    release,
    small_value,
    wide_value,
)

EXACT = 2.0**53  # below it, every whole number is a float
UNSURE = -1


@inlined
def arithmetic(how: int, a: Object, b: Object) -> Object:
    op = how % IN_PLACE
    if a.type is FLOAT and b.type is FLOAT:
        if op == ADD:
            return new_float(a.number + b.number)
        if op == SUBTRACT:
            return new_float(a.number - b.number)
        if op == MULTIPLY:
            return new_float(a.number * b.number)
        if op == DIVIDE and b.number != 0.0:
            return new_float(a.number / b.number)
    return other_arithmetic(how, a, b)


@inlined
def is_whole(x: float) -> bool:
    return x > -EXACT and x < EXACT and float(int(x)) == x


@inlined
def is_plain_number(x: Object) -> bool:
    return x.type is FLOAT or x.type is BOOL or is_small(x)


@inlined
def as_float(x: Object) -> float:
    return x.number if x.type is FLOAT else float(small_value(x))


@inlined
def modulo(x: float, y: float) -> float:
    """`x % y`, where `y` is not zero."""
    if x >= 1.0 and y > 0.0 and is_whole(x) and is_whole(y):
        return float(int(x) % int(y))
    return other_modulo(x, y)


@inlined
def floored(x: float) -> float:
    """`x // 1.0`"""
    return float(int(x)) if x > 0.0 and x < EXACT else other_floored(x)


def other_floored(x: float) -> float:
    return x - x if x - x != 0.0 else float(below(x, int(x))) if x < 0.0 and x > -EXACT else x


def other_modulo(x: float, y: float) -> float:
    rest = fmod(x, y)
    if rest == 0.0:
        return 0.0 if y > 0.0 else -0.0
    return rest + y if (y < 0.0) != (rest < 0.0) else rest


def joined_texts(a: Object, b: Object) -> Object:
    if not (a.size and b.size):
        return hold(a if a.size else b)
    made = spare_text(a.size + b.size) if is_ascii(a) and is_ascii(b) else NULL
    if not made:
        return c.PyUnicode_Concat(a, b)
    copy_text(made, 0, a, 0, a.size)
    copy_text(made, a.size, b, 0, b.size)
    return made


def joined(a: Object, b: Object) -> Object:
    made = blank_list(a.size + b.size)
    if made and made.allocated < a.size + b.size:  # the collector has run, and changed one
        release(made)
        return c.PyNumber_Add(a, b)
    if made:
        copy_items(made.list_items, a.list_items, a.size)
        copy_items(offset(made.list_items, 8 * a.size), b.list_items, b.size)
        made.size = a.size + b.size
    return made


def repeated(x: Object, count: int) -> Object:
    """`[x] * count`. It takes `x`."""
    made = blank_list(count if count > 0 else 0)
    if made:
        for i in range(count):
            made.list_items[i] = hold(x)
        made.size = count if count > 0 else 0
    release(x)
    return made


def other_arithmetic(how: int, a: Object, b: Object) -> Object:
    op = how - IN_PLACE if how >= IN_PLACE else how
    if is_small(a) and is_small(b):
        i = small_value(a)
        j = small_value(b)
        if op <= MULTIPLY:
            return new_int(i + j if op == ADD else i - j if op == SUBTRACT else i * j)
        if op == AND:
            return new_int(i & j)
        if op == MODULO and i >= 0 and j > 0:
            return new_int(i % j)
    elif a.type is FLOAT and b.type is FLOAT:
        x = a.number
        y = b.number
        if op == MODULO and y != 0.0:
            return new_float(modulo(x, y))
        if op == FLOOR_DIVIDE and y == 1.0:
            return new_float(floored(x))
    elif a.type is BOOL and b.type is BOOL and (op == AND or op == OR):
        return new_bool((a is TRUE and b is TRUE) if op == AND else (a is TRUE or b is TRUE))
    elif op == ADD and a.type is STR and b.type is STR:
        return joined_texts(a, b)
    elif how == ADD and a.type is LIST and b.type is LIST:
        return joined(a, b)
    elif how == MULTIPLY and a.type is LIST and a.size == 1 and is_small(b):
        return repeated(hold(a.list_items[0]), small_value(b))
    elif (
        op <= MULTIPLY
        and (a.type is FLOAT or b.type is FLOAT)
        and is_plain_number(a)
        and is_plain_number(b)
    ):
        x = as_float(a)
        y = as_float(b)
        return new_float(x + y if op == ADD else x - y if op == SUBTRACT else x * y)
    if how == ADD:
        return c.PyNumber_Add(a, b)
    both = on_stack(2)
    both[0] = a
    both[1] = b
    return c.PyObject_Vectorcall(OPERATORS.tuple_items[how], both, 2, NULL)


@inlined
def ordered(how: int, x: float, y: float) -> bool:
    if how <= AT_MOST:
        return x < y if how == LESS else x <= y
    if how <= UNEQUAL:
        return x == y if how == EQUAL else x != y
    return x > y if how == GREATER else x >= y


def plainly_holds(how: int, a: Object, b: Object) -> int:
    if is_plain_number(a) and is_plain_number(b):
        return int(ordered(how, as_float(a), as_float(b)))
    outcome = UNSURE
    if how == EQUAL or how == UNEQUAL:
        if a.type is STR or b.type is STR or (a.type is TUPLE and b.type is TUPLE):
            outcome = same(a, b)
        elif b is NONE and (a.type is FLOAT or a.type is INT):
            outcome = 0
    return outcome if how == EQUAL or outcome == UNSURE else 1 - outcome


@inlined
def is_ascii(text: Object) -> bool:
    return text.text_flags & IS_ASCII == IS_ASCII


def same(a: Object, b: Object) -> int:
    """Whether two keys or items are one or are equal, if that is known without running code."""
    kind = a.type
    if a is b:
        return 1
    if kind is not b.type:
        other = b.type if kind is STR else kind if b.type is STR else NULL
        return 0 if other is FLOAT or other is DICT or other is LIST or other is BOOL else UNSURE
    if kind is FLOAT:
        return int(a.number == b.number)
    if is_small(a) and is_small(b):
        return int(small_value(a) == small_value(b))
    if wide_value(a) and wide_value(b):
        return int(wide_value(a) == wide_value(b))
    if kind is TUPLE:
        return same_items(a, b)
    if kind is not STR and kind is not BYTES:
        return 0 if kind is BOOL else UNSURE
    if a.size != b.size:
        return 0
    if kind is STR and not (is_ascii(a) and is_ascii(b)):
        return UNSURE
    text = ASCII_TEXT if kind is STR else BYTES_TEXT
    if integer_at(a, text, 8) != integer_at(b, text, 8):
        return 0
    return int(c.memcmp(offset(a, text), offset(b, text), a.size) == 0)


def same_items(a: Object, b: Object) -> int:
    for i in range(a.size if a.size < b.size else b.size):
        x = a.tuple_items[i]
        if x is not b.tuple_items[i]:
            outcome = UNSURE if x.type is TUPLE else same(x, b.tuple_items[i])
            if outcome != 1:
                return outcome
    return int(a.size == b.size)


def evident_truth(x: Object) -> int:
    kind = x.type
    if kind is BOOL or x is NONE:
        return int(x is TRUE)
    if kind is LIST or kind is TUPLE or kind is DICT or kind is STR:
        return int(x.size != 0)
    if kind is FLOAT:
        return int(x.number != 0.0)
    if is_small(x):
        return int(small_value(x) != 0)
    has_bool = kind.number_methods and kind.number_methods[9]
    has_length = kind.sequence_methods and kind.sequence_methods[0]
    return (
        UNSURE
        if has_bool or has_length or (kind.mapping_methods and kind.mapping_methods[0])
        else 1
    )


@inlined
def descends(kind: Object, base: Object) -> bool:
    for i in range(kind.bases.size):
        if kind.bases.tuple_items[i] is base:
            return True
    return False


@inlined
def below(x: float, whole: int) -> int:
    """The floor of `x`, from its `whole` part."""
    return whole - int(float(whole) > x)


@inlined
def is_integer(x: float) -> bool:
    return is_whole(x) or is_huge(x)


def is_huge(x: float) -> bool:
    return x - x == 0.0 and (x >= EXACT or x <= -EXACT)


@inlined
def same_text(a: Object, b: Object) -> bool:
    return a is b or (a.size == b.size and same_characters(a, b))


def same_characters(a: Object, b: Object) -> bool:
    outcome = same(a, b)
    return c.PyUnicode_Compare(a, b) == 0 if outcome == UNSURE else outcome == 1
