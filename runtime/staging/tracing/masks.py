"""What `filter` keeps, as all the elements, each with the test of whether it is there.

Such an array may have very many cases, while a sum over it, or its length, has few. A function that
is not listed here gets the cases.
"""

from collections.abc import Callable
from functools import partial, reduce

from pywebppl.runtime.library.lists import kept
from pywebppl.runtime.numeric.primitives import either, not_
from pywebppl.runtime.staging.tracing.calls import MASKED_FORMS, call
from pywebppl.runtime.staging.tracing.operators import branch, operate, truth
from pywebppl.runtime.staging.tracing.picks import Deferred, Mask, mapped
from pywebppl.runtime.staging.tracing.scores import same_value
from pywebppl.runtime.staging.tracing.structure import expand
from pywebppl.runtime.values.types import Value


def masked(pairs: Mask) -> Value:
    pairs = [(item, test) for item, test in pairs if test is not False]
    items, tests = [item for item, _ in pairs], [test for _, test in pairs]
    if all([test is True for test in tests]):
        return items
    array = Deferred(
        lambda: mapped(partial(kept, items), [expand(tests)]),
        lambda: reduce(partial(operate, "add"), tests, 0.0),
    )
    array.mask = pairs
    return array


def _where_present(function: Value, item: Value, test: Value) -> Value:
    """The function's result, which counts only where the test holds."""
    results = [False]
    branch(test, lambda: results.append(call(function, item)), lambda: None)
    return results[-1]


def _present_and(test: Value, holds: Callable[[Value], Value], item: Value) -> Value:
    return branch(test, partial(holds, item), lambda: False)


def _folded(pairs: Mask, total: Value, step: Callable[[Value, Value], Value]) -> Value:
    """From the last element to the first, as WebPPL's list functions go."""
    for item, test in reversed(pairs):
        total = branch(test, partial(step, item, total), lambda: total)  # noqa: B023
    return total


def _search(until: bool, function: Value, pairs: Mask) -> Value:
    def step(item: Value, result: Value) -> Value:
        done = truth(result) if until else not_(truth(result))
        return branch(done, lambda: result, lambda: call(function, item))

    return _folded(pairs, not until, step)


def _filter(function: Value, pairs: Mask) -> Value:
    holds = lambda item: truth(call(function, item))  # noqa: E731
    return masked([(x, _present_and(test, holds, x)) for x, test in pairs])


def _includes(pairs: Mask, wanted: Value) -> Value:
    is_wanted = partial(same_value, wanted)
    return reduce(either, [_present_and(test, is_wanted, x) for x, test in pairs], False)


# By a function's name, its number of arguments and the array's place among them.
MASKED_FORMS.update(
    {
        ("map", 2, 1): lambda f, pairs: masked([(_where_present(f, *p), p[1]) for p in pairs]),
        ("filter", 2, 1): _filter,
        ("reduce", 3, 2): lambda f, start, pairs: _folded(pairs, start, partial(call, f)),
        ("any", 2, 1): partial(_search, True),
        ("all", 2, 1): partial(_search, False),
        ("sum", 1, 0): lambda pairs: _folded(pairs, 0.0, partial(operate, "add")),
        ("product", 1, 0): lambda pairs: _folded(pairs, 1.0, partial(operate, "mul")),
        ("_.includes", 2, 0): _includes,
    }
)
