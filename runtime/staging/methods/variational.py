"""A staged estimator of the evidence lower bound. Its formula is that of `estimators.elbo`."""

from collections.abc import Callable
from functools import cached_property
from itertools import accumulate, count
from math import inf, nan
from typing import Any

from pywebppl.runtime.errors import Unstageable
from pywebppl.runtime.inference.options import Options
from pywebppl.runtime.inference.parameters import Gradients
from pywebppl.runtime.inference.paths import report_progress
from pywebppl.runtime.inference.training import Progress, is_plain
from pywebppl.runtime.numeric.primitives import Number, Primitive, add, equal, scale, where
from pywebppl.runtime.numeric.steps import FAULT, run_steps
from pywebppl.runtime.staging.graph.gradients import gradient
from pywebppl.runtime.staging.graph.nodes import Node, as_node
from pywebppl.runtime.staging.kernels import ascent
from pywebppl.runtime.staging.kernels.machine import Machine
from pywebppl.runtime.staging.kernels.program import Program
from pywebppl.runtime.staging.tracing.calls import call
from pywebppl.runtime.staging.tracing.draws import Choice, GraphNoise, draw
from pywebppl.runtime.staging.tracing.guides import Guides
from pywebppl.runtime.staging.tracing.picks import Pick
from pywebppl.runtime.staging.tracing.scores import score
from pywebppl.runtime.staging.tracing.stage import Stage
from pywebppl.runtime.values.convert import truthy
from pywebppl.runtime.values.tensor import Tensor
from pywebppl.runtime.values.types import Value

_DETACH = Primitive("detach", float, "positive", code="{0}")  # the same number, with no gradient


def _detached(value: Number) -> Number:
    return value if type(value) is not Node or value.boolean else _DETACH.on_anything(value)


class Objective:
    """`value` is one estimate, and `surrogate` has its gradient. Each choice that is not
    reparameterised has a leaf in `baselines`, and its reward and guard in `rewards`."""

    def __init__(self, staging: Stage, model: Value, averaging: bool) -> None:
        self.staging, graph, scope = staging, staging.graph, staging.scope
        self.guides = Guides(
            staging, lambda t: Tensor(t.dims, [graph.leaf() for _ in range(t.size)]), True
        )
        scope.choose = self._choose
        call(model)
        staging.finish_tracing()
        self.guides.finish()
        totals = list(accumulate(scope.resolved(), add, initial=0.0))
        self.value = self.surrogate = totals[-1]
        self.baselines: list[Node] = []
        self.rewards: list[Number] = []
        for event, (guard, choice) in enumerate(scope.events):
            if type(choice) is not Choice:
                continue
            reward = totals[-1] - totals[choice.position]
            for start, stop, end, last_end in self.guides.rows:
                if start <= event < stop:
                    reward = reward - (totals[last_end] - totals[end])
            if averaging:
                self.baselines.append(baseline := graph.leaf())
                self.rewards += where(guard.holds(), reward, 0.0), guard.holds()
                reward = reward - where(equal(baseline, baseline), baseline, 0.99 * reward)
            weight = where(guard.holds(), _detached(reward), 0.0)
            self.surrogate = self.surrogate + scale(weight, choice.prior)

    def _choose(self, dist: Value, options: Value) -> Value:
        staging, guide = self.staging, self.guides.guide(dist, options)
        wanted = options and options.get("reparam")
        if type(guide) is Pick or (truthy(wanted) and options and not guide.reparameterised):
            raise Unstageable("a guide's family depends on a choice, or cannot be reparameterised")
        if guide.reparameterised and (not options or wanted is None or truthy(wanted)):
            noise: Any = GraphNoise(staging.graph)
            value = guide.draw(noise)
            own: Number = 0.0 if guide.gives is None else score(guide, value)
        else:
            choice = draw(guide, _detached)
            value, own = choice.value, _detached(choice.prior)
        staging.add(as_node(score(dist, value)) - as_node(own))
        return value


class Trainer:
    """Lays an objective, its gradient and the optimiser's rule out as a job of `ascent`."""

    def __init__(self, staging: Stage, objective: Objective, options: Options) -> None:
        graph, guides, self.run = staging.graph, objective.guides, staging.run
        self.tensors, self.store = guides.tensors, guides.store
        leaves = [leaf for tensor in self.tensors.values() for leaf in tensor.entries]
        slopes = gradient(graph, objective.surrogate, leaves)
        averaged = [objective.value, *slopes, *map(guides.is_met, self.tensors), *objective.rewards]
        step, *given = [graph.leaf() for _ in range(4)]
        changed = options["optMethod"].rule(step)(*given) if is_plain(options) else (0.0, 0.0, 0.0)
        sites = [[step], given, leaves, objective.baselines]
        program = Program(graph, sites, [*averaged, *changed])
        memory, place, listed = program.memory, program.memory.place, program.listed
        self.first, self.means = place(given[-1]) + 1, memory.reserve(len(averaged))
        self.states = memory.reserve(ascent.STATE * len(leaves))
        ends = list(accumulate([tensor.size for tensor in self.tensors.values()], initial=0))
        met = self.means + 1 + len(leaves)
        self.spans = list(zip(self.tensors, ends, ends[1:], count(met), strict=False))
        numbers = [
            (self.first + i, self.means + 1 + i, used, self.states + ascent.STATE * i)
            for _, low, high, used in self.spans
            for i in range(low, high)
        ]
        rewards = count(met + len(self.tensors), 2)
        baselines = [
            (place(b), at, at + 1) for b, at in zip(objective.baselines, rewards, strict=False)
        ]
        for at, _, _ in baselines:
            memory.cells[at] = nan

        def blocks(low: int, high: float) -> list[int]:
            return [block for mask, block in program.blocks if low <= mask < high]

        job = [program.steps(blocks(8, inf)), options["samples"]]
        job += listed([[place(x)] for x in averaged]), self.means
        job += listed(baselines), place(options["avgBaselineDecay"]), listed(numbers)
        job += program.steps(blocks(2, 4)), program.steps(blocks(4, 8)), place(step)
        self.job = listed([[*job, *map(place, changed)]]) + 1
        constants = program.steps(blocks(0, 2))
        cost = sum(map(program.costs.__getitem__, blocks(8, inf))) + 4 * len(averaged)
        self.cost = cost * options["samples"] + 50 * (1 + len(leaves)) * is_plain(options)
        self.machine = Machine(staging.run, program, self.cost * options["steps"])
        self.machine.bound(run_steps)(constants)

    @cached_property
    def _estimate(self) -> Callable[[], int]:
        return self.machine.bound(ascent.estimate, self.job)

    def _load(self) -> None:
        numbers = [x for name in self.tensors for x in self.store.values[name].entries]
        self.machine.m[self.first : self.first + len(numbers)] = self.machine.floats(numbers)

    def estimate(self) -> tuple[float, Gradients] | None:
        """None for a step that is not finite: that is the general path's to judge."""
        self._load()
        if self._estimate() == FAULT:
            return None
        m, at = self.machine.m, self.means + 1
        met = [span for span in self.spans if m[span[3]]]
        return m[self.means], {name: list(m[at + low : at + high]) for name, low, high, _ in met}

    def climb(self, progress: Progress, steps: int) -> None:
        """Takes all the remaining steps, unless it comes to one that is not finite."""
        machine, m, history = self.machine, self.machine.m, progress.history
        self._load()
        for name, low, high, _ in self.spans:
            for part, sums in enumerate(progress.sums.get(name, ())):
                m[self._state(low, high, part)] = machine.floats(list(map(float, sums)))
        stride = int(max(1, min(steps, machine.slice / self.cost)))
        objectives = machine.floats([0.0]) * stride
        climb, last = machine.bound(ascent.climb, self.job, objectives), len(history)
        while (first := len(history)) == last < steps:
            report_progress(self.run, "optimize", first, steps)
            last = min(steps, first + stride)
            history += objectives[: climb(first, last) - first]
        for name, low, high, _ in self.spans:
            *sums, met, sloped = [list(m[self._state(low, high, i)]) for i in range(ascent.STATE)]
            if any(met):
                entries = list(m[self.first + low : self.first + high])
                self.store.values[name] = Tensor(self.tensors[name].dims, entries)
                progress.sums[name] = sums
                progress.live[name] = any(sloped) or progress.live.get(name, False)

    def _state(self, low: int, high: int, part: int) -> slice:
        size = ascent.STATE
        return slice(self.states + size * low + part, self.states + size * high, size)


def infer(staging: Stage, method: str, model: Value, options: Options, work: float) -> Trainer:
    return Trainer(staging, Objective(staging, model, options["avgBaselines"]), options)
