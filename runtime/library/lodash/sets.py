"""lodash's functions on arrays as sets. Each also has a `By` and a `With` form."""

from collections.abc import Callable, Collection, Hashable

from pywebppl.runtime.library.lodash.iteratees import Array, array_of, iteratee
from pywebppl.runtime.registry import native
from pywebppl.runtime.run import current
from pywebppl.runtime.values.convert import truthy
from pywebppl.runtime.values.keys import identity
from pywebppl.runtime.values.types import Function, Value

Mark = Callable[[Value], Hashable]
"""Gives equal marks to the elements that count as the same."""
FEW = 6  # marks that are quicker to search than to hash


def _marks_by(f: Value) -> Mark:
    function, results = iteratee(f), []

    def mark(item: Value) -> Hashable:
        results.append(function(item))  # kept alive, or a later object might get its identity
        return identity(results[-1])

    return mark


def _marks_with(same: Function) -> Mark:
    seen: Array = []

    def mark(item: Value) -> Hashable:
        for i, other in enumerate(seen):
            if truthy(same(item, other)):
                return i
        seen.append(item)
        return len(seen) - 1

    return mark


def _distinct(items: Array, mark: Mark) -> dict[Hashable, Value]:
    found: dict[Hashable, Value] = {}
    for item in items:
        if (name := mark(item)) not in found:
            found[name] = item
    return found


def _union(arrays: Array, mark: Mark) -> Array:
    items = [item for xs in arrays if type(xs) is list for item in xs]
    return list(_distinct(items, mark).values())


def _uniq(arrays: Array, mark: Mark) -> Array:
    return list(_distinct(array_of(arrays[0]), mark).values())


def _intersection(arrays: Array, mark: Mark) -> Array:
    sets = [_distinct(xs if type(xs) is list else [], mark) for xs in arrays]
    first, marks = sets[0], list(sets[0])
    for other in sets[1:]:
        marks = [key for key in marks if key in other]
    return [first[key] for key in marks]


def _difference(arrays: Array, mark: Mark) -> Array:
    unwanted: Collection[Hashable] = [mark(x) for xs in arrays[1:] if type(xs) is list for x in xs]
    if len(unwanted) > FEW:
        unwanted = set(unwanted)
    return [x for x in arrays[0] if mark(x) not in unwanted] if type(arrays[0]) is list else []


def _xor(arrays: Array, mark: Mark) -> Array:
    sets = [_distinct(xs, mark) for xs in arrays if type(xs) is list]
    return [x for own in sets for key, x in own.items() if sum([key in s for s in sets]) == 1]


def _declare(name: str, what: str, operation: Callable[[Array, Mark], Array]) -> None:
    def plain_form(first: Value = None, *others: Value) -> Array:
        return operation([first, *others], identity)

    def by_form(first: Value = None, *others: Value) -> Array:
        if others and (name == "uniq" or type(others[-1]) is not list):
            return operation([first, *others[:-1]], _marks_by(others[-1]))
        return plain_form(first, *others)

    def with_form(first: Value = None, *others: Value) -> Array:
        if others and callable(others[-1]):
            return operation([first, *others[:-1]], _marks_with(others[-1]))
        return plain_form(first, *others)

    plain_form.__doc__ = f"{what}."
    by_form.__doc__ = f"`_.{name}`, comparing what the last argument gives for each element."
    with_form.__doc__ = f"`_.{name}`, where the last argument says whether two elements are equal."
    for suffix, form in ("", plain_form), ("By", by_form), ("With", with_form):
        native(f"_.{name}{suffix}", fresh=True)(form)


_declare("uniq", "The elements without repeats", _uniq)
_declare("union", "The elements of any of the arrays, without repeats", _union)
_declare("intersection", "The elements of all of the arrays, without repeats", _intersection)
_declare(
    "difference", "The elements of the first array that are in none of the others", _difference
)
_declare("xor", "The elements of exactly one of the arrays, without repeats", _xor)


@native("_.sortedUniq", "_.unique", fresh=True)
def sorted_uniq(xs: Value = None, *_: Value) -> Array:
    """The same as `_.uniq`."""
    return _uniq([xs], identity)


@native("_.without", fresh=True)
def without(xs: Value = None, *unwanted: Value) -> Array:
    """The elements that are none of the other arguments."""
    return _difference([xs, list(unwanted)], identity)


@native("_.pullAll", mutates=True)
def pull_all(xs: Value = None, unwanted: Value = None, *_: Value) -> Value:
    """Removes the elements of the second array from the first, and gives that."""
    if type(xs) is list:
        xs = current().mutate(xs)
        xs[:] = _difference([xs, unwanted], identity)
    return xs


@native("_.pull", mutates=True)
def pull(xs: Value = None, *unwanted: Value) -> Value:
    """Removes the other arguments from the array, and gives it."""
    return pull_all(xs, list(unwanted))
