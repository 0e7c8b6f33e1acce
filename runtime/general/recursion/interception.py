"""Makes the recursive calls of a model pause, as its choices do.

Emitted code reaches the CPS version of each function that it calls through three global names.
Those are rebound while the equations are written, so no other inference pays for this. Calls that
the library makes, as in `map`, go unseen; but every cycle has a call in the model's own code.
"""

from collections.abc import Hashable, Iterator
from contextlib import contextmanager
from functools import partial
from types import CellType, FunctionType
from typing import Any

from pywebppl.runtime.addresses import Address
from pywebppl.runtime.calls import Continuation, InCps, Step, cps
from pywebppl.runtime.compiled.watch import interpreting_models
from pywebppl.runtime.errors import PROGRAM, Position, current_position
from pywebppl.runtime.general.stepper import State
from pywebppl.runtime.values.members import find_method
from pywebppl.runtime.values.types import Function, Value

Recursive = dict[Hashable, Position | None]
"""The callees that are known to be recursive, each with a call that shows it.

A callee is the unique name of one of the model's functions, or the site of a call to the library.
"""


class Call(State):
    """An execution that waits for the result of a recursive call."""

    __slots__ = ("args", "callee", "function")
    function: Function
    args: tuple[Value, ...]
    callee: Hashable


class FoundRecursion(Exception):
    """A callee has turned out to be recursive, after its first call was followed as any other."""


class OpenCalls:
    """Takes the place of an address: the callees under way, and the site of the next call."""

    __slots__ = ("callees", "recursive", "site")

    def __init__(self, recursive: Recursive, callees: tuple[Hashable, ...] = (), site: int = 0):
        self.recursive, self.callees, self.site = recursive, callees, site

    def __getitem__(self, site: int) -> "OpenCalls":
        return OpenCalls(self.recursive, self.callees, site)


def _call(function: Function, k: Continuation, a: Address | OpenCalls, *args: Value) -> Step:
    if type(a) is not OpenCalls:  # it belongs to an inner Infer
        return cps(function)(k, a, *args)
    is_own = PROGRAM in getattr(function, "__globals__", ())
    callee = function.__code__.co_name if is_own else a.site
    if callee in a.recursive:
        call = Call()
        call.k, call.address, call.dist = k, a, None  # type: ignore[assignment]
        call.function, call.args, call.callee = function, args, callee
        return call
    if callee in a.callees:
        # The model's other functions on the cycle would multiply their paths if they were followed.
        between = [c for c in a.callees[a.callees.index(callee) :] if type(c) is str]
        a.recursive.update(dict.fromkeys([callee, *between], current_position()))
        raise FoundRecursion
    return cps(function)(k, OpenCalls(a.recursive, (*a.callees, callee)), *args)


def _cps(function: Function) -> InCps:
    if not callable(function):
        return cps(function)  # which says so
    return partial(_call, function)


def _cps_invoke(k: Continuation, a: Address, target: Value, name: str, *args: Value) -> Step:
    function, receiver = find_method(target, name)
    return _cps(function)(k, a, *receiver, *args)


def _getattr(target: Any, name: str, *default: Any) -> Any:
    """`getattr(f, "cps", None) or cps(f)` is the emitted short cut past `cps`."""
    return None if name == "cps" else getattr(target, name, *default)


def _namespace(model: Function) -> dict[str, Any]:
    """The globals of the emitted code that a model is, or that it wraps as `mem` does."""
    held: list[Any] = [model]
    for item in held:
        if type(item) is FunctionType:
            if PROGRAM in item.__globals__:
                return item.__globals__
            inner = [cell.cell_contents for cell in item.__closure__ or () if cell != CellType()]
            held += [value for value in inner if type(value) is FunctionType and value not in held]
    return {}


@contextmanager
def intercepting(model: Function) -> Iterator[None]:
    namespace = _namespace(model)
    hooks = {"cps": _cps, "cps_invoke": _cps_invoke, "getattr": _getattr}
    usual = {name: namespace[name] for name in hooks if name in namespace}
    namespace.update({name: hooks[name] for name in usual})
    try:
        with interpreting_models():  # machine code would not see the change
            yield
    finally:
        namespace.update(usual)
