"""Calls. Compiled code is `entry(function, args, count, thread)`, and borrows its arguments."""

from pywebppl.runtime.compiled.support.cpython import (
    BUILTIN,
    FUNCTION,
    IDLE,
    INIT,
    METHOD,
    METHOD_IN_C,
    NONE,
    OBJECT,
    PROCESS,
    RECURSION_ERROR,
    ROUTINGS,
    TRUE,
    TYPE,
    c,
)
from pywebppl.runtime.compiled.support.errors import ask, throw
from pywebppl.runtime.compiled.support.layout import (
    HAS_C_ROOM,
    IS_ABSTRACT,
    MINOR,
    NULL,
    ROUTING_BUCKETS,
    Definition,
    Header,
    Object,
    Objects,
    Routing,
    Thread,
    address,
    inlined,
    offset,
    on_stack,
)
from pywebppl.runtime.compiled.support.making import blank_list, new_function, new_instance, new_int
from pywebppl.runtime.compiled.support.meanings import current_meaning
from pywebppl.runtime.compiled.support.memory import hold, release, release_all, release_any

TICKS = 100  # each of which may be a long call of C
MOST_ON_STACK = 16  # arguments
C_ROOM = 1000
NO_PARAMETERS, ONE_PARAMETER, ANY_PARAMETERS = 4, 8, 128  # the conventions of functions in C


@inlined
def routing_of(code: Object) -> Routing:
    routing: Routing = ROUTINGS[(address(code) >> 4) & (ROUTING_BUCKETS - 1)]
    while routing and routing.routed_code is not code:
        routing = routing.next_routing
    return routing


@inlined
def call_routed(
    routing: Routing, callee: Object, args: Objects, count: int, thread: Thread
) -> Object:
    result: Object = routing.entry(callee, args, count, thread)
    return result


@inlined
def call(callee: Object, args: Objects, count: int, thread: Thread) -> Object:
    if callee.type is FUNCTION:
        routing = ROUTINGS[(address(callee.code) >> 4) & (ROUTING_BUCKETS - 1)]
        if routing and routing.routed_code is callee.code:
            return call_routed(routing, callee, args, count, thread)
    return call_other(callee, args, count, thread)


def call_other(callee: Object, args: Objects, count: int, thread: Thread) -> Object:
    kind = callee.type
    if kind is BUILTIN:
        return call_in_c(callee, callee.builtin_method, callee.method_self, args, count, 0)
    if kind is METHOD_IN_C and count and args[0].type is callee.contents:
        return call_in_c(callee, callee.described, args[0], args, count, 1)
    if kind is FUNCTION:
        routing = routing_of(callee.code)
        if routing:
            return call_routed(routing, callee, args, count, thread)
        return count_call(callee, args, count, thread)
    if kind is METHOD:
        return call_with_first(callee.method_function, callee.method_self, args, count, thread)
    if kind is TYPE and callee.on_new is OBJECT.on_new and not callee.flags & IS_ABSTRACT:
        return construct(callee, args, count, thread)
    if callee is FUNCTION and count == 5:
        return new_function(args)
    return c.PyObject_Vectorcall(callee, args, count, NULL)


@inlined
def call_in_c(
    callee: Object, method: Definition, receiver: Object, args: Objects, count: int, skipped: int
) -> Object:
    given = count - skipped
    result: Object = NULL
    if method.convention == ANY_PARAMETERS:
        result = method.c_function(receiver, offset(args, 8 * skipped), given)
    elif method.convention == (ONE_PARAMETER if given else NO_PARAMETERS) and given <= 1:
        result = method.c_function(receiver, args[skipped] if given else NULL)
    else:
        result = c.PyObject_Vectorcall(callee, args, count, NULL)
    return result


@inlined
def call_with_first(
    callee: Object, first: Object, args: Objects, count: int, thread: Thread
) -> Object:
    one = on_stack(1)
    one[0] = first
    return call_with_rest(callee, one, 1, args, count, thread)


def call_with_rest(
    callee: Object, args: Objects, count: int, rest: Objects, more: int, thread: Thread
) -> Object:
    spill = NULL
    joined = on_stack(MOST_ON_STACK)
    if count + more > MOST_ON_STACK:
        spill = blank_list(count + more)
        if not spill:
            return NULL
        joined = spill.list_items
    for i in range(count + more):
        joined[i] = args[i] if i < count else rest[i - count]
    result = call(callee, joined, count + more, thread)
    release_any(spill)
    return result


def construct(kind: Object, args: Objects, count: int, thread: Thread) -> Object:
    if kind.on_init is OBJECT.on_init and count == 0:
        return new_instance(kind)
    initialise = current_meaning(INIT, kind).in_class
    if initialise.type is not FUNCTION:
        return c.PyObject_Vectorcall(kind, args, count, NULL)
    hold(initialise)
    made = new_instance(kind)
    result = call_with_first(initialise, made, args, count, thread) if made else made
    release(initialise)
    if result:
        release(result)
        return made
    release_any(made)
    return result


def interpret(function: Object, args: Objects, count: int, thread: Thread) -> Object:
    PROCESS.latest = NULL
    result: Object = IDLE.vectorcall(function, args, count, NULL)
    return result


def tell_engine(function: Object) -> Object:
    """That a function is much used. Gives whether its route has changed, borrowed."""
    one = on_stack(1)
    one[0] = function
    answer = ask(PROCESS.meet_function, one, 1)
    release_any(answer)
    return answer


def count_call(function: Object, args: Objects, count: int, thread: Thread) -> Object:
    """The entry of code that is not lowered yet."""
    routing = routing_of(function.code)
    if routing:
        routing.countdown -= 1
    if routing and routing.countdown > 0:
        return interpret(function, args, count, thread)
    answer = tell_engine(function)
    if answer is TRUE:
        return call(function, args, count, thread)
    return interpret(function, args, count, thread) if answer else answer


def enter(function: Object, args: Objects, flagged_count: int, keywords: Object) -> Object:
    """How the interpreter calls a function that may have machine code."""
    thread = this_thread()
    if not thread and c.PyErr_Occurred():
        return NULL
    if keywords or not thread or not has_stack(function, thread):
        interpreted: Object = IDLE.vectorcall(function, args, flagged_count, keywords)
        return interpreted
    visit = on_stack(3)
    visit.caller = thread.state.c_frame.c_frame_data if MINOR < 13 else thread.state.current_frame
    visit.outer = thread.visit
    visit.outer_site = thread.site
    thread.visit = visit
    thread.site = NULL
    # The floor takes the place of CPython's small bound on calls through C.
    c_room = offset(thread.room, 8)
    lent = C_ROOM - c_room.left if HAS_C_ROOM and c_room.left < C_ROOM else 0
    c_room.left += lent
    result = call(function, args, flagged_count & ((1 << 32) - 1), thread)
    c_room.left -= lent
    thread.visit = visit.outer
    thread.site = visit.outer_site
    return result


@inlined
def has_stack(function: Object, thread: Thread) -> bool:
    """If not, the interpreter takes the function back, so that no program can go less deep."""
    if address(on_stack(1)) - thread.room.left * thread.reserve > thread.floor:
        return True
    function.vectorcall = IDLE.vectorcall
    return False


@inlined
def this_thread() -> Thread:
    state = c.PyThreadState_Get()
    thread = PROCESS.threads
    while thread and thread.state is not state:
        thread = thread.next_thread
    return thread if thread else meet_thread(state)


def meet_thread(state: Object) -> Thread:
    both = on_stack(2)
    both[0] = new_int(address(state))
    both[1] = new_int(address(both))
    answer = ask(PROCESS.meet_thread, both, 2) if both[0] and both[1] else NULL
    release_all(both, 2)
    release_any(answer)
    return this_thread() if answer is TRUE else NULL


def evaluate_frame(state: Object, frame: Object, throws: int) -> Object:
    """Python 3.11 looks at a function's `vectorcall` only while it has a hook such as this."""
    return c._PyEval_EvalFrameDefault(state, frame, throws)


def function_of(frame: Object) -> Object:
    function: Object = offset(NULL, frame.frame_data.frame_function & -2)
    return hold(function if function else NONE)


@inlined
def tick(thread: Thread) -> int:
    thread.ticks -= 1
    return 0 if thread.ticks > 0 else pause(thread)


def pause(thread: Thread) -> int:
    thread.ticks = TICKS
    if thread.room.left < 0:
        throw(RECURSION_ERROR)
        return -1
    result = ask(IDLE, NULL, 0)
    release_any(result)
    return 0 if result else -1


@inlined
def begin_call(thread: Thread) -> int:
    """`end_call` must follow, even if it fails."""
    thread.room.left -= 1
    thread.ticks -= 1
    return 0 if (thread.room.left | thread.ticks) >= 0 else pause(thread)


@inlined
def count_entry(listing: Header) -> None:
    listing.entered += 1


@inlined
def take_room(thread: Thread, frames: int) -> None:
    thread.room.left -= frames


@inlined
def end_call(thread: Thread) -> None:
    thread.room.left += 1


@inlined
def context_value(get: Object, thread: Thread) -> Object:
    """`variable.get()`, borrowed from the context; `NULL` if it has no value."""
    variable = get.method_self
    state = thread.state
    is_same = variable.latest_thread == state.thread_number
    if is_same and variable.latest_version == state.context_version and variable.latest_value:
        return variable.latest_value
    return value_in_context(variable)


def value_in_context(variable: Object) -> Object:
    found = on_stack(1)
    c.PyContextVar_Get(variable, NULL, found)
    release_any(found[0])
    value: Object = found[0]
    return value


@inlined
def argument(args: Objects, count: int, position: int, default: Object) -> Object:
    value: Object = args[position] if position < count else default
    return value


@inlined
def has_code(function: Object, code: Object) -> bool:
    return function.type is FUNCTION and function.code is code
