"""Operations on whole tensors.

Each has a form on lists, written over the primitives so that tapes and graphs pass through it, and
a form on arrays with the rule that carries a gradient back through it.
"""

from collections.abc import Sequence
from itertools import accumulate, chain
from math import inf
from typing import Any

from pywebppl.runtime.errors import WebPPLError
from pywebppl.runtime.numeric.primitives import (
    Number,
    absolute,
    detach,
    div,
    equal,
    exp,
    maximum,
    not_,
    quietly,
    require,
    scale,
    sqrt,
    where,
)
from pywebppl.runtime.numeric.recorded import Pullback, recorded, value_of
from pywebppl.runtime.values.tensor import (
    Tensor,
    count_work,
    entrywise,
    shape_text,
    total,
    wants_arrays,
)

Rows = list[list[Number]]
Array = Any


def _shape(matrix: Tensor, user: str, square: bool = False) -> tuple[int, int]:
    dims = matrix.dims
    if len(dims) != 2 or (square and dims[0] != dims[1]):
        raise WebPPLError(
            f"{user} needs a {'square ' * square}matrix, but got dims {shape_text(matrix)}",
            "T.reshape(t, [n, 1]) makes a column of a flat tensor." if len(dims) == 1 else None,
        )
    return dims[0], dims[1]


def rows_of(matrix: Tensor) -> Rows:
    height, width = _shape(matrix, "this operation")
    return [matrix.entries[i * width : (i + 1) * width] for i in range(height)]


def _from_rows(rows: Rows) -> Tensor:
    return Tensor((len(rows), len(rows)), list(chain.from_iterable(rows)))


def _shaped(tensor: Tensor) -> Array:
    return value_of(tensor.array).reshape(tensor.dims)


def _result(array: Array, *rules: tuple[Tensor, Pullback]) -> Tensor:
    """Each rule takes and gives arrays in their full shapes."""
    links = [
        (source.array, lambda flat, rule=rule: quietly(rule, flat.reshape(array.shape)).ravel())
        for source, rule in rules
    ]
    return Tensor(array.shape, recorded(array.ravel(), *links))


def part(tensor: Tensor, start: int, stop: int, step: int = 1) -> Tensor:
    """A slice of the flat entries."""
    positions = slice(start, stop, step)
    if tensor.is_listed:
        entries = tensor.entries[positions]
        return Tensor((len(entries),), entries)
    import numpy

    def scatter(adjoint: Array) -> Array:
        spread = numpy.zeros(tensor.size)
        spread[positions] = adjoint
        return spread

    return _result(value_of(tensor.array)[positions], (tensor, scatter))


def joined(tensors: Sequence[Tensor]) -> Tensor:
    """All the entries, end to end."""
    size = sum([tensor.size for tensor in tensors])
    if not wants_arrays(0, *tensors):
        return Tensor((size,), [x for tensor in tensors for x in tensor.entries])
    import numpy

    def share(tensor: Tensor, stop: int) -> tuple[Tensor, Pullback]:
        return tensor, lambda adjoint: adjoint[stop - tensor.size : stop]

    shares = map(share, tensors, accumulate([tensor.size for tensor in tensors]))
    return _result(numpy.concatenate([value_of(tensor.array) for tensor in tensors]), *shares)


def transpose(matrix: Tensor) -> Tensor:
    height, width = _shape(matrix, "T.transpose")
    if not wants_arrays(matrix.size, matrix):
        return Tensor((width, height), [x for j in range(width) for x in matrix.entries[j::width]])
    return _result(_shaped(matrix).T, (matrix, lambda adjoint: adjoint.T))


def diagonal(column: Tensor) -> Tensor:
    """The square matrix with a vector on its diagonal."""
    if not column.is_vector:
        raise WebPPLError(f"T.diagonal needs a vector, but got dims {shape_text(column)}")
    n = column.size
    if not wants_arrays(n * n, column):
        entries = [0.0] * (n * n)
        entries[:: n + 1] = column.entries
        return Tensor((n, n), entries)
    import numpy

    return _result(numpy.diag(value_of(column.array)), (column, numpy.diag))


def _inner(xs: list[Number], ys: list[Number]) -> Number:
    total = 0.0
    for x, y in zip(xs, ys):
        total = total + x * y
    return total


def dot(a: Tensor, b: Tensor) -> Tensor:
    """The matrix product."""
    (height, inner), (b_height, width) = _shape(a, "T.dot"), _shape(b, "T.dot")
    if inner != b_height:
        raise WebPPLError(
            "T.dot needs as many columns in its first matrix as rows in its second, "
            f"but got dims {shape_text(a)} and {shape_text(b)}",
            "For two vectors, write T.dot(T.transpose(a), b)." if inner == width == 1 else None,
        )
    count_work(height * inner * width)
    if not wants_arrays(height * inner * width, a, b):
        xs, ys, products = a.entries, b.entries, []
        for row in range(height):  # `_inner` would need each row and column copied out first
            for column in range(width):
                product = 0.0
                for k in range(inner):
                    product = product + xs[row * inner + k] * ys[k * width + column]
                products.append(product)
        return Tensor((height, width), products)
    x, y = _shaped(a), _shaped(b)
    return _result(quietly(x.dot, y), (a, lambda g: g.dot(y.T)), (b, lambda g: x.T.dot(g)))


def _eliminate(rows: Rows) -> Number:
    """Gauss-Jordan elimination, in place, of the leading square. Gives its determinant."""
    result = 1.0
    for j in range(len(rows)):
        for i in range(j + 1, len(rows)):
            if (swap := absolute(rows[i][j]) > absolute(rows[j][j])) is False:
                continue
            pairs = list(zip(rows[i], rows[j]))
            rows[i] = [where(swap, y, x) for x, y in pairs]
            rows[j] = [where(swap, x, y) for x, y in pairs]
            result = where(swap, -result, result)
        pivot = rows[j][j]
        result = result * pivot
        divisor = where(equal(pivot, 0.0), 1.0, pivot)
        rows[j] = [x / divisor for x in rows[j]]
        for i, row in enumerate(rows):
            if i != j:
                rows[i] = [x - row[j] * y for x, y in zip(row, rows[j])]
    return result


def determinant(matrix: Tensor) -> Number:
    n, _ = _shape(matrix, "T.determinant", square=True)
    if not wants_arrays(n**3, matrix):
        return _eliminate(rows_of(matrix))
    import numpy

    x = _shaped(matrix)
    result = float(quietly(numpy.linalg.det, x))

    def pullback(adjoint: float) -> Array:
        return quietly(
            scale, adjoint * result, numpy.linalg.inv(x).T.ravel() if result else x.ravel()
        )

    return recorded(result, (matrix.array, pullback))


def inverse(matrix: Tensor) -> Tensor:
    n, _ = _shape(matrix, "T.inverse", square=True)
    if not wants_arrays(n**3, matrix):
        rows = [row + [float(i == j) for j in range(n)] for i, row in enumerate(rows_of(matrix))]
        _eliminate(rows)
        if all([require(not_(equal(row[i], 0.0))) for i, row in enumerate(rows)]):
            return _from_rows([row[n:] for row in rows])
    else:
        import numpy

        try:
            y = numpy.linalg.inv(_shaped(matrix))
            return _result(y, (matrix, lambda adjoint: -y.T @ adjoint @ y.T))
        except numpy.linalg.LinAlgError:
            pass
    raise WebPPLError("T.inverse was given a singular matrix, which has no inverse")


def cholesky(matrix: Tensor, user: str = "T.cholesky") -> Tensor:
    """The lower triangular L such that L L' is the matrix. Only the lower triangle is read."""
    n, _ = _shape(matrix, user, square=True)
    factor = (_array_cholesky if wants_arrays(n**3, matrix) else _listed_cholesky)(matrix)
    if factor is None:
        raise WebPPLError(f"{user} needs a positive definite matrix, and this one is not")
    return factor


def _listed_cholesky(matrix: Tensor) -> Tensor | None:
    factor: Rows = []
    for i, row in enumerate(rows_of(matrix)):
        new: list[Number] = []
        for j, earlier in enumerate(factor):
            new.append(div(row[j] - _inner(new, earlier), earlier[j]))
        left = row[i] - _inner(new, new)
        if not require(left > 0.0):
            return None
        factor.append([*new, sqrt(left)] + [0.0] * (len(row) - i - 1))
    return _from_rows(factor)


def _array_cholesky(matrix: Tensor) -> Tensor | None:
    import numpy

    try:
        factor = numpy.linalg.cholesky(_shaped(matrix))
    except numpy.linalg.LinAlgError:
        return None

    def lower_half(x: Array) -> Array:
        return numpy.tril(x) - 0.5 * numpy.diag(numpy.diag(x))

    def pullback(adjoint: Array) -> Array:
        undo = numpy.linalg.inv(factor)
        full = undo.T @ lower_half(factor.T @ adjoint) @ undo
        return lower_half(full + full.T)

    return _result(factor, (matrix, pullback))


def largest(tensor: Tensor) -> Number:
    """The largest entry, without its gradient."""
    if not tensor.is_listed:
        return float(value_of(tensor.array).max(initial=-inf))
    top = -inf
    for x in tensor.entries:
        top = maximum(top, x)
    return top if type(top) is float else detach(top)


def softmax(tensor: Tensor) -> Tensor:
    """The exponentials of the entries, scaled to sum to 1."""
    weights = entrywise(lambda x, top: exp(x - top), tensor, largest(tensor))
    return entrywise(div, weights, total(weights))


def onto_simplex(tensor: Tensor) -> Tensor:
    """The softmax of the entries and one further zero, as a vector."""
    return Tensor((tensor.size + 1, 1), softmax(joined([tensor, Tensor((1,), [0.0])])).flat)
