"""Calls of Church's builtins that become operators of the core form, or direct random choices.

A library name with a space in it serves this lowering alone, since no program can spell it.
"""

import re
from collections.abc import Callable
from functools import reduce

from pywebppl.transpiler.core import Call, Const, Expr, Global, Let, Library, Op, Var, Variable
from pywebppl.transpiler.source import Span

PREFIX = "$church."
PRIMITIVES = {
    **dict.fromkeys(("flip", "uniform-draw", "random-integer", "sample-integer"), 1),
    **dict.fromkeys(("sample-discrete", "exponential", "poisson", "dirichlet"), 1),
    **dict.fromkeys(("multinomial", "uniform", "gaussian", "gamma", "beta"), 2),
}
"""How many parameters each random primitive has. One more argument is an observed value."""

_ARITHMETIC = {"+": "add", "-": "sub", "*": "mul", "/": "div"}
_BINARY = {"<": "lt", "<=": "le", ">": "gt", ">=": "ge", "mod": "mod", "modulo": "mod"}
_NUMERIC = {*_ARITHMETIC.values(), "neg", "mod"}


def builtin_name(library: Library, name: str) -> str | None:
    """webchurch also knows each builtin by its JavaScript spelling, such as `is_null`."""
    spelt = re.sub(r"^is_(.+)", r"\1?", name).replace("_to_", "->").replace("_", "-")
    return next((n for n in (name, spelt) if library.traits_of(PREFIX + n)), None)


def call(span: Span, name: str, *args: Expr) -> Expr:
    return Call(span, Global(span, PREFIX + name), args)


def held(value: Expr, use: Callable[[Expr], Expr]) -> Expr:
    """Evaluates `value` once, however often `use` mentions it."""
    variable = Variable("held")
    return Let(value.span, [(variable, value)], use(Var(value.span, variable)))


class Builtins:
    def __init__(self, library: Library) -> None:
        self.library = library

    def is_number(self, expr: Expr) -> bool:
        if type(expr) is Var:
            return expr.variable.value is not None and self.is_number(expr.variable.value)
        if type(expr) is Call and type(expr.callee) is Global:
            traits = self.library.traits_of(expr.callee.name)
            return traits is not None and traits.returns == "number"
        if type(expr) is Op:
            return expr.name in _NUMERIC
        return type(expr) is Const and type(expr.value) is float

    def numbers(self, name: str, args: list[Expr]) -> list[Expr]:
        """JavaScript's operators would make text or NaN of what Church refuses."""
        return [a if self.is_number(a) else call(a.span, f"operand of {name}", a) for a in args]

    def equality(self, span: Span, a: Expr, b: Expr) -> Expr:
        if any(type(side) is Const or self.is_number(side) for side in (a, b)):
            return Op(span, "strict_eq", a, b)
        return Call(span, Global(span, "_.isEqual"), [a, b])

    def lower(self, span: Span, name: str, args: list[Expr]) -> Expr:
        count = len(args)
        if name in _ARITHMETIC and 2 <= count <= (2 if name == "/" else 16):
            return reduce(lambda a, b: Op(span, _ARITHMETIC[name], a, b), self.numbers(name, args))
        if name in _BINARY and count == 2:
            return Op(span, _BINARY[name], *self.numbers(name, args))
        if PRIMITIVES.get(name) == count or (name, count) == ("flip", 0):
            return self.choice(span, name, args)
        match name, args:
            case "list", _:
                return Op(span, "array", *args)
            case "-", [_]:
                return Op(span, "neg", *self.numbers(name, args))
            case "not", [_]:
                return Op(span, "not_", *args)
            case "eq?", [_, _]:
                return Op(span, "strict_eq", *args)
            case "=" | "equal?", [a, b]:
                return self.equality(span, a, b)
            case "pair" | "cons", [head, tail]:
                return call(span, "with tail", Op(span, "array", head), tail)
            case "mem", [_]:
                return Call(span, Global(span, "mem"), args)
        return call(span, name, *args)

    def choice(self, span: Span, name: str, args: list[Expr]) -> Expr:
        may_be_exact = name == "gaussian" and not (type(args[1]) is Const and args[1].value)
        if name == "dirichlet" or may_be_exact:
            return call(span, name, *args)
        if name in ("uniform-draw", "multinomial"):
            return held(
                args[0], lambda xs: Op(span, "index", xs, call(span, f"draw {name}", xs, *args[1:]))
            )
        return call(span, f"draw {name}", *args)
