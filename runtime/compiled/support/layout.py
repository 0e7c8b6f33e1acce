"""Where the fields of CPython's objects are, from 3.11 to 3.14, and those of our own structures."""

import ctypes
import sys
from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

F = TypeVar("F", bound=Callable[..., object])

MINOR = sys.version_info.minor
HAS_IMMORTALS = HAS_TAGGED_INTEGERS = MINOR >= 12
HAS_TUPLE_HASH = MINOR >= 14
VECTORCALL = {11: 120, 12: 128, 13: 128}.get(MINOR, 136)
ROOM = {11: 32, 12: 28, 13: 44}.get(MINOR, 48)  # in a thread's state: the frames that it may add
HAS_C_ROOM = MINOR in (12, 13)  # the same for calls through C, two fields further on

NULL: Any = None
Objects = list[Any]
"""An array of pointers."""
Routine = Callable[..., Any]
"""The address of a function that gives a pointer."""


class Field(NamedTuple):
    """A place in a structure. With no `bits`, it is an array that starts there."""

    offset: int
    bits: int


def at(offset: int, bits: int = 64) -> Any:
    return Field(offset, bits)


def word(structure: int, field: Any) -> ctypes.c_int64:
    """For Python to read and write a field of the structure at an address."""
    return ctypes.c_int64.from_address(structure + field.offset)


def inlined(function: F) -> F:
    """Optimised code has a copy of this function wherever it calls it."""
    vars(function)["is_inlined"] = True
    return function


class Object:
    """Any of CPython's objects. Its type decides which of the fields it has."""

    tracked: int = at(-16)  # by the collector of cycles
    refs: int = at(0, 32 if HAS_IMMORTALS else 64)
    type: "Object" = at(8)
    size: int = at(16)
    number: float = at(16)
    digit: int = at(24, 32)
    second_digit: int = at(28, 32)
    contents: "Object" = at(16)  # of a cell, or the dictionary of a module
    hash: int = at(24)  # of a string or tuple; -1 until it is needed
    text_flags: int = at(32, 8)
    letter: int = at(48 if MINOR == 11 else 40, 8)  # the first, of ASCII
    wide_text: Objects = at(40)  # a copy that Python 3.11 may keep
    tuple_items: Objects = at(32 if HAS_TUPLE_HASH else 24, 0)
    list_items: Objects = at(24)
    allocated: int = at(32)
    watchers: int = at(24, 8)  # of a dictionary, since 3.12
    keys: "Keys" = at(32)
    split_values: Objects = at(40)
    getter: "Object" = at(16)  # of a property
    method_function: "Object" = at(16)
    method_self: "Object" = at(24)
    builtin_method: "Definition" = at(16)
    described: "Definition" = at(40)  # by the descriptor of a slot, or of a method written in C
    words_used: int = at(16, 32)  # of a `random.Random`
    twister: Objects = at(20, 0)
    frame_data: "Object" = at(24)
    frame_function: int = at(0 if MINOR == 11 else 16)  # of that data, with a flag in bit 0

    c_frame: "Object" = at(56)  # of a thread's state, before 3.13
    c_frame_data: "Object" = at(8 if MINOR == 11 else 0)
    current_frame: "Object" = at(72)
    raised: "Object" = at(96 if MINOR < 13 else 112)  # in 3.11 its class, and then the other two
    context_version: int = at(232 if MINOR == 11 else 216)
    thread_number: int = at(240 if MINOR == 11 else 224)

    # A context variable: its latest value, and the thread and the context that that is for.
    latest_value: "Object" = at(32)
    latest_thread: int = at(40)
    latest_version: int = at(48)

    # A function.
    globals: "Object" = at(16)
    code: "Object" = at(48)
    defaults: "Object" = at(56)
    keyword_defaults: "Object" = at(64)
    closure: "Object" = at(72)
    attributes: "Object" = at(88)
    weak_references: "Object" = at(96)
    vectorcall: Routine = at(VECTORCALL)
    version: int = at(VECTORCALL + 8, 32)

    # A class.
    instance_size: int = at(32)
    on_free: Routine = at(48)
    number_methods: Objects = at(96)
    sequence_methods: Objects = at(104)
    mapping_methods: Objects = at(112)
    on_hash: Routine = at(120)
    on_call: Routine = at(128)
    on_get: Routine = at(144)
    on_set: Routine = at(152)
    flags: int = at(168)
    weak_offset: int = at(208)
    on_iterate: Routine = at(216)
    base: "Object" = at(256)
    on_bind: Any = at(272)
    on_assign: "Object" = at(280)
    dict_offset: int = at(288)
    on_init: Routine = at(296)
    on_new: Routine = at(312)
    bases: "Object" = at(344)  # all of them, and itself first
    tag: int = at(384, 32)  # changes when the class does; 0 if it has none yet
    on_finalise: Routine = at(392)


DEFAULTS, CLOSURE, ATTRIBUTES = 56, 72, 88  # of a function, as above
FIRST_SLOT = 16  # of an instance, or the contents of a cell
INHERITED = 0b110_0100_0111_1100  # its words from globals to code, and docstring, module, notes
IS_ASCII, IS_INTERNED = 0x60, 3  # in `text_flags`
ASCII_TEXT, BYTES_TEXT = 48 if MINOR == 11 else 40, 32
MANAGES_MORE = 0b11000  # in a class's `flags`: its instances have a dictionary or weak references
IS_CONTAINER, IS_ABSTRACT, IS_DICT = 1 << 14, 1 << 20, 1 << 29


class Keys:
    """The hash table of a dictionary: positions, and after them the entries."""

    sizes_and_kind: int = at(8, 32)  # the next three, and a byte that means nothing
    log_size: int = at(8, 8)
    log_bytes: int = at(9, 8)
    only_strings: int = at(10, 8)
    keys_version: int = at(12, 32)
    free_entries: int = at(16)
    used_entries: int = at(24)
    positions: Objects = at(32, 0)


class Definition:
    """How C declares a slot or a method."""

    slot_kind: int = at(8, 32)
    slot_offset: int = at(16)
    slot_flags: int = at(24, 32)
    c_function: Routine = at(8)
    convention: int = at(16, 32)


class Counter:
    byte: int = at(0, 8)
    left: int = at(0, 32)
    whole: int = at(0)


class Pool:
    """Dead objects of one class, kept to be used again. `lacked`: how often it has had none."""

    owner: Object = at(0)
    kept: int = at(8)
    capacity: int = at(16)
    spares: Objects = at(24)
    lacked: int = at(32)


POOL_BYTES, LARGEST_POOL = 40, 1 << 19
FLOATS, INTEGERS, IDENTITIES, CELLS, DYING = range(5)  # the last are yet to be emptied
LONGEST_POOLED = 16
SMALLEST_TABLE, LARGEST_TABLE = 3, 5  # `log_size`, of those that are pooled: up to 21 entries
# A pool for each size of these. A list's is its room, in fours.
LISTS, TUPLES, TEXTS, TABLES, FUNCTIONS = range(5, 5 + 5 * (LONGEST_POOLED + 1), LONGEST_POOLED + 1)
FUNCTION_POOLS, INSTANCE_POOLS = 256, 512
INSTANCES = FUNCTIONS + FUNCTION_POOLS


class Meaning:
    """What an attribute's name means in one class. The class's tag is in the field that fits."""

    known_tag: int = at(0, 32)
    slot_tag: int = at(4, 32)
    method_tag: int = at(8, 32)
    constant_tag: int = at(12, 32)
    slot: int = at(16, 32)
    is_writable: int = at(20, 32)
    in_class: Object = at(24)


class Name:
    """An attribute's name, with its meaning in the classes that it was last used on."""

    text: Object = at(0)
    meanings: Objects = at(32, 0)


MEANING_BYTES, MEANINGS = 32, 32


class Routing:
    """Where the calls of one piece of Python code go. `countdown` is to the next look at it."""

    routed_code: Object = at(0)
    entry: Routine = at(8)
    countdown: int = at(16)
    next_routing: "Routing" = at(24)
    listing: "Header" = at(32)


ROUTING_BYTES, ROUTING_BUCKETS = 40, 1 << 14


class Step:
    """An instruction, with its profile. An operand is a constant's address, or else
    8 * its register + 1.

    perform, guess: its function in `operations`, and the one in `guesses` that is tried first.
    runs, turns, failures, surprises: how often it ran, went to `otherwise`, raised, and was not
        what `guess` expects.
    seen, misses: the usual kinds of its first three operands and of its result, and how often each
        was another. See `profiles.kind_of`.
    shape, hint: those of the dictionary in which it last found its key, and where that was.
    """

    perform: Routine = at(0)
    guess: Routine = at(8)
    target: int = at(16)
    count: int = at(24)
    following: "Step" = at(32)
    otherwise: "Step" = at(40)
    handler: "Step" = at(48)
    detail: int = at(56)
    name: Name = at(56)
    own_site: Objects = at(64, 0)
    runs: int = at(72)
    turns: int = at(80)
    failures: int = at(88)
    surprises: int = at(96)
    seen: Objects = at(104, 0)
    misses: Objects = at(136, 0)
    shape: int = at(168)
    hint: int = at(176)
    operands: Objects = at(184, 0)


class Header:
    """The start of a function's instructions.

    words: for its registers, and after them the operands of an instruction.
    wanted, rest: its parameters; and 1 if it takes more arguments, or 2 if it also reads them.
    given: how many arguments its calls have had, plus 1; or `VARIOUS`.
    work, next_look: the instructions that `machine` has performed, and when to tell the engine.
    visited: how many of its instructions have run.
    entered: how often its specialised code has been called.
    called_by: what called it last, if it mostly calls it from there and is not specialised.
    """

    registers: int = at(0)
    words: int = at(8)
    wanted: int = at(16)
    rest: int = at(24)
    is_model: int = at(32)
    names: Object = at(40)
    calls: int = at(48)
    given: int = at(56)
    work: int = at(64)
    next_look: int = at(72)
    called_by: "Header" = at(80)
    visited: int = at(88)
    entered: int = at(96)
    first: Step = at(104, 0)


MOSTLY = 5  # a kind is the usual one if no more than one in so many is another
VARIOUS, RESULT = -2, 3  # in a profile; the result's place in `seen`

# What `leaving.leave` is told of an object that it needs.
OWNED, BORROWED, A_FLOAT, AN_INT, A_BOOL, IN_TABLE, IN_CALL, IN_OBJECT, TO_BUILD = range(9)


class Visit:
    """A call from the interpreter into machine code, made by the frame whose data is `caller`."""

    outer: "Visit" = at(0)
    caller: Object = at(8)
    outer_site: Objects = at(16)


class Thread:
    """A thread that may run machine code.

    site: where the model's innermost compiled function is, within the latest visit.
    ticks: calls and turns of loops, until the interpreter next gets to look at Ctrl-C.
    floor, reserve: compiled code leaves the stack below this address to the interpreter, and that
        many bytes more for each frame that there is still `room` for.
    """

    room: Counter = at(0)
    ticks: int = at(8)
    site: Objects = at(16)
    visit: Visit = at(24)
    floor: int = at(32)
    interprets_models: int = at(40)
    state: Object = at(48)
    next_thread: "Thread" = at(56)
    reserve: int = at(64)


class Process:
    """What all threads share. The four after `spare_signal` are the engine's Python functions."""

    threads: Thread = at(0)
    spare_signal: Object = at(8)  # an exception to use again
    meet_thread: Object = at(16)
    meet_function: Object = at(24)
    note_passage: Object = at(32)
    undefined: Object = at(40)
    latest: Header = at(48)  # what `machine` is performing, if that is what makes the next call
    latest_step: Step = at(56)
    performed: int = at(64)  # instructions, by `machine`


STRUCTURES = [Object, Keys, Definition, Counter, Pool, Meaning, Name, Routing, Step, Header]
STRUCTURES += Visit, Thread, Process


def offset(pointer: object, size: int) -> Any:
    """The address that many bytes further on."""


def address(pointer: object) -> int:
    raise NotImplementedError


def integer_at(pointer: object, index: int, bits: int) -> int:
    """An element of an array of signed integers."""
    raise NotImplementedError


def on_stack(words: int) -> Any:
    """Memory that lasts until the function returns."""


def prefetch(pointer: object) -> None:
    """Has the processor load some memory, and does not wait. Any address will do."""


def shift_down(bits: int, by: int) -> int:
    """`>>`, for an integer without a sign."""
    raise NotImplementedError
