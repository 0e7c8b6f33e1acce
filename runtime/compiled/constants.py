"""The table of objects that a function's machine code uses.

The code holds no address. Each entry is described by a recipe, such as `("global", ROOT, "log")`,
so that code which one process has stored can be given the objects of another.
"""

import ctypes
import operator
import sys
from collections.abc import Callable
from types import CellType, FunctionType
from typing import Any

from pywebppl.runtime.compiled.support import cpython
from pywebppl.runtime.compiled.watch import LINKAGE

Recipe = tuple[Any, ...]
ROOT: Recipe = ("root",)  # the function that is being compiled


def made(recipe: Recipe, root: FunctionType) -> Any:
    match recipe:
        case "literal", value:
            return sys.intern(value) if type(value) is str else value
        case "global", owner, name:
            function = made(owner, root)
            names = function.__globals__
            if LINKAGE in names:
                return names[LINKAGE].fixed[name]
            return names[name] if name in names else function.__builtins__[name]
        case "attribute", owner, name:
            return getattr(made(owner, root), name)
        case "operator", name:
            return getattr(operator, name)
        case "member", classes, position:
            return sorted(made(classes, root), key=str)[position]
        case "nested", owner, position:
            function = made(owner, root)
            code = function.__code__.co_consts[position]
            cells = tuple(CellType() for _ in code.co_freevars)
            return FunctionType(code, function.__globals__, None, None, cells)
        case "apart", owner, code:
            return FunctionType(code, made(owner, root).__globals__)
        case "record", keys:
            return {sys.intern(key): [] for key in keys}
    assert recipe == ROOT
    return root


class Table:
    """The addresses for some recipes. It keeps their objects alive.

    routing: gives the address of a function's `layout.Routing`.
    adopt: makes the interpreter look for a function's machine code.
    """

    def __init__(
        self,
        recipes: list[Recipe],
        root: FunctionType,
        routing: Callable[[FunctionType], int],
        adopt: Callable[[FunctionType], None],
    ) -> None:
        self.objects: list[object] = []
        self.words = (ctypes.c_int64 * len(recipes))()
        for i, recipe in enumerate(recipes):
            if recipe[0] == "name":
                self.words[i] = cpython.name(recipe[1]).address
                continue
            self.objects.append(
                value := made(recipe[1] if recipe[0] == "routing" else recipe, root)
            )
            self.words[i] = routing(value) if recipe[0] == "routing" else id(value)
            if recipe[0] == "nested":
                adopt(value)
