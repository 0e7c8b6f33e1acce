"""Machine code evaluates expressions as CPython does, whatever the operands."""

from itertools import product
from random import Random

import pytest
from twins import NUMBERS, OTHERS, SMALL_NUMBERS, VALUES, check

pytestmark = [pytest.mark.usefixtures("engine"), pytest.mark.filterwarnings("ignore:Bitwise")]

HEADER = """
import math
from math import cos, exp, floor, log, log1p, sqrt
KINDS = frozenset({float, str, Slots})
"""
OF_ONE = """
-a | +a | ~a | not a | bool(a) | len(a) | type(a) | callable(a) | float(a) | int(a) | abs(a)
tuple(a) | list(a) | floor(a) | log(a) | exp(a) | sqrt(a) | cos(a) | math.log(a) | id(a) == id(a)
a + 1 | a - 1 | 1 - a | a + 0.5 | a * 2.0 + 1 | -a * 0.0 | 1 / a | a / 0 | a // 1.0 | a % 2.0
a + 1073741823 + 1 | len(a) - 1 | 1 if a + 1 > 2 else 0 | 1 if a == 0 else 0 | a < 1.0 | a == None
a[0] | a[-1] | a[3] | a[True] | a["x"] | a[1:] | a[:-1] | a[::-1] | a[2][0] | a[1, 300] | a[9:1]
a.x | a.y.x | a.unset | a.constant | a.y.y[0] | a.x + a.y.x | a.y.x + 1 | 1 if a.x else 0
type(a.y) | getattr(a, "x", 5) | a.get("x") | a.get("z", 1) | a.pop() | a.is_integer()
log1p(a) | a.isascii() | {id(a): 1}.get(id(a)) | a == b'xy' | [a] + [a, 1]
type(a) in KINDS | isinstance(a, float) | isinstance(a, (list, Slots)) | a in (1, "x", None)
[*a] | (0, *a, a) | note([*a, *a]) | max(*a) | max(0, *a) | Slots(*a) | Slots(a, y=a) | a()
[[x] for x in a if x] | [(i, x) for i, x in enumerate(a)] | [y for x in a for y in x]
[a for a in a] | {"x": a, "y": [a]} | {a: 1, "x": 2} | {"x": 1, "x": a} | {} | [1, 2.5, "x"]
f"{a!r:>4}" | sum(x for x in a) | {repr(x): a for x in a} | (lambda x=a: (x, a))() | missing
"""
OF_TWO = """
a + b | a - b | a / b | a % b | a // b | a & b | a ^ b | a - b * 2.0 + 1 | a + b - 1
a < b | a <= b | a == b | a != b | a > b | a >= b | a in b | a not in b | a is not b or b is None
1 if a < b else 0 | 1 if a == b else 0 | 1 if a != b else 0 | 1 if a - b >= 0 else 0
0 <= a < b | 1 if 0 <= a < b else 0 | a and b | a or b | not (a and b) | (c := a) if b else c
a[b] | a[b:] | a[:b] | a.get(b) | a.get(b, a) | a.append(b) | a.index(b) | a.pop(b) | a(b)
(a, b) == (b, a) | [a].index(b) | (a, 1) in [(b, 1)] | {a: 1}.get(b) | isinstance(a, type(b))
[(x, y) for x, y in zip(a, b)]
"""
PAIRS = [*product(NUMBERS, NUMBERS), *product(OTHERS, OTHERS)]
PAIRS += Random(1).sample([*product(NUMBERS, OTHERS), *product(OTHERS, NUMBERS)], 300)


def choosing(line, parameters):
    """One function for all the expressions of a line, since each takes LLVM some time to start."""
    expressions = line.split(" | ")
    branches = [f"    if which == {i}: return {text}\n" for i, text in enumerate(expressions)]
    source = f"{HEADER}def f(which, {parameters}):\n{''.join(branches)}"
    return source, [lambda i=i: i for i in range(len(expressions))]


@pytest.mark.parametrize("line", OF_ONE.strip().splitlines())
def test_of_one_operand(line):
    source, choices = choosing(line, "a")
    check(source, [*product(choices, VALUES)])


@pytest.mark.parametrize("line", OF_TWO.strip().splitlines())
def test_of_two_operands(line):
    source, choices = choosing(line, "a, b")
    check(source, [(choice, *pair) for choice in choices for pair in PAIRS])


def test_operators_whose_results_grow():
    source, choices = choosing("a * b | a ** b | a << b | a >> b | a|b | a @ b", "a, b")
    check(source, [*product(choices, SMALL_NUMBERS, SMALL_NUMBERS + OTHERS[:8])])
    check("def f(a, b): return a * b", [*product(NUMBERS, NUMBERS)])


def test_a_long_display():
    items = ", ".join(["a", "[b]", "a.x"] * 7)
    check(f"def f(a, b): return [{items}], ({items}), note(max({items}))", PAIRS[-400:])
