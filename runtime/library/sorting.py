"""WebPPL's merge sort. It is not stable, and programs see the order in which it leaves ties."""

from collections.abc import Callable

from pywebppl.runtime.calls import expect_function
from pywebppl.runtime.library.lists import items_of
from pywebppl.runtime.registry import native
from pywebppl.runtime.values.convert import truthy
from pywebppl.runtime.values.operators import lt
from pywebppl.runtime.values.types import Value

Before = Callable[[Value, Value], Value]


@native("lt", returns="boolean")
def less(a: Value = None, b: Value = None, *_: Value) -> Value:
    """`a < b`"""
    return lt(a, b)


@native("gt", returns="boolean")
def greater(a: Value = None, b: Value = None, *_: Value) -> Value:
    """`a > b`"""
    return lt(b, a)


def sorts_as_in_python(items: list[Value]) -> bool:
    """Whether all are strings, or all are numbers other than NaN."""
    kind = str if items and type(items[0]) is str else float
    return not [x for x in items if type(x) is not kind or x != x]


def _merged(left: list[Value], right: list[Value], before: Before) -> list[Value]:
    merged = []
    i = j = 0
    while i < len(left) and j < len(right):
        if truthy(before(left[i], right[j])):
            merged.append(left[i])
            i += 1
        else:
            merged.append(right[j])
            j += 1
    return merged + left[i:] + right[j:]


def _sorted(items: list[Value], before: Before) -> list[Value]:
    if len(items) < 2:
        return items[:]
    return _merged(_sorted(items[::2], before), _sorted(items[1::2], before), before)


def _order(before: Value, key: Value, user: str) -> Before:
    test = expect_function(before, user) if truthy(before) else less
    if not truthy(key):
        return test
    expect_function(key, user)
    return lambda a, b: test(key(a), key(b))


@native("sort", "_sort", fresh=True)
def sort(xs: Value = None, before: Value = None, key: Value = None, *_: Value) -> Value:
    """The elements in order: by `before(a, b)`, which defaults to `lt`, on `key` of each."""
    items, order = items_of(xs, "sort"), _order(before, key, "sort")
    if (order is less or order is greater) and sorts_as_in_python(items):
        return sorted(items, reverse=order is greater)  # ties cannot be told apart
    return _sorted(items, order)


@native("sortOn", fresh=True)
def sort_on(xs: Value = None, key: Value = None, before: Value = None, *_: Value) -> Value:
    """The elements in the order of `key` of each; `before` defaults to `lt`."""
    return _sorted(items_of(xs, "sortOn"), _order(before, key, "sortOn"))


@native("_merge", fresh=True)
def merge(
    xs: Value = None, ys: Value = None, before: Value = None, key: Value = None, *_: Value
) -> Value:
    """Two sorted arrays as one."""
    return _merged(items_of(xs, "_merge"), items_of(ys, "_merge"), _order(before, key, "_merge"))
