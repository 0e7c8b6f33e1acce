"""Church's builtins that take or make functions."""

from functools import cmp_to_key

from pywebppl.runtime.calls import Call, Calls, Fold, Plan, Search, planned
from pywebppl.runtime.library.church.declare import a_count, a_function, a_list, builtin
from pywebppl.runtime.library.church.lists import item_at, update_list
from pywebppl.runtime.library.church.maths import equal
from pywebppl.runtime.library.lists import kept
from pywebppl.runtime.registry import lookup
from pywebppl.runtime.traits import Traits, attributes_of
from pywebppl.runtime.values.convert import by_type, to_number, to_string, truthy
from pywebppl.runtime.values.keys import key
from pywebppl.runtime.values.types import Function, Value


def columns(lists: tuple[Value, ...], user: str) -> list[list[Value]]:
    """The lists, cut to the length of the shortest."""
    if len(lists) < 2:
        return [a_list(lists[0] if lists else None, user)]
    size = min([len(a_list(items, user)) for items in lists])
    return [items[:size] for items in lists]


@builtin("map", calls=0, parametric=True, fresh=True)
@planned
def map_(f: Value = None, *lists: Value) -> Plan:
    """The results of a function on the first items of the lists, the second items, and so on."""
    return Calls(a_function(f, "map"), columns(lists, "map"))


@builtin("for-each", calls=0, parametric=True)
@planned
def for_each(f: Value = None, *lists: Value) -> Plan:
    """Like `map`, for the function's effects alone."""
    return Calls(a_function(f, "for-each"), columns(lists, "for-each"), lambda _: None)


@builtin("repeat", calls=1, parametric=True, fresh=True)
@planned
def repeat(n: Value = None, f: Value = None, *_: Value) -> Plan:
    """The results of n calls of a function."""
    return Calls(a_function(f, "repeat"), (), None, a_count(n, "repeat"))


@builtin("apply", calls=0, parametric=True)
@planned
def apply(f: Value = None, *args: Value) -> Plan:
    """Calls a function with the items of a list as its last arguments."""
    spread = a_list(args[-1] if args else None, "apply")
    return Call(a_function(f, "apply"), (*args[:-1], *spread))


@builtin("sample", calls=0, parametric=True)
@planned
def sample(f: Value = None, *_: Value) -> Plan:
    """Calls a function without arguments."""
    return Call(a_function(f, "sample"), ())


@builtin("fold", calls=0, parametric=True)
@planned
def fold(f: Value = None, start: Value = None, *lists: Value) -> Plan:
    """Threads a total through `(f items... total)`, from the left."""
    rows = list(zip(*columns(lists, "fold")))
    return Fold(a_function(f, "fold"), start, len(rows), lambda total, i: (*rows[i], total))


@builtin("foldl", calls=0, parametric=True)
@planned
def fold_left(f: Value = None, start: Value = None, xs: Value = None, *_: Value) -> Plan:
    """Threads a total through `(f total item)`, from the left."""
    size = len(a_list(xs, "foldl"))
    return Fold(a_function(f, "foldl"), start, size, lambda total, i: (total, xs[i]))


@builtin("foldr", calls=0, parametric=True)
@planned
def fold_right(f: Value = None, start: Value = None, xs: Value = None, *_: Value) -> Plan:
    """Threads a total through `(f total item)`, from the right."""
    size = len(a_list(xs, "foldr"))
    return Fold(a_function(f, "foldr"), start, size, lambda total, i: (total, xs[~i]))


@builtin("filter", calls=0, parametric=True)
@planned
def filter_(f: Value = None, xs: Value = None, *_: Value) -> Plan:
    """The items for which a function is true."""
    return Calls(a_function(f, "filter"), (a_list(xs, "filter"),), lambda r: kept(xs, r))


@builtin("partition", calls=0, parametric=True)
@planned
def partition(f: Value = None, xs: Value = None, *_: Value) -> Plan:
    """Two lists: the items for which a function is true, and the others."""
    f, xs = a_function(f, "partition"), a_list(xs, "partition")
    return Calls(f, (xs,), lambda tests: [kept(xs, tests), kept(xs, tests, False)])


@builtin("map-at", "f-at", calls=2, parametric=True)
@planned
def map_at(xs: Value = None, n: Value = None, f: Value = None, *_: Value) -> Plan:
    """A list with a function applied to the item at one position."""
    old = item_at(xs, n, "map-at")
    return Call(a_function(f, "map-at"), (old,), lambda new: update_list(xs, n, new))


@builtin("member", calls=2)
@planned
def member(x: Value = None, xs: Value = None, same: Value = equal, *_: Value) -> Plan:
    """A list from its first item that equals a value, or `#f`."""
    sought = [x] * len(a_list(xs, "member"))
    same = a_function(same, "member")
    return Search(same, (sought, xs), True, lambda i, _: i is not None and xs[i:])


@builtin("unique")
def unique(xs: Value = None, same: Value = None, *_: Value) -> Value:
    """A list without the items that equal an earlier one."""
    if same is None:
        return list({key(x): x for x in a_list(xs, "unique")}.values())
    found: list[Value] = []
    for x in a_list(xs, "unique"):
        if not any([truthy(a_function(same, "unique")(x, other)) for other in found]):
            found.append(x)
    return found


@builtin("sort")
def sort(xs: Value = None, after: Value = None, *_: Value) -> Value:
    """A list in ascending order, or with a after b where `(after a b)` is true or above 0."""
    if after is not None:
        after = a_function(after, "sort")
        order = cmp_to_key(lambda a, b: -1 if truthy(to_number(after(b, a)) > 0.0) else 0)
        return sorted(a_list(xs, "sort"), key=order)
    return sorted(a_list(xs, "sort"), key=_rank)


def _rank(x: Value) -> tuple[int, Value]:
    if type(x) is list:
        return 2, [_rank(item) for item in x]
    return (0, x) if type(by_type(x)) is float else (1, to_string(x))


@builtin("identity", "id", "no-proposals", parametric=True)
def identity(x: Value = None, *_: Value) -> Value:
    """Its argument."""
    return x


@builtin("mem", wraps="same", parametric=True)
def mem(f: Value = None, *_: Value) -> Value:
    """A function that gives the same result for the same arguments within one execution."""
    return lookup("mem")(a_function(f, "mem"))


def _made(plan: Function) -> Function:
    function = planned(plan)
    attributes_of(function)["traits"] = Traits("a function", samples=True, parametric=True)
    return function


@builtin("compose", "o")
def compose(*functions: Value) -> Value:
    """A function that applies the last of these first, and each other to the result."""
    steps = [a_function(f, "compose") for f in reversed(functions)] or [identity]
    return _made(
        lambda *args: Fold(apply, list(args), len(steps), lambda x, i: (steps[i], [x] if i else x))
    )


@builtin("curry", "c")
def curry(f: Value = None, *_: Value) -> Value:
    """Makes `(g a b)` of `((f a) b)`, as webchurch's function of this name does."""
    a_function(f, "curry")
    return _made(lambda *args: Fold(apply, f, len(args), lambda g, i: (g, [args[i]])))


@builtin("uncurry", "uc")
def uncurry(f: Value = None, *_: Value) -> Value:
    """Makes `((g a) b)` of `(f a b)`, as webchurch's function of this name does."""
    size = a_function(f, "uncurry").__code__.co_argcount

    def waiting(*given: Value) -> Value:
        target = f if len(given) + 1 == size else waiting
        return _made(lambda x=None, *_: Call(target, (*given, x)))

    return waiting() if size > 1 else f
