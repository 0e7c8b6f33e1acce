"""Church's random primitives. Each takes an observed value as one more argument."""

from collections.abc import Callable

from pywebppl.runtime.calls import Call, Plan, planned
from pywebppl.runtime.distributions.base import Distribution
from pywebppl.runtime.distributions.basic import Bernoulli, Gaussian, RandomInteger
from pywebppl.runtime.distributions.continuous import Beta, Exponential, Gamma, Uniform
from pywebppl.runtime.distributions.counts import Discrete, Poisson
from pywebppl.runtime.distributions.tables import Categorical
from pywebppl.runtime.errors import WebPPLError
from pywebppl.runtime.library.church.declare import (
    a_list,
    builtin,
    documented,
    numbers,
    refusal,
)
from pywebppl.runtime.library.church.functions import identity
from pywebppl.runtime.library.church.printing import described
from pywebppl.runtime.library.probability import chooser, condition, observe, sample, sampler
from pywebppl.runtime.numeric.primitives import Number, choose
from pywebppl.runtime.numeric.recorded import Recorded
from pywebppl.runtime.recent import Recent
from pywebppl.runtime.registry import lookup
from pywebppl.runtime.run import current
from pywebppl.runtime.traits import Kind, Traits
from pywebppl.runtime.values.inspect import describe
from pywebppl.runtime.values.tensor import Tensor
from pywebppl.runtime.values.types import Value

Make = Callable[..., Distribution]
_KERNEL = Traits("a drift kernel", numeric=True)
_FAIR = Bernoulli(0.5)


class InOrder(Distribution):
    """Enumeration follows the last outcome first, and Church's tables start with the first."""

    __slots__ = ()

    def support(self) -> list[Value]:
        return super().support()[::-1]


class Position(InOrder, RandomInteger):
    __slots__ = ()


class WeightedPosition(InOrder, Discrete):
    __slots__ = ()

    def outcomes(self) -> list[tuple[Value, Number]]:
        return Discrete.outcomes(self)[::-1]


def _named(name: str, kind: Make) -> Make:
    """`kind`, with Church's name, and values in Church's form, in its errors."""

    def make(*args: Value) -> Distribution:
        try:
            return kind(*args)
        except WebPPLError as error:
            message = error.message.replace(kind.__name__, name, 1)
            message = message.replace("an array or vector", "a list")
            for arg in args:
                if type(arg) in (list, dict, str, bool) and message.endswith(text := describe(arg)):
                    message = message.removesuffix(text) + described(arg)
            raise WebPPLError(message, error.hint) from None

    return make


def _observed(dist: Distribution, value: Value, given: Value) -> Plan:
    """Weighs the execution by `value`, if there is one to weigh, and gives `given`."""
    if not current().depth:
        return Call(identity, (given,))
    if value is None:
        raise refusal("an observation", "a value", value)
    return Call(observe, (dist, value), lambda _: given)


def _is_other_kind(value: Value, gives: str) -> bool:
    return type(value) in (list, str, float if gives == "boolean" else bool)


def _primitive(names: str, doc: str, size: int, make: Make, gives: Kind | None) -> None:
    """With `gives` None it chooses a position, and gives that item of its first argument."""
    drawn = documented(sampler(make), doc)
    builtin(*[f"draw {n}" for n in names.split()], samples=True, returns=gives or "number")(drawn)

    def primitive(*args: Value) -> Plan:
        if len(args) > size + 1:
            raise WebPPLError(f"{names.split()[0]} was given too many arguments: {len(args)}")
        if len(args) <= size:
            return Call(drawn, args, None if gives else lambda i: choose(i, args[0]))
        dist = make(*args[:size])
        if not gives:
            dist = Categorical(args[1] if size == 2 else None, args[0])
        elif current().depth and _is_other_kind(args[size], gives):
            return Call(condition, (False,))
        return _observed(dist, args[size], args[size])

    declare = builtin(*names.split(), samples=True, returns=gives, parametric=True)
    declare(planned(documented(primitive, doc)))


def _coin(*args: Value) -> Distribution:
    return _weighted_coin(args[0]) if args else _FAIR


_POSITIONS = Recent[int, Distribution](lambda size: Position(float(size)), 256)


def _any_position(xs: Value = None) -> Distribution:
    if type(xs) is not list or not xs:
        raise refusal("uniform-draw", "a list that is not empty", xs)
    return _POSITIONS[len(xs)]


def _weighted_position(xs: Value = None, ps: Value = None) -> Distribution:
    if len(a_list(xs, "multinomial")) != len(a_list(ps, "multinomial")):
        raise WebPPLError(f"multinomial was given {len(xs)} values, but {len(ps)} probabilities")
    return _multinomial(ps)


_weighted_coin, _normal = _named("flip", Bernoulli), _named("gaussian", Gaussian)
_multinomial = _named("multinomial", WeightedPosition)

_primitive("flip", "`#t` with probability p, or 0.5.", 1, _coin, "boolean")
_primitive("uniform-draw", "Any item of a list, all alike.", 1, _any_position, None)
_primitive("multinomial", "An item of a list, by a list of weights.", 2, _weighted_position, None)
for _names, _doc, _size, _kind in (
    ("random-integer sample-integer", "A whole number from 0 to n - 1.", 1, Position),
    ("sample-discrete", "A position in a list of weights, from 0.", 1, WeightedPosition),
    ("uniform", "A number between a and b.", 2, Uniform),
    ("gamma", "A draw from the gamma distribution with a shape and a scale.", 2, Gamma),
    ("beta", "A draw from the beta distribution with the counts a and b.", 2, Beta),
    ("exponential", "A draw from the exponential distribution with a rate.", 1, Exponential),
    ("poisson", "A draw from the Poisson distribution with a mean.", 1, Poisson),
):
    _primitive(_names, _doc, _size, _named(_names.split()[0], _kind), "number")


@builtin("draw gaussian", samples=True, returns="number")
@chooser
def draw_gaussian(mu: Value, sigma: Value) -> tuple[Distribution, Value]:
    """Under MH it walks from its last value, in steps as wide as the prior."""

    def kernel(old: Value) -> Distribution:
        return Gaussian(old, sigma)

    kernel.traits = _KERNEL  # type: ignore[attr-defined]
    return _normal(mu, sigma), {"driftKernel": kernel}


@builtin("gaussian", samples=True, returns="number", parametric=True)
@planned
def gaussian(mu: Value = 0.0, sigma: Value = 1.0, *seen: Value) -> Plan:
    """A draw from the normal distribution with a mean (0) and a standard deviation (1)."""
    if type(sigma) in (float, Recorded) and sigma == 0.0:
        value = numbers([mu, *seen], "gaussian")[-1]
        if seen and current().depth:
            return Call(condition, ((value <= mu) & (value >= mu),), lambda _: value)
        return Call(identity, (value,))
    if seen:
        return _observed(_normal(mu, sigma), seen[0], numbers(seen, "gaussian")[0])
    return Call(draw_gaussian, (mu, sigma))


def _vector(xs: Value) -> Tensor:
    entries = numbers(a_list(xs, "dirichlet"), "dirichlet")
    return Tensor((len(entries), 1), entries)


@builtin("dirichlet", samples=True, parametric=True)
@planned
def dirichlet(alpha: Value = None, *seen: Value) -> Plan:
    """A list of probabilities, from the Dirichlet distribution with a list of counts."""
    counts = _vector(alpha)
    if not alpha or any([type(count) is float and not count > 0.0 for count in alpha]):
        raise refusal("dirichlet", "a list of positive numbers", alpha)
    dist = lookup("Dirichlet")({"alpha": counts})
    if seen:
        return _observed(dist, _vector(seen[0]), seen[0])
    return Call(sample, (dist,), lambda drawn: list(drawn.entries))
