"""The named properties of arrays, such as the `index` of a match.

An array is exactly a `list`, which has no room for them, so they are kept beside it.
"""

import sys

from pywebppl.runtime.values.types import Value


class _Entry:
    """It holds the array, so that no other list gets its identity."""

    __slots__ = ("array", "properties")

    def __init__(self, array: list[Value], properties: dict[str, Value]) -> None:
        self.array, self.properties = array, properties


_ENTRIES: dict[int, _Entry] = {}
_FEW = 1000
_next_sweep = _FEW


def with_properties(array: list[Value], properties: dict[str, Value]) -> list[Value]:
    if len(_ENTRIES) >= _next_sweep:
        _forget_unused()
    _ENTRIES[id(array)] = _Entry(array, properties)
    return array


def properties_of(array: Value) -> dict[str, Value]:
    entry = _ENTRIES.get(id(array))
    return {} if entry is None else entry.properties


def any_has_properties() -> bool:
    return bool(_ENTRIES)


def _forget_unused() -> None:
    """A list cannot be referred to weakly, so this asks whether anything else holds it."""
    global _next_sweep
    lone = _Entry([], {})
    for identity, entry in list(_ENTRIES.items()):
        if sys.getrefcount(entry.array) <= sys.getrefcount(lone.array):
            _ENTRIES.pop(identity, None)
    _next_sweep = _FEW + 2 * len(_ENTRIES)
