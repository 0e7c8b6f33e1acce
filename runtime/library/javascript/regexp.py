"""Regular expressions, translated for Python's `re`."""

import re
from collections.abc import Hashable
from functools import lru_cache

from pywebppl.runtime.errors import WebPPLError
from pywebppl.runtime.registry import method, native
from pywebppl.runtime.values.convert import SPACE, to_string
from pywebppl.runtime.values.types import NULL, Host, Value, code_points, code_units

_TOKEN = r"(?s)\\(?:u\{\w+\}|u\w{4}|x\w\w|k<\w+>|[pP]\{|c[A-Za-z]|.)|\[\^?\]?|\(\?<(?![=!])|\{,|."
_LINE_END = "\n\r\u2028\u2029"
_SETS = {"\\" + letter for letter in "dDwWsS"}
_OUTSIDE_CLASS = {
    "[]": "(?!)",
    "[^]": r"[\s\S]",
    "(?<": "(?P<",
    "{,": r"\{,",
    r"\s": f"[{SPACE}]",
    r"\S": f"[^{SPACE}]",
}


def _escape(token: str, flags: str) -> str:
    letter = token[1:2]
    if letter in "pP" and "u" in flags:
        raise re.error("Unicode property escapes are not supported")
    if token.startswith(r"\u{") and "u" in flags:
        return re.escape(chr(int(token[3:-1], 16)))
    if len(token) > 2 and letter in "kc":
        return f"(?P={token[3:-1]})" if letter == "k" else re.escape(chr(ord(token[2]) % 32))
    if re.fullmatch(r"\\([dDwWsSbBfnrtv0-9]|u[0-9a-fA-F]{4}|x[0-9a-fA-F]{2})", token):
        return token
    return re.escape(token[1:]) if letter else token


@lru_cache(256)
def _compiled(source: str, flags: str) -> re.Pattern[str]:
    outside = _OUTSIDE_CLASS | {
        ".": r"[\s\S]" if "s" in flags else f"[^{_LINE_END}]",
        "^": f"(?<![^{_LINE_END}])" if "m" in flags else r"\A",
        "$": f"(?![^{_LINE_END}])" if "m" in flags else r"\Z",
    }
    parts, in_class = [], False
    tokens = re.findall(_TOKEN, source if "u" in flags else code_units(source))
    for i, token in enumerate(tokens):
        if not in_class and token in outside:
            parts.append(outside[token])
        elif token[0] == "\\":
            parts.append(SPACE if token == r"\s" else _escape(token, flags))
        elif in_class and token == "-" and _SETS & {tokens[i - 1], *tokens[i + 1 : i + 2]}:
            parts.append(r"\-")  # a set cannot end a range
        elif in_class:
            parts.append("\\" + token if token[0] in "[&|~" else token)
            in_class = token[-1] != "]"
        else:
            parts.append(token)
            in_class = token[0] == "["
    # JavaScript's \w, \d and \b are ASCII, but it folds the case of every letter.
    folds_unicode = "i" in flags and not source.isascii()
    return re.compile("".join(parts), re.I * ("i" in flags) | re.ASCII * (not folds_unicode))


class RegExp(Host):
    """It keeps no `lastIndex`: every search starts from the beginning."""

    __slots__ = ("flags", "pattern", "source")

    def __init__(self, source: str, flags: str = "") -> None:
        self.source, self.flags = source or "(?:)", "".join(sorted(flags))
        try:
            if not re.fullmatch("g?i?m?s?u?", self.flags):
                raise re.error("the flags may be g, i, m, s and u")
            self.pattern = _compiled(source, flags)
        except (re.error, ValueError, OverflowError) as error:
            problem = getattr(error, "msg", error)
            raise WebPPLError(f"invalid regular expression {self.text()}: {problem}") from None

    def subject(self, text: str) -> str:
        return code_points(text) if "u" in self.flags else code_units(text)

    def matches(self, text: str) -> list[re.Match[str]]:
        """All of them with the flag `g`, else at most one."""
        if "g" in self.flags:
            return list(self.pattern.finditer(self.subject(text)))
        match = self.pattern.search(self.subject(text))
        return [match] if match else []

    def member(self, name: str) -> Value:
        flag = {"global": "g", "ignoreCase": "i", "multiline": "m"}.get(name)
        return (
            flag in self.flags if flag else {"source": self.source, "flags": self.flags}.get(name)
        )

    def text(self) -> str:
        return f"/{self.source}/{self.flags}"

    def shown(self) -> str:
        return self.text()

    def key(self) -> Hashable:
        return b"RegExp", self.text()


def groups(match: re.Match[str]) -> list[Value]:
    return [text and code_points(text) for text in (match[0], *match.groups())]


@native("RegExp")
def regexp(source: Value = None, flags: Value = None, *_: Value) -> RegExp:
    """A regular expression, as `/source/flags` makes."""
    if isinstance(source, RegExp):
        source, flags = source.source, source.flags if flags is None else flags
    return RegExp(*["" if part is None else to_string(part) for part in (source, flags)])


@method(RegExp, "test", returns="boolean")
def test(expression: RegExp, text: Value = None, *_: Value) -> bool:
    """Whether the expression matches somewhere in a string."""
    return expression.pattern.search(expression.subject(to_string(text))) is not None


@method(RegExp, "exec")
def first_match(expression: RegExp, text: Value = None, *_: Value) -> Value:
    """The first match and its groups, or null."""
    match = expression.pattern.search(expression.subject(to_string(text)))
    return groups(match) if match else NULL
