"""The few graphs of one inference, and whether another is worth recording."""

from collections.abc import Callable
from typing import Generic, TypeVar

from pywebppl.runtime import costs
from pywebppl.runtime.native.backend import Backend, choose_backend
from pywebppl.runtime.recording.execution import Unrecordable, recording_or_reason
from pywebppl.runtime.run import Run

Shape = TypeVar("Shape")


class Shapes(Generic[Shape]):
    """One graph for each way that an execution has gone, the latest used first.

    credit: in executions of the general path, what replaying has saved less what recording has
        cost. It also grows slowly by itself, so a model whose shape keeps changing loses little.
    evaluations: how many the whole inference is expected to need.
    patience: how many misses it takes to show that the graphs do not serve.
    obstacle: why the model cannot be recorded, once that is known.
    """

    __slots__ = (
        "backend", "beside", "credit", "evaluations", "known", "misses", "obstacle", "patience",
        "replays", "run",
    )  # fmt: skip

    def __init__(self, run: Run, evaluations: float, beside: float = 0.0) -> None:
        """`beside` are the operations of the kernel that go with each evaluation."""
        self.run, self.evaluations, self.beside = run, evaluations, beside
        self.known: list[Shape] = []
        self.credit = costs.RECORDING + min(costs.FIRST_CREDIT, costs.RECORDING_SHARE * evaluations)
        self.patience = max(costs.MANY_EVALUATIONS, costs.MISSES_SHARE * evaluations)
        self.obstacle: str | None = None
        self.backend: Backend | None = None
        self.replays = self.misses = 0

    def choose_backend(self, texts: list[str], operations: float) -> Backend:
        if self.backend is None:
            total = self.evaluations * (operations + self.beside)
            self.backend = choose_backend(self.run, texts, total, vectors=True)
        return self.backend

    def count_replay(self, times: int = 1) -> None:
        self.replays += times
        self.credit += times * costs.SAVED_BY_A_REPLAY

    def count_miss(self, cost: float) -> None:
        """For a step of the general path, which cost that much more for having a graph."""
        self.misses += 1
        self.credit += costs.RECORDING_SHARE - cost

    def prefer(self, shape: Shape) -> None:
        self.known = [shape, *[other for other in self.known if other is not shape]]
        del self.known[costs.MOST_SHAPES :]

    def learn(self, record: Callable[[], Shape | None]) -> Shape | None:
        if self.obstacle or self.credit < costs.RECORDING:
            return None
        self.credit -= costs.RECORDING
        state = self.run.noise.random.getstate()
        try:
            shape = recording_or_reason(record)
        except Unrecordable as reason:
            self.run.noise.random.setstate(state)  # it may have called `Math.random`
            self.obstacle = str(reason)
            return None
        if shape is not None:
            self.known.insert(min(1, len(self.known)), shape)
            del self.known[costs.MOST_SHAPES :]
        return shape

    def outcome(self) -> str:
        """For `--explain`."""
        if self.misses <= (self.replays + self.misses) // 100:
            return "recorded"
        share = self.misses / (self.replays + self.misses)
        why = self.obstacle or "its choices change what it does"
        return f"recorded, with {share:.0%} of the steps on the general path ({why})"
