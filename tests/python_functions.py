"""Python functions made at random, from what is compiled. Each ends, and makes nothing large."""

import re
from random import Random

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
