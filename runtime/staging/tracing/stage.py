"""The symbolic interpreter's state, and how it runs every side of a branch."""

from bisect import bisect_left
from collections.abc import Callable
from contextvars import ContextVar
from math import nan
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

from pywebppl.runtime import costs
from pywebppl.runtime.errors import Unstageable, WebPPLError
from pywebppl.runtime.numeric.primitives import Number, not_, where
from pywebppl.runtime.run import Run, World
from pywebppl.runtime.staging.graph.nodes import Endless, Graph, Node, OverBudget, as_node
from pywebppl.runtime.staging.tracing.joins import merge
from pywebppl.runtime.staging.tracing.picks import (
    DEAD,
    MODEL_ERRORS,
    Impossible,
    Pick,
    prefer_groups,
    settled,
)
from pywebppl.runtime.staging.tracing.scopes import Entry, Guard, Scope, Term
from pywebppl.runtime.values.types import Value

if TYPE_CHECKING:
    from pywebppl.runtime.addresses import Address

T = TypeVar("T")

MAX_FORK_DEPTH = 150
MAX_UNCHECKED = 32  # nested forks that each follow a new choice, with no plain test to end them


class Fork(NamedTuple):
    """The innermost open branch, for telling a recursion that only its choices end.

    unchecked: how many branches in a row have each followed a new choice, with no plain test.
    events, plain_tests: how many of these there had been when it opened.
    """

    unchecked: int = 0
    events: int = 0
    plain_tests: int = 0


class Stage:
    """A partial evaluator: it runs a model once, computes what is plain, and builds a graph of what
    depends on the choices.

    scope, guard, store: the inference, the path condition and `globalStore` of the present code.
    world: the store and the entries of `mem` as they were when staging began.
    address: that of the present call, kept only for guides.
    guide_rules: the rules of `param` and the like, if there are guides.
    row_by_row: whether, under a guard, the rows of a map must stay apart, and so form no plate.
    blurs_identity: an array or object has been copied, or one stands for many.
    store_keys_vary: which fields the store has depends on a choice.
    store_reads, outer_reads: count the reads of the store, and of the entries in `world`.
    depth, tabulating: how many branches, and tables of cached functions, are open.
    plain_tests: counts the tests that depended on no choice.
    concrete: by identity, the objects known to hold nothing symbolic.
    traced: once the model has run, its value and its scope.
    """

    def __init__(self, run: Run, world: World, budget: float) -> None:
        self.run, self.graph = run, Graph(budget, self.fail)
        self.scope, self.guard = Scope(None, None), Guard()
        self.world, self.store, self.barrier = world, world.store, run.barrier
        self.first_serial, self.identity_checks = self.scope.first_serial, run.identity_checks
        self.address: Address | None = None
        self.guide_rules: dict[str, Callable[..., Value]] = {}
        self.row_by_row: Callable[[Guard], bool] = lambda _: False
        self.blurs_identity = self.store_keys_vary = False
        self.store_reads = self.outer_reads = 0
        self.depth = self.tabulating = self.plain_tests = 0
        self.last_fork = Fork()
        self.concrete: dict[int, Value] = {}
        self.traced: tuple[Value, Scope] = None, self.scope
        self._parts: dict[Callable[[], Any], Any] = {}

    def part(self, make: Callable[[], T]) -> T:
        """This attempt's one instance of a feature's state, made on first use."""
        if make not in self._parts:
            self._parts[make] = make()
        found: T = self._parts[make]
        return found

    def restricted(self, pick: Value) -> Value:
        """A pick without the entries that the present guard rules out."""
        if type(pick) is not Pick:
            return pick
        table, indices = pick.table, set(pick.indices)
        guard: Guard | None = self.guard
        while guard is not None:
            if type(test := guard.test) is Pick and indices.issuperset(test.indices):
                kept = test.over(pick.indices)
                table = [x if ok is True else DEAD for x, ok in zip(table, kept, strict=True)]
            guard = guard.parent or guard.outside
        return pick if table is pick.table else settled(pick.indices, table)

    def add(self, score: Number, otherwise: Number = 0.0) -> None:
        """Adds `score` where the guard holds, and `otherwise` elsewhere."""
        self.scope.terms.append(Term(self.guard, as_node(score), as_node(otherwise)))

    def factor(self, score: Number) -> None:
        if self.scope.choose is None:
            raise Unstageable("a factor is met where only computing is expected")
        self.scope.factors.append(len(self.scope.terms))
        self.add(score)

    def read(self, serial: int) -> None:
        """Tells the run, as plain code would, that the store or a `mem` is consulted."""
        if serial < self.barrier:
            raise Unstageable("globalStore or mem is read where staging cannot follow")
        self.run.oldest_read = min(serial, self.run.oldest_read)

    def fail(self, condition: Number) -> None:
        condition = self.restricted(condition)
        if condition is not False:
            self.add(where(as_node(condition), nan, 0.0))

    def within(self, scope: Scope, guard: Guard, action: Callable[[], Value]) -> Value:
        saved = self.scope, self.guard, self.store
        self.scope, self.guard = scope, guard
        try:
            return action()
        finally:
            self.scope, self.guard, self.store = saved

    def aside(self, action: Callable[[], Value], test: Value = True) -> tuple[Value, Number]:
        """Computes apart from the present guard. Gives the value, and NaN where that fails, or
        0."""
        scope = Scope(None, self.scope)
        try:
            value = self.within(scope, Guard(None, test), action)
        except Impossible:  # what says why goes with the scope
            raise WebPPLError("it fails in every case") from None
        return value, scope.total()

    def fork(self, selector: Pick, actions: list[Callable[[], Value]], tests: list[Value]) -> Value:
        """Runs each action under its test, then merges their results and stores by `selector`."""
        outer, unchecked = self.last_fork, 0
        if outer.plain_tests == self.plain_tests:
            unchecked = outer.unchecked + int(len(self.scope.events) > outer.events)
        if unchecked > MAX_UNCHECKED or self.depth > MAX_FORK_DEPTH:
            raise Endless("a recursion goes on for as long as its choices say")
        prefer_groups(selector)
        guard, store, results, stores = self.guard, self.store, [], []
        sides: list[Guard] = []
        self.depth += 1
        try:
            for action, test in zip(actions, tests, strict=True):
                self.guard = side = Guard(guard, test)
                self.store, side.sides = store, sides
                self.last_fork = Fork(unchecked, len(self.scope.events), self.plain_tests)
                try:
                    results.append(action())
                    sides.append(side)
                except MODEL_ERRORS as error:
                    self.add(0.0 if type(error) is Impossible else nan)
                    results.append(DEAD)
                stores.append(self.store)
        finally:
            self.guard, self.store, self.last_fork = guard, store, outer
            self.depth -= 1
        if bool in map(type, results):  # a side was itself a plain test, as in `flip() || n == 0`
            self.plain_tests += 1
        if any([own is not store for own in stores]):
            names = {name: None for own in stores for name in own}
            if any([list(own) != list(names) for own in stores]):
                self.store_keys_vary = True
            self.store = {n: merge(selector, [own.get(n) for own in stores]) for n in names}
        return merge(selector, results)

    def branch(
        self, test: Value, then: Callable[[], Value], otherwise: Callable[[], Value]
    ) -> Value:
        """`test` is a boolean: a constant, a node or a pick."""
        test = self.restricted(test)
        if type(test) is bool:
            return then() if test else otherwise()
        if type(test) is Node:
            selector = Pick((test,), [1.0, 0.0])
        else:
            selector = Pick(test.indices, [x if x is DEAD else float(not x) for x in test.table])
        return self.fork(selector, [then, otherwise], [test, not_(test)])

    def cases(self, function: Callable[..., Value], args: list[Value]) -> Value:
        """Calls `function` once for each combination of the picks in `args`, under its guard."""
        places = [i for i, arg in enumerate(args) if type(arg) is Pick]
        if not places:
            return function(*args)
        place = places[0]
        pick = self.restricted(args[place])

        def case(option: Value) -> Callable[[], Value]:
            return lambda: self.cases(function, [*args[:place], option, *args[place + 1 :]])

        if type(pick) is not Pick:
            return case(pick)()
        selector, options = pick.distinct()
        prefer_groups(selector)
        if len(options) > costs.MOST_CASES:
            raise Unstageable("a value has too many alternatives to follow one by one")
        self.graph.spend(
            len(options) * (costs.STAGING_A_CASE + len(selector.table) * costs.TESTING_AN_ENTRY)
        )
        self.graph.hold(8 * len(options) * len(selector.table))
        tests = [
            Pick(selector.indices, [x == i for x in selector.table]) for i in range(len(options))
        ]
        return self.fork(selector, list(map(case, options)), tests)

    def finish_tracing(self, value: Value = None, scope: Scope | None = None) -> None:
        """Takes the model's value, and the scope in which it ran if that is not the outermost."""
        self.traced = value, scope or self.scope
        if self.blurs_identity and self.run.identity_checks != self.identity_checks:
            raise Unstageable("arrays or objects that depend on a choice are compared by identity")

    def checkpoint(self) -> Callable[[], None]:
        """A function that forgets all that is staged in this scope from now on."""
        scope, store = self.scope, self.store
        terms, events, entries = len(scope.terms), len(scope.events), len(scope.memo)
        axes = scope.axes

        def undo() -> None:
            for _, item in scope.events[events:]:
                if type(item) is Entry:
                    item.forget_caller()
            del scope.terms[terms:], scope.events[events:]
            del scope.factors[bisect_left(scope.factors, terms) :]
            while len(scope.memo) > entries:
                scope.memo.popitem()
            scope.axes, self.store = axes, store

        return undo

    def first_that_works(self, *ways: Callable[[], Value]) -> Value:
        for way in ways[:-1]:
            undo = self.checkpoint()
            try:
                return way()
            except OverBudget:
                raise
            except Unstageable:
                undo()
        return ways[-1]()


STAGE: ContextVar[Stage] = ContextVar("stage")
stage = STAGE.get
