"""Items, slices and loops."""

from pywebppl.runtime.compiled.support.cpython import (
    DICT,
    DICT_ITEM,
    FALSE,
    FLOAT,
    GET_ITEM,
    LIST,
    LIST_EXTEND,
    NO_ARGUMENTS,
    NONE,
    OVERFLOW_ERROR,
    SMALL_INTEGERS,
    STR,
    TUPLE,
    UNBOUND,
    UNPACK,
    c,
)
from pywebppl.runtime.compiled.support.layout import (
    IS_DICT,
    LONGEST_POOLED,
    NULL,
    TUPLES,
    Counter,
    Object,
    inlined,
    offset,
    on_stack,
)
from pywebppl.runtime.compiled.support.making import blank_list, new_tuple
from pywebppl.runtime.compiled.support.meanings import current_meaning
from pywebppl.runtime.compiled.support.memory import (
    hold,
    is_small,
    items_of,
    pool_at,
    release,
    release_any,
    replace,
    small_value,
)
from pywebppl.runtime.compiled.support.operators import UNSURE, same
from pywebppl.runtime.compiled.support.tables import look_up


@inlined
def is_sequence(x: Object) -> bool:
    return x.type is LIST or x.type is TUPLE


@inlined
def length(x: Object) -> int:
    return x.size if is_sequence(x) or x.type is STR or x.type is DICT else c.PyObject_Size(x)


@inlined
def item_at(target: Object, key: Object, known: int) -> Object:
    """`target[key]`, where `key` is the integer `known`."""
    if is_sequence(target) and known < target.size and known >= -target.size:
        return hold(items_of(target)[known + target.size if known < 0 else known])
    return other_item(target, key)


@inlined
def item(target: Object, key: Object) -> Object:
    return item_at(target, key, small_value(key)) if is_small(key) else other_item(target, key)


def other_item(target: Object, key: Object) -> Object:
    kind = target.type
    if kind is DICT or (
        kind.flags & IS_DICT and current_meaning(GET_ITEM, kind).in_class is DICT_ITEM
    ):
        found = look_up(target, key)
        if found is not UNBOUND:
            return hold(found) if found else found
    return c.PyObject_GetItem(target, key)


@inlined
def expect_item(position: int, count: int) -> int:
    """For the arguments that `*args` stands for."""
    return 0 if position < count or other_item(NO_ARGUMENTS, FALSE) else -1


@inlined
def set_item(target: Object, key: Object, value: Object) -> int:
    if target.type is LIST and is_small(key):
        i = small_value(key)
        if i >= 0 and i < target.size:
            replace(offset(target.list_items, 8 * i), hold(value))
            return 0
    return c.PyObject_SetItem(target, key, value)


@inlined
def clipped(end: Object, default: int, size: int) -> int:
    if end is NONE:
        return default
    i = small_value(end) + size if small_value(end) < 0 else small_value(end)
    return 0 if i < 0 else size if i > size else i


def new_slice(low: Object, high: Object, step: Object) -> Object:
    return c.PySlice_New(low, high, step)


def sliced(target: Object, low: Object, high: Object, step: Object) -> Object:
    is_plain = step is NONE and (low is NONE or is_small(low)) and (high is NONE or is_small(high))
    if is_plain and (target.type is STR or target.type is LIST):
        start = clipped(low, 0, target.size)
        stop = clipped(high, target.size, target.size)
        if target.type is STR:
            return c.PyUnicode_Substring(target, start, stop)
        made = blank_list(stop - start if stop > start else 0)
        while made and start < stop and start < target.size:
            made.list_items[made.size] = hold(target.list_items[start])
            made.size += 1
            start += 1
        return made
    key = new_slice(low, high, step)
    if not key:
        return key
    result = c.PyObject_GetItem(target, key)
    release(key)
    return result


def position_in(sequence: Object, wanted: Object) -> int:
    """The size of a list or tuple that has no such item, and `UNSURE` if code would have to run."""
    for i in range(sequence.size):
        x = items_of(sequence)[i]
        are_floats = x.type is FLOAT and wanted.type is FLOAT
        outcome = int(x is wanted or x.number == wanted.number) if are_floats else same(x, wanted)
        if outcome:
            return i if outcome == 1 else UNSURE
    return sequence.size


def contains(container: Object, wanted: Object) -> int:
    if container.type is DICT:
        found = look_up(container, wanted)
        return int(found is not UNBOUND) if found else -1
    position = position_in(container, wanted) if is_sequence(container) else UNSURE
    if position == UNSURE:
        return c.PySequence_Contains(container, wanted)
    return int(position < container.size)


@inlined
def append(items: Object, x: Object) -> int:
    if items.size >= items.allocated:
        return c.PyList_Append(items, x)
    items.list_items[items.size] = hold(x)
    items.size += 1
    return 0


def extend(items: Object, source: Object) -> int:
    if is_sequence(source) and source.size <= LONGEST_POOLED:
        for i in range(source.size):
            if append(items, items_of(source)[i]) < 0:
                return -1
        return 0
    both = on_stack(2)
    both[0] = items
    both[1] = source
    result = c.PyObject_Vectorcall(LIST_EXTEND, both, 2, NULL)
    release_any(result)
    return 0 if result else -1


@inlined
def as_tuple(source: Object) -> Object:
    if source.type is TUPLE:
        return hold(source)
    is_short = source.type is LIST and source.size <= LONGEST_POOLED
    if is_short and pool_at(TUPLES + source.size).kept:
        return new_tuple(source.list_items, source.size)
    return c.PySequence_Tuple(source)


@inlined
def unpacked(source: Object, count: int) -> Object:
    """A tuple of just that many items."""
    return hold(source) if source.type is TUPLE and source.size == count else unpack(source, count)


def unpack(source: Object, count: int) -> Object:
    is_like_tuple = source.type.on_iterate is TUPLE.on_iterate  # as a named one is
    if (source.type is LIST or is_like_tuple) and source.size == count:
        return new_tuple(source.tuple_items, count) if is_like_tuple else as_tuple(source)
    both = on_stack(2)
    both[0] = source
    both[1] = SMALL_INTEGERS.tuple_items[count + 5]
    return c.PyObject_Vectorcall(UNPACK, both, 2, NULL)


@inlined
def iterate(source: Object) -> Object:
    """What `next_item` takes: a list or tuple as it is, or else an iterator."""
    return hold(source) if is_sequence(source) else c.PyObject_GetIter(source)


@inlined
def next_item(source: Object, turn: int) -> Object:
    """`UNBOUND`, which is not counted, after the last."""
    if is_sequence(source):
        return hold(items_of(source)[turn]) if turn < source.size else UNBOUND
    found = c.PyIter_Next(source)
    return found if found or c.PyErr_Occurred() else UNBOUND


@inlined
def as_index(number: Object, result: Counter, is_end: bool) -> int:
    """For a bound of `range`. An end that is too large for 64 bits is as good as the largest."""
    if is_small(number):
        result.whole = small_value(number)
        return 0
    result.whole = c.PyNumber_AsSsize_t(number, NULL if is_end else OVERFLOW_ERROR)
    return -1 if c.PyErr_Occurred() else 0
