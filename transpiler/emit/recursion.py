"""Finds the branches in which several sides end by calling the function around them again.

Staging runs all sides, so `c ? go(x, n - 1) : go(y, n - 1)` would double its work at each level. It
need only choose the arguments by `c`, and make one call.
"""

from pywebppl.transpiler.core import Call, Const, Expr, If, Lambda, Let, Op, Var
from pywebppl.transpiler.printer import core_text


def _recursive_ends(expr: Expr, known: dict[Expr, list[Call]]) -> list[Call]:
    """The calls of an enclosing function that `expr` may end in."""
    while type(expr) is Let:
        expr = expr.body
    if type(expr) is not If:
        return [expr] if type(expr) is Call and _enclosing_callee(expr) else []
    if expr not in known:
        known[expr] = _recursive_ends(expr.then, known) + _recursive_ends(expr.otherwise, known)
    return known[expr]


def _enclosing_callee(call: Call) -> Lambda | None:
    function = call.callee.variable.value if type(call.callee) is Var else None
    if type(function) is Lambda and function.span[0] <= call.span[0] < function.span[1]:
        return function
    return None


def shared_calls(branch: If, known: dict[Expr, list[Call]]) -> list[Call]:
    """The calls, if all move some argument on alike. That is most likely what ends the recursion,
    which it could not do if it depended on the branch. `known` keeps each branch's calls, so that
    a chain of `else if` is searched once."""
    calls = _recursive_ends(branch, known)
    kinds = {(_enclosing_callee(call), len(call.args)) for call in calls}
    if len(calls) < 2 or len(kinds) > 1:
        return []
    function, count = kinds.pop()
    assert function
    for i, parameter in enumerate(function.params[:count]):
        first = calls[0].args[i]
        is_moved = type(first) is not Var or first.variable is not parameter
        if is_moved and len({core_text(call.args[i]) for call in calls}) == 1:
            return calls
    return []


def postponed(expr: Expr, calls: list[Call]) -> Expr:
    """The same branch, ending in arrays: a call's site and arguments, or else 0 and the result."""
    if type(expr) is Let:
        return Let(expr.span, expr.bindings, postponed(expr.body, calls))
    if type(expr) is If:
        sides = postponed(expr.then, calls), postponed(expr.otherwise, calls)
        return If(expr.span, expr.test, *sides)
    site, parts = (expr.span[1], expr.args) if type(expr) is Call and expr in calls else (0, [expr])
    return Op(expr.span, "array", Const(expr.span, float(site)), *parts)
