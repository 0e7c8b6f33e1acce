"""Python functions made at random, from what is compiled. Each ends, and makes nothing large."""

import re
from random import Random
from textwrap import indent

NAMES = "a", "b", "x", "y", "z"
CONSTANTS = "0", "1", "2", "-1", "300", "0.0", "1.0", "2.5", "None", "True", "'x'", "()"
# E is an expression, S a small one, N a variable and B a block.
SMALL = """
N | N | N | N | C | C | p.x | p.y | p.y.x | N.x | xs[0] | xs[-1] | len(xs) | S + S | S - S | S / S
S * 2.0 | -S | p.x + 1.0 | p.y + 1 | n + 1 | n | r | r * r | r + p.x
"""
EXPRESSIONS = """
S | S | S | E + E | E - E | E % 3 | not E | E and E | E or E | E if E else E | E < E | E == E
S < S | S == S | S >= 1 | S < S <= E | S is None | E in [E, E] | E not in xs | type(S) is float
[E, E] | (E, E) | [*xs, E][:3] | {'x': E, 'y': E} | {E: E}.get(E) | E[E] | E[1:] | N.get('x')
note(E) | Slots(E, E) | Mortal() | small(E) | small(E, E) | (lambda: S)() | (lambda q=E: [q, N])()
(N := E) | [(i, S) for i in (S, S) if S] | isinstance(E, float) | abs(E) | max(*[E, E])
"""
STATEMENTS = """
N = E | N = E | N = S | N = N = E | N, N = E, E | N, N = E | N -= S | p.x = E | p.x = S | p.y = S
p.x += 0.5 | p.y += 1 | n += 1 | r = r * 0.5 + S | r += 1.0 | xs.append(E) | xs.pop() | xs[E] = E
xs[0] -= S | note(E) | note([n, r, p]) | kept.append((n, r, p.x, p.y))
"""
BLOCKS = """
if E: B | if E: B else: B | if S < S: B elif E: B | for N in [E, E]: L | for N in xs[:2]: L else: B
for i, N in enumerate((E, E)): L | for N, N in zip(range(2), [E, E]): L
try: B except (TypeError, AttributeError): B | try: B except Exception as error: B else: B
try: B finally: B | try: B except LookupError: B finally: B
"""
START = """
def small(u, v=1.5):
    return [u] if v is None else u - v
def f(a, b):
    x, y, n, r, kept = 0.5 + len([a]), [b], 255 + len([a]), 1.5, []
    p, xs = Slots(x + 1.0, n + 300), [r + 1.0, a, 2]
"""
END = "    return a, b, x, y, n, r, p, xs, kept\n"


def _choices(rules):
    return rules.strip().replace("\n", " | ").split(" | ")


class Generator:
    def __init__(self, seed):
        self.random = Random(seed)

    def filled(self, rule, depth):
        def part(letter):
            if letter == "N":
                return self.random.choice(NAMES)
            if letter == "C":
                return f"({self.random.choice(CONSTANTS)})"
            rules = _choices(SMALL if letter == "S" or depth <= 1 else EXPRESSIONS)
            return (
                f"({self.filled(self.random.choice(rules if depth > 0 else rules[:8]), depth - 1)})"
            )

        return re.sub(r"\b[NCSE]\b", lambda match: part(match[0]), rule)

    def block(self, depth, in_loop):
        lines = [
            line for _ in range(self.random.randint(1, 2)) for line in self.one(depth, in_loop)
        ]
        if self.random.random() < 0.25:
            ways_out = ["return E", "raise KeyError(n)"] + ["break", "continue"] * 2 * in_loop
            lines.append(self.filled(self.random.choice(ways_out), 1))
        return [f"    {line}" for line in lines]

    def one(self, depth, in_loop):
        if depth <= 0 or self.random.random() < 0.5:
            return [self.filled(self.random.choice(_choices(STATEMENTS)), 2)]
        clauses = re.findall(r"(\S.*?:) ([BL])\b", self.random.choice(_choices(BLOCKS)))
        return [
            line
            for header, kind in clauses
            for line in [self.filled(header, 2), *self.block(depth - 1, in_loop or kind == "L")]
        ]


def generated(seed, statements=4):
    """Most statements fail on most operands, so the function goes on after each."""
    generator, lines = Generator(seed), []
    for _ in range(statements):
        lines += ["try:", *[f"    {line}" for line in generator.one(2, False)]]
        lines += ["except (TypeError, AttributeError, NameError):", "    note('failed')"]
    return START + "".join(f"    {line}\n" for line in ["if b: z = [a]", *lines]) + END


# These seldom fail, so that long stretches are specialised. F is a number and V a variable for one,
# I is an integer, T a test, O a `Point`, U a tuple, G a function of one value, and A any value.
# The rules before `||` have no parts.
TYPED_RULES = {
    "V": "r | s | p.x | q.x | ys[0]",
    "N": "a | b | x | y",
    "F": """
r | s | p.x | q.x | ys[0] | ys[-1] | 0.5 | 2.0 | a | b | n || F + F | F - F | F * 0.5 | F / F | -F
F % 3.0 | F // 1.0 | float(I) | abs(F) | max(F, F) | min(F, 1.0) | (F if T else F) | O.x | O.twice
O.plus(F) | total(F, F) | total(*U) | U[0] | G(F) | checked(F) | scaled(F) | scaled(F, F)
exp(min(F, 1.0)) | log(F) | (r := F) | table.get(A, F) | table['k'] | h1(F, O) | h2(F) | h2(F, F, F)
h3(F, G) | opaque(F) | bump() | ys[I % 2] | Span(F, F).high | ys[I:][-1] | first(U, F)
retried(G, F) | shown(F, F) | descent(F, I % 3)
""",
    "I": """
n | 0 | 1 | -1 | 300 | len(xs) || I + I | I - 1 | I * I % 1000 | I // 2 | I & 7 | int(F) | floor(F)
len(U) | (I if T else I) | max(I, I) | T + 1 | (n := I) | ys.index(F) | len('text'[I:I])
""",
    "T": """
r < s | n % 2 | a | not b | x is None | True | False | turn % 2 | turn > 1 || F < F | F == F | I < I
I == F | T and T | T or T | not T | A is None | O is O | type(A) is float | type(A) in KINDS
isinstance(A, Point) | A | A == 'x' | callable(A) | bool(A) | F in U | (F < F) & (I > 0) | O.y is O
'k' in table | U
""",
    "O": """
p | q | Point() || Point(F) | Point(F, A) | Point(F, O) | Mirror(F, A) | (O if T else O)
O.moved(F) | same(O) | opaque(O) | (O, A)[0] | Point(*U[:1]) | (q := O)
""",
    "U": """
t | (r, s) | (n,) || (F, F) | (F,) | (*U[:2], F) | (F,) + (F, I) | gathered(F, F) | gathered(F)
gathered(F, *U[:2]) | (U if T else U) | tuple(U) | same(U) | opaque(U)
""",
    "G": """
same | scaled | g | opaque | abs | float || (lambda v: v + s) | (lambda v, w=F: v - w) | adder(F)
(G if T else G) | (lambda *vs: vs[0]) | O.plus | (lambda v: v + q.x)
""",
    "A": """
x | y | a | b | None | 'x' | p.y | q.y | xs[-1] | r | n || F | F | I | O | U | (F < F) | [A]
(A, A) | {'k': A} | Mortal() | (A if T else A) | (A or A) | (A and A) | same(A) | O.y
type(A) is int | [v + s for v in U] | attempt(G, A) | maybe(G, T, F) | maybe(None, T and 0, F)
getattr(G, 'tag', A) | 'téxt'[I % 4] | 'text'[I % 5] | xs[:I] | Span(A, A) | Span(A, A).low
""",
}
TYPED_STATEMENTS = """
V = F | V = F | V += F | n = I | n += 1 | N = A | x = A | y = A | x = y | x, y = y, x | p = O
q = O | p, q = q, p | p.y = A | q.y = O | O.y = A | O.x = F | t = U | r, s = U | r, s = F, F | g = G
ys[1] = F | xs.append(A) | x = xs.pop() | xs[0] = A | table['k'] = F | table[I] = F | note(A)
note(F) | checked(F) | kept.append(A) | kept.append(G(1.0)) | p.y = O.y = None
xs.clear() or xs.append(A) | opaque(G)
"""
TYPED_BLOCKS = """
if T: B | if T: B else: B | if T: B else: B | for N in U: L | for s in U: L else: B
for turn in range(3): L | for turn in range(I % 4): L | for x in (A, A, A): L
for turn, y in enumerate(xs[:3]): L | for r, x in zip(U, [A, A]): L
while (fuel := fuel - 1) > 0 and T: L | for q in (O, O): L | try: B except Stop: B
try: B except Stop: B else: B | try: B finally: B
try: B except (KeyError, ZeroDivisionError, ValueError): B | try: B except Exception as error: B
"""
LIBRARY = """
from math import exp, floor, log
from typing import NamedTuple
from pywebppl.runtime.errors import Signal
class Stop(Signal): pass
Span = NamedTuple('Span', [('low', object), ('high', object)])
class Point:
    __slots__ = ("x", "y")
    def __init__(self, x=1.5, y=None):
        self.x = x
        self.y = y
    def __repr__(self): return "Point" + repr((self.x, type(self.y).__name__))
    def __hash__(self): return 1
    def plus(self, other): return self.x + other
    def moved(self, by): return Point(self.x + by, self)
    @property
    def twice(self): return self.x * 2.0
class Mirror(Point):
    __slots__ = ()
    def plus(self, other): return other - self.x
KINDS = frozenset({float, Point, tuple})
opaque = eval("lambda value: value", {})
def same(value): return value
def scaled(value, by=0.5): return value * by
def gathered(*values): return values
def adder(first): return lambda second: first + second
def maybe(function, wanted, value): return function(value) if wanted else value
def total(*values):
    found = 0.0
    for value in values:
        found += value
    return found
def first(values, above):
    for value in values:
        if value > above:
            return value
    return above
def shown(*values):
    for value in values:
        if value > 1.0:
            note(values)
    return value
def descent(value, depth):
    def down(left): return value if left < 1 else down(left - 1) + 0.5
    return down(depth)
def retried(function, value):
    for shift in 0.0, 3.0:
        try:
            return checked(function(value + shift))
        except Stop:
            continue
    return value
def checked(value):
    if value < 0.0:
        raise Stop
    if value > 100.0:
        raise KeyError(value)
    return value
def attempt(function, value):
    try:
        return function(value)
    except TypeError:
        return None
"""
HEADS = {
    "h1(a, p)": "b, q, g = 1.0, Point(a, p), same",
    "h2(a, b=2.5, *more)": "p = q = Point(b, more); g = scaled",
    "h3(a, g)": "b, p, q = 3, Point(), Point(a)",
    "f(a, b)": "p, q, g = Point(0.5 + len([a]), b), Point(), same",
}
LOCALS = """r, s, n, x, y, t, turn, fuel = a * 1.0, 0.25, 255, None, b, (1.5, a), 0, 5
xs, ys, kept, table = [a, p], [s + 1.0, 2.0], [], {'k': 1.5}"""
COUNTER = """count = 0.5
def bump():
    nonlocal count
    count += 1.0
    return count"""


class Typed:
    """Makes one function. absent: the functions that it may not call."""

    def __init__(self, random, absent):
        self.random, self.absent = random, absent
        self.chosen = {}

    def choice(self, rules):
        """Each function has only some of the rules, so that those meet each other often."""
        if rules not in self.chosen:
            every = [x for x in _choices(rules) if not x.startswith(self.absent)]
            self.chosen[rules] = self.random.sample(every, 1 + len(every) // 2)
        return self.random.choice(self.chosen[rules])

    def filled(self, rule, depth):
        def part(match):
            leaves, _, others = TYPED_RULES[match[0]].partition(" || ")
            is_leaf = not others or depth <= 0 or self.random.random() < 0.35
            text = self.filled(self.choice(leaves if is_leaf else others), depth - 1)
            return f"({text})" if others else text

        return re.sub(rf"\b[{''.join(TYPED_RULES)}]\b", part, rule)

    def block(self, depth, count, in_loop=False):
        lines = []
        for _ in range(count):
            if depth <= 0 or self.random.random() < 0.55:
                lines.append(self.filled(self.choice(TYPED_STATEMENTS), 2))
                continue
            for head, kind in re.findall(r"(\S.*?:) ([BL])\b", self.choice(TYPED_BLOCKS)):
                is_loop = in_loop or kind == "L"
                body = self.block(depth - 1, self.random.randint(1, 3), is_loop)
                if self.random.random() < 0.25 and head != "finally:":
                    way = self.random.choice(
                        ["return F", "raise Stop"] + ["break", "continue"] * is_loop
                    )
                    body += self.filled(f"\nif T: {way}", 1)
                lines += self.filled(head, 1), indent(body, "    ")
        return "\n".join(lines)


def generated_module(seed):
    """`f(a, b)` takes numbers. It calls three other random functions, and those of `LIBRARY`."""
    random, parts = Random(seed), [LIBRARY]
    for i, (head, start) in enumerate(HEADS.items()):
        has_counter, is_last = random.random() < 0.3, head.startswith("f")
        absent = *[name[:2] for name in [*HEADS][i:-1]], *["bump"] * (not has_counter)
        maker = Typed(random, absent)
        body = maker.block(3 if is_last else 1, random.randint(2, 5) if is_last else 2)
        shown = random.sample("a b r s n x y t p q xs ys kept table".split(), 5)
        end = f"return {', '.join(shown)}" if is_last else maker.filled("return F", 1)
        lines = [start, LOCALS, *[COUNTER] * has_counter, body, end]
        parts.append(f"def {head}:\n" + indent("\n".join(lines), "    "))
    return "\n".join(parts) + "\n"
