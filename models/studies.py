"""What each published model is claimed to show.

The exact values for the social cognition models come from closed forms or from quadrature.
"""

from collections.abc import Callable
from math import hypot, sqrt
from operator import itemgetter
from statistics import correlation, fmean, stdev
from typing import NamedTuple

from pywebppl.models.claims import STRENGTH, Claim, Estimate, Variables, mean
from pywebppl.models.pingpong_values import ERROR, REMARKS, TOURNAMENTS
from pywebppl.runtime.values.types import Value


class Study(NamedTuple):
    """Its programs are the files `name.wppl` and, if `in_church`, `name.church`."""

    name: str
    title: str
    claims: list[Claim]
    in_church: bool = False
    remark: str = ""


def _mean(
    label: str, variable: str, quantity: Callable[[Value], float], exact: float, cited: str = ""
) -> Claim:
    return Claim(label, lambda found: mean(found(variable), quantity), exact, cited)


def _chance(label: str, variable: str, value: Value, exact: float, cited: str = "") -> Claim:
    return _mean(label, variable, lambda x: x == value, exact, cited)


def _once_in(low: float, high: float, exact: float, cited: str) -> Claim:
    label = f"P(one press works {low:.0%} to {high:.0%} of the time)"
    return _mean(label, "posterior", lambda x: low <= x["once"] < high, exact, cited)


def _die_a(depth: int, exact: float) -> Claim:
    def measure(found: Variables) -> Estimate:
        return mean(found("shownGreen")[depth], lambda die: die == "A")

    cited = "guesses A" if depth else "guesses B"
    return Claim(f"P(die A | green), depth {depth}", measure, exact, cited)


_ONCE, _TWICE = itemgetter("once"), itemgetter("twice")
_THRESHOLDS = [
    _chance(f"P(threshold is {value})", "posterior", value, exact)
    for value, exact in ((0.3, 0.015932), (0.4, 0.071255), (0.5, 0.912813))
]

SOCIAL_COGNITION = [
    Study("widgets-recursive", "A tester that retries ships .6, .7 and .8", _THRESHOLDS),
    Study("widgets-abstract", "The same tester, as an inference", _THRESHOLDS),
    Study(
        "action-choice",
        "Sally wants a cookie",
        [
            _chance("P(presses b), reliable machine", "atReliable", "b", 1.0, "always"),
            _chance("P(presses b), erratic machine", "atErratic", "b", 0.9, "mostly"),
        ],
    ),
    Study(
        "goal-inference",
        "She presses b",
        [
            _chance("P(wants cookie), b favours cookies", "whenBFavoursCookies", "cookie", 0.9),
            _chance("P(wants cookie), b is even", "whenBIsEven", "cookie", 0.7, "probably"),
        ],
    ),
    Study(
        "preferences",
        "She presses b three times",
        [
            _chance("P(cookie next), b favours cookies", "whenBFavoursCookies", "cookie", 0.775122),
            _chance("P(cookie next), b is even", "whenBIsEven", "cookie", 0.677931),
        ],
    ),
    Study(
        "epistemic-states",
        "She knows the machine, wants a cookie and presses b",
        [Claim("b gives a cookie", lambda found: mean(found("posterior"), chain=True), 0.59086)],
    ),
    Study(
        "many-presses",
        "She wants a cookie, and would rather press less",
        [
            _mean("she presses once: one press works", "afterOne", _ONCE, 0.575735),
            _mean("she presses once: two presses work", "afterOne", _TWICE, 0.463599),
            _mean("she presses twice: one press works", "afterTwo", _ONCE, 0.366332, "unlikely"),
            _mean("she presses twice: two presses work", "afterTwo", _TWICE, 0.629459),
        ],
    ),
    Study(
        "joint-inference",
        "She presses twice, and gets a cookie",
        [
            _mean(
                "P(wants cookie)", "posterior", lambda x: x["wanted"] == "cookie", 0.629459, "0.65"
            ),
            _mean("one press works", "posterior", _ONCE, 0.475613, "unlikely"),
            _mean("two presses work", "posterior", _TWICE, 0.655924, "likely"),
            _once_in(0.0, 0.1, 0.1477, "U: high"),
            _once_in(0.5, 0.6, 0.0807, "U: low"),
            _once_in(0.9, 1.0, 0.1211, "U: high"),
        ],
        remark="The published 0.65 is itself an estimate from samples.",
    ),
    Study(
        "teaching",
        "A teacher shows the green face of one of two dice",
        [_die_a(*row) for row in enumerate((0.4, 0.581967, 0.63994, 0.664042, 0.675208, 0.680645))],
    ),
]


def _tournament(found: Variables, number: int) -> Value:
    """`results` has a pair for each pattern: as it is listed, and reversed."""
    return found("results")[number // 2][number % 2]


def _strength(number: int) -> Claim:
    games, exact, rating = TOURNAMENTS[number]

    def measure(found: Variables) -> Estimate:
        return mean(_tournament(found, number))

    return Claim(games, measure, exact, f"{rating:+.2f}", STRENGTH, ERROR, heading="people (z)")


def _fit(
    label: str,
    statistic: Callable[[list[float], list[float]], float],
    published: float,
    better: Callable[[float, float], float],
) -> Claim:
    """The model must fit people's mean ratings at least as well as the paper says."""
    ratings = [rating for _, _, rating in TOURNAMENTS]

    def measure(found: Variables) -> Estimate:
        strengths = [mean(_tournament(found, i)).value for i in range(len(TOURNAMENTS))]
        return Estimate(statistic(strengths, ratings))

    exact = statistic([strength for _, strength, _ in TOURNAMENTS], ratings)
    return Claim(label, measure, exact, str(published), rule=lambda x: better(x, published) == x)


def _z_error(strengths: list[float], ratings: list[float]) -> float:
    centre, spread = fmean(strengths), stdev(strengths)
    gaps = [(x - centre) / spread - z for x, z in zip(strengths, ratings, strict=True)]
    return sqrt(fmean([gap * gap for gap in gaps]))


def _after_remark(number: int) -> Claim:
    games, player, game, _, exact = REMARKS[number]

    def measure(found: Variables) -> Estimate:
        return mean(_tournament(found, number)["after"])

    return Claim(f"{games}, {player} lazy in game {game}", measure, exact, "", STRENGTH, ERROR)


def _shift(pattern: int, name: str, cited: str) -> Claim:
    """How far the remark moves A towards the average, over the pattern's two tournaments."""
    numbers = 2 * pattern, 2 * pattern + 1

    def towards_average(won: float, won_after: float, lost: float, lost_after: float) -> float:
        return (won - won_after + lost_after - lost) / 2.0

    def measure(found: Variables) -> Estimate:
        means = [mean(_tournament(found, n)[when]) for n in numbers for when in ("before", "after")]
        error = hypot(*[m.error or 0.0 for m in means]) / 2.0
        return Estimate(towards_average(*[m.value for m in means]), error)

    exact = towards_average(*[strength for n in numbers for strength in REMARKS[n][3:]])
    return Claim(f"shift towards average, {name}", measure, exact, cited, STRENGTH, ERROR)


PING_PONG = [
    Study(
        "pingpong",
        "Experiment 1: the strength of A, where A>B means that A beat B",
        [
            *map(_strength, range(len(TOURNAMENTS))),
            _fit("correlation with people's mean ratings", correlation, 0.98, max),
            _fit("root mean square error, in z", _z_error, 0.19, min),
        ],
        in_church=True,
        remark="The ratings are Gerstenberg and Goodman's: the means over 30 people.",
    ),
    Study(
        "pingpong-commentator",
        "Experiment 2: the strength of A, after a remark",
        [
            *map(_after_remark, range(len(REMARKS))),
            _shift(0, "confounded", "marginal"),
            _shift(1, "strong indirect", "large"),
            _shift(2, "weak indirect", ""),
            _shift(3, "diverse", ""),
            _shift(4, "irrelevant", "none"),
        ],
        remark="The published r = 0.97 is not checked: we do not have this experiment's ratings.",
    ),
]

SOURCES = {
    "Social Cognition, in Probabilistic Models of Cognition (probmods.org)": SOCIAL_COGNITION,
    "Ping Pong in Church (Gerstenberg and Goodman, 2012)": PING_PONG,
}
