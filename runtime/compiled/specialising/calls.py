"""The rules for calls: of Python functions, which may be inlined, of classes, and of builtins."""

import math
import operator
from contextvars import ContextVar
from types import BuiltinFunctionType, FunctionType
from typing import Any

from pywebppl.runtime.compiled.linking import class_at, in_class, is_settled
from pywebppl.runtime.compiled.listings import Listing
from pywebppl.runtime.compiled.specialising.items import Items
from pywebppl.runtime.compiled.specialising.numbers import DOMAINS, SIZED
from pywebppl.runtime.compiled.specialising.objects import (
    DEFAULTS_FIELD,
    is_library_function,
)
from pywebppl.runtime.compiled.specialising.state import (
    FLOAT,
    INT,
    OBJECT,
    UNKNOWN,
    VIRTUAL,
    Call,
    Value,
)
from pywebppl.runtime.compiled.specialising.steps import ENDED
from pywebppl.runtime.compiled.support import (
    calling,
    dictionaries,
    making,
    operators,
    sequences,
    twister,
)
from pywebppl.runtime.compiled.support.layout import FIRST_SLOT, IS_ABSTRACT, Object
from pywebppl.runtime.compiled.watch import is_our_module
from pywebppl.runtime.frames import UNBOUND

# A callee is inlined while there is room, if it is tiny or is called often enough.
TINY, LARGE = 10, 30  # instructions that have run
LEAST_SHARE = 0.04  # for a large one, of the calls, or of the turns of the busiest loop so far
ROOM, DEEPEST = 2200, 12  # values of LLVM's; calls
_OF_A_NUMBER: list[Any] = [
    float,
    int,
    abs,
    math.fabs,
    math.floor,
    operator.neg,
    operator.invert,
    operator.index,
    *DOMAINS,
]
_BY_ADDRESS = {id(f): f for f in _OF_A_NUMBER if type(f) is not type}


def _has_only_slots(kind: type) -> bool:
    """Then nothing but this code can tell whether an instance has been made."""
    if not is_settled(kind) or kind.__dictoffset__ or kind.__weakrefoffset__:
        return False
    is_plain = in_class(kind, "__new__") is object.__new__ and in_class(kind, "__del__") is UNBOUND
    return is_plain and not kind.__flags__ & IS_ABSTRACT


class Calls(Items):
    """inlines: the listings that it has followed."""

    inlines: dict[Listing, None]

    def on_call(self, callee: Value, *args: Value) -> Value:
        callee = self.identified(callee, seen := self.profile.first)
        return self.of_builtin(callee, *args) or self.any_call(callee, seen, [*args])

    def on_call_with_rest(self, callee: Value, *args: Value) -> Value | None:
        if args[-1].form != VIRTUAL and args[-1].known != ():
            return None
        rest = [*filter(None, self.state.fields.get(args[-1], ()))]
        self.using += tuple(rest)
        callee = self.identified(callee, seen := self.profile.first)
        return self.any_call(callee, seen, [*args[:-1], *rest])

    def on_call_method(self, found: Value, target: Value, *args: Value) -> Value | None:
        if found.known is not UNBOUND:
            if self.instruction.detail == "uniform" and found.form == OBJECT and not args:
                self.require(self.support(twister.can_draw, self.text(found)))
                self.state.exit = ""
                return Value(FLOAT, self.support(twister.uniform, self.text(found)), float)
            if (seen := self.profile.first) > 0 and seen % 2 or found.known is not UNKNOWN:
                if found.known is UNKNOWN and found.form == OBJECT:
                    is_value = self.is_bound(found.text)
                    self.expect(is_value, self.profile.misses)
                return self.any_call(self.identified(found, seen), seen, [*args])
            return None
        if not (method := self.method_in(target, self.profile.second)):
            return None
        return self.of_method(method.known, target, *args) or self.any_call(
            method, 0, [target, *args]
        )

    def identified(self, callee: Value, seen: int) -> Value:
        """The class or builtin that has always been called here, if any."""
        if callee.known is not UNKNOWN or callee.form != OBJECT:
            return callee
        if function := _BY_ADDRESS.get(seen - 1):
            expected = self.constant("standard", None, (function.__module__, function.__name__))
        elif not self.known.listing_at(seen - 1) and (kind := class_at(seen - 1)):
            expected = self.class_constant(kind)
        else:
            return callee
        self.expect(self.is_same(callee.text, self.text(expected)), self.profile.misses)
        return expected

    def any_call(self, callee: Value, seen: int, args: list[Value]) -> Value:
        if result := self.constructed(callee, args) or self.inlined(callee, seen, args):
            return result
        like = callee.source if callee.form == VIRTUAL else callee
        callee, *args = map(self.real, [callee, *args])

        def call() -> str:
            given = self.text(callee), self.array(args), len(args), "%thread"
            if like and type(like.known) is FunctionType:
                route = self.text(self.constant("route", like))
                return self.support(calling.call_routed, route, *given)
            is_other = callee.known is not UNKNOWN or (
                seen > 0 and not self.known.listing_at(seen - 1)
            )
            return self.support(calling.call_other if is_other else calling.call, *given)

        return self.called(call)

    def may_inline(self, listing: Listing | None, count: int) -> bool:
        chain = [call.listing for call in self.call.chain]
        if listing is None or chain.count(listing) > (not listing.is_model) or len(chain) > DEEPEST:
            return False
        missing, size = listing.function.__code__.co_argcount - count, listing.size()
        if missing > listing.lowered.defaults or (missing < 0 and not listing.rest):
            return False
        share = self.state.weight / self.heaviest
        room = (2 * ROOM if size <= TINY else ROOM) * (share >= LEAST_SHARE * min(1, size / LARGE))
        return self.size < room and chain[0].may_inline(listing)

    def inlined(
        self, callee: Value, seen: int, args: list[Value], constructs: bool = False
    ) -> Value | None:
        like = callee.source if callee.form == VIRTUAL else callee
        if like and type(like.known) is FunctionType:
            if not self.may_inline(self.known.listing_of(like.known), len(args)):
                return None
            own = self.constant("listing", like)
        elif callee.form == OBJECT and self.may_inline(
            met := self.known.listing_at(seen - 1), len(args)
        ):
            own = self.constant("met", None, met)
            code = self.constant("attribute", self.own_function(own), "__code__")
            self.expect(
                self.support(calling.has_code, self.text(callee), self.text(code)),
                self.profile.misses,
            )
        else:
            return None
        self.enter(Call(own, self.call, constructs), callee, args)
        return ENDED

    def defaults(self, function: Value, count: int) -> Value:
        """Its tuple of them."""
        if function.form == VIRTUAL:
            return self.state.fields[function][DEFAULTS_FIELD] or ENDED
        if is_library_function(function):
            return self.constant("attribute", function, "__defaults__")
        text = (defaults := self.part(function, Object.defaults)).text
        self.guard(self.is_there(text))
        self.guard(self.emit(f"icmp eq i64 {self.size_of(defaults)}, {count}"))
        return defaults

    def enter(self, call: Call, function: Value, args: list[Value]) -> None:
        lowered, wanted = call.listing.lowered, call.listing.function.__code__.co_argcount
        registers: list[Value | None] = [function, *args[:wanted]]
        if len(args) < wanted:
            defaults, least = self.defaults(function, lowered.defaults), wanted - lowered.defaults
            registers += [self.tuple_item(defaults, i - least) for i in range(len(args), wanted)]
        if lowered.reads_rest:
            registers.append(self.new_tuple(tuple(args[wanted:])))
        self.run(call, registers)

    def run(self, call: Call, registers: list[Value | None]) -> None:
        self.state.frames.append(
            registers + [None] * (len(call.listing.lowered.names) - len(registers))
        )
        self.inlines[call.listing], self.call = None, call
        self.go_to(0)
        self.follow(0, len(call.listing.instructions))
        self.call = call.outer or call

    def constructed(self, callee: Value, args: list[Value]) -> Value | None:
        if type(kind := callee.known) is not type or not _has_only_slots(kind):
            return None
        initialise = self.constant("in class", callee, "__init__")
        instance = self.virtual(callee, (None,) * ((kind.__basicsize__ - FIRST_SLOT) // 8))
        if initialise.known is object.__init__ and not args:
            return instance
        listing = (
            self.known.listing_of(initialise.known) if is_library_function(initialise) else None
        )
        if listing is None or any(each.target == 1 for each in listing.instructions):
            return None  # which changes `self`
        return self.inlined(initialise, 0, [instance, *args], True)

    def of_builtin(self, callee: Value, *args: Value) -> Value | None:
        function, seen = callee.known, self.profile.second
        if type(function) not in (type, BuiltinFunctionType):
            return None
        if type(getattr(function, "__self__", None)) is ContextVar and function.__name__ == "get":
            text = self.support(calling.context_value, self.text(callee), "%thread")
            self.require(self.is_there(text))
            return self.borrowed(text)
        if len(args) == 2 and function in (max, min):
            return self.extreme(function, *args)
        if len(args) == 2 and function is isinstance and type(args[1].known) is type:
            return self.is_instance(*args)
        if len(args) == 2 and function is sum and self.kind_of(args[1]) is float:
            return self.total(args[0], args[1]) if self.typed(args[0], seen) is list else None
        if len(args) != 1:
            return None
        if function in _OF_A_NUMBER:
            return self.of_number(function, args[0])
        if function is id:
            return self.allocated(
                self.support(making.new_identity, self.text(self.real(args[0]))), None
            )
        if function in (all, any):
            return self.quantified(function, args[0]) if self.typed(args[0], seen) is list else None
        if function is bool:
            return self.truth(args[0], seen)
        if function is len:
            return self.length(args[0]) if self.typed(args[0], seen) in SIZED else None
        if function in (list, tuple):
            if (kind := self.typed(args[0], seen, False)) is list:
                self.settle()  # the collector may run
                make = sequences.as_list if function is list else sequences.as_tuple
                return self.allocated(self.support(make, self.text(args[0])), function)
            return args[0] if kind is function else None
        return self.is_callable(args[0]) if function is callable else None

    def total(self, items: Value, start: Value) -> Value:
        are_floats = self.support(sequences.are_floats, self.text(items))
        self.presume(are_floats)
        text = self.support(sequences.total, self.text(items), self.number(start, FLOAT))
        return Value(FLOAT, text, float)

    def quantified(self, function: Any, items: Value) -> Value:
        position = self.support(sequences.position_of_truth, self.text(items), int(function is any))
        self.presume(self.emit(f"icmp sge i64 {position}, 0"))
        order = "slt" if function is any else "eq"
        return self.flag(self.emit(f"icmp {order} i64 {position}, {self.size_of(items)}"))

    def is_instance(self, value: Value, base: Value) -> Value | None:
        if kind := self.typed(value, self.profile.second, False):
            return self.literal(issubclass(kind, base.known))
        if not is_our_module(base.known.__module__):  # as which no object poses
            return None
        own = self.load(self.text(self.real(value)), Object.type)
        return self.flag(self.support(operators.descends, own, self.text(base)))

    def is_callable(self, value: Value) -> Value:
        if (kind := self.typed(value, self.profile.second, False)) and is_settled(kind):
            return self.literal(in_class(kind, "__call__") is not UNBOUND)
        text = self.load(self.load(self.text(self.real(value)), Object.type), Object.on_call)
        return self.flag(self.is_there(text))

    def of_method(self, method: Any, target: Value, *args: Value) -> Value | None:
        if self.kind_of(target) not in (list, dict, float, str):
            return None
        if method is dict.copy and not args:
            self.settle()  # the collector may run
            return self.allocated(self.support(dictionaries.copy_of, self.text(target)), dict)
        if method is list.append and len(args) == 1:
            return self.on_append(target, args[0])
        if method is list.pop and not args:
            self.require(self.emit(f"icmp ne i64 {self.size_of(target)}, 0"))
            self.state.note_change()
            return self.owned(self.support(sequences.pop, self.text(target)))
        if method is list.index and len(args) == 1:
            position = self.support(
                sequences.position_in, self.text(target), self.text(self.real(args[0]))
            )
            self.presume(self.emit(f"icmp ult i64 {position}, {self.size_of(target)}"))
            return Value(INT, position, int)
        if method is float.is_integer and not args:
            return self.flag(self.support(operators.is_integer, self.number(target, "double")))
        if method is str.isascii and not args:
            return self.flag(self.support(operators.is_ascii, self.text(target)))
        return None
