"""Random choices, evidence and inference."""

from collections.abc import Callable, Sequence
from math import floor, inf, nan
from operator import mul
from typing import Any

from pywebppl.runtime.addresses import Address
from pywebppl.runtime.calls import Calls, Continuation, Plan, Step, expect_function, planned
from pywebppl.runtime.distributions.base import (
    NEEDS_NO_CHECK,
    Distribution,
    expect_distribution,
    refuse_old_score,
)
from pywebppl.runtime.distributions.basic import Bernoulli, RandomInteger
from pywebppl.runtime.distributions.tables import Marginal, Table
from pywebppl.runtime.errors import WebPPLError, did_you_mean
from pywebppl.runtime.general.stepper import State, pause
from pywebppl.runtime.library.lists import positions
from pywebppl.runtime.numeric.primitives import Symbolic, choose, exp, scale
from pywebppl.runtime.numeric.recorded import Recorded
from pywebppl.runtime.registry import method, native
from pywebppl.runtime.run import current
from pywebppl.runtime.traits import attributes_of
from pywebppl.runtime.values.convert import plain, to_number, truthy
from pywebppl.runtime.values.inspect import describe
from pywebppl.runtime.values.types import Function, Value

SAMPLE_OPTIONS = frozenset({"guide", "driftKernel", "noAutoGuide", "reparam"})
MAX_RECENT = 256
_ABSENT: Any = object()


def _kept(recent: dict[Any, Distribution], given: Any, dist: Distribution) -> Distribution:
    if len(recent) > MAX_RECENT:
        recent.clear()
    recent[given] = dist
    return dist


def sampler(
    make: Callable[..., Distribution], reuse: bool = False, is_listed: bool = False
) -> Function:
    """The function that draws from `make(...args)`, in both styles. Declare it with `samples`.

    With `reuse`, the same numbers give the same object, which MH then need not score again. In
    direct style that is worth the search only if it `is_listed`, and so keeps its outcomes.
    """
    recent: dict[tuple[Value, ...], Distribution] = {}

    def made(args: tuple[Value, ...]) -> Distribution:
        return _kept(recent, args, make(*args)) if reuse else make(*args)

    def direct(*args: Value) -> Value:
        if not is_listed:
            return current().handler.sample(make(*args), None)
        for arg in args:
            if type(arg) is not float:
                return current().handler.sample(make(*args), None)
        return current().handler.sample(recent.get(args) or made(args), None)

    def in_cps(k: Continuation, a: Address, *args: Value) -> State:
        for arg in args:
            if type(arg) is not float:
                dist = make(*args)
                break
        else:
            dist = recent.get(args) or made(args)
        if not dist.finite:
            current().handler.meet_infinite(dist)
        return pause(k, a, dist)

    direct.__doc__ = make.__doc__
    attributes_of(direct).update({"cps": in_cps, "makes": make})
    return direct


def chooser(make: Callable[..., tuple[Distribution, Value]]) -> Function:
    """Like `sampler`, for a `make` that also gives the options of `sample`."""

    def direct(*args: Value) -> Value:
        dist, options = make(*args)
        return current().handler.sample(dist, options)

    def in_cps(k: Continuation, a: Address, *args: Value) -> State:
        dist, options = make(*args)
        if not dist.finite:
            current().handler.meet_infinite(dist)
        return pause(k, a, dist, options)

    direct.__doc__ = make.__doc__
    attributes_of(direct).update({"cps": in_cps, "chooses": make})
    return direct


@native("sample", samples=True)
@method(Distribution, "sample", samples=True)
@chooser
def sample(dist: Value = None, options: Value = None, *_: Value) -> tuple[Distribution, Value]:
    """A draw from a distribution. Options: `guide`, `driftKernel`, `noAutoGuide`, `reparam`."""
    expect_distribution(dist, "sample")
    if type(options) is not dict:
        return dist, None
    for name in options:
        if name not in SAMPLE_OPTIONS:
            raise WebPPLError(f"sample has no option `{name}`", did_you_mean(name, SAMPLE_OPTIONS))
    return dist, options


_COINS: dict[float, Distribution] = {}
_POSITIONS: dict[int, Distribution] = {}


def _coin(p: Value) -> Distribution:
    if p is None:  # published models depend on what WebPPL does here
        current().warn("the probability given to flip is undefined, so 0.5 is used")
        p = 0.5
    return _kept(_COINS, p, Bernoulli(p)) if type(p) is float else Bernoulli(p)


# No choice is made as often as this one, so it does without `sampler`.
def flip(p: Value = 0.5, *_: Value) -> Value:
    """`true` with probability `p`, which is 0.5 if left out."""
    return current().handler.sample((type(p) is float and _COINS.get(p)) or _coin(p), None)


def _flip_cps(k: Continuation, a: Address, p: Value = 0.5, *_: Value) -> State:
    return pause(k, a, (type(p) is float and _COINS.get(p)) or _coin(p))


attributes_of(flip).update({"cps": _flip_cps, "makes": Bernoulli})
native("flip", samples=True, returns="boolean")(flip)


def _positions(size: int) -> Distribution:
    return _POSITIONS.get(size) or _kept(_POSITIONS, size, RandomInteger(float(size)))


def drawn_from(given: Value) -> Value:
    items = given.get("vs") if type(given) is dict else given
    if type(items) is not list and type(items) is not str:
        raise WebPPLError(f"uniformDraw needs an array, but got {describe(given)}")
    return items


@native("uniformDraw", samples=True)
def uniform_draw(xs: Value = None, *_: Value) -> Value:
    """One element of an array, each with the same probability."""
    items = drawn_from(xs)
    return choose(current().handler.sample(_positions(len(items)), None), items) if items else None


def _uniform_draw_cps(k: Continuation, a: Address, xs: Value = None, *_: Value) -> Step:
    items = drawn_from(xs)
    if not items:
        return k(None)
    return pause(lambda i, k=k, items=items: k(items[floor(i)]), a, _positions(len(items)))  # type: ignore[misc]


attributes_of(uniform_draw)["cps"] = _uniform_draw_cps
attributes_of(uniform_draw)["traits"].pauses_at_once = True


def _choices_so_far() -> str:
    values = current().handler.latest_choices(11)
    if len(values) > 10:
        values[0] = ...
    latest = ["..." if x is ... else describe(x) for x in values]
    return f" The choices so far: {', '.join(latest)}." if latest else ""


def check_score(score: Value) -> None:
    if type(score) is Recorded and score < inf:
        return
    value = plain(score)
    if type(value) is not float:
        raise WebPPLError(f"factor needs a number, but got {describe(value)}")
    if value != value:
        raise WebPPLError(
            "the score given to factor is NaN",
            "A usual cause is 0 * -Infinity, as in 0 * Math.log(0), or Infinity - Infinity."
            + _choices_so_far(),
        )
    if value == inf:
        raise WebPPLError(
            "the score given to factor is Infinity, which leaves nothing to normalise",
            "A usual cause is a division by zero." + _choices_so_far(),
        )


@native("factor", weighs=True)
def factor(score: Value = None, *_: Value) -> None:
    """Adds `score` to the log probability of the present execution."""
    if type(score) is not float or not score < inf:
        check_score(score)
    current().handler.factor(score)


def holds(test: Value) -> bool:
    if callable(test):
        raise WebPPLError("condition was given a function, which is always true", "Call it.")
    return truthy(test)


@native("condition", weighs=True)
def condition(test: Value = None, *_: Value) -> None:
    """Rules out the present execution unless `test` holds."""
    current().handler.factor(0.0 if test is True or (test is not False and holds(test)) else -inf)


@native("observe", weighs=True)
def observe(dist: Value = None, value: Value = _ABSENT, options: Value = None, *_: Value) -> Value:
    """Weights the execution by the probability of `value` and returns it, or else draws one."""
    needs_no_check = type(value) is NEEDS_NO_CHECK.get(type(dist))
    if not needs_no_check:
        expect_distribution(dist, "observe")
        if value is None or value is _ABSENT:
            if value is None:
                current().warn("observe was given undefined, so it draws a value instead")
            return sample(dist, options)
    handler = current().handler
    if handler.observer:
        return handler.observer(dist, value)
    score = dist.density(value) if needs_no_check else dist.score(value)
    if type(score) is not float or not score < inf:
        check_score(score)
    handler.factor(score)
    return value


@native("mapData", calls=1, parametric=True)
@planned
def map_data(options: Value = None, f: Value = None, *_: Value) -> Plan:
    """`mapData({data, batchSize}, f)`: `f(row, index)` for each of some independent rows."""
    data = options.get("data") if type(options) is dict else None
    if type(data) is not list:
        raise WebPPLError(
            f"mapData needs an array as `data`, but got {describe(options)}",
            "Write mapData({data: rows}, function(row) {...}).",
        )
    expect_function(f, "mapData")
    plan: Plan | None = current().handler.plan_data(f, data, options)
    return plan or Calls(f, (data, positions(len(data))))


_SIMPLE = frozenset({float, bool})
MANY_TERMS = 200  # for which the interpreter's own loops are the quicker


def weighted_values(dist: Value, user: str) -> tuple[Sequence[Value], list[Value]]:
    if isinstance(dist, Table):
        return dist.masses()
    outcomes = expect_distribution(dist, user).outcomes()
    return [value for value, _ in outcomes], [exp(score) for _, score in outcomes]


def as_quantity(value: Value) -> Value:
    if type(value) is not float and not (isinstance(value, Symbolic) and value.is_number):
        if type(value) is not bool and not (number := to_number(value)) == number:
            raise WebPPLError(
                f"expectation needs numbers, but one value is {describe(value)}",
                "Pass a function that picks out the number: expectation(dist, function(x) {...}).",
            )
        return to_number(value)
    return value


def _identity(value: Value) -> Value:
    return value


def _weighted_sum(weights: list[Value], results: Sequence[Value]) -> Value:
    if len(weights) > MANY_TERMS and {*map(type, weights), *map(type, results)} <= _SIMPLE:
        if 0.0 not in weights:
            return sum(map(mul, reversed(weights), reversed(results)), 0.0)
    terms = []
    for weight, x in zip(weights, results):
        if type(weight) is Recorded and type(x) in (float, Recorded, bool):
            terms.append(scale(weight, as_quantity(x)))
        elif weight:
            if x is None:  # published models average a field that is absent
                current().warn("expectation was given undefined, so it is NaN")
                return nan
            terms.append(weight * (x if type(x) is float else as_quantity(x)))
    terms.reverse()
    return sum(terms, 0.0)


@native("expectation", calls=1, returns="number")
@planned
def expectation(dist: Value = None, f: Value = None, *_: Value) -> Plan:
    """The mean of a finite distribution, or of `f` over it."""
    values, weights = weighted_values(dist, "expectation")

    recording = (run := current()).recording
    before = recording and (recording.choices, run.effects, run.handler.factors)

    def mean(results: Sequence[Value]) -> Value:
        if recording and before != (recording.choices, run.effects, run.handler.factors):
            dist.commit()  # `f` does more than give a number, so it matters which values it gets
        return _weighted_sum(weights, results)

    if f is None:
        return Calls(_identity, ([values],), lambda _: mean(values))
    return Calls(expect_function(f, "expectation"), (values,), mean)


@native("MAP")
@method(Distribution, "MAP")
def most_likely(dist: Value = None, *_: Value) -> Value:
    """The likeliest value and its score, as `{val, score}`."""
    return expect_distribution(dist, "MAP").most_likely()


@native("entropy", returns="number")
@method(Distribution, "entropy")
def entropy(dist: Value = None, *_: Value) -> Value:
    """The entropy of a finite distribution, in nats."""
    return expect_distribution(dist, "entropy").entropy()


@method(Distribution, "score")
def score(dist: Distribution, value: Value = None, *extra: Value) -> Value:
    """The log probability, or log density, of a value."""
    if extra:
        refuse_old_score(extra)
    return dist.score(value)


@method(Distribution, "support")
def support(dist: Distribution, *_: Value) -> Value:
    """The values of a finite distribution."""
    return list(dist.support())


@method(Marginal, "getDist")
def get_dist(dist: Marginal, *_: Value) -> Value:
    """An object with `{val, prob}` for each value."""
    return dist.table()


@method(Distribution, "toString", "print", "inspect")
def text(dist: Distribution, *_: Value) -> str:
    """The distribution as it prints."""
    return dist.text()
