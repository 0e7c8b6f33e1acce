"""Collects the draws of a sampling method."""

from collections.abc import Callable
from math import inf
from typing import TYPE_CHECKING

from pywebppl.runtime.distributions.tables import Originals, SampleBasedMarginal
from pywebppl.runtime.errors import WebPPLError
from pywebppl.runtime.general.query import QUERY
from pywebppl.runtime.options import Option, Options, count, flag
from pywebppl.runtime.run import Handler, Run
from pywebppl.runtime.values.inspect import describe
from pywebppl.runtime.values.keys import snapshot
from pywebppl.runtime.values.packed import packed
from pywebppl.runtime.values.types import Value

if TYPE_CHECKING:
    from pywebppl.runtime.distributions.fit import Fit

MANY_DRAWS = 10_000  # after which wide objects are packed
_HOOKS = ("setup", "initialize", "iteration", "sample", "finish")


def _callbacks(name: str, value: Value) -> list[dict[str, Value]]:
    if type(value) is not list or any(type(callback) is not dict for callback in value):
        raise WebPPLError(f"`{name}` must be an array of objects, not {describe(value)}")
    return [callback for callback in value if any(hook in callback for hook in _HOOKS)]


SAMPLES = Option(100, "how many samples to take", count(1))
ONLY_MAP = Option(False, "keep only the sample with the highest score", flag)
VERBOSE = Option(False, "report on standard error how the run went", flag)
CALLBACKS = Option([], f"objects whose functions {', '.join(_HOOKS)} follow the run", _callbacks)


class Samples:
    """The `Sink` of every method. A run of equal draws is kept once, with its count.

    on_draw: is called after each draw that comes alone, while the executor is still at it.
    """

    __slots__ = (
        "callbacks", "counts", "counts_repeats", "has_packed", "on_draw", "only_map", "options",
        "originals", "run", "scores", "values",
    )  # fmt: skip

    def __init__(self, run: Run, options: Options) -> None:
        self.run, self.options = run, options
        self.only_map: bool = options.get("onlyMAP", False)
        self.callbacks: list[dict[str, Value]] = options.get("callbacks", [])
        self.values: list[Value] = []
        self.counts: list[int] = []
        self.scores: list[Value] = []
        self.originals = Originals() if run.may_mutate else None
        self.has_packed = False
        self.counts_repeats = not (self.callbacks or self.only_map)
        self.on_draw: Callable[[], None] | None = None

    def afresh(self) -> "Samples":
        """For an executor that may be started again: no draws, unless callbacks have seen them."""
        return self if self.callbacks else Samples(self.run, self.options)

    def has_hook(self, hook: str) -> bool:
        return any([callable(callback.get(hook)) for callback in self.callbacks])

    def tell(self, hook: str, *args: Value) -> None:
        run = self.run
        for callback in self.callbacks:
            if callable(function := callback.get(hook)):
                handler, run.handler = run.handler, Handler(run)
                try:
                    function(*args)
                finally:
                    run.handler = handler

    def add(self, value: Value, score: float | None = None) -> None:
        values, scores, originals = self.values, self.scores, self.originals
        if value is QUERY:
            value = value.fields()
        if self.callbacks:
            self.tell("sample", {"value": value, "score": score})
        if self.on_draw:
            self.on_draw()
        if self.only_map and values:
            if not (-inf if score is None else score) > scores[0]:
                return
            for column in values, scores, self.counts, originals.copies if originals else []:
                column.clear()
        if values and score == scores[-1] and not originals:
            last = values[-1]
            if value == last != 0.0 if type(value) is type(last) is float else value is last:
                self.counts[-1] += 1
                return
        values.append(value)
        scores.append(score)
        self.counts.append(1)
        if originals:
            originals.copies.append(snapshot(value))

    def repeat(self) -> None:
        self.counts[-1] += 1
        if self.on_draw:
            self.on_draw()

    def extend(
        self, values: list[Value], scores: list[float] | None, counts: list[int] | None
    ) -> None:
        listed: list[Value] = scores or [None] * len(values)
        counts = counts or [1] * len(values)
        if self.callbacks:
            for value, score, times in zip(values, listed, counts, strict=True):
                for _ in range(times):
                    self.add(value, score)
        elif self.only_map and scores:
            self.add(values[best := scores.index(max(scores))], scores[best])
        else:
            is_long = len(self.values) >= MANY_DRAWS and not self.originals
            compact = packed(values) if is_long else None
            self.has_packed |= bool(compact)
            self.values += compact or values
            self.scores += listed
            self.counts += counts
            if self.originals:
                self.originals.copies += map(snapshot, values)

    def so_far(self, fit: "Fit | None" = None) -> list[SampleBasedMarginal]:
        """One chain of the draws, if there are any. An interruption may have cut `add` short."""
        if not (whole := min(len(self.values), len(self.scores), len(self.counts))):
            return []
        chain = SampleBasedMarginal(
            self.values[:whole], self.counts[:whole], self.scores[:whole], None, self.has_packed
        )
        chain.fit = fit
        return [chain]

    def marginal(self, *finish_args: Value) -> SampleBasedMarginal:
        if self.callbacks:
            self.tell("finish", *finish_args)
        scores = None if self.scores[0] is None else self.scores
        return SampleBasedMarginal(
            self.values, self.counts, scores, self.originals, self.has_packed
        )
