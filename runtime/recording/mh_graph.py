"""A recorded execution as MH needs it: a change of one choice redoes only what that reaches."""

from collections.abc import Callable
from math import inf, isclose

from pywebppl.runtime.addresses import Address
from pywebppl.runtime.distributions.base import Distribution
from pywebppl.runtime.errors import Unstageable
from pywebppl.runtime.general.density import Reshaped, Site
from pywebppl.runtime.general.trace import Choice, TraceBuilder
from pywebppl.runtime.native.subset import Floats
from pywebppl.runtime.numeric.noise import Noise
from pywebppl.runtime.numeric.recorded import add_up
from pywebppl.runtime.recording.execution import RecordedRun, is_same, numbers_of
from pywebppl.runtime.recording.layout import Run
from pywebppl.runtime.recording.replay import Replay
from pywebppl.runtime.recording.shapes import Shapes
from pywebppl.runtime.recording.templates import template_of
from pywebppl.runtime.values.types import Value


def addresses_of(choices: list[Choice]) -> list[tuple[Address, type]]:
    """With each one's family of distributions, since MH keeps a value only within a family."""
    return [(state.address, type(state.dist)) for state, _, _ in choices]


class _Site:
    """A choice of the graph.

    places: its inputs in memory. If it has none, the graph holds only while its value is `held`.
    about: gives its distribution and drift kernel. prior: the place of its log probability.
    update: the steps that follow a change of it.
    draw: the steps that can be taken once it and all earlier choices are known; 0 for none.
    """

    __slots__ = ("about", "draw", "held", "places", "prior", "update")

    def __init__(
        self,
        places: list[int],
        held: Value,
        about: Callable[[], list[Value]],
        prior: int,
        update: int,
        draw: int,
    ) -> None:
        self.places, self.held, self.about = places, held, about
        self.prior, self.update, self.draw = prior, update, draw


class MHGraph:
    """The graph of one way that an execution goes.

    addresses: of its choices. is_possible: it gets to its end, and is not ruled out on the way.
    fixed_sites: how many of its choices it holds to one value, so that any change breaks a guard.
    """

    __slots__ = (
        "addresses", "all_sites", "discrete_sites", "fixed_sites", "is_possible", "likelihood", "m",
        "prior", "replay", "result", "sites", "step_cost",
    )  # fmt: skip

    def __init__(
        self,
        recorded: RecordedRun,
        addresses: list[tuple[Address, type]],
        shapes: "Shapes[MHGraph]",
    ) -> None:
        choices, result = recorded.choices, recorded.result
        self.addresses, self.is_possible = addresses, result is not None
        self.all_sites = list(range(len(choices)))
        self.discrete_sites = [i for i, choice in enumerate(choices) if not choice.dist.continuous]
        totals = add_up(recorded.priors), add_up(recorded.likelihoods)
        abouts = [template_of([choice.dist, choice.drift_kernel]) for choice in choices]
        guards = recorded.recording.guards
        pinned = {serial for serial, guard in guards.items() if guard.low == guard.high}
        self.fixed_sites = sum([{x.serial for x in c.inputs} <= pinned for c in choices])
        roots = [*totals, *recorded.priors, *[x for about in abouts for x in about.leaves]]
        sites = [choice.inputs for choice in choices]
        results, times = [result] if result else [], shapes.evaluations / len(sites)
        self.replay = replay = Replay(recorded.recording, sites, roots, results, times)
        layout = replay.layout
        reached: list[list[Run]] = [[] for _ in range(layout.groups)]
        last_reached: list[list[Run]] = [[] for _ in range(layout.groups)]
        for run in replay.runs:
            mask = run.dependence >> 1
            last_reached[mask.bit_length() - 1].append(run)
            while mask:
                reached[(mask & -mask).bit_length() - 1].append(run)
                mask &= mask - 1
        updates, draws = list(map(layout.steps, reached)), list(map(layout.steps, last_reached))
        self.sites = []
        for i, (choice, group) in enumerate(zip(choices, layout.group_of, strict=True)):
            is_needed = layout.group_of[i + 1 : i + 2] != [group] or abouts[i + 1].leaves
            self.sites.append(
                _Site(
                    list(map(layout.place, choice.inputs)),
                    recorded.sites[i].value,
                    replay.reader(abouts[i]),
                    layout.place(recorded.priors[i]),
                    updates[group],
                    draws[group] if is_needed else 0,
                )
            )
        self.prior, self.likelihood = map(layout.place, totals)
        self.result = replay.reader(result) if result else lambda: None
        self.step_cost = sum([run.cost for runs in reached for run in runs]) / max(1, len(reached))
        self.m: Floats = layout.cells

    def start(self, shapes: "Shapes[MHGraph]") -> None:
        """Compiles it, if that pays. Until then it can only be looked at."""
        self.replay.start(lambda texts, _: shapes.choose_backend(texts, self.step_cost))
        self.m = self.replay.m

    def about(self, site: int) -> tuple[Distribution, Value, float]:
        """A choice's distribution, its drift kernel and its log probability."""
        dist, kernel = self.sites[site].about()
        return dist, kernel, self.m[self.sites[site].prior]

    def scores(self, site: int) -> tuple[float, float]:
        """The log probability of all choices but one, and the sum of the factors."""
        return self.m[self.prior] - self.m[self.sites[site].prior], self.m[self.likelihood]

    def is_live(self) -> bool:
        return self.is_possible and self.m[self.likelihood] > -inf

    def _put(self, site: _Site, value: Value) -> bool:
        if not site.places:
            return is_same(value, site.held)
        if type(value) is float and type(site.held) is float:
            self.m[site.places[0]] = value
            return True
        if getattr(value, "dims", None) != getattr(site.held, "dims", ()):
            return False
        for place, number in zip(site.places, numbers_of(value) or (), strict=True):
            self.m[place] = number
        return True

    def _is_decided(self) -> bool:
        return self.m[self.prior] < inf and self.replay.is_decided(self.m[self.likelihood])

    def change(self, site: int, value: Value) -> bool:
        """Whether it holds with one choice changed. Either way, `settle` must follow."""
        changed = self.sites[site]
        holds = self._put(changed, value) and not self.replay.run(changed.update)
        return holds and self._is_decided()

    def settle(self, site: int, keep: bool) -> None:
        replay, changed = self.replay, self.sites[site]
        source, target = (replay.m, replay.old) if keep else (replay.old, replay.m)
        for place in changed.places:
            target[place] = source[place]
        replay.settle(changed.update, keep)

    def load(self, values: list[Value]) -> "MHGraph | None":
        """Itself, if it holds at these values."""
        holds = all(map(self._put, self.sites, values))
        return (
            self
            if holds and not self.replay.run(self.replay.everything) and self._is_decided()
            else None
        )

    def draw(self, noise: Noise) -> list[Value] | None:
        """Draws each choice from its prior. Gives their values, if it holds there."""
        values = []
        for site in self.sites:
            values.append(site.about()[0].draw(noise))
            if not self._put(site, values[-1]) or (site.draw and self.replay.run(site.draw)):
                return None
        return values if self._is_decided() else None

    def keep_all(self) -> None:
        self.replay.old[:] = self.m

    def undo_all(self) -> None:
        self.m[:] = self.replay.old

    def current(self) -> tuple[Value, float]:
        self.replay.work_out_results()
        return self.result(), self.m[self.prior] + self.m[self.likelihood]


def record(
    builder: TraceBuilder, values: list[Value], work: float, shapes: Shapes[MHGraph]
) -> MHGraph | None:
    """The graph of the execution with these choices, or with as many as it makes before it is
    ruled out. None if they do not fit the model."""
    choices, end = builder.follow_muted(values)
    if not choices or (end and (end.dist is not None or len(choices) < len(values))):
        return None
    sites = [Site(state.dist, value, None) for state, value, _ in choices]
    recorded = RecordedRun(builder, sites, [], work)
    try:
        recorded.record()
    except Reshaped:
        return None
    if end is not None:
        recorded.check(builder.result(end))
    graph = MHGraph(recorded, addresses_of(choices), shapes)
    score = graph.m[graph.likelihood] if graph.is_possible else -inf
    if not isclose(score, end.score if end else -inf, rel_tol=1e-6, abs_tol=1e-6):
        raise Unstageable("it does not give the same score twice")
    return graph
