"""The state of one running program. Runs share nothing else that a program could notice."""

import sys
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, NamedTuple, Protocol, TypeVar

from pywebppl.runtime import costs
from pywebppl.runtime.addresses import Address
from pywebppl.runtime.errors import Position, Unstageable, WebPPLError, current_position
from pywebppl.runtime.numeric.noise import Noise
from pywebppl.runtime.values.types import Function, Value

Part = TypeVar("Part")
Result = TypeVar("Result")
MAX_DERIVED = 50_000  # items in all the arrays and objects that `Run.derived` keeps alive
PRINTING, MUTATING = "printing", "changing an array or object"  # two kinds of effect
ABSENT: Any = object()  # what `World.memo` has for an entry that is not there
KERNELS = ("NUTS", "HMC", "MH")  # what `Run.kernel` may be

Made = tuple[Value, "Made"] | None
"""The values chosen so far, as a linked list that starts with the latest."""
FORGOTTEN: Made = ..., None


class World:
    """`globalStore` and the entries of `mem`: the state that each execution has to itself.

    A world that an inference method may come back to is frozen, and copied on the next write.
    """

    __slots__ = ("frozen", "memo", "store")

    def __init__(self, store: dict[str, Value], memo: dict[Hashable, Value]) -> None:
        self.store, self.memo, self.frozen = store, memo, False


class Output:
    """Where a program's text, plots and notes go. The front ends put their own in its place."""

    def text(self, text: str) -> None:
        sys.stdout.write(text)

    def plot(self, plot: Any) -> None:
        self.text(plot.as_text())

    def note(self, text: str) -> None:
        sys.stdout.flush()
        print(text, file=sys.stderr)

    def progress(self, label: str, done: float, total: float | None) -> None:
        """Told often, by the outermost inference only; `done == total` closes it."""


class Handler:
    """An effect handler: it answers `sample` and `factor` in direct style. Each inference installs
    a subclass as `Run.handler`, and this one serves outside any.

    observer: takes the place of `observe`, if it is set.
    made, factors: the execution's choices so far and the count of its factors, if they are kept.
    draws_until: as long as there are just that many factors, it only draws each choice.
    at: the address of the latest choice, if parameters are named by addresses.
    guided: `guide(...)` runs its function.
    is_exhaustive: it follows every outcome of each choice.
    weighs_ahead: `sampleWithFactor` adds its factor before the paths are queued.
    """

    __slots__ = ("parent", "run")
    observer: Callable[[Any, Value], Value] | None = None
    made: Made = None
    factors, draws_until = 0, -1
    at: Address | None = None
    guided = is_exhaustive = weighs_ahead = False

    def __init__(self, run: "Run", parent: "Handler | None" = None) -> None:
        self.run, self.parent = run, parent

    def sample(self, dist: Any, options: dict[str, Value] | None) -> Value:
        self.run.effect("a random draw", True)
        return dist.draw(self.run.noise)

    def factor(self, score: Value) -> None:
        raise WebPPLError(
            "factor, condition and observe are allowed only inside inference",
            "Put the model in a function, and pass that to Infer.",
        )

    def drawing(self, function: Function, args: Sequence[Value]) -> Value:
        """Makes a call of `calls.unpaused`."""
        return function(*args)

    def latest_choices(self, count: int) -> list[Value]:
        """For an error's hint."""
        made, latest = self.made, list[Value]()
        while made and len(latest) < count:
            latest.insert(0, made[0])
            made = made[1]
        return latest

    def meet_infinite(self, dist: Any) -> None:
        """Told of each choice whose support cannot be listed, while the model is on the stack."""

    def plan_data(self, function: Function, data: list[Value], given: dict[str, Value]) -> Any:
        """The `calls.Plan` of a `mapData`, or None for the usual one."""

    def mark_boundary(self) -> None:
        """Told of each `setProposalBoundary`."""

    def meet_memo(self, serial: int) -> None:
        """Told of each memoised function that the execution makes."""

    def review(self) -> None:
        """Asked now and then, outermost first, whether the work so far calls for staging."""

    def before_mutation(self, target: Value) -> Value:
        return target if self.parent is None else self.parent.before_mutation(target)


class OnNumbers(NamedTuple):
    """A call as a function of a number for each of its recorded `leaves`. NaN if it gives none."""

    compute: Callable[[list[float]], float]
    leaves: list[Any]


class Recording(Protocol):
    """What the library may ask of the recording of an execution."""

    choices: int
    mutated: list[Value]

    def input(self, value: float) -> Value:
        """A recorded number that a replay will set."""

    def call(
        self,
        function: Callable[..., Value],
        args: Sequence[Value],
        quick: OnNumbers | None = None,
        is_smooth: bool = False,
    ) -> Value:
        """Records the call of a pure function that needs plain numbers, and gives its result.
        Gradients pass through it only if it `is_smooth`."""

    def doubt_identity(self, value: Value, source: Value = None) -> None:
        """The general path might have another object in this one's place, so `===` may not see it,
        unless it was made for a `source` that holds a continuous value."""

    def output(self, function: Callable[..., Value], args: Sequence[Value]) -> None:
        """Records a call that prints or writes, in place of making it."""

    def before_mutation(self, target: Value) -> None: ...


class Owner(Protocol):
    """A call into a package, which may change what it has made without that being an effect."""

    handler: Handler | None
    made: dict[int, Value]
    limit: int
    calls: int

    def may_change(self, target: Value) -> bool: ...

    def release_garbage(self) -> None: ...


class Run:
    """One running program: its random stream, output, handler and caches.

    The library finds it with `current()`, as in `current().handler.factor(score)`. A feature
    that needs state of its own keeps that in `part`.

    chains, kernel: for each outermost MCMC, as the user asks from outside the program.
    keeps_states: someone may yet ask a fit for its evidence or its pointwise likelihood.
    draws_so_far: gives each chain of the latest outermost MCMC, however far it has come.
    effects: counts what must happen once per execution: printing, mutation, untracked draws.
    work: counts choices, factors and long maps. Paths are chosen by it, never by the clock.
    oldest_read: the lowest serial of a `mem` consulted lately; `globalStore` counts as 0.
    mutations, identity_checks, function_keys: let remembered results notice that they may no
        longer hold. The last counts the functions that are used as keys, which go by identity.
    barrier: while staging, the serial below which state is symbolic and may not be read.
    depth: how many inferences are under way, one inside another.
    taping: set while numbers may be `Recorded`. taped_calls: what `cache` has of those.
    recording: set while an execution is being recorded, to be replayed.
    cached, unscanned: by identity, what the tables of `cache` are known to reach, and the values
        that have been added to that or changed since it was last searched.
    derived: what has been computed from arrays and objects, such as their keys, until one changes.
    last_keyed, last_key: the same, for the latest whose key was asked for.
    refills: for a cached function, the arguments and results that staging has worked out.
    package_call: the call into a package's JavaScript that is under way, if there is one.
    derivations: counts the additions to `derived`.
    recursions: by a model's name, what its enumerations have shown of its recursion.
    before_effect, compared: while equations are written for a recursion, who is told of effects;
        and then or in a recording, the objects that are compared by identity.
    give_way: is called between batches of work, so that the compiler can start undisturbed.
    muted: set while a prefix is replayed, whose effects have already happened.
    successor: the run that this one has been merged into, if it has.
    """

    __slots__ = (
        "_derived_size", "_parts", "_said", "_sources", "barrier", "before_effect", "cached",
        "chains", "compared", "compile", "depth", "derivations", "derived", "draws_so_far",
        "effects", "explain", "fresh", "give_way", "function_keys", "handler", "identity_checks",
        "keeps_states", "last_key", "last_keyed", "kernel", "may_mutate", "mutations", "muted",
        "next_review", "noise", "oldest_read", "output", "package_call", "prints_graphs",
        "recording", "recursions", "refills", "serial", "staging", "successor", "taped_calls",
        "taping", "unscanned", "work", "world",
    )  # fmt: skip
    successor: "Run"

    def __init__(self, seed: int | None = None, output: Output | None = None) -> None:
        self.noise = Noise(seed)
        self.output = output or Output()
        self.handler = Handler(self)
        self.world = World({}, {})
        self.staging = True
        self.explain = self.prints_graphs = False
        self.chains = 1
        self.kernel: str | None = None
        self.keeps_states = True
        self.draws_so_far: Callable[[], list[Value]] = list
        self.may_mutate = False
        self.muted = self.taping = False
        self.taped_calls: dict[Hashable, Value] = {}
        self.recording: Recording | None = None
        self.barrier = 0
        self.refills: dict[Hashable, Callable[[], Any]] = {}
        self.fresh: Value = None
        self.package_call: Owner | None = None
        self.derivations = 0
        self.cached: dict[int, Value] = {}
        self.unscanned: dict[int, Value] = {}
        self.derived: dict[Hashable, Any] = {}
        self.last_keyed: Value = None
        self.last_key: Hashable = None
        self._sources: list[Value] = []
        self._derived_size = 0
        self.effects = self.work = self.mutations = self.identity_checks = self.function_keys = 0
        self.serial = self.oldest_read = 1
        self.depth = self.next_review = 0
        self.give_way: Callable[[], None] = type(None)
        self.compile: Callable[..., Value] | None = None
        self.recursions: dict[str, Any] = {}
        self.before_effect: Callable[[str], None] | None = None
        self.compared: list[Value] | None = None
        self._parts: dict[Callable[[], object], Any] = {}
        self._said: set[tuple[Position | None, str]] = set()

    def part(self, make: Callable[[], Part]) -> Part:
        """This run's one instance of a feature's state, made on first use."""
        found: Part | None = self._parts.get(make)
        if found is None:
            found = self._parts[make] = make()
        return found

    def merge_into(self, successor: "Run") -> None:
        """From now on, whoever holds this run reads and changes the other's state."""
        self.successor, self.__class__ = successor, _Merged

    def apart(
        self, action: Callable[..., Result], model: Value = None, options: Value = None
    ) -> Result:
        """Runs an inference, as `action(run, model, options)`. The caller's handler, store and
        `mem` entries are as before afterwards."""
        handler, world = self.handler, self.world
        world.frozen = True
        self.depth += 1
        try:
            return action(self, model, options)
        finally:
            self.handler, self.world = handler, world
            self.depth -= 1

    def review(self) -> None:
        """Lets each inference under way, outermost first, hand itself over to a faster path."""
        self.next_review = self.work + costs.PILOT
        self.give_way()
        handlers: list[Handler] = []
        handler: Handler | None = self.handler
        while handler is not None and len(handlers) < 1000:
            handlers.append(handler)
            handler = handler.parent
        for handler in reversed(handlers):
            handler.review()

    def is_recording(self) -> bool:
        """Whether a model is being recorded just now."""
        return bool(self.recording)

    def progress(self, label: str, done: float, total: float | None) -> None:
        self.give_way()
        if self.depth == 1:
            self.output.progress(label, done, total)

    def effect(self, what: str, portable: bool = False, is_replayable: bool = False) -> None:
        """Every impure function calls this first, which is how it declares itself.

        It is `portable` if a chain in another process can have it: it touches only the run's
        output, its random stream, or objects whose owner the handlers check. It `is_replayable`
        if it only reads the run's parameters, or changes what the execution has made itself.
        """
        if self.barrier or (self.recording and not is_replayable):
            raise Unstageable(f"{what} must happen once per execution")
        if self.before_effect:
            self.before_effect(what)
        self.effects += 1

    def compare_identities(self, *objects: Value) -> None:
        """Call wherever a result depends on which objects these are, beyond what they hold."""
        self.identity_checks += 1
        if self.compared is not None:
            self.compared += objects

    @contextmanager
    def taped(self) -> Iterator[None]:
        """For one execution on recorded numbers."""
        saved, self.taping, self.taped_calls = (self.taping, self.taped_calls), True, {}
        try:
            yield
        finally:
            self.taping, self.taped_calls = saved

    def untracked(self, what: str) -> Noise:
        """The random stream, for draws that inference does not see."""
        self.effect(what, True)
        return self.noise

    def mutate(self, target: Value) -> Value:
        """Call before changing an array, object or tensor, and change what it returns."""
        if target is self.fresh or (self.package_call and self.package_call.may_change(target)):
            return target
        if self.recording:
            self.recording.before_mutation(target)
        self.effect(MUTATING, True, True)  # a call with keywords would be interpreted
        self.note_mutation()
        if id(target) in self.cached:
            self.unscanned[id(target)] = target
        return self.handler.before_mutation(target)

    def note_mutation(self) -> None:
        self.mutations += 1
        self.forget_derived()

    def forget_derived(self) -> None:
        self.last_keyed = None
        if self._sources:
            self.derived.clear()
            self._sources, self._derived_size = [], 0

    def derive(self, name: Hashable, result: object, source: Value, size: int) -> None:
        """Keeps `source` alive beside the result, so that `name` may rely on its identity."""
        if self._derived_size > MAX_DERIVED:
            self.forget_derived()
        self._derived_size += size
        self.derivations += 1
        self._sources.append(source)
        self.derived[name] = result

    def read(self, serial: int) -> World:
        if serial < self.barrier:
            raise Unstageable("globalStore or mem is read where staging cannot follow")
        if serial < self.oldest_read:
            self.oldest_read = serial
        return self.world

    def write(self, serial: int) -> World:
        self.read(serial)
        return self.own_world()

    def own_world(self) -> World:
        world = self.world
        if world.frozen:
            world = self.world = World(world.store.copy(), world.memo.copy())
        return world

    def next_serial(self) -> int:
        self.serial += 1
        return self.serial

    def print(self, text: str) -> None:
        self.effect(PRINTING, portable=True)
        if not self.muted:
            self.output.text(text + "\n")

    def plot(self, plot: Any) -> None:
        self.effect("plotting", portable=True)
        if not self.muted:
            self.output.plot(plot)

    def note(self, message: str, label: str = "note", position: Position | None = None) -> None:
        """Says something on standard error, once for each place in the model."""
        position = position or current_position()
        if (position, message) not in self._said:
            self._said.add((position, message))
            place = f"{position.file}:{position.line}: " if position else ""
            self.output.note(f"{place}{label}: {message}")

    def warn(self, message: str, position: Position | None = None) -> None:
        self.note(message, "warning", position)


def _forwarded(name: str) -> property:
    return property(
        lambda run: getattr(run.successor, name),
        lambda run, value: setattr(run.successor, name, value),
    )


_STATE = {name: _forwarded(name) for name in Run.__slots__ if name != "successor"}
_Merged: type[Run] = type("_Merged", (Run,), {"__slots__": (), **_STATE})

ACTIVE: ContextVar[Run] = ContextVar("run")
current = ACTIVE.get
