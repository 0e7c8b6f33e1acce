"""Makes the runtime's values from records."""

import pickle
from collections.abc import Callable
from functools import cache, partial
from io import BytesIO
from types import CellType, FunctionType
from typing import Any

from pywebppl.runtime.distributions.base import Distribution
from pywebppl.runtime.distributions.fit import Fit, Fitted, History, Unavailable
from pywebppl.runtime.distributions.tables import Marginal, SampleBasedMarginal, tally
from pywebppl.runtime.library.javascript.regexp import RegExp
from pywebppl.runtime.library.memoise import restore
from pywebppl.runtime.registry import lookup
from pywebppl.runtime.run import World, current
from pywebppl.runtime.values.tensor import Tensor
from pywebppl.runtime.values.types import NULL, Value
from pywebppl.session import Session
from pywebppl.stored.functions import Program, closure_code, gone
from pywebppl.stored.records import stored_record


def read(stored: bytes, session: Session) -> Value:
    """Undoes `records.write`. Call it inside the session."""
    lookup("sample")  # its module also declares the methods of distributions
    reader = _Reader(stored, session)
    value = reader.load()
    while filled := reader.load():
        for cell, contents in filled:
            cell.cell_contents = contents
    for step in reader.last_steps:
        step()
    return value


class _Reader(pickle.Unpickler):
    """An unpickler that turns each record into a value of the runtime.

    last_steps: what can be done only once the cells are filled.
    """

    def __init__(self, stored: bytes, session: Session) -> None:
        super().__init__(BytesIO(stored))
        self.session = session
        self.last_steps: list[Callable[[], object]] = []
        self.makers: dict[str, Callable[..., Value]] = {
            "exact": _exact,
            "draws": _draws,
            "fit": partial(_fit, session),
            "distribution": lambda name, params: _library(name)(params),
            "tensor": lambda dims, entries: Tensor(tuple(dims), entries),
            "regexp": RegExp,
            "library": _library,
            "same": lambda value: value,
            "null": lambda: NULL,
            "run": current,
            "cell": CellType,
            "program": self.program,
            "function": lambda program, **place: program.function(**place),
            "mem": lambda function: _library("mem")(function),
            "cache": self.cache,
            "closure": self.closure,
        }

    def find_class(self, module: str, name: str) -> Any:
        if name == stored_record.__name__:
            return self.make
        try:
            return super().find_class(module, name)
        except (ImportError, AttributeError):
            raise gone(f"{module}.{name}") from None

    def make(self, kind: str, fields: dict[str, Any]) -> Value:
        if kind not in self.makers:
            raise gone(f"a value of the kind `{kind}`")
        return self.makers[kind](**fields)

    def program(self, **fields: Any) -> Program:
        program = Program(self.session, **fields)
        self.last_steps.append(program.bind_globals)
        return program

    def cache(self, function: Value, size: float | None, results: CellType) -> Value:
        cached = _library("cache")(function, size)
        self.last_steps.append(lambda: restore(cached, results.cell_contents))
        return cached

    def closure(
        self,
        module: str,
        name: str,
        variables: dict[str, CellType],
        defaults: tuple[Value, ...] | None,
        attributes: CellType,
    ) -> FunctionType:
        code, namespace = closure_code(module, name, set(variables))
        cells = tuple(variables[variable] for variable in code.co_freevars)
        function = FunctionType(code, namespace, None, defaults, cells)
        self.last_steps.append(lambda: vars(function).update(attributes.cell_contents))
        return function


def _library(name: str) -> Value:
    if (value := lookup(name)) is None:
        raise gone(f"`{name}`")
    return value


def _exact(values: list[Value], probabilities: list[float], details: dict[str, Any]) -> Value:
    return _with_details(Marginal(tally(values, probabilities)), details)


def _draws(
    values: list[Value], counts: list[int], scores: list[float] | None, details: dict[str, Any]
) -> Value:
    return _with_details(SampleBasedMarginal(values, counts, scores), details)


def _fit(session: Session, kernel: str, chains: list[dict[str, Any]], model: bytes | None) -> Fit:
    @cache
    def fitted() -> Fitted:
        if model is None:
            raise Unavailable("its model could not be copied with it, as when that calls Python")
        function, store = read(model, session)
        return Fitted(function, World(store, {}))

    return Fit(fitted, kernel, list(map(History.from_fields, chains)))


def _with_details(result: Distribution, details: dict[str, Any]) -> Distribution:
    for name, value in details.items():
        setattr(result, name, value)
    return result
