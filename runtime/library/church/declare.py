"""Declaring a builtin, and checking its arguments in Church's words."""

from collections.abc import Callable
from typing import Any, Unpack

from pywebppl.runtime.errors import WebPPLError
from pywebppl.runtime.library.church.printing import described
from pywebppl.runtime.numeric.primitives import Number, Symbolic
from pywebppl.runtime.registry import F, native
from pywebppl.runtime.traits import Declared
from pywebppl.runtime.values.convert import plain, to_number
from pywebppl.runtime.values.types import Function, Value

PREFIX = "$church."
NAMES: list[str] = []
"""What a program can call. A name with a space in it is for the lowering alone."""


def builtin(*names: str, **traits: Unpack[Declared]) -> Callable[[F], F]:
    NAMES.extend(name for name in names if " " not in name)
    return native(*[PREFIX + name for name in names], **traits)


def documented(function: F, doc: str) -> F:
    function.__doc__ = doc
    return function


def refusal(user: str, wanted: str, value: Value) -> WebPPLError:
    hint = None
    if value is None:
        hint = "An argument may be missing, or an if, cond or case found no branch."
    elif callable(value):
        hint = "To use a function's result, call it: (f)."
    elif type(value) is dict:
        hint = "To read a field of a record, write (rest (assoc 'name record))."
    return WebPPLError(f"{user} needs {wanted}, but got {described(value)}", hint)


def a_list(value: Value, user: str) -> list[Value]:
    if type(value) is not list:
        raise refusal(user, "a list", value)
    return value


def a_function(value: Value, user: str) -> Function:
    if not callable(value):
        raise refusal(user, "a function", value)
    return value  # type: ignore[no-any-return]


def a_number(value: Value, user: str) -> Number:
    if type(value) is float:
        return value
    if not isinstance(value, Symbolic):
        raise refusal(user, "a number", value)
    return to_number(value)


def numbers(values: Any, user: str) -> list[Number]:
    return [x if type(x) is float else a_number(x, user) for x in values]


def a_count(value: Value, user: str) -> int:
    value = plain(value)
    if type(value) is not float or value < 0.0 or not value.is_integer():
        raise refusal(user, "a whole number, at least 0", value)
    return int(value)


def a_string(value: Value, user: str) -> str:
    if type(value) is not str:
        raise refusal(user, "a string", value)
    return value
