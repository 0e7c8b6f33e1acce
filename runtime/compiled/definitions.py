"""Finds the syntax tree that a function's code was compiled from."""

import ast
from collections.abc import Iterator
from dis import get_instructions
from functools import lru_cache
from types import CodeType, FunctionType
from typing import NamedTuple

from pywebppl.runtime.compiled.watch import LINKAGE, SOURCE, Linkage
from pywebppl.runtime.native.syntax import parse

Definition = ast.FunctionDef | ast.Lambda
Comprehension = ast.ListComp | ast.SetComp | ast.DictComp | ast.GeneratorExp


class OutsideSubset(Exception):
    """A function uses Python that is not compiled. The message names the line."""


class Known(NamedTuple):
    """A module's definitions by their code, and the outer variables that they assign to."""

    definitions: dict[CodeType, Definition]
    changing: set[str]


def own_nodes(owner: ast.AST, in_expressions: bool = True) -> Iterator[ast.AST]:
    """What is evaluated in a scope: it includes the scopes inside, but not their bodies."""
    whole = (ast.ClassDef, ast.Name, ast.Constant) if in_expressions else (ast.ClassDef, ast.expr)
    body = getattr(owner, "body", [])
    pending: list[ast.AST] = body[::-1] if isinstance(body, list) else [body]
    while pending:
        yield (node := pending.pop())
        if isinstance(node, Definition):
            pending += node.args.defaults[::-1]
        elif not isinstance(node, whole):
            pending += [*ast.iter_child_nodes(node)][::-1]


def position_of_code(outer: CodeType, node: Definition | ast.ClassDef) -> int | None:
    """Where the code of a nested definition is, among the constants of the code around it."""
    name, constants = getattr(node, "name", "<lambda>"), enumerate(outer.co_consts)
    named = [i for i, code in constants if isinstance(code, CodeType) and code.co_name == name]
    if len(named) > 1 and isinstance(node, ast.Lambda):
        named = [i for i in named if outer.co_consts[i].co_firstlineno == node.lineno] or named
    if len(named) > 1:
        span = node.lineno, node.end_lineno, node.col_offset, node.end_col_offset
        loads = [step for step in get_instructions(outer) if step.opname == "LOAD_CONST"]
        named = [*{step.arg or 0 for step in loads if step.positions == span}.intersection(named)]
    return named[0] if len(named) == 1 else None


def _pairs(code: CodeType, tree: ast.AST) -> Iterator[tuple[CodeType, Definition]]:
    pending = [(code, tree)]
    while pending:
        code, tree = pending.pop()
        if isinstance(tree, Definition):
            yield code, tree
        inner = {constant.co_name for constant in code.co_consts if type(constant) is CodeType}
        for node in own_nodes(tree, "<lambda>" in inner) if inner else ():  # data may be large
            if isinstance(node, Definition | ast.ClassDef):
                if (position := position_of_code(code, node)) is not None:
                    pending.append((code.co_consts[position], node))


@lru_cache(64)
def in_module(file: str, text: str | None) -> Known:
    """Code is matched by equality, so a file that has changed since it was loaded finds none."""
    if text is None:
        with open(file, encoding="utf-8") as source:
            text = source.read()
    tree = parse(text)
    nodes = ast.walk(tree) if "global " in text or "nonlocal " in text else ()  # which is slow
    declarations = [node for node in nodes if isinstance(node, ast.Global | ast.Nonlocal)]
    definitions = dict(_pairs(compile(tree, file, "exec", dont_inherit=True), tree))
    return Known(definitions, {name for node in declarations for name in node.names})


def known_beside(function: FunctionType) -> Known:
    linkage: Linkage | None = function.__globals__.get(LINKAGE)
    if linkage is None:
        return in_module(function.__code__.co_filename, function.__globals__.get(SOURCE))
    while function.__code__ not in linkage.definitions and linkage.read < len(linkage.trees):
        read = linkage.read
        linkage.definitions.update(_pairs(*linkage.trees[read]))
        linkage.read = max(linkage.read, read + 1)
    return Known(linkage.definitions, set())


def definition_of(function: FunctionType) -> Definition:
    code = function.__code__
    if (found := known_beside(function).definitions.get(code)) is None:
        raise OutsideSubset(f"{code.co_filename}:{code.co_firstlineno}: its source is not known")
    return found
