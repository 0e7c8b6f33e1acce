"""Hears of the functions that are much used, from the watcher and from machine code.

One that is called often is lowered. `machine` then performs it and keeps its profile, until
`reviews` has it specialised. LLVM does its part on the watcher's thread.
"""

from _thread import get_ident
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType, FunctionType

from pywebppl.runtime import frames
from pywebppl.runtime.compiled import watch
from pywebppl.runtime.compiled.reviews import WORK_TO_SPECIALISE, Reviews
from pywebppl.runtime.compiled.routes import Route
from pywebppl.runtime.compiled.support import cpython
from pywebppl.runtime.compiled.support.layout import Process, word
from pywebppl.runtime.compiled.threads import PROCESS, Threads
from pywebppl.runtime.compiled.watch import is_ours
from pywebppl.runtime.costs import Ledger

CALLS_TO_LOAD, CALLS_TO_LOWER = 5, 200
CALLS_A_SIGHTING = 100  # what it counts for, to be found running
FRAMES_LOOKED_AT = 30
CO_OPTIMIZED = 1  # the flag of a function's code


class Engine(Reviews):
    def __init__(self) -> None:
        super().__init__()
        self.threads = Threads()
        for field, hook in (
            (Process.meet_thread, self.threads.meet),
            (Process.meet_function, self.meet),
            (Process.note_passage, frames.note_passage),
            (Process.undefined, frames.undefined),
        ):
            word(PROCESS, field).value = cpython.known(hook).address
        frames.compiled_site = self.threads.innermost_site

    def meet(self, function: FunctionType) -> bool:
        """Machine code calls this for a much used function, and is told if that is lowered."""
        route, is_eager = self.route(function), watch.watched[get_ident()].mode == "always"
        with self.costing_only_time(route):
            if listing := self.listing_at(id(function.__code__)):
                self.review(listing, is_eager)
            elif not route.is_settled:
                route.looks += 1
                route.countdown.value = CALLS_TO_LOAD if route.looks == 1 else CALLS_TO_LOWER
                if (is_eager or route.looks > 1) and not self.listing_of(function):
                    if is_eager or route.looks > 2:
                        self.lower(function)
        while is_eager and self.compile_one():
            pass
        return id(function.__code__) in self.listings

    @contextmanager
    def costing_only_time(self, route: Route | None = None) -> Iterator[None]:
        """For a fault of ours, or too little memory."""
        try:
            yield
        except Exception as error:
            if Ledger.raises_bugs and not isinstance(error, RecursionError):
                raise
            if route:
                self.give_up(route)

    def compile_one(self) -> bool:
        """Gives whether any was waiting."""
        with self.costing_only_time():
            return self.backlog.do_one(self.link)
        return True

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
                    if id(frame.f_code) in self.listings or not route.is_settled:
                        self.interpreter.adopt(function)
                    route.looks = route.looks or int(weight > 0)
                    route.countdown.value -= weight
                    weight = 0
            frame = frame.f_back

    def rest(self) -> None:
        """No program has run for a while."""
        self.backlog.clear()
        for listing in [listing for listing in self.listings.values() if listing.doubted]:
            self.trust(listing, WORK_TO_SPECIALISE)
        self.interpreter.drain_pools()
