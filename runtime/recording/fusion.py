"""Joins the operations of a recorded graph into expressions, each of which one loop evaluates.

A number that is used once need not be stored: `exp(-(a * b))` reads two numbers and writes one,
where its three operations would read four and write three.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import chain, count
from typing import NamedTuple

from pywebppl.runtime.numeric.primitives import Primitive
from pywebppl.runtime.recording.graph import Graph

LARGEST, SLOW_OPERATION = 16, 6  # operations of an expression; of one call, in simple ones
_VECTOR_FORMS = {"exp": "vector_exp", "log": "vector_log", "log1p": "vector_log1p"}


class Expression:
    """A tree of primitives, such as `exp(_ * _)`. A part is None where it reads an operand.

    may_round: its last digit may differ from the general path's, which is quicker. One that only
        discrete choices reach may not: a model may depend on `Math.log(8) / Math.log(2)` being 3.
    uses: how many numbers of the graph have this form.
    """

    __slots__ = ("arity", "cost", "may_round", "op", "parts", "size", "uses")

    def __init__(self, op: Primitive, may_round: bool, *parts: "Expression | None") -> None:
        self.op, self.may_round, self.parts, self.uses = op, may_round, parts, 0
        inner = [part for part in parts if part]
        self.size: int = 1 + sum([part.size for part in inner])
        self.arity: int = sum([part.arity if part else 1 for part in parts])
        self.cost: int = (1 if op.code else SLOW_OPERATION) + sum([part.cost for part in inner])

    def formula(self, operands: Iterator[int], lines: list[str]) -> str:
        """Over the operands x0, x1 and so on. It adds a line for each of its parts."""
        args = []
        for part in self.parts:
            if part is not None:
                formula = part.formula(operands, lines)
                lines.append(f"v{len(lines)} = {formula}")
            args.append(f"v{len(lines) - 1}" if part else f"x{next(operands)}")
        code, name = self.op.code, self.op.name
        name = _VECTOR_FORMS.get(name, name) if self.may_round else name
        return code.format(*args) if code else f"{name}({', '.join(args)})"

    def lines(self, target: str) -> list[str]:
        lines: list[str] = []
        formula = self.formula(count(), lines)
        return [*lines, f"{target} = {formula}"]


class Stored(NamedTuple):
    """The computed `numbers` that have a place in memory, each after its operands.

    The other two lists have an item for each number of the graph. A `Call` has no expression.
    """

    numbers: list[int]
    expressions: list[Expression | None]
    operands: list[Sequence[int]]


class _Forms(dict[tuple[object, ...], Expression]):
    def __missing__(self, form: tuple[object, ...]) -> Expression:
        expression = self[form] = Expression(*form)  # type: ignore[arg-type]
        return expression


def _largest_trees(graph: Graph, kept: set[int], forms: _Forms) -> dict[int, Expression]:
    """Of each number. A part is one that nothing else uses, and has the same dependence."""
    uses, dependences = Counter(chain.from_iterable(graph.args)), graph.dependences
    trees, joinable = dict[int, Expression](), dict[int, Expression]()
    for i in graph.computed:
        if type(op := graph.ops[i]) is not Primitive:
            continue
        size, parts = 1, []
        for arg in graph.args[i]:
            part = joinable.get(arg)
            if part and size + part.size <= LARGEST and dependences[arg] == dependences[i]:
                size += part.size
            else:
                part = None
            parts.append(part)
        tree = trees[i] = forms[op, graph.smooth[i], *parts]
        tree.uses += 1
        if uses.get(i) == 1 and i not in kept and not op.boolean:
            joinable[i] = tree
    return trees


def fused(graph: Graph, kept: set[int], least_saved: float) -> Stored:
    """The `kept` numbers stay stored. Others are joined only into a form that saves `least_saved`
    operations in all, since each form is compiled."""
    forms, operands, absorbed = _Forms(), graph.args[:], set[int]()
    expressions: list[Expression | None] = [None] * len(operands)
    for i in graph.computed:
        if type(op := graph.ops[i]) is Primitive:
            expressions[i] = forms[(op, graph.smooth[i]) + (None,) * len(operands[i])]

    def operands_of(i: int, tree: Expression, found: list[int]) -> list[int]:
        for arg, part in zip(graph.args[i], tree.parts, strict=True):
            if part is None:
                found.append(arg)
            else:
                absorbed.add(arg)
                operands_of(arg, part, found)
        return found

    if least_saved < len(graph.computed):
        for i, tree in reversed(_largest_trees(graph, kept, forms).items()):
            if i not in absorbed and tree.uses * (tree.size - 1) > least_saved:
                expressions[i], operands[i] = tree, operands_of(i, tree, [])
    return Stored([i for i in graph.computed if i not in absorbed], expressions, operands)
