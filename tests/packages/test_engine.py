"""Libraries in node_modules, which run in the embedded engine."""

import pytest

from pywebppl.runtime.errors import WebPPLError
from pywebppl.runtime.packages.engine import values

LIBRARY = """
const {twice} = require('./src/inner');
class Stack {
  #items = [];
  push(x) { this.#items.push(x); return this }
  top() { return this.#items.at(-1) }
  get size() { return this.#items.length }
}
let rate = 1;
module.exports = {
  Stack,
  maths: {scale: 3, times(x) { return this.scale * twice(x) }},
  misses: ({xs}, goal) => ({each: xs.map(x => (x - goal) ** 2)}),
  same: x => [x],
  squares: n => [...(function* () { for (let i = 0; i < n; i++) yield i * i })()],
  sortInPlace: xs => xs.sort(),
  bump: xs => ++xs[1],
  map: (xs, f) => xs.map(x => { try { return f(x) } catch (e) { return 'caught' } }),
  support: d => d.support(),
  draw: n => n * Math.random(),
  say: x => (console.log(x), 1),
  setRate: x => { rate = x },
  rated: x => rate * x,
  read: file => require('fs').readFileSync(file, 'utf8'),
  start: () => require('child_process').execSync('true'),
  fail: () => { throw new RangeError('out of range') },
  recurse: function f(n) { return 1 + f(n) },
};
"""


@pytest.fixture
def run_with_library(write, lab):
    write("node_modules/tool/package.json", '{"name": "tool", "repository": "a/tool"}')
    write("node_modules/tool/index.js", LIBRARY)
    write("node_modules/tool/src/inner.js", "exports.twice = x => 2 * x")
    return lab("""
      global.tool = require('tool');
      exports.sizeOf = xs => xs.reduce((stack, x) => stack.push(x), new tool.Stack()).size;
      exports.stack = () => new tool.Stack();
      exports.isStack = x => x instanceof tool.Stack;
      exports.nameOfError = () => { try { tool.fail() } catch (e) { return e.name } };
    """)


@pytest.mark.parametrize(
    ("program", "value"),
    [
        ("tool.maths.times(2)", 12),
        ("1 / tool.maths.times(-0)", float("-inf")),
        ("tool.squares(3)", [0, 1, 4]),
        ("var xs = [2, 1]; [tool.sortInPlace(xs) === xs, xs]", [True, [1, 2]]),
        ("tool.map([1, 2], function(x) { x > 1 ? error('no') : x + 1 })", [2, "caught"]),
        ("var xs = [2, 1]; [tool.bump(xs), tool.bump(xs), xs]", [2, 3, [2, 3]]),
        ("tool.support(Bernoulli({p: 0.5}))", [True, False]),
        ("var s = lab.stack(); [s.push(1) === s, s.size, lab.isStack(s)]", [True, 1, True]),
        ("lab.nameOfError()", "RangeError"),
        ("tool.read('node_modules/tool/src/inner.js')", "exports.twice = x => 2 * x"),
        ("expectation(Enumerate(function() { sum(tool.map([1, 2], x => x * flip())) }))", 1.5),
    ],
)
def test_a_library_works_on_the_programs_values(run_with_library, program, value):
    assert run_with_library(program) == value


def test_gradients_pass_through_it(run_with_library):
    run_with_library("""var mu = function() { param({name: 'mu'}) }
    var fit = function(loss) {
      Optimize({model: () => factor(-loss()), steps: 60, optMethod: {sgd: {stepSize: 0.1}}})
    }""")
    run_with_library("fit(function() { sum(tool.misses({xs: [mu(), mu() + 2]}, 5).each) })")
    assert run_with_library("mu()") == pytest.approx(4.0)
    with pytest.raises(WebPPLError, match="a gradient cannot pass"):
        run_with_library("fit(function() { lab.stack().push(mu()).top() })")


def test_values_come_back_as_they_went(run_with_library):
    value = "[undefined, null, NaN, -Infinity, 'a\\0\\ud800é', {array: ['host', 0], f: sum}]"
    assert run_with_library(f"_.isEqual(tool.same({value}), [{value}])") is True


@pytest.mark.parametrize(
    ("program", "is_effect"),
    [
        ("tool.maths.times(2)", False),
        ("tool.squares(3)", False),
        ("lab.sizeOf([1, 2])", False),
        ("tool.draw(1)", True),
        ("tool.say(1)", True),
        ("tool.setRate(2)", True),
        ("tool.sortInPlace([2, 1])", True),
        ("lab.stack().push(1)", True),
    ],
)
def test_which_calls_are_effects(run_with_library, program, is_effect):
    assert bool(run_with_library.effects_of(program)) is is_effect


def test_remembered_inference_notices_a_change_of_settings(run_with_library):
    program = """var mean = function() { expectation(Enumerate(function() { tool.rated(flip()) })) }
    var before = mean(); tool.setRate(4); [before, mean()]"""
    assert run_with_library(program) == [0.5, 2.0]


@pytest.mark.parametrize(
    ("program", "said"),
    [
        ("tool.fail()", "model.wppl:1:1: error: RangeError: out of range"),
        ("tool.start()", "cannot start processes"),
        ("tool.recurse(1)", "call stack size"),
    ],
)
def test_its_errors_are_the_programs(run_with_library, program, said):
    with pytest.raises(WebPPLError, match=said):
        run_with_library(program)


def test_it_follows_the_seed_and_goes_to_other_cores(run_with_library, run):
    flags = "--require", "tool", "--random-seed", "1"
    assert run("tool.draw(1)", *flags).out == run("Math.random()", *flags).out
    model = "function() { tool.maths.times(uniform(0, 1)) }"
    fit = f"Math.round(expectation(Infer({{method: 'MCMC', samples: 3000, chains: 2}}, {model})))"
    assert run(fit, *flags)[:2] == (0, "3\n")


def test_what_neither_side_holds_is_released(run_with_library, monkeypatch):
    monkeypatch.setattr(values, "CROSSINGS_PER_SWEEP", 50)
    run_with_library("var kept = lab.stack().push(function() { 7 })")
    run_with_library("mapN(function(i) { lab.stack(); tool.map([1], function(x) { i }) }, 2000)")
    bridge = run_with_library.session.run.part(values.Bridge)
    assert len(bridge.lent) < 1000 and run_with_library("kept.top()()") == 7


def test_a_library_is_not_loaded_until_it_is_used(write, lab):
    write("node_modules/tool/index.js", "console.log('loaded'); exports.n = 1")
    run = lab("var tool = require('tool'); exports.n = () => tool.n")
    assert run.output.printed == ""
    assert run("lab.n()") == 1 and run.output.printed == "loaded\n"
