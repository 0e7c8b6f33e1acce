"""Mutates programs at random and compiles them. Only a located `SourceError` may come out.

Nothing is run. Case N of a seed is always the same text: `--seed S --first N --cases 1` repeats it.
"""

import argparse
import re
import sys
import time
import traceback
import warnings
from collections import Counter
from collections.abc import Iterator
from functools import partial
from itertools import count
from pathlib import Path
from random import Random
from types import CodeType

from pywebppl.runtime import emitted, registry
from pywebppl.stack import on_deep_stack
from pywebppl.transpiler.compiler import Compiler, Mode
from pywebppl.transpiler.source import Source, SourceError

MODES: tuple[Mode, ...] = ("closed", "exported", "interactive")
SUFFIXES = {"church": "*.church", "webppl": "*.wppl"}
PROGRAMS = {
    "church": [
        "(define (f a . r) (if (null? r) a (+ a (apply f r)))) (f 1 2/3 -.5e3) (define a 2) (f a)",
        "(mh-query 9 2 (define m (gaussian 0 1)) (define x (gaussian m 1)) m (and (= x 2) (flip)))",
        "(enumeration-query (define g (mem (lambda (p) (flip .3)))) (factor -1) (g 'a) (or (g 1)))",
        "(let loop ([i 0] (s '())) (cond ((> i 3) s) (else (loop (+ i 1) (pair (flip) s)))))",
        '(let* ((x 1) (y `(a ,x ,@(list x) . "b"))) (case x ((1 \'b) (eval y)) (else (begin x))))',
        "(letrec ((e (lambda n (o n))) (o (lambda (n) (e)))) (conditional '(mh 5) (e) (not #t)))",
        "(define x 1) (define (g) (h x)) (define (h y) (g)) (define x (uniform-draw '(1))) ; end",
        "(rejection-query (define (c d) (condition (equal? (multinomial d d) 1))) 1 (and 1 (c 2)))",
    ],
    "webppl": [
        "var f = function(n, ...r) { if (n < 1) { return r; } var x = flip(); x ? f(n - 1) : [x] }",
        "Infer({method: 'MCMC'}, function() { var m = gaussian(0, 1); condition(m > 0 && !m); m })",
        "var {a, b: [c, d = 2]} = {a: 1, b: [2], ['k']: null}; globalStore.x = `t${a}`; (y=>-y)(c)",
        "function g(x) { switch (x) { case 1: return 'a'; case 2: break; default: flip() } x % 2 }",
        "map(function(x) { return x.y[0].z(arguments, ...x) || typeof x; }, _.range(3)); // end",
        "var o = {f: mem(function h() { h() })}; if (o.f()) var v = 1; else { let v = /a/g; } v",
    ],
}
WORDS = {
    "church": "( ) [ ] ' ` , ,@ . \" ; () define lambda if let let* letrec cond case else quote "
    "unquote eval begin and or set! condition mh-query flip = + #t #1 1/0 1e999 __class__ None",
    "webppl": "( ) [ ] { } , . ; : ? ' \" ` ${ / /* = => ... += ++ var let function return if else "
    "switch case break for new this delete class yield arguments globalStore 1e999 0x __proto__",
}
ODD = ["\0", "\\", "\n", "\r", "\ufeff", "\u2028", "\u201c", "\xe9", "\U0001d703", "9" * 400]
TOKEN = re.compile(r"\s+|[\w$?!*<>=+-]+|.", re.DOTALL)


def piece(tokens: list[str], random: Random) -> slice:
    """One token, or all from an opening bracket to its partner, so that more mutants parse."""
    start = end = random.randrange(len(tokens))
    depth = 0
    for end in range(start, len(tokens)):
        depth += (tokens[end] in ("(", "[", "{")) - (tokens[end] in (")", "]", "}"))
        if depth <= 0:
            break
    return slice(start, end + 1)


def mutant(programs: list[str], language: str, random: Random) -> str:
    tokens = TOKEN.findall(random.choice(programs))
    for _ in range(random.choice((1, 1, 2, 3, 6))):
        tokens = tokens or [" "]
        place, donor = piece(tokens, random), TOKEN.findall(random.choice(programs))
        old, word = tokens[place], random.choice(WORDS[language].split())
        borrowed = donor[piece(donor, random)]
        nested = ["("] * (depth := random.choice((1, 30, 150, 600))) + old + [")"] * depth
        repeated = [*old, " "] * random.choice((2, 2, 3, max(2, 300 // len(old))))
        usual = [[], [word], [*old, " ", word, " "], borrowed, [*borrowed, " ", *old], repeated]
        tokens[place] = random.choice([*usual, *usual, nested, [random.choice(ODD), *old]])
    return "".join(tokens)


def functions_in(code: CodeType) -> Iterator[CodeType]:
    for const in code.co_consts:
        if isinstance(const, CodeType):
            yield const
            yield from functions_in(const)


def verdict(text: str, language: str, mode: Mode) -> str:
    """ "compiled" or "refused"; for a fault, its kind and the place that raised it."""
    source, compiler = Source(text, "mutant", language), Compiler(registry, emitted.__all__, mode)
    try:
        with warnings.catch_warnings(action="error"):  # Python's own must not reach the user
            for code in functions_in(compiler.compile(source).code):
                compiler.version(code, "cps")
                compiler.version(code, "staged")
    except SourceError as error:
        located = 0 <= error.span[0] <= error.span[1] <= len(source.text) + 1
        return "refused" if located else f"a span outside the source: {error.message}"
    except Exception as error:
        frame = traceback.extract_tb(error.__traceback__)[-1]
        return f"{type(error).__name__} in {Path(frame.filename).name}:{frame.lineno}"
    return "compiled"


def fuzz(language: str, seed: int, first: int = 0) -> Iterator[tuple[int, str, str]]:
    """Each case's number, text and verdict, without end."""
    files = sorted((Path(__file__).parents[1] / "models").rglob(SUFFIXES[language]))
    programs = PROGRAMS[language] * (1 + len(files)) + [f.read_text("utf-8") for f in files]
    for case in count(first):
        text = mutant(programs, language, Random(f"{seed} {case}"))
        yield case, text, on_deep_stack(partial(verdict, text, language, MODES[case % 3]))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--language", choices=SUFFIXES, default="church")
    parser.add_argument("--seconds", type=float, default=60)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--first", type=int, default=0, help="the number of the first case")
    parser.add_argument("--cases", type=int, help="stop after this many")
    args = parser.parse_args()
    end = time.monotonic() + args.seconds
    tally: Counter[str] = Counter()
    shortest: dict[str, tuple[int, int, str]] = {}
    for case, text, found in fuzz(args.language, args.seed, args.first):
        tally[found] += 1
        if found not in ("compiled", "refused"):
            entry = len(text), case, text
            shortest[found] = min(shortest.get(found, entry), entry)
        if time.monotonic() > end or tally.total() == args.cases:
            break
    for fault, (_, case, text) in shortest.items():
        print(f"{fault}, {tally[fault]} times; case {case}: {text[:500]!r}")
    compiled, refused = tally["compiled"], tally["refused"]
    faults = tally.total() - compiled - refused
    print(f"{tally.total()} cases: {compiled} compiled, {refused} refused, {faults} faults")
    return int(faults > 0)


if __name__ == "__main__":
    sys.exit(main())
