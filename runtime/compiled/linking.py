"""The table of objects that specialised code uses.

The code holds no address. Each entry says how it is found from an earlier one, and what it was
like, so another process can use the code if it finds the like of them all.
"""

import sys
from array import array
from types import CellType, FunctionType
from typing import Any, Protocol

from pywebppl.runtime.compiled.listings import Listing
from pywebppl.runtime.compiled.routes import Route
from pywebppl.runtime.compiled.watch import is_our_module
from pywebppl.runtime.frames import UNBOUND

_BUILT_IN: list[type] = [
    float,
    int,
    bool,
    str,
    bytes,
    type(None),
    list,
    tuple,
    dict,
    set,
    frozenset,
]
_BUILT_IN += FunctionType, CellType
_NAMED = {kind.__name__: kind for kind in _BUILT_IN}
_classes: dict[int, type | None] = {id(kind): kind for kind in _BUILT_IN}

Entry = tuple[str, int, Any, str]
"""How it is found, from which other, with what detail; and its description."""


class Known(Protocol):
    """What the engine knows of functions."""

    def route(self, function: FunctionType) -> Route: ...
    def listing_of(self, function: FunctionType) -> Listing | None: ...
    def listing_at(self, code: int) -> Listing | None: ...
    def listing_named(self, name: str) -> Listing: ...


def is_settled(kind: type) -> bool:
    """Whether a class keeps its attributes, as those of the runtime do."""
    return type(kind) is type and (kind in _BUILT_IN or is_our_module(vars(kind).get("__module__")))


def class_at(address: int) -> type | None:
    """A settled class. An address from a profile may no longer be anything's."""
    if address not in _classes and address > 0 and address % 8 == 0:
        _classes[address], every = None, [object]
        for kind in every:
            every += [sub for sub in type.__subclasses__(kind) if sub.__base__ is kind]
        new = [kind for kind in every if id(kind) not in _classes or id(kind) == address]
        _classes.update({id(kind): kind if is_settled(kind) else None for kind in new})
    return _classes.get(address)


def in_class(kind: type, name: str) -> Any:
    return next((vars(base)[name] for base in kind.__mro__ if name in vars(base)), UNBOUND)


def _described(value: object) -> str:
    if isinstance(value, Listing):
        return value.name
    return repr(value) if type(value) in (float, int, bool, str) else type(value).__name__


class Table:
    """It keeps its objects alive."""

    def __init__(self, known: Known) -> None:
        self.known = known
        self.objects: list[Any] = []
        self.entries: list[tuple[str, int, Any]] = []
        self.positions: dict[object, int] = {}

    def add(self, how: str, source: int, detail: Any) -> int:
        key = how, source, repr(detail) if type(detail) in (float, bool) else detail, type(detail)
        if (position := self.positions.get(key)) is None:
            self.objects.append(self.found(how, source >= 0 and self.objects[source], detail))
            self.entries.append((how, source, detail))
            position = self.positions[key] = len(self.entries) - 1
        return position

    def found(self, how: str, source: Any, detail: Any) -> Any:
        match how:
            case "of":
                return source.constants[detail]
            case "literal" | "class" | "met":
                return sys.intern(detail) if type(detail) is str else detail
            case "in class":
                return in_class(source, detail)
            case "attribute":
                return getattr(source, detail)
            case "item":
                return source[detail]
            case "entry":
                return source[self.objects[detail]]
            case "member":
                return sorted(source, key=str)[detail]
            case "standard":
                return getattr(sys.modules[detail[0]], detail[1])
            case "listing":
                return self.known.listing_of(source)
            case "route":
                return self.known.route(source)
        assert how == "unbound"
        return UNBOUND

    def words(self) -> "array[int]":
        return array(
            "q", [x.address if type(x) in (Listing, Route) else id(x) for x in self.objects]
        )

    def stored(self) -> list[Entry]:
        def plain(how: str, detail: Any) -> Any:
            if how == "class":
                return detail.__module__, detail.__name__
            return detail.name if how == "met" else detail

        pairs = zip(self.entries, self.objects, strict=True)
        return [(how, at, plain(how, detail), _described(x)) for (how, at, detail), x in pairs]

    def restore(self, entries: list[Entry]) -> bool:
        """Gives whether this process has the like of each."""
        objects = self.objects
        for how, source, detail, description in entries:
            try:
                if how == "class":
                    module, name = detail
                    detail = (
                        _NAMED[name] if module == "builtins" else vars(sys.modules[module])[name]
                    )
                elif how == "met":
                    detail = self.known.listing_named(detail)
                objects.append(self.found(how, source >= 0 and objects[source], detail))
            except (LookupError, AttributeError, ValueError):
                return False
            if _described(objects[-1]) != description:
                return False
        return True
