"""The rules for arithmetic, comparisons, truth and the functions of `math`."""

import math
import operator
from collections.abc import Callable
from typing import Any

from pywebppl.runtime.compiled.linking import in_class
from pywebppl.runtime.compiled.specialising.emitting import float_text
from pywebppl.runtime.compiled.specialising.loops import Loops
from pywebppl.runtime.compiled.specialising.state import FLOAT, INT, UNKNOWN, VIRTUAL, Value
from pywebppl.runtime.compiled.support import cpython, dictionaries, memory, operators
from pywebppl.runtime.frames import UNBOUND

NUMBERS: Any = float, int, bool
SIZED: Any = list, tuple, dict, str  # whose length is their `size`
_ON_FLOATS, _ON_INTEGERS = ("fadd", "fsub", "fmul", "fdiv"), ("add", "sub", "mul")
_ORDERS = {FLOAT: "olt ole oeq une ogt oge".split(), INT: "slt sle eq ne sgt sge".split()}
_HOLDS = operator.lt, operator.le, operator.eq, operator.ne, operator.gt, operator.ge
# Where each is just C's function: how its argument compares with a bound.
DOMAINS: dict[Callable[..., float], tuple[str, float]] = {
    math.log: ("ugt", 0.0),
    math.log1p: ("ugt", -1.0),
    math.sqrt: ("uge", 0.0),
    math.exp: ("ule", 709.78),
    math.cos: ("ult", math.inf),
}


class Numbers(Loops):
    def float_(self, instruction: str) -> Value:
        return Value(FLOAT, self.emit(instruction), float)

    def int_(self, text: str) -> Value:
        """It must stay so small that a product cannot overflow, and a float holds it exactly."""
        self.guard(self.emit(f"icmp ult i64 {self.emit(f'add i64 {text}, {1 << 31}')}, {1 << 32}"))
        return Value(INT, text, int)

    def both_typed(self, a: Value, b: Value) -> tuple[type | None, type | None]:
        return self.typed(a, self.profile.first), self.typed(b, self.profile.second)

    def on_arithmetic(self, a: Value, b: Value) -> Value | None:
        kinds, how = self.both_typed(a, b), self.instruction.detail % cpython.IN_PLACE
        if kinds == (str, str) and how == cpython.ADD:
            return self.allocated(
                self.support(operators.joined_texts, *map(self.text, (a, b))), str
            )
        if kinds == (dict, dict) and self.instruction.detail == cpython.OR:
            return self.called(lambda: self.support(dictionaries.merged, *map(self.text, (a, b))))
        if kinds == (tuple, tuple) and how == cpython.ADD and a.form == b.form == VIRTUAL:
            return self.new_tuple(self.state.fields[a] + self.state.fields[b])
        if kinds[0] not in NUMBERS or kinds[1] not in NUMBERS:
            return None
        if kinds == (bool, bool) and how in (cpython.AND, cpython.OR):
            word = "and" if how == cpython.AND else "or"
            return self.flag(self.emit(f"{word} i1 {self.number(a, 'i1')}, {self.number(b, 'i1')}"))
        if float in kinds or how == cpython.DIVIDE:
            return self.on_floats(how, a, b)
        return self.on_integers(how, a, b) if self.profile.result == id(int) else None

    def on_floats(self, how: int, a: Value, b: Value) -> Value | None:
        if how == cpython.FLOOR_DIVIDE and b.known == 1.0:
            return Value(FLOAT, self.support(operators.floored, self.number(a, FLOAT)), float)
        if how > cpython.MODULO:
            return None
        x, y = self.number(a, FLOAT), self.number(b, FLOAT)
        if how >= cpython.DIVIDE and (b.known is UNKNOWN or not b.known):
            self.require(self.emit(f"fcmp une double {y}, 0.0"))
        if how == cpython.MODULO:
            return Value(FLOAT, self.support(operators.modulo, x, y), float)
        return self.float_(f"{_ON_FLOATS[how]} double {x}, {y}")

    def on_integers(self, how: int, a: Value, b: Value) -> Value | None:
        if how == cpython.ADD and a.known is not UNKNOWN and b.known is not UNKNOWN:
            return (
                self.literal(a.known + b.known) if abs(a.known + b.known) < memory.DIGIT else None
            )
        i, j = self.number(a, INT), self.number(b, INT)
        if how <= cpython.MULTIPLY:
            return self.int_(self.emit(f"{_ON_INTEGERS[how]} i64 {i}, {j}"))
        if how == cpython.AND:
            return Value(INT, self.emit(f"and i64 {i}, {j}"), int)
        if how in (cpython.MODULO, cpython.FLOOR_DIVIDE) and b.known is not UNKNOWN and b.known > 0:
            above = self.emit(f"add i64 {i}, {b.known << 31}")  # so it is not negative
            if how == cpython.MODULO:
                return Value(INT, self.emit(f"urem i64 {above}, {j}"), int)
            return Value(
                INT, self.emit(f"sub i64 {self.emit(f'udiv i64 {above}, {j}')}, {1 << 31}"), int
            )
        return None

    def ordered(self, how: int, form: str, a: Value, b: Value) -> str:
        test = f"{'fcmp' if form == FLOAT else 'icmp'} {_ORDERS[form][how]} {form}"
        return self.emit(f"{test} {self.number(a, form)}, {self.number(b, form)}")

    def on_compare(self, a: Value, b: Value) -> Value | None:
        kinds, how = self.both_typed(a, b), self.instruction.detail
        are_numbers = kinds[0] in NUMBERS and kinds[1] in NUMBERS
        if (are_numbers or kinds == (str, str)) and a.known is not UNKNOWN is not b.known:
            return self.literal(_HOLDS[how](a.known, b.known))
        if are_numbers:
            return self.flag(self.ordered(how, FLOAT if float in kinds else INT, a, b))
        if how not in (cpython.EQUAL, cpython.UNEQUAL):
            return None
        if kinds == (str, str):
            same = self.support(operators.same_text, self.text(a), self.text(b))
            return self.flag(same if how == cpython.EQUAL else self.emit(f"xor i1 {same}, true"))
        if kinds[0] is not kinds[1] and {*kinds} <= {*NUMBERS, *SIZED, type(None)}:
            return self.literal(how == cpython.UNEQUAL)
        return None

    on_if_holds = on_compare

    def on_if_true(self, value: Value) -> Value | None:
        return self.truth(value, self.profile.first)

    def truth(self, value: Value, seen: int) -> Value | None:
        kind = self.typed(value, seen, False)
        if value.known is not UNKNOWN and kind in (*NUMBERS, str, tuple):
            return self.literal(bool(value.known))
        if kind is bool:
            return self.flag(self.number(value, "i1"))
        if kind in NUMBERS:
            return self.flag(self.emit(f"fcmp une double {self.number(value, FLOAT)}, 0.0"))
        if kind in SIZED and value.form != VIRTUAL:
            return self.flag(self.emit(f"icmp ne i64 {self.size_of(value)}, 0"))
        if kind is tuple or kind is type(None):
            return self.literal(kind is tuple)
        if kind and in_class(kind, "__bool__") is in_class(kind, "__len__") is UNBOUND:
            return self.literal(True)
        return None

    def of_number(self, function: Any, x: Value) -> Value | None:
        """A call of one of Python's own functions."""
        if (kind := self.typed(x, self.profile.second)) not in NUMBERS:
            return None
        if function is kind or (kind is int and function in (math.floor, operator.index)):
            return x
        if function is float:
            return Value(FLOAT, self.number(x, FLOAT), float)
        if kind is int and function in (operator.neg, operator.invert):
            return self.int_(
                self.emit(f"sub i64 {0 if function is operator.neg else -1}, {self.number(x, INT)}")
            )
        if kind is not float:
            return None
        text = self.number(x, FLOAT)
        if function is operator.neg:
            return self.float_(f"fneg double {text}")
        if function in (abs, math.fabs):
            return self.in_c("llvm.fabs.f64", text)
        if function in DOMAINS:
            order, bound = DOMAINS[function]
            size = self.in_c("llvm.fabs.f64", text).text if function is math.cos else text
            self.require(self.emit(f"fcmp {order} double {size}, {float_text(bound)}"))
            return self.in_c(function.__name__, text)
        if function in (int, math.floor) and self.profile.result == id(int):
            size = self.in_c("llvm.fabs.f64", text).text
            self.require(self.emit(f"fcmp olt double {size}, {float_text(2.0**31 - 1.0)}"))
            whole = self.emit(f"fptosi double {text} to i64")
            return Value(
                INT, whole if function is int else self.support(operators.below, text, whole), int
            )
        return None

    def in_c(self, name: str, argument: str) -> Value:
        self.declared[f"declare double @{name}(double) nounwind readnone willreturn"] = None
        return self.float_(f"call double @{name}(double {argument})")

    def extreme(self, function: Any, a: Value, b: Value) -> Value | None:
        """`max` and `min` give the first, unless the second is beyond it."""
        kind = self.typed(a, self.profile.second)
        if kind not in (float, int) or self.typed(b, self.profile.third) is not kind:
            return None
        form = FLOAT if kind is float else INT
        beyond = self.ordered(cpython.GREATER if function is max else cpython.LESS, form, b, a)
        x, y = self.number(a, form), self.number(b, form)
        return Value(form, self.emit(f"select i1 {beyond}, {form} {y}, {form} {x}"), kind)
