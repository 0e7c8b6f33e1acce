"""The particles of SMC on the general path: paused executions, or traces that can be moved."""

from collections.abc import Iterator
from math import inf
from typing import Any

from pywebppl.runtime.compiled.watch import prefetch
from pywebppl.runtime.executors import Needs, Sink
from pywebppl.runtime.general.chain import TraceChain
from pywebppl.runtime.general.particles import ParticleFilter, Round
from pywebppl.runtime.numeric.primitives import Number

BATCH = 32  # particles


class Paused:
    """A `Population` of paused executions. `paid` counts the factors that have been weighed."""

    __slots__ = ("builder", "paid", "particles")

    def __init__(self, builder: ParticleFilter, size: int) -> None:
        self.builder, self.particles, self.paid = builder, [builder.newborn] * size, 0.0

    def extend(self) -> list[Number] | None:
        if self.paid == inf:
            return None
        this_round = Round(self.paid)
        self.particles.reverse()
        while self.particles:
            self._extend_batch(this_round)
            self.builder.run.give_way()
        self.particles, self.paid = this_round.particles, this_round.reached
        return this_round.weights()

    def _extend_batch(self, this_round: Round) -> None:
        """Lets go of each particle at once, so that the next can have its memory."""
        builder, waiting = self.builder, self.particles
        prefetch(waiting[-BATCH:])
        for _ in range(min(BATCH, len(waiting))):
            old = waiting.pop()
            this_round.add(old, builder.extend(old) if builder.is_due(old, self.paid) else old)

    def select(self, chosen: Any) -> None:
        self.particles = [self.particles[i] for i in chosen.tolist()]

    def collect(self, sink: Sink) -> None:
        for end, prior, _ in self.particles:
            sink.add(self.builder.result(end), prior + end.score)


class Traces:
    """A `MovablePopulation` of traces.

    fixed: for each, how many first choices lie before its proposal boundary.
    may_search: a lone particle that is moved is just a Markov chain, and may look for its start.
    has_searched: it did, so its weights say nothing of the evidence.
    """

    __slots__ = (
        "builder", "chain", "fixed", "has_searched", "is_guided", "may_search", "round", "traces",
    )  # fmt: skip

    def __init__(self, builder: ParticleFilter, size: int, needs: Needs, is_moved: bool) -> None:
        self.builder, self.chain = builder, TraceChain(builder, needs)
        self.traces: list[Any] = [None] * size
        self.fixed, self.round, self.is_guided = [0] * size, 0, builder.guided
        self.may_search, self.has_searched = size == 1 and is_moved, False

    def is_unfinished(self) -> bool:
        return not self.round or any([trace.end.factors == self.round for trace in self.traces])

    def extend(self) -> list[Number] | None:
        builder, traces, weights = self.builder, self.traces, [0.0] * len(self.traces)
        if not self.is_unfinished():
            builder.factor_limit, self.fixed = None, [0] * len(traces)
            return None
        builder.factor_limit = self.round = self.round + 1
        builder.guided = self.is_guided
        for i, trace in enumerate(traces):
            if trace is None or trace.end.factors == self.round - 1:
                builder.boundary = self.fixed[i]
                traces[i], weights[i] = builder.extend_trace(trace)
                self.fixed[i] = builder.boundary
        if self.may_search and weights[0] == -inf:
            traces[0], weights[0], self.has_searched = (
                TraceChain(builder, Needs()).first_trace(None),
                0.0,
                True,
            )
        builder.guided = False  # a move draws from the priors
        return weights

    def select(self, chosen: Any) -> None:
        positions = chosen.tolist()
        self.traces = [self.traces[i] for i in positions]
        self.fixed = [self.fixed[i] for i in positions]

    def visit(self) -> Iterator[None]:
        for i, trace in enumerate(self.traces):
            self.chain.trace, self.chain.fixed = trace, self.fixed[i]
            yield
            self.traces[i] = self.chain.trace

    def collect(self, sink: Sink) -> None:
        for _ in self.visit():
            sink.add(*self.chain.current())
