"""Lowers what a loop runs over, assignment to its targets, and comprehensions."""

import ast
from collections.abc import Callable
from typing import TypeGuard, cast

from pywebppl.runtime.compiled.lowering.calls import Calls
from pywebppl.runtime.compiled.lowering.instructions import Label, Operand
from pywebppl.runtime.compiled.support.cpython import ADD, LESS

Parts = Operand | list["Parts"]
"""An item, or the parts of one from `zip` or `enumerate`, whose tuple need not be made."""
Source = Callable[[Operand, Label], Parts]
"""Gives the item of a numbered turn, or goes to the label if there is none."""


class Loops(Calls):
    def evaluated(self, node: ast.expr) -> Operand:
        match node:
            case ast.Call(callee, [items], []) if self.is_map(items):
                if self.known(callee) is list:
                    return self.list_of([ast.Starred(items)])
        if not isinstance(node, ast.ListComp | ast.SetComp | ast.DictComp):
            return super().evaluated(node)
        if isinstance(node, ast.SetComp):
            result = self.standard("builtins", "set")
        else:
            result = self.result("list" if isinstance(node, ast.ListComp) else "dict")
        outer = self.renamed

        def generate(clauses: list[ast.comprehension]) -> None:
            if not clauses:
                return self.add_to(result, node)
            clause = clauses[0]
            source = self.source(clause.iter, clause.target)
            names = [part.id for part in ast.walk(clause.target) if isinstance(part, ast.Name)]
            self.renamed = self.renamed | {name: self.temporary() for name in names}

            def turn(following: Label, _: Label) -> None:
                for test in clause.ifs:
                    self.branch(test, passed := Label(), following)
                    self.start(passed)
                generate(clauses[1:])

            self.repeat(source, clause.target, turn)

        generate(node.generators)
        self.renamed = outer
        return result

    def is_map(self, node: ast.expr) -> TypeGuard[ast.Call]:
        if not isinstance(node, ast.Call) or node.keywords or self.known(node.func) is not map:
            return False
        return len(node.args) > 1 and ast.Starred not in map(type, node.args)

    def extend(self, result: Operand, node: ast.expr) -> None:
        if not self.is_map(node):
            return super().extend(result, node)
        source, outer = self.source(node, None), self.renamed
        self.renamed = outer | {".item": (item := self.temporary())}
        self.repeat(source, ast.Name(".item"), lambda *_: self.do("append", result, item))
        self.renamed = outer

    def add_to(self, result: Operand, node: ast.ListComp | ast.SetComp | ast.DictComp) -> None:
        if isinstance(node, ast.DictComp):
            self.do("set_item", result, self.value(node.key), self.value(node.value))
        elif isinstance(node, ast.ListComp):
            self.do("append", result, self.value(node.elt))
        else:
            self.call_method(result, "add", [node.elt])

    def source(self, node: ast.expr, target: ast.expr | None) -> Source:
        return self.built_in(node, target) or self.iterated(self.value(node))

    def sources(self, nodes: list[ast.expr]) -> list[Source]:
        """Of the arguments of a call, all of which are evaluated before it iterates over any."""
        given = [self.built_in(node, None) or self.copied(self.value(node)) for node in nodes]
        return [x if callable(x) else self.iterated(x) for x in given]

    def built_in(self, node: ast.expr, target: ast.expr | None) -> Source | None:
        """For a call of `map`, `range`, `enumerate` or `zip`, whose result need not be made."""
        if self.is_map(node):
            return self.mapped(node.args[0], node.args[1:])
        if isinstance(node, ast.Call) and not node.keywords:
            function, args = self.known(node.func), node.args
            width = len(target.elts) if isinstance(target, ast.Tuple) else None
            is_spread = ast.Starred in map(type, [*args, *getattr(target, "elts", ())])
            if function is range and len(args) in (1, 2) and not is_spread:
                ends = [self.standard("operator", "index", x) for x in [*map(self.value, args)]]
                return self.counting(ends[:-1], ends[-1])
            if function is enumerate and (len(args), width) == (1, 2) and not is_spread:
                inner = self.source(args[0], None)
                return lambda turn, ended: [self.copied(turn), inner(turn, ended)]
            if function is zip and len(args) == width and not is_spread:
                sources = self.sources(args)
                return lambda turn, ended: [source(turn, ended) for source in sources]
        return None

    def iterated(self, items: Operand) -> Source:
        iterator = self.result("iterate", items)
        keys = self.result("count_keys", iterator)

        def following(turn: Operand, ended: Label) -> Parts:
            item = self.temporary()
            self.do("next", iterator, turn, keys, target=item, otherwise=ended)
            return item

        return following

    def mapped(self, callee: ast.expr, columns: list[ast.expr]) -> Source:
        function = self.copied(self.value(callee))
        sources = self.sources(columns)

        def following(turn: Operand, ended: Label) -> Parts:
            args = cast(list[Operand], [source(turn, ended) for source in sources])
            if self.known(callee) is type and len(args) == 1:
                return self.result("type", *args)
            return self.result("call", function, *args)

        return following

    def counting(self, low: list[Operand], high: Operand) -> Source:
        def following(turn: Operand, ended: Label) -> Parts:
            number = self.result("arithmetic" if low else "move", *low, turn, detail=ADD)
            self.do("if_holds", number, high, detail=LESS, otherwise=ended)
            return number

        return following

    def repeat(
        self,
        source: Source,
        target: ast.expr,
        body: Callable[[Label, Label], None],
        otherwise: Callable[[], None] = lambda: None,
    ) -> None:
        """`body` gets the labels of the next turn and of what follows the loop."""
        turn, top, ended, after = self.result("move", self.literal(0)), Label(), Label(), Label()
        self.start(top)
        self.do("loop", detail=ended)
        item = source(turn, ended)
        self.do("arithmetic", turn, self.literal(1), detail=ADD, target=turn)
        self.bind(target, item)
        body(top, after)
        self.jump(top)
        self.start(ended)
        otherwise()
        self.start(after)

    def bind(self, target: ast.expr, value: Parts) -> None:
        if isinstance(value, list):
            assert isinstance(target, ast.Tuple | ast.List)
            for part, item in zip(target.elts, value, strict=True):
                self.bind(part, item)
            return
        match target:
            case ast.Name(name):
                self.assign(name, value)
            case ast.Attribute(owner, name):
                self.do("set_attribute", self.value(owner), value, detail=name)
            case ast.Subscript(owner, key):
                self.do("set_item", self.value(owner), self.value(key), value)
            case ast.Tuple(parts) | ast.List(parts) if parts:
                if ast.Starred in (kinds := [*map(type, parts)]):
                    star = kinds.index(ast.Starred)
                    counts = self.literal(star), self.literal(len(parts) - star - 1)
                    whole = self.result("interpret", self.constant("unpack around"), value, *counts)
                else:
                    whole = self.result("unpack", value, detail=len(parts))
                for i, part in enumerate(parts):
                    item = self.result("item", whole, self.literal(i))
                    self.bind(part.value if isinstance(part, ast.Starred) else part, item)
            case _:
                raise self.outside(target)
