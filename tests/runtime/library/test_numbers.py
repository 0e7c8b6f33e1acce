"""Numbers as text. The expected values are Node's."""

import pytest
from helpers import evaluate


@pytest.mark.parametrize(
    "number, places, text",
    [(0.125, 2, "0.13"), (2.5, 0, "3"), (-2.5, 0, "-3"), (1.005, 2, "1.00"), (-0.001, 2, "-0.00")],
)
def test_only_an_exact_half_is_rounded_up(number, places, text):
    assert evaluate(f"({number}).toFixed({places})") == text
