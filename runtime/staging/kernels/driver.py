"""The Metropolis-Hastings loop over a `Program`, written once for Python and native code.

It keeps to the plain numeric Python that `native` compiles. `m` is the state being proposed and
`old` the accepted one. A site in `p` is:

| at | holds |
|---|---|
| 0 | the place of its guard |
| 1 | its steps: each a block, and the place of a guard that must have been false to run it |
| 2 | its terms: each the places of a guard and a score, and `FACTOR`, `FIXED` or `MOVABLE` |
| 3 | the place of its own prior, if the proposal cancels that |
| 4 | the place of the proposal's log(q(old | new) / q(new | old)) |
| 5 | the place of its value, if that is one number, else 0 |

The acceptance ratio is that of `inference.kernels.mh`. A choice whose guard was false has no value
worth keeping, so it is drawn afresh whenever its guard may change.
"""

from collections.abc import Callable
from math import inf
from typing import Any

from pywebppl.runtime.numeric.noise import Noise
from pywebppl.runtime.numeric.primitives import log

Floats = Any
Integers = Any
Code = list[Callable[[Floats, Integers, int, Noise], None]]

FACTOR, FIXED, MOVABLE = 0, 1, 2
SCORE, LIVE, MOVES, BLOCKED = 0, 1, 2, 3  # in `tally`
FAULT, REJECTED, ACCEPTED = -1, 0, 1
SITE_SIZE = 6


def run_steps(code: Code, p: Integers, m: Floats, old: Floats, noise: Noise, steps: int) -> int:
    for i in range(p[steps]):
        block = p[steps + 1 + 2 * i]
        if old[p[steps + 2 + 2 * i]] == 0.0:
            code[p[block]](m, p, block + 3, noise)
    return 0


def copy_steps(p: Integers, source: Floats, target: Floats, steps: int) -> int:
    for i in range(p[steps]):
        block = p[steps + 1 + 2 * i]
        for place in range(p[block + 1], p[block + 2]):
            target[place] = source[place]
    return 0


def settle(
    code: Code, p: Integers, m: Floats, old: Floats, noise: Noise, steps: int, outcome: int
) -> int:
    """Keeps what some steps have written, or takes it back."""
    if outcome == ACCEPTED:
        copy_steps(p, m, old, steps)
    else:
        copy_steps(p, old, m, steps)
    return outcome


def move(
    code: Code, p: Integers, m: Floats, old: Floats, noise: Noise, tally: Floats, site: int
) -> int:
    """One proposal at a site. If its guard is `ZERO`, the site stands for a whole new execution."""
    whole = p[site] == 0
    run_steps(code, p, m, old, noise, p[site + 1])
    value = p[site + 5]
    outcome = ACCEPTED
    if value > 0 and m[value] == old[value]:
        outcome = REJECTED
    ratio = 0.0
    score = 0.0
    live = 0.0 if whole else tally[LIVE]
    term = p[site + 2] + 1
    last = term + 3 * p[term - 1]
    while term < last and outcome == ACCEPTED:
        now = m[p[term]] != 0.0
        before = old[p[term]] != 0.0
        new = m[p[term + 1]] if now else 0.0
        change = new - (old[p[term + 1]] if before else 0.0)
        if new == -inf:
            tally[BLOCKED] = 1.0
            outcome = REJECTED
        elif not new < inf:
            return FAULT
        score = score + (new if whole else change)
        if p[term + 2] == FACTOR or (now and before and not whole):
            ratio = ratio + change
        if p[term + 2] == MOVABLE:
            live = live + (1.0 if now else 0.0) - (1.0 if before and not whole else 0.0)
        term = term + 3
    if outcome == ACCEPTED and tally[SCORE] > -inf:
        ratio = ratio - (m[p[site + 3]] - old[p[site + 3]]) + m[p[site + 4]]
        if ratio != ratio:
            return FAULT
        if live != tally[LIVE] and not whole:
            ratio = ratio + log(tally[LIVE] / live)
        if ratio < 0.0:
            if not log(noise.uniform()) < ratio:
                outcome = REJECTED
    if outcome == ACCEPTED:
        tally[SCORE] = score if whole else tally[SCORE] + score
        tally[LIVE] = live
    return settle(code, p, m, old, noise, p[site + 1], outcome)


def search(
    code: Code, p: Integers, m: Floats, old: Floats, noise: Noise, tally: Floats, site: int, n: int
) -> int:
    """Tries up to n whole executions for a first state."""
    for _ in range(n):
        outcome = move(code, p, m, old, noise, tally, site)
        if outcome != REJECTED:
            return outcome
    return REJECTED


def step(
    code: Code, p: Integers, m: Floats, old: Floats, noise: Noise, tally: Floats, chain: int, n: int
) -> int:
    """Step n of a chain, which in `p` is: the whole-execution site, the steps between its uses, the
    list of sites, the list of the result's places, `burn`, and `lag` + 1."""
    outcome = REJECTED
    if tally[LIVE] > 0.0:
        sites = p[chain + 2]
        site = sites + 1 + SITE_SIZE * int(noise.uniform() * p[sites])
        while old[p[site]] == 0.0:
            site = sites + 1 + SITE_SIZE * int(noise.uniform() * p[sites])
        outcome = move(code, p, m, old, noise, tally, site)
    if outcome != FAULT and tally[BLOCKED] != 0.0 and n % p[chain + 1] == 0:
        restart = move(code, p, m, old, noise, tally, p[chain])
        if restart != REJECTED:
            outcome = restart
    return outcome


def walk(
    code: Code,
    p: Integers,
    m: Floats,
    old: Floats,
    noise: Noise,
    tally: Floats,
    chain: int,
    out: Floats,
    first: int,
    last: int,
) -> int:
    """Takes the steps after `first`, up to `last`. Writes a row for each run of equal samples: its
    length, its score and its results. Gives how many numbers that is, or `FAULT`."""
    results = p[chain + 3]
    width = 2 + p[results]
    end = 0
    moved = True
    for n in range(first + 1, last + 1):
        outcome = step(code, p, m, old, noise, tally, chain, n)
        if outcome == FAULT:
            return FAULT
        if outcome == ACCEPTED:
            tally[MOVES] = tally[MOVES] + 1.0
            moved = True
        if n > p[chain + 4] and (n - p[chain + 4]) % p[chain + 5] == 0:
            if moved:
                out[end] = 0.0
                out[end + 1] = tally[SCORE]
                for i in range(p[results]):
                    out[end + 2 + i] = m[p[results + 1 + i]]
                end = end + width
                moved = False
            out[end - width] = out[end - width] + 1.0
    return end
