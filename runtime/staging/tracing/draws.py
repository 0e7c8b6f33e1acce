"""Choices under a sampling method. Each is some leaves of the graph, with a way to draw them."""

from collections.abc import Callable, Sequence
from itertools import accumulate
from typing import Any

from pywebppl.runtime import costs
from pywebppl.runtime.distributions.base import expect_distribution
from pywebppl.runtime.distributions.tables import Table
from pywebppl.runtime.errors import Unstageable
from pywebppl.runtime.numeric.primitives import Number, exp, minimum, number, where
from pywebppl.runtime.staging.graph.nodes import Graph, Node, as_node, is_boolean
from pywebppl.runtime.staging.tracing.picks import Pick, finite, number_kind
from pywebppl.runtime.staging.tracing.scores import merged, possible_values, score
from pywebppl.runtime.staging.tracing.stage import stage
from pywebppl.runtime.staging.tracing.structure import Opaque, is_concrete, taken_apart
from pywebppl.runtime.values.types import Value


class GraphNoise:
    """Stands in for `Noise`: each draw is a node."""

    def __init__(self, graph: Graph) -> None:
        self.graph = graph

    def __getattr__(self, kind: str) -> Any:
        return lambda *args: self.graph.noise(kind, *args)

    def index(self, weights: Sequence[Number], total: Number) -> Number:
        graph, ends = self.graph, list(accumulate(map(as_node, weights)))[:-1]
        point = graph.noise("uniform") * total
        if len(ends) < 8 or Node in map(type, ends):
            return sum([number(point >= end) for end in ends], 0.0)
        found: Number = 0.0
        for power in reversed(range(len(ends).bit_length())):  # a binary search
            candidate = minimum(found + 2.0**power, float(len(ends)))
            end = graph.select(graph.index(candidate - 1.0, len(ends)), ends)
            found = where(point >= end, candidate, found)
        return found


class Choice:
    """A sample site of a staged model.

    value: what the model gets. It is made of `leaves`, for which `draws` draws from the prior.
    prior: the log density of the value.
    guard, position: where the choice is made, and how many terms of the score come before it.
    """

    def __init__(
        self, value: Value, leaves: list[Node], draws: list[Number], prior: Number
    ) -> None:
        staging = stage()
        self.value, self.leaves, self.draws, self.prior = value, leaves, draws, as_node(prior)
        self.guard, self.position = staging.guard, len(staging.scope.terms)
        self.continuous, self.movable = False, True
        self.is_finite = False  # its one leaf takes the values below its size, and no others
        self.dist: Value = None  # kept only for a Markov chain
        self.jacobian: Number = 0.0  # the part of `prior` that a change of variables added
        self.drift: tuple[list[Node], list[Number], Number] | None = None
        staging.scope.events.append((self.guard, self))


def numbers_in(value: Value) -> list[Number]:
    """The numbers of a drawn number, array or tensor."""
    if number_kind(value):
        return [as_node(value)]
    return [x for part in taken_apart(value)[0] for x in numbers_in(part)]


def shaped_like(value: Value, numbers: list[Number]) -> Value:
    """Undoes `numbers_in`, using `numbers` up."""
    if number_kind(value):
        return finite(numbers.pop(0)) if is_boolean(numbers[0]) else numbers.pop(0)
    parts, rebuild = taken_apart(value)
    return rebuild(*[shaped_like(part, numbers) for part in parts])


def is_tabular(dist: Value) -> bool:
    return type(dist) is Pick or isinstance(dist, (Table, Opaque))


def each_family(dist: Value, choose: Callable[[Value], Value]) -> Value:
    """Calls `choose` with one distribution or a pick of finite ones, case by case if need be."""
    if type(dist) is not Pick or type(dist := merged(dist)) is not Pick:
        return choose(expect_distribution(dist, "sample"))
    if all([expect_distribution(option, "sample").finite for option in dist.options()]):
        return choose(dist)
    return stage().cases(choose, [dist])


def draw(dist: Value, stand_in: Callable[[Number], Node] | None = None) -> Choice:
    """`stand_in` gives the node that stands for a drawn number; by default a new leaf."""
    graph = stage().graph
    stand_in = stand_in or (lambda drawn: graph.leaf(is_boolean(drawn)))
    noise: Any = GraphNoise(graph)
    if is_tabular(dist):
        values = possible_values(dist)
        if isinstance(dist, Table):
            weights = [w for w in dist.rows()[1] if not is_concrete(dist) or w]
        else:
            weights = [exp(as_node(score(dist, value))) for value in values]
        drawn = noise.index(weights, 1.0)
        leaf = stand_in(drawn)
        leaf.size = len(values)
        value = Pick((leaf,), values) if len(values) > 1 else values[0]
        return Choice(value, [leaf], [drawn], score(dist, value))
    if dist.gives is None:
        if not dist.finite or len(dist.support()) != 1:
            raise Unstageable(f"{dist.name} has no staged sampler")
        return Choice(dist.support()[0], [], [], 0.0)
    drawn = dist.draw(noise)
    draws = numbers_in(drawn)
    leaves = list(map(stand_in, draws))
    value = shaped_like(drawn, leaves[:])
    choice = Choice(value, leaves, draws, dist.density(leaves[0] if number_kind(value) else value))
    choice.continuous = dist.continuous
    if dist.finite and dist.gives is float and (size := _count_of_values(dist)):
        leaves[0].size = size
        choice.value = finite(leaves[0]) if 1 < size <= costs.NUMERIC_TABLE else leaves[0]
    return choice


def _count_of_values(dist: Value) -> int:
    """The size of a support that is 0, 1, 2 and so on, if that is known and not huge; else 0."""
    if any([type(x) is Node or (type(x) is float and x > 1e5) for x in [getattr(dist, "n", 0.0)]]):
        return 0
    support = dist.support()
    return len(support) if max(support) == len(support) - 1 else 0


def choose_by_drawing(dist: Value, options: Value) -> Value:
    return each_family(dist, lambda usable: draw(usable).value)
