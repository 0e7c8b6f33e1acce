"""Church's queries and evidence, in terms of `Infer`, `factor` and `observe`."""

from collections.abc import Callable
from functools import cache

from pywebppl.runtime.calls import Call, Calls, Plan, planned
from pywebppl.runtime.distributions.continuous import Uniform
from pywebppl.runtime.distributions.tables import Marginal
from pywebppl.runtime.errors import WebPPLError
from pywebppl.runtime.general.draws import ExceedsBound
from pywebppl.runtime.general.enumeration import Enumeration
from pywebppl.runtime.general.stepper import Stepper
from pywebppl.runtime.library import probability
from pywebppl.runtime.library.church.declare import (
    PREFIX,
    a_count,
    a_function,
    a_list,
    builtin,
    refusal,
)
from pywebppl.runtime.library.church.functions import columns, identity
from pywebppl.runtime.library.probability import observe, sample, sampler
from pywebppl.runtime.numeric.noise import Noise
from pywebppl.runtime.options import Options
from pywebppl.runtime.registry import lookup
from pywebppl.runtime.run import current
from pywebppl.runtime.values.types import Function, Value

CHAIN_BATCH = 1000.0
_library = cache(lookup)


def _inside_query(user: str) -> None:
    if not current().depth:
        raise WebPPLError(
            f"{user} is allowed only inside a query",
            "Put the model in a rejection-query, enumeration-query or mh-query.",
        )


@builtin("condition", weighs=True, parametric=True)
@planned
def condition(test: Value = None, *_: Value) -> Plan:
    """Rules out the present execution unless a test holds."""
    _inside_query("condition")
    return Call(probability.condition, (test,))


@builtin("factor", weighs=True, parametric=True)
@planned
def factor(score: Value = None, *_: Value) -> Plan:
    """Adds a number to the log probability of the present execution."""
    _inside_query("factor")
    return Call(probability.factor, (score,))


def _infer(options: Options, model: Function) -> Value:
    try:
        return _library("Infer")(options, model)
    except ExceedsBound as error:
        error.hint = "Rejection needs each score to be at most 0, which a density need not be. "
        error.hint += "Use mh-query."
        raise


def _exact(model: Function) -> Value:
    return _infer({"method": "enumerate"}, model)


def _each_seen(user: str, f: Value, values: Value) -> Plan:
    _inside_query(user)
    dists = [_exact(a_function(f, user))] * len(a_list(values, user))
    return Calls(observe, (dists, values), lambda _: None)


@builtin("condition-equal", weighs=True)
@planned
def condition_equal(f: Value = None, value: Value = None, *_: Value) -> Plan:
    """Weighs the execution by the exact probability that a function gives a value."""
    return _each_seen("condition-equal", f, [value])


@builtin("condition-repeat-equal", weighs=True)
@planned
def condition_repeat_equal(f: Value = None, values: Value = None, *_: Value) -> Plan:
    """`condition-equal` for each value in a list."""
    return _each_seen("condition-repeat-equal", f, values)


@builtin("as table", parametric=True)
def as_table(dist: Value) -> Value:
    """The values of an enumeration, and their probabilities."""
    return [list(dist.support()), list(dist.rows()[1])]


@builtin("in order", parametric=True)
def in_order(dist: Value) -> Value:
    """An enumeration's result, for a draw whose outcomes are followed as `multinomial`'s are."""
    return _Backwards(dist) if isinstance(dist, Marginal) else dist.backwards()  # if it is staged


class _Backwards(Marginal):
    __slots__ = ()

    def __init__(self, dist: Marginal) -> None:
        values, probabilities = dist.rows()
        Marginal.__init__(self, dist.entries())
        self.views.rows = values[::-1], probabilities[::-1]


@builtin("draw from", samples=True, parametric=True)
@planned
def draw_from(table: Value) -> Plan:
    """`(apply multinomial table)`"""
    return Call(_library(PREFIX + "multinomial"), a_list(table, "apply"))


def _matched(each: Function, seen: Value, size: int, *rows: list[Value]) -> Plan:
    if type(seen) is not list or len(seen) != size:
        return Call(condition, (False,))
    return Calls(each, (seen, *rows), lambda _: None)


@builtin("match repeat", calls=0, samples=True, parametric=True)
@planned
def match_repeat(each: Function, seen: Value, n: Value) -> Plan:
    """Observes each item of a list, which must have n."""
    return _matched(each, seen, a_count(n, "repeat"))


@builtin("match map", calls=0, samples=True, parametric=True)
@planned
def match_map(each: Function, seen: Value, *lists: Value) -> Plan:
    """Observes each item of a list, which must have one for each row of the other lists."""
    rows = columns(lists, "map")
    return _matched(each, seen, len(rows[0]), *rows)


def _is_enumerating() -> bool:
    return isinstance(current().handler, Enumeration)


def _sampled(options: dict[str, Value], model: Function, convert: Callable[..., Value]) -> Plan:
    """A sampling `Infer`. Inside a chain its seed is a choice, which the chain keeps or redraws."""
    run = current()

    def seeded(seed: float) -> Value:
        noise, run.noise = run.noise, Noise(int(seed * 2**53))
        try:
            return convert(_infer(options, model))
        finally:
            run.noise = noise

    run.effect("a sampling query", portable=True)
    if isinstance(run.handler, Stepper) and not _is_enumerating():
        return Call(sample, (Uniform(0.0, 1.0),), seeded)
    return Call(identity, (convert(_infer(options, model)),))


@builtin("run rejection-query", "run query", samples=True)
@planned
def rejection_query(model: Function) -> Plan:
    """One sample. An enumeration around it follows each value that it could give."""
    if current().depth and _is_enumerating():
        return Call(sample, (in_order(_exact(model)),))
    return _sampled({"method": "rejection", "samples": 1.0}, model, lambda dist: dist.draws()[0])


@builtin("run queries", samples=True)
@planned
def rejection_queries(size: Value, model: Function) -> Plan:
    """A list of independent samples, from one inference, which has enough work to be staged."""
    count = a_count(size, "repeat")
    if count < 2 or current().depth:
        return Calls(rejection_query, ([model] * count,))
    options = {"method": "rejection", "samples": float(count)}
    return _sampled(options, model, lambda dist: dist.draws())


def _one_chains_worth(dist: Value, draws: list[Value]) -> list[Value]:
    """Of several chains, takes from each in turn. Sample i is still i steps of `lag` into one."""
    length = len(draws) // dist.chains
    return [draws[i % dist.chains * length + i] for i in range(length)]


def _steps(dist: Value) -> list[Value]:
    return _one_chains_worth(dist, dist.draws())


def _chain(size: Value, lag: Value, user: str) -> dict[str, Value]:
    skipped = max(a_count(lag, f"the lag of {user}") - 1.0, 0.0)
    options = {"method": "MCMC", "samples": float(a_count(size, user)), "lag": skipped}
    run = current()
    # Named here, `--kernel` leaves the number of samples alone: it is the length of the result.
    return {**options, "kernel": None if run.depth else run.kernel}


@builtin("run mh-query", samples=True)
@planned
def mh_query(size: Value, lag: Value, model: Function) -> Plan:
    """A list of samples from a Markov chain, `lag` steps apart."""
    options = _chain(size, lag, "mh-query")
    return _sampled(options, model, _steps) if size else Call(identity, ([],))


@builtin("run mh-query-scored", samples=True)
@planned
def mh_query_scored(size: Value, lag: Value, model: Function) -> Plan:
    """Like `mh-query`, with each sample's log probability beside it."""

    def scored(dist: Value) -> Value:
        return [[drawn["value"], drawn["score"]] for drawn in _one_chains_worth(dist, dist.samples)]

    options = _chain(size, lag, "mh-query-scored")
    return _sampled(options, model, scored) if size else Call(identity, ([],))


@builtin("run conditional")
def conditional(settings: Value, model: Function) -> Value:
    """A function that gives one sample each time, by the method that the settings name."""
    match settings:
        case ["enumeration" | "enumerate"]:
            dist = _exact(model)
            return sampler(lambda *_: dist)
        case ["rejection"]:
            return planned(lambda *_: Call(rejection_query, (model,)))
        case ["mh", lag]:
            options = _chain(CHAIN_BATCH, lag, "conditional")
            waiting: list[Value] = []

            def following(*_: Value) -> Value:
                current().effect("a sampling query", portable=True)
                if not waiting:
                    waiting.extend(reversed(_infer(options, model).draws()))
                return waiting.pop()

            return following
    raise refusal("conditional", "'(enumeration), '(rejection) or '(mh lag)", settings)
