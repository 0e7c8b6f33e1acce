"""The `pywebppl` command."""

import argparse
import gc
import sys

from pywebppl.runtime.values.inspect import display_text
from pywebppl.session import Session
from pywebppl.transpiler.source import Source


def main() -> int:
    parser = argparse.ArgumentParser(prog="pywebppl")
    parser.add_argument("command", choices=["run"])
    parser.add_argument("file")
    parser.add_argument("--random-seed", type=int)
    parser.add_argument("--explain", action="store_true")
    parser.add_argument("--no-staging", action="store_true")
    args = parser.parse_args()
    gc.set_threshold(100_000, 50, 50)
    session = Session(args.random_seed, staging=not args.no_staging, explain=args.explain)
    with open(args.file, encoding="utf-8") as file:
        value = session.execute(Source(file.read(), args.file))
    sys.stdout.write(session.call(lambda: display_text(value)) + "\n")
    return 0
