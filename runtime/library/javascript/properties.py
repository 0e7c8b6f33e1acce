"""Assigning to, deleting and listing properties."""

from collections.abc import Iterable
from types import FunctionType

from pywebppl.runtime.errors import WebPPLError
from pywebppl.runtime.library.javascript.objects import set_fields
from pywebppl.runtime.library.lists import count_of
from pywebppl.runtime.run import current
from pywebppl.runtime.values.convert import plain, to_string
from pywebppl.runtime.values.inspect import describe
from pywebppl.runtime.values.keys import is_nothing
from pywebppl.runtime.values.literals import own_fields, spread
from pywebppl.runtime.values.objects import Instance, as_object
from pywebppl.runtime.values.operators import PRIMITIVE
from pywebppl.runtime.values.ownership import own
from pywebppl.runtime.values.properties import properties_of, with_properties
from pywebppl.runtime.values.types import Value, is_index, own_keys


def put(target: Value, key: Value, value: Value) -> Value:
    """`target[key] = value`"""
    if type(target) is dict:
        name = to_string(key)
        current().mutate(target)[name] = value
    elif type(target) is not list:
        _put_on_other(target, to_string(key), value)
    elif type(key) is float and 0.0 <= key < len(target) and key.is_integer():
        current().mutate(target)[int(key)] = value
    elif type(key) is float and key == len(target):
        current().mutate(target).append(value)
    elif (name := to_string(key)) == "length":
        size, items = count_of(value, "an array's length"), current().mutate(target)
        items[size:] = [None] * (size - len(items))
    elif is_index(name):
        set_fields(target, {name: value}, "an assignment")
    else:
        items = current().mutate(target)
        properties = properties_of(items)
        properties[name] = value
        with_properties(items, properties)
    return value


def _put_on_other(target: Value, name: str, value: Value) -> None:
    if isinstance(target, Instance):
        target.set_member(name, value)
    elif is_nothing(target):
        message = f"cannot set property '{name}' of {to_string(target)}"
        raise WebPPLError(message).known_as("TypeError")
    elif type(plain(target)) not in PRIMITIVE:  # JavaScript ignores an assignment to one of those
        set_fields(target, {name: value}, "an assignment")


def delete(target: Value, key: Value) -> bool:
    name = to_string(key)
    if type(target) is FunctionType:
        target = as_object(target)
    if type(target) is list:
        if is_index(name) and int(name) < len(target):
            put(target, name, None)
        elif name in properties_of(target):
            properties_of(current().mutate(target)).pop(name, None)
    elif isinstance(target, Instance):
        delete(target.unlisted if name in target.unlisted else target.properties, name)
    elif type(target) is not dict:
        raise WebPPLError(f"cannot delete `{name}` of {describe(target)}").known_as("TypeError")
    elif name in target:
        del current().mutate(target)[name]
    return True


def keys_in(target: Value) -> Iterable[str]:
    """For `for ... in`: inherited names too, and none that is deleted before its turn."""
    if type(target) is dict:
        return filter(target.__contains__, own_keys(target))
    holders = target.chain() if isinstance(target, Instance) else [target]
    return {name: None for holder in holders for name in own_keys(own_fields(holder))}


def items_in(source: Value) -> Iterable[Value]:
    """For `for ... of`, which also meets what is added on the way."""
    if type(source) is list:
        return source
    live = source.elements() if isinstance(source, Instance) else None
    return spread(source) if live is None else live


def other_fields(record: Value, *taken: Value) -> Value:
    """The `rest` of `{a, b, ...rest}`."""
    names = set(map(to_string, taken))
    return own({name: item for name, item in own_fields(record).items() if name not in names})
