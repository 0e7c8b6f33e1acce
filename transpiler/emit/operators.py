"""Emits operators: Python's own where the types are known or one cheap guard shows them."""

import ast
from collections.abc import Callable

from pywebppl.transpiler.analysis import ANY, NUMBER, STRING
from pywebppl.transpiler.core import Const, Expr, Op
from pywebppl.transpiler.emit.nodes import LOAD, Nodes

_ARITHMETIC = {"add": ast.Add(), "sub": ast.Sub(), "mul": ast.Mult(), "div": ast.Div()}
_EQUALITY = {"eq": ast.Eq(), "ne": ast.NotEq(), "strict_eq": ast.Eq(), "strict_ne": ast.NotEq()}
_COMPARISON = {"lt": ast.Lt(), "le": ast.LtE(), "gt": ast.Gt(), "ge": ast.GtE(), **_EQUALITY}


def is_atom(value: ast.expr) -> bool:
    return type(value) is ast.Name or type(value) is ast.Constant


def _is_divisor(expr: Expr) -> bool:
    return type(expr) is Const and bool(expr.value)


def _is_nothing(expr: Expr) -> bool:
    return expr.value is None if type(expr) is Const else type(expr) is Op and expr.name == "null"


def literal(nodes: Nodes, name: str, args: list[ast.expr]) -> ast.expr | None:
    if name == "array":
        return ast.List(args, LOAD, **nodes.at)
    if name == "object":
        return ast.Dict([*args[::2]], args[1::2], **nodes.at)
    return nodes.name("NULL") if name == "null" else None


class Operators:
    """`temporary` makes a new name; without one no guards are emitted, which reads better."""

    def __init__(self, temporary: Callable[[], str] | None) -> None:
        self.temporary = temporary

    def once(self, nodes: Nodes, value: ast.expr) -> tuple[ast.expr, ast.expr]:
        """An expression that computes the value, and one that reads it again."""
        if is_atom(value):
            return value, value
        assert self.temporary
        name = self.temporary()
        return nodes.named(name, value), nodes.name(name)

    def truth(self, nodes: Nodes, value: ast.expr) -> ast.expr:
        if not self.temporary or type(value) is ast.Constant:
            return nodes.call("truthy", value)
        first, again = self.once(nodes, value)
        not_false = nodes.compare(again, ast.IsNot(), nodes.const(False))
        return nodes.logic(
            False,
            nodes.compare(first, ast.Is(), nodes.const(True)),
            nodes.logic(True, not_false, nodes.call("truthy", again)),
        )

    def type_test(
        self, nodes: Nodes, true_of: list[str], test: ast.expr, value: ast.expr
    ) -> ast.expr:
        """The library's `test` is called only on a value whose type does not settle it."""
        first, again = self.once(nodes, value)
        holds = [
            nodes.compare(nodes.call("type", again if i else first), ast.Is(), nodes.name(name))
            for i, name in enumerate(true_of)
        ]
        unusual = nodes.compare(nodes.call("type", again), ast.NotIn(), nodes.name("PLAIN"))
        return nodes.logic(False, *holds, nodes.logic(True, unusual, nodes.call(test, again)))

    def emit(self, nodes: Nodes, op: Op, args: list[ast.expr]) -> ast.expr:
        name = op.name
        if made := literal(nodes, name, args):
            return made
        if name == "mod" or (name == "div" and not _is_divisor(op.args[1])):
            return self.quotient(nodes, name, args) if self.temporary else nodes.call(name, *args)
        if name in _COMPARISON or name in _ARITHMETIC:
            return self.binary(nodes, op, args)
        if name == "neg" and op.args[0].kind == NUMBER:
            return ast.UnaryOp(ast.USub(), args[0], **nodes.at)
        if name == "neg" and self.temporary:
            first, x = self.once(nodes, args[0])
            is_number = nodes.compare(nodes.call("type", first), ast.Is(), nodes.name("float"))
            negated = ast.UnaryOp(ast.USub(), x, **nodes.at)
            return nodes.choose(is_number, negated, nodes.call(name, x))
        if name == "get" and self.temporary and type(args[0]) is not ast.Constant:
            first, target = self.once(nodes, args[0])
            is_object = nodes.compare(nodes.call("type", first), ast.Is(), nodes.name("dict"))
            field = nodes.call(nodes.attribute(target, "get"), args[1])
            return nodes.choose(is_object, field, nodes.call("get", target, args[1]))
        if name in ("index", "length") and self.temporary and op.args[0].kind == ANY:
            return self.of_array(nodes, name, args)
        return nodes.call(name, *args)

    def of_array(self, nodes: Nodes, name: str, args: list[ast.expr]) -> ast.expr:
        """`xs.length` and `xs[2]`."""
        position = args[-1].value if type(args[-1]) is ast.Constant else None
        fixed = type(position) is float and position >= 0.0 and position.is_integer()
        if type(args[0]) is ast.Constant or (name == "index" and not fixed):
            return nodes.call(name, *args)
        first, target = self.once(nodes, args[0])
        test = nodes.compare(nodes.call("type", first), ast.Is(), nodes.name("list"))
        size, otherwise = nodes.call("len", target), nodes.call(name, target, *args[1:])
        if not isinstance(position, float):
            return nodes.choose(test, nodes.call("float", size), otherwise)
        whole = nodes.const(int(position))
        test = nodes.logic(True, test, nodes.compare(size, ast.Gt(), whole))
        return nodes.choose(test, ast.Subscript(target, whole, LOAD, **nodes.at), otherwise)

    def quotient(self, nodes: Nodes, name: str, args: list[ast.expr]) -> ast.expr:
        """Python's `/` and `%` agree with JavaScript's wherever the numbers are positive."""
        firsts, (left, right) = zip(*[self.once(nodes, arg) for arg in args], strict=True)
        types = [nodes.call("type", first) for first in firsts]
        checks = [nodes.compare(types[0], ast.Is(), types[1], nodes.name("float"))]
        for number in (left, right) if name == "mod" else (right,):
            checks.append(nodes.compare(number, ast.Gt(), nodes.const(0.0)))
        native = ast.BinOp(left, ast.Mod() if name == "mod" else ast.Div(), right, **nodes.at)
        return nodes.choose(nodes.logic(True, *checks), native, nodes.call(name, left, right))

    def is_nothing(self, nodes: Nodes, name: str, args: list[ast.expr]) -> ast.expr:
        """`x == undefined` and `x != null`, which take the two to be the same."""
        if not self.temporary or type(args[0]) is ast.Constant:
            return nodes.call(name, *args)
        first, again = self.once(nodes, args[0])
        test = nodes.logic(
            False,
            nodes.compare(first, ast.Is(), nodes.const(None)),
            nodes.compare(again, ast.Is(), nodes.name("NULL")),
        )
        return test if name == "eq" else nodes.negate(test)

    def binary(self, nodes: Nodes, op: Op, args: list[ast.expr]) -> ast.expr:
        name, kinds = op.name, [arg.kind for arg in op.args]

        def native(left: ast.expr, right: ast.expr) -> ast.expr:
            if name in _ARITHMETIC:
                return ast.BinOp(left, _ARITHMETIC[name], right, **nodes.at)
            return nodes.compare(left, _COMPARISON[name], right)

        left, right = op.args
        if name.startswith("strict") and type(right) is Const and type(left) is not Const:
            if type(right.value) is str:
                return native(*args)
            if type(right.value) is not float and left.kind not in (NUMBER, STRING):
                same = ast.Is() if name == "strict_eq" else ast.IsNot()
                return nodes.compare(args[0], same, args[1])
        if name in ("eq", "ne") and _is_nothing(right):
            return self.is_nothing(nodes, name, args)
        takes_text = name == "add" or name in _EQUALITY
        kind, python = (STRING, "str") if STRING in kinds and takes_text else (NUMBER, "float")
        if kinds == [kind, kind]:
            return native(*args)
        if not self.temporary:
            return nodes.call(name, *args)
        firsts, agains = zip(*[self.once(nodes, arg) for arg in args], strict=True)
        if name in _EQUALITY and kind not in kinds:
            types = [nodes.call("type", first) for first in firsts]
            guard: ast.expr = ast.Compare(
                types[0], [ast.Is(), ast.In()], [types[1], nodes.name("PRIMITIVE")], **nodes.at
            )
            return nodes.choose(guard, native(*agains), nodes.call(name, *agains))
        checks = [
            nodes.call("type", first)
            for first, known in zip(firsts, kinds, strict=True)
            if known != kind or not is_atom(first)
        ]
        if len(checks) == 2 and is_atom(firsts[1]):  # quicker than a chain, and as complete
            tests = [nodes.compare(check, ast.Is(), nodes.name(python)) for check in checks]
            guard = nodes.logic(True, *tests)
        else:
            guard = nodes.compare(checks[0], ast.Is(), *checks[1:], nodes.name(python))
        return nodes.choose(guard, native(*agains), nodes.call(name, *agains))
