"""A table of a pure function's recent results."""

from collections.abc import Callable, Hashable
from typing import TypeVar

Key = TypeVar("Key", bound=Hashable)
Result = TypeVar("Result")


class Recent(dict[Key, Result]):
    """`table[x]` is `compute(x)`. Machine code reads it without the call that `lru_cache` needs."""

    __slots__ = ("capacity", "compute")

    def __init__(self, compute: Callable[[Key], Result], capacity: int = 2000) -> None:
        self.compute, self.capacity = compute, capacity

    def __missing__(self, key: Key) -> Result:
        if len(self) >= self.capacity:
            self.clear()
        result = self[key] = self.compute(key)
        return result
