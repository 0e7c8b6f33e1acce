"""When a search of executions should give way to the equations. It goes by counts alone.

Only a cycle of calls shows that a search cannot end, and only then do the equations answer. So a
model that ends keeps the result, the order and nearly the speed that the search gives it.
"""

from pywebppl.runtime.costs import Ledger
from pywebppl.runtime.distributions.tables import Marginal
from pywebppl.runtime.errors import WebPPLError
from pywebppl.runtime.general.enumeration import Enumeration, NotEnumerable
from pywebppl.runtime.general.recursion.interception import Recursive
from pywebppl.runtime.general.recursion.refusals import ADVICE, NoDistribution
from pywebppl.runtime.general.recursion.solver import Attempt, Limits, attempt

LIMITS = Limits(steps=1_000_000, calls=100_000, results=20_000, items=20_000_000, growth=6000)
BEFORE_SAMPLING = Limits(steps=150_000, calls=25_000, results=2500, items=1_000_000, growth=500)
NEGLIGIBLE_MASS = 1e-6

# A probe looks for a cycle, for a few steps and a small share of the search's work so far.
PROBE_STEPS, WORK_PER_PROBE_STEP, PROBE_INTERVAL = 200, 2000, 8
LAST_PROBE_STEPS = 5000  # before sampling

# A search in which no probe has found a cycle still counts as endless if it gets this deep,
ENDLESS_DEPTH = 300_000
GROWING_DEPTH = 8000  # or this deep with arguments that grow, which takes quadratic memory,
SUSPICIOUS_DEPTH, LONG_WORK = 2000, 4_000_000  # or this deep, and still deeper after this long,
MAX_WAITING = 2_000_000  # or if a deep or a recursive search has this many paths waiting.


class History:
    """What the enumerations of one model's code have shown so far. A fit makes thousands of them.

    is_endless: the latest was, so the next starts with the equations.
    has_lost_mass: a note has said that some executions never end.
    patience: steps that were enough to find its cycle.
    next_probe: the work that a search must have done before it is probed.
    depth_limit: the depth at which a search counts as endless.
    times_sampled: how many in a row have fallen back on sampling.
    """

    def __init__(self) -> None:
        self.recursive: Recursive = {}
        self.is_endless = self.has_lost_mass = False
        self.depth_limit = ENDLESS_DEPTH
        self.patience = self.next_probe = self.times_sampled = 0


class Handover:
    """Watches one search. Where a method gives None for an answer, the search should go on."""

    def __init__(self, search: Enumeration, can_sample: bool) -> None:
        self.search, self.limits = search, BEFORE_SAMPLING if can_sample else LIMITS
        name = search.model.__code__.co_name  # unique in a program, and quicker to hash than code
        self.history: History = search.run.recursions.setdefault(name, History())
        self.can_sample, self.is_finite = can_sample, False
        self.deepest = self.deepest_before = self.next_count = 0
        self.next_comparison = LONG_WORK // 2

    def probe_if_due(self, work: int) -> Marginal | None:
        if self.is_finite or work < self.history.next_probe:
            return None
        self.history.next_probe = PROBE_INTERVAL * work
        return self.probe(PROBE_STEPS + work // WORK_PER_PROBE_STEP)

    def probe(self, patience: int) -> Marginal | None:
        try:
            found = self._attempt(min(patience, self.limits.steps))
        except (WebPPLError, RecursionError, NameError, TypeError) as error:
            if not self.can_sample or type(error) is NoDistribution:
                raise
            return None  # the model's error may lie on a path too rare for sampling to meet
        return self._answer(found) if found.is_endless else None

    def settle(self) -> Marginal | None:
        """Refuses the model, unless the equations answer or show that the search will end."""
        found = self._attempt(self.limits.steps)
        return None if found.is_finite else self._answer(found)

    def before_sampling(self) -> Marginal | None:
        """A model that keeps being sampled is tried again only each time that count doubles."""
        self.history.times_sampled += 1
        is_due = self.history.times_sampled.bit_count() == 1
        return self.probe(LAST_PROBE_STEPS) if is_due and not self.is_finite else None

    def after_overflow(self) -> Marginal | None:
        """The calls have gone too deep, perhaps before any choice."""
        return self.probe(self.limits.calls)

    def looks_endless(self, depth: int, work: int) -> bool:
        if self.is_finite:
            return False
        history, is_deep = self.history, depth > SUSPICIOUS_DEPTH
        self.deepest = max(self.deepest, depth)
        if work >= self.next_comparison:
            before, self.deepest_before = self.deepest_before, self.deepest
            self.next_comparison = 2 * work
            if is_deep and 0 < 1.25 * before < self.deepest:
                return True
        if (is_deep or history.recursive) and work >= self.next_count:
            queue = self.search.queue
            self.next_count = work + len(queue) // 4  # so that counting stays a share of the work
            if sum([left for _, _, _, left, _, _ in queue]) > MAX_WAITING:
                return True
        return depth > history.depth_limit

    def _attempt(self, patience: int) -> Attempt:
        history = self.history
        found = attempt(self.search, history.recursive, patience, self.limits)
        history.is_endless, history.patience = found.solution is not None, patience
        if found.hides:
            history.depth_limit = SUSPICIOUS_DEPTH  # each choice replays all before it
        elif found.grows or (found.obstacle and self.search.trail):
            history.depth_limit = GROWING_DEPTH
        self.is_finite = found.is_finite
        if history.is_endless:
            history.next_probe = history.times_sampled = 0
        return found

    def _answer(self, found: Attempt) -> Marginal:
        if found.obstacle:
            has = "has" if found.is_endless else "seems to have"
            raise NotEnumerable(
                f"cannot enumerate a recursion that {has} no end: {found.obstacle.reason}",
                ADVICE,
                found.obstacle.position,
                owner=self.search,
            )
        assert found.solution is not None
        run, (scores, lost_mass) = self.search.run, found.solution
        if lost_mass > NEGLIGIBLE_MASS and not self.history.has_lost_mass:
            self.history.has_lost_mass = True
            run.note(
                f"with probability {lost_mass:.3g} this recursion never ends; "
                "the distribution is of the executions that do",
                position=found.position,
            )
        if run.explain:
            run.part(Ledger).outcomes[self.search.model] = "general path (solved as equations)"
        self.search.queue.clear()
        return self.search.of_paths([(value, score) for value, score in scores.values()], [])
