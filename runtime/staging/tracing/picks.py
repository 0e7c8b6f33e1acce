"""Picks: values that are one of finitely many ordinary values, according to some indices.

A plain function maps over a pick's table, which is how the library works on picks without a second
implementation. Picks over the same indices stay exactly correlated.
"""

from collections.abc import Callable, Hashable, Sequence
from functools import lru_cache
from math import prod
from typing import Any

from pywebppl.runtime.errors import Unstageable, WebPPLError
from pywebppl.runtime.numeric.primitives import Number, Primitive
from pywebppl.runtime.staging.graph.nodes import Node, Traced, as_node
from pywebppl.runtime.values.types import Value

FEW_BASES, SMALL_TABLE, NUMERIC_TABLE, LARGEST_TABLE = 4, 4096, 1024, 400_000

DEAD: Any = object()
"""The entry for a combination of indices that no live execution has."""

ROWS = "rows"
"""The `info` of a data axis while its rows are being staged."""

Mask = list[tuple[Value, Number]]
"""The elements that an array may have, each with whether it does."""

MODEL_ERRORS = (WebPPLError, NameError)


class Regroup(Exception):
    """The rows of a data axis should be staged in the groups that a selector puts them in."""


class Pick(Traced):
    """`table` is row-major over `bases`. Entries may hold symbolic values, but are never picks."""

    __slots__ = ("_compressed", "_node", "bases", "expanded", "graph", "kinds", "table")

    def __init__(self, bases: tuple[Node, ...], table: list[Value]) -> None:
        self.bases, self.table, self.graph = bases, table, bases[0].graph
        self.kinds = set(map(type, table))
        self._compressed: tuple[Pick, list[Value]] | None = None
        self._node: Number = None
        self.expanded: Value = None

    def is_numeric(self) -> bool:
        return self.kinds <= {float, bool, Node, object}

    def distinct(self) -> tuple["Pick", list[Value]]:
        """The distinct entries, and a pick of positions among them."""
        if self._compressed is None:
            seen: dict[Hashable, float] = {}
            options: list[Value] = []
            positions = []
            for entry in self.table:
                kind = type(entry)
                sameness = (
                    entry
                    if kind is str or (kind is float and entry == entry != 0.0)
                    else _sameness(entry)
                )
                position = seen.get(sameness)
                if position is None:
                    position = seen[sameness] = DEAD if entry is DEAD else float(len(options))
                    options += [] if entry is DEAD else [entry]
                positions.append(position)
            self._compressed = Pick(self.bases, positions), options
        return self._compressed

    def options(self) -> list[Value]:
        return self.distinct()[1]

    def index(self) -> Node:
        """Which of `options` it is."""
        positions, options = self.distinct()
        return self.graph.index(positions.node(), len(options))  # type: ignore[no-any-return]

    def compressed(self) -> "Pick":
        options = self.options()
        return Pick((self.index(),), options) if 1 < len(options) < len(self.table) else self

    def node(self) -> Number:
        if self._node is None:
            kinds = self.kinds - {object}
            if kinds == {float} or kinds == {bool}:
                filler = False if bool in kinds else 0.0
                table = self.table
                if object in self.kinds:
                    table = [filler if entry is DEAD else entry for entry in table]
                self._node = self.graph.table(table, self.bases)
            else:
                self._node = self.graph.select(self.index(), list(map(as_node, self.options())))
            if type(self._node) is Node and self._node.finite is None and object not in self.kinds:
                self._node.finite = self if len(kinds) == 1 and Node not in kinds else None
        return self._node

    def over(self, bases: tuple[Node, ...]) -> list[Value]:
        """The table spread over more bases."""
        if bases == self.bases:
            return self.table
        table = self.table
        sizes = tuple([base.size for base in bases])
        return [table[i] for i in _spread(sizes, tuple(map(bases.index, self.bases)))]

    def apply(self, primitive: Primitive, args: Sequence[Number]) -> Number:
        plain = {float, bool, object}
        for arg in args:
            if type(arg) is Node or not (arg.kinds if type(arg) is Pick else {type(arg)}) <= plain:
                return self.graph.apply(primitive, args)
        if not stays_small(args, NUMERIC_TABLE):
            return self.graph.apply(primitive, args)
        scalar = primitive.scalar
        if primitive.boolean or primitive.name == "where":
            return mapped(scalar, args)
        return mapped(lambda *numbers: float(scalar(*numbers)), args)

    def choose(self, options: Sequence[Number]) -> Number:
        return mapped(lambda i: options[int(i) if 0 <= i < len(options) else 0], [self])


class Deferred(Traced):
    """A value that is costly or impossible to stage, and may never be needed before the end: the
    message of an assertion, an array that has a `mask`, or text in a result.

    `recipe` is a plain function that gives it, and its arguments. It is forced before it goes into
    a pick.
    """

    __slots__ = ("_make", "_value", "mask", "recipe")

    def __init__(
        self,
        make: Callable[[], Value],
        recipe: tuple[Sequence[Value], Callable[..., Value]] | None = None,
        mask: Mask | None = None,
    ) -> None:
        self._make, self.recipe, self.mask, self._value = make, recipe, mask, DEAD

    def force(self) -> Value:
        if self._value is DEAD:
            self._value = self._make()
        return self._value

    def node(self) -> Number:
        return as_node(self.force())

    def apply(self, primitive: Primitive, args: Sequence[Number]) -> Number:
        return primitive.on_anything(*forced(args))


def _summed_out() -> Value:
    raise Unstageable("the choices of very many rows are used after their row")


UNUSED = Deferred(_summed_out)


def forced(values: Sequence[Value]) -> Sequence[Value]:
    if Deferred not in map(type, values):
        return values
    return [value.force() if type(value) is Deferred else value for value in values]


def _sameness(entry: Value) -> Hashable:
    return (repr(entry),) if type(entry) is float else (id(entry),)


@lru_cache(256)
def _spread(sizes: tuple[int, ...], own: tuple[int, ...]) -> list[int]:
    strides = {place: prod([sizes[later] for later in own[i + 1 :]]) for i, place in enumerate(own)}
    positions = [0]
    for place, size in enumerate(sizes):
        steps = [strides.get(place, 0) * i for i in range(size)]
        positions = [position + step for position in positions for step in steps]
    return positions


def _union(args: Sequence[Value]) -> tuple[tuple[Node, ...], int]:
    bases = tuple({base: None for arg in args if type(arg) is Pick for base in arg.bases})
    return bases, prod([base.size for base in bases])


def joined(args: Sequence[Value]) -> tuple[Sequence[Value], tuple[Node, ...], int]:
    """The bases of a table over all of `args`, which are first compressed if it would be large."""
    bases, size = _union(args)
    largest = max([len(arg.table) for arg in args if type(arg) is Pick])
    numbers = all([type(arg) is not Pick or arg.kinds <= {float, bool, object} for arg in args])
    if size > largest and (
        len(bases) > FEW_BASES or size > (NUMERIC_TABLE if numbers else SMALL_TABLE)
    ):
        smaller = [arg.compressed() if type(arg) is Pick else arg for arg in args]
        if (union := _union(smaller))[1] < size:
            return smaller, *union
    return args, bases, size


def stays_small(args: Sequence[Value], limit: int = SMALL_TABLE) -> bool:
    args, bases, size = joined(args)
    largest = max([len(arg.table) for arg in args if type(arg) is Pick])
    return size <= largest or (size <= limit and len(bases) <= 2 * FEW_BASES)


def _columns(args: Sequence[Value]) -> tuple[tuple[Node, ...], list[list[Value]]]:
    args, bases, size = joined(args)
    if size > LARGEST_TABLE and len(bases) > 1:
        raise Unstageable("a value has too many alternatives to list")
    bases[0].graph.spend(5 + size / (200 if bases[0].info is ROWS else 15))
    return bases, [arg.over(bases) if type(arg) is Pick else [arg] * size for arg in args]


def mapped(function: Callable[..., Value], args: Sequence[Value]) -> Value:
    """`function` on every combination of the picks in `args`. Where it fails, the model does."""
    if Pick not in map(type, args):
        return function(*args)
    bases, columns = _columns(args)
    if not any([type(arg) is Pick and object in arg.kinds for arg in args]):
        try:
            return settled(bases, list(map(function, *columns)))
        except MODEL_ERRORS:
            pass
    table, failed = [], []
    for row in zip(*columns, strict=True):
        try:
            table.append(DEAD if object in map(type, row) else function(*row))
            failed.append(False)
        except MODEL_ERRORS:
            table.append(DEAD)
            failed.append(True)
    if True in failed:
        bases[0].graph.fail(settled(bases, failed))
    return settled(bases, table)


class Impossible(WebPPLError):
    """No live execution gets past this point; why has been recorded already."""

    def __init__(self) -> None:
        super().__init__("no execution gets here")


def settled(bases: tuple[Node, ...], table: list[Value]) -> Value:
    """The simplest value that has this table."""
    pick = Pick(bases, table)
    if not pick.kinds.isdisjoint((Pick, Node, Deferred)):
        return select(*pick.distinct())
    first = next((entry for entry in table if entry is not DEAD), DEAD)
    if first is DEAD:
        raise Impossible
    if len(pick.kinds - {object}) == 1:
        by_value = type(first) is str or type(first) is float
        for entry in table:
            if entry is not first and entry is not DEAD:
                if not by_value or (entry != first and (entry == entry or first == first)):
                    return pick
        if type(first) is not float or first or len(pick.options()) == 1:  # 0 is not -0
            return first
    return pick


def number_kind(value: Value) -> type | None:
    """`float` or `bool`, if the value is certain to be that."""
    kind = type(value)
    if kind is Node:
        return bool if value.boolean else float
    if kind is Pick:
        return next((k for k in (float, bool) if value.kinds <= {k, object}), None)
    return kind if kind is float or kind is bool else None


def prefer_groups(selector: Pick) -> None:
    """Rows that go different ways are better staged apart, if there are few ways."""
    if len(selector.bases) == 1 and selector.bases[0].info is ROWS:
        raise Regroup(selector)


def select(selector: Pick, results: Sequence[Value]) -> Value:
    """The one of `results` at the position that `selector` gives."""
    results = forced(results)
    live = [result for result in results if result is not DEAD]
    if not live:
        raise Impossible
    if all([result is live[0] for result in live]):
        return live[0]
    graph, kinds = selector.graph, set(map(number_kind, live))
    if Node in map(type, live) or Pick in map(type, live):
        if len(selector.table) <= 2000 or len(results) * 8 <= len(selector.table):
            prefer_groups(selector)
    numeric = len(kinds) == 1 and None not in kinds
    small = stays_small([selector, *live], NUMERIC_TABLE if kinds == {float} else SMALL_TABLE)
    if numeric and (Node in map(type, live) or not small):
        filled = [live[0] if result is DEAD else result for result in results]
        if len(results) == 2:
            return graph.select(as_node(selector > 0.5), filled)
        return graph.select(graph.index(as_node(selector), len(results)), filled)
    if small:
        bases, (positions, *columns) = _columns(
            [selector, *[r for r in results if type(r) is Pick]]
        )
        sources = [columns.pop(0) if type(result) is Pick else None for result in results]
        table = []
        for i, position in enumerate(positions):
            source = DEAD if position is DEAD else sources[int(position)]
            table.append(
                DEAD if source is DEAD else source[i] if source else results[int(position)]
            )
        pick = Pick(bases, table)
        return pick if Node in pick.kinds and len(pick.options()) > 1 else settled(bases, table)
    return _select_from_union(selector, [live[0] if r is DEAD else r for r in results])


def _select_from_union(selector: Pick, results: list[Value]) -> Value:
    graph = selector.graph
    lists = [result.options() if type(result) is Pick else [result] for result in results]
    positions, options = Pick(selector.bases, [x for items in lists for x in items]).distinct()
    graph.spend(len(positions.table) / 5)
    indices, start = [], 0
    for result, items in zip(results, lists, strict=True):
        own = positions.table[start : start + len(items)]
        indices.append(graph.select(result.index(), own) if type(result) is Pick else own[0])
        start += len(items)
    index = graph.index(graph.select(as_node(selector), indices), len(options))
    return Pick((index,), options) if type(index) is Node else options[int(index)]


def finite(value: Value) -> Value:
    """The same value as a pick or a constant. A node must be computed from finite ones alone."""
    if type(value) is not Node:
        return value
    if value.finite is None:
        value.finite = _enumerated(value)
    return value.finite


def _enumerated(node: Node) -> Value:
    if node.boolean:
        if node.op != "leaf":
            node.graph.derived.append(node)
        return Pick((node,), [False, True])
    if node.size:
        return Pick((node,), list(map(float, range(node.size))))
    if node.op == "select":
        index, *options = node.args
        return _pick_among(index, options)
    if node.op == "table":
        return Pick(node.args, list(node.info))
    if type(node.op) is not Primitive:
        raise Unstageable("a number with endlessly many values is needed as a plain one")
    if node.op.name == "where":
        return _pick_among(node.args[0], [node.args[2], node.args[1]])
    return mapped(node.op.scalar, list(map(finite, node.args)))


def _pick_among(index: Node, options: Sequence[Number]) -> Value:
    selector = mapped(lambda i: float(i) if 0 <= i < len(options) else DEAD, [finite(index)])
    if type(selector) is not Pick:
        return finite(options[int(selector)])
    results = list(map(finite, options))
    if stays_small([selector, *results], NUMERIC_TABLE):
        return select(selector, results)
    return _select_from_union(selector, results)
