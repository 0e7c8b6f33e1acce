"""Tensors and `T`, which is also `ad.tensor`."""

from collections.abc import Callable
from functools import reduce
from itertools import accumulate
from math import inf, prod

from pywebppl.runtime.errors import WebPPLError
from pywebppl.runtime.library import tensors_ad  # noqa: F401
from pywebppl.runtime.library.tensors_entrywise import BINARY, METHODS_ONLY, UNARY
from pywebppl.runtime.numeric import primitives
from pywebppl.runtime.numeric.primitives import Formula, Number, Symbolic, choose, equal, not_
from pywebppl.runtime.registry import F, native
from pywebppl.runtime.values import tensor_algebra as algebra
from pywebppl.runtime.values.convert import plain, to_number
from pywebppl.runtime.values.inspect import describe
from pywebppl.runtime.values.tensor import (
    LARGE,
    Tensor,
    entrywise,
    every,
    shape_text,
    total,
    vector,
)
from pywebppl.runtime.values.types import Value

MAX_SIZE = 2**31


def method(*names: str) -> Callable[[F], F]:
    return native(*[f"T.prototype.{name}" for name in names], numeric=True)


def in_t(name: str, as_method: bool = False, returns: str | None = None) -> Callable[[F], F]:
    def declare(function: F) -> F:
        native(f"T.{name}", f"ad.tensor.{name}", numeric=True, returns=returns)(function)
        return method(name)(function) if as_method else function

    return declare


def expect_tensor(value: Value, user: str) -> Tensor:
    if type(value) is Tensor:
        return value
    hint = "Vector([...]) makes a tensor of an array." if type(value) is list else None
    raise WebPPLError(f"{user} needs a tensor, but got {describe(value)}", hint)


def _number(value: Value, user: str) -> Number:
    if type(value) is not float and type(value) is not bool and not isinstance(value, Symbolic):
        raise WebPPLError(f"{user} needs numbers, but got {describe(value)}")
    return to_number(value)


def _array(value: Value, user: str) -> list[Value]:
    if type(value) is not list:
        raise WebPPLError(f"{user} needs an array, but got {describe(value)}")
    return value


def _numbers(value: Value, user: str) -> list[Number]:
    return [x if type(x) is float else _number(x, user) for x in _array(value, user)]


def _whole(value: Value, user: str, highest: int = MAX_SIZE) -> int:
    x = plain(value)
    if type(x) is not float or not x.is_integer() or not 0.0 <= x <= highest:
        raise WebPPLError(f"{user} needs a whole number from 0 to {highest}, not {describe(x)}")
    return int(x)


def _dims(value: Value, user: str) -> tuple[int, ...]:
    if type(value) is not list:
        raise WebPPLError(f"{user} needs dims, such as [3, 1], but got {describe(value)}")
    return tuple([_whole(n, user) for n in value])


def _listed(args: tuple[Value, ...]) -> list[Value]:
    """For functions that take either one array or several arguments."""
    return args[0] if len(args) == 1 and type(args[0]) is list else list(args)


def _filled(dims: tuple[int, ...], x: float, user: str) -> Tensor:
    size = prod(dims)
    if size > MAX_SIZE:
        raise WebPPLError(f"{user} cannot make a tensor as large as {list(dims)}")
    if size <= 64 * LARGE:  # a list is made at once, and may never be needed as an array
        return Tensor(dims, [x] * size)
    import numpy

    return Tensor(dims, numpy.full(size, x))


def _reshaped(tensor: Tensor, dims: Value, user: str) -> Tensor:
    shape = _dims(dims, user)
    if prod(shape) != tensor.size:
        raise WebPPLError(f"{user} cannot fit {tensor.size} entries to the dims {list(shape)}")
    return Tensor(shape, tensor.flat)


@native("Vector", numeric=True)
def vector_(xs: Value = None, *_: Value) -> Tensor:
    """A column of the numbers in an array, with dims `[n, 1]`."""
    return vector(_numbers(xs, "Vector"))


@native("Matrix", numeric=True)
def matrix(given: Value = None, *_: Value) -> Tensor:
    """A matrix from an array of rows."""
    rows = [_numbers(row, "each row of Matrix") for row in _array(given, "Matrix")]
    widths = [len(row) for row in rows]
    if len(set(widths)) != 1:
        raise WebPPLError(f"Matrix needs rows of one length, but their lengths are {widths}")
    return Tensor((len(rows), widths[0]), [x for row in rows for x in row])


@native("Tensor", numeric=True)
def tensor_(dims: Value = None, xs: Value = None, *_: Value) -> Tensor:
    """A tensor of the given dims from a flat array, whose last index runs fastest."""
    return _reshaped(vector(_numbers(xs, "Tensor")), dims, "Tensor")


@native("zeros")
def zeros(dims: Value = None, *_: Value) -> Tensor:
    """A tensor of zeros with the given dims."""
    return _filled(_dims(dims, "zeros"), 0.0, "zeros")


@native("ones")
def ones(dims: Value = None, *_: Value) -> Tensor:
    """A tensor of ones with the given dims."""
    return _filled(_dims(dims, "ones"), 1.0, "ones")


@native("idMatrix")
def identity_matrix(n: Value = None, *_: Value) -> Tensor:
    """The identity matrix with `n` rows."""
    return algebra.diagonal(_filled((_whole(n, "idMatrix", 2**15), 1), 1.0, "idMatrix"))


def _position(value: Value, size: int, user: str) -> Number:
    inside = type(value) is float or isinstance(value, Symbolic)
    if not inside or not primitives.require(
        (value >= 0.0) & (value < float(size)) & primitives.is_whole(value)
    ):
        raise WebPPLError(f"{user} needs a position from 0 to {size - 1}, not {describe(value)}")
    return value


@native("oneHot", numeric=True)
def one_hot(k: Value = None, n: Value = None, *_: Value) -> Tensor:
    """A vector of `n` zeros, but for a one at position `k`."""
    size = _whole(n, "oneHot")
    if type(position := _position(k, size, "oneHot")) is not float:
        return vector([primitives.number(equal(position, float(i))) for i in range(size)])
    return vector([0.0] * int(position) + [1.0] + [0.0] * (size - int(position) - 1))


@native("dims", numeric=True)
def dims_(t: Value = None, *_: Value) -> Value:
    """The length of each of a tensor's axes."""
    return expect_tensor(t, "dims").member("dims")


@native("concat", numeric=True)
def concat(ts: Value = None, *_: Value) -> Tensor:
    """One vector of all the entries of an array of tensors."""
    for t in _array(ts, "concat"):
        if type(t) is list:
            raise WebPPLError(
                "concat joins tensors, but got arrays", "For arrays, use a.concat(b)."
            )
    flat = algebra.joined([expect_tensor(t, "concat") for t in ts])
    return Tensor((flat.size, 1), flat.flat)


@native("squishToProbSimplex", "numeric.squishToProbSimplex", numeric=True)
def squish(t: Value = None, *_: Value) -> Tensor:
    """A vector of n + 1 probabilities from n numbers: the softmax of those and a zero."""
    return algebra.onto_simplex(expect_tensor(t, "squishToProbSimplex"))


@in_t("concat")
def concat_flat(*args: Value) -> Tensor:
    """A flat tensor of all the entries of some tensors, or of an array of them."""
    return algebra.joined([expect_tensor(t, "T.concat") for t in _listed(args)])


@in_t("fromScalars")
def from_scalars(*args: Value) -> Tensor:
    """A flat tensor of some numbers, or of an array of them."""
    entries = _numbers(_listed(args), "T.fromScalars")
    return Tensor((len(entries),), entries)


@method("toFlatArray")
@in_t("toScalars")
def to_scalars(t: Value = None, *_: Value) -> Value:
    """The entries as a flat array."""
    return list(expect_tensor(t, "T.toScalars").entries)


@in_t("get", returns="number")
def entry(t: Value = None, i: Value = None, *_: Value) -> Number:
    """The entry at a position in the flat order."""
    tensor = expect_tensor(t, "T.get")
    if type(i) is not float or not (0.0 <= i < tensor.size and i.is_integer()):
        return choose(_position(i, tensor.size, "T.get"), tensor.entries)
    if tensor.is_listed or tensor.size <= LARGE:
        return tensor.entries[int(i)]
    return total(algebra.part(tensor, int(i), int(i) + 1))


@in_t("range")
def range_(t: Value = None, start: Value = None, end: Value = None, *_: Value) -> Tensor:
    """A flat tensor of the entries from `start` up to, and without, `end`."""
    tensor = expect_tensor(t, "T.range")
    stop = _whole(end, "T.range's end", tensor.size)
    return algebra.part(tensor, _whole(start, "T.range's start", stop), stop)


@in_t("split")
def split(t: Value = None, lengths: Value = None, *_: Value) -> Value:
    """The entries cut into flat tensors of the given lengths."""
    tensor, sizes = expect_tensor(t, "T.split"), _dims(lengths, "T.split")
    if sum(sizes) > tensor.size:
        raise WebPPLError(f"T.split cannot cut {tensor.size} entries into parts of {list(sizes)}")
    stops = zip(accumulate(sizes), sizes, strict=True)
    return [algebra.part(tensor, stop - size, stop) for stop, size in stops]


@in_t("reshape")
def reshape(t: Value = None, dims: Value = None, *_: Value) -> Tensor:
    """The same entries under other dims."""
    return _reshaped(expect_tensor(t, "T.reshape"), dims, "T.reshape")


@in_t("dot", as_method=True)
def dot(a: Value = None, b: Value = None, *_: Value) -> Tensor:
    """The matrix product."""
    return algebra.dot(expect_tensor(a, "T.dot"), expect_tensor(b, "T.dot"))


def _of_one_tensor(name: str, operation: Callable[[Tensor], Value], meaning: str) -> None:
    def function(t: Value = None, *_: Value) -> Value:
        return operation(t if type(t) is Tensor else expect_tensor(t, f"T.{name}"))

    function.__doc__ = meaning
    in_t(name, as_method=True)(function)


for _name, _operation, _meaning in (
    ("sumreduce", total, "The sum of the entries."),
    ("allreduce", lambda t: every(lambda x: not_(equal(x, 0.0)), t), "Whether no entry is 0."),
    ("anyreduce", lambda t: not_(every(lambda x: equal(x, 0.0), t)), "Whether any entry is not 0."),
    ("minreduce", lambda t: reduce(primitives.minimum, t.entries, inf), "The smallest entry."),
    ("maxreduce", lambda t: reduce(primitives.maximum, t.entries, -inf), "The largest entry."),
    ("softmax", algebra.softmax, "The exponentials of the entries, scaled to sum to 1."),
    ("transpose", algebra.transpose, "The matrix with its rows as columns."),
    ("diagonal", algebra.diagonal, "The square matrix with a vector on its diagonal."),
    ("inverse", algebra.inverse, "The inverse of a square matrix."),
    ("determinant", algebra.determinant, "The determinant of a square matrix."),
    ("cholesky", algebra.cholesky, "The lower triangular L such that L L' is the matrix."),
):
    _of_one_tensor(_name, _operation, _meaning)


def _entry_by_entry(name: str, formula: Formula, meaning: str, arity: int) -> None:
    user = f"T.{name}"

    def function(a: Value = None, b: Value = None, *_: Value) -> Tensor:
        if arity == 1 or type(b) is not Tensor:
            expect_tensor(a, user)
        operands = (a, b)[:arity]
        return entrywise(formula, *[x if type(x) is Tensor else _number(x, user) for x in operands])

    function.__doc__ = f"{meaning}, entry by entry." + " Either may be a number." * (arity - 1)
    (method(name) if name in METHODS_ONLY else in_t(name, True))(function)


for _arity, _table in enumerate((UNARY, BINARY), 1):
    for _name, (_formula, _meaning) in _table.items():
        _entry_by_entry(_name, _formula, _meaning, _arity)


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
    if len(_array(coordinates, "a tensor's get")) != len(tensor.dims):
        raise WebPPLError(f"{describe(coordinates)} is no place in dims {shape_text(tensor)}")
    position = 0.0
    for coordinate, n in zip(coordinates, tensor.dims, strict=True):
        position = position * float(n) + _position(coordinate, n, "a tensor's get")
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
