"""Lowers statements, and so a whole function."""

import ast
from collections.abc import Callable
from types import CodeType, FunctionType
from typing import NamedTuple

from pywebppl.runtime.compiled.listings import Lowered
from pywebppl.runtime.compiled.lowering.expressions import ARITHMETIC
from pywebppl.runtime.compiled.lowering.instructions import Label, Operand, liveness
from pywebppl.runtime.compiled.lowering.loops import Loops
from pywebppl.runtime.compiled.lowering.variables import FUNCTION
from pywebppl.runtime.compiled.support import cpython
from pywebppl.runtime.native.syntax import parse

LARGEST = 30_000  # nodes of a function; a larger one is mostly data
MOST_REGISTERS = 1000  # with the operands of one instruction, since they are on the stack
_NOT_COMPILED = 0x20 | 0x80 | 0x200 | 0x08  # flags of code: generators, coroutines and `**`


class _Loop(NamedTuple):
    following: Label
    after: Label


class _Finally(NamedTuple):
    body: list[ast.stmt]
    outer: Label | None


class Statements(Loops):
    """around: the loops and `finally` clauses that the present statement is in.
    caught: the exceptions of the `except` clauses that it is in, where they are needed.
    recursive: the names of the functions that it defines, and that call themselves.
    """

    def __init__(self, function: FunctionType) -> None:
        super().__init__(function)
        self.around: list[_Loop | _Finally] = []
        self.caught: list[Operand] = []
        inner = [code for code in self.code.co_consts if type(code) is CodeType]
        recursive = {code.co_name for code in inner if code.co_name in code.co_freevars}
        self.recursive = sorted(recursive & self.cells)

    def lowered(self) -> Lowered:
        tree, rest = self.tree, self.tree.args.vararg
        is_unusual = self.code.co_flags & _NOT_COMPILED or None in tree.args.kw_defaults
        if is_unusual or len(self.nodes) > LARGEST:
            raise self.outside(tree)
        with self.at(tree):
            for parameter in tree.args.kwonlyargs:  # a call with keywords is the interpreter's
                defaults = self.result("attribute", FUNCTION, detail="__kwdefaults__")
                value = self.result("item", defaults, self.literal(parameter.arg))
                self.move(value, self.registers[parameter.arg])
            for name in sorted(self.cells):
                given = [self.register(name)] * (name in self.parameters)
                self.do("cell", *given, target=self.registers[name])
            is_lambda = isinstance(tree.body, ast.expr)
            self.run([ast.copy_location(ast.Return(tree.body), tree)] if is_lambda else tree.body)  # type: ignore[arg-type]
            self.end("give", self.literal(None))
        instructions = self.joined()
        if len(self.registers) + max(len(x.operands) for x in instructions) > MOST_REGISTERS:
            raise self.outside(tree)
        # A report shows the parameters. An object's `id` names it only as long as it is kept.
        kept = {"<function>", *self.parameters, *self.cells}
        kept |= {name for name in self.registers if name[0] != "." and "id" in self.read}
        return Lowered(
            instructions,
            [recipe for _, recipe in self.recipes.values()],
            tuple(self.registers),
            liveness(instructions),
            sum(1 << self.registers[name] for name in kept),
            len(tree.args.defaults),
            rest is not None and rest.arg in self.read | self.cells,
        )

    def run(self, statements: list[ast.stmt]) -> None:
        for node in statements:
            temporaries = self.temporaries
            with self.at(node):
                self.statement(node)
            self.temporaries = temporaries

    def statement(self, node: ast.stmt) -> None:
        match node:
            case ast.Expr(ast.Constant()) | ast.Pass() | ast.Global() | ast.Nonlocal():
                pass
            case ast.Expr(value):
                self.value(value)
            case ast.Assign([ast.Tuple(targets)], ast.Tuple(values)) if _pair_up(targets, values):
                self.bind(node.targets[0], [self.steady(value) for value in values])
            case ast.Assign([target], given) | ast.AnnAssign(target, _, ast.expr() as given):
                self.bind(target, self.value(given))
            case ast.Assign(targets, value):
                result = self.steady(value)
                for target in targets:
                    self.bind(target, self.copied(result))
            case ast.AnnAssign():
                pass
            case ast.AugAssign():
                self.update(node)
            case ast.FunctionDef(name):
                self.assign(name, self.nested(node))
            case ast.Return(ast.IfExp(test, then, other)):
                sides = [[ast.copy_location(ast.Return(side), node)] for side in (then, other)]
                self.statement(ast.If(test, *sides))  # type: ignore[arg-type]
            case ast.Return(value):
                result = (self.steady if self.around else self.value)(value or ast.Constant(None))
                self.leave(0)
                for name in self.recursive:
                    self.do("untie", self.registers[name])
                self.end("give", result)
            case ast.If(test, body, otherwise):
                yes, no, after = Label(), Label(), Label()
                self.branch(test, yes, no)
                self.start(yes)
                self.run(body)
                self.jump(after)
                self.start(no)
                self.run(otherwise)
                self.start(after)
            case ast.While():
                self.loop_while(node)
            case ast.For(target, source, body, otherwise):
                self.repeat(
                    self.source(source, target),
                    target,
                    lambda *labels: self.inside(_Loop(*labels), lambda: self.run(body)),
                    lambda: self.run(otherwise),
                )
            case ast.Break() | ast.Continue():
                at, loop = [(i, x) for i, x in enumerate(self.around) if isinstance(x, _Loop)][-1]
                self.leave(at)
                self.jump(loop.after if isinstance(node, ast.Break) else loop.following)
            case ast.Try(finalbody=[]):
                self.try_except(node)
            case ast.Try():
                self.try_finally(node)
            case ast.Raise(None) if self.caught:
                self.end("rethrow", self.caught[-1])
            case ast.Raise(ast.expr() as error, None) if self.is_model or type(error) is ast.Name:
                self.end("throw", self.value(error))
            case ast.Assert(test, message) if __debug__:
                error = ast.Call(
                    ast.Name("AssertionError", ast.Load()), [message] if message else [], []
                )
                check = ast.copy_location(ast.If(test, [], [ast.Raise(error)]), node)
                self.statement(ast.fix_missing_locations(check))
            case ast.Import(aliases) | ast.ImportFrom(_, aliases):
                names = [(alias.asname or alias.name).partition(".")[0] for alias in aliases]
                assignment = parse(f"{', '.join(names)}, = None\nreturn {', '.join(names)},")
                self.bind(assignment.body[0].targets[0], self.apart([node, assignment.body[1]]))  # type: ignore[attr-defined]
            case ast.Raise(ast.expr()):
                self.end("give", self.apart([node]))  # which never gives anything
            case ast.Delete([ast.Subscript() | ast.Attribute()]):
                self.apart([node])
            case _:
                raise self.outside(node)

    def steady(self, node: ast.expr) -> Operand:
        """A value that later assignments do not change."""
        value = self.value(node)
        return self.copied(value) if isinstance(node, ast.Name | ast.NamedExpr) else value

    def update(self, node: ast.AugAssign) -> None:
        def result(old: Operand) -> Operand:
            how = ARITHMETIC.index(type(node.op)) + cpython.IN_PLACE
            return self.result("arithmetic", old, self.value(node.value), detail=how)

        match node.target:
            case ast.Name(name):
                is_at_risk = any(isinstance(part, ast.NamedExpr) for part in ast.walk(node.value))
                old = self.variable(name)
                self.assign(name, result(self.copied(old) if is_at_risk else old))
            case ast.Attribute(target, name):
                owner = self.value(target)
                new = result(self.result("attribute", owner, detail=name))
                self.do("set_attribute", owner, new, detail=name)
            case ast.Subscript(target, place):
                owner, key = self.value(target), self.value(place)
                self.do("set_item", owner, key, result(self.result("item", owner, key)))
            case _:
                raise self.outside(node)

    def inside(self, construct: _Loop | _Finally, body: Callable[[], None]) -> None:
        self.around.append(construct)
        body()
        self.around.pop()

    def loop_while(self, node: ast.While) -> None:
        top, body, ended, after = Label(), Label(), Label(), Label()
        self.start(top)
        self.do("loop", detail=ended)
        self.branch(node.test, body, ended)
        self.start(body)
        self.inside(_Loop(top, after), lambda: self.run(node.body))
        self.jump(top)
        self.start(ended)
        self.run(node.orelse)
        self.start(after)

    def leave(self, depth: int) -> None:
        """Runs the `finally` clauses on the way out to that many enclosing constructs."""
        saved = self.around, self.handler
        for i in reversed(range(depth, len(self.around))):
            if isinstance(clause := saved[0][i], _Finally):
                self.around, self.handler = saved[0][:i], clause.outer
                self.run(clause.body)
        self.around, self.handler = saved

    def guarded(self, body: Callable[[], None]) -> Label:
        """Gives the label that the errors of `body` go to."""
        outer, self.handler = self.handler, (label := Label())
        body()
        self.handler = outer
        return label

    def try_except(self, node: ast.Try) -> None:
        failed, after = self.guarded(lambda: self.run(node.body)), Label()
        self.run(node.orelse)
        self.jump(after)
        self.start(failed)
        for clause in node.handlers:
            matched, following = Label(), Label()
            for kind in clause.type.elts if isinstance(clause.type, ast.Tuple) else [clause.type]:
                if kind is None or not isinstance(self.known(kind), type):
                    raise self.outside(clause)
                self.fork(matched, unmatched := Label(), "if_raised", self.value(kind))
                self.start(unmatched)
            self.jump(following)
            self.start(matched)
            raises = [part for part in ast.walk(clause) if isinstance(part, ast.Raise)]
            if clause.name or any(part.exc is None for part in raises):
                self.caught.append(self.result("catch"))
                if clause.name:
                    self.assign(clause.name, self.copied(self.caught[-1]))
                self.run(clause.body)
                self.caught.pop()
            else:
                self.do("forget")
                self.run(clause.body)
            self.jump(after)
            self.start(following)
        self.end("propagate")
        self.start(after)

    def try_finally(self, node: ast.Try) -> None:
        clause, after = _Finally(node.finalbody, self.handler), Label()

        def body() -> None:
            self.try_except(node) if node.handlers else self.run(node.body)

        failed = self.guarded(lambda: self.inside(clause, body))
        self.run(node.finalbody)
        self.jump(after)
        self.start(failed)
        error = self.result("catch")
        self.run(node.finalbody)
        self.end("rethrow", error)
        self.start(after)


def _pair_up(targets: list[ast.expr], values: list[ast.expr]) -> bool:
    return len(targets) == len(values) and ast.Starred not in map(type, targets + values)


def lower(function: FunctionType) -> Lowered:
    """Raises `OutsideSubset`."""
    return Statements(function).lowered()
