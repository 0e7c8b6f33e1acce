"""Enumerates generated programs with WebPPL, and on our general and staged paths, and compares.

It needs Node and a copy of WebPPL 0.9.15. Program N is always the same text:
`--first N --programs 1` repeats it. Each difference is printed with a shrunken program.
"""

import argparse
import json
import subprocess
import sys
from collections import Counter
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from generated.programs import finite_program, shrunk  # noqa: E402
from generated.ways import ERROR, Answer, Declined, TooLarge, difference, general, staged  # noqa: E402

LEFT_OUT = "left out: too many paths"

# WebPPL compiles its library anew with each program, which takes most of its time. Here the library
# is compiled once, and its names are left in Node's global scope.
SERVER = """
const webppl = require(process.argv[1]), library = webppl.parsePackageCode([]);
const reply = console.log;
console.log = console.warn = () => {};
let state;
webppl.requireHeaderWrapper(env => { state = env; return {} });
const impossible = c => c && (c.score === -Infinity || impossible(c.oldCoroutine));
function run(source, bundles) {
  let result;
  const main = (0, eval)(webppl.compile(source, {bundles}).code);
  webppl.runEvaled(main, k => { while (k) k = k() }, {}, {}, (_, value) => { result = value }, '');
  return result;
}
const statements = library.flatMap(bundle => bundle.ast.body);
const names = statements.flatMap(s => s.declarations || []).map(d => d.id.name);
Object.assign(global, run(`({${names.map(name => `${name}: ${name}`)}})`, library));
const empty = library.map(bundle => ({...bundle, code: '', ast: {...bundle.ast, body: []}}));
require('readline').createInterface({input: process.stdin}).on('line', line => {
  try {
    const d = run(JSON.parse(line) + ' Enumerate(model)', empty);
    reply(JSON.stringify(d.support().map(x => [JSON.stringify(x), Math.exp(d.score(x))])));
  } catch (error) {
    reply(JSON.stringify(impossible(state.coroutine) ? `dead: ${error}` : String(error)));
  }
});
"""


class WebPPL:
    def __init__(self, folder: Path) -> None:
        self.process = subprocess.Popen(
            ["node", "-e", SERVER, str(folder.resolve())],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            encoding="utf-8",
        )

    def answer(self, program: str) -> Answer | str:
        """An `Answer`, or the text of an error."""
        assert self.process.stdin and self.process.stdout
        print(json.dumps(program), file=self.process.stdin, flush=True)
        reply = json.loads(self.process.stdout.readline() or sys.exit("Node has stopped"))
        return reply if type(reply) is str else Answer(dict(reply), None)


def verdict(webppl: WebPPL, program: str) -> str:
    """Starts with "differs" if there is a difference."""
    try:
        ours = general(program)
    except TooLarge:
        return LEFT_OUT
    theirs = webppl.answer(program)
    expected = ERROR if isinstance(theirs, str) else theirs
    if isinstance(theirs, str) and theirs.startswith("dead:") and ours != ERROR:
        return "on purpose: WebPPL meets an error on a path of probability zero, which we skip"
    if found := difference(expected, ours):
        return f"differs on the general path: {found}"
    if isinstance(expected, str):
        agreed = "the same: an error"
    else:
        agreed = "the same: one value" if len(expected.table) == 1 else "the same: a distribution"
    try:
        found = difference(expected, staged(program))
    except Declined:
        return f"{agreed} (staging declined)"
    return f"differs on the staged path: {found}" if found else agreed


def report(webppl: WebPPL, number: int, found: str) -> None:
    code = shrunk(finite_program(number), lambda text: verdict(webppl, text) == found)
    print(f"program {number} {found}\n{code}")
    print(f"WebPPL: {webppl.answer(str(code))}\nours:   {general(str(code))}\n", flush=True)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--webppl", type=Path, required=True, help="the folder of its package")
    parser.add_argument("--programs", type=int, default=5000)
    parser.add_argument("--first", type=int, default=0, help="the number of the first program")
    args = parser.parse_args()
    webppl, number = WebPPL(args.webppl), args.first
    tally: Counter[str] = Counter()
    while tally.total() - tally[LEFT_OUT] < args.programs:
        tally[found := verdict(webppl, str(finite_program(number)))] += 1
        if found.startswith("differs"):
            report(webppl, number, found)
        number += 1
    for found, count in sorted(tally.items()):
        print(f"{count:6}  {found}")
    return int(any([found.startswith("differs") for found in tally]))


if __name__ == "__main__":
    sys.exit(main())
