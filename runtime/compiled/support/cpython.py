"""The functions and objects of CPython that machine code names, and our own global memory."""

import ctypes
import operator
import sys
from functools import cache
from random import Random
from types import (
    BuiltinFunctionType,
    CellType,
    FunctionType,
    MemberDescriptorType,
    MethodDescriptorType,
    MethodType,
    ModuleType,
)
from typing import Any, NamedTuple, Protocol, cast

from pywebppl.runtime import frames
from pywebppl.runtime.compiled.support import layout
from pywebppl.runtime.compiled.support.layout import Name, Object, Objects, Process
from pywebppl.runtime.errors import Signal


class Api(Protocol):
    """CPython's C functions. One that gives `Status` gives a C `int`, and takes any as 64 bits."""

    def PyErr_NoMemory(self) -> Object: ...
    def PyObject_VectorcallMethod(self, name: Object, x: Objects, n: int, k: Object) -> Object: ...
    def PyCell_New(self, contents: Object) -> Object: ...
    def PyContextVar_Get(self, variable: Object, default: Object, to: Objects) -> "Status": ...
    def PyDict_GetItemWithError(self, table: Object, key: Object) -> Object: ...
    def PyDict_Copy(self, table: Object) -> Object: ...
    def PyDict_New(self) -> Object: ...
    def PyDict_SetItem(self, table: Object, key: Object, value: Object) -> "Status": ...
    def PyErr_Clear(self) -> None: ...
    def PyErr_Fetch(self, kind: Objects, error: Objects, traceback: Objects) -> None: ...
    def PyErr_NormalizeException(self, kind: Objects, error: Objects, trace: Objects) -> None: ...
    def PyErr_Occurred(self) -> Object: ...
    def PyErr_Restore(self, kind: Object, error: Object, traceback: Object) -> None: ...
    def PyException_GetTraceback(self, error: Object) -> Object: ...
    def PyException_SetTraceback(self, error: Object, traceback: Object) -> "Status": ...
    def PyFloat_FromDouble(self, number: float) -> Object: ...
    def PyFunction_New(self, code: Object, names: Object) -> Object: ...
    def PyIter_Next(self, iterator: Object) -> Object: ...
    def PyList_Append(self, items: Object, item: Object) -> "Status": ...
    def PyList_AsTuple(self, items: Object) -> Object: ...
    def PyList_New(self, size: int) -> Object: ...
    def PyLong_FromLongLong(self, number: int) -> Object: ...
    def PyMem_Realloc(self, block: Objects, size: int) -> Objects: ...
    def PyNumber_Add(self, a: Object, b: Object) -> Object: ...
    def PyNumber_Or(self, a: Object, b: Object) -> Object: ...
    def PyObject_GC_Track(self, container: Object) -> None: ...
    def PyObject_GetAttr(self, target: Object, name: Object) -> Object: ...
    def PyObject_GetItem(self, target: Object, key: Object) -> Object: ...
    def PyObject_GetIter(self, source: Object) -> Object: ...
    def PyObject_IsTrue(self, value: Object) -> "Status": ...
    def PyObject_RichCompare(self, a: Object, b: Object, how: int) -> Object: ...
    def PyObject_SetAttr(self, target: Object, name: Object, value: Object) -> "Status": ...
    def PyObject_SetItem(self, target: Object, key: Object, value: Object) -> "Status": ...
    def PyObject_Vectorcall(self, f: Object, args: Objects, n: int, names: Object) -> Object: ...
    def PySequence_Contains(self, items: Object, item: Object) -> "Status": ...
    def PySlice_New(self, start: Object, stop: Object, step: Object) -> Object: ...
    def PyThreadState_Get(self) -> Object: ...
    def PyTuple_New(self, size: int) -> Object: ...
    def PyUnicode_Compare(self, a: Object, b: Object) -> "Status": ...
    def PyUnicode_Concat(self, a: Object, b: Object) -> Object: ...
    def PyUnicode_Substring(self, text: Object, start: int, stop: int) -> Object: ...
    def memcmp(self, a: Object, b: Object, size: int) -> "Status": ...
    def _PyEval_EvalFrameDefault(self, state: Object, frame: Object, throws: int) -> Object: ...
    def _PyType_Lookup(self, kind: Object, name: Object) -> Object: ...
    def _Py_Dealloc(self, dead: Object) -> None: ...


Status = int
c = cast(Api, None)


class Symbol(NamedTuple):
    """An address that machine code knows by name, and what must be kept for it to stay valid."""

    address: int
    kept: object


def known(value: object) -> Any:
    """It is never freed, since machine code may still run while Python shuts down."""
    ctypes.pythonapi.Py_IncRef(ctypes.py_object(value))
    return Symbol(id(value), value)


def memory(size: int) -> Any:
    zeros = known(ctypes.create_string_buffer(size)).kept
    return Symbol(ctypes.addressof(zeros), zeros)


@cache
def name(text: str) -> Any:
    """A `layout.Name`. At first no class's tag fits any of its meanings."""
    size = (1 + layout.MEANINGS) * layout.MEANING_BYTES
    symbol = memory(size)
    ctypes.memset(symbol.address, 255, size)
    layout.word(symbol.address, Name.text).value = known(sys.intern(text)).address
    return symbol


def _idle() -> None:
    """On entering any function, the interpreter looks at Ctrl-C and lets other threads run."""


def _next_key(table: dict[object, object], turn: int, size: int) -> object:
    """For a loop whose dictionary has changed."""
    if len(table) != size:
        raise RuntimeError("dictionary changed size during iteration")
    return list(table)[turn] if turn < size else frames.UNBOUND


def _unpack(source: Any, count: int) -> tuple[object, ...]:
    if len(items := tuple(source)) != count:
        raise ValueError(f"expected {count} values to unpack, got {len(items)}")
    return items


def unpack_around(source: Any, before: int, after: int) -> tuple[object, ...]:
    """For `a, *rest, z = source`."""
    if (end := len(items := list(source)) - after) < before:
        raise ValueError(f"expected at least {before + after} values to unpack, got {len(items)}")
    return *items[:before], items[before:end], *items[end:]


def _immortal(value: object) -> Any:
    """References to it need no counting, as since Python 3.12."""
    if not layout.HAS_IMMORTALS:
        layout.word(id(value), Object.refs).value = 1 << 60
    return known(value)


NONE: Object = _immortal(None)
TRUE: Object = _immortal(True)
FALSE: Object = _immortal(False)
UNBOUND: Object = known(frames.UNBOUND)
NO_ARGUMENTS: Object = known(())
CHARACTERS: Object = known(tuple(map(chr, range(128))))
SMALL_INTEGERS: Object = known(tuple(range(-5, 257)))

OBJECT: Object = known(object)
TYPE: Object = known(type)
BOOL: Object = known(bool)
INT: Object = known(int)
FLOAT: Object = known(float)
STR: Object = known(str)
BYTES: Object = known(bytes)
TUPLE: Object = known(tuple)
LIST: Object = known(list)
DICT: Object = known(dict)
CELL: Object = known(CellType)
MODULE: Object = known(ModuleType)
FUNCTION: Object = known(FunctionType)
METHOD: Object = known(MethodType)
BUILTIN: Object = known(BuiltinFunctionType)
METHOD_IN_C: Object = known(MethodDescriptorType)
SLOT: Object = known(MemberDescriptorType)
PROPERTY: Object = known(property)
SIGNAL: Object = known(Signal)
RECURSION_ERROR: Object = known(RecursionError)

DICT_GET: Object = known(dict.get)
DICT_ITEM: Object = known(dict.__getitem__)
LIST_EXTEND: Object = known(list.extend)
RANDOM: Object = known(Random.random)
GET_ATTRIBUTE: Object = known(getattr)
INIT: Name = name("__init__")
CODE: Name = name("__code__")
GLOBALS: Name = name("__globals__")
GET_ITEM: Name = name("__getitem__")
IDLE: Object = known(_idle)
NEXT_KEY: Object = known(_next_key)
UNPACK: Object = known(_unpack)

OPERATOR_NAMES = "add sub mul truediv mod floordiv and_ or_ xor lshift rshift pow matmul".split()
_IN_PLACE = [f"i{name.rstrip('_')}" for name in OPERATOR_NAMES]
OPERATORS: Object = known(tuple(getattr(operator, name) for name in OPERATOR_NAMES + _IN_PLACE))
ADD, SUBTRACT, MULTIPLY, DIVIDE, MODULO, FLOOR_DIVIDE, AND, OR = range(8)
IN_PLACE = len(OPERATOR_NAMES)  # is added to those
LESS, AT_MOST, EQUAL, UNEQUAL, GREATER, AT_LEAST = range(6)

PROCESS: Process = memory(72)
POOLS: Objects = memory((layout.INSTANCES + layout.INSTANCE_POOLS) * layout.POOL_BYTES)
ROUTINGS: Objects = memory(8 * layout.ROUTING_BUCKETS)

SYMBOLS = {key: value for key, value in globals().items() if isinstance(value, Symbol)}
