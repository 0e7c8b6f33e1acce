"""Runs each box in a session of its own, so that only `editor.put` carries anything forward."""

from collections.abc import Callable
from os import PathLike, fspath
from pathlib import Path

from pywebppl.languages import printer
from pywebppl.page.document import Box, Document
from pywebppl.runtime.disk import write_whole
from pywebppl.runtime.errors import WebPPLError
from pywebppl.runtime.library.plotting import Shelf
from pywebppl.runtime.plots.labels import printable
from pywebppl.runtime.run import Output
from pywebppl.session import Session
from pywebppl.transpiler.source import Source

FileName = str | PathLike[str]


class Runner:
    def __init__(self, file: str) -> None:
        self.file, self.shelf = file, Shelf()
        self.sources: list[Source] = []
        self.failed: list[Box] = []

    def run(self, box: Box, session: Session) -> str | None:
        """Gives the report of the box's error, if it has one."""
        self.shelf.hand_to(session.run)
        session.sources.extend(self.sources)  # a stored function may fail in an earlier box's line
        source = Source(box.text, self.file, box.language, box.first_line)
        self.sources.append(source)
        text = printer(box.language)
        try:
            value = session.execute(source)
            if value is not None:
                session.call(lambda: session.run.print(text(value)))
        except WebPPLError as error:
            self.failed.append(box)
            return str(error)
        return None


def _to_terminal(document: Document, runner: Runner, new_session: Callable[..., Session]) -> None:
    for number, box in enumerate(document.boxes, 1):
        session = new_session()
        output = session.run.output
        heading = f"Box {number}, line {box.first_line}" + (box.section and f": {box.section}")
        output.text("\n" * (number > 1) + f"── {printable(heading)} ".ljust(72, "─") + "\n")
        if report := runner.run(box, session):
            output.note(report)


def _to_page(
    document: Document, runner: Runner, new_session: Callable[..., Session], terminal: Output
) -> str:
    from pywebppl.page.writing import Recorder, page

    recorders = {box.place: Recorder(terminal, runner.file) for box in document.boxes}
    for box in document.boxes:
        if report := runner.run(box, new_session(recorders[box.place])):
            recorders[box.place].note(report, "error")
    return page(document, Path(runner.file), recorders)


def run_markdown(
    path: FileName, new_session: Callable[..., Session], html: FileName | None = None
) -> int:
    """Gives the exit status: 1 if a box failed. `new_session(output=None)` makes a session."""
    session, runner = new_session(), Runner(fspath(path))
    document, terminal = Document(session.limits.read_source(runner.file).text), session.run.output
    if html is None:
        _to_terminal(document, runner, new_session)
    else:
        write_whole(fspath(html), _to_page(document, runner, new_session, terminal))
    if not document.boxes:
        terminal.note(f"{path}: note: there is no WebPPL or Church box to run")
    if runner.failed:
        lines = ", ".join([str(box.first_line) for box in runner.failed])
        count = f"{len(runner.failed)} of {len(document.boxes)}"
        terminal.note(f"{path}: {count} boxes failed, at line {lines}")
    return 1 if runner.failed else 0
