"""Translates a function's instructions for LLVM, for just the cases that its profile has seen.

It follows the instructions with what is known of each value. A call of a known function is followed
too, and a number, tuple, closure or instance is not made until something else may see it. Each
assumption gets a guard, which leaves the rest of the call to `support/machine.py` if it fails.

Each file's class adds to the one before: `emitting`, `references`, `exits`, `joins`, `steps`,
`loops`, `numbers`, `objects`, `items`, `calls`, `function`.
"""

from typing import NamedTuple

from pywebppl.runtime.compiled.linking import Table
from pywebppl.runtime.compiled.listings import Listing


class Specialised(NamedTuple):
    """LLVM's text for `function`, what its `python.table` must hold, and the profiles it is for.

    lines: of the text. cost: how many of its values a call computes, on average.
    """

    text: str
    table: Table
    outlines: dict[Listing, int]
    lines: int = 0
    cost: float = 0.0
