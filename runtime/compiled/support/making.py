"""Makes objects, from those in the pools of `memory` if it can."""

from pywebppl.runtime.compiled.support.cpython import (
    FALSE,
    FLOAT,
    FUNCTION,
    INT,
    NO_ARGUMENTS,
    NONE,
    SIGNAL,
    SMALL_INTEGERS,
    TRUE,
    c,
)
from pywebppl.runtime.compiled.support.layout import (
    CELLS,
    FLOATS,
    HAS_TAGGED_INTEGERS,
    HAS_TUPLE_HASH,
    IDENTITIES,
    INHERITED,
    INTEGERS,
    LISTS,
    LONGEST_POOLED,
    MANAGES_MORE,
    NULL,
    TEXTS,
    TUPLES,
    Object,
    Objects,
    address,
    inlined,
    offset,
)
from pywebppl.runtime.compiled.support.memory import (
    DIGIT,
    hold,
    is_empty,
    pool_at,
    pool_for,
    pool_of,
    replace,
    take,
)

ONE_DIGIT = 8 if HAS_TAGGED_INTEGERS else 1  # the `size` of a small positive `int`


@inlined
def new_int(number: int) -> Object:
    return (
        hold(SMALL_INTEGERS.tuple_items[number + 5])
        if number >= -5 and number <= 256
        else larger_int(number)
    )


def larger_int(number: int) -> Object:
    if number < 0 or number >= DIGIT or is_empty(pool_at(INTEGERS)):
        return c.PyLong_FromLongLong(number)
    x = take(pool_at(INTEGERS))
    x.size = ONE_DIGIT
    x.digit = number
    return x


@inlined
def new_float(number: float) -> Object:
    if is_empty(pool_at(FLOATS)):
        return c.PyFloat_FromDouble(number)
    x = take(pool_at(FLOATS))
    x.number = number
    return x


@inlined
def new_bool(flag: bool) -> Object:
    return TRUE if flag else FALSE


@inlined
def blank_cell() -> Object:
    return c.PyCell_New(NULL) if is_empty(pool_at(CELLS)) else take(pool_at(CELLS))


@inlined
def blank_tuple(count: int) -> Object:
    """Its items must be set before anything else is made."""
    if count > LONGEST_POOLED or is_empty(pool_at(TUPLES + count)):
        return c.PyTuple_New(count)
    made = take(pool_at(TUPLES + count))
    made.size = count
    if HAS_TUPLE_HASH:
        made.hash = -1
    if not made.tracked:
        c.PyObject_GC_Track(made)
    return made


@inlined
def copy_items(to: Objects, items: Objects, count: int) -> None:
    for i in range(count):
        to[i] = hold(items[i])


@inlined
def new_tuple(items: Objects, count: int) -> Object:
    made = blank_tuple(count)
    if made:
        copy_items(made.tuple_items, items, count)
    return made


@inlined
def unfilled_list(size: int) -> Object:
    """Its items must be set before anything else is made."""
    fours = (size + 3) >> 2 if size else 1
    if size <= LONGEST_POOLED and not is_empty(pool_at(LISTS + fours)):
        made = take(pool_at(LISTS + fours))
    else:
        made = c.PyList_New(4 * fours if size <= LONGEST_POOLED else size)
    if made:
        made.size = size
    return made


@inlined
def blank_list(room: int) -> Object:
    """An empty list with room for that many items."""
    made = unfilled_list(room)
    if made:
        made.size = 0
    return made


def blank_function(like: Object) -> Object:
    """A function with the code and names of another, but no defaults or closure yet."""
    if is_empty(pool_for(like.code)):
        made = c.PyFunction_New(like.code, like.globals)
        if not made:
            return made
    else:
        made = take(pool_for(like.code))
    if made.code is not like.code or made.globals is not like.globals:
        for word in range(2, 15):
            field = offset(like, 8 * word)[0]
            if (1 << word) & INHERITED and offset(made, 8 * word)[0] is not field:
                replace(offset(made, 8 * word), hold(field) if field else field)
    made.vectorcall = like.vectorcall
    return made


def new_function(args: Objects) -> Object:
    """`FunctionType(code, names, None, defaults, cells)`. The cells must be those that it needs."""
    pool = pool_for(args[0])
    spare = NULL if is_empty(pool) else pool.spares[pool.kept - 1]
    if not (spare and spare.code is args[0] and spare.globals is args[1] and args[2] is NONE):
        return c.PyObject_Vectorcall(FUNCTION, args, 5, NULL)
    spare.defaults = NULL if args[3] is NONE else hold(args[3])
    spare.closure = NULL if args[4] is NONE else hold(args[4])
    return take(pool)


@inlined
def new_instance(kind: Object) -> Object:
    """Of a class that leaves `__new__` alone."""
    pool = pool_of(kind)
    return take(pool) if pool.owner is kind and not is_empty(pool) else other_instance(kind)


def other_instance(kind: Object) -> Object:
    pool = pool_of(kind)
    has_more = kind.dict_offset or kind.weak_offset or kind.flags & MANAGES_MORE or kind.on_finalise
    if not pool.owner and not has_more and kind.on_free is SIGNAL.on_free:  # as in any Python class
        pool.owner = hold(kind)
    made: Object = kind.on_new(kind, NO_ARGUMENTS, NULL)
    return made


def new_identity(x: Object) -> Object:
    if address(x) < DIGIT or address(x) >= DIGIT * DIGIT or is_empty(pool_at(IDENTITIES)):
        return c.PyLong_FromLongLong(address(x))
    made = take(pool_at(IDENTITIES))
    made.digit = address(x) & (DIGIT - 1)
    made.second_digit = address(x) >> 30
    return made


@inlined
def spare_text(size: int) -> Object:
    """A string of ASCII to overwrite, if there is one. CPython shares those that are shorter."""
    if size < 2 or size > LONGEST_POOLED or is_empty(pool_at(TEXTS + size)):
        return NULL
    made = take(pool_at(TEXTS + size))
    made.hash = -1
    return made


@inlined
def copy_text(made: Object, at: int, text: Object, start: int, count: int) -> None:
    for i in range(count):
        offset(made, at + i).letter = offset(text, start + i).letter


@inlined
def set_made(place: Objects, made: Object) -> bool:
    replace(place, made)
    return made is not NULL


@inlined
def set_float(place: Objects, number: float) -> bool:
    """A number that nothing else holds is changed in place. Gives whether there was memory."""
    old = place[0]
    if old and old.refs == 1 and old.type is FLOAT:
        old.number = number
        return True
    return set_new_float(place, number)


def set_new_float(place: Objects, number: float) -> bool:
    return set_made(place, new_float(number))


@inlined
def set_int(place: Objects, number: int) -> bool:
    if number >= -5 and number <= 256:
        return set_made(place, new_int(number))
    old = place[0]
    if old and old.refs == 1 and old.type is INT and old.size == ONE_DIGIT:
        if number > 0 and number < DIGIT:
            old.digit = number
            return True
    return set_new_int(place, number)


def set_new_int(place: Objects, number: int) -> bool:
    return set_made(place, new_int(number))
