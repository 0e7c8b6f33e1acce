"""lodash's functions that cut up and rearrange arrays."""

from collections.abc import Callable

from pywebppl.runtime.calls import Calls, Plan, Search, planned
from pywebppl.runtime.library.javascript import arrays
from pywebppl.runtime.library.javascript.arrays import flattened
from pywebppl.runtime.library.lists import kept
from pywebppl.runtime.library.lodash.iteratees import (
    Array,
    array_of,
    columns_of,
    iteratee,
    unless_callback,
    values_of,
)
from pywebppl.runtime.numeric.recorded import has_gradient
from pywebppl.runtime.registry import native
from pywebppl.runtime.run import current
from pywebppl.runtime.traits import attributes_of
from pywebppl.runtime.values.convert import to_integer, to_string
from pywebppl.runtime.values.members import index
from pywebppl.runtime.values.operators import le, lt
from pywebppl.runtime.values.types import Value


def _declare_method(name: str, function: Callable[..., Value]) -> None:
    """The method of arrays, with the array as its first argument."""

    def forward(xs: Value = None, *args: Value) -> Value:
        return function(array_of(xs), *args)

    forward.__doc__ = function.__doc__
    same = attributes_of(function)["traits"]
    native(
        name,
        returns=same.returns,
        mutates=same.mutates,
        fresh=same.fresh,
        parametric=same.parametric,
    )(forward)


_declare_method("_.slice", arrays.slice_)
_declare_method("_.nth", arrays.at)
_declare_method("_.join", arrays.join)
_declare_method("_.reverse", arrays.reverse)
_declare_method("_.fill", arrays.fill)
_declare_method("_.lastIndexOf", arrays.last_index_of)
_declare_method("_.flattenDepth", arrays.flat)


@native("_.indexOf", returns="number")
def index_of(xs: Value = None, wanted: Value = None, start: Value = None, *_: Value) -> float:
    """The first position of a value, or -1."""
    return float(arrays.position_of(array_of(xs), wanted, to_integer(start)))


@native("_.head", "_.first", parametric=True)
def head(xs: Value = None, *_: Value) -> Value:
    """The first element."""
    return items[0] if (items := array_of(xs)) else None


@native("_.last", parametric=True)
def last(xs: Value = None, *_: Value) -> Value:
    """The last element."""
    return items[-1] if (items := array_of(xs)) else None


@native("_.tail", fresh=True, parametric=True)
def tail(xs: Value = None, *_: Value) -> Array:
    """All but the first element."""
    return array_of(xs)[1:]


@native("_.initial", fresh=True, parametric=True)
def initial(xs: Value = None, *_: Value) -> Array:
    """All but the last element."""
    return array_of(xs)[:-1]


def _declare_cut(name: str, takes: bool, from_end: bool) -> None:
    def cut(items: Array, count: int) -> Array:
        place = max(len(items) - count, 0) if from_end else count
        return items[place:] if takes is from_end else items[:place]

    def counted(xs: Value = None, count: Value = None, *extra: Value) -> Array:
        return cut(array_of(xs), max(to_integer(unless_callback(count, extra), 1), 0))

    def tested(xs: Value = None, f: Value = None, *_: Value) -> Plan:
        items = array_of(xs)
        columns = [column[:: -1 if from_end else 1] for column in columns_of(items, f)]
        return Search(
            iteratee(f), columns, False, lambda i, _: cut(items, len(items) if i is None else i)
        )

    which = f"{'The' if takes else 'All but the'} {'last' if from_end else 'first'}"
    counted.__doc__ = f"{which} `count` elements."
    tested.__doc__ = f"{which} elements, as far as `f` holds of them."
    native(name, fresh=True, parametric=True)(counted)
    native(f"{name}While", calls=1, fresh=True, parametric=True)(planned(tested))


_declare_cut("_.take", takes=True, from_end=False)
_declare_cut("_.takeRight", takes=True, from_end=True)
_declare_cut("_.drop", takes=False, from_end=False)
_declare_cut("_.dropRight", takes=False, from_end=True)


@native("_.chunk", fresh=True, parametric=True)
def chunk(xs: Value = None, size: Value = None, *extra: Value) -> Array:
    """The elements in consecutive arrays of the given size."""
    items, step = array_of(xs), to_integer(unless_callback(size, extra), 1)
    return [items[i : i + step] for i in range(0, len(items), step)] if step > 0 else []


@native("_.compact", fresh=True, parametric=True)
def compact(xs: Value = None, *_: Value) -> Array:
    """The elements that count as true."""
    return kept(array_of(xs), array_of(xs))


@native("_.concat", fresh=True)
def concat(*parts: Value) -> Array:
    """The arguments in one array; those that are arrays give their elements."""
    return flattened(list(parts), 1)


@native("_.flatten", fresh=True)
def flatten(xs: Value = None, *_: Value) -> Array:
    """The array with each inner array replaced by its elements."""
    return flattened(array_of(xs), 1)


@native("_.flattenDeep", fresh=True)
def flatten_deep(xs: Value = None, *_: Value) -> Array:
    """The array with inner arrays replaced by their elements, at every depth."""
    return flattened(array_of(xs), arrays.ANY_DEPTH)


@native("_.zip", fresh=True, parametric=True)
def zip_(*columns: Value) -> Array:
    """An array of the first elements, one of the second elements, and so on to the longest."""
    lists = [xs for xs in columns if type(xs) is list]
    longest = max([0] + [len(xs) for xs in lists])
    return [[xs[i] if i < len(xs) else None for xs in lists] for i in range(longest)]


@native("_.unzip", fresh=True)
def unzip(rows: Value = None, *_: Value) -> Array:
    """Undoes `_.zip`."""
    return zip_(*array_of(rows))


@native("_.zipWith", fresh=True)
def zip_with(*args: Value) -> Value:
    """The results of the last argument on the corresponding elements of the others."""
    rows = zip_(*args)
    return [args[-1](*row) for row in rows] if args and callable(args[-1]) else rows


@native("_.unzipWith", calls=1, fresh=True)
@planned
def unzip_with(rows: Value = None, f: Value = None, *_: Value) -> Plan:
    """The results of `f` on the first elements of the rows, on the second, and so on."""
    return Calls(f if callable(f) else arrays.array_of, unzip(unzip(rows)), None, 0)


@native("_.zipObject", fresh=True, parametric=True)
def zip_object(names: Value = None, values: Value = None, *_: Value) -> Value:
    """An object with the given names and values."""
    if has_gradient(names) and (recording := current().recording):
        return recording.call(zip_object, (names, values))
    keys, items = array_of(names), values_of(values)
    return {to_string(key): items[i] if i < len(items) else None for i, key in enumerate(keys)}


@native("_.fromPairs", fresh=True, parametric=True)
def from_pairs(pairs: Value = None, *_: Value) -> Value:
    """An object with a property for each `[name, value]`."""
    if (recording := current().recording) and has_gradient(
        [index(p, 0.0) for p in array_of(pairs)]
    ):
        return recording.call(from_pairs, (pairs,))
    return {to_string(index(pair, 0.0)): index(pair, 1.0) for pair in array_of(pairs)}


@native("_.object", fresh=True, parametric=True)
def object_(first: Value = None, values: Value = None, *_: Value) -> Value:
    """`_.fromPairs` of one array, or `_.zipObject` of two."""
    return from_pairs(first) if values is None else zip_object(first, values)


def _declare_sorted_index(name: str, which: str, before: Callable[[Value, Value], Value]) -> None:
    def sorted_index(xs: Value = None, x: Value = None, *_: Value) -> float:
        from bisect import bisect_left

        return float(bisect_left(array_of(xs), True, key=lambda item: not before(item, x)))

    sorted_index.__doc__ = f"The {which} position at which `x` would keep a sorted array in order."
    native(name, returns="number")(sorted_index)


_declare_sorted_index("_.sortedIndex", "first", lt)
_declare_sorted_index("_.sortedLastIndex", "last", le)


@native("_.remove", mutates=True, fresh=True)
def remove(xs: Value = None, f: Value = None, *_: Value) -> Array:
    """Removes the elements of which `f` holds from the array, and gives those."""
    items = array_of(xs)
    tests = Calls(iteratee(f), columns_of(items, f)).direct()
    removed = kept(items, tests)
    current().mutate(items)[:] = kept(items, tests, False)
    return removed
