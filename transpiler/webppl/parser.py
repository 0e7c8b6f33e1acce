"""Parses with esprima, which here also learns `?.` and `??`."""

import re
from collections.abc import Iterator
from typing import Any

from pywebppl.transpiler.source import SourceError
from pywebppl.transpiler.webppl.scanner import ModelScanner

# isort: split
from esprima.error_handler import Error
from esprima.nodes import BinaryExpression, Node, StaticMemberExpression
from esprima.parser import Parser
from esprima.token import Token

Syntax = Any
FUNCTIONS = ("FunctionExpression", "FunctionDeclaration", "ArrowFunctionExpression")
LONG_SOURCE, LONG_ARRAY = 20_000, 100  # characters, from which data is worth reading as JSON

_ALONE = re.compile(r"[ \t\r\n]*[,;:)\]}]").match  # after a token that is a whole expression
_WHOLE = Token.Identifier, Token.NumericLiteral, Token.StringLiteral, Token.BooleanLiteral


class ChainStart(Node):  # type: ignore[misc]
    """Stands for the value to the left of a `?.`, in what follows it."""

    def __init__(self, span: list[int]) -> None:
        self.type, self.range = "ChainStart", span


class OptionalChain(Node):  # type: ignore[misc]
    """An expression such as `a?.b.c`, which is `undefined` if `a` is that or `null`.

    subject: `a`, which is evaluated once.
    start: what stands for its value in the next two.
    tested: what must be there. In `a.f?.()` it is `a.f`, so that `f` is still called as a method.
    rest: the value if it is.
    """

    def __init__(self, subject: Syntax, start: ChainStart, tested: Syntax, rest: Syntax) -> None:
        self.type, self.range = "OptionalChain", [subject.range[0], rest.range[1]]
        self.subject, self.start, self.tested, self.rest = subject, start, tested, rest


class JsonArray(Node):  # type: ignore[misc]
    """Data that is pasted into a program. It stays text until the program runs."""

    def __init__(self) -> None:
        self.type = "JsonArray"


def _json_length(text: str, start: int) -> int:
    """Of the JSON at `start`, or 0. It takes slices, since an error counts the lines before it."""
    from json import JSONDecodeError, JSONDecoder

    decoder, size = JSONDecoder(parse_int=float, parse_constant=int), 1000  # `int` refuses NaN
    while True:
        try:
            return decoder.raw_decode(text[start : start + size])[1]
        except ValueError as error:
            if not isinstance(error, JSONDecodeError) or error.pos < size // 2:
                return 0
            size *= 8


class ModelParser(Parser):  # type: ignore[misc]
    def __init__(self, text: str) -> None:
        super().__init__(" ", options={"range": True})  # it reads a token with its own scanner
        self.scanner = ModelScanner(text, self.errorHandler)
        self.operatorPrecedence["??"] = self.operatorPrecedence["||"]
        self.context.inFunctionBody = True  # a program may end with `return`
        self._resumed: Syntax = None
        self._seeks_data = len(text) >= LONG_SOURCE
        self.nextToken()

    def parseAssignmentExpression(self) -> Syntax:
        """Most are a single token, for which esprima would go through every level of operators."""
        token = self.lookahead
        if token.type in _WHOLE and _ALONE(self.scanner.source, token.end):
            return super().parsePrimaryExpression()
        return super().parseAssignmentExpression()

    def parsePrimaryExpression(self) -> Syntax:
        resumed, self._resumed = self._resumed, None
        return resumed or super().parsePrimaryExpression()

    def parseFunctionSourceElements(self) -> Syntax:
        seeks_data, self._seeks_data = self._seeks_data, False  # each call would read it again
        body = super().parseFunctionSourceElements()
        self._seeks_data = seeks_data
        return body

    def parseArrayInitializer(self) -> Syntax:
        start = self.lookahead.start
        length = _json_length(self.scanner.source, start) if self._seeks_data else 0
        if length < LONG_ARRAY:
            return super().parseArrayInitializer()
        node, self.scanner.index = self.createNode(), start + length
        self.nextToken()
        self.context.isAssignmentTarget = self.context.isBindingElement = False
        return self.finalize(node, JsonArray())

    def parseLeftHandSideExpressionAllowCall(self) -> Syntax:
        subject = super().parseLeftHandSideExpressionAllowCall()
        if not self.match("?."):
            return subject
        self.nextToken()
        if re.compile(r"\.\s*[(\[]").match(self.scanner.source, self.lookahead.start):
            self.nextToken()
        tested = start = ChainStart(subject.range)
        if self.match("(") and subject.type == "MemberExpression" and not subject.computed:
            tested = StaticMemberExpression(start, subject.property)
            tested.range, subject = subject.range, subject.object
        self._resumed = tested
        rest = self.parseLeftHandSideExpressionAllowCall()
        self.context.isAssignmentTarget = False
        return OptionalChain(subject, start, tested, rest)

    def parseExponentiationExpression(self) -> Syntax:
        """JavaScript forbids `-1 ** n`. esprima also refuses `(-1) ** n`."""
        start, is_grouped = self.lookahead, self.match("(")
        base = super().parseExponentiationExpression()
        if not (is_grouped and base.type == "UnaryExpression" and self.match("**")):
            return base
        self.nextToken()
        self.context.isAssignmentTarget = self.context.isBindingElement = False
        exponent = self.isolateCoverGrammar(self.parseExponentiationExpression)
        return self.finalize(self.startNode(start), BinaryExpression("**", base, exponent))

    def parseGroupExpression(self) -> Syntax:
        """esprima takes `(a,)` for an arrow's parameters, without checking that the arrow
        follows."""
        group = super().parseGroupExpression()
        if group.type == "ArrowParameterPlaceHolder" and not self.match("=>"):
            self.throwUnexpectedToken(self.lookahead)
        return group


def parse(text: str, grammar: type[ModelParser] = ModelParser) -> Syntax:
    if text.startswith("#!"):
        text = "//" + text[2:]
    parser = None
    try:
        parser = grammar(text)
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
