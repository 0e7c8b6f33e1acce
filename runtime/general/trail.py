"""Gives each execution its own view of the objects that the model makes and then mutates.

Executions that fork at a choice share what was made before it. So each pause records the contents
of the objects changed so far, and resuming puts those back. Objects made outside stay shared.
"""

from collections.abc import Hashable
from gc import get_referents
from types import CellType, CodeType, FunctionType
from typing import Any

from pywebppl.runtime.distributions.base import Distribution
from pywebppl.runtime.distributions.tables import Views
from pywebppl.runtime.errors import PROGRAM
from pywebppl.runtime.run import World, current
from pywebppl.runtime.values.types import Host, Value

Edits = dict[int, tuple[Value, Value, Value]]
"""By identity: an object, its contents when it was made, and its contents at a pause."""


def _contents(target: Value) -> Value:
    return target.cell_contents if type(target) is CellType else target.copy()


def _fill(target: Value, contents: Value) -> None:
    if type(target) is CellType:
        target.cell_contents = contents
    elif type(target) is list:
        target[:] = contents
    else:
        target.clear()
        target.update(contents)


class CacheTable(dict[Hashable, Value]):
    """Searched only once. After that, whoever adds a value lists it in `Run.unscanned`."""

    __slots__ = ("mutations", "watched")

    def __init__(self) -> None:
        self.watched = False
        self.mutations = 0  # `Run.mutations` when it got its first entry


def _names_in(code: CodeType) -> set[str]:
    inner = [_names_in(constant) for constant in code.co_consts if type(constant) is CodeType]
    return set(code.co_names).union(*inner)


def _reach(
    roots: list[Any], found: dict[int, Any], unscanned: dict[int, Value], by_name: bool = False
) -> None:
    """A function reaches all of the program's globals or, more slowly, those that it names."""
    while roots:
        item = roots.pop()
        kind = type(item)
        if kind is float or kind is str or id(item) in found:
            continue
        found[id(item)] = item
        if kind is list or kind is tuple:
            roots += item
        elif kind is dict:
            roots += item.values()
        elif kind is CacheTable and not item.watched:
            item.watched = True
            unscanned.update({id(value): value for value in item.values()})
        elif kind is FunctionType and not hasattr(item, "makes"):  # a sampler holds no values
            roots += item.__closure__ or ()
            if PROGRAM in (names := item.__globals__):
                roots += map(names.get, _names_in(item.__code__)) if by_name else [names]
        elif kind is CellType and item != CellType():
            roots.append(item.cell_contents)
        elif isinstance(item, (Distribution, Views)):
            roots += get_referents(item)
        elif isinstance(item, Host):
            roots += item.held()


def captures_any(function: Value, args: Value, objects: list[Value]) -> bool:
    """Whether a call can reach one of the objects, other than through the program's globals."""
    found = {id(getattr(function, "__globals__", None)): None}
    _reach([function, args], found, current().unscanned)
    return not found.keys().isdisjoint(map(id, objects))


def share_objects(these: Value, those: Value) -> bool:
    """Whether some mutable object can be reached from both."""
    ours, theirs, unscanned = dict[int, Any](), dict[int, Any](), current().unscanned
    _reach([these], ours, unscanned, True)
    _reach([those], theirs, unscanned, True)
    shared = [ours[i] for i in ours.keys() & theirs.keys()]
    return any(
        [x.is_mutable if isinstance(x, Host) else isinstance(x, (list, dict)) for x in shared]
    )


class Trail:
    """An undo log of the arrays and objects that executions mutate, as Prolog's trail is.

    `freeze()` notes their contents at a pause, and `restore` puts those back.

    outside: by identity, the objects made before the inference, which all executions share.
    """

    __slots__ = ("cached", "changed", "edits", "grown", "outside")

    def __init__(self, model: Value, world: World) -> None:
        run = current()
        self.outside: dict[int, Any] = {}
        self.cached, unscanned = run.cached, run.unscanned
        _reach([model, world.store, world.memo], self.outside, unscanned)
        while unscanned:
            identity, value = unscanned.popitem()
            self.cached.pop(identity, None)
            _reach([value], self.cached, unscanned)
        self.edits: Edits | None = None
        self.changed: dict[int, tuple[Value, Value]] = {}  # since the last pause
        self.grown: dict[int, Value] = {}  # outside, and changed since they were searched

    def owns(self, target: Value) -> bool:
        """Asked before each change. What is put in an outside object is then outside too."""
        kind = type(target)
        if kind is CellType:
            return True
        if (kind is list or kind is dict) and id(target) not in self.cached:
            if id(target) not in self.outside:
                self._search_grown()
            if id(target) not in self.outside:
                return True
        self.grown[id(target)] = target
        return False

    def _search_grown(self) -> None:
        while self.grown:
            _, changed = self.grown.popitem()
            holders = [changed, *(changed.held() if isinstance(changed, Host) else ())]
            for holder in holders:
                self.outside.pop(id(holder), None)
            _reach(holders, self.outside, current().unscanned)

    def note(self, target: Value) -> None:
        if id(target) not in self.changed:
            earlier = self.edits and self.edits.get(id(target))
            self.changed[id(target)] = target, earlier[1] if earlier else _contents(target)

    def freeze(self) -> Edits | None:
        if self.changed:
            now = {i: (item, first, _contents(item)) for i, (item, first) in self.changed.items()}
            self.edits, self.changed = {**(self.edits or {}), **now}, {}
        return self.edits

    def restore(self, wanted: Edits | None) -> None:
        if self.freeze() is wanted:
            return
        current().note_mutation()
        for i, (target, first, _) in (self.edits or {}).items():
            if i not in (wanted or ()) and type(target) is not CellType:
                _fill(target, first)
        for i, edit in (wanted or {}).items():
            if edit is not (self.edits or {}).get(i):
                _fill(edit[0], edit[2])
        self.edits = wanted
