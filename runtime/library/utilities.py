"""`util` and `assert`."""

from collections.abc import Callable
from itertools import count

from pywebppl.runtime.calls import expect_function
from pywebppl.runtime.errors import WebPPLError, is_catchable
from pywebppl.runtime.library import header  # noqa: F401  (declares util.error)
from pywebppl.runtime.library.lists import items_of
from pywebppl.runtime.library.output import log_error
from pywebppl.runtime.library.statistics import added, numbers_of
from pywebppl.runtime.numeric import primitives
from pywebppl.runtime.registry import lookup, native
from pywebppl.runtime.run import current
from pywebppl.runtime.values import json, operators
from pywebppl.runtime.values.convert import is_tensor, plain, to_integer, to_string, truthy
from pywebppl.runtime.values.inspect import describe, display_text
from pywebppl.runtime.values.keys import deep_equal
from pywebppl.runtime.values.literals import join_objects
from pywebppl.runtime.values.members import get
from pywebppl.runtime.values.types import Value


@native("util.serialize", returns="string")
def serialize(value: Value = None, *_: Value) -> str:
    """JSON text, with the infinities as strings."""
    return json.serialize(value)


@native("util.deserialize")
def deserialize(text: Value = None, *_: Value) -> Value:
    """Undoes `util.serialize`."""
    return json.deserialize(to_string(text))


@native("util.prettyJSON")
def pretty_json(value: Value = None, *_: Value) -> None:
    """Prints a value as indented JSON."""
    current().print(json.Writer("  ").write(value) or "undefined")


@native("util.warn")
def warn(message: Value = None, *_: Value) -> None:
    """Prints a message on standard error."""
    log_error(message)


@native("util.random", returns="number")
def random(*_: Value) -> float:
    """The same as `Math.random`."""
    return float(lookup("Math.random")())


@native("util.seedRNG")
def seed(value: Value = None, *_: Value) -> None:
    """Starts the random stream anew from a seed."""
    text = to_string(value)
    current().untracked("util.seedRNG").random.seed(int(text) if text.isdecimal() else text)


@native("util.makeGensym")
def make_gensym(*_: Value) -> Value:
    """A function like `util.gensym`, with a count of its own."""
    current().effect("gensym")
    numbers = count()

    def next_name(prefix: Value = None, *_: Value) -> Value:
        current().effect("gensym")
        return operators.add(prefix, float(next(numbers)))

    return next_name


@native("util.gensym")
def gensym(prefix: Value = None, *_: Value) -> Value:
    """The prefix followed by a number that no earlier call gave."""
    return current().part(make_gensym)(prefix)


@native("util.sum", numeric=True, returns="number")
def sum_(xs: Value = None, *_: Value) -> Value:
    """The sum of the elements."""
    return added(numbers_of(xs, "util.sum"))


@native("util.logsumexp", numeric=True, returns="number")
def log_sum_exp(xs: Value = None, *_: Value) -> Value:
    """The logarithm of the sum of the exponentials of the elements, without underflow."""
    total = primitives.IMPOSSIBLE
    for x in numbers_of(xs, "util.logsumexp"):
        total = primitives.log_add(total, x)
    return total


@native("util.asArray", fresh=True)
def as_array(value: Value = None, *_: Value) -> Value:
    """An array as it is, any other true value in an array, and otherwise an empty array."""
    return value[:] if type(value) is list else [value] if truthy(value) else []


@native("util.deleteIndex", fresh=True, parametric=True)
def delete_index(xs: Value = None, position: Value = None, *_: Value) -> Value:
    """The array without the element at a position."""
    items, i = items_of(xs, "util.deleteIndex"), to_integer(position)
    return items[:i] + items[i + 1 :]


@native("util.mergeDefaults", fresh=True)
def merge_defaults(options: Value = None, defaults: Value = None, *_: Value) -> Value:
    """A copy of the options, with the defaults for those that are undefined."""
    merged = join_objects(options)
    return merged | {k: v for k, v in join_objects(defaults).items() if merged.get(k) is None}


@native("util.runningInBrowser", returns="boolean")
def running_in_browser(*_: Value) -> bool:
    """Always false."""
    return False


def _dims(value: Value) -> list[Value]:
    return get(value, "dims") if is_tensor(value) else []


def _declare_test(name: str, what: str, test: Callable[[Value], object]) -> None:
    def holds(value: Value = None, *_: Value) -> bool:
        return bool(test(plain(value)))

    holds.__doc__ = f"Whether the value is {what}."
    native(name, returns="boolean")(holds)


_declare_test("util.isInteger", "a whole number", lambda x: type(x) is float and x.is_integer())
_declare_test("util.isObject", "a plain object", lambda x: type(x) is dict)
_declare_test("util.isTensor", "a tensor", _dims)
_declare_test("util.isMatrix", "a tensor with two dimensions", lambda x: len(_dims(x)) == 2)
_declare_test("util.isVector", "a matrix with one column", lambda x: _dims(x)[1:] == [1.0])


@native("util.tensorEqDims", returns="boolean")
def same_dims(a: Value = None, b: Value = None, *_: Value) -> bool:
    """Whether two tensors have the same dimensions."""
    return _dims(a) == _dims(b)


@native("util.tensorEqDim0", returns="boolean")
def same_first_dim(a: Value = None, b: Value = None, *_: Value) -> bool:
    """Whether two tensors have the same first dimension."""
    return _dims(a)[:1] == _dims(b)[:1]


@native("util.idMatrix")
def identity_matrix(size: Value = None, *_: Value) -> Value:
    """The same as `idMatrix`."""
    return lookup("idMatrix")(size)


@native("util.oneHot")
def one_hot(position: Value = None, length: Value = None, *_: Value) -> Value:
    """The same as `oneHot`."""
    return lookup("oneHot")(position, length)


def _failure(message: Value, otherwise: str) -> WebPPLError:
    return WebPPLError(
        f"assertion failed: {otherwise if message is None else display_text(message)}"
    ).known_as("AssertionError", "ERR_ASSERTION")


@native("assert.ok", "assert")
def assert_ok(test: Value = None, message: Value = None, *_: Value) -> None:
    """Stops the program unless `test` holds."""
    if test is not True and not truthy(test):
        raise _failure(message, f"the value is {describe(test)}")


@native("assert.fail")
def assert_fail(message: Value = None, *_: Value) -> None:
    """Stops the program."""
    raise _failure(message, "assert.fail was called")


@native("assert.throws")
def assert_throws(f: Value = None, *_: Value) -> None:
    """Stops the program unless `f()` fails."""
    function = expect_function(f, "assert.throws")
    try:
        function()
    except Exception as error:
        if not is_catchable(error):
            raise
    else:
        raise _failure(None, "the function did not fail")


def _declare_assertions(name: str, relation: str, test: Callable[[Value, Value], bool]) -> None:
    def declare(name: str, wanted: bool, doc: str, found: str) -> None:
        def check(a: Value = None, b: Value = None, message: Value = None, *_: Value) -> None:
            if test(a, b) is not wanted:
                raise _failure(message, f"{describe(a)} and {describe(b)} are {found}")

        check.__doc__ = f"Stops the program {doc} two values are {relation}."
        native(f"assert.{name}")(check)

    declare(name, True, "unless", f"not {relation}")
    declare(f"not{name[0].upper()}{name[1:]}", False, "if", relation)


_declare_assertions("equal", "equal by ==", operators.eq)
_declare_assertions("strictEqual", "equal by ===", operators.strict_eq)
_declare_assertions("deepStrictEqual", "equal in every part", deep_equal)
_declare_assertions(
    "deepEqual", "equal by == in every part", lambda a, b: deep_equal(a, b, operators.eq)
)
