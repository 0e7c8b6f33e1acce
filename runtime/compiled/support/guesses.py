"""For `translation.speculation`: operations that run no Python code and count no references.

Each gives `NULL` or -1, and sets no exception, where that will not do.
"""

from pywebppl.runtime.compiled.support.cpython import DICT, FALSE, FLOAT, NONE, STR, TRUE
from pywebppl.runtime.compiled.support.layout import NULL, Name, Object, Objects, inlined
from pywebppl.runtime.compiled.support.making import new_float, new_int
from pywebppl.runtime.compiled.support.meanings import meaning_of, slot_of
from pywebppl.runtime.compiled.support.memory import (
    DIGIT,
    hold,
    is_small,
    items_of,
    replace,
    small_value,
)
from pywebppl.runtime.compiled.support.operators import (
    UNSURE,
    evident_truth,
    ordered,
    plainly_holds,
)
from pywebppl.runtime.compiled.support.sequences import is_sequence


@inlined
def plain_attribute(target: Object, name: Name) -> Object:
    place = slot_of(target, name)
    if place:
        return place[0]
    meaning = meaning_of(name, target.type)
    return meaning.in_class if meaning.constant_tag == target.type.tag else NULL


@inlined
def plain_item(target: Object, position: int) -> Object:
    found: Object = (
        items_of(target)[position] if is_sequence(target) and position < target.size else NULL
    )
    return found


@inlined
def plain_length(x: Object) -> int:
    return x.size if is_sequence(x) or x.type is STR or x.type is DICT else UNSURE


@inlined
def plain_truth(x: Object) -> int:
    return 0 if x is NONE or x is FALSE else 1 if x is TRUE else evident_truth(x)


@inlined
def plain_order(how: int, a: Object, b: Object) -> int:
    if a.type is FLOAT and b.type is FLOAT:
        return int(ordered(how, a.number, b.number))
    if is_small(a) and is_small(b):
        return int(ordered(how, float(small_value(a)), float(small_value(b))))
    return plainly_holds(how, a, b)


@inlined
def is_number(x: Object) -> int:
    return 0 if x.type is FLOAT or is_small(x) else UNSURE


@inlined
def set_object(place: Objects, x: Object) -> int:
    """This and the next two are what follows a right guess, and may fail as usual."""
    replace(place, hold(x))
    return 0


@inlined
def set_float(place: Objects, number: float) -> int:
    old = place[0]
    if old and old.refs == 1 and old.type is FLOAT:
        old.number = number
        return 0
    return set_new(place, new_float(number))


@inlined
def set_int(place: Objects, number: int) -> int:
    old = place[0]
    if old and old.refs == 1 and is_small(old) and small_value(old) > 0:
        if number > 256 and number < DIGIT:
            old.digit = number
            return 0
    return set_new(place, new_int(number))


@inlined
def set_new(place: Objects, x: Object) -> int:
    if not x:
        return -1
    replace(place, x)
    return 0
