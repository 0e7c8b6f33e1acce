"""Lets an MH proposal skip the rows of a `map` that its change does not reach.

A row is recorded with its choices and the entries of `mem` that it met. While those entries are the
same, MH would keep the choices, and so the result and the factors. The record of a whole `map` is
kept beside the entries of `mem`, so each trace has its own.

A skipped row's choices join the new trace with no continuation. To change one of them, the
execution is revived from the last choice that has one.
"""

from math import inf
from operator import is_
from typing import Any, NamedTuple

from pywebppl.runtime.calls import Continuation, Function, unwound
from pywebppl.runtime.distributions.base import Distribution
from pywebppl.runtime.inference.stepper import Address, Model, Options, State, pause
from pywebppl.runtime.inference.trace import Choice, Trace, Tracer
from pywebppl.runtime.run import ABSENT, OTHER_STATE, Run, World
from pywebppl.runtime.values.types import Value

PATIENCE, REWARD = 2000, 2  # the rows that a function may run at first, and for each one skipped
LARGEST_SCORE = 1e6  # beyond this, a difference of two scores has lost too many digits
_SIMPLE = frozenset({float, bool, str})
_NO_CONTINUATION: Any = None

Arguments = tuple[Value, ...]
Marks = tuple[int, int, float]
"""How many choices and reads a proposal has had, and its score."""


class Row:
    """`needs` has the entries of `mem` as it found them, or is None if it must always be run.
    `made` has the entries that it added."""

    __slots__ = ("choices", "made", "needs", "result", "score")
    result: Value
    needs: list[tuple[Any, Value]] | None
    made: dict[Any, Value]
    choices: list[Choice]
    score: float


class Mapped(NamedTuple):
    function: Function
    arguments: list[Arguments]
    rows: list[Row]


def _captured(function: Any) -> list[Value]:
    return [cell.cell_contents for cell in function.__closure__ or ()]


def _are_alike(a: Function, b: Function) -> bool:
    try:
        return a.__code__ is b.__code__ and all(map(is_, _captured(a), _captured(b)))
    except ValueError:  # a captured variable is not yet bound
        return False


def _are_same(args: Arguments, others: Arguments) -> bool:
    for i, x in enumerate(others[: len(args)]):
        if x is not (y := args[i]) and not (type(x) is type(y) is float and x.hex() == y.hex()):
            return False
    return len(args) == len(others)


class Reuser(Tracer):
    """growing: the choices of the proposal under way, if there is one and it may skip rows.
    most: how many choices it may have after skipping one.
    ran: the rows that it has run, with their marks before and after, and the world that each left.
    known: the current trace's entries of `mem`, with its records.
    """

    def __init__(self, run: Run, model: Model) -> None:
        super().__init__(run, model)
        self.credit: dict[Any, int] = {}
        self.growing: Any = None
        self.ran: list[tuple[Row, Marks, Marks, World]] = []
        self.known: dict[Any, Value] = {}
        self.most, self.effects = inf, 0
        self.reuses_rows = not (run.may_mutate or run.taping)

    def resume(self, trace: Trace, site: int) -> tuple[list[Choice], State]:
        choices, start = trace.choices, site
        if not self.credit:
            return choices[:site], choices[site][0]
        while choices[start][0].k is _NO_CONTINUATION:
            start -= 1
        run, growing = self.run, choices[:start]
        state: Any = choices[start][0]
        self.known, self.ran, self.effects = trace.end.world.memo, [], run.effects
        self.growing, run.reads = (growing, []) if self.reuses_rows else (None, None)
        self.most = site
        while len(growing) < site:
            _, value, prior = choices[len(growing)]
            growing.append((state, value, prior))
            state = self.advance(state, value, state.score)
        self.most = inf
        return growing, state

    def accept(self, choices: list[Choice], end: State) -> Trace:
        if self.growing is choices:
            for row, before, after, world in self.ran:
                self._record(row, before, after, world.memo)
        return Trace(choices, end)

    def _record(self, row: Row, before: Marks, after: Marks, memo: dict[Any, Value]) -> None:
        needs = dict(reversed(self.run.reads[before[1] : after[1]]))
        if OTHER_STATE in needs or not -LARGEST_SCORE < before[2] < LARGEST_SCORE:
            return
        row.choices, row.made, row.score = [], {}, after[2] - before[2]
        for state, value, prior in self.growing[before[0] : after[0]]:
            if type(value) not in _SIMPLE and not state.dist.gives:
                return  # it may be a function or an object that only this execution has
            place = pause(_NO_CONTINUATION, state.address, state.dist, state.options)
            row.choices.append((place, value, prior))
        for entry in needs:
            if needs[entry] is ABSENT and entry in memo:
                row.made[entry] = memo[entry]
        row.needs = list(needs.items())

    def from_prior(self) -> Trace | None:
        self.growing = None
        return super().from_prior()

    def sample(self, dist: Distribution, options: Options | None) -> Value:
        """A hidden choice replays all since the last pause, which must then not be skipped."""
        while self.growing and self.growing[-1][0].k is _NO_CONTINUATION:
            self.growing.pop()
        self.growing, self.reuses_rows = None, False
        return super().sample(dist, options)

    def repays(self, function: Function) -> bool:
        return self.reuses_rows and self.credit.setdefault(function.__code__, PATIENCE) > 0

    def map(
        self, k: Continuation, a: Address, function: Function, arguments: list[Arguments]
    ) -> Any:
        """As `Calls.cps` does, but skipping the rows that it can."""
        run, count, credit, code = self.run, len(arguments), self.credit, function.__code__

        def step(i: int, done: Any) -> Any:
            growing, before = self.growing, None
            # After an effect, the way to a skipped choice could not be taken again.
            if growing is not None and run.effects == self.effects and not self.trail:
                if i < count and (old := self.known.get(a)):
                    if old.arguments is arguments or _are_alike(old.function, function):
                        start, (i, done) = i, self._skip(old, arguments, i, done)
                        credit[code] += REWARD * (i - start)
                credit[code] -= 1
                before = len(growing), len(run.reads), self.score
            if i == count:
                rows = unwound(done, count)
                run.read(run.serial, a)
                run.own_world().memo[a] = Mapped(function, arguments, rows)
                return k([row.result for row in rows])

            def then(result: Value, i: int = i, done: Any = done, ran: Any = self.ran) -> Any:
                row = Row()
                row.result, row.needs = result, None
                # A later proposal that starts inside this row sees only a part of it.
                if before and self.ran is ran and self.growing and run.effects == self.effects:
                    run.world.frozen = True
                    after = len(self.growing), len(run.reads), self.score
                    ran.append((row, before, after, run.world))
                return step(i + 1, (row, done))

            if len(args := arguments[i]) == 1 and ~i & 15:
                return function(then, a[i], args[0])
            return function, (then, a[i], *args)

        return step(0, None)

    def _skip(self, old: Mapped, arguments: list[Arguments], i: int, done: Any) -> tuple[int, Any]:
        """Does what each row from `i` on did before, for as long as that would happen again."""
        run, growing, most = self.run, self.growing, self.most
        memo, (_, given, rows) = run.world.memo, old
        for i in range(i, min(len(rows), len(arguments))):  # noqa: B020
            row = rows[i]
            if row.needs is None or not (given is arguments or _are_same(given[i], arguments[i])):
                return i, done
            for entry, value in row.needs:
                if memo.get(entry, ABSENT) is not value:
                    return i, done
            if len(growing) + len(row.choices) > most:
                return i, done
            growing += row.choices
            run.reads += row.needs
            self.score += row.score
            self.skips += 1
            if row.made:
                memo = run.own_world().memo
                memo.update(row.made)
            done = row, done
        return max(i, min(len(rows), len(arguments))), done
