"""One run's QuickJS context, and the requests that pass between it and the runtime.

Each side sends JSON text, `[action, ...arguments]`, and gets `["value", result]` or
`["thrown", {name, message}]`, or just a number. The engine reaches only what `_answer` offers.
"""

import json
import os
from collections.abc import Callable
from typing import Any, Protocol

from pywebppl.runtime.disk import Disk
from pywebppl.runtime.errors import LostGradient, WebPPLError, is_catchable
from pywebppl.runtime.numeric.recorded import has_gradient
from pywebppl.runtime.packages import node
from pywebppl.runtime.packages.exceptions import new_error, thrown
from pywebppl.runtime.packages.resolution import resolve
from pywebppl.runtime.registry import lookup
from pywebppl.runtime.run import current
from pywebppl.runtime.values.convert import to_string
from pywebppl.runtime.values.literals import own_fields
from pywebppl.runtime.values.members import get
from pywebppl.runtime.values.types import Value, call_on, own_keys

_decoded = json.JSONDecoder(parse_int=float).decode


class Codec(Protocol):
    def encode(self, value: Value) -> Any: ...
    def decode(self, data: Any) -> Value: ...


def _source(file: Value) -> list[str]:
    text = current().part(Disk).read_as_node_does(to_string(file))
    return ["//" + text if text.startswith("#!") else text, os.path.dirname(file)]


def _resolve(name: Value, folder: Value) -> Value:
    """A file, or one of Node's modules. A library gets the lodash that it was installed with."""
    name = to_string(name)
    is_nodes = name.partition("/")[0] not in ("lodash", "underscore")
    if is_nodes and (built_in := node.module(name)) is not None:
        return built_in
    try:
        return resolve(name, to_string(folder))
    except WebPPLError:
        if (built_in := node.module(name)) is None:
            raise
        return built_in


def _call_back(function: Value, this: Value, args: list[Value]) -> Value:
    result = call_on(function, this, *args)
    if current().taping and has_gradient(result):
        raise LostGradient(
            "a gradient cannot pass through a function that a library calls",
            "Give the library those numbers as arguments, or use a method without gradients.",
        )
    return result


_ACTIONS: dict[str, Callable[..., Value]] = {
    "source": _source,
    "resolve": _resolve,
    "random": lambda: lookup("Math.random")(),
    "clock": lambda: current().effect("reading the clock"),
    "member": get,
    "keys": lambda target: own_keys(own_fields(target)),
    "call": _call_back,
}


class Engine:
    """A QuickJS context that runs `bridge.js`.

    depth: how many requests to it are under way, one inside another.
    failures: the exceptions that requests to the runtime have met, during the present call.
    escaping: one of those that JavaScript must not stop, such as Ctrl-C or a pause of inference.
    """

    def __init__(self, codec: Codec) -> None:
        import quickjs

        self.codec = codec
        self.depth = 0
        self.failures: list[BaseException] = []
        self.escaping: BaseException | None = None
        self.context = quickjs.Context()
        self.context.add_callable("askHost", self._answer)
        with open(os.path.join(os.path.dirname(__file__), "bridge.js"), encoding="utf-8") as file:
            self.serve = self.context.eval(f"{file.read()}(askHost)")
        self.context.eval("delete globalThis.askHost")

    def ask(self, action: str, *args: Value) -> Value:
        return self.send(json.dumps([action, *map(self.codec.encode, args)]))

    def send(self, *request: str | float) -> Value:
        earlier = len(self.failures)
        self.depth += 1
        try:
            reply = self.serve(*request)
            if self.escaping is not None:
                raise self.escaping
            if type(reply) is not str:
                return float(reply)
            outcome, value = _decoded(reply)
            if outcome == "value":
                return self.codec.decode(value)
            if type(number := value.get("failure")) is float and 0 <= number < len(self.failures):
                raise self.failures[int(number)]
            raise thrown(new_error(value["name"], value["message"]))
        finally:
            self.depth -= 1
            self.escaping = None
            del self.failures[earlier:]

    def _answer(self, request: str) -> str:
        try:
            if self.escaping is not None:
                raise self.escaping
            action, *args = _decoded(request)
            result = _ACTIONS[action](*map(self.codec.decode, args))
            return json.dumps(["value", self.codec.encode(result)])
        except BaseException as error:
            if not (isinstance(error, Exception) and is_catchable(error)):
                self.escaping = error
            self.failures.append(error)
            fields = {"message": str(error), "failure": len(self.failures) - 1}
            return json.dumps(["thrown", {**fields, "code": getattr(error, "code", None)}])
