"""Machine code does what CPython does for functions made at random."""

from itertools import product
from random import Random

import pytest
from python_functions import generated, generated_module
from twins import FLOATS, ODD_NUMBERS, VALUES, check

PAIRS = [*product(VALUES, VALUES)]


@pytest.mark.filterwarnings("ignore::SyntaxWarning")
@pytest.mark.parametrize("seed", range(8))
def test_it_does_the_same(engine, seed):
    check(generated(seed), Random(seed).sample(PAIRS, 40))


@pytest.mark.filterwarnings("ignore::SyntaxWarning")
@pytest.mark.parametrize("seed", range(24))
def test_it_does_the_same_with_calls_inlined(engine, seed):
    usual = Random(seed).sample([*product(FLOATS, FLOATS)], 8)
    odd = Random(seed).sample([*product(FLOATS + ODD_NUMBERS, ODD_NUMBERS)], 6)
    tiers = {"one case": usual[:1], "mostly floats": usual + odd[:1]}
    check(generated_module(seed), usual + odd, tiers, seed % 2 == 0)
