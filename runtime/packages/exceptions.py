"""`throw`, `catch` and JavaScript's error objects."""

from typing import NoReturn

from pywebppl.runtime.errors import Thrown, WebPPLError, is_catchable
from pywebppl.runtime.packages.classes import built_in_class, construct, new_instance
from pywebppl.runtime.values.convert import to_string
from pywebppl.runtime.values.inspect import describe
from pywebppl.runtime.values.members import get
from pywebppl.runtime.values.objects import Instance, as_object
from pywebppl.runtime.values.types import Function, Value


class _Error(Instance):
    def shown(self) -> str:
        return f"[{self.text()}]"


def _summary(error: Value, *_: Value) -> str:
    parts = get(error, "name") or "Error", get(error, "message")
    return ": ".join(to_string(part) for part in parts if part)


def _declare(name: str, parent: Function | None) -> Function:
    def initialise(this: Value, message: Value = None, options: Value = None, *_: Value) -> Value:
        if not isinstance(this, Instance):  # called without `new`
            this = new_instance(prototype, _Error)
        if message is not None:
            this.unlisted["message"] = to_string(message)
        if type(options) is dict and "cause" in options:
            this.unlisted["cause"] = options["cause"]
        this.unlisted["stack"] = _summary(this)
        return this

    constructor = built_in_class(name, initialise, {"toString": _summary}, _Error, parent)
    prototype = get(constructor, "prototype")
    prototype.unlisted.update(name=name, message="")
    return constructor


_ERROR = _declare("Error", None)
_KINDS = "TypeError", "RangeError", "SyntaxError", "ReferenceError", "EvalError", "URIError"
_CONSTRUCTORS = {name: _declare(name, _ERROR) for name in _KINDS}
as_object(_ERROR).unlisted["captureStackTrace"] = lambda *_: None


def new_error(name: str, message: str, **properties: Value) -> Value:
    error = construct(_CONSTRUCTORS.get(name, _ERROR), [message])
    error.unlisted["name"] = name
    error.properties.update(properties)
    return error


def thrown(value: Value) -> Thrown:
    is_error = isinstance(value, Instance) and value.member("message") is not None
    text = _summary(value).removeprefix("Error: ") if is_error else value
    return Thrown(text if type(text) is str else f"{describe(value)} was thrown", value)


def throw(value: Value) -> NoReturn:
    raise thrown(value)


def caught(error: Exception) -> Value:
    """What a `catch` gets."""
    if not is_catchable(error):
        raise error
    if isinstance(error, Thrown):
        return error.value
    if isinstance(error, WebPPLError):
        code = {"code": error.code} if error.code else {}
        return new_error(error.javascript_name, error.message, **code)
    return new_error("TypeError", "this is not a function")
