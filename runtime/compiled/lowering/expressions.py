"""Lowers operators, tests, attributes, items and displays."""

import ast
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from types import ModuleType

from pywebppl.runtime.compiled.constants import Recipe, made
from pywebppl.runtime.compiled.lowering.instructions import Label, Operand
from pywebppl.runtime.compiled.lowering.variables import Variables
from pywebppl.runtime.compiled.support import cpython

ARITHMETIC: list[type[ast.operator]] = [
    *(ast.Add, ast.Sub, ast.Mult, ast.Div, ast.Mod, ast.FloorDiv, ast.BitAnd, ast.BitOr),
    *(ast.BitXor, ast.LShift, ast.RShift, ast.Pow, ast.MatMult),
]  # in the order of `cpython.OPERATORS`
ORDERS: list[type[ast.cmpop]] = [ast.Lt, ast.LtE, ast.Eq, ast.NotEq, ast.Gt, ast.GtE]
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
    @contextmanager
    def at(self, node: ast.expr | ast.stmt) -> Iterator[None]:
        """A report shows where in a model an error is, but not where in the runtime."""
        outer = self.site
        if self.is_model and type(node) is not ast.Constant:
            ends = node.end_lineno or 0, node.end_col_offset or 0
            self.site = self.code.co_filename, node.lineno, node.col_offset, *ends
        yield
        self.site = outer

    def value(self, node: ast.expr) -> Operand:
        if type(node) is ast.Constant:
            return self.literal(node.value)
        with self.at(node):
            return self.evaluated(node)

    def standard(self, module: str, name: str, *args: Operand) -> Operand:
        """Calls one of Python's own functions."""
        return self.result("call", self.constant("standard", module, name), *args)

    def evaluated(self, node: ast.expr) -> Operand:
        match node:
            case ast.Name(name):
                return self.variable(name)
            case ast.Attribute(target, name):
                if recipe := self.fixed(node):
                    return self.constant(*recipe)
                return self.result("attribute", self.value(target), detail=name)
            case ast.NamedExpr(ast.Name(name), source):
                self.assign(name, self.value(source))
                return self.variable(name)
            case ast.BinOp(left, op, right):
                how = ARITHMETIC.index(type(op))
                return self.result("arithmetic", self.value(left), self.value(right), detail=how)
            case ast.Subscript(target, ast.Slice(low, high, step)):
                ends = [part or ast.Constant(None) for part in (target, low, high, step)]
                return self.result("slice", *map(self.value, ends))
            case ast.Slice(low, high, step):
                ends = [part or ast.Constant(None) for part in (low, high, step)]
                return self.standard("builtins", "slice", *map(self.value, ends))
            case ast.Subscript(target, key):
                return self.result("item", self.value(target), self.value(key))
            case ast.IfExp(test, then, otherwise):
                return self.either(test, then, otherwise)
            case ast.Compare() | ast.BoolOp() | ast.UnaryOp() if is_boolean(node):
                return self.either(node, ast.Constant(True), ast.Constant(False))
            case ast.Compare(first, ops, rights):
                return self.chain(self.value(first), ops, rights)
            case ast.BoolOp(op, parts):
                result, after = self.temporary(), Label()
                for part in parts:
                    self.move(self.value(part), result)
                    if part is not parts[-1]:
                        self.unless_settled(result, type(op) is ast.And, after)
                self.start(after)
                return result
            case ast.UnaryOp(ast.USub(), ast.Constant(int() | float() as number)):
                return self.literal(-number)
            case ast.UnaryOp(op, operand):
                return self.standard("operator", _UNARY[type(op)], self.value(operand))
            case ast.List(items):
                return self.list_of(items)
            case ast.Tuple(items):
                return self.tuple_of(items)
            case ast.Dict(keys, values) if all(keys) and len(keys) <= LONGEST_DISPLAY:
                return self.dictionary([key for key in keys if key], values)
        return self.other_value(node)

    def other_value(self, node: ast.expr) -> Operand:
        raise self.outside(node)

    def fixed(self, node: ast.expr) -> Recipe | None:
        """The recipe of a constant global, or of a function of a standard module, as `math.log`."""
        if isinstance(node, ast.Name):
            return self.fixed_global(node.id)
        if isinstance(node, ast.Attribute) and (owner := self.fixed(node.value)):
            module = made(owner, self.function)
            if (
                isinstance(module, ModuleType)
                and module.__name__ in sys.stdlib_module_names
                and callable(vars(module).get(node.attr))
            ):
                return "attribute", owner, node.attr
        return None

    def known(self, node: ast.expr) -> object:
        """The value of a constant global, or else None."""
        return (recipe := self.fixed(node)) and made(recipe, self.function)

    def either(self, test: ast.expr, then: ast.expr, otherwise: ast.expr) -> Operand:
        result, yes, no, after = self.temporary(), Label(), Label(), Label()
        self.branch(test, yes, no)
        for label, side in (yes, then), (no, otherwise):
            self.start(label)
            self.move(self.value(side), result)
            self.jump(after)
        self.start(after)
        return result

    def unless_settled(self, result: Operand, is_and: bool, after: Label) -> None:
        on = Label()
        self.fork(*((on, after) if is_and else (after, on)), "if_true", result)
        self.start(on)

    def chain(self, left: Operand, ops: list[ast.cmpop], rights: list[ast.expr]) -> Operand:
        result, after = self.temporary(), Label()
        for op, part in zip(ops, rights, strict=True):
            right = self.value(part)
            if type(op) in ORDERS:
                self.do("compare", left, right, detail=ORDERS.index(type(op)), target=result)
            else:
                self.do("move", self.literal(False), target=result)
                self.compare(op, left, right, holds := Label(), after)
                self.start(holds)
                self.do("move", self.literal(True), target=result)
            if part is not rights[-1]:
                self.unless_settled(result, True, after)
            left = right
        self.start(after)
        return result

    def compare(self, op: ast.cmpop, a: Operand, b: Operand, yes: Label, no: Label) -> None:
        if type(op) in ORDERS:
            return self.fork(yes, no, "if_holds", a, b, detail=ORDERS.index(type(op)))
        labels = (yes, no) if isinstance(op, ast.Is | ast.In) else (no, yes)
        self.fork(*labels, "if_is" if isinstance(op, ast.Is | ast.IsNot) else "if_in", a, b)

    def branch(self, test: ast.expr, yes: Label, no: Label) -> None:
        with self.at(test):
            match test:
                case ast.Constant(value):
                    self.jump(yes if value else no)
                case ast.UnaryOp(ast.Not(), operand):
                    self.branch(operand, no, yes)
                case ast.BoolOp(op, [*parts, last]):
                    for part in parts:
                        on = Label()
                        self.branch(part, *((on, no) if isinstance(op, ast.And) else (yes, on)))
                        self.start(on)
                    self.branch(last, yes, no)
                case ast.IfExp(condition, then, otherwise):
                    self.branch(condition, *(labels := (Label(), Label())))
                    for label, side in zip(labels, (then, otherwise), strict=True):
                        self.start(label)
                        self.branch(side, yes, no)
                case ast.Compare(
                    ast.Call(callee, [x], []), [ast.Is() | ast.IsNot() as op], [kind]
                ) if self.known(callee) is type and self.fixed(kind) and type(x) is not ast.Starred:
                    labels = (yes, no) if isinstance(op, ast.Is) else (no, yes)
                    self.fork(*labels, "if_class", self.value(x), self.value(kind))
                case ast.Compare(first, ops, rights):
                    left = self.value(first)
                    for order, part in zip(ops, rights, strict=True):
                        self.compare(order, left, left := self.value(part), on := Label(), no)
                        self.start(on)
                    self.jump(yes)
                case _:
                    self.fork(yes, no, "if_true", self.value(test))

    def list_of(self, items: Sequence[ast.expr]) -> Operand:
        if len(items) <= LONGEST_DISPLAY and ast.Starred not in map(type, items):
            return self.result("list", *map(self.value, items))
        if all(isinstance(item, ast.Constant) for item in items):
            return self.standard("builtins", "list", self.tuple_of(items))
        result, kept = self.result("list"), self.temporaries
        for item in items:
            if isinstance(item, ast.Starred):
                self.extend(result, item.value)
            else:
                self.do("append", result, self.value(item))
            self.temporaries = kept
        return result

    def extend(self, result: Operand, node: ast.expr) -> None:
        self.do("extend", result, self.value(node))

    def tuple_of(self, items: Sequence[ast.expr]) -> Operand:
        literals = tuple(item.value for item in items if isinstance(item, ast.Constant))
        if len(literals) == len(items):
            return self.literal(literals)
        match items:
            case [ast.Starred(source)]:
                return self.standard("builtins", "tuple", self.value(source))
            case [*first, ast.Starred() as last]:
                parts = self.tuple_of(first), self.tuple_of([last])
                return self.result("arithmetic", *parts, detail=cpython.ADD)
        if len(items) <= LONGEST_DISPLAY and ast.Starred not in map(type, items):
            return self.result("tuple", *map(self.value, items))
        return self.standard("builtins", "tuple", self.list_of(items))

    def dictionary(self, keys: list[ast.expr], values: list[ast.expr]) -> Operand:
        names = [k.value for k in keys if isinstance(k, ast.Constant) and type(k.value) is str]
        if keys and len(set(names)) == len(keys):
            like = self.constant("record", tuple(names))
            return self.result("record", like, *map(self.value, values))
        parts = [part for pair in zip(keys, values, strict=True) for part in pair]
        return self.result("dict", *map(self.value, parts))
