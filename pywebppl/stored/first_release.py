"""Turns a pickle of 0.1.0 into today's format.

It holds that version's own objects, and the byte code of whichever Python made it. Neither is
brought to life: an object is read as a bag of attributes, and of the code only the names are read.
"""

import pickle
from importlib import import_module
from io import BytesIO
from types import CellType
from typing import Any, ClassVar

from pywebppl import stored
from pywebppl.distribution import Distribution
from pywebppl.runtime.distributions.base import DECLARED
from pywebppl.runtime.distributions.tables import support_order
from pywebppl.runtime.registry import lookup
from pywebppl.session import Session
from pywebppl.stored.byte_code import CodeNames, code_names
from pywebppl.stored.functions import Mention, Origin, Programs, gone
from pywebppl.stored.records import Record, write
from pywebppl.transpiler.source import Source

_MOVED = {"pywebppl.runtime.inference.query": "pywebppl.runtime.general.query"}


def restore(packed: bytes, random: tuple[Any, ...]) -> Distribution:
    value = Session().call(lambda: write(_Reader(BytesIO(packed)).load(), _Upgrade().record))
    return stored.restore(stored.State(format=1, version="0.1.0", value=value, random=random))


class _Old:
    """An object of 0.1.0. Each of its classes and functions is read as a subclass of this.

    args: what it was called with.
    items: its entries, if it was a dict.
    """

    home: ClassVar[str]
    args: tuple[Any, ...]
    items: dict[Any, Any]
    state: dict[str, Any]

    def __new__(cls, *args: Any) -> "_Old":
        old = super().__new__(cls)
        old.args, old.items, old.state = args, {}, {}
        return old

    def __setitem__(self, key: Any, value: Any) -> None:
        self.items[key] = value

    def __setstate__(self, state: Any) -> None:
        for attributes in state if type(state) is tuple else [state]:  # slots come second
            self.state.update(attributes or {})

    def __getitem__(self, name: str) -> Any:
        return self.state.get(name)


class _OldFunction:
    """`home` is the library's module, or a dict that stands for a program's."""

    def __init__(self, code: CodeNames, home: Any, cells: tuple[CellType, ...] | None) -> None:
        self.code, self.home = code, home
        self.cells = dict(zip(code.free_variables, cells or (), strict=True))

    def fill(self, state: tuple[Any, dict[str, Any], dict[str, Any]]) -> None:
        self.defaults, self.attributes, self.globals = state


def _fill_cell(cell: CellType, contents: tuple[Any]) -> None:
    (cell.cell_contents,) = contents


class _Reader(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        match module.removeprefix("pywebppl.runtime."), name:
            case "marshal", "loads":
                return code_names
            case "importlib", "import_module":
                return str
            case "parallel.packing", "_function":
                return _OldFunction
            case "parallel.packing", "_fill_function":
                return _OldFunction.fill
            case "parallel.packing", "_cell":
                return CellType
            case "parallel.packing", "_fill_cell":
                return _fill_cell
            case "values.types", "NULL":
                return Record("null")
        if module.startswith("pywebppl.") or name == "getattr":  # which gives a bound method
            return type(name, (_Old,), {"home": module})
        return super().find_class(module, name)


class _Upgrade:
    def __init__(self) -> None:
        self.programs = Programs()
        self.sources: dict[_Old, Source] = {}

    def record(self, value: Any) -> Record | None:
        if isinstance(value, _OldFunction):
            return self.function(value)
        if isinstance(value, _Old):
            return _object(value)
        if isinstance(value, type) and issubclass(value, _Old):
            return Record("same", value=_today(value))
        return None

    def function(self, old: _OldFunction) -> Record:
        if type(old.home) is dict:
            compiler = old.home["__program__"]
            aliases = {name: value for name, value in old.home.items() if _is_library(value)}
            origin = self.origin(compiler, old.code.name)
            return self.programs.function(origin, id(old.home), old.cells, aliases | old.globals)
        if "memoises" in old.attributes:
            return Record("mem", function=old.attributes["memoises"][0])
        if "caches" in old.attributes:
            size, results = old.cells["capacity"].cell_contents, old.cells["results"].cell_contents
            function = old.attributes["caches"]
            return Record("cache", function=function, size=size, results=CellType(results.items))
        return Record(
            "closure",
            module=old.home,
            name=old.code.qualified_name,
            variables=old.cells,
            defaults=old.defaults,
            attributes=CellType(old.attributes),
        )

    def origin(self, compiler: _Old, name: str) -> Origin:
        functions, modules = compiler["names"]["functions"], compiler["_modules"]
        function, old = functions[name], modules[name]["source"]
        if old not in self.sources:
            self.sources[old] = Source(old["text"], old["file"], old["language"], old["first_line"])
        alike = [
            other
            for other in functions
            if functions[other]["span"] == function["span"] and modules.get(other) is modules[name]
        ]
        return Origin(
            source=self.sources[old],
            mode=compiler["mode"],
            outside=list(compiler["environment"]["defined"]),
            span=tuple(function["span"]),
            rank=alike.index(name),
            mentions=_mentions(function, compiler["names"]["globals"]),
        )


def _mentions(function: _Old, global_names: dict[str, str]) -> list[Mention]:
    mentions = []
    pending: list[Any] = [function]
    for part in pending:
        match type(part).__name__:
            case "list" | "tuple":
                pending += part
            case "Var":
                variable = part["variable"]
                mentions.append(Mention(part["span"][0], variable["python"], variable["name"]))
            case "Global" if lookup(part["name"]) is None:
                mentions.append(Mention(part["span"][0], global_names[part["name"]], part["name"]))
            case "Lambda" | "Let" | "Call" | "Method" | "Op" | "If" | "Logic":
                pending += part.state.values()
    return mentions


def _is_library(value: Any) -> bool:
    return isinstance(value, _Old) and type(value).__name__ == "lookup"


def _object(old: _Old) -> Record:
    kind = type(old).__name__
    match kind:
        case "SampleBasedMarginal":
            return Record(
                "draws",
                values=_as_recorded(old["_values"], old["_originals"]),
                counts=old["counts"],
                scores=old["scores"],
                details={"extras": old["extras"], "chains": old["chains"] or 1},
            )
        case "Marginal":
            rows = [old["_entries"][key] for key in support_order(old["_entries"])]
            return Record(
                "exact",
                values=_as_recorded([value for value, _ in rows], old["originals"]),
                probabilities=[probability for _, probability in rows],
                details={"extras": old["extras"]},
            )
        case "Tensor":
            entries = old["_entries"]
            if entries is None:
                array = old["_array"]
                entries = (array["value"] if isinstance(array, _Old) else array).tolist()
            return Record("tensor", dims=old["dims"], entries=entries)
        case "RegExp":
            return Record("regexp", source=old["source"], flags=old["flags"])
        case "lookup":
            return Record("library", name=old.args[0])
        case "Namespace":
            return Record("library", name=old["name"])
        case "Taped":
            return Record("same", value=old["value"])
        case "SavedTrace":
            choices = [{"val": value} for value in old["values"].values()]
            return Record("same", value={"score": old["score"], "choices": choices})
        case "Traits":
            old.state["parametric"] = old.state.pop("moves")
        case "_receiving_run":
            return Record("run")
    if old.home.startswith("pywebppl.runtime.distributions.") and lookup(kind):
        given = {parameter.name: old[parameter.name] for parameter in DECLARED[kind].parameters}
        params = {name: value for name, value in given.items() if value is not None}
        return Record("distribution", name=kind, params=params)
    made = _today(type(old))
    made = made.__new__(made, *old.args)
    for name, value in old.state.items():
        setattr(made, name, value)
    return Record("same", value=made)


def _as_recorded(values: list[Any], originals: _Old | None) -> list[Any]:
    """In a program that mutates, a result kept copies of its arrays and objects."""
    copies = originals["copies"] if originals else []
    pairs = zip(values, copies or values, strict=True)
    return [copy if type(copy) in (list, dict) else value for value, copy in pairs]


def _today(old: type[_Old]) -> Any:
    try:
        return getattr(import_module(_MOVED.get(old.home, old.home)), old.__name__)
    except (ImportError, AttributeError):
        raise gone(f"{old.home}.{old.__name__}") from None
