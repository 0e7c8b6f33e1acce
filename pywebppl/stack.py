"""Runs a program where it can recurse deeply: on a worker thread with a very large stack.

Each caller has a worker to itself while it waits, and a run inside a run stays on the worker that
it is on. The hand-over takes tens of microseconds, so a call that can safely be started again may
first be tried `in_place`. Where there are no threads, as in Pyodide, every call runs in place.
"""

import _thread
import gc
import os
import sys
import threading  # noqa: F401  (first imported on a worker, it would wait for that at exit)
from collections.abc import Callable
from contextlib import suppress
from contextvars import copy_context
from math import ceil
from typing import Any, TypeVar

T = TypeVar("T")

MAX_FRAMES = 1_000_000
MIB = 1 << 20  # a multiple of every page size, as macOS requires
LEAST_STACK = 16 * MIB
MOST_STACK = 255 * MIB if sys.platform == "win32" else sys.maxsize  # CPython's bound there
# Since 3.12 only compiled code and calls through C use this stack, and both have their own bound.
FRAMES_NEED_STACK = sys.version_info < (3, 12)
BYTES_PER_FRAME = 1536  # pages that are not reached cost nothing
SECONDS_TO_STOP = 10.0  # chains in other processes first send their draws
SAFE_FRAMES = 3000  # for an ordinary thread's stack
THRESHOLDS = 10_000, 200, 25  # of the collector: a model makes many objects, and few cycles

_lock = _thread.allocate_lock()
_idle: list["_Worker"] = []
_busy: dict[int, "_Worker"] = {}
_ordinary_limit, _ordinary_thresholds = 0, gc.get_threshold()
_thread_in_place: int | None = None


class NeedsWorker(BaseException):
    """A call cannot be finished in place, and must start again on a worker."""


def _roomy(action: Callable[[], T]) -> T:
    return action()


# CPython maps and unmaps a chunk of its frame stack whenever a call crosses the end of one, which
# is ruinous in a loop. A frame this large makes it take one big chunk, and we run in what is left.
_roomy.__code__ = _roomy.__code__.replace(co_stacksize=(1 << 20) + 1)


def _start_thread(function: Callable[[], None], frames: int) -> tuple[int, int] | None:
    """A thread's number, and the bytes of stack that the system grants it."""
    wanted = max(frames, MAX_FRAMES // 4) * BYTES_PER_FRAME
    size = min(ceil(wanted / MIB) * MIB, MOST_STACK)
    usual = _thread.stack_size()
    while size >= LEAST_STACK:
        try:
            _thread.stack_size(size)
            thread = _thread.start_new_thread(function, ())
            return thread, size
        except (RuntimeError, ValueError):
            size = size // 2 // MIB * MIB
        finally:
            with suppress(RuntimeError):
                _thread.stack_size(usual)
    return None


class _Worker:
    """A thread that runs one job at a time, or the caller's own if no other can be started.

    frames: the depth that was asked for.
    size, limit: the bytes of its stack, and the depth that those can hold.
    """

    def __init__(self, frames: int) -> None:
        self.frames = frames
        self.job: Callable[[], Any] | None = None
        self.result: Any = None
        self.error: BaseException | None = None
        self.asked, self.done = _thread.allocate_lock(), _thread.allocate_lock()
        self.asked.acquire()
        self.done.acquire()
        self.context = copy_context()
        started = _start_thread(self.serve, frames)
        self.has_thread = started is not None
        self.thread, self.size = started or (_thread.get_ident(), 0)
        room = self.size // BYTES_PER_FRAME if FRAMES_NEED_STACK else frames
        self.limit = min(frames, room if started else SAFE_FRAMES)

    def serve(self) -> None:
        """Ends after a failure, which gives back the pages that a runaway recursion touched."""
        try:
            _roomy(self.do_jobs)  # for which there may be no memory
        except BaseException as error:
            self.error = error
        if self.done.locked():
            self.done.release()

    def do_jobs(self) -> None:
        while self.asked.acquire() and self.job is not None:
            self.result = self.context.run(self.job)
            self.done.release()

    def run(self, job: Callable[[], Any]) -> Any:
        if not self.has_thread:
            return copy_context().run(_roomy, job)
        self.job, self.context = job, copy_context()
        try:
            self.asked.release()
            while not self.done.acquire(True, 0.1):  # not every system lets a signal end a wait
                pass
        except BaseException as interruption:
            self.stop()
            if not (isinstance(interruption, KeyboardInterrupt) and self.error):
                raise
        result, self.job, self.result = self.result, None, None
        if self.error is not None:
            raise self.error
        return result

    def stop(self) -> None:
        import ctypes

        self.job = None
        if not self.done.acquire(False):
            raise_in = ctypes.pythonapi.PyThreadState_SetAsyncExc
            raise_in(ctypes.c_ulong(self.thread), ctypes.py_object(KeyboardInterrupt))
            self.done.acquire(True, SECONDS_TO_STOP)
        self.retire()

    def retire(self) -> None:
        self.job = None
        if self.asked.locked():
            self.asked.release()


def in_place(action: Callable[[], T]) -> T:
    """Calls `action` on the caller's own stack, while no other thread can raise the limit."""
    global _thread_in_place
    if _lock.locked():
        raise NeedsWorker
    with _lock:
        if sys.getrecursionlimit() > SAFE_FRAMES:
            raise NeedsWorker
        try:
            _thread_in_place = _thread.get_ident()
            return copy_context().run(action)
        finally:
            _thread_in_place = None


def on_deep_stack(action: Callable[[], T], frames: int = MAX_FRAMES) -> T:
    """Calls `action` in a copy of the caller's context, with room for that many Python frames."""
    global _ordinary_limit, _ordinary_thresholds
    if _thread.get_ident() == _thread_in_place:
        raise NeedsWorker
    if _thread.get_ident() in _busy:
        return copy_context().run(action)
    with _lock:
        if _idle and _idle[-1].frames != frames:
            _idle.pop().retire()
        worker = _idle.pop() if _idle else _Worker(frames)
        # These are the whole process's: the first caller raises them, and the last restores them.
        if not _busy:
            _ordinary_limit, _ordinary_thresholds = sys.getrecursionlimit(), gc.get_threshold()
            if _ordinary_thresholds[0]:  # 0 turns the collector off
                gc.set_threshold(*map(max, THRESHOLDS, _ordinary_thresholds))
        if worker.limit > sys.getrecursionlimit():
            sys.setrecursionlimit(worker.limit)
        _busy[worker.thread] = worker
    reusable = False
    try:
        result: T = worker.run(action)
        reusable = True
        return result
    finally:
        with _lock:
            if _busy.get(worker.thread) is worker:  # an ended worker's number may be taken already
                del _busy[worker.thread]
            if not _busy:
                sys.setrecursionlimit(_ordinary_limit)
                gc.set_threshold(*_ordinary_thresholds)
            if reusable and worker.has_thread and not _idle:
                _idle.append(worker)
            else:
                worker.retire()


def granted_depth() -> int | None:
    """The depth that this thread's stack holds, if that is less than was asked for."""
    worker = _busy.get(_thread.get_ident())
    return worker.limit if worker and worker.limit < worker.frames else None


def stack_bytes() -> int:
    """The size of this thread's stack if it is a worker's, or else 0."""
    worker = _busy.get(_thread.get_ident())
    return worker.size if worker else 0


def _forget_other_threads() -> None:
    global _lock
    _lock = _thread.allocate_lock()
    _idle.clear()
    for thread in set(_busy) - {_thread.get_ident()}:
        del _busy[thread]


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_forget_other_threads)
