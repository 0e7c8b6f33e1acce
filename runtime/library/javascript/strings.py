"""`String` and the methods of strings. Positions count UTF-16 units, as in JavaScript."""

import re
from collections.abc import Callable
from math import nan

from pywebppl.runtime.errors import WebPPLError
from pywebppl.runtime.library.javascript.objects import Prototype
from pywebppl.runtime.library.javascript.regexp import Match, RegExp, as_array, regexp
from pywebppl.runtime.recent import Recent
from pywebppl.runtime.registry import define, method, native
from pywebppl.runtime.values.convert import SPACE, to_integer, to_string
from pywebppl.runtime.values.inspect import describe
from pywebppl.runtime.values.pending import deferrable
from pywebppl.runtime.values.types import NULL, Value, code_points, code_units

MAX_LENGTH = 2**29

define("String.prototype", Prototype(""))


def _units(value: Value) -> str:
    return code_units(to_string(value))


def _clamped(position: Value, default: int = 0) -> int:
    whole = to_integer(position, default)
    return whole if whole > 0 else 0


def _size(value: Value, unit: int, user: str) -> int:
    if not 0 <= (count := to_integer(value)) * max(unit, 1) < MAX_LENGTH:
        raise WebPPLError(f"{user} cannot make a string with the count {describe(value)}")
    return count


@native("String", returns="string")
@deferrable
def string(value: Value = "", *_: Value) -> str:
    """The value as a string."""
    return to_string(value)


@native("String.fromCharCode", returns="string")
def from_char_code(*codes: Value) -> str:
    """The string with the given UTF-16 units."""
    return code_points("".join([chr(to_integer(code) % 0x10000) for code in codes]))


@method(str, "charAt", returns="string")
def char_at(text: str, position: Value = None, *_: Value) -> str:
    """The character at a position, or the empty string."""
    i = to_integer(position)
    return code_units(text)[i : i + 1] if i >= 0 else ""


@method(str, "at")
def at(text: str, position: Value = None, *_: Value) -> Value:
    """The character at a position, which counts from the end if negative."""
    units, i = code_units(text), to_integer(position)
    return units[i] if -len(units) <= i < len(units) else None


@method(str, "charCodeAt", returns="number")
def char_code_at(text: str, position: Value = None, *_: Value) -> float:
    """The UTF-16 unit at a position, or NaN."""
    return float(ord(unit)) if (unit := char_at(text, position)) else nan


@method(str, "codePointAt")
def code_point_at(text: str, position: Value = None, *_: Value) -> Value:
    """The code point that starts at a position."""
    i = to_integer(position)
    pair = code_points(code_units(text)[i : i + 2]) if i >= 0 else ""
    return float(ord(pair[0])) if pair else None


@method(str, "concat", returns="string")
def concat(text: str, *others: Value) -> str:
    """The string followed by the arguments."""
    return text + "".join(map(to_string, others))


@method(str, "slice", returns="string")
def slice_(text: str, start: Value = None, end: Value = None, *_: Value) -> str:
    """The part from `start` up to `end`; negative positions count from the end."""
    first, last = to_integer(start), to_integer(end, MAX_LENGTH)
    return text[first:last] if text.isascii() else code_points(code_units(text)[first:last])


@method(str, "substring", returns="string")
def substring(text: str, start: Value = None, end: Value = None, *_: Value) -> str:
    """The part between two positions, in either order."""
    a, b = _clamped(start), _clamped(end, MAX_LENGTH)
    return code_points(code_units(text)[a:b] if a < b else code_units(text)[b:a])


@method(str, "substr", returns="string")
def substr(text: str, start: Value = None, count: Value = None, *_: Value) -> str:
    """So many characters from `start`."""
    return code_points(code_units(text)[to_integer(start) :][: _clamped(count, MAX_LENGTH)])


@method(str, "indexOf", returns="number")
def index_of(text: str, part: Value = None, start: Value = None, *_: Value) -> float:
    """The first position of a part, or -1."""
    units = code_units(text)
    return float(units.find(_units(part), 0 if start is None else min(_clamped(start), len(units))))


@method(str, "lastIndexOf", returns="number")
def last_index_of(text: str, part: Value = None, start: Value = None, *_: Value) -> float:
    """The last position of a part, or -1."""
    wanted = _units(part)
    return float(code_units(text).rfind(wanted, 0, _clamped(start, MAX_LENGTH) + len(wanted)))


@method(str, "includes", returns="boolean")
def includes(text: str, part: Value = None, start: Value = None, *_: Value) -> bool:
    """Whether the string contains a part."""
    return index_of(text, part, start) >= 0.0


@method(str, "startsWith", returns="boolean")
def starts_with(text: str, part: Value = None, start: Value = None, *_: Value) -> bool:
    """Whether the string starts with a part."""
    return code_units(text)[_clamped(start) :].startswith(_units(part))


@method(str, "endsWith", returns="boolean")
def ends_with(text: str, part: Value = None, end: Value = None, *_: Value) -> bool:
    """Whether the string ends with a part."""
    return code_units(text)[: _clamped(end, MAX_LENGTH)].endswith(_units(part))


def _declare_change(names: str, doc: str, change: Callable[[str], str]) -> None:
    def changed(text: str, *_: Value) -> str:
        return change(text)

    changed.__doc__ = f"The string {doc}."
    method(str, *names.split(), returns="string")(changed)


_declare_change("toUpperCase toLocaleUpperCase", "in upper case", str.upper)
_declare_change("toLowerCase toLocaleLowerCase", "in lower case", str.lower)
_declare_change("trim", "without white space at its ends", lambda text: text.strip(SPACE))
_declare_change("trimStart trimLeft", "without leading space", lambda text: text.lstrip(SPACE))
_declare_change("trimEnd trimRight", "without trailing space", lambda text: text.rstrip(SPACE))


@method(str, "repeat", returns="string")
def repeat(text: str, count: Value = None, *_: Value) -> str:
    """The string so many times over."""
    return text * _size(count, len(text), "repeat")


def padding(size: int, filler: Value) -> str:
    units = " " if filler is None else _units(filler)
    if size <= 0 or not units:
        return ""
    return code_points((units * (_size(float(size), 1, "padding") // len(units) + 1))[:size])


@method(str, "padStart", returns="string")
def pad_start(text: str, length: Value = None, filler: Value = None, *_: Value) -> str:
    """The string, filled out at the front to a length."""
    return padding(to_integer(length) - len(code_units(text)), filler) + text


@method(str, "padEnd", returns="string")
def pad_end(text: str, length: Value = None, filler: Value = None, *_: Value) -> str:
    """The string, filled out at the end to a length."""
    return text + padding(to_integer(length) - len(code_units(text)), filler)


@method(str, "localeCompare", returns="number")
def locale_compare(text: str, other: Value = None, *_: Value) -> float:
    """-1, 0 or 1 in dictionary order: by letters, then accents, then lower case first."""
    from unicodedata import combining, normalize

    def rank(word: str) -> tuple[object, ...]:
        word = normalize("NFD", word)
        letters = [(c.isalpha(), c.isdigit(), c) for c in word.lower() if not combining(c)]
        return letters, word.lower(), word.swapcase()

    a, b = rank(text), rank(to_string(other))
    return float((a > b) - (a < b))


@method(str, "split", fresh=True)
def split(text: str, separator: Value = None, limit: Value = None, *_: Value) -> Value:
    """The parts between the occurrences of a string or regular expression."""
    parts: list[Value]
    if isinstance(separator, RegExp):
        parts = _split_at(separator, text)
    elif separator is None:
        parts = [text]
    else:
        mark = to_string(separator)
        parts = text.split(mark) if mark else list(code_units(text))
    return parts if limit is None else parts[: to_integer(limit) % 2**32]


def _split_at(separator: RegExp, text: str) -> list[Value]:
    if not text:
        return [] if separator.first(text) else [text]
    units, parts, start = code_units(text), [], 0
    for match in separator.matches(text):
        if match.end > start and match.start < len(units):
            parts += [code_points(units[start : match.start]), *match.groups[1:]]
            start = match.end
    return [*parts, code_points(units[start:])]


@method(str, "match")
def match_(text: str, pattern: Value = None, *_: Value) -> Value:
    """The first match and its groups, or with the flag `g` all matches; null if there is none."""
    expression = pattern if isinstance(pattern, RegExp) else regexp(pattern)
    if not expression.is_global:
        return as_array(expression.first(text), text)
    expression.rewind()
    return [match.groups[0] for match in expression.matches(text)] or NULL


@method(str, "matchAll", fresh=True)
def match_all(text: str, pattern: Value = None, *_: Value) -> Value:
    """An array of every match with its groups."""
    start = pattern.last_index if isinstance(pattern, RegExp) else 0
    if start > len(code_units(text)):
        return []
    expression = pattern.skipping(text, start) if start > 0 else regexp(pattern)
    return [as_array(match, text) for match in expression.matches(text)]


@method(str, "search", returns="number")
def search(text: str, pattern: Value = None, *_: Value) -> float:
    """The position of the first match, or -1."""
    match = regexp(pattern).first(text)
    return float(match.start) if match else -1.0


_TEMPLATES = Recent(re.compile(r"\$([$&`']|[0-9][0-9]?|<\w*>)").split, 256)
"""A replacement as its plain parts, with the code of each `$` between two of them."""


def _part(code: str, match: Match, units: str) -> str:
    if code[0] == "<":
        return (match.named.get(code[1:-1]) or "") if match.named else "$" + code
    if not code.isdigit():
        before, after = units[: match.start], units[match.end :]
        return {"$": "$", "&": units[match.start : match.end], "`": before, "'": after}[code]
    count = len(match.groups) - 1
    number, rest = (int(code), "") if int(code) <= count else (int(code[0]), code[1:])
    return (match.groups[number] or "") + rest if 1 <= number <= count else "$" + code


def _filled(template: str, match: Match, units: str) -> str:
    if "$" not in template:
        return template
    parts = _TEMPLATES[template]
    return "".join([_part(x, match, units) if i % 2 else x for i, x in enumerate(parts)])


def _replaced(text: str, pattern: Value, new: Value, every: bool) -> str:
    if type(pattern) is type(new) is str and "$" not in new and text.isascii() and new.isascii():
        return text.replace(pattern, new, -1 if every else 1)
    units = code_units(text)
    if isinstance(pattern, RegExp):
        pattern.rewind()
        matches = pattern.matches(text, pattern.is_global)
    else:
        found = list(re.finditer(re.escape(_units(pattern)), units))[: None if every else 1]
        matches = [Match(*place.span(), [code_points(place[0])]) for place in found]
    if not matches:
        return text
    parts, start = [], 0
    for match in matches:
        if callable(new):
            named = [match.named.copy()] if match.named else []
            replacement = to_string(new(*match.groups, float(match.start), text, *named))
        else:
            replacement = _filled(to_string(new), match, units)
        parts += [units[start : match.start], replacement]
        start = match.end
    return code_points("".join(parts) + units[start:])


@method(str, "replace", returns="string")
def replace(text: str, pattern: Value = None, new: Value = None, *_: Value) -> str:
    """Replaces the first match, or all with the flag `g`, by a string or a function's result."""
    return _replaced(text, pattern, new, False)


@method(str, "replaceAll", returns="string")
def replace_all(text: str, pattern: Value = None, new: Value = None, *_: Value) -> str:
    """Replaces every match by a string or a function's result."""
    if isinstance(pattern, RegExp) and not pattern.is_global:
        raise WebPPLError(f"replaceAll needs the flag g, which {pattern.text()} does not have")
    return _replaced(text, pattern, new, True)
