"""Values as Church prints them."""

from pywebppl.runtime.library.church.pairs import Dotted
from pywebppl.runtime.values.convert import plain, to_string
from pywebppl.runtime.values.types import Value


def shown(value: Value, quote: str = "") -> str:
    """The text of a value. `quote` goes around each string."""
    value = plain(value)
    kind = type(value)
    if kind is list:
        return f"({' '.join([shown(item, quote) for item in value])})"
    if kind is Dotted:
        return f"{shown(value.items, quote)[:-1]} . {shown(value.tail, quote)})"
    if kind is dict:
        return "{" + ", ".join([f"{name}: {shown(x, quote)}" for name, x in value.items()]) + "}"
    if kind is bool:
        return "#t" if value else "#f"
    if kind is str:
        return f"{quote}{value}{quote}"
    return "#<procedure>" if callable(value) else to_string(value)


def described(value: Value) -> str:
    """A value for an error message: short, and with strings told from numbers."""
    text = shown(value, '"')
    return text if len(text) <= 60 else text[:57] + "..."
