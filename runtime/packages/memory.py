"""Remembers what a package's functions give a model, as `infer_cache` does for exact inference.

A lab's scoring function is asked the same few questions in every execution. It must be invisible:
a new question is first tried where a choice, an effect or a look at `globalStore` stops it before
it happens, and only an answer that is a number, boolean or string is kept.
"""

import marshal
from typing import NoReturn

from pywebppl.runtime.errors import Unstageable
from pywebppl.runtime.run import Handler
from pywebppl.runtime.values.ownership import PackageCall
from pywebppl.runtime.values.properties import any_has_properties, properties_of
from pywebppl.runtime.values.types import Function, Value

CAPACITY = 20_000_000  # bytes in the questions and answers that are kept
FIRST_CALLS = 20  # that run as usual, since a trial that is stopped may have been long
PATIENCE = 5000  # new questions of one function, before hits must justify more
LEAST_CALLS, BYTES_A_CALL = 3, 200  # an answer must have cost more than its question does to spell


class _Refusing(Handler):
    def sample(self, dist: Value, options: Value) -> NoReturn:
        raise Unstageable("a package makes a choice")

    def factor(self, score: Value) -> NoReturn:
        raise Unstageable("a package calls factor")


class _Memory:
    """One run's answers, each with the work that it counted, and each function's credit."""

    __slots__ = ("answers", "credit", "first_calls", "mutations", "size")

    def __init__(self) -> None:
        self.answers: dict[tuple[Function, bytes], tuple[Value, int]] = {}
        self.credit: dict[Function, int] = {}
        self.first_calls: dict[Function, int] = {}
        self.mutations = self.size = 0


def _has_properties(values: Value, seen: set[int]) -> bool:
    """Whether an array among these has named properties, which its question would leave out."""
    for value in values:
        if (type(value) is list or type(value) is dict) and id(value) not in seen:
            seen.add(id(value))
            items = value.values() if type(value) is dict else value
            if properties_of(value) or _has_properties(items, seen):
                return True
    return False


def recalled(call: PackageCall, function: Function, *args: Value) -> Value:
    """The result of an outermost call, or `call` itself if the function must run as usual."""
    run = call.run
    memory = run.part(_Memory)
    credit = memory.credit.get(function)
    if credit is None:
        calls = memory.first_calls[function] = memory.first_calls.get(function, 0) + 1
        if calls == FIRST_CALLS:
            memory.credit[function] = PATIENCE
        return call
    if credit <= 0 or run.barrier or run.taping:
        return call
    try:
        question = marshal.dumps(args)  # exact, even about -0 and the order of properties
    except ValueError:  # it is not plain data
        memory.credit[function] = 0
        return call
    if any_has_properties() and _has_properties(args, set()):
        return call
    if memory.mutations != run.mutations or memory.size > CAPACITY:
        memory.answers, memory.mutations, memory.size = {}, run.mutations, 0
    known = memory.answers.get((function, question))
    if known is not None:
        memory.credit[function] = credit + 2
        run.work += known[1]
        return known[0]

    handler, work, checks = run.handler, run.work, run.identity_checks + run.function_keys
    run.handler, run.barrier = _Refusing(run), run.next_serial()
    trial = PackageCall(run)
    try:
        answer = function(*args)
    except Exception:  # if it is an error, the usual run meets it again
        answer, run.work = call, work
    finally:
        trial.end()
        run.handler, run.barrier = handler, 0
    if type(answer) not in (float, bool, str) or run.identity_checks + run.function_keys != checks:
        memory.credit[function] = 0
    elif trial.calls < LEAST_CALLS + len(question) // BYTES_A_CALL:
        memory.credit[function] = credit - 50 - len(question) // BYTES_A_CALL
    else:
        memory.credit[function] = credit - 1
        memory.answers[function, question] = answer, run.work - work
        memory.size += len(question) + BYTES_A_CALL + (len(answer) if type(answer) is str else 0)
    return answer
