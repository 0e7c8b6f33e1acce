"""Recovers the WebPPL call stack from Python's frames.

In direct style the two agree. In CPS, Python's stack holds calls that have returned and has lost
those before the last pause, so there the callers are read from the chain of continuations.
"""

import re
from collections import deque
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from functools import cache, partial
from itertools import islice
from types import CodeType, FunctionType
from typing import Any, NamedTuple

from pywebppl.languages import describer
from pywebppl.runtime.errors import PROGRAM, Entry, Position
from pywebppl.runtime.frames import Frame
from pywebppl.transpiler.compiler import MAIN

INNERMOST_SHOWN, OUTERMOST_SHOWN = 8, 4
ARGUMENT_WIDTH = 40
LONGEST_CHAIN = 20_000  # of continuations; the middle of a longer one would not be shown anyway

_INFER_MODULE = "pywebppl.runtime.inference.infer"
_STEPPER_MODULE = "pywebppl.runtime.general.stepper"
_CONTINUATION = re.compile(r"_k\d+(_lifted)?")
_PART_OF_FUNCTION = re.compile(r"_[kb]\d+(_lifted)?|<\w+>")


class _Waiting(NamedTuple):
    """A continuation, with the attributes of the frame that it stands for."""

    f_code: CodeType
    f_lineno: int
    f_locals: dict[str, Any]
    f_globals: dict[str, Any]


_Call = Frame | _Waiting
LanguageAt = Callable[[str, int], str]
"""From a file and a line, since a Markdown file may hold both languages."""


def call_stack(lines: dict[Frame, int], language_at: LanguageAt) -> tuple[Entry, ...]:
    """The stack to show, innermost call first.

    `lines` has Python's frames, outermost first, each with the line at which the error passed it.
    """
    calls, entry = _calls([*reversed(lines)]), partial(_entry, language_at, lines)
    inner = [*islice(calls, INNERMOST_SHOWN)]
    outer = deque(enumerate(calls), maxlen=OUTERMOST_SHOWN + 1)
    left_out = outer[0][0] if outer else 0
    count = f"{left_out:,}" if left_out < LONGEST_CHAIN // 2 else "thousands of"
    gap = [Entry(f"... {count} more calls ...")] if left_out else []
    return (*map(entry, inner), *gap, *[entry(call) for _, call in outer])


def awaiting_line(frames: list[Frame]) -> Position | None:
    """Where the model called the library, if a pause has since taken it off Python's stack."""
    if (call := next(_awaiting(frames), None)) is None:
        return None
    return Position(call.f_code.co_filename, call.f_lineno, 0, call.f_lineno, 0)


def _awaiting(frames: list[Frame]) -> Iterator[_Waiting]:
    """The callers of a library function in CPS, where no frame of the model is under it."""
    k = None
    for frame in frames:
        module = str(frame.f_globals.get("__name__"))
        if PROGRAM in frame.f_globals:
            break
        if module == _STEPPER_MODULE and frame.f_code.co_name == "resume":
            return islice(_callers({"_k": k}), LONGEST_CHAIN)
        if module.startswith("pywebppl.runtime.") and callable(frame.f_locals.get("k")):
            k = k or frame.f_locals["k"]
    return iter(())


def _calls(frames: list[Frame]) -> Iterator[_Call]:
    yield from _awaiting(frames)
    superseded = False  # by continuations that have been followed
    for frame in frames:
        if PROGRAM in frame.f_globals:
            style = _owner(frame.f_code.co_qualname)[0]
            if not (superseded and (style == "cps" or style == "staged")):
                yield frame
                superseded = style == "cps"
                if superseded:
                    yield from islice(_callers(frame.f_locals), LONGEST_CHAIN)
        elif frame.f_globals.get("__name__") == _INFER_MODULE:
            superseded = False
            if frame.f_code.co_name == "infer":
                yield frame


@cache
def _owner(qualified_name: str) -> tuple[str, str]:
    """The style and the direct version's name of the function that some emitted code is part of."""
    name = [p for p in qualified_name.split(".") if not _PART_OF_FUNCTION.fullmatch(p)][-1]
    for style in "cps", "staged":
        if name.startswith(f"_{style}_"):
            return style, name.removeprefix(f"_{style}_")
    return "direct", name


def _callers(variables: Mapping[str, Any]) -> Iterator[_Waiting]:
    k = _return_point(variables)
    while k is not None:
        function, captured = _opened(k)
        if function is None:
            return
        if PROGRAM in function.__globals__:
            code = function.__code__
            yield _Waiting(code, code.co_firstlineno, captured, function.__globals__)
            k = _return_point(captured)
        else:  # the library's: it holds the next as `k`, or holds a `step` that does
            k = captured.get("k") or _opened(captured.get("step"))[1].get("k")


def _return_point(variables: Mapping[str, Any]) -> Any:
    """A function's own continuation, which a branch reaches through the one where it rejoins."""
    while "_k" not in variables:
        joins = [value for name, value in variables.items() if _CONTINUATION.fullmatch(name)]
        if not joins:
            return None
        variables = _opened(joins[0])[1]
    return variables["_k"]


def _opened(k: Any) -> tuple[FunctionType | None, dict[str, Any]]:
    """The function behind a continuation, and the variables that it has captured."""
    function, given = (k.func, k.args) if type(k) is partial else (k, ())
    if type(function) is not FunctionType:
        return None, {}
    code = function.__code__
    captured = dict(zip(code.co_varnames, given, strict=False))
    captured.update(zip(code.co_varnames[1:], function.__defaults__ or (), strict=False))
    for name, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
        with suppress(ValueError):  # not yet bound
            captured[name] = cell.cell_contents
    return function, captured


def _entry(language_at: LanguageAt, lines: dict[Frame, int], call: _Call) -> Entry:
    code, variables = call.f_code, call.f_locals
    if PROGRAM not in call.f_globals:
        method = variables.get("name")
        return Entry("Infer" if method == "defaultInfer" else f"Infer (method: {method})")
    direct = code.replace(co_name=_owner(code.co_qualname)[1])
    function = call.f_globals[PROGRAM].function(direct)
    text = "the top level" if direct.co_name == MAIN else direct.co_name
    line = (call.f_lineno if isinstance(call, _Waiting) else lines[call]) or code.co_firstlineno
    if function is not None:
        show = partial(brief, language=language_at(code.co_filename, line))
        arguments = [  # a continuation keeps only those that it still needs
            f"{p.name} = {show(variables[p.python])}" if p.python in variables else p.name
            for p in filter(None, [*function.params, function.rest])
        ]
        text = f"{function.name or 'function'}({', '.join(arguments)})"
    return Entry(text, code.co_filename, line)


def brief(value: Any, language: str) -> str:
    try:
        text = " ".join(describer(language)(value).split())
    except Exception:  # a symbolic value has no text, and must not hide the error being reported
        return "?"
    return text if len(text) <= ARGUMENT_WIDTH else text[: ARGUMENT_WIDTH - 3] + "..."
