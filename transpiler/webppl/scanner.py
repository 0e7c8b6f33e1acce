"""esprima's scanner, which here also learns `?.`, `??` and `1_000`.

It goes a character at a time, so the usual tokens and gaps are matched whole before it is asked.
"""

import re
import sys

from pywebppl.transpiler.webppl import characters

sys.modules.setdefault("esprima.character", characters)

from esprima.error_handler import Error  # noqa: E402
from esprima.scanner import RawToken, Scanner  # noqa: E402
from esprima.token import Token  # noqa: E402

_DIGITS = "[0-9]+(?:_[0-9]+)*"
_NUMBER = (
    "0[xX][0-9a-fA-F]+(?:_[0-9a-fA-F]+)*|0[oO][0-7]+(?:_[0-7]+)*|0[bB][01]+(?:_[01]+)*"
    rf"|(?!0[0-9_])(?:{_DIGITS}(?:\.(?:{_DIGITS})?)?|\.{_DIGITS})(?:[eE][-+]?{_DIGITS})?"
)
_GAP = re.compile(r"(?:[ \t\n]++|\r\n|//[ -~\t]*+(?=\r?\n))*+").match
_WORD = re.compile(r"[\w$]++(?=[ -\[\]-~\n])", re.ASCII).match
_PLAIN_TEXT = re.compile(r"""'[ -&(-\[\]-~]*+'|"[ !#-\[\]-~]*+["]""").match
_LITERALS = {"null": Token.NullLiteral, "true": Token.BooleanLiteral, "false": Token.BooleanLiteral}
_WORDS = dict.fromkeys(Scanner.isKeyword.set, Token.Keyword) | _LITERALS


class ModelScanner(Scanner):  # type: ignore[misc]
    index: int
    lineNumber: int
    lineStart: int

    def testRegExp(self, pattern: str, flags: str) -> None:
        """esprima would ask Python's `re`."""

    def scanComments(self) -> None:
        source, start = self.source, self.index
        if source[start] in "(),.:;[]{}":
            return
        end = _GAP(source, start).end()  # type: ignore[union-attr]
        if source[end] in "/<-" or not " " < source[end] <= "~":
            super().scanComments()
        else:
            self.index = end
            if lines := source.count("\n", start, end):
                self.lineNumber += lines
                self.lineStart = source.rindex("\n", start, end) + 1

    def lex(self) -> RawToken:
        source, start = self.source, self.index
        if (value := source[start]) in "(),:;[]":
            kind, end = Token.Punctuator, start + 1
        elif value >= "A" and (found := _WORD(source, start)):
            kind, end = _WORDS.get(value := found[0], Token.Identifier), found.end()
        elif value in "'\"" and (found := _PLAIN_TEXT(source, start)):
            kind, value, end = Token.StringLiteral, found[0][1:-1], found.end()
        else:
            return super().lex()
        token, self.index = RawToken(kind, value), end
        token.lineNumber, token.lineStart = self.lineNumber, self.lineStart
        token.start, token.end = start, end
        return token

    def scanPunctuator(self) -> RawToken:
        token = super().scanPunctuator()
        if token.value == "?":
            following = self.source[self.index : self.index + 2]
            if following[0] == "?":
                token.value = "??"
                token.end = self.index = self.index + 1
            elif following[0] == "." and not following[1].isdigit():  # as in `test?.5:1`
                token.value = "?."  # the dot comes again, as a token of its own
        return token

    def scanNumericLiteral(self) -> RawToken:
        start = self.index
        try:
            return super().scanNumericLiteral()
        except Error:
            number = re.compile(_NUMBER).match(self.source, start)
            if not number or "_" not in number[0] or self.source[number.end()].isidentifier():
                raise
        self.index = number.end()
        value = int(number[0], 0) if number[0][1] in "xXoObB" else float(number[0])
        place = {"lineNumber": self.lineNumber, "lineStart": self.lineStart}
        return RawToken(Token.NumericLiteral, value, start=start, end=self.index, **place)
