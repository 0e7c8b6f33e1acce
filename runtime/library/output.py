"""Printing."""

from pywebppl.runtime.registry import native
from pywebppl.runtime.run import current
from pywebppl.runtime.values.inspect import display_text
from pywebppl.runtime.values.types import Value


@native("console.log")
def log(*values: Value) -> None:
    """Prints its arguments on one line."""
    current().print(display_text(*values))


@native("display", "print")
def display(value: Value = None, *_: Value) -> None:
    """Prints a value."""
    current().print(display_text(value))
