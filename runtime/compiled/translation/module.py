"""Translates a whole function, with copies of the small functions that it calls."""

import ast
from types import FunctionType
from typing import Any, NamedTuple, cast

from pywebppl.runtime.compiled import constants
from pywebppl.runtime.compiled.constants import ROOT, Recipe
from pywebppl.runtime.compiled.definitions import OutsideSubset, definition_of
from pywebppl.runtime.compiled.support import calling, errors, making, memory, tables
from pywebppl.runtime.compiled.support.layout import Field, Object, Thread
from pywebppl.runtime.compiled.translation.instructions import NULL, OBJECT, Value
from pywebppl.runtime.compiled.translation.statements import Statements
from pywebppl.runtime.compiled.watch import is_ours

LARGEST = 30_000  # nodes of a function; a larger one is mostly data, and not worth LLVM's time
MOST_ARGUMENTS = 1000
LARGEST_COPIED, DEEPEST_COPY, MOST_COPIED = 60, 2, 400  # in nodes, calls and nodes
_NOT_COMPILED = 0x20 | 0x80 | 0x200 | 0x08  # flags of code: generators, coroutines and `**`


class Translated(NamedTuple):
    """LLVM's text for `function`, and the recipes for the constants in its `python.table`."""

    text: str
    recipes: list[Recipe]


class _Function(Statements):
    def text(self, name: str) -> str:
        tree, is_copy = self.tree, self.depth > 0
        if (
            self.code.co_flags & _NOT_COMPILED
            or None in tree.args.kw_defaults
            or len(self.nodes) > LARGEST
        ):
            raise self.outside(tree)
        self.check_call()
        self.start("accepted")
        if self.is_model:
            self.store("%site", NULL)  # too deep a call is its caller's error
        if not is_copy:
            self.attempt(calling.begin_call, "%thread")
        self.enter(tree)
        self.bind_parameters()
        body = tree.body if isinstance(tree.body, list) else [ast.Return(tree.body)]
        self.run([ast.copy_location(s, tree) if type(tree) is ast.Lambda else s for s in body])
        self.statement(ast.Return(None))
        self.start("failed")
        self.note_passage()
        self.store("%result", NULL)
        self.start("finished")
        for variable in self.slots:
            is_bound = variable in (self.bound or ())
            self.support(
                memory.release if is_bound else memory.release_any, self.load(self.place(variable))
            )
        if self.is_model:
            self.store("%site", "%outer_site")
        if not is_copy:
            self.support(calling.end_call, "%thread")
        self.lines.append(f"ret ptr {self.load('%result')}")
        if self.most_arguments > MOST_ARGUMENTS:
            raise self.outside(tree)
        header = f"ptr @{name}(ptr %function, ptr %args, i64 %count, ptr %thread) nounwind"
        return "\n".join(
            [
                f"define internal {header} alwaysinline {{" if is_copy else f"define {header} {{",
                f"%result = alloca ptr\n%buffer = alloca [{self.most_arguments} x ptr]",
                f"%variables = alloca [{len(self.slots)} x ptr]",
                *self.places,
                f"store [{len(self.slots)} x ptr] zeroinitializer, ptr %variables",
                *self.lines,
                *self.cleanup,
                "}",
            ]
        ).replace("NAMES_OF_VARIABLES", self.module.place_of(("literal", tuple(self.slots))))

    def check_call(self) -> None:
        """The interpreter takes any call that does not fit, and raises its error."""
        wanted, has_rest = self.code.co_argcount, self.tree.args.vararg
        fits = (
            self.support(calling.has_enough, "%function", "%count", wanted)
            if self.tree.args.defaults
            else self.emit(f"icmp sge i64 %count, {wanted}")
        )
        if not has_rest:
            fits = self.emit(f"and i1 {fits}, {self.emit(f'icmp sle i64 %count, {wanted}')}")
        if self.depth == 0:
            has_stack = self.support(calling.has_stack, "%function", "%thread")
            fits = self.emit(f"and i1 {fits}, {has_stack}")
        if self.is_model:
            self.lines.append(
                f"%site = getelementptr i8, ptr %thread, i64 {cast(Field, Thread.site).offset}"
            )
            self.lines.append("%outer_site = load ptr, ptr %site")
            is_held_back = self.load(self.field("%thread", Thread.interprets_models), "i1")
            fits = self.emit(f"select i1 {is_held_back}, i1 false, i1 {fits}")
        self.fork(fits, "accepted", "refused")
        self.start("refused")
        result = self.support(calling.interpret, "%function", "%args", "%count", "%thread")
        self.lines += [f"ret ptr {result}", f"{self.fresh()}:"]
        self.bound = None

    def bind_parameters(self) -> None:
        parameters, wanted = self.tree.args, self.code.co_argcount
        given: dict[str, Value] = {}
        for i, name in enumerate(self.code.co_varnames[:wanted]):
            if i < wanted - len(parameters.defaults):
                text = self.load(self.element("%args", i))
            else:
                text = self.support(calling.argument, "%function", "%args", "%count", i, wanted)
            given[name] = Value(OBJECT, text)
        for parameter in parameters.kwonlyargs:  # a call with keywords is the interpreter's
            defaults = self.load(self.field("%function", Object.keyword_defaults))
            text = self.support(tables.look_up, defaults, self.literal(parameter.arg).text)
            given[parameter.arg] = Value(OBJECT, text)
        if parameters.vararg and (name := parameters.vararg.arg) in self.read | self.cells:
            self.lines.append(f"%rest = getelementptr ptr, ptr %args, i64 {wanted}")
            self.lines.append(f"%more = {self.call_text(calling.excess, '%count', wanted)}")
            is_shadowed = any(_assigns(node, name) for node in self.nodes)
            if is_shadowed or name in self.cells or name in self.stores:
                given[name] = self.attempt(making.new_tuple, "%rest", "%more")
            else:
                self.rest = name
        for name in sorted(self.cells):
            cell = self.attempt(making.new_cell, given.pop(name, NULL))
            self.store(self.place(name), self.given_away(cell))
        for name, value in given.items():
            if name in self.stores:
                self.store(self.place(name), self.given_away(value))
                self.stores[name] += 1
                self.bound = {name, *(self.bound or ())}
            else:
                self.borrowed[name] = value.text

    def note_passage(self) -> None:
        """Of the runtime's own functions, a report needs only the arguments."""
        if self.is_model:
            site, names, values = self.load("%site"), self.load("NAMES_OF_VARIABLES"), "%variables"
        else:
            start = self.code.co_filename, self.tree.lineno, 0, self.tree.lineno, 0
            site, names, values = (
                self.module.place_of(("literal", start)),
                self.literal(()).text,
                NULL,
            )
        self.support(errors.note_passage, "%function", site, "%args", "%count", names, values)


class _Module:
    def __init__(self, root: FunctionType, is_thorough: bool) -> None:
        self.root, self.is_thorough = root, is_thorough
        self.room = MOST_COPIED if is_thorough else 0
        self.declared: set[str] = set()
        self.recipes: dict[str, tuple[int, Recipe]] = {}
        self.functions: list[str] = []

    def place_of(self, recipe: Recipe) -> str:
        position, _ = self.recipes.setdefault(repr(recipe), (len(self.recipes), recipe))
        return f"getelementptr (ptr, ptr @python.table, i64 {position})"

    def made(self, recipe: Recipe) -> Any:
        return constants.made(recipe, self.root)

    def copy_of(self, function: Recipe, depth: int) -> str | None:
        if depth > DEEPEST_COPY or self.room <= 0 or not is_ours(self.made(function).__globals__):
            return None
        try:
            if (size := _size(definition_of(self.made(function)))) > LARGEST_COPIED:
                return None
            self.room -= size
            copy = _Function(self, function)
            copy.depth = depth
            text = copy.text("COPY")
        except OutsideSubset:
            return None
        name = f"copy{len(self.functions)}"
        self.functions.append(text.replace("@COPY", f"@{name}"))
        return name


def _assigns(node: ast.AST, name: str) -> bool:
    return isinstance(node, ast.Name) and node.id == name and not isinstance(node.ctx, ast.Load)


def _size(node: ast.AST) -> int:
    """Loops count for much, and what only raises for nothing."""
    if isinstance(node, ast.Raise | ast.arguments | ast.ImportFrom):
        return 0
    own = (
        LARGEST_COPIED
        if isinstance(node, ast.For | ast.While | ast.comprehension)
        else isinstance(node, ast.expr)
    )
    return own + sum(map(_size, ast.iter_child_nodes(node)))


def translate(function: FunctionType, is_thorough: bool) -> Translated:
    """Raises `OutsideSubset`."""
    module = _Module(function, is_thorough)
    text = _Function(module, ROOT).text("function")
    parts = [
        *sorted(module.declared),
        f"@python.table = external constant [{len(module.recipes)} x ptr]",
        *module.functions,
        text,
    ]
    return Translated("\n".join(parts), [recipe for _, recipe in module.recipes.values()])
