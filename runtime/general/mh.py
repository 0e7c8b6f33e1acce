"""Single-site Metropolis-Hastings: changes one choice, and keeps the later ones where it can."""

from collections.abc import Callable
from functools import partial
from math import floor
from typing import Any

from pywebppl.runtime.calls import expect_function
from pywebppl.runtime.distributions.base import Distribution, expect_distribution
from pywebppl.runtime.distributions.transforms import density_of
from pywebppl.runtime.general.purity import call_without_choices
from pywebppl.runtime.general.stepper import State
from pywebppl.runtime.general.trace import Choice, Trace, TraceBuilder
from pywebppl.runtime.numeric.primitives import IMPOSSIBLE, Number, log
from pywebppl.runtime.values.tensor import Tensor
from pywebppl.runtime.values.types import Value

TIE = -1e-9  # a log ratio that only rounding keeps from 0, and that needs no draw to be accepted

Drift = Callable[[Value], Distribution]
"""From a choice's value, the distribution of the value that is proposed in its place."""

Proposal = tuple[Value, Number, Number]
"""A value, its log probability, and the site's own part of the log acceptance ratio."""


def discrete_sites(choices: list[Choice], fixed: int) -> list[int]:
    return [i for i in range(fixed, len(choices)) if not choices[i][0].dist.continuous]


def _drift(builder: TraceBuilder, state: State, kernel: Value, value: Value) -> Distribution:
    expect_function(kernel, "driftKernel")
    _, proposal = builder.visit(
        state, call_without_choices, builder.run, "a drift kernel", kernel, value
    )
    return expect_distribution(proposal, "driftKernel")


def _run_on(
    builder: TraceBuilder, state: Any, new: list[Choice], earlier: Trace
) -> tuple[State, Number] | None:
    """Finishes a proposal, adding to `new`. Gives its end, and the change in the log probability
    of the choices that it kept; None if it is impossible or has no way back."""
    run, change = builder.run, 0.0
    noise, is_simple = run.noise, builder.factor_limit is None
    while state is not None:
        dist = state.dist
        if dist is None:
            return state, change
        kept = earlier.choice_at(state.address, len(new))
        if kept is not None and kept[0].dist is dist:
            _, value, prior = kept
        elif kept is None or type(kept[0].dist) is not type(dist):
            value, prior = dist.draw_outcome(noise)
        else:
            value = kept[1]
            is_scalar = type(value) is dist.gives is not Tensor
            prior = dist.density(value) if is_scalar else density_of(dist, value)
            if prior != IMPOSSIBLE:
                change += prior - kept[2]
            else:
                builder.met_impossible = True
                value, prior = dist.draw_outcome(noise)
                if density_of(kept[0].dist, value) != IMPOSSIBLE:
                    return None
        new.append((state, value, prior))
        if state.following is None and is_simple:
            state = builder.resume(state, value, state.score)
        else:
            state = builder.step(state, value)
    return None


def move(builder: TraceBuilder, trace: Trace, fixed: int, discrete_only: bool) -> Trace:
    """One step, as `executors.Chain` defines it. Gives the same trace if it rejects."""
    choices = trace.choices
    sites = len(among := discrete_sites(choices, fixed)) if discrete_only else len(choices) - fixed
    if sites <= 0:
        return trace
    site = floor(builder.run.noise.uniform() * sites)
    site = among[site] if discrete_only else fixed + site
    return move_at(builder, trace, site, fixed, discrete_only)


def move_at(
    builder: TraceBuilder, trace: Trace, site: int, fixed: int, discrete_only: bool
) -> Trace:
    state, old, old_prior = trace.choices[site]
    kernel = state.options and state.options.get("driftKernel")
    drift = partial(_drift, builder, state, kernel) if kernel else None
    proposal = propose(builder, state.dist, drift, old, old_prior)
    return (
        trace if proposal is None else decide(builder, trace, site, proposal, fixed, discrete_only)
    )


def propose(
    builder: TraceBuilder, dist: Distribution, drift: Drift | None, old: Value, old_prior: Number
) -> Proposal | None:
    """A new value for a choice; None if it is the old one, or impossible."""
    if drift:
        value, density = drift(old).draw_outcome(builder.run.noise)
        prior = dist.score(value)
    else:
        value, prior = dist.draw_outcome(builder.run.noise)
    if value is old or (type(value) is float and value == old):
        builder.repeats += 1
        return None
    if prior == IMPOSSIBLE:
        return None
    return value, prior, prior - old_prior + drift(value).score(old) - density if drift else 0.0


def accepts(builder: TraceBuilder, ratio: Number) -> bool:
    return bool(ratio > TIE or log(builder.run.noise.uniform()) < ratio)


def decide(
    builder: TraceBuilder,
    trace: Trace,
    site: int,
    proposal: Proposal,
    fixed: int = 0,
    discrete_only: bool = False,
) -> Trace:
    """Runs the model on from a proposal at a site, and gives the trace that the chain goes to."""
    (value, prior, ratio), choices = proposal, trace.choices
    state, new = choices[site][0], choices[:site]
    new.append((state, value, prior))
    builder.proposal = new
    finished = _run_on(builder, builder.step(state, value), new, trace)
    builder.proposal = None
    if finished is None:
        builder.met_impossible = True
        return trace
    end, change = finished
    builder.run.work += len(new) - site
    ratio += change + builder.power * (end.score - trace.end.score)
    if discrete_only:
        ratio += log(len(discrete_sites(choices, fixed)) / len(discrete_sites(new, fixed)))
    elif len(new) != len(choices):
        ratio += log((len(choices) - fixed) / (len(new) - fixed))
    return Trace(new, end) if accepts(builder, ratio) else trace


def restart(builder: TraceBuilder, likelihood: Number) -> Trace | None:
    """Proposes a whole new execution from the prior, and accepts it with probability
    min(1, exp(its factors - `likelihood`)).

    Hard conditions can split the posterior into parts that no single change connects.
    """
    proposed = builder.from_prior()
    if proposed is None:
        return None
    return proposed if log(builder.run.noise.uniform()) < proposed.end.score - likelihood else None
