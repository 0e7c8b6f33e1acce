"""Notes what kinds of value an instruction meets."""

from pywebppl.runtime.compiled.support.cpython import BUILTIN, FUNCTION, INT, OBJECT, TYPE
from pywebppl.runtime.compiled.support.layout import (
    MOSTLY,
    VARIOUS,
    Counter,
    Object,
    Step,
    address,
    inlined,
    offset,
)
from pywebppl.runtime.compiled.support.memory import is_small
from pywebppl.runtime.compiled.support.operations import do_call_method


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
