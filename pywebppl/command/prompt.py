"""The prompt: reads a statement, runs it, prints its value, and keeps its definitions."""

import sys
from contextlib import suppress

from pywebppl import __version__
from pywebppl.runtime.errors import WebPPLError
from pywebppl.runtime.values.inspect import inspect
from pywebppl.session import Session
from pywebppl.transpiler.source import Source, SourceError
from pywebppl.transpiler.webppl.parser import parse


def _is_unfinished(text: str) -> bool:
    try:
        parse(text)
    except SourceError as error:
        return error.span[0] >= len(text.rstrip())
    except RecursionError:
        pass
    return False


def _read(on_terminal: bool) -> str:
    text = input("> " if on_terminal else "")
    with suppress(EOFError):
        while _is_unfinished(text + "\n"):
            text += "\n" + input("... " if on_terminal else "")
    return text


def _answer(session: Session, source: Source) -> None:
    value = session.execute(source)
    if value is not None:
        print(session.call(lambda: inspect(value)), flush=True)


def prompt(session: Session) -> int:
    """Without a terminal it shows no prompts, and its status tells whether any statement failed."""
    on_terminal, line, failed = sys.stdin.isatty(), 1, False
    if on_terminal:
        with suppress(ImportError):
            import readline  # noqa: F401 - importing it gives `input` editing and history
        print(f"pywebppl {__version__}. Ctrl-D leaves.")
    while True:
        try:
            text = _read(on_terminal)
            if text.strip() == ".exit":
                raise EOFError
            source = Source(text, "<prompt>", first_line=line)
            line += len(source.lines)
            _answer(session, source)
        except EOFError:
            print(end="\n" * on_terminal)
            return int(failed and not on_terminal)
        except UnicodeDecodeError:
            raise WebPPLError("standard input is not UTF-8 text") from None
        except WebPPLError as error:
            session.run.output.note(str(error))
            failed = True
        except KeyboardInterrupt as interruption:
            if not on_terminal:
                raise
            session.run.output.note(f"\n{interruption}".rstrip())
