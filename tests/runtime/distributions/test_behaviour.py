import subprocess
import sys
from math import inf, log

import numpy as np
import pytest
from helpers import Outcome, evaluate
from scipy import stats

from pywebppl.runtime.errors import WebPPLError
from pywebppl.runtime.numeric.noise import Noise


def failure(program):
    with pytest.raises(WebPPLError) as caught:
        evaluate(program)
    return f"{caught.value.message}\n{caught.value.hint}"


def test_the_only_sample_of_a_result_is_printed_with_probability_one():
    outcome = Outcome("Infer({method: 'rejection', samples: 1}, () => 7)")
    assert outcome.stdout == "Marginal:\n    7 : 1\n"


def test_a_misspelt_parameter_is_an_error():
    message = failure("Categorical({vs: ['a','b'], probs: [.9,.1]}).score('a')")
    assert "`probs`" in message and "Did you mean `ps`" in message


def test_values_outside_the_support_are_impossible():
    outcome = Outcome(
        "[Poisson({mu: 2}).score(-1), Poisson({mu: 2}).score(1.5),"
        " Gamma({shape: 1, scale: 1}).score(-1)]"
    )
    assert outcome.value == [-inf] * 3
    assert outcome.notes.count("fractional count") == 1
    assert Outcome("Poisson({mu: 2}).score(3)").notes == ""


@pytest.mark.parametrize(
    "program, words",
    [
        ("Bernoulli({p: .9}).score(1)", "gives true or false, so it cannot score 1"),
        ("Gaussian({mu: 0, sigma: 1}).score('')", "gives numbers, so it cannot score ''"),
        ("Gaussian({mu: 0, sigma: 1}).score(null)", "cannot score null"),
        ("Enumerate(function(){ observe(Poisson({mu: 1}), '2') })", "cannot score '2'"),
        ("Dirichlet({alpha: ones([2, 1])}).score([.5, .5])", "gives tensors"),
        ("Mixture({dists: [Bernoulli({p: .5})], ps: [1]}).score(1)", "true or false"),
    ],
)
def test_a_value_of_the_wrong_type_is_an_error(program, words):
    assert words in failure(program)


def test_zero_weights_and_reversed_bounds_are_errors():
    assert "sum to zero" in failure("discrete([0, 0])")
    assert "sum to zero" in failure("Discrete({ps: [0, 0]}).score(1)")
    assert "they are 2 and 1" in failure("uniform(2, 1)")


def test_infinite_scores_and_zero_weights_are_named():
    assert "Infinity" in failure("Enumerate(function(){ factor(flip() ? Infinity : 0) })")
    assert "sum to zero" in failure("Enumerate(function(){ categorical([0, 0], [1, 2]) })")


def test_a_bad_parameter_shows_its_value():
    assert "`p` must be a probability, from 0 to 1, but it is 50" in failure("flip(50)")


def test_distributions_are_keys_by_name_and_parameters():
    program = """
    var m = cache(function(d){ d.score(0) });
    [m(Gaussian({mu: 0, sigma: 1})), m(Gaussian({mu: 0, sigma: 2})),
     m(Cauchy({location: 0, scale: 1})), m(Laplace({location: 0, scale: 1}))]"""
    references = stats.norm(), stats.norm(0, 2), stats.cauchy(), stats.laplace()
    assert evaluate(program) == pytest.approx([d.logpdf(0) for d in references])


@pytest.mark.parametrize(
    "program, words",
    [
        ("dirichlet([1, 2])", "Vector([...])"),
        ("multinomial([.5, .6], 3)", "must sum to 1"),
        ("logitNormal(0, 1, 2, 2)", "must be below"),
        ("diagCovGaussian(zeros([2, 1]), ones([3, 1]))", "[2, 1] and [3, 1]"),
        ("multivariateGaussian(zeros([2, 1]), idMatrix(3))", "dims [3, 3]"),
        ("multivariateGaussian(zeros([2, 1]), Matrix([[1, 2], [2, 1]]))", "positive definite"),
        ("multivariateGaussian(zeros([2, 1]), Matrix([[1, .5], [0, 1]]))", "symmetric"),
        ("mixture([Poisson({mu: 1}), Exponential({a: 1})], [1, 1])", "all discrete or all"),
        ("mixture([Poisson({mu: 1})], [1, 1])", "same length"),
        ("KDE({data: [1, 1]})", "no default width"),
        ("kde(Enumerate(flip))", "sampling method"),
        ("sample(ImproperUniform())", "cannot be drawn"),
        ("gaussianDrift(0, 1)", "{mu, sigma, width}"),
        ("deserializeDist('{}')", "from serializeDist"),
    ],
)
def test_mistakes_are_explained(program, words):
    assert words in failure(program)


@pytest.mark.parametrize(
    "source",
    [
        "Beta({a: 1e-4, b: 1e-4})",
        "Gamma({shape: 1e-4, scale: 1})",
        "LogNormal({mu: 0, sigma: 1000})",
        "IspNormal({mu: 0, sigma: 1000})",
        "LogitNormal({mu: 0, sigma: 1000, a: -3, b: 1e6})",
        "LogitNormal({mu: 0, sigma: 1000, a: 0, b: 1})",
        "StudentT({df: 1e-3, location: 0, scale: 1})",
        "Dirichlet({alpha: Vector([1e-4, 1e-4, 1e-4])})",
        "LogisticNormal({mu: zeros([2, 1]), sigma: Vector([1000, 1000])})",
        "Multinomial({ps: [0, 1, 0, 0], n: 50})",
        "Binomial({p: 1, n: 50})",
        "Binomial({p: 0, n: 50})",
        "Uniform({a: 2, b: 2})",
    ],
)
def test_extreme_parameters_still_draw_possible_values(source):
    dist, noise = evaluate(source), Noise(1)
    assert np.isfinite([dist.density(dist.draw(noise)) for _ in range(200)]).all()


def test_supports_are_in_webppls_order():
    assert evaluate("Multinomial({ps: [.5, .5], n: 2}).support()") == [[2, 0], [1, 1], [0, 2]]
    program = "map(T.toScalars, MultivariateBernoulli({ps: Vector([.5, .5])}).support())"
    assert evaluate(program) == [[0, 0], [1, 0], [0, 1], [1, 1]]
    assert evaluate("Uniform({a: 1, b: 2}).support()") == {"lower": 1, "upper": 2}


def test_delta_compares_contents_and_types():
    assert evaluate("[Delta({v: [1]}).score([1]), Delta({v: 1}).score(true)]") == [0.0, -inf]


def test_improper_uniform_scores_everything_alike():
    assert evaluate("[ImproperUniform().score(3), ImproperUniform().score(ones([2]))]") == [0, 0]


def test_kde_takes_silvermans_width_from_the_draws():
    samples = "SampleBasedMarginal({samples: [{value: 0}, {value: 1}, {value: 5}]})"
    width = 1.06 * np.std([0, 1, 5]) * 3**-0.2
    expected = np.log(stats.norm([0, 1, 5], width).pdf(2).mean())
    assert evaluate(f"kde({samples}).score(2)") == pytest.approx(expected)
    widths = evaluate("KDE({data: [Vector([0, 0]), Vector([2, 4])]}).params.width").entries
    assert widths == pytest.approx(np.array([1, 2]) * 2 ** (-1 / 6))


@pytest.mark.parametrize(
    "choice, mean",
    [
        ("gaussianDrift({mu: 1, sigma: .5})", 1.0),
        ("uniformDrift({a: 0, b: 1, width: .4})", 0.5),
        ("T.get(dirichletDrift({alpha: Vector([6, 3]), concentration: 20}), 0)", 2 / 3),
    ],
)
def test_drifting_keeps_the_prior(choice, mean):
    program = f"expectation(Infer({{method: 'MCMC', samples: 4000}}, function(){{ {choice} }}))"
    assert evaluate(program, staging=False) == pytest.approx(mean, abs=0.06)


def test_serialising_round_trips():
    text = evaluate("serializeDist(Categorical({ps: [1, 3], vs: ['a', Infinity]}))")
    assert text == '{"probs":[0.25,0.75],"support":["a","Infinity"]}'
    assert evaluate(f"deserializeDist('{text}').score(Infinity)") == pytest.approx(log(0.75))
    back = evaluate("deserializeDist(serializeDist(Gamma({shape: 2, scale: 3})))")
    assert (back.name, back.params()) == ("Gamma", {"shape": 2, "scale": 3})


def test_the_dists_namespace():
    program = """
    var d = dists.makeBernoulli({p: .25});
    var copy = Marginal({dist: Enumerate(function(){ sample(d) }).getDist()});
    [dists.isDist(d), dists.isDist({}), copy.score(true),
     dists.clone(d).params.p, dists.metadata()[0].name]"""
    assert evaluate(program) == [True, False, pytest.approx(log(0.25)), 0.25, "Bernoulli"]


def test_a_dirichlet_model_does_not_load_numpy():
    model = (
        "var p = dirichlet(ones([20, 1])); Dirichlet({alpha: T.mul(p, 9)}).score(p);"
        "discrete(p); p.toArray(); T.inverse(idMatrix(3))"
    )
    script = (
        "import sys; from pywebppl.session import Session, Source;"
        f"Session(1).execute(Source({model!r}, 'model.wppl', 'webppl'));"
        "print('numpy' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "False\n"


@pytest.mark.parametrize("staging", [True, False])
@pytest.mark.parametrize("change", ["ps.reverse(); xs.reverse()", "d.params.ps.reverse()"])
@pytest.mark.parametrize(
    "dist, value",
    [
        ("Categorical({ps, vs: xs})", "5"),
        ("Discrete({ps})", "0"),
        ("Multinomial({ps, n: 1})", "[1, 0]"),
        ("Mixture({ps, dists: map(v => Delta({v}), xs)})", "5"),
    ],
)
def test_a_distribution_does_not_follow_changes_to_its_arrays(dist, value, change, staging):
    program = f"""var ps = [1, 0], xs = [5, 6], d = {dist};
    {change};
    var drawn = Infer({{method: 'forward', samples: {20000 if staging else 5}}}, () => sample(d));
    [d.score({value}), drawn.score({value}), d.params.ps]"""
    assert evaluate(program, staging=staging) == [0, 0, [1, 0]]


def test_an_estimate_does_not_follow_changes_to_its_data():
    program = "var xs = [1, 2], d = KDE({data: xs}); xs.push(3); d.params.data"
    assert evaluate(program) == [1, 2]


def test_each_covariance_gives_its_own_score_however_often_it_recurs():
    covariances = [[[2, 0.5], [0.5, 1]], [[2, -0.5], [-0.5, 1]], [[1, 0.5], [0.5, 2]]] * 2
    program = f"""map(function(cov) {{
      return MultivariateGaussian({{mu: Vector([1, 0]), cov: Matrix(cov)}}).score(Vector([0, 2]))
    }}, {covariances})"""
    expected = [stats.multivariate_normal([1, 0], cov).logpdf([0, 2]) for cov in covariances]
    assert evaluate(program) == pytest.approx(expected)


def test_a_table_keeps_what_is_added_to_it():
    program = """var d = Infer(() => flip(0.25))
    map(row => _.assign(row, {group: 'A'}), _.values(d.getDist()))
    _.map(d.params.dist, 'group')"""
    assert evaluate(program) == ["A", "A"]


def test_a_table_that_was_changed_leaves_the_scores_as_they_were():
    program = """var d = Infer(() => flip(0.25))
    _.assign(d.getDist().true, {prob: 9})
    Math.exp(d.score(true))"""
    assert evaluate(program) == pytest.approx(0.25)


def test_a_change_to_a_table_is_not_in_that_of_the_same_inference_done_again():
    program = """var make = () => Infer(() => flip(0.25)), ds = repeat(3, make)
    _.assign(ds[1].getDist().true, {prob: 9})
    map(d => d.getDist().true.prob, snoc(ds, make()))"""
    assert evaluate(program) == pytest.approx([0.25, 9, 0.25, 0.25])


def test_an_inference_tells_equal_distributions_apart_by_their_tables():
    program = """var ds = repeat(3, () => Infer(() => flip(0.25)))
    mapIndexed((i, d) => _.assign(d.getDist().true, {group: i}), ds)
    map(d => expectation(Infer(() => d.getDist().true.group)), ds)"""
    assert evaluate(program) == [0, 1, 2]


@pytest.mark.parametrize("mutation", ["", ".sort()"])
@pytest.mark.parametrize("method", ["enumerate", "MCMC", "SMC", "rejection"])
def test_a_tables_rows_keep_their_identity(method, mutation):
    program = f"""var d = Infer(() => categorical([0.5, 0.3, 0.2], ['a', 'b', 'c']))
    var best = _.maxBy(_.values(d.getDist()), 'prob')
    Infer({{method: '{method}'}}, function() {{
      var row = uniformDraw(_.values(d.getDist()))
      condition(row !== best)
      return row.val
    }}).support(){mutation}"""
    assert sorted(evaluate(program)) == ["b", "c"]


def test_a_distributions_table_is_one_object():
    assert evaluate("var d = Infer(() => flip()); d.getDist() === d.params.dist") is True


def test_each_distribution_has_its_own_table():
    program = "mapN(i => Infer(() => flip((i + 1) / 100)).getDist().true.prob, 50)"
    assert evaluate(program) == pytest.approx([(i + 1) / 100 for i in range(50)])
