"""Machine code runs the functions of `statements.txt` as CPython does."""

from itertools import product
from pathlib import Path
from random import Random

import pytest
from twins import VALUES, check

PARTS = ("\n" + Path(__file__).with_name("statements.txt").read_text("utf-8")).split("\n## ")
SOURCES = dict(part.split("\n", 1) for part in PARTS[1:])
PAIRS = [*zip(VALUES, VALUES, strict=True), *Random(1).sample([*product(VALUES, VALUES)], 200)]


@pytest.mark.parametrize("name", SOURCES)
def test_it_does_the_same(engine, name):
    check(SOURCES[name], PAIRS)
