import numpy
import pytest
from helpers import Outcome, evaluate
from scipy.special import expit

from pywebppl.runtime.errors import WebPPLError


def test_map_data_gives_each_row_its_index_and_ignores_the_batch_size():
    program = "mapData({data: [5, 6], batchSize: 1}, function(x, i) { x * 10 + i })"
    assert evaluate(program) == [50, 61]
    assert evaluate(f"Enumerate(function() {{ flip(); {program} }}).support()") == [[50, 61]]


def test_sample_with_factor_steers_enumeration():
    model = (
        "function() { sampleWithFactor(RandomInteger({n: 9}), function(x) { x === 4 ? 0 : -9 }) }"
    )
    assert evaluate(f"Enumerate({model}, {{maxExecutions: 1}}).support()") == [4]


@pytest.mark.parametrize(
    "weigh, wanted",
    [
        ("Math.log(x ? 3 : 1)", 0.75),
        ("x || flip(0.25) ? 0 : -Infinity", 0.8),
        ("globalStore.n = globalStore.n + 1; x ? 0 : Math.log(globalStore.n)", 0.25),
    ],
)
@pytest.mark.parametrize("options", ["method: 'enumerate'", "method: 'MCMC', samples: 4000"])
def test_sample_with_factor(weigh, wanted, options):
    program = f"""globalStore.n = 2; expectation(Infer({{{options}}}, function() {{
        sampleWithFactor(Bernoulli({{p: 0.5}}), function(x) {{ {weigh} }}) }}))"""
    assert evaluate(program, staging=False) == pytest.approx(wanted, abs=0.05)


def test_shorthands():
    program = """map(function(d) { d.samples.length },
        [MH(flip, 3, 1), ParticleFilter(flip, 4), ParticleFilterRejuv(flip, 5, 2),
         SampleGuide(flip, {samples: 6})])"""
    assert evaluate(program) == [3, 4, 10, 6]


def test_forward_and_its_guide():
    program = """var model = function() {
          guide(function() { globalStore.x = 1 }); condition(false);
          sample(Delta({v: 0}), {guide() { Delta({v: globalStore.x}) }}) };
        [forward(model), forwardGuide(model), globalStore.x]"""
    assert evaluate(program) == [0, 1, None]


def test_the_acceptance_ratio():
    program = "MCMC(flip, {callbacks: [MCMC_Callbacks.finalAccept]})"
    assert Outcome(program).printed == "Acceptance ratio: 1\n"


def test_parameters_persist_by_name_within_a_set():
    program = """var a = function(mu) { param({name: 'a', mu, sigma: 0}) };
        var first = getParamsId(), kept = [a(1), a(2)], text = serializeParams(getParams());
        setFreshParamsId(); var fresh = a(3);
        setParams(deserializeParams(text)); var loaded = a(4);
        setParams({}); setParamsId(first);
        [kept, fresh, loaded, a(5), text]"""
    assert evaluate(program) == [[1, 1], 3, 1, 1, '{"a":{"dims":[1],"data":[1]}}']


def test_unnamed_parameters_differ_from_call_to_call():
    assert evaluate("map(function(mu) { param({mu, sigma: 0}) }, [1, 2])") == [1, 2]


@pytest.mark.parametrize(
    "program, message",
    [
        ("param({name: 'a'}); param({name: 'a', dims: [2]})", "has the dims"),
        ("param({dims: [2], init() { ones([3]) }})", "must give a tensor"),
        ("param({dims: 2})", "array of sizes"),
        ("setParams({a: 1})", "object of tensors"),
        ("mapData([1], idF)", "array as `data`"),
        ("affine({in: 1, out: 1})", "needs a name"),
        ("affine('a', {out: 1})", "`in` must be a whole number"),
        ("affine('a', {in: 2, out: 1})(ones([3, 1]))", "vector of length 2"),
        ("lstm('a', {hdim: 3, xdim: 1})", "must be even"),
        ("gaussianDrift({mu: 0, sigma: 1, width: -1})", "`width` must be"),
    ],
)
def test_mistakes(program, message):
    with pytest.raises(WebPPLError, match=message):
        evaluate(program)


@pytest.mark.parametrize("cell", ["rnn", "gru", "lstm"])
def test_recurrent_cells(cell):
    result, params = evaluate(f"""
        var step = {cell}('n', {{hdim: 2, xdim: 1, initb: 0.3}});
        [step(Vector([0.5, -1]), Vector([2])), getParams()]""")
    h, x = numpy.array([0.5, -1.0]), [2.0]

    def layer(name, state):
        weights, offsets = params[f"n{name}w"], params[f"n{name}b"]
        assert set(offsets.entries) == {1.0 if name == "forget" else 0.3}
        return numpy.reshape(weights.entries, weights.dims) @ [*state, *x] + offsets.entries

    if cell == "rnn":
        wanted = numpy.tanh(layer("", h))
    elif cell == "gru":
        update = expit(layer("update", h))
        candidate = numpy.tanh(layer("candidate", h * expit(layer("reset", h))))
        wanted = (1 - update) * h + update * candidate
    else:
        forget, admit, emit = (expit(layer(name, h[1:])) for name in ("forget", "input", "output"))
        memory = forget * h[0] + admit * numpy.tanh(layer("candidate", h[1:]))
        wanted = [*memory, *(emit * numpy.tanh(memory))]
    assert result.entries == pytest.approx(list(wanted))


def test_stack_applies_the_last_function_first():
    program = "T.toScalars(stack([softmax, relu, softplus, T.neg])(Vector([0, -Math.log(3)])))"
    assert evaluate(program) == pytest.approx([1 / 3, 2 / 3])
    assert evaluate("T.toScalars(relu(Vector([-1, 2])))") == [0, 2]


def test_a_network_learns_a_line():
    program = """var net = function() { affine('net', {in: 1, out: 1, param: modelParam}) };
        Optimize({steps: 300, optMethod: 'sgd', model() { var f = net();
          mapData({data: [-1, 0, 2]}, function(x) {
            observe(Gaussian({mu: T.get(f(Vector([x])), 0), sigma: 1}), 2 * x + 1) }) }});
        T.get(forwardGuide(net)(Vector([6])), 0)"""
    assert evaluate(program, staging=False) == pytest.approx(13, abs=1e-3)
