"""Translates calls, and the making of functions."""

import ast
import math
from collections.abc import Callable
from contextvars import ContextVar
from types import BuiltinFunctionType, CodeType, FunctionType
from typing import Any

from pywebppl.runtime.compiled.constants import Recipe
from pywebppl.runtime.compiled.definitions import Definition, position_of_code
from pywebppl.runtime.compiled.support import (
    attributes,
    builtins,
    calling,
    making,
    memory,
    sequences,
)
from pywebppl.runtime.compiled.support.layout import Object
from pywebppl.runtime.compiled.translation.expressions import Expressions
from pywebppl.runtime.compiled.translation.instructions import NULL, OBJECT, Value
from pywebppl.runtime.native.kinds import BOOL, INT
from pywebppl.runtime.native.syntax import parse

_WITH_SUPPORT = (
    float,
    int,
    abs,
    tuple,
    list,
    id,
    math.floor,
    math.log,
    math.log1p,
    math.exp,
    math.sqrt,
    math.cos,
)
_READS_FRAME = dir, eval, globals, locals, vars  # and compiled code has none
_EAGER = "all any dict frozenset join list max min next set sorted sum tuple".split()


def _is_kept_for_later(tree: ast.AST) -> bool:
    """Whether it may assign a variable, or read one after it has been evaluated."""
    nodes = list(ast.walk(tree))
    calls = [n for n in nodes if isinstance(n, ast.Call) and n.args]
    used_up = [
        n.args[0] for n in calls if getattr(n.func, "id", getattr(n.func, "attr", "")) in _EAGER
    ]
    lazy = ast.Lambda | ast.NamedExpr | ast.Yield | ast.YieldFrom | ast.Await
    return any(
        isinstance(n, lazy) or (type(n) is ast.GeneratorExp and n not in used_up) for n in nodes
    )


def _is_context_lookup(function: Any) -> bool:
    return type(getattr(function, "__self__", None)) is ContextVar and function.__name__ == "get"


class Calls(Expressions):
    """depth: how many functions this one is copied into."""

    depth = 0

    def evaluated(self, node: ast.expr) -> Value:
        match node:
            case ast.Lambda():
                return self.nested(node)
            case ast.Subscript(ast.Name(self.rest), ast.Constant(int() as i)) if i >= 0:
                self.attempt(sequences.expect_item, i, "%more")
                return Value(OBJECT, self.load(self.element("%rest", i)))
            case ast.Call(ast.Name("super"), [], []):
                owner, first = self.variable("__class__"), self.variable(self.code.co_varnames[0])
                return self.invoke(calling.call_other, self.variable("super"), [owner, first])
            case ast.Call(ast.Attribute(target, "get"), [ast.Constant(str() as key)], []):
                return self.attempt(
                    attributes.get_field, self.value(target), self.name("get"), self.name(key)
                )
            case ast.Call(_, [ast.GeneratorExp(), *_]):
                return self.other_value(node)
            case ast.Call(callee, args, []):
                return self.builtin(callee, args) or self.call(callee, args)
            case ast.Call(callee, args, keywords) if all(word.arg for word in keywords):
                if not any(isinstance(arg, ast.Starred) for arg in args):
                    function = self.object(callee)
                    given = [self.object(arg) for arg in [*args, *[w.value for w in keywords]]]
                    names = self.literal(tuple(word.arg for word in keywords)).text
                    return self.invoke(calling.call_with_keywords, function, given, last=names)
        return super().evaluated(node)

    def invoke(
        self,
        how: Callable[..., Any],
        callee: Value,
        args: list[Value],
        *first: str,
        last: str = "%thread",
    ) -> Value:
        self.mark()
        text = self.support(how, *first, callee.text, self.arguments(args), len(args), last)
        return self.received(text, callee, *args)

    def builtin(self, callee: ast.expr, args: list[ast.expr]) -> Value | None:
        """A call of one of the builtins that are translated as operators."""
        recipe = self.fixed(callee)
        function = recipe and self.module.made(recipe)
        if type(function) not in (type, BuiltinFunctionType) or ast.Starred in map(type, args):
            return None
        if function in _READS_FRAME and not (function is vars and args):
            raise self.outside(callee)
        match args:
            case [] | [_] if _is_context_lookup(function):
                get, default = self.value(callee), self.value(args[0]) if args else NULL
                return self.attempt(builtins.context_value, get, default)
            case [ast.Name(self.rest) as arg] if function is tuple:
                return self.value(arg)
            case [ast.Name(self.rest)] if function is len:
                return Value(INT, "%more")
            case [arg] if function is len:
                return self.attempt(sequences.length, self.value(arg))
            case [arg] if function is type:
                value = self.object(arg)
                text = self.load(self.field(value.text, Object.type))
                self.drop(value)  # a class outlives its instances: it is part of a cycle
                return Value(OBJECT, text)
            case [arg] if function is callable:
                flag = self.support(builtins.is_callable, (value := self.object(arg)).text)
                self.drop(value)
                return Value(BOOL, flag)
            case [arg] if function is bool:
                return Value(BOOL, self.truth(self.value(arg)))
            case [arg] if function in _WITH_SUPPORT:
                how = vars(builtins)[f"{function.__name__}_"]
                return self.attempt(how, self.value(callee), self.value(arg))
            case [arg, kind] if function is isinstance:
                return self.flag(self.attempt(builtins.is_instance, *map(self.value, (arg, kind))))
            case [arg, ast.Constant(str() as name), default] if function is getattr:
                given = self.value(callee), self.value(arg), self.name(name), self.value(default)
                return self.attempt(attributes.attribute_or, *given)
        return None

    def call(self, callee: ast.expr, args: list[ast.expr]) -> Value:
        recipe = self.fixed(callee)
        if ast.Starred in map(type, args):
            return self.spread(self.object(callee), args)
        if isinstance(callee, ast.Attribute) and not recipe:
            return self.call_method(self.object(callee.value), callee.attr, args)
        function, given = self.object(callee), [self.object(arg) for arg in args]
        if not recipe:
            return self.invoke(calling.call, function, given)
        if type(self.module.made(recipe)) is not FunctionType:
            return self.invoke(calling.call_other, function, given)
        return self.call_known(recipe, function, given)

    def call_known(self, recipe: Recipe, function: Value, given: list[Value]) -> Value:
        if name := self.module.copy_of(recipe, self.depth + 1):
            self.mark()
            passed = f"ptr {function.text}, ptr {self.arguments(given)}, i64 {len(given)}"
            return self.received(self.emit(f"call ptr @{name}({passed}, ptr %thread)"), *given)
        routing = self.constant("routing", recipe).text
        return self.invoke(calling.call_routed, function, given, routing)

    def call_method(self, target: Value, name: str, args: list[ast.expr]) -> Value:
        """No bound method is made. The target is the first argument, or else is skipped."""
        known = self.name(name)
        method = self.support(attributes.method_of, target.text, known)
        callee = self.attempt(attributes.method_or_attribute, method, target.text, known)
        given = [target, *map(self.object, args)]
        skipped = self.emit(f"zext i1 {self.emit(f'icmp eq ptr {method}, null')} to i64")
        first = self.element(self.arguments(given), skipped)
        count = self.emit(f"sub i64 {len(given)}, {skipped}")
        self.mark()
        how = vars(builtins).get(f"{name}_method", calling.call)
        return self.received(
            self.support(how, callee.text, first, count, "%thread"), callee, *given
        )

    def spread(self, callee: Value, args: list[ast.expr]) -> Value:
        first = list(map(type, args)).index(ast.Starred)
        given, held = [self.object(arg) for arg in args[:first]], []
        match args[first:]:
            case [ast.Starred(ast.Name(self.rest))]:
                rest = "%rest", "%more"
            case [ast.Starred(source)]:
                held = [self.attempt(sequences.as_tuple, self.value(source))]
            case later:
                held = [self.sequence(later, False)]
        for items in held:
            size = self.load(self.field(items.text, Object.size), INT)
            rest = self.field(items.text, Object.tuple_items), size
        self.mark()
        if given:
            text = self.support(
                calling.call_with_rest, callee.text, self.arguments(given), first, *rest, "%thread"
            )
        else:
            text = self.support(calling.call, callee.text, *rest, "%thread")
        return self.received(text, callee, *given, *held)

    def nested(self, node: Definition) -> Value:
        """A function with the very code that the interpreter would give it."""
        position = position_of_code(self.code, node)
        if (
            position is None
            or self.renamed
            or node.args.kwonlyargs
            or (isinstance(node, ast.FunctionDef) and node.decorator_list)
        ):
            raise self.outside(node)
        parts = [Value(OBJECT, NULL)] * 2
        if node.args.defaults:
            parts[0] = self.sequence(node.args.defaults, False)
        if captured := self.code.co_consts[position].co_freevars:
            parts[1] = self.tuple_of([Value(OBJECT, self.cell(n)) for n in captured])
        return self.attempt(
            making.new_function, self.constant("nested", self.recipe, position), *parts
        )

    def other_value(self, node: ast.expr) -> Value:
        return self.apart([ast.copy_location(ast.Return(node), node)])

    def apart(self, body: list[ast.stmt]) -> Value:
        """Has the interpreter run some rare statements, as a function of their variables."""
        nodes = [node for statement in body for node in ast.walk(statement)]
        mentioned = {node.id for node in nodes if isinstance(node, ast.Name)}
        if self.is_model or "super" in mentioned or any(map(_is_kept_for_later, body)):
            raise self.outside(body[0])
        names = sorted(filter(self.is_local, mentioned))
        outer = parse(f"def {self.code.co_name.strip('<>')}_({', '.join(names)}): pass")
        assert isinstance(outer.body[0], ast.FunctionDef)
        outer.body[0].body = body
        constants = compile(
            ast.fix_missing_locations(outer), self.code.co_filename, "exec"
        ).co_consts
        code = next(constant for constant in constants if isinstance(constant, CodeType))
        given = [self.value_if_any(name) for name in names]
        return self.invoke(calling.interpret, self.constant("apart", self.recipe, code), given)

    def value_if_any(self, name: str) -> Value:
        if name in self.borrowed or name == self.rest:
            return self.variable(name)
        self.owned.append(self.support(memory.held_or_none, self.load(self.home(name))))
        return Value(OBJECT, self.owned[-1])
