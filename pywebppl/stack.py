"""Runs a program where it can recurse deeply."""

import _thread
import sys
from collections.abc import Callable
from typing import Any, TypeVar

T = TypeVar("T")

MAX_FRAMES = 1_000_000
STACK_BYTES = 1 << 30  # address space only: pages that are not reached cost nothing


def _roomy(action: Callable[[], T]) -> T:
    return action()


# CPython maps and unmaps a chunk of its frame stack whenever a call crosses the end of one, which is
# ruinous in a loop. A frame this large makes it take one big chunk, and we run in what is left.
_roomy.__code__ = _roomy.__code__.replace(co_stacksize=(1 << 20) + 1)


def on_deep_stack(action: Callable[[], T]) -> T:
    outcome: list[Any] = []
    done = _thread.allocate_lock()

    def work() -> None:
        try:
            outcome.extend([_roomy(action), None])
        except BaseException as error:
            outcome.extend([None, error])
        finally:
            done.release()

    limit, size = sys.getrecursionlimit(), _thread.stack_size(STACK_BYTES)
    sys.setrecursionlimit(MAX_FRAMES)
    try:
        done.acquire()
        _thread.start_new_thread(work, ())
        _thread.stack_size(size)
        done.acquire()
    finally:
        sys.setrecursionlimit(limit)
    if outcome[1] is not None:
        raise outcome[1]
    return outcome[0]  # type: ignore[no-any-return]
