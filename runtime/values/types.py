"""How JavaScript's values are held.

| JavaScript | Python |
|---|---|
| number | always `float`, never `int`; under gradients or staging, a `Symbolic` |
| boolean, string | `bool`, `str` |
| undefined, null | `None`, `NULL` |
| array, object | `list`, `dict` with `str` keys |
| function | a Python function that takes any number of arguments |
| anything else | a `Host` |
"""

from collections.abc import Callable, Hashable, Iterable
from typing import Any

from pywebppl.runtime.recent import Recent

Value = Any
Function = Callable[..., Value]
PLAIN = frozenset({float, bool, str, list, dict})


class Null:
    __slots__ = ()

    def __bool__(self) -> bool:
        return False

    def __repr__(self) -> str:
        return "NULL"

    def __reduce__(self) -> str:
        return "NULL"


NULL = Null()


class Host:
    """An object that the runtime supplies. A program sees only what these methods hand out.

    Its methods are registered with `registry.method`.

    is_mutable: it has contents that can change, and that are not in arrays or objects of its own.
    """

    __slots__ = ()
    is_mutable = False

    @property
    def has_gradient(self) -> bool:
        """Whether it holds recorded numbers."""
        return False

    def detached(self) -> "Host":
        """The same value with plain numbers."""
        return self

    def held(self) -> list[Value]:
        """What can be reached, and so perhaps changed, through it."""
        return list(getattr(self, "__dict__", {}).values())

    def fields(self) -> dict[str, Value]:
        """Its enumerable properties."""
        return {}

    def member(self, name: str) -> Value:
        return self.fields().get(name)

    def has_member(self, name: str) -> bool:
        return self.member(name) is not None

    def set_member(self, name: str, value: Value) -> None:
        """Raises `NotImplementedError` if its properties cannot be set."""
        raise NotImplementedError

    def elements(self) -> Iterable[Value] | None:
        """What `...` and `for ... of` get from it, if they can."""
        return None

    def construct(self, args: list[Value]) -> Value:
        """What `new` gives, or None if it is no constructor."""
        return None

    def is_class_of(self, value: Value) -> bool:
        """`value instanceof self`"""
        return False

    def has_method(self, name: str) -> bool:
        """Lets one object go without a method that its class has."""
        return True

    def text(self) -> str:
        """What `toString` gives."""
        return "[object Object]"

    def primitive(self) -> Value:
        """What arithmetic and comparisons take it for."""
        return self.text()

    def class_name(self) -> str:
        """What `console.log` prints before its fields."""
        return ""

    def shown(self) -> str | None:
        """What `console.log` prints, or None to print its fields."""
        return None

    def as_json(self) -> Value:
        return self.fields()

    def key(self) -> Hashable:
        """What tells it from others in supports, `cache` and `mem`."""
        return self


def call_on(function: Value, this: Value, *args: Value) -> Value:
    """Calls a function as a method. Only a package's can mention `this`; see `objects.py`."""
    with_this = getattr(function, "with_this", None)
    return with_this(this, *args) if with_this else function(*args)


def is_index(key: str) -> bool:
    return (
        key.isdigit()
        and key.isascii()
        and (key[0] != "0" or key == "0")
        and len(key) < 11
        and (len(key) < 10 or key < "4294967295")
    )


def own_keys(record: dict[str, Value]) -> list[str]:
    """An object's keys in JavaScript's order: array indices ascending, then the rest as made."""
    keys = []
    for key in record:
        if key and key[0] in "0123456789":
            return _IN_ORDER[tuple(record)][:] if len(record) <= 1000 else _in_order(tuple(record))
        keys.append(key)
    return keys


def _in_order(keys: tuple[str, ...]) -> list[str]:
    return sorted(filter(is_index, keys), key=int) + [key for key in keys if not is_index(key)]


_IN_ORDER = Recent(_in_order, 64)


def code_units(text: str) -> str:
    """The string with one character for each UTF-16 unit, as JavaScript counts and cuts it."""
    if text.isascii() or max(text) < "\U00010000":
        return text
    return "".join(map(chr, memoryview(text.encode("utf-16-le", "surrogatepass")).cast("H")))


def code_points(units: str) -> str:
    """Undoes `code_units`."""
    if units.isascii():
        return units
    return units.encode("utf-16-le", "surrogatepass").decode("utf-16-le", "surrogatepass")
