"""Distributions over real numbers."""

from math import inf, nextafter, pi

from pywebppl.runtime.distributions.base import POSITIVE, REAL, Distribution, Parameter
from pywebppl.runtime.distributions.basic import HALF_LOG_2PI
from pywebppl.runtime.errors import WebPPLError
from pywebppl.runtime.numeric.noise import Noise
from pywebppl.runtime.numeric.primitives import (
    Number,
    absolute,
    exp,
    expm1,
    if_at_most,
    lgamma,
    log,
    log1p,
    require,
    sigmoid,
    softplus,
    tan,
    where,
)
from pywebppl.runtime.numeric.recorded import unrecorded
from pywebppl.runtime.values.inspect import describe
from pywebppl.runtime.values.types import Value

SMALLEST, LARGEST, ALMOST_ONE = nextafter(0.0, 1.0), nextafter(inf, 0.0), nextafter(1.0, 0.0)
LOG_PI = log(pi)

LOCATION = Parameter("location", REAL, "centre")
SCALE = Parameter("scale", POSITIVE, "width")
INNER_MU = Parameter("mu", REAL, "mean of the underlying Gaussian")
INNER_SIGMA = Parameter("sigma", POSITIVE, "standard deviation of the underlying Gaussian")
LOWER, UPPER = Parameter("a", REAL, "lower end"), Parameter("b", REAL, "upper end")


def positive(x: Number) -> Number:
    """Rounding can leave a draw on the edge of an open support, where it would be impossible."""
    return where(x > 0.0, where(x < inf, x, LARGEST), SMALLEST)


def fraction(x: Number) -> Number:
    """Like `positive`, for the open interval from 0 to 1."""
    return where(x > 0.0, where(x < 1.0, x, ALMOST_ONE), SMALLEST)


def edge_correction(is_at_edge: Number, shape: Number) -> Number:
    """What to add to a log density that behaves as x ** (shape - 1), at the last float before 0.

    That float stands for every draw beyond it: half of them, for a shape of 0.001. Their mean
    density is the formula's divided by `shape`. Without this, inference of the shape is biased.
    """
    return 0.0 if is_at_edge is False else where(is_at_edge, -log(shape), 0.0)


def gaussian_density(x: Number, mu: Number, sigma: Number) -> Number:
    z = (x - mu) / sigma
    return -0.5 * z * z - (log(sigma) + HALF_LOG_2PI)


def laplace_density(x: Number, location: Number, scale: Number) -> Number:
    return -absolute(x - location) / scale - log(2.0 * scale)


def standard_laplace(noise: Noise) -> Number:
    """The difference of two exponential draws."""
    return log((1.0 - noise.uniform()) / (1.0 - noise.uniform()))


def _out_of_order(owner: "Uniform | LogitNormal") -> WebPPLError:
    return WebPPLError(
        f"{owner.name}'s lower end `a` must be below its upper end `b`, "
        f"but they are {describe(owner.a)} and {describe(owner.b)}"
    )


class Uniform(Distribution):
    """Every number from `a` to `b` with the same density. If they are equal, always `a`."""

    __slots__ = ("a", "b")
    parameters = (LOWER, UPPER)
    continuous = reparameterised = True
    a: Number
    b: Number

    def prepare(self) -> None:
        if (ordered := self.a <= self.b) is not True and not require(ordered):
            raise _out_of_order(self)

    def draw(self, noise: Noise) -> Value:
        return self.a + (self.b - self.a) * noise.uniform()

    def density(self, value: Value) -> Number:
        a, b = self.a, self.b
        return where((value >= a) & (value <= b), 0.0 - log(where(a < b, b - a, 1.0)), -inf)

    def bounds(self) -> tuple[Number, Number]:
        return self.a, self.b


class Beta(Distribution):
    """A number between 0 and 1, with mean `a / (a + b)`: the usual prior on a probability."""

    __slots__ = ("a", "b")
    parameters = (
        Parameter("a", POSITIVE, "shape, which pulls towards 1"),
        Parameter("b", POSITIVE, "shape, which pulls towards 0"),
    )
    continuous = True
    a: Number
    b: Number

    def draw(self, noise: Noise) -> Value:
        odds = -(noise.log_gamma(unrecorded(self.b)) - noise.log_gamma(unrecorded(self.a)))
        return fraction(where(odds > -700.0, sigmoid(odds), exp(odds)))  # `sigmoid` reaches 0 early

    def density(self, value: Value) -> Number:
        a, b = self.a, self.b
        constant = lgamma(a + b) - lgamma(a) - lgamma(b)
        score = (a - 1.0) * log(value) + (b - 1.0) * log1p(-value) + constant
        score += edge_correction(if_at_most(value, SMALLEST), a)
        score += edge_correction(if_at_most(ALMOST_ONE, value), b)
        return where((value > 0.0) & (value < 1.0), score, -inf)

    def bounds(self) -> tuple[Number, Number]:
        return 0.0, 1.0


class Positive(Distribution):
    __slots__ = ()
    continuous = True

    def bounds(self) -> tuple[Number, Number]:
        return 0.0, inf


class Gamma(Positive):
    """A positive number with mean `shape * scale`."""

    __slots__ = ("scale", "shape")
    parameters = (
        Parameter("shape", POSITIVE, "shape: the larger, the less skewed"),
        Parameter("scale", POSITIVE, "scale, which is 1 / rate"),
    )
    shape: Number
    scale: Number

    def draw(self, noise: Noise) -> Value:
        return positive(exp(noise.log_gamma(unrecorded(self.shape)) + log(unrecorded(self.scale))))

    def density(self, value: Value) -> Number:
        shape, scale = self.shape, self.scale
        score = (shape - 1.0) * log(value) - value / scale - (lgamma(shape) + shape * log(scale))
        score += edge_correction(if_at_most(value, SMALLEST), shape)
        return where((value > 0.0) & (value < inf), score, -inf)


class Exponential(Positive):
    """The wait for an event that happens at the constant rate `a`."""

    __slots__ = ("a",)
    parameters = (Parameter("a", POSITIVE, "rate, which is 1 / mean"),)
    reparameterised = True
    a: Number

    def draw(self, noise: Noise) -> Value:
        return -log1p(-noise.uniform()) / self.a

    def density(self, value: Value) -> Number:
        return where(value >= 0.0, log(self.a) - self.a * value, -inf)


class LogNormal(Positive):
    """A positive number whose logarithm is Gaussian."""

    __slots__ = ("mu", "sigma")
    parameters = (INNER_MU, INNER_SIGMA)
    reparameterised = True
    mu: Number
    sigma: Number

    def draw(self, noise: Noise) -> Value:
        return positive(exp(self.mu + self.sigma * noise.normal()))

    def density(self, value: Value) -> Number:
        x = log(value)
        return where(value > 0.0, gaussian_density(x, self.mu, self.sigma) - x, -inf)


class IspNormal(Positive):
    """`log(1 + exp(x))` for a Gaussian `x`: the default guide for a positive number."""

    __slots__ = ("mu", "sigma")
    parameters = (INNER_MU, INNER_SIGMA)
    reparameterised = True
    mu: Number
    sigma: Number

    def draw(self, noise: Noise) -> Value:
        return positive(softplus(self.mu + self.sigma * noise.normal()))

    def density(self, value: Value) -> Number:
        log_slope = log(-expm1(-value))
        score = gaussian_density(value + log_slope, self.mu, self.sigma) - log_slope
        return where(value > 0.0, score, -inf)


class LogitNormal(Distribution):
    """A Gaussian draw squeezed by the logistic function into the interval from `a` to `b`."""

    __slots__ = ("a", "b", "mu", "sigma")
    parameters = (INNER_MU, INNER_SIGMA, LOWER, UPPER)
    continuous = reparameterised = True
    mu: Number
    sigma: Number
    a: Number
    b: Number

    def prepare(self) -> None:
        if not require(self.a < self.b):
            raise _out_of_order(self)

    def draw(self, noise: Noise) -> Value:
        a, b = self.a, self.b
        x = a + (b - a) * sigmoid(self.mu + self.sigma * noise.normal())
        return where(x > a, where(x < b, x, b - _step(b)), a + _step(a))

    def density(self, value: Value) -> Number:
        below, above = log(value - self.a), log(self.b - value)
        stretch = log(self.b - self.a) - below - above
        score = gaussian_density(below - above, self.mu, self.sigma) + stretch
        return where((value > self.a) & (value < self.b), score, -inf)

    def bounds(self) -> tuple[Number, Number]:
        return self.a, self.b


def _step(x: Number) -> Number:
    """Just enough to reach a neighbouring float."""
    return absolute(x) * 2.0**-52 + SMALLEST


class Cauchy(Distribution):
    """A bell with tails so heavy that it has no mean."""

    __slots__ = ("location", "scale")
    parameters = (LOCATION, SCALE)
    continuous = reparameterised = True
    location: Number
    scale: Number

    def draw(self, noise: Noise) -> Value:
        return self.location + self.scale * tan(pi * (noise.uniform() - 0.5))

    def density(self, value: Value) -> Number:
        z = (value - self.location) / self.scale
        return -log1p(z * z) - (log(self.scale) + LOG_PI)


class Laplace(Distribution):
    """A density that falls off exponentially on both sides of `location`."""

    __slots__ = ("location", "scale")
    parameters = (LOCATION, SCALE)
    continuous = reparameterised = True
    location: Number
    scale: Number

    def draw(self, noise: Noise) -> Value:
        return self.location + self.scale * standard_laplace(noise)

    def density(self, value: Value) -> Number:
        return laplace_density(value, self.location, self.scale)


class StudentT(Distribution):
    """A bell whose tails are Cauchy's at `df` = 1 and approach a Gaussian's as `df` grows."""

    __slots__ = ("df", "location", "scale")
    parameters = (Parameter("df", POSITIVE, "degrees of freedom"), LOCATION, SCALE)
    continuous = True
    df: Number
    location: Number
    scale: Number

    def draw(self, noise: Noise) -> Value:
        half = 0.5 * unrecorded(self.df)
        location, scale = unrecorded(self.location), unrecorded(self.scale)
        spread = exp(0.5 * (log(half) - noise.log_gamma(half)))
        return location + scale * where(spread < 1e150, spread, 1e150) * noise.normal()

    def density(self, value: Value) -> Number:
        df, z = self.df, (value - self.location) / self.scale
        constant = lgamma(0.5 * df + 0.5) - lgamma(0.5 * df) - 0.5 * log(pi * df) - log(self.scale)
        return constant - (0.5 * df + 0.5) * log1p(z * z / df)


class ImproperUniform(Distribution):
    """A flat prior that gives every value the score 0. Only its guide can be drawn from."""

    __slots__ = ()
    parameters = ()
    gives, continuous, has_sampler = None, True, False

    def draw(self, noise: Noise) -> Value:
        raise WebPPLError(
            "ImproperUniform cannot be drawn from, since it has no finite total",
            "Give the choice a guide and use the method 'optimize', or choose a proper prior.",
        )

    def density(self, value: Value) -> Number:
        return 0.0
