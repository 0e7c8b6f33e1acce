"""`eval`, and names that were not defined when their use was compiled."""

import re

from pywebppl.runtime.calls import Call, Plan, planned
from pywebppl.runtime.errors import WebPPLError, did_you_mean
from pywebppl.runtime.library.church.declare import NAMES, builtin
from pywebppl.runtime.library.church.pairs import Dotted
from pywebppl.runtime.library.church.printing import described, shown
from pywebppl.runtime.run import current
from pywebppl.runtime.values.types import Function, Value

_WORD = re.compile(r"""[^\s()\[\]'`,";]+""")


class _Compiled(dict[tuple[str, ...], Function]):
    """The function for each text, with the names that it takes from outside."""


def _text(code: Value, passed: list[Value]) -> str:
    """Values without a spelling are passed in. So are fractions, which seldom come twice."""
    kind = type(code)
    if kind is list:
        return f"({' '.join([_text(item, passed) for item in code])})"
    if kind is Dotted:
        return f"{_text(code.items, passed)[:-1]} . {_text(code.tail, passed)})"
    if kind is str and (_WORD.fullmatch(code) or code.startswith(("(", "'", '"'))):
        return code  # type: ignore[no-any-return]
    if kind is bool or (kind is float and code.is_integer()):
        return shown(code)
    passed.append(code)
    return f",#{len(passed)}"


@builtin("eval in", samples=True)
@planned
def evaluate(code: Value, visible: str, fetch: Function) -> Plan:
    """Runs a list as code, which sees the variables of the place that calls it."""
    run = current()
    values: list[Value] = []
    text = _text(code, values)
    names = [f"#{i + 1}" for i in range(len(values))]
    for name in sorted(set(_WORD.findall(text)).intersection(visible.split())):
        try:
            values.append(fetch(name))
        except NameError:  # its definition has not run yet
            continue
        names.append(name)
    compiled, entry = run.part(_Compiled), (text, *names)
    if entry not in compiled:
        assert run.compile
        compiled[entry] = run.compile(f"(lambda ({' '.join(names)}) {text})", "<eval>", "church")
    return Call(compiled[entry], values)


@builtin("as function", parametric=True)
def as_function(head: Value) -> Value:
    """The first item of a call, which must be a function."""
    if not callable(head):
        raise WebPPLError(
            f"{described(head)} is not a function, so it cannot be called",
            "To write a list, quote it: '(1 2 3).",
        )
    return head


@builtin("is unchanged", parametric=True, returns="boolean")
def is_unchanged(function: Value, original: Value) -> bool:
    """Whether no later source has redefined a function."""
    return function is original


@builtin("unknown name")
def unknown_name(name: str, fetch: Function | None, visible: str) -> Value:
    """The value that a later source gave the name, if one did."""
    try:
        if fetch:
            return fetch()
    except NameError:
        pass
    if name in visible.split():
        raise WebPPLError(f"`{name}` is used before its definition", "Move the definition up.")
    raise WebPPLError(f"`{name}` is not defined", did_you_mean(name, [*visible.split(), *NAMES]))
