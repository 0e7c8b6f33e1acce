"""The numbers that a replay needs, as lists, which are quicker to go through than their objects."""

from collections.abc import Sequence
from typing import Any

from pywebppl.runtime.numeric.gradients import history
from pywebppl.runtime.numeric.primitives import Number
from pywebppl.runtime.numeric.recorded import Recorded


class Graph:
    """Each number is an index into all of the lists, and comes after its arguments.

    ops: None for an input or a constant.
    dependences: a bit for each group of inputs that it is computed from.
    smooth: whether it varies smoothly with some continuous choice.
    computed: the numbers that have an operation.
    """

    __slots__ = (
        "_by_serial", "_constants", "args", "computed", "dependences", "ops", "smooth", "values",
    )  # fmt: skip

    def __init__(self) -> None:
        self.values: list[float] = []
        self.ops: list[Any] = []
        self.args: list[Sequence[int]] = []
        self.dependences: list[int] = []
        self.smooth: list[bool] = []
        self.computed: list[int] = []
        self._by_serial: dict[int, int] = {}
        self._constants: dict[object, int] = {}

    def _add(
        self, value: float, op: Any, args: Sequence[int], dependence: int, smooth: bool
    ) -> int:
        self.values.append(float(value))
        self.ops.append(op)
        self.args.append(args)
        self.dependences.append(dependence)
        self.smooth.append(smooth)
        return len(self.ops) - 1

    def add_input(self, number: Recorded, dependence: int, is_continuous: bool) -> None:
        self._by_serial[number.serial] = self._add(
            number.value, None, (), dependence, is_continuous
        )

    def add_history(self, roots: Sequence[Number], least_dependence: int) -> None:
        """Adds whatever is missing of the roots and of what they were computed from."""
        by_serial, dependences, smooth = self._by_serial, self.dependences, self.smooth
        for number in history(roots, by_serial):
            if number.recorder is None:
                continue
            args, dependence, is_smooth = [], least_dependence, False
            for arg in number.args:
                i = by_serial.get(arg.serial) if type(arg) is Recorded else None
                if i is None:
                    i = self.index(arg)
                else:
                    dependence |= dependences[i]
                    is_smooth = is_smooth or smooth[i]
                args.append(i)
            is_smooth = is_smooth and bool(number.op.partials)
            i = self._add(number.value, number.op, tuple(args), dependence, is_smooth)
            by_serial[number.serial] = i
            self.computed.append(i)

    def index(self, number: Number) -> int:
        """A number that has not been added is a constant here."""
        if type(number) is Recorded:
            if (i := self._by_serial.get(number.serial)) is not None:
                return i
            number = number.value
        name = float(number) or repr(float(number))  # 0 and -0 differ
        if (i := self._constants.get(name)) is None:
            i = self._constants[name] = self._add(number, None, (), 0, False)
        return i
