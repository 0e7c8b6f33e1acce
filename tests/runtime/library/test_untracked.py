"""lodash's random draws are uniform, and leave their argument as it was."""

from collections import Counter
from itertools import permutations

import pytest
from scipy.stats import chisquare

import pywebppl


@pytest.mark.parametrize(
    "draw, size", [("_.shuffle(xs)", 4), ("_.sampleSize(xs, 2)", 2), ("[_.sample(xs)]", 1)]
)
def test_every_arrangement_is_equally_likely(draw, size):
    program = f"var xs = ['a', 'b', 'c', 'd']; [repeat(4800, () => {draw}.join('')), xs.join('')]"
    draws, after = pywebppl.run(program, seed=1)
    counts = Counter(draws)
    assert counts.keys() == {*map("".join, permutations("abcd", size))}
    assert chisquare([*counts.values()]).pvalue > 0.001
    assert after == "abcd"
