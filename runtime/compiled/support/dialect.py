"""Translates the support functions: the numeric subset of `native`, with pointers added.

A pointer has the fields of `layout`, is true unless it is `NULL`, and is compared with `is`. Here
`and`, `or` and `a if c else b` evaluate only what Python would.
"""

import ast
import math
from collections.abc import Callable, Iterator
from importlib import import_module
from types import FunctionType
from typing import Any

from pywebppl.runtime.compiled.definitions import definition_of
from pywebppl.runtime.compiled.support import cpython, layout
from pywebppl.runtime.compiled.support.signatures import POINTER, VOID, kind_of, signature_of
from pywebppl.runtime.native.expressions import Typed
from pywebppl.runtime.native.kinds import BOOL, FLOAT, INT, Kind, Signature
from pywebppl.runtime.native.statements import Function

MODULES = (
    "memory",
    "making",
    "operators",
    "meanings",
    "tables",
    "dictionaries",
    "sequences",
    "errors",
    "calling",
    "guesses",
    "operations",
    "profiles",
    "machine",
    "leaving",
    "prefetching",
    "twister",
)
_FIELDS = {
    name: (kind_of(annotation), vars(structure)[name])
    for structure in layout.STRUCTURES
    for name, annotation in structure.__annotations__.items()
}
assert len(_FIELDS) == sum(len(structure.__annotations__) for structure in layout.STRUCTURES)
_FROM_C = (math.fmod,)


class _Module:
    """declared: the functions and objects from outside, as LLVM declares them."""

    def __init__(self) -> None:
        self.declared: set[str] = set()
        self.signatures: dict[str, Signature] = {}
        self.called: set[str] = set()

    def define(self, function: Callable[..., Any]) -> str:
        return f"support.{function.__name__}"


class _Support(Function):
    """is_inlined: then any call that it makes after a test is taken to be the unusual case."""

    module: _Module
    is_inlined = has_branched = False

    def branch(self, test: Typed, yes: str, no: str) -> None:
        self.has_branched = True
        super().branch(test, yes, no)

    def cast(self, value: Typed, kind: Kind) -> str:
        if value.kind == POINTER and kind == BOOL:
            return self.emit(BOOL, f"icmp ne ptr {value.text}, null").text
        return super().cast(value, kind)

    def assign(self, name: str, value: Typed) -> None:
        self.changing.add(name)
        super().assign(name, value)

    def moved(self, pointer: Typed, bits: int, index: str | int) -> Typed:
        return self.emit(POINTER, f"getelementptr i{bits}, ptr {pointer.text}, i64 {index}")

    def address(self, node: ast.expr) -> Typed:
        """Of an element or a field. A narrow integer's kind is its own, such as `i32`."""
        if isinstance(node, ast.Subscript):
            return self.moved(self.value(node.value), 64, self.value(node.slice).text)
        assert isinstance(node, ast.Attribute)
        kind, (offset, bits) = _FIELDS[node.attr]
        place = self.moved(self.value(node.value), 8, offset)
        return Typed(kind if bits == 64 else f"i{bits}", place.text)

    def load(self, place: Typed) -> Typed:
        if place.kind == "i0":
            return Typed(POINTER, place.text)
        value = self.emit(place.kind, f"load {place.kind}, ptr {place.text}")
        is_narrow = place.kind not in (POINTER, INT, FLOAT)
        return self.emit(INT, f"sext {value.kind} {value.text} to i64") if is_narrow else value

    def store(self, place: Typed, value: Typed, tag: str = "") -> None:
        if place.kind in (POINTER, INT, FLOAT, BOOL):
            return super().store(place, value)
        narrow = self.emit(place.kind, f"trunc i64 {value.text} to {place.kind}")
        self.lines.append(f"store {place.kind} {narrow.text}, ptr {place.text}")

    def constant(self, node: ast.expr, value: object) -> Typed:
        if isinstance(value, cpython.Symbol) and isinstance(node, ast.Name):
            self.module.declared.add(f"@python.{node.id} = external global i8")
            return Typed(POINTER, f"@python.{node.id}")
        if callable(value):
            return Typed(POINTER, f"@{self.module.define(value)}")
        if isinstance(node, ast.Name) and node.id == "NULL":
            return Typed(POINTER, "null")
        return super().constant(node, value)

    def either(
        self, test: ast.expr, then: Callable[[], Typed], other: Callable[[], Typed]
    ) -> Typed:
        name, yes, no, after = self.fresh(), self.fresh(), self.fresh(), self.fresh()
        self.branch(self.value(test), yes, no)
        for side, following in (then, no), (other, after):
            self.assign(name, side())
            self.lines += [f"br label %{after}", f"{following}:"]
        return self.value(ast.Name(name))

    def value(self, node: ast.expr) -> Typed:
        match node:
            case ast.Subscript() | ast.Attribute():
                return self.load(self.address(node))
            case ast.BinOp(left, ast.BitXor(), right):
                return self.emit(INT, f"xor i64 {self.value(left).text}, {self.value(right).text}")
            case ast.Compare(left, [ast.Is() | ast.IsNot() as op], [right]):
                a, b, test = self.value(left), self.value(right), isinstance(op, ast.Is)
                return self.emit(BOOL, f"icmp {'eq' if test else 'ne'} ptr {a.text}, {b.text}")
            case ast.IfExp(test, then, other):
                return self.either(test, lambda: self.value(then), lambda: self.value(other))
            case ast.BoolOp(op, [first, *rest]):
                later = ast.BoolOp(op, rest) if rest[1:] else rest[0]
                settled = Typed(BOOL, "false" if isinstance(op, ast.And) else "true")
                sides = [lambda: Typed(BOOL, self.truth(later)), lambda: settled]
                return self.either(first, *(sides if isinstance(op, ast.And) else sides[::-1]))
        return super().value(node)

    def call_by_name(self, node: ast.expr, name: str, args: list[Typed]) -> Typed:
        function, texts = self.names.get(name), [arg.text for arg in args]
        match name:
            case "offset" if texts[0] == "null":
                return self.emit(POINTER, f"inttoptr i64 {texts[1]} to ptr")
            case "offset":
                return self.moved(args[0], 8, texts[1])
            case "address":
                return self.emit(INT, f"ptrtoint ptr {texts[0]} to i64")
            case "integer_at":
                return self.load(
                    Typed(f"i{texts[2]}", self.moved(args[0], int(texts[2]), texts[1]).text)
                )
            case "on_stack":
                place = 0 if texts[0].isdigit() else len(self.lines)
                self.lines.insert(place, f"%{(words := self.fresh())} = alloca ptr, i64 {texts[0]}")
                return Typed(POINTER, f"%{words}")
            case "prefetch":
                self.module.declared.add("declare void @llvm.prefetch.p0(ptr, i32, i32, i32)")
                self.lines.append(
                    f"call void @llvm.prefetch.p0(ptr {texts[0]}, i32 0, i32 3, i32 1)"
                )
                return args[0]
            case "shift_down":
                return self.emit(INT, f"lshr i64 {texts[0]}, {texts[1]}")
            case "int" | "float" | "bits_of" | "from_bits":
                return super().call_by_name(node, name, args)
        if function in _FROM_C:
            return self.outside_function(name, Signature(FLOAT, [FLOAT] * len(args)), args)
        if not callable(function):
            raise self.outside(node)
        result = self.invoke(f"@{self.module.define(function)}", signature_of(function), args)
        if not hasattr(function, "is_inlined"):
            self.mark_unusual()
        return result

    def mark_unusual(self) -> None:
        self.lines[-1] += " cold" * (self.is_inlined and self.has_branched)

    def call_method(self, method: ast.Attribute, args: list[Typed]) -> Typed:
        if declared := vars(cpython.Api).get(method.attr):
            return self.outside_function(method.attr, signature_of(declared), args)
        signature = Signature(POINTER, [arg.kind for arg in args])
        return self.invoke(self.value(method).text, signature, args)

    def outside_function(self, name: str, signature: Signature, args: list[Typed]) -> Typed:
        kinds = ", ".join(map(str, signature.parameters))
        self.module.declared.add(f"declare {signature.result} @{name}({kinds}) nounwind")
        result = self.invoke(f"@{name}", signature, args)
        self.mark_unusual()
        return self.emit(INT, f"sext i32 {result.text} to i64") if result.kind == "i32" else result

    def invoke(self, target: str, signature: Signature, args: list[Typed]) -> Typed:
        result = super().invoke(target, signature, args)
        if result.kind == VOID:
            self.lines[-1] = self.lines[-1].partition(" = ")[2]
        return result

    def run(self, statements: list[ast.stmt]) -> None:
        for node in statements:
            if isinstance(node, ast.Return) and self.result == VOID:
                if node.value:
                    self.value(node.value)
                self.lines += ["ret void", f"{self.fresh()}:"]
            elif isinstance(node, ast.AnnAssign) and node.value:
                self.assign_to(node.target, self.value(node.value))
            else:
                super().run([node])


def _functions() -> Iterator[FunctionType]:
    for name in MODULES:
        module = import_module(f"{__package__}.{name}")
        yield from [
            f for f in vars(module).values() if getattr(f, "__module__", "") == module.__name__
        ]


def module_texts() -> tuple[str, str]:
    """In LLVM's text form: all the support functions, and only those that are `inlined`."""
    module, every, to_copy = _Module(), [], []
    for function in _functions():
        tree, signature = definition_of(function), signature_of(function)
        assert isinstance(tree, ast.FunctionDef)
        if signature.result == VOID:
            tree.body.append(ast.Return(None))
        translated = _Support(module, function.__code__.co_filename, function.__globals__)
        translated.is_inlined = is_inlined = hasattr(function, "is_inlined")
        text = translated.text(module.define(function), tree, signature, False)
        every.append(text.replace(" {", f" {'always' if is_inlined else 'no'}inline {{", 1))
        to_copy.append(every[-1] if is_inlined else "declare" + text[6 : text.index(" {")])
    return "\n".join([*module.declared, *every]), "\n".join([*module.declared, *to_copy])
