"""A Markov chain on a staged model."""

from array import array
from collections.abc import Callable, Sequence
from functools import cached_property

from pywebppl.runtime import costs
from pywebppl.runtime.executors import Chain, Choices, Needs, Sink, Thinning
from pywebppl.runtime.native.backend import choose_backend
from pywebppl.runtime.native.machine import Machine
from pywebppl.runtime.native.subset import ACCEPTED, FAULT, Floats
from pywebppl.runtime.numeric.primitives import Number
from pywebppl.runtime.staging.graph.nodes import OverBudget
from pywebppl.runtime.staging.programs.mh_loop import Metropolis
from pywebppl.runtime.staging.programs.sites import SiteLayout
from pywebppl.runtime.staging.sampled import ReplayOnGeneralPath, Sampled, staged_tries
from pywebppl.runtime.staging.tracing.draws import Choice
from pywebppl.runtime.staging.tracing.proposals import choose_to_sum, choose_with_drift
from pywebppl.runtime.staging.tracing.stage import Stage
from pywebppl.runtime.values.types import Value

NUMBERS = 1 << 18  # of draws, written between two returns to Python


class StagedChain(Chain):
    """The staged executor's `Chain`. Call `start` once any further lists are laid out.

    `watched` are nodes to keep up to date beside the model's results.
    """

    choose = staticmethod(choose_with_drift)

    def __init__(self, model: Sampled, needs: Needs, watched: Sequence[Number] = ()) -> None:
        super().__init__()
        self.model, self.needs = model, needs
        self.layout = layout = self._lay_out(watched)
        layout.plan_moves([i for i, choice in enumerate(model.choices) if self._is_movable(choice)])
        self.tries, self.step_cost = staged_tries(layout.whole_cost), layout.step_cost + 1.0
        self.results = list(map(layout.place, model.results))

    def _lay_out(self, watched: Sequence[Number]) -> SiteLayout:
        return SiteLayout(self.model, [*self.model.results, *watched])

    def _is_movable(self, choice: Choice) -> bool:
        needs = self.needs
        return choice.movable and (needs.continuous if choice.continuous else needs.discrete)

    def _shapes(self) -> list[str]:
        return list(self.layout.program.shapes)

    def start(self, operations: float, work: float) -> None:
        """For that many operations, in place of a general path that has the price `work`."""
        if operations * costs.NATIVE_OPERATION > work:
            raise OverBudget("most of the model's branches are seldom taken")
        program, on_machine = self.layout.program, self.layout.metropolis()
        self.backend = backend = choose_backend(self.model.staging.run, self._shapes(), operations)
        self.machine = machine = program.machine(backend)
        self.run_steps = backend.bound(Machine.run, machine)
        self.run_steps(self.layout.constants)
        machine.old[:] = machine.m
        self.loop = backend.link(on_machine(machine))
        self.stride = min(
            max(1, NUMBERS // (2 + len(self.results))), backend.stride(self.step_cost)
        )

    @cached_property
    def _walk(self) -> Callable[..., int]:
        self.out = self.backend.zeros(self.stride * (2 + len(self.results)))
        return self.backend.bound(Metropolis.walk, self.loop, self.out)

    @cached_property
    def _step(self) -> Callable[[int], int]:
        return self.backend.bound(Metropolis.step, self.loop)

    @cached_property
    def recount(self) -> Callable[[], int]:
        return self.backend.bound(Metropolis.recount, self.loop)

    def restore(self, memory: Floats) -> None:
        """Takes a copy of the machine's memory, or of as much of it as has the leaves."""
        m = self.machine.m
        m[: len(memory)] = memory
        if len(memory) < len(m):
            self.run_steps(self.layout.recompute)
        self.machine.old[:] = m

    def load(self, memory: Floats) -> None:
        """Goes to the state that `restore` finds."""
        self.restore(memory)
        self.recount()

    def fault(self) -> ReplayOnGeneralPath:
        return self.model.failure(lambda node: self.machine.m[self.layout.place(node)])

    def _checked(self, outcome: int) -> int:
        if outcome == FAULT:
            raise self.fault()
        return outcome

    def search(self, most: float) -> int:
        tries = int(min(most, self.backend.stride(self.layout.whole_cost)))
        outcome = self.backend.bound(Metropolis.search, self.loop)(tries)
        return 0 if self._checked(outcome) == ACCEPTED else tries

    def step(self, n: int) -> bool:
        return self._checked(self._step(n)) == ACCEPTED

    def walk(self, first: int, last: int, thinning: Thinning, sink: Sink) -> None:
        width, moves = 2 + len(self.results), self.loop.moves
        for start in range(first, last, self.stride):
            if end := self._checked(self._walk(start, min(last, start + self.stride), *thinning)):
                counts, scores, *columns = [self.out[i:end:width] for i in range(width)]
                values = self.model.values(columns, len(counts))
                sink.extend(values, list(scores), list(map(int, counts)))
        self.moves += self.loop.moves - moves

    def current(self) -> tuple[Value, float]:
        m = self.machine.m
        return self.model.values([[m[place]] for place in self.results], 1)[0], self.loop.score

    def has_met_impossible(self) -> bool:
        return bool(self.loop.met_impossible)

    def count_repeats(self) -> int:
        return self.loop.repeats

    def count_sites(self) -> int:
        return int(self.loop.live)

    @cached_property
    def _witnesses(self) -> list[int]:
        return list(map(self.layout.place, self.model.witnesses()))

    def choices(self) -> Choices:
        model, numbers = self.model, array("d", map(self.machine.m.__getitem__, self._witnesses))
        return lambda: model.choices_given(list(numbers))


def chain_type(needs: Needs) -> type[StagedChain]:
    if not needs.gradients:
        return StagedChain
    from pywebppl.runtime.staging.executors.gradient_chain import GradientChain

    return GradientChain


def staged_chain(
    staging: Stage, model: Value, needs: Needs, steps: int, tries: int, work: float
) -> StagedChain:
    """For that many steps, and tries for a first state. `work` is the general path's price."""
    kind = chain_type(needs)
    sampled = Sampled(staging, model, choose_to_sum if needs.sums else kind.choose)
    staging.graph.budget += costs.LAYOUT_SHARE * work
    chain = kind(sampled, needs)
    chain.start(steps * chain.step_cost + tries * chain.layout.whole_cost, work)
    return chain
