import os
import subprocess
import sys
from typing import NamedTuple

import pytest
from helpers import PATHS, forced

from pywebppl import cli
from pywebppl.runtime.costs import Ledger

Ledger.raises_bugs = True
# Machine code would not see what a test patches, and would start at a time of its own.
os.environ.setdefault("PYWEBPPL_COMPILE", "never")


class Ended(NamedTuple):
    status: int
    out: str
    err: str


@pytest.fixture(scope="session", autouse=True)
def cache_folder(tmp_path_factory):
    """Machine code is never stored in the user's own cache, nor taken from it."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PYWEBPPL_CACHE", str(folder := tmp_path_factory.mktemp("cache")))
        yield folder


@pytest.fixture
def write(tmp_path, monkeypatch):
    """Writes a file in a scratch folder, which is also the working and the home folder."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("USERPROFILE", str(tmp_path))  # Windows

    def write(name, content):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write


@pytest.fixture
def command(write, capsys):
    """Runs the command in this process."""

    def command(*arguments):
        return Ended(cli.run(list(arguments)), *capsys.readouterr())

    return command


@pytest.fixture
def run(write, command):
    def run(program, *flags):
        write("model.wppl", program)
        return command("run", "model.wppl", *flags)

    return run


@pytest.fixture
def python(write):
    """Runs Python as a process."""

    def python(*arguments, stdin="", env=None):
        done = subprocess.run(
            [sys.executable, *arguments],
            input=stdin,
            capture_output=True,
            encoding="utf-8",
            timeout=120,
            env={**os.environ, **(env or {})},
        )
        return Ended(done.returncode, done.stdout, done.stderr)

    return python


@pytest.fixture(params=PATHS)
def path(request):
    """Runs a test of a method's behaviour once on each path."""
    with forced(request.param):
        yield request.param
