"""Prints values as Node does."""

from pywebppl.runtime.values.convert import to_string
from pywebppl.runtime.values.types import Value


def inspect(value: Value) -> str:
    return to_string(value)


def display_text(*values: Value) -> str:
    """What `console.log(...values)` prints."""
    return " ".join(value if type(value) is str else inspect(value) for value in values)


def describe(value: Value) -> str:
    """A value on one short line, for an error message."""
    return inspect(value)
