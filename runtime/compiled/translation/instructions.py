"""Emits instructions, and keeps track of the references that must be released after an error."""

from collections.abc import Callable
from typing import Any, NamedTuple, Protocol

from pywebppl.runtime.compiled.constants import Recipe
from pywebppl.runtime.compiled.support import making, memory
from pywebppl.runtime.compiled.support.layout import Object
from pywebppl.runtime.compiled.support.signatures import POINTER, VOID, signature_of
from pywebppl.runtime.native.kinds import BOOL, INT

OBJECT = POINTER
NULL = "null"


class Value(NamedTuple):
    """The result of an expression: an object, or an `INT` or `BOOL` that is not yet made one.

    recipe: for a constant.
    """

    kind: str
    text: str
    recipe: Recipe | None = None


class Handler(NamedTuple):
    """Where an error goes, and how many of the owned references it keeps."""

    label: str
    kept: int


class Module(Protocol):
    """What the functions of one piece of machine code share."""

    declared: set[str]
    is_thorough: bool

    def place_of(self, recipe: Recipe) -> str: ...
    def made(self, recipe: Recipe) -> Any: ...
    def copy_of(self, function: Recipe, depth: int) -> str | None: ...


class Instructions:
    """The instructions of one function.

    owned: the references that the expressions and loops under way must release.
    bound: the variables that certainly have a value here; None where no path leads.
    arriving: the same for each label, from the jumps to it so far.
    is_rare: this code should be short rather than quick.
    site, marked: where in the model the next operation is, and where the thread says that it is.
    """

    def __init__(self, module: Module) -> None:
        self.module = module
        self.lines: list[str] = []
        self.places: list[str] = []
        self.cleanup: list[str] = []
        self.owned: list[str] = []
        self.handler = Handler("failed", 0)
        self.bound: set[str] | None = set()
        self.arriving: dict[str, set[str]] = {}
        self.releasing: dict[tuple[str, ...], str] = {}
        self.site: Recipe | None = None
        self.marked: Recipe | None = None
        self.is_rare = False
        self.count = self.most_arguments = 0

    def fresh(self) -> str:
        self.count += 1
        return f"t{self.count}"

    def emit(self, instruction: str) -> str:
        self.count += 1
        self.lines.append(f"%t{self.count} = {instruction}")
        return f"%t{self.count}"

    def new_place(self, kind: str) -> str:
        self.places.append(f"%{(name := self.fresh())} = alloca {kind}")
        return f"%{name}"

    def load(self, place: str, kind: str = OBJECT) -> str:
        return self.emit(f"load {kind}, ptr {place}")

    def store(self, place: str, text: str, kind: str = OBJECT) -> None:
        self.lines.append(f"store {kind} {text}, ptr {place}")

    def element(self, array: str, index: int | str) -> str:
        return self.emit(f"getelementptr ptr, ptr {array}, i64 {index}") if index else array

    def field(self, pointer: str, field: Any) -> str:
        """The address of one of `layout`'s fields."""
        return self.emit(f"getelementptr i8, ptr {pointer}, i64 {field.offset}")

    def symbol(self, name: str) -> str:
        self.module.declared.add(f"@python.{name} = external global i8")
        return f"@python.{name}"

    def constant(self, *recipe: Any) -> Value:
        return Value(OBJECT, self.load(self.module.place_of(recipe)), recipe)

    def literal(self, value: object) -> Value:
        if value is None or type(value) is bool:
            return Value(OBJECT, self.symbol(str(value).upper()))
        if type(value) is int and abs(value) < memory.DIGIT:
            return Value(INT, str(value), ("literal", value))
        return self.constant("literal", value)

    def arrive(self, label: str) -> None:
        if self.bound is not None:
            self.arriving[label] = self.bound & self.arriving.get(label, self.bound)

    def jump(self, label: str, kept: int | None = None) -> None:
        """On the way it releases the owned references, but for the first `kept`."""
        for text in self.owned[len(self.owned) if kept is None else kept :]:
            self.support(memory.release, text)
        self.arrive(label)
        self.lines += [f"br label %{label}", f"{self.fresh()}:"]
        self.bound = None

    def fork(self, flag: str, yes: str, no: str) -> None:
        self.arrive(yes)
        self.arrive(no)
        self.lines += [f"br i1 {flag}, label %{yes}, label %{no}", f"{self.fresh()}:"]
        self.bound = None

    def start(self, label: str) -> None:
        if self.bound is None and self.lines[-1][-1] == ":":
            self.lines.append("unreachable")
        else:
            self.arrive(label)
            self.lines.append(f"br label %{label}")
        self.lines.append(f"{label}:")
        self.bound, self.marked = self.arriving.get(label), None

    def call_text(self, function: Callable[..., Any], *args: str | int) -> str:
        result, kinds = signature_of(function)
        name = f"@support.{function.__name__}"
        self.module.declared.add(f"declare {result} {name}({', '.join(map(str, kinds))}) nounwind")
        given = ", ".join([f"{kind} {arg}" for kind, arg in zip(kinds, args, strict=True)])
        return f"call {result} {name}({given}){' noinline' * self.is_rare}"

    def support(self, function: Callable[..., Any], *args: str | int) -> str:
        """Calls a support function, and leaves its result unchecked."""
        text = self.call_text(function, *args)
        if signature_of(function).result != VOID:
            return self.emit(text)
        self.lines.append(text)
        return ""

    def mark(self) -> None:
        if self.site is not self.marked and self.site:
            self.store("%site", self.module.place_of(self.site))
            self.marked = self.site

    def on_error(self) -> str:
        """The label that releases what is owned here, on its way to the handler."""
        label, kept = self.handler
        self.arrive(label)
        for text in self.owned[kept:]:
            if (key := (label, text)) not in self.releasing:
                self.releasing[key] = self.fresh()
                release = self.call_text(memory.release_on_error, text)
                self.cleanup.append(f"{self.releasing[key]}:\n{release}\nbr label %{label}")
            label = self.releasing[key]
        return label

    def fail_if(self, test: str) -> None:
        flag, label, otherwise = self.emit(test), self.on_error(), self.fresh()
        self.lines += [
            f"br i1 {flag}, label %{label}, label %{otherwise}, !prof !0",
            f"{otherwise}:",
        ]

    def fail(self) -> None:
        self.lines += [f"br label %{self.on_error()}", f"{self.fresh()}:"]
        self.bound = None

    def received(self, text: str, *used: Value) -> Value:
        """Checks a new reference, after letting go of what went into it."""
        self.drop(*used)
        self.fail_if(f"icmp eq ptr {text}, null")
        self.owned.append(text)
        return Value(OBJECT, text)

    def attempt(self, function: Callable[..., Any], *args: Value | str | int) -> Value:
        """Calls a support function that may fail. It uses up the arguments that are `Value`s."""
        used = [self.boxed(arg) for arg in args if isinstance(arg, Value)]
        texts = iter([value.text for value in used])
        self.mark()
        text = self.support(function, *[next(texts) if isinstance(a, Value) else a for a in args])
        if signature_of(function).result == OBJECT:
            return self.received(text, *used)
        self.drop(*used)
        self.fail_if(f"icmp slt i64 {text}, 0")
        return Value(INT, text)

    def flag(self, status: Value) -> Value:
        return Value(BOOL, self.emit(f"icmp ne i64 {status.text}, 0"))

    def boxed(self, value: Value) -> Value:
        if value.kind == BOOL:
            true, false = self.symbol("TRUE"), self.symbol("FALSE")
            return Value(OBJECT, self.emit(f"select i1 {value.text}, ptr {true}, ptr {false}"))
        if value.kind == OBJECT:
            return value
        return (
            self.constant(*value.recipe)
            if value.recipe
            else self.attempt(making.new_int, value.text)
        )

    def drop(self, *values: Value) -> None:
        for value in values:
            if value.text in self.owned:
                self.owned.remove(value.text)
                self.support(memory.release, value.text)

    def held(self, text: str) -> Value:
        self.owned.append(self.support(memory.hold, text))
        return Value(OBJECT, self.owned[-1])

    def kept(self, value: Value) -> Value:
        """The value as an owned reference."""
        value = self.boxed(value)
        return value if value.text in self.owned else self.held(value.text)

    def given_away(self, value: Value) -> str:
        self.owned.remove(text := self.kept(value).text)
        return text

    def lent(self, value: Value) -> Value:
        """The value under another name, whose use does not release it."""
        if value.text not in self.owned:
            return value
        return Value(OBJECT, self.emit(f"getelementptr i8, ptr {value.text}, i64 0"))

    def arguments(self, values: list[Value]) -> str:
        """Puts objects in the function's one array for that, which the next call must use."""
        self.most_arguments = max(self.most_arguments, len(values))
        for i, value in enumerate(values):
            self.store(self.element("%buffer", i), value.text)
        return "%buffer"

    def tuple_of(self, values: list[Value]) -> Value:
        values = [self.boxed(value) for value in values]
        made = self.attempt(making.blank_tuple, len(values))
        items = self.field(made.text, Object.tuple_items)
        for i, value in enumerate(values):
            self.store(self.element(items, i), self.given_away(value))
        return made

    def gathered(self, function: Callable[..., Any], values: list[Value], *first: str) -> Value:
        """The result of `function(*first, array, count)`, such as a list of the values."""
        values = [self.boxed(value) for value in values]
        self.mark()
        text = self.support(function, *first, self.arguments(values), len(values))
        return self.received(text, *values)
