"""Numbers as text. The expected values are Node's, or exact fractions."""

from fractions import Fraction
from math import ceil, floor
from random import Random

import pytest
from helpers import evaluate


@pytest.mark.parametrize(
    "number, places, text",
    [(0.125, 2, "0.13"), (2.5, 0, "3"), (-2.5, 0, "-3"), (1.005, 2, "1.00"), (-0.001, 2, "-0.00")],
)
def test_only_an_exact_half_is_rounded_up(number, places, text):
    assert evaluate(f"({number}).toFixed({places})") == text


@pytest.mark.parametrize("name", ["round", "floor", "ceil"])
def test_lodash_rounds_the_decimal_that_a_number_prints_as(name):
    random = Random(1)
    numbers = [1.005, -1.005, 0.29, 4.35, 0.0, 1e-30, 123456789012.345, 5e-324, -0.001]
    numbers += [round(random.uniform(-50, 50), random.randrange(1, 6)) for _ in range(300)]
    numbers += [random.gauss(0, 10 ** random.randrange(-3, 9)) for _ in range(300)]
    whole = {"round": lambda x: floor(x + Fraction(1, 2)), "floor": floor, "ceil": ceil}[name]
    for places in 1, 2, 4:
        wanted = [whole(Fraction(repr(x)) * 10**places) / 10**places for x in numbers]
        assert evaluate(f"map(x => _.{name}(x, {places}), {numbers})") == wanted
