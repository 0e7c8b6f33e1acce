"""Machine code does what CPython does for functions made at random."""

from itertools import product
from random import Random

import pytest
from python_functions import generated
from twins import VALUES, check

PAIRS = [*product(VALUES, VALUES)]


@pytest.mark.filterwarnings("ignore::SyntaxWarning")
@pytest.mark.parametrize("seed", range(8))
def test_it_does_the_same(engine, seed):
    check(generated(seed), Random(seed).sample(PAIRS, 40))
