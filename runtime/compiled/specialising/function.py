"""Puts a whole function together: its entry, its blocks and its exits."""

from types import FunctionType
from typing import Any

from pywebppl.runtime.compiled.linking import Known
from pywebppl.runtime.compiled.listings import Listing
from pywebppl.runtime.compiled.outlines import outline
from pywebppl.runtime.compiled.specialising import Specialised
from pywebppl.runtime.compiled.specialising.calls import Calls
from pywebppl.runtime.compiled.specialising.state import INT, OBJECT, Call, State, Value
from pywebppl.runtime.compiled.support import calling, errors, leaving, machine
from pywebppl.runtime.compiled.support.layout import VARIOUS, Header, Thread

_PARAMETERS = "ptr %function, ptr %args, i64 %count, ptr %thread"
_ARGUMENTS = "%function", "%args", "%count", "%thread"


class _Function(Calls):
    def __init__(self, known: Known, listing: Listing) -> None:
        super().__init__(known)
        self.plans, self.inlines, self.listing, self.earlier = {}, {}, listing, listing.outlines
        self.call = Call(self.constant("met", None, listing), None)
        self.state = self.open_block(State())

    def argument(self, position: int) -> Value:
        """That before the first is the function."""
        if position < 0:
            value = Value(OBJECT, "%function", FunctionType)
        else:
            value = Value(OBJECT, self.load("%args", 8 * position))
        value.home = None, position
        return value

    def begin(self) -> None:
        """A call that is unlike the earlier ones is left to `machine`."""
        listing, function = self.listing, self.argument(-1)
        wanted, given = listing[Header.wanted], listing[Header.given] - 1
        varies = listing[Header.given] == VARIOUS
        least, self.state.exit = wanted - listing.lowered.defaults, "refused"
        if listing.is_model:
            is_held_back = self.load("%thread", Thread.interprets_models, INT)
            self.guard(self.emit(f"icmp eq i64 {is_held_back}, 0"))
        self.guard(self.support(calling.has_stack, "%function", "%thread"))
        if not varies:
            self.guard(self.emit(f"icmp eq i64 %count, {given}"))
            args = [*map(self.argument, range(given))]
        else:
            self.guard(self.emit(f"icmp sge i64 %count, {least}"))
            self.guard("true" if listing.rest else self.emit(f"icmp sle i64 %count, {wanted}"))
            args = [*map(self.argument, range(least))]
        if len(args) < wanted:
            defaults = self.defaults(function, listing.lowered.defaults)
            for i in range(len(args), wanted):
                default = self.tuple_item(defaults, i - least)
                if varies:
                    default.text = self.support(
                        calling.argument, "%args", "%count", i, default.text
                    )
                    default.home = None
                args.append(default)
        is_ready = self.emit(f"icmp sge i64 {self.support(calling.begin_call, '%thread')}, 0")
        self.unless(is_ready, "failed")
        self.support(calling.count_entry, self.text(self.call.own))
        self.state.exit = ""
        if varies and listing.lowered.reads_rest:
            rest = self.allocated(self.support(machine.rest_of, "%args", "%count", wanted), tuple)
            self.run(self.call, [function, *args, rest])
        else:
            self.enter(self.call, function, args)

    def ending(self, label: str, result: Any, *args: str) -> None:
        self.state.lines.append(f"{label}:")
        text = self.support(result, *args) if result else "null"
        self.state.lines += f"store ptr {text}, ptr %result", "br label %finished"

    def whole(self) -> str:
        self.begin()
        self.state = State()
        lines, plans = self.state.lines, list[int]()
        for block, words in self.plans.values():
            lines += block[0], f"store i64 {len(plans)}, ptr %plan", *block[1:]
            plans += words
        lines += "leaving:", "%start = load i64, ptr %plan"
        lines += "%chosen = getelementptr i32, ptr @plans, i64 %start", "br label %left"
        exit_ = "%function", "%args", "%chosen", "%values", "%table", "%thread"
        self.ending("left", leaving.leave, *exit_)
        self.ending("no_memory", errors.run_out_of_memory)
        self.ending("failed", None)
        lines += "finished:", *["store ptr %outer_site, ptr %site"] * self.listing.is_model
        self.support(calling.end_call, "%thread")
        lines += f"ret ptr {self.load('%result', 0)}", "refused:"
        lines.append(f"ret ptr {self.support(machine.perform_call, *_ARGUMENTS)}")
        site: Any = Thread.site
        listed = ", ".join([f"i32 {number}" for number in plans])
        return "\n".join(
            [
                *self.declared,
                f"@plans = private constant [{len(plans)} x i32] [{listed}]",
                f"@python.table = external constant [{len(self.table.objects)} x ptr]",
                f"define ptr @function({_PARAMETERS}) nounwind {{",
                "%result = alloca ptr\n%plan = alloca i64",
                *[f"{name} = alloca [{size} x ptr]" for name, size in self.buffers.items()],
                "%table = getelementptr i8, ptr @python.table, i64 0",
                f"%site = getelementptr i8, ptr %thread, i64 {site.offset}",
                f"%outer_site = load ptr, ptr %site\nbr label %{self.blocks[0][0][:-1]}",
                *[line for block in self.blocks for line in block],
                *lines,
                "}",
            ]
        )


def specialise(known: Known, listing: Listing) -> Specialised:
    function = _Function(known, listing)
    text = function.whole()
    outlines = {x: outline(x, listing.outlines.get(x, 0)) for x in function.inlines}
    return Specialised(text, function.table, outlines, text.count("\n"), function.cost)
