"""When two values count as the same."""

from collections.abc import Callable, Hashable

from pywebppl.runtime.numeric.primitives import Symbolic
from pywebppl.runtime.run import current
from pywebppl.runtime.values.types import NULL, Host, Value

# In Python True equals 1, and NaN does not equal itself.
_TRUE, _FALSE, _NAN = b"true", b"false", b"NaN"


def key(value: Value) -> Hashable:
    """The key of a value in a support, `cache` or `mem`.

    Types differ, functions differ by identity, and neither the order of an object's properties nor
    a property that is undefined tells two objects apart.
    """
    kind = type(value)
    if kind is str:
        return value  # type: ignore[no-any-return]
    if kind is float:
        return value if value == value else _NAN
    if kind is bool:
        return _TRUE if value else _FALSE
    if kind is list or kind is tuple:
        for item in value:
            if type(item) is not str and (type(item) is not float or item != item):
                return tuple([key(item) for item in value])
        return tuple(value)
    if kind is dict:
        return frozenset(
            [
                (name, item if type(item) is str else key(item))
                for name, item in value.items()
                if item is not None
            ]
        )
    if isinstance(value, Host):
        return value.key()
    return key(value.concrete()) if isinstance(value, Symbolic) else value


def identity(value: Value) -> Hashable:
    """The key by which `includes` and `uniq` compare: `===`, except that NaN equals itself."""
    if type(value) is list or type(value) is dict or isinstance(value, Host) or callable(value):
        current().identity_checks += 1
        return (id(value),)
    return key(value)


def _same_key(a: Value, b: Value) -> bool:
    return key(a) == key(b)


def deep_equal(a: Value, b: Value, same: Callable[[Value, Value], bool] = _same_key) -> bool:
    """Compares arrays and objects part by part, and all else with `same`."""
    kind = type(a)
    if kind is not type(b):
        return same(a, b)
    if kind is str or kind is bool:
        return a == b  # type: ignore[no-any-return]
    if kind is list:
        pairs = zip(a, b, strict=False)
    elif kind is dict and a.keys() == b.keys():
        pairs = zip(a.values(), map(b.get, a), strict=False)
    else:
        return kind is not dict and same(a, b)
    if len(a) != len(b):
        return False
    for x, y in pairs:
        if x is not y and not deep_equal(x, y, same):
            return False
    return True


def snapshot(value: Value) -> Value:
    """A copy of nested arrays and objects that later mutation does not reach."""
    if type(value) is list:
        return [snapshot(item) for item in value]
    if type(value) is dict:
        return {name: snapshot(item) for name, item in value.items()}
    return value


def is_nothing(value: Value) -> bool:
    return value is None or value is NULL
