"""Tells the changes that a call into a package makes to its own objects from effects.

A helper that fills a new array and returns it is as pure as one that uses `map`, so inference may
remember it, record it, or run it on other cores. So the outermost call into package code owns what
is made until it returns, and `Run.mutate` asks it before counting a change as an effect.
"""

from sys import getrefcount

from pywebppl.runtime.run import Handler, Owner, Run, current
from pywebppl.runtime.values.objects import Instance
from pywebppl.runtime.values.types import Host, Value

_NOTHING = object()
FEW_OBJECTS = 50_000  # that a call holds on to before it looks for those that are garbage


class _Variables(Host):
    """Stands for the variables that outlive a call, with the values since assigned to them."""


class PackageCall:
    """A call from a model into package code, with all the calls that that makes.

    handler: the inference that it is part of. One that it starts has calls of its own, since many
        executions would see a change to what this one made.
    made: by identity, what it owns. It holds each object, so no other can take its identity.
    last_changed: one of those, which a loop is likely to change again.
    calls: counts the functions of packages that it has entered.
    """

    __slots__ = (
        "calls", "derivations", "handler", "last_changed", "limit", "made", "outer", "run",
        "serial", "variables",
    )  # fmt: skip

    def __init__(self, run: Run) -> None:
        self.run, self.outer = run, run.package_call
        self.handler: Handler | None = run.handler
        self.made: dict[int, Value] = {}
        self.last_changed: Value = _NOTHING
        self.variables: _Variables | None = None
        self.limit, self.calls = FEW_OBJECTS, 0
        self.serial, self.derivations = run.serial, run.derivations
        run.package_call = self

    def end(self) -> None:
        self.run.package_call = self.outer
        self.handler = self.outer = None
        self.made.clear()
        self.last_changed = _NOTHING

    def may_change(self, target: Value) -> bool:
        """Whether it owns the target. If so, forgets what may have been computed from that."""
        run = self.run
        if run.handler is not self.handler:
            return False
        if target is not self.last_changed:
            if id(target) not in self.made:
                return False
            self.last_changed = target
        if run.serial != self.serial or run.derivations != self.derivations:
            self.catch_up()
        return True

    def catch_up(self) -> None:
        run = self.run
        if run.serial != self.serial:  # an inference has run, and may have been remembered
            run.note_mutation()
        run.forget_derived()
        self.serial, self.derivations = run.serial, run.derivations

    def release_garbage(self) -> None:
        """Lets go of what nothing else holds. To let go of too much would only cost speed."""
        made = self.made
        held_only_here = getrefcount({0: []}[0]) + 1
        for identity in reversed(list(made)):  # a container is made after its contents
            if getrefcount(made[identity]) <= held_only_here:
                del made[identity]
        self.limit = 2 * len(made) + FEW_OBJECTS


def begin_call() -> PackageCall | None:
    """Gives the call that it begins, or None if one is under way."""
    run = current()
    call = run.package_call
    if call is None or call.handler is not run.handler:
        return PackageCall(run)
    call.calls += 1
    return None


def this_call() -> Owner | None:
    return current().package_call


def own(value: Value) -> Value:
    """Notes a new array or object."""
    call = current().package_call
    if call is not None:
        call.made[id(value)] = value
        if len(call.made) > call.limit:
            call.release_garbage()
    return value


def own_all(value: Value) -> Value:
    """Notes a value in which every array and object is new."""
    if type(value) is list or type(value) is dict:
        for item in own(value) if type(value) is list else own(value).values():
            own_all(item)
    elif isinstance(value, Instance):
        own_all(value.properties)
    return value


def own_result(target: Value, result: Value) -> Value:
    """For a method such as `slice`, which gives a new array if it is the built-in one."""
    return own(result) if type(target) is list or type(target) is str else result


def changing(home: PackageCall, variable: str, value: Value) -> Value:
    """Precedes an assignment to a captured variable, whose function was entered during `home`."""
    run = current()
    if home.handler is not run.handler:
        home.variables = home.variables or _Variables()
        setattr(run.mutate(home.variables), variable, value)
    elif run.serial != home.serial:
        home.catch_up()
    return value
