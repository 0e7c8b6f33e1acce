"""The errors that a program can meet, and where in its source they arose."""

import sys
from collections.abc import Callable, Iterable
from functools import cached_property
from itertools import islice
from types import CodeType, FrameType
from typing import Any, NamedTuple

from pywebppl.runtime import frames

PROGRAM = "__program__"
"""The global by which emitted code is told from the runtime's own."""


class Position(NamedTuple):
    """A span of a model's source. Lines count from 1, columns from 0."""

    file: str
    line: int
    column: int
    end_line: int
    end_column: int


class Entry(NamedTuple):
    """A line of the WebPPL call stack: a call, an `Infer`, or a count of calls left out."""

    text: str
    file: str = ""
    line: int = 0


class CutShort:
    """An ending that may have come during a long fit, or after it."""

    find_draws: Callable[[], list[Any]] = list

    @cached_property
    def draws(self) -> list[Any]:
        """A distribution for each chain of the latest MCMC, with the draws that it had taken."""
        return self.find_draws()


class WebPPLError(CutShort, Exception):
    """A fault of the user's program.

    On the way out of a session it gets its `position`, if it has none, its `stack`, innermost call
    first, and its `report`, which is then what `str` gives.
    """

    stack: tuple[Entry, ...] = ()
    report: str | None = None
    javascript_name = "Error"
    code: str | None = None

    def __init__(
        self, message: str, hint: str | None = None, position: Position | None = None
    ) -> None:
        super().__init__(message)
        self.message = message
        self.hint = hint
        self.position = position

    def known_as(self, javascript_name: str, code: str | None = None) -> "WebPPLError":
        """Sets the `name` and `code` that a package's `catch` sees."""
        self.javascript_name, self.code = javascript_name, code
        return self

    def __str__(self) -> str:
        return self.report or "\n".join(filter(None, (self.message, self.hint)))

    def __reduce__(self) -> tuple[Any, ...]:
        # A subclass may take other arguments, and hold parts of the run that cannot travel.
        kept = "message", "hint", "position", "stack", "report"
        state = {name: getattr(self, name) for name in kept}
        return _blank, (type(self), self.message), state


def _blank(kind: type[WebPPLError], message: str) -> WebPPLError:
    return kind.__new__(kind, message)


class InternalError(WebPPLError):
    """A fault of pywebppl, not of the program. Its `__cause__` is Python's own exception."""


class LostGradient(WebPPLError):
    """A gradient would have to pass through code that sees only plain numbers."""


class Exit(WebPPLError):
    """A call of `process.exit`. The command ends with its `status`; Python gets it as an error."""

    status = 0


class Thrown(WebPPLError):
    """A value that JavaScript has thrown. It stops the program unless a package catches it."""

    def __init__(self, message: str, value: Any) -> None:
        super().__init__(message)
        self.value = value


class Interrupted(CutShort, KeyboardInterrupt):
    """Ctrl-C. Its text says where the model was."""


class Unstageable(Exception):
    """Staging met something that it cannot express; the general path takes over."""


class Signal(Exception):
    """Steers an inference, which always catches it. Compiled code gives it no traceback."""


def is_catchable(error: Exception) -> bool:
    """Inference has exceptions of its own, which must pass through a package's `try`."""
    if type(error) is TypeError:  # Python's own, where emitted code calls what is no function
        return _is_raised_by_a_program(error)
    return type(error) is WebPPLError or type(error) is Thrown


def _is_raised_by_a_program(error: Exception) -> bool:
    return any(PROGRAM in last.frame.f_globals for last in list(frames.passages(error))[-1:])


def position_in(code: CodeType, instruction: int) -> Position:
    """Emitted code carries the model's positions, so Python's own line table gives them back."""
    line, end_line, column, end_column = next(islice(code.co_positions(), instruction // 2, None))
    line = line or code.co_firstlineno
    return Position(code.co_filename, line, column or 0, end_line or line, end_column or 0)


def current_position() -> Position | None:
    """The innermost place in the model that is running now."""
    frame: FrameType | None = sys._getframe()
    compiled = frames.compiled_site()
    while frame is not None:
        if compiled and compiled[1](frame):
            return Position(*compiled[0])
        if PROGRAM in frame.f_globals:
            return position_in(frame.f_code, frame.f_lasti)
        frame = frame.f_back
    return None


def position_of(error: BaseException) -> Position | None:
    """The innermost place in the model that an exception has come through."""
    found = [passage for passage in frames.passages(error) if PROGRAM in passage.frame.f_globals]
    return position_in(found[-1].frame.f_code, found[-1].instruction) if found else None


def reason_with_line(error: BaseException, reason: str | None = None) -> str:
    place, reason = position_of(error), reason or str(error)
    return f"line {place.line}: {reason}" if place else reason


def closest(word: str, candidates: Iterable[str]) -> str | None:
    """The candidate that `word` is most likely a misspelling of."""
    from difflib import get_close_matches

    # Of `gaussian` and `Gaussian`, the one that starts like the word comes last, and is kept.
    ordered = sorted(candidates, key=lambda candidate: (candidate[:1] == word[:1], candidate))
    by_lower_case = {candidate.lower(): candidate for candidate in ordered}
    matches = get_close_matches(word.lower(), by_lower_case, n=1, cutoff=0.75)
    return by_lower_case[matches[0]] if matches else None


def did_you_mean(word: str, candidates: Iterable[str]) -> str | None:
    match = closest(word, candidates)
    return None if match is None else f"Did you mean `{match}`?"
