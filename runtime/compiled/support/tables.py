"""Dictionaries. Looking up a key repeats CPython's own hashes and order of probing."""

from typing import Any

from pywebppl.runtime.compiled.support.cpython import (
    BOOL,
    BYTES,
    FLOAT,
    INT,
    NONE,
    OBJECT,
    STR,
    TUPLE,
    UNBOUND,
)
from pywebppl.runtime.compiled.support.layout import (
    NULL,
    Keys,
    Object,
    Objects,
    Step,
    address,
    inlined,
    integer_at,
    offset,
    shift_down,
)
from pywebppl.runtime.compiled.support.memory import entries_of, is_small, small_value, wide_value
from pywebppl.runtime.compiled.support.operators import UNSURE, is_whole, same
from pywebppl.runtime.native.subset import bits_of

SHAPE = (1 << 24) - 1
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
        return key.hash if key.hash != UNSURE else own_hash(key)
    if kind is FLOAT:
        return float_hash(key.number)
    if is_small(key):
        return -2 if small_value(key) == -1 else small_value(key)
    if kind.on_hash is OBJECT.on_hash and key is not NONE:
        return shift_down(address(key), 4) | (address(key) << 60)
    return wide_value(key) if wide_value(key) else other_hash(key)


def own_hash(key: Object) -> int:
    """For a type whose hash runs no Python code, and cannot fail."""
    return address(key.type.on_hash(key))


def other_hash(key: Object) -> int:
    if key is NONE or key.type is BOOL or key.type is INT:
        return own_hash(key)
    return UNSURE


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
def hash_of(key: Object) -> int:
    return tuple_hash(key) if key.type is TUPLE else simple_hash(key)


@inlined
def position_at(keys: Keys, probe: int) -> int:
    if keys.log_size < 8:
        return integer_at(keys.positions, probe, 8)
    if keys.log_size < 16:
        return integer_at(keys.positions, probe, 16)
    return integer_at(keys.positions, probe, 32)


@inlined
def has_no_gaps(table: Object) -> bool:
    return table.size == table.keys.used_entries and not table.split_values


@inlined
def entry_at(keys: Keys, position: int) -> Objects:
    """A key, with its value after it. Before it is its hash, unless all the keys are strings."""
    entry: Objects = offset(
        entries_of(keys), 16 * position if keys.only_strings else 24 * position + 8
    )
    return entry


@inlined
def is_own_iterator(table: Object) -> bool:
    return table.size <= 256 and has_no_gaps(table)


@inlined
def value_at(table: Object, position: int) -> Object:
    value: Object = entry_at(table.keys, position)[1]
    return value


@inlined
def next_key(table: Object, turn: int, count: int) -> Object:
    """`UNBOUND` after the last, and `NULL` unless it still has `count` keys and no gaps."""
    if table.size != count or not has_no_gaps(table):
        return NULL
    key: Object = entry_at(table.keys, turn)[0] if turn < count else UNBOUND
    return key


def locate(table: Object, key: Object) -> Any:
    """Where a key is, with its value after it. `UNBOUND` if it is absent, and `NULL` if code would
    have to run to know."""
    return locate_hashed(table, key, hash_of(key))


@inlined
def locate_hashed(table: Object, key: Object, code: int) -> Any:
    keys = table.keys
    if code == UNSURE or table.split_values or keys.log_size >= 32:
        return NULL
    rest = code
    probe = code
    while True:
        probe &= (1 << keys.log_size) - 1
        position = position_at(keys, probe)
        if position == -1:
            return UNBOUND
        if position >= 0:
            entry = entry_at(keys, position)
            if entry[0] is key:
                return entry
            if (entry[0].hash if keys.only_strings else address(entry[-1])) == code:
                outcome = same(entry[0], key)
                if outcome:
                    return entry if outcome == 1 else NULL
        rest = shift_down(rest, 5)
        probe = 5 * probe + rest + 1


@inlined
def find(table: Object, key: Object, step: Step) -> Object:
    """A borrowed value, or else as `locate`. Objects of one shape have a field in the same place,
    so that is tried first."""
    keys = table.keys
    if keys.sizes_and_kind & SHAPE == step.shape and offset(keys, step.hint)[0] is key:
        value: Object = offset(keys, step.hint)[1]
        return value
    return seek(table, key, step)


def find_anywhere(table: Object, key: Object, step: Step) -> Object:
    """For a key that is seldom the same as before."""
    entry = locate(table, key)
    value: Object = entry[1] if entry and entry is not UNBOUND else entry
    return value


def seek(table: Object, key: Object, step: Step) -> Object:
    entry = locate(table, key)
    if not entry or entry is UNBOUND:
        return UNBOUND if entry else NULL
    step.shape = table.keys.sizes_and_kind & SHAPE
    step.hint = address(entry) - address(table.keys)
    value: Object = entry[1]
    return value
