"""Every name that emitted code uses, apart from the library's. It sees no other builtins."""

# ruff: noqa: F401
from builtins import AttributeError, bool, dict, float, getattr, len, list, str, type  # noqa: UP029
from functools import partial

from pywebppl.runtime.calls import attach_cps, cps, cps_invoke, unpaused
from pywebppl.runtime.values.convert import to_number, to_string, truthy, type_of
from pywebppl.runtime.values.literals import join_arrays, join_objects, one_field, spread
from pywebppl.runtime.values.members import get, index, invoke, length, method_of
from pywebppl.runtime.values.operators import (
    PRIMITIVE,
    add,
    bit_and,
    bit_not,
    bit_or,
    bit_xor,
    div,
    eq,
    ge,
    gt,
    has_key,
    le,
    lt,
    mod,
    mul,
    ne,
    neg,
    not_,
    power,
    shift_left,
    shift_right,
    shift_right_unsigned,
    strict_eq,
    strict_ne,
    sub,
)
from pywebppl.runtime.values.state import bind_late, on_fresh, store_all, store_get, store_set
from pywebppl.runtime.values.types import NULL, PLAIN

__all__ = [name for name in dir() if not name.startswith("_")]
