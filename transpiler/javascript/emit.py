"""Emits a package's functions, in direct style only, as plain Python loops and local variables."""

import ast
from collections.abc import Callable

from pywebppl.transpiler.analysis import NUMBER
from pywebppl.transpiler.core import Expr, If, Let, Op, Var
from pywebppl.transpiler.emit.direct import Block, Direct, Module
from pywebppl.transpiler.emit.nodes import LOAD, STORE, Nodes
from pywebppl.transpiler.javascript.forms import (
    RUNTIME,
    Assign,
    Breakable,
    Catch,
    Finally,
    Function,
    Jump,
    Local,
    Renew,
    Return,
)
from pywebppl.transpiler.javascript.loops import Loops


class Imperative(Direct):
    """Emits one function, `depth` functions inside its file's own. `register` gives each inner
    function its Python name."""

    def __init__(
        self, module: Module, owner: Function, register: Callable[[Function], str], depth: int = 0
    ) -> None:
        super().__init__(module)
        self.owner, self.register, self.depth, self.loops = owner, register, depth, Loops(self)

    def runtime(self, nodes: Nodes, name: str, *args: ast.expr) -> ast.expr:
        return nodes.call(self.module.global_names[f"{RUNTIME}.{name}"], *args)

    def definition(self) -> ast.FunctionDef:
        function, nodes = self.owner, self.nodes(self.owner)
        name = self.register(function)
        names = [param.python for param in function.params]
        rest = function.rest.python if function.rest else "_"
        if function.arguments:
            given = nodes.name(function.arguments.python)
            self.out.append(nodes.assign(function.arguments.python, nodes.call("list", given)))
            targets: list[ast.expr] = [
                ast.Name(python, STORE, **nodes.at) for python in [*names, rest]
            ]
            parts = self.runtime(nodes, "parameters", given, nodes.const(len(names)))
            self.out.append(ast.Assign([ast.Tuple(targets, STORE, **nodes.at)], parts, **nodes.at))
        if function.rest:
            listed = self.runtime(nodes, "own", nodes.call("list", nodes.name(rest)))
            self.out.append(nodes.assign(rest, listed))
        if function.arguments:
            names, rest = [], function.arguments.python
        if function.home:
            self.out.append(nodes.assign(function.home.python, self.runtime(nodes, "this_call")))
        for variable in function.variables:
            if variable.kind != NUMBER or variable.is_captured:
                self.out.append(nodes.assign(variable.python, nodes.const(None)))
        self.statement(function.body)
        body = self.out or [ast.Pass(**nodes.at)]
        if function.makes_calls or function.home:
            body = self.as_package_call(nodes, body)
        if outer := [variable.python for variable in function.assigns if not variable.is_boxed]:
            body.insert(0, ast.Nonlocal(outer, **nodes.at))
        receiver = [function.this.python] if function.this else []
        return nodes.define(name, nodes.parameters(receiver + names, len(names), rest), body)

    def as_package_call(self, nodes: Nodes, body: Block) -> Block:
        """The outermost call into package code owns all that is made until it returns."""
        call = self.module.temporary("call")
        is_outermost = nodes.compare(nodes.name(call), ast.IsNot(), nodes.const(None))
        function = self.owner
        if self.depth == 1 and not (function.this or function.arguments or function.rest):
            answer = self.module.temporary("answer")
            asked = [call, function.python, *[param.python for param in function.params]]
            ask = nodes.assign(answer, self.runtime(nodes, "recalled", *map(nodes.name, asked)))
            is_known = nodes.compare(nodes.name(answer), ast.IsNot(), nodes.name(call))
            give = nodes.branch(is_known, [nodes.give(nodes.name(answer))], [])
            body = [nodes.branch(is_outermost, [ask, give], []), *body]
        end = nodes.run(nodes.call(nodes.attribute(nodes.name(call), "end")))
        guarded = ast.Try(body, [], [], [nodes.branch(is_outermost, [end], [])], **nodes.at)
        return [nodes.assign(call, self.runtime(nodes, "begin_call")), guarded]

    def block(self, statement: Expr) -> Block:
        return self.apart(lambda: self.statement(statement))

    def statement(self, expr: Expr) -> None:
        nodes = self.nodes(expr)
        match expr:
            case Let():
                for variable, value in expr.bindings:
                    if variable:
                        variable.python = variable.python or self.module.temporary()
                        self.bind(variable, value)
                    else:
                        self.statement(value)
                self.statement(expr.body)
            case If():
                test = self.test(expr.test)
                then, otherwise = self.block(expr.then), self.block(expr.otherwise)
                self.out.append(nodes.branch(test, then, otherwise))
            case Assign():
                self.assign(nodes, expr.variable, self.value(expr.value))
            case Return():
                self.finish(expr.value)
            case Renew():
                for variable in expr.variables:
                    if variable.is_boxed:
                        old = self.place(nodes, variable, LOAD)
                        box = [old if expr.keeps_values else nodes.const(None)]
                        self.out.append(
                            nodes.assign(variable.python, ast.List(box, LOAD, **nodes.at))
                        )
            case Breakable():
                self.loops.emit(nodes, expr)
            case Jump():
                self.loops.jump(nodes, expr)
            case Catch():
                self.catch(nodes, expr)
            case Finally():
                self.finally_(nodes, expr)
            case _:
                self.bind(None, expr)

    def bind_all(self, let: Let) -> None:
        self.statement(Let(let.span, let.bindings, Renew(let.span, [], keeps_values=False)))

    def place(self, nodes: Nodes, variable: Local, context: ast.expr_context) -> ast.expr:
        if not variable.is_boxed:
            return ast.Name(variable.python, context, **nodes.at)
        return ast.Subscript(nodes.name(variable.python), nodes.const(0), context, **nodes.at)

    def assign(self, nodes: Nodes, variable: Local, value: ast.expr) -> None:
        if variable.owner is not self.owner and variable.owner.home:
            home = nodes.name(variable.owner.home.python)
            value = self.runtime(nodes, "changing", home, nodes.const(variable.python), value)
        self.out.append(ast.Assign([self.place(nodes, variable, STORE)], value, **nodes.at))

    def value(self, expr: Expr) -> ast.expr:
        nodes = self.nodes(expr)
        match expr:
            case Var(variable=Local() as variable):
                read = self.place(nodes, variable, LOAD)
                return nodes.named(self.module.temporary(), read) if variable.is_volatile else read
            case Assign():
                held = self.module.temporary()
                self.assign(nodes, expr.variable, nodes.named(held, self.value(expr.value)))
                return nodes.name(held)
            case Function():
                return self.closure(nodes, expr)
            case Op(name="to_number") if expr.args[0].kind == NUMBER:
                return self.value(expr.args[0])
        return super().value(expr)

    def closure(self, nodes: Nodes, function: Function) -> ast.expr:
        definition = Imperative(self.module, function, self.register, self.depth + 1).definition()
        made = nodes.name(definition.name)
        boxes = [v.python for v in function.captures if v.is_boxed and v.owner is self.owner]
        if boxes:  # a function around it fixes the boxes of this iteration
            around = self.module.temporary("b")
            definition = nodes.define(
                around, nodes.parameters(boxes), [definition, nodes.give(made)]
            )
            made = nodes.call(around, *map(nodes.name, boxes))
        self.out.append(definition)
        return self.runtime(nodes, "taking_this", made) if function.this else made

    def catch(self, nodes: Nodes, expr: Catch) -> None:
        error = self.module.temporary("error")
        thrown = nodes.assign(expr.thrown.python, self.runtime(nodes, "caught", nodes.name(error)))
        body = self.block(expr.body) or [ast.Pass(**nodes.at)]
        handler = self.handler(nodes, error, [thrown, *self.block(expr.handler)])
        self.out.append(ast.Try(body, [handler], [], [], **nodes.at))

    def finally_(self, nodes: Nodes, expr: Finally) -> None:
        """Inference also unwinds the stack, to pause or reject an execution. That runs nothing."""
        runs, error = self.module.temporary("runs"), self.module.temporary("error")
        noted = nodes.assign(runs, self.runtime(nodes, "is_catchable", nodes.name(error)))
        handler = self.handler(nodes, error, [noted, ast.Raise(**nodes.at)])
        body = self.block(expr.body) or [ast.Pass(**nodes.at)]
        last = nodes.branch(nodes.name(runs), self.block(expr.last), [])
        self.out.append(nodes.assign(runs, nodes.const(True)))
        self.out.append(ast.Try(body, [handler], [], [last], **nodes.at))

    def handler(self, nodes: Nodes, error: str, body: Block) -> ast.ExceptHandler:
        kind = nodes.name(self.module.global_names[f"{RUNTIME}.Exception"])
        return ast.ExceptHandler(kind, error, body, **nodes.at)
