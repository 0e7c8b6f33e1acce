"""Underscore, for `require('underscore')`: lodash's functions, but for those that differ."""

from math import inf

from pywebppl.runtime.library import lodash  # noqa: F401
from pywebppl.runtime.library.lodash.functions import Wrapping
from pywebppl.runtime.library.lodash.iteratees import array_of, columns_of, iteratee, values_of
from pywebppl.runtime.registry import define, lookup, members, native
from pywebppl.runtime.values.convert import plain, to_integer, truthy
from pywebppl.runtime.values.keys import is_nothing
from pywebppl.runtime.values.members import get
from pywebppl.runtime.values.types import Value, call_on

UNDERSCORE = "$ js.underscore"
_OTHER_NAMES = {
    "collect": "map", "compose": "flowRight", "detect": "find", "extendOwn": "assign",
    "foldl": "reduce", "foldr": "reduceRight", "include": "includes", "inject": "reduce",
    "invoke": "invokeMap", "mapObject": "mapValues", "matcher": "matches", "select": "filter",
    "allKeys": "keysIn", "transpose": "unzip",
}  # fmt: skip

define(UNDERSCORE, Wrapping(UNDERSCORE))
for _name, _function in members("_").items():
    define(f"{UNDERSCORE}.{_name}", _function)
for _name, _same_as in _OTHER_NAMES.items():
    define(f"{UNDERSCORE}.{_name}", lookup(f"_.{_same_as}"))


def _names(*names: str) -> list[str]:
    return [f"{UNDERSCORE}.{name}" for name in names]


def _count(count: Value, extra: tuple[Value, ...]) -> int | None:
    """None if it is left out, or is the position that `_.map` passes."""
    return None if is_nothing(count) or extra else max(to_integer(count), 0)


@native(*_names("first", "head", "take"))
def first(xs: Value = None, count: Value = None, *extra: Value) -> Value:
    size = _count(count, extra)
    return lookup("_.head")(xs) if size is None else array_of(xs)[:size]


@native(*_names("last"))
def last(xs: Value = None, count: Value = None, *extra: Value) -> Value:
    size = _count(count, extra)
    return lookup("_.last")(xs) if size is None else lookup("_.takeRight")(xs, count)


@native(*_names("rest", "tail", "drop"), fresh=True)
def rest(xs: Value = None, count: Value = None, *extra: Value) -> Value:
    return array_of(xs)[1 if is_nothing(count) or extra else to_integer(count) :]


@native(*_names("initial"), fresh=True)
def initial(xs: Value = None, count: Value = None, *extra: Value) -> Value:
    return lookup("_.dropRight")(xs, None if _count(count, extra) is None else count)


@native(*_names("flatten"), fresh=True)
def flatten(xs: Value = None, depth: Value = None, *_: Value) -> Value:
    depth = plain(depth)
    return lookup("_.flattenDepth")(xs, depth if type(depth) is float else 1.0 if depth else inf)


@native(*_names("uniq", "unique"), fresh=True)
def unique(xs: Value = None, is_sorted: Value = None, f: Value = None, *_: Value) -> Value:
    return lookup("_.uniqBy")(xs, f if type(is_sorted) is bool else is_sorted)


@native(*_names("each", "forEach"))
def each(collection: Value = None, f: Value = None, this: Value = None, *_: Value) -> Value:
    for row in zip(*columns_of(collection, f)):
        call_on(iteratee(f), this, *row)
    return collection


@native(*_names("chain"))
def chain(value: Value = None, *_: Value) -> Value:
    return get(lookup(UNDERSCORE)(value), "chain")()


@native(*_names("sample"))
def sample(collection: Value = None, count: Value = None, *extra: Value) -> Value:
    if _count(count, extra) is None:
        return lookup("_.sample")(collection)
    return lookup("_.sampleSize")(collection, count)


@native(*_names("sortedIndex"))
def sorted_index(xs: Value = None, x: Value = None, f: Value = None, *_: Value) -> Value:
    score = iteratee(f)
    return lookup("_.sortedIndex")([score(item) for item in array_of(xs)], score(x))


@native(*_names("result"))
def result(target: Value = None, name: Value = None, default: Value = None, *_: Value) -> Value:
    found = None if is_nothing(target) else get(target, name)
    found = default if found is None else found
    return call_on(found, target) if callable(found) else found


def _declare_extreme(name: str, of_none: float) -> None:
    def extreme(collection: Value = None, f: Value = None, *extra: Value) -> Value:
        is_position = type(f) is float and extra and truthy(extra[0])
        found = lookup(f"_.{name}By")(values_of(collection), None if is_position else f)
        return of_none if found is None else found

    native(*_names(name))(extreme)


def _declare_selection(name: str) -> None:
    def select(record: Value = None, *names: Value) -> Value:
        return lookup(f"_.{name}By" if names and callable(names[0]) else f"_.{name}")(
            record, *names
        )

    native(*_names(name), fresh=True)(select)


_declare_extreme("max", -inf)
_declare_extreme("min", inf)
_declare_selection("pick")
_declare_selection("omit")
