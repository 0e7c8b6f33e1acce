"""An array as all the elements that it may have, each with the test of whether it does.

What a random filter keeps, or what each of many choices may lengthen, has very many cases, while
its length or a sum over it has few. The cases are listed only if something needs them.
"""

from collections.abc import Callable, Sequence

from pywebppl.runtime.library.lists import kept
from pywebppl.runtime.staging.tracing.picks import Deferred, Mask, Pick, select
from pywebppl.runtime.values.types import Value

FEW_TESTS = 4  # an array's cases are cheaper than its mask up to here


def has_many_tests(value: Value) -> bool:
    mask = value.mask if type(value) is Deferred else None
    return sum([type(test) is not bool for _, test in mask or ()]) > FEW_TESTS


def mask_of(value: Value) -> Mask | None:
    if type(value) is list:
        return [(item, True) for item in value]
    return value.mask if type(value) is Deferred else None


def with_mask(pairs: Mask, cases: Callable[[], Value]) -> Deferred:
    def rebuild(*parts: Value) -> Value:
        return kept(list(parts[::2]), list(parts[1::2]))

    return Deferred(cases, ([part for pair in pairs for part in pair], rebuild), pairs)


def _in_common(a: Mask, b: Mask) -> int:
    pairs = zip(a, b, strict=False)
    differing = (i for i, (x, y) in enumerate(pairs) if x[0] is not y[0] or x[1] is not y[1])
    return next(differing, min(len(a), len(b)))


def merge(selector: Pick, results: Sequence[Value]) -> Value:
    """`select`, which gives a mask if the results are one array and the same with more in it."""
    masks = [mask for mask in map(mask_of, results[:2]) if mask is not None]
    if len(results) == len(masks) == 2:
        short, long = sorted(masks, key=len)
        start, more = _in_common(short, long), len(long) - len(short)
        if more and start + _in_common(short[::-1], long[::-1]) >= len(short):
            order = 1 if long is masks[0] else -1
            added = [
                (item, select(selector, [test, False][::order]))
                for item, test in long[start : start + more]
            ]
            pairs = short[:start] + added + short[start:]
            return with_mask(pairs, lambda: select(selector, results))
    return select(selector, results)
