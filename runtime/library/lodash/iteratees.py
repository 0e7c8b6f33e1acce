"""Property paths, and lodash's shorthands for functions."""

import re
from collections.abc import Callable

from pywebppl.runtime.calls import Calls, Plan
from pywebppl.runtime.library.javascript.arrays import callback_columns
from pywebppl.runtime.library.javascript.objects import has_own
from pywebppl.runtime.library.lodash.row_index import candidates
from pywebppl.runtime.numeric.primitives import Symbolic
from pywebppl.runtime.recent import Recent
from pywebppl.runtime.run import current
from pywebppl.runtime.traits import attributes_of
from pywebppl.runtime.values.convert import plain, to_string
from pywebppl.runtime.values.keys import deep_equal, is_nothing, key
from pywebppl.runtime.values.literals import own_entries
from pywebppl.runtime.values.members import get, index
from pywebppl.runtime.values.types import Function, Value, code_units

Array = list[Value]
LONG = 16
_SIMPLE = frozenset({str, float, bool})


def array_of(value: Value) -> Array:
    """lodash takes a string as an array of characters, and anything else as an empty array."""
    if type(value) is list:
        return value
    return list(code_units(value)) if type(value := plain(value)) is str else []


def unless_callback(option: Value, extra: tuple[Value, ...]) -> Value:
    """In `_.map(rows, _.take)` the second argument is a position, as the array after it shows."""
    return None if extra and type(extra[0]) is list else option


def values_of(collection: Value) -> Array:
    if type(collection) is list or type(collection) is str:
        return array_of(collection)
    return own_entries(collection)[1]


def _steps(path: str) -> tuple[str, ...]:
    if "." not in path and "[" not in path:
        return (path,)
    parts = re.findall(r"""\[(["'])(.*?)\1\]|([^.\[\]]+)""", path)
    return tuple([quoted or bare for _, quoted, bare in parts]) or (path,)


_STEPS = Recent(_steps)


def steps(path: Value, within: Value = None) -> tuple[str, ...]:
    """The names in `'a.b[0]'` or `['a', 'b', 0]`. A key of `within` is one name, dots or not."""
    if type(path) is list:
        return tuple([to_string(name) for name in path])
    name = to_string(path)
    if type(path) is not str or (type(within) is dict and name in within):
        return (name,)
    return _STEPS[name]


def at_path(value: Value, path: Value) -> Value:
    if type(value) is dict and type(path) is str:
        if (found := value.get(path)) is not None or path in value:
            return found
    if type(value) is list and type(path) is float:
        return index(value, path)
    names = steps(path, value)
    for name in names:
        if is_nothing(value):
            return None
        value = get(value, name)
    return value if names else None


def reaches(record: Value, path: Value, has: Callable[[Value, str], bool]) -> bool:
    names = steps(path, record)
    for name in names:
        if is_nothing(record) or not has(plain(record), name):
            return False
        record = get(record, name)
    return bool(names)


def has_member(record: Value, name: str) -> bool:
    return has_own(record, name) or get(record, name) is not None


def is_match(value: Value, pattern: Value) -> bool:
    """Whether the value has all that the pattern has."""
    if type(value) is type(pattern) is dict:
        for name in pattern:
            found, wanted = value.get(name), pattern[name]
            if type(found) is type(wanted) in _SIMPLE and wanted == wanted:
                if found != wanted:
                    return False
            elif name not in value or not is_match(found, wanted):
                return False
        return True
    if isinstance(value, Symbolic) or isinstance(pattern, Symbolic):
        return is_match(plain(value), plain(pattern))
    if type(pattern) is list and type(value) is list:
        unused = value[:]
        for wanted in pattern:
            found = next((i for i, item in enumerate(unused) if is_match(item, wanted)), None)
            if found is None:
                return False
            del unused[found]
        return True
    if type(pattern) is not dict:
        return type(pattern) is not list and deep_equal(value, pattern)
    return not pattern


def iteratee(f: Value) -> Function:
    """A function as it is; else the identity, a pattern, `[path, pattern]` or a path."""
    if callable(f):
        return f  # type: ignore[no-any-return]
    if f is None or is_nothing(f := plain(f)):
        return _identity
    function = _standing_for(f)
    function.__dict__ = {"shorthand": f}  # for staging; quicker than `attributes_of`
    return function


def _identity(x: Value = None, *_: Value) -> Value:
    return x


attributes_of(_identity)["shorthand"] = None


def _standing_for(f: Value) -> Function:
    if type(f) is dict:
        return lambda x=None, *_: is_match(x, f)
    if type(f) is list:
        path, pattern, *_ = *f, None, None
        if pattern is None:  # a property that is missing does not match
            return lambda x=None, *_: at_path(x, path) is None and reaches(x, path, has_member)
        return lambda x=None, *_: is_match(at_path(x, path), pattern)
    return lambda x=None, *_: at_path(x, f)


def columns_of(collection: Value, f: Value) -> tuple[Array, ...]:
    """The values, and for a real function their keys and the collection too."""
    if not callable(f):
        return (values_of(collection),)
    if type(collection) is list or type(collection) is str:
        return callback_columns(array_of(collection))
    names, values = own_entries(collection)
    return values, names, [collection] * len(names)


class _Query(Calls):
    """Models ask the same of their data in every execution, as in `_.filter(rows, {item: 3})`."""

    __slots__ = ("pattern", "purpose", "table")

    def __init__(self, rows: Array, pattern: Value, finish: Callable[[Array, Array], Value]):
        super().__init__(iteratee(pattern), (rows,), lambda tests: finish(rows, tests))
        self.table, self.pattern, self.purpose = rows, pattern, finish

    def direct(self) -> Value:
        run, rows, pattern = current(), self.table, self.pattern
        if not _SIMPLE.issuperset(map(type, pattern.values())):
            return self._search(rows)
        name = _Query, id(rows), self.purpose, key(pattern)
        if (known := run.derived.get(name)) is not None:
            return known[:]
        result = self._search(rows)
        run.derive(name, result[:], rows, len(result) + 1)
        return result

    def _search(self, rows: Array) -> Value:
        tests = [False] * len(rows)
        for position in candidates(rows, self.pattern):
            tests[position] = is_match(rows[position], self.pattern)
        return self.purpose(rows, tests)


def over(collection: Value, f: Value, finish: Callable[[Array, Array], Value]) -> Plan:
    """Calls `f(value, key, collection)` throughout, then gives `finish(values, results)`."""
    columns = columns_of(collection, f)
    if type(f) is dict and type(collection) is list and len(collection) > LONG:
        return _Query(collection, f, finish)
    return Calls(iteratee(f), columns, lambda results: finish(columns[0], results))


def by(items: Array, f: Value, finish: Callable[[Array, Array], Value]) -> Plan:
    """Like `over`, for the functions that pass `f` the value alone."""
    return Calls(iteratee(f), (items,), lambda results: finish(items, results))
