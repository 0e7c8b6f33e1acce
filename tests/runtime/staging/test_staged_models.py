"""Models that users get staged under default settings, against answers worked out by other
means."""

from collections import Counter
from itertools import product
from math import exp, log, sin

import numpy as np
import pytest
from helpers import Outcome, staged
from scipy import stats

from pywebppl.runtime import costs
from pywebppl.runtime.errors import WebPPLError


def filtered(start, transition, likelihoods):
    belief = np.array(start, float)
    for likelihood in likelihoods:
        belief = belief @ transition * likelihood
        belief /= belief.sum()
    return belief


SEEN = [sin(t * 0.9) > 0 for t in range(200)]
CHAIN = """
var seen = mapN(function(t) { return Math.sin(t * 0.9) > 0 }, 200);
var go = function(t, last) {
  if (t == 200) return last;
  var next = %s;
  observe(Bernoulli({p: next ? 0.9 : 0.2}), seen[t]);
  return go(t + 1, next);
};
Math.exp(Infer({method: 'enumerate'}, function() { return go(0, true) }).score(true))
"""


@pytest.mark.parametrize(
    "step",
    ["flip(last ? 0.7 : 0.3)", "last ? flip(0.7) : flip(0.3)", "flip(0.7) ? last : !last"],
)
def test_a_hidden_chain_of_200_steps_is_exact(step):
    likelihoods = [[0.9, 0.2] if seen else [0.1, 0.8] for seen in SEEN]
    expected = filtered([1, 0], np.array([[0.7, 0.3], [0.3, 0.7]]), likelihoods)[0]
    assert staged(CHAIN % step) == pytest.approx(expected, rel=1e-10)


WALK = """
var go = function(t, last) {
  if (t == %d) return last;
  var next = %s;
  observe(Gaussian({mu: next, sigma: 2}), 5 * Math.sin(t / 9));
  return go(t + 1, next);
};
Infer({method: 'enumerate'}, function() { return go(0, 0) })
"""
STEPS = {
    "last + uniformDraw([-1, 0, 1])": lambda x: {x - 1: 1 / 3, x: 1 / 3, x + 1: 1 / 3},
    "flip(0.6) ? last + 2 : last - 1": lambda x: {x + 2: 0.6, x - 1: 0.4},
    "Math.abs(last - 1 + 3 * flip(0.3))": lambda x: {abs(x - 1): 0.7, x + 2: 0.3},
    "(last + 17 + uniformDraw([0, 5])) % 40": lambda x: {(x + 17) % 40: 0.5, (x + 22) % 40: 0.5},
}


@pytest.mark.parametrize("step", STEPS)
def test_a_random_walk_of_200_steps_is_exact(step):
    belief = {0: 1.0}
    for t in range(200):
        moved = Counter()
        for x, weight in belief.items():
            for y, p in STEPS[step](x).items():
                moved[y] += weight * p * exp(-((y - 5 * sin(t / 9)) ** 2) / 8)
        belief = {x: weight / moved.total() for x, weight in moved.items()}
    found = dict(zip(*staged(WALK % (200, step)).rows(), strict=True))
    assert {x: found.get(x, 0.0) for x in belief} == pytest.approx(belief, rel=1e-9, abs=1e-200)


def test_a_random_walk_lists_its_ends_in_the_general_paths_order():
    program = WALK % (11, "last + uniformDraw([1, -2, -1])")
    assert staged(program).support() == Outcome(program, staging=False).value.support()


@pytest.mark.parametrize("done", ["n == 40 || flip(0.05)", "flip(0.05) || n == 40"])
def test_a_recursion_with_a_depth_limit_is_staged(done):
    program = f"""var count = function(n) {{ return {done} ? n : count(n + 1) }};
    expectation(Infer({{method: 'forward', samples: 20000}}, function() {{ return count(0) }}))"""
    assert staged(program) == pytest.approx(sum(0.95**n for n in range(1, 41)), abs=0.4)


def test_an_array_that_each_of_many_choices_may_lengthen():
    program = """Infer({method: 'forward', samples: 4000}, function() {
      return reduce((x, xs) => flip(0.3) ? [x].concat(xs) : xs, [], _.range(60));
    })"""
    arrays = staged(program).draws()
    assert all(array == sorted(set(array)) for array in arrays)
    assert np.mean(list(map(len, arrays))) == pytest.approx(18, abs=0.25)
    assert np.mean(list(map(sum, arrays))) == pytest.approx(0.3 * 1770, abs=8)


@pytest.mark.parametrize("method", ["MCMC", "forward"])
def test_an_index_that_is_itself_chosen_among_others_reads_its_whole_table(method):
    program = f"""Math.exp(Infer({{method: '{method}', samples: 20000}}, function() {{
      var n = randomInteger(3), above = filter(x => x > n, [1, 2, 3, 4, 5]);
      return filter(x => flip(), above).includes(2);
    }}).score(true))"""
    assert staged(program) == pytest.approx(1 / 3, abs=0.03)


def test_continuous_values_are_sorted():
    program = """expectation(Infer({method: 'MCMC', samples: 40000}, function() {
      return sort(repeat(5, function() { return uniform(0, 1) }))[1];
    }))"""
    assert staged(program) == pytest.approx(2 / 6, abs=0.015)


def test_a_binomial_draw_may_set_the_trials_of_the_next():
    program = """expectation(Infer({method: 'forward', samples: 20000}, function() {
      return reduce((_, n) => n == 0 ? 0 : binomial(0.9, n), 200, _.range(10));
    }))"""
    assert staged(program) == pytest.approx(200 * 0.9**10, abs=0.2)


def test_a_choice_in_each_of_many_rows_is_summed_out_row_by_row():
    program = """
    var ys = mapN(function(i) { return Math.sin(i) + (i % 3 ? 0 : 3) }, 3000);
    expectation(Infer({method: 'enumerate'}, function() {
      var p = uniformDraw([0.29, 0.3, 0.31]);
      map(function(y) { observe(Gaussian({mu: flip(p) ? 3 : 0, sigma: 1}), y) }, ys);
      return p;
    }))"""
    ys, ps = np.sin(np.arange(3000)) + 3 * (np.arange(3000) % 3 == 0), np.array([0.29, 0.3, 0.31])
    scores = [np.log(p * stats.norm(3).pdf(ys) + (1 - p) * stats.norm.pdf(ys)).sum() for p in ps]
    expected = np.average(ps, weights=np.exp(scores - np.max(scores)))
    assert staged(program) == pytest.approx(expected, rel=1e-9)


def test_a_small_grid_with_many_observations_is_staged():
    program = """
    var flips = mapN(function(i) { return i % 4 == 0 }, 2000);
    expectation(Infer({method: 'enumerate'}, function() {
      var p = (randomInteger(99) + 1) / 100;
      mapData({data: flips}, function(x) { observe(Bernoulli({p: p}), x) });
      return p;
    }))"""
    ps = np.arange(1, 100) / 100
    assert staged(program) == pytest.approx(np.average(ps, weights=stats.binom(2000, ps).pmf(500)))


def test_a_table_larger_than_a_chunk_is_summed_in_pieces():
    program = """
    Math.exp(Infer({method: 'enumerate'}, function() {
      var total = sum(mapN(function(i) { return flip() ? Math.sqrt(i + 1.5) : 0 }, 23));
      factor(Math.sin(total));
      return total > 36;
    }).score(true))"""
    totals = np.zeros(1)
    for i in range(23):
        totals = np.add.outer([0, np.sqrt(i + 1.5)], totals).ravel()
    assert staged(program) == pytest.approx(np.average(totals > 36, weights=np.exp(np.sin(totals))))


def test_a_cached_planner_is_tabulated_and_later_calls_read_the_table(monkeypatch):
    monkeypatch.setattr(costs, "EARNED_BY_A_CASE", 3.0)  # this planner is too narrow to repay it
    program = """
    var moves = function(x) { return x == 0 ? [1] : x == 299 ? [-1] : [-1, 1] };
    var worth = dp.cache(function(x, move, left) {
      return Math.sin(x) + (left == 0 ? 0 : expectation(Infer({method: 'enumerate'}, function() {
        var next = flip(0.2) ? x : x + move;
        return worth(next, sample(act(next, left - 1)), left - 1);
      })));
    });
    var act = dp.cache(function(x, left) {
      return Infer({method: 'enumerate'}, function() {
        var move = uniformDraw(moves(x));
        factor(0.3 * worth(x, move, left));
        return move;
      });
    });
    [Math.exp(act(150, 120).score(1)), worth(148, -1, 100)]"""
    moves = {x: [m for m in (-1, 1) if 0 <= x + m < 300] for x in range(300)}
    value = dict.fromkeys(moves, 0.0)
    for left in range(121):
        worth = {
            (x, m): sin(x) + 0.2 * value[x] + 0.8 * value[x + m] for x in moves for m in moves[x]
        }
        if left == 100:
            later = worth[148, -1]
        odds = {pair: exp(0.3 * w) for pair, w in worth.items()}
        total = {x: sum(odds[x, m] for m in moves[x]) for x in moves}
        value = {x: sum(odds[x, m] * worth[x, m] for m in moves[x]) / total[x] for x in moves}
    assert staged(program) == pytest.approx([odds[150, 1] / total[150], later], rel=1e-9)


REGRESSION = """
var rows = mapN(function(i) { return {x: Math.sin(i), y: 2 * Math.sin(i) + Math.cos(i * i)} }, %d);
var model = function() {
  var slope = gaussianDrift({mu: 0, sigma: 1, width: %s});
  mapData({data: rows}, function(r) { observe(Gaussian({mu: slope * r.x, sigma: 1}), r.y) });
  return slope;
};
var fit = Infer(%s, model), mean = expectation(fit);
[mean, Math.sqrt(expectation(fit, function(s) { return (s - mean) * (s - mean) }))]
"""


@pytest.mark.parametrize(
    "rows, options",
    [
        (20_000, "{method: 'MCMC', samples: 3000, burn: 1500}"),
        (50, "{method: 'MCMC', samples: 3000, burn: 100, kernel: {HMC: {stepSize: 0.05}}}"),
        (50, "{method: 'SMC', particles: 20000}"),
        (20, "{method: 'SMC', particles: 500, rejuvSteps: 6}"),
        (20, "{method: 'SMC', particles: 300, rejuvSteps: 2, rejuvKernel: 'HMC'}"),
        (
            50,
            "{method: 'optimize', steps: 6e3, samples: 4e3, optMethod: {adam: {stepSize: 3e-3}}}",
        ),
    ],
)
def test_each_method_finds_a_conjugate_posterior(rows, options):
    i = np.arange(rows)
    x, y = np.sin(i), 2 * np.sin(i) + np.cos(i * i)
    sd = (1 + x @ x) ** -0.5
    mean, spread = staged(REGRESSION % (rows, 2.5 * sd, options))
    assert mean == pytest.approx(x @ y * sd**2, abs=0.3 * sd)
    assert spread == pytest.approx(sd, rel=0.2)


@pytest.mark.parametrize("method", ["MCMC", "rejection"])
def test_a_memoised_choice_exists_once_whichever_caller_is_live(method):
    program = f"""
    expectation(Infer({{method: '{method}', samples: 60000}}, function() {{
      var lucky = mem(function() {{ var x = flip(); factor(x ? 0 : -1); return x }});
      var a = flip(0.3) && lucky(), b = flip(0.6) && lucky();
      return a + b;
    }}))"""
    total = weight = 0.0
    for a, b, x in product([0, 1], repeat=3):
        p = (0.3 if a else 0.7) * (0.6 if b else 0.4) * (exp(-1) if (a or b) and not x else 1)
        total, weight = total + p * (a + b) * x, weight + p
    assert staged(program) == pytest.approx(total / weight, abs=0.03)


def test_a_chain_counts_only_live_choices_in_its_scores():
    program = """
    var d = Infer({method: 'MCMC', samples: 5000}, function() { return flip(0.25) && !flip(0.1) });
    _.uniq(map(function(s) { return Math.round(s.score * 1e6) / 1e6 }, d.samples))"""
    assert sorted(staged(program)) == pytest.approx([log(0.025), log(0.225), log(0.75)], abs=1e-5)


@pytest.mark.parametrize("method", ["MCMC", "rejection", "forward"])
def test_a_rare_error_is_the_general_paths(method):
    program = f"""Infer({{method: '{method}', samples: 200000}}, function() {{
      var spread = uniform(-0.0001, 1);
      return gaussian(0, spread);
    }})"""
    with pytest.raises(WebPPLError, match="`sigma` must be a positive number, but it is -0.0000"):
        Outcome(program)


def test_an_error_after_a_failed_condition_does_not_count():
    program = """expectation(Infer({method: 'rejection', samples: 40000}, function() {
      var spread = uniform(-1, 1);
      condition(spread > 0);
      gaussian(0, spread);
      return spread;
    }))"""
    assert staged(program) == pytest.approx(0.5, abs=0.01)


@pytest.mark.parametrize(
    "effect, reason",
    [
        ("console.log('x')", "printing"),
        ("seen.push(1)", "changing an array"),
        ("Math.random()", "Math.random"),
        ("Infer({method: 'forward', samples: 1}, flip)", "an inner Infer that samples"),
    ],
)
def test_an_effect_keeps_a_model_general_and_explain_names_its_line(effect, reason):
    program = f"""var seen = [];
    Infer({{method: 'forward', samples: 20000}}, function() {{
      if (flip(0.0001)) {{ {effect} }}
      return flip();
    }})"""
    assert f"forward: general path (line 3: {reason}" in Outcome(program, explain=True).notes


def test_giving_up_leaves_no_effect_behind():
    program = """var seen = [];
    Infer({method: 'forward', samples: 20000}, function() { seen.push(flip()) });
    seen.length"""
    assert Outcome(program).value == 20000


@pytest.mark.parametrize("method", ["MCMC", "rejection", "SMC"])
def test_a_seed_fixes_the_draws(method):
    size = "particles" if method == "SMC" else "samples"
    program = (
        f"expectation(Infer({{method: '{method}', {size}: 60000}}, function() {{ uniform(0, 1) }}))"
    )
    assert staged(program, 5) == staged(program, 5) != staged(program, 6)


def test_a_lopsided_drift_kernel_is_corrected_for():
    program = """expectation(Infer({method: 'MCMC', samples: 200000}, function() {
      var upward = function(x) { return Gaussian({mu: x + 0.5, sigma: 1}) };
      return sample(Gaussian({mu: 0, sigma: 1}), {driftKernel: upward});
    }))"""
    assert staged(program) == pytest.approx(0, abs=0.06)


def test_a_restart_joins_parts_that_no_single_change_connects():
    program = """expectation(Infer({method: 'MCMC', samples: 200000}, function() {
      var a = flip(0.8), b = flip(0.6);
      condition(a == b);
      return a;
    }))"""
    assert staged(program) == pytest.approx(0.48 / 0.56, abs=0.03)


@pytest.mark.parametrize(
    "options, within", [("particles: 30000", 0.05), ("particles: 2000, rejuvSteps: 2", 0.1)]
)
def test_particles_estimate_the_evidence(options, within):
    program = """
    Infer({method: 'SMC', %s}, function() {
      var x = gaussian(0, 1);
      observe(Gaussian({mu: x, sigma: 1}), 1);
      observe(Gaussian({mu: gaussian(x, 1), sigma: 1}), 2);
      return x;
    }).normalizationConstant"""
    expected = stats.multivariate_normal(cov=[[2, 1], [1, 3]]).logpdf([1, 2])
    assert staged(program % options) == pytest.approx(expected, abs=within)


def test_a_count_without_an_upper_bound_can_size_an_array():
    program = """expectation(Infer({method: 'forward', samples: 30000}, function() {
      return uniformDraw(_.range(1 + poisson(3)));
    }))"""
    assert Outcome(program).value == pytest.approx(1.5, abs=0.04)


def test_text_and_rounding_in_a_result_wait_for_the_samples():
    program = """
    var d = Infer({method: 'forward', samples: 40000}, function() {
      var x = uniform(0, 2), y = uniform(0, 1);
      return {text: 'x=' + x.toFixed(0), near: _.round(x), sorted: sort([x, y])};
    });
    [Math.exp(marginalize(d, 'text').score('x=1')), expectation(d, function(s) { return s.near }),
     expectation(d, function(s) { return s.sorted[0] })]"""
    assert staged(program) == pytest.approx([0.5, 1, 5 / 12], abs=0.015)


def test_a_memoised_function_made_in_each_row_is_that_rows_own():
    program = """
    var coin = function() { return mem(flip) };
    var d = Infer({method: 'forward', samples: 5000}, function() {
      return sum(map(function(i) { var own = coin(); return own() ? 1 : 0 }, _.range(16)));
    });
    expectation(d, function(n) { return (n - 8) * (n - 8) })"""
    assert staged(program) == pytest.approx(4, abs=0.4)


def test_a_long_recursion_in_both_sides_of_a_branch():
    program = """
    var go = function(t, x) {
      if (t == 60) { return x }
      if (x < 0) { return go(t + 1, gaussian(1, 1)) }
      return x > 50 ? x : go((t) + 1.0, gaussian(-0.5, 1));
    };
    expectation(Infer({method: 'forward', samples: 20000}, function() { go(0, 0) < 0 }))"""
    stay, fall = stats.norm.cdf(-1), stats.norm.cdf(0.5)
    assert staged(program) == pytest.approx(fall / (1 - stay + fall), abs=0.015)


@pytest.mark.parametrize("method", ["'MCMC', samples: 4e4", "'SMC', particles: 2e4"])
def test_a_model_that_returns_query(method):
    program = f"""
    var d = Infer({{method: {method}}}, function() {{
      var mu = gaussian(0, 1);
      query.add('mu', mu);
      observe(Gaussian({{mu: mu, sigma: 1}}), 1);
      if (mu > 0.5) {{ query.add('high', true) }}
      return query;
    }});
    [expectation(d, q => q.mu), expectation(d, q => _.keys(q).join() == 'mu,high')]"""
    assert staged(program) == pytest.approx([0.5, 0.5], abs=0.03)
