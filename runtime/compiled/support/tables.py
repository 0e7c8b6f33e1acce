"""Dictionaries. Looking up a key repeats CPython's own hashes and order of probing."""

from pywebppl.runtime.compiled.support.cpython import (
    BYTES,
    FLOAT,
    NONE,
    OBJECT,
    STR,
    TUPLE,
    UNBOUND,
    c,
)
from pywebppl.runtime.compiled.support.layout import (
    NULL,
    RECORDS,
    Keys,
    Name,
    Object,
    Objects,
    address,
    inlined,
    integer_at,
    offset,
    shift_down,
)
from pywebppl.runtime.compiled.support.memory import (
    RECORD_ROOM,
    hold,
    is_small,
    pool_at,
    release,
    replace,
    small_value,
    take,
    wide_value,
)
from pywebppl.runtime.compiled.support.operators import UNSURE, is_whole, same
from pywebppl.runtime.native.subset import bits_of

MODULUS = (1 << 61) - 1  # of the hashes of numbers
PRIME_1, PRIME_2, PRIME_5 = (
    11400714785074694791,
    14029467366897019727,
    2870177450012600261,
)  # xxHash


@inlined
def float_hash(number: float) -> int:
    if is_whole(number):
        return -2 if number == -1.0 else int(number)
    exponent = (bits_of(number) >> 52) & 2047
    if exponent == 0 or exponent == 2047:
        return UNSURE
    digits = (bits_of(number) & ((1 << 52) - 1)) | (1 << 52)
    turn = (exponent - 1075 + 61 * 18) % 61
    turned = ((digits << turn) & MODULUS) | (digits >> (61 - turn))
    return turned if number > 0.0 else -2 if turned == 1 else -turned


@inlined
def simple_hash(key: Object) -> int:
    kind = key.type
    if kind is STR or kind is BYTES:
        return key.hash
    if kind is FLOAT:
        return float_hash(key.number)
    if is_small(key):
        return -2 if small_value(key) == -1 else small_value(key)
    if kind.on_hash is OBJECT.on_hash and key is not NONE:
        return shift_down(address(key), 4) | (address(key) << 60)
    return wide_value(key) if wide_value(key) else UNSURE


def tuple_hash(key: Object) -> int:
    total = PRIME_5
    for i in range(key.size):
        lane = simple_hash(key.tuple_items[i])
        if lane == UNSURE:
            return UNSURE
        total += lane * PRIME_2
        total = ((total << 31) | shift_down(total, 33)) * PRIME_1
    return total + (key.size ^ (PRIME_5 ^ 3527539))


@inlined
def entries_of(keys: Keys) -> Objects:
    entries: Objects = offset(keys.positions, 1 << keys.log_bytes)
    return entries


@inlined
def position_at(keys: Keys, probe: int) -> int:
    if keys.log_size < 8:
        return integer_at(keys.positions, probe, 8)
    if keys.log_size < 16:
        return integer_at(keys.positions, probe, 16)
    return integer_at(keys.positions, probe, 32)


def look_up(table: Object, key: Object) -> Object:
    """A borrowed value, `UNBOUND` if the key is absent, or `NULL` after an error."""
    code = tuple_hash(key) if key.type is TUPLE else simple_hash(key)
    keys = table.keys
    if code != UNSURE and not table.split_values and keys.log_size < 32:
        rest = code
        probe = code
        while True:
            probe &= (1 << keys.log_size) - 1
            position = position_at(keys, probe)
            if position == -1:
                return UNBOUND
            if position >= 0:
                # An entry is its hash, unless all the keys are strings, then its key and value.
                entry = offset(
                    entries_of(keys), 16 * position if keys.only_strings else 24 * position + 8
                )
                value: Object = entry[1]
                if entry[0] is key:
                    return value
                if (entry[0].hash if keys.only_strings else address(entry[-1])) == code:
                    if same(entry[0], key) == 1:
                        return value
                    break
            rest = shift_down(rest, 5)
            probe = 5 * probe + rest + 1
    found = c.PyDict_GetItemWithError(table, key)
    return found if found or c.PyErr_Occurred() else UNBOUND


@inlined
def look_up_name(table: Object, name: Name) -> Object:
    """As `look_up`. Objects of one shape have a field in the same place, so that is tried first."""
    keys = table.keys
    if keys.only_strings == 1 and name.hint >= 0 and name.hint < keys.used_entries:
        entry = offset(entries_of(keys), 16 * name.hint)
        if entry[0] is name.text:
            return entry[1]
    return seek_name(table, name)


def seek_name(table: Object, name: Name) -> Object:
    keys = table.keys
    found = look_up(table, name.text)
    if found and found is not UNBOUND and table.keys is keys and keys.only_strings == 1:
        name.misses += 1
        if keys.used_entries <= 8 or (
            name.misses & 255 == 0 and keys.used_entries < 5000
        ):  # a long search must be rare
            for i in range(keys.used_entries):
                if entries_of(keys)[2 * i] is name.text:
                    name.hint = i
    return found


@inlined
def field_or_none(table: Object, name: Name) -> Object:
    """`table.get(name)`"""
    found = look_up_name(table, name)
    return hold(NONE if found is UNBOUND else found) if found else found


@inlined
def value_or(table: Object, key: Object, default: Object) -> Object:
    found = look_up(table, key)
    return hold(default if found is UNBOUND else found) if found else found


def new_dict(pairs: Objects, count: int) -> Object:
    """From `count` words: a key, its value, and so on."""
    made = c.PyDict_New()
    i = 0
    while made and i < count:
        if c.PyDict_SetItem(made, pairs[i], pairs[i + 1]) < 0:
            release(made)
            return NULL
        i += 2
    return made


def new_record(like: Object, values: Objects, count: int) -> Object:
    """A dictionary with the same keys as another, all strings, whose values are its own lists."""
    if count > RECORD_ROOM or pool_at(RECORDS).kept == 0:
        made = c.PyDict_Copy(like)
        if made:
            for i in range(count):
                replace(offset(entries_of(made.keys), 16 * i + 8), hold(values[i]))
        return made
    made = take(pool_at(RECORDS))
    keys = made.keys
    for i in range(count):
        keys.few_entries[2 * i] = hold(like.keys.few_entries[2 * i])
        keys.few_entries[2 * i + 1] = hold(values[i])
    keys.all_positions = like.keys.all_positions
    keys.free_entries = RECORD_ROOM - count
    keys.used_entries = count
    made.size = count
    if not made.tracked:
        c.PyObject_GC_Track(made)
    return made


def new_set() -> Object:
    return c.PySet_New(NULL)


def add_to_set(members: Object, x: Object) -> int:
    return c.PySet_Add(members, x)
