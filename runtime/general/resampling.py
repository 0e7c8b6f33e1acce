"""Resampling, for the general and the staged path alike."""

from collections.abc import Sequence
from typing import Any

import numpy

from pywebppl.runtime.general.stepper import Extinct
from pywebppl.runtime.numeric.primitives import Number
from pywebppl.runtime.numeric.recorded import value_of

Array = numpy.ndarray[Any, Any]


def _cumulative(log_weights: Array) -> tuple[Array, float]:
    """The running share of the total weight, and the logarithm of the mean weight."""
    top = log_weights.max()
    if not top > -numpy.inf:
        raise Extinct(
            "all particles have zero weight",
            "No particle satisfied the evidence. Use more particles, or soften the conditions.",
        )
    sums = numpy.exp(log_weights - top).cumsum()
    return sums / sums[-1], float(top + numpy.log(sums[-1] / len(sums)))


def _holders(shares: Array, points: Array) -> Array:
    # A point that rounds up to 1 would fall past the last particle that has any weight.
    return shares.searchsorted(numpy.minimum(points, 1.0 - 2.0**-53), side="right")


def resample(log_weights: Array | Sequence[Number], uniform: float) -> tuple[Array, float]:
    """Systematic: of n particles, one with the share w is chosen floor(nw) or ceil(nw) times.

    Gives the chosen indices, ascending, and the logarithm of the mean weight.
    """
    shares, log_mean = _cumulative(_plain(log_weights))
    return _holders(shares, (numpy.arange(len(shares)) + uniform) / len(shares)), log_mean


def _plain(log_weights: Array | Sequence[Number]) -> Array:
    """The weights carry gradients if this inference is inside HMC or `Optimize`."""
    if isinstance(log_weights, numpy.ndarray):
        return log_weights
    return numpy.array([w if type(w) is float else value_of(w) for w in log_weights])


def independent(log_weights: list[float], uniforms: list[float]) -> list[int]:
    """One index for each uniform number, each drawn in proportion to its weight."""
    shares, _ = _cumulative(_plain(log_weights))
    return _holders(shares, numpy.array(uniforms)).tolist()  # type: ignore[no-any-return]
