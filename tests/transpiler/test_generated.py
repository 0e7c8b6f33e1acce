"""On generated programs, enumeration through CPS agrees with running every path in direct style."""

import math
import random
from collections import Counter
from functools import partial

import pytest
from helpers import Outcome

from pywebppl.runtime.run import Handler

OPERATORS = "+ - * / % < >= == === != && || &".split()
CONSTANTS = "0 1 2 2.5 '1' '' true false null undefined [] [1]".split()


class Generator:
    def __init__(self, seed):
        self.random, self.count = random.Random(seed), 0

    def name(self):
        self.count += 1
        return f"v{self.count}"

    def expression(self, names, depth):
        pick = self.random.choice
        if depth == 0:
            return pick([pick(CONSTANTS), pick(names), pick(names), "globalStore.n", "flip(0.25)"])
        a, b, c = [self.expression(names, self.random.randrange(depth)) for _ in range(3)]
        x = self.name()
        return pick(
            [
                lambda: f"({a} {pick(OPERATORS)} {b})",
                lambda: f"({a} {pick(OPERATORS)} {b})",
                lambda: f"({a} ? {b} : {c})",
                lambda: f"({pick(['!', '-', 'typeof '])}({a}))",
                lambda: f"[{a}, {b}]",
                lambda: f"({{p: {a}, q: {b}}}).{pick('pq')}",
                lambda: f"(globalStore.n = {a})",
                lambda: f"log.push({a})",
                lambda: f"(function({x}) {{ {self.body([*names, x], depth - 1)} }})({a})",
                lambda: f"[{a}].map({x} => {self.expression([*names, x], depth - 1)})",
                lambda: f"_.sortBy([1, 2], {x} => +{self.expression([*names, x], 0)})",
            ]
        )()

    def body(self, names, depth, returns=True):
        lines, names = [], names[:]
        for _ in range(self.random.randrange(3)):
            value, x = self.expression(names, depth), self.name()
            kind = self.random.randrange(4) if depth else 0
            if kind < 2:
                lines.append(f"var {x} = {value};")
                names.append(x)
            elif kind == 2:
                lines.append(f"var {x} = function(y) {{ return {value} }}; {x}(1);")
            else:
                blocks = [self.body(names, depth - 1, self.random.random() < 0.4) for _ in "ab"]
                lines.append(f"if ({value}) {{ {blocks[0]} }} else {{ {blocks[1]} }}")
        return " ".join(lines) + f" {'return' * returns} {self.expression(names, depth)};"

    def model(self):
        return (
            "(function() { var log = []; globalStore.n = 0; var v0 = flip(0.25);"
            f"var result = (function() {{ {self.body(['v0'], 3)} }})();"
            "return JSON.stringify([result, log, globalStore.n]) })"
        )


class Scripted(Handler):
    """Gives the answers in `script`, then `true`."""

    def __init__(self, run, script):
        super().__init__(run)
        self.script, self.given = script, []

    def execute(self, model):
        self.run.handler, self.given = self, []
        return model()

    def sample(self, dist, options):
        self.given.append([*self.script[len(self.given) :], True][0])
        return self.given[-1]


def every_path(model, limit=200):
    """None if there are too many."""
    outcome, totals, scripts = Outcome(model), Counter(), [[]]
    run = outcome.session.run
    for _ in range(limit):
        script = scripts.pop()
        handler = Scripted(run, script)
        value = outcome.session.call(partial(handler.execute, outcome.value))
        totals[value] += math.prod(0.25 if heads else 0.75 for heads in handler.given)
        scripts += [[*handler.given[:i], False] for i in range(len(script), len(handler.given))]
        if not scripts:
            return dict(totals)
    return None


@pytest.mark.parametrize("seed", range(40))
def test_cps_agrees_with_direct_style(seed):
    generator = Generator(seed)
    while (expected := every_path(model := generator.model())) is None:
        pass
    program = f"var d = Enumerate({model}); map(v => [v, Math.exp(d.score(v))], d.support())"
    assert dict(Outcome(program, staging=False).value) == pytest.approx(expected), model
