"""The `pywebppl` command. Each part is imported only when it is needed: start-up counts."""

import gc
import os
import sys

from pywebppl.command.ending import guarded
from pywebppl.command.streams import prepare_streams
from pywebppl.stack import THRESHOLDS

_BLAS_THREADS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS")
_BUSY_AT_EXIT = ("multiprocessing", "coverage", "cProfile")
_FIRST_OBJECTS = 200_000


def _start_collecting(*_: object) -> None:
    """The first objects, which are mostly modules, are never looked at."""
    gc.freeze()
    gc.set_threshold(*THRESHOLDS)
    gc.callbacks.remove(_start_collecting)


def main() -> int:
    """Runs the command as a process of its own, and tunes the interpreter for that."""
    gc.set_threshold(_FIRST_OBJECTS)
    gc.callbacks.append(_start_collecting)
    if not any(name in os.environ for name in _BLAS_THREADS):
        os.environ.update(dict.fromkeys(_BLAS_THREADS, "1"))  # more only start slowly
    prepare_streams()
    status = run(sys.argv[1:])
    if not any(name in sys.modules for name in _BUSY_AT_EXIT):
        sys.stderr.flush()
        if status == 0 and (watch := sys.modules.get("pywebppl.runtime.compiled.watch")):
            watch.finish_starting()
        os._exit(status)  # freeing every object would take longer than a small program does
    return status


def run(arguments: list[str]) -> int:
    """Does what the arguments ask, and gives the exit status."""

    def command() -> int:
        from pywebppl.command.dispatch import dispatch
        from pywebppl.command.flags import parse

        return dispatch(parse(arguments))

    return guarded(command, debug="--debug" in arguments)
