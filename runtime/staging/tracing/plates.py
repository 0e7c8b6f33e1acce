"""Plates: a function mapped over many rows is staged once, along an axis, with the row a pick."""

from collections.abc import Sequence
from functools import partial, reduce
from typing import NamedTuple

from pywebppl.runtime import costs
from pywebppl.runtime.calls import Calls
from pywebppl.runtime.errors import Unstageable
from pywebppl.runtime.numeric.primitives import Number, add_score
from pywebppl.runtime.staging.graph.nodes import Node, OverBudget, axes_of
from pywebppl.runtime.staging.tracing.concrete import concretely
from pywebppl.runtime.staging.tracing.deferred import UNUSED
from pywebppl.runtime.staging.tracing.identity import refuse_new_functions
from pywebppl.runtime.staging.tracing.picks import DEAD, MODEL_ERRORS, Pick, Regroup, settled
from pywebppl.runtime.staging.tracing.scopes import Entry, Guard
from pywebppl.runtime.staging.tracing.stage import stage
from pywebppl.runtime.staging.tracing.structure import (
    SCALARS,
    has_concrete_options,
    is_concrete,
    take,
    taken_apart,
)
from pywebppl.runtime.values.types import Function, Value

Columns = Sequence[Sequence[Value]]


class Vector(NamedTuple):
    """The array `items`, which is `node` read at each position of the axis `plate`."""

    items: list[Value]
    node: Node
    plate: Node


class _Vectors(dict[int, Vector]):
    """By the identity of their items."""


def vector_of(items: Value) -> Vector | None:
    return stage().part(_Vectors).get(id(items))


def map_rows(function: Value, columns: Columns, call: Function) -> list[Value]:
    """`call(i, function, *row)` stages the call on row i."""
    count = len(columns[0])
    if count < costs.LEAST_PLATE:
        return _one_by_one(function, columns, call)
    staging = stage()
    ways = [lambda: _grouped(function, columns, call)]
    if is_concrete(function) and all(map(is_concrete, columns)):
        ways.insert(
            0, lambda: concretely(Calls(function, columns).direct, costs.LITTLE_WORK_A_ROW * count)
        )
    return staging.first_that_works(*ways)  # type: ignore[no-any-return]


def _one_by_one(function: Value, columns: Columns, call: Function) -> list[Value]:
    return [call(i, function, *row) for i, row in enumerate(zip(*columns, strict=False))]


def _grouped(function: Value, columns: Columns, call: Function) -> list[Value]:
    count, staging = len(columns[0]), stage()
    if staging.scope.parent is None and staging.row_by_row(staging.guard):
        return _one_by_one(function, columns, call)
    if count >= costs.LEAST_PLATE and all([vector_of(c) or is_concrete(c) for c in columns]):
        axis, undo = staging.graph.axis(count), staging.checkpoint()
        try:
            return _along(axis, function, columns, call)
        except OverBudget:
            raise
        except (Unstageable, *MODEL_ERRORS):
            undo()
        except Regroup as regroup:
            selector = regroup.selector
            if selector.indices[0] is not axis:
                raise
            undo()
            if (results := _by_group(selector, function, columns, call)) is not None:
                return results
            undo()
    return _one_by_one(function, columns, call)


def _by_group(
    selector: Pick, function: Value, columns: Columns, call: Function
) -> list[Value] | None:
    """None if there are too many groups, or if it shows that the rows are taken out of order."""
    staging, count = stage(), len(selector.table)
    groups: dict[float, list[int]] = {}
    for row, group in enumerate(selector.table):
        groups.setdefault(group, []).append(row)
    if not 1 < len(groups) <= count / costs.ROWS_A_GROUP:
        return None
    scope, store, results = staging.scope, staging.store, [None] * count
    first = len(scope.terms)
    for rows in groups.values():
        known = len(scope.events)
        part = [[column[row] for row in rows] for column in columns]
        for row, result in zip(rows, _grouped(function, part, call), strict=True):
            results[row] = result
        chose = any([type(event) is not Entry for _, event in scope.events[known:]])
        if staging.store is not store or (chose and scope.ordered):
            return None
    scope.gather(first, staging.guard, _unordered_sum)
    return results


def _unordered_sum(scores: list[Number]) -> Number:
    """An impossible group must not hide another's error. A balanced sum is quick to update."""
    middle = len(scores) // 2
    return (
        _unordered_sum(scores[:middle]) + _unordered_sum(scores[middle:]) if middle else scores[0]
    )


def _along(axis: Node, function: Value, columns: Columns, call: Function) -> list[Value]:
    staging, args = stage(), []
    for column in columns:
        vector = vector_of(column)
        args.append(
            take(vector.node, {vector.plate: axis}) if vector else settled((axis,), list(column))
        )
    first = len(staging.scope.terms)
    guard, staging.guard = staging.guard, Guard(staging.guard, plate=axis.axes)
    axis.graph.open_plates |= axis.axes
    try:
        body, sum_out = partial(call, 0, function, *args), staging.scope.sum_out
        ways = [lambda: sum_out(body, axis.size > costs.MANY_ROWS)] if sum_out else []
        value = staging.first_that_works(body, *ways)
    finally:
        staging.guard = guard
        axis.graph.open_plates &= ~axis.axes
    staging.scope.gather(
        first, guard, lambda scores: axis.graph.reduce("sum", reduce(add_score, scores), axis.axes)
    )
    refuse_new_functions(value, function, columns)
    results = _unstacked(value, axis)
    kinds = set(map(type, results))
    if not kinds <= {*SCALARS, Node, Pick} or (type(value) is Pick and not value.kinds <= SCALARS):
        staging.blurs_identity = True
    if type(value) is Node:
        staging.part(_Vectors)[id(results)] = Vector(results, value, axis)
    return results


def _unstacked(value: Value, axis: Node) -> list[Value]:
    """The value in each row."""
    if type(value) is Pick and has_concrete_options(value):
        others = tuple([index for index in value.indices if index is not axis])
        if not others and DEAD not in value.table:
            return value.table[:]
        if others and not axes_of(*others) & axis.axes:
            table = value.over((axis, *others))
            size = len(table) // axis.size
            return [settled(others, table[i : i + size]) for i in range(0, len(table), size)]
    if type(value) in (list, dict) and not is_concrete(value):
        parts, rebuild = taken_apart(value)
        return list(map(rebuild, *[_unstacked(part, axis) for part in parts]))
    if value is UNUSED or is_concrete(value):
        return [value] * axis.size
    if type(value) is not Node:
        axis.graph.spend(axis.size * (costs.TAKING_A_ROW + axis.size * costs.PASSING_A_ROW))
    return [take(value, {axis: float(row)}) for row in range(axis.size)]
