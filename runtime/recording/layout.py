"""Lays a recorded graph out as runs of one expression, which a few short loops evaluate.

So a graph of any size needs next to no compiling, and a long run becomes vector instructions.
"""

from collections.abc import Iterable, Sequence
from math import inf
from typing import NamedTuple

from pywebppl.runtime import costs
from pywebppl.runtime.native.backend import Shape
from pywebppl.runtime.native.machine import ONE, ZERO
from pywebppl.runtime.numeric.gradients import history
from pywebppl.runtime.numeric.primitives import Number
from pywebppl.runtime.numeric.recorded import Recorded
from pywebppl.runtime.recording.fusion import Expression, Stored, fused
from pywebppl.runtime.recording.recorder import Call, Guard
from pywebppl.runtime.recording.schedule import runs_of

LATER = 1
"""In a dependence, marks what is computed only when a result is wanted. Group i is bit i + 1."""

MOST_GROUPS = 256  # of sites, so that a dependence stays a small number
A_CALL, A_RUN = 600, 8  # in simple operations


def _loop(arity: int, before: str, body: list[str], result: str) -> str:
    """A block's operands are the run's length, its first place, and the places of each argument."""
    reads = [f"x{k} = m[p[a{k} + i]]" for k in range(arity)]
    starts = [f" a{k} = o + 2 + {k} * n" for k in range(arity)]
    lines = [" n = p[o]", " out = p[o + 1]", *starts, before, " for i in independent(n):"]
    inside = [f"  {line}" for line in reads + body]
    return "\n".join([*filter(None, lines), *inside, f" return {result}"])


GUARD_LOOP = _loop(3, " broken = 0", ["broken += 0 if x0 >= x1 and x0 <= x2 else 1"], "broken")


class CallsFromPython(NamedTuple):
    """A run of `Call`s: for each, the function of its numbers, its place, and theirs."""

    calls: list[tuple[Call, int, list[int]]]


class Run(NamedTuple):
    """A block in `Layout.integers`, with the groups of sites that it depends on, and its cost."""

    block: int
    dependence: int
    cost: int


class Layout:
    """A graph's memory, and its runs in an order in which each follows its arguments.

    `sites` has the inputs that change together. `roots` and `guards` are kept up to date, and what
    only the `later` numbers need is marked `LATER`. Each run is taken about so many `times`.

    shapes: the text of each kind of block, or its calls.
    """

    __slots__ = (
        "_constants", "_loops", "_texts", "cells", "group_of", "groups", "integers", "masks",
        "places", "runs", "shapes", "smooth",
    )  # fmt: skip

    def __init__(
        self,
        sites: Sequence[Sequence[Recorded]],
        continuous: set[int],
        roots: Sequence[Number],
        guards: Iterable[Guard],
        later: Sequence[Number],
        times: float,
    ) -> None:
        self.cells, self.integers = [0.0, 1.0], list[int]()
        self.shapes: list[Shape | CallsFromPython] = []
        self.runs: list[Run] = []
        self._texts: dict[str, int] = {}
        self._loops: dict[Expression, str] = {}
        self.places: dict[int, int] = {}
        self._constants: dict[object, int] = {"0.0": ZERO, 1.0: ONE}
        self.groups = min(len(sites), MOST_GROUPS)
        self.group_of = [i * self.groups // len(sites) for i in range(len(sites))]
        self.masks: dict[int, int] = {}
        for group, inputs in zip(self.group_of, sites, strict=True):
            for number in inputs:
                self.places[number.serial] = len(self.cells)
                self.masks[number.serial] = 2 << group
                self.cells.append(number.value)
        guards, self.smooth = list(guards), set(continuous)
        needed = [*roots, *[guard.number for guard in guards]]
        numbers = self._traced(history(needed), 0) + self._traced(history(later), LATER)
        gain = times * costs.NATIVE_OPERATION - costs.FUSING_AN_OPERATION
        least_saved = costs.OPTIMISING_A_LOOP / gain if gain > 0.0 else inf
        stored = fused(numbers, [*needed, *later], self.masks, self.smooth, least_saved)
        self._lay_out(runs_of(stored, self.masks), guards)

    def _traced(self, numbers: list[Recorded], tier: int) -> list[Recorded]:
        """Those not yet met. It notes what each depends on, and whether it varies smoothly."""
        masks, smooth, new = self.masks, self.smooth, []
        for number in numbers:
            serial = number.serial
            if serial in masks or number.recorder is None:  # the latter is a constant here
                continue
            mask = tier
            for arg in number.args:
                if type(arg) is Recorded:
                    mask |= masks.get(own := arg.serial, 0)
                    if own in smooth and number.op.partials:
                        smooth.add(serial)
            masks[serial] = mask
            new.append(number)
        return new

    def place(self, number: Number) -> int:
        if type(number) is Recorded:
            if (place := self.places.get(number.serial)) is not None:
                return place
            assert number.serial not in self.masks, "a number that is read has not been kept"
            number = number.value
        name = float(number) or repr(float(number))
        if name not in self._constants:
            self._constants[name] = len(self.cells)
            self.cells.append(float(number))
        return self._constants[name]

    def _lay_out(self, runs: Iterable[list[Stored]], guards: list[Guard]) -> None:
        """Guards are checked at the end, and before a call, which a broken one might upset."""
        guarding = {guard.number.serial: guard for guard in guards}
        due = [guard for guard in guards if guard.number.op is None]
        for run in runs:
            if run[0].expression is None:
                self._check(due)
                due = []
            self._add_run(run, run[0].expression, self.masks[run[0].number.serial])
            due += filter(None, [guarding.get(stored.number.serial) for stored in run])
        self._check(due)

    def _check(self, guards: list[Guard]) -> None:
        by_dependence: dict[int, list[Guard]] = {}
        for guard in guards:
            by_dependence.setdefault(self.masks[guard.number.serial], []).append(guard)
        for mask, alike in by_dependence.items():
            self._add(GUARD_LOOP, mask, len(alike), 0, self._columns(alike), 1)

    def _columns(self, rows: Iterable[Sequence[Number]]) -> list[int]:
        return [self.place(x) for column in zip(*rows, strict=True) for x in column]

    def _add_run(self, run: list[Stored], expression: Expression | None, mask: int) -> None:
        place, start, numbers = self.place, len(self.cells), [stored.number for stored in run]
        self.places.update(zip([x.serial for x in numbers], range(start, 2**62), strict=False))
        self.cells += [float(number.value) for number in numbers]
        if expression is None:
            calls = [(x.op, place(x), list(map(place, x.args))) for x in numbers]
            self._add(CallsFromPython(calls), mask, len(run), start, [], A_CALL)
            return
        if (text := self._loops.get(expression)) is None:
            body = expression.lines("m[out + i]")
            text = self._loops[expression] = _loop(expression.arity, "", body, "0")
        operands = self._columns([stored.operands for stored in run])
        self._add(text, mask, len(run), start, operands, expression.cost)

    def _add(
        self,
        shape: str | CallsFromPython,
        mask: int,
        size: int,
        start: int,
        operands: list[int],
        cost: int,
    ) -> None:
        self.runs.append(Run(self.block(shape, start, size, operands), mask, A_RUN + cost * size))

    def block(
        self, shape: Shape | CallsFromPython, start: int, size: int, operands: list[int]
    ) -> int:
        """A block that writes `size` numbers from `start` on; nothing if that is 0."""
        if type(shape) is str and shape in self._texts:
            function = self._texts[shape]
        else:
            function = len(self.shapes)
            self.shapes.append(shape)
            if type(shape) is str:
                self._texts[shape] = function
        block = len(self.integers)
        self.integers += function, start, start and start + size, size, start
        self.integers += operands
        return block

    def steps(self, runs: Iterable[Run]) -> int:
        """A list of runs for `Machine.run`."""
        start, blocks = len(self.integers), [run.block for run in runs]
        self.integers.append(len(blocks))
        self.integers += [number for block in blocks for number in (block, ZERO)]
        return start
