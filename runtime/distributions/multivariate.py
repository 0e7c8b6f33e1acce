"""Distributions over tensors."""

from collections.abc import Callable
from math import inf, prod
from operator import add, sub

from pywebppl.runtime.distributions.base import (
    POSITIVE,
    POSITIVE_COUNT,
    PROBABILITY,
    REAL,
    Distribution,
    Domain,
    Interval,
    Parameter,
)
from pywebppl.runtime.distributions.continuous import (
    LOCATION,
    SCALE,
    SMALLEST,
    edge_correction,
    fraction,
    gaussian_density,
    laplace_density,
    standard_laplace,
)
from pywebppl.runtime.errors import WebPPLError
from pywebppl.runtime.numeric.noise import Noise
from pywebppl.runtime.numeric.primitives import (
    Number,
    absolute,
    equal,
    exp,
    lgamma,
    log,
    number,
    require,
    where,
)
from pywebppl.runtime.numeric.recorded import unrecorded
from pywebppl.runtime.run import current
from pywebppl.runtime.values import tensor_algebra as algebra
from pywebppl.runtime.values.convert import to_integer
from pywebppl.runtime.values.tensor import (
    LARGE,
    Tensor,
    entrywise,
    every,
    shape_text,
    total,
    vector,
)
from pywebppl.runtime.values.types import Value

SIMPLEX_TOLERANCE = 1e-6
_LOG_EDGE = log(2.0 * SMALLEST) - 0.1  # whichever way a logarithm is rounded


class Tensors(Domain):
    shape_test = "True"

    def __init__(self, description: str, entries: Interval) -> None:
        self.description, self.entries = description, entries
        self.quick_test = (
            f"getattr({{0}}, 'is_listed', False) and {{0}}.size and {self.shape_test}"
            f" and all([{entries.quick_test.format('x')} for x in {{0}}.entries])"
        )

    def holds(self, value: Value) -> Number:
        return type(value) is Tensor and value.size > 0 and every(self.entries.contains, value)

    def hint(self, value: Value) -> str | None:
        return "Vector([...]) or Matrix([[...], ...]) makes one." if type(value) is list else None


class Vectors(Tensors):
    shape_test = "{0}.is_vector"

    def holds(self, value: Value) -> Number:
        return type(value) is Tensor and value.is_vector and super().holds(value)


class Shapes(Domain):
    __slots__ = ()
    description = "an array of whole numbers, each at least 1"
    quick_test = (
        f"type({{0}}) is list and all([{POSITIVE_COUNT.quick_test.format('n')} for n in {{0}}])"
    )

    def holds(self, value: Value) -> Number:
        return type(value) is list and all([require(POSITIVE_COUNT.holds(n)) for n in value])


REAL_TENSOR = Tensors("a tensor of finite numbers", REAL)
POSITIVE_TENSOR = Tensors("a tensor of positive numbers", POSITIVE)
REAL_VECTOR = Vectors("a vector of finite numbers", REAL)
POSITIVE_VECTOR = Vectors("a vector of positive numbers", POSITIVE)
DIMS = Parameter("dims", Shapes(), "shape of the tensor")


def _draws(
    noise: Noise, dims: tuple[int, ...], draw: Callable[[Noise], Number], numpy_name: str
) -> Tensor:
    """Independent draws: many at once from NumPy, unless `noise` is staging's stand-in."""
    size = prod(dims)
    if size <= LARGE or type(noise) is not Noise:
        return Tensor(dims, [draw(noise) for _ in range(size)])
    import numpy

    return Tensor(dims, getattr(numpy.random.default_rng(noise.seed()), numpy_name)(size=size))


def _normals(noise: Noise, dims: tuple[int, ...]) -> Tensor:
    return _draws(noise, dims, lambda noise: noise.normal(), "standard_normal")


def _shift(x: Number, location: Number, scale: Number) -> Number:
    return location + scale * x


def gaussian_draws(noise: Noise, dims: tuple[int, ...], mu: Value, sigma: Value) -> Tensor:
    return entrywise(_shift, _normals(noise, dims), mu, sigma)


class OverTensors(Distribution):
    """`prepare` sets `shape`, and `density_of` then meets only tensors of that shape."""

    __slots__ = ("shape",)
    gives = Tensor
    continuous = True
    shape: tuple[int, ...]

    def density_of(self, value: Tensor) -> Number:
        raise NotImplementedError

    def density(self, value: Value) -> Number:
        fits = type(value) is Tensor and value.dims == self.shape
        return self.density_of(value) if fits else -inf

    def common_shape(self, mu: Tensor, sigma: Tensor) -> tuple[int, ...]:
        if mu.dims != sigma.dims:
            raise WebPPLError(
                f"{self.name}'s `mu` and `sigma` must have the same shape, "
                f"but have dims {shape_text(mu)} and {shape_text(sigma)}"
            )
        return mu.dims


class OverSimplex(OverTensors):
    __slots__ = ()
    on_simplex = True

    def density_inside(self, logs: Tensor) -> Number:
        """From the logarithms of the entries."""
        raise NotImplementedError

    def density_of(self, value: Tensor) -> Number:
        inside = every(POSITIVE.contains, value)
        inside = inside & (absolute(total(value) - 1.0) < SIMPLEX_TOLERANCE)
        return where(inside, self.density_inside(entrywise(log, value)), -inf)

    def bounds(self) -> tuple[Number, Number]:
        return 0.0, 1.0


class Dirichlet(OverSimplex):
    """A vector of probabilities that sum to 1, with a mean in proportion to `alpha`."""

    __slots__ = ("alpha",)
    parameters = (
        Parameter("alpha", POSITIVE_VECTOR, "concentrations: the larger, the nearer the mean"),
    )
    alpha: Tensor

    def prepare(self) -> None:
        self.shape = self.alpha.dims

    def draw(self, noise: Noise) -> Value:
        logs = [noise.log_gamma(alpha) for alpha in unrecorded(self.alpha).entries]
        top = algebra.largest(vector(logs))
        weights = [exp(x - top) for x in logs]
        whole = sum(weights[1:], weights[0])
        return Tensor(self.shape, [fraction(weight / whole) for weight in weights])

    def density_inside(self, logs: Tensor) -> Number:
        return total(entrywise(_dirichlet_term, logs, self.alpha)) + lgamma(total(self.alpha))


def _dirichlet_term(log_x: Number, alpha: Number) -> Number:
    return (alpha - 1.0) * log_x - lgamma(alpha) + edge_correction(log_x < _LOG_EDGE, alpha)


class LogisticNormal(OverSimplex):
    """A vector of probabilities, one longer than `mu`: the softmax of Gaussian draws and a 0."""

    __slots__ = ("mu", "sigma")
    parameters = (
        Parameter("mu", REAL_VECTOR, "means of the underlying Gaussians"),
        Parameter("sigma", POSITIVE_VECTOR, "their standard deviations"),
    )
    reparameterised = True
    mu: Tensor
    sigma: Tensor

    def prepare(self) -> None:
        self.shape = (self.common_shape(self.mu, self.sigma)[0] + 1, 1)

    def draw(self, noise: Noise) -> Value:
        draws = gaussian_draws(noise, self.mu.dims, self.mu, self.sigma)
        return entrywise(fraction, algebra.onto_simplex(draws))

    def density_inside(self, logs: Tensor) -> Number:
        n = self.mu.size
        odds = entrywise(sub, algebra.part(logs, 0, n), total(algebra.part(logs, n, n + 1)))
        return total(entrywise(gaussian_density, odds, self.mu, self.sigma)) - total(logs)


class DiagCovGaussian(OverTensors):
    """A tensor of independent Gaussian entries, each with its own mean and standard deviation."""

    __slots__ = ("mu", "sigma")
    parameters = (
        Parameter("mu", REAL_TENSOR, "means"),
        Parameter("sigma", POSITIVE_TENSOR, "standard deviations, in the shape of `mu`"),
    )
    reparameterised = True
    mu: Tensor
    sigma: Tensor

    def prepare(self) -> None:
        self.shape = self.common_shape(self.mu, self.sigma)

    def draw(self, noise: Noise) -> Value:
        return gaussian_draws(noise, self.shape, self.mu, self.sigma)

    def density_of(self, value: Tensor) -> Number:
        return total(entrywise(gaussian_density, value, self.mu, self.sigma))


class TensorGaussian(OverTensors):
    """A tensor of independent draws from one Gaussian."""

    __slots__ = ("dims", "mu", "sigma")
    parameters = (
        Parameter("mu", REAL, "mean"),
        Parameter("sigma", POSITIVE, "standard deviation"),
        DIMS,
    )
    reparameterised = True
    mu: Number
    sigma: Number
    dims: list[Number]

    def prepare(self) -> None:
        self.shape = tuple(map(to_integer, self.dims))

    def draw(self, noise: Noise) -> Value:
        return gaussian_draws(noise, self.shape, self.mu, self.sigma)

    def density_of(self, value: Tensor) -> Number:
        return total(entrywise(gaussian_density, value, self.mu, self.sigma))


class TensorLaplace(OverTensors):
    """A tensor of independent draws from one Laplace distribution."""

    __slots__ = ("dims", "location", "scale")
    parameters = (LOCATION, SCALE, DIMS)
    reparameterised = True
    location: Number
    scale: Number
    dims: list[Number]

    def prepare(self) -> None:
        self.shape = tuple(map(to_integer, self.dims))

    def draw(self, noise: Noise) -> Value:
        draws = _draws(noise, self.shape, standard_laplace, "laplace")
        return entrywise(_shift, draws, self.location, self.scale)

    def density_of(self, value: Tensor) -> Number:
        return total(entrywise(laplace_density, value, self.location, self.scale))


class _Covariance:
    """A checked covariance matrix. factor: Cholesky's. whitening: its inverse, once needed."""

    __slots__ = ("factor", "whitening")

    def __init__(self, cov: Tensor) -> None:
        tolerance = 1e-6 * algebra.largest(entrywise(absolute, cov))
        skew = entrywise(lambda x, y: absolute(x - y) - tolerance, cov, algebra.transpose(cov))
        if not require(every(lambda x: x <= 0.0, skew)):
            raise WebPPLError("MultivariateGaussian's `cov` must be symmetric, and this one is not")
        self.factor = algebra.cholesky(cov, "MultivariateGaussian's `cov`")
        self.whitening: Tensor | None = None


def _covariance(cov: Tensor) -> _Covariance:
    """A model often has the same one for every datum and execution."""
    run = current(None)
    if not (run and cov.is_listed and all([type(x) is float for x in cov.entries])):
        return _Covariance(cov)
    known: _Covariance | None = run.derived.get(name := (_Covariance, *cov.entries))
    if known is None:
        run.derive(name, known := _Covariance(cov), None, cov.size)
    return known


class MultivariateGaussian(OverTensors):
    """A vector of Gaussian entries that may be correlated."""

    __slots__ = ("_checked", "cov", "mu")
    parameters = (
        Parameter("mu", REAL_VECTOR, "mean"),
        Parameter("cov", REAL_TENSOR, "covariance matrix: symmetric and positive definite"),
    )
    reparameterised = True
    mu: Tensor
    cov: Tensor

    def prepare(self) -> None:
        self.shape, cov = self.mu.dims, self.cov
        if cov.dims != (self.mu.size, self.mu.size):
            raise WebPPLError(
                f"MultivariateGaussian's `cov` must have a row and a column for each of the "
                f"{self.mu.size} entries of `mu`, but has dims {shape_text(cov)}"
            )
        self._checked = _covariance(cov)

    def draw(self, noise: Noise) -> Value:
        steps = algebra.dot(self._checked.factor, _normals(noise, self.shape))
        return entrywise(add, self.mu, steps)

    def density_of(self, value: Tensor) -> Number:
        checked, factor = self._checked, self._checked.factor
        checked.whitening = checked.whitening or algebra.inverse(factor)
        white = algebra.dot(checked.whitening, entrywise(sub, value, self.mu))
        spreads = algebra.part(factor, 0, factor.size, self.mu.size + 1)
        terms = entrywise(
            lambda z, spread: gaussian_density(z, 0.0, 1.0) - log(spread), white, spreads
        )
        return where(every(REAL.contains, value), total(terms), -inf)


class MultivariateBernoulli(OverTensors):
    """A vector of independent entries, each 1 with its probability in `ps` and otherwise 0."""

    __slots__ = ("ps",)
    parameters = (
        Parameter("ps", Vectors("a vector of probabilities", PROBABILITY), "probabilities of 1"),
    )
    continuous, finite = False, True
    ps: Tensor

    def prepare(self) -> None:
        self.shape = self.ps.dims

    def draw(self, noise: Noise) -> Value:
        uniforms = _draws(noise, self.shape, lambda noise: noise.uniform(), "random")
        return entrywise(lambda u, p: number(u < p), uniforms, unrecorded(self.ps))

    def density_of(self, value: Tensor) -> Number:
        def score(x: Number, p: Number) -> Number:
            return log(where(equal(x, 1.0), p, where(equal(x, 0.0), 1.0 - p, 0.0)))

        return total(entrywise(score, value, self.ps))

    def support(self) -> list[Value]:
        n = self.ps.size
        return [vector([float(bits >> i & 1) for i in range(n)]) for bits in range(2**n)]
