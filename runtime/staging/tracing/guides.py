"""Guides and their parameters, under staging.

Parameters that go by their address take the names that the general path's latest execution asked for,
in order. That is sound only where every execution asks for the same ones.
"""

from collections.abc import Callable, Iterator

from pywebppl.runtime.errors import Unstageable
from pywebppl.runtime.inference.guides import default_guide
from pywebppl.runtime.inference.parameters import Parameters
from pywebppl.runtime.staging.tracing.calls import call
from pywebppl.runtime.staging.tracing.picks import Pick
from pywebppl.runtime.staging.tracing.scores import merged
from pywebppl.runtime.staging.tracing.stage import Scope, Stage
from pywebppl.runtime.values.convert import to_string, truthy
from pywebppl.runtime.values.tensor import Tensor
from pywebppl.runtime.values.types import Value


class Guides:
    """`wrap` gives the tensor that stands for a parameter: its value, or leaves."""

    def __init__(self, staging: Stage, wrap: Callable[[Tensor], Tensor]) -> None:
        self.staging, self.wrap, self.scope = staging, wrap, staging.scope
        self.store: Parameters = staging.run.part(Parameters)
        self.defaults, self.unnamed = iter(self.store.defaults), iter(self.store.unnamed)
        self.tensors: dict[str, Tensor] = {}
        staging.notes["guides"] = self

    def _fetch(self, name: str | None, names: Iterator[str]) -> Tensor:
        guard = self.staging.guard
        if guard.entry or guard.local() is not True or guard.row_axes() or guard.outside:
            raise Unstageable("a parameter is met in some executions only, or in each row")
        name = name or next(names, "")
        if name not in self.store.values or self.store.values[name].size > 5000:
            raise Unstageable("a parameter is new or large")
        if name not in self.tensors:
            self.tensors[name] = self.wrap(self.store.values[name])
        return self.tensors[name]

    def param(self, options: Value = None) -> Value:
        name, dims = map((options or {}).get, ("name", "dims"))
        tensor = self._fetch(None if name is None else to_string(name), self.unnamed)
        return tensor.entries[0] if dims is None else tensor

    def run(self, function: Value) -> Value:
        """Calls a part of the guide, which may compute and use the store, but not choose."""
        scope: Scope = self.staging.scope
        events, factors = len(scope.events), len(scope.factors)
        value = call(function)
        if (events, factors) != (len(scope.events), len(scope.factors)):
            raise Unstageable("a guide makes a choice or uses mem")
        return value

    def guide(self, dist: Value, options: Value) -> Value:
        if options and options.get("guide") is not None:
            guide = self.run(options["guide"])
            return merged(guide) if type(guide) is Pick else guide
        if type(dist) is Pick or (options and truthy(options.get("noAutoGuide"))):
            raise Unstageable("a choice has no default guide of one family")
        return default_guide(dist, lambda *_: self._fetch(None, self.defaults))

    def finish(self) -> None:
        if next(self.defaults, None) or next(self.unnamed, None):
            raise Unstageable("a parameter is met in some executions only")
