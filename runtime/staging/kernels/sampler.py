"""Lays a staged model out as the sites and lists that `driver` works on."""

from pywebppl.runtime.inference.kernels.mh import restart_interval
from pywebppl.runtime.numeric.primitives import Number
from pywebppl.runtime.staging.graph.nodes import Node, bits
from pywebppl.runtime.staging.kernels.blocks import ONE, ZERO
from pywebppl.runtime.staging.kernels.driver import FACTOR, FIXED, MOVABLE
from pywebppl.runtime.staging.kernels.program import Program
from pywebppl.runtime.staging.sampled import Sampled
from pywebppl.runtime.staging.tracing.draws import Choice

STEP_OVERHEAD = 70  # in operations, like `Program.costs`


class Sampler:
    """`movable` says which choices single-site moves may change; `outputs` are kept up to date."""

    def __init__(self, model: Sampled, movable: list[bool], outputs: list[Number]) -> None:
        self.model, self.movable = model, movable
        choices, private = model.choices, []
        for choice in choices:
            private += choice.draws
            if choice.drift:
                private += [*choice.drift[1], choice.drift[2]]
        roots = [*model.terms, *model.guards, *[c.prior for c in choices], *outputs]
        sites = [choice.leaves for choice in choices]
        self.program = program = Program(model.graph, sites, [*roots, *model.witnesses()], private)
        self.place = program.memory.place
        self.blocks_of = program.by_site(len(choices))
        self.terms, self.terms_of = self._terms()
        self.draws = [self._assigning(choice.leaves, choice.draws) for choice in choices]
        self.guarded_by: list[list[int]] = [[] for _ in choices]
        for site, guard in enumerate(model.guards):
            for bit in bits(program.dependence(guard)):
                self.guarded_by[bit - 1].append(site)

        everything = [i for i, (mask, _) in enumerate(program.blocks) if mask]
        self.constants = program.steps([block for mask, block in program.blocks if not mask])
        steps = self._in_order(everything, {i: (draw, ZERO) for i, draw in enumerate(self.draws)})
        self.whole_cost = self._cost(steps, self.terms) + 20
        self.everything = program.listed(steps)
        row = [ZERO, self.everything, program.listed(self.terms), ZERO, ZERO, 0]
        self.whole = program.listed([row]) + 1
        self.costs: list[int] = []
        self.sites = program.listed([self.site(i) for i in range(len(choices)) if movable[i]])

    def chain(self, outputs: list[Number], burn: int, period: int) -> int:
        places = self.program.listed([[self.place(output)] for output in outputs])
        interval = restart_interval(len(self.model.choices))
        return self.program.listed([[self.whole, interval, self.sites, places, burn, period]]) + 1

    def step_cost(self) -> float:
        return sum(self.costs) / max(1, len(self.costs)) + STEP_OVERHEAD

    def _cost(self, steps: list[tuple[int, int]], terms: list[tuple[int, int, int]]) -> int:
        return sum([self.program.costs[block] for block, _ in steps]) + 12 * len(terms)

    def _assigning(self, leaves: list[Node], values: list[Number]) -> int:
        return self.program.task(list(zip(map(self.place, leaves), values, strict=True)))

    def _terms(self) -> tuple[list[tuple[int, int, int]], list[list[int]]]:
        """All the scores in program order, and for each site those that depend on it."""
        model, dependence = self.model, self.program.dependence
        found = [
            (2 * i + 1, dependence(term), (ONE, self.place(term), FACTOR))
            for i, term in enumerate(model.terms)
            if type(term) is Node or term != 0.0
        ]
        for choice, guard, movable in zip(model.choices, model.guards, self.movable, strict=True):
            row = self.place(guard), self.place(choice.prior), MOVABLE if movable else FIXED
            found.append((2 * choice.position, dependence(guard) | dependence(choice.prior), row))
        found.sort(key=lambda term: term[0])
        by_site: list[list[int]] = [[] for _ in model.choices]
        for i, (_, mask, _) in enumerate(found):
            for bit in bits(mask):
                by_site[bit - 1].append(i)
        return [row for _, _, row in found], by_site

    def _in_order(
        self, blocks: list[int], draws: dict[int, tuple[int, int]]
    ) -> list[tuple[int, int]]:
        """Puts each site's draw after the blocks that need only earlier sites, and before the
        rest."""
        known = self.program.blocks
        keyed = [(known[i][0].bit_length(), i, (known[i][1], ZERO)) for i in blocks]
        keyed += [(site + 2, -1, step) for site, step in draws.items()]
        return [step for _, _, step in sorted(keyed)]

    def site(self, site: int) -> list[int]:
        model, program = self.model, self.program
        choice: Choice = model.choices[site]
        draws, pending = {site: (self.draws[site], ZERO)}, [site]
        while pending:
            for other in self.guarded_by[pending.pop()]:
                if other not in draws:
                    draws[other] = self.draws[other], self.place(model.guards[other])
                    pending.append(other)
        before, after, own, correction = [], [], self.place(choice.prior), ZERO
        if choice.drift:
            previous, proposal, ratio = choice.drift
            before = [(self._assigning(previous, list(choice.leaves)), ZERO)]
            draws[site] = self._assigning(choice.leaves, proposal), ZERO
            own, correction = ZERO, program.memory.reserve(1)
            after = [(program.task([(correction, ratio)]), ZERO)]
        blocks = {block for changed in draws for block in self.blocks_of[changed]}
        steps = before + self._in_order(list(blocks), draws) + after
        terms = [
            self.terms[i] for i in sorted({i for changed in draws for i in self.terms_of[changed]})
        ]
        model.graph.spend((len(steps) + len(terms)) / 8)
        if self.movable[site]:
            self.costs.append(self._cost(steps, terms))
        value = self.place(choice.leaves[0]) if len(choice.leaves) == 1 else 0
        guard = self.place(model.guards[site])
        return [guard, program.listed(steps), program.listed(terms), own, correction, value]
