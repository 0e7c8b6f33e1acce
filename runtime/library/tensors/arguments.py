"""Checks on the arguments of the tensor functions."""

from math import prod

from pywebppl.runtime.errors import WebPPLError
from pywebppl.runtime.numeric import primitives
from pywebppl.runtime.numeric.primitives import Number, Symbolic
from pywebppl.runtime.values.convert import plain, to_number
from pywebppl.runtime.values.inspect import describe
from pywebppl.runtime.values.tensor import (
    Tensor,
)
from pywebppl.runtime.values.types import Value

MAX_SIZE = 2.0**31


def expect_tensor(value: Value, user: str) -> Tensor:
    if type(value) is Tensor:
        return value
    hint = "Vector([...]) makes a tensor of an array." if type(value) is list else None
    raise WebPPLError(f"{user} needs a tensor, but got {describe(value)}", hint)


def expect_number(value: Value, user: str) -> Number:
    if type(value) is not float and type(value) is not bool and not isinstance(value, Symbolic):
        raise WebPPLError(f"{user} needs numbers, but got {describe(value)}")
    return to_number(value)


def expect_array(value: Value, user: str) -> list[Value]:
    if type(value) is not list:
        raise WebPPLError(f"{user} needs an array, but got {describe(value)}")
    return value


def expect_numbers(value: Value, user: str) -> list[Number]:
    return [x if type(x) is float else expect_number(x, user) for x in expect_array(value, user)]


def expect_whole(value: Value, user: str, highest: float = MAX_SIZE) -> int:
    x = plain(value)
    if type(x) is not float or not x.is_integer() or not 0.0 <= x <= highest:
        raise WebPPLError(f"{user} needs a whole number from 0 to {highest:.0f}, not {describe(x)}")
    return int(x)


def expect_dims(value: Value, user: str) -> tuple[int, ...]:
    if type(value) is not list:
        raise WebPPLError(f"{user} needs dims, such as [3, 1], but got {describe(value)}")
    return tuple([expect_whole(n, user) for n in value])


def reshaped(tensor: Tensor, dims: Value, user: str) -> Tensor:
    shape = expect_dims(dims, user)
    if prod(shape) != tensor.size:
        raise WebPPLError(f"{user} cannot fit {tensor.size} entries to the dims {list(shape)}")
    return Tensor(shape, tensor.flat)


def expect_position(value: Value, size: int, user: str) -> Number:
    inside = type(value) is float or isinstance(value, Symbolic)
    if not inside or not primitives.require(
        (value >= 0.0) & (value < float(size)) & primitives.is_whole(value)
    ):
        raise WebPPLError(f"{user} needs a position from 0 to {size - 1}, not {describe(value)}")
    return value
