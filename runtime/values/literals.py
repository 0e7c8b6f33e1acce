"""Array and object literals with spread items or computed keys."""

from collections.abc import Iterable
from types import FunctionType

from pywebppl.runtime.errors import WebPPLError
from pywebppl.runtime.numeric.primitives import Symbolic
from pywebppl.runtime.values.convert import to_string
from pywebppl.runtime.values.inspect import describe
from pywebppl.runtime.values.properties import properties_of
from pywebppl.runtime.values.types import Host, Value, code_units, own_keys


def spread(items: Value) -> list[Value]:
    if isinstance(items, Host) and (elements := items.elements()) is not None:
        return list(elements)
    if type(items) is not list and type(items) is not str:
        raise WebPPLError(
            f"only an array or a string can be spread, not {describe(items)}"
        ).known_as("TypeError")
    return list(items)


def join_arrays(*parts: list[Value]) -> list[Value]:
    return [item for part in parts for item in part]


def one_field(key: Value, value: Value) -> dict[str, Value]:
    return {to_string(key): value}


def own_fields(value: Value) -> dict[str, Value]:
    """The enumerable properties of any value. Do not change the result."""
    if type(value) is dict:
        return value
    if type(value) is list or type(value) is str:
        items = code_units(value) if type(value) is str else value
        return {str(i): item for i, item in enumerate(items)} | properties_of(value)
    if isinstance(value, Symbolic):
        return own_fields(value.example() if value.is_number else value.concrete())
    value = getattr(value, "properties", value) if type(value) is FunctionType else value
    return value.fields() if isinstance(value, Host) else {}


def own_entries(value: Value) -> tuple[list[str], list[Value]]:
    """The names of those properties in JavaScript's order, and their values."""
    fields = own_fields(value)
    names = own_keys(fields)
    return names, [fields[name] for name in names]


def record_of(names: Iterable[str], values: Iterable[Value]) -> dict[str, Value]:
    return {name: value for name, value in zip(names, values)}


def join_objects(*parts: Value) -> dict[str, Value]:
    if len(parts) == 2 and type(parts[0]) is type(parts[1]) is dict:
        return parts[0] | parts[1]
    joined: dict[str, Value] = {}
    for part in parts:
        joined |= part if type(part) is dict else own_fields(part)
    return joined
