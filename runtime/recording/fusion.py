"""Joins the operations of a recorded graph into expressions, each of which one loop evaluates.

A number that is used once need not be stored: `exp(-(a * b))` reads two numbers and writes one,
where its three operations would read four and write three.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import count

from pywebppl.runtime.numeric.primitives import Number, Primitive
from pywebppl.runtime.numeric.recorded import Recorded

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


class Stored:
    """A number that has a place in memory. Its expression is None for a `Call`."""

    __slots__ = ("expression", "number", "operands")

    def __init__(
        self, number: Recorded, expression: Expression | None, operands: Sequence[Number]
    ) -> None:
        self.number, self.expression, self.operands = number, expression, operands


class _Forms(dict[tuple[object, ...], Expression]):
    def __missing__(self, form: tuple[object, ...]) -> Expression:
        expression = self[form] = Expression(*form)  # type: ignore[arg-type]
        return expression


def _used_once(numbers: list[Recorded], kept: list[Number]) -> set[int]:
    uses = Counter([x.serial for number in numbers for x in number.args if type(x) is Recorded])
    once = {serial for serial, times in uses.items() if times == 1}
    return once.difference([x.serial for x in kept if type(x) is Recorded])


def fused(
    numbers: list[Recorded],
    kept: list[Number],
    dependences: dict[int, int],
    smooth: set[int],
    least_saved: float,
) -> list[Stored]:
    """Those of `numbers` that must be stored, in the same order: each after its arguments.

    The `kept` ones are. Only numbers with equal `dependences` are joined, and only into a form that
    saves `least_saved` operations in all, since each form is compiled.
    """
    forms, trees = _Forms(), dict[int, Expression]()
    if least_saved < len(numbers):
        once, joinable = _used_once(numbers, kept), dict[int, Expression]()
        for number in numbers:
            if type(op := number.op) is not Primitive:
                continue
            serial, size, parts = number.serial, 1, []
            for arg in number.args:
                part = joinable.get(arg.serial) if type(arg) is Recorded else None
                if part and size + part.size <= LARGEST:
                    is_alike = dependences[arg.serial] == dependences[serial]
                    part, size = (part, size + part.size) if is_alike else (None, size)
                else:
                    part = None
                parts.append(part)
            tree = trees[serial] = forms[op, serial in smooth, *parts]
            tree.uses += 1
            if serial in once and not op.boolean:
                joinable[serial] = tree

    stored, absorbed = [], set[int]()

    def operands_of(number: Recorded, tree: Expression, operands: list[Number]) -> list[Number]:
        for arg, part in zip(number.args, tree.parts, strict=True):
            if part is None:
                operands.append(arg)
            else:
                absorbed.add(arg.serial)
                operands_of(arg, part, operands)
        return operands

    for number in reversed(numbers):
        if (serial := number.serial) in absorbed:
            continue
        whole, args = trees.get(serial), number.args
        if whole and whole.uses * (whole.size - 1) > least_saved:
            stored.append(Stored(number, whole, operands_of(number, whole, [])))
        elif type(number.op) is Primitive:
            alone = forms[number.op, serial in smooth, *[None] * len(args)]
            stored.append(Stored(number, alone, args))
        else:
            stored.append(Stored(number, None, args))
    return stored[::-1]
