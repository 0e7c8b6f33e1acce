"""The machine's types for what the support functions take and give."""

from collections.abc import Callable
from functools import cache

from pywebppl.runtime.native.kinds import BOOL, FLOAT, INT, Kind, Signature

POINTER, VOID = "ptr", "void"
_KINDS: dict[object, Kind] = {float: FLOAT, int: INT, bool: BOOL, None: VOID, "Status": "i32"}


def kind_of(annotation: object) -> Kind:
    return _KINDS.get(annotation, POINTER)


@cache
def signature_of(function: Callable[..., object]) -> Signature:
    kinds = {name: kind_of(annotation) for name, annotation in function.__annotations__.items()}
    return Signature(kinds.pop("return"), list(kinds.values()))
