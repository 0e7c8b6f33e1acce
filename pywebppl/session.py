"""Joins the transpiler to the runtime: one compiler, one Python module and one run."""

import sys
from _thread import RLock
from collections.abc import Callable
from functools import partial
from importlib import import_module
from typing import Any, TypeVar

from pywebppl.jobs import BUILD, run_job
from pywebppl.limits import Limits
from pywebppl.runtime import emitted, registry
from pywebppl.runtime.compiled import watch
from pywebppl.runtime.costs import PILOT
from pywebppl.runtime.disk import Disk
from pywebppl.runtime.errors import PROGRAM, InternalError, Interrupted, Position, WebPPLError
from pywebppl.runtime.general.infer_cache import Memory
from pywebppl.runtime.parallel.spread import Placement
from pywebppl.runtime.run import ACTIVE, Output, Run
from pywebppl.runtime.values.types import Value
from pywebppl.stack import NeedsWorker, in_place, on_deep_stack, stack_bytes
from pywebppl.transpiler.compiler import MAIN, Compiler, Mode, Unit
from pywebppl.transpiler.source import Source, SourceError

T = TypeVar("T")


class _Staged:
    """Stands for `_staged` in emitted code until staging is first used."""

    def __init__(self, namespace: dict[str, Any]) -> None:
        self.namespace = namespace

    def __getattr__(self, name: str) -> Any:
        operations = self.namespace["_staged"] = import_module(
            "pywebppl.runtime.staging.operations"
        )
        return getattr(operations, name)


class _Tentative(Run):
    """A run during a call that may have to start again, and so must leave no effect."""

    __slots__ = ()

    def effect(self, what: str, portable: bool = False, is_replayable: bool = False) -> None:
        if not self.barrier:
            raise NeedsWorker
        super().effect(what, portable, is_replayable)


class Session:
    """A compiler and a run that last from one source to the next, as a notebook's cells need.

    `execute(source)` runs a program. Any other work on its values goes through `call`.
    """

    def __init__(
        self,
        seed: int | None = None,
        output: Output | None = None,
        staging: bool = True,
        explain: bool = False,
        mode: Mode = "closed",
        limits: Limits | None = None,
    ) -> None:
        self.limits = limits or Limits()
        self.run = Run(seed, output)
        self.run.staging, self.run.explain, self.run.compile = staging, explain, self._evaluate
        self.run.give_way = watch.give_way
        disk: Disk = self.run.part(Disk)
        disk.max_data_mb = self.limits.max_data_mb
        disk.max_nesting = self.limits.max_nesting
        self.run.part(Placement).host = partial(run_job, BUILD, self.limits.max_depth)
        self._last_call_was_short = False
        self._turn = RLock()  # threads that share a session take turns
        self.compiler = Compiler(registry, emitted.__all__, mode)
        self.sources: list[Source] = []
        self.namespace: dict[str, Any] = {name: getattr(emitted, name) for name in emitted.__all__}
        self.linkage = watch.Linkage(self.namespace.copy(), self.compiler.trees)
        self.linkage.is_recording = self.run.is_recording
        # C code that imports looks in the nearest frame, which may be the model's. No model's
        # name starts with an underscore.
        self.namespace.update({"__builtins__": {"__import__": __import__}, PROGRAM: self.compiler})
        self.namespace[watch.LINKAGE] = self.linkage
        self.namespace["_staged"] = _Staged(self.namespace)

    def define(self, name: str, value: Value) -> None:
        self.namespace[self.compiler.declare(name)] = value
        self.run.part(registry.Globals)[name] = value

    def lookup(self, name: str) -> Value:
        """A top-level variable, unless the mode is "closed"."""
        return self.namespace[self.compiler.environment.defined[name].python]

    def execute(self, source: Source) -> Value:
        self.run.part(Memory).results.clear()  # it may redefine what those were computed from
        if self.compiler.mode != "interactive":  # its packages have been loaded by now
            self.linkage.settled = self.compiler.variables
        return self._on_worker(lambda: self._evaluate(source.text, source.file, source=source))

    def link(self, source: Source) -> Unit:
        """Compiles a source and binds the library's names that it uses, but does not run it."""
        unit = self._translated(self.compiler.compile, source)
        for python_name, name in unit.needs.items():
            if (value := registry.lookup(name)) is not None:
                self.namespace[python_name] = self.linkage.fixed[python_name] = value
        self.run.may_mutate |= unit.may_mutate
        self.run.keeps_states |= "logEvidence" in unit.needs.values()
        return unit

    def listing(self, source: Source) -> tuple[str, dict[str, str], bool]:
        """What `Compiler.listing` gives."""
        return self._on_worker(lambda: self._translated(self.compiler.listing, source))

    def core(self, source: Source) -> str:
        """What `Compiler.core` gives."""
        return self._on_worker(lambda: self._translated(self.compiler.core, source))

    def call(self, action: Callable[[], T]) -> T:
        """Runs anything that calls into the program or the library.

        A failure comes out as a `WebPPLError` whose text is the full report, and Ctrl-C as an
        `Interrupted`. A closed output pipe is no fault of the program, and passes as it is.

        After a short call without effects, the next is tried in the caller's own thread, and is
        started again on a worker if it goes deep or comes to a `Run.effect`.
        """
        run = self.run
        before = run.effects, run.work
        try:
            if self._last_call_was_short:
                try:
                    return in_place(lambda: self._active(lambda: self._tentatively(action)))
                except NeedsWorker:
                    pass
            return self._on_worker(action)
        finally:
            self._last_call_was_short = run.effects == before[0] and run.work - before[1] < PILOT

    def _on_worker(self, action: Callable[[], T]) -> T:
        return on_deep_stack(lambda: self._active(action), self.limits.max_depth)

    def _tentatively(self, action: Callable[[], T]) -> T:
        run, world = self.run, self.run.world
        world.frozen = True
        try:
            run.__class__ = _Tentative
            return action()
        except (NeedsWorker, RecursionError):
            run.world = world
            raise NeedsWorker from None
        finally:
            run.__class__ = Run

    def _active(self, action: Callable[[], T]) -> T:
        """Runs in a copy of the caller's context, so what it sets there does not last."""
        ACTIVE.set(self.run)
        if seterr := getattr(sys.modules.get("numpy"), "seterr", None):
            seterr(all="warn", under="ignore")  # NumPy's defaults, whatever the caller has chosen
        earlier_draws = self.run.draws_so_far
        is_outermost = watch.begin(self.linkage, stack_bytes())
        try:
            with self._turn:
                return action()
        except (BrokenPipeError, Interrupted):
            raise
        except (Exception, KeyboardInterrupt) as error:
            failure = self._reported(error)
            if self.run.draws_so_far is not earlier_draws:
                failure.find_draws = partial(self._distributions, self.run.draws_so_far)
        finally:
            if is_outermost:
                watch.end()
            if not self.run.depth:
                self.run.output.progress("", 0.0, 0.0)  # closes any bar
        raise failure  # out here, it does not keep a million frames as its context

    def _distributions(self, chains: Callable[[], list[Value]]) -> list[Any]:
        from pywebppl.distribution import Distribution

        return [Distribution(chain, self) for chain in self.call(chains)]

    def _reported(self, error: BaseException) -> WebPPLError | Interrupted:
        from pywebppl.report import explained

        found = explained(error, self.sources)
        if isinstance(error, KeyboardInterrupt):
            return Interrupted(found.report)
        if not isinstance(found, InternalError):
            found.__traceback__ = found.__context__ = None
        return found

    def _translated(self, translate: Callable[[Source], T], source: Source) -> T:
        self.sources.append(source)
        self.limits.check(source)
        try:
            return translate(source)
        except SourceError as error:
            position = Position(source.file, *source.locate(error.span))
            raise WebPPLError(error.message, error.hint, position) from None

    def _evaluate(
        self, text: str, file: str, language: str = "webppl", source: Source | None = None
    ) -> Value:
        source = source or Source(text, file, language)
        unit = self.link(source)
        for message, span in unit.warnings:
            self.run.warn(message, Position(source.file, *source.locate(span)))
        exec(unit.code, self.namespace)
        return watch.adopted(self.namespace[MAIN])()
