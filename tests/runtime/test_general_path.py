"""What the general path keeps between executions, and between runs, must never show."""

import warnings

import pytest
from helpers import Outcome, evaluate

from pywebppl.runtime.errors import WebPPLError
from pywebppl.runtime.inference import edits


@pytest.mark.parametrize(
    "given, expected",
    [("3", [3.0, None]), ("'ab'", ["ab", None]), ("undefined", [None, None]), ("[1, 2]", [1, 2])],
)
def test_apply_takes_any_other_value_as_the_one_argument(given, expected):
    assert evaluate(f"apply(function(a, b) {{ [a, b] }}, {given})") == expected


@pytest.mark.parametrize(
    "program", ["var o = {f: 1}(2)", "(1 + 2)(3)", "('a' + 'b')()", "((1 + 2) === true)()"]
)
def test_calling_a_literal_gives_no_python_warning(program):
    with warnings.catch_warnings(), pytest.raises(WebPPLError, match="is not a function"):
        warnings.simplefilter("error")
        evaluate(program)


def test_a_namespace_takes_new_fields_for_one_run():
    program = """_.extend(viz, {gridworld: function(x) { x + 1 }, mine: function() { 7 }});
        _.extend(Math, {tau: 6}); [viz.gridworld(2), viz.mine(), Math.tau]"""
    assert evaluate(program) == [3, 7, 6]
    later = Outcome("[viz.gridworld(2), viz.mine, Math.tau]")
    assert later.value == [None] * 3 and "not supported" in later.notes
    with pytest.raises(WebPPLError, match="cannot replace the library's `Math.exp`"):
        evaluate("_.extend(Math, {exp: 1})")


def test_a_cache_is_searched_once_however_many_inferences_mutate(monkeypatch):
    visited, reach = [], edits._reach

    def counted(roots, found, unscanned):
        before = len(found)
        reach(roots, found, unscanned)
        visited.append(len(found) - before)

    monkeypatch.setattr(edits, "_reach", counted)
    program = """var row = cache(function(i) { [[i], [i]] });
        mapN(function(i) {
          row(i);
          Enumerate(function() { var xs = []; flip(); xs.push(i); xs.length }).support()
        }, N).length"""
    totals = []
    for size in 100, 400:
        visited.clear()
        assert evaluate(program.replace("N)", f"{size})"), staging=False) == size
        totals.append(sum(visited))
    assert totals[1] < 4.5 * totals[0]


def test_what_a_cache_holds_is_shared_by_all_executions():
    program = """var box = cache(function(i) { [] });
        var fill = function(find) { Enumerate(function() { flip(); find().push(1) }) };
        box(0); fill(function() { box(0) });
        box(1); fill(function() { box(1) });
        box(1).push([]); fill(function() { box(1)[2] });
        [box(0), box(1)]"""
    assert evaluate(program, staging=False) == [[1, 1], [1, 1, [1, 1]]]
