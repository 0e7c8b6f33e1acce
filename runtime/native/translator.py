"""Translates the plain numeric Python of `subset` to LLVM's text form."""

import ast
from collections.abc import Callable
from functools import cache
from itertools import takewhile
from types import CodeType
from typing import Any

from pywebppl.runtime.native import vector_math
from pywebppl.runtime.native.kinds import BLOCK, Signature, signature_of, spelt
from pywebppl.runtime.native.statements import Function
from pywebppl.runtime.native.syntax import parse

# SplitMix64 (Steele, Lea and Flood, 2014), of which the top 53 bits make a float.
_PREAMBLE = """
define internal double @uniform(ptr %state) {
  %last = load i64, ptr %state
  %a = add i64 %last, u0x9E3779B97F4A7C15
  store i64 %a, ptr %state
  %a1 = lshr i64 %a, 30
  %a2 = xor i64 %a, %a1
  %b = mul i64 %a2, u0xBF58476D1CE4E5B9
  %b1 = lshr i64 %b, 27
  %b2 = xor i64 %b, %b1
  %c = mul i64 %b2, u0x94D049BB133111EB
  %c1 = lshr i64 %c, 31
  %c2 = xor i64 %c, %c1
  %top = lshr i64 %c2, 11
  %whole = sitofp i64 %top to double
  %result = fmul double %whole, 0x3CA0000000000000
  ret double %result
}
!0 = distinct !{}
!1 = distinct !{!1, !2}
!2 = !{!"llvm.loop.parallel_accesses", !0}"""


@cache
def _lines_of(file: str) -> list[str]:
    with open(file, encoding="utf-8") as source:
        return source.readlines()


def _definition(code: CodeType) -> ast.FunctionDef:
    """Parses only the function's own lines, which end where the indentation does."""
    first, *rest = _lines_of(code.co_filename)[code.co_firstlineno - 1 :]
    margin = first[: len(first) - len(first.lstrip())]
    body = takewhile(lambda line: line.startswith((margin + " ", margin + ")", "\n")), rest)
    text = "".join([line.removeprefix(margin) for line in (first, *body)])
    tree = parse("\n" * (code.co_firstlineno - 1) + text).body[0]
    assert isinstance(tree, ast.FunctionDef)
    return tree


class Translator:
    """Collects functions into one module after another. A later one may call into an earlier.

    pending: the text of each function of the next module. called: those that they call.
    """

    def __init__(self) -> None:
        self.signatures: dict[str, Signature] = {}
        self.pending: dict[str, str] = {}
        self.called: set[str] = set()

    def define(self, function: Callable[..., Any]) -> str:
        name = f"{function.__module__.rpartition('.')[2]}.{function.__qualname__}"
        is_inlined = function in vector_math.FUNCTIONS.values()  # so each module needs its own
        if name not in (self.pending if is_inlined else self.signatures):
            code = function.__code__
            signature = self.signatures[name] = signature_of(function)
            tree = _definition(code)
            translated = Function(self, code.co_filename, function.__globals__)
            self.pending[name] = translated.text(name, tree, signature, is_inlined)
        return name

    def define_block(self, name: str, text: str, names: dict[str, Any]) -> None:
        tree = parse(text).body[0]
        assert isinstance(tree, ast.FunctionDef)
        self.pending[name] = Function(self, name, names).text(name, tree, BLOCK, False)

    def take_text(self) -> str:
        if not self.pending:
            return ""
        parts = [_PREAMBLE, *self.pending.values()]
        for name in sorted(self.called - self.pending.keys()):
            result, parameters = self.signatures[name]
            parts.append(f"declare {result} @{name}({', '.join(map(spelt, parameters))})")
        self.pending, self.called = {}, set()
        return "\n".join(parts)
