"""Staged MCMC: Metropolis-Hastings in a scalar kernel, and HMC on the graph's gradient."""

from functools import partial, reduce
from math import inf

from pywebppl.runtime.distributions.tables import Marginal
from pywebppl.runtime.errors import Unstageable
from pywebppl.runtime.inference import evidence
from pywebppl.runtime.inference.methods.mcmc import report_mixing, step_count
from pywebppl.runtime.inference.options import Options
from pywebppl.runtime.inference.paths import report_progress
from pywebppl.runtime.numeric.primitives import Number, add_score, where
from pywebppl.runtime.staging.graph.nodes import Node, OverBudget, as_node
from pywebppl.runtime.staging.kernels import driver
from pywebppl.runtime.staging.kernels.driver import ACCEPTED, BLOCKED, FAULT, MOVES, REJECTED
from pywebppl.runtime.staging.kernels.machine import Machine
from pywebppl.runtime.staging.kernels.sampler import Sampler
from pywebppl.runtime.staging.methods.results import Sampled, Verdict, tries_allowed
from pywebppl.runtime.staging.tracing.proposals import choose_unconstrained, choose_with_drift
from pywebppl.runtime.staging.tracing.stage import Stage
from pywebppl.runtime.values.types import Value

OPERATIONS_PER_STEP = 600  # of native code, in the time of one step of the general path
ROWS = 1 << 15  # of samples, written between two returns to Python


class Chain:
    def __init__(self, sampler: Sampler, options: Options, operations: float, work: float) -> None:
        if operations > OPERATIONS_PER_STEP * work:
            raise OverBudget("most of the model's branches are seldom taken")
        self.sampler, self.model, self.options = sampler, sampler.model, options
        self.run = run = self.model.staging.run
        self.machine = machine = Machine(run, sampler.program, operations)
        self.tally = machine.floats([-inf, 0.0, 0.0, 0.0])
        self.run_steps = machine.bound(driver.run_steps)
        self.run_steps(sampler.constants)
        machine.old[:] = machine.m
        self._find_start()

    def fault(self) -> Verdict:
        return self.model.verdict(lambda node: self.machine.m[self.sampler.place(node)])

    def _find_start(self) -> None:
        run, model, cost = self.run, self.model, self.sampler.whole_cost
        limit = tries_allowed(self.options, cost)
        search, tries, batch = (
            self.machine.bound(driver.search, self.tally, self.sampler.whole),
            0,
            0,
        )
        while (outcome := search(batch)) != ACCEPTED:
            tries += batch
            if outcome == FAULT:
                raise self.fault()
            if tries >= limit:
                raise model.never_satisfied(tries)
            if tries > evidence.GENERAL_TRIES:
                evidence.note_search(run, evidence.GENERAL_TRIES)
            batch = int(min(limit - tries, max(1, self.machine.slice // cost)))

    def marginal(self, rows: list[float]) -> Marginal:
        """From rows of a count, a score and the results."""
        options, width = self.options, 2 + len(self.model.results)
        report_progress(self.run, "MCMC", step_count(options), step_count(options))
        report_mixing(self.run, options, int(self.tally[MOVES]), bool(self.tally[BLOCKED]))
        counts, scores, *columns = [rows[i::width] for i in range(width)]
        return self.model.marginal(options, columns, len(counts), scores, list(map(int, counts)))


def infer(staging: Stage, method: str, model: Value, options: Options, work: float) -> Marginal:
    if options["kernel"].name == "MH":
        return _metropolis(Sampled(staging, model, choose_with_drift), options, work)
    return _hamiltonian(Sampled(staging, model, choose_unconstrained), options, work)


def _metropolis(model: Sampled, options: Options, work: float) -> Marginal:
    only_discrete, steps = options["kernel"].options["discreteOnly"], step_count(options)
    movable = [not (only_discrete and choice.continuous) for choice in model.choices]
    sampler = Sampler(model, movable, list(model.results))
    layout = sampler.chain(list(model.results), options["burn"], options["lag"] + 1)
    searching = evidence.NOTE_AFTER * sampler.whole_cost * (work > steps * sampler.whole_cost)
    chain = Chain(sampler, options, steps * sampler.step_cost() + searching, work)
    machine, width = chain.machine, 2 + len(model.results)
    stride = int(max(1, min(ROWS * 8 // width, machine.slice / sampler.step_cost(), steps)))
    out = machine.floats([0.0]) * (stride * width)  # type: ignore[operator]
    walk, rows = machine.bound(driver.walk, chain.tally, layout, out), []
    for first in range(0, steps, stride):
        report_progress(chain.run, "MCMC", first, steps)
        if (written := walk(first, min(steps, first + stride))) == FAULT:
            raise chain.fault()
        rows += out[:written]
    return chain.marginal(rows)


def _hamiltonian(model: Sampled, options: Options, work: float) -> Marginal:
    from pywebppl.runtime.inference.kernels.hmc import trajectory
    from pywebppl.runtime.staging.graph.gradients import gradient

    kernel, steps, choices = options["kernel"], step_count(options), model.choices
    terms: list[tuple[int, Number]] = [(2 * i + 1, term) for i, term in enumerate(model.terms)]
    jacobian: Number = 0.0
    for choice, guard in zip(choices, model.guards, strict=True):
        terms.append((2 * choice.position, where(guard, choice.prior, 0.0)))
        jacobian = jacobian + where(guard, as_node(choice.jacobian), 0.0)
    density = reduce(add_score, [term for _, term in sorted(terms, key=lambda term: term[0])], 0.0)
    free: list[Node] = [leaf for choice in choices if choice.continuous for leaf in choice.leaves]
    slopes, outputs = gradient(model.graph, density, free), [density - jacobian, *model.results]
    movable = [kernel.name == "HMC" and not choice.continuous for choice in choices]
    sampler = Sampler(model, movable, [density, *slopes, *outputs])
    program, place = sampler.program, sampler.place
    moving = sum([2 << i for i, choice in enumerate(choices) if choice.continuous])
    if any([program.dependence(guard) & moving for guard in model.guards]):
        raise Unstageable("a continuous choice decides which other choices are made")
    blocks = [block for mask, block in program.blocks if mask & moving]
    cost = sum(map(program.costs.__getitem__, blocks)) * (kernel.options["steps"] + 1)
    plan, layout = program.steps(blocks), sampler.chain([], 0, 1)
    free_at, slopes_at, outputs_at = [list(map(place, nodes)) for nodes in (free, slopes, outputs)]
    density_at = place(density)
    chain = Chain(sampler, options, steps * (cost + sampler.step_cost()), work)
    machine, run, tally = chain.machine, chain.run, chain.tally
    m, old, compute = machine.m, machine.old, partial(chain.run_steps, plan)
    settle, step = machine.bound(driver.settle, plan), machine.bound(driver.step, tally, layout)

    def evaluate(position: list[float]) -> tuple[float, list[float]]:
        for at, x in zip(free_at, position, strict=False):
            m[at] = x
        compute()
        if not m[density_at] < inf:
            raise chain.fault()
        return m[density_at], [m[at] for at in slopes_at]

    rows: list[float] = []
    for n in range(1, steps + 1):
        end = trajectory([old[at] for at in free_at], evaluate, kernel.options, run.noise)
        source, target = (old, m) if end is None else (m, old)
        for at in free_at:
            target[at] = source[at]
        settle(REJECTED if end is None else ACCEPTED)
        if (outcome := step(n)) == FAULT:
            raise chain.fault()
        tally[MOVES] += end is not None or outcome == ACCEPTED
        if n > options["burn"] and not (n - options["burn"]) % (options["lag"] + 1):
            rows += [1.0, *[m[at] for at in outputs_at]]
        if not n & 63:
            report_progress(run, "MCMC", n, steps)
    return chain.marginal(rows)
