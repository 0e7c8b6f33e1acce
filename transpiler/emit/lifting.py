"""How continuations get the variables that they capture, where cells will not do."""

import ast

from pywebppl.transpiler.emit.nodes import Nodes

MAX_DEPTH = 20


def capture_as_defaults(
    function: ast.FunctionDef, continuations: set[ast.stmt], late: set[str], nodes: Nodes
) -> None:
    """Python makes a function with defaults sooner than one with cells. Only a variable that is
    bound already, and for good, can be captured so: one in `late` is filled anew on each path."""

    def visit(block: list[ast.stmt], bound: set[str]) -> None:
        for statement in block:
            if isinstance(statement, ast.If):
                visit(statement.body, set(bound))
                visit(statement.orelse, set(bound))
            elif isinstance(statement, ast.Assign):
                bound |= _mentioned_in(statement.targets[0]) - late
            elif isinstance(statement, ast.FunctionDef):
                if statement in continuations:
                    captured = sorted(_mentioned_in(statement) & bound)
                    visit(statement.body, {statement.args.args[0].arg, *captured})
                    statement.args.args += nodes.parameters(captured).args
                    statement.args.defaults = list(map(nodes.name, captured))
                bound.add(statement.name)

    visit(function.body, {parameter.arg for parameter in function.args.args})


def lift_continuations(
    function: ast.FunctionDef, continuations: set[ast.stmt], nodes: Nodes
) -> None:
    """Keeps a long run of choices from nesting deeper than Python allows: each too deep
    continuation moves to the top of `function`, and is passed what it captured."""
    lifted: list[ast.stmt] = []

    def visit(block: list[ast.stmt], depth: int, local: frozenset[str]) -> None:
        for i, statement in enumerate(block):
            if isinstance(statement, ast.If):
                visit(statement.body, depth + 1, local)
                visit(statement.orelse, depth + 1, local)
            elif isinstance(statement, ast.FunctionDef) and statement in continuations:
                deep = depth >= MAX_DEPTH
                visit(statement.body, 1 if deep else depth + 1, local | _bound_in(statement))
                if deep:
                    block[i] = lift(statement, local)

    def lift(continuation: ast.FunctionDef, local: frozenset[str]) -> ast.stmt:
        captured, name = sorted(_mentioned_in(continuation) & local), continuation.name
        continuation.name = f"{name}_lifted"
        continuation.args.args[:0] = nodes.parameters(captured).args
        lifted.append(continuation)
        closure = nodes.call("partial", *map(nodes.name, [continuation.name, *captured]))
        return nodes.assign(name, closure)

    visit(function.body, 0, frozenset())
    function.body[:0] = lifted


def _mentioned_in(code: ast.AST) -> set[str]:
    return {node.id for node in ast.walk(code) if isinstance(node, ast.Name)}


def _bound_in(function: ast.FunctionDef) -> set[str]:
    names = {parameter.arg for parameter in function.args.args}
    pending: list[ast.AST] = list(function.body)
    while pending:
        node = pending.pop()
        if isinstance(node, ast.FunctionDef):
            names.add(node.name)
        elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            names.add(node.id)
        else:
            pending += ast.iter_child_nodes(node)
    return names
