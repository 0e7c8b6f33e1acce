"""Lowers JavaScript statements and functions to the core form, in which all is an expression."""

from pywebppl.transpiler.core import (
    Binding,
    Call,
    Const,
    Environment,
    Expr,
    Global,
    If,
    Lambda,
    Let,
    Op,
    Var,
    Variable,
)
from pywebppl.transpiler.source import Source, SourceError, Span
from pywebppl.transpiler.webppl.expressions import Expressions
from pywebppl.transpiler.webppl.parser import FUNCTIONS, Syntax, parse, walk
from pywebppl.transpiler.webppl.refusals import refuse
from pywebppl.transpiler.webppl.scopes import HOISTED, Scope

Exits = list[Let] | None
"""Where control falls off the end of a statement, for what follows it to be put in.

None in a function's last statement, whose value is the function's.
"""


def lower(source: Source, environment: Environment) -> Let:
    statements = parse(source.text).body
    program = Lowering(source, environment).statements((0, len(source.text)), statements, None)
    for variable, value in program.bindings:
        if variable and environment.in_package:
            variable.likely = value
    return program


class Lowering(Expressions):
    returns = 0

    def __init__(self, source: Source, environment: Environment) -> None:
        super().__init__(source, environment)
        self.homes: dict[Let, tuple[Let, int]] = {}  # where the function around a block is bound

    def statements(self, span: Span, statements: list[Syntax], exits: Exits) -> Let:
        scope = self.scope
        scope.enter(statements)
        whole = block = Let(span, [], Const(span, None))
        ordered = []
        for statement in statements:
            if statement.type == "FunctionDeclaration":
                variable = scope.variables[statement.id.range[0]]
                block.bindings.append((variable, self.function(statement)))
            elif statement.type not in ("EmptyStatement", "DebuggerStatement"):
                ordered.append(statement)
        for statement in ordered:
            is_value = exits is None and statement is ordered[-1]
            if statement.type == "VariableDeclaration":
                for declarator in statement.declarations:
                    name, init = declarator.id, declarator.init
                    if not init and name.range[0] not in scope.variables:
                        continue
                    value = self.expression(init, name.name or "") if init else Const(span, None)
                    self.bind(name, value, block.bindings)
            elif statement.type == "ExpressionStatement" and not is_value:
                block.bindings.append((None, self.expression(statement.expression)))
            elif statement.type == "ExpressionStatement":
                block.body = self.expression(statement.expression)
            elif is_value:
                block.body = self.control(statement, None)
            elif (rest := self.continue_after(statement, block)) is not None:
                block = rest
            else:
                return whole
        if exits is not None:
            exits.append(block)
        return whole

    def continue_after(self, statement: Syntax, block: Let) -> Let | None:
        """Adds a statement that may return. Gives the block for what follows, if that can run."""
        returns, span = self.returns, statement.range
        exits: list[Let] = []
        lowered = self.control(statement, exits)
        if self.returns == returns:
            block.bindings.append((None, lowered))
            return block
        block.body = lowered
        if len(exits) < 2:
            return exits[0] if exits else None
        rest, name = Let(span, [], Const(span, None)), Variable("#rest")
        # With nothing new to capture, it goes beside the one before it: deep nesting is slow.
        beside = None if block.bindings else self.homes.get(block)
        home, position = self.homes[rest] = beside or (block, len(block.bindings))
        home.bindings.insert(position, (name, Lambda(span, [], rest)))
        for place in exits:
            place.body = Call(span, Var(span, name), [])
        return rest

    def control(self, syntax: Syntax, exits: Exits) -> Expr:
        span = syntax.range
        match syntax.type:
            case "ReturnStatement":
                self.returns += 1
                return self.expression(syntax.argument) if syntax.argument else Const(span, None)
            case "IfStatement":
                test = self.expression(syntax.test)
                then = self.block(span, [syntax.consequent], exits)
                otherwise = self.block(span, [syntax.alternate] if syntax.alternate else [], exits)
                return If(span, test, then, otherwise)
            case "BlockStatement":
                return self.block(span, syntax.body, exits)
            case "SwitchStatement":
                return self.switch(syntax, exits)
        raise refuse(syntax)

    def block(self, span: Span, statements: list[Syntax], exits: Exits) -> Let:
        if len(statements) == 1 and statements[0].type == "BlockStatement":
            statements = statements[0].body
        outer = self.scope
        inner = self.scope = Scope(outer)
        lowered = self.statements(span, statements, exits)
        self.scope = outer
        if exits is not None and any(statement.kind == "var" for statement in statements):
            if statements[-1].type != "ReturnStatement":
                outer.ended.update(dict.fromkeys(inner.declared, span[1]))
        return lowered

    def switch(self, syntax: Syntax, exits: Exits) -> Expr:
        span, cases, subject = syntax.range, syntax.cases, Variable("#subject")

        def from_case(first: int) -> Expr:
            body: list[Syntax] = []
            for position in range(first, len(cases)):
                for outer in cases[position].consequent:
                    for statement in outer.body if outer.type == "BlockStatement" else [outer]:
                        if statement.type == "BreakStatement":
                            return self.block(span, body, exits)
                        body.append(statement)
                if body and body[-1].type == "ReturnStatement":
                    return self.block(span, body, exits)
            return self.block(span, body, exits)

        default = next((i for i, case in enumerate(cases) if case.test is None), len(cases))
        chain = from_case(default)
        for i, case in reversed(list(enumerate(cases))):
            if case.test is not None:
                test = Op(case.range, "strict_eq", Var(span, subject), self.expression(case.test))
                chain = If(case.range, test, from_case(i), chain)
        return Let(span, [(subject, self.expression(syntax.discriminant))], chain)

    def bind(self, pattern: Syntax, value: Expr, bindings: list[Binding]) -> None:
        span = pattern.range
        if pattern.type == "Identifier":
            bindings.append((self.scope.variables[span[0]], value))
            self.local_values[self.scope.variables[span[0]]] = value
            return
        whole = Variable("#whole")
        bindings.append((whole, value))
        if pattern.type == "AssignmentPattern":
            missing = Op(span, "strict_eq", Var(span, whole), Const(span, None))
            filled = If(span, missing, self.expression(pattern.right), Var(span, whole))
            self.bind(pattern.left, filled, bindings)
        elif pattern.type == "ArrayPattern":
            self.bind_elements(span, pattern.elements, whole, bindings)
        else:
            self.bind_fields(span, pattern.properties, whole, bindings)

    def bind_fields(
        self, span: Span, patterns: list[Syntax], record: Variable, bindings: list[Binding]
    ) -> None:
        taken: list[Expr] = []
        for item in patterns:
            if item.key is None:
                args = Var(span, record), Op(span, "array", *taken)
                self.bind(item.argument, Call(span, Global(span, "_.omit"), args), bindings)
                continue
            key = self.key(item, item.key)
            if item.computed:
                bindings.append((held := Variable("#key"), key))
                key = Var(item.key.range, held)
            taken.append(Op(span, "array", key))  # a path of one step, whatever dots it has
            self.bind(item.value, self.member(item.range, Var(span, record), key), bindings)

    def bind_elements(
        self, span: Span, patterns: list[Syntax], items: Variable, bindings: list[Binding]
    ) -> None:
        for i, pattern in enumerate(patterns):
            args = Var(span, items), Const(span, float(i))
            if pattern is not None and pattern.type == "RestElement":
                self.bind(pattern.argument, Call(span, Global(span, "_.drop"), args), bindings)
            elif pattern is not None:
                self.bind(pattern, Op(pattern.range, "index", *args), bindings)

    def function(self, syntax: Syntax) -> Expr:
        span, outer = syntax.range, self.scope
        around = self.returns, self.body, self.local_values
        self.body, self.local_values = syntax.body, {}
        if syntax.generator or syntax.isAsync:
            raise SourceError("generators and async functions are not part of WebPPL", span)
        scope = self.scope = Scope(outer, span[0])
        name = syntax.id.name if syntax.id else ""
        itself = scope.add(Variable(name)) if name and syntax.type == FUNCTIONS[0] else None
        function = Lambda(span, [], Const(span, None), name=name)
        prologue: list[Binding] = []
        for pattern in syntax.params:
            scope.declare(pattern, HOISTED)
        if self.uses_arguments(syntax):
            function.rest = scope.add(Variable("arguments"))
            self.bind_elements(span, syntax.params, function.rest, prologue)
        else:
            for pattern in syntax.params:
                if pattern.type == "RestElement":
                    function.rest = self.parameter(pattern.argument, prologue)
                else:
                    function.params.append(self.parameter(pattern, prologue))
        if syntax.body.type == "BlockStatement":
            function.body = body = self.statements(span, syntax.body.body, None)
            body.bindings[:0] = prologue
        else:
            function.body = Let(span, prologue, self.expression(syntax.body))
        self.scope, (self.returns, self.body, self.local_values) = outer, around
        return function if itself is None else Let(span, [(itself, function)], Var(span, itself))

    def parameter(self, pattern: Syntax, prologue: list[Binding]) -> Variable:
        if pattern.type == "Identifier":
            return self.scope.variables[pattern.range[0]]
        given = Variable("#given")
        self.bind(pattern, Var(pattern.range, given), prologue)
        return given

    def uses_arguments(self, syntax: Syntax) -> bool:
        if syntax.type == FUNCTIONS[2] or self.source.text.find("arguments", *syntax.range) < 0:
            return False
        return any(node.name == "arguments" for node in walk(syntax.body, FUNCTIONS[:2]))
