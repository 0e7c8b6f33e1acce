"""Calling a function in continuation-passing style, and higher-order functions written once.

The CPS version of `f(x)` is `cps(f)(k, a, x)`, where `k` is the continuation and `a` the address.
It returns a paused state, or a tuple `(function, arguments)` to be called from a shallow stack.

A higher-order library function returns a `Plan` of the calls that it needs, from which its direct,
CPS and staged forms all follow.
"""

from collections.abc import Callable, Sequence
from functools import wraps
from types import FunctionType
from typing import Any

from pywebppl.runtime.addresses import Address
from pywebppl.runtime.costs import PILOT, PLAIN_CALL, Turns
from pywebppl.runtime.errors import PROGRAM, WebPPLError
from pywebppl.runtime.run import current
from pywebppl.runtime.traits import attributes_of
from pywebppl.runtime.values.convert import truthy
from pywebppl.runtime.values.members import find_method
from pywebppl.runtime.values.types import Function, Value


class Paused:
    """An execution that has stopped at a choice or at its end. See `general.stepper.State`."""

    __slots__ = ()


Step = Paused | tuple[Function, tuple[Value, ...]]
"""What code in CPS returns: a pause, or a call for the trampoline to make."""
Continuation = Callable[[Value], Step]
InCps = Callable[..., Step]

CALLS_PER_STEP = round(1 / PLAIN_CALL)
_VERSIONS = {"cps": "__cps__", "staged": "__staged__"}
_BOUNCES = Turns(64)


def is_model_code(function: Function) -> bool:
    """Whether it has other versions, as neither the library nor a package's JavaScript has."""
    program = function.__globals__.get(PROGRAM)
    return program is not None and program.has_versions(function.__code__)


def version(function: Function, style: str) -> Function | None:
    """A compiled function in another style, over the same captured variables, if it has one."""
    if type(function) is not FunctionType or PROGRAM not in (names := function.__globals__):
        return None
    # The program's answers are noted beside its globals. Each keeps the code that it is for.
    known = names.get(_VERSIONS[style]) or names.setdefault(_VERSIONS[style], {})
    if (found := known.get(id(direct := function.__code__))) is None:
        found = known[id(direct)] = names[PROGRAM].version(direct, style), direct
    if found[0] is None:
        return None
    code, defaults, positions = found[0]
    cells = function.__closure__
    if positions is not None and cells:
        cells = tuple([cells[position] for position in positions])
    return FunctionType(code, names, None, defaults, cells)


def _as_cps(function: Function) -> Function:
    """For a function not expected to sample. If it does, the execution is replayed."""

    def plain(k: Continuation, a: Address, *args: Value) -> Step:
        return k(function(args[0]) if len(args) == 1 else function(*args))

    return plain


_PLAIN = _as_cps(print).__code__


def new_cps(function: Function) -> InCps:
    return version(function, "cps") or _as_cps(function)


def _first_cps(function: Function) -> InCps:
    found = new_cps(function)
    if type(function) is FunctionType:
        function.cps = found  # type: ignore[attr-defined]
    return found


def _bouncing(function: Function) -> Function:
    """A plain function bounces as it returns, so that an error in it still has its caller."""
    if getattr(function, "__code__", None) is _PLAIN:
        return lambda k, *args: function(lambda value: (k, (value,)), *args)
    return lambda *args: (function, args)


def cps(function: Function) -> InCps:
    found = getattr(function, "cps", None) or _first_cps(expect_function(function))
    return _bouncing(found) if _BOUNCES.is_due() else found


def unpaused(function: Function) -> InCps | None:
    """For a function that has no evidence: its call in direct style, if the handler would not pause
    at its choices anyway."""
    handler = current().handler
    if handler.draws_until != handler.factors:
        return None
    return lambda k, a, *args: k(handler.drawing(function, args))


def cps_invoke(k: Continuation, a: Address, target: Value, name: str, *args: Value) -> Step:
    function, receiver = find_method(target, name)
    return cps(function)(k, a, *receiver, *args)


def expect_function(value: Value, user: str = "") -> Function:
    if not callable(value):
        from pywebppl.runtime.values.inspect import describe

        problem = f"{user} needs a function, but got" if user else "a function is needed here, not"
        raise WebPPLError(f"{problem} {describe(value)}")
    return value  # type: ignore[no-any-return]


def unwound(done: Any, count: int) -> list[Value]:
    """The items of a linked list that starts with the last. Paths that fork can share one."""
    items = [None] * count
    while done:
        count -= 1
        items[count], done = done
    return items


class Plan:
    """A plan serves one call. `cps` gets the CPS version of its function.

    The steps of that are methods, since a closure that calls itself would wait for the collector.
    """

    __slots__ = ("function",)
    function: Function

    def direct(self) -> Value:
        raise NotImplementedError

    def cps(self, k: Continuation, a: Address, function: InCps) -> Step:
        raise NotImplementedError


Columns = Sequence[Sequence[Value]]
Finish = Callable[[list[Value]], Value]


def row_of(columns: Columns, i: int) -> tuple[Value, ...]:
    if len(columns) == 3:  # as JavaScript's callbacks get
        return columns[0][i], columns[1][i], columns[2][i]
    if len(columns) == 2:
        return columns[0][i], columns[1][i]
    return tuple([column[i] for column in columns]) if columns else ()


def _copied(columns: Columns) -> Columns:
    """The function may change the arrays that it is called on."""
    return (columns[0][:],) if len(columns) == 1 else [column[:] for column in columns]


class Calls(Plan):
    """Calls a function on each row of `columns` in order, then hands `finish` the results.

    With no columns it makes `count` calls without arguments.
    """

    __slots__ = ("columns", "count", "finish")

    def __init__(
        self, function: Function, columns: Columns, finish: Finish | None = None, count: int = 1
    ) -> None:
        self.function, self.columns, self.finish = function, columns, finish
        self.count = len(columns[0]) if columns else count

    def direct(self) -> Value:
        function, columns = self.function, self.columns
        if self.count >= CALLS_PER_STEP:
            current().work += self.count // CALLS_PER_STEP
            if self.count >= PILOT:
                current().give_way()
        # Most arrays are short, and a loop starts sooner than a comprehension does.
        results = []
        if len(columns) == 1:
            for x in columns[0][:]:  # the function may add to it
                results.append(function(x))
        elif len(columns) == 2:
            for x, y in zip(columns[0], columns[1]):
                results.append(function(x, y))
        elif len(columns) == 3:
            for x, y, z in zip(columns[0][:], columns[1], columns[2]):
                results.append(function(x, y, z))
        else:
            for i in range(self.count):
                results.append(function(*row_of(columns, i)) if columns else function())
        return results if self.finish is None else self.finish(results)

    def cps(self, k: Continuation, a: Address, function: InCps) -> Step:
        self.function, self.columns = function, _copied(self.columns)
        return self._step(k, a, 0, None)

    def _step(self, k: Continuation, a: Address, i: int, done: Any) -> Step:
        function, columns, finish = self.function, self.columns, self.finish
        if i == self.count:
            return k(unwound(done, i) if finish is None else finish(unwound(done, i)))
        then = lambda x, p=self, k=k, a=a, i=i, d=done: p._step(k, a, i + 1, (x, d))  # noqa: E731
        if i & 15 == 15:
            return function, (then, a[i], *row_of(columns, i))
        if len(columns) == 1:
            return function(then, a[i], columns[0][i])  # type: ignore[no-any-return]
        return function(then, a[i], *row_of(columns, i))  # type: ignore[no-any-return]


class Call(Calls):
    """One call, whose result goes through `then`, if there is one."""

    __slots__ = ("args", "then")

    def __init__(self, function: Function, args: Sequence[Value], then: Any = None) -> None:
        self.function, self.args, self.then, self.count = function, args, then, 1

    @property
    def columns(self) -> Columns:  # type: ignore[override]
        return [[arg] for arg in self.args]

    def finish(self, results: list[Value]) -> Value:
        return results[0] if self.then is None else self.then(results[0])

    def direct(self) -> Value:
        return self.finish([self.function(*self.args)])

    def cps(self, k: Continuation, a: Address, function: InCps) -> Step:
        then = self.then
        return function, (k if then is None else lambda x: k(then(x)), a[0], *self.args)


class Fold(Plan):
    """Threads a total through `function(*arguments(total, i))`, for each i below `count`."""

    __slots__ = ("arguments", "count", "start")

    def __init__(self, function: Function, start: Value, count: int, arguments: Function) -> None:
        self.function, self.start, self.count, self.arguments = function, start, count, arguments

    def direct(self) -> Value:
        function, total, arguments = self.function, self.start, self.arguments
        for i in range(self.count):
            total = function(*arguments(total, i))
        return total

    def cps(self, k: Continuation, a: Address, function: InCps) -> Step:
        self.function = function
        return self._step(k, a, 0, self.start)

    def _step(self, k: Continuation, a: Address, i: int, total: Value) -> Step:
        if i == self.count:
            return k(total)
        row = self.arguments(total, i)
        return self.function, (lambda new: self._step(k, a, i + 1, new), a[i], *row)


class Search(Plan):
    """Calls a function on each row of `columns` until the truth of a result is `until`.

    It gives `finish(i, result)`, where i is None if no result was; `result` is then the last one,
    or `not until` if there were no rows.
    """

    __slots__ = ("columns", "finish", "until")

    def __init__(self, function: Function, columns: Columns, until: bool, finish: Function) -> None:
        self.function, self.until, self.finish = function, until, finish
        self.columns = _copied(columns)

    @property
    def rows(self) -> list[tuple[Value, ...]]:
        return list(zip(*self.columns))

    def direct(self) -> Value:
        function, until, columns = self.function, self.until, self.columns
        result = other = not until
        for i, x in enumerate(columns[0]):
            result = function(x) if len(columns) == 1 else function(*row_of(columns, i))
            if result is until or (result is not other and truthy(result) is until):
                return self.finish(i, result)
        return self.finish(None, result)

    def cps(self, k: Continuation, a: Address, function: InCps) -> Step:
        self.function = function
        return self._step(k, a, 0, not self.until)

    def _step(self, k: Continuation, a: Address, i: int, result: Value) -> Step:
        if truthy(result) is self.until:
            return k(self.finish(i - 1, result))
        if i == len(self.columns[0]):
            return k(self.finish(None, result))
        row = row_of(self.columns, i)
        return self.function, (lambda new: self._step(k, a, i + 1, new), a[i], *row)


def planned(plan: Callable[..., Plan]) -> Function:
    """Makes a library function from one that returns its `Plan`. Declare it with `calls=`."""

    @wraps(plan)
    def direct(*args: Value) -> Value:
        return (plan(args[0], args[1]) if len(args) == 2 else plan(*args)).direct()

    def in_cps(k: Continuation, a: Address, *args: Value) -> Step:
        made = plan(args[0], args[1]) if len(args) == 2 else plan(*args)
        if type(made) is Calls and not made.count:
            return k(made.direct())
        function = getattr(made.function, "cps", None)
        if function is None:
            if (function := version(made.function, "cps")) is None:
                return k(made.direct())
            attach_cps(made.function, function)
        return k(made.direct()) if function.__code__ is _PLAIN else made.cps(k, a, function)

    attributes_of(direct).update({"plan": plan, "cps": in_cps})
    return direct


def attach_cps(function: Function, in_cps: Function) -> Function:
    function.cps = in_cps  # type: ignore[attr-defined]
    return function
