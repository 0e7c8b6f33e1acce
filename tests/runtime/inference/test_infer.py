"""What `Infer` says when a model or its options are at fault."""

import pytest
from helpers import Outcome, evaluate

from pywebppl.runtime.errors import WebPPLError
from pywebppl.runtime.general import evidence
from pywebppl.transpiler.source import Source

pytestmark = pytest.mark.usefixtures("path")


def failure(program, **settings):
    return pytest.raises(WebPPLError, evaluate, program, **settings).value


def test_an_array_that_a_cached_function_builds_is_whole_on_every_path():
    build = "var c = cache(function(n){ var xs = []; xs.push(n); xs });"
    assert evaluate(build + "Enumerate(function(){ flip(); c(1).length })").support() == [1]


def test_a_cached_function_may_not_choose():
    error = failure("var c = cache(function(){ flip() }); Enumerate(c)")
    assert "cached function made a random choice" in error.message and "`mem`" in error.hint
    assert evaluate("var c = cache(function(){ gaussian(0, 1) }); c() === c()")
    inner = "var c = cache(function(){ Enumerate(flip) }); Enumerate(function(){ sample(c()) })"
    assert len(evaluate(inner).support()) == 2


def test_mem_first_called_in_a_nested_inference_warns():
    model = "Enumerate(function(){ var c = mem(flip); %s sample(Enumerate(c)) === c() }).support()"
    late, early = Outcome(model % ""), Outcome(model % "c();")
    assert sorted(late.value) == [False, True] and "nested Infer" in late.notes
    assert early.value == [True] and not early.notes
    assert not Outcome("var c = mem(flip); Enumerate(c)").notes


def test_observing_undefined_warns():
    model = "Enumerate(function(){ var row = {}; observe(Bernoulli({p: .1})%s) }).support().length"
    warned, silent = Outcome(model % ", row.sayd"), Outcome(model % "")
    assert "observe was given undefined" in warned.notes and not silent.notes
    assert warned.value == silent.value == 2


def test_a_condition_on_a_function_is_an_error():
    error = failure("Enumerate(function(){ var ok = function(){ flip() }; condition(ok) })")
    assert "given a function" in error.message
    assert evaluate("Enumerate(function(){ condition('yes'); 1 }).support()") == [1]


def test_the_sample_method_is_tracked():
    program = "var d = Bernoulli({p: .5}); Enumerate(function(){ [d.sample(), Math.random() < 2] })"
    outcome = Outcome(program)
    assert sorted(outcome.value.support()) == [[False, True], [True, True]]
    assert "Math.random" in outcome.notes


def test_options_may_follow_the_model():
    program = "Infer(function(){ gaussian(0,1) }, {method: 'MCMC', samples: 7}).samples.length"
    assert evaluate(program) == 7


def test_a_misspelt_option_gets_a_suggestion():
    error = failure("Infer({method: 'MCMC', sample: 5000, burnin: 10}, flip)")
    assert error.hint == "Did you mean `samples`, `burn`?"
    error = failure("Infer({method: 'enumerate', strategy: 'likelyfirst'}, flip)")
    assert error.hint == "Did you mean `likelyFirst`?"
    assert "not use the option `params`" in Outcome("Infer({method: 'SMC', params: 1}, flip)").notes
    assert "`maxExecutions`" in Outcome("Infer({maxExecutions: 3}, flip)").notes


def test_a_chain_that_single_changes_cannot_move_restarts():
    program = """Math.exp(Infer({method: 'MCMC', samples: 10000}, function(){
        var a = flip(), b = flip(); condition(a === b); a }).score(true))"""
    assert evaluate(program) == pytest.approx(0.5, abs=0.1)


@pytest.mark.parametrize("kernel", ["MH", "HMC", "NUTS"])
def test_a_chain_that_never_moves_is_reported(kernel):
    body = "condition(sum(repeat(12, () => poisson(0.7))) === 0)"
    options = f"method: 'MCMC', kernel: '{kernel}', burn: 100, samples: 50"
    program = f"Infer({{{options}}}, function(){{ {body} }})"
    assert "never left its first state" in Outcome(program).notes


@pytest.mark.parametrize("staging", [True, False])
def test_a_restart_that_lands_on_the_same_state_is_no_move(staging):
    program = """Infer({method: 'MCMC', kernel: 'NUTS', burn: 100, samples: 200}, function(){
        condition(poisson(0.3) + poisson(0.3) === 0) })"""
    assert "never left its first state" in Outcome(program, staging=staging).notes


@pytest.mark.parametrize(
    "options",
    [
        "'rejection', maxTries: 300",
        "'MCMC', maxTries: 300",
        "'MCMC', kernel: 'NUTS', maxTries: 300",
        "'SMC'",
        "'SMC', rejuvSteps: 1",
        "'PMCMC'",
        "'asyncPF'",
        "'enumerate'",
    ],
)
def test_an_observe_that_always_fails_is_named_with_its_line_and_value(options):
    error = failure(f"""Infer({{method: {options}}}, function() {{
        var p = uniformDraw([0.2, 0.7]), said = Categorical({{vs: ['red', 'big'], ps: [p, 1 - p]}});
        map(function(word) {{ observe(said, word) }}, ['red', 'big', 'bgi']);
        return p }})""")
    assert "bgi" in error.message and error.position.line == 3


def test_mass_left_unexplored_is_reported():
    outcome = Outcome(
        "Infer({method: 'enumerate', maxExecutions: 2}, function(){ randomInteger(10) })"
    )
    assert len(outcome.value.support()) == 2 and " 0.8 " in outcome.notes


@pytest.mark.parametrize("tries", [10, 2000])
def test_a_chain_that_cannot_start_names_the_failing_line(tries):
    model = "function(){ var x = gaussian(0,1); condition(x > -3);\ncondition(x === 2); x }"
    error = failure(f"Infer({{method: 'MCMC', maxTries: {tries}}}, {model})")
    assert f"{tries:,} tries" in error.message and "observe" in error.hint
    assert error.position.line == 2


def test_a_chain_starts_from_rare_evidence():
    model = "function(){ var x = uniform(0, 1); condition(x < 1e-4); [x, flip()] }"
    dist = evaluate(f"Infer({{method: 'MCMC'}}, {model})")
    assert all(x < 1e-4 for x, _ in dist.support())


def test_rejection_that_accepts_nothing_warns_and_then_stops(monkeypatch):
    monkeypatch.setattr(evidence, "NOTE_AFTER", 128)
    monkeypatch.setattr(evidence, "STAGED_TRIES", 400)
    outcome = Outcome("1")
    model = "function(){ condition(gaussian(0, 1) > 50) }"
    program = f"Infer({{method: 'rejection', maxTries: 100000}}, {model})"
    with pytest.raises(WebPPLError, match="no execution satisfied the evidence in 100,000 tries"):
        outcome.session.execute(Source(program, "model.wppl"))
    assert "still trying" in outcome.output.notes[0]


def test_evidence_proved_impossible_is_an_error():
    error = failure("Infer(function(){ var x = flip(); condition(false); x })")
    assert "probability zero" in error.message


@pytest.mark.parametrize("method", ["enumerate", "rejection", "forward", "MCMC", "SMC", "optimize"])
def test_a_score_of_nan_names_the_choices_so_far(method):
    model = "function(){ delta({v: 'a'}); delta({v: 2}); factor(0 * Math.log(0)) }"
    error = failure(f"Infer({{method: '{method}'}}, {model})")
    assert "NaN" in error.message and "0 * -Infinity" in error.hint
    assert "choices so far: 'a', 2." in error.hint.replace('"', "'")


def test_a_score_of_nan_in_a_later_proposal_names_that_proposals_choices():
    model = "function(){ var n = repeat(12, () => randomInteger(2)); factor(0 * Math.log(sum(n))) }"
    error = failure(f"Infer({{method: 'MCMC', samples: 1e6}}, {model})")
    assert "choices so far: ..., " + "0, " * 9 + "0." in error.hint


def test_a_score_of_nan_late_in_a_particle_says_that_early_choices_are_left_out():
    steps = "mapN(function(i) { delta({v: i}); factor(i < 29 ? 0 : 0 * Math.log(0)) }, 30)"
    error = failure(f"Infer({{method: 'SMC', particles: 3}}, function() {{ {steps} }})")
    assert "choices so far: ..., " in error.hint and "29." in error.hint


def test_infinite_scores_and_zero_weights_are_errors():
    assert "Infinity" in failure("Enumerate(function(){ factor(flip() ? Infinity : 0) })").message
    error = failure("Enumerate(function(){ categorical({vs: [1, 2], ps: [0, 0]}) })")
    assert "sum to zero" in error.message


def test_enumerating_an_infinite_support_suggests_sampling():
    error = failure("Enumerate(function(){ poisson(1) })")
    assert "Poisson" in error.message and "MCMC" in error.hint


def test_the_expectation_of_undefined_is_nan_with_a_warning():
    outcome = Outcome("expectation(Infer(function() { return flip() ? 1 : {}.absent }))")
    assert outcome.value != outcome.value and "expectation was given undefined" in outcome.notes
