"""Emits loops, and the jumps out of them.

Each `Breakable` is one Python loop. Python's `break` leaves only the innermost, so a jump further
out sets a flag, which is tested after each loop on the way.
"""

import ast
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from pywebppl.transpiler.emit.direct import Block
from pywebppl.transpiler.emit.nodes import STORE, Nodes
from pywebppl.transpiler.javascript.forms import Breakable, ForEach, Jump, Loop

if TYPE_CHECKING:
    from pywebppl.transpiler.javascript.emit import Imperative


@dataclass
class _Open:
    """A loop whose body is being emitted, and by their flags the jumps that pass out through it."""

    statement: Breakable
    passing: dict[str, Jump] = field(default_factory=dict)


class Loops:
    def __init__(self, emitter: "Imperative") -> None:
        self.emitter = emitter
        self.open: list[_Open] = []

    def emit(self, nodes: Nodes, statement: Breakable) -> None:
        emitter = self.emitter
        self.open.append(_Open(statement))
        loop: ast.stmt
        if isinstance(statement, ForEach):
            item = ast.Name(statement.item.python, STORE, **nodes.at)
            items = emitter.value(statement.items)
            loop = ast.For(item, items, emitter.block(statement.body), [], **nodes.at)
        elif isinstance(statement, Loop):
            left = emitter.module.temporary("turns")
            emitter.out.append(nodes.assign(left, emitter.runtime(nodes, "most_turns")))
            fewer = ast.BinOp(nodes.name(left), ast.Sub(), nodes.const(1.0), **nodes.at)
            goes_on = nodes.named(left, fewer), emitter.runtime(nodes, "refuse_long_loop")
            body = self.iteration(nodes, statement)
            loop = ast.While(nodes.logic(False, *goes_on), body, [], **nodes.at)
        else:
            once = [*emitter.block(statement.body), ast.Break(**nodes.at)]
            loop = ast.While(nodes.const(True), once, [], **nodes.at)
        passing = self.open.pop().passing
        emitter.out += [nodes.assign(flag, nodes.const(False)) for flag in passing]
        emitter.out.append(loop)
        for flag, jump in passing.items():
            onward = emitter.apart(lambda: self.jump(nodes, jump))  # noqa: B023
            emitter.out.append(nodes.branch(nodes.name(flag), onward, []))

    def iteration(self, nodes: Nodes, loop: Loop) -> Block:
        emitter = self.emitter

        def leave_unless_test_holds() -> None:
            fails = nodes.negate(emitter.test(loop.test))
            emitter.out.append(nodes.branch(fails, [ast.Break(**nodes.at)], []))

        test = emitter.apart(leave_unless_test_holds)
        body, update = emitter.block(loop.body), emitter.block(loop.update)
        before, after = (test, update) if loop.tests_first else ([], test)
        if not (loop.is_continued and after):
            return before + body + after
        # Python's `continue` goes to the top, so what ends one iteration must begin the next.
        started = emitter.module.temporary("started")
        emitter.out.append(nodes.assign(started, nodes.const(False)))
        start = nodes.branch(nodes.name(started), after, [nodes.assign(started, nodes.const(True))])
        return [start, *before, *body]

    def jump(self, nodes: Nodes, jump: Jump) -> None:
        innermost, out = self.open[-1], self.emitter.out
        if innermost.statement is jump.target:
            out.append(ast.Continue(**nodes.at) if jump.continues else ast.Break(**nodes.at))
            return
        flag = self.emitter.module.temporary("jumps")
        innermost.passing[flag] = jump
        out += [nodes.assign(flag, nodes.const(True)), ast.Break(**nodes.at)]
