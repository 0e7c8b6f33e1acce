"""lodash's functions that make functions, and its other utilities."""

from collections.abc import Hashable
from itertools import count

from pywebppl.runtime.calls import Calls, Plan, expect_function, planned
from pywebppl.runtime.library.javascript.arrays import flattened
from pywebppl.runtime.library.javascript.objects import adapted, with_receiver
from pywebppl.runtime.library.lists import count_of, positions
from pywebppl.runtime.library.lodash.iteratees import array_of, at_path, iteratee
from pywebppl.runtime.library.lodash.strings import text_of
from pywebppl.runtime.registry import Namespace, define, lookup, native
from pywebppl.runtime.run import current
from pywebppl.runtime.values.convert import to_integer, to_string, truthy
from pywebppl.runtime.values.keys import identity
from pywebppl.runtime.values.members import get, invoke
from pywebppl.runtime.values.types import Function, Host, Value


@native("_.identity", parametric=True)
def same(value: Value = None, *_: Value) -> Value:
    """Its first argument."""
    return value


@native("_.noop")
def noop(*_: Value) -> None:
    """Does nothing."""


@native("_.constant", wraps="pure", parametric=True)
def constant(value: Value = None, *_: Value) -> Function:
    """A function that always gives the value."""
    return lambda *_: value


@native("_.times", calls=1, fresh=True, parametric=True)
@planned
def times(n: Value = None, f: Value = None, *_: Value) -> Plan:
    """The results of `f` on 0, 1, ..., n - 1."""
    return Calls(iteratee(f), (positions(count_of(float(max(to_integer(n), 0)), "_.times")),))


@native("_.iteratee", "_.matches")
def as_function(shorthand: Value = None, *_: Value) -> Function:
    """The function that a shorthand stands for: a path, a pattern or `[path, pattern]`."""
    return iteratee(shorthand)


@native("_.matchesProperty", wraps="pure")
def matches_property(path: Value = None, pattern: Value = None, *_: Value) -> Function:
    """A function that says whether an object's value at a path matches the pattern."""
    return iteratee([path, pattern])


@native("_.property", wraps="pure")
def property_(path: Value = None, *_: Value) -> Function:
    """A function that gives an object's value at a path."""
    return lambda record=None, *_: at_path(record, path)


@native("_.propertyOf", wraps="pure")
def property_of(record: Value = None, *_: Value) -> Function:
    """A function that gives the object's value at a path."""
    return lambda path=None, *_: at_path(record, path)


@native("_.ary", wraps="same")
def ary(f: Value = None, n: Value = None, *_: Value) -> Function:
    """`f`, given no more than `n` arguments."""
    limit = max(to_integer(n, 2**53), 0)
    return adapted(expect_function(f, "_.ary"), lambda args: args[:limit])


@native("_.unary", wraps="same")
def unary(f: Value = None, *_: Value) -> Function:
    """`f`, given only its first argument."""
    return adapted(expect_function(f, "_.unary"), lambda args: args[:1])


@native("_.flip", wraps="same")
def flip(f: Value = None, *_: Value) -> Function:
    """`f`, given its arguments in reverse."""
    return adapted(expect_function(f, "_.flip"), lambda args: args[::-1])


@native("_.spread", wraps="same")
def spread(f: Value = None, *_: Value) -> Function:
    """`f`, given its arguments in one array."""
    return adapted(expect_function(f, "_.spread"), lambda args: array_of(args[0]) if args else ())


def _with_first(f: Function, first: tuple[Value, ...]) -> Function:
    placeholder = lookup("_")

    def arrange(args: tuple[Value, ...]) -> list[Value]:
        later = iter(args)
        return [*[next(later, None) if arg is placeholder else arg for arg in first], *later]

    return adapted(f, arrange)


@native("_.partial", wraps="same")
def partial(f: Value = None, *first: Value) -> Function:
    """`f` with its first arguments filled in; `_` holds a place open."""
    return _with_first(expect_function(f, "_.partial"), first)


@native("_.partialRight", wraps="same")
def partial_right(f: Value = None, *last: Value) -> Function:
    """`f` with its last arguments filled in."""
    return adapted(expect_function(f, "_.partialRight"), lambda args: args + last)


@native("_.bind", wraps="same")
def bind(f: Value = None, this: Value = None, *first: Value) -> Function:
    """`_.bind(f, null, ...args)` is `_.partial(f, ...args)`."""
    return _with_first(with_receiver(expect_function(f, "_.bind"), this), first)


@native("_.bindKey")
def bind_key(target: Value = None, name: Value = None, *first: Value) -> Function:
    """A function that calls the named method of an object, with its first arguments filled in."""
    return lambda *args: invoke(target, to_string(name), *first, *args)


@native("_.curry")
def curry(f: Value = None, arity: Value = None, *_: Value) -> Function:
    """A function that gathers arguments, and calls `f` once it has as many as `f` takes."""
    count = to_integer(get(expect_function(f, "_.curry"), "length") if arity is None else arity)

    def given(*first: Value) -> Function:
        return lambda *more: (f if len(first + more) >= count else given)(*first, *more)

    return given()


@native("_.thru")
def thru(value: Value = None, f: Value = None, *_: Value) -> Value:
    """`f(value)`, for the middle of a chain."""
    return expect_function(f, "_.thru")(value)


@native("_.negate", wraps="same")
def negate(f: Value = None, *_: Value) -> Function:
    """A function that holds where `f` does not."""
    expect_function(f, "_.negate")
    return lambda *args: not truthy(f(*args))


@native("_.flow")
def flow(*given: Value) -> Function:
    """A function that hands the result of each of the functions to the next."""
    first, *later = [expect_function(f, "_.flow") for f in flattened(list(given), 1)] or [same]

    def in_turn(*args: Value) -> Value:
        value = first(*args)
        for function in later:
            value = function(value)
        return value

    return in_turn


@native("_.flowRight")
def flow_right(*given: Value) -> Function:
    """`_.flow`, from the last function to the first."""
    return flow(flattened(list(given), 1)[::-1])


@native("_.over")
def over(*given: Value) -> Function:
    """A function that gives an array of the results of all the functions."""
    functions = list(map(iteratee, flattened(list(given), 1)))
    return lambda *args: [function(*args) for function in functions]


@native("_.memoize", wraps="pure")
def memoize(f: Value = None, resolver: Value = None, *_: Value) -> Function:
    """Like `cache`, keyed by the first argument alone, or by what `resolver` gives."""
    expect_function(f, "_.memoize")
    choose, chosen = iteratee(resolver), dict[Hashable, tuple[Value, tuple[Value, ...]]]()
    cached = lookup("cache")(lambda mark: f(*chosen[mark][1]))

    def memoised(*args: Value) -> Value:
        key = choose(*args)
        chosen.setdefault(identity(key), (key, args))  # keeps the key alive, and so distinct
        return cached(identity(key))

    return memoised


@native("_.once", wraps="pure")
def once(f: Value = None, *_: Value) -> Function:
    """A function that calls `f` the first time, and gives that result ever after."""
    return memoize(expect_function(f, "_.once"), noop)


@native("_.now", returns="number")
def now(*_: Value) -> Value:
    """The same as `Date.now`."""
    return lookup("Date.now")()


def _identifiers() -> "count[int]":
    return count(1)


@native("_.uniqueId", returns="string")
def unique_id(prefix: Value = None, *_: Value) -> str:
    """The prefix followed by a number that no earlier call gave."""
    current().effect("_.uniqueId")
    return f"{text_of(prefix)}{next(current().part(_identifiers))}"


_STAY_WRAPPED = frozenset(
    "assign chunk compact concat countBy difference drop extend filter flatMap flatten flattenDeep "
    "fromPairs groupBy intersection invert keyBy keys map mapKeys mapValues merge omit omitBy "
    "orderBy partition pick pickBy reject reverse sampleSize shuffle slice sortBy tail take "
    "takeRight tap thru toPairs union uniq uniqBy uniqWith unzip values without zip "
    "zipObject".split()
)


class _Chain(Host):
    """A value with the functions of `library` as its methods.

    is_explicit: it was made by `chain`, and so only `value()` ends it.
    """

    __slots__ = ("is_explicit", "library", "value")

    def __init__(self, library: str, value: Value, is_explicit: bool) -> None:
        self.library, self.value, self.is_explicit = library, value, is_explicit

    def member(self, name: str) -> Value:
        if name == "value":
            return lambda *_: self.value
        if name == "chain":
            return lambda *_: _Chain(self.library, self.value, True)
        function = lookup(f"{self.library}.{name}")
        stays_wrapped = self.is_explicit or (self.library == "_" and name in _STAY_WRAPPED)

        def apply(*args: Value) -> Value:
            result = function(self.value, *args)
            return _Chain(self.library, result, self.is_explicit) if stays_wrapped else result

        return function and apply

    def as_json(self) -> Value:
        return self.value


class Wrapping(Namespace):
    """`_` itself, which can be called, as in `_(xs).map(f).value()`."""

    __slots__ = ()

    def __call__(self, value: Value = None, *_: Value) -> Value:
        return _Chain(self.name, value, is_explicit=False)


define("_", Wrapping("_"))


@native("_.chain")
def chain(value: Value = None, *_: Value) -> Value:
    """An object with lodash's functions as methods; end the chain with `.value()`."""
    return _Chain("_", value, is_explicit=True)
