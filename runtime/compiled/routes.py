"""The table that tells machine code, for any Python code that it calls, where the call goes."""

import ctypes
import weakref
from types import CodeType

from pywebppl.runtime.compiled.support import cpython, layout
from pywebppl.runtime.compiled.support.layout import Routing, word

_BUCKETS = cpython.SYMBOLS["ROUTINGS"].address


class Route:
    """The `layout.Routing` of some code, and how far that has come towards being compiled.

    looks: how often the engine has been asked about it.
    is_settled: it is lowered, or never will be.
    """

    def __init__(self, address: int) -> None:
        self.address, self.countdown = address, word(address, Routing.countdown)
        self.looks, self.is_settled = 0, False

    def lead_to(self, entry: int) -> None:
        word(self.address, Routing.entry).value = entry


class Routes:
    """Machine code may be reading the table, so a structure that has served is only used again."""

    def __init__(self, first_entry: int) -> None:
        self.first_entry = first_entry
        self.routes: dict[int, Route] = {}
        self.unused: dict[int, list[int]] = {}

    def of(self, code: CodeType) -> Route:
        if route := self.routes.get(id(code)):
            return route
        bucket = _BUCKETS + 8 * ((id(code) >> 4) % layout.ROUTING_BUCKETS)
        route = Route(unused.pop() if (unused := self.unused.get(bucket)) else self._added(bucket))
        route.lead_to(self.first_entry)
        route.countdown.value = 1
        weakref.finalize(code, self._forget, id(code), bucket).atexit = False
        self.routes[id(code)] = route
        word(route.address, Routing.routed_code).value = id(code)
        return route

    def _added(self, bucket: int) -> int:
        address: int = cpython.memory(layout.ROUTING_BYTES).address
        first = ctypes.c_int64.from_address(bucket)
        word(address, Routing.next_routing).value = first.value
        first.value = address
        return address

    def _forget(self, identity: int, bucket: int) -> None:
        if route := self.routes.pop(identity, None):
            word(route.address, Routing.routed_code).value = 0
            self.unused.setdefault(bucket, []).append(route.address)
