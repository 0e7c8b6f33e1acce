"""JSON text."""

from pywebppl.runtime.values.convert import to_string
from pywebppl.runtime.values.types import Value


def serialize(value: Value) -> str:
    """`util.serialize`: JSON with the infinities as strings. It labels a marginal's rows."""
    return to_string(value)
