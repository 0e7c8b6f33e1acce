"""llvmlite, with what differs between its versions and between systems.

Colab's numba needs llvmlite 0.44, so that must work beside the later ones.
"""

import ctypes
import sys
from functools import cache
from typing import Any

import llvmlite.binding as llvm

from pywebppl.runtime.numeric.primitives import PRIMITIVES

_IS_LLVM_15 = llvm.llvm_version_info[0] == 15  # that of llvmlite 0.44
_OLD_PASSES = {
    "global_dead_code_eliminate": "global_dce",
    "simplify_cfg": "cfg_simplification",
    "instruction_combine": "instruction_combining",
}
_ALSO_CALLED = "exp2", "ldexp", "memcmp", "memcpy", "memmove", "memset"  # most by LLVM's choice


@cache
def initialise() -> None:
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    if sys.platform == "win32":
        # LLVM would take each from the first library that has it. Python's `math` uses this one.
        library = ctypes.CDLL("ucrtbase")
        names = {primitive.native for primitive in PRIMITIVES.values()}
        for name in filter(None, names.union(_ALSO_CALLED)):
            if function := getattr(library, name, None):
                llvm.add_symbol(name, ctypes.cast(function, ctypes.c_void_p).value)


@cache
def _context() -> Any:
    """LLVM 15 reads the type `ptr` only when asked to, and numba needs the global context as is."""
    if _IS_LLVM_15:
        return llvm.ContextRef(llvm.ffi.lib.LLVMPY_ContextCreate(True))
    return llvm.get_global_context()


def parse(text: str) -> Any:
    return llvm.parse_assembly(text, _context())


def parse_bitcode(bitcode: bytes) -> Any:
    return llvm.parse_bitcode(bitcode, _context())


def run_passes(module: Any, machine: Any, names: list[str]) -> None:
    if _IS_LLVM_15:
        passes = llvm.create_module_pass_manager()
        for name in names:
            getattr(passes, f"add_{_OLD_PASSES.get(name, name)}_pass")()
        passes.run(module)
    else:
        passes = llvm.create_new_module_pass_manager()
        for name in names:
            getattr(passes, f"add_{name}_pass")()
        _run_once(passes, module, llvm.create_pass_builder(machine, llvm.PipelineTuningOptions()))


def run_standard_passes(module: Any, machine: Any, vectorises: bool) -> None:
    tuning = llvm.PipelineTuningOptions(speed_level=2)
    tuning.loop_unrolling = tuning.loop_interleaving = False
    tuning.loop_vectorization = vectorises
    builder = llvm.create_pass_builder(machine, tuning)
    _run_once(builder.getModulePassManager(), module, builder)


def _run_once(passes: Any, module: Any, builder: Any) -> None:
    """llvmlite 0.45 to 0.50 never free a pipeline by themselves, and each takes 100 kB."""
    passes.run(module, builder)
    if base := getattr(llvm.newpassmanagers, "NewPassManager", None):
        base._dispose(passes)
        passes.detach()
