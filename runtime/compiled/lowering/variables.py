"""Reads and assigns names: locals, captured variables, globals and constants."""

import ast
from collections import Counter
from collections.abc import Iterator
from types import FunctionType

from pywebppl.runtime.compiled.constants import Recipe, made
from pywebppl.runtime.compiled.definitions import (
    Comprehension,
    Definition,
    OutsideSubset,
    definition_of,
    known_beside,
    own_nodes,
)
from pywebppl.runtime.compiled.lowering.instructions import Instructions, Operand
from pywebppl.runtime.compiled.watch import LINKAGE


def _assigned(nodes: list[ast.AST]) -> Iterator[str]:
    """Each name as often as it is a target, but for the variables of comprehensions."""
    loops = [node.target for node in nodes if isinstance(node, ast.comprehension)]
    inner = {part for target in loops for part in ast.walk(target)}
    for node in nodes:
        if isinstance(node, ast.Name) and not isinstance(node.ctx, ast.Load) and node not in inner:
            yield node.id
        elif isinstance(node, ast.FunctionDef | ast.ExceptHandler) and node.name:
            yield node.name
        elif isinstance(node, ast.alias):
            yield node.asname or node.name.partition(".")[0]


FUNCTION = 0  # the register of the function itself


class Variables(Instructions):
    """The names of one function.

    cells: the variables that inner functions capture, whose registers hold cells.
    fickle: the variables that `:=` may change while an expression is still using their value.
    renamed: the registers that stand for the variables of the comprehensions under way.
    """

    def __init__(self, function: FunctionType) -> None:
        self.function, self.code, self.tree = function, function.__code__, definition_of(function)
        super().__init__((self.code.co_filename, self.tree.lineno, 0, self.tree.lineno, 0))
        self.is_model = LINKAGE in function.__globals__
        self.nodes = nodes = list(own_nodes(self.tree))
        stores = Counter(_assigned(nodes))
        self.globals = {name for n in nodes if isinstance(n, ast.Global) for name in n.names}
        self.renamed: dict[str, Operand] = {}
        has_functions = any(isinstance(node, Definition) for node in nodes)
        has_both = has_functions and any(isinstance(node, Comprehension) for node in nodes)
        self.cells = set(self.code.co_cellvars if has_functions else ())
        if has_both:  # CPython 3.11 also gives cells to what a comprehension captures
            inner = [part for n in nodes if isinstance(n, Definition) for part in ast.walk(n)]
            self.cells &= {part.id for part in inner if isinstance(part, ast.Name)}
        given = self.tree.args
        rest = [given.vararg] if given.vararg else []
        self.parameters = [
            x.arg for x in (*given.posonlyargs, *given.args, *rest, *given.kwonlyargs)
        ]
        self.read: set[str] = set()
        self.fickle: set[str] = set()
        for node in nodes:
            if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load):
                self.read.add(node.id)
            elif isinstance(node, ast.NamedExpr):
                name = node.target.id
                if name in self.read or stores[name] > 1 or name in self.parameters:
                    self.fickle.add(name)
            elif isinstance(node, ast.Attribute) and node.attr[:2] == "__" != node.attr[-2:]:
                raise self.outside(node)  # Python would add its class's name
        for name in "<function>", *self.parameters, *stores:
            if name not in self.globals and name not in self.code.co_freevars:
                self.register(name)
        self.bound = set(self.parameters)

    def outside(self, node: ast.AST) -> OutsideSubset:
        line = getattr(node, "lineno", self.tree.lineno)
        text = ast.unparse(node).partition("\n")[0]
        return OutsideSubset(f"{self.code.co_filename}:{line}: {text}")

    def is_local(self, name: str) -> bool:
        return name in self.registers or name in self.renamed or name in self.code.co_freevars

    def is_shared(self, name: str) -> bool:
        return name in self.cells or name in self.code.co_freevars

    def cell(self, name: str) -> Operand:
        if name in self.cells:
            return self.registers[name]
        return self.result("captured", FUNCTION, detail=self.code.co_freevars.index(name))

    def fixed_global(self, name: str) -> Recipe | None:
        """The recipe of a global that keeps its value."""
        if self.is_local(name) or name in known_beside(self.function).changing:
            return None
        try:
            made(recipe := ("global", name), self.function)
        except KeyError:
            return None
        return recipe

    def variable(self, name: str) -> Operand:
        if recipe := self.fixed_global(name):
            return self.constant(*recipe)
        if name in self.renamed:
            return self.renamed[name]
        if not self.is_local(name):
            return self.result("global", FUNCTION, detail=name)
        if self.is_shared(name):
            is_changing = name in known_beside(self.function).changing
            op = "contents" if name in self.cells or is_changing else "settled_contents"
            return self.result(op, self.cell(name), self.literal(name in self.cells), detail=name)
        if self.bound is not None and name not in self.bound:
            self.do("check", self.registers[name], detail=name)
            self.bound = self.bound | {name}
        register = self.registers[name]
        return self.result("move", register) if name in self.fickle else register

    def assign(self, name: str, value: Operand) -> None:
        """It may use up a value that has only just been made."""
        if name in self.renamed:
            self.move(value, self.renamed[name])
        elif name in self.globals:
            names = self.result("attribute", FUNCTION, detail="__globals__")
            self.do("set_item", names, self.literal(name), value)
        elif self.is_shared(name):
            self.do("set_contents", self.cell(name), value)
        else:
            self.move(value, self.registers[name])
            self.bound = None if self.bound is None else self.bound | {name}

    def copied(self, value: Operand) -> Operand:
        """The value, safe from any assignment."""
        return value if value < 0 else self.result("move", value)
