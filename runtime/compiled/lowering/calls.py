"""Lowers calls, and the making of functions."""

import ast
import sys
from types import CodeType, FunctionType

from pywebppl.runtime.compiled.definitions import Definition, position_of_code
from pywebppl.runtime.compiled.lowering.expressions import Expressions
from pywebppl.runtime.compiled.lowering.instructions import Operand
from pywebppl.runtime.native.syntax import parse

# Compiled code has no frame, and counts references in its own way.
_READS_FRAME = dir, eval, globals, locals, vars, sys.getrefcount
_EAGER = "all any dict frozenset join list max min next set sorted sum tuple".split()


def _is_kept_for_later(tree: ast.AST) -> bool:
    """Whether it may assign a variable, or read one after it has been evaluated."""
    nodes = list(ast.walk(tree))
    calls = [n for n in nodes if isinstance(n, ast.Call) and n.args]
    used_up = [
        n.args[0] for n in calls if getattr(n.func, "id", getattr(n.func, "attr", "")) in _EAGER
    ]
    lazy = ast.Lambda | ast.NamedExpr | ast.Yield | ast.YieldFrom | ast.Await
    return any(
        isinstance(n, lazy) or (type(n) is ast.GeneratorExp and n not in used_up) for n in nodes
    )


class Calls(Expressions):
    def evaluated(self, node: ast.expr) -> Operand:
        match node:
            case ast.Lambda():
                return self.nested(node)
            case ast.Call(ast.Name("super"), [], []):
                owner, first = self.variable("__class__"), self.variable(self.code.co_varnames[0])
                return self.result("call", self.variable("super"), owner, first)
            case ast.Call(_, [ast.GeneratorExp(), *_]):
                return self.other_value(node)
            case ast.Call(callee, args, []):
                return self.call(callee, args)
            case ast.Call(callee, args, keywords) if all(word.arg for word in keywords):
                if not any(isinstance(arg, ast.Starred) for arg in args):
                    given = [*map(self.value, [callee, *args, *[w.value for w in keywords]])]
                    names = self.literal(tuple(word.arg for word in keywords))
                    return self.result("call_with_keywords", *given, names)
        return super().evaluated(node)

    def call(self, callee: ast.expr, args: list[ast.expr]) -> Operand:
        function = self.known(callee)
        if any(function is x for x in _READS_FRAME) and not (function is vars and args):
            raise self.outside(callee)
        if ast.Starred in map(type, args):
            first = list(map(type, args)).index(ast.Starred)
            given = [*map(self.value, [callee, *args[:first]]), self.tuple_of(args[first:])]
            return self.result("call_with_rest", *given)
        match callee, args:
            case _, [arg] if function is type:
                return self.result("type", self.value(arg))
            case _, [arg, ast.Constant(str() as name), default] if function is getattr:
                if name not in dir(FunctionType):
                    given = [self.value(arg), self.value(default)]
                    return self.result("attribute_or", *given, detail=name)
            case ast.Attribute(owner, name), _ if not self.fixed(callee):
                return self.call_method(self.value(owner), name, args)
        return self.result("call", *map(self.value, [callee, *args]))

    def call_method(self, target: Operand, name: str, args: list[ast.expr]) -> Operand:
        """No bound method is made: "method" gives `UNBOUND` in its place."""
        if name == "get" and len(args) == 1 and isinstance(args[0], ast.Constant):
            found = self.constant("unbound")  # nothing can happen before it is looked up
        else:
            found = self.result("method", target, detail=name)
        op = "get" if name == "get" and len(args) in (1, 2) else "call_method"
        return self.result(op, found, target, *map(self.value, args), detail=name)

    def nested(self, node: Definition) -> Operand:
        """A function with the very code that the interpreter would give it."""
        position = position_of_code(self.code, node)
        if (
            position is None
            or self.renamed
            or node.args.kwonlyargs
            or (isinstance(node, ast.FunctionDef) and node.decorator_list)
        ):
            raise self.outside(node)
        defaults = self.tuple_of(node.args.defaults) if node.args.defaults else self.literal(None)
        cells = [self.cell(name) for name in self.code.co_consts[position].co_freevars]
        closure = self.result("tuple", *cells) if cells else self.literal(None)
        return self.result("function", self.constant("nested", position), defaults, closure)

    def other_value(self, node: ast.expr) -> Operand:
        return self.apart([ast.copy_location(ast.Return(node), node)])

    def apart(self, body: list[ast.stmt]) -> Operand:
        """Has the interpreter run some rare statements, as a function of their variables."""
        nodes = [node for statement in body for node in ast.walk(statement)]
        mentioned = {node.id for node in nodes if isinstance(node, ast.Name)}
        if self.is_model or "super" in mentioned or any(map(_is_kept_for_later, body)):
            raise self.outside(body[0])
        names = sorted(filter(self.is_local, mentioned))
        outer = parse(f"def {self.code.co_name.strip('<>')}_({', '.join(names)}): pass")
        assert isinstance(outer.body[0], ast.FunctionDef)
        outer.body[0].body = body
        constants = compile(
            ast.fix_missing_locations(outer), self.code.co_filename, "exec"
        ).co_consts
        code = next(constant for constant in constants if isinstance(constant, CodeType))
        given = [self.value_if_any(name) for name in names]
        return self.result("interpret", self.constant("apart", code), *given)

    def value_if_any(self, name: str) -> Operand:
        if name in self.renamed:
            return self.renamed[name]
        is_shared = self.is_shared(name)
        place = self.cell(name) if is_shared else self.registers[name]
        return self.result("or_none", place, detail=int(is_shared))
