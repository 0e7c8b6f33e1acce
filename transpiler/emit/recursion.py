"""Finds the branches whose every side ends by calling the function around them again.

Staging runs all sides, so `c ? go(x, n - 1) : go(y, n - 1)` would double its work at each level. It
need only choose the arguments by `c`, and make one call.
"""

from pywebppl.transpiler.core import Call, Const, Expr, If, Lambda, Let, Op, Var
from pywebppl.transpiler.source import Source


def _ends(expr: Expr) -> list[Expr]:
    ends, pending = [], [expr]
    while pending:
        if type(expr := pending.pop()) is Let:
            pending.append(expr.body)
        elif type(expr) is If:
            pending += expr.otherwise, expr.then
        else:
            ends.append(expr)
    return ends


def shared_call(branch: If, source: Source) -> Call | None:
    """One of the calls, if all move some argument on alike. That is most likely what ends the
    recursion, which it could not do if it depended on the branch."""
    ends = _ends(branch)
    calls = [end for end in ends if type(end) is Call]
    callees = {call.callee.variable if type(call.callee) is Var else None for call in calls}
    if len(calls) < len(ends) or len(callees) > 1 or len({len(call.args) for call in calls}) > 1:
        return None
    function = (callee := callees.pop()) and callee.value
    if type(function) is not Lambda or not function.span[0] <= branch.span[0] < function.span[1]:
        return None
    for i, parameter in enumerate(function.params[: len(calls[0].args)]):
        texts = {"".join(source.text[slice(*call.args[i].span)].split()) for call in calls}
        if len(texts) == 1 and texts != {parameter.name}:
            return calls[0]
    return None


def arguments_of(expr: Expr) -> Expr:
    """The same branch, but with each call replaced by an array of its site and its arguments."""
    if type(expr) is Let:
        return Let(expr.span, expr.bindings, arguments_of(expr.body))
    if type(expr) is If:
        return If(expr.span, expr.test, arguments_of(expr.then), arguments_of(expr.otherwise))
    assert type(expr) is Call
    return Op(expr.span, "array", Const(expr.span, float(expr.span[1])), *expr.args)
