"""The methods of a tensor that have no counterpart in `T`."""

from math import prod

from pywebppl.runtime.errors import WebPPLError
from pywebppl.runtime.library.tensors.arguments import expect_array, expect_position
from pywebppl.runtime.library.tensors.entrywise import BINARY, UNARY
from pywebppl.runtime.library.tensors.operations import entry, method
from pywebppl.runtime.numeric.primitives import Number
from pywebppl.runtime.values import tensor_algebra as algebra
from pywebppl.runtime.values.inspect import describe
from pywebppl.runtime.values.tensor import (
    Tensor,
    shape_text,
)
from pywebppl.runtime.values.types import Value


@method("toArray")
def to_array(tensor: Tensor, *_: Value) -> Value:
    """The entries as nested arrays."""
    items: list[Value] = list(tensor.entries)
    for axis in reversed(range(len(tensor.dims))):
        n = tensor.dims[axis]
        items = [items[i * n : (i + 1) * n] for i in range(prod(tensor.dims[:axis]))]
    return items[0]


@method("get")
def entry_at(tensor: Tensor, coordinates: Value = None, *_: Value) -> Number:
    """The entry at an array of coordinates."""
    if len(expect_array(coordinates, "a tensor's get")) != len(tensor.dims):
        raise WebPPLError(f"{describe(coordinates)} is no place in dims {shape_text(tensor)}")
    position = 0.0
    for coordinate, n in zip(coordinates, tensor.dims, strict=True):
        position = position * float(n) + expect_position(coordinate, n, "a tensor's get")
    return entry(tensor, position)


@method("tril")
def lower_triangle(tensor: Tensor, *_: Value) -> Tensor:
    """The matrix with zeros above its diagonal."""
    rows = enumerate(algebra.rows_of(tensor))
    return Tensor(tensor.dims, [x if j <= i else 0.0 for i, row in rows for j, x in enumerate(row)])


@method("clone", "refClone")
def clone(tensor: Tensor, *_: Value) -> Tensor:
    """An equal tensor."""
    return Tensor(tensor.dims, tensor.flat)


@method("fill", "zero", "set", "reshape", "copy", "fromArray", "fromFlatArray")
def refuse_change(*_: Value) -> None:
    """An error, since a tensor cannot be changed."""
    raise WebPPLError(
        "a tensor cannot be changed once it is made",
        "Make a new one with Tensor(dims, array), T.reshape(t, dims), or T.add and the like.",
    )


method(*[name + "eq" for name in (*UNARY, *BINARY)])(refuse_change)
