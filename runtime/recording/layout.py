"""Lays a recorded graph out as runs of one expression, which a few short loops evaluate.

So a graph of any size needs next to no compiling, and a long run becomes vector instructions.
"""

from collections.abc import Iterable, Sequence
from itertools import chain
from math import inf
from typing import NamedTuple

from pywebppl.runtime import costs
from pywebppl.runtime.native.backend import Shape
from pywebppl.runtime.native.machine import ZERO
from pywebppl.runtime.numeric.primitives import Number
from pywebppl.runtime.numeric.recorded import Recorded
from pywebppl.runtime.recording.fusion import Expression, Stored, fused
from pywebppl.runtime.recording.graph import Graph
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
        "_graph", "_loops", "_places", "_texts", "cells", "group_of", "groups", "integers", "runs",
        "shapes",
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
        self.cells, self.integers = list[float](), list[int]()
        self.shapes: list[Shape | CallsFromPython] = []
        self.runs: list[Run] = []
        self._texts: dict[str, int] = {}
        self._loops: dict[Expression, str] = {}
        self.groups = min(len(sites), MOST_GROUPS)
        self.group_of = [i * self.groups // len(sites) for i in range(len(sites))]
        self._graph = graph = Graph()
        graph.index(0.0)  # as `Machine` needs them
        graph.index(1.0)
        for group, inputs in zip(self.group_of, sites, strict=True):
            for number in inputs:
                graph.add_input(number, 2 << group, number.serial in continuous)
        guards = list(guards)
        needed = [*roots, *[guard.number for guard in guards]]
        graph.add_history(needed, 0)
        graph.add_history(later, LATER)
        ranges = {graph.index(x): (graph.index(low), graph.index(high)) for x, low, high in guards}
        gain = times * costs.NATIVE_OPERATION - costs.FUSING_AN_OPERATION
        least_saved = costs.OPTIMISING_A_LOOP / gain if gain > 0.0 else inf
        self._lay_out(fused(graph, set(map(graph.index, [*needed, *later])), least_saved), ranges)

    def place(self, number: Number) -> int:
        if (i := self._graph.index(number)) == len(self._places):  # a new constant
            self._places.append(-1)
            self._allot([i])
        assert self._places[i] >= 0, "a number that is read has not been kept"
        return self._places[i]

    def _allot(self, numbers: list[int]) -> int:
        """Gives them the next places in memory, and returns the first of those."""
        start, places = len(self.cells), self._places
        for place, i in enumerate(numbers, start):
            places[i] = place
        self.cells += map(self._graph.values.__getitem__, numbers)
        return start

    def _lay_out(self, stored: Stored, ranges: dict[int, tuple[int, int]]) -> None:
        """Guards are checked at the end, and before a call, which a broken one might upset."""
        ops = self._graph.ops
        self._places = [-1] * len(ops)
        self._allot([i for i, op in enumerate(ops) if op is None])
        due = [(i, *limits) for i, limits in ranges.items() if ops[i] is None]
        for run in runs_of(stored, self._graph.dependences):
            if (expression := stored.expressions[run[0]]) is None:
                self._check(due)
                due = []
            self._add_run(run, expression, list(map(stored.operands.__getitem__, run)))
            due += [(i, *ranges[i]) for i in run if i in ranges]
        self._check(due)

    def _check(self, guards: list[tuple[int, int, int]]) -> None:
        """Each is a number with its lower and upper limit."""
        by_dependence: dict[int, list[Sequence[int]]] = {}
        for guard in guards:
            by_dependence.setdefault(self._graph.dependences[guard[0]], []).append(guard)
        for mask, alike in by_dependence.items():
            self._add(GUARD_LOOP, mask, len(alike), 0, self._columns(alike), 1)

    def _columns(self, rows: list[Sequence[int]]) -> list[int]:
        return list(map(self._places.__getitem__, chain.from_iterable(zip(*rows, strict=True))))

    def _add_run(
        self, run: list[int], expression: Expression | None, operands: list[Sequence[int]]
    ) -> None:
        graph, places, start = self._graph, self._places, self._allot(run)
        mask = graph.dependences[run[0]]
        if expression is None:
            calls = [(graph.ops[i], places[i], self._columns([graph.args[i]])) for i in run]
            self._add(CallsFromPython(calls), mask, len(run), start, [], A_CALL)
            return
        if (text := self._loops.get(expression)) is None:
            body = expression.lines("m[out + i]")
            text = self._loops[expression] = _loop(expression.arity, "", body, "0")
        self._add(text, mask, len(run), start, self._columns(operands), expression.cost)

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
