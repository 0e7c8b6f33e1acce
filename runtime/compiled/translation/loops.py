"""Translates what a loop runs over, assignment to its targets, and comprehensions."""

import ast
from collections.abc import Callable
from typing import Any

from pywebppl.runtime.compiled.support import attributes, calling, making, sequences, tables
from pywebppl.runtime.compiled.support.layout import Object
from pywebppl.runtime.compiled.translation.calls import Calls
from pywebppl.runtime.compiled.translation.instructions import NULL, OBJECT, Value
from pywebppl.runtime.native.kinds import INT

Parts = Value | list["Parts"]
"""An item, or the parts of one from `zip` or `enumerate`, whose tuple need not be made."""
Source = Callable[[str, Callable[[str], None]], Parts]
"""Gives the item of a numbered turn. It is handed what ends the loop if a flag is true."""

_EMPTY: dict[type, tuple[Any, ...]] = {
    ast.ListComp: (making.blank_list, making.USUAL_ROOM),
    ast.SetComp: (tables.new_set,),
    ast.DictComp: (tables.new_dict, NULL, 0),
}


class Loops(Calls):
    def evaluated(self, node: ast.expr) -> Value:
        if not isinstance(node, ast.ListComp | ast.SetComp | ast.DictComp):
            return super().evaluated(node)
        made, outer = self.attempt(*_EMPTY[type(node)]), self.renamed

        def generate(clauses: list[ast.comprehension]) -> None:
            if not clauses:
                return self.add_to(made, node)
            clause, kept = clauses[0], len(self.owned)
            source = self.source(clause.iter, clause.target)
            names = [part.id for part in ast.walk(clause.target) if isinstance(part, ast.Name)]
            self.renamed = self.renamed | {name: f".{self.fresh()}" for name in names}
            for name in names:
                self.slot(self.renamed[name])

            def turn(following: str, _: str) -> None:
                for test in clause.ifs:
                    self.branch(test, passed := self.fresh(), following)
                    self.start(passed)
                generate(clauses[1:])

            self.repeat(source, clause.target, kept, turn)

        generate(node.generators)
        self.renamed = outer
        return made

    def add_to(self, made: Value, node: ast.ListComp | ast.SetComp | ast.DictComp) -> None:
        if isinstance(node, ast.DictComp):
            self.attempt(
                sequences.set_item, made.text, self.value(node.key), self.value(node.value)
            )
        else:
            how = sequences.append if isinstance(node, ast.ListComp) else tables.add_to_set
            self.attempt(how, made.text, self.value(node.elt))

    def source(self, node: ast.expr, target: ast.expr | None) -> Source:
        """Starts on an iterable. What it needs for that is owned until the loop ends."""
        if isinstance(node, ast.Name) and node.id == self.rest:

            def argument(turn: str, end_if: Callable[[str], None]) -> Parts:
                end_if(self.emit(f"icmp sge i64 {turn}, %more"))
                return Value(OBJECT, self.load(self.element("%rest", turn)))

            return argument
        if isinstance(node, ast.Call) and not node.keywords and (recipe := self.fixed(node.func)):
            function, args = self.module.made(recipe), node.args
            width = len(target.elts) if isinstance(target, ast.Tuple) else None
            is_spread = ast.Starred in map(type, [*args, *getattr(target, "elts", ())])
            if function is range and len(args) in (1, 2) and not is_spread:
                low = self.integer(args[0], "false") if args[1:] else "0"
                return self.counting(low, self.integer(args[-1], "true"))
            if function is enumerate and (len(args), width) == (1, 2) and not is_spread:
                inner = self.source(args[0], None)
                return lambda turn, end_if: [Value(INT, turn), inner(turn, end_if)]
            if function is zip and len(args) == width and not is_spread:
                sources = [self.source(arg, None) for arg in args]
                return lambda turn, end_if: [source(turn, end_if) for source in sources]
        iterator = self.attempt(sequences.iterate, self.value(node))

        def following(turn: str, end_if: Callable[[str], None]) -> Parts:
            self.mark()
            text = self.support(sequences.next_item, iterator.text, turn)
            end_if(self.emit(f"icmp eq ptr {text}, {self.symbol('UNBOUND')}"))
            return self.received(text)

        return following

    def integer(self, node: ast.expr, is_end: str) -> str:
        if (value := self.value(node)).kind == INT:
            return value.text
        self.attempt(sequences.as_index, value, place := self.new_place(INT), is_end)
        return self.load(place, INT)

    def counting(self, low: str, high: str) -> Source:
        def following(turn: str, end_if: Callable[[str], None]) -> Parts:
            number = self.emit(f"add i64 {low}, {turn}")
            end_if(self.emit(f"icmp sge i64 {number}, {high}"))
            return Value(INT, number)

        return following

    def repeat(
        self,
        source: Source,
        target: ast.expr,
        kept: int,
        body: Callable[[str, str], None],
        otherwise: Callable[[], None] = lambda: None,
    ) -> None:
        """`body` gets the labels of the next turn and of what follows, which owns only `kept`."""
        counter, top, ended, after = self.new_place(INT), self.fresh(), self.fresh(), self.fresh()

        def end_if(flag: str) -> None:
            self.fork(flag, yes := self.fresh(), no := self.fresh())
            self.start(yes)
            self.jump(ended, kept)
            self.start(no)

        self.store(counter, "0", INT)
        self.start(top)
        self.loops_around += 1
        self.attempt(calling.tick, "%thread")
        turn = self.load(counter, INT)
        self.store(counter, self.emit(f"add i64 {turn}, 1"), INT)
        self.bind(target, source(turn, end_if))
        body(top, after)
        self.jump(top)
        self.loops_around -= 1
        del self.owned[kept:]
        self.start(ended)
        otherwise()
        self.start(after)

    def bind(self, target: ast.expr, value: Parts) -> None:
        """Assigns, and uses the value up."""
        if isinstance(value, list):
            assert isinstance(target, ast.Tuple | ast.List)
            for part, item in zip(target.elts, value, strict=True):
                self.bind(part, item)
            return
        match target:
            case ast.Name("_") if "_" not in self.read | self.cells and not self.is_model:
                self.drop(value)
            case ast.Name(name):
                self.assign(name, value)
            case ast.Attribute(owner, name):
                self.attempt(attributes.set_attribute, self.value(owner), self.name(name), value)
            case ast.Subscript(owner, key):
                self.attempt(sequences.set_item, self.value(owner), self.value(key), value)
            case ast.Tuple(parts) | ast.List(parts) if parts and ast.Starred not in map(
                type, parts
            ):
                items = self.attempt(sequences.unpacked, value, len(parts))
                first = self.field(items.text, Object.tuple_items)
                texts = [self.load(self.element(first, i)) for i in range(len(parts))]
                self.support(making.break_up, self.given_away(items), len(parts))
                self.owned += texts
                self.bind(target, [Value(OBJECT, text) for text in texts])
            case ast.Tuple(parts) | ast.List(parts) if parts:
                star = list(map(type, parts)).index(ast.Starred)
                counts = self.literal(star), self.literal(len(parts) - star - 1)
                given = [self.boxed(part) for part in (value, *counts)]
                spread = self.invoke(
                    calling.interpret, Value(OBJECT, self.symbol("UNPACK_AROUND")), given
                )
                self.bind(
                    ast.Tuple(
                        [getattr(x, "value", x) if i == star else x for i, x in enumerate(parts)]
                    ),
                    spread,
                )
            case _:
                raise self.outside(target)
