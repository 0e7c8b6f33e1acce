"""Translates statements."""

import ast
from collections.abc import Callable
from typing import NamedTuple

from pywebppl.runtime.compiled.constants import Recipe
from pywebppl.runtime.compiled.support import attributes, calling, cpython, errors, sequences
from pywebppl.runtime.compiled.translation.expressions import ARITHMETIC
from pywebppl.runtime.compiled.translation.instructions import NULL, OBJECT, Handler, Module, Value
from pywebppl.runtime.compiled.translation.speculation import Speculation
from pywebppl.runtime.native.syntax import parse


class _Loop(NamedTuple):
    """The labels of `continue` and `break`, each with how many owned references it keeps."""

    following: tuple[str, int]
    after: tuple[str, int]


class _Finally(NamedTuple):
    body: list[ast.stmt]
    outer: Handler


class Statements(Speculation):
    """around: the loops and `finally` clauses that the present statement is in.
    caught: the exceptions of the `except` clauses that it is in, where they are needed.
    """

    def __init__(self, module: Module, recipe: Recipe) -> None:
        super().__init__(module, recipe)
        self.around: list[_Loop | _Finally] = []
        self.caught: list[Value] = []

    def run(self, statements: list[ast.stmt]) -> None:
        for node in statements:
            outer = self.enter(node)
            self.statement(node)
            self.site = outer

    def statement(self, node: ast.stmt) -> None:
        match node:
            case ast.Expr(ast.Constant()) | ast.Pass() | ast.Global() | ast.Nonlocal():
                pass
            case ast.Expr(value):
                self.drop(self.value(value))
            case ast.Assign([ast.Tuple(targets)], ast.Tuple(values)) if _pair_up(targets, values):
                self.bind(node.targets[0], [self.kept(self.value(value)) for value in values])
            case ast.Assign([target], given) | ast.AnnAssign(target, _, ast.expr() as given):
                self.assigned(target, given, lambda: self.bind(target, self.value(given)))
            case ast.Assign(targets, value):
                result = self.kept(self.value(value))
                for target in targets:
                    self.bind(target, self.lent(result))
                self.drop(result)
            case ast.AnnAssign():
                pass
            case ast.AugAssign(target, op, value):
                self.assigned(target, ast.BinOp(target, op, value), lambda: self.update(node))
            case ast.FunctionDef(name):
                self.assign(name, self.nested(node))
            case ast.Return(value):
                result = self.kept(self.value(value or ast.Constant(None)))
                self.leave(0)
                self.store("%result", self.given_away(result))
                self.jump("finished", 0)
            case ast.If(test, body, otherwise):
                yes, no, after = self.fresh(), self.fresh(), self.fresh()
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
                kept = len(self.owned)

                def turn(following: str, after: str) -> None:
                    self.inside(
                        _Loop((following, len(self.owned)), (after, kept)), lambda: self.run(body)
                    )

                self.repeat(
                    self.source(source, target), target, kept, turn, lambda: self.run(otherwise)
                )
            case ast.Break() | ast.Continue():
                at, loop = [(i, x) for i, x in enumerate(self.around) if isinstance(x, _Loop)][-1]
                self.leave(at)
                self.jump(*(loop.after if isinstance(node, ast.Break) else loop.following))
            case ast.Try(finalbody=[]):
                self.try_except(node)
            case ast.Try():
                self.try_finally(node)
            case ast.Raise(None) if self.caught:
                self.rethrow(self.lent(self.caught[-1]))
            case ast.Raise(ast.expr() as error, None) if self.is_model or type(error) is ast.Name:
                self.mark()
                self.support(errors.throw, (raised := self.object(error)).text)
                self.drop(raised)
                self.fail()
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
            case ast.Raise(ast.expr()) | ast.Delete([ast.Subscript() | ast.Attribute()]):
                self.drop(self.apart([node]))
                if isinstance(node, ast.Raise):
                    self.fail()
            case _:
                raise self.outside(node)

    def update(self, node: ast.AugAssign) -> None:
        def result(old: Value) -> Value:
            how = ARITHMETIC.index(type(node.op)) + cpython.IN_PLACE
            return self.arithmetic(how, old, self.value(node.value))

        match node.target:
            case ast.Name(name):
                is_at_risk = any(isinstance(part, ast.NamedExpr) for part in ast.walk(node.value))
                old = self.variable(name)
                self.assign(name, result(self.kept(old) if is_at_risk else old))
            case ast.Attribute(target, name):
                owner, known = self.object(target), self.name(name)
                new = result(self.attempt(attributes.attribute, owner.text, known))
                self.attempt(attributes.set_attribute, owner, known, new)
            case ast.Subscript(target, place):
                owner, key = self.object(target), self.object(place)
                new = result(self.item(self.lent(owner), self.lent(key)))
                self.attempt(sequences.set_item, owner, key, new)
            case _:
                raise self.outside(node)

    def inside(self, construct: _Loop | _Finally, body: Callable[[], None]) -> None:
        self.around.append(construct)
        body()
        self.around.pop()

    def loop_while(self, node: ast.While) -> None:
        top, body, ended, after = self.fresh(), self.fresh(), self.fresh(), self.fresh()
        self.start(top)
        self.loops_around += 1
        self.attempt(calling.tick, "%thread")
        self.branch(node.test, body, ended)
        self.start(body)
        self.inside(
            _Loop((top, len(self.owned)), (after, len(self.owned))), lambda: self.run(node.body)
        )
        self.jump(top)
        self.loops_around -= 1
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

    def guarded(self, body: Callable[[], None]) -> str:
        """Gives the label that the errors of `body` go to."""
        outer, self.handler = self.handler, Handler(label := self.fresh(), len(self.owned))
        body()
        self.handler = outer
        return label

    def note_passage(self) -> None:
        raise NotImplementedError

    def catch(self) -> Value:
        if self.is_model:
            self.note_passage()
        self.owned.append(self.support(errors.catch))
        return Value(OBJECT, self.owned[-1])

    def rethrow(self, error: Value) -> None:
        if self.is_model:  # it is in the traceback already
            self.store("%site", NULL)
        self.support(errors.throw, error.text)
        self.drop(error)
        self.fail()

    def try_except(self, node: ast.Try) -> None:
        failed, after = self.guarded(lambda: self.run(node.body)), self.fresh()
        self.run(node.orelse)
        self.jump(after)
        self.start(failed)
        for clause in node.handlers:
            matched = self.fresh()
            for kind in clause.type.elts if isinstance(clause.type, ast.Tuple) else [clause.type]:
                if not (recipe := kind and self.fixed(kind)) or not isinstance(
                    self.module.made(recipe), type
                ):
                    raise self.outside(clause)
                is_raised = self.support(errors.is_raised, self.constant(*recipe).text)
                self.fork(is_raised, matched, unmatched := self.fresh())
                self.start(unmatched)
            self.jump(following := self.fresh())
            self.start(matched)
            raises = [part for part in ast.walk(clause) if isinstance(part, ast.Raise)]
            if clause.name or any(part.exc is None for part in raises):
                self.caught.append(self.catch())
                if clause.name:
                    self.assign(clause.name, self.lent(self.caught[-1]))
                self.run(clause.body)
                self.drop(self.caught.pop())
            else:
                self.support(errors.forget_error)
                self.run(clause.body)
            self.jump(after)
            self.start(following)
        self.fail()
        self.start(after)

    def try_finally(self, node: ast.Try) -> None:
        clause, after = _Finally(node.finalbody, self.handler), self.fresh()

        def body() -> None:
            self.try_except(node) if node.handlers else self.run(node.body)

        failed = self.guarded(lambda: self.inside(clause, body))
        self.run(node.finalbody)
        self.jump(after)
        self.start(failed)
        error = self.catch()
        self.run(node.finalbody)
        self.rethrow(error)
        self.start(after)


def _pair_up(targets: list[ast.expr], values: list[ast.expr]) -> bool:
    return len(targets) == len(values) and ast.Starred not in map(type, targets + values)
