"""Watches the threads that run programs, and starts the engine once the general path has been busy.

This is all of the package that a short program loads. It goes by the clock, which is safe here:
compiling changes nothing that a program can see.
"""

import _thread
import atexit
import os
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from types import CodeType, FrameType, FunctionType
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar, cast

from pywebppl.runtime.costs import Ledger
from pywebppl.runtime.errors import WebPPLError

if TYPE_CHECKING:
    from pywebppl.runtime.compiled.engine import Engine

F = TypeVar("F")

LINKAGE = "__linkage__"  # a global of emitted code
SOURCE = "__source__"  # a global of the runtime's generated code: its text
VARIABLE, MODES = "PYWEBPPL_COMPILE", ("auto", "always", "never")

SECONDS_BETWEEN_LOOKS = 0.003
LOOKS_BEFORE_COMPILING = 10  # that find the general path at work
STEPS_TO_REPAY = 150_000
SECONDS_AWAITED = 0.08  # for the engine, which takes ten times as long if nothing is stored yet
SECONDS_AT_EXIT = 10.0
LOOKS_AT_A_NEW_PROGRAM = 4  # before its functions are worth loading
LOOKS_TO_SETTLE = 100  # at a program, after which they are fewer
LOOKS_BEFORE_ENDING = 100  # that find no program running
_OTHER_WORK = "staging", "recording", "native", "plots", "parallel"
_NOT_COMPILED = {"", "compiled", "frames", *_OTHER_WORK}


class Linkage:
    """What the engine must know of a program's namespace, and what it keeps there.

    fixed: the globals that keep their values, such as the library's functions.
    settled: the names of those that do so once they have one, such as most of a model's own.
    trees: code with its syntax tree. definitions: the same, for each function in the first `read`.
    is_recording: whether the program is being recorded just now.
    looks: how often the watcher has found it running.
    lines_compiled: of LLVM's text, while it was running.
    machine_code: it lasts as long as the program's functions.
    """

    def __init__(self, fixed: dict[str, Any], trees: list[tuple[CodeType, Any]]) -> None:
        self.settled: set[str] = set()
        self.is_recording: Callable[[], bool] = bool
        self.fixed, self.trees, self.read, self.looks = fixed, trees, 0, 0
        self.lines_compiled = 0
        self.definitions: dict[CodeType, Any] = {}
        self.machine_code: list[object] = []


class Watched(NamedTuple):
    """A thread that runs a program. `stack_bytes` is 0 unless we have chosen the size."""

    mode: str
    stack_bytes: int
    linkage: Linkage


watched: dict[int, Watched] = {}
held_back: list[int] = []  # the threads that are `interpreting_models`
engine: "Engine | None" = None
_has_watcher, _starting, _asleep = [_thread.allocate_lock() for _ in range(3)]
in_llvm = _thread.RLock()  # one thread at a time, and the process must not end or fork meanwhile
is_worth_finishing = False  # the engine's start, since later processes will find its work stored
_busy_looks, _watching_since, _awaited_until = 0, 0.0, 0.0


@cache
def _folder_of(module: str) -> str:
    """`general`, of `pywebppl.runtime.general.mh`. Empty for a module outside the runtime."""
    return module.split(".")[2] if module.startswith("pywebppl.runtime.") else ""


def is_our_module(name: object) -> bool:
    return _folder_of(str(name)) not in _NOT_COMPILED


def is_ours(names: dict[str, Any]) -> bool:
    """Whether functions with these globals may be compiled."""
    return LINKAGE in names or is_our_module(names.get("__name__"))


def _is_at_other_work(frame: FrameType) -> bool:
    """Staging, say. That gains less from machine code than the compiling costs."""
    for _ in range(6):
        module = str(frame.f_globals.get("__name__"))
        if module.startswith("importlib") or _folder_of(module) in _OTHER_WORK:
            return True
        frame = frame.f_back or frame
    return False


@contextmanager
def quick_turns(seconds: float = 0.00002) -> Iterator[None]:
    """Lets the watcher have the interpreter soon after it asks. Usually it would wait 5 ms each
    time, or for ever if the program keeps letting go for an instant, as NumPy does."""
    usual = sys.getswitchinterval()
    sys.setswitchinterval(seconds)
    ours = sys.getswitchinterval()
    try:
        yield
    finally:
        if sys.getswitchinterval() == ours:  # and not what the user has set since
            sys.setswitchinterval(usual + 1e-7)  # it is rounded down to microseconds


def _start_engine() -> None:
    global engine, _awaited_until
    with in_llvm, _starting:
        _awaited_until = time.perf_counter() + SECONDS_AWAITED
        from pywebppl.runtime.compiled.systems import is_supported

        if not engine and is_supported():
            from pywebppl.runtime.compiled.engine import Engine

            engine = Engine()


def give_way() -> None:
    """The engine starts in a third of the time if the program does not compete with that."""
    if engine is None and _starting.locked():
        if _starting.acquire(timeout=max(0.0, _awaited_until - time.perf_counter())):
            _starting.release()


def finish_starting() -> None:
    """For a process about to end. If programs were all short, each would otherwise begin afresh."""
    if is_worth_finishing:
        with suppress(KeyboardInterrupt):
            if _starting.acquire(timeout=SECONDS_AT_EXIT):
                _starting.release()


def expect(steps: float) -> None:
    """The general path has that many before it. If they repay the engine, it starts at once."""
    global _busy_looks
    if steps >= STEPS_TO_REPAY:
        _busy_looks = max(_busy_looks, LOOKS_BEFORE_COMPILING - 1)


def wake() -> None:
    """There is work for the watcher."""
    with suppress(RuntimeError):  # it has been told already
        _asleep.release()


def age() -> float:
    """In seconds, of the watcher, which lasts for as long as programs follow each other closely."""
    return time.perf_counter() - _watching_since


def prefetch(items: list[Any]) -> None:
    """A hint that these objects, and what they hold, are about to be used."""
    if engine:
        engine.interpreter.fetch(items)


def _look() -> None:
    global _busy_looks
    for thread, frame in sys._current_frames().items():
        if (found := watched.get(thread)) and found.mode == "auto":
            is_other = found.linkage.is_recording() or _is_at_other_work(frame)
            if engine is None and is_ours(frame.f_globals) and not is_other:
                _busy_looks += 1
                if _busy_looks == LOOKS_BEFORE_COMPILING:
                    with quick_turns():
                        _start_engine()
            elif engine is None and is_other and 0 < _busy_looks < LOOKS_BEFORE_COMPILING - 1:
                _busy_looks -= found.linkage.looks % 2  # or the pilots of staged runs would add up
            found.linkage.looks += 1
            if engine and found.linkage.looks > LOOKS_AT_A_NEW_PROGRAM:
                engine.interpreter.set_listening(not is_other or len(watched) > 1)
                if not is_other:
                    engine.look_at(frame)


def _watch_until_idle() -> None:
    global _watching_since
    idle, _watching_since = 0, time.perf_counter()
    while idle < LOOKS_BEFORE_ENDING or watched:
        if not (idle < 3 and engine and engine.compile_one()):
            looks = min([x.linkage.looks for x in watched.copy().values()], default=0)
            _asleep.acquire(timeout=SECONDS_BETWEEN_LOOKS * (5 if looks > LOOKS_TO_SETTLE else 1))
        idle = 0 if watched else idle + 1
        _look()
        if engine and not watched:
            engine.interpreter.set_listening(False)


def _watch() -> None:
    try:
        with quick_turns(0.0003):
            _watch_until_idle()
        if engine:
            engine.rest()
        _has_watcher.release()
    except Exception:  # programs go on as they are, and no other watcher starts
        if Ledger.raises_bugs:
            raise


def begin(linkage: Linkage, stack_bytes: int) -> bool:
    """The calling thread starts on a program. Unless it had already, `end` must follow."""
    if (thread := _thread.get_ident()) in watched:
        return False
    if (mode := os.environ.get(VARIABLE) or "auto") not in MODES:
        raise WebPPLError(f"{VARIABLE} must be one of {', '.join(MODES)}, but it is {mode!r}")
    if mode == "always" and not engine:
        _start_engine()
    watched[thread] = Watched(mode, stack_bytes, linkage)
    if engine and (mode == "always" or (mode == "auto" and linkage.machine_code)):
        engine.interpreter.set_listening(True)
    if mode == "auto" and _has_watcher.acquire(False):
        with suppress(RuntimeError):  # no threads, as in Pyodide
            _thread.start_new_thread(_watch, ())
    return True


def end() -> None:
    del watched[_thread.get_ident()]
    if engine:
        engine.threads.forget(_thread.get_ident())
        engine.interpreter.set_listening(bool(watched))


def adopted(function: F) -> F:
    """Where every function is to be compiled, that starts with one that the interpreter calls."""
    if engine and watched[_thread.get_ident()].mode == "always" and type(function) is FunctionType:
        engine.interpreter.adopt(cast(FunctionType, function))
    return function


@contextmanager
def interpreting_models() -> Iterator[None]:
    """For as long as some of a program's fixed globals are something else."""
    held_back.append(_thread.get_ident())
    try:
        if engine:
            engine.threads.update()
        yield
    finally:
        held_back.remove(_thread.get_ident())
        if engine:
            engine.threads.update()


def _after_fork() -> None:
    global _has_watcher, _asleep, in_llvm
    _has_watcher, _asleep = _thread.allocate_lock(), _thread.allocate_lock()
    in_llvm = _thread.RLock()
    for thread in set(watched) - {_thread.get_ident()}:
        del watched[thread]
        if engine:
            engine.threads.forget(thread)


atexit.register(lambda: in_llvm.acquire(timeout=SECONDS_AT_EXIT))
if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=lambda: in_llvm.acquire(),
        after_in_parent=lambda: in_llvm.release(),
        after_in_child=_after_fork,
    )
