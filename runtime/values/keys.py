"""When two values count as the same."""

from collections.abc import Callable, Hashable, Sequence
from marshal import dumps

from pywebppl.runtime.costs import Turns
from pywebppl.runtime.numeric.primitives import Symbolic
from pywebppl.runtime.numeric.recorded import Recorded, has_gradient
from pywebppl.runtime.run import Run, current
from pywebppl.runtime.values.types import NULL, Host, Value

# In Python True equals 1, and NaN does not equal itself.
_TRUE, _FALSE, _NAN, _NULL = b"true", b"false", b"NaN", b"null"
_CANONICAL = 2  # the last version of `marshal` that writes equal values alike
LONGEST_PART = 1000  # bytes of a key that are copied into the key of what holds it
SMALL = 16  # items of an array or object
_TURNS = Turns(8)
_FLAT = frozenset({str, float, bytes, type(None)})
OWN_KEYS = frozenset({str, float})
"""The types whose values are their own keys, but for NaN."""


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
    if kind is list or kind is dict:
        if (run := current(None)) is None:
            return _canonical(_parts(value))
        if value is not run.last_keyed:  # one state is often passed to several cached calls
            run.last_key = run.derived.get(id(value)) or _by_contents(run, value)
            run.last_keyed = value
            run.derivations += 1
        return run.last_key
    if kind is tuple:
        return keys_of(value)
    if value is None or value is NULL:
        return None if value is None else _NULL
    if isinstance(value, Host):
        return value.key()
    if callable(value) and (run := current(None)):
        run.function_keys += 1
        if run.compared is not None:
            run.compared.append(value)
    return key(value.concrete()) if isinstance(value, Symbolic) else value


def keys_of(items: Sequence[Value]) -> tuple[Hashable, ...]:
    """The key of some arguments."""
    for item in items:
        if type(item) not in OWN_KEYS or item != item:
            return tuple([x if type(x) in OWN_KEYS and x == x else key(x) for x in items])
    return tuple(items)


def _by_contents(run: Run, value: Value) -> Hashable:
    made: Hashable = run.derived.get(parts := _parts(value))
    if made is None:
        run.derive(parts, made := _canonical(parts), None, len(value) + 1)
    # Most small values are never seen again, and one that is will have its turn.
    if len(value) > SMALL or type(made) is not bytes or _TURNS.is_due():
        run.derive(id(value), made, value, len(value) + 1)
    return made


def _parts(value: Value) -> tuple[Value, ...]:
    """A tag, and the keys of an array's elements, or each name of an object and its value's key."""
    if type(value) is list:
        parts: list[Value] = [b"["]
        for item in value:
            parts.append(item if type(item) in OWN_KEYS and item == item else key(item))
        return tuple(parts)
    parts = [b"{"]
    for name in value:
        if (item := value[name]) is not None:
            parts.append(name)
            parts.append(item if type(item) in OWN_KEYS and item == item else key(item))
    return tuple(parts)


def _canonical(parts: tuple[Value, ...]) -> Hashable:
    """Bytes, which the collector ignores, or else a set. Unlike a tuple, both keep their hash."""
    if parts[0] == b"{":
        parts = b"{", *[x for pair in sorted(zip(parts[1::2], parts[2::2])) for x in pair]
    for part in parts:
        if type(part) not in _FLAT or (type(part) is bytes and len(part) > LONGEST_PART):
            return frozenset([parts])
    return dumps([x or 0.0 if type(x) is float else x for x in parts], _CANONICAL)  # with no -0


def upgraded(old: Value) -> Hashable:
    """Today's form of a pickled key. Release 0.1 had tuples for arrays, and sets for objects."""
    if type(old) is frozenset and all([type(pair[0]) is str for pair in old]):
        return key({name: upgraded(part) for name, part in old})
    if type(old) is not tuple:
        return key(old)
    if not old or type(tag := old[0]) is not bytes or tag in (_TRUE, _FALSE, _NAN):
        return key(list(map(upgraded, old)))
    if tag == b"Marginal":
        return tag, frozenset([(upgraded(value), mass) for value, mass in old[1]])
    return (*old[:2], upgraded(old[2])) if tag == b"tensor" else tuple(map(upgraded, old))


def identity(value: Value) -> Hashable:
    """The key by which `includes` and `uniq` compare: `===`, except that NaN equals itself."""
    kind = type(value)
    if kind is str or (kind is float and value == value):
        return value  # type: ignore[no-any-return]
    if kind is list or kind is dict or isinstance(value, Host) or callable(value):
        current().compare_identities(value)
        return (id(value),)
    return key(value)


def _same_key(a: Value, b: Value) -> bool:
    return key(a) == key(b)


def deep_equal(a: Value, b: Value, same: Callable[[Value, Value], bool] = _same_key) -> bool:
    """Compares arrays and objects part by part, and all else with `same`."""
    kind = type(a)
    if kind is not type(b):
        return same(a, b)
    if kind is str or kind is bool or (kind is float and same is _same_key and a == a):
        return a == b  # type: ignore[no-any-return]
    if kind is not list and kind is not dict:
        return same(a, b)
    if len(a) != len(b):
        return False
    if kind is list:
        for x, y in zip(a, b):
            if x is not y and not deep_equal(x, y, same):
                return False
        return True
    for name in a:
        if name not in b or not (a[name] is b[name] or deep_equal(a[name], b[name], same)):
            return False
    return True


def snapshot(value: Value) -> Value:
    """A copy of nested arrays and objects that later mutation does not reach."""
    if type(value) is list:
        return [item if type(item) in OWN_KEYS else snapshot(item) for item in value]
    if type(value) is dict:
        copy = value.copy()
        for name in value:
            if type(item := value[name]) is list or type(item) is dict:
                copy[name] = snapshot(item)
        return copy
    return value


def is_nothing(value: Value) -> bool:
    return value is None or value is NULL


def recorded_key(value: Value) -> Hashable:
    """Like `key`, but a recorded number goes by which one it is, and so leaves no guard."""
    kind = type(value)
    if kind is Recorded:
        return Recorded, value.serial
    if kind is not list and kind is not dict and kind is not tuple:
        return (Recorded, id(value), 0) if has_gradient(value) else key(value)
    run, name = current(), (Recorded, id(value))
    if (made := run.derived.get(name)) is None:
        if not has_gradient(value):
            made = key(value)
        elif kind is dict:
            made = frozenset([(k, recorded_key(x)) for k, x in value.items() if x is not None])
        else:
            made = tuple(map(recorded_key, value))
        run.derive(name, made, value, len(value) + 1)
    return made
