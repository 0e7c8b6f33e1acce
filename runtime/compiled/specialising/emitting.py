"""Emits LLVM's instructions, and collects the constants that they use."""

import struct
from collections.abc import Callable
from typing import Any

from pywebppl.runtime.compiled.linking import Known, Table
from pywebppl.runtime.compiled.specialising.state import INT, OBJECT, UNKNOWN, Call, State, Value
from pywebppl.runtime.compiled.support import cpython, memory
from pywebppl.runtime.compiled.support.layout import Object
from pywebppl.runtime.compiled.support.signatures import VOID, signature_of

_SYMBOLS = {symbol.address: name for name, symbol in cpython.SYMBOLS.items()}


def float_text(number: float) -> str:
    return "0x" + struct.pack(">d", number).hex()


class Emitting:
    """state, call: where it is now. blocks: the lines of each. size: how many values they define.
    cost: the same, each counted as often as it is reached.
    buffers: the words that each array on the stack needs.
    """

    state: State
    call: Call

    def __init__(self, known: Known) -> None:
        self.known, self.table = known, Table(known)
        self.constants: dict[object, Value] = {}
        self.blocks: list[list[str]] = []
        self.declared: dict[str, None] = {}
        self.buffers = {"%operands": 0, "%guessed": 0, "%values": 0}
        self.size, self.cost = 0, 0.0

    def fresh(self) -> str:
        self.size += 1
        return f"t{self.size}"

    def emit(self, instruction: str) -> str:
        self.size += 1
        self.cost += self.state.weight
        self.state.lines.append(f"%t{self.size} = {instruction}")
        return f"%t{self.size}"

    def open_block(self, state: State) -> State:
        state.label = self.fresh()
        state.lines = [f"{state.label}:"]
        self.blocks.append(state.lines)
        return state

    def unless(self, flag: str, label: str, holds: bool = True) -> None:
        """Goes there in the rare case that the flag is not as expected."""
        state, on = self.state, self.fresh()
        yes, no, weights = (on, label, "!1") if holds else (label, on, "!0")
        state.lines += f"br i1 {flag}, label %{yes}, label %{no}, !prof {weights}", f"{on}:"
        state.label = on

    def fork(self, flag: str, share: float) -> State:
        """Goes on where the flag is true, as it is that often. Gives the state where it is not."""
        state, lines = self.state, self.state.lines
        other = self.open_block(state.copy())
        self.open_block(state)
        weights = (
            f'!{{!"branch_weights", i32 {1 + int(999 * share)}, i32 {1000 - int(999 * share)}}}'
        )
        lines.append(f"br i1 {flag}, label %{state.label}, label %{other.label}, !prof {weights}")
        state.weight, other.weight = state.weight * share, state.weight * (1.0 - share)
        return other

    def support(self, function: Callable[..., Any], *args: str | int) -> str:
        """Calls a support function, and leaves its result unchecked."""
        result, kinds = signature_of(function)
        name = f"@support.{function.__name__}"
        self.declared[f"declare {result} {name}({', '.join(map(str, kinds))}) nounwind"] = None
        given = ", ".join([f"{kind} {arg}" for kind, arg in zip(kinds, args, strict=True)])
        if result != VOID:
            return self.emit(f"call {result} {name}({given})")
        self.state.lines.append(f"call void {name}({given})")
        return ""

    def moved(self, pointer: str, size: int) -> str:
        return (
            self.emit(f"getelementptr inbounds i8, ptr {pointer}, i64 {size}") if size else pointer
        )

    def load(self, pointer: str, field: Any, form: str = OBJECT) -> str:
        """One of `layout`'s fields, or else the word that many bytes on."""
        return self.emit(f"load {form}, ptr {self.moved(pointer, getattr(field, 'offset', field))}")

    def store(self, pointer: str, size: int, text: str, form: str = OBJECT) -> None:
        self.state.lines.append(f"store {form} {text}, ptr {self.moved(pointer, size)}")

    def array(self, values: list[Value], name: str = "%operands") -> str:
        """Puts objects in one of the function's arrays, which the next call must use."""
        self.buffers[name] = max(self.buffers[name], len(values))
        for i, value in enumerate(values):
            self.store(name, 8 * i, self.text(value))
        return name

    def constant(self, how: str, source: Value | None = None, detail: Any = None) -> Value:
        """See `linking.Table.add`."""
        entry = self.table.add(how, source.entry if source else -1, detail)
        known = self.table.objects[entry]
        is_small = type(known) is int and abs(known) < memory.DIGIT
        key = (known,) if is_small else id(known)
        if (value := self.constants.get(key)) is None:
            kind = type(known) if is_small or type(known) is not int else None
            value = self.constants[key] = Value(OBJECT, "", kind)
            value.known, value.entry = known, entry
        return value

    def literal(self, known: object) -> Value:
        return self.constant("literal", None, known)

    def class_constant(self, kind: type) -> Value:
        return self.constant("class", None, kind)

    def place_of(self, constant: Value) -> str:
        return self.moved("%table", 8 * constant.entry)

    def text(self, value: Value) -> str:
        """Of an object. LLVM can tell the objects that have symbols apart."""
        if value.known is UNKNOWN:
            return value.text
        if name := _SYMBOLS.get(id(value.known)):
            self.declared[f"@python.{name} = external global i8"] = None
            return f"@python.{name}"
        return self.emit(f"load ptr, ptr {self.place_of(value)}")

    def size_of(self, value: Value) -> str:
        if (size := self.state.read.get(value)) is None:
            size = self.state.read[value] = self.load(self.text(value), Object.size, INT)
        return str(size)

    def is_same(self, a: str, b: str) -> str:
        return self.emit(f"icmp eq ptr {a}, {b}")

    def is_there(self, text: str) -> str:
        return self.emit(f"icmp ne ptr {text}, null")

    def is_bound(self, text: str) -> str:
        return self.emit(f"icmp ne ptr {text}, {self.text(self.constant('unbound'))}")

    def has_class(self, value: Value, kind: type) -> str:
        if kind is int:
            return self.support(memory.is_small, self.text(value))
        if kind is type(None):
            return self.is_same(self.text(value), self.text(self.literal(None)))
        return self.is_same(
            self.load(self.text(value), Object.type), self.text(self.class_constant(kind))
        )

    def kind_of(self, value: Value) -> type | None:
        return value.kind or self.state.kinds.get(value)
