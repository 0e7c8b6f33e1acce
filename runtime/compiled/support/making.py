"""Makes objects, from those in the pools of `memory` if it can."""

from pywebppl.runtime.compiled.support.cpython import (
    FALSE,
    NO_ARGUMENTS,
    SIGNAL,
    SMALL_INTEGERS,
    TRUE,
    c,
)
from pywebppl.runtime.compiled.support.layout import (
    CELLS,
    FLOATS,
    FUNCTIONS,
    HAS_TAGGED_INTEGERS,
    HAS_TUPLE_HASH,
    INHERITED,
    INTEGERS,
    LISTS,
    LONGEST_POOLED,
    MANAGES_MORE,
    NULL,
    TUPLES,
    Object,
    Objects,
    inlined,
    offset,
)
from pywebppl.runtime.compiled.support.memory import (
    DIGIT,
    discard,
    hold,
    keep,
    pool_at,
    pool_of,
    release,
    replace,
    take,
)

USUAL_ROOM = 4  # of a list whose length is not known yet


@inlined
def new_int(number: int) -> Object:
    if number >= -5 and number <= 256:
        return hold(SMALL_INTEGERS.tuple_items[number + 5])
    if number < 0 or number >= DIGIT or pool_at(INTEGERS).kept == 0:
        return c.PyLong_FromLongLong(number)
    x = take(pool_at(INTEGERS))
    x.size = 8 if HAS_TAGGED_INTEGERS else 1
    x.digit = number
    return x


@inlined
def new_float(number: float) -> Object:
    if pool_at(FLOATS).kept == 0:
        return c.PyFloat_FromDouble(number)
    x = take(pool_at(FLOATS))
    x.number = number
    return x


@inlined
def new_bool(flag: bool) -> Object:
    return hold(TRUE if flag else FALSE)


@inlined
def new_cell(contents: Object) -> Object:
    if pool_at(CELLS).kept == 0:
        return c.PyCell_New(contents)
    cell = take(pool_at(CELLS))
    if contents:
        cell.contents = hold(contents)
    return cell


@inlined
def blank_tuple(count: int) -> Object:
    """Its items must be set before anything else is made."""
    if count > LONGEST_POOLED or pool_at(TUPLES + count).kept == 0:
        return c.PyTuple_New(count)
    made = take(pool_at(TUPLES + count))
    made.size = count
    if HAS_TUPLE_HASH:
        made.hash = -1
    if not made.tracked:
        c.PyObject_GC_Track(made)
    return made


@inlined
def new_tuple(items: Objects, count: int) -> Object:
    made = blank_tuple(count)
    if made:
        for i in range(count):
            made.tuple_items[i] = hold(items[i])
    return made


@inlined
def break_up(whole: Object, count: int) -> None:
    """Takes a tuple, and gives the caller a reference to each of its items instead."""
    if whole.refs == 1 and count <= LONGEST_POOLED:
        whole.size = 0
        return keep(pool_at(TUPLES + count), whole)
    for i in range(count):
        hold(whole.tuple_items[i])
    release(whole)


def blank_list(room: int) -> Object:
    """An empty list with room for that many items."""
    if pool_at(LISTS).kept and room <= LONGEST_POOLED:
        spare = take(pool_at(LISTS))
        if spare.allocated >= room:
            return spare
        discard(spare)
    made = c.PyList_New(room)
    if made:
        made.size = 0
    return made


@inlined
def new_list(items: Objects, count: int) -> Object:
    """`items` must not be those of a list, which the collector could change meanwhile."""
    made = blank_list(count)
    if made:
        for i in range(count):
            made.list_items[i] = hold(items[i])
        made.size = count
    return made


def new_function(like: Object, defaults: Object, closure: Object) -> Object:
    """A function with the code and names of another. `defaults` and `closure` may be `NULL`."""
    if pool_at(FUNCTIONS).kept == 0:
        made = c.PyFunction_New(like.code, like.globals)
        if not made:
            return made
    else:
        made = take(pool_at(FUNCTIONS))
    for word in range(2, 15):
        if (1 << word) & INHERITED and offset(made, 8 * word)[0] is not offset(like, 8 * word)[0]:
            field = offset(like, 8 * word)[0]
            replace(offset(made, 8 * word), hold(field) if field else field)
    made.vectorcall = like.vectorcall
    made.defaults = hold(defaults) if defaults else defaults
    made.closure = hold(closure) if closure else closure
    return made


@inlined
def new_instance(kind: Object) -> Object:
    """Of a class that leaves `__new__` alone."""
    pool = pool_of(kind)
    if pool.owner is kind and pool.kept:
        return take(pool)
    has_more = kind.dict_offset or kind.weak_offset or kind.flags & MANAGES_MORE or kind.on_finalise
    if not pool.owner and not has_more and kind.on_free is SIGNAL.on_free:  # as in any Python class
        pool.owner = hold(kind)
    made: Object = kind.on_new(kind, NO_ARGUMENTS, NULL)
    return made
