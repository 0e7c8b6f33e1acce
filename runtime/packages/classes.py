"""`new`, `instanceof`, classes and `super`."""

from collections.abc import Callable
from types import FunctionType
from typing import NoReturn

from pywebppl.runtime.errors import WebPPLError
from pywebppl.runtime.registry import define, lookup, native
from pywebppl.runtime.traits import attributes_of
from pywebppl.runtime.values.convert import plain, to_string
from pywebppl.runtime.values.inspect import describe
from pywebppl.runtime.values.literals import own_fields
from pywebppl.runtime.values.members import get
from pywebppl.runtime.values.objects import Accessor, Instance, as_object, taking_this
from pywebppl.runtime.values.operators import PRIMITIVE
from pywebppl.runtime.values.ownership import own
from pywebppl.runtime.values.types import NULL, Function, Host, Value, call_on

RUNTIME = "$ js"
"""The namespace of what only packages see. No program can spell it."""

_CONSTRUCTORS = {list: "Array", dict: "Object", str: "String", float: "Number", bool: "Boolean"}


def new_instance(prototype: Value, kind: type[Instance] = Instance) -> Instance:
    instance = kind(prototype)
    own(instance.properties)
    own(instance.unlisted)
    return instance


def construct(constructor: Value, args: list[Value]) -> Value:
    """`new constructor(...args)`"""
    if isinstance(constructor, Host) and (made := constructor.construct(args)) is not None:
        return made
    if not args and constructor is lookup("Object"):
        return own({})
    if type(constructor) is not FunctionType:
        raise WebPPLError(f"{describe(constructor)} is not a constructor").known_as("TypeError")
    attributes = attributes_of(constructor)
    if "traits" in attributes and "with_this" not in attributes:  # such as `Array` and `RegExp`
        return own(constructor(*args)) if attributes["traits"].fresh else constructor(*args)
    prototype = as_object(constructor).member("prototype")
    this = new_instance(prototype, attributes.get("instances", Instance))
    result = call_on(constructor, this, *args)
    return this if type(plain(result)) in PRIMITIVE else result


def constructor_of(value: Value) -> Value:
    """`value.constructor`"""
    value = plain(value)
    found = get(value, "constructor")
    if found is None and (type(value) in _CONSTRUCTORS or isinstance(value, Instance)):
        return lookup(_CONSTRUCTORS.get(type(value), "Object"))
    return found


def instance_of(value: Value, constructor: Value) -> bool:
    if type(value := plain(value)) in PRIMITIVE:
        return False
    if constructor is lookup("Object"):
        return True
    if not callable(constructor):
        message = f"`instanceof` needs a constructor, but got {describe(constructor)}"
        raise WebPPLError(message).known_as("TypeError")
    if isinstance(constructor, Host):
        return constructor.is_class_of(value)
    if isinstance(value, Instance):
        prototype = get(constructor, "prototype")
        return any(holder is prototype for holder in value.chain() if holder is not value)
    name = "Array" if type(value) is list else "Function" if callable(value) else None
    return (name or type(value).__name__) == get(constructor, "name") and hasattr(
        constructor, "traits"
    )


def _define(holder: dict[str, Value], definitions: list[list[Value]]) -> None:
    """Each definition is `[kind, key, value]`."""
    for kind, key, value in definitions:
        name = to_string(key)
        if kind == "spread":
            holder.update(own_fields(value))
        elif kind in ("get", "set"):
            known = holder[name] if type(holder.get(name)) is Accessor else Accessor(None, None)
            holder[name] = known._replace(**{f"{kind}ter": value})
        else:
            holder[name] = value


def with_accessors(*definitions: list[Value]) -> Instance:
    instance = new_instance(None)
    _define(instance.properties, list(definitions))
    return instance


def make_class(
    name: str,
    parent: Value,
    methods: list[list[Value]],
    static_methods: list[list[Value]],
    set_fields: Function | None,
) -> Function:
    constructor = next((value for kind, _, value in methods if kind == "constructor"), None)
    parent = None if parent is NULL else parent
    if parent is not None and "with_this" not in getattr(parent, "__dict__", ()):
        if type(parent) is not FunctionType or hasattr(parent, "traits"):
            raise WebPPLError(f"a class cannot extend {describe(parent)}").known_as("TypeError")

    def initialise_this(this: Value, *args: Value) -> Value:
        if this is None:
            raise WebPPLError(f"the class {name} needs `new`").known_as("TypeError")
        if parent is None or constructor is None:
            call_super(made, this, list(args))
        return constructor and call_on(constructor, this, *args)

    made = taking_this(initialise_this)
    attributes_of(made).update({"parent": parent, "set_fields": set_fields})
    holder = as_object(made)
    prototype = holder.member("prototype")
    _define(prototype.unlisted, [method for method in methods if method[0] != "constructor"])
    holder.unlisted["name"] = name
    _define(holder.unlisted, static_methods)
    if parent is not None:
        inherit(made, parent)
        holder.prototype = as_object(parent)
    return made


def inherit(child: Function, parent: Function) -> None:
    get(child, "prototype").prototype = get(parent, "prototype")
    attributes_of(child)["instances"] = attributes_of(parent).get("instances", Instance)


def call_super(made: Function, this: Value, args: list[Value]) -> None:
    """Runs the parent's constructor, and then gives the object this class's own fields."""
    if parent := attributes_of(made)["parent"]:
        call_on(parent, this, *args)
    initialise(this, attributes_of(made)["set_fields"])


def initialise(this: Value, set_fields: Function | None) -> Value:
    if set_fields:
        call_on(set_fields, this)
    return this


def super_member(made: Function, is_static: bool, this: Value, key: Value) -> Value:
    """`super[key]`, bound to `this` if it is a method."""
    holder = as_object(made) if is_static else get(made, "prototype")
    found = Instance(holder.prototype).read(to_string(key), this)
    return (lambda *args: call_on(found, this, *args)) if callable(found) else found


class _Shared(Instance):
    """A built-in prototype. All runs share it, so it cannot change."""

    can_change = False

    def __init__(self, name: str, prototype: Value) -> None:
        super().__init__(prototype)
        self.name = name
        define(name, self)

    def write(self, name: str, value: Value, this: Value) -> NoReturn:
        raise WebPPLError(f"cannot change the built-in {self.name.removeprefix(RUNTIME + '.')}")

    def __reduce__(self) -> tuple[Callable[[str], Value], tuple[str]]:
        return lookup, (self.name,)


def built_in_class(
    name: str,
    initialise_this: Function,
    methods: dict[str, Function],
    instances: type[Instance] = Instance,
    parent: Function | None = None,
) -> Function:
    """Declares a global such as `Map`. Each of the functions takes `this` first."""
    constructor = native(f"{RUNTIME}.{name}")(taking_this(initialise_this))
    prototype = _Shared(f"{RUNTIME}.{name}.prototype", parent and get(parent, "prototype"))
    prototype.unlisted = {key: taking_this(function) for key, function in methods.items()}
    prototype.unlisted["constructor"] = constructor
    as_object(constructor).unlisted["prototype"] = prototype
    attributes_of(constructor)["instances"] = instances
    return constructor
