"""Source text, and errors found in it."""

from bisect import bisect_right
from itertools import accumulate

Span = tuple[int, int]
"""Start and end, as offsets into the text."""


class Source:
    """A program's text. `first_line` is where it starts in its file, as for a Markdown box."""

    def __init__(self, text: str, file: str, language: str = "webppl", first_line: int = 1) -> None:
        self.text = text.replace("\r\n", "\n").replace("\r", "\n").removeprefix("\ufeff")
        self.file, self.language, self.first_line = file, language, first_line
        self.lines = self.text.split("\n")
        self._starts = [0, *accumulate(len(line) + 1 for line in self.lines[:-1])]

    def locate(self, span: Span) -> tuple[int, int, int, int]:
        """Line, column, end line and end column."""
        start, end = span
        starts = self._starts
        first, last = bisect_right(starts, start) - 1, bisect_right(starts, end) - 1
        offset = self.first_line
        return first + offset, start - starts[first], last + offset, end - starts[last]


class SourceError(Exception):
    def __init__(self, message: str, span: Span, hint: str | None = None) -> None:
        super().__init__(message)
        self.message, self.span, self.hint = message, span, hint
