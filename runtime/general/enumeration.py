"""The search that follows every execution of a model."""

from collections import deque
from collections.abc import Hashable, Sequence
from math import inf
from typing import Any

from pywebppl.runtime.addresses import Depth
from pywebppl.runtime.distributions.base import Distribution
from pywebppl.runtime.distributions.tables import Entries, Marginal
from pywebppl.runtime.errors import Position, WebPPLError
from pywebppl.runtime.general.query import result_of
from pywebppl.runtime.general.stepper import Extinct, Model, State, Stepper
from pywebppl.runtime.numeric.primitives import IMPOSSIBLE, Number, exp, log_add, require
from pywebppl.runtime.numeric.recorded import Recorded, has_gradient
from pywebppl.runtime.options import Options
from pywebppl.runtime.run import Run, current
from pywebppl.runtime.values.convert import plain
from pywebppl.runtime.values.keys import key, snapshot
from pywebppl.runtime.values.types import Value

BATCH = 100  # branches

Outcomes = Sequence[tuple[Value, Number]]
Branch = tuple[Number, State, Outcomes, int, float, int]
"""Paths not yet taken: their score, if the order goes by that; where they fork; the outcomes, and
how many of the first are left; the share of the tree that each has; and their depth."""

_START: Outcomes = [(None, 0.0)]


class NotEnumerable(WebPPLError):
    def __init__(
        self,
        message: str,
        hint: str | None = None,
        position: Position | None = None,
        *,
        owner: "Enumeration",
    ) -> None:
        super().__init__(message, hint, position)
        self.owner = owner


def _put_by_score(heap: list[Branch], branch: Branch) -> None:
    """In a binary heap. Ties fall as in WebPPL, since they decide what `maxExecutions` keeps."""
    at = len(heap)
    heap.append(branch)
    while at and branch[0] > heap[parent := (at - 1) // 2][0]:
        heap[at], at = heap[parent], parent
    heap[at] = branch


def _take_likeliest(heap: list[Branch]) -> Branch:
    best, moved, at = heap[0], heap.pop(), 0
    while (child := 2 * at + 1) < len(heap):
        if child + 1 < len(heap) and heap[child + 1][0] >= heap[child][0]:
            child += 1
        if heap[child][0] < moved[0]:
            break
        heap[at], at = heap[child], child
    if heap:
        heap[at] = moved
    return best


# For each strategy: its queue, how a branch is put there, and how the next is taken.
_QUEUES: dict[str, Any] = {
    "depthFirst": (list, list.append, list.pop),
    "breadthFirst": (deque, deque.append, deque.popleft),
    "likelyFirst": (list, _put_by_score, _take_likeliest),
}


def _add_result(value: Value) -> None:
    """The last continuation of each execution, which so needs no state for its end."""
    search: Any = current().handler
    search.add(result_of(value), search.score)


class Enumeration(Stepper):
    """A search of the tree of executions, which adds up the weight of each result.

    is_plain: it is depth first and follows every execution, so no result depends on its order.
    is_lenient: it is being recorded, and gives a `RecordedMarginal` that needs few guards.
    done: the share of the tree that is behind it, were the tree balanced.
    has_reported: a progress bar may be open, and is to be closed at the end.
    entries: each result so far, with its log weight.
    copies: a snapshot of each, if the program may mutate them.
    paths, sources: take the place of `entries`, if numbers are recorded. See `RecordedMarginal`.
    """

    __slots__ = (
        "copies", "done", "entries", "executions", "has_reported", "is_lenient", "is_plain",
        "limit", "paths", "put", "queue", "sources", "take",
    )  # fmt: skip
    is_exhaustive = True
    weighs_ahead = True

    def __init__(self, run: Run, model: Model, options: Options) -> None:
        Stepper.__init__(self, run, model, run.part(Depth), _add_result)
        self.limit, strategy = options["maxExecutions"], options["strategy"]
        self.is_plain = self.limit == inf and (strategy is None or strategy == "depthFirst")
        self.queue: list[Branch] = []
        if not self.is_plain:
            make, self.put, self.take = _QUEUES[strategy or "likelyFirst"]
            self.queue = make()
        self.done, self.executions, self.has_reported = 0.0, 0, False
        self.is_lenient = self.is_plain and run.recording is not None
        self.entries: Entries = {}
        self.copies: dict[Hashable, Value] | None = None
        if run.taping or self.is_lenient:
            self.paths: list[tuple[Value, Number]] = []
            self.sources: list[Distribution] = []

    def is_dead(self, score: Number) -> bool:
        """Leaves no guard on a path that is possible. `RecordedMarginal` says why that is safe."""
        if self.is_lenient and type(score) is Recorded:
            return score.is_impossible()
        return Stepper.is_dead(self, score)

    def meet_infinite(self, dist: Distribution) -> None:
        raise NotEnumerable(
            f"cannot enumerate {dist.name}, whose values are not finitely many",
            "Use a sampling method such as MCMC or rejection, or uniformDraw from a grid.",
            owner=self,
        )

    def check_growth(self, share: float, depth: int) -> None:
        """Called as the first path goes down, and now and then after that."""

    def marginal(self) -> Marginal:
        self.queue.append((0.0, self.origin, _START, 1, 1.0, 0))
        while not self.explore():
            pass
        if self.run.taping:
            return self.of_paths(self.paths, self.sources)
        return self.normalised(self.entries, self.copies)

    def explore(self) -> bool:
        """Follows a batch of branches, each as far as its next choice. Gives whether it is done."""
        run, queue = self.run, self.queue
        _, state, outcomes, left, share, depth = self.next_branch()
        for _ in range(BATCH):
            if left == 0:
                _, state, outcomes, left, share, depth = self.next_branch()
            left -= 1
            value, prior = outcomes[left]
            score = state.score + prior
            is_dead = score <= IMPOSSIBLE if type(score) is float else self.is_dead(score)
            reached = None if is_dead else self.advance(state, value, score)
            if reached is not None:
                if left:
                    queue.append((0.0, state, outcomes, left, share, depth))
                state, dist = reached, reached.dist
                outcomes = dist.branches(self.sources) if self.is_lenient else dist.outcomes()
                left = len(outcomes)
                share /= left
                depth += 1
                if not self.is_plain:
                    left = self.queue_each(state, outcomes, share, depth)
                if not self.executions and share < 1e-4:
                    self.check_growth(share, depth)
            else:
                self.done += share
                self.executions += 1
                if not (left or queue) or self.executions >= self.limit:
                    return True
            if run.work > run.next_review:
                self.check_growth(share, depth)
                run.review()
                run.progress("enumerate", min(self.done, 0.999), 1.0)
                self.has_reported = True
        if left:
            queue.append((0.0, state, outcomes, left, share, depth))
        return False

    def next_branch(self) -> Branch:
        return self.queue.pop() if self.is_plain else self.take(self.queue)

    def queue_each(self, state: State, outcomes: Outcomes, share: float, depth: int) -> int:
        for outcome in outcomes:
            self.put(self.queue, (state.score + outcome[1], state, (outcome,), 1, share, depth))
        return 0

    def add(self, value: Value, score: Number) -> None:
        """Keeps a result, safe from what later executions do to the objects that they share."""
        if self.run.taping:
            self.paths.append(
                (snapshot(value) if self.trail and self.trail.freeze() else value, score)
            )
            return
        kind = type(value)
        value_key = value if kind is str or (kind is float and value == value) else key(value)
        if (entry := self.entries.get(value_key)) is not None:
            entry[1] = log_add(entry[1], score)
        else:
            self.entries[value_key] = [value, score]
            if self.run.may_mutate and (kind is list or kind is dict):
                self.copies = self.copies or {}
                self.copies[value_key] = snapshot(value)

    def of_paths(self, paths: list[tuple[Value, Number]], sources: list[Distribution]) -> Marginal:
        """From the value and the log weight of each execution, either of which may be recorded."""
        if paths and (sources or has_gradient(paths)):
            from pywebppl.runtime.distributions.recorded_marginal import RecordedMarginal

            marginal = RecordedMarginal(paths, sources)
            require(marginal.total > -inf)
            return marginal
        entries: Entries = {}
        for value, score in paths:
            if (entry := entries.setdefault(key(value), new := [value, score])) is not new:
                entry[1] = log_add(entry[1], score)
        copies = {k: snapshot(entry[0]) for k, entry in entries.items() if self.run.may_mutate}
        return self.normalised(entries, copies)

    def normalised(self, entries: Entries, copies: dict[Hashable, Value] | None) -> Marginal:
        if self.has_reported:
            self.run.progress("enumerate", 1.0, 1.0)
        if not entries:
            raise Extinct(
                "all paths explored by Enumerate have probability zero",
                "No execution satisfies every condition and observe of this model.",
            )
        total, rows = None, [entries[value_key] for value_key in entries]
        for entry in rows:
            total = entry[1] if total is None else log_add(total, entry[1])
        for entry in rows:
            entry[1] = exp(entry[1] - total)
        marginal = Marginal(entries, copies)
        marginal.total = total
        if self.queue:
            self._note_unexplored(marginal, total)
        return marginal

    def _note_unexplored(self, marginal: Marginal, total: Number) -> None:
        left = sum([exp(plain(branch[0] - total)) for branch in self.queue])
        if left > 1e-9:
            marginal.evidence = plain(total), inf
            self.run.note(
                f"enumeration stopped at `maxExecutions`; the paths left unexplored hold "
                f"{1.0 - 1.0 / (1.0 + left):.2g} of the mass so far"
            )
