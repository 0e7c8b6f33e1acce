"""Staged forward sampling, on lanes of NumPy arrays."""

from functools import reduce
from math import inf

from pywebppl.runtime import costs
from pywebppl.runtime.executors import Sink
from pywebppl.runtime.numeric.primitives import Number, add, either, not_
from pywebppl.runtime.staging.graph.nodes import BATCH, OverBudget, ancestors
from pywebppl.runtime.staging.sampled import Sampled
from pywebppl.runtime.staging.tracing.draws import choose_by_drawing
from pywebppl.runtime.staging.tracing.stage import Stage
from pywebppl.runtime.values.types import Value


def _traced(staging: Stage, model: Value, guided: bool) -> Sampled:
    staging.scope.rules_out = False
    if not guided:
        return Sampled(staging, model)
    from pywebppl.runtime.staging.tracing.guides import Guides

    guides = Guides(staging, lambda tensor: tensor, False)
    sampled = Sampled(staging, model, lambda *a: choose_by_drawing(guides.guide(*a), None), True)
    guides.finish()
    return sampled


class StagedPrior:
    """The staged `PriorSampler`, for `wanted` executions: that much work on the general path."""

    def __init__(
        self, staging: Stage, function: Value, guided: bool, wanted: int, work: float
    ) -> None:
        self.model = model = _traced(staging, function, guided)
        failed = reduce(either, [not_(term < inf) for term in model.terms], False)
        weight = 0.0 if guided else reduce(add, model.terms, 0.0)
        roots = [failed, weight, model.prior(), *model.results]
        nodes = ancestors([*roots, *model.definitions().values()])
        operations = wanted * staging.graph.cost([node for node in nodes if node.axes & BATCH])
        if operations * costs.ARRAY_ENTRY > costs.price(work, staging.run.work):
            raise OverBudget("most of the model's branches are seldom taken")
        # Only now, since an attempt that fails has no use for NumPy.
        from pywebppl.runtime.staging.executors.batches import Batches

        self.batches = Batches(model, roots)

    def draw(self, most: int, sink: Sink) -> list[Number]:
        faults, *arrays = self.batches.run(min(self.batches.most, most))
        if faults.any():
            raise self.batches.failure(int(faults.argmax()))
        weights, priors, *columns = [array.tolist() for array in arrays]
        sink.extend(self.model.values(columns, len(weights)), priors, None)
        return list(weights)
