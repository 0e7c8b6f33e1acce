"""A helper's answers are remembered, and no program can tell."""

import pytest

from pywebppl.runtime.errors import WebPPLError
from pywebppl.runtime.packages import memory

HELPERS = """
var scale = 1, count = 0, special = [1], callback;
function pause() { return Math.abs(0) }
function busy() { for (var i = 0; i < 10; i++) pause() }
module.exports = {
  scaled: o => { busy(); return scale * o.x },
  rescale: x => { scale = x },
  counts: () => { busy(); return ++count },
  prints: () => { busy(); console.log('x'); return 1 },
  draws: () => { busy(); return Math.random() },
  inverse: x => { busy(); return 1 / x },
  names: o => { busy(); return Object.keys(o).join() },
  special: () => special,
  isSpecial: xs => { busy(); return xs === special },
  holds: xs => { busy(); return [special].includes(xs) },
  place: xs => { busy(); return 'index' in xs },
  makes: () => { busy(); return [] },
  keep: f => { callback = f },
  calls: () => { busy(); try { return callback() } catch (e) { return 'caught' } },
  fails: x => { busy(); if (x) throw new Error('no'); return 1 },
};
"""


def after_many(call, then):
    return f"repeat(50, function() {{ return lab.{call} }}); {then}"


def test_a_repeated_question_is_not_worked_out_again(lab):
    run = lab(HELPERS)
    run("repeat(500, function() { return lab.scaled({x: 2}) })")
    assert 0 < len(run.session.run.part(memory._Memory).answers) < 5


@pytest.mark.parametrize(
    ("call", "then", "expected"),
    [
        ("scaled({x: 2})", "lab.scaled({x: 3})", 3),
        ("scaled({x: 2})", "lab.rescale(5); lab.scaled({x: 2})", 10),
        ("counts()", "lab.counts()", 51),
        ("draws()", "lab.draws() === lab.draws()", False),
        ("inverse(0)", "lab.inverse(-0) < 0", True),
        ("names({a: 1, b: 1})", "lab.names({b: 1, a: 1})", "b,a"),
        ("isSpecial([1])", "lab.isSpecial(lab.special())", True),
        ("isSpecial(lab.special())", "lab.isSpecial([1])", False),
        ("holds(lab.special())", "lab.holds([1])", False),
        ("place(['b'])", "lab.place('ab'.match(/b/))", True),
        ("makes()", "lab.makes() === lab.makes()", False),
    ],
)
def test_an_answer_serves_only_where_it_is_right(lab, call, then, expected):
    assert lab(HELPERS)(after_many(call, then)) == expected


def test_each_call_prints_once(lab):
    assert lab(HELPERS).effects_of(after_many("prints()", "")) == 50


def test_a_callback_sees_the_present_store(lab):
    run = lab(HELPERS)
    run("globalStore.x = 1; lab.keep(function() { return globalStore.x })")
    assert run(after_many("calls()", "globalStore.x = 2; lab.calls()")) == 2


def test_a_callbacks_choices_are_all_made(lab):
    run = lab(HELPERS)
    run("lab.keep(function() { return flip() ? 1 : 0 })")
    total = "Enumerate(function() { return sum(repeat(6, function() { return lab.calls() })) })"
    assert run(f"Math.exp({total}.score(6))") == pytest.approx(1 / 64)


def test_an_error_is_still_raised(lab):
    with pytest.raises(WebPPLError, match="no"):
        lab(HELPERS)(after_many("fails(false)", "lab.fails(true)"))
