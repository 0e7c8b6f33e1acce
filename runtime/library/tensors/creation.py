"""The functions that make tensors."""

from math import prod

from pywebppl.runtime.errors import WebPPLError
from pywebppl.runtime.library.tensors.arguments import (
    MAX_SIZE,
    expect_array,
    expect_dims,
    expect_numbers,
    expect_position,
    expect_whole,
    reshaped,
)
from pywebppl.runtime.numeric import primitives
from pywebppl.runtime.numeric.primitives import equal
from pywebppl.runtime.registry import native
from pywebppl.runtime.values import tensor_algebra as algebra
from pywebppl.runtime.values.tensor import (
    LARGE,
    Tensor,
    vector,
)
from pywebppl.runtime.values.types import Value


def _filled(dims: tuple[int, ...], x: float, user: str) -> Tensor:
    size = prod(dims)
    if size > MAX_SIZE:
        raise WebPPLError(f"{user} cannot make a tensor as large as {list(dims)}")
    if size <= 64 * LARGE:  # a list is made at once, and may never be needed as an array
        return Tensor(dims, [x] * size)
    import numpy

    return Tensor(dims, numpy.full(size, x))


@native("Vector", numeric=True)
def vector_(xs: Value = None, *_: Value) -> Tensor:
    """A column of the numbers in an array, with dims `[n, 1]`."""
    return vector(expect_numbers(xs, "Vector"))


@native("Matrix", numeric=True)
def matrix(given: Value = None, *_: Value) -> Tensor:
    """A matrix from an array of rows."""
    rows = [expect_numbers(row, "each row of Matrix") for row in expect_array(given, "Matrix")]
    widths = [len(row) for row in rows]
    if len(set(widths)) != 1:
        raise WebPPLError(f"Matrix needs rows of one length, but their lengths are {widths}")
    return Tensor((len(rows), widths[0]), [x for row in rows for x in row])


@native("Tensor", numeric=True)
def tensor_(dims: Value = None, xs: Value = None, *_: Value) -> Tensor:
    """A tensor of the given dims from a flat array, whose last index runs fastest."""
    return reshaped(vector(expect_numbers(xs, "Tensor")), dims, "Tensor")


@native("zeros")
def zeros(dims: Value = None, *_: Value) -> Tensor:
    """A tensor of zeros with the given dims."""
    return _filled(expect_dims(dims, "zeros"), 0.0, "zeros")


@native("ones")
def ones(dims: Value = None, *_: Value) -> Tensor:
    """A tensor of ones with the given dims."""
    return _filled(expect_dims(dims, "ones"), 1.0, "ones")


@native("idMatrix")
def identity_matrix(n: Value = None, *_: Value) -> Tensor:
    """The identity matrix with `n` rows."""
    return algebra.diagonal(_filled((expect_whole(n, "idMatrix", 2**15), 1), 1.0, "idMatrix"))


@native("oneHot", numeric=True)
def one_hot(k: Value = None, n: Value = None, *_: Value) -> Tensor:
    """A vector of `n` zeros, but for a one at position `k`."""
    size = expect_whole(n, "oneHot")
    if type(position := expect_position(k, size, "oneHot")) is not float:
        return vector([primitives.number(equal(position, float(i))) for i in range(size)])
    return vector([0.0] * int(position) + [1.0] + [0.0] * (size - int(position) - 1))
