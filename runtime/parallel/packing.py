"""Turns a program's values into bytes, and those into copies that share nothing with them.

A function goes with its compiled program and the values that it can reach, and no others. So the
receiver need not run the program again, nor repeat its printing, its files and its earlier fits.
"""

import marshal
import pickle
import sys
from collections.abc import Iterator
from importlib import import_module
from io import BytesIO
from itertools import count
from types import CellType, CodeType, FunctionType, ModuleType
from typing import Any

from pywebppl.runtime import emitted
from pywebppl.runtime.compiled.watch import LINKAGE, Linkage
from pywebppl.runtime.errors import PROGRAM
from pywebppl.runtime.registry import lookup
from pywebppl.runtime.run import Run, current
from pywebppl.runtime.values.properties import properties_of, with_properties
from pywebppl.runtime.values.types import Host, Value

Shared = dict[int, Any]
"""The arrays, objects and functions in a pack, under numbers that both sides agree on."""


class Unportable(Exception):
    """Something belongs to this process, such as an open file or a Python function."""


class _Staging:
    """Stands for `_staged` in a copied program, and imports staging when that is used."""

    def __getattr__(self, name: str) -> Any:
        return getattr(import_module("pywebppl.runtime.staging.operations"), name)

    def __reduce__(self) -> Any:
        return _Staging, ()


def _global_names(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if type(constant) is CodeType:
            yield from _global_names(constant)


def _library_name(value: Value) -> str | None:
    name = getattr(vars(value).get("traits"), "name", None) if type(value) is FunctionType else None
    return name if name and lookup(name) is value else None


# These make what pickle cannot name: an empty shell first and its contents after, for cycles' sake.
def _cell() -> CellType:
    return CellType()


def _fill_cell(cell: CellType, contents: tuple[Value]) -> None:
    (cell.cell_contents,) = contents


def _function(code: CodeType, home: Any, cells: tuple[CellType, ...] | None) -> FunctionType:
    return FunctionType(code, home if type(home) is dict else vars(home), None, None, cells)


def _fill_function(function: FunctionType, state: tuple[Any, Any, Any]) -> None:
    function.__defaults__, attributes, variables = state
    vars(function).update(attributes)
    function.__globals__.update(variables)


def _receiving_run() -> Run:
    return current()


class _Packer(pickle.Pickler):
    def __init__(self, file: BytesIO) -> None:
        super().__init__(file, pickle.HIGHEST_PROTOCOL)
        self.homes: dict[int, dict[str, Value]] = {}

    def reducer_override(self, value: Any) -> Any:
        kind = type(value)
        if kind is FunctionType:
            return self.function(value)
        if kind is CodeType:
            return marshal.loads, (marshal.dumps(value),)
        if kind is CellType:
            state = None if value == CellType() else (value.cell_contents,)
            return _cell, (), state, None, None, _fill_cell
        if kind is count:  # Python 3.14 does not pickle it, and only its text tells where it is
            return count, (int(repr(value).removeprefix("count(").removesuffix(")")),)
        if kind is ModuleType:
            return import_module, (value.__name__,)
        return (_receiving_run, ()) if isinstance(value, Run) else NotImplemented

    def function(self, function: FunctionType) -> Any:
        namespace, attributes = function.__globals__, vars(function)
        if "python" in attributes:
            raise Unportable("it calls a Python function")
        if name := _library_name(function):
            return lookup, (name,)
        if PROGRAM in namespace:
            home: Any = self.home(namespace)
            names = [
                n for n in _global_names(function.__code__) if n in namespace and n not in home
            ]
            kept = {name: attributes[name] for name in attributes.keys() & {"properties"}}
            state: Any = function.__defaults__, kept, {name: namespace[name] for name in names}
        elif getattr(sys.modules.get(function.__module__), function.__name__, None) is function:
            return NotImplemented
        else:  # made by the library, as `mem` does
            home, state = (
                sys.modules[namespace["__name__"]],
                (function.__defaults__, attributes, {}),
            )
        shell = function.__code__, home, function.__closure__
        return _function, shell, state, None, None, _fill_function

    def home(self, namespace: dict[str, Value]) -> dict[str, Value]:
        """A program's module without its variables."""
        if id(namespace) not in self.homes:
            fixed = {*emitted.__all__, "__builtins__", PROGRAM}
            home = {n: v for n, v in namespace.items() if n in fixed or _library_name(v)}
            linkage = Linkage(home, namespace[PROGRAM].trees)
            linkage.settled = namespace[PROGRAM].variables  # no later source runs there
            self.homes[id(namespace)] = {**home, "_staged": _Staging(), LINKAGE: linkage}
        return self.homes[id(namespace)]


class _Replier(_Packer):
    def __init__(self, file: BytesIO, shared: Shared) -> None:
        super().__init__(file)
        self.numbers = {id(value): number for number, value in shared.items()}

    def persistent_id(self, value: Any) -> int | None:
        return self.numbers.get(id(value))

    def home(self, namespace: dict[str, Value]) -> dict[str, Value]:
        raise Unportable("it returns a new function")


class _Unpacker(pickle.Unpickler):
    shared: Shared

    def persistent_load(self, number: int) -> Value:
        return self.shared[number]


def _with_identity(memo: Any) -> Shared:
    return {n: value for n, value in memo if isinstance(value, list | dict | FunctionType | Host)}


def pack(value: Value, reply_to: Shared | None = None) -> tuple[bytes, Shared]:
    """In a reply to an earlier pack, what came in that is named rather than copied."""
    file = BytesIO()
    packer = _Packer(file) if reply_to is None else _Replier(file, reply_to)
    try:
        packer.dump(value)
        arrays = [x for _, x in packer.memo.copy().values() if type(x) is list and properties_of(x)]
        packer.dump([(array, properties_of(array)) for array in arrays])
    except (TypeError, pickle.PicklingError) as error:
        raise Unportable(f"it holds something that cannot be sent ({error})") from None
    return file.getvalue(), _with_identity(packer.memo.copy().values())


def unpack(packed: bytes, reply_to: Shared | None = None) -> tuple[Value, Shared]:
    """The copy belongs to the current run."""
    unpacker = _Unpacker(BytesIO(packed))
    unpacker.shared = reply_to or {}
    value = unpacker.load()
    for array, properties in unpacker.load():
        with_properties(array, properties)
    return value, _with_identity(unpacker.memo.copy().items())
