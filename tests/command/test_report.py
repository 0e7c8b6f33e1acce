import pickle
import traceback

import pytest
from helpers import Outcome

import pywebppl
from pywebppl.runtime.errors import InternalError, WebPPLError
from pywebppl.session import Session
from pywebppl.stack import MAX_FRAMES
from pywebppl.transpiler.source import Source


def failure(program, **settings):
    with pytest.raises(WebPPLError) as caught:
        Outcome(program, **settings)
    return caught.value


def calls(error):
    return [(entry.text, entry.line) for entry in error.stack]


def test_the_whole_report():
    error = failure("var total = 1\nvar f = function(x) {\n  x + totl\n}\nf('a')")
    assert str(error) == (
        "model.wppl:3:7: error: totl is not defined\n"
        "  3 |   x + totl\n"
        "    |       ^^^^\n"
        "hint: Did you mean `total`?\n"
        "call stack, innermost first:\n"
        "  f(x = 'a') at model.wppl:3\n"
        "  the top level at model.wppl:5"
    )


@pytest.mark.parametrize("staging", [True, False])
def test_impossible_evidence_names_the_call(staging):
    model = "var L0 = function(u){ Enumerate(function(){ condition(randomInteger(2) > u) }) };"
    error = failure(model + "\nmap(L0, [0,1])", staging=staging)
    assert calls(error) == [
        ("Infer (method: enumerate)", 0),
        ("L0(u = 1)", 1),
        ("the top level", 2),
    ]


def test_an_infinite_support_is_named():
    error = failure("Enumerate(function(){ poisson(1) })")
    assert "Poisson" in error.message and "MCMC" in error.hint and error.position.column == 22


def test_a_bad_parameter_shows_the_value_and_only_the_users_code():
    error = failure("flip(50)")
    assert "50" in error.message
    assert str(error).splitlines()[1:3] == ["  1 | flip(50)", "    | ^^^^^^^^"]
    assert ".py" not in str(error)


def test_under_cps_the_stack_has_the_callers_and_not_the_calls_that_returned():
    error = failure("""var done = function() { flip() }
        var inner = function(n) { var a = done() ? flip() : false; nope + n }
        var outer = function(m) {
          var r = map(mem(function(i) { inner(i) + i }), [7]); r + m }
        Enumerate(function() {
          outer(4) + 1 })""")
    assert calls(error) == [
        ("inner(n = 7)", 2),
        ("function(i = 7)", 4),
        ("outer(m = 4)", 4),
        ("function()", 6),
        ("Infer (method: enumerate)", 0),
        ("the top level", 5),
    ]


def test_callers_are_found_after_a_long_run_of_choices():
    choices = "".join(f"var c{i} = flip(1); " for i in range(50))
    program = f"var g = function() {{ flip(); nope }}\nvar f = function(n) {{ {choices} g() + n }}"
    error = failure(program + "\nEnumerate(function() { f(3) + 1 })")
    assert calls(error)[:3] == [("g()", 1), ("f(n = 3)", 2), ("function()", 3)]


@pytest.mark.parametrize("last", ["library.parse('{')", "map(library.draw, [0.5, 3]).length"])
def test_a_librarys_error_has_its_line_whenever_the_stack_was_last_left(last):
    program = f"""var library = {{parse: JSON.parse, draw: bernoulli}}
    var after = function(n) {{
      n == 0 ? {last} : after(n - 1)
    }}
    Enumerate(function() {{
      var x = after(%d)
      return x
    }})"""
    for calls_before in range(70):
        error = failure(program % calls_before)
        assert error.position.line == 3
        assert [line for _, line in calls(error)][:2] == [3, 6]


def test_a_long_loop_of_library_calls_does_not_fill_pythons_stack():
    depths = []

    def less_one(n):
        depths.append(sum(1 for _ in traceback.walk_stack(None)))
        return n - 1

    program = """var library = {lessOne}
    var loop = function(n) { n == 0 ? flip(1) : loop(library.lessOne(n)) }
    Enumerate(() => loop(1000) && loop(1000)).support()"""  # an odd number of calls apart
    assert pywebppl.run(program, data={"lessOne": less_one}) == [True]
    assert len(depths) == 2000 and max(depths) < 500


def test_every_enclosing_infer_is_listed():
    error = failure(
        "Infer({method: 'forward'}, function() { Enumerate(function() { flip(); "
        "Infer({method: 'rejection'}, function() { nope }) }) })"
    )
    listed = [entry.text for entry in error.stack if entry.text.startswith("Infer")]
    assert listed == [f"Infer (method: {name})" for name in ("rejection", "enumerate", "forward")]


def test_a_deep_stack_and_long_values_are_shortened():
    error = failure("var f = function(n, s) { n ? f(n - 1, s) : nope }; f(99, _.range(500))")
    assert len(error.stack) == 14 and error.stack[8].text == "... 88 more calls ..."
    assert max(len(entry.text) for entry in error.stack) < 70


@pytest.mark.parametrize(
    ("program", "message", "hint"),
    [
        ("gausian(0, 1)", "gausian is not defined", "`gaussian`"),
        ("(function(größe) { gröse })(1)", "gröse is not defined", "`größe`"),
        ("lambda", "lambda is not defined", None),
        ("var f = function() { x }; f(); var x = 1", "x is used before it is defined", "above"),
        ("var x = [3]; x(1)", "x is not a function: it is [ 3 ]", None),
        ("var f = function(x) { x(x) }; f(2)", "x is not a function: it is 2", None),
        ("var f = function() { 3 }; f()(2)", "f() is not a function: it is a number", None),
        ("var f = function(g) { flip(); g() }; Enumerate(function() { f('a') })",
         "g is not a function: it is 'a'", None),
        ("var a = 1\nvar b = a\n(a + 2) * 3", "a is not a function: it is 1", "`;`"),
    ],
)  # fmt: skip
def test_pythons_exceptions_in_the_users_terms(program, message, hint):
    error = failure(program)
    assert error.message == message and (hint is None or hint in error.hint)


def test_the_caret_stays_under_its_text():
    for line in "\t['日本', nope]", f"[{'1, ' * 200}nope{', 1' * 200}]":
        shown, caret = str(failure(line)).splitlines()[1:3]
        assert len(shown) < 120
        assert caret.index("^^^^") == shown.index("nope") + 2 * ("日本" in line)


@pytest.mark.parametrize(
    "program",
    [
        "var f = cache(function(n) { 1 + f(n + 1) }); f(0)",
        "var f = function(n) { map(f, [n]) }; f(0)",
        "var f = function(n) { apply(f, [n]) }; f(0)",
        "var f = function(n) { Enumerate(function() { flip(); sample(f(n + 1)) }) }; f(0)",
    ],
)
def test_runaway_recursion_is_an_error(run, program):
    status, _, err = run(program, "--max-depth", str(MAX_FRAMES // 20))
    assert status == 1 and "error: runaway recursion" in err and len(err) < 2000


@pytest.mark.parametrize(
    "program",
    [  # the first takes the most of the machine's stack, and the second none of Python's
        "var f = function() { [1, 2].sort(f) }; f()",
        "var f = function(n) { n < 0 ? flip() : 1 + f(n + 1) }; Enumerate(function() { f(0) })",
    ],
)
def test_runaway_recursion_at_the_full_depth_does_not_crash(python, program):
    status, _, err = python("-m", "pywebppl", "-", stdin=program)
    assert status == 1 and "error: runaway recursion" in err


def raising(error):
    def function(*_):
        raise error

    session = Session()
    session.define("f", function)
    with pytest.raises(WebPPLError) as caught:
        session.execute(Source("\nf()", "model.wppl"))
    return caught.value


def test_our_own_faults_say_so():
    error = raising(KeyError("k"))
    assert isinstance(error, InternalError) and isinstance(error.__cause__, KeyError)
    assert str(error).startswith("model.wppl:2:1: error: a fault of pywebppl, not of your program")
    assert "ran out of memory" in raising(MemoryError()).message


def test_errors_can_be_pickled():
    error = failure("Enumerate(function() { poisson(1) })")
    copy = pickle.loads(pickle.dumps(error))
    assert (type(copy), str(copy), copy.position) == (type(error), str(error), error.position)
