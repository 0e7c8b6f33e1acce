"""The rules for identity, attributes, items, cells and loops' sources."""

from types import CellType, FunctionType, MemberDescriptorType, MethodDescriptorType
from typing import Any

from pywebppl.runtime.compiled.specialising.numbers import Numbers
from pywebppl.runtime.compiled.specialising.references import FIRST_SLOT, TUPLE_ITEMS
from pywebppl.runtime.compiled.specialising.state import (
    BOOL,
    FLOAT,
    INT,
    OBJECT,
    UNKNOWN,
    VIRTUAL,
    Value,
)
from pywebppl.runtime.compiled.specialising.steps import ENDED
from pywebppl.runtime.compiled.support import guesses, making, memory, sequences, tables
from pywebppl.runtime.compiled.support.layout import Definition, Object, word
from pywebppl.runtime.compiled.tables import in_class, is_settled
from pywebppl.runtime.compiled.watch import LINKAGE, is_ours
from pywebppl.runtime.frames import UNBOUND

DEFAULTS_FIELD, CLOSURE_FIELD = 0, 2  # of a virtual function


def _is_ordinary(kind: type | None, *ways: Any) -> bool:
    """Whether a class reads or sets attributes as `object` does."""
    if kind is None or not is_settled(kind):
        return False
    return all(word(id(kind), way).value == word(id(object), way).value for way in ways)


def _slot_offset(kind: type, name: str) -> int:
    """0 if it is no slot."""
    found = in_class(kind, name)
    if type(found) is not MemberDescriptorType or found.__objclass__.__module__ == "builtins":
        return 0
    is_own = issubclass(kind, found.__objclass__)
    return word(word(id(found), Object.described).value, Definition.slot_offset).value * is_own


def is_library_function(value: Value) -> bool:
    """Such a constant keeps its attributes, defaults and captured variables."""
    names = value.known.__globals__ if type(value.known) is FunctionType else {}
    return is_ours(names) and LINKAGE not in names


class Objects(Numbers):
    def on_if_is(self, a: Value, b: Value) -> Value:
        if a.known is not UNKNOWN:
            a, b = b, a
        kind, other = self.kind_of(a), self.kind_of(b)
        if a is b or kind is other is type(None):
            return self.literal(True)
        if (
            a.known is not UNKNOWN
            or VIRTUAL in (a.form, b.form)
            or (kind and other and kind is not other)
        ):
            return self.literal(False)
        if kind is other is bool:
            return self.flag(
                self.emit(f"icmp eq i1 {self.number(a, BOOL)}, {self.number(b, BOOL)}")
            )
        if not self.decide(
            self.flag(self.is_same(self.text(self.real(a)), self.text(self.real(b))))
        ):
            return ENDED
        if a.kind is None and a.source and type(b.known) is type:
            if is_settled(b.known) and b.known is not int:
                self.state.kinds[a.source] = b.known
        elif b.known is None and a.form == OBJECT:
            self.state.kinds[a] = type(None)
        return self.literal(True)

    def on_type(self, value: Value) -> Value:
        if (kind := self.typed(value, self.profile.first, False)) and is_settled(kind):
            return self.class_constant(kind)
        text = self.load(self.text(value := self.real(value)), Object.type)
        return Value(OBJECT, text, None, value)  # a class outlives its instances: it is in a cycle

    def on_if_class(self, value: Value, kind: Value) -> Value:
        return self.on_if_is(self.on_type(value), kind)

    def on_if_in(self, wanted: Value, classes: Value) -> Value | None:
        if type(classes.known) is not frozenset or {*map(type, classes.known)} != {type}:
            return None
        if type(wanted.known) is type:
            return self.literal(wanted.known in classes.known)
        if wanted.kind or not wanted.source:  # it is not what `type` has given
            return None
        flag = "false"
        for position in range(len(classes.known)):
            member = self.text(self.constant("member", classes, position))
            flag = self.emit(f"or i1 {flag}, {self.is_same(wanted.text, member)}")
        return self.flag(flag)

    def on_tuple(self, *items: Value) -> Value:
        return self.new_tuple(items)

    def on_cell(self, contents: Value | None = None) -> Value:
        return self.virtual(self.class_constant(CellType), (contents,))

    def on_function(self, like: Value, *parts: Value) -> Value:
        defaults, closure = [None if part.known is None else part for part in parts]
        return self.virtual(like, (defaults, None, closure))

    def tuple_item(self, items: Value, position: int) -> Value:
        """One that is known to be there."""
        if items.known is not UNKNOWN:
            return self.constant("item", items, position)
        if items.form == VIRTUAL:
            return self.state.fields[items][position] or ENDED
        return self.part(items, TUPLE_ITEMS + 8 * position)

    def on_captured(self, function: Value) -> Value:
        if function.form == VIRTUAL:
            closure = self.state.fields[function][CLOSURE_FIELD]
        elif is_library_function(function):
            closure = self.constant("attribute", function, "__closure__")
        else:
            closure = self.part(function, Object.closure)
        assert closure
        return self.tuple_item(closure, self.instruction.detail)

    def field(self, target: Value, offset: int) -> Value | None:
        if target.form == VIRTUAL:
            return self.state.fields[target][(offset - FIRST_SLOT) // 8]
        self.require(
            self.emit(f"icmp ne ptr {(text := self.load(self.text(target), offset))}, null")
        )
        return self.borrowed(text)

    def set_field(self, target: Value, offset: int, value: Value) -> Value:
        state = self.state
        if target.form == VIRTUAL and not self.holds(value, target):
            fields, at = state.fields[target], (offset - FIRST_SLOT) // 8
            state.fields[target] = (*fields[:at], value, *fields[at + 1 :])
            return self.literal(None)
        return self.set_place(self.moved(self.text(self.real(target)), offset), value)

    def holds(self, value: Value | None, part: Value) -> bool:
        """Virtual objects may not hold themselves."""
        fields = self.state.fields.get(value, ()) if value else ()
        return value is part or any(self.holds(field, part) for field in fields)

    def set_place(self, place: str, value: Value) -> Value:
        self.forget_dead(self.call.listing.lowered.live[self.instruction.following])
        value = self.state.made.get(value, value)
        if value.form in (FLOAT, INT):
            self.settle()
            setter = making.set_float if value.form == FLOAT else making.set_int
            self.unless(self.support(setter, place, value.text), "no_memory")
        else:
            value = self.real(value)
            self.settle()
            self.support(memory.replace, place, self.given_away(value))
        return self.literal(None)

    def on_contents(self, cell: Value, _: Value) -> Value | None:
        return self.field(cell, FIRST_SLOT)

    def on_settled_contents(self, cell: Value, _: Value) -> Value | None:
        if cell.known is not UNKNOWN and not self.profile.failures:
            return self.constant("attribute", cell, "cell_contents")
        return self.field(cell, FIRST_SLOT)

    def on_set_contents(self, cell: Value, value: Value) -> Value:
        return self.set_field(cell, FIRST_SLOT, value)

    def on_attribute(self, target: Value) -> Value | None:
        name = self.instruction.detail
        if is_library_function(target) and name in vars(target.known):
            found = vars(target.known)[name]
            return self.constant("attribute", target, name) if callable(found) else None
        if type(target.known) is type:
            is_function = (
                is_settled(target.known) and type(in_class(target.known, name)) is FunctionType
            )
            return self.constant("in class", target, name) if is_function else None
        kind = self.typed(target, self.profile.first, False)
        if not (kind and _is_ordinary(kind, Object.on_get)):
            return None
        if offset := _slot_offset(kind, name):
            return self.field(target, offset)
        found = in_class(kind, name)
        if issubclass(kind, tuple) and name in vars(kind).get("_fields", ()):
            return self.tuple_item(target, vars(kind)["_fields"].index(name))
        if type(found) is property and found.fget:
            getter = self.constant("attribute", self.of_class(kind, name), "fget")
            return self.inlined(getter, 0, [target])
        if found is UNBOUND or kind.__dictoffset__ or hasattr(type(found), "__get__"):
            return None
        return self.of_class(kind, name)

    def of_class(self, kind: type, name: str) -> Value:
        return self.constant("in class", self.class_constant(kind), name)

    def inlined(self, callee: Value, seen: int, args: list[Value]) -> Value | None:
        raise NotImplementedError

    def on_attribute_or(self, target: Value, default: Value) -> Value | None:
        if target.form == VIRTUAL and target.kind is FunctionType:
            return default
        return self.on_attribute(target) if is_library_function(target) else None

    def method_in(self, target: Value, seen: int) -> Value | None:
        """What the present instruction names in the target's class, if that is a plain method."""
        kind, name = self.typed(target, seen), self.instruction.detail
        if kind and _is_ordinary(kind, Object.on_get) and not kind.__dictoffset__:
            if type(in_class(kind, name)) in (FunctionType, MethodDescriptorType):
                return self.of_class(kind, name)
        return None

    def on_method(self, target: Value) -> Value | None:
        unbound = self.constant("unbound")
        if self.typed(target, self.profile.first, False):
            return unbound if self.method_in(target, 0) else self.on_attribute(target)
        if self.profile.result != id(object) or not (found := self.guessed()):
            return None
        self.guard(self.is_same(found.text, self.text(unbound)))
        return unbound

    def on_set_attribute(self, target: Value, value: Value) -> Value | None:
        kind = self.typed(target, self.profile.first, False)
        if kind and _is_ordinary(kind, Object.on_set):
            offset = _slot_offset(kind, self.instruction.detail)
            return self.set_field(target, offset, value) if offset else None
        if self.profile.surprises:
            return None
        place = self.support(guesses.slot_of, self.text(self.real(target)), self.own_step())
        self.guard(self.is_same(place, "null"), False)
        return self.set_place(place, value)

    def length(self, items: Value) -> Value:
        if items.form == VIRTUAL:
            return self.literal(len(self.state.fields[items]))
        if type(items.known) in (tuple, str):
            return self.literal(len(items.known))
        return Value(INT, self.load(self.text(items), Object.size, INT), int)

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
        find = tables.find if is_constant else tables.find_anywhere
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

    def entry(self, table: Value, key: Value) -> Value | None:
        if text := self.found(table, key):
            is_there = self.emit(f"icmp ne ptr {text}, {self.text(self.constant('unbound'))}")
            self.require(self.emit(f"and i1 {is_there}, {self.emit(f'icmp ne ptr {text}, null')}"))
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
        absent = self.text(self.real(default[0]) if default else self.literal(None))
        if not (text := self.found(table, key)):
            return None
        self.require(self.emit(f"icmp ne ptr {text}, null"))
        is_absent = self.is_same(text, self.text(self.constant("unbound")))
        return self.borrowed(self.emit(f"select i1 {is_absent}, ptr {absent}, ptr {text}"))

    def on_slice(self, target: Value, low: Value, high: Value, step: Value) -> Value | None:
        kinds = self.typed(target, self.profile.first), self.typed(low, self.profile.second, False)
        kinds += (self.typed(high, self.profile.third, False),)
        if (
            kinds[0] not in (str, list)
            or {*kinds[1:]} - {int, type(None)}
            or step.known is not None
        ):
            return None
        start = self.number(low, INT) if kinds[1] is int else 0
        stop = self.number(high, INT) if kinds[2] is int else 1 << 62
        if kinds[0] is list:
            self.settle()  # the collector may run
        return self.allocated(
            self.support(sequences.part, self.text(target), start, stop), kinds[0]
        )

    def on_set_item(self, target: Value, key: Value, value: Value) -> Value | None:
        if self.both_typed(target, key) != (list, int):
            return None
        value = self.real(value)
        self.settle()  # after which nothing can move the items
        return self.set_place(self.item_place(target, self.within(target, key)), value)

    def on_append(self, items: Value, value: Value) -> Value:
        given = self.text(self.real(value))
        status = self.support(sequences.append, self.text(items), given)
        self.unless(self.emit(f"icmp sge i64 {status}, 0"), "no_memory")
        self.state.exit = ""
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
        return source if self.typed(source, self.profile.first) in (list, tuple) else None

    def on_next(self, source: Value, turn: Value) -> Value | None:
        if self.both_typed(source, turn) not in ((list, int), (tuple, int)):
            return None
        if (size := self.length(source)).known is not UNKNOWN and turn.known is not UNKNOWN:
            is_there = self.decide(self.literal(turn.known < size.known))
            return self.tuple_item(source, turn.known) if is_there else ENDED
        source, position = self.real(source), self.number(turn, INT)
        is_there = self.decide(
            self.flag(self.emit(f"icmp slt i64 {position}, {self.number(size, INT)}"))
        )
        return self.item_at(source, position) if is_there else ENDED
