"""Machine code draws from a `random.Random` just as its own method does."""

from random import Random

import pytest
from twins import compiled

from pywebppl.runtime.numeric.noise import Noise

SOURCE = "def f(noise, count): return [noise.uniform() for _ in range(count)]"


@pytest.mark.parametrize("is_thorough", [False, True])
@pytest.mark.parametrize("words", [0, 1], ids=["even", "a draw spans a refill"])
def test_the_numbers_and_the_state_are_pythons(engine, is_thorough, words):
    f = compiled(SOURCE, lambda f: f(Noise(0), 50), is_thorough)
    for seed in 0, 1, 2**40:
        noise, python = Noise(seed), Random()
        noise.random.getrandbits(32 * words)
        python.setstate(noise.random.getstate())
        for count in 1, 310, 1, 1000:  # 312 use up the state
            assert f(noise, count) == [python.random() for _ in range(count)]
            assert noise.random.getstate() == python.getstate()
            assert noise.random.random() == python.random()


def test_another_function_of_that_name_is_called(engine):
    f, noise = compiled(SOURCE, lambda f: f(Noise(0), 50)), Noise(1)
    for other, value in (lambda: 2.5, 2.5), ([1, 2].__len__, 2), ([7].copy, [7]):
        noise.uniform = other
        assert f(noise, 2) == [value, value]
