"""Choices that tell inference more: `sampleWithFactor` and `query`."""

from collections.abc import Callable
from math import inf
from typing import Any

from pywebppl.runtime.addresses import Address
from pywebppl.runtime.calls import Continuation, attach_cps, cps, expect_function
from pywebppl.runtime.distributions.base import Distribution, expect_distribution
from pywebppl.runtime.general.purity import MadeChoice, call_without_choices
from pywebppl.runtime.general.query import QUERY, Query
from pywebppl.runtime.general.stepper import State, pause
from pywebppl.runtime.library.probability import check_score, factor
from pywebppl.runtime.numeric.primitives import Number
from pywebppl.runtime.registry import define, method, native
from pywebppl.runtime.run import current
from pywebppl.runtime.values.convert import to_string
from pywebppl.runtime.values.types import Value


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
            score = call_without_choices(run, "", weigh, value) if prior > -inf else 0.0
            if run.world is not world:
                return None
            check_score(score)
            rows.append((value, prior + score))
    except MadeChoice:
        return None
    finally:
        run.world = world
    return _Weighed(rows)


@native("sampleWithFactor", weighs=True, samples=True)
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
    elif handler.weighs_ahead and (weighed := _weighed_ahead(dist, weigh)):
        return pause(k, a, weighed)

    def drawn(value: Value) -> Any:
        def weighed(score: Value) -> Any:
            factor(score)
            return k(value)

        return cps(weigh)(weighed, a[0], value)

    return pause(drawn, a, dist)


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
    run.handler.mark_boundary()
