"""Church's pairs and lists."""

from itertools import accumulate, repeat, zip_longest

from pywebppl.runtime.errors import WebPPLError
from pywebppl.runtime.library.church.declare import (
    a_count,
    a_list,
    a_number,
    builtin,
    documented,
    refusal,
)
from pywebppl.runtime.library.church.maths import equal
from pywebppl.runtime.library.church.pairs import Dotted, joined
from pywebppl.runtime.library.church.printing import described, shown
from pywebppl.runtime.library.javascript.arrays import position_of
from pywebppl.runtime.numeric.primitives import choose, is_whole, require
from pywebppl.runtime.values.keys import identity
from pywebppl.runtime.values.types import Value


@builtin("list", parametric=True, fresh=True)
def list_(*items: Value) -> Value:
    """The list of its arguments."""
    return list(items)


@builtin("pair", "cons", parametric=True)
def pair(head: Value = None, tail: Value = None, *_: Value) -> Value:
    """A list with one more item in front; a dotted pair if the second argument is no list."""
    return [head, *tail] if type(tail) is list else joined([head], tail)


builtin("with tail", parametric=True)(joined)


@builtin("splice in", parametric=True)
def splice(*lists: Value) -> Value:
    """The pieces of a quoted list, joined."""
    return [item for items in lists for item in a_list(items, ",@")]


@builtin("null?", parametric=True, returns="boolean")
def is_null(x: Value = None, *_: Value) -> bool:
    """Whether a value is the empty list."""
    return type(x) is list and not x


@builtin("list?", parametric=True, returns="boolean")
def is_list(x: Value = None, *_: Value) -> bool:
    """Whether a value is a list."""
    return type(x) is list


@builtin("pair?", parametric=True, returns="boolean")
def is_pair(x: Value = None, *_: Value) -> bool:
    """Whether a value has a first item and a rest."""
    return bool(x) if type(x) is list else type(x) is Dotted


def _ordinal(position: int, name: str, *aliases: str) -> None:
    wanted = f"a list of at least {position + 1} items" if position else "a list that is not empty"

    def item(xs: Value = None, *_: Value) -> Value:
        items = xs.items if type(xs) is Dotted else xs
        if type(items) is not list or len(items) <= position:
            raise refusal(name, wanted, xs)
        return items[position]

    builtin(name, *aliases, parametric=True)(documented(item, f"The {name} item of a list."))


_ordinal(0, "first", "car")
for _position, _name in enumerate("second third fourth fifth sixth seventh".split(), 1):
    _ordinal(_position, _name)


def _not_empty(xs: Value, user: str) -> list[Value]:
    if type(xs) is not list or not xs:
        raise refusal(user, "a list that is not empty", xs)
    return xs


@builtin("rest", "cdr", parametric=True)
def rest(xs: Value = None, *_: Value) -> Value:
    """All but the first item of a list; the second half of a dotted pair."""
    return joined(xs.items[1:], xs.tail) if type(xs) is Dotted else _not_empty(xs, "rest")[1:]


@builtin("last", parametric=True)
def last(xs: Value = None, *_: Value) -> Value:
    """The last item of a list."""
    return _not_empty(xs, "last")[-1]


@builtin("but-last", "initial", parametric=True)
def but_last(xs: Value = None, *_: Value) -> Value:
    """All but the last item of a list."""
    return a_list(xs, "but-last")[:-1]


def item_at(xs: Value, n: Value, user: str, origin: float = 0.0) -> Value:
    size, i = float(len(a_list(xs, user))), a_number(n, user) - origin
    if not require((i >= 0.0) & (i < size) & is_whole(i)):
        raise WebPPLError(
            f"{user} found no item {described(n)} in {described(xs)}",
            f"The list has {size:.0f} items, and {user} counts from {origin:.0f}.",
        )
    return choose(i, xs)


@builtin("list-ref", parametric=True)
def list_ref(xs: Value = None, n: Value = None, *_: Value) -> Value:
    """The item at a position, counting from 0."""
    return item_at(xs, n, "list-ref")


@builtin("list-elt", parametric=True)
def list_elt(xs: Value = None, n: Value = None, *_: Value) -> Value:
    """The item at a position, counting from 1."""
    return item_at(xs, n, "list-elt", 1.0)


@builtin("update-list", parametric=True)
def update_list(xs: Value = None, n: Value = None, value: Value = None, *_: Value) -> Value:
    """A list with another value at a position, which may be just past its end."""
    at = a_count(n, "update-list")
    if at != len(a_list(xs, "update-list")):
        item_at(xs, n, "update-list")
    return [*xs[:at], value, *xs[at + 1 :]]


@builtin("take", parametric=True)
def take(xs: Value = None, n: Value = None, *_: Value) -> Value:
    """The first n items of a list, or as many as it has."""
    return a_list(xs, "take")[: a_count(n, "take")]


@builtin("drop", parametric=True)
def drop(xs: Value = None, n: Value = None, *_: Value) -> Value:
    """A list without its first n items."""
    return a_list(xs, "drop")[a_count(n, "drop") :]


@builtin("length", parametric=True, returns="number")
def length(xs: Value = None, *_: Value) -> float:
    """How many items a list has."""
    return float(len(a_list(xs, "length")))


@builtin("reverse", parametric=True)
def reverse(xs: Value = None, *_: Value) -> Value:
    """A list in the opposite order."""
    return a_list(xs, "reverse")[::-1]


@builtin("append", parametric=True)
def append(*lists: Value) -> Value:
    """The items of several lists, in one."""
    whole: list[Value] = []
    for items in lists:
        whole += a_list(items, "append")
    return whole


@builtin("flatten")
def flatten(xs: Value = None, *_: Value) -> Value:
    """The items of a list and of the lists inside it, at any depth."""
    flat, pending = [], a_list(xs, "flatten")[::-1]
    while pending:
        item = pending.pop()
        if type(item) is list:
            pending += item[::-1]
        elif type(item) is Dotted:
            pending += item.tail, item.items
        else:
            flat.append(item)
    return flat


@builtin("zip", parametric=True)
def zip_(*lists: Value) -> Value:
    """The list of first items, of second items and so on, as long as the longest list."""
    return list(map(list, zip_longest(*[a_list(items, "zip") for items in lists])))


@builtin("zipT", parametric=True)
def zip_shortest(*lists: Value) -> Value:
    """Like `zip`, but as long as the shortest list."""
    return list(map(list, zip(*[a_list(items, "zipT") for items in lists])))


@builtin("transpose")
def transpose(rows: Value = None, *_: Value) -> Value:
    """The columns of a list of rows."""
    return zip_(*[a_list(row, "transpose") for row in a_list(rows, "transpose")])


@builtin("make-list", parametric=True)
def make_list(n: Value = None, value: Value = None, *_: Value) -> Value:
    """A list of n times one value."""
    return [value] * a_count(n, "make-list")


@builtin("iota")
def iota(n: Value = None, start: Value = 0.0, step: Value = 1.0, *_: Value) -> Value:
    """n numbers, from `start` (0) in steps of `step` (1)."""
    steps = repeat(a_number(step, "iota"), a_count(n, "iota"))
    return list(accumulate(steps, initial=a_number(start, "iota")))[:-1]


@builtin("range")
def range_(start: Value = None, end: Value = None, *_: Value) -> Value:
    """The whole numbers from `start` to `end`, both included."""
    size = a_number(end, "range") - a_number(start, "range") + 1.0
    return iota(float(a_count(max(size, 0.0), "range")), start)


@builtin("list-index", "position", returns="number")
def position(xs: Value = None, x: Value = None, *_: Value) -> float:
    """Where an item is first `eq?` to a value, counting from 0; -1 if none is."""
    return float(position_of(a_list(xs, "list-index"), x))


@builtin("assoc")
def assoc(x: Value = None, entries: Value = None, *_: Value) -> Value:
    """The first entry whose first item equals a value, or `#f`. A record's fields are entries."""
    if type(entries) is dict:
        return shown(x) in entries and joined([x], entries[shown(x)])
    for entry in a_list(entries, "assoc"):
        if not is_pair(entry):
            raise refusal("assoc", "entries that are pairs or lists", entry)
        if equal(x, entry[0] if type(entry) is list else entry.items[0]):
            return entry
    return False


@builtin("union", "nub")
def union(*lists: Value) -> Value:
    """The items of several lists, without any that is `eq?` to an earlier one."""
    return list({identity(x): x for items in lists for x in a_list(items, "union")}.values())


@builtin("intersection")
def intersection(xs: Value = None, *lists: Value) -> Value:
    """The items of the first list that are in all the others, once each."""
    others = [set(map(identity, a_list(items, "intersection"))) for items in lists]
    return [x for x in union(a_list(xs, "intersection")) if all(identity(x) in s for s in others)]


@builtin("difference")
def difference(xs: Value = None, *lists: Value) -> Value:
    """The items of the first list that are in none of the others."""
    others = {identity(x) for items in lists for x in a_list(items, "difference")}
    return [x for x in a_list(xs, "difference") if identity(x) not in others]
