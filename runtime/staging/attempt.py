"""Tries the staged path."""

from typing import Any


def attempt(*_: Any) -> Any:
    return None
