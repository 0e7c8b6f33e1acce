"""Makes objects only when they are needed, and counts references as late as it can.

An object that is read from another is only borrowed. It is counted when something is about to be
changed or called, if it is still needed then. That is also when dead objects are released.
"""

from types import CellType, FunctionType
from typing import Any, cast

from pywebppl.runtime.compiled.specialising.emitting import Emitting, float_text
from pywebppl.runtime.compiled.specialising.state import (
    BOOL,
    FLOAT,
    INT,
    OBJECT,
    UNKNOWN,
    VIRTUAL,
    Fields,
    Value,
)
from pywebppl.runtime.compiled.support import making, memory
from pywebppl.runtime.compiled.support.layout import DEFAULTS, FIRST_SLOT, Field, Object

TUPLE_ITEMS = cast(Field, Object.tuple_items).offset
_IMMORTAL: Any = bool, type(None)
_SCALARS: Any = float, int, str, *_IMMORTAL


class References(Emitting):
    """using: the operands of the present instruction."""

    using: tuple[Value, ...] = ()

    def owned(self, text: str, kind: type | None = None) -> Value:
        self.state.owned[value := Value(OBJECT, text, kind)] = None
        self.state.exit = ""
        return value

    def allocated(self, text: str, kind: type | None) -> Value:
        self.unless(self.is_same(text, "null"), "no_memory", False)
        return self.owned(text, kind)

    def borrowed(self, text: str) -> Value:
        self.state.fragile[value := Value(OBJECT, text)] = None
        return value

    def part(self, whole: Value, field: Any) -> Value:
        """A field that never changes, and so lasts as long as its object."""
        offset = getattr(field, "offset", field)
        if not self.state.is_lasting(whole):
            return self.borrowed(self.load(self.text(whole), offset))
        value = Value(OBJECT, self.load(self.text(whole), offset))
        value.home = whole, offset
        return value

    def virtual(self, like: Value, fields: Fields) -> Value:
        """`like` is a class, or a function whose fields are then those from its defaults on."""
        kind = FunctionType if like.kind is FunctionType else like.known
        self.state.fields[value := Value(VIRTUAL, "", kind, like)] = fields
        return value

    def new_tuple(self, items: Fields) -> Value:
        return self.virtual(self.class_constant(tuple), items) if items else self.literal(())

    def forget_dead(self, live: int) -> None:
        """A runtime variable keeps its object as in CPython, since its `id` may be in use."""
        state, listing = self.state, self.call.listing
        registers, live = state.frames[-1], live | listing.lowered.kept
        for i, value in enumerate(registers):
            if value and not live >> i & 1:
                is_variable = not listing.is_model and listing.lowered.names[i][0] != "."
                if not (is_variable and value in state.owned) or self.kind_of(value) in _SCALARS:
                    registers[i] = None

    def settle(self) -> None:
        """Before anything that may free an object."""
        state = self.state
        state.note_change()
        if state.fragile or state.owned:
            needed = state.reachable(*self.using)
            for value in state.fragile:
                if value in needed:
                    self.hold(value)
                    state.owned[value] = None
            state.fragile = {}
            for value in [value for value in state.owned if value not in needed]:
                self.release(value)

    def hold(self, value: Value) -> None:
        if self.kind_of(value) not in _IMMORTAL:
            self.support(memory.hold, self.text(value))

    def release(self, value: Value) -> None:
        del self.state.owned[value]
        if self.kind_of(value) not in _IMMORTAL:
            self.support(memory.release, value.text)

    def given_away(self, value: Value) -> str:
        """A reference to an object: this code's own, if no register has it any more."""
        state = self.state
        state.exit = ""
        if value in state.owned and value not in state.reachable():
            del state.owned[value]
            return value.text
        self.hold(value)
        return self.text(value)

    def real(self, value: Value) -> Value:
        """The value as an object, from now on."""
        if (value := self.state.made.get(value, value)).form == OBJECT:
            return value
        if value.form == BOOL:
            true, false = self.text(self.literal(True)), self.text(self.literal(False))
            text = self.emit(f"select i1 {value.text}, ptr {true}, ptr {false}")
            return Value(OBJECT, text, bool, value)
        if value.form == VIRTUAL:
            return self.built(value)
        make = making.new_float if value.form == FLOAT else making.new_int
        made = self.allocated(self.support(make, value.text), value.kind)
        made.source = value
        self.state.replace(value, made)
        return made

    def built(self, value: Value) -> Value:
        using, self.using = self.using, (*self.using, value)
        fields = [field and self.real(field) for field in self.state.fields[value]]
        self.settle()  # the collector may run
        self.using, first = using, FIRST_SLOT
        assert value.source
        if value.kind is tuple:
            text, first = self.support(making.blank_tuple, len(fields)), TUPLE_ITEMS
        elif value.kind is FunctionType:
            text, first = self.support(making.blank_function, self.text(value.source)), DEFAULTS
        elif value.kind is CellType:
            text = self.support(making.blank_cell)
        else:
            text = self.support(making.new_instance, self.text(value.source))
        self.state.replace(value, made := self.allocated(text, None))
        self.state.learn(made, value.kind)
        for i, field in enumerate(fields):
            if field:
                self.store(text, first + 8 * i, self.given_away(field))
        return made

    def number(self, value: Value, form: str) -> str:
        """Of a value that is known to be a float, an int or a bool, in that form or a wider one."""
        if value.known is not UNKNOWN:
            if form == FLOAT:
                return float_text(value.known)
            return str(int(value.known)) if form == INT else str(value.known).lower()
        if value.form == OBJECT:
            value = (value.kind and value.source) or self.unboxed(value)
        if value.form == form:
            return value.text
        how = "sitofp" if value.form == INT else "uitofp" if form == FLOAT else "zext"
        return self.emit(f"{how} {value.form} {value.text} to {form}")

    def unboxed(self, value: Value) -> Value:
        kind = self.kind_of(value)
        if kind is float:
            return Value(FLOAT, self.load(value.text, Object.number, FLOAT))
        if kind is int:
            return Value(INT, self.support(memory.small_value, value.text))
        return Value(BOOL, self.is_same(value.text, self.text(self.literal(True))))
