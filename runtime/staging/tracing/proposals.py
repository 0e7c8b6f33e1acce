"""Choices as the Markov chain kernels need them: with a drift kernel, or in unconstrained space."""

from math import inf
from typing import Any

from pywebppl.runtime.distributions.transforms import constrain, unconstrain
from pywebppl.runtime.errors import Unstageable
from pywebppl.runtime.numeric.primitives import where
from pywebppl.runtime.staging.graph.nodes import as_node
from pywebppl.runtime.staging.tracing.calls import call
from pywebppl.runtime.staging.tracing.draws import (
    Choice,
    GraphNoise,
    draw,
    each_family,
    is_tabular,
    numbers_in,
    shaped_like,
)
from pywebppl.runtime.staging.tracing.picks import Pick, number_kind
from pywebppl.runtime.staging.tracing.scores import merged, score
from pywebppl.runtime.staging.tracing.stage import stage
from pywebppl.runtime.values.types import Value


def choose_with_drift(dist: Value, options: Value) -> Value:
    kernel = options and options.get("driftKernel")

    def choose(usable: Value) -> Value:
        choice = draw(usable)
        is_listed = len(choice.leaves) == 1 and choice.leaves[0].size > 0
        choice.dist = usable
        choice.is_finite = is_listed and (is_tabular(usable) or usable.finite)
        if kernel is not None and choice.leaves:
            if is_tabular(usable):
                raise Unstageable("a choice among arbitrary values has a drift kernel")
            _add_drift(choice, kernel)
        return choice.value

    return each_family(dist, choose)


def _add_drift(choice: Choice, kernel: Value) -> None:
    staging = stage()
    noise: Any = GraphNoise(staging.graph)
    previous = [staging.graph.leaf(leaf.boolean) for leaf in choice.leaves]
    now, before = [shaped_like(choice.value, leaves[:]) for leaves in (choice.leaves, previous)]

    def proposal(value: Value) -> Value:
        dist = call(kernel, value)
        dist = merged(dist) if type(dist) is Pick else dist
        if is_tabular(dist) or dist.gives is None:
            raise Unstageable("a drift kernel chooses among arbitrary values")
        return dist

    def build() -> tuple[list[Value], Value]:
        back = proposal(now)
        return numbers_in(back.draw(noise)), score(back, before) - score(proposal(before), now)

    (draws, ratio), failure = staging.aside(build)
    if len(draws) != len(previous):
        raise Unstageable("a drift kernel proposes values of another shape")
    choice.drift = previous, draws, as_node(ratio) + failure


def choose_unconstrained(dist: Value, options: Value) -> Value:
    def choose(usable: Value) -> Value:
        if is_tabular(usable) or not usable.continuous:
            return choose_with_drift(usable, options)
        graph = stage().graph
        noise: Any = GraphNoise(graph)
        draws = list(map(as_node, unconstrain(usable, usable.draw(noise))))
        leaves = [graph.leaf() for _ in draws]
        value, jacobian = constrain(usable, list(leaves))
        prior = usable.density(value) + jacobian
        if number_kind(value) and (bounds := usable.bounds()):  # rounding may reach a bound
            prior = where(as_node((value > bounds[0]) & (value < bounds[1])), prior, -inf)
        choice = Choice(value, leaves, draws, where(prior < inf, prior, -inf))
        choice.continuous, choice.jacobian, choice.dist = True, jacobian, usable
        return value

    return each_family(dist, choose)


def choose_to_sum(dist: Value, options: Value) -> Value:
    """The same, and tells the graph once it has a choice that may be summed out."""
    staging, known = stage(), len(stage().scope.events)
    value = choose_unconstrained(dist, None if is_tabular(dist) else options)  # needs no drift
    if any([type(new) is Choice and new.is_finite for _, new in staging.scope.events[known:]]):
        staging.graph.has_summable_leaves = True
    return value
