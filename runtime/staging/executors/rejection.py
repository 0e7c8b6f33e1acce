"""Staged rejection sampling, on lanes of NumPy arrays."""

from functools import reduce
from math import inf

from pywebppl.runtime.executors import Sink
from pywebppl.runtime.general.draws import ExceedsBound
from pywebppl.runtime.numeric.primitives import either
from pywebppl.runtime.staging.sampled import Sampled, staged_tries
from pywebppl.runtime.staging.tracing.stage import Stage
from pywebppl.runtime.values.types import Value


class StagedRejection:
    """The staged `RejectionSampler`. `accepted` and `tried` count all its executions so far."""

    def __init__(self, staging: Stage, function: Value, bound: float, incremental: bool) -> None:
        model = Sampled(staging, function)
        # Only now, since an attempt that fails has no use for NumPy.
        from pywebppl.runtime.staging.executors.batches import Batches

        rising = reduce(either, [term > 0.0 for term in model.terms if incremental], False)
        self.model, self.bound = model, bound
        self.batches = Batches(model, [model.total(), rising, *model.results])
        self.tries = staged_tries(self.batches.cost)
        self.accepted = self.tried = 0

    def attempt(self, wanted: int, most: float, sink: Sink) -> tuple[int, int]:
        import numpy as np

        batches, bound = self.batches, self.bound
        expected = wanted * (self.tried + 1) / (self.accepted + 1)
        lanes = int(min(batches.most, most, 1.1 * expected + 16))
        total, rising, *columns = batches.run(lanes)
        with np.errstate(all="ignore"):
            kept = np.flatnonzero(total > bound + np.log(batches.seeds.random(lanes)))[:wanted]
        counted = kept[-1] + 1 if len(kept) == wanted else lanes
        if (faults := ~(total[:counted] <= bound) | rising[:counted]).any():
            lane = int(faults.argmax())
            if bound < total[lane] < inf or rising[lane]:
                raise ExceedsBound(float(total[lane]), bound)
            raise batches.failure(lane)
        sink.extend(self.model.values([c[kept].tolist() for c in columns], len(kept)), None, None)
        self.accepted, self.tried = self.accepted + len(kept), self.tried + lanes
        return len(kept), lanes
