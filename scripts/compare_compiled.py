"""Runs generated programs and mutants, interpreted and as machine code, and compares the output.

Case N of a kind is always the same program: `--kind K --first N --cases 1` repeats it.
"""

import argparse
import sys
from pathlib import Path
from random import Random

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

import javascript_programs  # noqa: E402
from both_ways import COMPILED, INTERPRETED, SPECIALISED, TOO_SLOW, Program, seen  # noqa: E402
from fuzz_sources import PROGRAMS, mutant  # noqa: E402
from generated.programs import finite_program  # noqa: E402

SECONDS = 0.5  # for the interpreter
ARBITRARY = TOO_SLOW, "runaway recursion"  # ends that come at no particular point
METHODS = [
    "'enumerate', maxExecutions: 200",
    "'forward', samples: 20",
    "'MCMC', samples: 40",
    "'SMC', particles: 10, rejuvSteps: 1",
]


def program(kind: str, case: int) -> Program:
    if kind == "models":
        method = METHODS[case % len(METHODS)]
        return Program(f"{finite_program(case)}\nInfer({{method: {method}}}, model)")
    if kind == "packages":
        return Program("0", package=javascript_programs.Generator(case).program())
    return Program(mutant(PROGRAMS[kind], kind, Random(case)), kind)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kind", choices=["models", "packages", *PROGRAMS], default="models")
    parser.add_argument("--way", choices=COMPILED, default=SPECIALISED)
    parser.add_argument("--first", type=int, default=0, help="the number of the first case")
    parser.add_argument("--cases", type=int, default=200)
    args = parser.parse_args()
    cases = range(args.first, args.first + args.cases)
    programs = [program(args.kind, case) for case in cases]
    expected = seen([one._replace(seconds=SECONDS) for one in programs], INTERPRETED)
    kept = [i for i, one in enumerate(expected) if not any(end in one.shown for end in ARBITRARY)]
    found = dict(zip(kept, seen([programs[i] for i in kept], args.way), strict=True))
    differing = [i for i in kept if expected[i].shown != found[i].shown]
    for i in differing[:5]:
        print(f"case {cases[i]}:\n{programs[i].package or programs[i].text}")
        print(f"interpreted: {expected[i].shown}\n{args.way}: {found[i].shown}\n")
    compiled = sum(one.compiled > 0 for one in found.values())
    print(f"{len(kept)} compared: {compiled} with machine code, {len(differing)} that differ")
    return int(bool(differing) or not compiled)


if __name__ == "__main__":
    sys.exit(main())
