"""Emits continuation-passing style, selectively: only a call that may sample gets a continuation.

Such a call ends the block that is being written, and what follows goes into its continuation.
`_k` is the function's own continuation, and `_a[n]` the address of its n-th call.
"""

import ast
from collections.abc import Callable

from pywebppl.transpiler.core import Call, Expr, If, Lambda, Let, Logic, Method, Var
from pywebppl.transpiler.emit.direct import Block, Direct, Module
from pywebppl.transpiler.emit.lifting import MAX_DEPTH, capture_as_defaults, lift_continuations
from pywebppl.transpiler.emit.nodes import LOAD, Nodes
from pywebppl.transpiler.emit.operators import is_atom
from pywebppl.transpiler.evidence import only_draws


def _is_wrapper(callee: Expr) -> bool:
    """What `mem` makes needs no bounce: it has one itself, where it calls the function inside."""
    made = callee.variable.value if type(callee) is Var else None
    return type(made) is Call and made.traits is not None and made.traits.wraps == "same"


class Cps(Direct):
    """The emitter of continuation-passing style.

    `flip() + 1` becomes, in effect, `flip(lambda x: k(x + 1), address[site])`.
    """

    leading_parameters = ("_k", "_a")

    def __init__(self, module: Module) -> None:
        super().__init__(module)
        self.continuation = "_k"
        self.continuations: set[ast.stmt] = set()
        self.late: set[str] = set()
        self.cells: list[tuple[Block, ast.stmt]] = []  # what makes each of those, and its block
        self.after_pause = False  # the stack has just been left, so a call needs no bounce

    def function(self, function: Lambda, name: str) -> ast.FunctionDef:
        definition = super().function(function, name)
        if len(self.continuations) >= MAX_DEPTH:
            for block, cell in self.cells:  # a lifted continuation shares only the function's cells
                block.remove(cell)
            definition.body[:0] = [cell for _, cell in self.cells]
            lift_continuations(definition, self.continuations, self.nodes(function))
        elif not self.module.companion:
            capture_as_defaults(definition, self.continuations, self.late, self.nodes(function))
        return definition

    def open_continuation(self, nodes: Nodes) -> tuple[str, Block, ast.expr]:
        """Defines a continuation here. Gives its name, its body so far and its parameter."""
        name, parameter = self.module.temporary("k"), self.module.temporary("v")
        definition = nodes.define(name, nodes.parameters([parameter]), [])
        self.continuations.add(definition)
        self.out.append(definition)
        return name, definition.body, nodes.name(parameter)

    def jump(self, nodes: Nodes, call: Call | Method, values: list[ast.expr], to: str) -> None:
        # The end of a call tells it from every other in its source.
        site = ast.Constant(call.span[1], **nodes.at)
        context = nodes.name(to), ast.Subscript(nodes.name("_a"), site, LOAD, **nodes.at)
        if type(call) is Method:
            jump = nodes.call("cps_invoke", *context, *values)
        elif type(call) is Call and call.traits and call.traits.pauses_at_once:
            jump = nodes.call(nodes.attribute(values[0], "cps"), *context, *values[1:])
        else:
            function = nodes.call("cps", values[0])
            is_shallow = self.after_pause or (type(call) is Call and _is_wrapper(call.callee))
            if is_shallow and is_atom(values[0]) and not self.module.companion:
                own = nodes.call("getattr", values[0], nodes.const("cps"), nodes.const(None))
                function = nodes.logic(False, own, function)
            if type(call) is Call and type(call.callee) is Var and only_draws(call.callee):
                function = nodes.logic(False, nodes.call("unpaused", values[0]), function)
            jump = nodes.call(function, *context, *values[1:])
        self.out.append(nodes.give(jump))

    def finish(self, expr: Expr) -> None:
        nodes = self.nodes(expr)
        if (type(expr) is Call or type(expr) is Method) and expr.pauses:
            self.jump(nodes, expr, self.values(expr.children()), self.continuation)
        elif type(expr) is Logic and expr.right.samples:
            self.tail(self.as_conditional(expr))
        else:
            value = self.value(expr)
            self.out.append(nodes.give(nodes.call(self.continuation, value)))

    def call(self, nodes: Nodes, call: Call | Method) -> ast.expr:
        if not call.pauses:
            return super().call(nodes, call)
        values = self.values(call.children())
        name, body, result = self.open_continuation(nodes)
        self.jump(nodes, call, values, name)
        self.out = body
        self.after_pause = type(call) is Call and bool(call.traits and call.traits.pauses_at_once)
        return result

    def apart(self, emit: Callable[[], object]) -> Block:
        after_pause = self.after_pause
        block = super().apart(emit)
        self.after_pause = after_pause
        return block

    def conditional(self, nodes: Nodes, expr: If) -> ast.expr:
        if not (expr.then.samples or expr.otherwise.samples):
            return super().conditional(nodes, expr)
        test = self.test(expr.test)
        outer = self.continuation
        self.continuation, body, result = self.open_continuation(nodes)
        self.out.append(nodes.branch(test, self.apart(lambda: self.tail(expr.then)), []))
        self.tail(expr.otherwise)
        self.continuation, self.out, self.after_pause = outer, body, False
        return result

    def logic(self, nodes: Nodes, expr: Logic) -> ast.expr:
        if expr.right.samples:
            return self.value(self.as_conditional(expr))
        return super().logic(nodes, expr)

    def bind_all(self, let: Let) -> None:
        """A variable that a function captures before a choice, but that is bound after it, lives
        in a cell that is made at the start and filled anew on each path."""
        late, last_choice = self.late, -1
        for i, (variable, expr) in enumerate(let.bindings):
            last_choice = i if expr.samples else last_choice
            if variable and variable.first_use is not None and variable.first_use <= last_choice:
                late.add(variable.python)
                nodes = self.nodes(expr)
                self.out.append(nodes.assign(variable.python, nodes.const(None)))
                self.cells.append((self.out, self.out[-1]))
        for variable, expr in let.bindings:
            if variable is None or variable.python not in late:
                self.bind(variable, expr)
                continue
            nodes = self.nodes(expr)
            value = self.value(expr)
            cell = nodes.thunk(nodes.name(variable.python))
            self.out.append(nodes.run(nodes.call("bind_late", cell, value)))
