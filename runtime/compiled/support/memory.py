"""Counts references. The commonest kinds of object go to a pool when they die.

An object in a pool is a valid, empty one, to which the pool holds the only reference.
"""

from pywebppl.runtime.compiled.support.cpython import (
    CELL,
    DICT,
    FLOAT,
    FUNCTION,
    INT,
    LIST,
    POOLS,
    STR,
    TUPLE,
    c,
)
from pywebppl.runtime.compiled.support.layout import (
    ATTRIBUTES,
    CELLS,
    CLOSURE,
    DEFAULTS,
    DYING,
    FIRST_SLOT,
    FLOATS,
    FUNCTION_POOLS,
    FUNCTIONS,
    HAS_IMMORTALS,
    HAS_TAGGED_INTEGERS,
    IDENTITIES,
    INSTANCE_POOLS,
    INSTANCES,
    INTEGERS,
    IS_ASCII,
    IS_INTERNED,
    LARGEST_POOL,
    LARGEST_TABLE,
    LISTS,
    LONGEST_POOLED,
    MINOR,
    NULL,
    POOL_BYTES,
    SMALLEST_TABLE,
    TABLES,
    TEXTS,
    TUPLES,
    Keys,
    Object,
    Objects,
    Pool,
    address,
    inlined,
    offset,
)

DIGIT = 1 << 30


@inlined
def hold(x: Object) -> Object:
    if not (HAS_IMMORTALS and x.refs < 0):
        x.refs += 1
    return x


@inlined
def release(x: Object) -> None:
    if not (HAS_IMMORTALS and x.refs < 0):
        x.refs -= 1
        if x.refs == 0:
            free(x)


@inlined
def release_any(x: Object) -> None:
    if x:
        release(x)


@inlined
def replace(place: Objects, x: Object) -> None:
    """Takes `x`. Either it or what it replaces may be `NULL`."""
    old = place[0]
    place[0] = x
    release_any(old)


@inlined
def release_all(items: Objects, count: int) -> None:
    for i in range(count):
        replace(offset(items, 8 * i), NULL)


def untie(cell: Object) -> None:
    """A function that calls itself holds its own cell, and would wait for the collector. If only
    the call that is ending holds that too, the cycle is broken."""
    function = cell.contents
    if cell.refs == 2 and function and function.type is FUNCTION and function.refs == 1:
        closure = function.closure
        for i in range(closure.size if closure and closure.refs == 1 else 0):
            if closure.tuple_items[i] is cell and not function.weak_references:
                return replace(offset(cell, FIRST_SLOT), NULL)


@inlined
def pool_at(number: int) -> Pool:
    pool: Pool = offset(POOLS, number * POOL_BYTES)
    return pool


@inlined
def pool_of(kind: Object) -> Pool:
    """Where the instances of a class are kept, if the class is its `owner`."""
    return pool_at(INSTANCES + ((address(kind) >> 4) & (INSTANCE_POOLS - 1)))


@inlined
def pool_for(code: Object) -> Pool:
    """Most of the functions in it have the same code, and so need the least change."""
    return pool_at(FUNCTIONS + ((address(code) >> 4) & (FUNCTION_POOLS - 1)))


@inlined
def pool_of_tables(log_size: int, only_strings: int) -> Pool:
    return pool_at(TABLES + 2 * log_size + only_strings)


@inlined
def is_empty(pool: Pool) -> bool:
    if pool.kept:
        return False
    pool.lacked += 1
    return True


@inlined
def take(pool: Pool) -> Object:
    pool.kept -= 1
    spare: Object = pool.spares[pool.kept]
    return spare


@inlined
def keep(pool: Pool, x: Object) -> None:
    kept = pool.kept
    if kept == pool.capacity:
        return keep_in_larger(pool, x)
    pool.spares[kept] = x
    pool.kept = kept + 1


def keep_in_larger(pool: Pool, x: Object) -> None:
    """A population of particles dies all at once, and is then made again. But what only CPython
    makes would never be taken."""
    if pool.capacity > pool.lacked and pool is not pool_at(DYING):
        return discard(x)
    capacity = 2 * pool.capacity if pool.capacity else 64
    spares = c.PyMem_Realloc(pool.spares, 8 * capacity) if capacity <= LARGEST_POOL else NULL
    if not spares:
        return discard(x)
    pool.spares = spares
    pool.capacity = capacity
    keep(pool, x)


@inlined
def discard(x: Object) -> None:
    if x.type is TUPLE and x.size == 0:  # CPython expects only one empty tuple
        x.size = 1
        x.tuple_items[0] = NULL
    x.refs -= 1
    if x.refs == 0:
        c._Py_Dealloc(x)


def drain() -> None:
    """Empties the pools, so that they keep no program alive."""
    for number in range(INSTANCES + INSTANCE_POOLS):
        pool = pool_at(number)
        while pool.kept:
            discard(take(pool))
        replace(offset(pool, 0), NULL)


def free(x: Object) -> None:
    x.refs = 1  # the collector may run meanwhile
    if x.type is FLOAT:
        return keep(pool_at(FLOATS), x)
    free_all(x)


def free_all(x: Object) -> None:
    """An object and all that dies with it, in a loop, since a linked list may be long."""
    while x:
        pool = emptied(x) if x.refs == 1 else NULL  # or else a finaliser has found it
        if pool:
            keep(pool, x)
        else:
            discard(x)
        x = take(pool_at(DYING)) if pool_at(DYING).kept else NULL


@inlined
def let_go(part: Object) -> None:
    """`release`, within `free_all`."""
    if part.refs == 1:
        keep(pool_at(FLOATS if part.type is FLOAT else DYING), part)
    elif not (HAS_IMMORTALS and part.refs < 0):
        part.refs -= 1


@inlined
def clear(place: Objects) -> None:
    part = place[0]
    if part:
        place[0] = NULL
        let_go(part)


@inlined
def is_spare_text(x: Object) -> bool:
    is_plain = x.text_flags & (IS_ASCII | IS_INTERNED) == IS_ASCII
    return is_plain and x.size <= LONGEST_POOLED and not (MINOR == 11 and x.wide_text)


@inlined
def emptied(x: Object) -> Pool:
    """Lets go of all that a dead object holds, if it has a pool, and gives that."""
    kind = x.type
    if kind is TUPLE:
        size = x.size
        if size > LONGEST_POOLED:
            return NULL
        x.size = 0
        for i in range(size):
            let_go(x.tuple_items[i])
        return pool_at(TUPLES + size)
    if kind is LIST:
        size = x.size
        x.size = 0
        for i in range(size):
            let_go(x.list_items[i])
        is_short = x.allocated >= 4 and x.allocated <= LONGEST_POOLED
        return pool_at(LISTS + (x.allocated >> 2)) if is_short else NULL
    if kind is FUNCTION:
        if x.version or x.weak_references or x.keyword_defaults:
            return NULL
        clear(offset(x, DEFAULTS))
        clear(offset(x, CLOSURE))
        clear(offset(x, ATTRIBUTES))
        return pool_for(x.code)
    if pool_of(kind).owner is kind:
        for i in range((kind.instance_size - FIRST_SLOT) >> 3):
            clear(offset(x, FIRST_SLOT + 8 * i))
        return pool_of(kind) if pool_of(kind).owner is kind else NULL
    if kind is STR:
        return pool_at(TEXTS + x.size) if is_spare_text(x) else NULL
    if kind is DICT:
        return emptied_table(x) if is_small_table(x) else NULL
    if kind is CELL:
        clear(offset(x, FIRST_SLOT))
        return pool_at(CELLS)
    return pool_at(INTEGERS) if is_small(x) else pool_at(IDENTITIES) if wide_value(x) else NULL


@inlined
def is_small_table(table: Object) -> bool:
    """Whether a dictionary has a table of its own, of a size that is pooled."""
    size = table.keys.log_size
    is_special = table.split_values or (MINOR > 11 and table.watchers)
    return size >= SMALLEST_TABLE and size <= LARGEST_TABLE and not is_special


@inlined
def room_in(keys: Keys) -> int:
    """The entries of an unused small table: two thirds of its size."""
    return (86 << keys.log_size) >> 7


@inlined
def entries_of(keys: Keys) -> Objects:
    entries: Objects = offset(keys.positions, 1 << keys.log_bytes)
    return entries


@inlined
def emptied_table(table: Object) -> Pool:
    keys = table.keys
    used = keys.used_entries
    entries = entries_of(keys)
    table.size = 0
    keys.used_entries = 0
    keys.free_entries = room_in(keys)
    keys.keys_version = 0
    for i in range(1 << (keys.log_size - SMALLEST_TABLE)):
        offset(keys.positions, 8 * i).whole = -1
    if keys.only_strings:
        for i in range(2 * used):
            clear(offset(entries, 8 * i))
    else:
        for i in range(used):
            clear(offset(entries, 24 * i + 8))
            clear(offset(entries, 24 * i + 16))
    return pool_of_tables(keys.log_size, keys.only_strings)


@inlined
def items_of(sequence: Object) -> Objects:
    return sequence.list_items if sequence.type is LIST else sequence.tuple_items


@inlined
def is_small(x: Object) -> bool:
    """Whether it is an `int` of one digit, as nearly all are."""
    return x.type is INT and (x.size < 16 if HAS_TAGGED_INTEGERS else x.size >= -1 and x.size <= 1)


@inlined
def small_value(x: Object) -> int:
    return (1 - (x.size & 3) if HAS_TAGGED_INTEGERS else x.size) * x.digit


@inlined
def wide_value(x: Object) -> int:
    """Of a positive `int` with two digits, such as an identity; otherwise 0."""
    is_wide = x.type is INT and x.size == (16 if HAS_TAGGED_INTEGERS else 2)
    return x.digit + x.second_digit * DIGIT if is_wide else 0
