"""The small functions of WebPPL's standard header."""

from typing import Any

from pywebppl.runtime.addresses import Address
from pywebppl.runtime.calls import (
    Calls,
    Continuation,
    Plan,
    Step,
    attach_cps,
    cps,
    expect_function,
    planned,
)
from pywebppl.runtime.errors import WebPPLError
from pywebppl.runtime.library.lists import items_of
from pywebppl.runtime.registry import lookup, native
from pywebppl.runtime.run import current
from pywebppl.runtime.values import operators
from pywebppl.runtime.values.convert import to_integer
from pywebppl.runtime.values.inspect import describe, display_text
from pywebppl.runtime.values.literals import join_objects, own_entries, record_of
from pywebppl.runtime.values.state import store_get, store_set
from pywebppl.runtime.values.types import Value


@native("error", "util.error", "util.jsthrow")
def error(message: Value = None, *_: Value) -> None:
    """Stops the program with a message."""
    raise WebPPLError("error() was called" if message is None else display_text(message))


@native("idF", parametric=True)
def identity(x: Value = None, *_: Value) -> Value:
    """Its argument."""
    return x


@native("constF", wraps="pure", parametric=True)
def constant(x: Value = None, *_: Value) -> Value:
    """A function that always gives `x`."""
    return lambda *_: x


@native("trueF", returns="boolean")
def always(*_: Value) -> bool:
    """Always true."""
    return True


@native("falseF", returns="boolean")
def never(*_: Value) -> bool:
    """Always false."""
    return False


@native("isEven", returns="boolean")
def is_even(x: Value = None, *_: Value) -> bool:
    """Whether `x % 2` is 0."""
    return operators.strict_eq(operators.mod(x, 2.0), 0.0)


@native("isOdd", returns="boolean")
def is_odd(x: Value = None, *_: Value) -> bool:
    """Whether `x % 2` is not 0."""
    return not is_even(x)


@native("compose")
def compose(f: Value = None, g: Value = None, *_: Value) -> Value:
    """The function that gives `f(g(x))`."""
    f, g = expect_function(f, "compose"), expect_function(g, "compose")

    def in_cps(k: Continuation, a: Address, x: Value = None, *_: Value) -> Step:
        return cps(g)(lambda y: cps(f)(k, a[1], y), a[0], x)

    return attach_cps(lambda x=None, *_: f(g(x)), in_cps)


@native("extend", fresh=True, parametric=True)
def extend(*objects: Value) -> Value:
    """A new object with the fields of all the arguments; later ones win."""
    return join_objects(*objects)


@native("mapObject", calls=0, fresh=True, parametric=True)
@planned
def map_object(f: Value = None, record: Value = None, *_: Value) -> Plan:
    """An object with the same keys, and `f(key, value)` for each value."""
    f = expect_function(f, "mapObject")
    names, values = own_entries(record)
    return Calls(f, (names, values), lambda new: record_of(names, new))


@native("webpplEval")
def evaluate(code: Value = None, *_: Value) -> Value:
    """The value of the WebPPL program in a string."""
    if type(code) is not str:
        raise WebPPLError(f"webpplEval needs a string, but got {describe(code)}")
    run = current()
    run.effect("webpplEval")
    assert run.compile
    return run.compile(code, "<webpplEval>")


def _urn(prefix: str, counts: list[Value], draw: Any) -> Value:
    """Keeps its counts in `globalStore`. `draw(counts)` gives a value and the count it adds to."""
    serial = operators.add(store_get(prefix + "index") or 0.0, 1.0)
    slot = operators.add(prefix, store_set(prefix + "index", serial))
    store_set(slot, counts)

    def next_value(*_: Value) -> Value:
        updated = list(store_get(slot))
        value, position = draw(updated)
        updated[position] = operators.add(updated[position], 1.0)
        store_set(slot, updated)
        return value

    return next_value


@native("makeBetaBernoulli")
def make_beta_bernoulli(counts: Value = None, *_: Value) -> Value:
    """A coin that learns from its own flips, starting from pseudo-counts `[heads, tails]`."""
    if len(items_of(counts, "makeBetaBernoulli")) != 2:
        raise WebPPLError(f"makeBetaBernoulli needs two counts, but got {describe(counts)}")

    def draw(now: list[Value]) -> tuple[Value, int]:
        heads = lookup("flip")(operators.div(now[0], operators.add(*now)))
        return heads, 0 if heads else 1

    return _urn("BB", counts, draw)


@native("makeDirichletDiscrete")
def make_dirichlet_discrete(counts: Value = None, *_: Value) -> Value:
    """A die that learns from its own rolls, starting from a pseudo-count for each side."""

    def draw(now: list[Value]) -> tuple[Value, int]:
        side = lookup("discrete")(now[:])
        return side, to_integer(side)

    return _urn("DD", items_of(counts, "makeDirichletDiscrete"), draw)
