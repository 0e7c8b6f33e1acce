"""Distributions over whole numbers, and arrays of them."""

from itertools import accumulate, combinations_with_replacement
from math import inf

from pywebppl.runtime.distributions.base import (
    COUNT,
    POSITIVE,
    POSITIVE_COUNT,
    PROBABILITY,
    Distribution,
    Parameter,
)
from pywebppl.runtime.distributions.tables import WEIGHTS, total_weight, weights_in
from pywebppl.runtime.errors import WebPPLError
from pywebppl.runtime.numeric.noise import Noise
from pywebppl.runtime.numeric.primitives import (
    Number,
    absolute,
    choose,
    div,
    is_whole,
    lgamma,
    log,
    log1p,
    require,
    scale,
    where,
)
from pywebppl.runtime.numeric.recorded import unrecorded
from pywebppl.runtime.run import current
from pywebppl.runtime.values.convert import to_integer
from pywebppl.runtime.values.inspect import describe
from pywebppl.runtime.values.types import Value


class Discrete(Distribution):
    """A position in `ps`, counting from 0, in proportion to the weight there."""

    __slots__ = ("_outcomes", "ps", "total", "weights")
    parameters = (Parameter("ps", WEIGHTS, "weights, which need not sum to 1"),)
    finite = True
    ps: Value

    def prepare(self) -> None:
        self.weights = weights_in(self.ps)
        self.total = total_weight(self, self.weights)

    def draw(self, noise: Noise) -> Value:
        weights = self.weights if type(self.total) is float else unrecorded(self.weights)
        return noise.index(weights, unrecorded(self.total))

    def density(self, value: Value) -> Number:
        inside = (value >= 0.0) & (value < float(len(self.weights))) & is_whole(value)
        return where(inside, log(choose(value, self.weights) / self.total), -inf)

    def support(self) -> list[Value]:
        return list(map(float, range(len(self.weights))))

    def outcomes(self) -> list[tuple[Value, Number]]:
        if self._outcomes is None:
            self._outcomes = [(float(i), log(w / self.total)) for i, w in enumerate(self.weights)]
        return self._outcomes


class Binomial(Distribution):
    """The number of successes in `n` independent trials."""

    __slots__ = ("n", "p")
    parameters = (
        Parameter("p", PROBABILITY, "probability that a trial succeeds"),
        Parameter("n", POSITIVE_COUNT, "number of trials"),
    )
    finite = True
    p: Number
    n: Number

    def draw(self, noise: Noise) -> Value:
        return noise.binomial(unrecorded(self.n), unrecorded(self.p))

    def density(self, value: Value) -> Number:
        failures = self.n - value
        ways = lgamma(self.n + 1.0) - lgamma(value + 1.0) - lgamma(failures + 1.0)
        score = ways + scale(value, log(self.p)) + scale(failures, log1p(-self.p))
        return where((value >= 0.0) & (failures >= 0.0) & is_whole(value), score, -inf)

    def support(self) -> list[Value]:
        return list(map(float, range(to_integer(self.n) + 1)))


class Poisson(Distribution):
    """The number of independent events in a period in which `mu` are expected."""

    __slots__ = ("mu",)
    parameters = (Parameter("mu", POSITIVE, "mean"),)
    mu: Number

    def draw(self, noise: Noise) -> Value:
        return noise.poisson(unrecorded(self.mu))

    def density(self, value: Value) -> Number:
        score = value * log(self.mu) - self.mu - lgamma(value + 1.0)
        return where((value >= 0.0) & is_whole(value), score, -inf)

    def score(self, value: Value) -> Number:
        if type(value) is not float:
            return super().score(value)
        if value % 1.0 > 0.0:
            current().warn("Poisson gives whole numbers, so a fractional count is impossible")
        return self.density(value)


class Multinomial(Distribution):
    """An array of how often each position came up in `n` draws from `Discrete({ps})`."""

    __slots__ = ("n", "ps", "weights")
    parameters = (
        Parameter("ps", WEIGHTS, "probabilities, which sum to 1"),
        Parameter("n", POSITIVE_COUNT, "number of draws"),
    )
    gives, finite = list, True
    ps: Value
    n: Number

    def prepare(self) -> None:
        self.weights = weights_in(self.ps)
        total = sum(self.weights, 0.0)
        if not require(absolute(total - 1.0) < 1e-8):
            raise WebPPLError(
                f"Multinomial's `ps` must sum to 1, but sum to {describe(total)}",
                "normalize(ps) scales weights so that they do.",
            )

    def draw(self, noise: Noise) -> Value:
        """Each count is binomial, given the earlier ones."""
        counts, weights, left = [], unrecorded(self.weights), unrecorded(self.n)
        remaining = list(accumulate(reversed(weights)))
        for p in weights[:-1]:
            counts.append(noise.binomial(left, where(p > 0.0, div(p, remaining.pop()), 0.0)))
            left = left - counts[-1]
        return [*counts, left]

    def density(self, value: Value) -> Number:
        if len(value) != len(self.weights):
            return -inf
        inside, left, score = True, self.n, lgamma(self.n + 1.0)
        for count, p in zip(value, self.weights, strict=True):
            if (is_count := COUNT.holds(count)) is False:
                return -inf
            inside, left = inside & is_count, left - count
            score = score + scale(count, log(p)) - lgamma(count + 1.0)
        return where(inside & (absolute(left) < 0.5), score, -inf)

    def support(self) -> list[Value]:
        positions = range(len(self.weights))
        runs = combinations_with_replacement(positions, to_integer(self.n))
        return [[float(run.count(position)) for position in positions] for run in runs]
