"""JavaScript that WebPPL leaves out, each with what to write instead."""

from pywebppl.transpiler.source import SourceError
from pywebppl.transpiler.webppl.parser import Syntax

_LOOP = "Use map, mapN, repeat or reduce, or a function that calls itself."
_OBJECTS = "Write a function that returns an object, and call it."
_REFUSED = {
    "WhileStatement": ("a `while` loop", _LOOP),
    "DoWhileStatement": ("a `do ... while` loop", _LOOP),
    "ForStatement": ("a `for` loop", _LOOP),
    "ForInStatement": ("a `for ... in` loop", "Use mapObject, or map over _.keys(object)."),
    "ForOfStatement": ("a `for ... of` loop", _LOOP),
    "BreakStatement": ("this `break`", "It may only end a `case`. Use `return` or `else`."),
    "ContinueStatement": ("`continue`", _LOOP),
    "ThrowStatement": ("`throw`", "Call error('message')."),
    "TryStatement": ("`try`", "Test for the problem with `if` before it happens."),
    "NewExpression": ("`new`", "Call the function without `new`."),
    "ThisExpression": ("`this`", "Pass the object as an argument."),
    "ClassDeclaration": ("a class", _OBJECTS),
    "ClassExpression": ("a class", _OBJECTS),
    "UnaryExpression": ("`delete`", "_.omit(object, 'key') gives a copy without that key."),
    "BinaryExpression": ("`instanceof`", "Use typeof, _.isArray or _.isObject."),
    "LabeledStatement": ("a label", "To give an object as a value, put it in parentheses."),
}


def refuse(syntax: Syntax) -> SourceError:
    what, hint = _REFUSED.get(syntax.type, (f"this syntax ({syntax.type})", None))
    return SourceError(f"{what} is not part of WebPPL", syntax.range, hint)


def refuse_assignment(syntax: Syntax, target: str) -> SourceError:
    if (syntax.left or syntax.argument).type == "MemberExpression":
        hint = "Make a changed copy with extend(object, {key: value}), or keep it in globalStore."
    else:
        hint = f"Declare it anew with `var {target} = ...`, or keep it in globalStore.{target}."
    message = f"cannot assign to `{target}`: only the fields of globalStore can change"
    return SourceError(message, syntax.range, hint)
