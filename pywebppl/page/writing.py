"""Puts a document and its boxes' output together as one page that needs no script or other file."""

import re
from collections.abc import Sequence
from html import escape
from itertools import groupby
from pathlib import Path
from typing import Any

from markdown_it.token import Token

from pywebppl.page.document import Document
from pywebppl.page.formulas import mathml
from pywebppl.page.prose import Prose
from pywebppl.page.style import STYLE
from pywebppl.runtime.plots.files import INSTALL, can_render
from pywebppl.runtime.plots.markup import as_html
from pywebppl.runtime.plots.plot import Plot, Table
from pywebppl.runtime.run import Output

POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"
FOLD = re.compile(
    r"^[ \t]*(?P<mark>///|;;;) ?fold:(?P<label>[^\n]*)\n(?P<code>.*?)"
    r"(?:^[ \t]*(?P=mark)[ \t]*(?:\n|\Z)|\Z)",
    re.S | re.M,
)


class Recorder(Output):
    """Keeps a box's output for the page. Notes and progress go to the terminal as well."""

    def __init__(self, terminal: Output, file: str) -> None:
        self.terminal, self.file = terminal, file
        self.items: list[tuple[str, Any]] = []

    def text(self, text: str) -> None:
        self.items.append(("text", text))

    def plot(self, plot: Plot) -> None:
        self.items.append(("plot", plot))

    def note(self, text: str, kind: str = "note") -> None:
        self.terminal.note(text)
        # A page is passed around, and its reader has no use for the author's folders.
        self.items.append((kind, text.replace(self.file, Path(self.file).name) + "\n"))

    def progress(self, label: str, done: float, total: float | None) -> None:
        self.terminal.progress(label, done, total)

    def html(self) -> str:
        parts: list[str] = []
        for kind, run in groupby(self.items, key=lambda item: item[0]):
            contents = [content for _, content in run]
            parts += map(as_html, contents) if kind == "plot" else [_pre("".join(contents), kind)]
        return f'<div class="output">{"".join(parts)}</div>' if parts else ""


def _pre(text: str, kind: str = "code") -> str:
    return f'<pre class="{kind}">\n{escape(text)}</pre>' if text.strip() else ""


def _code(text: str) -> str:
    parts, done = [], 0
    for fold in FOLD.finditer(text):
        label = escape(fold["label"].strip() or "folded code")
        folded = f"<details><summary>{label}</summary>{_pre(fold['code'])}</details>"
        parts += [_pre(text[done : fold.start()]), folded]
        done = fold.end()
    return "".join([*parts, _pre(text[done:])])


def page(document: Document, file: Path, outputs: dict[int, Recorder]) -> str:
    prose = Prose(file.parent)

    def box(_: Any, tokens: Sequence[Token], place: int, *__: Any) -> str:
        output = outputs[place].html() if place in outputs else ""
        return prose.slot(f'<div class="box">{_code(tokens[place].content)}{output}</div>')

    def formula(_: Any, tokens: Sequence[Token], place: int, *__: Any) -> str:
        return prose.slot(mathml(tokens[place].content, tokens[place].meta["display"]))

    parser = document.parser
    for name, rule in ("fence", box), ("code_block", box), ("formula", formula):
        parser.add_render_rule(name, rule)
    body = prose.cleaned(parser.renderer.render(document.tokens, parser.options, {}))
    for output in outputs.values():
        pictures = [item for _, item in output.items if not isinstance(item, str | Table)]
        if pictures and not can_render():
            output.terminal.note(f"note: without vl-convert-python, plots are text. {INSTALL}")
            break
    heading = document.title and f'<h1 class="title">{escape(document.title)}</h1>\n'
    return (
        '<!DOCTYPE html>\n<html>\n<head>\n<meta charset="utf-8">\n'
        f'<meta http-equiv="Content-Security-Policy" content="{POLICY}">\n'
        '<meta name="viewport" content="width=device-width, initial-scale=1">\n'
        f"<title>{escape(document.title or file.stem)}</title>\n<style>{STYLE}</style>\n"
        f"</head>\n<body>\n<main>\n{heading}{body}</main>\n</body>\n</html>\n"
    )
