"""The distributions that nearly every program uses."""

import math
from math import inf, pi

from pywebppl.runtime.distributions.base import (
    POSITIVE,
    POSITIVE_COUNT,
    PROBABILITY,
    REAL,
    Distribution,
    Parameter,
)
from pywebppl.runtime.numeric.noise import Noise
from pywebppl.runtime.numeric.primitives import Number, floor, is_whole, log, where
from pywebppl.runtime.numeric.recorded import unrecorded
from pywebppl.runtime.values.convert import to_integer
from pywebppl.runtime.values.types import Value

HALF_LOG_2PI = 0.5 * log(2.0 * pi)
FEW_VALUES = 100  # more outcomes are too many to keep in an object that samplers reuse


class Bernoulli(Distribution):
    """`true` with probability `p`, else `false`."""

    __slots__ = ("_outcomes", "p")
    parameters = (Parameter("p", PROBABILITY, "probability of true"),)
    gives, finite = bool, True
    p: Number

    def draw(self, noise: Noise) -> Value:
        return noise.uniform() < (self.p if type(self.p) is float else unrecorded(self.p))

    def draw_outcome(self, noise: Noise) -> tuple[Value, Number]:
        return (self._outcomes or self.outcomes())[0 if noise.uniform() < self.p else 1]

    def density(self, value: Value) -> Number:
        return log(self.p if value is True else where(value, self.p, 1.0 - self.p))

    def support(self) -> list[Value]:
        return [True, False]

    def outcomes(self) -> list[tuple[Value, Number]]:
        if self._outcomes is None:
            self._outcomes = [(True, log(self.p)), (False, log(1.0 - self.p))]
        return self._outcomes


class RandomInteger(Distribution):
    """Each of 0, 1, ..., `n` - 1 with the same probability."""

    __slots__ = ("_outcomes", "n")
    parameters = (Parameter("n", POSITIVE_COUNT, "number of values"),)
    finite = True
    n: Number

    def draw(self, noise: Noise) -> Value:
        return floor(noise.uniform() * (self.n if type(self.n) is float else unrecorded(self.n)))

    def draw_outcome(self, noise: Noise) -> tuple[Value, Number]:
        if outcomes := self._outcomes or (self.n <= FEW_VALUES and self.outcomes()):
            return outcomes[math.floor(noise.uniform() * float(len(outcomes)))]
        return super().draw_outcome(noise)

    def density(self, value: Value) -> Number:
        return where((value >= 0.0) & (value < self.n) & is_whole(value), -log(self.n), -inf)

    def support(self) -> list[Value]:
        return list(map(float, range(to_integer(self.n))))

    def outcomes(self) -> list[tuple[Value, Number]]:
        if self._outcomes is None:
            score = -log(self.n)
            outcomes = [(value, score) for value in self.support()]
            if len(outcomes) > FEW_VALUES:
                return outcomes
            self._outcomes = outcomes
        return self._outcomes


class Gaussian(Distribution):
    """The normal distribution."""

    __slots__ = ("mu", "sigma")
    parameters = (Parameter("mu", REAL, "mean"), Parameter("sigma", POSITIVE, "standard deviation"))
    continuous = reparameterised = True
    mu: Number
    sigma: Number

    def draw(self, noise: Noise) -> Value:
        return self.mu + self.sigma * noise.normal()

    def density(self, value: Value) -> Number:
        z = (value - self.mu) / self.sigma
        return -0.5 * z * z - (log(self.sigma) + HALF_LOG_2PI)
