"""A model that ends is left to the search, and one that cannot be solved is refused."""

import pytest
from helpers import Outcome, evaluate
from pytest import approx

from pywebppl.runtime.errors import WebPPLError
from pywebppl.runtime.general.enumeration import Enumeration
from pywebppl.runtime.general.recursion import handover
from pywebppl.runtime.general.recursion.exploration import Exploration
from pywebppl.runtime.general.recursion.solver import Limits

COUNT = "var f = () => flip() ? 0 : 1 + f();"
CHAIN = "var f = function(n) { %s; n == 0 || flip(0.001) ? 'at ' + n : f(n - 1) };"


@pytest.fixture
def small_limits(monkeypatch):
    limits = Limits(steps=5000, calls=500, results=200, items=50_000, growth=100)
    monkeypatch.setattr(handover, "LIMITS", limits)
    for name, value in dict(ENDLESS_DEPTH=3000, GROWING_DEPTH=500, SUSPICIOUS_DEPTH=150).items():
        monkeypatch.setattr(handover, name, value)


def failure(program):
    return pytest.raises(WebPPLError, evaluate, program).value


def test_a_long_finite_chain_keeps_its_order_and_gets_no_note():
    outcome = Outcome(CHAIN % "" + "Enumerate(() => f(5000))", staging=False)
    assert outcome.value.support() == [f"at {n}" for n in range(5001)] and not outcome.notes
    assert outcome.value.rows()[1][0] == approx(0.999**5000)


def test_the_probes_repeat_no_effect_and_take_no_random_number():
    program = CHAIN % "print(n)" + "Enumerate(() => f(300)); Math.random()"
    outcome = Outcome(program, staging=False)
    assert outcome.printed.split() == [str(n) for n in range(300, -1, -1)]
    assert outcome.value == evaluate("Math.random()")


def test_a_probe_does_not_swallow_what_a_cached_function_prints():
    model = "Enumerate(function() { var a = flip(); f(300); say(a) })"
    outcome = Outcome(CHAIN % "" + f"var say = cache(x => print(x)); {model}", staging=False)
    assert sorted(outcome.printed.split()) == ["false", "true"]


def test_a_finite_model_past_the_depth_limit_goes_on_once_it_is_shown_to_end(monkeypatch):
    monkeypatch.setattr(handover, "ENDLESS_DEPTH", 200)
    dist = evaluate(CHAIN % "" + "Enumerate(() => f(1000))", staging=False)
    assert dist.support() == [f"at {n}" for n in range(1001)]


def test_one_model_may_be_endless_and_then_finite():
    program = """var f = (n, step) => n == 0 || flip(0.5) ? 'at ' + n : f(n - step, step);
    map(step => Enumerate(() => f(3, step)).support(), [1, 0, 1])"""
    finite = ["at 0", "at 1", "at 2", "at 3"]
    assert evaluate(program) == [finite, ["at 3"], finite]


def test_max_executions_keeps_its_meaning():
    program = "var f = () => flip(0.6) ? 'a' : f() == 'a' ? 'b' : 'a';"
    outcome = Outcome(program + "Math.exp(Enumerate(f, {maxExecutions: 2}).score('a'))")
    assert outcome.value == approx(0.6 / 0.84) and "stopped at `maxExecutions`" in outcome.notes


def test_a_model_that_was_endless_skips_the_search_next_time(monkeypatch):
    searches, search = [], Enumeration.marginal
    monkeypatch.setattr(Enumeration, "marginal", lambda self: searches.append(1) or search(self))
    program = "var f = p => flip(p) || f(p); mapN(i => Enumerate(() => f(0.5 + i / 100)), 20)"
    outcome = Outcome(program, explain=True)
    assert len(searches) == 1 and outcome.notes.endswith("general path (solved as equations)")


def test_with_no_method_an_error_too_rare_to_sample_stays_unmet():
    program = "var f = () => flip(1e-12) ? null.x : flip() ? 'a' : f(); Infer(f).support()"
    assert evaluate(program) == ["a"]


@pytest.mark.parametrize(
    ("program", "reason"),
    [
        (COUNT, "more than 200 possible results"),
        ("var f = () => flip() ? 1 + f() : 0;", "more than 200 possible results"),
        ("var f = (n = 0) => flip() ? true : f(n + 1);", "more than 500 different arguments"),
        ("var f = (x = 1) => x == 0 || f(flip() ? x + 1 : x - 1);", "more than 500 different"),
        ("var f = (xs = []) => flip() || f(xs.concat([1]));", "keep growing"),
        ("var f = (k = x => x) => flip() || f(x => k(x));", "keep growing"),
        ("var f = () => flip() || _.zipWith([1], [2], f)[0];", "not all found in 5,000 steps"),
        ("var f = function() { print(1); flip() || f() };", "printing must happen once"),
        ("var xs = []; var f = () => flip() ? xs.push(1) : f();", "changes an array"),
        ("var f = function(xs = []) { xs.push(1); flip() || f(xs) };", "changes an array"),
        ("var g = () => flip() ? mem(flip) : g(), f = () => g()() == g()();", "new memoised"),
        ("var g = () => flip() ? {} : g(), f = () => g() === g();", "compared by identity"),
        ("var g = () => flip() ? () => 1 : g(), f = () => mem(h => 1)(g());", "identity"),
        ("var f = () => flip() ? sample(Rejection(flip)) : f();", "a sampling Infer"),
    ],
)
def test_a_refusal_has_the_line_the_reason_and_advice(small_limits, program, reason):
    error = failure(f"\n{program}\nEnumerate(f)")
    assert reason in error.message and "`maxExecutions`" in error.hint
    assert error.position.line == 2 or "zipWith" in program


@pytest.mark.parametrize(
    "body",
    [
        "factor(1); flip() || f()",
        "factor(Math.log(3)); flip(2 / 3) || f()",
        "factor(0.1); flip() || f() & f()",
    ],
)
@pytest.mark.parametrize("infer", ["Enumerate", "Infer"])
def test_weights_that_diverge_are_refused(body, infer):
    error = failure(f"var f = function() {{ {body} }};\n{infer}(f)")
    assert "diverge" in error.message and error.position.line == 1


def test_a_recursion_with_no_way_out_is_refused():
    assert (
        "no execution of this model ends"
        in failure("var f = () => flip(0) || f(); Infer(f)").message
    )


def test_impossible_evidence_is_reported_as_for_any_enumeration():
    error = failure("var f = () => flip() || f(); Enumerate(() => condition(!f()))")
    assert "probability zero" in error.message


def test_an_error_in_the_recursion_is_the_models_own():
    error = failure("var f = n => flip() ? n == 3 && n.x.y : f((n + 1) % 5); Enumerate(() => f(0))")
    assert "cannot read property 'y'" in error.message


@pytest.mark.parametrize("leaf", ["0 : 1 + f()", "gaussian(1, 0.1) : f()"])
def test_with_no_method_what_cannot_be_solved_is_sampled(leaf):
    outcome = Outcome(f"var f = () => flip() ? {leaf}; expectation(Infer(f))")
    assert outcome.value == approx(1, abs=0.2) and "Infer uses rejection" in outcome.notes


def test_a_model_that_keeps_being_sampled_is_seldom_explored(monkeypatch):
    started, start = [], Exploration.__init__
    monkeypatch.setattr(Exploration, "__init__", lambda *args: started.append(start(*args)))
    evaluate(COUNT + "repeat(31, () => Infer(f))")
    assert 1 < len(started) < 10


def test_a_wide_recursion_is_refused_by_the_paths_that_wait(monkeypatch):
    monkeypatch.setattr(handover, "LIMITS", handover.LIMITS._replace(steps=5000))
    monkeypatch.setattr(handover, "MAX_WAITING", 20_000)
    monkeypatch.setattr(handover, "ENDLESS_DEPTH", 2500)
    waiting, settle = [], handover.Handover.settle

    def counted(self):
        waiting.append(sum(branch[3] for branch in self.search.queue))
        return settle(self)

    monkeypatch.setattr(handover.Handover, "settle", counted)
    program = "var f = n => { var k = randomInteger(50); return k == 0 ? n : f(n + k) };"
    error = failure(program + "Enumerate(() => f(0))")
    assert "more than 5,000 paths to follow" in str(error)
    assert 20_000 < waiting[0] < 100_000
