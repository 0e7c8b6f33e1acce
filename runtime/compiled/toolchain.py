"""Has LLVM turn text into object files, and loads those into this process."""

import ctypes
import re
from typing import Any, NamedTuple

import llvmlite.binding as llvm

from pywebppl.runtime.compiled import watch
from pywebppl.runtime.compiled.store import Store
from pywebppl.runtime.compiled.support import cpython
from pywebppl.runtime.native import binding

_WEIGHTS = """
!0 = !{!"branch_weights", i32 1, i32 10000}
!1 = !{!"branch_weights", i32 10000, i32 1}"""  # of a rare case, and of the usual one

# What LLVM's standard passes would add takes ten times as long, and finds little left to do.
_PASSES = ["always_inliner", "global_dead_code_eliminate", "sroa", "simplify_cfg"]
_PASSES += "instruction_combine", "jump_threading", "simplify_cfg"
_SYMBOL = re.compile(r"@((?:support|python)\.(?!table)\w+)")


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
        self.machine, self.quick_machine = self._new_machine(1), self._new_machine(0)
        self.store = Store((llvm.llvm_version_info, self.target.triple))
        self.addresses: dict[str, int] = {}
        for name, symbol in cpython.SYMBOLS.items():
            self._define(f"python.{name}", symbol.address)
        for name in [name for name in vars(cpython.Api) if name.lstrip("_").startswith("Py")]:
            llvm.add_symbol(name, ctypes.cast(ctypes.pythonapi[name], ctypes.c_void_p).value)
        if (stored := self.store.read("support")) is None:
            watch.is_worth_finishing = self.store.is_writable()
            self.store.write("support", stored := self._support())
        self.to_copy: bytes
        code, self.to_copy, names = stored
        engine = cpython.known(self._engine(code)).kept
        self.support = {name: engine.get_function_address(f"support.{name}") for name in names}
        for name, address in self.support.items():
            self._define(f"support.{name}", address)

    def _define(self, name: str, address: int) -> None:
        self.addresses[name] = address
        llvm.add_symbol(name, address)

    def _with_addresses(self, text: str) -> str:
        """At each symbol, LLVM's quick instruction selector would hand over to the slow one."""
        declarations, start, body = text.partition("\ndefine ")
        body = _SYMBOL.sub(lambda name: f"inttoptr (i64 {self.addresses[name[1]]} to ptr)", body)
        return declarations + start + body

    def _new_machine(self, level: int) -> Any:
        return self.target.create_target_machine(opt=level, jit=True)

    def _parsed(self, text: str, machine: Any) -> Any:
        module = binding.parse(text + _WEIGHTS)
        module.triple, module.data_layout = machine.triple, str(machine.target_data)
        module.verify()
        return module

    def _support(self) -> tuple[bytes, bytes, list[str]]:
        """They are compiled only once, and much of a long run is theirs, so they get every pass."""
        from pywebppl.runtime.compiled.support.dialect import module_texts

        machine = self._new_machine(2)
        every, to_copy = [self._parsed(text, machine) for text in module_texts()]
        for module in every, to_copy:
            binding.run_passes(module, machine, _PASSES)
        binding.run_standard_passes(every, machine, vectorises=False)
        for function in to_copy.functions:
            if not function.is_declaration:
                function.linkage = "available_externally"
        names = [f.name.removeprefix("support.") for f in every.functions if not f.is_declaration]
        return machine.emit_object(every), to_copy.as_bitcode(), names

    def compile(self, text: str, is_thorough: bool) -> bytes:
        """The quick way takes a tenth of the time. Its code calls every support function, and
        serves only this process."""
        machine = self.machine if is_thorough else self.quick_machine
        module = self._parsed(text if is_thorough else self._with_addresses(text), machine)
        if is_thorough:
            module.link_in(binding.parse_bitcode(self.to_copy))
            binding.run_passes(module, machine, _PASSES)
        code: bytes = machine.emit_object(module)
        return code

    def _engine(self, code: bytes) -> Any:
        machine = self._new_machine(0)  # which the engine takes
        engine = llvm.create_mcjit_compiler(binding.parse(""), machine)
        engine.add_object_file(llvm.ObjectFileRef.from_data(code))
        engine.finalize_object()
        return engine

    def load(self, code: bytes, table: int) -> Loaded:
        llvm.add_symbol("python.table", table)
        engine = self._engine(code)
        return Loaded(engine.get_function_address("function"), engine)
