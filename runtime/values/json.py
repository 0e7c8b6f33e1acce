"""JSON text."""

import re
from collections.abc import Callable
from functools import cache
from math import inf
from typing import Any

from pywebppl.runtime.errors import WebPPLError
from pywebppl.runtime.numeric.primitives import Symbolic
from pywebppl.runtime.recent import Recent
from pywebppl.runtime.values.convert import number_text
from pywebppl.runtime.values.keys import snapshot
from pywebppl.runtime.values.types import NULL, Host, Value, call_on, code_points, own_keys

Replacer = Callable[[str, Value], Value]
MAX_DEPTH = 20_000
_ESCAPES = {"\b": "b", "\t": "t", "\n": "n", "\f": "f", "\r": "r", '"': '"', "\\": "\\"}


def quote(text: str) -> str:
    if text.isprintable() and '"' not in text and "\\" not in text:
        return '"' + text + '"'
    escaped = re.sub(
        '[\0-\x1f"\\\\\ud800-\udfff]',
        lambda match: "\\" + _ESCAPES.get(match[0], f"u{ord(match[0]):04x}"),
        code_points(text),
    )
    return f'"{escaped}"'


_QUOTED, SHORT = Recent(quote), 40


class Writer:
    """`names` limits and orders the properties written; `infinities` writes those as strings."""

    __slots__ = ("indent", "infinities", "names", "replacer")

    def __init__(
        self,
        indent: str = "",
        replacer: Replacer | None = None,
        names: list[str] | None = None,
        infinities: bool = False,
    ) -> None:
        self.indent, self.replacer = indent, replacer
        self.names, self.infinities = names, infinities

    def write(self, value: Value, name: str | int = "", depth: int = 0) -> str | None:
        """None for a value that JSON leaves out."""
        if self.replacer:
            value = self.replacer(str(name), _jsonable(value))
        kind = type(value)
        if kind is str:
            return _QUOTED[value] if len(value) <= SHORT else quote(value)
        if kind is float:
            if value - value == 0.0:
                return number_text(value)
            return f'"{number_text(value)}"' if self.infinities and value == value else "null"
        if kind is bool:
            return "true" if value else "false"
        if value is NULL:
            return "null"
        if kind is not list and (kind is not dict or "toJSON" in value):
            if (other := _jsonable(value)) is not value:
                return self.write(other, name, depth)
            if kind is not dict:
                return None
        if depth > MAX_DEPTH:
            raise WebPPLError(
                f"JSON cannot hold a value that contains itself, or is over {MAX_DEPTH:,} deep"
            )
        depth += 1
        if kind is list:
            ends, parts = "[]", []
            for i, item in enumerate(value):
                parts.append(self.write(item, i, depth) or "null")
        else:
            ends, colon = "{}", ": " if self.indent else ":"
            parts = [
                _QUOTED[field] + colon + text
                for field in (own_keys(value) if self.names is None else self.names)
                if (text := self.write(value.get(field), field, depth))
            ]
        if not (self.indent and parts):
            return ends[0] + ",".join(parts) + ends[1]
        outer = "\n" + self.indent * (depth - 1)
        inner = outer + self.indent
        return ends[0] + inner + f",{inner}".join(parts) + outer + ends[1]


def _jsonable(value: Value) -> Value:
    if type(value) is dict:
        own = value.get("toJSON")
        return call_on(own, value) if callable(own) else value
    if isinstance(value, Host):
        return value.as_json()
    return value.concrete() if isinstance(value, Symbolic) else value


stringify = Writer().write
_with_infinities = Writer(infinities=True).write


def serialize(value: Value) -> str:
    """`util.serialize`: JSON with the infinities as strings. It labels a marginal's rows."""
    return _with_infinities(value) or "undefined"


@cache
def _decoder() -> Callable[[str], Value]:
    import json

    return json.JSONDecoder(parse_int=float, parse_constant=_refuse).decode


def _refuse(word: str) -> None:
    raise LookupError(word)


def _invalid(text: str, error: Any) -> WebPPLError:
    from json import JSONDecodeError

    if isinstance(error, LookupError):
        error = JSONDecodeError(f"{error} is not allowed", text, text.find(str(error)))
    elif text.startswith("\ufeff"):
        error = JSONDecodeError("Unexpected UTF-8 BOM (decode using utf-8-sig)", text, 0)
    start = text if len(text) <= 40 else text[:37] + "..."
    return WebPPLError(
        f"{start!r} is not valid JSON: {error.msg} (line {error.lineno}, column {error.colno})"
    ).known_as("SyntaxError")


def _revived(name: str, value: Value, reviver: Replacer | None) -> Value:
    if type(value) is list:
        value = [_revived(str(i), item, reviver) for i, item in enumerate(value)]
    elif type(value) is dict:
        fields = [(field, _revived(field, item, reviver)) for field, item in value.items()]
        value = {field: item for field, item in fields if item is not None}
    elif value is None:
        value = NULL
    return reviver(name, value) if reviver else value


def _parsed(text: str, reviver: Replacer | None = None) -> Value:
    try:
        parsed = _decoder()(text)
    except (ValueError, LookupError) as error:
        raise _invalid(text, error) from None
    return _revived("", parsed, reviver) if reviver or "null" in text else parsed


_STATES, LONGEST_STATE = Recent(_parsed), 200  # a model keeps parsing the names of its states


def parse(text: str, reviver: Replacer | None = None) -> Value:
    is_state = reviver is None and len(text) <= LONGEST_STATE
    return snapshot(_STATES[text]) if is_state else _parsed(text, reviver)


def deserialize(text: str) -> Value:
    """Undoes `serialize`."""
    if "Infinity" not in text and "\\" not in text:
        return parse(text)
    infinities = {"Infinity": inf, "-Infinity": -inf}
    return parse(text, lambda _, x: infinities.get(x, x) if type(x) is str else x)
