"""A program's value as JSON or as a tidy table."""

from pywebppl.runtime.distributions.base import Distribution
from pywebppl.runtime.distributions.tables import SampleBasedMarginal
from pywebppl.runtime.errors import WebPPLError
from pywebppl.runtime.library.files.writing import csv_text
from pywebppl.runtime.numeric.primitives import exp
from pywebppl.runtime.values.convert import plain
from pywebppl.runtime.values.inspect import describe
from pywebppl.runtime.values.json import serialize
from pywebppl.runtime.values.tensor import Tensor
from pywebppl.runtime.values.types import Value, own_keys

Record = dict[str, Value]


def as_json(value: Value) -> str:
    return "null" if value is None or callable(value) else serialize(value)


def _flat(value: Value, name: str = "") -> Record:
    """A column for each number or label inside a value, named like `a.b[0]`."""
    if type(value) is dict:
        parts = [(f"{name}.{key}" if name else key, value[key]) for key in own_keys(value)]
    elif type(value) is list or type(value) is Tensor:
        items = value if type(value) is list else value.entries
        parts = [(f"{name or 'value'}[{i}]", item) for i, item in enumerate(items)]
    else:
        return {name or "value": plain(value)}
    return {column: cell for key, part in parts for column, cell in _flat(part, key).items()}


def as_csv(value: Value) -> str:
    """A row for each draw, for each value of an exact distribution, or for each array element."""
    before: dict[str, list[Value]] = {}
    after: dict[str, list[Value]] = {}
    if isinstance(value, SampleBasedMarginal):
        items, length = value.draws(), value.size // value.chains
        before["chain"] = [float(i // length + 1) for i in range(len(items))]
        before["draw"] = [float(i % length + 1) for i in range(len(items))]
    elif isinstance(value, Distribution) and value.finite:
        items = [item for item, _ in value.outcomes()]
        after["prob"] = [plain(exp(score)) for _, score in value.outcomes()]
    elif type(value) is list:
        items = value
    else:
        raise WebPPLError(
            f"--csv needs a result of Infer or an array, but the value is {describe(value)}",
            "The value is that of the program's last expression: end it with the distribution.",
        )
    records = [_flat(item) for item in items]
    names = list({name: None for record in records for name in record})
    columns = [*before.values(), *[[r.get(n) for r in records] for n in names], *after.values()]

    def unused(name: str) -> str:
        return unused("." + name) if name in names else name

    header = [*map(unused, before), *names, *map(unused, after)]
    return csv_text([header, *zip(*columns, strict=True)])
