"""How many factors an execution has met when it comes to each part of a staged model.

Particles may be compared only after the same number of factors. Staging lists one side of a branch
after the other, so resampling in that order would make the first side alone pay for the evidence.

A factor that every execution meets brings the counts level again, as long as none can have skipped
so much that it might make that up later.
"""

from collections.abc import Iterable
from itertools import groupby
from typing import NamedTuple

from pywebppl.runtime.staging.graph.nodes import Node
from pywebppl.runtime.staging.sampled import Sampled
from pywebppl.runtime.staging.tracing.draws import Choice
from pywebppl.runtime.staging.tracing.stage import Guard

MOST_SKIPPED = 2


class Met(NamedTuple):
    """The bounds of that number, over the executions that come there."""

    least: int
    most: int


class Part:
    """A choice, or else the term of the score at `position`."""

    def __init__(self, guard: Guard, position: int, choice: Choice | None, is_factor: bool) -> None:
        self.guard, self.position, self.choice, self.is_factor = guard, position, choice, is_factor
        self.path = branches(guard)
        self.met = Met(0, 0)


def branches(guard: Guard) -> list[Guard]:
    """The sides taken on the way to a guard, outermost first."""
    before = branches(guard.entry.callers[0]) if guard.entry else []
    return before + [link for link in guard.links() if link.sides is not None][::-1]


def _count(parts: Iterable[Part], depth: int, met: Met, last_optional: int) -> Met:
    """Sets `met` in parts whose paths agree up to `depth`, and gives it for their end.

    `last_optional` is the position of the last factor that some executions skip.
    """
    for fork, group in groupby(parts, lambda p: len(p.path) > depth and id(p.path[depth].sides)):
        inside = list(group)
        if fork:
            sides = groupby(inside, lambda part: part.path[depth])
            ends = {side: _count(within, depth + 1, met, last_optional) for side, within in sides}
            joined = [ends.get(side, met) for side in inside[0].path[depth].sides or ()] or [met]
            met = Met(min([end.least for end in joined]), max([end.most for end in joined]))
            continue
        for part in inside:
            may_level = met.most - met.least <= MOST_SKIPPED or part.position > last_optional
            if part.is_factor and not depth and may_level:
                met = Met(met.most, met.most)
            part.met, met = met, Met(met.least + part.is_factor, met.most + part.is_factor)
    return met


def parts_of(sampled: Sampled) -> list[Part]:
    """In the order of staging."""
    factors, guards = set(sampled.factors), [term[0] for term in sampled.staging.scope.terms]
    parts = [Part(choice.guard, choice.position, choice, False) for choice in sampled.choices]
    for i, term in enumerate(sampled.terms):
        if i in factors or type(term) is Node or term != 0.0:
            parts.append(Part(guards[i], i, None, i in factors))
    parts.sort(key=lambda part: part.position)
    optional = [part.position for part in parts if part.is_factor and part.path]
    _count(parts, 0, Met(0, 0), max(optional, default=-1))
    return parts
