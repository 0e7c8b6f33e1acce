"""The No-U-Turn sampler moves all continuous choices at once, with nothing to tune. During `burn`
it learns its step size and the posterior's scales. Finite choices are summed out where that is
cheap, and other discrete choices get MH steps."""

from math import inf
from typing import NamedTuple

from pywebppl.runtime.executors import Chain, Markov, Needs, Troubles
from pywebppl.runtime.inference.kernels import adaptation
from pywebppl.runtime.inference.kernels.tree import Metric, Subtrees, Tree
from pywebppl.runtime.native.density import LogDensity
from pywebppl.runtime.options import Option, Options, count, within
from pywebppl.runtime.run import Run
from pywebppl.runtime.values.types import Value

OPTIONS = {
    "targetAccept": Option(
        0.8, "the mean acceptance that the step size is tuned to", within(0.0, 0.9999, above=True)
    ),
    "maxDepth": Option(10, "a trajectory has at most 2 to this power steps", count(1)),
}
TYPICAL_LEAPFROGS = 20
DEEPEST, EARLY_DEPTH, EARLY_STEPS = 30, 6, 50  # before it knows the scales, long paths are wasted
OTHER_STARTS, START_RADIUS, CLIMB = 5, 2.0, 25


class Transition(NamedTuple):
    """How one transition went, under the names that ArviZ gives to a sampler's statistics."""

    diverging: bool
    energy: float
    tree_depth: int
    n_steps: int
    acceptance_rate: float
    step_size: float


class Tuned:
    """A tree over one density, with the step size and metric that its warm-up has given it."""

    def __init__(self, run: Run, chain: Chain, density: LogDensity, options: Options) -> None:
        self.density, self.backend, size = density, chain.backend, density.size
        self.target, self.most_depth = options["targetAccept"], min(options["maxDepth"], DEEPEST)

        def vectors(count: int = 1) -> list[float]:
            return [0.0] * (count * size)

        levels, scale = self.most_depth + 2, adaptation.first_scale(list(density.gradient))
        tree = Tree(
            density=density,
            noise=run.noise,
            metric=Metric(size=size, rank=0, scale=scale, directions=[], stretch=[]),
            subtrees=Subtrees(
                total=vectors(levels),
                first=vectors(levels),
                last=vectors(levels),
                point=vectors(levels),
                log_weight=[0.0] * levels,
            ),
            momentum=vectors(),
            force=vectors(),
            velocity=vectors(),
            far_position=vectors(),
            far_momentum=vectors(),
            far_force=vectors(),
        )
        self.tree = self.backend.link(tree)
        self.transition = self.backend.bound(Tree.transition, self.tree)
        self.step_size = adaptation.StepSize(0.25, self.target)
        self.positions: list[list[float]] = []
        self.gradients: list[list[float]] = []

    def warm_up(self, learns_shape: bool) -> None:
        """One transition, from which it learns."""
        is_early = len(self.positions) < EARLY_STEPS
        self.transition(
            self.step_size.now, min(self.most_depth, EARLY_DEPTH if is_early else DEEPEST)
        )
        self.step_size.learn(self.tree.acceptance)
        self.positions.append(list(self.density.position))
        self.gradients.append(list(self.density.gradient))
        if learns_shape and (half := len(self.positions) // 2) > 2:
            metric = self.tree.metric
            shape = adaptation.learn_shape(
                self.positions[half:], self.gradients[half:], list(metric.scale)
            )
            metric.scale, metric.directions, metric.stretch = shape
            metric.rank = len(shape.stretch)
            self.step_size = adaptation.StepSize(min(1.0, self.step_size.settled), self.target)

    def sample(self) -> Transition:
        tree, size = self.tree, self.step_size.settled
        self.transition(size, self.most_depth)
        return Transition(
            bool(tree.has_diverged), tree.energy, tree.depth, tree.leapfrogs, tree.acceptance, size
        )


class NoUTurn(Markov):
    """NUTS over an executor's chain.

    tuned: by the number of coordinates, which discrete choices may change.
    has_left: some step has changed a choice.
    sweep: the MH steps that follow each transition. It is fixed once the warm-up ends.
    transitions, divergences, saturated: counts since then; the last of those cut off at `maxDepth`.
    """

    stride = 16

    def __init__(self, run: Run, chain: Chain, options: Options, burn: int) -> None:
        super().__init__()
        self.run, self.chain, self.options, self.burn = run, chain, options, burn
        self.updates = adaptation.updates(burn)
        self.tuned: dict[int, Tuned] = {}
        self.has_left = False
        self.sweep, self.mh_steps = 1, 0
        self.transitions = self.divergences = self.saturated = 0
        self.latest = Transition(False, 0.0, 0, 0, 1.0, 0.0)

    def look_for_a_start(self) -> None:
        """A draw from a vague prior can be very far out, so it tries points near zero as well."""
        self.chain.is_warming_up = True
        if (density := self.chain.density()) is None:
            return
        backend, uniform = self.chain.backend, self.run.noise.uniform
        evaluate = backend.bound(LogDensity.evaluate, density)
        self._climb(density)
        best, highest = density.position[:], density.value if density.value < inf else -inf
        for _ in range(OTHER_STARTS):
            point = [START_RADIUS * (2.0 * uniform() - 1.0) for _ in range(density.size)]
            density.position[:] = backend.floats(point)
            evaluate()
            self._climb(density)
            if density.value > highest and abs(sum(density.gradient)) < inf:
                best, highest = density.position[:], density.value
        density.position[:] = best
        evaluate()
        self.chain.settle(True)

    def _climb(self, density: LogDensity) -> None:
        """A mixture has a mode for each way to label its classes, which no trajectory leaves. So
        its starts are compared once they have come near their modes."""
        if self.chain.count_summed() and abs(density.value + sum(density.gradient)) < inf:
            tuned = Tuned(self.run, self.chain, density, self.options)
            for _ in range(min(CLIMB, self.burn // OTHER_STARTS)):
                tuned.warm_up(False)

    def _transition(self, n: int) -> bool:
        if (density := self.chain.density()) is None:
            return False
        if (tuned := self.tuned.get(density.size)) is None:
            tuned = self.tuned[density.size] = Tuned(self.run, self.chain, density, self.options)
        start = density.position[:]
        if n <= self.burn:
            tuned.warm_up(n in self.updates)
        else:
            self.latest = tuned.sample()
            self.transitions += 1
            self.divergences += self.latest.diverging
            self.saturated += self.latest.tree_depth == tuned.most_depth
        return self.chain.settle(density.position != start)

    def step(self, n: int) -> bool:
        self.chain.is_warming_up = n <= self.burn
        before = None if self.has_left else self.chain.choices()
        has_moved = self._transition(n)
        if n <= self.burn or not self.mh_steps:
            self.sweep = max(1, self.chain.count_sites())
        for _ in range(self.sweep):
            self.mh_steps += 1
            has_moved |= self.chain.step(self.mh_steps)
        if has_moved and before:  # a restart may have landed where it was
            has_moved = self.has_left = self.chain.choices()() != before()
        return has_moved

    def current(self) -> tuple[Value, float]:
        return self.chain.current()

    def statistics(self) -> dict[str, float]:
        return self.latest._asdict()

    def troubles(self) -> Troubles:
        failure = self.chain.last_failure()
        return Troubles(self.transitions, self.divergences, self.saturated, failure)


def needs(name: str, options: Options) -> Needs:
    return Needs(continuous=False, gradients=TYPICAL_LEAPFROGS, tolerant=True, sums=True)


def make(run: Run, chain: Chain, options: Options, burn: int) -> NoUTurn:
    return NoUTurn(run, chain, options, burn)
