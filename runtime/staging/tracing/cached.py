"""`cache`, with arguments that may be symbolic: dynamic programming over tables of cases."""

from collections.abc import Callable, Hashable, Iterator
from functools import partial
from itertools import chain, product
from math import inf, prod

from pywebppl.runtime import costs
from pywebppl.runtime.errors import Unstageable
from pywebppl.runtime.general.trail import CacheTable
from pywebppl.runtime.numeric.primitives import Number
from pywebppl.runtime.staging.graph.nodes import BATCH, Graph, Node, OutOfRoom, OverBudget, axes_of
from pywebppl.runtime.staging.tracing.calls import call
from pywebppl.runtime.staging.tracing.concrete import concretely
from pywebppl.runtime.staging.tracing.identity import refuse_new_functions
from pywebppl.runtime.staging.tracing.picks import Pick, mapped
from pywebppl.runtime.staging.tracing.stage import Stage, stage
from pywebppl.runtime.staging.tracing.structure import (
    SCALARS,
    Opaque,
    expand,
    has_concrete_options,
    is_concrete,
    take,
)
from pywebppl.runtime.traits import attributes_of
from pywebppl.runtime.values.keys import key
from pywebppl.runtime.values.types import Function, Value

Cases = dict[Hashable, tuple[Value, ...]]


class _Table:
    """A cached function staged once, over a fresh axis for each group of correlated arguments.

    args: those of the call that it was made for. Some vary, and the others are fixed.
    groups, cases: the positions of each group's arguments, and their combinations by key.
    value, failure: the result over `axes`, and NaN where the function fails, or 0.
    """

    def __init__(self, args: list[Value], groups: list[list[int]], cases: list[Cases]) -> None:
        self.args, self.groups, self.cases = args, groups, cases
        self.places = [{k: float(i) for i, k in enumerate(rows)} for rows in cases]
        self.axes = [stage().graph.axis(len(rows)) for rows in cases]
        self.value: Value = None
        self.failure: Number = 0.0

    def fill(self, function: Function) -> None:
        args = self.args[:]
        for group, rows, axis in zip(self.groups, self.cases, self.axes, strict=True):
            for i, position in enumerate(group):
                args[position] = mapped(lambda row: row[i], [Pick((axis,), list(rows.values()))])  # noqa: B023
        staging = stage()
        reads = staging.store_reads, staging.outer_reads
        value, self.failure = staging.aside(lambda: call(function, *args))
        if (staging.store_reads, staging.outer_reads) != reads:
            # An entry would depend on when it was first asked for.
            raise Unstageable("a cached function reads globalStore or mem")
        refuse_new_functions(value, function, args)
        kinds = value.kinds if type(value) is Pick else {type(value)}
        if not all([kind in SCALARS or issubclass(kind, (Node, Opaque)) for kind in kinds]):
            staging.blurs_identity = True  # it is not the object that the cache holds
        self.value = value

    def read(self, keys: list[Value]) -> Value:
        at = {
            axis: mapped(places.__getitem__, [group_keys])
            for axis, places, group_keys in zip(self.axes, self.places, keys, strict=True)
        }
        stage().add(take(self.failure, at))
        return take(self.value, at)


class _Tables:
    """What an attempt has learnt of cached functions.

    by_call: the tables of each function, for each choice of its fixed arguments.
    numeric: those that hold plain numbers, with which the function's own cache can be filled.
    heavy: the functions that are too much work one case at a time.
    keys: by an argument's identity, the argument and its key.
    """

    def __init__(self) -> None:
        self.by_call: dict[Hashable, list[_Table]] = {}
        self.numeric: dict[Function, list[_Table]] = {}
        self.heavy: set[Function] = set()
        self.keys: dict[int, tuple[Value, Hashable]] = {}


def call_cached(cached: Function, function: Function, *given: Value) -> Value:
    """A pure function of finite arguments is computed for each case, or else tabulated."""
    staging = stage()
    args = [staging.restricted(_finite_if_possible(arg)) for arg in given]
    ways: list[Callable[[], Value]] = [lambda: _tabulated(cached, function, args)]
    if all(map(has_concrete_options, args)) and is_concrete(function):
        count = prod([len(arg.options()) for arg in args if type(arg) is Pick])
        each = cached if count == 1 else partial(_charged, staging, cached)
        if staging.run.may_mutate:  # an entry outlasts a change to what it was computed from
            return concretely(lambda: mapped(each, args))
        heavy = staging.part(_Tables).heavy

        def one_by_one(allowance: float) -> Value:
            heavy.add(cached)
            value = concretely(lambda: mapped(cached if allowance < inf else each, args), allowance)
            heavy.discard(cached)
            return value

        ways.append(lambda: one_by_one(inf))
        if count == 1:
            ways.reverse()
        elif count <= costs.FEW_CACHED_CALLS and cached not in heavy:
            ways.insert(0, lambda: one_by_one(costs.LITTLE_WORK))
    return staging.first_that_works(*ways)


def _charged(staging: Stage, cached: Function, *case: Value) -> Value:
    """One of several cases, which the general path might never come to."""
    work, value = staging.run.work, cached(*case)
    staging.graph.spend(costs.SPECULATIVE_STEP * (staging.run.work - work))
    return value


def _finite_if_possible(value: Value) -> Value:
    if type(value) is Node and value.axes == BATCH and not value.size:
        return value
    try:
        return expand(value)
    except OverBudget:
        raise
    except Unstageable:
        return value


def _correlated(args: list[Value]) -> list[list[int]]:
    groups: list[tuple[list[int], set[Node]]] = []
    for position, arg in enumerate(args):
        if type(arg) is Pick and has_concrete_options(arg):
            positions, indices = [position], set(arg.indices)
            for other in [group for group in groups if group[1] & indices]:
                groups.remove(other)
                positions, indices = other[0] + positions, other[1] | indices
            groups.append((sorted(positions), indices))
    return sorted([positions for positions, _ in groups])


def _tabulated(cached: Function, function: Function, args: list[Value]) -> Value:
    staging, groups = stage(), _correlated(args)
    entries: CacheTable = attributes_of(cached)["entries"]
    if entries and entries.mutations != staging.run.mutations:
        raise Unstageable("arrays or objects have changed since a cached function was first used")
    varying = {position for group in groups for position in group}
    fixed = [
        None if i in varying else (key(a) if is_concrete(a) else (id(a),))
        for i, a in enumerate(args)
    ]
    cases: list[Cases] = [{} for _ in groups]
    keys = [
        _keys([args[i] for i in group], rows) for group, rows in zip(groups, cases, strict=True)
    ]
    name = cached, tuple(fixed), tuple(map(tuple, groups))
    tables = staging.part(_Tables).by_call.setdefault(name, [])
    for table in reversed(tables):
        pairs = list(zip(cases, table.cases, strict=True))
        shared = prod([len(rows.keys() & known.keys()) for rows, known in pairs])
        if shared == (needed := prod(map(len, cases))):
            return table.read(keys)
        if 2 * shared > needed:  # one table for both is likelier to serve the next call too
            cases = [{**known, **rows} for rows, known in pairs]
            break
    table = _Table(args, groups, cases)
    # The general path would have had to call the function for each case that it has not yet met.
    met = 0 if staging.tabulating else len(entries)
    staging.graph.earn(costs.EARNED_BY_A_CASE * max(0, prod(map(len, cases)) - met))
    depth, staging.depth = staging.depth, 0  # a concrete argument may well be counting down
    staging.tabulating += 1
    try:
        table.fill(function)
    finally:
        staging.depth, staging.tabulating = depth, staging.tabulating - 1
    tables.append(table)
    fixed_args = [function, *[arg for i, arg in enumerate(args) if i not in varying]]
    if type(table.value) is Node and not table.value.boolean and all(map(is_concrete, fixed_args)):
        staging.part(_Tables).numeric.setdefault(cached, []).append(table)
    return table.read(keys)


def share_tables(staging: Stage) -> None:
    """Lets a cached function that is called again later read the numbers that were tabulated."""
    for cached, tables in staging.part(_Tables).numeric.items():
        staging.run.refills[cached] = partial(_entries, staging.graph, tables)


def _entries(graph: Graph, tables: list[_Table]) -> Iterator[Value]:
    from pywebppl.runtime.staging.graph.arrays import Arrays

    arrays, roots = Arrays(graph), [node for t in tables for node in (t.value, t.failure)]
    order = arrays.order(roots)
    try:
        arrays.run(order, arrays.last_uses(order, roots))
    except OutOfRoom:  # the function will compute the entries that it needs
        return
    for table in tables:
        axes, args = axes_of(*table.axes), table.args[:]
        values, failures = [arrays.flat(x, axes).tolist() for x in (table.value, table.failure)]
        positions = [position for group in table.groups[::-1] for position in group]
        cases = product(*[rows.values() for rows in table.cases[::-1]])
        for case, value, failure in zip(cases, values, failures, strict=True):
            for position, arg in zip(positions, chain(*case), strict=True):
                args[position] = arg
            if failure == 0.0:
                yield tuple(args), value


def _keys(picks: list[Pick], cases: Cases) -> Value:
    """The key of each combination of `picks`. Adds each distinct combination to `cases`."""
    known = stage().part(_Tables).keys

    def keyed(*row: Value) -> Hashable:
        for item in row:
            if id(item) not in known:
                known[id(item)] = item, key(item)
        row_key = tuple([known[id(item)][1] for item in row])
        cases.setdefault(row_key, row)
        return row_key

    return mapped(keyed, picks)
