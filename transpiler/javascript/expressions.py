"""Lowers the expressions that WebPPL lacks, or that mean more in a package than in a model."""

from pywebppl.transpiler.core import Call, Const, Environment, Expr, Global, Let, Method, Op, Var
from pywebppl.transpiler.javascript.forms import RUNTIME, Breakable, Function, runtime, sequence
from pywebppl.transpiler.javascript.scopes import Scopes, assigned_names
from pywebppl.transpiler.source import Source, Span
from pywebppl.transpiler.webppl import expressions
from pywebppl.transpiler.webppl.parser import Syntax

GLOBAL_OBJECT, CLASS, STATIC = "#global", "#class", "#static"
_DEEP_COPIES = ("JSON.parse", "_.cloneDeep")
_MAKES_ITS_VALUE = ("array", "object", "join_arrays", "join_objects")


class Expressions(expressions.Expressions):
    """Lowers the expressions of a package's JavaScript.

    may_mutate: the file has code that could change an array or object of the model's.
    """

    def __init__(self, source: Source, environment: Environment, program: Syntax) -> None:
        super().__init__(source, environment)
        self.module = Function((0, len(source.text)), "module", None, is_arrow=False)
        self.scopes = Scopes(self.module)
        self.assigned = assigned_names(program)
        self.enclosing: list[Breakable] = []
        self.may_mutate = False

    def class_(self, syntax: Syntax, name: str) -> Expr:
        raise NotImplementedError

    def expression(self, syntax: Syntax, name: str = "") -> Expr:
        span = syntax.range
        match syntax.type:
            case "ThisExpression":
                return self.scopes.read(span, self.scopes.this())
            case "NewExpression":
                args = self.array(span, syntax.arguments)
                return self.calling(
                    runtime(span, "construct", self.expression(syntax.callee), args)
                )
            case "ClassExpression":
                return self.class_(syntax, name)
            case "MemberExpression" if syntax.object.type == "Super":
                holder, is_static = self.hidden(span, CLASS), self.scopes.find(STATIC) is not None
                this, key = self.scopes.read(span, self.scopes.this()), self.property_key(syntax)
                return runtime(span, "super_member", holder, Const(span, is_static), this, key)
            case "BinaryExpression" if syntax.operator == "instanceof":
                operands = self.expression(syntax.left), self.expression(syntax.right)
                return runtime(span, "instance_of", *operands)
            case "UnaryExpression" if syntax.operator == "delete":
                return self.delete(span, syntax.argument)
            case "UnaryExpression" if syntax.operator == "typeof" and self.is_free(syntax.argument):
                return Op(
                    span, "type_of", self.of_global(span, "peek_global", syntax.argument.name)
                )
            case "TaggedTemplateExpression" | "MetaProperty":
                return self.unsupported(span, f"`{self.source.text[slice(*span)][:40]}`")
            case "ObjectExpression" if any(p.kind in ("get", "set") for p in syntax.properties):
                return self.with_accessors(span, syntax.properties)
            case "JsonArray":
                return self.calling(runtime(span, "own_all", super().expression(syntax)))
        lowered = super().expression(syntax, name)
        if type(lowered) is Op and lowered.name in _MAKES_ITS_VALUE:
            if syntax.type in ("ArrayExpression", "ObjectExpression"):
                return self.calling(runtime(span, "own", lowered))
        return lowered

    def unsupported(self, span: Span, what: str) -> Expr:
        """Fails only if it is reached, so the rest of the package can be used."""
        return runtime(span, "unsupported", Const(span, what))

    def calling(self, call: Expr) -> Expr:
        self.scopes.function.makes_calls = True
        return call

    def hidden(self, span: Span, name: str) -> Expr:
        variable = self.scopes.find(name)
        return self.scopes.read(span, variable) if variable else self.unsupported(span, "`super`")

    def is_free(self, syntax: Syntax) -> bool:
        """Whether it is a name that only the global object can know."""
        name = syntax.name
        if syntax.type != "Identifier" or self.scopes.find(name) or name == "arguments":
            return False
        is_fixed = name in expressions.FIXED_GLOBALS and name not in self.environment.defined
        return name not in expressions.CONSTANTS and (name in self.assigned or not is_fixed)

    def of_global(self, span: Span, action: str, name: str, *args: Expr) -> Expr:
        return runtime(span, action, self.hidden(span, GLOBAL_OBJECT), Const(span, name), *args)

    def identifier(self, syntax: Syntax) -> Expr:
        name, span = syntax.name, syntax.range
        if self.is_free(syntax):
            return self.of_global(span, "read_global", name)
        if variable := self.scopes.find(name):
            if variable.library_name:
                return Global(span, variable.library_name)
            return self.scopes.read(span, variable)
        if name == "arguments":
            return self.scopes.read(span, self.scopes.arguments())
        if name in expressions.CONSTANTS:
            return Const(span, expressions.CONSTANTS[name])
        return Global(span, name)

    def property_key(self, member: Syntax) -> Expr:
        return self.key(member, member.property)

    def member(self, span: Span, target: Expr, key: Expr) -> Expr:
        if type(key) is Const and key.value == "constructor":
            return runtime(span, "constructor_of", target)
        if type(key) is Const and type(target) is Global:
            if self.environment.library.traits_of(name := f"{RUNTIME}.{target.name}.{key.value}"):
                return Global(span, name)  # such as `Object.create`, which models do without
        return super().member(span, target, key)

    def delete(self, span: Span, place: Syntax) -> Expr:
        if place.type != "MemberExpression":
            return Const(span, False)
        self.may_mutate = True
        return runtime(span, "delete", self.expression(place.object), self.property_key(place))

    def with_accessors(self, span: Span, properties: list[Syntax]) -> Expr:
        rows = [
            Op(span, "array", Const(span, "spread"), Const(span, ""), self.expression(p.argument))
            if p.type == "SpreadElement"
            else self.definition(p, p.kind)
            for p in properties
        ]
        return self.calling(runtime(span, "with_accessors", *rows))

    def definition(self, syntax: Syntax, kind: str) -> Expr:
        """`[kind, key, value]`, for a member of a class or of an object with accessors."""
        span, key = syntax.range, self.key(syntax, syntax.key)
        name = str(key.value) if type(key) is Const else ""
        value = self.expression(syntax.value, name) if syntax.value else Const(span, None)
        return Op(span, "array", Const(span, kind), key, value)

    def call(self, syntax: Syntax) -> Expr:
        span, arguments = syntax.range, syntax.arguments
        if syntax.callee.type == "Super":
            this = self.scopes.read(span, self.scopes.this())
            parts = self.hidden(span, CLASS), this, self.array(span, arguments)
            return self.calling(runtime(span, "call_super", *parts))
        if any(argument.type == "SpreadElement" for argument in arguments):
            return self.calling(self.spread_call(span, syntax.callee, arguments))
        if self.is_free(syntax.callee) and len(arguments) >= 3:  # as in `sample(s, k, a, dist)`
            callee = runtime(span, "for_either_convention", self.identifier(syntax.callee))
            return self.calling(Call(span, callee, list(map(self.expression, arguments))))
        return self.calling(super().call(syntax))

    def spread_call(self, span: Span, callee: Syntax, arguments: list[Syntax]) -> Expr:
        function = self.expression(callee)
        if type(function) is Op and function.name in ("get", "index"):
            self.may_mutate = True
            return runtime(span, "invoke_spread", *function.args, self.array(span, arguments))
        self.may_mutate |= self.traits(Call(span, function, []), "mutates")
        return runtime(span, "call_spread", function, self.array(span, arguments))

    def on_fresh(self, call: Call | Method) -> Expr:
        """What the library makes for a package's call belongs to that call."""
        span = call.span
        self.may_mutate |= self.traits(call, "mutates")
        if type(call) is Call and type(call.callee) is Global:
            if call.callee.name in _DEEP_COPIES and len(call.args) == 1:
                return runtime(span, "own_all", call)
            call.traits = self.environment.library.traits_of(call.callee.name)
        if type(call) is Method and type(call.name) is Const:
            self.may_mutate |= call.name.value in ("apply", "call", "bind")
        if not self.traits(call, "fresh"):
            return call
        if type(call) is Call:
            return runtime(span, "own", call)
        assert type(call) is Method
        held = self.scopes.temporary()
        target, call.target = call.target, Var(call.target.span, held)
        return Let(span, [(held, target)], runtime(span, "own_result", Var(span, held), call))

    def held(self, value: Expr, steps: list[Expr]) -> Expr:
        """Adds a step that evaluates `value`, and gives a way to read it any number of times."""
        if type(value) is Const:
            return value
        variable, span = self.scopes.temporary(), value.span
        steps.append(Let(span, [(variable, value)], Const(span, None)))
        return Var(span, variable)

    def after(self, span: Span, steps: list[Expr], value: Expr) -> Expr:
        return sequence(span, steps, value) if steps else value
