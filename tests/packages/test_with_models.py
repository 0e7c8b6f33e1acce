"""Package code on the model's distributions, numbers and functions."""

import pickle
from math import exp

import pytest

import pywebppl
from pywebppl.packages import Packages
from pywebppl.runtime.errors import WebPPLError

TOOLS = """
exports.mean = function (d) {
  var total = 0;
  for (var x of d.support()) total += x * Math.exp(d.score(x));
  return total;
};
exports.misfit = function (mu, ys) {
  var total = 0;
  for (var i = 0; i < ys.length; i++) {
    if (typeof mu !== 'number') throw new Error('not a number');
    total = ad.scalar.add(total, (ys[i] - mu) ** 2 / 2);
  }
  return total;
};
exports.countDown = function (n) { var steps = 0; while (n !== 0) { n--; steps++ } return steps };
exports.times = function (n, f) {
  var total = 0;
  try { for (var i = 0; i < n; i++) total += f(i) }
  catch (e) { return -1 } finally { exports.ends++ }
  return total;
};
exports.ends = 0;
exports.square = ad.newUnaryFunction({
  forward: function (t) {
    var out = new ad.tensor.__Tensor(t.dims);
    for (var i = 0; i < t.length; i++) out.data[i] = t.data[i] * t.data[i];
    return out;
  },
  backward: function (t) {
    for (var i = 0; i < t.x.length; i++) t.dx.data[i] += 2 * t.x.data[i] * this.dx.data[i];
  },
});
"""

HEADER = """
module.exports = function (env) {
  function twoDraws(s, k, a, dist) {
    return env.sample(s, function (s, x) {
      return sample(s, function (s, y) { return k(s, x + y) }, a + '_second', dist);
    }, a + '_first', dist);
  }
  return {
    twoDraws: twoDraws,
    weigh: function (s, k, a, score) { s.weighed = true; return env.factor(s, k, a, score) },
    applyTo: function (s, k, a, f, args) { return f.apply(null, [s, k, a].concat(args)) },
    ownMethod: function (s, k, a) { env.coroutine = this },
  };
};
"""

both_paths = pytest.mark.parametrize("staging", [True, False])


def test_it_loops_over_a_distribution(lab):
    assert lab(TOOLS)("lab.mean(Binomial({n: 4, p: 0.25}))") == pytest.approx(1.0)


@both_paths
def test_gradients_pass_through_a_loop(lab, staging):
    run = lab(TOOLS, staging=staging)
    run("var mu = function() { param({name: 'mu'}) }")
    run("var model = function() { factor(-lab.misfit(mu(), [1, 2, 6])) }")
    assert run("Optimize({model, steps: 300, optMethod: {sgd: {stepSize: 0.1}}}); mu()") == (
        pytest.approx(3.0)
    )


def test_gradients_use_a_packages_own_derivative(lab):
    run = lab(TOOLS)
    run("var w = function() { param({name: 'w', dims: [2, 1]}) }")
    run("var model = function() { factor(-T.sumreduce(lab.square(T.sub(w(), Vector([1, 5]))))) }")
    run("Optimize({model, steps: 100, optMethod: {sgd: {stepSize: 0.1}}})")
    assert run("T.toScalars(w())") == pytest.approx([1.0, 5.0])


def test_a_tensor_is_as_long_as_its_dims_say(lab):
    run = lab("exports.grown = function (t) { t.data[2] = 7; return t };")
    assert run("T.neg(lab.grown(Vector([1, 2]))).length") == 2


def test_a_pure_helper_leaves_a_model_staged(lab):
    run = lab(TOOLS, explain=True)
    model = "function() { var n = sum(repeat(14, flip)) - 7; n > 0 ? lab.countDown(n) : 0 }"
    assert run(f"expectation(Enumerate({model}))") == pytest.approx(7 * 3432 / 2**15)
    assert run.output.notes[-1].endswith(": staged")


def test_staging_survives_a_loop_that_ends_only_where_it_can_be_reached(lab):
    model = """function() {
      var a = sum(repeat(7, flip)), b = sum(repeat(7, flip))
      a > b ? lab.countDown([a, -b]) : 0
    }"""
    run = lab(TOOLS.replace("var steps = 0;", "var steps = 0; n = n[0] + n[1];"))
    assert run(f"expectation(Enumerate({model}))") == pytest.approx(7 * 3432 / 2**15)


@both_paths
def test_a_callback_may_sample_and_condition_inside_try(lab, staging):
    run = lab(TOOLS, staging=staging)
    draw = "function(i) { var x = flip(); condition(i > 0 || x); x }"
    assert run(f"expectation(Enumerate(function() {{ lab.times(3, {draw}) }}))") == (
        pytest.approx(2.0)
    )
    assert run("lab.ends") == 4


@both_paths
@pytest.mark.parametrize(
    "method", ["'enumerate'", "'MCMC', samples: 4000", "'SMC', particles: 2000"]
)
def test_a_header_samples_and_factors(lab, method, staging):
    run = lab("", HEADER, staging=staging)
    run("""var model = function() {
      var n = twoDraws(RandomInteger({n: 2}))
      weigh(Math.log(n + 1))
      globalStore.weighed && applyTo(function(x, y) { x + y + flip() }, [n, 10])
    }""")
    assert run(f"expectation(Infer({{method: {method}}}, model))") == pytest.approx(11.75, abs=0.08)


def test_a_header_runs_outside_inference(lab):
    assert lab("", HEADER)("twoDraws(Delta({v: 2}))") == 4


def test_a_coroutine_is_refused_by_name(lab):
    with pytest.raises(WebPPLError, match="header.js uses `env.coroutine`"):
        lab("", HEADER)("ownMethod()")


def test_an_export_takes_s_k_a_only_if_it_is_called_by_name(lab):
    run = lab("""
      exports.call = function (s, k, a, f) { return f(s, (s, x) => k(s, [x]), a) };
      exports.rate = function (s, k, a) { return s * k + a };
    """)
    assert run("lab.rate(2, 3, 1)") == 7
    assert exp(run("var f = lab.call; Enumerate(function() { f(flip) }).score([true])")) == 0.5


def test_chains_on_other_cores_take_the_package_along(write, run):
    write(
        "lab.js",
        """class Scale { constructor(n) { this.by = new Map([['n', n]]) }
          of(x) { return x * this.by.get('n') } }
        shift = 10; var scale = new Scale(2);
        exports.f = function (x) { var xs = []; xs.push(scale.of(x) + shift); return xs[0] };""",
    )
    program = """var model = function() { lab.f(uniform(0, 1)) }
    Math.round(expectation(Infer({method: 'MCMC', samples: 3000, chains: 2}, model)))"""
    assert run(program, "--require", "lab.js", "--random-seed", "1")[:2] == (0, "11\n")


def test_a_result_that_holds_a_packages_function_cannot_be_pickled(write):
    write("lab.js", "class Point { x = 1 }; exports.point = () => new Point()")
    functions = pywebppl.run("Enumerate(function() { lab.point })", require="lab.js")
    with pytest.raises(Exception, match="a function of a package's JavaScript") as refusal:
        pickle.dumps(functions)
    assert "fault of pywebppl" not in str(refusal.value)


@pytest.mark.parametrize("staging", [True, False])
def test_a_later_file_may_make_a_plain_function_random(lab, write, staging):
    write(
        "first.wppl", "var coin = function() { true }; var both = function() { coin() && coin() }"
    )
    write("second.wppl", "var coin = function() { flip(0.3) }")
    run = lab("", staging=staging)
    for file in "first.wppl", "second.wppl":
        Packages(run.session, "model.wppl", verbose=False).require(file)
    assert run("Math.exp(Enumerate(both).score(true))") == pytest.approx(0.09)
