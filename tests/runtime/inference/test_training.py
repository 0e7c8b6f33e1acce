"""`Optimize`: its estimators against exact gradients, and its rules against their formulas."""

from math import exp, log, pi, sqrt

import pytest
from helpers import Outcome, evaluate, path_expected

from pywebppl.runtime.errors import WebPPLError

pytestmark = pytest.mark.usefixtures("path")


@pytest.fixture
def slope(path):
    def slope(body, estimator="{ELBO: {samples: 3000, avgBaselines: false}}", start=0.0, **can):
        """The estimated gradient for `w`, read off the second step of gradient ascent. The first,
        which is always on the general path, has the size zero."""
        program = f"""
            var w = function() {{ param({{name: 'w', mu: {start}, sigma: 0}}) }};
            var model = function() {{ {body} }};
            Optimize({{model, estimator: {estimator}, steps: 2,
                      optMethod: {{sgd: {{stepSize(i) {{ i }}}}}}}});
            w() - {start}"""
        outcome = Outcome(program, explain=True)
        assert outcome.path_taken == path_expected(path, **can), outcome.notes
        return outcome.value

    return slope


GENERAL_ONLY = {"can_stage": False, "can_record": False}
COIN = "sample(Bernoulli({p: 0.5}), {guide() { Bernoulli({p: Math.sigmoid(w())}) }})"


@pytest.mark.parametrize("reparam", ["true", "false"])
def test_elbo_gradient_of_a_gaussian_guide(slope, reparam):
    # The ELBO is -(w^2 + (w - 1)^2) / 2 + constant.
    body = f"""var x = sample(Gaussian({{mu: 0, sigma: 1}}),
          {{guide() {{ Gaussian({{mu: w(), sigma: 1}}) }}, reparam: {reparam}}});
        factor(1 - (x - 1) * (x - 1) / 2)"""
    assert slope(body, start=1.0, can_record=reparam == "true") == pytest.approx(-1.0, abs=0.13)


def test_elbo_gradient_of_a_guides_width(slope):
    # The ELBO is log(w) - w^2 / 2 + constant.
    body = "sample(Gaussian({mu: 0, sigma: 1}), {guide() { Gaussian({mu: 0, sigma: w()}) }})"
    assert slope(body, start=0.5) == pytest.approx(1.5, abs=0.05)


def test_elbo_gradient_of_a_discrete_guide(slope):
    # With q = sigmoid(w), the ELBO is 2q + entropy(q) + constant.
    q = 1 / (1 + exp(-1))
    assert slope(f"factor({COIN} ? 2 : 0)", start=1.0, can_record=False) == pytest.approx(
        q * (1 - q), abs=0.03
    )


def test_elbo_gradient_through_the_models_own_score(slope):
    body = "sample(Gaussian({mu: w(), sigma: 1}), {guide() { Delta({v: 2}) }, reparam: false})"
    assert slope(body, "'ELBO'", can_record=False) == pytest.approx(2.0)


@pytest.mark.parametrize("batch", ["undefined", "2"])
def test_elbo_gradient_over_rows(slope, batch):
    body = f"""mapData({{data: [1, 2, 3, 2], batchSize: {batch}}}, function(y) {{
        factor({COIN} ? y / 2 : -y / 2); factor(w() * y / 4) }})"""
    estimator = "{ELBO: {samples: 1000, avgBaselines: false}}"
    assert slope(body, estimator, can_record=False) == pytest.approx(8 / 4 + 8 / 4, abs=0.15)


def test_a_row_is_rewarded_for_what_follows_the_rows_but_not_for_other_rows(slope):
    body = f"""var xs = mapData({{data: [0, 1]}}, function(y) {{
          y ? factor(1e6) : {COIN} }}); factor(xs[0] ? 1 : -1)"""
    assert slope(
        body, "{ELBO: {samples: 50, avgBaselines: false}}", can_record=False
    ) == pytest.approx(0.5)


def test_baselines_remove_a_constant_reward():
    found = evaluate(f"""
        var w = function() {{ param({{name: 'w', sigma: 0}}) }};
        Optimize({{steps: 1500, optMethod: {{adam: {{stepSize: 0.02}}}},
          model() {{ factor({COIN} ? -999 : -1000) }}}});
        w()""")
    assert found == pytest.approx(1.0, abs=0.05)


def test_the_objective_of_an_exact_guide_is_the_evidence():
    printed = Outcome(
        """Optimize({steps: 2, onFinish(r) { display(r.history[1]) }, model() {
          var guide = function() { Gaussian({mu: 1, sigma: Math.sqrt(0.5)}) };
          observe(Gaussian({mu: sample(Gaussian({mu: 0, sigma: 1}), {guide}), sigma: 1}), 2) }})"""
    ).printed
    assert float(printed) == pytest.approx(-0.5 * log(4 * pi) - 1)


def test_eubo_gradient(slope):
    traces = (
        "Infer({method: 'SMC', particles: 20, saveTraces: true, importance: 'ignoreGuide'}, model)"
    )
    estimator = f"{{EUBO: {{traces: {traces}.traces, batchSize: 20}}}}"
    assert slope(f"condition({COIN})", estimator, **GENERAL_ONLY) == pytest.approx(0.5)


def test_dream_gradient(slope):
    # Dreamt data y equal the choice, so w is pulled up by 1/2 whenever y holds: 8 times in 10.
    body = """mapData({data: [false]}, function(y) {
        var x = sample(Bernoulli({p: 0.8}),
          {guide() { Bernoulli({p: y ? Math.sigmoid(w()) : 0.5}) }});
        observe(Delta({v: x}), y) })"""
    assert slope(body, "{dream: {samples: 500}}", **GENERAL_ONLY) == pytest.approx(0.4, abs=0.03)


# The gradient of 3x - x^2 / 2 is 3 - x, and x starts at 1.
@pytest.mark.parametrize(
    "options, wanted",
    [
        ("optMethod: 'sgd'", 1.2 + 0.1 * 1.8),
        ("optMethod: {sgd: {mu: 0.5, stepSizeDecay: 0.5}}", 1.2 + 0.1 + 0.05 * 1.8),
        ("optMethod: {gd: {stepSize(i) { i / 2 }}}", 2.0),
        ("optMethod: 'adagrad'", 1.1 + 0.1 * 1.9 / sqrt(4 + 1.9**2)),
        ("optMethod: {rmsprop: {decayRate: 0.75}}", 1.2 + 0.18 / sqrt(0.75 + 1.8**2 / 4)),
        (
            "optMethod: {adam: {stepSize: 1, decayRate1: 0.5, decayRate2: 0.75}}",
            2.0 + (1 / 0.75) / sqrt(1 / (1 - 0.75**2)),
        ),
        ("optMethod: 'sgd', weightDecay: 1", 1.1 + 0.1 * 0.8),
        ("optMethod: 'sgd', weightDecay: {l2: {strength: 2}}", 1.0),
        ("optMethod: 'sgd', onStep(i) { i === 0 }", 1.2),
    ],
)
@pytest.mark.parametrize("size", [2, 200])
def test_two_steps(options, wanted, size):
    found = evaluate(f"""
        var x = function() {{ param({{name: 'x', dims: [{size}, 1], mu: 1, sigma: 0}}) }};
        Optimize({{steps: 2, {options},
          model() {{ factor(T.sumreduce(T.mul(x(), T.add(T.mul(x(), -0.5), 3)))) }}}});
        x()""")
    assert found.entries == pytest.approx([wanted] * size, abs=1e-6)


def test_clipping():
    program = """Optimize({optMethod: 'sgd', clip: 1, model() {
        factor(3 * param({name: 'a', sigma: 0}) + 4 * param({name: 'b', sigma: 0})) }});
        [param({name: 'a'}), param({name: 'b'})]"""
    assert evaluate(program) == pytest.approx([0.06, 0.08])


@pytest.mark.parametrize(
    "body, mean",
    [
        ("var m = gaussian(0, 1); observe(Gaussian({mu: m, sigma: 1}), 4); m", 2),
        ("var p = beta(2, 2); observe(Binomial({p, n: 6}), 6); p", 0.8),
        ("var x = uniform(1, 3); factor(3 * Math.log(x - 1)); x", 2.6),
        ("gamma(12, 1 / 8)", 1.5),
        ("exponential(2)", 0.5),
        ("laplace(1, 0.5)", 1),
        ("flip(0.9) + 0", 0.9),
        ("binomial(0.25, 2)", 0.5),
        ("multinomial([0.75, 0.25], 2)[0]", 1.5),
        ("discrete([1, 0.5, 0.5])", 0.75),
        ("categorical({vs: [1, 2, 9], ps: [3, 1, 0]})", 1.25),
        ("sample(Infer(function() { flip(0.2) ? 2 : 1 }))", 1.2),
        ("T.get(dirichlet(Vector([6, 2, 2])), 0)", 0.6),
        ("T.get(tensorGaussian({mu: 1, sigma: 0.5, dims: [2, 1]}), 1)", 1),
        ("var m = modelParam(); observe(Gaussian({mu: m, sigma: 1}), 3); m", 3),
        ("_.map([1, 3], function(m) { gaussian(m, 0.5) })[1]", 3),
        (
            "var f = mem(function() { gaussian(1, 0.3) }); globalStore.x = f(); f() + f()",
            2,
        ),
    ],
)
def test_default_guides_find_the_posterior(body, mean):
    options = "steps: 500, samples: 400, optMethod: {adam: {stepSize(i) { 0.1 - i / 5100 }}}"
    found = evaluate(
        f"expectation(Infer({{method: 'optimize', {options}}}, function() {{ {body} }}))"
    )
    assert found == pytest.approx(mean, rel=0.14)


def test_each_call_path_has_its_own_parameters_in_any_method():
    found = evaluate("""
        var near = function(y) { var x = modelParam(); factor(-(x - y) * (x - y)); x };
        var model = function() { flip() ? [near(1), 1] : [near(-1), -1] };
        Optimize({model, steps: 200, optMethod: 'sgd'});
        repeat(10, function() { forwardGuide(model) })""")
    assert [x for x, _ in found] == pytest.approx([y for _, y in found], abs=1e-3)


def test_a_row_keeps_its_guide_in_any_batch():
    found = evaluate("""
        var model = function() { mapData({data: [1, 2, 3], batchSize: 1}, function(y) {
          var x = modelParam(); factor(-(x - y) * (x - y)); x }) };
        Optimize({model, steps: 100, optMethod: 'sgd'});
        forwardGuide(model)""")
    assert found == pytest.approx([1, 2, 3], abs=1e-3)


def test_gradients_pass_through_nested_enumeration(slope):
    body = """observe(Infer({method: 'enumerate'}, function() {
        var z = flip(); factor(z ? 3 * w() : 0); return z }), true)"""
    assert slope(body, "{ELBO: {samples: 2}}", can_stage=False) == pytest.approx(1.5)


@pytest.mark.parametrize(
    "program, message",
    [
        ("var w = cache(param); Optimize({model() { factor(w()) }})", "cached function uses"),
        ("Optimize({steps: 3})", "needs a model"),
        ("Optimize({model() { condition(false) }})", "rules an execution out"),
        ("Optimize({model: flip, optMethod: 'adamm'})", "must be one of"),
        ("Optimize({model: flip, optMethod: {adam: {stepsize: 1}}})", "no option `stepsize`"),
        ("Optimize({model: flip, estimator: 'EUBO'})", "needs `traces`"),
        ("Optimize({model() { mapData({data: [1], batchSize: 2}, idF) }})", "only 1 rows"),
        ("Optimize({model() { sample(Delta({v: 1}), {guide() { 1 }}) }})", "return a distribution"),
        ("Optimize({model() { sample(Delta({v: 1}), {guide: flip}) }})", "made a random choice"),
        ("Optimize({model() { sample(Delta({v: 1}), {guide() { Delta({v: 2}) }}) }})", "drew 2"),
        ("Optimize({model() { sample(Poisson({mu: 1}), {noAutoGuide: true}) }})", "no guide"),
        ("Optimize({model() { sample(Poisson({mu: 1}), {reparam: true}) }})", "reparameterised"),
        ("Optimize({model() { factor(Math.sqrt(param({sigma: 0}))) }})", "not finite"),
    ],
)
def test_mistakes(program, message):
    with pytest.raises(WebPPLError, match=message):
        evaluate(program)


def test_an_inner_result_keeps_what_was_pushed_after_its_last_choice():
    program = """
    var chance = function() { Math.sigmoid(param({name: 'p'})) }
    Optimize({steps: 300, optMethod: {adam: {stepSize: 0.05}}, model: function() {
      var p = chance()
      var inner = Infer({method: 'enumerate'}, function() { var xs = []; xs.push(flip(p)); xs })
      map(function(x) { observe(inner, [x]) }, [true, true, false]) }})
    chance()"""
    assert evaluate(program) == pytest.approx(2 / 3, abs=0.01)
