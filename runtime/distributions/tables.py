"""Finite distributions over arbitrary values: `Categorical`, and the results of inference."""

from bisect import bisect_right
from collections.abc import Hashable, Iterable, Sequence
from itertools import chain, repeat
from math import inf, nan
from typing import TYPE_CHECKING, cast

from pywebppl.runtime.distributions.base import (
    ANYTHING,
    NON_NEGATIVE,
    Distribution,
    Domain,
    Parameter,
)
from pywebppl.runtime.errors import Unstageable, WebPPLError
from pywebppl.runtime.numeric.noise import Noise
from pywebppl.runtime.numeric.primitives import Number, log, require
from pywebppl.runtime.numeric.recorded import Recorded, has_gradient, unrecorded
from pywebppl.runtime.run import current
from pywebppl.runtime.values.convert import plain, to_string
from pywebppl.runtime.values.inspect import describe
from pywebppl.runtime.values.json import serialize
from pywebppl.runtime.values.keys import key, snapshot
from pywebppl.runtime.values.packed import Unpacking, unpacked
from pywebppl.runtime.values.tensor import Tensor
from pywebppl.runtime.values.types import Value

if TYPE_CHECKING:
    from pywebppl.runtime.distributions.fit import Fit

MOST_LOOKED_UP = 500  # values that a recorded number is compared with, before it is pinned
UNKNOWN_ORDER = "the order of a support depends on the choices"

Entries = dict[Hashable, list[Value]]
"""For each value's key, the value and its probability."""


def is_listed_first(value_key: Hashable) -> bool:
    """WebPPL keeps a support in an object, which lists keys like array indices first, sorted."""
    return type(value_key) is float and 0.0 <= value_key < 4294967295.0 and value_key.is_integer()


def support_order(entries: Entries) -> list[Hashable]:
    """The keys, in the order that WebPPL lists their values."""
    first: list[Value] = []
    others = []
    for value_key in entries:
        if is_listed_first(value_key):
            first.append(value_key)
        else:
            others.append(value_key)
    if len(first) > 1:
        first.sort()
    return first + others if first and others else first or others


def tally(values: Iterable[Value], weights: Iterable[Number], total: Number = 1.0) -> Entries:
    entries: Entries = {}
    for value, weight in zip(values, weights):
        if (entry := entries.get(value_key := key(value))) is None:
            entries[value_key] = [value, weight]
        else:
            entry[1] += weight
    if type(total) is not float or total != 1.0:
        for entry in entries.values():
            entry[1] = entry[1] / total
    return entries


def copied(values: list[Value], parts: list[Value]) -> list[Value]:
    """Changes the list, so that wherever its values hold one of these parts, they hold a copy."""
    copies = {id(item): item.copy() for item in parts}
    for holder in values, *copies.values():
        for place, item in holder.items() if type(holder) is dict else enumerate(holder):
            if type(item) is list or type(item) is dict:
                holder[place] = copies.get(id(item), item)
    return values


class Originals:
    """Keeps recorded values as they were, in a program that may later mutate them.

    The list holds the very objects that were recorded for as long as they are unchanged.
    """

    __slots__ = ("copies", "run", "seen")

    def __init__(self) -> None:
        self.run = current()
        self.seen = self.run.mutations
        self.copies: list[Value] = []

    def restore(self, values: list[Value]) -> list[Value]:
        if self.seen != self.run.mutations:
            self.seen = self.run.mutations
            for i, copy in enumerate(self.copies):
                if type(copy) in (list, dict) and key(values[i]) != key(copy):
                    values[i] = snapshot(copy)
        return values


class Views:
    """The forms of one table, each worked out when it is first asked for. Replicas share them."""

    __slots__ = ("cumulative", "entries", "has_gradient", "key", "outcomes", "rows")

    def __init__(self, entries: Entries | None) -> None:
        self.entries = entries
        self.rows: tuple[list[Value], list[Number]] | None = None
        self.outcomes: list[tuple[Value, Number]] | None = None
        self.cumulative: list[float] | None = None
        self.has_gradient: bool | None = None
        self.key: Hashable = None


def running_sums(weights: list[Number]) -> list[float]:
    sums, total = [], 0.0
    for weight in weights:
        total += weight if type(weight) is float else plain(weight)
        sums.append(total)
    return sums


class Table(Distribution):
    """A finite distribution that lists its values and their probabilities."""

    __slots__ = ("originals", "views")
    gives, finite = None, True
    views: Views
    originals: Originals | None

    def tabulate(self) -> Entries:
        raise NotImplementedError

    def entries(self) -> Entries:
        views = self.views
        if views.entries is None:
            views.entries = self.tabulate()
        return views.entries

    def rows(self) -> tuple[list[Value], list[Number]]:
        """The support and its probabilities."""
        views = self.views
        if views.rows is None:
            entries, values, probabilities = self.entries(), [], []
            for value_key in support_order(entries):
                entry = entries[value_key]
                values.append(entry[0])
                probabilities.append(entry[1])
            views.rows = values, probabilities
        return views.rows

    def weighted(self) -> tuple[list[Value], list[Number]]:
        """Like `rows`, but a value may be listed more than once."""
        return self.rows()

    def weighted_in_passing(self) -> tuple[Sequence[Value], list[Number]]:
        """The same, for one who keeps none of the values."""
        return self.weighted()

    def masses(self) -> tuple[Sequence[Value], list[Number]]:
        """Like `weighted`, for a sum: some weights may be zero, and the order may be another."""
        return self.weighted_in_passing()

    def support(self) -> list[Value]:
        return self.rows()[0]

    def outcomes(self) -> list[tuple[Value, Number]]:
        views = self.views
        if views.outcomes is None or self.originals:
            values, probabilities = self.rows()
            views.outcomes = [(value, log(p)) for value, p in zip(values, probabilities)]
        return views.outcomes

    def draw(self, noise: Noise) -> Value:
        values, weights = self.weighted()
        return values[self.draw_position(noise, weights)]

    def draw_position(self, noise: Noise, weights: list[Number]) -> int:
        """The weights must be the same each time."""
        sums = self.views.cumulative
        if sums is None:
            sums = self.views.cumulative = running_sums(weights)
        return bisect_right(sums, noise.uniform() * sums[-1])

    def density(self, value: Value) -> Number:
        entries = self.views.entries or self.entries()
        if type(value) is Recorded and value.recorder and len(entries) <= MOST_LOOKED_UP:
            if key(nan) not in entries:  # which no number equals
                numbers = {k: entry[1] for k, entry in entries.items() if type(k) is float}
                return log(value.look_up(numbers, 0.0))
        entry = entries.get(value if type(value) is str else key(value))
        return -inf if entry is None else log(entry[1])

    score = density


class Weights(Domain):
    __slots__ = ()
    description = "an array or vector of numbers that are not negative"
    quick_test = "domain.is_usual({0})"
    is_array = True

    def is_usual(self, value: Value) -> bool:
        weights = value if type(value) is list else getattr(value, "flat", None)
        if type(weights) is not list:
            return False
        for weight in weights:
            if type(weight) is not float or not 0.0 <= weight < inf:
                return False
        return True

    def holds(self, value: Value) -> Number:
        if type(value) is not list and type(value) is not Tensor:
            return False
        result = True
        for weight in weights_in(value):
            result = result & NON_NEGATIVE.holds(weight)
        return result


class Items(Domain):
    __slots__ = ()
    description, quick_test = "an array", "type({0}) is list"
    is_array = True

    def holds(self, value: Value) -> Number:
        return type(value) is list


WEIGHTS, ITEMS = Weights(), Items()


def weights_in(value: Value) -> list[Number]:
    return value if type(value) is list else cast(Tensor, value).entries


def total_weight(owner: Distribution, weights: list[Number]) -> Number:
    total = sum(weights, 0.0)
    if (usable := total > 0.0) is not True and not require(usable):
        raise WebPPLError(f"{owner.name}'s weights `ps` sum to zero: {describe(weights)}")
    return total


class Delta(Distribution):
    """Always `v`."""

    __slots__ = ("v",)
    parameters = (Parameter("v", ANYTHING, "the one value"),)
    gives, finite, reparameterised = None, True, True
    v: Value

    def draw(self, noise: Noise) -> Value:
        return self.v

    def density(self, value: Value) -> Number:
        return 0.0 if value is self.v or key(value) == key(self.v) else -inf

    def support(self) -> list[Value]:
        return [self.v]


class Categorical(Table):
    """An element of `vs`, in proportion to its weight in `ps`, or uniformly without `ps`."""

    __slots__ = ("ps", "total", "vs", "weights")
    parameters = (
        Parameter("ps", WEIGHTS, "weights, which need not sum to 1", optional=True),
        Parameter("vs", ITEMS, "values"),
    )
    ps: Value
    vs: list[Value]

    def prepare(self) -> None:
        self.views, self.originals = Views(None), None
        if self.ps is None:
            self.ps = [1.0] * len(self.vs)
        self.weights = weights_in(self.ps)
        if len(self.weights) != len(self.vs) or not self.vs:
            raise WebPPLError(
                "Categorical's `ps` and `vs` must have the same length, above zero, "
                f"but have {len(self.weights)} and {len(self.vs)}"
            )
        self.total = total_weight(self, self.weights)

    def tabulate(self) -> Entries:
        return tally(self.vs, self.weights, self.total)

    def draw(self, noise: Noise) -> Value:
        if len(self.vs) > 16:
            return self.vs[self.draw_position(noise, self.weights)]
        return self.vs[int(noise.index(self.weights, self.total))]

    def weighted(self) -> tuple[list[Value], list[Number]]:
        return (
            (self.vs, self.weights)
            if type(self.total) is float and self.total == 1.0
            else self.rows()
        )

    def masses(self) -> tuple[list[Value], list[Number]]:
        if current().recording and has_gradient(self.vs):
            return self.vs, [weight / self.total for weight in self.weights]
        return self.weighted()

    def branches(self, sources: list[Distribution]) -> list[tuple[Value, Number]]:
        if not has_gradient(self.vs):
            return self.outcomes()
        sources.append(self)
        return [(value, log(mass)) for value, mass in zip(*self.masses(), strict=True)]

    def commit(self) -> None:
        if has_gradient(self.vs):
            raise Unstageable(UNKNOWN_ORDER)


class Marginal(Table):
    """The result of exact inference.

    total: the logarithm of its normalising constant, if an enumeration has summed that.
    evidence: the same with its standard error, if it is estimated.
    _borrowed: arrays and objects to copy before they are handed out.
    """

    __slots__ = ("_borrowed", "_extras", "_table", "evidence", "total")

    def __init__(
        self, entries: Entries | None, copies: dict[Hashable, Value] | None = None
    ) -> None:
        """`copies` has a snapshot of each value, if the program may mutate them."""
        self.views = Views(entries)
        self.originals = None
        self.total: Number = None
        self._extras: dict[str, Value] | None = None
        self.evidence: tuple[float, float] | None = None
        self._borrowed: list[Value] | None = None
        self._table: dict[str, Value] | None = None
        if entries and copies:
            self.originals = Originals()
            self.originals.seen = -1
            self.originals.copies = [copies.get(k) for k in support_order(entries)]

    @property
    def extras(self) -> dict[str, Value] | None:
        return self._extras if self.total is None else {"normalizationConstant": self.total}

    @extras.setter
    def extras(self, extras: dict[str, Value] | None) -> None:
        self._extras, self.total = extras, None

    def rows(self) -> tuple[list[Value], list[Number]]:
        rows = self.views.rows or Table.rows(self)
        if self._borrowed:
            copied(rows[0], self._borrowed)
            self._borrowed = None
        if self.originals:
            self.originals.restore(rows[0])
        return rows

    def replica(self, made: list[Value]) -> "Marginal":
        """What running its model again would give, if that makes these arrays and objects anew."""
        other = Marginal(self.views.entries)
        other._extras, other.total, other.evidence = self._extras, self.total, self.evidence
        if not made:
            other.views, other.originals = self.views, self.originals
            return other
        other._borrowed = made
        if self.originals:
            other.originals = Originals()
            other.originals.copies = self.originals.copies
        return other

    def shared_part(self) -> object:
        """What it has in common with its replicas, unless its table may have set it apart."""
        return self.views if self._table is None else self

    @property
    def has_gradient(self) -> bool:
        views = self.views
        if views.has_gradient is None:
            views.has_gradient = has_gradient(self.weighted())
        return views.has_gradient

    def detached(self) -> Distribution:
        return Marginal(tally(*map(unrecorded, self.rows()))) if self.has_gradient else self

    def table(self) -> dict[str, Value]:
        """What `getDist` gives: for each value's JSON, the value and its probability.

        It is always the same object, as in WebPPL: a program may compare its rows, or add to them.
        """
        if self._table is None:
            self._table = {serialize(x): {"val": x, "prob": p} for x, p in zip(*self.rows())}
        return self._table

    def params(self) -> dict[str, Value]:
        return {"dist": self.table()}

    def text(self) -> str:
        rows = sorted(zip(*self.rows(), strict=True), key=lambda row: -plain(row[1]))
        lines = [f"    {serialize(value)} : {to_string(p)}" for value, p in rows]
        return "\n".join(["Marginal:", *lines])

    def key(self) -> Hashable:
        views = self.views
        if views.key is None:
            pairs = [(k, plain(entry[1])) for k, entry in self.entries().items()]
            views.key = b"Marginal", frozenset(pairs)
        return views.key


class SampleBasedMarginal(Marginal):
    """The result of a sampling method: its draws in order, with repeats stored once and counted.

    chains: how many chains of equal length the draws are, end to end.
    """

    __slots__ = (
        "_has_packed", "_originals", "_samples", "_shares", "_values", "chains", "counts", "fit",
        "scores", "size",
    )  # fmt: skip

    def __init__(
        self,
        values: list[Value],
        counts: list[int] | None = None,
        scores: list[float] | None = None,
        originals: Originals | None = None,
        has_packed: bool = False,
    ) -> None:
        Marginal.__init__(self, None)
        self._values, self.counts, self.scores = values, counts or [1] * len(values), scores
        self._originals, self._has_packed = originals, has_packed
        self.size, self.chains = sum(self.counts), 1
        self.fit: Fit | None = None
        self._shares: list[float] | None = None
        self._samples: list[Value] | None = None

    def values(self) -> list[Value]:
        if self._has_packed:
            for i, value in enumerate(self._values):
                self._values[i] = unpacked(value)
            self._has_packed = False
        return self._originals.restore(self._values) if self._originals else self._values

    def passing_values(self) -> Sequence[Value]:
        """`values`, for one who looks at each and keeps none."""
        return Unpacking(self._values) if self._has_packed else self.values()

    def weighted_in_passing(self) -> tuple[Sequence[Value], list[Number]]:
        return self.passing_values(), self.shares()

    def _repeated(self, items: Iterable[Value]) -> list[Value]:
        return list(chain.from_iterable(map(repeat, items, self.counts)))

    def detached(self) -> Distribution:
        if not self.has_gradient:
            return self
        return SampleBasedMarginal(unrecorded(self.values()), self.counts, unrecorded(self.scores))

    def draw(self, noise: Noise) -> Value:
        """An agent that reasons by rejection takes one sample, and at once draws it."""
        return self.values()[0] if self.size == 1 else Table.draw(self, noise)

    def draws(self) -> list[Value]:
        return self._repeated(self.values())

    def tabulate(self) -> Entries:
        return tally(self.values(), map(float, self.counts), float(self.size))

    def rows(self) -> tuple[list[Value], list[Number]]:
        if self._originals and self._originals.seen != self._originals.run.mutations:
            self.views.entries = self.views.rows = self.views.outcomes = None
        return super().rows()

    def shares(self) -> list[float]:
        if self._shares is None:
            self._shares = [count / self.size for count in self.counts]
        return self._shares

    def weighted(self) -> tuple[list[Value], list[Number]]:
        return self.values(), self.shares()

    @property
    def samples(self) -> list[Value]:
        if self._samples is None:
            rows = [{"value": value} for value in self.values()]
            for row, score in zip(rows, self.scores or ()):
                row["score"] = score
            self._samples = self._repeated(rows)
        return self._samples

    def params(self) -> dict[str, Value]:
        return {"samples": self.samples, "numSamples": float(self.size)}

    def member(self, name: str) -> Value:
        return self.samples if name == "samples" else super().member(name)
