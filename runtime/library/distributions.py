"""Gives each declared distribution its constructor, `Gaussian`, and its sampler, `gaussian`."""

from collections.abc import Callable
from operator import itemgetter

from pywebppl.runtime.distributions import counts  # noqa: F401
from pywebppl.runtime.distributions.base import DECLARED, Distribution, expect_distribution
from pywebppl.runtime.distributions.basic import Gaussian
from pywebppl.runtime.distributions.continuous import Uniform
from pywebppl.runtime.distributions.mixtures import KDE
from pywebppl.runtime.distributions.multivariate import Dirichlet
from pywebppl.runtime.distributions.tables import (
    Categorical,
    Marginal,
    SampleBasedMarginal,
    tally,
)
from pywebppl.runtime.errors import WebPPLError
from pywebppl.runtime.library.probability import chooser, sampler
from pywebppl.runtime.numeric.primitives import Number, Symbolic, maximum, minimum, mul
from pywebppl.runtime.options import within
from pywebppl.runtime.registry import lookup, method, native
from pywebppl.runtime.traits import Kind, Traits, attributes_of
from pywebppl.runtime.values.inspect import describe
from pywebppl.runtime.values.json import serialize
from pywebppl.runtime.values.members import get
from pywebppl.runtime.values.tensor import entrywise
from pywebppl.runtime.values.types import Value

_CONSTRUCTORS: dict[type[Distribution], Callable[..., Distribution]] = {}


def _support(dist: Distribution, *_: Value) -> Value:
    """The values of a finite distribution, or `{lower, upper}` for a bounded continuous one."""
    bounds = dist.bounds()
    return {"lower": bounds[0], "upper": bounds[1]} if bounds else list(dist.support())


def _publish(kind: type[Distribution]) -> None:
    name, names = kind.__name__, [parameter.name for parameter in kind.parameters]
    size, fields = len(names), itemgetter(*names, *names[:1]) if names else None

    def construct(given: Value = None, *_: Value) -> Distribution:
        if fields and type(given) is dict and len(given) == size:
            try:
                args = fields(given)
            except KeyError:
                return kind.from_fields(given)
            return kind(*args)
        return kind.from_fields({} if given is None else given)

    def from_arguments(*args: Value) -> Distribution:
        return construct(args[0]) if args and type(args[0]) is dict else kind(*args)

    construct.__doc__ = from_arguments.__doc__ = kind.__doc__
    attributes_of(construct)["constructs"] = kind
    _CONSTRUCTORS[kind] = construct
    native(name, f"dists.make{name}", fields=names)(construct)
    if kind.has_sampler:
        kinds: dict[type | None, Kind] = {float: "number", bool: "boolean"}
        lower_case = name[0].lower() + name[1:]
        draw = sampler(from_arguments, kind.gives in kinds, hasattr(kind, "_outcomes"))
        native(lower_case, samples=True, returns=kinds.get(kind.gives))(draw)
    if not kind.finite:
        method(kind, "support")(_support)


for _kind in DECLARED.values():
    _publish(_kind)


_STEP_SIZE = within(0.0, above=True)


def _drifting(kind: type[Distribution], given: Value, setting: str) -> tuple[Value, Number | None]:
    """The prior that `given` describes, and its setting for the size of a step."""
    if type(given) is not dict:
        fields = ", ".join([*(parameter.name for parameter in kind.parameters), setting])
        raise WebPPLError(
            f"{kind.__name__.lower()}Drift takes an object {{{fields}}}, not {describe(given)}"
        )
    given = given.copy()
    size = given.pop(setting, None)
    prior = _CONSTRUCTORS[kind](given)
    if size is not None and not isinstance(size, Symbolic):
        _STEP_SIZE(setting, size)
    return prior, size


_KERNEL_TRAITS = Traits("driftKernel", numeric=True)


def _kernel(propose: Callable[..., Distribution]) -> Value:
    propose.traits = _KERNEL_TRAITS  # type: ignore[attr-defined]
    return {"driftKernel": propose}


@native("gaussianDrift", samples=True, returns="number")
@chooser
def gaussian_drift(given: Value = None, *_: Value) -> tuple[Distribution, Value]:
    """A draw from `Gaussian({mu, sigma})` that MH moves in steps of `width` (0.7 `sigma`)."""
    prior, width = _drifting(Gaussian, given, "width")
    step = 0.7 * prior.sigma if width is None else width
    return prior, _kernel(lambda old=None, *_: Gaussian(old, step))


@native("uniformDrift", samples=True, returns="number")
@chooser
def uniform_drift(given: Value = None, *_: Value) -> tuple[Distribution, Value]:
    """A draw from `Uniform({a, b})` that MH moves by at most `width` (0.1) at a time."""
    prior, width = _drifting(Uniform, given, "width")
    a, b, step = prior.a, prior.b, 0.1 if width is None else width
    return prior, _kernel(
        lambda old=None, *_: Uniform(maximum(a, old - step), minimum(b, old + step))
    )


@native("dirichletDrift", samples=True)
@chooser
def dirichlet_drift(given: Value = None, *_: Value) -> tuple[Distribution, Value]:
    """A draw from `Dirichlet({alpha})` that MH moves less, the higher `concentration` (10) is."""
    prior, concentration = _drifting(Dirichlet, given, "concentration")
    weight = 10.0 if concentration is None else concentration
    return prior, _kernel(lambda old=None, *_: Dirichlet(entrywise(mul, old, weight)))


@native("kde")
def kde(dist: Value = None, width: Value = None, *_: Value) -> Distribution:
    """The `KDE` of the draws that a sampling method returned. The `width` may be left out."""
    if not isinstance(dist, SampleBasedMarginal):
        raise WebPPLError(
            f"kde needs the result of a sampling method, but got {describe(dist)}",
            "For an array of points, use KDE({data}).",
        )
    return KDE(dist.draws(), width)


@native("Marginal", "dists.makeMarginal")
def marginal(given: Value = None, *_: Value) -> Distribution:
    """The distribution with the rows `{val, prob}` of `{dist}`, as `getDist` gives them."""
    table = given.get("dist") if type(given) is dict else None
    if type(table) is not dict:
        raise WebPPLError(f"Marginal takes {{dist: {{key: {{val, prob}}}}}}, not {describe(given)}")
    checked = Categorical(*[[get(row, name) for row in table.values()] for name in ("prob", "val")])
    return Marginal(tally(checked.vs, checked.weights, checked.total))


@native("SampleBasedMarginal", "dists.makeSampleBasedMarginal")
def sample_based_marginal(given: Value = None, *_: Value) -> Distribution:
    """The distribution of `{samples}`, an array of objects that each have a `value`."""
    samples = given.get("samples") if type(given) is dict else None
    if type(samples) is not list or not samples:
        raise WebPPLError(
            f"SampleBasedMarginal takes {{samples: [{{value}}, ...]}}, not {describe(given)}"
        )
    return SampleBasedMarginal([get(row, "value") for row in samples])


@native("dists.isDist", returns="boolean")
def is_distribution(value: Value = None, *_: Value) -> bool:
    """Whether the value is a distribution."""
    return isinstance(value, Distribution)


@native("serializeDist", "dists.serialize", returns="string")
def serialize_dist(dist: Value = None, *_: Value) -> str:
    """A distribution as JSON text: `{probs, support}` if it is finite, else `{name, params}`."""
    return serialize(expect_distribution(dist, "serializeDist"))


@native("deserializeDist", "dists.deserialize")
def deserialize(text: Value = None, *_: Value) -> Distribution:
    """The distribution that `serializeDist` wrote. A finite one comes back as a `Categorical`."""
    fields = lookup("util.deserialize")(text)
    if type(fields) is dict and "probs" in fields and "support" in fields:
        return Categorical(fields["probs"], fields["support"])
    if type(fields) is dict and type(name := fields.get("name")) is str and name in DECLARED:
        return DECLARED[name].from_fields(fields.get("params"))
    raise WebPPLError(f"deserializeDist needs text from serializeDist, but got {describe(text)}")


@native("dists.clone")
def clone(dist: Value = None, *_: Value) -> Distribution:
    """An equal distribution. Since none ever changes, it is the same one."""
    return expect_distribution(dist, "dists.clone")


@native("dists.metadata", fresh=True)
def metadata(*_: Value) -> Value:
    """The name, description and parameters of every distribution."""
    return [
        {
            "name": name,
            "desc": kind.__doc__,
            "params": [{"name": p.name, "desc": p.meaning} for p in kind.parameters],
        }
        for name, kind in sorted(DECLARED.items())
    ]
