"""Runs each distinct recursive call once, and writes down the equations between their results."""

import sys
from collections import Counter, deque
from collections.abc import Container, Hashable
from types import CellType
from typing import cast

from pywebppl.runtime.addresses import Address
from pywebppl.runtime.calls import Continuation, cps
from pywebppl.runtime.distributions.base import Distribution
from pywebppl.runtime.errors import PROGRAM, Position, current_position
from pywebppl.runtime.general.recursion.equations import Term
from pywebppl.runtime.general.recursion.graphs import components
from pywebppl.runtime.general.recursion.interception import Call, OpenCalls, Recursive
from pywebppl.runtime.general.recursion.keys import Key, Keys
from pywebppl.runtime.general.recursion.refusals import Obstacle
from pywebppl.runtime.general.recursion.subproblems import Body, Path, Result, Subproblem
from pywebppl.runtime.general.recursion.worlds import View, Worlds, after_call
from pywebppl.runtime.general.stepper import Rejected, State, Stepper, finish, pause
from pywebppl.runtime.general.trail import Trail
from pywebppl.runtime.numeric.primitives import IMPOSSIBLE, Number
from pywebppl.runtime.run import MUTATING, PRINTING, World
from pywebppl.runtime.values.keys import key as key_in_support
from pywebppl.runtime.values.keys import snapshot
from pywebppl.runtime.values.types import Value

MAX_COPIES = 4  # how many subproblems may each run the same tail call as part of themselves
MAX_DEGREE = 8  # of a term; a longer product gets an unknown of its own
REJECTED = object()
"""The key of the result of an execution that a condition rules out."""


def _give_back(value: Value) -> State:
    state = State()
    state.dist, state.value = None, value  # type: ignore[assignment]
    return state


class Exploration(Stepper):
    """Finds the subproblems of a model and their results, a step at a time.

    The bodies take turns, so that a short cycle is found early however large the rest is.

    weights: the equations for the weight of each result.
    chances: the same without the factors, which tell how likely an execution is to end.
    widely_called: callees with a call past `MAX_COPIES`. Their tail calls become subproblems.
    calls: for the key of each call, those of the calls that it makes.
    obstacle: what has stopped a path. The others go on, since they may yet show a cycle.
    hidden_depths: those of Python's stack at choices in direct style, where calls go unseen.
    waiting: how many paths are yet to be followed. Each will take a step.
    growth: how many calls have been larger, in arguments and world, than all before them.
    """

    is_exhaustive = True

    def __init__(self, search: Stepper, recursive: Recursive, by_identity: Container[int]) -> None:
        self.search, self.recursive = search, recursive
        self.start_address = cast(Address, OpenCalls(recursive))
        super().__init__(search.run, search.model, self.start_address)
        self.origin.world = search.origin.world
        self.parent = None  # no inference further out may change its path from in here
        self.keys = Keys(by_identity)
        self.worlds = Worlds(self.keys, self.origin.world)
        self.weights: list[list[Term]] = []
        self.chances: list[list[Term]] = []
        self.has_factors = False
        self.root = Subproblem(finish, frozenset())
        self.subproblems: dict[Hashable, Subproblem] = {}
        self.copies: Counter[Hashable] = Counter()
        self.widely_called: set[Hashable] = set()
        self.calls: dict[Hashable, list[Hashable]] = {None: []}
        self.obstacle: Obstacle | None = None
        self.position: Position | None = None  # of the latest recursive call
        self.steps = self.waiting = self.most_results = self.growth = self._largest = 0
        self.hidden_depths: set[int] = set()
        self.agenda: deque[Body] = deque()
        self._schedule(self.origin, None, 0.0, Path(Body(self.root, None, None), 0.0, ()))

    def step(self) -> None:
        """Follows one path as far as its next choice, recursive call or result."""
        body = self.agenda.popleft()
        state, value, score, path = body.branches.pop()
        self.steps, self.waiting = self.steps + 1, self.waiting - 1
        if self.steps.bit_count() == 1 and body.branches:
            self._split(body)
        if body.branches:
            self.agenda.append(body)
        try:
            paused = self.advance(state, value, score)
            if paused is None:
                self._reject(path)
            elif type(paused) is Call:
                self._call(paused, path)
            elif paused.dist is None:
                self._return(paused, path)
            else:
                self._branch(paused, path)
        except Obstacle as obstacle:
            self.obstacle = self.obstacle or obstacle
        finally:
            self.run.muted = self.was_muted

    def has_cycle(self) -> bool:
        """Whether some call leads to itself, so that the tree of executions has no end."""
        calls = self.calls
        found = components([None], calls.__getitem__)
        return any(len(members) > 1 or members[0] in calls[members[0]] for members in found)

    def _split(self, body: Body) -> None:
        """Gives a body's oldest branch turns of its own, in case the newest is long and finite."""
        state, value, score, path = body.branches.pop(0)
        self.waiting -= 1
        twin = Body(body.subproblem, body.key, body.position)
        self._schedule(state, value, score, path._replace(body=twin))

    def _schedule(self, state: State, value: Value, score: Number, path: Path) -> None:
        if not path.body.branches:
            self.agenda.append(path.body)
        path.body.branches.append((state, value, score, path))
        self.waiting += 1

    def _branch(self, choice: State, path: Path) -> None:
        # In any one order, a long run of retries could each succeed at once, and hide the cycle.
        order = -1 if self.steps.bit_count() % 2 else 1
        for value, prior in choice.dist.outcomes()[::order]:
            if not prior <= IMPOSSIBLE:
                further = Path(path.body, path.prior + prior, path.unknowns)
                self._schedule(choice, value, choice.score + prior, further)

    def _new_unknown(self) -> int:
        self.weights.append([])
        self.chances.append([])
        return len(self.weights) - 1

    def _add_term(self, unknown: int, score: Number, path: Path) -> None:
        self.weights[unknown].append(Term(score, path.unknowns))
        self.chances[unknown].append(Term(path.prior, path.unknowns))

    def _call(self, call: Call, path: Path) -> None:
        caller, is_tail = path.body.subproblem, call.k is path.body.subproblem.exit
        arguments = self.keys.of_all([call.function, *call.args])
        self.position = self.recursive[call.callee]
        if is_tail:
            view = self.worlds.view(call.world, arguments.serials | caller.serials)
            key = arguments, view.key
            if key not in caller.tail_calls and call.callee not in self.widely_called:
                self.copies[key] += 1
                if self.copies[key] > MAX_COPIES:
                    self.widely_called.add(call.callee)
                caller.tail_calls[key] = reached = self._new_unknown()
                self._enter(call, arguments, view, caller, (reached,))
            if key in caller.tail_calls:
                self.calls[path.body.key].append(key)
                self._add_term(caller.tail_calls[key], call.score, path)
                return
        view = self.worlds.view(call.world, arguments.serials)
        key = arguments, view.key
        if (callee := self.subproblems.get(key)) is None:
            callee = self.subproblems[key] = Subproblem(_give_back, view.serials)
            self._enter(call, arguments, view, callee, ())
        self.calls[path.body.key].append(key)
        callee.callers.append((call, path))
        for result in list(callee.results.values()):
            self._resume(call, path, result)

    def _enter(
        self, call: Call, arguments: Key, view: View, part_of: Subproblem, unknowns: tuple[int, ...]
    ) -> None:
        if (size := arguments.size + view.size) > self._largest:
            self._largest, self.growth = size, self.growth + 1
        address, exit = self.start_address, part_of.exit
        start = _like(call, lambda _: cps(call.function)(exit, address, *call.args), view.world)
        if arguments.is_settled and view.is_settled:
            start.edits = None  # it can reach none of them
        body = Body(part_of, (arguments, view.key), self.position)
        self.calls.setdefault(body.key, [])
        self._schedule(start, None, 0.0, Path(body, 0.0, unknowns))

    def _resume(self, call: Call, path: Path, result: Result) -> None:
        unknowns = *path.unknowns, result.unknown
        if len(unknowns) > MAX_DEGREE:
            product = self._new_unknown()
            self._add_term(product, 0.0, Path(path.body, 0.0, unknowns))
            unknowns = (product,)
        further = Path(path.body, path.prior, unknowns)
        if result.world is None:
            self._schedule(_like(call, _rejection, call.world), None, 0.0, further)
        else:
            state = _like(call, call.k, after_call(call.world, result.world))
            self._schedule(state, result.value, call.score, further)

    def _reject(self, path: Path) -> None:
        self._end(REJECTED, None, None, path.prior, path)

    def _return(self, end: State, path: Path) -> None:
        subproblem = path.body.subproblem
        if subproblem is self.root:
            kept = snapshot(end.value) if self.trail else end.value
            self._end(key_in_support(kept), kept, end.world, end.score, path)
            return
        self.keys.are_results = True
        value = self.keys.of_all([end.value])
        view = self.worlds.view(end.world, value.serials | subproblem.serials)
        self.keys.are_results = False
        # All callers get the same value, so nothing in it may belong to one call alone.
        if not view.serials <= subproblem.serials:
            raise Obstacle("this call returns a new memoised function", path.body.position)
        if self.trail and not (value.is_settled and view.is_settled):
            reason = "this call returns what was changed, or defined after a choice"
            raise Obstacle(reason, path.body.position)
        self._end((value, view.key), end.value, view.world, end.score, path)

    def _end(
        self, key: Hashable, value: Value, world: World | None, score: Number, path: Path
    ) -> None:
        subproblem = path.body.subproblem
        if (result := subproblem.results.get(key)) is None:
            result = subproblem.results[key] = Result(value, world, self._new_unknown())
            if subproblem is not self.root:
                self.most_results = max(self.most_results, len(subproblem.results))
            for call, waiting in subproblem.callers:
                self._resume(call, waiting, result)
        self._add_term(result.unknown, score, path)

    def sample(self, dist: Distribution, options: dict[str, Value] | None) -> Value:
        self.steps += 1  # a hidden choice is replayed for each later one
        if not self.answers:
            self.hidden_depths.add(_stack_depth())
        return super().sample(dist, options)

    def factor(self, score: Number) -> None:
        super().factor(score)
        self.has_factors = self.has_factors or type(score) is not float or score != 0.0

    def meet_infinite(self, dist: Distribution) -> None:
        self.search.meet_infinite(dist)

    def meet_memo(self, serial: int) -> None:
        self.worlds.local.add(serial)

    def before_mutation(self, target: Value) -> Value:
        """A call may change what it has made itself, until it passes that on."""
        self.trail = self.trail or Trail(self.model, self.origin.world)
        is_shared = type(target) is not CellType and self.keys.has_seen(target)
        if is_shared or not self.trail.owns(target):
            raise Obstacle("it changes an array or object that calls share", current_position())
        self.keys.edited[id(target)] = target
        self.keys.items += len(self.trail.edits or ())
        return super().before_mutation(target)

    def meet_effect(self, what: str) -> None:
        if what is MUTATING:  # `before_mutation` will judge
            return
        obstacle = Obstacle(f"{what} must happen once in each execution", current_position())
        if what is not PRINTING or self.run.handler is not self:
            raise obstacle
        # The path goes on without printing, so that the cycle is found and the refusal comes soon.
        self.obstacle, self.run.muted = self.obstacle or obstacle, True


def _like(call: Call, k: Continuation, world: World) -> State:
    """A pause where `call` is, with another continuation and world."""
    state = pause(k, call.address, None)
    state.world, state.edits, state.factors, state.made = world, call.edits, 0, call.made
    return state


def _stack_depth() -> int:
    """In calls of the model's functions, which have frames while they are intercepted."""
    frame, depth = sys._getframe(), 0
    while frame.f_back:
        frame, depth = frame.f_back, depth + (PROGRAM in frame.f_globals)
    return depth


def _rejection(_: Value) -> State:
    raise Rejected
