from math import inf, isnan, nan

import numpy as np
import pytest
from scipy import stats

from pywebppl.runtime.numeric.noise import Noise

N = 5000


def draws(name, *args):
    draw = getattr(Noise(1), name)
    return np.array([draw(*args) for _ in range(N)])


def assert_discrete_fit(xs, reference):
    """Spreading each count over its step of the distribution function makes it uniform."""
    spread = reference.cdf(xs) - np.random.default_rng(0).random(N) * reference.pmf(xs)
    assert stats.kstest(spread, "uniform").pvalue > 1e-3


def test_normal():
    assert stats.kstest(draws("normal"), "norm").pvalue > 1e-3


@pytest.mark.parametrize("shape", [0.01, 0.5, 1.0, 1.01, 3.0, 1e6])
def test_log_gamma(shape):
    assert stats.kstest(draws("log_gamma", shape), stats.loggamma(shape).cdf).pvalue > 1e-3


@pytest.mark.parametrize("n, p", [(1, 0.3), (16, 0.5), (17, 0.9), (1000, 0.002), (10**7, 0.4)])
def test_binomial(n, p):
    assert_discrete_fit(draws("binomial", float(n), p), stats.binom(n, p))


@pytest.mark.parametrize("mean", [0.05, 4.0, 16.0, 16.5, 300.0, 1e7])
def test_poisson(mean):
    assert_discrete_fit(draws("poisson", mean), stats.poisson(mean))


def test_index_never_picks_a_zero_weight():
    xs = draws("index", [0.0, 1.0, 0.0, 3.0, 0.0], 4.0)
    assert set(xs) == {1.0, 3.0}
    assert stats.binomtest(int((xs == 3.0).sum()), N, 0.75).pvalue > 1e-3


def test_certain_trials():
    assert (Noise(1).binomial(1000.0, 0.0), Noise(1).binomial(1000.0, 1.0)) == (0.0, 1000.0)


@pytest.mark.parametrize("bad", [nan, inf])
def test_draws_end_on_any_argument(bad):
    noise = Noise(1)
    assert isnan(noise.log_gamma(bad)) and isnan(noise.poisson(bad))
    assert isnan(noise.binomial(bad, 0.5))
