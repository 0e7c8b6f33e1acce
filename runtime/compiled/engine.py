"""Decides which functions are lowered and specialised, and when.

A function that is called often is lowered, and `machine` then performs it and keeps its profile. If
that goes on for long, the function is specialised, or else the caller that will inline it. LLVM does
its part on the watcher's thread. Code that keeps leaving work to `machine` is specialised again.
"""

from _thread import RLock, get_ident
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from time import perf_counter
from types import FrameType, FunctionType
from weakref import WeakValueDictionary

from pywebppl.runtime import frames
from pywebppl.runtime.compiled import versions, watch
from pywebppl.runtime.compiled.backlog import Backlog, Job
from pywebppl.runtime.compiled.interpreter import Interpreter
from pywebppl.runtime.compiled.listings import Instruction, Listing, Lowered
from pywebppl.runtime.compiled.outlines import outline
from pywebppl.runtime.compiled.routes import Route, Routes
from pywebppl.runtime.compiled.store import name_of
from pywebppl.runtime.compiled.support import cpython
from pywebppl.runtime.compiled.support.layout import Header, Process, Routing, word
from pywebppl.runtime.compiled.threads import PROCESS, Threads
from pywebppl.runtime.compiled.toolchain import Toolchain
from pywebppl.runtime.compiled.watch import LINKAGE, is_ours
from pywebppl.runtime.costs import Ledger

CALLS_TO_LOAD, CALLS_TO_LOWER = 5, 200
CALLS_A_SIGHTING = 100  # what it counts for, to be found running
# In instructions that `machine` has performed, of which it does about 100 million a second.
WORK_TO_LOAD, WORK_TO_SPECIALISE, WORK_IF_ALWAYS = 2_000, 60_000, 300
LINES_TO_BET, MOST_CAUTION = 2000, 30  # of LLVM's text, which take it 50 ms; a factor
MUCH_WORK = 2_000_000  # in a second, for specialised code to leave
FEW_CALLS, FARTHEST_CALLER = 2, 12
FRAMES_LOOKED_AT = 30
CO_OPTIMIZED = 1  # the flag of a function's code


class Engine:
    """listings: by the address of their code, their own address, and in the runtime by name."""

    def __init__(self) -> None:
        self.toolchain, self.threads = Toolchain(), Threads()
        self.support, self.store = self.toolchain.support, self.toolchain.store
        self.interpreter = Interpreter(self.support.__getitem__)
        self.routes = Routes(self.support["count_call"])
        self.listings: WeakValueDictionary[int | str, Listing] = WeakValueDictionary()
        self.backlog = Backlog(self.toolchain)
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
        route.is_settled = True
        route.lead_to(self.support["interpret"])

    def listing_at(self, code: int) -> Listing | None:
        return self.listings.get(code)

    def listing_named(self, name: str) -> Listing:
        return self.listings[name]

    def listing_of(self, function: FunctionType) -> Listing | None:
        """It is loaded, if an earlier process has stored it."""
        if LINKAGE not in function.__globals__ and not self.route(function).is_settled:
            if stored := self.store.read(name := name_of(function)):
                instructions = [*map(Instruction._make, stored[0])]
                self.install(function, name, Lowered(instructions, *stored[1:]))
        return self.listing_at(id(function.__code__))

    def lower(self, function: FunctionType) -> Listing | None:
        from pywebppl.runtime.compiled.definitions import OutsideSubset
        from pywebppl.runtime.compiled.lowering.statements import lower

        try:
            lowered, name = lower(function), ""
        except OutsideSubset:
            return self.give_up(self.route(function))  # type: ignore[func-returns-value]
        if LINKAGE not in function.__globals__:
            plain = [*map(tuple, lowered.instructions)], *lowered[1:]
            self.store.write(name := name_of(function), plain)
        return self.install(function, name, lowered)

    def install(self, function: FunctionType, name: str, lowered: Lowered) -> Listing | None:
        with self.routing, suppress(KeyError, AttributeError):  # of a module still being imported
            if not (route := self.route(function)).is_settled:
                listing = Listing(name, function, lowered, self.support)
                self.keep(listing, listing)
                self.listings.update(
                    dict.fromkeys((id(function.__code__), -listing.address, name), listing)
                )
                word(route.address, Routing.listing).value, route.is_settled = listing.address, True
                listing[Header.next_look] = WORK_IF_ALWAYS
                route.lead_to(self.support["perform_call"])
                self.interpreter.adopt(function)
        return self.listing_at(id(function.__code__))

    def keep(self, listing: Listing, needed: object) -> None:
        """For as long as the function may be running."""
        if linkage := listing.function.__globals__.get(LINKAGE):
            linkage.machine_code.append(needed)
        else:
            cpython.known(needed)

    def meet(self, function: FunctionType) -> bool:
        """Machine code calls this for a function that is much used, and is told if it is lowered."""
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

    def callers(self, listing: Listing) -> list[Listing]:
        """The function, and before it those that call it and would inline it."""
        chain = [listing]
        while (caller := self.listings.get(-chain[0][Header.called_by])) and caller not in chain:
            is_busy = caller[Header.calls] >= FEW_CALLS and caller.entry is None
            if not (is_busy and all(map(caller.may_inline, chain))) or len(chain) > FARTHEST_CALLER:
                break
            chain.insert(0, caller)
        return chain

    def least_work(self) -> int:
        """For a function to be specialised. The first few are a good bet, but the more has been
        compiled for a program, the more each further one must have shown."""
        compiled = watch.watched[get_ident()].linkage.lines_compiled
        return WORK_TO_SPECIALISE * min(1 + compiled // LINES_TO_BET, MOST_CAUTION)

    def review(self, listing: Listing, is_eager: bool) -> None:
        work, least = listing[Header.work], WORK_IF_ALWAYS if is_eager else self.least_work()
        if at_fault := listing.doubted:
            for inlined in at_fault.outlines:
                self.trust(inlined, least)
            if any(outline(x) & ~cases for x, cases in at_fault.outlines.items()):
                self.specialise(at_fault)
        elif self.backlog.will_inline(listing):
            listing.count_anew(least)
        elif listing.entry:
            self.doubt(listing, least)
        else:
            listing[Header.next_look] = work + max(least // 64, min(3 * work, least))
            chain = self.callers(listing)
            is_new = listing.entry is None  # or else LLVM has failed on it
            if (
                is_new
                and not (work >= WORK_TO_LOAD and any(map(self.load, chain)))
                and work >= least
            ):
                self.specialise(chain[0])

    def doubt(self, listing: Listing, least: int) -> None:
        """If its code leaves much work, it and all that it inlines are profiled for a while."""
        if listing[Header.work] > (perf_counter() - listing.since) * MUCH_WORK:
            listing.patience *= 2
            for inlined in listing.outlines:
                inlined.doubted = listing
                inlined.count_anew(least)
                self.route(inlined.function).lead_to(self.support["perform_call"])
        else:
            listing.count_anew(least * listing.patience)

    def trust(self, listing: Listing, least: int) -> None:
        listing.doubted = None
        listing.count_anew(least * listing.patience)
        if listing.entry:
            self.route(listing.function).lead_to(listing.entry)

    def load(self, listing: Listing) -> bool:
        is_new = not listing.is_model
        if found := is_new and versions.nearest(self.store, self, listing):
            self.backlog.add(listing, found[1], found[0])
        return bool(found)

    def specialise(self, listing: Listing) -> None:
        from pywebppl.runtime.compiled.specialising.function import specialise

        self.backlog.add(listing, made := specialise(self, listing))
        watch.watched[get_ident()].linkage.lines_compiled += made.text.count("\n")

    def compile_one(self) -> bool:
        """Gives whether any was waiting."""
        with self.costing_only_time():
            return self.backlog.do_one(self.link)
        return True

    def link(self, job: Job, entry: int, needed: object) -> None:
        listing = job.listing
        self.keep(listing, needed)
        listing.entry = entry
        for inlined in job.made.outlines:
            self.trust(inlined, WORK_TO_SPECIALISE)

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
