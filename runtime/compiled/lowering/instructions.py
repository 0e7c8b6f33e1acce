"""Collects the instructions of one function, and joins them up."""

from typing import Any

from pywebppl.runtime.compiled.constants import Recipe
from pywebppl.runtime.compiled.listings import NOWHERE, Instruction
from pywebppl.runtime.frames import Site

Operand = int
"""A register, or `~i` for the i-th constant."""


class Label:
    """bound: the variables that have a value on every jump to it so far."""

    def __init__(self) -> None:
        self.position = NOWHERE
        self.bound: set[str] | None = None


class Instructions:
    """pending: the instructions so far, with labels for places. A "jump" only leads on.
    registers: by name. Those of `temporaries` start with a dot, and are used again.
    bound: the variables that certainly have a value here; None where no path leads.
    handler: where an error goes, unless it leaves the function.
    """

    def __init__(self, site: Site) -> None:
        self.pending: list[list[Any]] = []
        self.registers: dict[str, int] = {}
        self.recipes: dict[str, tuple[int, Recipe]] = {}
        self.temporaries = self.last_label = 0
        self.bound: set[str] | None = set()
        self.handler: Label | None = None
        self.site = site

    def register(self, name: str) -> Operand:
        return self.registers.setdefault(name, len(self.registers))

    def temporary(self) -> Operand:
        self.temporaries += 1
        return self.register(f".{self.temporaries}")

    def constant(self, *recipe: Any) -> Operand:
        return ~self.recipes.setdefault(repr(recipe), (len(self.recipes), recipe))[0]

    def literal(self, value: object) -> Operand:
        return self.constant("literal", value)

    def do(
        self,
        op: str,
        *operands: Operand,
        detail: Any = 0,
        target: Operand = NOWHERE,
        otherwise: Label | None = None,
    ) -> None:
        for label in otherwise, self.handler:
            self.arrive(label)
        self.pending.append([op, target, operands, detail, otherwise, self.handler, self.site])

    def result(self, op: str, *operands: Operand, detail: Any = 0) -> Operand:
        self.do(op, *operands, detail=detail, target=(target := self.temporary()))
        return target

    def move(self, source: Operand, target: Operand) -> None:
        """A result that has only just been made goes straight there, and nowhere else."""
        is_new = self.temporaries and source == self.registers[f".{self.temporaries}"]
        if is_new and len(self.pending) > self.last_label and self.pending[-1][1] == source:
            self.pending[-1][1] = target
        else:
            self.do("move", source, target=target)

    def arrive(self, label: Label | None) -> None:
        if label and self.bound is not None:
            label.bound = self.bound if label.bound is None else self.bound & label.bound

    def jump(self, label: Label) -> None:
        if not self.pending:  # a call starts at the first instruction that is kept
            self.do("move", self.literal(None))
        self.end("jump", otherwise=label)

    def end(self, op: str, *operands: Operand, otherwise: Label | None = None) -> None:
        """For an instruction that nothing follows."""
        self.do(op, *operands, otherwise=otherwise)
        self.bound = None

    def fork(self, yes: Label, no: Label, op: str, *operands: Operand, detail: Any = 0) -> None:
        self.do(op, *operands, detail=detail, otherwise=no)
        self.jump(yes)

    def start(self, label: Label) -> None:
        self.arrive(label)
        label.position = self.last_label = len(self.pending)
        self.bound = label.bound

    def joined(self) -> list[Instruction]:
        """The instructions without their jumps, each with the numbers of those that follow it."""
        kept = [i for i, entry in enumerate(self.pending) if entry[0] != "jump"]
        numbers = {position: number for number, position in enumerate(kept)}

        def number(place: Label | int | None) -> int:
            position = place.position if isinstance(place, Label) else place
            if position is None or not 0 <= position < len(self.pending):
                return NOWHERE
            return numbers[position] if position in numbers else number(self.pending[position][4])

        instructions = []
        for i in kept:
            op, target, operands, detail, otherwise, handler, site = self.pending[i]
            if op == "loop":  # its detail is the first instruction that is not in it
                detail = sum(position < detail.position for position in kept)
            following = NOWHERE if op in ("give", "throw", "rethrow", "propagate") else i + 1
            places = map(number, (following, otherwise, handler))
            instructions.append(Instruction(op, target, operands, detail, site, *places))
        return instructions


def liveness(instructions: list[Instruction]) -> list[int]:
    """Before each instruction, a bit for each register whose value may yet be read."""
    live = [0] * (len(instructions) + 1)  # the last is for `NOWHERE`
    read = [sum({1 << x for x in each.operands if x >= 0}) for each in instructions]
    while True:
        before = live[:]
        for i, each in reversed([*enumerate(instructions)]):
            assigned = 0 if each.target == NOWHERE else 1 << each.target
            later = live[each.following] & ~assigned | live[each.otherwise] | live[each.handler]
            live[i] = read[i] | later
        if live == before:
            return live
