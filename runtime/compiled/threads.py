"""The list of the threads that may run machine code, and where in the model each one is."""

import ctypes
import sys
from _thread import allocate_lock, get_ident
from collections.abc import Callable
from types import FrameType
from typing import cast

from pywebppl.runtime.compiled import watch
from pywebppl.runtime.compiled.support import cpython, layout
from pywebppl.runtime.compiled.support.layout import Object, Process, Thread, Visit, word
from pywebppl.runtime.frames import Site

PROCESS: int = cpython.SYMBOLS["PROCESS"].address
ORDINARY_STACK = 256 << 10  # what compiled code may use of a stack whose size we have not chosen
INTERPRETED_FRAME = 1024 if layout.MINOR == 11 else 0  # bytes of stack; later ones use the heap


class Threads:
    """Structures are used again rather than freed, and so never leave the list."""

    def __init__(self) -> None:
        self.unused: list[int] = []
        self.in_use: dict[int, int] = {}
        self.changing = allocate_lock()

    def meet(self, state: int, stack_pointer: int) -> bool:
        """Machine code has been entered on a thread that is not in the list."""
        watched = watch.watched.get(get_ident())
        if watched is None or watched.mode == "never":
            return False
        with self.changing:
            thread = self.unused.pop() if self.unused else self._added()
        room, reserve = ORDINARY_STACK, 0
        if watched.stack_bytes:
            depth = sys.getrecursionlimit() - ctypes.c_int32.from_address(state + layout.ROOM).value
            room = watched.stack_bytes * 7 // 8 - max(depth, 0) * INTERPRETED_FRAME
            reserve = INTERPRETED_FRAME
        word(thread, Thread.floor).value = stack_pointer - room
        word(thread, Thread.reserve).value = reserve
        word(thread, Thread.room).value = state + layout.ROOM
        self.in_use[get_ident()] = thread
        self.update()
        word(thread, Thread.state).value = state
        return True

    def _added(self) -> int:
        thread: int = cpython.memory(72).address
        word(thread, Thread.next_thread).value = word(PROCESS, Process.threads).value
        word(PROCESS, Process.threads).value = thread
        return thread

    def update(self) -> None:
        if thread := self.in_use.get(get_ident()):
            word(thread, Thread.interprets_models).value = get_ident() in watch.held_back

    def forget(self, ident: int) -> None:
        if thread := self.in_use.pop(ident, None):
            for field in Thread.state, Thread.visit, Thread.site:
                word(thread, field).value = 0
            self.unused.append(thread)

    def innermost_site(self) -> tuple[Site, Callable[[FrameType], bool]] | None:
        """See `frames.compiled_site`."""
        if thread := self.in_use.get(get_ident()):
            site, visit = word(thread, Thread.site).value, word(thread, Thread.visit).value
            while visit and not site:
                site, visit = word(visit, Visit.outer_site).value, word(visit, Visit.outer).value
            if visit:
                caller = word(visit, Visit.caller).value
                found = cast(Site, ctypes.py_object.from_address(site).value)
                return found, lambda frame: word(id(frame), Object.frame_data).value == caller
        return None
