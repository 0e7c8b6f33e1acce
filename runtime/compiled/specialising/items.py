"""The rules for items, slices, and what loops run over."""

from pywebppl.runtime.compiled.linking import in_class
from pywebppl.runtime.compiled.specialising.objects import Objects
from pywebppl.runtime.compiled.specialising.references import TUPLE_ITEMS
from pywebppl.runtime.compiled.specialising.state import (
    INT,
    UNKNOWN,
    VIRTUAL,
    Value,
)
from pywebppl.runtime.compiled.specialising.steps import ENDED
from pywebppl.runtime.compiled.support import dictionaries, making, sequences, tables
from pywebppl.runtime.compiled.support.layout import Object
from pywebppl.runtime.frames import UNBOUND
from pywebppl.runtime.registry import Declarations


class Items(Objects):
    def length(self, items: Value) -> Value:
        if items.form == VIRTUAL:
            return self.literal(len(self.state.fields[items]))
        if type(items.known) in (tuple, str):
            return self.literal(len(items.known))
        return Value(INT, self.size_of(items), int)

    def item_place(self, items: Value, position: str) -> str:
        text = self.text(items)
        is_list = self.kind_of(items) is list
        first = self.load(text, Object.list_items) if is_list else self.moved(text, TUPLE_ITEMS)
        return self.emit(f"getelementptr inbounds ptr, ptr {first}, i64 {position}")

    def item_at(self, items: Value, position: str) -> Value:
        if self.kind_of(items) is tuple and position.isdigit():
            return self.part(items, TUPLE_ITEMS + 8 * int(position))
        return self.borrowed(self.load(self.item_place(items, position), 0))

    def within(self, items: Value, key: Value) -> str:
        """The position that an index stands for."""
        size, position = self.number(self.length(items), INT), self.number(key, INT)
        if key.known is UNKNOWN or key.known < 0:
            is_late, late = (
                self.emit(f"icmp slt i64 {position}, 0"),
                self.emit(f"add i64 {position}, {size}"),
            )
            position = self.emit(f"select i1 {is_late}, i64 {late}, i64 {position}")
        self.require(self.emit(f"icmp ult i64 {position}, {size}"))
        return position

    def found(self, table: Value, key: Value) -> str | None:
        """What `tables.find` gives, in a dictionary that does not define its own lookup."""
        kind, name = self.kind_of(table), "get" if self.instruction.op == "get" else "__getitem__"
        if (
            kind is None
            or in_class(kind, name) is not vars(dict)[name]
            or (name == "get" and kind.__dictoffset__)
        ):
            return None
        is_constant, given = (
            key.known is not UNKNOWN,
            [self.text(self.real(x)) for x in (key, table)],
        )
        is_name = id(str) == (self.profile.third if name == "get" else self.profile.second)
        find = tables.find if is_constant or is_name else tables.find_anywhere
        return self.support(find, given[1], given[0], self.own_step())

    def on_item(self, target: Value, key: Value) -> Value | None:
        kind = self.typed(target, self.profile.first)
        if kind in (list, tuple) and self.typed(key, self.profile.second) is int:
            if (size := self.length(target).known) is not UNKNOWN and key.known is not UNKNOWN:
                return (
                    self.tuple_item(target, key.known % size) if -size <= key.known < size else None
                )
            return self.item_at(target := self.real(target), self.within(target, key))
        if kind is str and self.typed(key, self.profile.second) is int:
            position = self.within(target, key)
            return self.allocated(
                self.support(sequences.character, self.text(target), position), str
            )
        return self.entry(target, key)

    def declaration(self, table: Value, key: Value) -> Value | None:
        is_name = type(key.known) in (str, type)
        if is_name and isinstance(table.known, Declarations) and key.known in table.known:
            return self.constant("entry", table, key.entry)
        return None

    def entry(self, table: Value, key: Value) -> Value | None:
        if declared := self.declaration(table, key):
            return declared
        if position := self.state.read.get((table, key)):  # a loop has just come to this key
            return self.borrowed(self.support(tables.value_at, self.text(table), position))
        if text := self.found(table, key):
            self.require(self.emit(f"and i1 {self.is_bound(text)}, {self.is_there(text)}"))
            return self.borrowed(text)
        return None

    def on_global(self, _: Value) -> Value | None:
        names = self.constant("attribute", self.own_function(self.call.own), "__globals__")
        return self.entry(names, self.literal(self.instruction.detail))

    def own_function(self, listing: Value) -> Value:
        return self.constant("attribute", listing, "function")

    def on_get(self, method: Value, table: Value, key: Value, *default: Value) -> Value | None:
        if method.known is not UNBOUND or not self.typed(table, self.profile.second):
            return None
        if declared := self.declaration(table, key):
            return declared
        absent = self.text(self.real(default[0]) if default else self.literal(None))
        if not (text := self.found(table, key)):
            return None
        self.require(self.is_there(text))
        return self.borrowed(
            self.emit(f"select i1 {self.is_bound(text)}, ptr {text}, ptr {absent}")
        )

    def on_slice(self, target: Value, low: Value, high: Value, step: Value) -> Value | None:
        seen = self.profile
        kinds = [self.typed(target, seen.first), self.typed(low, seen.second, False)]
        kinds.append(self.typed(high, seen.third, False))
        are_plain = {*kinds[1:]} <= {int, type(None)} and step.known is None
        if kinds[0] not in (str, list) or not are_plain:
            return None
        start = self.number(low, INT) if kinds[1] is int else 0
        stop = self.number(high, INT) if kinds[2] is int else 1 << 62
        if kinds[0] is list:
            self.settle()  # the collector may run
        return self.allocated(
            self.support(sequences.part, self.text(target), start, stop), kinds[0]
        )

    def on_if_in(self, wanted: Value, among: Value) -> Value | None:
        if self.typed(among, self.profile.second, False) is not dict:
            return super().on_if_in(wanted, among)
        given = self.text(among), self.text(self.real(wanted))
        self.require(self.is_there(found := self.support(tables.locate, *given)))
        return self.flag(self.is_bound(found))

    def on_set_item(self, target: Value, key: Value, value: Value) -> Value | None:
        if self.both_typed(target, key) != (list, int):
            return None
        value = self.real(value)
        self.settle()  # after which nothing can move the items
        return self.set_place(self.item_place(target, self.within(target, key)), value)

    def on_list(self, *items: Value) -> Value:
        given = [*map(self.real, items)]
        self.settle()  # the collector may run
        made = self.allocated(self.support(making.unfilled_list, len(given)), list)
        self.fill_in(self.load(made.text, Object.list_items), 8, given)
        return made

    def on_record(self, like: Value, *values: Value) -> Value:
        given = [*map(self.real, values)]
        self.settle()
        made = self.allocated(self.support(dictionaries.unfilled_record, self.text(like)), dict)
        self.fill_in(self.support(dictionaries.first_value, made.text), 16, given)
        return made

    def fill_in(self, place: str, step: int, values: list[Value]) -> None:
        self.forget_dead(self.call.listing.lowered.live[self.instruction.following])
        for i, value in enumerate(values):
            self.store(place, step * i, self.given_away(value))

    def on_append(self, items: Value, value: Value) -> Value:
        given = self.text(self.real(value))
        status = self.support(sequences.append, self.text(items), given)
        self.unless(self.emit(f"icmp sge i64 {status}, 0"), "no_memory")
        self.state.note_change()
        return self.literal(None)

    def on_unpack(self, source: Value) -> Value | None:
        kind = self.typed(source, self.profile.first)
        if (
            kind
            and "_fields" in vars(kind)
            and len(vars(kind)["_fields"]) == self.instruction.detail
        ):
            return self.new_tuple(
                tuple([self.tuple_item(source, i) for i in range(self.instruction.detail)])
            )
        if kind is not tuple:
            return None
        size, wanted = self.length(source), self.instruction.detail
        if size.known is not UNKNOWN:
            return source if size.known == wanted else None
        self.require(self.emit(f"icmp eq i64 {size.text}, {wanted}"))
        return source

    def on_iterate(self, source: Value) -> Value | None:
        kind = self.typed(source, self.profile.first)
        if kind is dict and self.is_negligible(self.profile.surprises):
            self.guard(self.support(tables.is_own_iterator, self.text(source)))
            return source
        return source if kind in (list, tuple) else None

    def on_count_keys(self, source: Value) -> Value | None:
        if self.kind_of(source) is dict:
            return self.length(source)
        return self.literal(None) if self.kind_of(source) in (list, tuple) else None

    def next_key(self, table: Value, turn: Value, count: Value) -> Value:
        given = self.text(table), self.number(turn, INT), self.number(count, INT)
        self.require(self.is_there(key := self.support(tables.next_key, *given)))
        if (found := self.outcome(self.borrowed(key))) is not ENDED:
            self.state.read[table, found] = given[1]
        return found

    def on_next(self, source: Value, turn: Value, count: Value) -> Value | None:
        kinds = self.both_typed(source, turn)
        if kinds == (dict, int) and self.typed(count, self.profile.third) is int:
            return self.next_key(source, turn, count)
        if kinds not in ((list, int), (tuple, int)):
            return None
        if (size := self.length(source)).known is not UNKNOWN and turn.known is not UNKNOWN:
            is_there = self.decide(self.literal(turn.known < size.known))
            return self.tuple_item(source, turn.known) if is_there else ENDED
        source, position = self.real(source), self.number(turn, INT)
        is_there = self.decide(
            self.flag(self.emit(f"icmp slt i64 {position}, {self.number(size, INT)}"))
        )
        return self.item_at(source, position) if is_there else ENDED
