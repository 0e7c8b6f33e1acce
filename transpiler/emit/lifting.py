"""Keeps a long run of choices from nesting its continuations deeper than Python allows."""

import ast

from pywebppl.transpiler.emit.nodes import Nodes

MAX_DEPTH = 20


def lift_continuations(
    function: ast.FunctionDef, continuations: set[ast.stmt], nodes: Nodes
) -> None:
    """Moves each too deep continuation to the top of `function`, passing it what it captured."""
    if len(continuations) < MAX_DEPTH:
        return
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
        mentioned = {node.id for node in ast.walk(continuation) if isinstance(node, ast.Name)}
        captured, name = sorted(mentioned & local), continuation.name
        continuation.name = f"{name}_lifted"
        continuation.args.args[:0] = nodes.parameters(captured).args
        lifted.append(continuation)
        closure = nodes.call("partial", *map(nodes.name, [continuation.name, *captured]))
        return nodes.assign(name, closure)

    visit(function.body, 0, frozenset())
    function.body[:0] = lifted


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
