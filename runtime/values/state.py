"""The few ways in which emitted code reads and changes state."""

from collections.abc import Callable
from types import FunctionType

from pywebppl.runtime.run import current
from pywebppl.runtime.values.convert import to_string
from pywebppl.runtime.values.members import invoke
from pywebppl.runtime.values.types import Value

STORE = 0
"""The serial of `globalStore`, which is older than any `mem`."""


def store_get(key: Value) -> Value:
    return current().read(STORE).store.get(to_string(key))


def store_set(key: Value, value: Value) -> Value:
    current().write(STORE).store[to_string(key)] = value
    return value


def store_all() -> Value:
    return current().read(STORE).store.copy()


def on_fresh(function: str | Callable[..., Value], target: Value, *args: Value) -> Value:
    """Calls a mutating function, or the method of that name, on an object that nothing else holds.

    It works on a copy, since paths that fork after the object was made all get the same one.
    """
    run = current()
    if type(target) is list or type(target) is dict:
        run.fresh = target = target.copy()
    try:
        if isinstance(function, str):
            return invoke(target, function, *args)
        return function(target, *args)
    finally:
        run.fresh = None


def bind_late(reader: FunctionType, value: Value) -> None:
    """Fills the cell of the variable that `reader` captures, for the present path only."""
    assert reader.__closure__
    cell = reader.__closure__[0]
    current().handler.before_mutation(cell)
    cell.cell_contents = value
