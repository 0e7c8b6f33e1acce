"""Sums, products and moments of arrays. They add in WebPPL's order, so they round as it does."""

from collections.abc import Iterable
from functools import reduce

from pywebppl.runtime.errors import WebPPLError
from pywebppl.runtime.library.lists import items_of
from pywebppl.runtime.numeric.primitives import Number, div, sqrt
from pywebppl.runtime.registry import native
from pywebppl.runtime.run import current
from pywebppl.runtime.values import operators
from pywebppl.runtime.values.convert import to_number
from pywebppl.runtime.values.inspect import describe
from pywebppl.runtime.values.types import Value


def added(numbers: Iterable[Number]) -> Number:
    """From left to right. Python's `sum` compensates for rounding, which JavaScript does not."""
    total: Number = 0.0
    for x in numbers:
        total = total + x
    return total


def numbers_of(xs: Value, user: str) -> list[Number]:
    return [x if type(x) is float else _number(x, user) for x in items_of(xs, user)]


def _number(value: Value, user: str) -> Number:
    if type(value) is str:
        raise WebPPLError(
            f"{user} needs numbers, but one element is the string {describe(value)}",
            "Convert text first, as in map(Number, xs).",
        )
    return to_number(value)


@native("sum", numeric=True)
def sum_(xs: Value = None, *_: Value) -> Value:
    """The sum of the elements."""
    items = xs if type(xs) is list else items_of(xs, "sum")
    total: Value = 0.0
    try:
        for x in reversed(items):
            total = x + total
    except TypeError:
        total = reduce(lambda total, x: operators.add(x, total), reversed(items), 0.0)
        if type(total) is str:
            current().warn("sum was given elements that are not numbers, so it joins them as text")
    return total


@native("product", numeric=True, returns="number")
def product(xs: Value = None, *_: Value) -> Value:
    """The product of the elements."""
    total = 1.0
    for x in reversed(items_of(xs, "product")):
        total = (x if type(x) is float else to_number(x)) * total
    return total


def _mean(numbers: list[Number]) -> Number:
    return div(added(reversed(numbers)), float(len(numbers)))


def _variance(numbers: list[Number], mean: Value) -> Number:
    centre = _mean(numbers) if mean is None else to_number(mean)
    return _mean([(x - centre) * (x - centre) for x in numbers])


@native("listMean", numeric=True, returns="number")
def list_mean(xs: Value = None, *_: Value) -> Value:
    """The mean of the elements."""
    return _mean(numbers_of(xs, "listMean"))


@native("listVar", numeric=True, returns="number")
def list_variance(xs: Value = None, mean: Value = None, *_: Value) -> Value:
    """The mean squared distance of the elements from their mean, or from the one given."""
    return _variance(numbers_of(xs, "listVar"), mean)


@native("listStdev", numeric=True, returns="number")
def list_deviation(xs: Value = None, mean: Value = None, *_: Value) -> Value:
    """The square root of `listVar`."""
    return sqrt(_variance(numbers_of(xs, "listStdev"), mean))


@native("normalize", numeric=True, fresh=True)
def normalize(xs: Value = None, *_: Value) -> Value:
    """The elements divided by their sum."""
    numbers = numbers_of(xs, "normalize")
    total = added(reversed(numbers))
    if type(total) is float and total:
        return [x / total for x in numbers]
    return [div(x, total) for x in numbers]
