"""What a function value declares about itself."""

from collections.abc import Callable
from typing import Literal, NamedTuple, TypedDict, Unpack, cast

from pywebppl.runtime.values.types import Function, Value

Kind = Literal["number", "boolean", "string"]


class InferCall(NamedTuple):
    """What a call such as `Infer(options, model)` or `Enumerate(model)` asks for.

    perform: makes the call, on plain values.
    """

    model: Value
    options: Value
    is_exact: bool
    perform: Callable[[], Value]


class Declared(TypedDict, total=False):
    """What the transpiler and staging may assume of a library function.

    samples: it makes a random choice that inference sees.
    weighs: it adds a factor.
    calls: the position of a function argument whose calls it makes through a `calls.Plan`.
    wraps: it returns a function that calls its first argument ("same"), or never samples ("pure").
    returns: "number", "boolean" or "string", if it always gives one.
    mutates: it changes its first argument, after telling `Run.mutate`.
    fresh: it always returns a new array or object.
    parametric: it rearranges the elements of its arguments unseen, so they may be symbolic.
    numeric: it is written over `numeric.primitives`, so its numbers may be symbolic.
    fields: given an object with just these, it is the same as its `constructs` on their values.
    infers: it runs an inference, which this describes, given the same arguments.
    true_of: it tests a value's type, and of `values.types.PLAIN` holds of just those so named.

    A function is taken to be pure unless it calls `Run.effect` or a method of `Run` that does.
    """

    samples: bool
    weighs: bool
    calls: int | None
    wraps: Literal["same", "pure"] | None
    returns: Kind | None
    mutates: bool
    fresh: bool
    parametric: bool
    numeric: bool
    fields: list[str] | None
    infers: Callable[..., InferCall]
    true_of: list[str] | None


class Traits:
    """A library function's name and what it has `Declared`, with a default for the rest.

    pauses_at_once: set by `native`; its `cps` only makes a choice, and so needs no bounce.
    """

    samples = weighs = mutates = fresh = parametric = numeric = pauses_at_once = False
    calls: int | None = None
    wraps: str | None = None
    returns: Kind | None = None
    fields: list[str] | None = None
    true_of: list[str] | None = None
    infers: Callable[..., InferCall] | None = None

    def __init__(self, name: str, **declared: Unpack[Declared]) -> None:
        self.name = name
        vars(self).update(declared)


class Attributes(TypedDict, total=False):
    """The attributes that a function value may have. It stays a plain Python function, since those
    are the quickest to call.

    traits: it is the library's.
    cps, version, staged: its CPS version, its staged version, and how staging calls it.
    plan: it is higher-order, and this gives the `calls.Plan` of a call.
    makes, chooses: it draws from the distribution that this gives, the second with options.
    constructs: it makes a distribution of this class.
    memoises, serial: it is `mem` of a function, with the number that names its entries.
    caches, entries, recency: it is `cache` of a function, with its table and what bounds that.
    shorthand: it is what lodash makes of this field's name or pattern.
    method, target: it is a built-in method, bound to a value.
    is_deferrable: as a method of a recorded number, it may wait for that number's value.
    members: it is also a namespace, as `viz` is.
    stands_in: a package may replace it.
    with_this: its version that takes `this` first.
    properties: what has been assigned to it, as a `values.objects.Instance`.
    parent, set_fields, instances: it is a class, with its base class, what sets the fields that
        it declares, and the Python class of its instances.
    stands_for: it adapts this function to, or from, the `(s, k, a)` of a package's header.
    python: it calls this function of the user's Python.
    """

    traits: Traits
    cps: Function
    version: Function
    staged: Function
    plan: Function
    makes: Function
    chooses: Function
    constructs: type[Value]
    memoises: tuple[Function, int]
    serial: int
    caches: Function
    entries: Value
    recency: Value
    shorthand: Value
    method: Function
    target: Value
    is_deferrable: bool
    members: dict[str, Value]
    stands_in: bool
    with_this: Function
    properties: Value
    parent: Function | None
    set_fields: Function | None
    instances: type[Value]
    stands_for: Function
    python: Function


attributes_of = cast("Callable[[Function], Attributes]", vars)
