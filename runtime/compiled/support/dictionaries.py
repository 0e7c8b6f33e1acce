"""Makes, copies and changes small dictionaries, as CPython would. `tables` searches them."""

from pywebppl.runtime.compiled.support.cpython import STR, UNBOUND, c
from pywebppl.runtime.compiled.support.layout import (
    IS_CONTAINER,
    NULL,
    SMALLEST_TABLE,
    Keys,
    Object,
    Objects,
    inlined,
    offset,
    shift_down,
)
from pywebppl.runtime.compiled.support.making import copy_items
from pywebppl.runtime.compiled.support.memory import (
    entries_of,
    hold,
    is_empty,
    is_small_table,
    keep,
    pool_of_tables,
    release,
    replace,
    room_in,
    take,
)
from pywebppl.runtime.compiled.support.operators import UNSURE
from pywebppl.runtime.compiled.support.tables import (
    entry_at,
    has_no_gaps,
    hash_of,
    locate_hashed,
    position_at,
)


@inlined
def blank_dict() -> Object:
    pool = pool_of_tables(SMALLEST_TABLE, 1)
    return c.PyDict_New() if is_empty(pool) else take(pool)


def new_dict(pairs: Objects, count: int) -> Object:
    """From `count` words: a key, its value, and so on."""
    made = blank_dict()
    i = 0
    while made and i < count:
        if put(made, pairs[i], pairs[i + 1]) < 0:
            return given_up(made)
        i += 2
    return made


@inlined
def shaped_like(table: Object) -> Object:
    """A spare dictionary with its hash table, whose entries must be filled at once; or `NULL`."""
    keys = table.keys
    if not (is_small_table(table) and has_no_gaps(table)):
        return NULL
    pool = pool_of_tables(keys.log_size, keys.only_strings)
    if is_empty(pool):
        return NULL
    made = take(pool)
    own = made.keys
    for i in range(1 << (keys.log_size - SMALLEST_TABLE)):
        own.positions[i] = keys.positions[i]
    own.free_entries = keys.free_entries
    own.used_entries = table.size
    made.size = table.size
    if not made.tracked:
        c.PyObject_GC_Track(made)
    return made


def unfilled_record(like: Object) -> Object:
    """A dictionary with the same keys as another, all strings, whose values are its own lists.
    The new one's must be set before anything else is made."""
    made = shaped_like(like)
    if not made:
        made = c.PyDict_Copy(like)
        for i in range(like.size if made else 0):
            release(first_value(made)[2 * i])
        return made
    entries = entries_of(made.keys)
    names = entries_of(like.keys)
    for i in range(like.size):
        entries[2 * i] = hold(names[2 * i])
    return made


@inlined
def first_value(record: Object) -> Objects:
    """The others are at every second word from there."""
    place: Objects = offset(entries_of(record.keys), 8)
    return place


def copy_of(table: Object) -> Object:
    if not table.size:
        return blank_dict()
    made = shaped_like(table)
    if not made:
        return c.PyDict_Copy(table)
    entries = entries_of(made.keys)
    given = entries_of(table.keys)
    if table.keys.only_strings:
        copy_items(entries, given, 2 * table.size)
        return made
    for i in range(table.size):
        entries[3 * i] = given[3 * i]
        copy_items(offset(entries, 24 * i + 8), offset(given, 24 * i + 8), 2)
    return made


def merged(a: Object, b: Object) -> Object:
    """`a | b`"""
    if not (a.keys.only_strings == 1 and b.keys.only_strings == 1):  # or comparing may run code
        return c.PyNumber_Or(a, b)
    made = copy_of(a)
    i = 0
    while made and i < b.keys.used_entries:
        entry = entry_at(b.keys, i)
        if entry[1] and put(made, entry[0], entry[1]) < 0:
            return given_up(made)
        i += 1
    return made


def given_up(made: Object) -> Object:
    release(made)
    nothing: Object = NULL
    return nothing


def put(table: Object, key: Object, value: Object) -> int:
    """`table[key] = value`, for a plain dictionary."""
    code = hash_of(key) if is_small_table(table) else UNSURE
    entry = locate_hashed(table, key, code)
    if entry is UNBOUND and table.keys.only_strings and key.type is not STR:
        entry = UNBOUND if takes_any_key(table) else NULL
    if not entry or (entry is UNBOUND and table.keys.free_entries <= 0):
        return c.PyDict_SetItem(table, key, value)
    if not table.tracked and (key.type.flags | value.type.flags) & IS_CONTAINER:
        c.PyObject_GC_Track(table)
    if entry is UNBOUND:
        table.size += 1
        add_entry(table.keys, hold(key), code, hold(value))
    else:
        replace(offset(entry, 8), hold(value))
    return 0


@inlined
def takes_any_key(table: Object) -> bool:
    """An unused table for strings is exchanged for a spare one that can hold other keys."""
    keys = table.keys
    pool = pool_of_tables(keys.log_size, 0)
    if keys.free_entries != room_in(keys) or is_empty(pool):
        return False
    spare = take(pool)
    table.keys = spare.keys
    spare.keys = keys
    keep(pool_of_tables(keys.log_size, 1), spare)
    return True


@inlined
def add_entry(keys: Keys, key: Object, code: int, value: Object) -> None:
    mask = (1 << keys.log_size) - 1
    probe = code & mask
    rest = code
    while position_at(keys, probe) >= 0:
        rest = shift_down(rest, 5)
        probe = (5 * probe + rest + 1) & mask
    offset(keys.positions, probe).byte = keys.used_entries
    entry = entry_at(keys, keys.used_entries)
    if not keys.only_strings:
        offset(entry, -8).whole = code
    entry[0] = key
    entry[1] = value
    keys.used_entries += 1
    keys.free_entries -= 1
    keys.keys_version = 0
