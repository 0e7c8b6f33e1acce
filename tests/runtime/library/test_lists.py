"""WebPPL's list functions and header. The expected values are what WebPPL 0.9.15 gives."""

import json
import math

import pytest
from helpers import Outcome, evaluate

from pywebppl.runtime.errors import WebPPLError

TIES = "[[1, 'a'], [0, 'b'], [1, 'c'], [0, 'd'], [1, 'e']]"
RESULTS = {
    "[first('ab'), second([1]), fourth([1, 2, 3, 4]), last([]), secondLast([1, 2])]": [
        "a",
        None,
        4,
        None,
        1,
    ],
    "[rest([1, 2]), most([1, 2]), rest('abc'), everyOther([1, 2, 3])]": [[2], [1], "bc", [1, 3]],
    "[append([1], [[2]]), append([1], 2), append('a', 'b'), cons(1, 2), snoc([1], [2])]": [
        [1, [2]],
        [1, 2],
        "ab",
        [1, 2],
        [1, [2]],
    ],
    "[zip([1], [2, 3]), mapIndexed(cons, ['a']), mapN(isEven, 2), repeat(2, trueF)]": [
        [[1, 2]],
        [[0, "a"]],
        [True, False],
        [True, True],
    ],
    "[span(isOdd, [1, 2, 3]), remove('1', [1, 2]), find(isEven, [1, 4, 2])]": [
        [[1, 3], [2]],
        [2],
        4,
    ],
    "[all(idF, []), any(idF, []), all(idF, [1, 0, 2]), any(idF, [1, 2, 0])]": [True, False, 0, 2],
    "[minWith(first, ties), maxWith(first, ties), maxWith(idF, [])]": [
        [[0, "b"], 0],
        [[1, "a"], 1],
        ["-Infinity", "-Infinity"],
    ],
    "map(second, sortOn(ties, first))": ["d", "b", "c", "e", "a"],
    "map(second, sort(ties, gt, first))": ["c", "e", "a", "d", "b"],
    "[sort([10, 9, 1]), sort(['b', 'a'], gt), sort([])]": [[1, 9, 10], ["b", "a"], []],
    "groupBy(function(a, b) { a % 2 == b % 2 }, [1, 2, 3, 4])": [[1, 3], [2, 4]],
    "[sum([0.1, 0.2, 0.3]), sum([true, true]), product([2, 3]), listMean([1, 2])]": [
        0.6,
        2,
        6,
        1.5,
    ],
    "[listVar([1, 2, 4]), listVar([1, 2], 0), listStdev([1, 3]), normalize([1, 3])]": [
        1.5555555555555554,
        2.5,
        1,
        [0.25, 0.75],
    ],
    "[extend({a: 1}, {b: 2}, {a: 3}), mapObject(cons, {a: [1]})]": [
        {"a": 3, "b": 2},
        {"a": ["a", 1]},
    ],
    "[compose(first, rest)([1, 2]), constF(1)(), falseF()]": [2, 1, False],
    "[util.gensym('a') != util.gensym('a'), util.asArray(1), util.deleteIndex([1, 2], 0)]": [
        True,
        [1],
        [2],
    ],
    "[util.isObject([]), util.isVector(Vector([1])), util.isTensor([1]), util.isInteger(2)]": [
        False,
        True,
        False,
        True,
    ],
    "util.mergeDefaults({a: 1, b: undefined}, {a: 2, b: 3})": {"a": 1, "b": 3},
    "util.deserialize('[\"Infinity\"]')[0] > 1e308": True,
}
CALL_ORDERS = {
    "map(see, [1, 2, 3])": [1, 2, 3],
    "filter(see, [1, 2, 3])": [1, 2, 3],
    "reduce(see, 0, [1, 2, 3])": [3, 2, 1],
    "all(see, [1, 0, 3])": [3, 0],
    "any(see, [1, 2, 0])": [0, 2],
    "find(see, [0, 2, 3])": [0, 2],
    "sortOn([3, 1, 2], see)": [3, 2, 2, 1],
}


@pytest.mark.parametrize("expression", RESULTS)
def test_result(expression):
    text = evaluate(f"var ties = {TIES}; util.serialize({expression})")
    assert json.loads(text) == RESULTS[expression]


@pytest.mark.parametrize("call", CALL_ORDERS)
def test_order_of_calls(call):
    program = f"var seen = []; var see = function(x) {{ seen.push(x); x }}; {call}; seen"
    assert evaluate(program) == CALL_ORDERS[call]


@pytest.mark.parametrize(
    ("program", "message"),
    [
        ("map([1], idF)", "map needs a function, but got \\[ 1 \\]"),
        ("repeat(flip, 3)", "repeat needs a non-negative integer, but got the function flip"),
        ("mapN(idF, 2.5)", "mapN needs a non-negative integer, but got 2.5"),
        ("zip([1, 2], [1])", "lengths are 2 and 1"),
        ("sum(undefined)", "sum needs an array, but got undefined"),
        ("sort([1, 2], 3)", "sort needs a function"),
        ("_.range(Infinity)", "_.range needs"),
        ("_.rnage(3)", "`_.rnage` is not a function"),
        ("[].reduce(idF)", "empty array"),
        ("(1).toFixed(101)", "from 0 to 100, but got 101"),
        ("'a'.repeat(-1)", "repeat cannot"),
        ("RegExp('(')", "invalid regular expression /\\(/"),
        ("JSON.parse('{a: 1}')", "not valid JSON"),
        ("JSON.parse('NaN')", "not valid JSON"),
        ("var xs = []; xs.push(xs); JSON.stringify(xs)", "contains itself"),
        ("Object.keys(null)", "needs an object, but got null"),
        ("error('no such ' + 1)", "no such 1"),
        ("assert.ok(0, 'it broke')", "assertion failed: it broke"),
        ("assert.deepEqual([1], [2])", "\\[ 1 \\] and \\[ 2 \\] are not equal"),
        ("Draw(1, 1, true)", "`Draw` needs a web browser, and is not supported"),
        ("physics.animate(1, [])", "`physics.animate` needs a web browser"),
    ],
)
def test_bad_input_is_named(program, message):
    with pytest.raises(WebPPLError, match=message):
        evaluate(program)


@pytest.mark.parametrize("make", ["makeBetaBernoulli", "makeDirichletDiscrete"])
def test_an_urn_learns_from_its_draws(make):
    model = f"function() {{ var draw = {make}([1, 1]); draw() === draw() }}"
    assert evaluate(f"Enumerate({model}).score(true)") == pytest.approx(math.log(2 / 3))


def test_evaluated_code_may_sample():
    program = "Enumerate(function() { webpplEval('flip(0.25)') }).score(true)"
    assert evaluate(program) == pytest.approx(math.log(0.25))


@pytest.mark.parametrize(
    "formula",
    [
        "sum([x, x]) / 2",
        "product([x, 2]) / 2",
        "listMean([x, x])",
        "x + listVar([x, x])",
        "normalize([1, 1, Math.exp(x)])[0] * 0 + x",
        "_.sum([x, 0])",
        "_.max([x, -99])",
        "Math.max(x, -99, -98)",
        "Math.log(Math.sigmoid(x) / Math.sigmoid(-x))",
    ],
)
def test_gradients_pass_through(formula):
    program = f"""
        Optimize({{steps: 60, optMethod: {{sgd: {{stepSize: 0.25}}}}, verbose: false, model() {{
          var x = modelParam({{name: 'x'}});
          factor(-Math.pow({formula} - 3, 2));
        }}}});
        getParams().x * 1"""
    assert evaluate(program) == pytest.approx(3)


def test_format_strings():
    program = "console.log('%s=%d %i %f %j %o%% %s', 'a', '2', 2.9, '1.5x', {a: 1}, 'b')"
    assert Outcome(program).printed == "a=2 2 1.5 {\"a\":1} 'b'% %s\n"
    assert Outcome("console.log('100%%'); console.log('%s', [[1]], 'z')").printed == (
        "100%%\n[ [Array] ] z\n"
    )


def test_errors_go_to_standard_error():
    outcome = Outcome("console.error('a', 1); console.dir([[[[1]]]], {depth: null})")
    assert (outcome.notes, outcome.printed) == ("a 1", "[\n  [ [ [ 1 ] ] ]\n]\n")


@pytest.mark.parametrize("test", ["1 > 2", "0", "flip(0)"])
def test_an_assertion_makes_its_message_when_it_fails(test):
    check = f"var s = {{a: [1]}}; assert.ok({test}, 'state: ' + JSON.stringify(s))"
    for program in check, f"Enumerate(function() {{ flip(); {check} }})":
        with pytest.raises(WebPPLError, match=r'state: \{"a":\[1\]\}'):
            evaluate(program)
    assert evaluate(check.replace(test, "'true enough'", 1)) is None
