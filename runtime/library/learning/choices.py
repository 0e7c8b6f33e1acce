"""Choices that tell inference more: drift kernels, `sampleWithFactor` and `query`."""

from collections.abc import Callable
from math import inf
from typing import Any

from pywebppl.runtime.calls import Address, Continuation, attach_cps, cps, expect_function
from pywebppl.runtime.distributions.base import Distribution, expect_distribution
from pywebppl.runtime.inference.options import within
from pywebppl.runtime.inference.query import QUERY, Query
from pywebppl.runtime.inference.sealed import MadeChoice, sealed_call
from pywebppl.runtime.inference.stepper import State
from pywebppl.runtime.library.probability import check_score, chooser, factor
from pywebppl.runtime.numeric.primitives import Number, Symbolic, maximum, minimum
from pywebppl.runtime.registry import define, lookup, method, native
from pywebppl.runtime.run import current
from pywebppl.runtime.values.convert import to_string
from pywebppl.runtime.values.types import Value


def _drifting(
    family: str, given: Value, option: str, kernel: Callable[[Any, Value, Value], Distribution]
) -> tuple[Distribution, Value]:
    spread = None
    if type(given) is dict:
        given = given.copy()
        spread = given.pop(option, None)
    if spread is not None and not isinstance(spread, Symbolic):
        within(0.0, above=True)(option, spread)
    dist = lookup(family)(given)
    return dist, {"driftKernel": lambda old=None, *_: kernel(dist, old, spread)}


@native("gaussianDrift", samples=True, returns="number")
@chooser
def gaussian_drift(given: Value = None, *_: Value) -> tuple[Distribution, Value]:
    """`gaussian({mu, sigma})`, which MH changes by a Gaussian step of `width`, or 0.7 `sigma`."""

    def kernel(dist: Any, old: Number, width: Number) -> Distribution:
        return type(dist)(old, 0.7 * dist.sigma if width is None else width)  # type: ignore[no-any-return]

    return _drifting("Gaussian", given, "width", kernel)


@native("uniformDrift", samples=True, returns="number")
@chooser
def uniform_drift(given: Value = None, *_: Value) -> tuple[Distribution, Value]:
    """`uniform({a, b})`, which MH changes by at most `width`, or 0.1."""

    def kernel(dist: Any, old: Number, width: Number) -> Distribution:
        width = 0.1 if width is None else width
        return type(dist)(maximum(dist.a, old - width), minimum(dist.b, old + width))  # type: ignore[no-any-return]

    return _drifting("Uniform", given, "width", kernel)


@native("dirichletDrift", samples=True)
@chooser
def dirichlet_drift(given: Value = None, *_: Value) -> tuple[Distribution, Value]:
    """`dirichlet({alpha})`, with proposals from the old value times `concentration`, or 10."""

    def kernel(dist: Any, old: Value, concentration: Number) -> Distribution:
        return type(dist)(lookup("T.mul")(old, 10.0 if concentration is None else concentration))  # type: ignore[no-any-return]

    return _drifting("Dirichlet", given, "concentration", kernel)


class _Weighed(Distribution):
    """A finite choice with its factor already added, which only enumeration can use."""

    finite = True

    def __init__(self, rows: list[tuple[Value, Number]]) -> None:
        self.rows = rows

    def outcomes(self) -> list[tuple[Value, Number]]:
        return self.rows


def _weighed_ahead(dist: Distribution, weigh: Callable[..., Value]) -> _Weighed | None:
    """None if weighing a value does more than give a number."""
    run, rows = current(), []
    world = run.world
    world.frozen = True
    try:
        for value, prior in dist.outcomes():
            score = sealed_call(run, "", weigh, value) if prior > -inf else 0.0
            if run.world is not world:
                return None
            check_score(score)
            rows.append((value, prior + score))
    except MadeChoice:
        return None
    finally:
        run.world = world
    return _Weighed(rows)


@native("sampleWithFactor", samples=True)
def sample_with_factor(dist: Value = None, weigh: Value = None, *_: Value) -> Value:
    """A draw `x`, then `factor(weigh(x))`; enumeration knows the factor before it picks a path."""
    expect_function(weigh, "sampleWithFactor")
    value = current().handler.sample(expect_distribution(dist, "sampleWithFactor"), None)
    factor(weigh(value))
    return value


def _sample_with_factor_cps(
    k: Continuation, a: Address, dist: Value = None, weigh: Value = None, *_: Value
) -> State:
    expect_function(weigh, "sampleWithFactor")
    handler = current().handler
    if not expect_distribution(dist, "sampleWithFactor").finite:
        handler.meet_infinite(dist)
    elif getattr(handler, "weighs_ahead", False) and (weighed := _weighed_ahead(dist, weigh)):
        return State(k, a, weighed)

    def drawn(value: Value) -> Any:
        def weighed(score: Value) -> Any:
            factor(score)
            return k(value)

        return cps(weigh)(weighed, a[0], value)

    return State(drawn, a, dist)


attach_cps(sample_with_factor, _sample_with_factor_cps)


@native("query.add")
def query_add(name: Value = None, value: Value = None, *_: Value) -> None:
    """Records a value in the table that a model gives by returning `query`."""
    QUERY.add(to_string(name), value)


define("query", QUERY)
method(Query, "add")(lambda _, *args: query_add(*args)).__doc__ = query_add.__doc__


@native("setProposalBoundary")
def set_proposal_boundary(*_: Value) -> None:
    """Keeps the rejuvenation of SMC from changing the choices made so far."""
    run = current()
    run.effect("setProposalBoundary")
    if mark := getattr(run.handler, "mark_boundary", None):
        mark()
