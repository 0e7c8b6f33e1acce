"""Builds Python `ast` nodes that carry the model's positions."""

import ast
from collections.abc import Sequence
from typing import Any

LOAD, STORE = ast.Load(), ast.Store()


class Nodes:
    """Builders for the nodes at one position."""

    __slots__ = ("at",)

    def __init__(self, line: int, column: int, end_line: int, end_column: int) -> None:
        self.at: dict[str, Any] = {
            "lineno": line,
            "col_offset": column,
            "end_lineno": end_line,
            "end_col_offset": end_column,
        }

    def name(self, name: str) -> ast.expr:
        return ast.Name(name, LOAD, **self.at)

    def const(self, value: float | str | bool | None) -> ast.expr:
        return ast.Constant(value, **self.at)

    def call(self, function: str | ast.expr, *args: ast.expr) -> ast.expr:
        callee = self.name(function) if isinstance(function, str) else function
        return ast.Call(callee, list(args), [], **self.at)

    def attribute(self, target: ast.expr, name: str) -> ast.expr:
        # Python would place a call of it on the line where the attribute ends.
        start = {"end_lineno": self.at["lineno"], "end_col_offset": self.at["col_offset"]}
        return ast.Attribute(target, name, LOAD, **self.at | start)

    def compare(self, left: ast.expr, operator: ast.cmpop, *rights: ast.expr) -> ast.expr:
        return ast.Compare(left, [operator] * len(rights), list(rights), **self.at)

    def logic(self, conjunction: bool, *operands: ast.expr) -> ast.expr:
        return ast.BoolOp(ast.And() if conjunction else ast.Or(), list(operands), **self.at)

    def negate(self, test: ast.expr) -> ast.expr:
        return ast.UnaryOp(ast.Not(), test, **self.at)

    def choose(self, test: ast.expr, then: ast.expr, otherwise: ast.expr) -> ast.expr:
        return ast.IfExp(test, then, otherwise, **self.at)

    def named(self, name: str, value: ast.expr) -> ast.expr:
        return ast.NamedExpr(ast.Name(name, STORE, **self.at), value, **self.at)

    def thunk(self, value: ast.expr) -> ast.expr:
        return ast.Lambda(self.parameters(()), value, **self.at)

    def assign(self, name: str, value: ast.expr) -> ast.stmt:
        return ast.Assign([ast.Name(name, STORE, **self.at)], value, **self.at)

    def run(self, value: ast.expr) -> ast.stmt:
        return ast.Expr(value, **self.at)

    def give(self, value: ast.expr) -> ast.stmt:
        return ast.Return(value, **self.at)

    def branch(self, test: ast.expr, then: list[ast.stmt], otherwise: list[ast.stmt]) -> ast.stmt:
        return ast.If(test, then or [ast.Pass(**self.at)], otherwise, **self.at)

    def attempt(self, usual: ast.stmt, error: str, otherwise: ast.stmt) -> ast.stmt:
        handler = ast.ExceptHandler(self.name(error), None, [otherwise], **self.at)
        return ast.Try([usual], [handler], [], [], **self.at)

    def parameters(
        self, names: Sequence[str], optional: int = 0, rest: str | None = None
    ) -> ast.arguments:
        return ast.arguments(
            posonlyargs=[],
            args=[ast.arg(name, **self.at) for name in names],
            vararg=ast.arg(rest, **self.at) if rest else None,
            kwonlyargs=[],
            kw_defaults=[],
            defaults=[self.const(None) for _ in range(optional)],
        )

    def define(self, name: str, parameters: ast.arguments, body: list[ast.stmt]) -> ast.FunctionDef:
        node: ast.FunctionDef = ast.FunctionDef(name, parameters, body, [], **self.at)
        return node
