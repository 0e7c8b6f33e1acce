"""The options of inference methods: declared once, for the checks and the reference page alike."""

from collections.abc import Callable, Iterable
from math import inf
from typing import NamedTuple

from pywebppl.runtime.errors import WebPPLError, closest, did_you_mean
from pywebppl.runtime.recent import Recent
from pywebppl.runtime.run import current
from pywebppl.runtime.values.convert import truthy
from pywebppl.runtime.values.inspect import describe
from pywebppl.runtime.values.types import Value

Options = dict[str, Value]


class Option(NamedTuple):
    """`read` takes the option's name and value, checks it, and gives what the method works with."""

    default: Value
    meaning: str
    read: Callable[[str, Value], Value] = lambda name, value: value


def count(least: int) -> Callable[[str, Value], Value]:
    def read(name: str, value: Value) -> Value:
        if type(value) is not float or not value >= least:
            raise WebPPLError(f"`{name}` must be a number, at least {least}, not {describe(value)}")
        if value == inf and not name.startswith("max"):
            raise WebPPLError(f"`{name}` must be finite")
        return value if value == inf else -int(-value // 1)

    return read


def number(name: str, value: Value) -> Value:
    if type(value) is not float or value != value:
        raise WebPPLError(f"`{name}` must be a number, not {describe(value)}")
    return value


def within(low: float, high: float = inf, above: bool = False) -> Callable[[str, Value], Value]:
    """A finite number from `low`, or `above` it, to `high`."""

    def read(name: str, value: Value) -> Value:
        if not low <= number(name, value) <= high or value == inf or (above and value == low):
            bounds = f"{'above' if above else 'at least'} {low:g}"
            bounds += f" and at most {high:g}" if high < inf else ""
            raise WebPPLError(f"`{name}` must be a finite number, {bounds}, not {describe(value)}")
        return value

    return read


def function(name: str, value: Value) -> Value:
    if not callable(value):
        raise WebPPLError(f"`{name}` must be a function, not {describe(value)}")
    return value


def flag(_: str, value: Value) -> bool:
    return truthy(value)


def one_of(*choices: str) -> Callable[[str, Value], Value]:
    def read(name: str, value: Value) -> Value:
        if value not in choices:
            raise WebPPLError(
                f"`{name}` must be one of {', '.join(choices)}, not {describe(value)}",
                did_you_mean(value, choices) if type(value) is str else None,
            )
        return value

    return read


def named(option: str, value: Value, names: Iterable[str]) -> tuple[str, Value]:
    """A name and its own options, from `'HMC'` or `{HMC: {steps: 10}}`."""
    choice = {value: None} if type(value) is str else value
    if type(choice) is not dict or len(choice) != 1:
        raise WebPPLError(f"`{option}` must be a name or an object of one, not {describe(value)}")
    ((name, given),) = choice.items()
    return one_of(*names)(option, name), given


_MEANT = Recent[tuple[str, tuple[str, ...]], str | None](lambda asked: closest(*asked))


def read_options(owner: str, declared: dict[str, Option], given: Value) -> Options:
    if given is not None and type(given) is not dict:
        raise WebPPLError(f"the options of {owner} must be an object, not {describe(given)}")
    options = {}
    for name in declared:
        options[name] = declared[name].default
    if not given:
        return options
    misspelt = {}
    for name, value in given.items():
        if name in declared:
            if value is not None:
                options[name] = declared[name].read(name, value)
        elif meant := _MEANT[name, tuple([other for other in declared if other not in given])]:
            misspelt[f"`{name}`"] = f"`{meant}`"
        else:
            current().warn(f"{owner} does not use the option `{name}`")
    if misspelt:
        raise WebPPLError(
            f"{owner} has no option {', '.join(misspelt)}",
            f"Did you mean {', '.join(misspelt.values())}?",
        )
    return options
