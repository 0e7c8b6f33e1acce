"""Runs the Python guide and the tutorial as a reader would."""

import re
from pathlib import Path

import numpy as np
import pytest

DOCS = Path(__file__).parents[2] / "docs"


def blocks(page):
    return re.findall(r"^```(\w*)\n(.*?)^```$", (DOCS / page).read_text("utf-8"), re.M | re.S)


def test_the_guide_prints_what_it_shows(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    namespace, found = {}, blocks("python.md")
    for (kind, code), (_, shown) in zip(found, found[1:], strict=False):
        if kind == "python":
            exec(code, namespace)
            assert capsys.readouterr().out == shown
    assert "found" in namespace


def judgements(laziness):
    """The tutorial's observer, for the tournaments that A wins, by sums over the grid."""
    z = np.arange(-2.0, 3.0)
    prior, pulls = np.exp(-z * z / 2), np.outer(10 + 3 * z, [1, 0.5])
    chance, lead = np.array([1 - laziness, laziness]), np.subtract.outer(pulls, pulls)
    beats = np.einsum("i,j,aibj->ab", chance, chance, (np.sign(lead) + 1) / 2)
    games = {
        "confounded evidence": "ab,ab,ab",
        "strong indirect evidence": "ab,bc,bd",
        "weak indirect evidence": "ab,cb,db",
        "diverse evidence": "ab,ac,ad",
    }
    for pattern, pairs in games.items():
        for outcome, table in ("win", beats), ("loss", beats.T):
            weights = np.einsum(f"a,b,c,d,{pairs}->a", *[prior] * 4, *[table] * 3)
            yield (pattern, outcome), weights @ z / weights.sum()


def posterior_means(ratings):
    """Laziness and noise, by quadrature."""
    laziness, noise = np.linspace(0, 0.5, 201)[1::2], np.linspace(0, 2, 801)[1::2]
    conditions = list(zip(ratings.pattern, ratings.outcome, strict=True))
    tables = [dict(judgements(x)) for x in laziness]
    misfit = [((ratings.ratingZ - [t[c] for c in conditions]) ** 2).sum() for t in tables]
    score = -np.outer(misfit, 0.5 / noise**2) - len(ratings) * np.log(noise)
    weights = np.exp(score - score.max())
    return weights.sum(1) @ laziness / weights.sum(), weights.sum(0) @ noise / weights.sum()


def test_the_tutorial_converges_on_the_posterior(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    namespace = {}
    for kind, code in blocks("tutorial.md"):
        if kind == "js":
            Path("tug.wppl").write_text(code)
        elif kind == "python":
            exec(code, namespace)
    laziness, noise = namespace["posterior"].summary().values()
    expected = posterior_means(namespace["ratings"])
    assert (laziness.mean, noise.mean) == pytest.approx(expected, abs=0.006)
    assert laziness.low < 0.2 < laziness.high and noise.low < 0.4 < noise.high
    assert max(laziness.r_hat, noise.r_hat) < 1.01 and namespace["posterior"].chains == 4
    printed = capsys.readouterr()
    assert "people" in printed.out and printed.err == ""
