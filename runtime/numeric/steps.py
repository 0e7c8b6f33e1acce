"""Loops over flat memory that both paths share, in the plain numeric Python that kernels compile.

`m` holds numbers, and `p` their places and other integers. `code` has the blocks, which are
functions that change `m`. In `p`, a list is its length and then its rows.
"""

from collections.abc import Callable
from math import inf
from typing import Any

from pywebppl.runtime.numeric.noise import Noise
from pywebppl.runtime.numeric.primitives import log

Floats = Any
Integers = Any
Code = list[Callable[[Floats, Integers, int, Noise], None]]

FAULT, REJECTED, ACCEPTED = -1, 0, 1


def run_steps(code: Code, p: Integers, m: Floats, old: Floats, noise: Noise, steps: int) -> int:
    """Each step is a block, and the place in `old` of a guard that must be false to run it."""
    for i in range(p[steps]):
        block = p[steps + 1 + 2 * i]
        if old[p[steps + 2 + 2 * i]] == 0.0:
            code[p[block]](m, p, block + 3, noise)
    return 0


def leapfrog(code: Code, p: Integers, m: Floats, old: Floats, noise: Noise, path: int) -> int:
    """Follows a path from a Gaussian momentum v, and accepts its end with probability
    min(1, exp(change in (log density - v.v / 2))). A path through an impossible point is rejected,
    as its reverse would be.

    `path` has the steps that compute the log density and its slopes, as they have done already;
    the places of that density and of the step size; the number of leaps; and a list with the
    places of each coordinate's position, slope and momentum.
    """
    density = p[path + 1]
    size = m[p[path + 2]]
    before = m[density]
    for i in range(p[path + 4]):
        v = noise.normal()
        m[p[path + 7 + 3 * i]] = v
        before = before - 0.5 * v * v
    kick = 0.5 * size
    for _ in range(p[path + 3]):
        total = m[density]
        for i in range(p[path + 4]):
            at = path + 5 + 3 * i
            v = m[p[at + 2]] + kick * m[p[at + 1]]
            m[p[at + 2]] = v
            m[p[at]] = m[p[at]] + size * v
            total = total + m[p[at]]
        if total - total != 0.0:
            return REJECTED
        run_steps(code, p, m, old, noise, p[path])
        if not m[density] < inf:
            return FAULT
        kick = size
    after = m[density]
    for i in range(p[path + 4]):
        v = m[p[path + 7 + 3 * i]] + 0.5 * size * m[p[path + 6 + 3 * i]]
        after = after - 0.5 * v * v
    return ACCEPTED if log(noise.uniform()) < after - before else REJECTED
