"""A long chain that returns a wide object keeps its draws packed, and nothing else can tell."""

import sys

from helpers import staged

from pywebppl.runtime.inference.results import samples

FIT = """var fit = Infer({method: 'MCMC', samples: 3000}, function() {
  return _.fromPairs(mapN(function(i) { return ['x' + i, gaussian(i, 1)] }, 200)) });
"""
USES = """[expectation(fit, function(v) { return v.x7 }), expectation(marginalize(fit, 'x199')),
  fit.samples[2999], fit.support().length]"""


def test_packed_draws_are_the_same_draws(monkeypatch):
    plain = staged(FIT + USES)
    monkeypatch.setattr(samples, "MANY_DRAWS", 1)
    assert staged(FIT + USES) == plain


def test_a_draw_of_200_numbers_takes_under_4000_bytes(monkeypatch):
    monkeypatch.setattr(samples, "MANY_DRAWS", 0)
    fit = staged(FIT + "expectation(fit, function(v) { return v.x7 }); fit")
    held, seen, pending = 0, set(), [fit._values]
    while pending:
        if id(item := pending.pop()) not in seen:
            seen.add(id(item))
            held += sys.getsizeof(item)
            pending += item if isinstance(item, (list, tuple)) else ()
    assert held < 3000 * 4000
