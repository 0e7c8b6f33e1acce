"""Distributions that are built from others."""

from functools import reduce
from math import inf

from pywebppl.runtime.distributions.base import (
    ANYTHING,
    POSITIVE,
    REAL,
    Distribution,
    Domain,
    Parameter,
)
from pywebppl.runtime.distributions.continuous import gaussian_density
from pywebppl.runtime.distributions.multivariate import (
    POSITIVE_VECTOR,
    REAL_VECTOR,
    gaussian_draws,
)
from pywebppl.runtime.distributions.tables import WEIGHTS, total_weight, weights_in
from pywebppl.runtime.errors import WebPPLError
from pywebppl.runtime.numeric.noise import Noise
from pywebppl.runtime.numeric.primitives import (
    Number,
    Symbolic,
    choose,
    exp,
    floor,
    log,
    log_add,
    maximum,
    minimum,
    require,
    sqrt,
    where,
)
from pywebppl.runtime.numeric.recorded import unrecorded
from pywebppl.runtime.values.convert import to_integer
from pywebppl.runtime.values.inspect import describe
from pywebppl.runtime.values.keys import key
from pywebppl.runtime.values.tensor import Tensor, entrywise, total, vector
from pywebppl.runtime.values.tensor_algebra import largest
from pywebppl.runtime.values.types import Value


class Components(Domain):
    __slots__ = ()
    description, quick_test = "an array of distributions, with at least one", "domain.holds({0})"
    is_array = True

    def holds(self, value: Value) -> Number:
        return type(value) is list and value and all([isinstance(d, Distribution) for d in value])


def _may_give(dist: Distribution, value: Value) -> bool:
    if isinstance(value, Symbolic):
        return dist.gives in (None, float, bool)
    return dist.gives in (None, type(value))


class Mixture(Distribution):
    """A draw from one of `dists`, picked in proportion to `ps`."""

    parameters = (
        Parameter("dists", Components(), "components: all discrete or all continuous"),
        Parameter("ps", WEIGHTS, "weights, which need not sum to 1"),
    )
    gives = None
    dists: list[Distribution]
    ps: Value

    def prepare(self) -> None:
        dists, self.weights = self.dists, weights_in(self.ps)
        if len(dists) != len(self.weights):
            raise WebPPLError(
                "Mixture's `dists` and `ps` must have the same length, "
                f"but have {len(dists)} and {len(self.weights)}"
            )
        if len({dist.continuous for dist in dists}) > 1:
            raise WebPPLError(
                "Mixture's components must be all discrete or all continuous, but they are "
                + ", ".join([dist.name for dist in dists]),
                "Choose between them with flip or discrete instead.",
            )
        self.total = total_weight(self, self.weights)
        self.continuous, self.finite = dists[0].continuous, all([dist.finite for dist in dists])
        self.on_simplex = any([dist.on_simplex for dist in dists])
        kinds = {dist.gives for dist in dists}
        self.gives = kinds.pop() if len(kinds) == 1 else None

    def draw(self, noise: Noise) -> Value:
        position = noise.index(self.weights, self.total)
        if isinstance(position, Symbolic) and self.gives in (float, bool):
            return choose(position, [dist.draw(noise) for dist in self.dists])
        dist = self.dists[to_integer(position)]
        return unrecorded(dist.draw(noise)) if dist.continuous else dist.draw(noise)

    def density(self, value: Value) -> Number:
        scores = [
            log(weight / self.total) + dist.density(value)
            for weight, dist in zip(self.weights, self.dists)
            if _may_give(dist, value)
        ]
        return reduce(log_add, scores) if scores else -inf

    def support(self) -> list[Value]:
        values: dict[Value, Value] = {}
        for dist in self.dists:
            for value in dist.support():
                values.setdefault(key(value), value)
        return list(values.values())

    def bounds(self) -> tuple[Number, Number] | None:
        intervals = [interval for dist in self.dists if (interval := dist.bounds())]
        if len(intervals) < len(self.dists):
            return None
        lows, highs = zip(*intervals, strict=True)
        return reduce(minimum, lows), reduce(maximum, highs)


class Points(Domain):
    description = "an array of finite numbers, or of vectors of one length, with at least one"
    quick_test = "False"
    is_array = True

    def holds(self, value: Value) -> Number:
        if type(value) is not list or not value:
            return False
        if type(value[0]) is not Tensor:
            return all([require(REAL.holds(x)) for x in value])
        return all([require(REAL_VECTOR.holds(x)) and x.dims == value[0].dims for x in value])


def _spread(column: Tensor) -> Number:
    mean = total(column) / float(column.size)
    return sqrt(total(entrywise(lambda x, m: (x - m) * (x - m), column, mean)) / float(column.size))


class KDE(Distribution):
    """A smooth estimate from data: one of the points, plus Gaussian noise."""

    parameters = (
        Parameter("data", Points(), "points: numbers, or vectors"),
        Parameter(
            "width",
            ANYTHING,
            "standard deviation of the noise, as a vector if the points are; by default from "
            "Silverman's rule, which suits data with one peak",
            optional=True,
        ),
    )
    gives: type | None = None
    continuous, has_sampler = True, False
    data: list[Value]
    width: Value

    def prepare(self) -> None:
        data, n = self.data, float(len(self.data))
        if type(data[0]) is Tensor:
            self.gives, d = Tensor, float(data[0].size)
            self.columns = [vector(list(c)) for c in zip(*[x.entries for x in data], strict=True)]
            if self.width is None:
                shrink = (4.0 / (d + 2.0) / n) ** (1.0 / (d + 4.0))
                self.width = vector([shrink * _spread(column) for column in self.columns])
            valid = require(POSITIVE_VECTOR.holds(self.width)) and self.width.dims == data[0].dims
            wanted = "a vector of positive numbers, as long as the points"
        else:
            self.gives, self.columns = float, [vector(data)]
            if self.width is None:
                self.width = 1.06 * _spread(self.columns[0]) * n**-0.2
            valid, wanted = require(POSITIVE.holds(self.width)), POSITIVE.description
        if not valid:
            raise WebPPLError(
                f"KDE's parameter `width` must be {wanted}, but it is {describe(self.width)}",
                "Data that do not vary have no default width: give one.",
            )

    def draw(self, noise: Noise) -> Value:
        position = floor(noise.uniform() * float(len(self.data)))
        centre = [choose(position, column.entries) for column in self.columns]
        if self.gives is float:
            return unrecorded(centre[0] + self.width * noise.normal())
        return unrecorded(gaussian_draws(noise, self.width.dims, vector(centre), self.width))

    def density(self, value: Value) -> Number:
        if not _may_give(self, value) or (self.gives is Tensor and value.dims != self.width.dims):
            return -inf
        point, widths = (
            ([value], [self.width]) if self.gives is float else (value.entries, self.width.entries)
        )
        scores: Value = -log(float(len(self.data)))
        for x, column, width in zip(point, self.columns, widths, strict=True):
            scores = entrywise(_add_kernel, scores, x, column, width)
        top = largest(scores)
        mass = total(entrywise(lambda score, top: exp(score - top), scores, top))
        return where(top > -inf, top + log(mass), -inf)


def _add_kernel(score: Number, x: Number, centre: Number, width: Number) -> Number:
    return score + gaussian_density(x, centre, width)
