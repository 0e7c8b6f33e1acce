"""WebPPL's list functions."""

from pywebppl.runtime.calls import Calls, Fold, Plan, Search, expect_function, planned
from pywebppl.runtime.errors import WebPPLError
from pywebppl.runtime.registry import native
from pywebppl.runtime.values.inspect import describe
from pywebppl.runtime.values.types import Value


def items_of(value: Value, user: str) -> list[Value]:
    if type(value) is list:
        return value
    if type(value) is str:
        return list(value)
    hint = "For the fields of an object, use mapObject." if type(value) is dict else None
    raise WebPPLError(f"{user} needs an array, but got {describe(value)}", hint)


@native("map", calls=0, fresh=True, moves=True)
@planned
def map_(f: Value = None, xs: Value = None, *_: Value) -> Plan:
    """The results of `f` on each element."""
    return Calls(expect_function(f, "map"), items_of(xs, "map"))


@native("reduce", calls=0, moves=True)
@planned
def reduce(f: Value = None, start: Value = None, xs: Value = None, *_: Value) -> Plan:
    """Folds `f(x, total)` over the array, from its last element to its first."""
    items = items_of(xs, "reduce")
    return Fold(
        expect_function(f, "reduce"), start, len(items), lambda total, i: (items[~i], total)
    )


@native("all", calls=0, moves=True)
@planned
def all_(f: Value = None, xs: Value = None, *_: Value) -> Plan:
    """Whether `f` holds of every element, tried from the last to the first."""
    items = items_of(xs, "all")[::-1]
    return Search(expect_function(f, "all"), items, until=False, finish=lambda _, result: result)


@native("apply", calls=0, moves=True)
@planned
def apply(f: Value = None, args: Value = None, *_: Value) -> Plan:
    """Calls `f` with the elements of an array as its arguments."""
    columns = [[arg] for arg in items_of(args, "apply")]
    return Calls(expect_function(f, "apply"), *columns, finish=lambda results: results[0])
