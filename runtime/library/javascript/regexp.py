"""Regular expressions, on the ECMAScript engine regress. Positions count UTF-16 units."""

import re
from collections.abc import Hashable, Iterator
from functools import lru_cache
from typing import TYPE_CHECKING, NamedTuple

from pywebppl.runtime.errors import WebPPLError
from pywebppl.runtime.registry import method, native
from pywebppl.runtime.run import current
from pywebppl.runtime.values.convert import to_string
from pywebppl.runtime.values.properties import with_properties
from pywebppl.runtime.values.types import NULL, Host, Value, code_points, code_units

if TYPE_CHECKING:
    import regress

# The engine reads UTF-8, which has no surrogates. Characters for private use stand in for them.
_SURROGATE = r"[\ud800-\udfff]"
_STAND_IN_SHIFT = 0x800
_ESCAPE = r"(?s)\\u([dD][89a-fA-F][0-9a-fA-F]{2})|\\."
_GROUP_START = r"(?s)\\.|\[(?:\\.|[^]\\])*]|(\((?!\?)|\(\?<(?![=!])([^>]*))"


class Match(NamedTuple):
    """One match of a regular expression.

    groups: the whole match and then each group, None where that took no part.
    """

    start: int
    end: int
    groups: list[Value]
    named: dict[str, Value] | None = None


class _Pattern(NamedTuple):
    """A compiled regular expression.

    names: for each group, its name or "".
    """

    engine: "regress.Regex"
    names: list[str]


def _readable(text: str, flags: str) -> str:
    """With one character for each code point under the flag `u`, else for each unit."""
    if text.isascii():
        return text
    text = code_points(text) if "u" in flags else code_units(text)
    return re.sub(_SURROGATE, lambda unit: chr(ord(unit[0]) + _STAND_IN_SHIFT), text)


@lru_cache(256)
def _compiled(source: str, flags: str) -> _Pattern:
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
    return _Pattern(engine, [name for start, name in re.findall(_GROUP_START, source) if start])


@lru_cache(1024)
def _is_found(source: str, flags: str, text: str) -> bool:
    """A model tends to test the same few words again and again."""
    return _compiled(source, flags).engine.find(_readable(text, flags)) is not None


def _unit_positions(subject: str) -> list[int]:
    """For each offset into the subject's UTF-8, the position in its UTF-16."""
    positions, units = [], 0
    for character in subject:
        positions += [units] * len(character.encode())
        units += 1 if character <= "\uffff" else 2
    return [*positions, units]


class RegExp(Host):
    """A regular expression. Only `exec` under the flag `g` goes on from `lastIndex`.

    scan: the text of that `exec`, and the matches in it that are still to come.
    """

    __slots__ = ("flags", "last_index", "scan", "source")

    def __init__(self, source: str, flags: str = "") -> None:
        self.source, self.flags = source or "(?:)", "".join(sorted(flags)) if flags else ""
        self.last_index = 0
        self.scan: tuple[str, list[Match]] | None = None
        _compiled(self.source, self.flags)

    def matches(self, text: str, every: bool = True) -> Iterator[Match]:
        engine, names = _compiled(self.source, self.flags)
        subject, units = _readable(text, self.flags), code_units(text)
        found = (engine.find_iter(subject) or ()) if every else filter(None, [engine.find(subject)])
        at = range(len(subject) + 1) if subject.isascii() else _unit_positions(subject)
        for match in found:
            spans = map(match.group, range(len(names) + 1))
            groups = [span and code_points(units[at[span.start] : at[span.stop]]) for span in spans]
            named = {name: group for name, group in zip(names, groups[1:], strict=True) if name}
            whole = match.range()
            yield Match(at[whole.start], at[whole.stop], groups, named or None)

    def first(self, text: str) -> Match | None:
        return next(self.matches(text, every=False), None)

    def member(self, name: str) -> Value:
        if flag := {"global": "g", "ignoreCase": "i", "multiline": "m"}.get(name):
            return flag in self.flags
        if name == "lastIndex":
            return float(self.last_index)
        return {"source": self.source, "flags": self.flags}.get(name)

    def set_member(self, name: str, value: Value) -> None:
        """`lastIndex = 0` starts `exec` again."""
        if name != "lastIndex" or value != 0.0:
            raise NotImplementedError
        current().effect("moving a regular expression's lastIndex")
        self.scan, self.last_index = None, 0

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
    properties = {"index": float(match.start), "input": text, "groups": match.named}
    return with_properties(match.groups, properties)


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
    return _is_found(expression.source, expression.flags, to_string(text))


@method(RegExp, "exec")
def next_match(expression: RegExp, text: Value = None, *_: Value) -> Value:
    """The first match and its groups, or null. With the flag `g`, each call gives the next."""
    text = to_string(text)
    if "g" not in expression.flags:
        return as_array(expression.first(text), text)
    current().effect("moving a regular expression's lastIndex")
    if expression.scan is None or expression.scan[0] != text:
        expression.scan = text, list(expression.matches(text))[::-1]
    to_come = expression.scan[1]
    match = to_come.pop() if to_come else None
    expression.last_index = match.end if match else 0
    if match is None:
        expression.scan = None
    return as_array(match, text)
