"""The library's table of names. A module is imported when a program first needs one of them."""

from collections.abc import Callable, Iterator
from functools import cache, lru_cache
from importlib import import_module
from itertools import chain
from types import FunctionType
from typing import Any, TypeVar, Unpack

from pywebppl.runtime.run import current
from pywebppl.runtime.traits import Declared, Traits, attributes_of
from pywebppl.runtime.values.types import Host, Value

F = TypeVar("F", bound=Callable[..., Any])

# Where names live, as modules of `runtime`. Bare names are sought in this order.
BARE_HOMES = [
    "library.probability",
    "inference.functions",
    "library.lists",
    "library.distributions",
    "library.memoise",
    "library.output",
    "library.statistics",
    "library.header",
    "library.sorting",
    "library.tensors",
    "library.javascript.globals",
    "library.learning",
    "inference.shorthands",
    "library.plotting",
]
NAMESPACE_HOMES = {
    "_": "library.lodash",
    "Math": "library.javascript.maths",
    "console": "library.output",
    "dp": "library.memoise",
    **dict.fromkeys(("JSON", "Date"), "library.javascript.globals"),
    "Object": "library.javascript.objects",
    "Array": "library.javascript.arrays",
    "Number": "library.javascript.numbers",
    "String": "library.javascript.strings",
    **dict.fromkeys(("util", "assert"), "library.utilities"),
    **dict.fromkeys(("T", "ad", "numeric"), "library.tensors"),
    "dists": "library.distributions",
    "query": "library.learning",
    "MCMC_Callbacks": "inference.shorthands",
    **dict.fromkeys(("viz", "editor", "wpEditor"), "library.plotting"),
    "csv": "library.files.webppl_csv",
    "json": "library.files.webppl_json",
    "webpplSampleWriter": "library.files.webppl_sample_writer",
    "$church": "library.church",
    "$ js": "packages.emitted",
    "_top": "packages.global_object",
}
METHOD_HOMES: dict[type, str] = {
    object: "library.javascript.objects",
    list: "library.javascript.arrays",
    str: "library.javascript.strings",
    float: "library.javascript.numbers",
}


_NAMES: dict[str, Value] = {}
_DECLARED_METHODS: dict[type, dict[str, Callable[..., Value]]] = {}


def define(name: str, value: Value) -> None:
    _NAMES[name] = value


def native(*names: str, **traits: Unpack[Declared]) -> Callable[[F], F]:
    """Declares a library function under one or more names, such as `sum` or `_.range`.

    As in JavaScript it may get any number of arguments: default each to None, and end with `*_`.
    """

    def declare(function: F) -> F:
        attributes = attributes_of(function)
        declared = attributes.setdefault("traits", Traits(names[0], **traits))
        declared.pauses_at_once = "makes" in attributes or "chooses" in attributes
        _NAMES.update(dict.fromkeys(names, function))
        return function

    return declare


def method(owner: type, *names: str, **traits: Unpack[Declared]) -> Callable[[F], F]:
    """Declares a method of `owner` and its subclasses. The receiver is the first argument."""

    def declare(function: F) -> F:
        attributes_of(function).setdefault("traits", Traits(names[0], **traits))
        _DECLARED_METHODS.setdefault(owner, {}).update(dict.fromkeys(names, function))
        METHODS.clear()
        return function

    return declare


@cache
def _load(home: str) -> None:
    import_module(f"{__package__}.{home}")


class Declarations(dict[Any, Any]):
    """What a name or a class has been declared to stand for. It never gets another meaning, so
    machine code need not look it up."""

    __slots__ = ()


class _Methods(Declarations):
    __slots__ = ()

    def __missing__(self, kind: type) -> dict[str, Callable[..., Value]]:
        owners = kind.__mro__[::-1]
        for owner in owners:
            if owner in METHOD_HOMES:
                _load(METHOD_HOMES[owner])
        table = {n: f for owner in owners for n, f in _DECLARED_METHODS.get(owner, {}).items()}
        self[kind] = found = Declarations(table)
        return found


METHODS: dict[type, dict[str, Callable[..., Value]]] = _Methods()


class Namespace(Host):
    """`Math`, `_` and the like, as a value."""

    __slots__ = ("name",)

    def __init__(self, name: str) -> None:
        self.name = name

    def fields(self) -> dict[str, Value]:
        return members(self.name) | added_to(self.name)

    def member(self, name: str) -> Value:
        found = lookup(f"{self.name}.{name}")
        return added_to(self.name).get(name) if found is None else found

    def shown(self) -> str:
        return f"Object [{self.name}]"


class Globals(dict[str, Value]):
    """What a run has been given from outside its program: `argv`, data and packages."""


class _Additions(dict[str, dict[str, Value]]):
    pass


def added_to(namespace: str) -> dict[str, Value]:
    """The fields that this run has given to a namespace such as `viz`, which all runs share."""
    return current().part(_Additions).setdefault(namespace, {})


def namespace_of(value: Value) -> str | None:
    if isinstance(value, Namespace):
        return value.name
    return value.traits.name if hasattr(value, "members") else None


def members(namespace: str) -> dict[str, Value]:
    _load(NAMESPACE_HOMES[namespace.partition(".")[0]])
    prefix = namespace + "."
    inside = {name[len(prefix) :].partition(".")[0] for name in _NAMES if name.startswith(prefix)}
    return {name: lookup(prefix + name) for name in sorted(inside)}


@lru_cache(1)
def _namespaces(name_count: int) -> set[str]:
    """Each `a` and `a.b` of a name `a.b.c`. Names are only added, so their count dates this."""
    inner = {name.rpartition(".")[0] for name in _NAMES}
    return inner | {name.rpartition(".")[0] for name in inner}


def lookup(name: str) -> Value:
    """The library's value for a name such as `flip`, `Math` or `Math.exp`; None if it has none."""
    root = name.partition(".")[0]
    if root in NAMESPACE_HOMES:
        _load(NAMESPACE_HOMES[root])
        value = _NAMES.get(name)
        if value is None and (name == root or name in _namespaces(len(_NAMES))):
            return _NAMES.setdefault(name, Namespace(name))
        if name == root and type(value) is FunctionType and "members" not in attributes_of(value):
            attributes_of(value)["members"] = members(name)  # as for `viz` and `Number`
        return value
    for home in BARE_HOMES if name == root else ():
        if name in _NAMES:
            break
        _load(home)
    return _NAMES.get(name)


def all_names() -> Iterator[str]:
    for home in *BARE_HOMES, *NAMESPACE_HOMES.values():
        _load(home)
    return iter([*_NAMES, *NAMESPACE_HOMES])


def traits_of(name: str) -> Traits | None:
    """None if the library has no such name."""
    value = lookup(name)
    return None if value is None else getattr(value, "traits", None) or Traits(name)


def method_traits(name: str) -> Traits | None:
    """The traits of the built-in method that `x.name()` most likely calls."""
    for table in chain(map(METHODS.__getitem__, METHOD_HOMES), _DECLARED_METHODS.values()):
        if name in table:
            return table[name].traits  # type: ignore[attr-defined, no-any-return]
    return None
