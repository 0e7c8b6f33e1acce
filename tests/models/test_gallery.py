import re
from pathlib import Path

import pytest
from helpers import Outcome
from pytest import approx
from scipy.stats import multivariate_normal

from pywebppl.models.reproduce import FOLDER

GALLERY = FOLDER / "gallery"

# Weights, which need not sum to 1.
BY_MATHEMATICS = {
    # The speaker says "some" for one or two, and for three with probability (1/3) / (1/3 + 1).
    "scalar-implicature": {1: 1, 2: 1, 3: 1 / 4},
    "reference-game": {
        "glasses": (1 / 2) / (1 / 3 + 1 / 2),
        "both": (1 / 2) / (1 / 3 + 1 / 2 + 1),
    },
    "false-belief": {True: 0.1, False: 0.1 + 0.8 * 0.9},
    "concept-learning": {"powers of two": 7**-4, "even numbers": 50**-4, "any number": 100**-4},
    "coordination": {"park": 0.55**11, "station": 0.45**11},
}
BY_WEBPPL_0_9_15 = {
    "causal-learning": {False: 0.6576344877575928, True: 0.3423655122424072},
    "inverse-planning": {
        "park": 0.768151389323307,
        "library": 0.22691102429849153,
        "cafe": 0.004937586378201747,
    },
    "overhypotheses": {"white": 0.9060903363367231, "black": 0.0939096636632768},
    "vague-adjectives": {
        150: 0.004522662436081369,
        160: 0.03880903194075899,
        170: 0.1533131521997588,
        180: 0.37028958616754115,
        190: 0.3083169815024098,
        200: 0.12474858575344974,
    },
}
EXACT = BY_MATHEMATICS | BY_WEBPPL_0_9_15


def run(name, **settings):
    outcome = Outcome((GALLERY / f"{name}.wppl").read_text(), **settings)
    return outcome, dict(zip(*outcome.value.rows(), strict=True))


@pytest.mark.parametrize("name", EXACT)
def test_an_exact_model(name):
    total = sum(EXACT[name].values())
    assert run(name)[1] == approx({value: w / total for value, w in EXACT[name].items()}, rel=1e-9)


def test_cue_combination_is_staged_and_agrees_with_gaussian_algebra():
    one, two = (multivariate_normal.pdf([0, 8], cov=[[104, c], [c, 125]]) for c in (100, 0))
    shared = one / (one + two)
    heard = shared * (8 / 25) / (1 / 100 + 1 / 4 + 1 / 25) + (1 - shared) * 8 * 100 / 125
    outcome, table = run("cue-combination", explain=True)
    assert "MCMC: staged" in outcome.notes
    assert table[True] == approx(shared, abs=0.02)
    assert float(re.search(r"heard at (\S+)", outcome.printed)[1]) == approx(heard, abs=0.2)


def test_every_model_is_tested_and_listed():
    assert {path.stem for path in GALLERY.glob("*.wppl")} == {*EXACT, "cue-combination"}
    page = (Path(__file__).parents[2] / "docs" / "models.md").read_text()
    for path in [*FOLDER.glob("*.wppl"), *FOLDER.glob("*.church"), *GALLERY.glob("*.wppl")]:
        assert f"{path.name}]" in page
