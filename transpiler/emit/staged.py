"""Emits the staged style, in which any value may be symbolic.

Every operator, call and branch goes through `_staged`, which is `runtime.staging.operations`.
"""

import ast

from pywebppl.transpiler.core import Call, Expr, If, Let, Logic, Method, Op
from pywebppl.transpiler.emit.direct import Direct, Module
from pywebppl.transpiler.emit.lifting import MAX_DEPTH
from pywebppl.transpiler.emit.nodes import Nodes
from pywebppl.transpiler.emit.operators import literal
from pywebppl.transpiler.emit.recursion import postponed, shared_calls


def _staged(nodes: Nodes, operation: str, *args: ast.expr) -> ast.expr:
    return nodes.call(nodes.attribute(nodes.name("_staged"), operation), *args)


class Staged(Direct):
    """The emitter of the staged style, in which `f(x)` becomes `_staged.call(f, x)`."""

    def __init__(self, module: Module) -> None:
        super().__init__(module)
        self.recursive_ends: dict[Expr, list[Call]] = {}
        self.scope = self.out  # the innermost block that binds a variable
        self.depth = 0  # of thunks inside that block

    def bind_all(self, let: Let) -> None:
        if any(variable for variable, _ in let.bindings):
            self.scope, self.depth = self.out, 0
        super().bind_all(let)

    def tail(self, expr: Expr) -> None:
        while type(expr) is Let:
            self.bind_all(expr)
            expr = expr.body
        self.finish(expr)

    def operator(self, nodes: Nodes, op: Op) -> ast.expr:
        args = self.values(op.args)
        made = literal(nodes, op.name, args)
        return made or _staged(nodes, "operate", nodes.const(op.name), *args)

    def call(self, nodes: Nodes, call: Call | Method) -> ast.expr:
        operation = "invoke" if type(call) is Method else "call"
        values = self.values(call.children())
        if not call.pauses:
            return _staged(nodes, operation, *values)
        function = nodes.attribute(nodes.name("_staged"), operation)
        return _staged(nodes, "at", ast.Constant(call.span[1], **nodes.at), function, *values)

    def conditional(self, nodes: Nodes, expr: If) -> ast.expr:
        if calls := shared_calls(expr, self.recursive_ends):
            given, count = self.value(postponed(expr, calls)), len(calls[0].args)
            function = self.value(calls[0].callee)
            return _staged(nodes, "call_once", function, given, ast.Constant(count, **nodes.at))
        test = self.keep(expr, self.value(expr.test), self.out)
        return _staged(nodes, "branch", test, self.thunk(expr.then), self.thunk(expr.otherwise))

    def logic(self, nodes: Nodes, expr: Logic) -> ast.expr:
        return self.value(self.as_conditional(expr))

    def thunk(self, expr: Expr) -> ast.expr:
        """One side of a branch, as a function. Python compiles deep nesting in quadratic time, so
        a long chain of `else if` starts again now and then from the block of its variables."""
        nodes, name = self.nodes(expr), self.module.temporary("b")
        scope, depth = self.scope, self.depth
        self.depth = (depth + 1) % MAX_DEPTH
        home = self.out if self.depth else scope
        body = self.apart(lambda: self.tail(expr))
        self.scope, self.depth = scope, depth
        home.append(nodes.define(name, nodes.parameters(()), body))
        return nodes.name(name)
