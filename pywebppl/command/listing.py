"""`pywebppl compile`: a program as a Python file to read and to run."""

import os
import re
import sys
from collections.abc import Callable, Sequence
from textwrap import fill

from pywebppl.command.ending import guarded
from pywebppl.command.flags import Flags, parse
from pywebppl.command.running import deliver
from pywebppl.command.sessions import Sessions
from pywebppl.command.streams import prepare_streams
from pywebppl.languages import language_of
from pywebppl.locations import absolute_package
from pywebppl.runtime import emitted, registry
from pywebppl.runtime.errors import PROGRAM
from pywebppl.runtime.values.types import Value
from pywebppl.session import Session
from pywebppl.transpiler.compiler import MAIN
from pywebppl.transpiler.source import Source

library = registry.lookup


def listing(session: Session, source: Source, flags: Flags) -> str:
    outside = {v.python: name for name, v in session.compiler.environment.defined.items()}
    body, needs, may_mutate = session.listing(source)
    used = set(re.findall(r"\w+", body))
    known = {python: name for python, name in needs.items() if library(name) is not None}
    outside |= {python: name for python, name in needs.items() if python not in known}
    settings = {
        "file": source.file if source.language != "webppl" or "argv" in used else None,
        "outside": {python: name for python, name in outside.items() if python in used},
        "flags": _loading_flags(flags),
        "may_mutate": may_mutate,
    }
    arguments = [MAIN, *[f"{name}={value!r}" for name, value in settings.items() if value]]
    imported = ", ".join(name for name in emitted.__all__ if name in used)
    if len(imported) > 60:
        imported = f"(\n{fill(imported, 96, initial_indent='    ', subsequent_indent='    ')}\n)"
    header = [
        f"# {source.file!r}, compiled by pywebppl. `_cps_f` is `f` in continuation-passing style:",
        "# `_k` is what happens next, and `_a` the address of the call.",
        "from pywebppl.command.listing import library as _library, run as _run",
        *([f"from pywebppl.runtime.emitted import {imported}"] if imported else []),
        "",
        "__builtins__ = {}  # a model sees none of Python's own names",
        *[f"{python} = _library({name!r})" for python, name in known.items()],
    ]
    footer = f'if __name__ == "__main__":\n    _run({", ".join(arguments)})\n'
    return "\n\n\n".join(["\n".join(header), body, footer])


def _loading_flags(flags: Flags) -> list[str]:
    """The packages and data that the file loads when it runs, from whatever folder."""
    data = [f"--data={name}={os.path.abspath(path)}" for name, path in flags.data]
    return data + [f"--require={absolute_package(name, flags.files[0])}" for name in flags.require]


def run(
    main: Callable[[], Value],
    file: str = "",
    outside: dict[str, str] | None = None,
    flags: Sequence[str] = (),
    may_mutate: bool = False,
) -> None:
    """Runs a compiled file. Its arguments are the program's, apart from `--random-seed N`."""

    def command() -> int:
        own, theirs = [*flags, "--no-staging"], sys.argv[1:]
        if "--random-seed" in theirs:
            at = theirs.index("--random-seed")
            own, theirs = own + theirs[at : at + 2], theirs[:at] + theirs[at + 2 :]
        parsed = parse([*own, "run", file or sys.argv[0], "--", *theirs])
        parsed.webppl_words = [file or sys.argv[0], *sys.argv[1:]]
        session, namespace = Sessions(parsed).new_session(), main.__globals__
        session.run.may_mutate |= may_mutate
        session.sources.append(session.limits.read_source(main.__code__.co_filename))
        compiler = Session().compiler  # it has no other versions of these functions
        compiler.mentions_guides = True
        namespace[PROGRAM] = compiler
        for python, name in (outside or {}).items():
            compiler.names.globals[name] = python  # so that an error has the model's spelling
            if name in session.compiler.environment.defined:
                namespace[python] = session.lookup(name)
        deliver(session, lambda: session.call(main), parsed, language_of(file))
        return 0

    prepare_streams()
    sys.exit(guarded(command))
