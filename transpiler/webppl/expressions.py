"""Lowers JavaScript expressions to the core form."""

from collections import Counter
from math import inf, nan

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
    Logic,
    Method,
    Op,
    Var,
    Variable,
)
from pywebppl.transpiler.source import Source, SourceError, Span
from pywebppl.transpiler.webppl.parser import Syntax, walk
from pywebppl.transpiler.webppl.refusals import refuse, refuse_assignment
from pywebppl.transpiler.webppl.scopes import Scope

BINARY = {
    "+": "add", "-": "sub", "*": "mul", "/": "div", "%": "mod", "**": "power",
    "<": "lt", "<=": "le", ">": "gt", ">=": "ge",
    "==": "eq", "!=": "ne", "===": "strict_eq", "!==": "strict_ne",
    "&": "bit_and", "|": "bit_or", "^": "bit_xor", "in": "has_key",
    "<<": "shift_left", ">>": "shift_right", ">>>": "shift_right_unsigned",
}  # fmt: skip
UNARY = {"-": "neg", "+": "to_number", "!": "not_", "~": "bit_not", "typeof": "type_of"}
CONSTANTS = {"undefined": None, "NaN": nan, "Infinity": inf}
FIXED_GLOBALS = frozenset(
    "Array Boolean JSON Math Number Object RegExp String console isFinite isNaN parseFloat "
    "parseInt T _ ad assert dists numeric util".split()
)
"""The properties of the global object that are taken from the library when code is compiled."""


class Expressions:
    def __init__(self, source: Source, environment: Environment) -> None:
        self.source, self.environment = source, environment
        self.scope = Scope(None)
        self.body: Syntax = None  # of the innermost function
        self.local_values: dict[Variable, Expr] = {}  # of that function's own variables
        self.mentions: dict[Syntax, Counter[str]] = {}  # of each name, in a function's body
        self.chain_starts: dict[Syntax, Variable] = {}

    def function(self, syntax: Syntax) -> Expr:
        raise NotImplementedError

    def expression(self, syntax: Syntax, name: str = "") -> Expr:
        """`name` is what a function gets called in error messages, if it has none of its own."""
        span: Span = syntax.range
        lower = self.expression
        match syntax.type:
            case "Identifier":
                return self.identifier(syntax)
            case "Literal":
                return literal(syntax)
            case "CallExpression":
                return self.call(syntax)
            case "MemberExpression":
                return self.member(span, lower(syntax.object), self.key(syntax, syntax.property))
            case "OptionalChain":
                return self.optional_chain(syntax)
            case "ChainStart":
                return Var(span, self.chain_starts[syntax])
            case "BinaryExpression" if syntax.operator == "??":
                left = Variable("#left")
                bindings: list[Binding] = [(left, lower(syntax.left))]
                value = If(span, is_nullish(Var(span, left)), lower(syntax.right), Var(span, left))
                return Let(span, bindings, value)
            case "BinaryExpression" if syntax.operator in BINARY:
                return Op(span, BINARY[syntax.operator], lower(syntax.left), lower(syntax.right))
            case "FunctionExpression" | "ArrowFunctionExpression":
                function = self.function(syntax)
                if isinstance(function, Lambda) and not function.name:
                    function.name = name
                return function
            case "ArrayExpression":
                return self.array(span, syntax.elements)
            case "JsonArray":
                data = Const(span, self.source.text[slice(*span)])
                return Call(span, Global(span, "JSON.parse"), [data])
            case "ObjectExpression":
                return self.object(span, syntax.properties)
            case "ConditionalExpression":
                branches = lower(syntax.test), lower(syntax.consequent), lower(syntax.alternate)
                return If(span, *branches)
            case "LogicalExpression":
                return Logic(span, syntax.operator == "&&", lower(syntax.left), lower(syntax.right))
            case "UnaryExpression" if syntax.operator != "delete":
                return self.unary(span, syntax.operator, lower(syntax.argument))
            case "SequenceExpression":
                *effects, last = map(lower, syntax.expressions)
                return Let(span, [(None, effect) for effect in effects], last)
            case "TemplateLiteral":
                text: Expr = Const(span, string(syntax.quasis[0].value.cooked))
                for part, after in zip(syntax.expressions, syntax.quasis[1:], strict=True):
                    tail = Const(span, string(after.value.cooked))
                    text = Op(span, "add", Op(span, "add", text, lower(part)), tail)
                return text
            case "AssignmentExpression" | "UpdateExpression":
                return self.assignment(syntax)
        raise refuse(syntax)

    def optional_chain(self, syntax: Syntax) -> Expr:
        span, subject = syntax.range, self.expression(syntax.subject)
        start = self.chain_starts[syntax.start] = Variable("#subject")
        is_missing = is_nullish(self.expression(syntax.tested))
        value = If(span, is_missing, Const(span, None), self.expression(syntax.rest))
        return Let(span, [(start, subject)], value)

    def is_global(self, name: str) -> bool:
        environment = self.environment
        return name in environment.defined or environment.library.traits_of(name) is not None

    def identifier(self, syntax: Syntax) -> Expr:
        name, span = syntax.name, syntax.range
        variable = self.scope.resolve(name, span[0], self.is_global)
        for scope in self.scope.chain():
            if name in scope.ended and scope.ended[name] <= span[0]:
                self.check_block_scope(name, span, variable, scope)
        if variable := variable or self.environment.defined.get(name):
            return Var(span, variable)
        if name in CONSTANTS:
            return Const(span, CONSTANTS[name])
        if name == "globalStore":
            return Op(span, "store_all")
        for scope in self.scope.chain():
            if name in scope.declared and not self.is_global(name):
                return Const(span, None)  # read before its declaration
        return Global(span, name)

    def check_block_scope(
        self, name: str, span: Span, variable: Variable | None, around: Scope
    ) -> None:
        """A `var` ends with its block here, as in WebPPL; in JavaScript it would not."""
        for scope in self.scope.chain():
            for start, declared in scope.declared.get(name, ()):
                if declared is variable and (scope is not around or start > around.ended[name]):
                    return
            if scope is around:
                break
        if variable is not None:
            message = f"this is the outer `{name}`: the `var {name}` in the block above ended there"
            self.environment.warnings.append((message, span))
        elif not self.is_global(name):
            self.environment.warnings.append(
                (f"`var {name}` ended with its block; write `var {name} = test ? a : b`", span)
            )

    def key(self, syntax: Syntax, key: Syntax) -> Expr:
        if key.type == "Identifier" and not syntax.computed:
            return Const(key.range, key.name)
        return self.expression(key)

    def member(self, span: Span, target: Expr, key: Expr) -> Expr:
        if isinstance(target, Op) and target.name == "store_all":
            return Op(span, "store_get", key)
        if not (isinstance(key, Const) and isinstance(key.value, str)):
            return Op(span, "index", target, key)
        if isinstance(target, Global):
            if target.name == "_top" and key.value in FIXED_GLOBALS:
                return Global(span, key.value)
            name = f"{target.name}.{key.value}"
            if "." not in key.value and self.environment.library.traits_of(name):
                return Global(span, name)
        return Op(span, "length", target) if key.value == "length" else Op(span, "get", target, key)

    def unary(self, span: Span, operator: str, operand: Expr) -> Expr:
        if operator == "void":
            return Let(span, [(None, operand)], Const(span, None))
        if operator == "typeof" and isinstance(operand, Global):
            if not self.is_global(operand.name):
                return Const(span, "undefined")
        if operator == "-" and isinstance(operand, Const) and type(operand.value) is float:
            return Const(span, -operand.value)
        return Op(span, UNARY[operator], operand)

    def call(self, syntax: Syntax) -> Expr:
        span, callee = syntax.range, self.expression(syntax.callee)
        if any(argument.type == "SpreadElement" for argument in syntax.arguments):
            return Call(span, Global(span, "apply"), [callee, self.array(span, syntax.arguments)])
        args = [self.expression(argument) for argument in syntax.arguments]
        if isinstance(callee, Op) and callee.name == "get":
            return self.on_fresh(Method(span, callee.args[0], callee.args[1], args))
        if isinstance(callee, Op) and callee.name == "index":
            return Method(span, callee.args[0], Op(span, "to_string", callee.args[1]), args)
        return self.on_fresh(Call(span, callee, args))

    def traits(self, call: Expr, trait: str) -> bool:
        library, traits = self.environment.library, None
        if isinstance(call, Call) and isinstance(call.callee, Global):
            traits = library.traits_of(call.callee.name)
        elif isinstance(call, Method) and isinstance(call.name, Const):
            traits = library.method_traits(str(call.name.value))
        return bool(traits and getattr(traits, trait))

    def on_fresh(self, call: Call | Method) -> Expr:
        """Changing an object that nothing else can hold, as in `_.extend({}, a)`, is no effect."""
        args = [call.target, *call.args] if isinstance(call, Method) else call.args
        if args and self.is_fresh(args[0]) and self.traits(call, "mutates"):
            function = call.name if isinstance(call, Method) else call.callee
            return Op(call.span, "on_fresh", function, *args)
        return call

    def is_fresh(self, value: Expr) -> bool:
        if isinstance(value, Var) and self.body and value.variable in self.local_values:
            # As in `var copy = _.clone(a); return _.extend(copy, b)`: this is its only use.
            if self.body not in self.mentions:
                self.mentions[self.body] = Counter(node.name for node in walk(self.body, ()))
            is_only_use = self.mentions[self.body][value.variable.name] == 2
            return is_only_use and self.is_fresh(self.local_values[value.variable])
        if isinstance(value, Op):
            return value.name in ("array", "object")
        return self.traits(value, "fresh")

    def array(self, span: Span, elements: list[Syntax]) -> Expr:
        parts = [Op(span, "array")]
        for element in elements:
            if element is not None and element.type == "SpreadElement":
                items = self.expression(element.argument)
                parts += [Op(element.range, "spread", items), Op(span, "array")]
            else:
                parts[-1].args.append(self.expression(element) if element else Const(span, None))
        return parts[0] if len(parts) == 1 else Op(span, "join_arrays", *parts)

    def object(self, span: Span, properties: list[Syntax]) -> Expr:
        parts: list[Expr] = [current := Op(span, "object")]
        for item in properties:
            if item.type == "SpreadElement":
                parts += [self.expression(item.argument), current := Op(span, "object")]
                continue
            if item.kind != "init":
                raise SourceError("getters and setters are not part of WebPPL", item.range)
            key = self.key(item, item.key)
            name = key.value if isinstance(key, Const) and isinstance(key.value, str) else None
            value = self.expression(item.value, name or "")
            if name is None:
                parts += [Op(span, "one_field", key, value), current := Op(span, "object")]
            else:
                current.args += [key, value]
        return parts[0] if len(parts) == 1 else Op(span, "join_objects", *parts)

    def assignment(self, syntax: Syntax) -> Expr:
        span, target = syntax.range, syntax.left or syntax.argument
        place = self.expression(target) if target.type == "MemberExpression" else None
        if not (isinstance(place, Op) and place.name == "store_get"):
            raise refuse_assignment(syntax, self.source.text[slice(*target.range)])
        if syntax.operator == "=":
            return Op(span, "store_set", place.args[0], self.expression(syntax.right))
        key, old = Variable("key"), Variable("old")
        read = Op(span, "store_get", Var(span, key))
        if syntax.type == "UpdateExpression":
            read = Op(span, "to_number", read)
        bindings: list[Binding] = [(key, place.args[0]), (old, read)]
        change = self.expression(syntax.right) if syntax.right else Const(span, 1.0)
        new = Op(span, BINARY[syntax.operator[:-1]], Var(span, old), change)
        write = Op(span, "store_set", Var(span, key), new)
        if syntax.prefix is False:
            return Let(span, [*bindings, (None, write)], Var(span, old))
        return Let(span, bindings, write)


def is_nullish(value: Expr) -> Expr:
    return Op(value.span, "eq", value, Const(value.span, None))


def string(text: str) -> str:
    """Joins the halves of a character that was written as two escapes."""
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "surrogatepass")


def literal(syntax: Syntax) -> Expr:
    span, value = syntax.range, syntax.value
    if syntax.regex:
        parts = Const(span, syntax.regex.pattern), Const(span, syntax.regex.flags)
        return Call(span, Global(span, "RegExp"), parts)
    if value is None:
        return Op(span, "null")
    if isinstance(value, str):
        return Const(span, value if value.isascii() else string(value))
    return Const(span, value if isinstance(value, bool) else float(str(value)))
