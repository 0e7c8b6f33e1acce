"""Attributes, methods and globals."""

from pywebppl.runtime.compiled.support.cpython import (
    DICT,
    FUNCTION,
    MODULE,
    OBJECT,
    UNBOUND,
    c,
)
from pywebppl.runtime.compiled.support.errors import undefined
from pywebppl.runtime.compiled.support.layout import (
    NULL,
    Meaning,
    Name,
    Object,
    inlined,
    offset,
    on_stack,
)
from pywebppl.runtime.compiled.support.meanings import current_meaning, meaning_of, slot_of
from pywebppl.runtime.compiled.support.memory import hold, release, release_any, replace
from pywebppl.runtime.compiled.support.tables import field_or_none, look_up_name


@inlined
def attribute(target: Object, name: Name) -> Object:
    place = slot_of(target, name)
    return hold(place[0]) if place and place[0] else other_attribute(target, name)


@inlined
def own_attribute(target: Object, name: Name, meaning: Meaning) -> Object:
    """What a function or module has in its dictionary: borrowed, `UNBOUND`, or `NULL` if unsure."""
    if meaning.in_class or (target.type is not FUNCTION and target.type is not MODULE):
        return NULL
    table = target.attributes if target.type is FUNCTION else target.contents
    return look_up_name(table, name) if table else UNBOUND


def other_attribute(target: Object, name: Name) -> Object:
    meaning = current_meaning(name, target.type)
    if meaning.constant_tag == target.type.tag:
        return hold(meaning.in_class)
    descriptor = meaning.in_class
    if (
        descriptor
        and descriptor.type.on_assign
        and descriptor.type.on_bind
        and target.type.on_get is OBJECT.on_get
    ):
        result = descriptor.type.on_bind(
            hold(descriptor), target, target.type
        )  # such as a property
        release(descriptor)
        return result
    found = own_attribute(target, name, meaning)
    return hold(found) if found and found is not UNBOUND else c.PyObject_GetAttr(target, name.text)


def attribute_or(builtin: Object, target: Object, name: Name, default: Object) -> Object:
    """`getattr(target, name, default)`"""
    found = own_attribute(target, name, current_meaning(name, target.type))
    if found and target.type is FUNCTION:
        return hold(default if found is UNBOUND else found)
    three = on_stack(3)
    three[0] = target
    three[1] = name.text
    three[2] = default
    return c.PyObject_Vectorcall(builtin, three, 3, NULL)


@inlined
def set_attribute(target: Object, name: Name, value: Object) -> int:
    place = slot_of(target, name)
    if place:
        replace(place, hold(value))
        return 0
    return set_other_attribute(target, name, value)


def set_other_attribute(target: Object, name: Name, value: Object) -> int:
    current_meaning(name, target.type)
    return c.PyObject_SetAttr(target, name.text, value)


@inlined
def method_of(target: Object, name: Name) -> Object:
    """The borrowed function that a method's call gives `target` to; `NULL` if none is known."""
    meaning = meaning_of(name, target.type)
    return meaning.in_class if meaning.method_tag == target.type.tag else NULL


@inlined
def method_or_attribute(method: Object, target: Object, name: Name) -> Object:
    return hold(method) if method else attribute(target, name)


@inlined
def global_value(names: Object, name: Name) -> Object:
    found = look_up_name(names, name)
    if found is UNBOUND:
        return undefined(name.text, False)
    return hold(found) if found else found


@inlined
def get_field(target: Object, get: Name, name: Name) -> Object:
    """`target.get("name")`"""
    return (
        field_or_none(target, name) if target.type is DICT else get_other_field(target, get, name)
    )


def get_other_field(target: Object, get: Name, name: Name) -> Object:
    method = c.PyObject_GetAttr(target, get.text)
    result = c.PyObject_Vectorcall(method, offset(name, 0), 1, NULL) if method else method
    release_any(method)
    return result
