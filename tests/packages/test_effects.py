"""What a call makes, it may change freely. Any other change is an effect."""

from math import exp

import pytest

HELPERS = """
var _ = require('lodash'), count = 0, table = {};
function Tally() { this.seen = new Map() }
Tally.prototype.add = function (x) { this.seen.set(x, (this.seen.get(x) || 0) + 1) };
function Box() { this.items = [] }
function zeros(n) { var xs = []; while (n--) xs.push(0); return xs }
module.exports = {
  fills: n => { var xs = zeros(n); xs[0] = 1; return xs },
  sorts: xs => xs.slice().sort((a, b) => b - a),
  extends: o => _.assign(_.clone(o), {b: 2}),
  copies: o => { var copy = _.cloneDeep(o); copy.a.push(1); return copy },
  totals: xs => { var total = 0; xs.forEach(x => { total += x }); return total },
  tallies: xs => { var t = new Tally(); for (const x of xs) t.add(x); return t.seen.size },
  churns: n => { var kept = []; for (var i = 0; i < n; i++) var junk = [[i]]; kept.push(1) },
  counts: () => ++count,
  leaks: x => { leaked = x },
  remembers: x => { table[x] = x },
  pushes: xs => xs.push(1),
  counter: () => { var n = 0; return () => ++n },
  Tally: () => new Tally(),
  fillsBoth: xs => { var own = []; own.push(1); xs.push(1) },
  Box: () => new Box(),
  notes: (key, x) => { (table[key] = table[key] || []).push(x) },
  noted: () => table,
  rescores: d => { var xs = [1], before = d.score(xs); xs.push(2); return [before, d.score(xs)] },
  grows: f => { var xs = _.range(20), before = f(xs); xs.push(100); return [before, f(xs)] },
  lends: f => { var xs = []; f(xs); return xs.length },
};
"""


@pytest.mark.parametrize(
    "call",
    [
        "fills(3)",
        "sorts([1, 2])",
        "extends({a: 1})",
        "copies({a: []})",
        "totals([1, 2])",
        "tallies([1, 1, 2])",
        "churns(60000)",
    ],
)
def test_changing_what_the_call_made_is_no_effect(lab, call):
    assert lab(HELPERS).effects_of(f"lab.{call}") == 0


@pytest.mark.parametrize(
    "program",
    [
        "lab.counts()",
        "lab.leaks(1)",
        "lab.remembers(1)",
        "lab.pushes([])",
        "lab.pushes(lab.fills(1))",
        "lab.fillsBoth([])",
        "lab.counter()()",
        "lab.Tally().add(1)",
        "lab.lends(function(xs) { Enumerate(function() { lab.pushes(xs) }) })",
    ],
)
def test_any_other_change_is_an_effect(lab, program):
    assert lab(HELPERS).effects_of(program) == 1


@pytest.mark.parametrize("staging", [True, False])
def test_a_modules_variable_changes_once_in_each_execution(lab, staging):
    run = lab(HELPERS, staging=staging)
    run("var model = function() { var x = sum(repeat(11, flip)); lab.counts(); x }")
    assert run("Enumerate(model); Enumerate(model); lab.counts()") == 2 * 2**11 + 1


def test_what_a_module_keeps_is_shared_by_all_executions(lab):
    run = lab(HELPERS)
    run("Enumerate(function() { lab.notes(flip(), 0); lab.notes('all', flip()) })")
    assert {key: len(xs) for key, xs in run("lab.noted()").items()} == {
        "true": 1,
        "false": 1,
        "all": 4,
    }


def test_what_the_model_made_belongs_to_one_execution(lab):
    model = "function() { var t = lab.Tally(); t.add(flip()); t.add(flip()); t.seen.size }"
    assert exp(lab(HELPERS)(f"Enumerate({model}).score(1)")) == pytest.approx(0.5)


def test_what_an_outer_instance_holds_is_shared_by_all_executions(lab):
    run = lab(HELPERS)
    run("var box = lab.Box(), tally = lab.Tally()")
    run("Enumerate(function() { var x = flip(); lab.pushes(box.items); tally.add(x) })")
    assert run("[box.items.length, tally.seen.size]") == [2, 2]


def test_nothing_computed_from_an_object_outlives_its_change(lab):
    run = lab(HELPERS)
    scores = run("lab.rescores(Categorical({vs: [[1], [1, 2]], ps: [0.25, 0.75]}))")
    assert list(map(exp, scores)) == pytest.approx([0.25, 0.75])
    means = run("lab.grows(xs => expectation(Enumerate(function() { uniformDraw(xs) })))")
    assert means == pytest.approx([9.5, 290 / 21])
