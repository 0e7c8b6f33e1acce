"""Tensors, and formulas applied to each of their entries.

A small tensor is a list, so that a small program never waits for NumPy, and so is one that holds
graph nodes. Work on large ones is done on arrays. Only a package can change a tensor.
"""

from collections.abc import Hashable
from functools import partial
from math import prod

from pywebppl.runtime.errors import WebPPLError
from pywebppl.runtime.numeric.primitives import Formula, Number, quietly
from pywebppl.runtime.numeric.recorded import Recorded, has_gradient, recorded, value_of
from pywebppl.runtime.registry import lookup
from pywebppl.runtime.run import current
from pywebppl.runtime.traits import attributes_of
from pywebppl.runtime.values.convert import to_string
from pywebppl.runtime.values.inspect import inspect
from pywebppl.runtime.values.keys import key
from pywebppl.runtime.values.types import Host, Value

LARGE = 128
"""The number of entries past which arrays repay the conversion."""

OPERATIONS_PER_STEP, STEPS_ON_ARRAYS = 10, 3  # in `Run.work`; NumPy's time is mostly overhead
_FITS_ARRAY = frozenset({float, Recorded})


class Tensor(Host):
    """Made from its entries in row-major order: a list, a flat array or a `Recorded` flat array.

    `entries` and `array` give the two forms; the other is made on first use.
    """

    __slots__ = ("_array", "_entries", "dims", "is_listed", "size")
    is_mutable = True

    def __init__(self, dims: tuple[int, ...], entries: Number) -> None:
        self.dims, self.is_listed = dims, type(entries) is list
        self.size = dims[0] * dims[1] if len(dims) == 2 else prod(dims)  # which is slower
        self._entries: list[Number] | None = entries if self.is_listed else None
        self._array: Number = None if self.is_listed else entries

    @property
    def entries(self) -> list[Number]:
        """These may be symbolic. Do not change the list."""
        if self._entries is None:
            array = self._array
            self._entries = _unpacked(array) if type(array) is Recorded else array.tolist()
        return self._entries

    @property
    def array(self) -> Number:
        """Only for a tensor that `fits_array`."""
        if self._array is None:
            self._array = _packed(self.entries)
        return self._array

    @property
    def flat(self) -> Number:
        """The entries, in the form that it was made from."""
        return self._entries if self.is_listed else self._array

    @property
    def fits_array(self) -> bool:
        return self._array is not None or _FITS_ARRAY.issuperset(map(type, self.entries))

    @property
    def is_vector(self) -> bool:
        return len(self.dims) == 2 and self.dims[1] == 1

    @property
    def has_gradient(self) -> bool:
        return has_gradient(self.flat)

    def detached(self) -> "Tensor":
        if self.is_listed:
            return Tensor(self.dims, list(map(value_of, self.entries)))
        return Tensor(self.dims, value_of(self._array))

    def member(self, name: str) -> Value:
        if name == "dims":
            return list(map(float, self.dims))
        if name == "length" or name == "rank":
            return float(self.size if name == "length" else len(self.dims))
        if name != "data":
            return self._method(name)
        entries = self.entries
        if (run := current(None)) and run.package_call:  # which may write to them
            self.is_listed, self._array = True, None
        return entries

    def _method(self, name: str) -> Value:
        """Kept out of the table of methods, where `get` or `add` would shadow a program's own."""
        function = lookup(f"T.prototype.{name}")
        if function is None:
            return None

        def bound(*args: Value) -> Value:
            return function(self, *args)

        attributes_of(bound).update({"traits": function.traits, "method": function, "target": self})
        return bound

    def fields(self) -> dict[str, Value]:
        return {name: self.member(name) for name in ("dims", "length", "data")}

    def as_json(self) -> Value:
        """JavaScript writes a typed array as an object."""
        return {**self.fields(), "data": {str(i): x for i, x in enumerate(self.entries)}}

    def text(self) -> str:
        return to_string(self.entries)

    def shown(self) -> str:
        """As Node prints it."""
        data = f"Float64Array({self.size}) {inspect(self.entries)}".replace("\n", "\n  ")
        parts = [f"dims: {inspect(self.member('dims'))}", f"length: {self.size}", f"data: {data}"]
        if len(line := ", ".join(parts)) <= 60 and "\n" not in line:
            return f"Tensor {{ {line} }}"
        return "Tensor {\n  " + ",\n  ".join(parts) + "\n}"

    def key(self) -> Hashable:
        return b"tensor", self.dims, key(self.entries)


def vector(entries: list[Number]) -> Tensor:
    return Tensor((len(entries), 1), entries)


def _packed(entries: list[Number]) -> Number:
    import numpy

    if Recorded not in map(type, entries):
        return numpy.array(entries, float)
    links = [(x, lambda adjoint, i=i: adjoint.item(i)) for i, x in enumerate(entries)]
    return recorded(numpy.array(list(map(value_of, entries)), float), *links)


def _unpacked(array: Recorded) -> list[Number]:
    """The entries pool their gradients, and one link hands all of them on to the array."""
    import numpy

    pool = numpy.zeros(len(value_of(array)))

    def drain(_: float) -> Number:
        pooled, pool[:] = pool.copy(), 0.0
        return pooled

    def deposit(position: int, adjoint: float) -> float:
        pool[position] = adjoint
        return 1.0

    hub = recorded(0.0, (array, drain))
    return [recorded(x, (hub, partial(deposit, i))) for i, x in enumerate(value_of(array).tolist())]


def count_work(operations: int) -> None:
    """Tells the run, which otherwise would take a network for a model too small to stage."""
    if run := current(None):
        run.work += min(operations // OPERATIONS_PER_STEP, STEPS_ON_ARRAYS)


def wants_arrays(work: int, *operands: Tensor | Number) -> bool:
    """Whether to do `work` steps of arithmetic on these tensors and numbers with NumPy."""
    if work <= LARGE:
        for x in operands:
            if type(x) is Tensor and not x.is_listed:
                break
        else:
            return False
    return all([x.fits_array if type(x) is Tensor else type(x) in _FITS_ARRAY for x in operands])


def shape_text(tensor: Tensor) -> str:
    return str(list(tensor.dims))


def _line_up(a: Tensor, b: Tensor) -> bool:
    """Axes of length 1 do not count, and a tensor of rank 1 suits any shape of its size."""
    if a.size == b.size and (len(a.dims) == 1 or len(b.dims) == 1):
        return True
    return [n for n in a.dims if n != 1] == [n for n in b.dims if n != 1]


def entrywise(formula: Formula, *operands: Tensor | Number) -> Tensor:
    """A formula over the primitives, applied to the entries of like-shaped tensors.

    An operand that is a number stands for every entry. At least one must be a tensor.
    """
    first: Value = None
    listed = True
    for x in operands:
        if type(x) is Tensor:
            if first is None:
                first = x
            elif x.dims != first.dims and not _line_up(first, x):
                raise WebPPLError(
                    "tensors that are combined entry by entry must have the same shape, "
                    f"but these have dims {shape_text(first)} and {shape_text(x)}",
                    "The matrix product is T.dot.",
                )
            listed = listed and x.is_listed
    count_work(first.size)
    if (not listed or first.size > LARGE) and wants_arrays(first.size, *operands):
        arrays = [x.array if type(x) is Tensor else x for x in operands]
        return Tensor(first.dims, quietly(formula, *arrays))
    return Tensor(first.dims, _applied(formula, operands, first.size))


def _applied(formula: Formula, operands: tuple[Tensor | Number, ...], size: int) -> list[Number]:
    a = _column(operands[0], size)
    if len(operands) == 2 and type(number := operands[1]) is not Tensor:
        return [formula(x, number) for x in a]
    if len(operands) == 1:
        return list(map(formula, a))
    b = _column(operands[1], size)
    if len(operands) == 2:
        return list(map(formula, a, b))
    if len(operands) == 3:
        return list(map(formula, a, b, _column(operands[2], size)))
    return list(map(formula, a, b, *[_column(x, size) for x in operands[2:]]))


def _column(operand: Tensor | Number, size: int) -> list[Number]:
    return operand.entries if type(operand) is Tensor else [operand] * size


def total(tensor: Tensor) -> Number:
    if tensor.is_listed:
        return sum(tensor.entries, 0.0)
    import numpy

    result = float(quietly(value_of(tensor.array).sum))
    return recorded(result, (tensor.array, lambda adjoint: numpy.full(tensor.size, adjoint)))


def every(test: Formula, tensor: Tensor) -> Number:
    """Whether a test over the primitives holds of all entries: symbolic if they are graph nodes."""
    if not tensor.is_listed:
        return bool(test(value_of(tensor.array)).all())
    result = True
    for x in tensor.entries:
        result = result & test(x)
    return result
