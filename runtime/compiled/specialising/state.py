"""What is known at one point of the code."""

from typing import Any

from pywebppl.runtime.compiled.listings import Listing, Profile

OBJECT, FLOAT, INT, BOOL, VIRTUAL = "ptr", "double", "i64", "i1", "virtual"
UNBOXED = {float: FLOAT, int: INT, bool: BOOL}
UNKNOWN: Any = object()


class Value:
    """An object, a number that is not yet made one, or a `VIRTUAL` object that has only fields.

    kind: its class, if that is certain. Of an object that has no `source`, `int` means one digit.
    known, entry: a constant itself, and its place in the table.
    source: what a virtual object is made like; the number in a new one; or what a class is of.
    home: where an exit can find it again: at an offset in another value, or among the arguments.
    """

    __slots__ = ("entry", "form", "home", "kind", "known", "source", "text")

    def __init__(
        self, form: str, text: str, kind: type | None = None, source: "Value | None" = None
    ) -> None:
        self.form, self.text, self.kind, self.source = form, text, kind, source
        self.known, self.entry = UNKNOWN, -1
        self.home: tuple[Value | None, int] | None = None


Fields = tuple[Value | None, ...]


class Call:
    """A call that is being followed: the function itself, or one that is inlined in it.

    own: its listing, as a constant. position: the instruction that it has reached.
    arriving: the states that wait at later instructions.
    """

    def __init__(self, own: Value, outer: "Call | None", constructs: bool = False) -> None:
        self.listing: Listing = own.known
        self.own, self.outer, self.constructs, self.position = own, outer, constructs, 0
        self.chain: list[Call] = [*outer.chain, self] if outer else [self]
        self.profiles: dict[int, Profile] = {}
        self.arriving: dict[int, list[State]] = {}


class State:
    """The end of one block of instructions, which `lines` has.

    frames: the registers of each call under way, outermost first.
    owned: the objects that have a reference counted for this code. Dictionaries keep their order.
    fragile: those that only something changeable keeps alive. The caller keeps all the others.
    kinds: the classes that tests have shown.
    fields: those of each virtual object. made: the objects that some have since become.
    read: what is known of objects until any may have changed: by an instruction and its operands,
        the result; by a sequence, its size; and by a dictionary and a key, that key's position.
    exit: where a failed guard can go, since nothing has been changed after that point.
    site: the place in the model that the thread has been told of.
    weight: how often it is reached, for one call of the function.
    """

    __slots__ = (
        "exit", "fields", "fragile", "frames", "kinds", "label", "lines", "made", "owned", "read",
        "site", "weight",
    )  # fmt: skip

    def __init__(self) -> None:
        self.label, self.exit, self.weight = "", "", 1.0
        self.lines: list[str] = []
        self.frames: list[list[Value | None]] = []
        self.owned: dict[Value, None] = {}
        self.fragile: dict[Value, None] = {}
        self.kinds: dict[Value, type] = {}
        self.fields: dict[Value, Fields] = {}
        self.made: dict[Value, Value] = {}
        self.read: dict[object, Any] = {}
        self.site: Value | None = None

    def copy(self) -> "State":
        """It needs a block of its own."""
        other = State()
        other.exit, other.weight, other.site = self.exit, self.weight, self.site
        other.frames = [registers[:] for registers in self.frames]
        other.owned, other.fragile = self.owned.copy(), self.fragile.copy()
        other.kinds, other.fields = self.kinds.copy(), self.fields.copy()
        other.made, other.read = self.made.copy(), self.read.copy()
        return other

    def note_change(self) -> None:
        self.exit, self.read = "", {}

    def reachable(self, *more: Value) -> dict[Value | None, None]:
        """What the registers hold, also through virtual objects."""
        found = [value for registers in self.frames for value in registers if value]
        found += [self.made.get(value, value) for value in more]
        for value in found:
            if value.form == VIRTUAL:
                found += filter(None, self.fields[value])
        return dict.fromkeys(found)

    def replace(self, old: Value, new: Value) -> None:
        self.made[old] = new
        for registers in self.frames:
            if old in registers:
                registers[:] = [new if value is old else value for value in registers]
        self.fields.pop(old, None)
        for value, fields in self.fields.items():
            if old in fields:
                self.fields[value] = tuple([new if field is old else field for field in fields])

    def learn(self, value: Value, kind: type | None) -> None:
        """Of a new value. Only an object that is not built in may later get another `__class__`."""
        if kind and kind.__module__ != "builtins":
            value.kind, self.kinds[value] = None, kind
        else:
            value.kind = kind

    def lasting_kinds(self) -> dict[Value, type]:
        """Those that any call leaves true."""
        return {value: kind for value, kind in self.kinds.items() if kind.__module__ == "builtins"}

    def is_lasting(self, value: Value) -> bool:
        return value not in self.owned and value not in self.fragile
