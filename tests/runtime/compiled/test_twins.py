"""The comparison that the other tests rest on can fail."""

import pytest
from twins import Slots, check, leaks


@pytest.mark.parametrize("make", [list, lambda: Slots], ids=["an object", "a reference"])
def test_a_leak_is_noticed(engine, make):
    kept = [None] * 100
    assert not leaks(make)
    assert leaks(lambda: kept.__setitem__(kept.index(None), make()))


def test_a_difference_is_noticed(engine):
    with pytest.raises(AssertionError, match="performed, on"):
        check("def f(): return __name__", [[]])


def test_a_function_that_stays_interpreted_is_noticed(engine):
    with pytest.raises(AssertionError, match="not compiled"):
        check("def f(a): del a", [[list]])
