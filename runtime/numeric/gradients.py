"""Reverse-mode gradients of recorded numbers, from the derivatives in the table of primitives."""

from collections.abc import Container, Sequence
from math import inf

from pywebppl.runtime.numeric.primitives import Number, chain
from pywebppl.runtime.numeric.recorded import ADD, MUL, Pullbacks, Recorded, add_up


def difference_step(x: float) -> float:
    """For the derivative at x of a function that has no formula, by central differences."""
    return 1e-5 * max(abs(x), 1e-3)


def history(roots: Sequence[Number], known: Container[int] = ()) -> list[Recorded]:
    """All that the roots were computed from, each after its arguments, back to `known` serials."""
    found: dict[int, Recorded] = {}
    pending = list(roots)
    while pending:
        number = pending.pop()
        if type(number) is Recorded and not ((i := number.serial) in found or i in known):
            found[i] = number
            pending += number.args
    return list(map(found.__getitem__, sorted(found)))


def gradient(output: Number, variables: Sequence[Recorded]) -> list[Number]:
    """The derivative of a number with respect to each variable: a float or a like-shaped array."""
    adjoints: dict[int, Number] = {output.serial: 1.0} if type(output) is Recorded else {}
    for number in reversed(history([output])):
        adjoint, op, args = adjoints.get(number.serial, 0.0), number.op, number.args
        if op is None or (type(adjoint) is float and not adjoint):
            continue
        if op is not ADD:
            values = [arg.value if type(arg) is Recorded else arg for arg in args]
        for i, arg in enumerate(args):
            if type(arg) is not Recorded:
                continue
            if op is ADD:
                share = adjoint
            elif type(op) is Pullbacks:
                share = op.each[i](adjoint)
            elif (partial := op.partials[i]) and (slope := partial(number.value, *values)):
                share = adjoint * slope
            else:
                continue
            adjoints[arg.serial] = adjoints.get(arg.serial, 0.0) + share
    return [_shaped(adjoints.get(x.serial, 0.0), x.value) for x in variables]


def _shaped(adjoint: Number, like: Number) -> Number:
    if type(adjoint) is not float or type(like) is float:
        return adjoint
    import numpy

    return numpy.zeros_like(like)


def recorded_gradient(output: Number, variables: Sequence[Recorded]) -> list[Number]:
    """The same derivatives as further numbers of a recording, so that they can be replayed."""
    numbers, varying = history([output]), {x.serial for x in variables}
    for number in numbers:
        if number.op is not None and number.op.partials:
            if any([type(arg) is Recorded and arg.serial in varying for arg in number.args]):
                varying.add(number.serial)
    shares: dict[int, list[Number]] = {output.serial: [1.0]} if numbers else {}
    for number in reversed(numbers):
        if number.op is None or number.serial not in shares or number.serial not in varying:
            continue
        adjoint, op, args = add_up(shares.pop(number.serial)), number.op, number.args
        for i, arg in enumerate(args):
            if type(arg) is Recorded and arg.serial in varying and op.partials[i]:
                slope = args[1 - i] if op is MUL else op.partials[i](number, *args)
                shares.setdefault(arg.serial, []).append(_times(adjoint, slope))
    return [add_up(shares.get(x.serial, [])) for x in variables]


def _times(adjoint: Number, slope: Number) -> Number:
    if type(slope) is float and 0.0 < abs(slope) < inf:
        return adjoint if slope == 1.0 else -adjoint if slope == -1.0 else adjoint * slope
    return slope if type(adjoint) is float and adjoint == 1.0 else chain(adjoint, slope)


class Representatives:
    """Picks one of the recorded numbers that agree in value and gradient, as p and 1 - (1 - p) do.

    The value only narrows the search. What two numbers are merged on is the test `==`.
    """

    def __init__(self) -> None:
        self._by_value: dict[float, list[Recorded]] = {}

    def of(self, number: Recorded) -> Recorded:
        if type(number.value) is not float:
            return number
        candidates = self._by_value.setdefault(number.value, [])
        for candidate in candidates:
            if candidate is number or (_same_gradient(candidate, number) and candidate == number):
                return candidate
        candidates.append(number)
        return number


def _same_gradient(a: Recorded, b: Recorded) -> bool:
    variables = [number for number in history([a, b]) if not number.args]
    for x, y in zip(gradient(a, variables), gradient(b, variables), strict=True):
        differs = abs(x - y) > 1e-12 * (abs(x) + abs(y))
        if differs if type(differs) is bool else differs.any():
            return False
    return True
