"""The program's own arguments, read by the conventions of JavaScript's minimist."""

import re

from pywebppl.runtime.values.convert import to_number
from pywebppl.runtime.values.types import Value

_NUMBER = r"0[xX][0-9a-fA-F]+|[-+]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:e[-+]?[0-9]+)?"
_FLAG = r"--?[^-]"


def _value(text: str) -> Value:
    return to_number(text) if re.fullmatch(_NUMBER, text) else text


def _put(record: dict[str, Value], name: str, value: Value) -> None:
    """A dotted name makes nested objects, and a repeated one an array."""
    *path, name = name.split(".")
    for step in path:
        if type(record.get(step)) is not dict:
            record[step] = {}
        record = record[step]
    earlier = record.get(name)
    if earlier is None or type(earlier) is bool:
        record[name] = value
    else:
        record[name] = [*earlier, value] if type(earlier) is list else [earlier, value]


def parse_argv(file: str, arguments: list[str]) -> dict[str, Value]:
    plain: list[Value] = [file]
    argv: dict[str, Value] = {}
    pending = arguments[::-1]

    def following() -> Value:
        # Unlike minimist, `--mu -1` is minus one, not two switches.
        if not pending or pending[-1] == "--":
            return True
        if re.match(_FLAG, pending[-1]) and not re.fullmatch(_NUMBER, pending[-1]):
            return True
        return _value(pending.pop())

    while pending:
        word = pending.pop()
        if word == "--":
            plain += pending[::-1]
            break
        if match := re.fullmatch(r"(?s)--([^=]+)=(.*)", word):
            _put(argv, match[1], _value(match[2]))
        elif match := re.fullmatch(r"--no-(.+)", word):
            _put(argv, match[1], False)
        elif word.startswith("--"):
            value = following()
            _put(argv, word[2:], {"true": True, "false": False}.get(value, value))
        elif match := re.fullmatch(r"(?s)-([^\W\d]+)=?(.*)", word):
            for letter in match[1][:-1]:
                _put(argv, letter, True)
            _put(argv, match[1][-1], _value(match[2]) if match[2] else following())
        else:
            plain.append(_value(word))
    return {"_": plain, **argv}
