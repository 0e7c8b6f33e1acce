"""Loads native code into this process with llvmlite. Functions are compiled once, and kept."""

import ctypes
from _thread import allocate_lock
from array import array
from collections.abc import Callable, Iterable
from enum import IntEnum
from functools import cache, partial
from typing import Any, cast

import llvmlite.binding as llvm

from pywebppl.runtime import costs
from pywebppl.runtime.native import binding, vector_math
from pywebppl.runtime.native.backend import BLOCK_GLOBALS, BLOCK_HEADER, Backend, R, Shape
from pywebppl.runtime.native.kinds import FLOAT, INT, Kind, fields_of, signature_of
from pywebppl.runtime.native.subset import FAULT, Block, Code, Floats, Record
from pywebppl.runtime.native.translator import Translator
from pywebppl.runtime.run import Run

_LOCK = allocate_lock()
_WORD = ctypes.c_int64  # pointers and integers alike are 64 bits wide


class Optimisation(IntEnum):
    NONE = 0
    REGISTERS = 1  # on long blocks the standard passes take seconds, and gain little more than this
    VECTORS = 2


class _Engine:
    def __init__(self, level: Optimisation) -> None:
        binding.initialise()
        self.level, self.translator = level, Translator()
        self.names, host = BLOCK_GLOBALS, {}
        if level is Optimisation.VECTORS:
            self.names = {**BLOCK_GLOBALS, **vector_math.FUNCTIONS}
            host["cpu"] = llvm.get_host_cpu_name()
            host["features"] = llvm.get_host_cpu_features().flatten()
            if "+avx2" in host["features"] and llvm.llvm_version_info >= (18,):
                host["features"] += ",+prefer-no-gather"  # single loads are nearly twice as quick
        target = llvm.Target.from_default_triple()
        self.target = target.create_target_machine(opt=int(level), jit=True, **host)
        self.engine = llvm.create_mcjit_compiler(binding.parse(""), self.target)
        self.blocks: dict[str, str] = {}

    def addresses(self, names: list[str], are_blocks: bool) -> list[int]:
        if text := self.translator.take_text():
            module = binding.parse(text)
            module.triple, module.data_layout = self.target.triple, str(self.target.target_data)
            if self.level:
                self._optimise(module, are_blocks and self.level is Optimisation.VECTORS)
            self.engine.add_module(module)
            self.engine.finalize_object()
        return [self.engine.get_function_address(name) for name in names]

    def _optimise(self, module: Any, vectors: bool) -> None:
        if vectors:
            binding.run_standard_passes(module, self.target, vectorises=True)
        else:
            binding.run_passes(module, self.target, ["sroa"])

    def block(self, text: str) -> str:
        if text not in self.blocks:
            name = self.blocks[text] = f"block{len(self.blocks)}"
            self.translator.define_block(name, BLOCK_HEADER + text, self.names)
        return self.blocks[text]


_engine = cache(_Engine)


def _pointer_field(name: str, kind: Kind) -> property:
    """Python reads the array or record that was set, and native code its address."""

    def set_field(twin: Any, value: object) -> None:
        held = twin.held[name] = twin.backend.shared(value, kind)
        setattr(twin, f"{name}_address", twin.backend.address(held))

    return property(lambda twin: twin.held[name], set_field)


@cache
def _twin_type(record: type[Record]) -> type[ctypes.Structure]:
    fields: list[tuple[str, type]] = []
    members: dict[str, object] = {"_fields_": fields}
    for name, kind in fields_of(record).items():
        if kind in (FLOAT, INT):
            fields.append((name, ctypes.c_double if kind == FLOAT else _WORD))
        else:
            fields.append((f"{name}_address", _WORD))
            members[name] = _pointer_field(name, kind)
    return type(record.__name__, (ctypes.Structure,), members)


class NativeBackend(Backend):
    """Runs kernels as machine code. A linked record is a C structure with the same fields.

    errors: what a `Callback` has raised, until native code has returned and it can go on its way.
    """

    operation = costs.NATIVE_OPERATION

    def __init__(self, run: Run, level: Optimisation) -> None:
        super().__init__(run)
        self.stream = array("Q", [run.noise.seed()])
        self.errors: list[BaseException] = []
        with _LOCK:
            self.engine = _engine(level)

    def floats(self, values: Iterable[float]) -> Floats:
        return array("d", values)

    def zeros(self, count: int) -> Floats:
        return array("d", [0.0]) * count

    def code(self, shapes: Iterable[Shape]) -> Code:
        """Native code gives a Python block addresses, so that must hold its own memory."""
        shapes = list(shapes)
        with _LOCK:
            names = [self.engine.block(shape) for shape in shapes if isinstance(shape, str)]
            compiled = iter(self.engine.addresses(names, True))
        callbacks = [None if isinstance(s, str) else self._callback(s, 4) for s in shapes]
        table = _CodeTable("q", [self.address(c) if c else next(compiled) for c in callbacks])
        table.callbacks = callbacks
        return cast(Code, table)

    def _callback(self, function: Block | Callable[[], int], arguments: int) -> object:
        errors = self.errors

        def guarded(*args: Any) -> int:
            try:
                return function(*args)
            except BaseException as error:
                errors.append(error)
                return FAULT

        return ctypes.CFUNCTYPE(_WORD, *[_WORD] * arguments)(guarded)

    def shared(self, value: Any, kind: Kind) -> object:
        if kind == "Noise":
            return self.stream
        if kind == "Callback":
            return self._callback(value, 0)
        if type(value) is list:
            return array("d" if kind == "Floats" else "q", value)
        return self.link(value) if isinstance(value, Record) else value

    def address(self, shared: Any) -> int:
        if isinstance(shared, array):
            return shared.buffer_info()[0]
        if isinstance(shared, ctypes.Structure):
            return ctypes.addressof(shared)
        return ctypes.cast(shared, ctypes.c_void_p).value or 0

    def link(self, record: R) -> R:
        kind: type = type(record)
        twin: Any = _twin_type(kind)()
        twin.backend, twin.held = self, {}
        for name in fields_of(kind):
            setattr(twin, name, getattr(record, name))
        return cast(R, twin)

    def bound(self, method: Callable[..., int], *args: object) -> Callable[..., int]:
        with _LOCK:
            (address,) = self.engine.addresses([self.engine.translator.define(method)], False)
        kinds = signature_of(method).parameters
        types = [ctypes.c_double if kind == FLOAT else _WORD for kind in kinds]
        given = [x if isinstance(x, (int, float)) else _WORD(self.address(x)) for x in args]
        native, errors = partial(ctypes.CFUNCTYPE(_WORD, *types)(address), *given), self.errors

        def call(*rest: float, alive: object = args) -> int:
            outcome: int = native(*rest)
            if errors:
                raise errors.pop()
            return outcome

        return call


class _CodeTable(array):  # type: ignore[type-arg]  # not subscriptable before Python 3.12
    """The addresses of blocks. It keeps alive those that call back into Python."""

    callbacks: list[object]
