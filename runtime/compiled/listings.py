"""A function as a list of instructions: in Python's form, and in that which `support/machine.py`
performs and keeps its profile in."""

from array import array
from collections.abc import Mapping
from time import perf_counter
from types import FunctionType
from typing import Any, NamedTuple, cast

from pywebppl.runtime.compiled.constants import Recipe, blank, made
from pywebppl.runtime.compiled.support import cpython
from pywebppl.runtime.compiled.support.layout import MOSTLY, RESULT, VARIOUS, Field, Header, Step
from pywebppl.runtime.compiled.watch import LINKAGE
from pywebppl.runtime.frames import Site

NOWHERE = -1
LARGEST_INLINED = 42  # in instructions that have run
RARE = 1000  # what happens once in so many runs is left to `machine`
_FIRST, _RUNS, _OPERANDS = (
    cast(Field, field).offset // 8 for field in (Header.first, Step.runs, Step.operands)
)
_SERVED_BY = {
    "guess_give": "guess_move",
    "guess_settled_contents": "guess_contents",
    "do_settled_contents": "do_contents",
    "do_method": "do_attribute",
    "do_get": "do_call_method",
}


def function_for(role: str, op: str) -> str:
    """The name that an instruction's support function has, if it has one to "do" or "guess"."""
    return _SERVED_BY.get(name := f"{role}_{op}", name)


class Instruction(NamedTuple):
    """`x = y.z` is `("attribute", x, (y,), "z")`, with registers for `x` and `y`.

    following, otherwise, handler: the next instruction as a rule, if a test fails, and on an error.
    """

    op: str
    target: int
    operands: tuple[int, ...]
    detail: Any
    site: Site
    following: int
    otherwise: int
    handler: int


class Lowered(NamedTuple):
    """recipes: for its constants. names: of its registers.
    live, kept: bits for the registers that are needed before each instruction, and always.
    """

    instructions: list[Instruction]
    recipes: list[Recipe]
    names: tuple[str, ...]
    live: list[int]
    kept: int
    defaults: int
    reads_rest: bool


class Profile(NamedTuple):
    """See `layout.Step`. An operand has its usual kind, and the result its only one, or `VARIOUS`.

    misses: how often an operand that has a usual kind was of another.
    """

    runs: int
    turns: int
    failures: int
    surprises: int
    first: int
    second: int
    third: int
    result: int
    misses: int


def is_rare(count: int, runs: int) -> bool:
    return RARE * count <= runs


class Listing:
    """name: the same in every process. function: one with its code and globals.
    starts: the word at which each instruction is.
    entry, outlines: of its specialised code, if it has any: 0 until LLVM has made that.
    patience: grows each time that this code has left much work, so that it is seldom made again.
    searches: how often the store could have been asked for such code.
    times_inlined: how many callers have inlined it while it was giving `machine` much work.
    tried: the hash of each version that has been taken from there.
    since: when its work was last counted from, by the clock.
    doubted: while it is profiled again, the function for whose code that is needed.
    """

    def __init__(
        self, name: str, function: FunctionType, lowered: Lowered, support: Mapping[str, int]
    ) -> None:
        code = function.__code__
        self.name, self.function, self.lowered = name, blank(code, function), lowered
        self.instructions, self.is_model = lowered.instructions, LINKAGE in function.__globals__
        self.constants = [made(recipe, self.function) for recipe in lowered.recipes]
        self.entry: int | None = None
        self.searches, self.times_inlined, self.is_from_store = 0, 0, False
        self.tried: set[int] = set()
        self.doubted: Listing | None = None
        self.outlines: dict[Listing, int] = {}
        self.starts, self.patience, self.since = [_FIRST], 1, 0.0
        for each in self.instructions:
            self.starts.append(self.starts[-1] + _OPERANDS + len(each.operands))
        self.words = array("q", bytes(8 * self.starts[-1]))
        self.address = self.words.buffer_info()[0]
        self.rest = bool(code.co_flags & 4) + lowered.reads_rest
        size, most = len(lowered.names), max([len(each.operands) for each in self.instructions])
        words = [size, size + most, code.co_argcount, self.rest, self.is_model, id(lowered.names)]
        words += [0] * (_FIRST - len(words))
        steps = [self.address + 8 * start for start in self.starts[:-1]] + [0]
        for op, target, operands, detail, site, following, otherwise, handler in self.instructions:
            words += (
                support.get(function_for("do", op), 0),
                support.get(function_for("guess", op), 0),
            )
            words += target, len(operands), steps[following], steps[otherwise], steps[handler]
            words += cpython.name(detail).address if type(detail) is str else detail, id(site)
            words += [0] * (_OPERANDS - _RUNS)
            words += [8 * x + 1 if x >= 0 else id(self.constants[~x]) for x in operands]
        memoryview(self.words)[:] = array("q", words)

    def __getitem__(self, field: Any) -> int:
        """One of the fields of its `layout.Header`."""
        return self.words[cast(Field, field).offset // 8]

    def __setitem__(self, field: Any, value: int) -> None:
        self.words[cast(Field, field).offset // 8] = value

    def count_anew(self, work: int) -> None:
        """The engine is told when `machine` has done that much more of it."""
        self[Header.work], self[Header.next_look], self.since = 0, work, perf_counter()

    def may_inline(self, callee: "Listing") -> bool:
        """The runtime's code serves any model. A model's is compiled anew each time, so it leaves
        the methods of inference to that. A large function is compiled only once."""
        if callee.name.startswith("inference.") if self.is_model else callee.is_model:
            return False
        return (
            0
            < callee.size()
            <= LARGEST_INLINED * (3 if callee.is_model and not callee.entry else 1)
        )

    def profile(self, position: int) -> Profile:
        start = self.starts[position] + _RUNS
        words, usual = self.words[start : start + 12].tolist(), 0
        if any(words[8:]):
            for i, misses in enumerate(words[8:]):
                if misses and (i == RESULT or MOSTLY * misses > words[0]):
                    words[4 + i] = VARIOUS
                else:
                    usual = max(usual, misses)
        return Profile._make([*words[:8], usual])

    def size(self) -> int:
        return self[Header.visited]
