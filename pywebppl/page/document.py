"""Finds the code boxes of a Markdown file."""

import re
from typing import NamedTuple

from markdown_it import MarkdownIt
from markdown_it.rules_inline import StateInline
from markdown_it.token import Token

LANGUAGES = {
    **dict.fromkeys(("webppl", "wppl", "js", "javascript"), "webppl"),
    **dict.fromkeys(("church", "scheme", "lisp"), "church"),
}
FRONT_MATTER = re.compile(r"---[ \t]*\n(?=[\w-]+:|---)(.*?)^(?:---|\.\.\.)[ \t]*$", re.S | re.M)
# As in Pandoc, single dollars must hug the formula, which leaves "$5 or $10" alone.
FORMULA = re.compile(r"\$\$(.+?)\$\$|\$(?!\s)([^$]+)(?<![\s\\])\$(?!\d)", re.S)
# A comment, or a list whose head is a name with a space after it: (flip 0.3), not (flip(0.3)).
CHURCH = re.compile(r"\s*(;(?!\s*[(\[])|'\(|(\(\s*)+(?!function\b)[^\s\d(){}\[\]'\",]+[\s)])")


class Box(NamedTuple):
    """`place` is its index among the tokens, and `section` the heading above it."""

    place: int
    text: str
    language: str
    first_line: int
    section: str


def _formula(state: StateInline, silent: bool) -> bool:
    found = FORMULA.match(state.src, state.pos, state.posMax)
    if found is None:
        return False
    if not silent:
        token = state.push("formula", "math", 0)
        token.content = found[1] or found[2]
        before, after = state.src[: found.start()], state.src[found.end() :]
        alone = not before.rpartition("\n")[2].strip() and not after.partition("\n")[0].strip(" .,")
        token.meta["display"] = bool(found[1]) and alone
    state.pos = found.end()
    return True


def language_of(info: str, text: str) -> str | None:
    """None for a box that is only shown: one with any mark, such as `norun`, but a language's."""
    marks = re.findall(r"[\w+#-]+", re.sub(r"""[\w-]+=("[^"]*"|'[^']*'|\S+)""", "", info.lower()))
    if not text.strip() or not all([mark in LANGUAGES for mark in marks]):
        return None
    if marks:
        return LANGUAGES[marks[0]]
    return "church" if CHURCH.match(text) and "=>" not in text.lstrip().split("\n")[0] else "webppl"


class Document:
    def __init__(self, text: str) -> None:
        self.title = ""
        if front := FRONT_MATTER.match(text):
            if title := re.search(r"^title:(.*)", front[1], re.M):
                self.title = title[1].strip().strip("\"'")
            # Blank lines take its place, so that line numbers stay the file's own.
            text = "\n" * front[0].count("\n") + text[front.end() :]
        self.parser = MarkdownIt("commonmark").enable(["table", "strikethrough"])
        self.parser.inline.ruler.before("escape", "formula", _formula)
        self.tokens: list[Token] = self.parser.parse(text)
        self.boxes: list[Box] = []
        section = ""
        for place, token in enumerate(self.tokens):
            if token.type == "heading_open":
                section = self.tokens[place + 1].content
            elif token.type in ("fence", "code_block") and token.map:
                if language := language_of(token.info, token.content):
                    line = token.map[0] + (2 if token.type == "fence" else 1)
                    self.boxes.append(Box(place, token.content, language, line, section))
