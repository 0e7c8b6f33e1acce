"""Finds the functions that make choices but have no evidence, such as a simulation.

A particle need not pause in one. If it meets a factor that is missed here, as in the callback of a
string's `replace`, all later particles pause as usual.
"""

from pywebppl.transpiler.core import Call, Expr, Lambda, Method, Var

MOST_SEARCHED = 1000  # expressions


def _function_of(expr: Expr | None) -> Lambda | None:
    if type(expr) is Var:
        expr = expr.variable.value or expr.variable.likely
    if type(expr) is Call and expr.traits and expr.traits.wraps == "same" and expr.args:
        expr = expr.args[0]
    return expr if type(expr) is Lambda else None


def _called_by(call: Call) -> list[Expr]:
    """Its callee, or else what the library's function will call."""
    if call.traits is None:
        return [call.callee]
    return [] if call.traits.calls is None else call.args[call.traits.calls :][:1]


def only_draws(callee: Expr) -> bool:
    """Whether it is a known function, from which no evidence can be reached."""
    if (function := _function_of(callee)) is None:
        return False
    pending, seen = [function.body], {function}
    for expr in pending:
        pending += expr.children()
        if len(pending) > MOST_SEARCHED or (type(expr) is Method and expr.pauses):
            return False
        if type(expr) is Call:
            called = [*map(_function_of, _called_by(expr))]
            if (expr.traits and expr.traits.weighs) or None in called:
                return False
            pending += [inner.body for inner in called if inner and inner not in seen]
            seen.update(filter(None, called))
    return True
