"""Makes the registers that `machine` needs, to go on from an exit of specialised code."""

from pywebppl.runtime.compiled.support.calling import routing_of, tell_engine
from pywebppl.runtime.compiled.support.cpython import CELL, FUNCTION, PROCESS, TUPLE, c
from pywebppl.runtime.compiled.support.layout import (
    A_FLOAT,
    AN_INT,
    BORROWED,
    DEFAULTS,
    FIRST_SLOT,
    IN_CALL,
    IN_OBJECT,
    IN_TABLE,
    NULL,
    OWNED,
    TO_BUILD,
    Object,
    Objects,
    Thread,
    address,
    integer_at,
    offset,
    on_stack,
)
from pywebppl.runtime.compiled.support.machine import proceed
from pywebppl.runtime.compiled.support.making import (
    blank_cell,
    blank_function,
    blank_tuple,
    new_bool,
    new_float,
    new_instance,
    new_int,
)
from pywebppl.runtime.compiled.support.memory import hold, release, release_all, release_any
from pywebppl.runtime.native.subset import from_bits

LEAVING = 100  # what an exit is charged at once, in instructions


def leave(
    function: Object, args: Objects, plan: Objects, values: Objects, table: Objects, thread: Thread
) -> Object:
    """Finishes what specialised code could not. `specialising/exits.py` writes the `plan`."""
    count = integer_at(plan, 0, 32)
    objects = on_stack(count + 1)
    objects[0] = NULL
    at = 1
    error = on_stack(3)  # CPython cannot make a function while one is being raised
    c.PyErr_Fetch(error, offset(error, 8), offset(error, 16))
    for i in range(1, count + 1):
        how = integer_at(plan, at, 32)
        which = integer_at(plan, at + 1, 32)
        at += 2
        if how == TO_BUILD:
            objects[i] = built(table[which], offset(plan, 4 * at), objects)
            at += 1 + integer_at(plan, at, 32)
        elif how == IN_OBJECT:
            objects[i] = hold(offset(objects[which], integer_at(plan, at, 32))[0])
            at += 1
        elif how == IN_CALL:
            objects[i] = hold(args[which] if which >= 0 else function)
        else:
            objects[i] = hold(table[which]) if how == IN_TABLE else boxed(how, values[which])
        if not objects[i] and how != OWNED:
            return NULL
    first = integer_at(plan, at, 32)
    result = hold(objects[first]) if first > 0 and objects[first] else NULL
    is_done = first >= 0
    listing = routing_of(function.code).listing
    listing.work += LEAVING
    # Before it goes on, since a recursion may not come back for long.
    if listing.work <= listing.next_look or tell_engine(function):
        c.PyErr_Restore(error[0], error[1], error[2])
    else:
        release_all(error, 3)
        release_any(result)
        result = NULL
        is_done = True
    at += 1
    own_work = listing.work
    performed = PROCESS.performed
    while integer_at(plan, at, 32) >= 0:
        result = resumed(offset(plan, 4 * at), objects, table, is_done, result, thread)
        is_done = True
        at += 5 + 2 * integer_at(plan, at + 4, 32)
    if listing.work >= own_work:  # it is charged for its callees too, unless it is counted anew
        listing.work = own_work + PROCESS.performed - performed
    release_all(objects, count + 1)
    return result


def boxed(how: int, value: Object) -> Object:
    if how == OWNED or how == BORROWED:
        return value if how == OWNED else hold(value)
    if how == A_FLOAT:
        return new_float(from_bits(address(value)))
    return new_int(address(value)) if how == AN_INT else new_bool(address(value) & 1 != 0)


def built(like: Object, parts: Objects, objects: Objects) -> Object:
    """What specialised code has so far done without. `parts` is their count, then each one."""
    count = integer_at(parts, 0, 32)
    if like is TUPLE:
        made = blank_tuple(count)
        fields = made.tuple_items
    elif like.type is FUNCTION:
        made = blank_function(like)
        fields = offset(made, DEFAULTS)
    else:
        made = blank_cell() if like is CELL else new_instance(like)
        fields = offset(made, FIRST_SLOT)
    for i in range(count if made else 0):
        if integer_at(parts, i + 1, 32):
            fields[i] = hold(objects[integer_at(parts, i + 1, 32)])
    return made


def resumed(
    plan: Objects, objects: Objects, table: Objects, is_done: bool, result: Object, thread: Thread
) -> Object:
    """One of the calls under way. Its plan has the listing, the step, the model's site, what it
    gives if it is a constructor, and its registers."""
    listing = table[integer_at(plan, 0, 32)]
    if integer_at(plan, 2, 32) >= 0:
        thread.site = offset(table, 8 * integer_at(plan, 2, 32))
    registers = on_stack(listing.words)
    for i in range(listing.registers):
        registers[i] = NULL
    for i in range(integer_at(plan, 4, 32)):
        value = objects[integer_at(plan, 6 + 2 * i, 32)]
        registers[integer_at(plan, 5 + 2 * i, 32)] = hold(value)
    step = offset(listing, integer_at(plan, 1, 32))
    result = proceed(listing, registers, step, is_done, result, thread)
    release_all(registers, listing.registers)
    if result and integer_at(plan, 3, 32):
        release(result)
        return hold(objects[integer_at(plan, 3, 32)])
    return result
