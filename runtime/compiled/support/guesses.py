"""The usual cases of the instructions, where those run no Python code and change nothing.

Each takes the operands. It gives a borrowed result, or `NULL` with no exception if this is not the
usual case. A test gives `UNBOUND` if it does not hold.
"""

from pywebppl.runtime.compiled.support.cpython import (
    CODE,
    DICT,
    DICT_GET,
    DICT_ITEM,
    FALSE,
    FUNCTION,
    GET_ITEM,
    GLOBALS,
    MODULE,
    NONE,
    SMALL_INTEGERS,
    STR,
    TRUE,
    TUPLE,
    UNBOUND,
    c,
)
from pywebppl.runtime.compiled.support.errors import is_raised
from pywebppl.runtime.compiled.support.layout import (
    IS_DICT,
    MANAGES_MORE,
    NULL,
    Name,
    Object,
    Objects,
    Step,
    inlined,
    offset,
)
from pywebppl.runtime.compiled.support.meanings import current_meaning, meaning_of
from pywebppl.runtime.compiled.support.memory import is_small, items_of, small_value, wide_value
from pywebppl.runtime.compiled.support.operators import UNSURE, evident_truth, plainly_holds
from pywebppl.runtime.compiled.support.sequences import has_letter, is_sequence, position_in
from pywebppl.runtime.compiled.support.tables import find, is_own_iterator, next_key


@inlined
def outcome_of(holds: int) -> Object:
    return NULL if holds == UNSURE else TRUE if holds else UNBOUND


def guess_move(x: Objects, step: Step) -> Object:
    value: Object = x[0]
    return value


def guess_check(x: Objects, step: Step) -> Object:
    return NULL if x[0] is UNBOUND else guess_move(x, step)


def guess_or_none(x: Objects, step: Step) -> Object:
    value: Object = x[0].contents if step.detail else x[0]
    return value if value and value is not UNBOUND else NONE


def guess_captured(x: Objects, step: Step) -> Object:
    cell: Object = x[0].closure.tuple_items[step.detail]
    return cell


def guess_contents(x: Objects, step: Step) -> Object:
    value: Object = x[0].contents
    return value


def guess_global(x: Objects, step: Step) -> Object:
    found = find(x[0].globals, step.name.text, step)
    return NULL if found is UNBOUND else found


@inlined
def guess_attribute(x: Objects, step: Step) -> Object:
    target = x[0]
    meaning = meaning_of(step.name, target.type)
    value: Object = (
        offset(target, meaning.slot)[0]
        if meaning.slot_tag == target.type.tag
        else other_attribute(target, step)
    )
    return value


@inlined
def slot_of(target: Object, step: Step) -> Objects:
    """Where an attribute is to be put, if it is a slot; otherwise `NULL`."""
    meaning = current_meaning(step.name, target.type)
    place: Objects = offset(target, meaning.slot)
    return place if meaning.slot_tag == target.type.tag and meaning.is_writable else NULL


def other_attribute(target: Object, step: Step) -> Object:
    meaning = current_meaning(step.name, target.type)
    if meaning.slot_tag == target.type.tag:
        value: Object = offset(target, meaning.slot)[0]
        return value
    if meaning.constant_tag == target.type.tag:
        return meaning.in_class
    if target.type is FUNCTION and (step.name is CODE or step.name is GLOBALS):
        return target.code if step.name is CODE else target.globals
    if meaning.in_class or (target.type is not FUNCTION and target.type is not MODULE):
        return NULL
    table = target.attributes if target.type is FUNCTION else target.contents
    found = find(table, step.name.text, step) if table else NULL
    return NULL if found is UNBOUND else found


@inlined
def guess_attribute_or(x: Objects, step: Step) -> Object:
    """The lowering has made sure that functions as such have no attribute of this name."""
    if x[0].type is not FUNCTION:
        return other_attribute(x[0], step)
    found = find(x[0].attributes, step.name.text, step) if x[0].attributes else UNBOUND
    value: Object = x[1] if found is UNBOUND else found
    return value


@inlined
def guess_method(x: Objects, step: Step) -> Object:
    target = x[0]
    is_method = current_meaning(step.name, target.type).method_tag == target.type.tag
    return UNBOUND if is_method else other_attribute(target, step)


@inlined
def is_like_dict(table: Object, name: Name, method: Object) -> bool:
    kind = table.type
    return kind is DICT or (
        kind.flags & IS_DICT != 0 and current_meaning(name, kind).in_class is method
    )


def guess_get(x: Objects, step: Step) -> Object:
    has_own = x[1].type.dict_offset or x[1].type.flags & MANAGES_MORE
    if x[0] is not UNBOUND or has_own or not is_like_dict(x[1], step.name, DICT_GET):
        return NULL
    found = find(x[1], x[2], step)
    value: Object = found if found is not UNBOUND else x[3] if step.count == 4 else NONE
    return value


def guess_item(x: Objects, step: Step) -> Object:
    target = x[0]
    if is_sequence(target) and is_small(x[1]):
        i = small_value(x[1]) + (target.size if small_value(x[1]) < 0 else 0)
        item: Object = items_of(target)[i] if i >= 0 and i < target.size else NULL
        return item
    found = find(target, x[1], step) if is_like_dict(target, GET_ITEM, DICT_ITEM) else NULL
    return NULL if found is UNBOUND else found


def guess_unpack(x: Objects, step: Step) -> Object:
    """The list of `a, b = xs` could be changed by the first assignment, but a tuple cannot."""
    return guess_move(x, step) if x[0].type is TUPLE and x[0].size == step.detail else NULL


def guess_iterate(x: Objects, step: Step) -> Object:
    """A list, a tuple or a small dictionary without gaps serves as its own iterator."""
    is_own = is_sequence(x[0]) or (x[0].type is DICT and is_own_iterator(x[0]))
    return guess_move(x, step) if is_own else NULL


def guess_count_keys(x: Objects, step: Step) -> Object:
    """So that a loop can tell if its dictionary changes."""
    count: Object = SMALL_INTEGERS.tuple_items[x[0].size + 5] if x[0].type is DICT else NONE
    return count


def guess_next(x: Objects, step: Step) -> Object:
    turn = small_value(x[1]) if is_small(x[1]) else wide_value(x[1])
    if not is_sequence(x[0]):
        return next_key(x[0], turn, small_value(x[2])) if x[0].type is DICT else NULL
    item: Object = items_of(x[0])[turn] if turn < x[0].size else UNBOUND
    return item


def guess_if_is(x: Objects, step: Step) -> Object:
    return TRUE if x[0] is x[1] else UNBOUND


def guess_type(x: Objects, step: Step) -> Object:
    kind: Object = x[0].type
    return kind


def guess_if_class(x: Objects, step: Step) -> Object:
    return TRUE if x[0].type is x[1] else UNBOUND


@inlined
def guess_if_true(x: Objects, step: Step) -> Object:
    if x[0] is NONE or x[0] is FALSE:
        return UNBOUND
    return TRUE if x[0] is TRUE or x[0].type is FUNCTION else outcome_of(evident_truth(x[0]))


def guess_if_holds(x: Objects, step: Step) -> Object:
    return outcome_of(plainly_holds(step.detail, x[0], x[1]))


def guess_compare(x: Objects, step: Step) -> Object:
    found = guess_if_holds(x, step)
    return FALSE if found is UNBOUND else found


def guess_if_in(x: Objects, step: Step) -> Object:
    if x[1].type is DICT:
        found = find(x[1], x[0], step)
        return TRUE if found and found is not UNBOUND else found
    if x[1].type is STR:
        return outcome_of(has_letter(x[1], x[0]))
    position = position_in(x[1], x[0]) if is_sequence(x[1]) else UNSURE
    return NULL if position == UNSURE else TRUE if position < x[1].size else UNBOUND


def guess_if_raised(x: Objects, step: Step) -> Object:
    return TRUE if is_raised(x[0], c.PyThreadState_Get()) else UNBOUND
