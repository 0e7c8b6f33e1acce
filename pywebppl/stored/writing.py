"""Describes the runtime's values as records."""

import sys
from pickle import PicklingError
from types import CellType, FunctionType
from typing import Any

from pywebppl.runtime import registry
from pywebppl.runtime.calls import is_model_code
from pywebppl.runtime.distributions.base import DECLARED, Distribution
from pywebppl.runtime.distributions.fit import Fit
from pywebppl.runtime.distributions.tables import Marginal, SampleBasedMarginal
from pywebppl.runtime.errors import PROGRAM, WebPPLError
from pywebppl.runtime.general.trace import SavedTrace
from pywebppl.runtime.library.javascript.regexp import RegExp
from pywebppl.runtime.library.memoise import contents_of
from pywebppl.runtime.numeric.primitives import Symbolic
from pywebppl.runtime.run import Run
from pywebppl.runtime.values.objects import Instance
from pywebppl.runtime.values.tensor import Tensor
from pywebppl.runtime.values.types import NULL
from pywebppl.stored.functions import Programs, all_code, origin_of
from pywebppl.stored.records import DETAILS, Record, write


class Describer:
    """Turns each value of the runtime into a record, for a pickler.

    with_fits: false inside the model of a fit, which may lead back to that fit.
    """

    def __init__(self, with_fits: bool = True) -> None:
        self.programs, self.with_fits = Programs(), with_fits

    def record(self, value: Any) -> Record | None:
        """None leaves the value to pickle."""
        if isinstance(value, Distribution):
            return _distribution(value)
        if isinstance(value, FunctionType):
            return self.function(value)
        if isinstance(value, Fit):
            return _fit(value) if self.with_fits else Record("same", value=None)
        if isinstance(value, Tensor):
            return Record("tensor", dims=value.dims, entries=value.entries)
        if isinstance(value, RegExp):
            return Record("regexp", source=value.source, flags=value.flags)
        if isinstance(value, registry.Namespace):
            return Record("library", name=value.name)
        if isinstance(value, Symbolic):
            return Record("same", value=value.concrete())
        if isinstance(value, SavedTrace):  # its addresses mean nothing in another run
            return Record("same", value=value.fields())
        if isinstance(value, Instance):
            return _instance(value)
        if isinstance(value, Run):
            return Record("run")
        return Record("null") if value is NULL else None

    def function(self, function: FunctionType) -> Record | None:
        attributes, code = vars(function), function.__code__
        if "python" in attributes:
            raise TypeError("it calls a Python function")
        if "traits" in attributes and registry.lookup(attributes["traits"].name) is function:
            return Record("library", name=attributes["traits"].name)
        if "memoises" in attributes:
            return Record("mem", function=attributes["memoises"][0])
        if "caches" in attributes:
            size, results = contents_of(function)
            cached = attributes["caches"]
            return Record("cache", function=cached, size=size, results=CellType(results))
        cells = dict(zip(code.co_freevars, function.__closure__ or (), strict=True))
        namespace = function.__globals__
        if PROGRAM in namespace:
            if namespace[PROGRAM].function(code) is None:
                raise TypeError("it holds a function whose source is not known")
            if not is_model_code(function):
                raise TypeError("it holds a function of a package's JavaScript")
            used = {name for inner in all_code(code) for name in inner.co_names}
            values = {name: namespace[name] for name in used & namespace.keys()}
            origin = origin_of(namespace[PROGRAM], code.co_name)
            return self.programs.function(origin, id(namespace), cells, values)
        if getattr(sys.modules.get(function.__module__), function.__name__, None) is function:
            return None
        return Record(
            "closure",
            module=namespace["__name__"],
            name=code.co_qualname,
            variables=cells,
            defaults=function.__defaults__,
            attributes=CellType(attributes),
        )


def _instance(instance: Instance) -> Record:
    """What an object inherits is a package's JavaScript, which cannot be stored."""
    if instance.prototype is not None:
        kind = instance.class_name() or "a prototype"
        raise TypeError(f"it holds an instance of {kind}, from a package: return its fields")
    return Record("same", value=instance.fields())


def _apart(value: Any) -> bytes | None:
    try:
        return write(value, Describer(with_fits=False).record)
    except (TypeError, PicklingError):
        return None


def _fit(fit: Fit) -> Record:
    """The draws are worth keeping even if the model cannot be stored, or later read."""
    chains = [chain.fields() for chain in fit.chains]
    if _apart(chains) is None:
        chains = [chain.fields(with_states=False) for chain in fit.chains]
    try:
        fitted = fit.fitted()
    except WebPPLError:
        model = None
    else:
        model = _apart((fitted.model, fitted.world.store))
    return Record("fit", kernel=fit.kernel, chains=chains, model=model)


def _distribution(dist: Distribution) -> Record | None:
    details = {name: getattr(dist, name) for name in DETAILS if hasattr(dist, name)}
    if isinstance(dist, SampleBasedMarginal):
        return Record(
            "draws", values=dist.values(), counts=dist.counts, scores=dist.scores, details=details
        )
    if isinstance(dist, Marginal):
        values, probabilities = dist.rows()
        return Record("exact", values=values, probabilities=probabilities, details=details)
    if DECLARED.get(dist.name) is type(dist):
        return Record("distribution", name=dist.name, params=dist.params())
    return None
