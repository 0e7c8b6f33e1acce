"""The usual cases of Python's commonest functions and methods. Each gets the real one to fall back
on, and a method's name here ends with `_method`."""

from math import cos, exp, log, log1p, sqrt

from pywebppl.runtime.compiled.support.calling import call_other
from pywebppl.runtime.compiled.support.cpython import (
    DICT_GET,
    FLOAT,
    FLOAT_IS_INTEGER,
    LIST,
    LIST_APPEND,
    LIST_INDEX,
    LIST_POP,
    NONE,
    STR,
    STR_IS_ASCII,
    TRUE,
    TUPLE,
    TYPE,
    c,
)
from pywebppl.runtime.compiled.support.layout import (
    IS_DICT,
    NULL,
    Object,
    Objects,
    Thread,
    address,
    inlined,
    on_stack,
)
from pywebppl.runtime.compiled.support.making import new_bool, new_float, new_int, new_list
from pywebppl.runtime.compiled.support.memory import hold, is_small, small_value
from pywebppl.runtime.compiled.support.operators import EXACT, UNSURE, descends, is_ascii, is_whole
from pywebppl.runtime.compiled.support.sequences import append, as_tuple, position_in, sliced
from pywebppl.runtime.compiled.support.tables import value_or


def as_usual(builtin: Object, x: Object) -> Object:
    one = on_stack(1)
    one[0] = x
    return c.PyObject_Vectorcall(builtin, one, 1, NULL)


@inlined
def is_finite_float(x: Object) -> bool:
    return x.type is FLOAT and x.number > -EXACT and x.number < EXACT


@inlined
def float_(builtin: Object, x: Object) -> Object:
    return new_float(float(small_value(x))) if is_small(x) else as_usual(builtin, x)


@inlined
def int_(builtin: Object, x: Object) -> Object:
    return new_int(int(x.number)) if is_finite_float(x) else as_usual(builtin, x)


@inlined
def floor_(builtin: Object, x: Object) -> Object:
    if not is_finite_float(x):
        return as_usual(builtin, x)
    whole = int(x.number)
    return new_int(whole - int(float(whole) > x.number))


@inlined
def neg_(builtin: Object, x: Object) -> Object:
    return new_float(-x.number) if x.type is FLOAT else as_usual(builtin, x)


def abs_(builtin: Object, x: Object) -> Object:
    if x.type is FLOAT and (x.number < 0.0 or x.number > 0.0):
        return new_float(-x.number if x.number < 0.0 else x.number)
    return as_usual(builtin, x)


def log_(builtin: Object, x: Object) -> Object:
    return (
        new_float(log(x.number)) if is_finite_float(x) and x.number > 0.0 else as_usual(builtin, x)
    )


def log1p_(builtin: Object, x: Object) -> Object:
    return (
        new_float(log1p(x.number))
        if is_finite_float(x) and x.number > -1.0 and x.number != 0.0
        else as_usual(builtin, x)
    )


def sqrt_(builtin: Object, x: Object) -> Object:
    return (
        new_float(sqrt(x.number)) if x.type is FLOAT and x.number >= 0.0 else as_usual(builtin, x)
    )


def exp_(builtin: Object, x: Object) -> Object:
    return (
        new_float(exp(x.number)) if x.type is FLOAT and x.number < 709.0 else as_usual(builtin, x)
    )


def cos_(builtin: Object, x: Object) -> Object:
    return new_float(cos(x.number)) if is_finite_float(x) else as_usual(builtin, x)


@inlined
def tuple_(builtin: Object, x: Object) -> Object:
    return as_tuple(x)


def list_(builtin: Object, x: Object) -> Object:
    if x.type is TUPLE:
        return new_list(x.tuple_items, x.size)
    return sliced(x, NONE, NONE, NONE) if x.type is LIST else as_usual(builtin, x)


@inlined
def id_(builtin: Object, x: Object) -> Object:
    return c.PyLong_FromLongLong(address(x))


@inlined
def is_callable(x: Object) -> bool:
    return x.type.on_call is not NULL


@inlined
def is_instance(x: Object, kind: Object) -> int:
    return 1 if x.type is kind else is_derived_instance(x, kind)


def is_derived_instance(x: Object, kind: Object) -> int:
    return int(descends(x.type, kind)) if kind.type is TYPE else c.PyObject_IsInstance(x, kind)


@inlined
def get_method(method: Object, args: Objects, count: int, thread: Thread) -> Object:
    if method is DICT_GET and (count == 2 or count == 3) and args[0].type.flags & IS_DICT:
        return value_or(args[0], args[1], args[2] if count == 3 else NONE)
    return call_other(method, args, count, thread)


@inlined
def append_method(method: Object, args: Objects, count: int, thread: Thread) -> Object:
    if method is LIST_APPEND and count == 2 and args[0].type is LIST:
        return hold(NONE) if append(args[0], args[1]) == 0 else NULL
    return call_other(method, args, count, thread)


@inlined
def pop_method(method: Object, args: Objects, count: int, thread: Thread) -> Object:
    if method is LIST_POP and count == 1 and args[0].type is LIST and args[0].size:
        args[0].size -= 1
        last: Object = args[0].list_items[args[0].size]
        return last
    return call_other(method, args, count, thread)


def index_method(method: Object, args: Objects, count: int, thread: Thread) -> Object:
    if method is LIST_INDEX and count == 2 and args[0].type is LIST:
        position = position_in(args[0], args[1])
        if position != UNSURE and position < args[0].size:
            return new_int(position)
    return call_other(method, args, count, thread)


@inlined
def is_integer_method(method: Object, args: Objects, count: int, thread: Thread) -> Object:
    if method is FLOAT_IS_INTEGER and count == 1 and is_finite_float(args[0]):
        return new_bool(is_whole(args[0].number))
    return call_other(method, args, count, thread)


@inlined
def context_value(get: Object, default: Object) -> Object:
    """`variable.get()`, or with a `default` that is not `NULL`."""
    found = on_stack(1)
    if c.PyContextVar_Get(get.method_self, default, found) < 0:
        return NULL
    return found[0] if found[0] else c.PyObject_Vectorcall(get, NULL, 0, NULL)


@inlined
def isascii_method(method: Object, args: Objects, count: int, thread: Thread) -> Object:
    if method is STR_IS_ASCII and count == 1 and args[0].type is STR and is_ascii(args[0]):
        return hold(TRUE)
    return call_other(method, args, count, thread)
