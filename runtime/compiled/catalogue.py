"""The functions that machine code knows of: the route of each, and its listing if it has one."""

from _thread import RLock
from contextlib import suppress
from types import FunctionType
from weakref import WeakValueDictionary

from pywebppl.runtime.compiled.interpreter import Interpreter
from pywebppl.runtime.compiled.listings import Instruction, Listing, Lowered
from pywebppl.runtime.compiled.routes import Route, Routes
from pywebppl.runtime.compiled.store import name_of
from pywebppl.runtime.compiled.support import cpython
from pywebppl.runtime.compiled.support.layout import Header, Routing, word
from pywebppl.runtime.compiled.toolchain import Toolchain
from pywebppl.runtime.compiled.watch import LINKAGE, is_ours

FIRST_LOOK = 300  # instructions, after which the engine is told of a new listing


class Catalogue:
    """listings: by the address of their code. by_address, by_name: by their own."""

    def __init__(self) -> None:
        self.toolchain = Toolchain()
        self.support, self.store = self.toolchain.support, self.toolchain.store
        self.interpreter = Interpreter(self.support.__getitem__)
        self.routes, self.routing = Routes(self.support["count_call"]), RLock()
        self.listings: WeakValueDictionary[int, Listing] = WeakValueDictionary()
        self.by_address: WeakValueDictionary[int, Listing] = WeakValueDictionary()
        self.by_name: WeakValueDictionary[str, Listing] = WeakValueDictionary()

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
        return self.by_name[name]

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
            self.give_up(self.route(function))
            return None
        if LINKAGE not in function.__globals__:
            plain = [*map(tuple, lowered.instructions)], *lowered[1:]
            self.store.write(name := name_of(function), plain)
        return self.install(function, name, lowered)

    def install(self, function: FunctionType, name: str, lowered: Lowered) -> Listing | None:
        with self.routing, suppress(KeyError, AttributeError):  # of a module still being imported
            if not (route := self.route(function)).is_settled:
                listing = Listing(name, function, lowered, self.support)
                self.keep(listing, listing)
                self.listings[id(function.__code__)] = listing
                self.by_address[listing.address] = self.by_name[name] = listing
                word(route.address, Routing.listing).value, route.is_settled = listing.address, True
                listing[Header.next_look] = FIRST_LOOK
                route.lead_to(self.support["perform_call"])
                self.interpreter.adopt(function)
        return self.listing_at(id(function.__code__))

    def keep(self, listing: Listing, needed: object) -> None:
        """For as long as the function may be running."""
        if linkage := listing.function.__globals__.get(LINKAGE):
            linkage.machine_code.append(needed)
        else:
            cpython.known(needed)
