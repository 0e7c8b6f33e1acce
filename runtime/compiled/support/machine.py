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
from pywebppl.runtime.compiled.support.cpython import PROCESS, UNBOUND
from pywebppl.runtime.compiled.support.errors import note_passage
from pywebppl.runtime.compiled.support.layout import (
    NULL,
    RESULT,
    VARIOUS,
    Header,
    Object,
    Objects,
    Step,
    Thread,
    address,
    inlined,
    offset,
    on_stack,
)
from pywebppl.runtime.compiled.support.making import new_tuple
from pywebppl.runtime.compiled.support.memory import hold, release, release_all, replace
from pywebppl.runtime.compiled.support.operations import do_catch, do_propagate, do_rethrow
from pywebppl.runtime.compiled.support.profiles import has_one_callee, note


def perform(x: Objects, step: Step, thread: Thread) -> Object:
    """For specialised code, of an instruction that has a guess."""
    found: Object = step.guess(x, step)
    if found:
        return hold(found)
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


@inlined
def gather(step: Step, registers: Objects, x: Objects) -> None:
    """Copies its operands. Which are constants would be hard for the processor to predict."""
    for i in range(step.count):
        operand = address(step.operands[i])
        own = address(offset(step.operands, 8 * i))
        x[i] = offset(NULL, own + ((address(registers) + operand - 1 - own) & -(operand & 1)))[0]
        if i < RESULT and (operand & 1 or not step.seen[i]):  # a constant keeps its kind
            note(step, i, x[i])


@inlined
def go_on(step: Step, registers: Objects, result: Object, is_counted: bool) -> Step:
    """Puts a result away, and gives the next step. That of the last is left to the caller."""
    turns = result is UNBOUND and step.otherwise is not NULL
    step.turns += int(turns)
    if turns or (step.target < 0 and step.following):
        if is_counted:
            release(result)
        return step.otherwise if turns else step.following
    if not is_counted:
        hold(result)
    if step.target >= 0:
        note(step, RESULT, result)
        replace(offset(registers, 8 * step.target), result)
    return step.following


def proceed(
    listing: Header, registers: Objects, step: Step, is_done: bool, result: Object, thread: Thread
) -> Object:
    """Runs from a step to the end. If that `is_done` already, it takes its `result`."""
    x = offset(registers, 8 * listing.registers)
    outer = thread.site
    failed = step
    while step:
        listing.visited += int(step.runs == 0)
        step.runs += 1
        is_counted = True
        if not is_done:
            gather(step, registers, x)
            listing.work += 1
            PROCESS.performed += 1
            result = step.guess(x, step) if address(step.guess) else NULL
            is_counted = not result
            if is_counted:
                step.surprises += int(address(step.guess) != 0)
                PROCESS.latest = listing
                PROCESS.latest_step = step
                if listing.is_model:
                    thread.site = step.own_site
                if step.perform is do_catch:
                    note_passage(listing, registers, failed)
                result = step.perform(x, step, thread)
        is_done = False
        if not result:
            step.failures += 1
            if step.perform is not do_propagate:
                failed = NULL if step.perform is do_rethrow else step
            step = step.handler
            if not step:
                note_passage(listing, registers, failed)
        else:
            step = go_on(step, registers, result, is_counted)
    thread.site = outer
    PROCESS.latest = NULL
    return result
