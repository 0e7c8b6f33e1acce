"""Evaluates simple expressions first in the hope that they are what they usually are.

In `self.score + a * b`, if `score` is a slot and all three are floats, no Python code can run. So
no reference need be counted, and only the sum need be made an object. If a guess is wrong, nothing
has happened yet, and the expression is evaluated in the ordinary way.
"""

import ast
import struct
from collections.abc import Callable
from typing import Any

from pywebppl.runtime.compiled.support import guesses, making, meanings, memory, operators
from pywebppl.runtime.compiled.support.layout import Object
from pywebppl.runtime.compiled.translation.expressions import ORDERS
from pywebppl.runtime.compiled.translation.instructions import OBJECT, Value
from pywebppl.runtime.compiled.translation.loops import Loops
from pywebppl.runtime.native.kinds import FLOAT, INT

_ON_FLOATS = {ast.Add: "fadd", ast.Sub: "fsub", ast.Mult: "fmul", ast.Div: "fdiv"}
_ON_INTEGERS = {ast.Add: "add", ast.Sub: "sub"}
_SETTERS: dict[str, Callable[..., int]] = {
    OBJECT: guesses.set_object,
    INT: guesses.set_int,
    FLOAT: guesses.set_float,
}
_FLOAT_ORDERS = "olt", "ole", "oeq", "une", "ogt", "oge"


def _is_arithmetic(node: ast.expr) -> bool:
    return isinstance(node, ast.BinOp | ast.UnaryOp)


class Speculation(Loops):
    """otherwise: the label of the ordinary way, while a guess is being followed."""

    otherwise = ""

    def builtin_of(self, node: ast.expr) -> object:
        """The `len` of `len(x)`."""
        if isinstance(node, ast.Call) and len(node.args) == 1 and not node.keywords:
            return (recipe := self.fixed(node.func)) and self.module.made(recipe)
        return None

    def is_simple(self, node: ast.expr) -> bool:
        match node:
            case ast.Constant():
                return True
            case ast.Name(name):
                return name != self.rest and (self.is_local(name) or bool(self.fixed(node)))
            case ast.Attribute(target):
                return self.is_simple(target) and not self.fixed(target)
            case ast.Subscript(ast.Name("_a")):  # an address, in emitted code
                return False
            case ast.Subscript(target, ast.Constant(int() as position)):
                return self.is_simple(target) and 0 <= position < memory.DIGIT
            case ast.BinOp(left, op, right) if type(op) in _ON_FLOATS:
                return all(self.is_simple(x) and self.may_be_number(x) for x in (left, right))
            case ast.UnaryOp(ast.USub(), operand):
                return self.is_simple(operand) and self.may_be_number(operand)
            case ast.Call(_, [arg]) if self.builtin_of(node) in (len, type):
                return self.is_simple(arg)
        return False

    def may_be_number(self, node: ast.expr) -> bool:
        if not isinstance(node, ast.Constant):
            return True
        return type(node.value) is float or (type(node.value) is int and node.value < memory.DIGIT)

    def is_count(self, node: ast.expr) -> bool:
        """Whether some arithmetic looks as if it is on integers."""
        parts = [node]
        for part in parts:
            if isinstance(part, ast.BinOp):
                if type(part.op) not in _ON_INTEGERS:
                    return False
                parts += part.left, part.right
            elif isinstance(part, ast.UnaryOp):
                parts.append(part.operand)
        kinds = {type(part.value) for part in parts if isinstance(part, ast.Constant)}
        return float not in kinds and (int in kinds or len in map(self.builtin_of, parts))

    def attempted(self, guess: Callable[[], None], ordinary: Callable[[], None]) -> None:
        """`guess` must end with a jump."""
        self.otherwise = self.fresh()
        otherwise, is_rare = self.otherwise, self.is_rare
        guess()
        self.start(otherwise)
        self.is_rare = True
        ordinary()
        self.is_rare = is_rare

    def expect(self, test: str) -> None:
        flag, on = self.emit(test), self.fresh()
        self.arrive(self.otherwise)
        self.lines += [f"br i1 {flag}, label %{on}, label %{self.otherwise}, !prof !1", f"{on}:"]

    def found(self, guess: Callable[..., Any], *args: str | int) -> str:
        """The result of one of `guesses`, which gives `NULL` or -1 if it is wrong."""
        text = self.support(guess, *args)
        is_pointer = guess.__annotations__["return"] is not int
        self.expect(f"icmp ne ptr {text}, null" if is_pointer else f"icmp sge i64 {text}, 0")
        return text

    def borrowed_object(self, node: ast.expr) -> str:
        match node:
            case ast.Name(name) if self.is_local(name):
                name = self.renamed.get(name, name)
                text = self.borrowed.get(name) or self.load(self.home(name))
                if name not in self.borrowed and name not in (self.bound or ()):
                    self.expect(f"icmp ne ptr {text}, null")
                return text
            case ast.Name() | ast.Constant():
                return self.object(node).text
            case ast.Attribute(target, name):
                return self.found(
                    guesses.plain_attribute, self.borrowed_object(target), self.name(name)
                )
            case ast.Subscript(target, ast.Constant(int() as position)):
                return self.found(guesses.plain_item, self.borrowed_object(target), int(position))
            case ast.Call(_, [arg]) if self.builtin_of(node) is type:
                return self.load(self.field(self.borrowed_object(arg), Object.type))
        self.expect("icmp ne i1 0, 0")  # a number has no attributes or items worth a guess
        return "null"

    def number(self, node: ast.expr, kind: str) -> str:
        match node:
            case ast.Constant(int() | float() as value):
                return str(value) if kind == INT else "0x" + struct.pack(">d", value).hex()
            case ast.UnaryOp(_, ast.Constant(int() as value)):
                return self.number(ast.Constant(-value), kind)
            case ast.UnaryOp(_, operand):
                text = self.number(operand, kind)
                return self.emit(f"sub i64 0, {text}" if kind == INT else f"fneg double {text}")
            case ast.BinOp(left, op, right):
                a, b = self.number(left, kind), self.number(right, kind)
                if isinstance(op, ast.Div):
                    self.expect(f"fcmp une double {b}, 0.0")
                return self.emit(
                    f"{(_ON_INTEGERS if kind == INT else _ON_FLOATS)[type(op)]} {kind} {a}, {b}"
                )
            case ast.Call(_, [arg]) if self.builtin_of(node) is len:
                return self.found(guesses.plain_length, self.borrowed_object(arg))
        text = self.borrowed_object(node)
        if kind == INT:
            self.expect(f"icmp ne i1 0, {self.support(memory.is_small, text)}")
            return self.support(memory.small_value, text)
        self.expect(
            f"icmp eq ptr {self.load(self.field(text, Object.type))}, {self.symbol('FLOAT')}"
        )
        return self.load(self.field(text, Object.number), FLOAT)

    def kind_of(self, node: ast.expr) -> str | None:
        """What a guess at its value would be, if any is worth making."""
        if not (self.module.is_thorough and not self.is_rare and self.is_simple(node)):
            return None
        if not (_is_arithmetic(node) or self.builtin_of(node) is len):
            return OBJECT
        if self.is_count(node):
            return INT
        return FLOAT if self.is_on_floats(node) else None

    def is_on_floats(self, node: ast.expr) -> bool:
        """Whether Python would compute each step as a float, if the variables are floats."""
        if isinstance(node, ast.BinOp):
            sides = node.left, node.right
            whole = [isinstance(x, ast.Constant) and type(x.value) is int for x in sides]
            return not all(whole) and all(
                w or self.is_on_floats(x) for w, x in zip(whole, sides, strict=True)
            )
        if isinstance(node, ast.UnaryOp):
            return self.is_on_floats(node.operand)
        return self.builtin_of(node) is not len and type(getattr(node, "value", None)) is not int

    def guessed(self, node: ast.expr, kind: str) -> str:
        return self.borrowed_object(node) if kind == OBJECT else self.number(node, kind)

    def evaluated(self, node: ast.expr) -> Value:
        is_chain = (
            isinstance(node, ast.Attribute | ast.Subscript) and type(node.value) is not ast.Name
        )
        is_type = self.builtin_of(node) is type and type(node.args[0]) is not ast.Name  # type: ignore[attr-defined]
        is_worth_it = is_chain or is_type or isinstance(node, ast.BinOp)
        if not (is_worth_it and (kind := self.kind_of(node))):
            return super().evaluated(node)
        place, after = self.new_place(OBJECT), self.fresh()

        def give(value: Value) -> None:
            self.store(place, self.boxed(value).text if is_type else self.given_away(value))
            self.jump(after)

        def guess() -> None:
            text = self.guessed(node, kind)
            give(self.attempt(making.new_float, text) if kind == FLOAT else Value(kind, text))

        self.attempted(guess, lambda: give(self.evaluated(node)))
        self.start(after)
        text = self.load(place)
        self.owned += [] if is_type else [text]
        return Value(OBJECT, text)

    def branch(self, test: ast.expr, yes: str, no: str) -> None:
        ordinary = super().branch
        if guess := self.guess_at(test):
            self.attempted(lambda: self.fork(guess(), yes, no), lambda: ordinary(test, yes, no))
        else:
            ordinary(test, yes, no)

    def guess_at(self, test: ast.expr) -> Callable[[], str] | None:
        """What gives the truth of a test."""
        if isinstance(test, ast.Attribute | ast.Subscript) and self.kind_of(test):
            return lambda: (
                self.flag(
                    Value(INT, self.found(guesses.plain_truth, self.borrowed_object(test)))
                ).text
            )
        if not (isinstance(test, ast.Compare) and len(test.ops) == 1):
            return None
        sides, op = [test.left, *test.comparators], type(test.ops[0])
        kinds = [self.kind_of(side) or "" for side in sides]
        if not all(kinds) or op in (ast.In, ast.NotIn):
            return None
        if op in (ast.Is, ast.IsNot):
            if kinds != [OBJECT, OBJECT]:
                return None
            how = "eq" if op is ast.Is else "ne"
            return lambda: self.emit(
                f"icmp {how} ptr {', '.join(map(self.borrowed_object, sides))}"
            )
        order = ORDERS.index(op)
        has_number = any(isinstance(x, ast.Constant) and self.may_be_number(x) for x in sides)
        if kinds == [OBJECT, OBJECT] and not has_number:
            return lambda: (
                self.flag(
                    Value(
                        INT,
                        self.found(guesses.plain_order, order, *map(self.borrowed_object, sides)),
                    )
                ).text
            )
        return lambda: self.emit(
            f"fcmp {_FLOAT_ORDERS[order]} double {', '.join(map(self.as_float, sides, kinds))}"
        )

    def as_float(self, node: ast.expr, kind: str) -> str:
        """For a comparison, which is the same on small integers as on floats."""
        if kind == FLOAT or (isinstance(node, ast.Constant) and self.may_be_number(node)):
            return self.number(node, FLOAT)
        if kind == INT:
            return self.emit(f"sitofp i64 {self.number(node, INT)} to double")
        self.found(guesses.is_number, text := self.borrowed_object(node))
        return self.support(operators.as_float, text)

    def assigned(self, target: ast.expr, value: ast.expr, ordinary: Callable[[], None]) -> None:
        """An assignment. A number that nothing else holds is changed in place."""
        kind, after = self.kind_of(value), self.fresh()
        is_slot = isinstance(target, ast.Attribute) and self.kind_of(target)
        is_variable = (
            isinstance(target, ast.Name) and self.is_local(target.id) and self.has_value(target.id)
        )
        if not kind or not (is_slot or (is_variable and kind != OBJECT)):
            return ordinary()

        def guess() -> None:
            text = self.guessed(value, kind)
            if isinstance(target, ast.Attribute):
                place = self.found(
                    meanings.slot_of, self.borrowed_object(target.value), self.name(target.attr)
                )
            else:
                place = self.home(ast.unparse(target))
            self.attempt(_SETTERS[kind], place, text)
            self.jump(after)

        self.attempted(guess, ordinary)
        self.start(after)

    def has_value(self, name: str) -> bool:
        return name in (self.bound or ()) and name not in self.fickle
