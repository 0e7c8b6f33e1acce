"""Runs programs in a new process, as machine code or not, and tells all that a user would see.

A process of its own, since machine code stays once it is there, and since a fault may be a crash.
"""

import _thread
import json
import os
import subprocess
import sys
import tempfile
import threading
from pathlib import Path
from typing import NamedTuple

from pywebppl.packages import Packages
from pywebppl.runtime.compiled import reviews, watch
from pywebppl.runtime.costs import Ledger
from pywebppl.runtime.errors import Interrupted, WebPPLError
from pywebppl.runtime.run import Output
from pywebppl.runtime.values.inspect import display_text
from pywebppl.session import Limits, Session
from pywebppl.transpiler.source import Source

INTERPRETED, PERFORMED, SPECIALISED, STORED = "interpreted", "performed", "specialised", "stored"
"""The ways. The third specialises each function after a few calls, so that many guards fail. The
last takes whatever versions the cache has, however unlike the programs that those were made for."""
COMPILED = PERFORMED, SPECIALISED, STORED
TOO_SLOW = "too slow"


class Program(NamedTuple):
    """package: the JavaScript of a file that is required first.
    seconds: after which it is interrupted, and shows `TOO_SLOW`.
    """

    text: str
    language: str = "webppl"
    package: str = ""
    seconds: float = 100


class Seen(NamedTuple):
    """shown: what it printed, its warnings, and its value or error.
    compiled: how many of its own functions became machine code.
    """

    shown: str
    compiled: int


class _Transcript(Output):
    def __init__(self):
        self.parts = []

    def text(self, text):
        self.parts.append(text)

    def note(self, text):
        self.parts.append(f"{text}\n")


def _seen(program):
    output = _Transcript()
    session = Session(1, output, staging=False, limits=Limits(max_depth=20_000))
    alarm = threading.Timer(program.seconds, _thread.interrupt_main)
    try:
        alarm.start()
        if program.package:
            Path("package.js").write_text(program.package, "utf-8")
            Packages(session, "model", verbose=False).require("./package.js")
        value = session.execute(Source(program.text, "model", program.language))
        output.text(session.call(lambda: display_text(value)))
    except WebPPLError as error:
        output.text(f"{type(error).__name__}: {error}")
    except (Interrupted, KeyboardInterrupt):
        output.parts = [TOO_SLOW]
    finally:
        alarm.cancel()
    shown = "".join(output.parts).replace(os.getcwd(), ".")
    return Seen(shown, len(session.linkage.machine_code))


def _serve(way):
    Ledger.raises_bugs = True
    if way == PERFORMED:
        reviews.Reviews.review = lambda engine, listing, _: None
    elif way == STORED:
        reviews.WORK_TO_LOAD = 0
    for fields in json.load(sys.stdin):
        print(json.dumps(_seen(Program(*fields))), flush=True)


def seen(programs, way):
    """A `Seen` for each program. If the process dies, that is what the rest show."""
    with tempfile.TemporaryDirectory() as folder:
        done = subprocess.run(
            [sys.executable, "-X", "faulthandler", __file__, way],
            input=json.dumps(list(programs)),
            capture_output=True,
            encoding="utf-8",
            cwd=folder,
            env={**os.environ, watch.VARIABLE: "never" if way == INTERPRETED else "always"},
        )
    found = [Seen(*json.loads(line)) for line in done.stdout.splitlines()]
    death = Seen(f"the {way} process ended with {done.returncode}: {done.stderr[-3000:]}", 0)
    return found + [death] * (len(programs) - len(found))


if __name__ == "__main__":
    _serve(sys.argv[1])
