"""Makes the interpreter call machine code, where it would otherwise run a function itself."""

import ctypes
from collections.abc import Callable
from types import FrameType, FunctionType
from typing import Any

from pywebppl.runtime.compiled.support import layout
from pywebppl.runtime.compiled.support.layout import Object, word

_ADDRESS = ctypes.c_void_p


def _of_python(name: str, *types: Any) -> Callable[..., Any]:
    return ctypes.PYFUNCTYPE(*types)((name, ctypes.pythonapi))


class Interpreter:
    """function_of: the function that a frame is running."""

    def __init__(self, support: Callable[[str], int]) -> None:
        self.enter, self.hook = support("enter"), support("evaluate_frame")
        from_frame = ctypes.PYFUNCTYPE(ctypes.py_object, ctypes.py_object)
        self.function_of: Callable[[FrameType], object] = from_frame(support("function_of"))
        self.drain_pools = ctypes.PYFUNCTYPE(None)(support("drain"))
        self.fetch = ctypes.PYFUNCTYPE(None, ctypes.py_object)(support("fetch"))
        self.state = _of_python("PyInterpreterState_Get", _ADDRESS)()
        self.get_hook = _of_python("_PyInterpreterState_GetEvalFrameFunc", _ADDRESS, _ADDRESS)
        self.set_hook = _of_python("_PyInterpreterState_SetEvalFrameFunc", None, _ADDRESS, _ADDRESS)
        self.no_hook = ctypes.cast(ctypes.pythonapi._PyEval_EvalFrameDefault, _ADDRESS).value

    def adopt(self, function: FunctionType) -> None:
        """Calls of this function go by its route from now on."""
        if layout.MINOR == 11:
            word(id(function), Object.vectorcall).value = self.enter
        else:
            _of_python("PyFunction_SetVectorcall", None, ctypes.py_object, _ADDRESS)(
                function, self.enter
            )

    def set_listening(self, listens: bool) -> None:
        """Python 3.11 heeds `adopt` only while it has a hook. A debugger's will do."""
        if layout.MINOR == 11 and self.get_hook(self.state) in (self.hook, self.no_hook):
            self.set_hook(self.state, self.hook if listens else self.no_hook)
