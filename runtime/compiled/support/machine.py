"""Performs a function's instructions one by one, and notes what each meets.

It runs a function until that is specialised, and takes over again wherever a guess proves wrong.
"""

from pywebppl.runtime.compiled.support.calling import (
    begin_call,
    end_call,
    has_stack,
    interpret,
    routing_of,
    tell_engine,
)
from pywebppl.runtime.compiled.support.cpython import (
    BUILTIN,
    CELL,
    FUNCTION,
    INT,
    OBJECT,
    PROCESS,
    TUPLE,
    TYPE,
    UNBOUND,
    c,
)
from pywebppl.runtime.compiled.support.errors import note_passage
from pywebppl.runtime.compiled.support.layout import (
    A_FLOAT,
    AN_INT,
    BORROWED,
    DEFAULTS,
    IN_CALL,
    IN_OBJECT,
    IN_TABLE,
    MOSTLY,
    NULL,
    OWNED,
    RESULT,
    TO_BUILD,
    VARIOUS,
    Counter,
    Header,
    Object,
    Objects,
    Step,
    Thread,
    address,
    inlined,
    integer_at,
    offset,
    on_stack,
)
from pywebppl.runtime.compiled.support.making import (
    blank_cell,
    blank_function,
    blank_tuple,
    new_bool,
    new_float,
    new_instance,
    new_int,
    new_tuple,
)
from pywebppl.runtime.compiled.support.memory import (
    hold,
    is_small,
    release,
    release_all,
    release_any,
    replace,
)
from pywebppl.runtime.compiled.support.operations import (
    do_call_method,
    do_catch,
    do_propagate,
    do_rethrow,
)
from pywebppl.runtime.native.subset import from_bits

LEAVING = 100  # what `leave` is charged at once, in instructions


@inlined
def kind_of(x: Object) -> int:
    """An object's class. Of what is called, it is 1 more than its address, or than its code's."""
    kind = x.type
    if kind is FUNCTION:
        return address(x.code) + 1
    if kind is TYPE or kind is BUILTIN:
        return address(x) + 1
    return VARIOUS if kind is INT and not is_small(x) else address(kind)


@inlined
def note(step: Step, position: int, x: Object) -> None:
    seen: Counter = offset(step.seen, 8 * position)
    if x and (seen.whole != address(x.type) or x.type is INT) and seen.whole != kind_of(x):
        note_another(step, seen, offset(step.misses, 8 * position), kind_of(x))


def note_another(step: Step, seen: Counter, misses: Counter, kind: int) -> None:
    if not seen.whole:
        seen.whole = kind
        return
    misses.whole += 1
    if 2 * misses.whole > step.runs:  # the usual one is no longer that
        seen.whole = kind
        misses.whole = (step.runs >> 1) + 1


@inlined
def has_one_callee(step: Step) -> bool:
    is_method = step.perform is do_call_method and address(step.seen[0]) == address(OBJECT)
    return MOSTLY * address(step.misses[1 if is_method else 0]) <= step.runs


def perform(x: Objects, step: Step, thread: Thread) -> Object:
    return performed_here(x, step, thread)


@inlined
def performed_here(x: Objects, step: Step, thread: Thread) -> Object:
    if step.guess:
        found: Object = step.guess(x, step)
        if found:
            return hold(found)
        step.surprises += 1
    result: Object = step.perform(x, step, thread)
    return result


def perform_call(function: Object, args: Objects, count: int, thread: Thread) -> Object:
    """The entry of a function that is not specialised. CPython takes any call that does not fit,
    and raises its error."""
    listing = routing_of(function.code).listing
    wanted = listing.wanted
    least = wanted - (function.defaults.size if function.defaults else 0)
    fits = count >= least and (count <= wanted or listing.rest)
    if not (fits and has_stack(function, thread)) or (
        listing.is_model and thread.interprets_models
    ):
        return interpret(function, args, count, thread)
    is_known = PROCESS.latest and has_one_callee(PROCESS.latest_step)
    listing.called_by = PROCESS.latest if is_known else NULL
    if listing.work > listing.next_look and not tell_engine(function):
        return NULL
    listing.calls += 1
    listing.given = VARIOUS if listing.given and listing.given != count + 1 else count + 1
    registers = on_stack(listing.words)
    registers[0] = hold(function)
    for i in range(1, listing.registers):
        registers[i] = NULL
    for i in range(wanted):
        registers[i + 1] = hold(args[i] if i < count else function.defaults.tuple_items[i - least])
    is_ready = begin_call(thread) == 0
    if is_ready and listing.rest == 2:
        registers[wanted + 1] = rest_of(args, count, wanted)
        is_ready = registers[wanted + 1] is not NULL
    result = proceed(listing, registers, listing.first, False, NULL, thread) if is_ready else NULL
    release_all(registers, listing.registers)
    end_call(thread)
    return result


def rest_of(args: Objects, count: int, wanted: int) -> Object:
    return new_tuple(offset(args, 8 * wanted), count - wanted if count > wanted else 0)


def proceed(
    listing: Header, registers: Objects, step: Step, is_done: bool, result: Object, thread: Thread
) -> Object:
    """Runs from a step to the end. If that `is_done` already, it takes its `result`."""
    x = offset(registers, 8 * listing.registers)
    outer = thread.site
    failed = step
    while step:
        step.runs += 1
        if not is_done:
            for i in range(step.count):
                operand = address(step.operands[i])
                x[i] = registers[operand >> 1] if operand & 1 else step.operands[i]
                if i < RESULT:
                    note(step, i, x[i])
            listing.work += 1
            PROCESS.latest = listing
            PROCESS.latest_step = step
            if listing.is_model:
                thread.site = step.own_site
            if step.perform is do_catch:
                note_passage(listing, registers, failed)
            result = performed_here(x, step, thread)
        is_done = False
        if not result:
            step.failures += 1
            if step.perform is not do_propagate:
                failed = NULL if step.perform is do_rethrow else step
            step = step.handler
            if not step:
                note_passage(listing, registers, failed)
        elif result is UNBOUND and step.otherwise:
            step.turns += 1
            release(result)
            step = step.otherwise
        else:
            if step.target >= 0:
                note(step, RESULT, result)
                replace(offset(registers, 8 * step.target), result)
            elif step.following:
                release(result)
            step = step.following
    thread.site = outer
    PROCESS.latest = NULL
    return result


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
    c.PyErr_Restore(error[0], error[1], error[2])
    first = integer_at(plan, at, 32)
    result = objects[first] if first > 0 else NULL
    if result:
        hold(result)
    is_done = first >= 0
    listing = routing_of(function.code).listing
    listing.work += LEAVING
    # Before it goes on, since a recursion may not come back for long.
    if listing.work > listing.next_look and not error[0] and not tell_engine(function):
        release_any(result)
        result = NULL
        is_done = True
    at += 1
    while integer_at(plan, at, 32) >= 0:
        inner = table[integer_at(plan, at, 32)]
        work = inner.work
        result = resumed(offset(plan, 4 * at), objects, table, is_done, result, thread)
        listing.work += inner.work - work if inner is not listing and inner.work > work else 0
        is_done = True
        at += 5 + 2 * integer_at(plan, at + 4, 32)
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
        fields = offset(made, 16)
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
