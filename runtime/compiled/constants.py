"""The objects that a function's instructions use.

Each is described by a recipe, such as `("global", "log")`, so that what one process has stored
can be given the objects of another.
"""

import builtins
import sys
from types import CellType, CodeType, FunctionType
from typing import Any

from pywebppl.runtime.compiled.support import cpython
from pywebppl.runtime.compiled.watch import LINKAGE
from pywebppl.runtime.frames import UNBOUND

Recipe = tuple[Any, ...]


def blank(code: CodeType, beside: FunctionType) -> FunctionType:
    """A function that has captured nothing."""
    cells = tuple([CellType() for _ in code.co_freevars])
    return FunctionType(code, beside.__globals__, None, None, cells)


def made(recipe: Recipe, root: FunctionType) -> Any:
    match recipe:
        case "literal", int(value) if type(value) is int:  # a key is found soonest by identity
            own = [x for x in root.__code__.co_consts if type(x) is int and x == value]
            return own[0] if own else value
        case "literal", value:
            return sys.intern(value) if type(value) is str else value
        case "global", name:
            names = root.__globals__
            if LINKAGE in names:
                return (names if name in names[LINKAGE].settled else names[LINKAGE].fixed)[name]
            return names[name] if name in names else vars(builtins)[name]
        case "attribute", owner, name:
            return getattr(made(owner, root), name)
        case "standard", module, name:
            return getattr(sys.modules[module], name)
        case "nested", position:
            return blank(root.__code__.co_consts[position], root)
        case "apart", code:
            return blank(code, root)
        case "record", keys:
            return {sys.intern(key): [] for key in keys}
    return {"unbound": UNBOUND, "unpack around": cpython.unpack_around}[recipe[0]]
