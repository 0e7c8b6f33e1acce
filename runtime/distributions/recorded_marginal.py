"""The result of exact inference on recorded numbers."""

from collections.abc import Hashable
from functools import cached_property
from math import inf, nan

from pywebppl.runtime.distributions.base import Distribution
from pywebppl.runtime.distributions.tables import (
    UNKNOWN_ORDER,
    Entries,
    Marginal,
    copied,
    support_order,
    tally,
)
from pywebppl.runtime.errors import Unstageable
from pywebppl.runtime.numeric.primitives import Number, exp, require, underflowed
from pywebppl.runtime.numeric.recorded import Recorded, has_gradient, log_sum_exp
from pywebppl.runtime.values.keys import key, recorded_key
from pywebppl.runtime.values.types import Value


class RecordedMarginal(Marginal):
    """A `Marginal` whose formulas stay right wherever its recording is replayed.

    There some of its paths may have become impossible, and values that hold recorded numbers may
    coincide. Neither changes a score, a mean or a further enumeration. Both change the support, so
    listing that first makes them guards.

    paths: the value and the log weight of each execution.
    sources: the others of its kind that those executions drew from.
    """

    has_gradient = True
    name = "Marginal"

    def __init__(self, paths: list[tuple[Value, Number]], sources: list[Distribution]) -> None:
        super().__init__(None)
        self.paths, self.sources = paths, sources
        groups: dict[Hashable, list[Value]] = {}
        for value, score in paths:
            groups.setdefault(recorded_key(value), [value, []])[1].append(score)
        groups = {k: groups[k] for k in support_order(groups)}
        weights = [log_sum_exp(scores) for _, scores in groups.values()]
        self.total = total = log_sum_exp(weights)
        self.values = [value for value, _ in groups.values()]
        self.scores = dict(zip(groups, [underflowed(w - total) for w in weights], strict=True))
        self.has_plain_values = not has_gradient(self.values)

    def commit(self) -> None:
        if not self.has_plain_values:  # whole numbers are listed first, and in order
            raise Unstageable(UNKNOWN_ORDER)
        self._require_paths()

    def _require_paths(self) -> None:
        paths, self.paths = self.paths, []
        sources, self.sources = self.sources, []
        for _, score in paths:
            require(score > -inf)
        for source in sources:
            source.commit()

    @cached_property
    def _masses(self) -> list[Number]:
        return list(map(exp, self.scores.values()))

    def masses(self) -> tuple[list[Value], list[Number]]:
        return self.values, self._masses

    def branches(self, sources: list[Distribution]) -> list[tuple[Value, Number]]:
        sources.append(self)
        return list(zip(self.values, self.scores.values(), strict=True))

    def tabulate(self) -> Entries:
        self._require_paths()
        return tally(*self.masses())

    def density(self, value: Value) -> Number:
        if not self.has_plain_values:
            return super().density(value)
        if type(value) is Recorded and key(nan) not in self.scores:
            numbers = {k: score for k, score in self.scores.items() if type(k) is float}
            return value.look_up(numbers, -inf)
        return self.scores.get(value if type(value) is str else key(value), -inf)

    score = density

    def replica(self, made: list[Value]) -> Marginal:
        other = RecordedMarginal.__new__(RecordedMarginal)
        Marginal.__init__(other, None)
        other.total = self.total
        if made:
            vars(other).update(vars(self), values=copied(self.values[:], made))
        else:
            other.__dict__, other.views = self.__dict__, self.views
        return other
