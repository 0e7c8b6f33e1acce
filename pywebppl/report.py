"""The one place where errors are put into the user's terms and rendered."""

import os
import re
from collections.abc import Sequence
from itertools import pairwise
from typing import Any

from pywebppl.callstack import awaiting_line, brief, call_stack
from pywebppl.runtime import registry
from pywebppl.runtime.distributions.base import DECLARED
from pywebppl.runtime.errors import (
    PROGRAM,
    InternalError,
    Position,
    WebPPLError,
    did_you_mean,
    position_in,
)
from pywebppl.runtime.frames import Frame, passages
from pywebppl.stack import granted_depth
from pywebppl.transpiler.source import Source

SOURCE_WIDTH = 100
_KINDS = {
    "float": "a number", "str": "a string", "bool": "a boolean", "list": "an array",
    "dict": "an object", "NoneType": "undefined", "Null": "null",
}  # fmt: skip
# Captures the names in a program; comments, strings and properties match only to be passed over.
_WORDS = r"""//.*|/\*[\s\S]*?\*/|"[^"\n]*"|'[^'\n]*'|\.\s*[\w$]+|((?!\d)[\w$]+)"""


def render(error: WebPPLError, sources: Sequence[Source] = (), label: str = "error") -> str:
    """File and line, message, source with a caret, hint and call stack."""
    position = error.position
    place = f"{position.file}:{position.line}:{position.column + 1}: " if position else ""
    lines = [f"{place}{label}: {error.message}"]
    if position and (text := _line_at(position, sources)) is not None:
        lines += _excerpt(text, position)
    if error.hint:
        lines.append("hint: " + error.hint.replace("\n", "\n      "))
    if len(error.stack) > 1:
        lines.append("call stack, innermost first:")
        lines += [f"  {e.text}" + (f" at {e.file}:{e.line}" if e.file else "") for e in error.stack]
    return "\n".join(lines)


def _source_at(file: str, line: int, sources: Sequence[Source]) -> Source | None:
    for source in reversed(sources):
        if source.file == file and 0 <= line - source.first_line < len(source.lines):
            return source
    return None


def _line_at(position: Position, sources: Sequence[Source]) -> str | None:
    source = _source_at(position.file, position.line, sources)
    return source.lines[position.line - source.first_line] if source else None


def _excerpt(text: str, position: Position) -> list[str]:
    from unicodedata import combining, east_asian_width

    def width(part: str) -> int:
        return sum(0 if combining(c) else 2 if east_asian_width(c) in "WF" else 1 for c in part)

    text = re.sub(r"[\x00-\x1f\x7f]", " ", text).rstrip()
    start = position.column
    end = position.end_column if position.end_line == position.line else len(text)
    first = max(0, start - SOURCE_WIDTH // 2) if len(text) > SOURCE_WIDTH else 0
    last = first + SOURCE_WIDTH
    before = ("..." if first else "") + text[first:start]
    shown = before + text[start:last] + ("..." if last < len(text) else "")
    caret = " " * width(before) + "^" * max(1, width(text[start : min(end, last)]))
    number = str(position.line)
    return [f"  {number} | {shown}", f"  {' ' * len(number)} | {caret}"]


def explained(error: BaseException, sources: Sequence[Source]) -> WebPPLError:
    """Any exception from a running program, with its position, call stack and report."""
    if isinstance(error, WebPPLError) and error.report:
        return error
    scene = _Scene(error, sources)
    found = scene.in_user_terms(error)
    found.position = found.position or awaiting_line([*reversed(scene.lines)]) or scene.position
    found.stack = call_stack(scene.lines, scene.language_at)
    label = "interrupted" if isinstance(error, KeyboardInterrupt) else "error"
    found.report = render(found, sources, label)
    return found


class _Scene:
    """Where an exception arose: Python's frames, outermost first, and the model's among them."""

    def __init__(self, error: BaseException, sources: Sequence[Source]) -> None:
        self.sources = sources
        passed = list(passages(error))
        self.lines = {passage.frame: passage.line for passage in passed}
        in_model = [i for i, passage in enumerate(passed) if PROGRAM in passage.frame.f_globals]
        self.position: Position | None = None
        self.in_model = in_model[-1:] == [len(passed) - 1]
        self.refused_by_cps: Frame | None = None
        if in_model:
            innermost, *called = passed[in_model[-1] :]
            self.frame, self.instruction = innermost.frame, innermost.instruction
            self.position = position_in(self.frame.f_code, self.instruction)
            if called and called[0].frame.f_code.co_qualname == "cps":
                self.refused_by_cps = called[0].frame

    def language_at(self, file: str, line: int) -> str:
        source = _source_at(file, line, self.sources)
        return source.language if source else "webppl"

    def shown(self, value: Any) -> str:
        return brief(value, self.language_at(*self.position[:2]) if self.position else "webppl")

    def text_at(self, position: Position) -> str:
        line = _line_at(position, self.sources) or ""
        same_line = position.end_line == position.line
        return line[position.column : position.end_column if same_line else None]

    def in_user_terms(self, error: BaseException) -> WebPPLError:
        if isinstance(error, WebPPLError):
            held = self.refused_by_cps.f_locals if self.refused_by_cps else {}
            if "function" in held and not callable(held["function"]):
                return self.not_a_function(self.shown(held["function"]))
            return error
        if isinstance(error, KeyboardInterrupt):
            return WebPPLError("the program was here" if self.position else "stopped")
        if isinstance(error, RecursionError):
            remedy = "If it is meant to go this deep, raise --max-depth."
            if granted := granted_depth():
                remedy = f"This system has room for {granted:,} frames."
            return WebPPLError(
                "runaway recursion: the calls are nested too deeply",
                "Check that the recursion reaches a case that stops it. " + remedy,
            )
        if isinstance(error, MemoryError):
            hint = "Look for a very large array, or ask for fewer samples."
            return WebPPLError("the program ran out of memory", hint)
        if isinstance(error, OSError) and error.strerror:
            return WebPPLError(f"{error.filename or 'input or output'}: {error.strerror.lower()}")
        if self.in_model and self.position and isinstance(error, NameError):
            return self.not_defined(self.text_at(self.position), error.name)
        uncallable = re.fullmatch(r"'(\w+)' object is not callable", str(error))
        if self.in_model and isinstance(error, TypeError) and uncallable:
            return self.not_a_function(_KINDS.get(uncallable[1], "an object"))
        return internal(error)

    def not_defined(self, name: str, python_name: str | None) -> WebPPLError:
        namespace = self.frame.f_globals
        names = namespace[PROGRAM].names
        mentioned: dict[str, str] = names.globals
        name = next((n for n, python in mentioned.items() if python == python_name), name)
        undeclared = python_name in mentioned.values() or python_name not in names.taken
        if python_name is None or not undeclared or python_name in self.frame.f_code.co_freevars:
            hint = "Move its definition above the line that needs it."
            return WebPPLError(f"{name} is used before it is defined", hint)
        if successor := _successor(name):
            return WebPPLError(f"{name} is not defined", successor)
        known = set(namespace[PROGRAM].environment.defined)
        for source in self.sources:
            known.update(re.findall(_WORDS, source.text))
        known -= {word for word, python in mentioned.items() if python not in namespace}
        known.update(word for word in registry.all_names() if not word.startswith("$"))
        return WebPPLError(f"{name} is not defined", did_you_mean(name, known - {name, ""}))

    def not_a_function(self, value: str) -> WebPPLError:
        callee = self.callee()
        if callee is None:
            return WebPPLError(f"only a function can be called, not {value}")
        position, variable = callee
        for scope in self.frame.f_locals, self.frame.f_globals:
            if variable and variable in scope:
                value = self.shown(scope[variable])
                break
        hint = None
        if (
            self.position
            and self.position[1:3] == position[1:3]
            and self.position.end_line > position.end_line
        ):
            line = _line_at(position._replace(line=position.end_line), self.sources) or ""
            if not line[position.end_column :].partition("//")[0].strip():
                hint = "A line that starts with `(` continues the one before: end that with `;`."
        return WebPPLError(f"{self.text_at(position)} is not a function: it is {value}", hint)

    def callee(self) -> tuple[Position, str | None] | None:
        """The first and widest expression in the failed call, and its name if it is a variable."""
        from dis import get_instructions

        call, code = self.position, self.frame.f_code
        assert call is not None
        inside: dict[Position, Any] = {}
        for before, step in pairwise(get_instructions(code)):
            line, end_line, column, end_column = step.positions or (None,) * 4
            if step.offset < self.instruction and line and end_line and end_column:
                at = Position(call.file, line, column or 0, end_line, end_column)
                if at != call and at[1:3] >= call[1:3] and at[3:] <= call[3:]:
                    loads = re.match("LOAD_(FAST|GLOBAL|DEREF)", step.opname)
                    if step.opname != "PUSH_NULL":
                        inside[at] = step.argval if loads else None
                    elif "_FAST_LOAD_FAST" in before.opname.replace("_BORROW", ""):
                        # Since 3.13, a load may be fused with the step before, and lose its place.
                        inside.setdefault(at, before.argval[1])
        if not inside:
            return None
        first = min(inside, key=lambda at: (at.line, at.column, -at.end_line, -at.end_column))
        name = inside[first]
        return first, name[0] if type(name) is tuple else name


def internal(error: BaseException) -> InternalError:
    place = ""
    for frame, line, _ in passages(error):
        place = f", in {os.path.basename(frame.f_code.co_filename)}:{line}"
    found = InternalError(
        f"a fault of pywebppl, not of your program ({type(error).__name__}: {error}{place})",
        "Please report it, with the program. --debug shows the details.",
    )
    found.__cause__ = error
    return found


def _successor(name: str) -> str | None:
    """How a distribution of an old WebPPL, such as `bernoulliERP`, is written today."""
    stem = name.removesuffix("ERP")
    kind = stem[:1].upper() + stem[1:]
    if stem == name or registry.lookup(kind) is None or kind not in DECLARED:
        return None
    fields = ", ".join(f"{p.name}: ..." for p in DECLARED[kind].parameters if not p.optional)
    return (
        f"That name is from an old WebPPL. Write `{kind}({{{fields}}})`, "
        "which takes the parameters that `sample` and `score` then took."
    )
