"""Has LLVM turn text into object files, and loads those into this process."""

import ctypes
from functools import cached_property
from typing import Any, NamedTuple

import llvmlite.binding as llvm

from pywebppl.runtime.compiled.store import Store
from pywebppl.runtime.compiled.support import cpython
from pywebppl.runtime.native import binding

_WEIGHTS = """
!0 = !{!"branch_weights", i32 1, i32 10000}
!1 = !{!"branch_weights", i32 10000, i32 1}"""  # of a rare case, and of the usual one


class Loaded(NamedTuple):
    """A function's machine code. Its memory is given back when `owner` is let go."""

    entry: int
    owner: object


class Toolchain:
    """It starts by loading the support functions.

    to_copy: the bitcode of those that optimised functions take copies of.
    """

    def __init__(self) -> None:
        binding.initialise()
        self.target = llvm.Target.from_default_triple()
        self.store = Store((llvm.llvm_version_info, self.target.triple))
        for name, symbol in cpython.SYMBOLS.items():
            llvm.add_symbol(f"python.{name}", symbol.address)
        for name in [name for name in vars(cpython.Api) if name.lstrip("_").startswith("Py")]:
            llvm.add_symbol(name, ctypes.cast(ctypes.pythonapi[name], ctypes.c_void_p).value)
        if (stored := self.store.read("support")) is None:
            self.store.write("support", stored := self._support())
        self.to_copy: bytes
        code, self.to_copy, names = stored
        engine = cpython.known(self._engine(code)).kept
        self.support = {name: engine.get_function_address(f"support.{name}") for name in names}
        for name, address in self.support.items():
            llvm.add_symbol(f"support.{name}", address)

    @cached_property
    def thorough(self) -> Any:
        return self.target.create_target_machine(opt=2, jit=True)

    def _parsed(self, text: str) -> Any:
        module = binding.parse(text + _WEIGHTS)
        module.triple, module.data_layout = self.thorough.triple, str(self.thorough.target_data)
        module.verify()
        return module

    def _optimised(self, module: Any) -> Any:
        tuning = llvm.PipelineTuningOptions(speed_level=2)
        tuning.loop_unrolling = tuning.loop_interleaving = tuning.loop_vectorization = False
        builder = llvm.create_pass_builder(self.thorough, tuning)
        binding.run_once(builder.getModulePassManager(), module, builder)
        return module

    def _support(self) -> tuple[bytes, bytes, list[str]]:
        from pywebppl.runtime.compiled.support.dialect import module_texts

        every, to_copy = [self._optimised(self._parsed(text)) for text in module_texts()]
        for function in to_copy.functions:
            if not function.is_declaration:
                function.linkage = "available_externally"
        names = [f.name.removeprefix("support.") for f in every.functions if not f.is_declaration]
        return self.thorough.emit_object(every), to_copy.as_bitcode(), names

    def compile(self, text: str) -> bytes:
        module = self._parsed(text)
        module.link_in(binding.parse_bitcode(self.to_copy))
        code: bytes = self.thorough.emit_object(self._optimised(module))
        return code

    def _engine(self, code: bytes) -> Any:
        machine = self.target.create_target_machine(opt=0, jit=True)  # which the engine takes
        engine = llvm.create_mcjit_compiler(binding.parse(""), machine)
        engine.add_object_file(llvm.ObjectFileRef.from_data(code))
        engine.finalize_object()
        return engine

    def load(self, code: bytes, table: int) -> Loaded:
        llvm.add_symbol("python.table", table)
        engine = self._engine(code)
        return Loaded(engine.get_function_address("function"), engine)
