"""A Markov chain on a staged model, for the kernels that follow a gradient."""

from collections.abc import Sequence
from functools import reduce
from math import inf, isnan, nan

from pywebppl.runtime.errors import Unstageable
from pywebppl.runtime.executors import Needs
from pywebppl.runtime.native.density import DensityGraph, LogDensity
from pywebppl.runtime.native.machine import Machine
from pywebppl.runtime.native.subset import ACCEPTED, Floats, Integers, Record
from pywebppl.runtime.numeric.primitives import Number, add, where
from pywebppl.runtime.staging.executors.chain import StagedChain
from pywebppl.runtime.staging.executors.target import Target
from pywebppl.runtime.staging.graph.nodes import ancestors, as_node
from pywebppl.runtime.staging.programs.backward_loop import Backward, backward
from pywebppl.runtime.staging.programs.mh_loop import Metropolis
from pywebppl.runtime.staging.programs.program import Program
from pywebppl.runtime.staging.programs.sites import SiteLayout
from pywebppl.runtime.staging.sampled import Sampled
from pywebppl.runtime.staging.tracing.draws import Choice
from pywebppl.runtime.staging.tracing.proposals import choose_unconstrained
from pywebppl.runtime.values.types import Value

FREE, HELD = 2, 4  # as dependences in the density's program
VALUES_A_PROPOSAL = 4  # a choice with many values gets an MH step for each few of them


class Copier(Record):
    """Copies numbers between the `here` places of one array and the `there` places of another."""

    count: int
    here: Integers
    there: Integers

    def send(self, source: Floats, target: Floats) -> int:
        for i in range(self.count):
            target[self.there[i]] = source[self.here[i]]
        return 0

    def fetch(self, target: Floats, source: Floats) -> int:
        for i in range(self.count):
            target[self.here[i]] = source[self.there[i]]
        return 0


def _refuse_what_mixes_badly(model: Sampled) -> None:
    """A discrete move keeps the unconstrained numbers. If it changes a choice's bounds, that choice
    jumps, and sharp data then forbid every such move. The general path keeps the value instead."""
    discrete = {leaf for c in model.choices if not c.continuous for leaf in c.leaves}
    ends = [as_node(end) for c in model.choices if c.continuous for end in c.dist.bounds() or ()]
    if discrete and not discrete.isdisjoint(ancestors(ends)):
        raise Unstageable("a discrete choice decides the bounds of a continuous one")


class GradientChain(StagedChain):
    """A `StagedChain` whose continuous choices are unconstrained, so that it has a `density`.

    Its state is always a complete execution. The density has a machine of its own, and may sum
    finite choices out; each trajectory then ends by drawing them again, given all the others. That
    makes it a partially collapsed Gibbs sampler (van Dyk and Park, 2008).
    """

    choose = staticmethod(choose_unconstrained)

    def __init__(self, model: Sampled, needs: Needs, watched: Sequence[Number] = ()) -> None:
        _refuse_what_mixes_badly(model)
        self.target = target = Target(model, needs.sums)
        super().__init__(model, needs, watched)
        roots = [target.value, *target.slopes, *[each.table for each in target.conditionals]]
        self.program = program = Program(model.graph, [target.free, target.held], roots)
        self.places = {root: program.memory.place(root) for root in roots}
        moving = [block for mask, block in program.blocks if mask & FREE]
        self.moving = program.steps(moving)
        self.fixed = program.steps([block for mask, block in program.blocks if mask == HELD])
        self.constants = program.steps([block for mask, block in program.blocks if not mask])
        sizes = [model.choices[site].leaves[0].size for site in self.layout.movable]
        mean_size = sum(sizes) // len(sizes) if needs.sums and sizes else 0
        self.proposals = max(1, mean_size // VALUES_A_PROPOSAL)
        self.step_cost *= self.proposals * (max(1, len(sizes)) if needs.sums else 1)
        self.step_cost += (needs.gradients + 1) * (sum(map(program.costs.__getitem__, moving)) + 30)
        self.step_cost += self.layout.whole_cost
        self.is_evaluated = self.may_be_wrong = self.was_drawn = False

    def _lay_out(self, watched: Sequence[Number]) -> SiteLayout:
        model, choices = self.model, self.model.choices
        pairs = zip(choices, model.guards, strict=True)
        jacobian = reduce(add, [where(guard, as_node(c.jacobian), 0.0) for c, guard in pairs], 0.0)
        layout = SiteLayout(model, watched, [jacobian, *model.results], self.target.spare)
        moving = sum([2 << i for i, choice in enumerate(choices) if choice.continuous])
        if any([layout.program.dependence(guard) & moving for guard in model.guards]):
            raise Unstageable("a continuous choice decides which other choices are made")
        self.jacobian = layout.place(jacobian)
        self.shown = layout.program.steps(layout.program.on_demand)
        return layout

    def _is_movable(self, choice: Choice) -> bool:
        return super()._is_movable(choice) and choice.leaves[0] not in self.target.summed

    def _shapes(self) -> list[str]:
        return [*super()._shapes(), *self.program.shapes]

    def start(self, operations: float, work: float) -> None:
        super().start(operations, inf if self.target.summed else work)  # no other path sums
        backend, target, state = self.backend, self.target, self.machine.m
        place, state_place = self.program.memory.place, self.layout.place
        machine = self.program.machine(backend)
        self._numbers = machine.m
        self._run_density = backend.bound(Machine.run, machine)
        self._run_density(self.constants)
        size = len(target.free)
        graph = DensityGraph(
            machine=machine,
            steps=self.moving,
            value=self.places[target.value],
            position=list(map(place, target.free)),
            gradient=list(map(self.places.__getitem__, target.slopes)),
        )
        self.log_density = density = backend.link(
            LogDensity(
                size=size,
                position=[0.0] * size,
                gradient=[0.0] * size,
                graph=graph,
                has_graph=1,
                elsewhere=self._fail,
            )
        )

        def copier(leaves: Sequence[Number], there: Sequence[int]) -> Copier:
            here = list(map(state_place, leaves))
            return backend.link(Copier(count=len(here), here=here, there=list(there)))

        free = copier(target.free, range(size))
        held = copier(target.held, list(map(place, target.held)))
        self._send_position = backend.bound(Copier.send, free, state, density.position)
        self._fetch_position = backend.bound(Copier.fetch, free, state, density.position)
        self._send_held = backend.bound(Copier.send, held, state, machine.m)
        self._evaluate = backend.bound(LogDensity.evaluate, density)
        self._weigh = backend.bound(Metropolis.weigh, self.loop)
        if target.summed:
            tables = backend.link(backward(machine, target.conditionals, place, state_place))
            self._draw_back = backend.bound(Backward.draw, tables, state)
            self._go_to_suspect = backend.bound(Backward.go_to_suspect, tables, state)

    def load(self, memory: Floats) -> None:
        super().load(memory)
        self.is_evaluated = False

    def _keep(self, steps: int) -> bool:
        """Makes the leaves as they have been written the state, unless that fails a check that the
        density has left out."""
        self.run_steps(steps)
        self.recount()
        if isnan(self.loop.score):
            if not self.is_warming_up:
                self._checked(self._weigh(self.layout.all_terms, 0))
            self.load(self.machine.old)
            return False
        self.machine.old[:] = self.machine.m
        return True

    def _check_for_error(self) -> None:
        """Follows the leaves as they have been written, in program order, and then forgets them."""
        self.run_steps(self.layout.recompute)
        self._checked(self._weigh(self.layout.all_terms, 0))
        self.machine.m[:] = self.machine.old

    def _fail(self) -> int:
        """The density is NaN, which an earlier impossible term may excuse."""
        if self.needs.tolerant:
            self.log_density.value = nan
        else:
            self._fetch_position()
            self._check_for_error()
            self.log_density.value = -inf
        return ACCEPTED

    def step(self, n: int) -> bool:
        if self.may_be_wrong and not self.is_warming_up:
            self.may_be_wrong = False
            if self._go_to_suspect():
                self._check_for_error()
        has_moved, self.was_drawn = self.was_drawn, False
        if self.loop.live or self.loop.met_impossible:
            for i in range(self.proposals):
                if super().step(n * self.proposals + i):
                    has_moved, self.is_evaluated = True, False
        return has_moved

    def density(self) -> LogDensity | None:
        if not self.is_evaluated:
            if self.target.spare:
                self._keep(self.layout.refresh)
            self._send_held()
            self._run_density(self.fixed)
            self._send_position()
            self._evaluate()
            self.is_evaluated = True
        if self.target.free:
            return self.log_density
        self.was_drawn = self.settle(False)
        return None

    def count_summed(self) -> int:
        return len(self.target.summed)

    def is_density_marginal(self) -> bool:
        return not self.layout.movable

    def settle(self, has_moved: bool) -> bool:
        self.loop.met_impossible |= self._numbers[self.places[self.target.value]] == -inf
        if has_moved:
            self._fetch_position()
        if self.target.summed:
            if not has_moved:
                self._evaluate()  # the tables are those of the end of a trajectory
            if self.log_density.value > -inf:
                has_moved |= bool(self._draw_back())
                self.may_be_wrong = True
        return has_moved and self._keep(self.layout.recompute)

    def current(self) -> tuple[Value, float]:
        self.run_steps(self.shown)
        value, score = super().current()
        return value, score - self.machine.m[self.jacobian]
