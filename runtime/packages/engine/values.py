"""How values cross into the engine and back.

Plain data is copied. Anything else stays where it is, and the other side gets a stand-in for it. In
JSON, an array's first item is a tag: `["array", 1, 2]`, `["undefined"]`, `["number", "NaN"]`,
`["host", n]` for the runtime's own values, and `["held", n]` for the engine's.

A call of a library's own function counts as pure, unless it is seen to print, to draw a random
number, to change an argument or to do nothing else. An object or function that a call returned may
have state, so a call on that, or with that as an argument, is a change to it.
"""

from collections.abc import Hashable, Iterable
from functools import cached_property, partial
from json import dumps
from math import copysign, isfinite, nan
from typing import Any
from weakref import WeakValueDictionary

from pywebppl.runtime.calls import expect_function
from pywebppl.runtime.errors import LostGradient, Unstageable
from pywebppl.runtime.library.javascript.regexp import RegExp
from pywebppl.runtime.numeric.recorded import Recorded, has_gradient
from pywebppl.runtime.packages.engine.gradients import with_gradients
from pywebppl.runtime.packages.engine.quickjs import Engine
from pywebppl.runtime.registry import method
from pywebppl.runtime.run import OnNumbers, current
from pywebppl.runtime.values import json
from pywebppl.runtime.values.convert import number_text, plain
from pywebppl.runtime.values.inspect import inspect
from pywebppl.runtime.values.keys import deep_equal
from pywebppl.runtime.values.members import get
from pywebppl.runtime.values.ownership import own
from pywebppl.runtime.values.types import NULL, Host, Value, call_on, own_keys

CROSSINGS_PER_SWEEP = 5000


class Bridge:
    """A run's engine, with the values that each side holds for the other.

    lent: by identity, the runtime's values that the engine has a stand-in for.
    borrowed: by handle, the stand-ins for the engine's.
    crossings: counts both, up to the next sweep of those that are no longer used.
    """

    def __init__(self) -> None:
        self.lent: dict[int, Value] = {}
        self.borrowed: WeakValueDictionary[float, Foreign] = WeakValueDictionary()
        self.crossings = 0
        self.latest_handle = -1.0
        self.engine = Engine(self)

    def sweep(self) -> None:
        in_use = self.engine.ask("sweep", list(self.borrowed))
        self.lent = {int(identity): self.lent[int(identity)] for identity in in_use}
        self.crossings = -len(self.lent) - len(self.borrowed)

    def encode(self, value: Value, leaves: list[Recorded] | None = None) -> Any:
        """If there is a list of `leaves`, recorded numbers go there, and leave their position."""
        if leaves is not None and type(value) is Recorded:
            leaves.append(value)
            return ["leaf", len(leaves) - 1]
        value = plain(value)
        kind = type(value)
        if kind is str or kind is bool:
            return value
        if kind is float:
            if value == 0.0 and copysign(1.0, value) < 0.0:
                return ["number", "-0"]
            return value if isfinite(value) else ["number", number_text(value)]
        if kind is list:
            return ["array", *[self.encode(item, leaves) for item in value]]
        if kind is dict:
            return {name: self.encode(value[name], leaves) for name in own_keys(value)}
        if value is None or value is NULL:
            return ["undefined"] if value is None else None
        if isinstance(value, RegExp):
            return ["regexp", get(value, "source"), get(value, "flags")]
        if isinstance(value, Foreign):
            return value.reference()
        self.lent[id(value)] = value
        self.crossings += 1
        return ["host", id(value), callable(value)]

    def decode(self, data: Any) -> Value:
        if type(data) is dict:
            return {name: self.decode(item) for name, item in data.items()}
        if type(data) is not list:
            return NULL if data is None else data
        match data[0]:
            case "array":
                return list(map(self.decode, data[1:]))
            case "number":
                return float(data[1])
            case "host":
                return self.lent[int(data[1])]
            case "object" | "function":
                self.crossings += 1
                self.latest_handle = max(self.latest_handle, data[1])
                kind = Foreign if data[0] == "object" else ForeignFunction
                return self.borrowed.setdefault(data[1], kind(data[1]))
        return None


def _ask(action: str, *args: Value) -> Value:
    bridge = current().part(Bridge)
    if bridge.crossings > CROSSINGS_PER_SWEEP and not bridge.engine.depth:
        bridge.sweep()
    return bridge.engine.ask(action, *args)


class Foreign(Host):
    """An object that lives in the engine.

    route: for a part of a library itself, its file and then the names that lead to it. By that,
        another process finds its own copy.
    """

    is_mutable = True

    def __init__(self, handle: float) -> None:
        self.handle = handle
        self.route: tuple[str, ...] = ()

    def reference(self) -> Any:
        return ["held", self.handle]

    def member(self, name: str) -> Value:
        run, name_in_run = current(), (Foreign, self.handle, name)
        if (found := run.derived.get(name_in_run)) is None:
            found = _ask("member", self, name)
            if isinstance(found, Foreign) and self.route:
                found.route = *self.route, name
                run.derive(name_in_run, found, self, 1)
        return found

    def set_member(self, name: str, value: Value) -> None:
        current().mutate(self)
        _ask("put", self, name, value)

    def fields(self) -> dict[str, Value]:
        return {name: self.member(name) for name in _ask("keys", self)}

    def class_name(self) -> str:
        name: str = _ask("className", self)
        return "" if name == "Object" else name

    def text(self) -> str:
        return str(_ask("text", self))

    def primitive(self) -> Value:
        return _ask("primitive", self)

    def as_json(self) -> Value:
        text = _ask("json", self)
        return text and json.parse(text)

    def elements(self) -> Iterable[Value] | None:
        return _ask("elements", self)  # type: ignore[no-any-return]

    def key(self) -> Hashable:
        return Foreign, self.handle

    def __reduce__(self) -> tuple[Any, ...]:
        if not self.route:
            raise TypeError("an object that a JavaScript library made")
        return _follow, (self.route,)


class ForeignFunction(Foreign):
    def __call__(self, *args: Value) -> Value:
        return self.with_this(None, *args)

    def with_this(self, this: Value, *args: Value) -> Value:
        """As `values.objects.call_on` expects."""
        run, this = current(), this if isinstance(this, Foreign) else None
        call = partial(self._call, "call", this)
        has_state = _note_stateful(args)
        if run.recording and (this or self).route and not has_state and has_gradient(args):
            shortcut = self._on_numbers(this, list(args))
            result = run.recording.call(lambda *given: call(list(given)), args, shortcut, True)
            return result if type(result) is Recorded else plain(result)
        effects, result = run.effects, call(list(args))
        if not (run.taping and has_gradient(list(args))):
            return result
        if run.effects != effects or not (this or self).route or isinstance(result, Foreign):
            raise _loses_gradients()
        if has_state and not deep_equal(call(list(args)), result):
            raise _loses_gradients()
        return with_gradients(call, list(args), result)

    def _on_numbers(self, this: Foreign | None, args: list[Value]) -> OnNumbers | None:
        """The call as a function of its recorded numbers, which cross without any text."""
        run, bridge, leaves = current(), current().part(Bridge), list[Recorded]()
        lent, text = bridge.crossings, dumps(bridge.encode(args, leaves))
        if bridge.crossings != lent:  # the runtime's own objects may hold recorded numbers too
            return None
        name = OnNumbers, self.handle, this and this.handle, text
        if (compute := run.derived.get(name)) is None:
            bound, send = _ask("onNumbers", self, this, text), bridge.engine.send

            def compute(numbers: list[float]) -> float:
                reply = send(bound.handle, -1.0, *numbers)
                result = reply if type(reply) is float else reply[0]
                return result if type(result) is float else nan

            run.derive(name, compute, [self, this], 1)
        return OnNumbers(compute, leaves)

    def construct(self, args: list[Value]) -> Value:
        if current().taping and has_gradient(args):
            raise _loses_gradients()
        _note_stateful(args)
        return self._call("construct", None, args)

    def is_class_of(self, value: Value) -> bool:
        return bool(_ask("isClassOf", self, value))

    def shown(self) -> str:
        return f"[Function: {self.member('name')}]"

    def _call(self, action: str, this: Foreign | None, args: list[Value]) -> Value:
        run, receiver = current(), this or self
        if run.barrier:  # staging also tries cases that cannot happen, on which it might not end
            raise Unstageable("it calls a JavaScript library")
        bridge = run.part(Bridge)
        if not receiver.route:
            run.mutate(receiver)
        elif not args and action == "call":
            run.effect("a call of a library, with no arguments")
        args, known = list(map(plain, args)), bridge.latest_handle
        if action == "call" and set(map(type, args)) == {float}:
            reply = bridge.engine.send(self.handle, receiver.handle, *args)
        else:
            reply = _ask(action, self, this, args)
        if type(reply) is float:
            return reply
        result, changes, position = reply
        for i, changed in changes:
            _update(args[int(i)], changed)
        if result is None and not changes and receiver.route:
            run.mutate(receiver)
        if position >= 0.0:
            return args[int(position)]
        return _owned(result, known)


def _note_stateful(values: Iterable[Value]) -> bool:
    """Counts each library-made object in these as changed. Gives whether there is one."""
    found = False
    for value in values:
        if (kind := type(value)) is list or kind is dict:
            found |= _note_stateful(value.values() if kind is dict else value)
        elif kind is not float and isinstance(value, Foreign) and not value.route:
            current().mutate(value)
            found = True
    return found


def _loses_gradients() -> LostGradient:
    return LostGradient(
        "a gradient cannot pass through a library's own object, or a call of it that has an effect",
        "Use a method without gradients, or pass ad.value(x) if none is needed here.",
    )


def _owned(value: Value, latest_known_handle: float) -> Value:
    if isinstance(value, Foreign):
        return own(value) if value.handle > latest_known_handle else value
    if type(value) is list or type(value) is dict:  # a copy, unlike the runtime's own objects in it
        for item in own(value) if type(value) is list else own(value).values():
            _owned(item, latest_known_handle)
    return value


def _update(target: Value, changed: Value) -> None:
    """Does to an argument what the library did to its copy."""
    if type(target) is list and not deep_equal(target, changed):
        current().mutate(target)[:] = changed
    elif type(target) is dict and not deep_equal(target, changed):
        target = current().mutate(target)
        target.clear()
        target.update(changed)


for _name in "toString", "valueOf", "call", "apply", "bind":

    def _its_own(target: Foreign, *args: Value, name: str = _name) -> Value:
        """The engine's method of this name."""
        return call_on(expect_function(target.member(name)), target, *args)

    method(Foreign, _name)(_its_own)


class _Library(ForeignFunction):
    """What a library exports. It is loaded only when it is first used."""

    def __init__(self, file: str) -> None:
        self.route = (file,)

    @cached_property
    def exports(self) -> Value:
        exports = _ask("load", self.route[0])
        if isinstance(exports, Foreign):
            exports.route = self.route
        return exports

    @property
    def handle(self) -> float:  # type: ignore[override]
        return getattr(self.exports, "handle", -1.0)

    def reference(self) -> Any:
        return current().part(Bridge).encode(self.exports)

    def shown(self) -> str:
        return inspect(self.exports)


def library(file: str) -> Value:
    current().may_mutate = True  # its code is not analysed
    return _Library(file)


def _follow(route: tuple[str, ...]) -> Value:
    found = library(route[0])
    for name in route[1:]:
        found = get(found, name)
    return found
