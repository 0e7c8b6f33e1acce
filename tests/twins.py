"""Runs a Python function in the interpreter and as machine code, and compares all that it does."""

import gc
import os
import re
import sys
from array import array
from collections import Counter, OrderedDict, defaultdict
from contextlib import contextmanager
from itertools import count, groupby, repeat
from math import inf, nan
from operator import neg
from random import Random
from types import CellType, CodeType, FunctionType
from typing import NamedTuple
from unittest.mock import patch

from pywebppl.runtime.compiled import watch
from pywebppl.runtime.compiled.outlines import outline
from pywebppl.runtime.compiled.specialising.function import specialise
from pywebppl.runtime.compiled.support.layout import Header

NEVER = 1 << 60
EVENTS = []
_modules = count()
_ABOUT_UNPACKING = re.compile("unpack|iterable")


def note(value):
    EVENTS.append(repr(value))
    return value


class Slots:
    __slots__ = ("x", "y", "unset")
    constant = 7.5

    def __init__(self, x=1.5, y=None):
        self.x, self.y = x, y

    def __repr__(self):
        return f"{type(self).__name__}{[getattr(self, name, '-') for name in Slots.__slots__]}"

    def __hash__(self):
        return 3

    def get(self, *args):
        return "Slots.get", args


class WithProperty(Slots):
    __slots__ = ()
    x = property(lambda self: 2.5, lambda self, value: note(("set", value)))


class WithDictionary(Slots):
    def __init__(self):
        super().__init__(300, [1.0])
        self.get, self.constant = lambda *args: ("own get", args), "own"


class Nosy:
    """Tells of each operation on it."""

    def __repr__(self):
        return "Nosy"

    def __getattr__(self, name):
        return note(name)

    def __bool__(self):
        return note(False)

    def __hash__(self):
        return note(1)

    def __len__(self):
        return 2

    def __eq__(self, other):
        return note(["eq", other])

    def __getitem__(self, key):
        return note([10.5, 20.5][key])


class Failing:
    def __repr__(self):
        return "Failing"

    def __iter__(self):
        yield [1.5]
        raise KeyError("midway")


def _fail(self, *args):
    raise LookupError(len(args))


for _name in "add radd iadd sub lt gt call setitem contains float index neg".split():
    setattr(Nosy, f"__{_name}__", lambda self, *args, name=_name: note([name, *args]))
for _name in "add radd lt gt eq hash bool call getitem getattr setattr float".split():
    setattr(Failing, f"__{_name}__", _fail)


class Mortal:
    """Runs code that makes and frees objects when it dies."""

    __slots__ = ("x",)
    alive = 0

    def __init__(self):
        Mortal.alive += 1
        self.x = [0.5]

    def __del__(self):
        Mortal.alive -= len([(self.x, 1.5)])

    def __repr__(self):
        return "Mortal"

    def __hash__(self):
        return 4


class Float(float):
    def __add__(self, other):
        return "Float.add"


class Text(str):
    __hash__ = str.__hash__

    def __eq__(self, other):
        return note(True)


class List(list):
    def __getitem__(self, key):
        return "List.getitem"

    def __iter__(self):
        return iter(["List", "iter"])

    def append(self, item):
        note("List.append")


class Pair(NamedTuple):
    x: object
    y: object


class Once:
    """An iterator that shows how far it has come."""

    def __init__(self, *items):
        self.items = list(items)

    def __iter__(self):
        return self

    def __next__(self):
        if self.items:
            return self.items.pop(0)
        raise StopIteration

    def __hash__(self):
        return 5

    def __repr__(self):
        return f"Once{self.items}"


def new(value):
    """An equal number or string that nothing else holds."""
    return "".join([*value]) if type(value) is str else neg(neg(value))


# Each makes a new value whenever it is called.
SMALL_NUMBERS = [
    *(lambda: 0, lambda: 1, lambda: -1, lambda: 2, lambda: True, lambda: False, lambda: new(257)),
    *(lambda: new(0.0), lambda: new(-0.0), lambda: new(1.0), lambda: new(-2.5), lambda: new(7.0)),
    *(lambda: new(nan), lambda: new(inf), lambda: Float(2.0)),
]
NUMBERS = [
    *SMALL_NUMBERS,
    *(lambda: new(2**30 - 1), lambda: new(-(2**30)), lambda: new(2**53 + 1), lambda: new(2.0**53)),
    *(lambda: new(-(2**70)), lambda: new(5e-324), lambda: new(-1e308)),
]
OTHERS = [
    *(lambda: None, lambda: "", lambda: "x", lambda: new("xy"), lambda: new("é\U0001d703")),
    *(lambda: Text("x"), lambda: [], lambda: [new(1.0), "x", [2], nan], lambda: List([1, 2])),
    *(lambda: (new(1.0), new(300)), lambda: Pair(1, [2.5]), lambda: Once([1], 2.5, (3, 4))),
    *(lambda: {"x": [1], "y": new(2.5)}, lambda: {1: "one", (1, 300): [], "x": None}),
    *(lambda: defaultdict(list), lambda: OrderedDict(x=1), lambda: Counter("xx")),
    *(lambda: Slots(new(1.5), Slots(new(300), [0.5])), WithProperty, WithDictionary),
    *(Nosy, Failing, Mortal, lambda: bytes([120, 121])),
]
VALUES = NUMBERS + OTHERS
FLOATS = [lambda x=x: new(x) for x in (1.5, 7.0, 0.0, -2.5, 200.0)]
ODD_NUMBERS = [lambda: 2, lambda: True, lambda: None, lambda: new(2**30 - 1), lambda: Float(2.0)]


@contextmanager
def compiling():
    """Gives the engine, and lets this thread run machine code."""
    with patch.dict(os.environ, {watch.VARIABLE: "always"}):
        watch.begin(watch.Linkage({}, []), 0)
    try:
        yield watch.engine
    finally:
        watch.end()


def functions_in(function):
    """A function, and one for each definition inside it."""
    if not function.__code__.co_name.endswith(("comp>", "expr>")):
        yield function
        for code in function.__code__.co_consts:
            if type(code) is CodeType:
                cells = tuple(CellType() for _ in code.co_freevars)
                yield from functions_in(FunctionType(code, function.__globals__, None, None, cells))


def defined(source, is_ours=True):
    """The function `f` of a new module. Only those of the runtime may be compiled."""
    name = f"{'pywebppl.runtime.' * is_ours}example{next(_modules)}"
    names = {"__name__": name, watch.SOURCE: source, "note": note, "Slots": Slots, "Mortal": Mortal}
    exec(compile(source, "<example>", "exec"), names)
    return names["f"]


def lowered(source):
    """`f`, and the listings of all the module's functions, which must be within the subset."""
    f, engine = defined(source), watch.engine
    own = [x for x in f.__globals__.values() if getattr(x, "__module__", "") == f.__module__]
    outer = [y for x in own for y in (vars(x).values() if isinstance(x, type) else [x])]
    outer = [x.fget if type(x) is property else x for x in outer]
    outer = [x for x in outer if type(x) is FunctionType and x.__globals__ is f.__globals__]
    inner = [y for x in outer for y in functions_in(x)]
    listings = [engine.listing_at(id(x.__code__)) or engine.lower(x) for x in inner]
    assert all(listings), f"not compiled:\n{source}"
    for listing in listings:
        listing[Header.next_look] = NEVER
    return f, listings


def compiled(source, train=None, is_thorough=True, earlier=None):
    """The functions are specialised if there is a function to `train` them, which gets `f`.

    earlier: has trained them in another process, as it were, whose ways the new code must keep.
    """
    (f, listings), engine, outlines = lowered(source), watch.engine, {}
    if earlier:
        other, others = lowered(source)
        earlier(other)
        outlines = dict(zip(listings, map(outline, others), strict=True))
    if train:
        train(f)
        for listing in [listing for listing in listings if listing[Header.calls]]:
            listing.outlines = outlines
            made = specialise(engine, listing)
            engine.backlog.add(listing, made, engine.toolchain.compile(made.text, is_thorough))
            engine.compile_one()
            assert listing.entry
        for listing in listings:
            listing[Header.next_look] = NEVER
    return f


def behaviour(f, makers):
    """What a call gives or raises, what it does to its arguments, and what it makes others do."""
    args = [make() for make in makers]
    EVENTS.clear()
    try:
        result = repr(f(*args))
    except Exception as error:
        is_worded_freely = isinstance(error, NameError) or _ABOUT_UNPACKING.search(str(error))
        result = (
            type(error).__name__,
            "" if is_worded_freely else re.sub(r"[\w.]*example\d+", "", str(error)),
        )
    # CPython's versions themselves differ in how often they ask for a hash or a truth.
    return result, repr(args), [event for event, _ in groupby(EVENTS)]


_SHARED = ..., (), 0, 1, 2, -1, "x", Slots, Nosy, LookupError, note


def _census():
    watch.engine.interpreter.drain_pools()
    gc.collect()  # which also empties CPython's own pools
    (getattr(sys, "_clear_internal_caches", None) or sys._clear_type_cache)()
    return sys.getallocatedblocks(), Mortal.alive, *map(sys.getrefcount, _SHARED)


def leaks(action):
    """Whether it changes what is allocated, or a count of references, however often it is done."""
    sums = array("q", [0, 0])  # which holds no objects
    gc.freeze()  # so that collecting is quick
    try:
        for _ in repeat(None, 8):
            sums[0] = sums[1]
            sums[1] = hash(_census())
            if sums[0] == sums[1]:
                return False
            action()
    finally:
        gc.unfreeze()
    return True


def training(cases):
    return cases and (lambda f: [behaviour(f, case) for case in cases])


def check(source, cases, tiers=None, is_thorough=True, earlier=()):
    """Each case is a list of functions, which make the arguments of `f`.

    tiers: for each try, the cases that `f` meets before it is specialised; none, if it is not.
    """
    few = Random(0).sample(cases, min(len(cases), 3))
    tiers = tiers or {"performed": [], "surprised": few, "specialised": cases}
    interpreted = defined(source, is_ours=False)
    expected = [behaviour(interpreted, case) for case in cases]
    for tier, met in tiers.items():
        f = compiled(source, training(met), is_thorough, training(earlier))

        def compare(f=f, tier=tier):
            for case, wanted in zip(cases, expected, strict=True):
                if (found := behaviour(f, case)) != wanted:
                    given = [make() for make in case]
                    raise AssertionError(f"{tier}, on {given}:\n{source}\n{found}\nnot\n{wanted}")

        compare()
        assert not leaks(compare), f"{tier} leaks:\n{source}"
