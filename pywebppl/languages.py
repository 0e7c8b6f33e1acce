"""Which language a file is in, and how each prints its values."""

from collections.abc import Callable

from pywebppl.runtime.values.inspect import describe, display_text
from pywebppl.runtime.values.types import Value


def language_of(path: str) -> str:
    return "church" if path.lower().endswith(".church") else "webppl"


def printer(language: str) -> Callable[[Value], str]:
    """For a program's value."""
    if language != "church":
        return display_text
    from pywebppl.runtime.library.church.printing import shown

    return shown


def describer(language: str) -> Callable[[Value], str]:
    """For a value in an error's report."""
    if language != "church":
        return describe
    from pywebppl.runtime.library.church.printing import described

    return described
