"""Properties and methods. Only registered names are found, so no text reaches Python's own."""

from types import FunctionType

from pywebppl.runtime.errors import Unstageable, WebPPLError, did_you_mean
from pywebppl.runtime.numeric.primitives import Symbolic
from pywebppl.runtime.recent import Recent
from pywebppl.runtime.registry import METHODS, Namespace, added_to
from pywebppl.runtime.run import current
from pywebppl.runtime.traits import Traits, attributes_of
from pywebppl.runtime.values.convert import number_text, to_string
from pywebppl.runtime.values.properties import any_has_properties, properties_of
from pywebppl.runtime.values.types import NULL, Function, Host, Value, code_units, is_index

_OF_FUNCTIONS = ("name", "length", "prototype")
# A package may add methods to these.
_PROTOTYPES: dict[type, str] = {list: "Array.prototype", str: "String.prototype"}


def get(target: Value, name: str) -> Value:
    """`target.name`"""
    kind = type(target)
    if kind is dict:
        return target.get(name)
    if kind is list or kind is str:
        if name == "length":
            return length(target)
        if is_index(name):
            return index(target, float(name))
        if kind is list and any_has_properties() and name not in METHODS[list]:
            if current().barrier:  # staging copies arrays, and merges equal ones
                raise Unstageable(f"the model reads an array's `{name}`")
            return properties_of(target).get(name, added_to("Array.prototype").get(name))
    elif target is None or target is NULL:
        raise WebPPLError(f"cannot read property '{name}' of {to_string(target)}").known_as(
            "TypeError"
        )
    elif isinstance(target, Symbolic):
        is_absent = target.is_number and name not in METHODS[float]
        return get(target.example() if is_absent else target.concrete(), name)
    elif isinstance(target, Host):
        if (found := target.member(name)) is not None or not target.has_method(name):
            return found
    elif hasattr(target, "members"):
        found = target.members.get(name, added_to(target.traits.name).get(name))
        if found is not None or name == "name":
            return target.traits.name if found is None else found
    elif kind is FunctionType and (name in _OF_FUNCTIONS or "properties" in attributes_of(target)):
        if (properties := attributes_of(target).get("properties")) is None:
            from pywebppl.runtime.values.objects import as_object

            properties = as_object(target)
        if (found := properties.read(name, target)) is not None:
            return found
    method = METHODS[kind].get(name)
    if method is None and kind in _PROTOTYPES:
        return added_to(_PROTOTYPES[kind]).get(name)
    return None if method is None else bound(method, target)


def length(target: Value) -> Value:
    if type(target) is list:
        return float(len(target))
    return float(len(code_units(target))) if type(target) is str else get(target, "length")


def index(target: Value, key: Value) -> Value:
    """`target[key]`"""
    if type(key) is float:
        if type(target) is list:
            return target[int(key)] if 0.0 <= key < len(target) and key.is_integer() else None
        if type(target) is not str:
            return get(target, number_text(key))
        units = code_units(target)
        return units[int(key)] if 0.0 <= key < len(units) and key.is_integer() else None
    if type(target) is dict and type(key) is str:
        return target.get(key)
    return get(target, to_string(key))


def invoke(target: Value, name: str, *args: Value) -> Value:
    """`target.name(...args)`"""
    return method_of(target, name)(target, *args)


def method_of(target: Value, name: str) -> Function:
    """What `target.name(...args)` calls, with `target` before the arguments."""
    if type(target) is dict or type(target) is FunctionType:
        return _FOUND_LATER[name]
    return METHODS[type(target)].get(name) or _FOUND_LATER[name]


def _found_later(name: str) -> Function:
    def method(target: Value, *args: Value) -> Value:
        if type(target) is dict and type(own := target.get(name)) is FunctionType:
            with_this = getattr(own, "with_this", None)
            return with_this(target, *args) if with_this else own(*args)
        function, receiver = find_method(target, name)
        return function(*receiver, *args)

    return method


_FOUND_LATER = Recent(_found_later)


def find_method(target: Value, name: str) -> tuple[Function, tuple[Value, ...]]:
    """What `target.name(...)` calls, and what goes before the arguments."""
    if isinstance(target, Symbolic):
        method = METHODS[type(target.example())].get(name)
        if hasattr(method, "is_deferrable") and target.is_number:
            return method, (target,)  # type: ignore[return-value]
        target = target.concrete()
    kind = type(target)
    own = target if kind is dict else getattr(target, "members", ())
    if name not in own and target is not None and target is not NULL:
        if (method := METHODS[kind].get(name)) is not None:
            return method, (target,)
    function = get(target, name)
    if not callable(function):
        from pywebppl.runtime.values.inspect import describe

        if isinstance(target, Namespace):
            raise WebPPLError(
                f"`{target.name}.{name}` is not a function", did_you_mean(name, target.fields())
            )
        raise WebPPLError(
            f"`{name}` is not a function of {describe(target)}",
            did_you_mean(name, [*own, *METHODS[kind]]),
        ).known_as("TypeError")
    with_this = getattr(function, "with_this", None)
    return (with_this, (target,)) if with_this else (function, ())


def bound(method: Function, target: Value) -> Function:
    def function(*args: Value) -> Value:
        return method(target, *args)

    attributes_of(function).update(
        {"traits": Traits("a method"), "method": method, "target": target}
    )
    return function
