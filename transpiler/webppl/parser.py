"""Parses with esprima."""

import sys
from collections.abc import Iterator
from typing import Any

from pywebppl.transpiler.source import SourceError
from pywebppl.transpiler.webppl import characters

sys.modules.setdefault("esprima.character", characters)

from esprima.error_handler import Error  # noqa: E402
from esprima.nodes import Node  # noqa: E402
from esprima.parser import Parser  # noqa: E402

Syntax = Any
FUNCTIONS = ("FunctionExpression", "FunctionDeclaration", "ArrowFunctionExpression")


class _Parser(Parser):  # type: ignore[misc]
    def parseGroupExpression(self) -> Syntax:
        """esprima takes `(a,)` for an arrow's parameters, without checking that the arrow
        follows."""
        group = super().parseGroupExpression()
        if group.type == "ArrowParameterPlaceHolder" and not self.match("=>"):
            self.throwUnexpectedToken(self.lookahead)
        return group


def parse(text: str) -> Syntax:
    if text.startswith("#!"):
        text = "//" + text[2:]
    parser = None
    try:
        parser = _Parser(text, options={"range": True})
        parser.scanner.testRegExp = lambda *_: None  # it would ask Python's `re`
        parser.context.inFunctionBody = True  # a program may end with `return`
        return parser.parseScript()
    except Error as error:
        at = min(error.index or 0, len(text))
        message = str(error.message).partition(": ")[2] or str(error.message)
        if curly := next((c for c in text[at : at + 2] if c in "‘’“”"), None):
            at = text.index(curly, at)
            hint = "Word processors and PDFs put them in. Retype it as a straight quote."
            raise SourceError(f"a curly quote ({curly}) is not code", (at, at + 1), hint) from None
        message = message.replace("token ILLEGAL", "character, or a string that is not closed")
        raise SourceError(f"syntax error: {message}", (at, at + 1)) from None
    except AssertionError:  # how esprima meets some misplaced tokens, as in `${}`
        at = parser.lookahead.start if parser else 0
        raise SourceError(
            f"syntax error: Unexpected token {text[at : at + 1]}", (at, at + 1)
        ) from None


def walk(syntax: Syntax, skip: tuple[str, ...] = FUNCTIONS) -> Iterator[Syntax]:
    """Every node under `syntax`, without entering nested functions."""
    pending = [syntax]
    while pending:
        item = pending.pop()
        if type(item) is list:
            pending += item
        elif isinstance(item, Node) and item.type not in skip:
            yield item
            pending += vars(item).values()
