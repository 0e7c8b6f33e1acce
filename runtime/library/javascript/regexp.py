"""Regular expressions, on the ECMAScript engine regress. Positions count UTF-16 units."""

import re
from bisect import bisect_left
from collections.abc import Hashable
from typing import TYPE_CHECKING, NamedTuple

from pywebppl.runtime.errors import WebPPLError
from pywebppl.runtime.recent import Recent
from pywebppl.runtime.registry import method, native
from pywebppl.runtime.run import current
from pywebppl.runtime.values.convert import to_integer, to_string
from pywebppl.runtime.values.properties import with_properties
from pywebppl.runtime.values.types import NULL, Host, Value, code_points, code_units

if TYPE_CHECKING:
    import regress

SHORT = 50  # characters of a text whose matches are remembered

# The engine reads UTF-8, which has no surrogates. Characters for private use stand in for them.
_SURROGATE = r"[\ud800-\udfff]"
_STAND_IN_SHIFT = 0x800
_ESCAPE = r"(?s)\\u([dD][89a-fA-F][0-9a-fA-F]{2})|\\."
_GROUP_START = r"(?s)\\.|\[(?:\\.|[^]\\])*]|(\((?!\?)|\(\?<(?![=!])([^>]*))"


class Match:
    """One match of a regular expression.

    groups: the whole match and then each group, None where that took no part.
    """

    __slots__ = ("end", "groups", "named", "start")

    def __init__(self, start: int, end: int, groups: list[Value]) -> None:
        self.start, self.end, self.groups = start, end, groups
        self.named: dict[str, Value] | None = None


def _readable(text: str, flags: str) -> str:
    """With one character for each code point under the flag `u`, else for each unit."""
    if text.isascii():
        return text
    text = code_points(text) if "u" in flags else code_units(text)
    return re.sub(_SURROGATE, lambda unit: chr(ord(unit[0]) + _STAND_IN_SHIFT), text)


def _unit_positions(subject: str) -> list[int]:
    """For each offset into the subject's UTF-8, the position in its UTF-16."""
    positions, units = [], 0
    for character in subject:
        positions += [units] * len(character.encode())
        units += 1 if character <= "\uffff" else 2
    return [*positions, units]


def _ends(span: slice, at: list[int] | None) -> tuple[int, int]:
    """`at` has the `_unit_positions`, unless the subject is ASCII."""
    return (span.start, span.stop) if at is None else (at[span.start], at[span.stop])


class _Pattern(NamedTuple):
    """A compiled regular expression.

    names: for each group, its name or "".
    """

    engine: "regress.Regex"
    names: list[str]


def _compiled(written: tuple[str, str]) -> _Pattern:
    source, flags = written
    try:
        import regress
    except ModuleNotFoundError:
        raise WebPPLError("regular expressions need regress: run `pip install regress`") from None
    text = _readable(source, flags)
    if "u" not in flags:
        text = re.sub(
            _ESCAPE, lambda e: chr(int(e[1], 16) + _STAND_IN_SHIFT) if e[1] else e[0], text
        )
    try:
        if not re.fullmatch("g?i?m?s?u?", flags):
            raise ValueError("the flags may be g, i, m, s and u")
        engine = regress.Regex(text, flags.replace("g", ""))
    except (regress.RegressError, ValueError) as error:
        raise WebPPLError(f"invalid regular expression /{source}/{flags}: {error}") from None
    names = [name for start, name in re.findall(_GROUP_START, source) if start]
    return _Pattern(engine, names)


def _match(found: "regress.Match", names: list[str], units: str, at: list[int] | None) -> Match:
    start, end = _ends(found.range(), at)
    match = Match(start, end, [code_points(units[start:end])])
    for name in names:
        group = None
        if (span := found.group(len(match.groups))) is not None:
            start, end = _ends(span, at)
            group = code_points(units[start:end])
        match.groups.append(group)
        if name:
            match.named = match.named or {}
            match.named[name] = group
    return match


def _matches(search: tuple[str, str, str, bool]) -> list[Match]:
    source, flags, text, every = search
    engine, names = _PATTERNS[source, flags]
    subject, units = _readable(text, flags), code_units(text)
    found = (engine.find_iter(subject) or []) if every else [engine.find(subject)]
    at = None if subject.isascii() else _unit_positions(subject)
    return [_match(each, names, units, at) for each in found if each is not None]


_PATTERNS = Recent(_compiled, 1000)
_MATCHES = Recent(_matches, 4000)  # a model tends to search the same few words again and again


class RegExp(Host):
    """A regular expression. Only `exec` under the flag `g`, and `matchAll`, go on from `lastIndex`.

    scan: the text of the last such `exec`, and all the matches in it.
    """

    __slots__ = ("flags", "is_global", "last_index", "scan", "source")

    def __init__(self, source: str, flags: str = "") -> None:
        self.source = source or "(?:)"
        self.flags = "".join(sorted(flags)) if len(flags) > 1 else flags
        self.is_global = bool(flags) and "g" in flags
        _PATTERNS[self.source, self.flags]  # which refuses an invalid one
        self.last_index = 0
        self.scan: tuple[str, list[Match]] | None = None

    def matches(self, text: str, every: bool = True) -> list[Match]:
        """Do not change them, since they are shared."""
        search = self.source, self.flags, text, every
        return _MATCHES[search] if len(text) <= SHORT else _matches(search)

    def first(self, text: str) -> Match | None:
        return found[0] if (found := self.matches(text, False)) else None

    def first_from(self, text: str, start: int) -> Match | None:
        """The engine cannot start in mid-text, so this looks among all the matches."""
        if self.scan is None or self.scan[0] != text:
            self.scan = text, self.matches(text)
        found = self.scan[1]
        at = bisect_left(found, start, key=lambda match: match.start)
        if at and found[at - 1].end > start:  # that match hides any that overlap it
            return self.skipping(text, start).first(text)
        return found[at] if at < len(found) else None

    def skipping(self, text: str, start: int) -> "RegExp":
        """One whose matches in that text start no earlier."""
        skipped = len(_readable(code_units(text)[:start], self.flags))
        return RegExp(f"(?<=[^]{{{skipped}}})(?:{self.source})", self.flags)

    def move_to(self, position: int) -> None:
        current().effect("moving a regular expression's lastIndex")
        self.last_index = position

    def rewind(self) -> None:
        """As `match` and `replace` do."""
        if self.is_global and self.last_index:
            self.move_to(0)

    def member(self, name: str) -> Value:
        if flag := {"global": "g", "ignoreCase": "i", "multiline": "m"}.get(name):
            return flag in self.flags
        if name == "lastIndex":
            return float(self.last_index)
        return {"source": self.source, "flags": self.flags}.get(name)

    def set_member(self, name: str, value: Value) -> None:
        if name != "lastIndex":
            raise NotImplementedError
        self.move_to(to_integer(value))

    def text(self) -> str:
        return f"/{self.source}/{self.flags}"

    def shown(self) -> str:
        return self.text()

    def key(self) -> Hashable:
        return b"RegExp", self.text()


def as_array(match: Match | None, text: str) -> Value:
    """What `exec` gives: the match and its groups, with `index`, `input` and `groups`; or null."""
    if match is None:
        return NULL
    named = match.named and match.named.copy()
    return with_properties(
        match.groups[:], {"index": float(match.start), "input": text, "groups": named}
    )


@native("RegExp")
def regexp(source: Value = None, flags: Value = None, *_: Value) -> RegExp:
    """A regular expression, as `/source/flags` makes."""
    if isinstance(source, RegExp):
        source, flags = source.source, source.flags if flags is None else flags
    return RegExp(
        "" if source is None else to_string(source), "" if flags is None else to_string(flags)
    )


@method(RegExp, "test", returns="boolean")
def test(expression: RegExp, text: Value = None, *_: Value) -> bool:
    """Whether the expression matches somewhere in a string."""
    return bool(expression.matches(to_string(text), False))


@method(RegExp, "exec")
def next_match(expression: RegExp, text: Value = None, *_: Value) -> Value:
    """The first match and its groups, or null. With the flag `g`, each call gives the next."""
    text = to_string(text)
    if not expression.is_global:
        return as_array(expression.first(text), text)
    match = expression.first_from(text, expression.last_index)
    expression.move_to(match.end if match else 0)
    return as_array(match, text)
