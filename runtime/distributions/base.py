"""What every distribution shares. Checks, sampler, docs and tests follow from a declaration."""

from collections.abc import Hashable, Sequence
from math import inf
from typing import Any, ClassVar, NamedTuple

from pywebppl.runtime.compiled.watch import SOURCE
from pywebppl.runtime.errors import WebPPLError, did_you_mean
from pywebppl.runtime.numeric.noise import Noise
from pywebppl.runtime.numeric.primitives import Number, Symbolic, exp, is_whole, require, scale
from pywebppl.runtime.numeric.recorded import has_gradient, unrecorded
from pywebppl.runtime.registry import Declarations
from pywebppl.runtime.run import current
from pywebppl.runtime.values.inspect import describe, inspect
from pywebppl.runtime.values.keys import key
from pywebppl.runtime.values.types import Host, Value


class Domain:
    """What a parameter may be. This one allows anything."""

    __slots__ = ()
    description = "any value"
    quick_test = "True"  # Python on `{0}` and `domain` that is true of the usual good values
    is_array = False  # the distribution then keeps a copy, which the program cannot change

    def holds(self, value: Value) -> Number:
        """A boolean, which is symbolic if the value's numbers are."""
        return True

    def hint(self, value: Value) -> str | None:
        """Advice on a value that does not belong."""
        return None


class Interval(Domain):
    __slots__ = ("description", "ends", "high", "low", "quick_test", "whole")

    def __init__(
        self,
        description: str,
        low: float = -inf,
        high: float = inf,
        ends: str = "()",
        whole: bool = False,
    ) -> None:
        self.description, self.low, self.high = description, low, high
        self.ends, self.whole = ends, whole
        above, below = "<=" if ends[0] == "[" else "<", "<=" if ends[1] == "]" else "<"
        least, most = [str(float(end)).replace("inf", "1e999") for end in (low, high)]  # constants
        self.quick_test = f"type({{0}}) is float and {{0}} {below} {most} and {least} {above} {{0}}"
        self.quick_test += " and {0}.is_integer()" * whole

    def holds(self, value: Value) -> Number:
        if type(value) is not float and not isinstance(value, Symbolic):
            return False
        return self.contains(value)

    def contains(self, value: Number) -> Number:
        above = value >= self.low if self.ends[0] == "[" else value > self.low
        inside = above & (value <= self.high if self.ends[1] == "]" else value < self.high)
        return inside & is_whole(value) if self.whole else inside


ANYTHING = Domain()
REAL = Interval("a finite number")
POSITIVE = Interval("a positive number", 0.0)
NON_NEGATIVE = Interval("a number that is not negative", 0.0, ends="[)")
PROBABILITY = Interval("a probability, from 0 to 1", 0.0, 1.0, "[]")
COUNT = Interval("a whole number, at least 0", 0.0, ends="[)", whole=True)
POSITIVE_COUNT = Interval("a whole number, at least 1", 1.0, ends="[)", whole=True)


class Parameter(NamedTuple):
    name: str
    domain: Domain
    meaning: str
    optional: bool = False


DECLARED: dict[str, type["Distribution"]] = {}
NEEDS_NO_CHECK = Declarations()  # for each, a type that `density` takes as it is


class Distribution(Host):
    """Declare `parameters`, in the order that the lower-case sampler takes them.

    Each becomes an attribute. Write `draw`, `density` and `prepare` over `numeric.primitives` and
    the methods of `Noise`, with no `if` on a parameter's value: they then serve plain numbers,
    gradients and staging alike. Unless it is `reparameterised`, `draw` takes them `unrecorded`.
    """

    __slots__ = ()
    parameters: ClassVar[Sequence[Parameter]] = ()
    gives: type | None = float  # the type of its values; None for any
    finite: bool = False  # `support` lists its values
    continuous: bool = False
    reparameterised: ClassVar[bool] = False  # gradients pass from its parameters through `draw`
    on_simplex: bool = False  # its values sum to 1, so no entry can move alone
    has_sampler: ClassVar[bool] = True  # programs get a lower-case function that draws from it
    extras: dict[str, Value] | None = None  # such as `normalizationConstant`
    _outcomes: list[tuple[Value, Number]] | None  # a class that keeps them has this slot

    def __init_subclass__(cls) -> None:
        if "parameters" in vars(cls):
            DECLARED[cls.__name__] = cls
            if cls.score is Distribution.score:
                NEEDS_NO_CHECK[cls] = cls.gives
            cls.__init__ = _FIRST_USE  # type: ignore[method-assign]  # not a declared parent's

    def __init__(self, *args: Value) -> None:
        """Generates the class's own constructor, with its checks inline, on first use."""
        cls = type(self)
        names = [parameter.name for parameter in cls.parameters]
        namespace: dict[str, Any] = {"inf": inf, "__builtins__": __builtins__}
        lines = [f"def __init__(self, {''.join(f'{name}=None, ' for name in names)}*_):"]
        for i, (name, domain, _, optional) in enumerate(cls.parameters):
            test = domain.quick_test.format(name).replace("domain.", f"domain{i}.")
            usual, namespace[f"domain{i}"] = f"{name} is None or " * optional + test, domain
            lines.append(f" if not ({usual}): self.check({i}, {name})")
            copied = f"{name}[:] if type({name}) is list else " if domain.is_array else ""
            lines.append(f" self.{name} = {copied}{name}")
        if hasattr(cls, "_outcomes"):
            lines.append(" self._outcomes = None")
        lines.append(" pass" if cls.prepare is Distribution.prepare else " self.prepare()")
        namespace.update({"__name__": f"{__name__}.{cls.__name__}", SOURCE: "\n".join(lines)})
        exec(namespace[SOURCE], namespace)
        cls.__init__ = namespace["__init__"]  # type: ignore[method-assign]
        cls.__init__(self, *args)

    @classmethod
    def from_fields(cls, given: Value) -> "Distribution":
        names = [parameter.name for parameter in cls.parameters]
        if type(given) is not dict:
            example = ", ".join(f"{name}: ..." for name in names)
            raise WebPPLError(
                f"{cls.__name__} takes an object of parameters, not {describe(given)}",
                f"Write {cls.__name__}({{{example}}}).",
            )
        if extra := [name for name in given if name not in names]:
            if absent := [name for name in names if name not in given]:
                raise WebPPLError(
                    f"{cls.__name__} has no parameter `{extra[0]}`, and `{absent[0]}` is missing",
                    did_you_mean(extra[0], absent) or f"Did you mean `{absent[0]}`?",
                )
        return cls(*map(given.get, names))

    def check(self, position: int, value: Value) -> None:
        """Looks closely at a parameter that failed its domain's quick test."""
        name, domain, _, _ = self.parameters[position]
        if not require(domain.holds(value)):
            raise WebPPLError(
                f"{self.name}'s parameter `{name}` must be {domain.description}, "
                f"but it is {describe(value)}",
                domain.hint(value),
            )

    @property
    def has_gradient(self) -> bool:
        return has_gradient(self.params())

    def detached(self) -> "Distribution":
        """The same distribution, with parameters that carry no gradient."""
        if not self.has_gradient:
            return self
        return type(self)(*[unrecorded(getattr(self, name)) for name, *_ in self.parameters])

    def prepare(self) -> None:
        """Checks that span several parameters (through `require`), and derived attributes."""

    def draw(self, noise: Noise) -> Value:
        raise NotImplementedError

    def draw_outcome(self, noise: Noise) -> tuple[Value, Number]:
        """A draw with its density. For the general path alone."""
        value = self.draw(noise)
        return value, self.density(value)

    def density(self, value: Value) -> Number:
        """The log probability or density of a value of the right type: -inf outside the support."""
        raise NotImplementedError

    def score(self, value: Value) -> Number:
        """`density`, for a value that the user gave."""
        if type(value) is not self.gives and self.gives and not isinstance(value, Symbolic):
            self.refuse(value)
        return self.density(value)

    def refuse(self, value: Value) -> None:
        kinds: dict[type | None, str] = {float: "numbers", bool: "true or false", list: "arrays"}
        raise WebPPLError(
            f"{self.name} gives {kinds.get(self.gives, 'tensors')}, "
            f"so it cannot score {describe(value)}",
            "Compare first, as in `x == 1`." if self.gives is bool else None,
        )

    def support(self) -> list[Value]:
        """The values of a finite distribution. Do not change the list."""
        raise WebPPLError(
            f"{self.name} has no finite support to list",
            "Draw from it instead, as in Infer({method: 'forward'}, ...).",
        )

    def outcomes(self) -> list[tuple[Value, Number]]:
        """Each value of the support with its score. Do not change the list."""
        return [(value, self.density(value)) for value in self.support()]

    def branches(self, sources: list["Distribution"]) -> list[tuple[Value, Number]]:
        """`outcomes`, for an enumeration that is being recorded. See `RecordedMarginal`."""
        return self.outcomes()

    def commit(self) -> None:
        """Makes guards of all that its `branches` have assumed."""

    def bounds(self) -> tuple[Number, Number] | None:
        """The interval that a continuous distribution's values, or their entries, lie in."""
        return None

    def entropy(self) -> Number:
        return 0.0 - sum([scale(exp(score), score) for _, score in self.outcomes()], 0.0)

    def most_likely(self) -> dict[str, Value]:
        value, score = max(self.outcomes(), key=lambda outcome: outcome[1])
        return {"val": value, "score": score}

    @property
    def name(self) -> str:
        return type(self).__name__

    def params(self) -> dict[str, Value]:
        values = {parameter.name: getattr(self, parameter.name) for parameter in self.parameters}
        return {name: value for name, value in values.items() if value is not None}

    def _params_for_program(self) -> dict[str, Value]:
        params = self.params()
        for name, domain, *_ in self.parameters:
            if domain.is_array and type(params.get(name)) is list:
                params[name] = params[name][:]
        return params

    def fields(self) -> dict[str, Value]:
        return {"params": self._params_for_program(), **(self.extras or {})}

    def member(self, name: str) -> Value:
        if name == "params":
            return self._params_for_program()
        if name == "isContinuous":
            return self.continuous
        return {"name": self.name} if name == "meta" else (self.extras or {}).get(name)

    def has_method(self, name: str) -> bool:
        if name == "support" and self.bounds():
            return True
        return self.finite or name not in ("support", "MAP", "entropy")

    def text(self) -> str:
        return f"{self.name}({inspect(self.params())})"

    def shown(self) -> str:
        return self.text()

    def as_json(self) -> Value:
        if not self.finite:
            return {"name": self.name, "params": self.params()}
        return {"probs": [exp(score) for _, score in self.outcomes()], "support": self.support()}

    def key(self) -> Hashable:
        return self.name.encode(), key(self.params())


_FIRST_USE = Distribution.__init__


def refuse_old_score(extra: tuple[Value, ...]) -> None:
    """Only one extra argument is refused: as a callback of `xs.map`, `score` gets two."""
    if len(extra) == 1:
        raise WebPPLError(
            "score takes one argument, but got two",
            "`d.score([], value)` is from an old WebPPL. Write `d.score(value)`.",
        )


def expect_distribution(value: Value, user: str) -> Distribution:
    if isinstance(value, Distribution):
        return value
    hint = None
    if callable(value):
        hint = "A function is not a distribution: call it, or pass it to Infer."
    elif current().depth and value is not None:
        hint = "Gaussian({...}) makes a distribution; lower-case gaussian(...) draws from one."
    raise WebPPLError(f"{user} needs a distribution, but got {describe(value)}", hint)
