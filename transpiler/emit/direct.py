"""Emits direct-style Python: ordinary functions that return their values."""

import ast
from collections.abc import Callable, Iterable
from itertools import count

from pywebppl.transpiler.analysis import BOOLEAN
from pywebppl.transpiler.core import (
    Call,
    Const,
    Expr,
    Global,
    If,
    Lambda,
    Let,
    Logic,
    Method,
    Op,
    Var,
    Variable,
)
from pywebppl.transpiler.emit.nodes import Nodes
from pywebppl.transpiler.emit.operators import Operators, is_atom
from pywebppl.transpiler.source import Source

Block = list[ast.stmt]
MOST_NESTED = 50  # operators in one Python expression


def _field_values(call: Call) -> list[Expr] | None:
    """The `a` and `b` of `Gaussian({mu: a, sigma: b})`, whose object need never be made."""
    if not (call.traits and call.traits.fields and len(call.args) == 1):
        return None
    given = call.args[0]
    if type(given) is not Op or given.name != "object":
        return None
    names = [name.value for name in given.args[::2] if type(name) is Const]
    return given.args[1::2] if names == call.traits.fields else None


def _is_library(expr: Expr, *names: str) -> bool:
    return type(expr) is Global and expr.name in names


def _only_makes_text(expr: Expr) -> bool:
    if type(expr) is Call and _is_library(expr.callee, "JSON.stringify") and len(expr.args) == 1:
        return _only_makes_text(expr.args[0])
    if type(expr) is Op and expr.name == "add":
        return all(map(_only_makes_text, expr.args))
    return type(expr) in (Const, Var)


def _has_idle_message(call: Call) -> bool:
    """Whether it is an assertion whose message need not be made unless it fails."""
    is_assertion = _is_library(call.callee, "assert.ok", "assert") and len(call.args) == 2
    return is_assertion and _only_makes_text(call.args[1])


class Module:
    """What all emitters of one source share.

    `companion` gives statements to follow each function; it is set only for code meant to be read.
    """

    def __init__(
        self,
        source: Source,
        global_names: dict[str, str],
        companion: Callable[["Module", Lambda], Block] | None = None,
    ) -> None:
        self.source, self.global_names, self.companion = source, global_names, companion
        self._numbers = count(1)
        self.operators = Operators(None if companion else self.temporary)

    def temporary(self, stem: str = "t") -> str:
        return f"_{stem}{next(self._numbers)}"

    def nodes(self, expr: Expr) -> Nodes:
        return Nodes(*self.source.locate(expr.span))


class Direct:
    """Emits one function. `value` gives an expression, after adding to `out` what that needs."""

    leading_parameters: tuple[str, ...] = ()

    def __init__(self, module: Module) -> None:
        self.module, self.nodes = module, module.nodes
        self.out: Block = []
        self.open_operators = 0

    def function(self, function: Lambda, name: str) -> ast.FunctionDef:
        nodes, body = self.nodes(function), self.out
        rest = function.rest.python if function.rest else None if function.exact else "_"
        if function.rest and rest:
            body.append(nodes.assign(rest, nodes.call("list", nodes.name(rest))))
        self.tail(function.body)
        names = [*self.leading_parameters, *[param.python for param in function.params]]
        return nodes.define(name, nodes.parameters(names, len(function.params), rest), body)

    def apart(self, emit: Callable[[], object]) -> Block:
        """The statements that `emit` adds, as a block of their own."""
        outer = self.out
        block: Block = []
        self.out = block
        emit()
        self.out = outer
        return block

    def tail(self, expr: Expr) -> None:
        while isinstance(expr, (Let, If)):
            if isinstance(expr, Let):
                self.bind_all(expr)
                expr = expr.body
            else:
                test, then = self.test(expr.test), expr.then
                block = self.apart(lambda: self.tail(then))  # noqa: B023
                self.out.append(self.nodes(expr).branch(test, block, []))
                expr = expr.otherwise
        self.finish(expr)

    def finish(self, expr: Expr) -> None:
        value = self.value(expr)
        self.out.append(self.nodes(expr).give(value))

    def bind_all(self, let: Let) -> None:
        for variable, expr in let.bindings:
            self.bind(variable, expr)

    def bind(self, variable: Variable | None, expr: Expr) -> None:
        if type(expr) is Lambda and not (variable and variable.used):
            return
        value = self.value(expr)
        if variable is None:
            if type(value) is not ast.Constant and (type(expr) is Global or not is_atom(value)):
                self.out.append(self.nodes(expr).run(value))
        elif not (type(value) is ast.Name and value.id == variable.python):
            self.out.append(self.nodes(expr).assign(variable.python, value))

    def keep(self, expr: Expr, value: ast.expr, block: Block) -> ast.expr:
        if is_atom(value):
            return value
        nodes, name = self.nodes(expr), self.module.temporary()
        block.append(nodes.assign(name, value))
        return nodes.name(name)

    def values(self, exprs: Iterable[Expr]) -> list[ast.expr]:
        """Evaluates from left to right, even where a later one needs statements."""
        values: list[ast.expr] = []
        settled = 0
        for expr in exprs:
            block, mark = self.out, len(self.out)
            value = self.value(expr)
            if len(block) > mark and type(expr) is not Lambda:
                earlier: Block = []
                values[settled:] = [self.keep(expr, old, earlier) for old in values[settled:]]
                block[mark:mark] = earlier
                settled = len(values)
            values.append(value)
        return values

    def value(self, expr: Expr) -> ast.expr:
        nodes = self.nodes(expr)
        if type(expr) is Var:
            return nodes.name(expr.variable.python)
        if type(expr) is Const:
            return nodes.const(expr.value)
        if type(expr) is Global:
            return nodes.name(self.module.global_names[expr.name])
        if type(expr) is Op:
            return self.shallow(nodes, expr)
        if type(expr) is Call or type(expr) is Method:
            return self.call(nodes, expr)
        if type(expr) is Lambda:
            self.out.append(Direct(self.module).function(expr, expr.python))
            if self.module.companion:
                self.out += self.module.companion(self.module, expr)
            return nodes.name(expr.python)
        if type(expr) is Let:
            self.bind_all(expr)
            return self.value(expr.body)
        if type(expr) is If:
            return self.conditional(nodes, expr)
        assert type(expr) is Logic
        return self.logic(nodes, expr)

    def shallow(self, nodes: Nodes, op: Op) -> ast.expr:
        """Breaks up a long chain such as `a + b + c + ...`, which newer Pythons would refuse."""
        self.open_operators += 1
        value = self.operator(nodes, op)
        is_deep = self.open_operators % MOST_NESTED == 0
        self.open_operators -= 1
        return self.keep(op, value, self.out) if is_deep else value

    def operator(self, nodes: Nodes, op: Op) -> ast.expr:
        if op.name == "not_":
            return nodes.negate(self.test(op.args[0]))
        args = self.values(op.args)
        if op.of_object and type(args[0]) is ast.Name and not self.module.companion:
            return self.field(nodes, *args)
        return self.module.operators.emit(nodes, op, args)

    def field(self, nodes: Nodes, target: ast.expr, name: ast.expr) -> ast.expr:
        """Of all values only an object has Python's `get`, and a `try` that succeeds is free."""
        held = self.module.temporary()
        usual = nodes.assign(held, nodes.call(nodes.attribute(target, "get"), name))
        otherwise = nodes.assign(held, nodes.call("get", target, name))
        self.out.append(nodes.attempt(usual, "AttributeError", otherwise))
        return nodes.name(held)

    def call(self, nodes: Nodes, call: Call | Method) -> ast.expr:
        if type(call) is Call and not self.module.companion and (given := _field_values(call)):
            constructs = nodes.attribute(self.value(call.callee), "constructs")
            return nodes.call(constructs, *self.values(given))
        values = self.values(call.children())
        if type(call) is Call and not self.module.companion and _has_idle_message(call):
            name = self.module.temporary()
            holds = nodes.compare(nodes.named(name, values[1]), ast.Is(), nodes.const(True))
            failing = nodes.call(values[0], nodes.name(name), values[2])
            return nodes.choose(holds, nodes.const(None), failing)
        if isinstance(call, Method):
            if self.module.companion:
                return nodes.call("invoke", *values)
            first, target = self.module.operators.once(nodes, values[0])
            return nodes.call(nodes.call("method_of", first, values[1]), target, *values[2:])
        if call.traits and call.traits.true_of and len(values) == 2 and not self.module.companion:
            return self.module.operators.type_test(nodes, call.traits.true_of, *values)
        if type(values[0]) not in (ast.Name, ast.Call):  # Python warns of a literal, even folded
            values[0] = nodes.named(self.module.temporary(), values[0])
        return nodes.call(*values)

    def test(self, expr: Expr) -> ast.expr:
        value = self.value(expr)
        if expr.kind == BOOLEAN:
            return value
        return self.module.operators.truth(self.nodes(expr), value)

    def conditional(self, nodes: Nodes, expr: If) -> ast.expr:
        test = self.test(expr.test)
        values: list[ast.expr] = []
        then = self.apart(lambda: values.append(self.value(expr.then)))
        otherwise = self.apart(lambda: values.append(self.value(expr.otherwise)))
        if not then and not otherwise:
            return nodes.choose(test, *values)
        result = self.module.temporary()
        then.append(nodes.assign(result, values[0]))
        otherwise.append(nodes.assign(result, values[1]))
        self.out.append(nodes.branch(test, then, otherwise))
        return nodes.name(result)

    def logic(self, nodes: Nodes, expr: Logic) -> ast.expr:
        if expr.left.kind != BOOLEAN:
            return self.value(self.as_conditional(expr))
        left = self.value(expr.left)
        right: list[ast.expr] = []
        block = self.apart(lambda: right.append(self.value(expr.right)))
        if not block:
            return nodes.logic(expr.conjunction, left, right[0])
        name = self.module.temporary()
        test = nodes.name(name) if expr.conjunction else nodes.negate(nodes.name(name))
        block.append(nodes.assign(name, right[0]))
        self.out += [nodes.assign(name, left), nodes.branch(test, block, [])]
        return nodes.name(name)

    def as_conditional(self, expr: Logic) -> Expr:
        held = Variable("")
        held.python = self.module.temporary()
        left = Var(expr.left.span, held)
        left.kind = expr.left.kind
        branches = (expr.right, left) if expr.conjunction else (left, expr.right)
        choice = If(expr.span, left, *branches)
        choice.samples = expr.right.samples
        return Let(expr.span, [(held, expr.left)], choice)
