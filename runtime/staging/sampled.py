"""What the sampling methods share: tracing a model, and turning columns back into values."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cached_property, reduce

from pywebppl.runtime.distributions.base import Distribution
from pywebppl.runtime.errors import Unstageable
from pywebppl.runtime.executors import Tries
from pywebppl.runtime.general import evidence
from pywebppl.runtime.general.query import QUERY
from pywebppl.runtime.general.stepper import Rejected
from pywebppl.runtime.numeric.primitives import Number, add, add_score, where
from pywebppl.runtime.options import Options
from pywebppl.runtime.run import Handler, Run
from pywebppl.runtime.staging.graph.nodes import Node
from pywebppl.runtime.staging.tracing.calls import call
from pywebppl.runtime.staging.tracing.draws import Choice, choose_by_drawing
from pywebppl.runtime.staging.tracing.identity import (
    older_containers,
    own_copy,
    refuse_new_functions,
)
from pywebppl.runtime.staging.tracing.operators import QUERY_FIELD, operate
from pywebppl.runtime.staging.tracing.picks import Impossible
from pywebppl.runtime.staging.tracing.stage import Stage
from pywebppl.runtime.staging.tracing.structure import leaves, realise
from pywebppl.runtime.staging.witnesses import Witnesses
from pywebppl.runtime.values.types import Value

FEW_RESULTS = 8


class ReplayOnGeneralPath(Exception):
    """A staged execution has failed. `replay` runs its choices again on the general path, which
    raises the user's error. If it does not, the general path takes the whole inference over."""

    def __init__(self, replay: Callable[[], None] = lambda: None) -> None:
        self.replay = replay


class Sampled:
    """A model staged with its choices as leaves."""

    def __init__(
        self,
        staging: Stage,
        model: Value,
        choose: Callable[..., Value] = choose_by_drawing,
        ordered: bool = False,
    ) -> None:
        self.staging, self.graph, self.model = staging, staging.graph, model
        scope = staging.scope
        scope.choose, scope.ordered = choose, ordered
        try:
            self.value = call(model)
        except Impossible:
            raise ReplayOnGeneralPath(self._blame) from None
        if self.value is QUERY:
            self.value = operate("join_objects", staging.store.get(QUERY_FIELD))
        elif QUERY_FIELD in staging.store:
            raise Unstageable("the model adds to query, but may return something else")
        refuse_new_functions(self.value, model)
        staging.finish_tracing(self.value)
        self._older = older_containers(self.value, model) if staging.run.may_mutate else None
        self.results = leaves(self.value)
        self.terms, self.factors = scope.resolved(), scope.factors
        self.events = scope.events
        self.choices = [c for _, c in scope.events if type(c) is Choice and c.leaves]
        self.guards = [choice.guard.holds() for choice in self.choices]

    def definitions(self) -> dict[Node, Number]:
        return {x: d for c in self.choices for x, d in zip(c.leaves, c.draws, strict=True)}

    def total(self) -> Number:
        return reduce(add_score, self.terms, 0.0)

    def prior(self) -> Number:
        pairs = zip(self.guards, self.choices, strict=True)
        return reduce(add, [where(guard, choice.prior, 0.0) for guard, choice in pairs], 0.0)

    def _blame(self) -> None:
        """No execution gets to the end. The general path says why."""
        raise evidence.never_satisfied(self.staging.run, self.model, self.staging.world)

    @cached_property
    def _witnesses(self) -> Witnesses:
        return Witnesses(self.staging, self.events)

    def witnesses(self) -> list[Number]:
        """The nodes whose values say which choices an execution made."""
        return self._witnesses.nodes

    def choices_given(self, numbers: list[float]) -> list[Value]:
        """The values of an execution's choices, from those of the `witnesses`."""
        return self._witnesses.choices(numbers)

    def failure(self, read: Callable[[Number], float]) -> ReplayOnGeneralPath:
        """For the execution in which `read` gives each node's value."""
        script = self.choices_given(list(map(read, self.witnesses())))
        run, world = self.staging.run, self.staging.world

        def replay() -> None:
            run.handler, run.world = _Scripted(run, script[::-1]), world
            with suppress(Rejected):
                self.model()

        return ReplayOnGeneralPath(replay)

    def values(self, columns: Sequence[Sequence[float]], count: int) -> list[Value]:
        """The results of that many executions, from a column of numbers for each of `results`."""
        if (
            len(columns) > FEW_RESULTS
        ):  # a step of a chain leaves most as they were: keep those once
            columns = [list(map(dict[float, float]().setdefault, x, x)) for x in columns]
        by_node = dict(zip(self.results, map(list, columns), strict=True))
        values = realise(self.value, by_node, count)
        return values if self._older is None else [own_copy(value, self._older) for value in values]


def without_guides(choose: Callable[..., Value], importance: str) -> Callable[..., Value]:
    """For SMC, which would draw from a choice's guide."""

    def checked(dist: Value, given: Value) -> Value:
        guided = importance == "autoGuide" or (given and given.get("guide"))
        if guided and importance != "ignoreGuide":
            raise Unstageable("a choice has a guide")
        return choose(dist, given)

    return checked


class _Scripted(Handler):
    def __init__(self, run: Run, script: list[Value]) -> None:
        super().__init__(run)
        self.script = script

    def sample(self, dist: Distribution, options: Options | None) -> Value:
        while self.script:
            value = self.script.pop()
            if type(value) is dist.gives or dist.gives is None:
                if dist.density(value) > float("-inf"):
                    self.made = value, self.made
                    return value
                break
        raise Rejected  # `mem` has put the choices in another order

    def factor(self, score: Value) -> None:
        if score == float("-inf"):
            raise Rejected


def staged_tries(cost: float) -> Tries:
    """Fewer where each execution takes many operations."""
    limit = min(evidence.STAGED_TRIES, max(evidence.GENERAL_TRIES / 30, 3e9 // (cost + 1)))
    return Tries(limit, limit / 4)
