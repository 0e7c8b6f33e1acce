"""Holds a job's output back, so that it comes in the same order wherever the jobs ran."""

from collections.abc import Callable, Iterable
from typing import Any

from pywebppl.runtime.run import Output

Line = tuple[str, Any]
"""A method of `Output`, and what to give it."""


class Transcript(Output):
    def __init__(self, on_progress: Callable[[float], None] | None = None) -> None:
        self.lines: list[Line] = []
        self.on_progress = on_progress

    def text(self, text: str) -> None:
        self.lines.append(("text", text))

    def plot(self, plot: Any) -> None:
        self.lines.append(("plot", plot))

    def note(self, text: str) -> None:
        self.lines.append(("note", text))

    def progress(self, label: str, done: float, total: float | None) -> None:
        if self.on_progress and total:
            self.on_progress(done / total)


def replay(lines: Iterable[Line], output: Output) -> None:
    """A note that several jobs made is said once."""
    said = set()
    for method, content in lines:
        if method == "note":
            if content in said:
                continue
            said.add(content)
        getattr(output, method)(content)
