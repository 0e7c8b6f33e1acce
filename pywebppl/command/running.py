"""Runs one program and hands over its value."""

import sys

from pywebppl.command.flags import Flags
from pywebppl.languages import printer
from pywebppl.runtime.disk import write_whole
from pywebppl.runtime.values.types import Value
from pywebppl.session import Session


def deliver(session: Session, value: Value, flags: Flags, language: str) -> None:
    """Prints the value, as text or JSON, and writes it as CSV if that is asked for."""
    show = printer(language)
    if flags.json or flags.csv:
        from pywebppl.command import results

        show = results.as_json if flags.json else show
    sys.stdout.write(session.call(lambda: show(value)) + "\n")
    if flags.csv:
        sys.stdout.flush()
        write_whole(flags.csv, session.call(lambda: results.as_csv(value)))
