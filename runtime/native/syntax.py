"""Parses Python, on any thread."""

import ast
from _thread import RLock

_TURN = RLock()


def parse(text: str) -> ast.Module:
    """In some Pythons, two threads inside `ast.parse` spoil each other's count of depth."""
    with _TURN:
        return ast.parse(text)
