"""Reads and assigns names: locals, captured variables, globals and constants."""

import ast
from collections import Counter
from collections.abc import Iterator
from types import FunctionType

from pywebppl.runtime.compiled.constants import Recipe
from pywebppl.runtime.compiled.definitions import (
    Comprehension,
    Definition,
    OutsideSubset,
    definition_of,
    known_beside,
    own_nodes,
)
from pywebppl.runtime.compiled.support import attributes, errors, making, memory, sequences
from pywebppl.runtime.compiled.support.layout import Object
from pywebppl.runtime.compiled.translation.instructions import OBJECT, Instructions, Module, Value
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


class Variables(Instructions):
    """The names of one function.

    slots: for each variable that it assigns or shares, its place in the array `%variables`.
    borrowed: the parameters that it only reads. The caller keeps those alive.
    cells: the variables that inner functions capture, whose places hold cells.
    fickle: the variables that `:=` may change while an expression is still using their value.
    rest: the name of its `*args`, if those are only passed on, counted or looped over.
    renamed: the slots that stand for the variables of the comprehensions under way.
    """

    def __init__(self, module: Module, recipe: Recipe) -> None:
        super().__init__(module)
        self.recipe = recipe
        self.function: FunctionType = module.made(recipe)
        self.code, self.tree = self.function.__code__, definition_of(self.function)
        self.is_model = LINKAGE in self.function.__globals__
        self.nodes = nodes = list(own_nodes(self.tree))
        self.stores = Counter(_assigned(nodes))
        self.globals = {name for n in nodes if isinstance(n, ast.Global) for name in n.names}
        self.slots: dict[str, int] = {}
        self.borrowed: dict[str, str] = {}
        self.renamed: dict[str, str] = {}
        self.rest: str | None = None
        self.loops_around = 0
        has_functions = any(isinstance(node, Definition) for node in nodes)
        has_both = has_functions and any(isinstance(node, Comprehension) for node in nodes)
        self.cells = set(self.code.co_cellvars if has_functions else ())
        if has_both:  # CPython 3.11 also gives cells to what a comprehension captures
            inner = [part for n in nodes if isinstance(n, Definition) for part in ast.walk(n)]
            self.cells &= {part.id for part in inner if isinstance(part, ast.Name)}
        self.read: set[str] = set()
        self.fickle: set[str] = set()
        for node in nodes:
            if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load):
                self.read.add(node.id)
            elif isinstance(node, ast.NamedExpr):
                name, parameters = node.target.id, self.code.co_varnames[: self.code.co_argcount]
                if name in self.read or self.stores[name] > 1 or name in parameters:
                    self.fickle.add(name)
            elif isinstance(node, ast.Attribute) and node.attr[:2] == "__" != node.attr[-2:]:
                raise self.outside(node)  # Python would add its class's name
        for name in self.stores:
            if name not in self.globals and name not in self.code.co_freevars:
                self.slot(name)

    def outside(self, node: ast.AST) -> OutsideSubset:
        line = getattr(node, "lineno", self.tree.lineno)
        text = ast.unparse(node).partition("\n")[0]
        return OutsideSubset(f"{self.code.co_filename}:{line}: {text}")

    def name(self, text: str) -> str:
        return self.constant("name", text).text

    def slot(self, name: str) -> int:
        return self.slots.setdefault(name, len(self.slots))

    def place(self, name: str) -> str:
        return self.element("%variables", self.slot(name))

    def is_local(self, name: str) -> bool:
        is_own = name in self.slots or name in self.borrowed or name in self.renamed
        return is_own or name == self.rest or name in self.code.co_freevars

    def is_shared(self, name: str) -> bool:
        return name in self.cells or name in self.code.co_freevars

    def cell(self, name: str) -> str:
        if name in self.cells:
            return self.load(self.place(name))
        closure = self.load(self.field("%function", Object.closure))
        cells = self.field(closure, Object.tuple_items)
        return self.load(self.element(cells, self.code.co_freevars.index(name)))

    def home(self, name: str) -> str:
        """The address of a variable's value."""
        name = self.renamed.get(name, name)
        return (
            self.field(self.cell(name), Object.contents)
            if self.is_shared(name)
            else self.place(name)
        )

    def fixed_global(self, name: str) -> Recipe | None:
        """The recipe of a global that keeps its value."""
        if self.is_local(name) or name in known_beside(self.function).changing:
            return None
        try:
            self.module.made(recipe := ("global", self.recipe, name))
        except KeyError:
            return None
        return recipe

    def variable(self, name: str) -> Value:
        if recipe := self.fixed_global(name):
            return self.constant(*recipe)
        if not self.is_local(name):
            names = self.load(self.field("%function", Object.globals))
            return self.attempt(attributes.global_value, names, self.name(name))
        if name == self.rest and name not in self.renamed:
            return self.attempt(making.new_tuple, "%rest", "%more")
        name = self.renamed.get(name, name)
        if name in self.borrowed:
            return Value(OBJECT, self.borrowed[name])
        text = self.load(self.home(name))
        if self.bound is not None and name not in self.bound:
            self.mark()
            is_own = "false" if name in self.code.co_freevars else "true"
            self.attempt(errors.expect_value, text, self.literal(name), is_own)
            self.bound = self.bound | {name}
        is_steady = not (self.is_shared(name) or name in self.fickle)
        return Value(OBJECT, text) if is_steady else self.held(text)

    def assign(self, name: str, value: Value) -> None:
        if name in self.globals and name not in self.renamed:
            names = self.load(self.field("%function", Object.globals))
            self.attempt(sequences.set_item, names, self.literal(name), value)
            return
        name = self.renamed.get(name, name)
        is_first = self.stores[name] == 1 and not (self.loops_around or self.is_shared(name))
        text = self.given_away(value)
        if is_first:
            self.store(self.home(name), text)
        else:
            self.support(memory.replace, self.home(name), text)
        if self.bound is not None:
            self.bound = self.bound | {name}

    def hidden(self, value: Value) -> Value:
        """Keeps a value in a variable of its own, and lends it from there."""
        if value.text not in self.owned:
            return value
        self.slot(name := f".{self.fresh()}")
        self.assign(name, value)
        return value
