"""Staging is tried only where the work that is left would repay it."""

import pytest
from helpers import Outcome

from pywebppl.runtime import costs
from pywebppl.runtime.inference import paths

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
