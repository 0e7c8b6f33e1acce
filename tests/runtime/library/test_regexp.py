"""A match's properties outlive other matches, and reach every path."""

import gc
from concurrent.futures import ThreadPoolExecutor

import pytest
from helpers import evaluate

import pywebppl
from pywebppl.runtime.library.javascript import regexp
from pywebppl.runtime.values import properties


def test_only_the_matches_still_in_use_are_kept():
    program = "var m = 'xy'.match(/y/); mapN(i => 'ab'.match(/b/).index, 20000); m.index"
    assert evaluate(program) == 1
    assert len(properties._ENTRIES) < 2000


@pytest.mark.parametrize("staging", [True, False])
def test_equal_matches_keep_their_own_index(staging):
    model = "() => uniformDraw(['b', 'ab', 'aab']).match(/b/).index"
    program = f"expectation(Infer({{method: 'forward', samples: 20000}}, {model}))"
    assert evaluate(program, staging=staging) == pytest.approx(1, abs=0.05)


def test_a_match_goes_to_each_chain_with_its_index():
    model = "() => { flip(); return m.index }"
    program = f"var m = 'xy'.match(/y/); Infer({{method: 'MCMC', chains: 2}}, {model}).support()"
    assert evaluate(program) == [1]


def test_changing_a_match_does_not_change_the_next_one():
    program = r"""
    var find = function() { return 'a1'.match(RegExp('(?<letter>[a-z])(\\d)')) }
    var first = find()
    var spoil = function(named) { _.assign(named, {letter: 'z'}) }
    first.push('more')
    spoil(first.groups);
    'a1'.replace(RegExp('(?<letter>[a-z])(\\d)'), (m, a, b, at, s, named) => spoil(named))
    var second = find();
    [second.slice(), second.groups.letter]
    """
    assert evaluate(program) == [["a1", "a", "1"], "a"]


def test_the_matches_that_are_remembered_do_not_grow_with_the_expressions():
    program = "mapN(i => mapN(j => ('a' + j).match(RegExp('a|q' + i, 'g')), 300).length, 40)"
    assert evaluate(program) == [300] * 40
    gc.collect()
    alive = sum(type(x) is regexp.Match for x in gc.get_objects())
    assert alive <= regexp._MATCHES.capacity < 40 * 300


def test_chains_that_use_an_expression_can_be_sent_elsewhere(capsys):
    program = """var letter = /a/
    var model = () => letter.test(uniformDraw(['a', 'b']))
    expectation(Infer({method: 'MCMC', samples: 1000, chains: 2}, model), x => x ? 1 : 0)"""
    with ThreadPoolExecutor(1) as executor:
        assert pywebppl.run(program, seed=1, executor=executor) == pytest.approx(0.5, abs=0.1)
    assert "take turns" not in capsys.readouterr().err


@pytest.mark.parametrize(
    "expression, calls, text, in_node",
    [
        ("/a/g", 1, "aaba", [1, 3]),
        ("/aa/g", 1, "aaaaa", [2]),
        ("/a*/g", 1, "aaba", [2, 3, 4]),
        ("/./gu", 1, "😀a😀", [2, 3]),
        ("/a/g", 3, "aaba", []),
    ],
)
def test_match_all_starts_where_exec_has_stopped(expression, calls, text, in_node):
    program = f"var r = {expression}; repeat({calls}, () => r.exec('{text}'));"
    assert evaluate(f"{program} map(m => m.index, '{text}'.matchAll(r))") == in_node
