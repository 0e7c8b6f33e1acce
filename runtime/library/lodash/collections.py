"""lodash's functions on the values of an array, object or string."""

from collections.abc import Callable
from functools import cmp_to_key, partial

from pywebppl.runtime.calls import Plan, planned
from pywebppl.runtime.library.javascript import arrays, strings
from pywebppl.runtime.library.javascript.arrays import ANY_DEPTH, flattened, position_of
from pywebppl.runtime.library.javascript.chance import untracked
from pywebppl.runtime.library.lists import kept
from pywebppl.runtime.library.lodash.iteratees import (
    Array,
    at_path,
    by,
    columns_of,
    iteratee,
    over,
    values_of,
)
from pywebppl.runtime.library.sorting import sorts_as_in_python
from pywebppl.runtime.numeric.noise import Noise
from pywebppl.runtime.numeric.recorded import Recorded
from pywebppl.runtime.registry import native
from pywebppl.runtime.values.convert import by_type, plain, to_integer, to_string
from pywebppl.runtime.values.literals import own_fields, record_of
from pywebppl.runtime.values.members import invoke
from pywebppl.runtime.values.operators import lt
from pywebppl.runtime.values.types import NULL, Value

Finish = Callable[[Array, Array], Value]


def _declare_over(names: str, doc: str, finish: Finish, parametric: bool = True) -> None:
    def plan(collection: Value = None, f: Value = None, *_: Value) -> Plan:
        return over(collection, f, finish)

    plan.__doc__ = doc
    native(*names.split(), calls=1, fresh=True, parametric=parametric)(planned(plan))


_declare_over("_.map _.pluck", "The results of `f(value, key)`.", lambda _, results: results)
_declare_over("_.filter _.where", "The values of which `f` holds.", kept)
_declare_over("_.reject", "The values of which `f` fails.", lambda xs, ts: kept(xs, ts, False))
_declare_over("_.flatMap", "`_.map`, then `_.flatten`.", lambda _, new: flattened(new, 1), False)
_declare_over(
    "_.flatMapDeep",
    "`_.map`, then `_.flattenDeep`.",
    lambda _, new: flattened(new, ANY_DEPTH),
    False,
)


def _declare_by(names: str, doc: str, finish: Finish) -> None:
    def plan(collection: Value = None, f: Value = None, *_: Value) -> Plan:
        return by(values_of(collection), f, finish)

    plan.__doc__ = doc
    native(*names.split(), calls=1, fresh=True, parametric=True)(planned(plan))


def _grouped(items: Array, keys: Array) -> dict[str, Array]:
    groups: dict[str, Array] = {}
    for item, key in zip(items, keys):
        if (group := groups.get(name := to_string(key))) is None:
            group = groups[name] = []
        group.append(item)
    return groups


def _counted(_: Array, keys: Array) -> dict[str, float]:
    counts: dict[str, float] = {}
    for key in keys:
        name = to_string(key)
        counts[name] = counts.get(name, 0.0) + 1.0
    return counts


_declare_by("_.groupBy", "An object with the values for each result of `f`.", _grouped)
_declare_by("_.countBy", "An object with the number of values for each result of `f`.", _counted)
_declare_by(
    "_.keyBy _.indexBy",
    "An object with the last value for each result of `f`.",
    lambda items, keys: record_of(map(to_string, keys), items),
)
_declare_by(
    "_.partition",
    "Two arrays: the values of which `f` holds, and the others.",
    lambda items, tests: [kept(items, tests), kept(items, tests, False)],
)


def _declare_search(name: str, doc: str, until: bool, backwards: bool, gives: str) -> None:
    def plan(collection: Value = None, f: Value = None, start: Value = None, *_: Value) -> Plan:
        columns = columns_of(collection, f)
        if start is None or gives == "truth":
            return arrays.searching(iteratee(f), columns, until, backwards, gives)
        first = arrays.bounds(start, None).indices(len(columns[0]))[0]
        part = slice(first + 1) if backwards else slice(first, None)
        return arrays.searching(iteratee(f), columns, until, backwards, gives, part)

    plan.__doc__ = doc
    older = {"some": ["_.any"], "every": ["_.all"], "find": ["_.findWhere"]}.get(name, [])
    native(f"_.{name}", *older, calls=1, parametric=True)(planned(plan))


for _name, _search in arrays.SEARCHES.items():
    _declare_search(_name, *_search)


@native("_.forEach", "_.each", "_.forOwn", "_.forIn")
def for_each(collection: Value = None, f: Value = None, *_: Value) -> Value:
    """Calls `f(value, key)` on each value until it gives false, and gives the collection."""
    function = iteratee(f)
    for row in zip(*columns_of(collection, f)):
        if by_type(function(*row)) is False:
            break
    return collection


@native("_.reduce", calls=1, parametric=True)
@planned
def reduce(collection: Value = None, f: Value = None, *start: Value) -> Plan:
    """Folds `f(total, value, key)` over the values, from the first."""
    return arrays.folding(iteratee(f), columns_of(collection, f), start, 1)


@native("_.reduceRight", calls=1, parametric=True)
@planned
def reduce_right(collection: Value = None, f: Value = None, *start: Value) -> Plan:
    """Folds `f(total, value, key)` over the values, from the last."""
    return arrays.folding(iteratee(f), columns_of(collection, f), start, -1)


@native("_.includes", "_.contains", returns="boolean")
def includes(collection: Value = None, x: Value = None, start: Value = None, *_: Value) -> bool:
    """Whether `x` is one of the values, or part of the string."""
    if type(collection) is not list and type(collection := plain(collection)) is str:
        first = arrays.bounds(start, None).indices(len(collection))[0]
        return strings.includes(collection, x, float(first))
    return position_of(values_of(collection), x, to_integer(start)) >= 0


@native("_.size", returns="number", parametric=True)
def size(collection: Value = None, *_: Value) -> float:
    """The number of values."""
    listed = type(collection) is list or type(collection) is str
    return float(len(collection if listed else own_fields(collection)))


@native("_.toArray", fresh=True, parametric=True)
def to_array(collection: Value = None, *_: Value) -> Array:
    """The values, as an array."""
    return list(collection if type(collection) is str else values_of(collection))


@native("_.invokeMap", fresh=True)
def invoke_map(collection: Value = None, name: Value = None, *args: Value) -> Array:
    """The results of calling the named method on each value."""
    return [invoke(item, to_string(name), *args) for item in values_of(collection)]


def _compare(a: Value, b: Value) -> int:
    """Ascending, with null, undefined and NaN last, in that order."""
    late_a, late_b = [3 if x != x else 2 if x is None else x is NULL for x in (a, b)]
    return late_a - late_b if late_a or late_b else int(lt(b, a) - lt(a, b))


def _sort_key(value: Value) -> Value:
    return value if type(value) is Recorded else plain(value)


def _ordered(collection: Value, criteria: Array, directions: Array) -> Array:
    items = values_of(collection)
    order = list(range(len(items)))
    functions = [
        partial(at_path, path=f) if type(f) is list else iteratee(f) for f in criteria or [None]
    ]
    every_key = [_sort_key(function(item)) for item in items for function in functions]
    for i in reversed(range(len(functions))):
        keys = every_key[i :: len(functions)]
        if not sorts_as_in_python(keys):
            keys = list(map(cmp_to_key(_compare), keys))
        order.sort(key=keys.__getitem__, reverse=directions[i : i + 1] == ["desc"])
    return [items[i] for i in order]


@native("_.sortBy", fresh=True)
def sort_by(collection: Value = None, *criteria: Value) -> Array:
    """The values in ascending order of one or more functions of them; ties keep their order."""
    if len(criteria) == 2 and type(criteria[0]) is float and type(criteria[1]) is list:
        criteria = ()  # called as another function's callback, with a position and an array
    return _ordered(collection, flattened(list(criteria), 1), [])


@native("_.orderBy", fresh=True)
def order_by(collection: Value = None, fs: Value = None, ways: Value = None, *_: Value) -> Array:
    """Like `_.sortBy`, with `'asc'` or `'desc'` for each function."""
    return _ordered(collection, flattened([fs], 1), flattened([ways], 1))


def _some_of(items: Array, size: int, noise: Noise) -> Array:
    """The first steps of a Fisher-Yates shuffle."""
    items = items[:]
    for i in range(size):
        other = i + int(noise.uniform() * (len(items) - i))
        items[i], items[other] = items[other], items[i]
    return items[:size]


@native("_.shuffle", fresh=True)
def shuffle(collection: Value = None, *_: Value) -> Array:
    """The values in a random order that inference does not see."""
    items = values_of(collection)
    return _some_of(items, len(items), untracked("_.shuffle", "uniformDraw"))


@native("_.sample")
def sample(collection: Value = None, *_: Value) -> Value:
    """One value, by a random draw that inference does not see; see `uniformDraw`."""
    items = values_of(collection)
    if not items:
        return None
    return items[int(untracked("_.sample", "uniformDraw").uniform() * len(items))]


@native("_.sampleSize", fresh=True)
def sample_size(collection: Value = None, count: Value = None, *_: Value) -> Array:
    """So many values without replacement, by draws that inference does not see."""
    items = values_of(collection)
    size = max(0, min(to_integer(count, 1), len(items)))
    return _some_of(items, size, untracked("_.sampleSize", "uniformDraw"))
