"""A Markov chain that replays a recording, and asks the general path where a guard breaks.

It draws the same random numbers in the same order as `TraceChain`, and so takes the same steps,
unless a whole new execution is ruled out, where that stops drawing sooner.
"""

from functools import partial
from math import floor
from typing import Any

from pywebppl.runtime import costs
from pywebppl.runtime.distributions.base import Distribution, expect_distribution
from pywebppl.runtime.errors import Unstageable
from pywebppl.runtime.executors import Choices, Needs, Sink, Thinning
from pywebppl.runtime.general import mh
from pywebppl.runtime.general.chain import TraceChain
from pywebppl.runtime.general.purity import call_without_choices
from pywebppl.runtime.general.trace import Trace, TraceBuilder
from pywebppl.runtime.numeric.primitives import log
from pywebppl.runtime.recording.mh_graph import MHGraph, addresses_of, record
from pywebppl.runtime.recording.shapes import Shapes
from pywebppl.runtime.values.types import Value


class RecordedChain(TraceChain):
    """A chain whose state is the `values` of its choices. Its trace is made only when needed."""

    __slots__ = ("_trace", "shapes", "values")
    shapes: Shapes[Any]
    values: list[Value]
    _trace: Trace | None

    @property
    def trace(self) -> Trace:
        if self._trace is None:
            self._trace = self.builder.retrace(self.values, is_muted=True)
            assert self._trace, "a replayed state is not one of the model's"
        return self._trace

    @trace.setter
    def trace(self, trace: Trace) -> None:
        self._trace, self.values = trace, trace.values()

    def prepare(self) -> bool:
        """Records the first state. Gives whether the chain is then worth using."""
        raise NotImplementedError

    def is_fragile(self) -> bool:
        """Whether so many choices decide its shape that few graphs would be used twice."""
        return False

    def outcome(self) -> str:
        """For `--explain`."""
        return self.shapes.outcome()

    def go_to(self, values: list[Value]) -> None:
        self._trace, self.values = None, values

    def choices(self) -> Choices:
        return self.values[:].copy


class ReplayedChain(RecordedChain):
    """Single-site MH on recorded graphs. `graph` is the one that holds at the state, if any."""

    __slots__ = ("_result", "graph", "plain", "work")
    shapes: Shapes[MHGraph]
    stride = 256

    def __init__(
        self, builder: TraceBuilder, needs: Needs, trace: Trace, steps: int, work: float
    ) -> None:
        """For that many steps, where one plain execution is that much work."""
        super().__init__(builder, needs, trace)
        self.work, self.shapes = work, Shapes[MHGraph](builder.run, steps)
        self.graph: MHGraph | None = None
        self.plain: TraceChain | None = None
        self._result: tuple[Value, float] | None = None

    def prepare(self) -> bool:
        self._enter(self.trace)
        return self.graph is not None

    def is_fragile(self) -> bool:
        return self.graph is None or self.graph.fixed_sites > costs.FEW_FIXED_SITES

    def _learn(self, values: list[Value]) -> MHGraph | None:
        return self.shapes.learn(partial(self._record, values))

    def _record(self, values: list[Value]) -> MHGraph | None:
        """The first graph must show that replaying will pay, before anything is compiled."""
        if (graph := record(self.builder, values, self.work, self.shapes)) is None:
            return None
        if self.shapes.backend is None:
            self.work += costs.RECORDED_OPERATION * len(graph.m)
            mostly_misses = graph.fixed_sites > max(costs.FEW_FIXED_SITES, len(values) / 2)
            if self.work <= costs.REPLAYED_STEP or mostly_misses:
                return None
        graph.start(self.shapes)
        return graph

    def _enter(self, trace: Trace) -> None:
        """Goes to a state of the general path, and finds its graph."""
        self.trace, self.graph = trace, None
        if self.shapes.credit > 0.0:
            addresses = addresses_of(trace.choices)
            fitting = (g for g in self.shapes.known if g.is_possible and g.addresses == addresses)
            graph = next((g for g in fitting if g.load(self.values)), None)
            if graph := graph or ((graph := self._learn(self.values)) and graph.load(self.values)):
                self._adopt(graph, self.values)
                self._trace = trace

    def _adopt(self, graph: MHGraph, values: list[Value]) -> None:
        """Goes to the state that a graph has been loaded with."""
        self.go_to(values)
        self.graph, self._result = graph, None
        self.shapes.prefer(graph)
        graph.keep_all()

    def walk(self, first: int, last: int, thinning: Thinning, sink: Sink) -> None:
        """Goes back to the general path for good if so many steps miss that the rest do not pay."""
        shapes = self.shapes
        saved = costs.SAVED_BY_A_REPLAY * shapes.replays * (1.0 - costs.REPLAYED_STEP / self.work)
        if not self.plain and shapes.misses > max(saved, shapes.patience):
            self.plain = TraceChain(self.builder, self.needs, self.trace)
            self.plain.interval = self.interval
            self.graph, shapes.known, shapes.credit = None, [], 0.0
        if self.plain is None:
            return super().walk(first, last, thinning, sink)
        self.plain.trace, self.plain.moves = self.trace, self.moves
        self.plain.walk(first, last, thinning, sink)
        self.trace, self.moves = self.plain.trace, self.plain.moves
        shapes.misses += last - first

    def step(self, n: int) -> bool:
        builder = self.builder
        if self.graph is None:
            has_moved = super().step(n)
            self.shapes.count_miss(0.0)
            if has_moved:
                self._enter(self.trace)
            return has_moved
        has_moved = self._move(self.graph)
        if builder.met_impossible and self.interval and not n % self.interval:
            has_moved |= self._restart()
        return has_moved

    def _drift(self, kernel: Value, value: Value) -> Distribution:
        run = self.builder.run
        saved, run.barrier = run.barrier, 2**62
        try:
            proposal = call_without_choices(run, "a drift kernel", kernel, value)
        finally:
            run.barrier = saved
        return expect_distribution(proposal, "driftKernel")

    def _move(self, graph: MHGraph) -> bool:
        builder, values, noise = self.builder, self.values, self.builder.run.noise
        sites = graph.all_sites if self.needs.continuous else graph.discrete_sites
        if not sites:
            return False
        site = sites[floor(noise.uniform() * len(sites))]
        dist, kernel, old_prior = graph.about(site)
        drift = partial(self._drift, kernel) if kernel else None
        try:
            proposal = mh.propose(builder, dist, drift, values[site], old_prior)
        except Unstageable:  # the kernel needs the execution's own store
            self.shapes.obstacle, self.shapes.known = "a drift kernel reads or changes state", []
            self.graph, trace = None, self.trace
            self.trace = mh.move_at(builder, trace, site, 0, not self.needs.continuous)
            return self.trace is not trace
        if proposal is None:
            return False
        before, proposed = graph.scores(site), values[:]
        proposed[site] = proposal[0]
        after = graph if graph.change(site, proposal[0]) else self._other(graph, proposed)
        if after is None or not (after.is_live() or builder.allows_impossible):
            graph.settle(site, False)
            return self._decide_generally(site, proposal, proposed)
        self.shapes.count_replay()
        after.replay.write(site)
        is_accepted = False
        if after.is_live():
            (prior, likelihood), (old_prior, old_likelihood) = after.scores(site), before
            change = prior - old_prior + builder.power * (likelihood - old_likelihood)
            is_accepted = mh.accepts(builder, proposal[2] + change)
        else:
            builder.met_impossible = True
        graph.settle(site, is_accepted and after is graph)
        if is_accepted and after is graph:
            self.values, self._trace, self._result = proposed, None, None
        elif is_accepted:
            self._adopt(after, proposed)
        return is_accepted

    def _other(self, graph: MHGraph, values: list[Value]) -> MHGraph | None:
        """Another graph over the same choices that holds at these values."""
        for other in self.shapes.known:
            count = len(other.addresses if not other.is_possible else graph.addresses)
            if other is not graph and other.addresses == graph.addresses[:count]:
                if other.load(values):
                    return other
        return None

    def _decide_generally(self, site: int, proposal: mh.Proposal, proposed: list[Value]) -> bool:
        self.shapes.count_miss(float(self._trace is None))
        trace = self.trace
        moved = mh.decide(self.builder, trace, site, proposal, 0, not self.needs.continuous)
        if moved is trace:
            self._learn(proposed)
        else:
            self._enter(moved)
        return moved is not trace

    def _draw(self) -> tuple[MHGraph, list[Value]] | None:
        """An execution from the prior, if a graph holds there. Each graph, and then the general
        path, gets the same random numbers."""
        if self.graph is not None:
            noise = self.builder.run.noise
            state = noise.random.getstate()
            for other in self.shapes.known:
                if (values := other.draw(noise)) is not None:
                    other.replay.write(-1)
                    self.shapes.count_replay()
                    return other, values
                noise.random.setstate(state)
            self.graph.undo_all()
        return None

    def _restart(self) -> bool:
        """`mh.restart`."""
        builder, graph, random = self.builder, self.graph, self.builder.run.noise.random
        likelihood = self.log_likelihood()
        if graph is not None and (drawn := self._draw()):
            if drawn[0].is_live() and log(random.random()) < drawn[0].scores(0)[1] - likelihood:
                self._adopt(*drawn)
                return True
            graph.undo_all()
            return False
        self.shapes.count_miss(0.0)
        if proposed := mh.restart(builder, likelihood):
            self._enter(proposed)
        return proposed is not None

    def restart(self) -> None:
        drawn = self._draw()
        if drawn is None:
            super().restart()
        elif drawn[0].is_live():
            return self._adopt(*drawn)
        else:
            self.go_to(drawn[1])  # its trace meets the error
        self._enter(self.trace)

    def current(self) -> tuple[Value, float]:
        if self.graph is None:
            return super().current()
        self._result = self._result or self.graph.current()
        return self._result

    def log_likelihood(self) -> float:
        return super().log_likelihood() if self.graph is None else self.graph.scores(0)[1]

    def count_sites(self) -> int:
        if self.graph is None:
            return super().count_sites()
        return len(self.graph.all_sites if self.needs.continuous else self.graph.discrete_sites)
