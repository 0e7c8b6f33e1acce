"""Declares all that a package's compiled code calls, and the globals that only packages have."""

from math import inf
from typing import NoReturn

from pywebppl.runtime.calls import expect_function
from pywebppl.runtime.errors import Unstageable, WebPPLError, is_catchable
from pywebppl.runtime.library.javascript import properties
from pywebppl.runtime.library.lodash import underscore  # noqa: F401
from pywebppl.runtime.packages import (
    builtins,  # noqa: F401
    classes,
    exceptions,
    global_object,
    headers,
    memory,
)
from pywebppl.runtime.registry import define
from pywebppl.runtime.run import current
from pywebppl.runtime.values import ownership
from pywebppl.runtime.values.convert import to_string
from pywebppl.runtime.values.members import invoke
from pywebppl.runtime.values.objects import taking_this
from pywebppl.runtime.values.types import Value

STAGED_TURNS = 100_000.0


def most_turns() -> float:
    """Of a loop. Staging also tries cases that cannot happen, where one may not end."""
    return STAGED_TURNS if current().barrier else inf


def refuse_long_loop() -> NoReturn:
    raise Unstageable("a loop in a package's JavaScript is very long")


def parameters(arguments: list[Value], count: int) -> list[Value]:
    """The first `count` arguments, and then a list of the others."""
    return [*arguments[:count], *[None] * (count - len(arguments)), arguments[count:]]


def call_spread(function: Value, args: list[Value]) -> Value:
    return expect_function(function)(*args)


def invoke_spread(target: Value, key: Value, args: list[Value]) -> Value:
    return invoke(target, to_string(key), *args)


def assign_to_constant(name: str, _: Value) -> NoReturn:
    raise WebPPLError(f"cannot assign to `{name}`: it is a const").known_as("TypeError")


def unsupported(what: str) -> NoReturn:
    raise WebPPLError(
        f"{what} is not supported in a package's own JavaScript",
        "Rewrite that part, or move it to a library in node_modules, where it is.",
    )


for _function in (
    assign_to_constant,
    call_spread,
    classes.call_super,
    classes.construct,
    classes.constructor_of,
    classes.initialise,
    classes.instance_of,
    classes.make_class,
    classes.super_member,
    classes.with_accessors,
    Exception,
    exceptions.caught,
    is_catchable,
    exceptions.throw,
    global_object.peek_global,
    global_object.read_global,
    global_object.write_global,
    headers.for_either_convention,
    invoke_spread,
    memory.recalled,
    most_turns,
    ownership.begin_call,
    ownership.changing,
    ownership.own,
    ownership.own_all,
    ownership.own_result,
    ownership.this_call,
    parameters,
    properties.delete,
    properties.items_in,
    properties.keys_in,
    properties.other_fields,
    properties.put,
    refuse_long_loop,
    taking_this,
    unsupported,
):
    define(f"{classes.RUNTIME}.{_function.__name__}", _function)
