"""A Markov chain whose state is a trace."""

from typing import TYPE_CHECKING

from pywebppl.runtime.executors import Chain, Choices, Needs, restart_interval
from pywebppl.runtime.general import mh
from pywebppl.runtime.general.evidence import find_a_start, general_tries
from pywebppl.runtime.general.trace import Trace, TraceBuilder
from pywebppl.runtime.values.types import Value

if TYPE_CHECKING:
    from pywebppl.runtime.general.density import TraceDensity
    from pywebppl.runtime.native.density import LogDensity


class TraceChain(Chain):
    """The general executor's `Chain`.

    fixed: how many first choices it leaves alone.
    interval: the steps between two whole new executions; 0 for never.
    """

    __slots__ = (
        "backend", "builder", "fixed", "interval", "needs", "trace", "trace_density", "tries",
    )  # fmt: skip

    def __init__(self, builder: TraceBuilder, needs: Needs, trace: Trace | None = None) -> None:
        super().__init__()
        self.builder, self.needs, self.tries = builder, needs, general_tries()
        self.fixed = self.interval = 0
        self.trace_density: TraceDensity | None = None
        if trace is not None:
            self.start_from(trace)

    def start_from(self, trace: Trace) -> None:
        self.trace, self.interval = trace, restart_interval(len(trace.choices))

    def search(self, most: float) -> int:
        if self.interval:
            return 0
        trace, tries = self.builder.search(most)
        if trace is None:
            return tries
        self.start_from(trace)
        return 0

    def first_trace(self, most_tries: float | None) -> Trace:
        builder = self.builder
        find_a_start(self, builder.run, builder.model, builder.origin.world, most_tries)
        return self.trace

    def step(self, n: int) -> bool:
        """A trajectory cannot cross to where the choices are others. Once one has met such a
        border, a step may change any choice, so that the chain still reaches everything."""
        builder, moved = self.builder, (trace := self.trace)
        if self.needs.discrete or builder.reshaped:
            moved = mh.move(builder, trace, self.fixed, not self.moves_continuous())
        if builder.met_impossible and self.interval and not n % self.interval:
            moved = mh.restart(builder, moved.end.score) or moved
        self.trace = moved
        return moved is not trace

    def moves_continuous(self) -> bool:
        return self.needs.continuous or self.builder.reshaped

    def current(self) -> tuple[Value, float]:
        return self.builder.result(self.trace.end), self.trace.score()

    def has_met_impossible(self) -> bool:
        return self.builder.met_impossible

    def count_repeats(self) -> int:
        return self.builder.repeats

    def count_sites(self) -> int:
        if self.moves_continuous():
            return len(self.trace.choices) - self.fixed
        return len(mh.discrete_sites(self.trace.choices, self.fixed)) if self.needs.discrete else 0

    def choices(self) -> Choices:
        return self.trace.values().copy

    def log_likelihood(self) -> float:
        """The sum of the state's factors."""
        score: float = self.trace.end.score
        return score

    def restart(self) -> None:
        """Goes to a new execution from the prior, in a model that has no impossible one."""
        trace = self.builder.from_prior()
        assert trace
        self.trace = trace

    def density(self) -> "LogDensity | None":
        if self.trace_density is None:
            from pywebppl.runtime.general.density import TraceDensity
            from pywebppl.runtime.native.backend import Backend

            self.backend = Backend(self.builder.run)
            self.trace_density = TraceDensity(self.builder, self.backend, self)
        return self.trace_density.at(self.trace, self.fixed)

    def settle(self, has_moved: bool) -> bool:
        assert self.trace_density
        moved = self.trace_density.arrive() if has_moved else None
        if moved is not None:
            self.trace = moved
        return moved is not None

    def last_failure(self) -> str | None:
        return self.trace_density.failure if self.trace_density else None
