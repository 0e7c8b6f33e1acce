"""Particles that draw without pausing, in functions that have no evidence, weigh the same."""

from math import exp, log

import pytest
from helpers import evaluate
from scipy import stats

from pywebppl.runtime.general.particles import ParticleFilter

# The callback of `replace` runs in direct style, so a choice or factor in it is hidden.
PRELUDE = """
var coin = function(p) { flip(p) };
var hidden = function(p) { 'x'.replace(/x/, () => flip(p)) == 'true' };
var mixed = function(p) { var a = 'x'.replace(/x/, () => flip(p)) == 'true'; flip(); return a };
var pay = function(a, b) { factor(a || b ? 0 : -2) };
var weighed = function(a) { var b = coin(0.6); pay(a, b); return b };
var passing = function(use) { var b = coin(0.6); use(b); return b };
var store = function(name, p) { globalStore[name] = flip(p) };
var known = mem(function(p) { flip(p) });
var recall = function(p) { flip(); return known(p) };
"""
# Each draws `a` with probability 0.3 and `b` with 0.6, and pays 2 if both are false.
BODIES = {
    "plain": "var a = coin(0.3), b = coin(0.6); pay(a, b)",
    "between factors": "var a = coin(0.3); factor(0); flip(); var b = coin(0.6); pay(a, b)",
    "lodash before": "var a = _.map([0.3], p => flip(p))[0], b = coin(0.6); pay(a, b)",
    "lodash after": "var b = coin(0.6), a = _.map([0.3], p => flip(p))[0]; pay(a, b)",
    "hidden before": "var a = hidden(0.3); flip(); var b = coin(0.6); pay(a, b)",
    "hidden after": "var b = coin(0.6), a = hidden(0.3); pay(a, b)",
    "hidden on one side": "var b = coin(0.6), a = b ? hidden(0.3) : flip(0.3); pay(a, b)",
    "hidden after a factor": "var b = coin(0.6); factor(0); var a = hidden(0.3); pay(a, b)",
    "hidden inside": "var a = mixed(0.3), b = coin(0.6); pay(a, b)",
    "hidden inside, after a factor": "factor(0); var a = mixed(0.3), b = coin(0.6); pay(a, b)",
    "evidence in a callee": "var a = coin(0.3), b = weighed(a)",
    "evidence in an argument": "var a = coin(0.3), b = passing(b => pay(a, b))",
    "evidence that is overlooked": """var a = coin(0.3), use = b => pay(a, b);
      var sly = function(use) { var b = flip(0.6); 'x'.replace(/x/, b ? 'y' : use); return b };
      var b = sly(() => use(false))""",
    "mem": "recall(0.3); pay(known(0.3), recall(0.6)); var a = recall(0.3), b = known(0.6)",
    "globalStore": """store('a', 0.3); store('b', 0.6); pay(globalStore.a, globalStore.b);
      flip(); var a = globalStore.a, b = globalStore.b; store('a', 0.9); store('b', 0.1)""",
}
TOTAL = 1 - 0.7 * 0.4 * (1 - exp(-2))


@pytest.fixture
def unpaused_calls(monkeypatch):
    calls, drawing = [], ParticleFilter.drawing
    monkeypatch.setattr(ParticleFilter, "drawing", lambda *a: calls.append(1) or drawing(*a))
    return calls


@pytest.mark.parametrize("name", BODIES)
def test_the_posterior_and_the_evidence(name, unpaused_calls):
    program = f"""{PRELUDE}
    var d = Infer({{method: 'SMC', particles: 4000}}, function() {{ {BODIES[name]}; [a, b] }});
    [expectation(d, x => x[0]), expectation(d, x => x[1]), d.normalizationConstant]"""
    wanted = [0.3 / TOTAL, 0.6 / TOTAL, log(TOTAL)]
    assert evaluate(program, staging=False) == pytest.approx(wanted, abs=0.035)
    assert unpaused_calls or name in ("hidden before", "hidden inside, after a factor")


def test_what_follows_evidence_is_drawn_after_resampling(unpaused_calls):
    program = """var step = () => gaussian(0, 1), noise = () => step() + step();
    var d = Infer({method: 'SMC', particles: 2000}, function() {
      repeat(10, function() { observe(Gaussian({mu: noise(), sigma: 1}), 1) });
      condition(flip(0.2));
      return noise()
    });
    [d.support().length, expectation(d, x => x * x), d.normalizationConstant]"""
    distinct, variance, evidence = evaluate(program, staging=False)
    assert distinct == 2000 and unpaused_calls
    assert variance == pytest.approx(2, abs=0.2)
    assert evidence == pytest.approx(10 * stats.norm(0, 3**0.5).logpdf(1) + log(0.2), abs=0.25)


def test_particles_are_resampled_at_evidence_in_a_function_argument():
    program = """
    var walk = function(see, n) { if (n > 0) { see(gaussian(0, 1)); walk(see, n - 1) } };
    Infer({method: 'SMC', particles: 500}, function() {
      walk(x => observe(Gaussian({mu: x, sigma: 0.5}), 1), 40) }).normalizationConstant"""
    wanted = 40 * stats.norm(0, 1.25**0.5).logpdf(1)
    assert evaluate(program, staging=False) == pytest.approx(wanted, abs=1.5)


def test_the_best_particle_is_judged_by_its_unpaused_choices_too(unpaused_calls):
    program = """var coins = () => [flip(0.3), flip(0.6), flip(0.4), flip(0.7)];
    Infer({method: 'SMC', particles: 300, onlyMAP: true}, function() {
      var xs = coins(); factor(xs[0] ? 0.5 : 0); return xs }).support()"""
    assert evaluate(program, staging=False) == [[False, True, False, True]]
    assert unpaused_calls


def test_rejuvenation_can_change_the_choices_of_such_a_function():
    program = """var draw = () => gaussian(0, 1);
    expectation(Infer({method: 'SMC', particles: 1, rejuvSteps: 3000}, function() {
      var x = draw(); observe(Gaussian({mu: x, sigma: 1}), 2); return x }), x => (x - 1) * (x - 1))
    """
    assert evaluate(program, staging=False) == pytest.approx(0.5, abs=0.1)


def test_particles_are_resampled_at_evidence_that_the_transpiler_cannot_see(unpaused_calls):
    program = """var see = () => observe(Gaussian({mu: globalStore.x, sigma: 0.5}), 1);
    var walk = function(n) {
      if (n > 0) { globalStore.x = gaussian(0, 1); 'a'.replace(/a/, see); walk(n - 1) } };
    Infer({method: 'SMC', particles: 1000}, function() { walk(40) }).normalizationConstant"""
    wanted = 40 * stats.norm(0, 1.25**0.5).logpdf(1)
    assert evaluate(program, staging=False) == pytest.approx(wanted, abs=1.5)
    assert len(unpaused_calls) == 1
