"""A recursion that only its choices end is left to the general path, however deep it goes."""

import numpy as np
import pytest
from helpers import Outcome
from scipy import stats

from pywebppl.runtime.errors import WebPPLError

WAITING = """
var wait = function() { return flip(%s) ? 0 : 1 + wait() };
expectation(Infer({method: %s}, function() { var n = wait(); %s; return n }))"""
FORWARD, CHAIN = "'forward', samples: 3e4", "'MCMC', samples: 5e4, burn: 2e4"


def posterior_mean(p, seen, noise):
    n = np.arange(400)
    return np.average(n, weights=(1 - p) ** n * stats.norm(n, noise).pdf(seen))


@pytest.mark.parametrize("method", ["'rejection', samples: 1e4", "'SMC', particles: 2e4", CHAIN])
def test_each_method_takes_a_waiting_time(method):
    program = WAITING % (0.5, method, "observe(Gaussian({mu: n, sigma: 1}), 3)")
    assert Outcome(program).value == pytest.approx(posterior_mean(0.5, 3, 1), abs=0.05)


@pytest.mark.parametrize("p", [0.6, 0.15])
def test_a_long_tail_is_followed_to_its_end(p):
    outcome = Outcome(WAITING % (p, FORWARD, ""), explain=True)
    assert "forward: general path" in outcome.notes
    assert outcome.value == pytest.approx((1 - p) / p, rel=0.03)


def test_a_chain_that_the_evidence_draws_far_into_the_tail():
    program = WAITING % (0.5, CHAIN, "observe(Gaussian({mu: n, sigma: 2}), 45)")
    assert Outcome(program).value == pytest.approx(posterior_mean(0.5, 45, 2), abs=0.6)


def test_an_error_deep_in_the_tail_is_the_models_own():
    with pytest.raises(WebPPLError, match="sigma"):
        Outcome(WAITING % (0.5, FORWARD, "gaussian(0, 9 - n)"))


def test_two_draws_by_stick_breaking_meet_as_often_as_they_should():
    program = """expectation(Infer({method: 'MCMC', samples: 6e4}, function() {
      var stick = mem(function(k) { beta(1, 0.5) });
      var pick = function(k) { flip(stick(k)) ? k : pick(k + 1) };
      var first = pick(0), second = pick(0);
      factor(first == second ? -1 : 0);
      return first == second
    }))"""
    assert Outcome(program).value == pytest.approx(2 / (2 + np.e), abs=0.02)


def test_a_recursion_that_branches_is_not_staged():
    program = """var size = function() { flip(0.7) ? 1 : size() + size() };
    expectation(Infer({method: 'forward', samples: 2e4}, size))"""
    outcome = Outcome(program, explain=True)
    assert "a recursion goes on" in outcome.notes
    assert outcome.value == pytest.approx(0.7 / 0.4, abs=0.06)
