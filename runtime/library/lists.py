"""WebPPL's list functions. They call their function arguments in the order that WebPPL's do."""

from math import inf

from pywebppl.runtime.calls import Call, Calls, Fold, Plan, Search, expect_function, planned
from pywebppl.runtime.errors import WebPPLError
from pywebppl.runtime.registry import native
from pywebppl.runtime.values import operators
from pywebppl.runtime.values.convert import plain, truthy
from pywebppl.runtime.values.inspect import describe
from pywebppl.runtime.values.members import invoke
from pywebppl.runtime.values.types import Function, Value, code_units

MAX_LENGTH = 2.0**32 - 1
_POSITIONS = list(map(float, range(256)))


def items_of(value: Value, user: str) -> list[Value]:
    if type(value) is list:
        return value
    if type(value) is str:
        return list(code_units(value))
    hint = None
    if type(value) is dict:
        hint = "For the fields of an object, use mapObject."
    elif callable(value):
        hint = "Check the order of the arguments."
    raise WebPPLError(f"{user} needs an array, but got {describe(value)}", hint)


def count_of(value: Value, user: str) -> int:
    value = value if type(value) is float else plain(value)
    if type(value) is not float or not (0.0 <= value <= MAX_LENGTH and value.is_integer()):
        hint = "Check the order of the arguments." if callable(value) else None
        raise WebPPLError(f"{user} needs a non-negative integer, but got {describe(value)}", hint)
    return int(value)


def positions(count: int) -> list[Value]:
    return _POSITIONS[:count] if count <= len(_POSITIONS) else list(map(float, range(count)))


def kept(items: list[Value], tests: list[Value], wanted: bool = True) -> list[Value]:
    """The items whose test has the wanted truth."""
    other = not wanted
    return [
        item
        for item, test in zip(items, tests)
        if test is wanted or (test is not other and truthy(test) is wanted)
    ]


def _paired(xs: Value, ys: Value, user: str) -> tuple[list[Value], list[Value]]:
    """The second array may be the longer one: its extra elements are ignored."""
    xs, ys = items_of(xs, user), items_of(ys, user)
    if len(ys) < len(xs):
        raise WebPPLError(
            f"{user} needs arrays of the same length, but their lengths are {len(xs)} and {len(ys)}"
        )
    return xs, ys[: len(xs)]


@native("map", calls=0, fresh=True, parametric=True)
@planned
def map_(f: Value = None, xs: Value = None, *_: Value) -> Plan:
    """The results of `f` on each element."""
    return Calls(expect_function(f, "map"), (items_of(xs, "map"),))


@native("map2", calls=0, fresh=True, parametric=True)
@planned
def map2(f: Value = None, xs: Value = None, ys: Value = None, *_: Value) -> Plan:
    """The results of `f(x, y)` on the corresponding elements of two arrays."""
    return Calls(expect_function(f, "map2"), _paired(xs, ys, "map2"))


@native("mapN", calls=0, fresh=True, parametric=True)
@planned
def map_n(f: Value = None, n: Value = None, *_: Value) -> Plan:
    """The results of `f` on 0, 1, ..., n - 1."""
    return Calls(expect_function(f, "mapN"), (positions(count_of(n, "mapN")),))


@native("mapIndexed", calls=0, fresh=True, parametric=True)
@planned
def map_indexed(f: Value = None, xs: Value = None, *_: Value) -> Plan:
    """The results of `f(i, x)` on each position and element."""
    items = items_of(xs, "mapIndexed")
    return Calls(expect_function(f, "mapIndexed"), (positions(len(items)), items))


@native("repeat", calls=1, fresh=True, parametric=True)
@planned
def repeat(n: Value = None, f: Value = None, *_: Value) -> Plan:
    """The results of `n` calls of `f`."""
    count = count_of(n, "repeat")
    return Calls(expect_function(f, "repeat"), (), None, count)


@native("reduce", calls=0, parametric=True)
@planned
def reduce(f: Value = None, start: Value = None, xs: Value = None, *_: Value) -> Plan:
    """Folds `f(x, total)` over the array, from its last element to its first."""
    items = items_of(xs, "reduce")
    return Fold(
        expect_function(f, "reduce"), start, len(items), lambda total, i: (items[~i], total)
    )


@native("all", calls=0, parametric=True)
@planned
def all_(f: Value = None, xs: Value = None, *_: Value) -> Plan:
    """Whether `f` holds of every element, tried from the last to the first."""
    items = items_of(xs, "all")[::-1]
    return Search(expect_function(f, "all"), (items,), False, lambda _, result: result)


@native("any", calls=0, parametric=True)
@planned
def any_(f: Value = None, xs: Value = None, *_: Value) -> Plan:
    """Whether `f` holds of some element, tried from the last to the first."""
    items = items_of(xs, "any")[::-1]
    return Search(expect_function(f, "any"), (items,), True, lambda _, result: result)


@native("find", calls=0, parametric=True)
@planned
def find(f: Value = None, xs: Value = None, *_: Value) -> Plan:
    """The first element of which `f` holds, or undefined."""
    f, items = expect_function(f, "find"), items_of(xs, "find")
    return Search(f, (items,), True, lambda i, _: None if i is None else items[i])


@native("filter", calls=0, fresh=True, parametric=True)
@planned
def filter_(f: Value = None, xs: Value = None, *_: Value) -> Plan:
    """The elements of which `f` holds."""
    f, items = expect_function(f, "filter"), items_of(xs, "filter")
    return Calls(f, (items,), lambda tests: kept(items, tests))


@native("span", calls=0, fresh=True, parametric=True)
@planned
def span(f: Value = None, xs: Value = None, *_: Value) -> Plan:
    """Two arrays: the elements of which `f` holds, and the others."""
    f, items = expect_function(f, "span"), items_of(xs, "span")
    return Calls(f, (items,), lambda tests: [kept(items, tests), kept(items, tests, False)])


@native("groupBy", fresh=True, parametric=True)
def group_by(same: Value = None, xs: Value = None, *_: Value) -> Value:
    """Groups the elements: `y` joins the first `x` for which `same(x, y)` holds."""
    same, items = expect_function(same, "groupBy"), items_of(xs, "groupBy")
    groups = []
    while items:
        head, *others = items
        tests = [same(head, other) for other in others]
        groups.append([head, *kept(others, tests)])
        items = kept(others, tests, False)
    return groups


@native("remove", fresh=True, parametric=True)
def remove(unwanted: Value = None, xs: Value = None, *_: Value) -> Value:
    """The elements that are `!=` the first argument."""
    return [x for x in items_of(xs, "remove") if not operators.eq(unwanted, x)]


def _best(f: Value, xs: Value, user: str, beats: Function, worst: float) -> Plan:
    f, items = expect_function(f, user), items_of(xs, user)

    def finish(scores: list[Value]) -> Value:
        best = [worst, worst]
        for item, score in zip(items, scores):
            if truthy(beats(score, best[1])):
                best = [item, score]
        return best

    return Calls(f, (items,), finish)


@native("minWith", calls=0, fresh=True, parametric=True)
@planned
def min_with(f: Value = None, xs: Value = None, *_: Value) -> Plan:
    """`[x, f(x)]` for the first element at which `f` is least."""
    return _best(f, xs, "minWith", operators.lt, inf)


@native("maxWith", calls=0, fresh=True, parametric=True)
@planned
def max_with(f: Value = None, xs: Value = None, *_: Value) -> Plan:
    """`[x, f(x)]` for the first element at which `f` is greatest."""
    return _best(f, xs, "maxWith", operators.gt, -inf)


@native("apply", calls=0, parametric=True)
@planned
def apply(f: Value = None, args: Value = None, *_: Value) -> Plan:
    """Calls `f` with the elements of an array as its arguments, or with any other one value."""
    return Call(expect_function(f, "apply"), tuple(args) if type(args) is list else (args,))


@native("zip", fresh=True, parametric=True)
def zip_(xs: Value = None, ys: Value = None, *_: Value) -> Value:
    """The pairs of corresponding elements of two arrays."""
    return [[x, y] for x, y in zip(*_paired(xs, ys, "zip"))]


@native("append", fresh=True)
def append(xs: Value = None, ys: Value = None, *_: Value) -> Value:
    """One array followed by another."""
    if type(xs) is type(ys) is list:
        return xs + ys
    items_of(xs, "append")
    return invoke(xs, "concat", ys)


@native("cons", fresh=True, parametric=True)
def cons(x: Value = None, xs: Value = None, *_: Value) -> Value:
    """The array with `x` put in front."""
    return [x, *xs] if type(xs) is list else [x, plain(xs)]


@native("snoc", fresh=True, parametric=True)
def snoc(xs: Value = None, x: Value = None, *_: Value) -> Value:
    """The array with `x` put at the end."""
    return operators.add(xs, [x]) if type(xs) is str else [*items_of(xs, "snoc"), x]


def _declare_element(name: str, position: int, place: str) -> None:
    def element(xs: Value = None, *_: Value) -> Value:
        items = xs if type(xs) is list else items_of(xs, name)
        return items[position] if -len(items) <= position < len(items) else None

    element.__doc__ = f"The {place} element of an array."
    native(name, parametric=True)(element)


for _position, _name in enumerate(("first", "second", "third", "fourth")):
    _declare_element(_name, _position, _name)
_declare_element("last", -1, "last")
_declare_element("secondLast", -2, "last but one")


@native("rest", fresh=True, parametric=True)
def rest(xs: Value = None, *_: Value) -> Value:
    """All but the first element."""
    return (xs if type(xs) is str else items_of(xs, "rest"))[1:]


@native("most", fresh=True, parametric=True)
def most(xs: Value = None, *_: Value) -> Value:
    """All but the last element."""
    return (xs if type(xs) is str else items_of(xs, "most"))[:-1]


@native("everyOther", fresh=True, parametric=True)
def every_other(xs: Value = None, *_: Value) -> Value:
    """The elements at positions 0, 2, 4 and so on."""
    return items_of(xs, "everyOther")[::2]
