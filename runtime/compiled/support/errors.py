"""Raising and catching exceptions, and adding compiled functions to their tracebacks."""

from pywebppl.runtime.compiled.support.cpython import (
    FALSE,
    NO_ARGUMENTS,
    PROCESS,
    SIGNAL,
    TRUE,
    TYPE,
    UNBOUND,
    c,
)
from pywebppl.runtime.compiled.support.layout import (
    FIRST_SLOT,
    MINOR,
    NULL,
    ROOM,
    Header,
    Object,
    Objects,
    Step,
    inlined,
    offset,
    on_stack,
)
from pywebppl.runtime.compiled.support.making import blank_list
from pywebppl.runtime.compiled.support.memory import hold, release, release_all, release_any
from pywebppl.runtime.compiled.support.operators import descends
from pywebppl.runtime.compiled.support.sequences import append

ROOM_FOR_THE_ENGINE = 200  # frames, which it may need when a program has used up its own


def throw(error: Object) -> None:
    """Raises an exception, or one of a class."""
    if descends(error.type, TYPE):
        c.PyErr_Restore(hold(error), NULL, NULL)
    else:
        c.PyErr_Restore(hold(error.type), hold(error), c.PyException_GetTraceback(error))


@inlined
def signal(kind: Object, state: Object) -> None:
    """`throw`, for a class of `Signal`. Half of a model's executions may end with one."""
    spare = PROCESS.spare_signal
    if MINOR == 11:
        state.raised = hold(kind)
    elif spare and spare.type is kind:
        state.raised = spare
        PROCESS.spare_signal = NULL
    else:
        throw(kind)


@inlined
def is_raised(kind: Object, state: Object) -> bool:
    raised = state.raised if MINOR == 11 else state.raised.type
    return raised is kind or raised.base is kind or descends(raised, kind)


@inlined
def forget_error(state: Object) -> None:
    raised = state.raised
    if MINOR == 11 and not (offset(state, 8).raised or offset(state, 16).raised):
        state.raised = NULL
        release(raised)
    elif MINOR > 11 and is_bare_signal(raised):
        spare = PROCESS.spare_signal
        state.raised = NULL
        PROCESS.spare_signal = raised
        release_any(spare)
    else:
        c.PyErr_Clear()


@inlined
def is_bare_signal(error: Object) -> bool:
    """Whether it is just as a new one would be: with no attributes, arguments or traceback."""
    parts = offset(error, FIRST_SLOT)
    has_more = parts[0] or parts[1] is not NO_ARGUMENTS or parts[2] or parts[3] or parts[4]
    return error.refs == 1 and error.type.base is SIGNAL and not (has_more or parts[5])


def catch() -> Object:
    parts = on_stack(3)
    c.PyErr_Fetch(parts, offset(parts, 8), offset(parts, 16))
    c.PyErr_NormalizeException(parts, offset(parts, 8), offset(parts, 16))
    error = hold(parts[1])
    if parts[2]:
        c.PyException_SetTraceback(error, parts[2])
    release_all(parts, 3)
    return error


def ask(function: Object, args: Objects, count: int) -> Object:
    """Calls one of the engine's Python functions."""
    room = offset(c.PyThreadState_Get(), ROOM)
    room.left += ROOM_FOR_THE_ENGINE
    result = c.PyObject_Vectorcall(function, args, count, NULL)
    room.left -= ROOM_FOR_THE_ENGINE
    return result


def undefined(name: Object, is_local: bool) -> Object:
    """Raises the error of a variable that has no value."""
    both = on_stack(2)
    both[0] = name
    both[1] = TRUE if is_local else FALSE
    error = ask(PROCESS.undefined, both, 2)
    if error:
        throw(error)
        release(error)
    return NULL


def note_passage(listing: Header, registers: Objects, failed: Step) -> None:
    """Adds a call to the traceback of the exception that is being raised."""
    if not failed or is_raised(SIGNAL, c.PyThreadState_Get()):
        return
    parts = on_stack(4)
    parts[0] = catch()
    parts[1] = hold(failed.own_site[0])
    parts[2] = hold(listing.names)
    parts[3] = blank_list(listing.registers)
    if parts[3]:
        for i in range(listing.registers):
            append(parts[3], registers[i] if registers[i] else UNBOUND)
        release_any(ask(PROCESS.note_passage, parts, 4))
    if not c.PyErr_Occurred():  # such as Ctrl-C
        throw(parts[0])
    release_all(parts, 4)


def run_out_of_memory() -> Object:
    return c.PyErr_NoMemory()
