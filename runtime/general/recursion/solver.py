"""One attempt to answer an enumeration by equations."""

from collections.abc import Container, Iterator
from contextlib import contextmanager, suppress
from math import exp
from typing import NamedTuple

from pywebppl.runtime import costs
from pywebppl.runtime.distributions.tables import Entries
from pywebppl.runtime.errors import Position, WebPPLError
from pywebppl.runtime.general.recursion import refusals
from pywebppl.runtime.general.recursion.equations import solve
from pywebppl.runtime.general.recursion.exploration import REJECTED, Exploration
from pywebppl.runtime.general.recursion.interception import FoundRecursion, Recursive, intercepting
from pywebppl.runtime.general.recursion.refusals import Diverges, Obstacle
from pywebppl.runtime.general.recursion.weights import Vector, total
from pywebppl.runtime.general.stepper import Stepper
from pywebppl.runtime.general.trail import Trail
from pywebppl.runtime.numeric.noise import Noise
from pywebppl.runtime.values.types import Value

TREND = 5  # so many records in size or depth are taken to go on
WORK_PER_STEP = 8  # of an inner Infer, or a long `map`


class Limits(NamedTuple):
    """The size beyond which a system of equations counts as infinite."""

    steps: int
    calls: int  # distinct ones
    results: int  # of one call
    items: int  # in all the arguments and results
    growth: int  # calls that are larger than all before them


class Solution(NamedTuple):
    scores: Entries  # each value with its log weight
    lost_mass: float  # how likely an execution is never to end, leaving the factors aside


class Attempt(NamedTuple):
    """What has been found out about a model.

    is_endless: a call leads to itself, so the search of its executions could never end.
    solution: if so, that of its equations; or else there is an `obstacle`.
    position: of a recursive call.
    is_finite: every execution has been accounted for, and ends.
    grows: its recursive calls keep getting larger.
    hides: it seems to recurse in direct style, as inside a callback of lodash.
    """

    is_endless: bool
    is_finite: bool
    solution: Solution | None
    position: Position | None
    obstacle: Obstacle | None
    grows: bool
    hides: bool


def attempt(search: Stepper, recursive: Recursive, patience: int, limits: Limits) -> Attempt:
    """Looks for a cycle for `patience` steps, and on finding one goes on up to `limits`.

    It has no effect, and leaves the search as it was. It adds what it learns to `recursive`.
    """
    by_identity: Container[int] = ()
    while True:
        compared: list[Value] = []
        with (
            suppress(FoundRecursion),
            _exploring(search, recursive, by_identity, compared) as found,
        ):
            try:
                is_endless = _explore(found, patience, limits)
            except WebPPLError:
                if not any(map(found.keys.may_stand_in, compared)):
                    raise
            if not any(map(found.keys.may_stand_in, compared)):
                break
            if by_identity:
                reason = "the objects that it makes are compared by identity, as with `===`"
                is_endless, found.obstacle = False, Obstacle(reason, found.position)
                break
            # Listing all that was made before the inference is slow, and few models need it.
            by_identity = Trail(search.model, search.origin.world).outside
    obstacle = found.obstacle
    solution = _solution(found) if is_endless and not obstacle else None
    if solution:  # a probe that fails must not sway the choice of paths
        search.run.work += costs.EXPLORING_STEP * found.steps
    grows, hides = found.growth > TREND, len(found.hidden_depths) > TREND
    is_finite = not (is_endless or obstacle)
    return Attempt(is_endless, is_finite, solution, found.position, obstacle, grows, hides)


@contextmanager
def _exploring(
    search: Stepper, recursive: Recursive, by_identity: Container[int], compared: list[Value]
) -> Iterator[Exploration]:
    run = search.run
    saved = run.handler, run.world, run.noise, run.work, run.next_review
    hooks = run.before_effect, run.compared
    found = Exploration(search, recursive, by_identity)
    run.noise, run.before_effect, run.compared = Noise(0), found.meet_effect, compared
    try:
        with intercepting(search.model):
            yield found
    finally:
        run.handler, run.world, run.noise, run.work, run.next_review = saved
        run.before_effect, run.compared = hooks
        if run.compared is not None:
            run.compared += compared


def _explore(found: Exploration, patience: int, limits: Limits) -> bool:
    """Whether there is a cycle. If it stops short, it leaves an obstacle."""
    run, first_work = found.run, found.run.work

    def excess(steps: int) -> str | None:
        if found.most_results > limits.results:
            return f"this call has more than {limits.results:,} possible results"
        if len(found.calls) > limits.calls:
            return (
                f"this call is made with more than {limits.calls:,} different arguments or states"
            )
        if found.keys.items > limits.items or found.growth > limits.growth:
            return "the arguments or results of this call keep growing"
        if found.waiting > limits.steps:
            return f"its choices leave more than {limits.steps:,} paths to follow"
        if max(found.steps, (run.work - first_work) // WORK_PER_STEP) > steps:
            return f"its calls and their results are not all found in {steps:,} steps"
        return None

    while found.agenda and not excess(patience):
        found.step()
    is_endless = found.has_cycle()
    while is_endless and found.agenda and not found.obstacle and not excess(limits.steps):
        found.step()
    if found.agenda and not found.obstacle:
        reason = excess(limits.steps if is_endless else patience)
        found.obstacle = Obstacle(str(reason), found.position)
    return is_endless


def _solution(found: Exploration) -> Solution:
    results = found.root.results
    if not results:
        raise refusals.never_returns(found.position)
    kept = {key: result for key, result in results.items() if key is not REJECTED}
    wanted = [result.unknown for result in kept.values()]
    try:
        weights = solve(found.weights, wanted, {}, are_chances=not found.has_factors)
    except Diverges:
        raise refusals.divergence(found.position) from None
    scores = {key: [result.value, weights[result.unknown]] for key, result in kept.items()}
    return Solution(scores, _lost_mass(found, {} if found.has_factors else weights))


def _lost_mass(found: Exploration, known: Vector) -> float:
    if not all(type(term.score) is float for terms in found.chances for term in terms):
        return 0.0  # it is only for a note, which is not worth recording
    ends = [result.unknown for result in found.root.results.values()]
    try:
        chances = solve(found.chances, ends, known, are_chances=True)
    except Diverges:  # only by rounding
        return 0.0
    return 1.0 - exp(total([chances[unknown] for unknown in ends]))
