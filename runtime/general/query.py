"""`query`: a table that an execution fills as it goes, and may return."""

from pywebppl.runtime.run import current
from pywebppl.runtime.values.types import Host, Value


class Query(Host):
    """The entries are kept with those of `mem`, so that each execution has its own."""

    __slots__ = ()

    def add(self, name: str, value: Value) -> None:
        run = current()
        run.write(0).memo[self, run.depth] = {**self.fields(), name: value}

    def fields(self) -> dict[str, Value]:
        run = current()
        return run.read(0).memo.get((self, run.depth), {})  # type: ignore[no-any-return]


QUERY = Query()


def result_of(value: Value) -> Value:
    """What a model has returned, with `query` as the fields that it has at this moment."""
    return value.fields() if value is QUERY else value
