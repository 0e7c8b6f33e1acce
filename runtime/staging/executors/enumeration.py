"""Staged enumeration: the joint table is computed with NumPy, a chunk at a time."""

from collections.abc import Hashable
from itertools import product
from math import inf, log
from typing import Any

from pywebppl.runtime import costs
from pywebppl.runtime.distributions.tables import Entries, Marginal, is_listed_first
from pywebppl.runtime.errors import WebPPLError
from pywebppl.runtime.numeric.primitives import Number
from pywebppl.runtime.staging.graph.elimination import Joint
from pywebppl.runtime.staging.graph.nodes import Graph, Node, OverBudget, ancestors, axes_of, bits
from pywebppl.runtime.staging.tracing.cached import share_tables
from pywebppl.runtime.staging.tracing.calls import call
from pywebppl.runtime.staging.tracing.nested import digits, trace_exactly
from pywebppl.runtime.staging.tracing.stage import Stage
from pywebppl.runtime.staging.tracing.structure import leaves, realise
from pywebppl.runtime.values.keys import key, snapshot
from pywebppl.runtime.values.types import Value

CHUNK = 1 << 21

Row = tuple[float, ...]


def _chunked_axes(graph: Graph, joint: Joint, results: list[Number], work: float) -> int:
    """The axes to loop over, so that no array is large."""
    nodes = ancestors([joint.marginal(axes_of(*results)), *results])
    spans = {node.axes for node in nodes} | {axes_of(*results)}
    entries = graph.cost(nodes) + 10 * graph.volume(axes_of(*results))
    if entries > (work + 8 * graph.earned) / costs.ARRAY_ENTRY:
        raise OverBudget("its conditions rule out most paths early")
    fixed = 0
    while large := [span for span in spans if graph.volume(span & ~fixed) > CHUNK]:
        free = [bit for bit in bits(joint.axes & ~fixed) if any([s >> bit & 1 for s in large])]
        if not free:
            graph.check_room(8 * max([graph.volume(span & ~fixed) for span in large]))
            break
        fixed |= 1 << max(free, key=lambda bit: (sum([s >> bit & 1 for s in large]), bit))
    return fixed


def _grouped(
    staging: Stage, weight: Number, results: list[Number], fixed: int, rank: Number = None
) -> dict[Row, Any]:
    """For each live combination of `results`, its log weight or, if `rank` is given, least rank."""
    import numpy as np

    from pywebppl.runtime.staging.graph.arrays import Arrays

    arrays, roots = Arrays(staging.graph), [weight, rank, *results]
    axes, order = axes_of(*roots) | fixed, arrays.order(roots)
    moving = [node for node in order if node.axes & fixed]
    steady = [node for node in order if not node.axes & fixed]
    held = [*roots, *[arg for node in moving for arg in node.args]]
    arrays.run(steady, arrays.last_uses(steady, held))
    last_uses = arrays.last_uses(moving, [*roots, *steady])
    groups: dict[Row, Any] = {}
    chunks = staging.graph.volume(fixed)
    for done, at in enumerate(product(*[range(staging.graph.sizes[b]) for b in bits(fixed)])):
        staging.run.progress("enumerate", done, chunks)
        arrays.fix(dict(zip(bits(fixed), at, strict=True)))
        arrays.run(moving, last_uses)
        weights = arrays.flat(weight, axes)
        if not (weights < inf).all():
            raise WebPPLError("an execution may meet an error")
        is_live = weights > -inf
        if not is_live.any():
            continue
        live = slice(None) if is_live.all() else is_live
        weights, columns = weights[live], [arrays.flat(node, axes)[live] for node in results]
        codes, size = np.zeros(len(weights), np.intp), 1
        for node, column in zip(results, columns, strict=True):
            own = column if node.size else np.unique(column, return_inverse=True)[1]
            radix = node.size or int(own.max()) + 1
            codes, size = codes * radix + own.astype(np.intp), size * radix
            if size > 4 * len(codes):
                codes = np.unique(codes, return_inverse=True)[1]
                size = int(codes.max()) + 1
        example = np.full(size, -1)
        example[codes] = np.arange(len(codes))
        present = np.flatnonzero(example >= 0)
        rows = list(zip(*[c[example[present]].tolist() for c in columns], strict=True)) or [()]
        if rank is None:
            top = np.full(size, -inf)
            np.maximum.at(top, codes, weights)
            sums = np.bincount(codes, np.exp(weights - top[codes]), size)
            found = (np.log(sums[present]) + top[present]).tolist()
        else:
            ranks = arrays.flat(rank, axes)[live]
            least = ranks[example]
            np.minimum.at(least, codes, ranks)
            found = least[present].tolist()
        combine: Any = np.logaddexp if rank is None else min
        for row, value in zip(rows, found, strict=True):
            groups[row] = combine(groups[row], value) if row in groups else value
    staging.run.progress("enumerate", chunks, chunks)
    return groups


def marginal_of(staging: Stage, model: Value, work: float) -> Marginal:
    value, scope, joint = trace_exactly(lambda: call(model))
    staging.finish_tracing(value, scope)
    own: list[Node] = leaves(value)
    results = list(map(joint.rewrite, own))
    fixed = _chunked_axes(staging.graph, joint, results, costs.price(work, staging.run.work))
    import numpy as np  # only now, since an attempt that fails has no use for it

    kept = axes_of(*results) | fixed
    weight = joint.marginal(kept)
    groups = _grouped(staging, weight, results, fixed)
    if not groups:
        raise WebPPLError("no execution is possible")
    columns = dict(zip(own, map(list, zip(*groups, strict=True)), strict=True))
    values = realise(value, columns, len(groups))
    keys = list(map(key, values))
    scores = np.array(list(groups.values()))
    total = float(scores.max()) + log(np.exp(scores - scores.max()).sum())
    rows = list(zip(keys, values, np.exp(scores - total).tolist(), strict=True))
    if len({k for k in keys if not is_listed_first(k)}) > 1:
        ranks = _grouped(staging, weight, results, fixed, joint.earliest(digits(scope), kept))
        in_order = list(ranks.values())
        rows = [rows[i] for i in sorted(range(len(rows)), key=in_order.__getitem__)]
    entries: Entries = {}
    for value_key, item, probability in rows:
        entries.setdefault(value_key, [item, 0.0])[1] += probability
    copies: dict[Hashable, Value] = {}
    if staging.run.may_mutate:
        copies = {k: snapshot(entry[0]) for k, entry in entries.items()}
    share_tables(staging)
    marginal = Marginal(entries, copies)
    marginal.extras = {"normalizationConstant": total}
    return marginal
