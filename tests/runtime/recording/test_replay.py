"""A replayed chain takes the very steps that the general path takes from the same seed."""

import pytest
from helpers import Outcome, forced, same_steps

from pywebppl.runtime import costs
from pywebppl.runtime.errors import WebPPLError
from pywebppl.runtime.recording.chain import ReplayedChain

AGENTS = """
var states = [0, 1, 2], words = ['none', 'some', 'all']
var holds = function(word, n) { word === 'none' ? n === 0 : word === 'some' ? n > 0 : n === 2 }
var literal = cache(function(word) {
  Infer({method: 'enumerate'}, function() { var n = uniformDraw(states); condition(holds(word, n)); n })
})
var speaker = cache(function(n, params) {
  Infer({method: 'enumerate'}, function() {
    var word = uniformDraw(words)
    factor(params.alpha * literal(word).score(n) - params.cost * word.length)
    return word
  })
})
var meanOf = cache(function(n) { Infer({method: 'forward', samples: 1}, function() { gaussian(n, 1) }).sample() })
var latest = cache(function(n) { n * globalStore.x }, 1)
var params = function() { return {alpha: uniformDrift({a: 0.1, b: 5, width: 1}), cost: gaussian(0, 1)} }
"""

# One graph serves each of these.
ONE_SHAPE = {
    "draws that round to an end": "var p = beta(0.01, 0.01), q = gamma(0.001, 1); factor(p - q); p",
    "nested agents": """var p = params(); map(function(w) { observe(speaker(2, p), w) },
        ['all', 'all', 'some']); return p""",
    "a listed support": """var p = params(), d = speaker(2, p);
        map(function(w) { query.add([w, 2], Math.exp(d.score(w))) }, d.support()); observe(d, 'all');
        return query""",
    "a mean over values that are recorded": """var p = params();
        var mean = expectation(Infer({method: 'enumerate'}, function() {
          p.cost * sample(speaker(2, p)).length }));
        observe(Gaussian({mu: mean, sigma: 1}), 2); return mean""",
    "paths that underflow": """var a = uniform(0, 3000), b = gaussian(0, 1);
        var d = Infer({method: 'enumerate'}, function() { var x = flip(); factor(x ? -a : b); x });
        var e = Infer({method: 'enumerate'}, function() { sample(d) ? 1 : flip() ? 2 : 3 });
        factor(-Math.exp(e.score(1)) + expectation(e)); return a""",
    "a discrete choice as a number": """var n = poisson(3), k = categorical({vs: [0.5, 1, 2], ps: [1, 2, 3]});
        observe(Gaussian({mu: n * k, sigma: 1}), 4); return [n, k]""",
    "a discrete choice that is scored": """var p = params(), n = randomInteger(3);
        var heard = Infer({method: 'enumerate'}, function() {
          var m = uniformDraw(states); factor(p.cost * m); m });
        factor(heard.score(n)); return n""",
    "a drift kernel that looks its value up": """var bins = [0.1, 0.2, 0.3, 0.4], w = gamma(2, 1);
        var x = sample(Categorical({vs: bins}), {driftKernel: function(old) {
          var i = bins.indexOf(old); Categorical({vs: bins.slice(Math.max(0, i - 1), i + 2)}) }});
        factor(-w * x); return x""",
    "a drift kernel with a recorded width": """var s = uniform(0.5, 2);
        var x = gaussianDrift({mu: 0, sigma: s}); observe(Gaussian({mu: x, sigma: 1}), 2); return [s, x]""",
    "text and keys": """var p = params(); observe(speaker(2, p), 'all');
        return {key: _.zipObject([_.values(p).join(',')], [p.cost]), text: 'a=' + p.alpha.toFixed(2) + p.cost.toExponential(1),
          json: JSON.stringify(p), pairs: _.fromPairs([[p.cost, 1]])}""",
    "printing between choices": """var a = gaussian(0, 1); console.log('a is', a, {twice: 2 * a});
        var b = gaussian(a, 1); display('b: ' + b); factor(-b * b); return b""",
    "the store": """globalStore.total = 0; var m = gaussian(0, 1);
        map(function(y) { var s = -Math.abs(y - m); globalStore.total += s; factor(s) }, [1, 1, 2]);
        return globalStore.total""",
    "extremes and rounding": """var x = gaussian(0, 2), y = gaussian(0, 2);
        factor(-Math.max(x, y) + _.min([x, y, 0]) - Math.abs(Math.round(x)) + util.logsumexp([x, y]));
        return [Math.floor(y), Math.sign(x), _.round(x, 1)]""",
    "mem of a function of the parameters": """var p = params(), s = mem(function(q) { speaker(2, q) });
        observe(s(p), 'all'); observe(s(p), 'some'); return p.alpha""",
    "an array that the model fills": """var xs = []; xs.push(gaussian(0, 1)); xs.push(gaussian(xs[0], 1));
        factor(-sum(xs) * sum(xs)); return xs""",
    "a simplex": """var w = dirichlet(Vector([1, 2, 3])); observe(Discrete({ps: w}), 0); return w""",
    "choices in a lodash callback": """var xs = _.map([1, 2], function(m) { gaussian(m, 1) });
        factor(xs[0] * xs[1] / 9); return xs""",
    "tests of a number's type": """var x = gaussian(0, 1);
        factor(typeof x === 'number' && _.isNumber(x) && !_.isArray(x) && x !== undefined && x != null
          && x && x.length === undefined && isFinite(x) && !isNaN(x) && !_.isNaN(x) ? -x * x : NaN); x""",
    "rounding through text": """var x = gaussian(0, 1), a = Number(x.toFixed(5)), b = +x.toFixed(1);
        factor(-a * a + b - Math.abs(parseFloat(x.toPrecision(5))) + _.round(x, 5)); return [a, b]""",
    "text that holds a prediction": """var p = params(), s = speaker(2, p).score('all');
        return ['is ' + s, _.fromPairs([[Math.exp(s), 1]])]""",
    "printing the query": "query.add('a', gaussian(0, 1)); display(query); query.add('b', 1); query",
    "a remembered function with an array of its own": """var x = gaussian(0, 1);
        var f = cache(function(a) { var own = [1]; own.push(a); sum(own) }); return f(x) * f(x)""",
    "a distribution as the result": """var p = params(); return Gaussian({mu: p.cost, sigma: p.alpha})""",
}

# Guards break in each of these.
MANY_SHAPES = {
    "a branch": "var x = gaussian(0, 1); factor(x > 0.3 ? -x : 2 * x); return x",
    "a constraint": "var x = gaussian(0, 1), y = gaussian(0, 1); condition(x < y); return [x, y]",
    "a constraint between prints": """var x = gaussian(0, 1); console.log(x); condition(x < 0.5);
        console.log('passed'); return x""",
    "choices that come and go": """var x = gaussian(0, 1);
        if (x > 0) { factor(-gamma(2, 1)) }; return [x, flip(0.3) ? beta(2, 2) : 'none']""",
    "a support that moves": "var a = uniform(0, 3), x = uniform(a, a + 1); factor(-x); return [a, x]",
    "an index": "var i = randomInteger(3), x = gaussian(0, 1); factor(-x * x * [1, 2, 3][i]); words[i]",
    "a support that underflows": """var a = uniform(0, 1500), b = gaussian(0, 1);
        var d = Infer({method: 'enumerate'}, function() { var x = flip(); factor(x ? -a : b); x });
        var e = Infer({method: 'enumerate'}, function() { sample(d) ? 'x' : 'y' });
        return e.support()""",
    "values that coincide": """var n = poisson(1);
        return Infer({method: 'enumerate'}, function() { flip() ? n : 1 }).support()""",
    "the best of several": """var xs = repeat(3, function() { gaussian(0, 1) });
        return [maxWith(function(i) { xs[i] }, states)[0], sort(xs)[0], _.maxBy(xs, Math.abs)]""",
    "text from a whole number": """var n = randomInteger(3), text = 'a' + n, x = gaussian(0, 1);
        return [_.includes(text, '1'), _.max([text, 'a1']), _.isMatch({a1: 1}, _.zipObject([text], [1]))]""",
    "a mean over text": """var n = randomInteger(3), x = beta(1, 1);
        return expectation(Enumerate(function() { flip(x) ? '' + n : '1' }))""",
    "a comparison function": "[gaussian(0, 1), 0].sort(function(a, b) { a - b })",
    "a cached sampler": "gaussian(meanOf(randomInteger(2)), 1)",
    "a drift kernel that reads the store": """globalStore.width = uniform(1, 2);
        sample(Gaussian({mu: 0, sigma: 1}),
          {driftKernel: function(x) { Gaussian({mu: x, sigma: globalStore.width}) }})""",
    "a family that changes": """var x = gaussian(0, 1);
        return sample(x > 0 ? Poisson({mu: 1}) : Exponential({a: 1}))""",
    "NaN in a support": """var x = beta(1, 1), root = Math.sqrt(randomInteger(3) - 1);
        return [Categorical({vs: [NaN, 1]}).score(root), Enumerate(() => flip(x) ? NaN : 1).score(root)]""",
    "mem that chooses": """var f = mem(function(k) { gaussian(k, 1) }), a = poisson(1), b = poisson(1);
        return f(a) - f(b)""",
}


def check_same_value(program, method):
    with forced("general"):
        wanted = Outcome(program).value
    with forced("recorded"):
        outcome = Outcome(program, explain=True)
    assert f"{method}: recorded" in outcome.notes
    assert outcome.value == pytest.approx(wanted)


def compare(body, options="samples: 150", path="recorded"):
    model = f"function() {{ {body} }}"
    return same_steps(f"{AGENTS}\nInfer({{method: 'MCMC', {options}}}, {model})", path)


@pytest.mark.parametrize("name", ONE_SHAPE)
def test_one_graph_takes_the_same_steps(name):
    assert compare(ONE_SHAPE[name]) == "recorded"


@pytest.mark.parametrize("name", MANY_SHAPES)
def test_broken_guards_take_the_same_steps(name):
    assert compare(MANY_SHAPES[name], "samples: 400").startswith("recorded")


@pytest.mark.parametrize("name", {**ONE_SHAPE, **MANY_SHAPES})
def test_gradients_take_the_same_steps(name):
    compare({**ONE_SHAPE, **MANY_SHAPES}[name], "samples: 20, kernel: {HMC: {steps: 3}}")


@pytest.mark.parametrize(
    "writing",
    [
        "csv.writeLine([x, 2], file)",
        "fs.appendFileSync('lines.csv', x + ',2\\n')",
        "fs.writeSync(descriptor, x + ',2\\n')",
    ],
)
def test_a_line_made_from_a_choice_is_written_at_each_replay(writing, run, tmp_path):
    program = f"""var file = csv.open('lines.csv'), descriptor = fs.openSync('lines.csv', 'a')
        expectation(MCMC(function() {{ var x = gaussian(0, 1); {writing}; x }}, {{samples: 30}}))"""
    written = []
    for path in "general", "recorded":
        with forced(path):
            done = run(program, "--require", "fs", "--random-seed", "1", "--explain")
        written.append((tmp_path / "lines.csv").read_text())
    assert "MCMC: recorded\n" in done.err
    assert written[0] == written[1] and len(set(written[0].split())) >= 30


def test_callbacks_are_told_the_same():
    hooks = """{iteration: function(s) { console.log(s) }, sample: function(s) { console.log(s) },
        finish: function(s) { console.log(s.info) }}"""
    options = f"samples: 30, burn: 10, lag: 2, callbacks: [{hooks}]"
    assert compare(ONE_SHAPE["printing between choices"], options) == "recorded"


@pytest.mark.parametrize(
    ("body", "why"),
    [
        ("var x = gaussian(0, 1); ('' + x).length", "a continuous value is needed as a plain one"),
        ("gaussian(Math.random(), 1)", "Math.random must happen once"),
        (
            "var vs = [[1], [2]], x = gaussian(0, 1); vs.indexOf(categorical({vs: vs}))",
            "compared by identity",
        ),
        ("var f = mem(function(n) { [n] }); f(poisson(1)) === f(1)", "compared by identity"),
        (
            "var xs = [], f = mem(function(n) { xs.push(n) }); f(poisson(1)); f(1); xs.length",
            "a remembered function changes an array",
        ),
        ("globalStore.x = gaussian(0, 1); latest(1) + latest(2)", "a cache with a size"),
        ("words.push(gaussian(0, 1)); 1", "from outside the model"),
        (
            "var x = gaussian(0, 1); Enumerate(function() { console.log(x); flip() }); x",
            "printing inside an inner Infer",
        ),
    ],
)
def test_what_cannot_be_replayed_stays_on_the_general_path(body, why):
    outcome = compare(body, "samples: 20")
    assert outcome.startswith("general path") and why in outcome


@pytest.mark.parametrize(
    "fault", ["factor(Math.log(2 - x))", "gaussian(0, 2 - x)", "x > 2 ? x.a.b : 0"]
)
def test_an_error_at_a_later_proposal_is_the_general_paths(fault):
    program = f"Infer({{method: 'MCMC', samples: 5000}}, function() {{ var x = gaussian(0, 1); {fault} }})"
    errors = []
    for path in "general", "recorded":
        with forced(path), pytest.raises(WebPPLError) as raised:
            Outcome(program)
        errors.append((raised.value.message, raised.value.position))
    assert errors[0] == errors[1]


def test_church_takes_the_same_steps():
    program = """(mh-query 80 2 (define n (poisson 2)) (define x (gaussian 0 1))
        (list (sort (list n 1 10)) (gaussian x (min n 1))) (flip (exp (- (abs x)))))"""
    with forced("general"):
        wanted = Outcome(program, language="church").stdout
    with forced("recorded"):
        outcome = Outcome(program, language="church", explain=True)
    assert "recorded" in outcome.notes
    assert outcome.stdout == wanted


def test_annealing_gives_the_same_estimate():
    program = (
        f"{AGENTS}\nAIS(function() {{ {ONE_SHAPE['nested agents']} }}, {{steps: 80, samples: 2}})"
    )
    check_same_value(program, "AIS")


@pytest.mark.parametrize(
    "evidence",
    [
        "observe(speaker(2, p), 'all')",
        "factor(p.cost > 0 ? -1 : p.cost)",
        "factor(_.round(p.cost, 5))",
    ],
)
def test_optimisation_takes_the_same_steps(evidence):
    program = f"""{AGENTS}
        Optimize(function() {{ var p = params(); {evidence} }},
          {{steps: 60, estimator: {{ELBO: {{samples: 2}}}}, optMethod: {{sgd: {{stepSize: 0.05}}}}}})
        map(function(t) {{ T.get(t, 0) }}, _.values(getParams()))"""
    check_same_value(program, "Optimize")


@pytest.mark.parametrize("method", ["MCMC", "forward", "rejection"])
def test_a_model_sees_what_a_callback_changes(method):
    program = f"""var centre = [0]
    var move = function() {{ if (centre.length == 1) centre.push(3) }}
    expectation(Infer({{method: '{method}', samples: 20000, callbacks: [{{sample: move}}]}},
      function() {{ listMean(repeat(2, function() {{ gaussian(0, 1) }})) + last(centre) }}))"""
    assert Outcome(program).value == pytest.approx(3, abs=0.1)


def test_a_callback_that_collects_draws_keeps_the_fast_path():
    program = """var seen = [], data = _.range(20)
    Infer({method: 'MCMC', samples: 3000, callbacks: [{sample: function(s) { seen.push(s) }}]},
      function() {
        var x = gaussian(0, 1)
        map(function(y) { observe(Gaussian({mu: x, sigma: 9}), y) }, data)
        return x
      })
    seen.length"""
    outcome = Outcome(program, explain=True)
    assert outcome.value == 3000 and "general path" not in outcome.notes


def test_a_drift_kernel_sees_its_data_as_they_were_at_the_choice():
    compare("""var widths = [0.1], near = function(x) { Gaussian({mu: x, sigma: last(widths)}) }
      var x = sample(Gaussian({mu: 0, sigma: 1}), {driftKernel: near}); widths.push(5); return x""")


@pytest.mark.parametrize("callbacks", ["[]", "[{sample: function(t) { display(t.value) }}]"])
def test_a_chain_that_gives_up_replaying_takes_the_same_steps(callbacks, monkeypatch):
    program = f"""Infer({{method: 'MCMC', samples: 400, burn: 33, lag: 2, callbacks: {callbacks}}},
      function() {{
        var m = uniform(-3, 3)
        mapN(function(i) {{ factor(3 * Math.sin(i) > m ? -0.01 * i : 0.02 * m) }}, 20)
        condition(m < 2.5)
        return m
      }})"""
    walk, walks = ReplayedChain.walk, []

    def watched(chain, first, last, *rest):
        walk(chain, first, last, *rest)
        walks.append((chain.plain is not None, chain.moves))

    monkeypatch.setattr(ReplayedChain, "walk", watched)
    monkeypatch.setattr(costs, "MANY_EVALUATIONS", 100)
    same_steps(program, "recorded")
    assert not walks[0][0] and walks[-1][0]
    with forced("general"):
        assert (
            f"moved in {walks[-1][1]} of"
            in Outcome(program.replace("lag:", "verbose: true, lag:")).notes
        )


def test_explain_tells_of_the_training_and_not_of_the_draws_after_it():
    program = """Infer({method: 'optimize', steps: 1000, samples: 100, verbose: false}, function() {
      var m = gaussian(0, 1)
      if (m > 4) { console.log('rare') }
      mapN(i => observe(Gaussian({mu: m, sigma: 1}), Math.sin(i)), 200)
      return m
    })"""
    assert Outcome(program, explain=True).path_taken == "recorded"
