"""`Map`, `Set` and iterators."""

from collections.abc import Callable, Hashable, Iterable, Iterator
from typing import cast

from pywebppl.runtime.calls import expect_function
from pywebppl.runtime.errors import WebPPLError
from pywebppl.runtime.packages.classes import built_in_class
from pywebppl.runtime.run import current
from pywebppl.runtime.values.inspect import inspect
from pywebppl.runtime.values.keys import identity, is_nothing
from pywebppl.runtime.values.literals import spread
from pywebppl.runtime.values.members import get, index
from pywebppl.runtime.values.objects import Accessor, Instance, taking_this
from pywebppl.runtime.values.ownership import own
from pywebppl.runtime.values.types import Function, Value, call_on


class Cursor(Instance):
    """An iterator, as `keys()` gives. It holds what is left, last first."""

    def __init__(self, items: Iterable[Value]) -> None:
        super().__init__({"next": self.advance})
        self.left: list[Value] = own(list(items)[::-1])

    def advance(self, *_: Value) -> Value:
        is_done = not self.left
        return {"value": None if is_done else current().mutate(self.left).pop(), "done": is_done}

    def elements(self) -> Iterable[Value]:
        return self.left[::-1]


class _Collection(Instance):
    """A map, or a set as the map of each value to itself. `entries` are by the key's identity."""

    __slots__ = ("entries",)

    def __init__(self, prototype: Value) -> None:
        super().__init__(prototype)
        self.entries: dict[Hashable, tuple[Value, Value]] = own({})

    def pairs(self) -> Iterator[tuple[Value, Value]]:
        """Also those that are added on the way."""
        seen: set[Hashable] = set()
        while waiting := [mark for mark in self.entries if mark not in seen]:
            seen.update(waiting)
            yield from (self.entries[mark] for mark in waiting if mark in self.entries)

    def set(self, key: Value = None, value: Value = None, *_: Value) -> Value:
        current().mutate(self.entries)[identity(key)] = key, value
        return self

    def value_at(self, key: Value = None, *_: Value) -> Value:
        return self.entries.get(identity(key), (None, None))[1]

    def has(self, key: Value = None, *_: Value) -> bool:
        return identity(key) in self.entries

    def delete(self, key: Value = None, *_: Value) -> bool:
        return self.has(key) and bool(current().mutate(self.entries).pop(identity(key)))

    def clear(self, *_: Value) -> None:
        current().mutate(self.entries).clear()

    def for_each(self, f: Value = None, this: Value = None, *_: Value) -> None:
        for key, value in self.pairs():
            call_on(expect_function(f, "forEach"), this, value, key, self)

    def copied(self, copy_item: Callable[[Value], Value]) -> Instance:
        twin = cast(_Collection, super().copied(copy_item))
        pairs = [(key, copy_item(value)) for key, value in self.pairs()]
        twin.entries = own({identity(pair[0]): pair for pair in pairs})
        return twin

    def held(self) -> list[Value]:
        return [self.entries, *super().held()]

    def key(self) -> Hashable:
        return self

    def listed(self, parts: list[str]) -> str:
        inside = f" {', '.join(parts)} " if parts else ""
        return f"{self.class_name()}({len(parts)}) {{{inside}}}"

    def __setstate__(self, state: tuple[None, dict[str, Value]]) -> None:
        """In another process, the keys that are objects have other identities."""
        for name, value in state[1].items():
            setattr(self, name, value)
        self.entries = {identity(pair[0]): pair for pair in self.entries.values()}


class _Map(_Collection):
    __slots__ = ()

    def fill(self, pair: Value) -> None:
        self.set(index(pair, 0.0), index(pair, 1.0))

    def elements(self) -> Iterable[Value]:
        return (own(list(pair)) for pair in self.pairs())

    def shown(self) -> str:
        return self.listed([f"{inspect(k, 1)} => {inspect(v, 1)}" for k, v in self.pairs()])


class _Set(_Collection):
    __slots__ = ()

    def fill(self, value: Value = None, *_: Value) -> Value:
        return self.set(value, value)

    def elements(self) -> Iterable[Value]:
        return (value for value, _ in self.pairs())

    def shown(self) -> str:
        return self.listed([inspect(value, 1) for value in self.elements()])


def _declare(name: str, kind: type[_Map | _Set], methods: dict[str, Function]) -> None:
    def checked(function: Function) -> Function:
        def on_collection(this: Value, *args: Value) -> Value:
            if not isinstance(this, kind):
                message = f"this needs a {name}, made with `new {name}()`"
                raise WebPPLError(message).known_as("TypeError")
            return function(this, *args)

        return on_collection

    def initialise(this: _Map | _Set, items: Value = None, *_: Value) -> None:
        for item in () if is_nothing(items) else spread(items):
            this.fill(item)

    methods = methods | {
        "has": kind.has,
        "delete": kind.delete,
        "clear": kind.clear,
        "forEach": kind.for_each,
        "keys": lambda this, *_: Cursor(key for key, _ in this.pairs()),
        "values": lambda this, *_: Cursor(value for _, value in this.pairs()),
        "entries": lambda this, *_: Cursor(map(list, this.pairs())),
    }
    methods = {key: checked(function) for key, function in methods.items()}
    prototype = get(built_in_class(name, checked(initialise), methods, kind), "prototype")
    size = taking_this(checked(lambda this: float(len(this.entries))))
    prototype.unlisted["size"] = Accessor(size, None)


for _prefix in "", "Weak":
    _declare(f"{_prefix}Map", _Map, {"get": _Map.value_at, "set": _Map.set})
    _declare(f"{_prefix}Set", _Set, {"add": _Set.fill})
