"""Staged forward and rejection sampling: many executions at once, as lanes of NumPy arrays."""

from functools import partial, reduce
from math import inf
from typing import NoReturn

import numpy as np

from pywebppl.runtime.distributions.tables import Marginal
from pywebppl.runtime.errors import Unstageable
from pywebppl.runtime.inference import evidence
from pywebppl.runtime.inference.methods import forward, rejection
from pywebppl.runtime.inference.options import Options
from pywebppl.runtime.inference.paths import report_progress
from pywebppl.runtime.numeric.primitives import Number, add, either, not_
from pywebppl.runtime.staging.graph.arrays import Array, Arrays
from pywebppl.runtime.staging.graph.nodes import BATCH, OverBudget
from pywebppl.runtime.staging.sampled import Sampled, Verdict, tries_allowed
from pywebppl.runtime.staging.tracing.draws import choose_by_drawing
from pywebppl.runtime.staging.tracing.stage import Stage
from pywebppl.runtime.values.types import Value

ENTRIES = 1 << 22  # in all the arrays that are alive at one time, roughly
MOST_LANES = 1 << 15
ENTRIES_PER_STEP = 400


class Batches:
    """Evaluates some nodes over one batch of fresh executions after another."""

    def __init__(self, model: Sampled, roots: list[Number]) -> None:
        self.model, self.roots = model, roots
        self.arrays = arrays = Arrays(model.graph, model.definitions(), 0)
        self.seeds = np.random.default_rng(model.staging.run.noise.seed())
        self.order = arrays.order(roots)
        self.last_uses = arrays.last_uses(self.order, roots)
        volumes = [model.graph.volume(node.axes) for node in self.order if node.axes & BATCH]
        self.cost = sum(volumes)
        alive = 4 * max(volumes, default=1) + len(model.choices) + len(roots)
        self.most = max(1, min(MOST_LANES, ENTRIES // alive))
        self.seed = 0

    def run(self, lanes: int) -> list[Array]:
        self.seed = int(self.seeds.integers(2**63))
        self.arrays.rng, self.arrays.sizes[0] = np.random.default_rng(self.seed), lanes
        self.arrays.run(self.order, self.last_uses)
        return [self.arrays.flat(root, BATCH) for root in self.roots]

    def verdict(self, lane: int) -> Verdict:
        """Runs the last batch again, this time keeping all that describes an execution."""
        arrays = self.arrays
        arrays.rng = np.random.default_rng(self.seed)
        arrays.run(self.order, {})
        arrays.run(arrays.order(self.model.witnesses(), set(self.order)), {})
        return self.model.verdict(lambda node: float(arrays.flat(node, BATCH)[lane]))


def _raise(error: Exception) -> NoReturn:
    raise error


def infer(staging: Stage, method: str, model: Value, options: Options, work: float) -> Marginal:
    if options.get("guide"):
        from pywebppl.runtime.staging.tracing.guides import Guides

        guides = Guides(staging, lambda tensor: tensor, False)
        sampled = Sampled(
            staging, model, lambda *a: choose_by_drawing(guides.guide(*a), None), True
        )
        guides.finish()
    else:
        sampled = Sampled(staging, model)
    return (_forward if method == "forward" else _rejection)(sampled, options, work)


def _forward(model: Sampled, options: Options, work: float) -> Marginal:
    run, wanted = model.staging.run, options["samples"]
    if model.staging.notes.get("cut short"):
        raise Unstageable("code after a failed condition has to run")
    failed = reduce(either, [not_(term < inf) for term in model.terms], False)
    weight = 0.0 if options["guide"] else reduce(add, model.terms, 0.0)
    roots = [failed, weight, model.prior(), *model.results]
    batches, parts = Batches(model, roots), []
    if batches.cost * wanted > ENTRIES_PER_STEP * work:
        raise OverBudget("most of the model's branches are seldom taken")
    for done in range(0, wanted, batches.most):
        report_progress(run, "forward", done, wanted)
        parts.append(batches.run(min(batches.most, wanted - done)))
        if parts[-1][0].any():
            raise batches.verdict(int(parts[-1][0].argmax()))
    report_progress(run, "forward", wanted, wanted)
    _, weights, priors, *columns = [np.concatenate(c).tolist() for c in zip(*parts, strict=True)]
    marginal = model.marginal(options, columns, wanted, priors)
    if not options["guide"]:
        marginal.extras = {"normalizationConstant": forward.log_mean_exp(weights)}
    return marginal


def _rejection(model: Sampled, options: Options, work: float) -> Marginal:
    run, wanted, bound = model.staging.run, options["samples"], options["maxScore"]
    positive = reduce(either, [term > 0.0 for term in model.terms if options["incremental"]], False)
    batches, parts = Batches(model, [model.total(), positive, *model.results]), []
    limit = tries_allowed(options, batches.cost)
    accepted = tries = 0
    while accepted < wanted:
        lanes = min(
            batches.most, int((wanted - accepted) * 1.1 * (tries + 1) / (accepted + 1)) + 16
        )
        total, rising, *columns = batches.run(lanes)
        with np.errstate(all="ignore"):
            kept = np.flatnonzero(total > bound + np.log(batches.seeds.random(lanes)))
        kept = kept[: wanted - accepted]
        counted = kept[-1] + 1 if accepted + len(kept) == wanted else lanes
        if (faults := ~(total[:counted] <= bound) | rising[:counted]).any():
            lane = int(faults.argmax())
            if bound < total[lane] < inf or rising[lane]:
                raise Verdict(partial(_raise, rejection.exceeds_bound(float(total[lane]), bound)))
            raise batches.verdict(lane)
        parts.append([column[kept] for column in columns])
        accepted, tries = accepted + len(kept), tries + lanes
        report_progress(run, "rejection", accepted, wanted)
        if accepted < wanted and (accepted + 5) < tries * options.get("minRate", 0.0):
            raise Verdict(partial(rejection.check_rate, accepted, tries, options))
        if not accepted and tries >= limit:
            raise model.never_satisfied(tries)
        if not accepted and tries > evidence.GENERAL_TRIES:
            evidence.note_search(run, evidence.GENERAL_TRIES)
    return model.marginal(
        options, [np.concatenate(c).tolist() for c in zip(*parts, strict=True)], wanted
    )
