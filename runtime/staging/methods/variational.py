"""A staged estimator of the evidence lower bound, for guides that can be reparameterised."""

from collections.abc import Callable
from math import isfinite
from typing import Any

from pywebppl.runtime.errors import Unstageable
from pywebppl.runtime.inference.options import Options
from pywebppl.runtime.inference.parameters import Gradients
from pywebppl.runtime.numeric.primitives import Number
from pywebppl.runtime.staging.graph.gradients import gradient
from pywebppl.runtime.staging.graph.nodes import as_node
from pywebppl.runtime.staging.kernels import driver
from pywebppl.runtime.staging.kernels.machine import Machine
from pywebppl.runtime.staging.kernels.program import Program
from pywebppl.runtime.staging.tracing.calls import call
from pywebppl.runtime.staging.tracing.draws import GraphNoise
from pywebppl.runtime.staging.tracing.guides import Guides
from pywebppl.runtime.staging.tracing.picks import Pick
from pywebppl.runtime.staging.tracing.scores import score
from pywebppl.runtime.staging.tracing.stage import Stage
from pywebppl.runtime.values.tensor import Tensor
from pywebppl.runtime.values.types import Value


def infer(
    staging: Stage, method: str, model: Value, options: Options, work: float
) -> Callable[[], tuple[float, Gradients] | None]:
    """The estimator gives None for a step that is not finite, which is the general path's to judge."""
    graph, samples = staging.graph, options["samples"]
    guides = Guides(staging, lambda t: Tensor(t.dims, [graph.leaf() for _ in range(t.size)]))
    noise: Any = GraphNoise(graph)

    def choose(dist: Value, given: Value) -> Value:
        guide = guides.guide(dist, given)
        if (
            type(guide) is Pick
            or not guide.reparameterised
            or (given and given.get("reparam") is False)
        ):
            raise Unstageable("a guide cannot be reparameterised")
        value = guide.draw(noise)
        own: Number = 0.0 if guide.gives is None else score(guide, value)
        staging.add(as_node(score(dist, value)) - as_node(own))
        return value

    staging.scope.choose = choose
    call(model)
    guides.finish()
    objective = staging.scope.total(graph)
    leaves = [leaf for tensor in guides.tensors.values() for leaf in tensor.entries]
    outputs = [objective, *gradient(graph, objective, leaves)]
    program = Program(graph, [leaves], [], outputs)
    start = program.memory.reserve(len(outputs))
    task = program.task(list(enumerate(outputs, start)))
    constants = program.steps([block for mask, block in program.blocks if not mask])
    blocks = [*[block for mask, block in program.blocks if mask], task]
    plan, cost = program.steps(blocks), sum(map(program.costs.__getitem__, blocks))
    machine = Machine(staging.run, program, cost * samples * options["steps"])
    m, run_steps, store = machine.m, machine.bound(driver.run_steps), guides.store
    run_steps(constants)
    first = program.memory.place(leaves[0]) if leaves else 0
    sizes = {name: tensor.size for name, tensor in guides.tensors.items()}

    def estimate() -> tuple[float, Gradients] | None:
        values = store.values
        m[first : first + len(leaves)] = machine.floats(
            [x for n in sizes for x in values[n].entries]
        )
        run_steps(plan)
        totals = list(m[start : start + len(outputs)])
        for _ in range(samples - 1):
            run_steps(plan)
            totals = [a + b for a, b in zip(totals, m[start : start + len(outputs)], strict=True)]
        if not isfinite(sum(totals)):
            return None
        if samples > 1:
            totals = [total / samples for total in totals]
        gradients, at = {}, 1
        for name, size in sizes.items():
            gradients[name], at = totals[at : at + size], at + size
        return totals[0], gradients

    return estimate
