"""lodash's tests of type, comparisons and copies."""

from collections.abc import Callable
from math import isfinite

from pywebppl.runtime.library.javascript.numbers import is_safe_integer
from pywebppl.runtime.library.javascript.regexp import RegExp
from pywebppl.runtime.library.lodash import iteratees
from pywebppl.runtime.registry import native
from pywebppl.runtime.values import convert
from pywebppl.runtime.values.convert import plain
from pywebppl.runtime.values.keys import deep_equal, identity, is_nothing
from pywebppl.runtime.values.literals import own_fields
from pywebppl.runtime.values.objects import Instance
from pywebppl.runtime.values.types import NULL, PLAIN, Host, Value


def _is_object_like(x: Value) -> bool:
    return type(x) is dict or type(x) is list or isinstance(x, Host)


def _declare(
    name: str,
    what: str,
    test: Callable[[Value], bool],
    by_type: bool = True,
    simplify: Callable[[Value], Value] = plain,
) -> None:
    answers = {kind: test(kind()) for kind in PLAIN if by_type}
    true_of = sorted([kind.__name__ for kind in answers if answers[kind]]) if by_type else None

    def holds(value: Value = None, *_: Value) -> bool:
        if (answer := answers.get(type(value))) is not None:
            return answer
        return test(convert.by_type(value) if by_type else simplify(value))

    holds.__doc__ = f"Whether the value is {what}."
    native(f"_.is{name}", returns="boolean", true_of=true_of)(holds)


_declare("Array", "an array", lambda x: type(x) is list)
_declare("ArrayLike", "an array or a string", lambda x: type(x) is list or type(x) is str)
_declare("Boolean", "true or false", lambda x: type(x) is bool)
_declare(
    "Empty",
    "without elements or properties",
    lambda x: not (type(x) is list and x or own_fields(x)),
    False,
)
_declare(
    "Finite",
    "a finite number",
    lambda x: type(x) is float and isfinite(x),
    False,
    convert.by_finiteness,
)
_declare("Function", "a function", callable)
_declare("Integer", "a whole number", lambda x: type(x) is float and x.is_integer(), False)
_declare("NaN", "NaN", lambda x: type(x) is float and x != x, False, convert.by_finiteness)
_declare("Nil", "null or undefined", is_nothing)
_declare("Null", "null", lambda x: x is NULL)
_declare("Number", "a number", lambda x: type(x) is float)
_declare("Object", "an object, array or function", lambda x: _is_object_like(x) or callable(x))
_declare("ObjectLike", "an object or array", _is_object_like)
_declare("PlainObject", "a plain object", lambda x: type(x) is dict)
_declare("RegExp", "a regular expression", lambda x: isinstance(x, RegExp))
_declare("SafeInteger", "a whole number that is held exactly", is_safe_integer, False)
_declare("String", "a string", lambda x: type(x) is str)
_declare("Undefined", "undefined", lambda x: x is None)


@native("_.isEqual", returns="boolean")
def is_equal(a: Value = None, b: Value = None, *_: Value) -> bool:
    """Whether two values are the same in every part."""
    return deep_equal(a, b)


@native("_.eq", returns="boolean")
def same(a: Value = None, b: Value = None, *_: Value) -> bool:
    """Like `===`, except that NaN is itself."""
    return identity(a) == identity(b)


@native("_.isMatch", returns="boolean")
def is_match(value: Value = None, pattern: Value = None, *_: Value) -> bool:
    """Whether an object has all that the pattern has."""
    return iteratees.is_match(value, pattern)


@native("_.clone", fresh=True, parametric=True)
def clone(value: Value = None, *_: Value) -> Value:
    """A copy of an array or object that shares what is inside it."""
    if isinstance(value, Instance):
        return value.copied(lambda item: item)
    return value.copy() if type(value) is dict or type(value) is list else value


@native("_.cloneDeep", fresh=True)
def clone_deep(value: Value = None, *_: Value) -> Value:
    """A copy of nested arrays and objects."""
    if type(value) is list:
        return [clone_deep(item) for item in value]
    if type(value) is dict:
        return {name: clone_deep(item) for name, item in value.items()}
    return value.copied(clone_deep) if isinstance(value, Instance) else value


@native("_.castArray")
def cast_array(*values: Value) -> Value:
    """An array as it is, and any other value in an array."""
    return values[0] if values and type(values[0]) is list else list(values[:1])


@native("_.defaultTo")
def default_to(value: Value = None, default: Value = None, *_: Value) -> Value:
    """The value, or the default if that is NaN, null or undefined."""
    return default if is_nothing(value) or (x := convert.by_finiteness(value)) != x else value
