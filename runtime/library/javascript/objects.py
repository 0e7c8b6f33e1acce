"""`Object`, the methods that every value has, and those of functions."""

from collections.abc import Callable
from types import FunctionType
from typing import Any

from pywebppl.runtime.addresses import Address
from pywebppl.runtime.calls import Call, Continuation, Plan, Step, attach_cps, cps, planned
from pywebppl.runtime.errors import WebPPLError
from pywebppl.runtime.library.lists import items_of
from pywebppl.runtime.registry import (
    METHODS,
    added_to,
    define,
    lookup,
    method,
    namespace_of,
    native,
)
from pywebppl.runtime.run import current
from pywebppl.runtime.traits import attributes_of
from pywebppl.runtime.values.convert import plain, to_string, type_of
from pywebppl.runtime.values.inspect import describe
from pywebppl.runtime.values.keys import identity, is_nothing
from pywebppl.runtime.values.literals import join_objects, own_entries, own_fields
from pywebppl.runtime.values.members import bound, index
from pywebppl.runtime.values.objects import Instance, as_object, taking_this
from pywebppl.runtime.values.properties import properties_of
from pywebppl.runtime.values.types import NULL, Function, Host, Value, is_index, own_keys


class Prototype(Host):
    """Hands out the methods of a kind of value, as in `Array.prototype.slice.call(xs)`."""

    __slots__ = ("example",)

    def __init__(self, example: Value) -> None:
        self.example = example

    def member(self, name: str) -> Value:
        found = METHODS[type(self.example)].get(name)
        if found is not None and name == "toString" and type(self.example) is dict:
            return taking_this(_tag)
        return bound(found, self.example) if found else added_to(self.name).get(name)

    @property
    def name(self) -> str:
        kind = "Array" if type(self.example) is list else type_of(self.example).title()
        return f"{kind}.prototype"

    def set_member(self, name: str, value: Value) -> None:
        if type(self.example) is dict or name in METHODS[type(self.example)]:
            raise NotImplementedError
        current().mutate(added_to(self.name))[name] = value


def _tag(value: Value, *_: Value) -> str:
    """`Object.prototype.toString.call(value)`"""
    value = plain(value)
    if (name := type(value).__name__.lstrip("_")) in ("Date", "Error", "Map", "RegExp", "Set"):
        return f"[object {name}]"
    kind = "array" if type(value) is list else "null" if value is NULL else type_of(value)
    return f"[object {kind.title()}]"


define("Object.prototype", Prototype({}))


def _present(value: Value, user: str) -> Value:
    if is_nothing(value):
        raise WebPPLError(f"{user} needs an object, but got {describe(value)}")
    return value


def set_fields(target: Value, fields: dict[str, Value], user: str) -> Value:
    """Changes an object, or the elements of an array."""
    if type(target) is dict:
        target = current().mutate(target)
        target.update(fields)
    elif type(target) is list and all(map(is_index, fields)):
        target = current().mutate(target)
        for name, value in fields.items():
            target += [None] * (int(name) + 1 - len(target))
            target[int(name)] = value
    elif namespace := namespace_of(target):
        for name in fields:
            present = lookup(f"{namespace}.{name}")
            if present is not None and not hasattr(present, "stands_in"):
                raise WebPPLError(
                    f"{user} cannot replace the library's `{namespace}.{name}`",
                    "Give your own function another name.",
                )
        current().mutate(target)
        added_to(namespace).update(fields)
    elif not _set_members(target, fields):
        raise WebPPLError(
            f"{user} cannot add fields to {describe(target)}", "Only plain objects take new fields."
        )
    return target


def _holder_of(target: Value) -> Value:
    """What has the properties of a program's own function. All runs share the library's."""
    is_own_function = type(target) is FunctionType and not hasattr(target, "traits")
    return as_object(target) if is_own_function else target


def _set_members(target: Value, fields: dict[str, Value]) -> bool:
    if not isinstance(holder := _holder_of(target), Host):
        return False
    try:
        for name, value in fields.items():
            holder.set_member(name, value)
    except NotImplementedError:
        return False
    return True


@method(object, "toString", "toLocaleString", returns="string")
def as_text(value: Value, *_: Value) -> str:
    """The value as a string."""
    return to_string(value)


@method(object, "valueOf")
def value_of(value: Value, *_: Value) -> Value:
    """The value itself."""
    return value


@native("Object.hasOwn", returns="boolean")
@method(object, "hasOwnProperty", returns="boolean", parametric=True)
def has_own(value: Value = None, key: Value = None, *_: Value) -> bool:
    """Whether the value has a property of that name."""
    name = to_string(key)
    if type(value) is list or type(value) is str:
        is_element = is_index(name) and int(name) < len(value)
        return is_element or name == "length" or name in properties_of(value)
    if isinstance(value, Instance):
        return name in value.properties or name in value.unlisted
    return name in own_fields(value)


@method(object, "propertyIsEnumerable", returns="boolean")
def is_enumerable(value: Value, key: Value = None, *_: Value) -> bool:
    """Whether `Object.keys` lists a property of that name."""
    return to_string(key) in own_fields(value)


@native("Object")
def as_an_object(value: Value = None, *_: Value) -> Value:
    """The value itself, or an empty object for null or undefined."""
    return {} if is_nothing(value) else value


@native("Object.keys", fresh=True, parametric=True)
def keys(record: Value = None, *_: Value) -> Value:
    """The names of an object's properties."""
    return own_keys(own_fields(_present(record, "Object.keys")))


@native("Object.values", fresh=True, parametric=True)
def values(record: Value = None, *_: Value) -> Value:
    """The values of an object's properties."""
    return own_entries(_present(record, "Object.values"))[1]


@native("Object.entries", fresh=True, parametric=True)
def entries(record: Value = None, *_: Value) -> Value:
    """`[name, value]` for each of an object's properties."""
    return list(map(list, zip(*own_entries(_present(record, "Object.entries")), strict=True)))


@native("Object.fromEntries", fresh=True)
def from_entries(pairs: Value = None, *_: Value) -> Value:
    """An object with a property for each `[name, value]`."""
    rows = items_of(pairs, "Object.fromEntries")
    return {to_string(index(pair, 0.0)): index(pair, 1.0) for pair in rows}


@native("Object.assign", mutates=True, parametric=True)
def assign(target: Value = None, *sources: Value) -> Value:
    """Copies the properties of the other arguments into the first, and gives it."""
    return set_fields(target, join_objects(*sources), "Object.assign")


@native("Object.defineProperty", mutates=True)
def define_property(target: Value = None, key: Value = None, how: Value = None, *_: Value) -> Value:
    """Sets a property, or a function's `name`, from `{value}`, and gives the object."""
    if type(how) is dict and isinstance(holder := _holder_of(target), Instance):
        holder.define(to_string(key), how)
        return target
    if type(how) is not dict or "get" in how or "set" in how:
        raise WebPPLError(f"Object.defineProperty needs {{value: ...}}, but got {describe(how)}")
    return set_fields(target, {to_string(key): how.get("value")}, "Object.defineProperty")


@native("Object.freeze", "Object.seal", parametric=True)
def freeze(value: Value = None, *_: Value) -> Value:
    """The value itself: WebPPL has no assignment to guard against."""
    return value


@native("Object.is", returns="boolean")
def is_same(a: Value = None, b: Value = None, *_: Value) -> bool:
    """Like `===`, except that NaN is itself and 0 is not -0."""
    a, b = plain(a), plain(b)
    return repr(a) == repr(b) if type(a) is type(b) is float else identity(a) == identity(b)


def with_receiver(function: Function, receiver: Value) -> Function:
    """The function with `this` fixed: `[].slice.call(xs)` is `xs.slice()`."""
    if with_this := getattr(function, "with_this", None):
        return lambda *args: with_this(receiver, *args)
    built_in = attributes_of(function).get("method")
    if built_in is None:
        return function
    name = attributes_of(built_in)["traits"].name
    if (found := METHODS[type(plain(receiver))].get(name)) is None:
        raise WebPPLError(f"the method `{name}` cannot be applied to {describe(receiver)}")
    return bound(found, plain(receiver))


@method(FunctionType, "apply", calls=0, parametric=True)
@planned
def apply(function: Function, this: Value = None, args: Value = None, *_: Value) -> Plan:
    """`f.apply(null, args)` calls `f` with the elements of an array."""
    return Call(
        with_receiver(function, this), [] if is_nothing(args) else items_of(args, "apply")[:]
    )


@method(FunctionType, "call", calls=0, parametric=True)
@planned
def call(function: Function, this: Value = None, *args: Value) -> Plan:
    """`f.call(null, ...args)` calls `f` with the other arguments."""
    return Call(with_receiver(function, this), args)


def adapted(function: Function, arrange: Callable[[tuple[Value, ...]], Any]) -> Function:
    """A function that passes `arrange(args)` on, and whose choices are those of `function`."""

    def in_cps(k: Continuation, a: Address, *args: Value) -> Step:
        return cps(function)(k, a, *arrange(args))

    return attach_cps(lambda *args: function(*arrange(args)), in_cps)


@method(FunctionType, "bind")
def bind(function: Function, this: Value = None, *first: Value) -> Function:
    """`f.bind(null, ...args)` is `f` with its first arguments filled in."""
    return adapted(with_receiver(function, this), lambda args: first + args)
