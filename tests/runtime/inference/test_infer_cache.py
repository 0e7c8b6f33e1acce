"""Memoised exact inference gives what running the model again would."""

import pytest
from helpers import evaluate

pytestmark = pytest.mark.parametrize("staging", [True, False])

EXACT = "var exact = model => Infer({method: 'enumerate'}, model);"


@pytest.mark.parametrize("value, path", [("[]", ""), ("({xs: [[]]})", ".xs[0]")])
def test_each_call_gets_arrays_of_its_own(staging, value, path):
    program = f"""{EXACT} var arrays = repeat(5, () => sample(exact(() => {value})){path});
    mapIndexed((i, xs) => xs.push(i), arrays);
    arrays"""
    assert evaluate(program, staging=staging) == [[0], [1], [2], [3], [4]]


def test_only_what_the_model_makes_is_new(staging):
    program = f"""{EXACT} var old = {{}}, kept = cache(() => []);
    var model = function() {{ var own = []; return [own, own, old, kept()] }};
    var rows = repeat(5, () => sample(exact(model)));
    [mapN(i => _.uniq(map(row => row[i], rows)).length, 4), all(row => row[0] === row[1], rows)]"""
    assert evaluate(program, staging=staging) == [[5, 5, 1, 1], True]


def test_each_call_gets_a_distribution_of_its_own(staging):
    program = f"{EXACT} _.uniq(repeat(4, () => exact(() => flip()))).length"
    assert evaluate(program, staging=staging) == 4


def test_each_call_gets_a_memoised_function_of_its_own(staging):
    program = f"""{EXACT} var agent = () => sample(exact(() => mem(flip)));
    Math.exp(exact(() => _.uniq(map(f => f(), repeat(13, agent))).length == 1).score(true))"""
    assert evaluate(program, staging=staging) == pytest.approx(2**-12)


@pytest.mark.parametrize("wrapped", ["%s", "[%s]"])
def test_closures_of_one_code_are_different_keys(staging, wrapped):
    program = f"""{EXACT} var make = () => {wrapped % "() => 1"}, f = make(), g = make();
    var known = Categorical({{vs: [f]}}), isKnown = h => sample(exact(() => known.score(h) === 0));
    [known.score(f), known.score(g) < 0, isKnown(f), isKnown(g), isKnown(f)]"""
    assert evaluate(program, staging=staging) == [0, True, True, False, True]


def test_agents_whose_results_are_objects_cost_time_linear_in_depth(staging):
    program = f"""{EXACT} var agent = depth => exact(function() {{
      var own = {{side: flip(0.55)}};
      factor(depth && agent(depth - 1).score(own) / 2);
      return own
    }});
    Math.exp(agent(60).score({{side: true}}))"""
    assert evaluate(program, staging=staging) == pytest.approx(0.55**2 / (0.55**2 + 0.45**2))


@pytest.mark.parametrize(
    "first, second",
    [
        ("1", "true"),
        ("0", "-0"),
        ("0", "false"),
        ("[[1], 2]", "[[1, 2]]"),
        ("[[], []]", "[[[]]]"),
        ("{a: 'b'}", "['a', 'b']"),
        ("{a: 'b', c: 'd'}", "{a: 'c', b: 'd'}"),
    ],
)
def test_models_that_captured_different_values_are_told_apart(staging, first, second):
    program = f"""
    var shown = function(x) {{ JSON.stringify(x) + (1 / x) }}
    var inferred = function(x) {{ sample(Enumerate(function() {{ shown(x) }})) }}
    map(function(x) {{ inferred(x) === shown(x) }}, [{first}, {second}, {first}])"""
    assert evaluate(program, staging=staging) == [True] * 3
