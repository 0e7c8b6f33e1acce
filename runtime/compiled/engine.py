"""Decides which functions get machine code, and when.

Machine code asks about each function that it calls, and again when that has been called often.
The watcher tells of those that it finds on a thread's stack.

A function is loaded if an earlier process has stored it. If not, the watcher's thread optimises
and stores it, once it has been called often. Meanwhile a model's function gets rougher code.
"""

import ctypes
from _thread import RLock, get_ident
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from time import perf_counter
from types import FrameType, FunctionType

from pywebppl.runtime import frames
from pywebppl.runtime.compiled import watch
from pywebppl.runtime.compiled.constants import Recipe, Table
from pywebppl.runtime.compiled.interpreter import Interpreter
from pywebppl.runtime.compiled.routes import Route, Routes
from pywebppl.runtime.compiled.store import name_of
from pywebppl.runtime.compiled.support import cpython
from pywebppl.runtime.compiled.support.layout import Process, word
from pywebppl.runtime.compiled.threads import PROCESS, Threads
from pywebppl.runtime.compiled.toolchain import Toolchain
from pywebppl.runtime.compiled.watch import LINKAGE, is_ours
from pywebppl.runtime.costs import Ledger

CALLS_TO_LOAD, CALLS_TO_COMPILE = 10, 2000
CALLS_TO_RETRY = 100
CALLS_A_SIGHTING = 1000  # what it counts for, to be found running
FRAMES_LOOKED_AT = 30
# A model's function waits for about as long as it takes to optimise, so that a run which is nearly
# over does not wait for LLVM. In bytes of the interpreter's code:
SECONDS_A_BYTE, LARGEST_OPTIMISED = 1e-4, 30_000
LEAST_DELAY = 0.1  # seconds, for any function
CO_OPTIMIZED = 1  # the flag of a function's code


class Engine:
    """waiting: the functions that the watcher is to optimise, each with the earliest time."""

    def __init__(self) -> None:
        self.toolchain, self.threads = Toolchain(), Threads()
        self.support = self.toolchain.support
        self.interpreter = Interpreter(self.support.__getitem__)
        self.routes = Routes(self.support["count_call"])
        self.object_file = lru_cache(500)(self.toolchain.compile)  # a sweep repeats its program
        self.waiting: dict[FunctionType, float] = {}
        self.routing = RLock()
        for field, hook in (
            (Process.meet_thread, self.threads.meet),
            (Process.meet_function, self.meet),
            (Process.note_passage, frames.note_passage),
            (Process.undefined, frames.undefined),
        ):
            word(PROCESS, field).value = cpython.known(hook).address
        frames.compiled_site = self.threads.innermost_site

    def route(self, function: FunctionType) -> Route:
        with self.routing:
            route = self.routes.of(function.__code__)
        if not (route.is_settled or is_ours(function.__globals__)):
            self.give_up(route)
        return route

    def give_up(self, route: Route) -> None:
        route.is_settled, route.is_compiled = True, False
        route.lead_to(self.support["interpret"])

    def meet(self, function: FunctionType) -> bool:
        """Machine code calls this, and is told whether the function now has some too."""
        route, may_wait = self.route(function), watch.watched[get_ident()].mode == "always"
        if not route.is_settled and watch.in_llvm.acquire(may_wait):
            try:
                with self.costing_only_time(route):
                    self.promote(function, route)
            finally:
                watch.in_llvm.release()
        if route.countdown.value < 1:  # the watcher has LLVM, and the program does not wait for it
            route.countdown.value = CALLS_TO_RETRY
        return route.is_compiled

    @contextmanager
    def costing_only_time(self, route: Route) -> Iterator[None]:
        """For a fault of ours, or too little memory."""
        try:
            yield
        except Exception as error:
            if Ledger.raises_bugs and not isinstance(error, RecursionError):
                raise
            self.give_up(route)

    def promote(self, function: FunctionType, route: Route) -> None:
        is_model = LINKAGE in function.__globals__
        route.looks += 1
        if watch.watched[get_ident()].mode == "always":
            if not self.load(function):
                self.compile(function, False)
        elif route.looks == 1:
            route.countdown.value = CALLS_TO_LOAD
        elif route.looks == 2:
            route.countdown.value = CALLS_TO_COMPILE
            self.load(function)
        else:
            route.countdown.value = 100 * CALLS_TO_COMPILE
            if is_model:
                self.compile(function, False)
            if (size := len(function.__code__.co_code)) <= LARGEST_OPTIMISED:
                delay = LEAST_DELAY + size * SECONDS_A_BYTE * is_model
                self.waiting[function] = perf_counter() + delay

    def look_at(self, frame: FrameType | None) -> None:
        """Calls from the interpreter are counted only for the functions that are found here."""
        weight = CALLS_A_SIGHTING
        for _ in range(FRAMES_LOOKED_AT):
            if frame is None:
                return
            if is_ours(frame.f_globals) and frame.f_code.co_flags & CO_OPTIMIZED:
                function = self.interpreter.function_of(frame)
                is_comprehension = frame.f_code.co_name.endswith(("comp>", "expr>"))
                if isinstance(function, FunctionType) and not is_comprehension:
                    route = self.route(function)
                    if route.is_compiled or not route.is_settled:
                        self.interpreter.adopt(function)
                    route.looks = route.looks or int(weight > 0)
                    route.countdown.value -= weight
                    weight = 0
            frame = frame.f_back

    def optimise_one(self) -> bool:
        """Gives whether any was waiting."""
        due = [f for f, time in self.waiting.copy().items() if time <= perf_counter()]
        if not due:
            return False
        del self.waiting[function := due[0]]
        route = self.route(function)
        if route.is_compiled if LINKAGE in function.__globals__ else not route.is_settled:
            with watch.in_llvm, watch.quick_turns(), self.costing_only_time(route):
                self.compile(function, True)
        return True

    def load(self, function: FunctionType) -> bool:
        stored = self.toolchain.store.read(name_of(function))
        if stored:
            self.link(function, *stored)
        return bool(stored)

    def compile(self, function: FunctionType, is_thorough: bool) -> None:
        from pywebppl.runtime.compiled.definitions import OutsideSubset
        from pywebppl.runtime.compiled.translation.module import translate

        try:
            text, recipes = translate(function, is_thorough)
            code = self.object_file(text, is_thorough)
        except OutsideSubset:
            code, recipes = b"", []
        if is_thorough:
            self.toolchain.store.write(name_of(function), (code, recipes))
        self.link(function, code, recipes)

    def link(self, function: FunctionType, code: bytes, recipes: list[Recipe]) -> None:
        route, adopt = self.route(function), self.interpreter.adopt
        try:
            table = Table(recipes, function, lambda callee: self.route(callee).address, adopt)
        except (KeyError, AttributeError):  # a module that is still being imported
            code = b""
        if not code:
            return self.give_up(route)
        loaded = self.toolchain.load(code, ctypes.addressof(table.words))
        if linkage := function.__globals__.get(LINKAGE):
            linkage.machine_code.append((table, loaded))
        else:
            cpython.known((table, loaded))
        route.is_settled = route.is_compiled = True
        route.lead_to(loaded.entry)
        adopt(function)

    def rest(self) -> None:
        """No program has run for a while."""
        self.waiting.clear()
        self.interpreter.drain_pools()
