"""Church's strings, which are also its symbols."""

import re

from pywebppl.runtime.library.church.declare import a_count, a_number, a_string, builtin
from pywebppl.runtime.values.convert import DECIMAL, to_string
from pywebppl.runtime.values.types import Value


@builtin("string-append", returns="string")
def string_append(*parts: Value) -> str:
    """Several strings in one."""
    return "".join([a_string(part, "string-append") for part in parts])


@builtin("string-split", "regexp-split")
def string_split(text: Value = None, separator: Value = None, *_: Value) -> Value:
    """The parts of a string between the occurrences of another, which is taken literally."""
    text, separator = a_string(text, "string-split"), a_string(separator, "string-split")
    return text.split(separator) if separator else list(text)


@builtin("string-slice", returns="string")
def string_slice(text: Value = None, start: Value = None, end: Value = None, *_: Value) -> str:
    """The part of a string from one position up to another, or to its end."""
    stop = None if end is None else a_count(end, "string-slice")
    return a_string(text, "string-slice")[a_count(start, "string-slice") : stop]


@builtin("string-length", returns="number")
def string_length(text: Value = None, *_: Value) -> float:
    """How many characters a string has."""
    return float(len(a_string(text, "string-length")))


@builtin("string->symbol", "symbol->string", returns="string")
def as_symbol(text: Value = None, *_: Value) -> str:
    """Its argument, since symbols are strings."""
    return a_string(text, "string->symbol or symbol->string")


@builtin("string->number")
def string_to_number(text: Value = None, *_: Value) -> Value:
    """The number that a string starts with, or `#f`."""
    found = re.match(DECIMAL, a_string(text, "string->number").strip())
    return float(found[0]) if found else False


@builtin("number->string", returns="string")
def number_to_string(x: Value = None, *_: Value) -> str:
    """A number's text."""
    return to_string(a_number(x, "number->string"))


@builtin("stringify", returns="string")
def stringify(x: Value = None, *_: Value) -> str:
    """Any value's text, as JavaScript gives it."""
    return to_string(x)
