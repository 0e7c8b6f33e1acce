"""Staging is tried only where the work that is left would repay it."""

import numpy as np
import pytest
from helpers import Outcome
from scipy import special, stats

from pywebppl.runtime import costs
from pywebppl.runtime.inference import paths
from pywebppl.runtime.staging import attempt
from pywebppl.runtime.staging.tracing import cached

SAMPLING = "Infer({method: 'forward', samples: %d}, () => gaussian(0, 1))"


def test_an_inference_that_repays_staging_early_in_a_run_does_not_once_it_is_warm(monkeypatch):
    monkeypatch.setattr(costs, "WARMING_UP", 20_000)
    monkeypatch.setattr(costs, "WORTH_FIRST_STAGING", costs.WORTH_STAGING)
    program = SAMPLING % 10_000
    assert Outcome(program, explain=True).path_taken == "staged"
    warming = "Infer({method: 'forward', samples: 30000}, () => flip() + Math.random());\n"
    assert Outcome(warming + program, explain=True).path_taken == "general"


def test_a_descent_through_cached_calls_is_not_started_again_at_each_level(monkeypatch):
    attempts, try_staged = [], paths.try_staged
    monkeypatch.setattr(costs, "WORTH_FIRST_STAGING", costs.WORTH_STAGING)
    monkeypatch.setattr(paths, "try_staged", lambda *a: attempts.append(a) or try_staged(*a))
    program = """
    var agent = cache(depth => Infer({method: 'enumerate'}, function() {
      var heads = flip(0.501);
      map(i => factor(0), _.range(100));
      if (depth > 0) { condition(heads === sample(agent(depth - 1))) }
      return heads
    }));
    Math.exp(agent(199).score(true))"""
    assert Outcome(program).value == pytest.approx(1 / (1 + (0.499 / 0.501) ** 200))
    assert len(attempts) == 1


def most_budgets(program, monkeypatch):
    """The program's value, and what each attempt on its last line's `Infer` was allowed."""
    budgets, staged = [], attempt._staged

    def noting(staging, task, *rest):
        if task.model.__code__.co_firstlineno == program.count("\n") + 1:
            budgets.append(staging.graph.budget)
        return staged(staging, task, *rest)

    monkeypatch.setattr(attempt, "_staged", noting)
    return Outcome(program).value, budgets


FILLING = """
    var mean = cache(k => expectation(Enumerate(() => k * randomInteger(3001))));
    expectation(Enumerate(() => sum(repeat(%d, flip)) + mean(randomInteger(4))))"""


def test_little_is_risked_on_an_estimate_that_filling_caches_has_inflated(monkeypatch):
    value, budgets = most_budgets(FILLING % 12, monkeypatch)
    assert value == pytest.approx(6 + 1.5 * 1500)
    assert 0 < max(budgets) < 2 * costs.LEAST_BUDGET


def test_much_is_risked_where_the_executions_alone_are_too_many(monkeypatch):
    value, budgets = most_budgets(FILLING % 40, monkeypatch)
    assert value == pytest.approx(20 + 1.5 * 1500)
    assert max(budgets) == costs.MOST_BUDGET


@pytest.mark.parametrize("cases, path", [(20, "staged"), (1000, "general")])
def test_cached_calls_that_may_never_come_up_are_charged_to_the_budget(cases, path, monkeypatch):
    """The program changes an array, so its cached function is called for each case in turn."""
    calls, charged = [], cached._charged
    monkeypatch.setattr(cached, "_charged", lambda *a: calls.append(1) or charged(*a))
    program = f"""var changed = []; changed.push(0);
    var f = cache(n => expectation(Infer({{method: 'enumerate'}}, () => n + randomInteger(400))));
    var ns = _.range({cases}), usual = Categorical({{vs: ns, ps: map(n => n < 2 ? 1 : 1e-12, ns)}});
    expectation(Infer({{method: 'forward', samples: 20000}}, () => f(sample(usual))))"""
    outcome = Outcome(program, explain=True)
    assert outcome.path_taken == path
    assert outcome.value == pytest.approx(0.5 + 199.5, abs=0.02)
    assert 0 < len(calls) * 400 * costs.SPECULATIVE_STEP < 2 * costs.LEAST_BUDGET


def test_a_cached_planner_inside_a_chain_is_not_left_to_the_general_path():
    program = """
    var step = (cell, move) => Math.min(Math.max(cell + [-1, 1][move], 0), 7);
    var quality = (cell, move, left, sharpness) =>
      cell === 0 ? 1 : -0.1 + (left === 0 ? 0 : value(step(cell, move), left - 1, sharpness));
    var value = dp.cache(function(cell, left, sharpness) {
      var policy = Infer({method: 'enumerate'}, function() {
        var move = randomInteger(2);
        factor(sharpness * quality(cell, move, left, sharpness));
        return move
      });
      return expectation(policy, move => quality(cell, move, left, sharpness))
    });
    expectation(Infer({method: 'MCMC', samples: 2000}, function() {
      var sharpness = uniform(0, 4);
      var values = map(cell => value(cell, 10, sharpness), _.range(8));
      observe(Gaussian({mu: values[3], sigma: 0.1}), 0.2);
      return sharpness
    }))"""
    grid, values = np.linspace(0, 4, 401), np.zeros((8, 401))
    for _ in range(11):
        qualities = values[np.clip(np.arange(8) + [[-1], [1]], 0, 7)] - 0.1
        qualities[:, 0] = 1
        values = (special.softmax(grid * qualities, axis=0) * qualities).sum(axis=0)
    wanted = np.average(grid, weights=stats.norm(values[3], 0.1).pdf(0.2))
    outcome = Outcome(program, explain=True)
    assert outcome.path_taken in ("staged", "recorded")
    assert outcome.value == pytest.approx(wanted, abs=0.06)
