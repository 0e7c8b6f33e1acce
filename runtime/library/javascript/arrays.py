"""`Array` and the methods of arrays."""

from collections.abc import Callable
from functools import cmp_to_key

from pywebppl.runtime.calls import (
    Calls,
    Columns,
    Fold,
    Plan,
    Search,
    expect_function,
    planned,
    row_of,
)
from pywebppl.runtime.errors import WebPPLError
from pywebppl.runtime.library.javascript.objects import Prototype, with_receiver
from pywebppl.runtime.library.lists import count_of, kept, positions
from pywebppl.runtime.registry import define, method, native
from pywebppl.runtime.run import current
from pywebppl.runtime.values.convert import (
    plain,
    to_integer,
    to_number,
    to_string,
    truthy,
)
from pywebppl.runtime.values.keys import OWN_KEYS, identity, is_nothing
from pywebppl.runtime.values.members import get, index
from pywebppl.runtime.values.operators import strict_eq
from pywebppl.runtime.values.pending import deferrable
from pywebppl.runtime.values.types import Host, Value, code_points

Array = list[Value]
_WHOLE = slice(None)
ANY_DEPTH = 10**9  # for `flattened`

define("Array.prototype", Prototype([]))


def bounds(start: Value, end: Value) -> slice:
    """Python counts negative positions from the end, and clamps them, just as JavaScript does."""
    return slice(to_integer(start), None if end is None else to_integer(end))


def callback_columns(items: Array) -> tuple[Array, Array, Array]:
    """What JavaScript hands a callback: the element, its position and the whole array."""
    return items, positions(len(items)), [items] * len(items)


def flattened(items: Array, depth: int) -> Array:
    flat: Array = []
    for item in items:
        if type(item) is list and depth > 0:
            flat += item if depth == 1 else flattened(item, depth - 1)
        else:
            flat.append(item)
    return flat


def position_of(items: Array, wanted: Value, start: int = 0) -> int:
    """The first position of an element that is `wanted`, counting NaN as itself, or -1."""
    if type(wanted) in OWN_KEYS and wanted == wanted:
        if wanted not in items:
            return -1
        # Python's search is JavaScript's, except that it takes true for 1.
        if not start and type(items[found := items.index(wanted)]) is not bool:
            return found
    if start < 0:
        start = max(start + len(items), 0)
    if (type(wanted) is list or type(wanted) is dict) and (run := current()).compared is None:
        if not run.barrier:  # so nothing needs to know which objects are compared
            run.compare_identities()
            for i in range(start, len(items)):
                if items[i] is wanted:
                    return i
            return -1
    mark = identity(wanted)
    for i in range(start, len(items)):
        if identity(items[i]) == mark:
            return i
    return -1


@native("Array", fresh=True)
def array(*items: Value) -> Array:
    """An array of the arguments, or of so many undefined elements if given one number."""
    if len(items) == 1 and type(plain(items[0])) is float:
        return [None] * count_of(items[0], "Array")
    return list(items)


@native("Array.of", fresh=True, parametric=True)
def array_of(*items: Value) -> Array:
    """An array of the arguments."""
    return list(items)


@native("Array.isArray", returns="boolean", true_of=["list"])
def is_array(value: Value = None, *_: Value) -> bool:
    """Whether the value is an array."""
    return type(value) is list


@native("Array.from", calls=1, fresh=True)
@planned
def array_from(source: Value = None, f: Value = None, *_: Value) -> Plan:
    """The elements of an array, string or `{length: n}`, each through `f(x, i)` if given."""
    if isinstance(source, Host) and (elements := source.elements()) is not None:
        source = list(elements)
    if type(source) is not list and type(source) is not str:
        size = count_of(get(source, "length") or 0.0, "Array.from")
        source = [index(source, i) for i in positions(size)]
    f = (lambda x, _: x) if f is None else expect_function(f, "Array.from")
    return Calls(f, (list(source), positions(len(source))))


@method(list, "concat", fresh=True)
def concat(items: Array, *others: Value) -> Array:
    """The array followed by the arguments; those that are arrays give their elements."""
    if len(others) == 1 and type(others[0]) is list:
        return items + others[0]
    joined = items[:]
    for other in others:
        joined += other if type(other) is list else (other,)
    return joined


@method(list, "slice", fresh=True, parametric=True)
def slice_(items: Array, start: Value = None, end: Value = None, *_: Value) -> Array:
    """The elements from `start` up to `end`; negative positions count from the end."""
    return items[to_integer(start) : to_integer(end, len(items))]


@method(list, "at", parametric=True)
def at(items: Array, position: Value = None, *_: Value) -> Value:
    """The element at a position, which counts from the end if negative."""
    i = to_integer(position)
    return items[i] if -len(items) <= i < len(items) else None


@method(list, "join", returns="string")
@deferrable
def join(items: Array, separator: Value = None, *_: Value) -> str:
    """The elements as one string, with commas or the given separator between them."""
    texts = [x if type(x) is str else "" if is_nothing(x) else to_string(x) for x in items]
    return code_points(("," if separator is None else to_string(separator)).join(texts))


@method(list, "indexOf", returns="number")
def index_of(items: Array, wanted: Value = None, start: Value = None, *_: Value) -> float:
    """The first position of a value, or -1."""
    first = 0 if start is None else to_integer(start)
    return -1.0 if wanted != wanted else float(position_of(items, wanted, first))


@method(list, "lastIndexOf", returns="number")
def last_index_of(items: Array, wanted: Value = None, start: Value = None, *_: Value) -> float:
    """The last position of a value, or -1."""
    last = to_integer(start, -1)
    for i in range(last + len(items) if last < 0 else min(last, len(items) - 1), -1, -1):
        if strict_eq(items[i], wanted):
            return float(i)
    return -1.0


@method(list, "includes", returns="boolean")
def includes(items: Array, wanted: Value = None, start: Value = None, *_: Value) -> bool:
    """Whether a value is one of the elements."""
    return position_of(items, wanted, to_integer(start)) >= 0


@method(list, "keys", fresh=True)
def keys(items: Array, *_: Value) -> Array:
    """The positions, as an array."""
    return positions(len(items))


@method(list, "entries", fresh=True)
def entries(items: Array, *_: Value) -> Array:
    """An array of `[position, element]` for each element."""
    return [[float(i), item] for i, item in enumerate(items)]


@method(list, "flat", fresh=True)
def flat(items: Array, depth: Value = None, *_: Value) -> Array:
    """The array with inner arrays replaced by their elements, to a depth of 1 by default."""
    return flattened(items, to_integer(depth, 1))


@method(list, "push", mutates=True, parametric=True, returns="number")
def push(items: Array, *new: Value) -> float:
    """Adds elements at the end, and gives the new length."""
    items = current().mutate(items)
    for item in new:
        items.append(item)
    return float(len(items))


@method(list, "unshift", mutates=True, parametric=True, returns="number")
def unshift(items: Array, *new: Value) -> float:
    """Adds elements at the front, and gives the new length."""
    items = current().mutate(items)
    items[:0] = new
    return float(len(items))


@method(list, "pop", mutates=True, parametric=True)
def pop(items: Array, *_: Value) -> Value:
    """Removes the last element, and gives it."""
    return current().mutate(items).pop() if items else None


@method(list, "shift", mutates=True, parametric=True)
def shift(items: Array, *_: Value) -> Value:
    """Removes the first element, and gives it."""
    return current().mutate(items).pop(0) if items else None


@method(list, "splice", mutates=True, fresh=True, parametric=True)
def splice(items: Array, *args: Value) -> Array:
    """`splice(start, count, ...new)` replaces elements, and gives those that it removed."""
    if not args:
        return []
    start = bounds(args[0], None).indices(len(items))[0]
    end = start + max(to_integer(args[1]), 0) if len(args) > 1 else len(items)
    removed = items[start:end]
    current().mutate(items)[start:end] = args[2:]
    return removed


@method(list, "reverse", mutates=True, parametric=True)
def reverse(items: Array, *_: Value) -> Value:
    """Reverses the array in place, and gives it."""
    items = current().mutate(items)
    items.reverse()
    return items


@method(list, "toReversed", fresh=True, parametric=True)
def to_reversed(items: Array, *_: Value) -> Array:
    """A reversed copy."""
    return items[::-1]


@method(list, "fill", mutates=True, parametric=True)
def fill(items: Array, x: Value = None, start: Value = None, end: Value = None, *_: Value) -> Value:
    """Sets the elements from `start` up to `end` to a value, and gives the array."""
    part = bounds(start, end)
    items = current().mutate(items)
    items[part] = [x] * len(items[part])
    return items


@method(list, "toSorted", fresh=True)
def to_sorted(items: Array, compare: Value = None, *_: Value) -> Array:
    """A sorted copy: by the sign of `compare(a, b)`, or without that as strings."""
    order: Callable[[Value], Value] = to_string
    if compare is not None:
        expect_function(compare, "sort")
        order = cmp_to_key(lambda a, b: -truthy(to_number(compare(a, b)) < 0.0))
    defined = sorted([item for item in items if item is not None], key=order)
    return defined + [None] * (len(items) - len(defined))


@method(list, "sort", mutates=True)
def sort(items: Array, compare: Value = None, *_: Value) -> Value:
    """Sorts the array in place as `toSorted` would, and gives it."""
    ordered = to_sorted(items, compare)
    items = current().mutate(items)
    items[:] = ordered
    return items


def _declare_each(name: str, doc: str, finish: Callable[[Array, Array], Value]) -> None:
    def plan(items: Array, f: Value = None, this: Value = None, *_: Value) -> Plan:
        columns, f = callback_columns(items), expect_function(f, name)
        f = f if this is None else with_receiver(f, this)
        return Calls(f, columns, lambda new: finish(items, new))

    plan.__doc__ = doc
    method(list, name, calls=1, fresh=name != "forEach", parametric=name != "flatMap")(
        planned(plan)
    )


_declare_each("map", "The results of `f(x, i)` on each element.", lambda _, new: new)
_declare_each("forEach", "Calls `f(x, i)` on each element.", lambda *_: None)
_declare_each("filter", "The elements of which `f(x, i)` holds.", kept)
_declare_each("flatMap", "`map`, then `flat`.", lambda _, new: flattened(new, 1))


def searching(
    f: Value,
    columns: tuple[Array, ...],
    until: bool,
    backwards: bool,
    gives: str,
    part: slice = _WHOLE,
) -> Plan:
    """Stops at a result whose truth is `until`; gives its "element", "position" or "truth"."""
    items, places = columns[0], None
    if backwards or part is not _WHOLE:
        step = -1 if backwards else 1
        columns = tuple([column[part][::step] for column in columns])
        places = range(len(items))[part][::step]
    if gives == "truth":
        return Search(f, columns, until, lambda i, _: (i is not None) is until)

    def finish(i: int | None, _: Value) -> Value:
        if i is None:
            return None if gives == "element" else -1.0
        place = i if places is None else places[i]
        return items[place] if gives == "element" else float(place)

    return Search(f, columns, until, finish)


SEARCHES = {
    "some": ("Whether `f` holds of some element.", True, False, "truth"),
    "every": ("Whether `f` holds of every element.", False, False, "truth"),
    "find": ("The first element of which `f` holds, or undefined.", True, False, "element"),
    "findLast": ("The last element of which `f` holds, or undefined.", True, True, "element"),
    "findIndex": ("The first position at which `f` holds, or -1.", True, False, "position"),
    "findLastIndex": ("The last position at which `f` holds, or -1.", True, True, "position"),
}


def _declare_search(name: str, doc: str, until: bool, backwards: bool, gives: str) -> None:
    def plan(items: Array, f: Value = None, *_: Value) -> Plan:
        return searching(expect_function(f, name), callback_columns(items), until, backwards, gives)

    plan.__doc__ = doc
    method(list, name, calls=1, parametric=True)(planned(plan))


for _name, _search in SEARCHES.items():
    _declare_search(_name, *_search)


def folding(f: Value, columns: Columns, start: tuple[Value, ...], step: int) -> Plan:
    """Without a `start`, the first element in the direction of `step` serves as one."""
    columns, skipped = [column[::step] for column in columns], 0 if start or not columns[0] else 1
    total = start[0] if start else columns[0][0] if skipped else None
    count = len(columns[0]) - skipped
    return Fold(f, total, count, lambda total, i: (total, *row_of(columns, i + skipped)))


def _declare_fold(name: str, end: str, step: int) -> None:
    def plan(items: Array, f: Value = None, *start: Value) -> Plan:
        if not items and not start:
            raise WebPPLError(f"{name} of an empty array needs a value to start from")
        return folding(expect_function(f, name), callback_columns(items), start, step)

    plan.__doc__ = f"Folds `f(total, x, i)` over the array from its {end} element."
    method(list, name, calls=1, parametric=True)(planned(plan))


_declare_fold("reduce", "first", 1)
_declare_fold("reduceRight", "last", -1)
