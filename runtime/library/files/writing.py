"""Writes values as CSV in which a label cannot become a spreadsheet's formula."""

import csv
import re
from collections.abc import Iterable

from pywebppl.runtime.values.convert import DECIMAL, number_text, to_string
from pywebppl.runtime.values.types import NULL, Value

_FORMULA = re.compile(rf"(?!\s*{DECIMAL}\s*\Z)(?:[\t\r]|\s*[-=+@])")
_NEEDS_QUOTES = re.compile(r'[",;\t\r\n]')


def _cell(value: Value) -> str:
    if type(value) is float:
        return number_text(value)
    text = "" if value is None or value is NULL else to_string(value)
    if _FORMULA.match(text):
        text = "'" + text
    return '"' + text.replace('"', '""') + '"' if _NEEDS_QUOTES.search(text) else text


def csv_text(rows: Iterable[Iterable[Value]]) -> str:
    return "".join([",".join(map(_cell, row)) + "\n" for row in rows])


def csv_line(line: str) -> str:
    """A line that the program has put together itself, changed only if a cell needs it."""
    rows = list(csv.reader(line.splitlines(keepends=True)))
    risky = any(_FORMULA.match(cell) for row in rows for cell in row)
    return csv_text(rows) if risky else line + "\n"
