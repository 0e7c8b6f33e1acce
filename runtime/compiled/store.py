"""Keeps the runtime's machine code in the user's cache folder, from one process to the next.

A missing, stale, damaged or unwritable folder costs only time.
"""

import marshal
import os
import shutil
import sys
import time
from contextlib import suppress
from importlib.util import source_hash
from typing import Any, TypeVar
from zlib import crc32

from platformdirs import user_cache_dir

T = TypeVar("T")
VARIABLE = "PYWEBPPL_CACHE"
DAYS_KEPT = 30  # for the folder of another version, after it was last added to
_RUNTIME = os.path.dirname(os.path.dirname(__file__))


def _sources(folder: str) -> list[tuple[str, int, int]]:
    found = []
    for entry in sorted(os.scandir(folder), key=lambda entry: entry.name):
        if entry.name.endswith(".py"):
            found.append((entry.path, entry.stat().st_size, entry.stat().st_mtime_ns))
        elif entry.is_dir() and entry.name != "__pycache__":
            found += _sources(entry.path)
    return found


class Store:
    """A folder for this runtime's files, this Python and this LLVM. Each file has a checksum."""

    def __init__(self, llvm_version: object) -> None:
        self.version = repr(
            (sys.version, sys.flags.optimize, llvm_version, _sources(_RUNTIME))
        ).encode()
        self.home = os.path.join(
            os.environ.get(VARIABLE) or user_cache_dir("pywebppl", False), "compiled"
        )
        self.folder = os.path.join(self.home, f"{source_hash(self.version).hex()}")

    def read(self, name: str) -> Any:
        """None if it is not there, whole."""
        with suppress(OSError), open(os.path.join(self.folder, name), "rb") as file:
            checksum, contents = file.read(4), file.read()
            if checksum == crc32(name.encode() + contents).to_bytes(4):
                return marshal.loads(contents)

    def write(self, name: str, value: T) -> T:
        contents, path = marshal.dumps(value), os.path.join(self.folder, name)  # type: ignore[arg-type]
        with suppress(OSError):
            if not os.path.isdir(self.folder):
                os.makedirs(self.folder, 0o700)
                self._remove_old_versions()
            with open(partial := f"{path}.{os.getpid()}", "wb") as file:
                file.write(crc32(name.encode() + contents).to_bytes(4) + contents)
            os.replace(partial, path)
        return value

    def _remove_old_versions(self) -> None:
        for entry in os.scandir(self.home):
            if entry.stat().st_mtime < time.time() - DAYS_KEPT * 24 * 3600:
                shutil.rmtree(entry.path, ignore_errors=True)
