"""Translates operators, tests, attributes, items and displays."""

import ast
import sys
from collections.abc import Callable, Sequence
from types import ModuleType
from typing import Any

from pywebppl.runtime.compiled.constants import Recipe
from pywebppl.runtime.compiled.support import (
    attributes,
    builtins,
    cpython,
    making,
    operators,
    sequences,
    tables,
)
from pywebppl.runtime.compiled.translation.instructions import OBJECT, Value
from pywebppl.runtime.compiled.translation.variables import Variables
from pywebppl.runtime.native.kinds import BOOL, INT

ARITHMETIC: list[type[ast.operator]] = [
    *(ast.Add, ast.Sub, ast.Mult, ast.Div, ast.Mod, ast.FloorDiv, ast.BitAnd, ast.BitOr),
    *(ast.BitXor, ast.LShift, ast.RShift, ast.Pow, ast.MatMult),
]  # in the order of `cpython.OPERATORS`
ORDERS: list[type[ast.cmpop]] = [ast.Lt, ast.LtE, ast.Eq, ast.NotEq, ast.Gt, ast.GtE]
_ON_INTEGERS = "slt", "sle", "eq", "ne", "sgt", "sge"
_UNARY = {ast.USub: "neg", ast.UAdd: "pos", ast.Invert: "invert"}
LONGEST_DISPLAY = 16  # items that are held at once; a longer list is made one item at a time
assert len(ARITHMETIC) == cpython.IN_PLACE


def is_boolean(node: ast.expr) -> bool:
    """Whether it always gives `True` or `False`."""
    if isinstance(node, ast.BoolOp):
        return all(map(is_boolean, node.values))
    if isinstance(node, ast.Compare):
        return not any(type(op) in ORDERS for op in node.ops)
    return isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.Not)


class Expressions(Variables):
    def value(self, node: ast.expr) -> Value:
        """Its result may be owned. It owns no more than that afterwards."""
        if type(node) is ast.Constant:
            return self.literal(node.value)
        outer = self.enter(node)
        result = self.evaluated(node)
        self.site = outer
        return result

    def enter(self, node: ast.expr | ast.stmt) -> Recipe | None:
        outer = self.site
        if self.is_model:
            span = node.lineno, node.col_offset, node.end_lineno, node.end_col_offset
            site = "literal", (self.code.co_filename, *span)
            self.site = self.marked if site == self.marked else site
        return outer

    def object(self, node: ast.expr) -> Value:
        return self.boxed(self.value(node))

    def evaluated(self, node: ast.expr) -> Value:
        match node:
            case ast.Name(name):
                return self.variable(name)
            case ast.Attribute(target, name):
                if recipe := self.fixed(node):
                    return self.constant(*recipe)
                return self.attempt(attributes.attribute, self.value(target), self.name(name))
            case ast.NamedExpr(ast.Name(name), source):
                self.assign(name, self.value(source))
                return self.variable(name)
            case ast.BinOp(left, op, right):
                return self.arithmetic(
                    ARITHMETIC.index(type(op)), self.value(left), self.value(right)
                )
            case ast.Subscript(target, ast.Slice(low, high, step)):
                ends = [part or ast.Constant(None) for part in (target, low, high, step)]
                return self.attempt(sequences.sliced, *map(self.value, ends))
            case ast.Slice(low, high, step):
                ends = [part or ast.Constant(None) for part in (low, high, step)]
                return self.attempt(sequences.new_slice, *map(self.value, ends))
            case ast.Subscript(target, key):
                return self.item(self.value(target), self.value(key))
            case ast.IfExp(test, then, otherwise):
                yes, no = self.fresh(), self.fresh()
                self.branch(test, yes, no)
                return self.joined(
                    {yes: lambda: self.value(then), no: lambda: self.value(otherwise)}
                )
            case ast.Compare(left, [op], [right]) if type(op) in ORDERS:
                return self.comparison(op, self.value(left), self.value(right), operators.compare)
            case ast.Compare() | ast.BoolOp() | ast.UnaryOp() if is_boolean(node):
                yes, no = self.fresh(), self.fresh()
                self.branch(node, yes, no)
                sides = {yes: lambda: Value(BOOL, "true"), no: lambda: Value(BOOL, "false")}
                return self.joined(sides, BOOL)
            case ast.Compare(left, ops, rights):
                return self.chain(self.hidden(self.value(left)), ops, rights)
            case ast.BoolOp(op, [first, *rest]):
                later = ast.copy_location(ast.BoolOp(op, rest), node) if rest[1:] else rest[0]
                return self.logic(self.value(first), type(op) is ast.And, lambda: self.value(later))
            case ast.UnaryOp(ast.USub(), ast.Constant(int() | float() as number)):
                return self.literal(-number)
            case ast.UnaryOp(op, operand):
                function = self.constant("operator", _UNARY[type(op)])
                how = builtins.neg_ if type(op) is ast.USub else builtins.as_usual
                return self.attempt(how, function, self.value(operand))
            case ast.List(items) | ast.Tuple(items):
                return self.sequence(items, isinstance(node, ast.List))
            case ast.Dict(keys, values) if all(keys) and len(keys) <= LONGEST_DISPLAY:
                return self.dictionary([key for key in keys if key], values)
        return self.other_value(node)

    def other_value(self, node: ast.expr) -> Value:
        raise self.outside(node)

    def fixed(self, node: ast.expr) -> Recipe | None:
        """The recipe of a constant global, or of a function of a standard module, as `math.log`."""
        if isinstance(node, ast.Name):
            return self.fixed_global(node.id)
        if isinstance(node, ast.Attribute) and (owner := self.fixed(node.value)):
            module = self.module.made(owner)
            if (
                isinstance(module, ModuleType)
                and module.__name__ in sys.stdlib_module_names
                and callable(vars(module).get(node.attr))
            ):
                return "attribute", owner, node.attr
        return None

    def arithmetic(self, how: int, a: Value, b: Value) -> Value:
        if how % cpython.IN_PLACE <= cpython.SUBTRACT and b.kind == INT and b.recipe:
            return self.attempt(operators.with_integer, how, a, b, b.text)
        return self.attempt(operators.arithmetic, how, a, b)

    def item(self, target: Value, key: Value) -> Value:
        if key.kind == INT:
            return self.attempt(sequences.item_at, target, key, key.text)
        return self.attempt(sequences.item, target, key)

    def joined(self, sides: dict[str, Callable[[], Value]], kind: str = OBJECT) -> Value:
        """The value of whichever of these labels is reached."""
        place, after = self.new_place(kind), self.fresh()
        for label, side in sides.items():
            self.start(label)
            self.store(place, self.given_away(side()) if kind == OBJECT else side().text, kind)
            self.jump(after)
        self.start(after)
        text = self.load(place, kind)
        self.owned += [text] if kind == OBJECT else []
        return Value(kind, text)

    def logic(self, first: Value, is_and: bool, later: Callable[[], Value]) -> Value:
        first, settled, unsettled = (
            self.boxed(first) if first.kind == INT else first,
            self.fresh(),
            self.fresh(),
        )
        flag = self.truth(self.lent(first))
        self.fork(flag, *((unsettled, settled) if is_and else (settled, unsettled)))
        owned = self.owned[:]

        def otherwise() -> Value:
            self.owned = owned
            self.drop(first)
            return later()

        return self.joined({settled: lambda: first, unsettled: otherwise})

    def chain(self, left: Value, ops: list[ast.cmpop], rights: list[ast.expr]) -> Value:
        right = self.hidden(self.value(rights[0]))
        first = self.comparison(ops[0], left, right, operators.compare)
        return (
            self.logic(first, True, lambda: self.chain(right, ops[1:], rights[1:]))
            if ops[1:]
            else first
        )

    def comparison(self, op: ast.cmpop, a: Value, b: Value, how: Callable[..., Any]) -> Value:
        """`how` is `compare`, or `holds` if only the truth is needed."""
        if type(op) in ORDERS:
            order = ORDERS.index(type(op))
            if a.kind == b.kind == INT:
                return Value(BOOL, self.emit(f"icmp {_ON_INTEGERS[order]} i64 {a.text}, {b.text}"))
            result = self.attempt(how, order, a, b)
            return self.flag(result) if result.kind == INT else result
        a, b = self.boxed(a), self.boxed(b)
        if isinstance(op, ast.Is | ast.IsNot):
            flag = self.emit(f"icmp eq ptr {a.text}, {b.text}")
            self.drop(a, b)
        else:
            flag = self.membership(a, b)
        return Value(
            BOOL, flag if isinstance(op, ast.Is | ast.In) else self.emit(f"xor i1 {flag}, true")
        )

    def membership(self, wanted: Value, container: Value) -> str:
        """A test against a constant set of classes needs only their addresses."""
        classes = container.recipe and self.module.made(container.recipe)
        if type(classes) is not frozenset or set(map(type, classes)) != {type}:
            return self.flag(self.attempt(sequences.contains, container, wanted)).text
        flag = "false"
        for position in range(len(classes)):
            member = self.constant("member", container.recipe, position)
            flag = self.emit(
                f"or i1 {flag}, {self.emit(f'icmp eq ptr {wanted.text}, {member.text}')}"
            )
        self.drop(wanted)
        return flag

    def truth(self, value: Value) -> str:
        if value.kind == OBJECT:
            value = self.attempt(operators.truth, value)
        return value.text if value.kind == BOOL else self.flag(value).text

    def branch(self, test: ast.expr, yes: str, no: str) -> None:
        outer = self.site if type(test) is ast.Constant else self.enter(test)
        match test:
            case ast.Constant(value):
                self.jump(yes if value else no)
            case ast.Name(name) if name == self.rest:
                self.fork(self.emit("icmp ne i64 %more, 0"), yes, no)
            case ast.UnaryOp(ast.Not(), operand):
                self.branch(operand, no, yes)
            case ast.BoolOp(op, [*parts, last]):
                for part in parts:
                    on = self.fresh()
                    self.branch(part, *((on, no) if isinstance(op, ast.And) else (yes, on)))
                    self.start(on)
                self.branch(last, yes, no)
            case ast.Compare(first, ops, rights):
                left = self.value(first)
                for order, part in zip(ops[:-1], rights, strict=False):
                    right, on = self.hidden(self.value(part)), self.fresh()
                    self.fork(
                        self.truth(self.comparison(order, left, right, operators.holds)), on, no
                    )
                    self.start(on)
                    left = right
                result = self.comparison(ops[-1], left, self.value(rights[-1]), operators.holds)
                self.fork(self.truth(result), yes, no)
            case _:
                self.fork(self.truth(self.value(test)), yes, no)
        self.site = outer

    def sequence(self, items: Sequence[ast.expr], is_list: bool) -> Value:
        literals = tuple(item.value for item in items if isinstance(item, ast.Constant))
        if len(literals) == len(items) and (items or not is_list):
            constant = self.literal(literals)
            return self.attempt(builtins.list_, "null", constant) if is_list else constant
        if len(items) <= LONGEST_DISPLAY and not any(type(x) is ast.Starred for x in items):
            values = [self.value(item) for item in items]
            return self.gathered(making.new_list, values) if is_list else self.tuple_of(values)
        made = self.attempt(making.blank_list, max(len(items), making.USUAL_ROOM))
        for item in items:
            if isinstance(item, ast.Starred):
                self.attempt(sequences.extend, made.text, self.value(item.value))
            else:
                self.attempt(sequences.append, made.text, self.value(item))
        return made if is_list else self.attempt(sequences.as_tuple, made)

    def dictionary(self, keys: list[ast.expr], values: list[ast.expr]) -> Value:
        names = [k.value for k in keys if isinstance(k, ast.Constant) and type(k.value) is str]
        if keys and len(set(names)) == len(keys):
            given = [self.value(value) for value in values]
            return self.gathered(
                tables.new_record, given, self.constant("record", tuple(names)).text
            )
        pairs = [self.value(part) for pair in zip(keys, values, strict=True) for part in pair]
        return self.gathered(tables.new_dict, pairs)
