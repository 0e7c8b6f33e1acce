"""Items, slices and loops."""

from pywebppl.runtime.compiled.support.cpython import (
    CHARACTERS,
    FLOAT,
    LIST,
    LIST_EXTEND,
    NONE,
    SMALL_INTEGERS,
    STR,
    TUPLE,
    UNPACK,
    c,
)
from pywebppl.runtime.compiled.support.layout import (
    ASCII_TEXT,
    LISTS,
    LONGEST_POOLED,
    MINOR,
    NULL,
    TUPLES,
    Object,
    inlined,
    integer_at,
    offset,
    on_stack,
)
from pywebppl.runtime.compiled.support.making import (
    blank_list,
    copy_items,
    copy_text,
    new_tuple,
    spare_text,
)
from pywebppl.runtime.compiled.support.memory import (
    hold,
    is_empty,
    is_small,
    items_of,
    pool_at,
    release,
    release_any,
    small_value,
    take,
)
from pywebppl.runtime.compiled.support.operators import UNSURE, evident_truth, is_ascii, same

LONGEST_DOUBLED = 128  # items


@inlined
def is_sequence(x: Object) -> bool:
    return x.type is LIST or x.type is TUPLE


@inlined
def clipped(end: int, size: int) -> int:
    i = end + size if end < 0 else end
    return 0 if i < 0 else size if i > size else i


def part(target: Object, low: int, high: int) -> Object:
    """`target[low:high]`, of a list or a string."""
    start = clipped(low, target.size)
    stop = clipped(high, target.size)
    if target.type is STR:
        if stop - start == 1 and is_ascii(target):
            return character(target, start)
        text = spare_text(stop - start) if is_ascii(target) else NULL
        if not text:
            return c.PyUnicode_Substring(target, start, stop)
        copy_text(text, 0, target, start, stop - start)
        return text
    made = blank_list(stop - start if stop > start else 0)
    stop = stop if stop < target.size else target.size  # the collector may have run
    if made and start < stop:
        copy_items(made.list_items, offset(target.list_items, 8 * start), stop - start)
        made.size = stop - start
    return made


@inlined
def character(text: Object, position: int) -> Object:
    if is_ascii(text):
        return hold(CHARACTERS.tuple_items[integer_at(text, ASCII_TEXT + position, 8)])
    return c.PyUnicode_Substring(text, position, position + 1)


def has_letter(text: Object, letter: Object) -> int:
    """`letter in text`, if that is one letter and both are ASCII; otherwise `UNSURE`."""
    if not (letter.type is STR and letter.size == 1 and is_ascii(letter) and is_ascii(text)):
        return UNSURE
    for i in range(text.size):
        if offset(text, i).letter == letter.letter:
            return 1
    return 0


def sliced(target: Object, low: Object, high: Object, step: Object) -> Object:
    is_plain = step is NONE and (low is NONE or is_small(low)) and (high is NONE or is_small(high))
    if is_plain and (target.type is STR or target.type is LIST):
        start = 0 if low is NONE else small_value(low)
        return part(target, start, target.size if high is NONE else small_value(high))
    key = c.PySlice_New(low, high, step)
    if not key:
        return key
    result = c.PyObject_GetItem(target, key)
    release(key)
    return result


def position_in(sequence: Object, wanted: Object) -> int:
    """The size of a list or tuple that has no such item, and `UNSURE` if code would have to run."""
    items = items_of(sequence)
    first = 0
    if wanted.type is FLOAT:
        number = wanted.number
        while first < sequence.size and items[first].type is FLOAT:
            if items[first].number == number or items[first] is wanted:
                return first
            first += 1
    for i in range(first, sequence.size):
        outcome = same(items[i], wanted)
        if outcome:
            return i if outcome == 1 else UNSURE
    return sequence.size


def append_to_full(items: Object, x: Object) -> int:
    """A short list changes its memory for that of a spare one with more room. A longer one doubles,
    where CPython would add an eighth."""
    if items.size >= LONGEST_POOLED and items.size < LONGEST_DOUBLED and items.allocated > 0:
        doubled = c.PyMem_Realloc(items.list_items, 16 * items.size)
        if doubled:
            items.list_items = doubled
            items.allocated = 2 * items.size
        return c.PyList_Append(items, x)
    larger = pool_at(LISTS + (items.size >> 1))
    if (items.size != 4 and items.size != 8) or is_empty(larger):
        return c.PyList_Append(items, x)
    spare = take(larger)
    parts = spare.list_items
    room = spare.allocated
    for i in range(items.size):
        parts[i] = items.list_items[i]
    spare.list_items = items.list_items
    spare.allocated = items.allocated
    items.list_items = parts
    items.allocated = room
    parts[items.size] = hold(x)
    items.size += 1
    release(spare)
    return 0


@inlined
def append(items: Object, x: Object) -> int:
    if items.size >= items.allocated:
        return append_to_full(items, x)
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
def as_list(items: Object) -> Object:
    return part(items, 0, items.size)


def are_floats(items: Object) -> bool:
    for i in range(items.size):
        if items.list_items[i].type is not FLOAT:
            return False
    return True


def position_of_truth(items: Object, wanted: int) -> int:
    """As `position_in`, of the first item of a list that has that truth."""
    for i in range(items.size):
        truth = evident_truth(items.list_items[i])
        if truth == wanted or truth == UNSURE:
            return i if truth == wanted else UNSURE
    return items.size


def total(items: Object, start: float) -> float:
    """`sum`, of a list of floats. Since Python 3.12 it makes up for rounding, as Neumaier did."""
    lost = 0.0
    for i in range(items.size):
        x = items.list_items[i].number
        rounded = start + x
        is_larger = (start if start > 0.0 else -start) >= (x if x > 0.0 else -x)
        lost += (start - rounded) + x if is_larger else (x - rounded) + start
        start = rounded
    return start + lost if MINOR > 11 and lost != 0.0 and lost - lost == 0.0 else start


def as_tuple(items: Object) -> Object:
    """Of a list."""
    if items.size == 0 or items.size > LONGEST_POOLED or is_empty(pool_at(TUPLES + items.size)):
        return c.PyList_AsTuple(items)
    return new_tuple(items.list_items, items.size)


def unpack(source: Object, count: int) -> Object:
    """A tuple of just that many items."""
    if source.type.on_iterate is TUPLE.on_iterate and source.size == count:  # as a named one is
        return new_tuple(source.tuple_items, count)
    both = on_stack(2)
    both[0] = source
    both[1] = SMALL_INTEGERS.tuple_items[count + 5]
    return c.PyObject_Vectorcall(UNPACK, both, 2, NULL)


@inlined
def pop(items: Object) -> Object:
    """From a list that is not empty."""
    items.size -= 1
    last: Object = items.list_items[items.size]
    return last
