"""Tensors."""

from collections.abc import Hashable

from pywebppl.runtime.numeric.primitives import Number
from pywebppl.runtime.values.keys import key
from pywebppl.runtime.values.types import Host, Value


class Tensor(Host):
    """`entries` is flat, in row-major order, and may hold symbolic numbers."""

    __slots__ = ("dims", "entries")

    def __init__(self, dims: tuple[int, ...], entries: list[Number]) -> None:
        self.dims, self.entries = dims, entries

    def fields(self) -> dict[str, Value]:
        dims = list(map(float, self.dims))
        return {"dims": dims, "length": float(len(self.entries)), "data": self.entries}

    def key(self) -> Hashable:
        return b"tensor", self.dims, key(self.entries)
