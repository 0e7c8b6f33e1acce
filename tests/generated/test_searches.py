"""Functions that search or thin out a long array of random values are staged, and exactly."""

import pytest
from generated.ways import cramped, difference, general, staged

PROGRAM = """var model = function() {
  var count = %d;
  var K = repeat(count, function() { uniformDraw([0, 1, NaN]) });
  var S = map(function(k) { k == 1 ? 'a' : k == 0 ? 1 : undefined }, K);
  var rows = mapIndexed(function(i, k) { return {k: k, i: i, s: S[i]} }, K);
  var some = filter(function(i) { K[i] == 1 }, _.range(count));
  return %s
};"""
RESULTS = [
    "_.uniq(K).length", "_.uniq(S)[1]", "K.indexOf(NaN)", "_.indexOf(K, NaN)", "S.indexOf(S[2])",
    "K.indexOf(_.max(K))", "_.compact(S).length", "_.without(K, NaN).length",
    "remove('1', S).length", "_.reject(rows, {s: 'a'}).length", "_.filter(rows, {k: K[1]}).length",
    "_.sumBy(_.map(rows, r => ({n: r.k || 0})), 'n')", "(_.maxBy(rows, 'k') || {}).i",
    "(_.minBy(rows, r => r.k * r.i) || {}).i", "_.size(some)", "_.isEmpty(some)", "some[1]",
    "_.first(some)", "some[K[0]]", "listMean(some)", "uniformDraw(some)",
    "_.uniq([randomInteger(7), K[0], 2, K[1], K[2], K[3]]).length",
]  # fmt: skip


@pytest.mark.parametrize("result", RESULTS)
def test_the_answer_is_the_general_paths(result):
    with cramped():
        assert difference(general(PROGRAM % (4, result)), staged(PROGRAM % (4, result))) is None


@pytest.mark.parametrize("result", RESULTS)
def test_twenty_elements_can_be_staged(result):
    assert len(staged(PROGRAM % (20, result), "forward", samples=20.0).draws) == 20
