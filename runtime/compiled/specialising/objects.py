"""The rules for identity, functions, cells and attributes."""

from types import CellType, FunctionType, MemberDescriptorType, MethodDescriptorType
from typing import Any

from pywebppl.runtime.compiled.linking import in_class, is_settled
from pywebppl.runtime.compiled.specialising.numbers import Numbers
from pywebppl.runtime.compiled.specialising.references import TUPLE_ITEMS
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
from pywebppl.runtime.compiled.support import guesses, making, memory
from pywebppl.runtime.compiled.support.layout import FIRST_SLOT, Definition, Object, word
from pywebppl.runtime.compiled.watch import LINKAGE, is_ours
from pywebppl.runtime.frames import UNBOUND
from pywebppl.runtime.run import Run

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
        self.require(self.is_there(text := self.load(self.text(target), offset)))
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
            if not isinstance(cell.known.cell_contents, Run):  # whose class may change
                return self.constant("attribute", cell, "cell_contents")
        return self.field(cell, FIRST_SLOT)

    def on_set_contents(self, cell: Value, value: Value) -> Value:
        return self.set_field(cell, FIRST_SLOT, value)

    def on_untie(self, cell: Value) -> Value:
        """A virtual object that holds the cell does not show in its count."""
        needed = self.state.reachable()
        is_shared = any(cell in fields for x, fields in self.state.fields.items() if x in needed)
        if cell in self.state.owned and not is_shared:
            self.settle()
            self.support(memory.untie, cell.text)
        return self.literal(None)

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
        self.guard(self.is_there(place))
        return self.set_place(place, value)
