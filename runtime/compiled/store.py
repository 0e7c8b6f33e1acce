"""Keeps machine code in the user's cache folder, from one process to the next.

A missing, stale, damaged or unwritable folder costs only time.
"""

import marshal
import os
import re
import shutil
import sys
import time
from contextlib import suppress
from importlib.util import source_hash
from types import CodeType, FunctionType
from typing import Any
from zlib import crc32

from platformdirs import user_cache_dir

VARIABLE = "PYWEBPPL_CACHE"
DAYS_KEPT = 30  # for the folder of another version, after it was last added to
LARGEST = 1 << 20  # bytes of a file, at a generous guess
_PARTS = """argcount kwonlyargcount flags code names varnames freevars cellvars filename qualname
    firstlineno linetable exceptiontable""".split()
_RUNTIME = os.path.dirname(os.path.dirname(__file__))


def _sources(folder: str) -> list[tuple[str, int, int]]:
    found = []
    for entry in sorted(os.scandir(folder), key=lambda entry: entry.name):
        if entry.name.endswith(".py"):
            found.append((entry.path, entry.stat().st_size, entry.stat().st_mtime_ns))
        elif entry.name != "__pycache__" and entry.is_dir():
            found += _sources(entry.path)
    return found


def _digest(contents: bytes) -> str:
    return (source_hash(contents) + source_hash(contents[::-1])).hex()


def _remove(path: str) -> bool:
    """Gives whether it was there."""
    with suppress(OSError):
        os.remove(path)
        return True
    return False


def _described(constant: object) -> object:
    """All that there is to some code, in the same words in every process."""
    if isinstance(constant, CodeType):
        return [getattr(constant, f"co_{part}") for part in _PARTS], *map(
            _described, constant.co_consts
        )
    return sorted(map(ascii, constant)) if isinstance(constant, frozenset) else constant


def name_of(function: FunctionType) -> str:
    """Of one of the runtime's functions. It is the same in every process."""
    code, module = function.__code__, function.__globals__["__name__"].split(".", 2)[-1]
    return f"{module}.{code.co_name.strip('<>')}.{_digest(ascii(_described(code)).encode())[:8]}"


class Store:
    """A folder for this runtime's files, this Python and this LLVM. Each file has a checksum."""

    def __init__(self, llvm_version: object) -> None:
        version = sys.version, sys.flags.optimize, llvm_version, _sources(_RUNTIME)
        base = os.environ.get(VARIABLE) or user_cache_dir("pywebppl", appauthor=False)
        self.home = os.path.join(os.path.abspath(base), "compiled")
        self.folder = os.path.join(self.home, _digest(repr(version).encode())[:16])
        self.is_tidy = False

    def read(self, name: str) -> Any:
        """None if it is not there, whole."""
        with suppress(OSError), open(os.path.join(self.folder, name), "rb") as file:
            checksum, contents = file.read(4), file.read()
            if checksum == crc32(name.encode() + contents).to_bytes(4):
                return marshal.loads(contents)

    def is_writable(self) -> bool:
        """Whether it has room for the largest of its files."""
        self.write(name := f"trial {os.getpid()}", bytes(LARGEST))
        return _remove(os.path.join(self.folder, name))

    def write(self, name: str, value: Any) -> None:
        contents, path = marshal.dumps(value), os.path.join(self.folder, name)
        partial = f"{path}.{os.getpid()}"
        try:
            os.makedirs(self.folder, 0o700, exist_ok=True)
            with open(partial, "wb") as file:
                file.write(crc32(name.encode() + contents).to_bytes(4) + contents)
            os.replace(partial, path)
            if not self.is_tidy:
                self.is_tidy = True
                self._tidy()
        except OSError:
            _remove(partial)

    def _tidy(self) -> None:
        for entry in os.scandir(self.home):
            is_old = entry.stat().st_mtime < time.time() - DAYS_KEPT * 24 * 3600
            if is_old and re.fullmatch("[0-9a-f]{16}", entry.name):
                shutil.rmtree(entry.path, ignore_errors=True)
