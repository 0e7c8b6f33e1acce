"""Objects with prototypes, the properties of functions, and `this`. Only packages make these."""

from collections.abc import Callable, Hashable, Iterator
from typing import NamedTuple

from pywebppl.runtime.errors import WebPPLError
from pywebppl.runtime.registry import method
from pywebppl.runtime.run import ABSENT, current
from pywebppl.runtime.traits import attributes_of
from pywebppl.runtime.values.convert import to_string, truthy
from pywebppl.runtime.values.keys import key
from pywebppl.runtime.values.types import Function, Host, Value, call_on


def taking_this(with_this: Function) -> Function:
    """The function value for one that mentions `this`, and so takes that as its first argument.

    A method call finds `with_this` on it. Any other call leaves `this` undefined.
    """

    def function(*args: Value) -> Value:
        return with_this(None, *args)

    attributes_of(function)["with_this"] = with_this
    return function


class Accessor(NamedTuple):
    """A property with a getter, a setter or both."""

    getter: Function | None
    setter: Function | None


class Instance(Host):
    """An object with a prototype, as `new`, `Object.create` or a literal with a getter makes.

    prototype: another instance, a plain object, or None.
    properties: its enumerable properties.
    unlisted: the others, such as the methods of a class.
    """

    __slots__ = ("properties", "prototype", "unlisted")
    can_change = True

    def __init__(self, prototype: Value = None) -> None:
        self.prototype = prototype
        self.properties: dict[str, Value] = {}
        self.unlisted: dict[str, Value] = {}

    def chain(self) -> Iterator[Value]:
        """Itself, and then each of its prototypes."""
        holder = self
        while isinstance(holder, Instance):
            yield holder
            holder = holder.prototype
        if holder is not None:
            yield holder

    def find(self, name: str) -> Value:
        """The property's value or its `Accessor`, whether its own or inherited."""
        holder = self
        while isinstance(holder, Instance):
            if (found := holder.properties.get(name, ABSENT)) is not ABSENT:
                return found
            if holder.unlisted and (found := holder.unlisted.get(name, ABSENT)) is not ABSENT:
                return found
            holder = holder.prototype
        return holder.get(name) if type(holder) is dict else None

    def read(self, name: str, this: Value) -> Value:
        found = self.find(name)
        if type(found) is Accessor:
            return call_on(found.getter, this) if found.getter else None
        return found

    def write(self, name: str, value: Value, this: Value) -> None:
        if type(found := self.find(name)) is not Accessor:
            holder = self.unlisted if name in self.unlisted else self.properties
            current().mutate(holder)[name] = value
        elif found.setter:
            call_on(found.setter, this, value)

    def define(self, name: str, how: dict[str, Value]) -> None:
        """As `Object.defineProperty` does, but that every property stays writable."""
        if not self.can_change:
            raise WebPPLError(f"cannot define `{name}` on a built-in prototype")
        has_accessor = "get" in how or "set" in how
        value = Accessor(how.get("get"), how.get("set")) if has_accessor else how.get("value")
        is_listed = name in self.properties or truthy(how.get("enumerable"))
        current().mutate(self.properties if is_listed else self.unlisted)[name] = value

    def member(self, name: str) -> Value:
        return self.read(name, self)

    def set_member(self, name: str, value: Value) -> None:
        self.write(name, value, self)

    def has_member(self, name: str) -> bool:
        return any(
            name in holder.properties or name in holder.unlisted
            if isinstance(holder, Instance)
            else name in holder
            for holder in self.chain()
        )

    def fields(self) -> dict[str, Value]:
        return {name: self.member(name) for name in self.properties}

    def held(self) -> list[Value]:
        return [self.prototype, self.properties, self.unlisted, *super().held()]

    def copied(self, copy_item: Callable[[Value], Value]) -> "Instance":
        twin = object.__new__(type(self))
        getattr(twin, "__dict__", {}).update(getattr(self, "__dict__", {}))
        twin.prototype, twin.unlisted = self.prototype, self.unlisted.copy()
        twin.properties = {name: copy_item(item) for name, item in self.fields().items()}
        return twin

    def class_name(self) -> str:
        made_by = self.prototype is not None and self.find("constructor")
        return to_string(as_object(made_by).member("name")) if callable(made_by) else ""

    def text(self) -> str:
        own = self.member("toString")
        return to_string(call_on(own, self)) if callable(own) else super().text()

    def primitive(self) -> Value:
        own = self.member("valueOf")
        return call_on(own, self) if callable(own) else self.text()

    def as_json(self) -> Value:
        own = self.member("toJSON")
        return call_on(own, self) if callable(own) else self.fields()

    def key(self) -> Hashable:
        return key(self.as_json())


def _unless_overridden(name: str, usual: Function) -> None:
    def dispatch(instance: Instance, *args: Value) -> Value:
        own = instance.member(name)
        return call_on(own, instance, *args) if callable(own) else usual(instance, *args)

    dispatch.__doc__ = f"The object's own `{name}`, if it has one."
    method(Instance, name)(dispatch)


_unless_overridden("toString", lambda instance, *_: instance.text())
_unless_overridden("valueOf", lambda instance, *_: instance)


def as_object(function: Function) -> Instance:
    """A function's `name`, `length` and `prototype`, and whatever has been assigned to it."""
    attributes = attributes_of(function)
    if "properties" not in attributes:
        from pywebppl.runtime.values.inspect import function_name

        holder, prototype = Instance(), Instance()
        prototype.unlisted["constructor"] = function
        code = attributes.get("with_this", function).__code__
        arity = float(code.co_argcount - ("with_this" in attributes))
        holder.unlisted.update(name=function_name(function), length=arity, prototype=prototype)
        attributes["properties"] = holder
    return attributes["properties"]  # type: ignore[no-any-return]
