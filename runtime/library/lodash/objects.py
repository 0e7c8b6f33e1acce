"""lodash's functions on objects."""

from collections.abc import Callable

from pywebppl.runtime.calls import Calls, Plan, Search, planned
from pywebppl.runtime.library.javascript.arrays import flattened
from pywebppl.runtime.library.javascript.objects import has_own, set_fields
from pywebppl.runtime.library.lists import kept
from pywebppl.runtime.library.lodash.iteratees import (
    Array,
    at_path,
    has_member,
    iteratee,
    reaches,
    steps,
)
from pywebppl.runtime.registry import native
from pywebppl.runtime.values import members
from pywebppl.runtime.values.convert import to_string
from pywebppl.runtime.values.keys import is_nothing, snapshot
from pywebppl.runtime.values.literals import join_objects, own_entries, own_fields, record_of
from pywebppl.runtime.values.types import NULL, Value, is_index, own_keys


def _is_container(value: Value) -> bool:
    return type(value) is dict or type(value) is list


@native("_.keys", "_.keysIn", fresh=True, parametric=True)
def keys(record: Value = None, *_: Value) -> Value:
    """The names of an object's properties."""
    return own_keys(own_fields(record))


@native("_.values", "_.valuesIn", fresh=True, parametric=True)
def values(record: Value = None, *_: Value) -> Value:
    """The values of an object's properties."""
    return own_entries(record)[1]


@native("_.toPairs", "_.entries", "_.pairs", fresh=True, parametric=True)
def to_pairs(record: Value = None, *_: Value) -> Value:
    """`[name, value]` for each of an object's properties."""
    names, items = own_entries(record)
    return [[name, item] for name, item in zip(names, items)]


@native("_.get")
def get(record: Value = None, path: Value = None, default: Value = None, *_: Value) -> Value:
    """The value at a path such as `'a.b[0]'`, or the default if that is undefined."""
    found = at_path(record, path)
    return default if found is None else found


@native("_.at", fresh=True)
def at(record: Value = None, *paths: Value) -> Value:
    """The values at several paths."""
    return [at_path(record, path) for path in flattened(list(paths), 1)]


@native("_.has", returns="boolean", parametric=True)
def has(record: Value = None, path: Value = None, *_: Value) -> bool:
    """Whether the object has a property at a path."""
    if type(record) is dict and type(path) is str and (path in record or path.isidentifier()):
        return path in record
    return reaches(record, path, has_own)


@native("_.hasIn", returns="boolean")
def has_in(record: Value = None, path: Value = None, *_: Value) -> bool:
    """Like `_.has`, counting methods too."""
    return reaches(record, path, has_member)


@native("_.assign", "_.extend", "_.assignIn", mutates=True, parametric=True)
def assign(target: Value = None, *sources: Value) -> Value:
    """Copies the properties of the other arguments into the first, and gives it."""
    fields = join_objects(*sources)
    return fields if target is None or target is NULL else set_fields(target, fields, "_.assign")


@native("_.defaults", mutates=True)
def defaults(target: Value = None, *sources: Value) -> Value:
    """Fills the undefined properties of the first argument from the others, and gives it."""
    present = own_fields(target)
    missing: dict[str, Value] = {}
    for source in sources:
        for name, value in own_fields(source).items():
            if present.get(name) is None and missing.get(name) is None:
                missing[name] = value
    return assign(target, missing)


def _merged(target: Value, sources: Array, made: bool, overrides: bool) -> Value:
    """What the merge itself `made` is not outer state, so that is rebuilt, with no effect."""
    present = own_fields(target)
    changes: dict[str, Value] = {}
    for source in sources:
        for name, new in own_fields(source).items():
            old = changes.get(name, present.get(name))
            if _is_container(new) and (type(old) is type(new) or type(old) is list):
                if made or name in changes:
                    changes[name] = _merged(old, [new], True, overrides)
                else:
                    _merged(old, [new], False, overrides)
            elif old is None or (overrides and new is not None):
                changes[name] = snapshot(new)
    if not made:
        return assign(target, changes)
    if type(target) is dict:
        return target | changes
    return [x for name, x in (present | changes).items() if is_index(name)]


@native("_.merge", mutates=True)
def merge(target: Value = None, *sources: Value) -> Value:
    """Like `_.assign`, but merges inner arrays and objects too, and skips undefined values."""
    return _merged(target, list(sources), False, True)


@native("_.defaultsDeep", mutates=True)
def defaults_deep(target: Value = None, *sources: Value) -> Value:
    """Like `_.defaults`, in inner objects too."""
    return _merged(target, list(sources), False, False)


def _nested(names: tuple[str, ...], value: Value) -> Value:
    for name in reversed(names):
        value = [None] * int(name) + [value] if is_index(name) else {name: value}
    return value


@native("_.set", mutates=True)
def set_(target: Value = None, path: Value = None, value: Value = None, *_: Value) -> Value:
    """Sets the value at a path, making the arrays and objects on the way, and gives the object."""
    names = steps(path, target)
    if not names or is_nothing(target):
        return target
    inner = members.get(target, names[0])
    if len(names) > 1 and _is_container(inner):
        set_(inner, list(names[1:]), value)
        return target
    return set_fields(target, {names[0]: _nested(names[1:], value)}, "_.set")


@native("_.update", mutates=True)
def update(target: Value = None, path: Value = None, f: Value = None, *_: Value) -> Value:
    """`_.set`, with `f` of the value that is there."""
    return set_(target, path, iteratee(f)(at_path(target, path)))


@native("_.pick", fresh=True)
def pick(record: Value = None, *paths: Value) -> Value:
    """A new object with only the given properties."""
    picked: dict[str, Value] = {}
    for path in flattened(list(paths), 1):
        if type(record) is dict and type(path) is str and path in record:
            picked[path] = record[path]
        elif has_in(record, path):
            first, *inner = steps(path, record)
            value = _nested(tuple(inner), at_path(record, path))
            if inner:
                picked = _merged(picked, [{first: value}], True, True)
            else:
                picked[first] = value
    return picked


def _without(value: Value, names: tuple[str, ...]) -> Value:
    if type(value) is not dict or not names or names[0] not in value:
        return value
    if len(names) > 1:
        return value | {names[0]: _without(value[names[0]], names[1:])}
    return {name: item for name, item in value.items() if name != names[0]}


@native("_.omit", fresh=True)
def omit(record: Value = None, *paths: Value) -> Value:
    """A new object without the given properties."""
    left = join_objects(record)
    for path in flattened(list(paths), 1):
        left = _without(left, steps(path, record))
    return left


def _declare_each(name: str, doc: str, made: Callable[[Array, Array, Array], Value]) -> None:
    def plan(record: Value = None, f: Value = None, *_: Value) -> Plan:
        names, items = own_entries(record)
        columns = items, names, [record] * len(names)
        return Calls(iteratee(f), columns, lambda new: made(names, items, new))

    plan.__doc__ = doc
    native(name, calls=1, fresh=True, parametric=True)(planned(plan))


_declare_each(
    "_.mapValues",
    "An object with the same keys, and `f(value, key)` for each value.",
    lambda names, _, new: record_of(names, new),
)
_declare_each(
    "_.mapKeys",
    "An object with the same values, and `f(value, key)` for each key.",
    lambda _, items, new: record_of(map(to_string, new), items),
)
_declare_each(
    "_.pickBy",
    "An object with the properties of which `f(value, key)` holds.",
    lambda names, items, tests: record_of(kept(names, tests), kept(items, tests)),
)
_declare_each(
    "_.omitBy",
    "An object without the properties of which `f(value, key)` holds.",
    lambda names, items, tests: record_of(kept(names, tests, False), kept(items, tests, False)),
)


@native("_.findKey", calls=1, parametric=True)
@planned
def find_key(record: Value = None, f: Value = None, *_: Value) -> Plan:
    """The first key for which `f(value, key)` holds."""
    names, items = own_entries(record)
    return Search(iteratee(f), (items, names), True, lambda i, _: None if i is None else names[i])


@native("_.invert", fresh=True)
def invert(record: Value = None, *_: Value) -> Value:
    """An object with the keys and values exchanged."""
    return {to_string(value): name for name, value in to_pairs(record)}


@native("_.invertBy", fresh=True)
def invert_by(record: Value = None, f: Value = None, *_: Value) -> Value:
    """An object with an array of keys for each result of `f` on the values."""
    function, groups = iteratee(f), dict[str, Array]()
    for name, value in to_pairs(record):
        groups.setdefault(to_string(function(value)), []).append(name)
    return groups
