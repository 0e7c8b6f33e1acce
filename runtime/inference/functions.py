"""`Infer`, its methods under their own names, and `marginalize`, as the library offers them."""

from functools import partial

from pywebppl.runtime.distributions.base import expect_distribution
from pywebppl.runtime.inference.infer import AUTOMATIC, EXACT, infer, parse_call
from pywebppl.runtime.registry import native
from pywebppl.runtime.traits import InferCall
from pywebppl.runtime.values.members import index
from pywebppl.runtime.values.types import Value

NAMED_METHODS = {
    "Enumerate": "enumerate",
    "Rejection": "rejection",
    "ForwardSample": "forward",
    "MCMC": "MCMC",
    "IncrementalMH": "incrementalMH",
    "SMC": "SMC",
    "PMCMC": "PMCMC",
    "AsyncPF": "asyncPF",
    "OptimizeThenSample": "optimize",
    "AISforInfer": "AIS",
    "DefaultInfer": AUTOMATIC,
}


def _call_of(method: str, model: Value = None, options: Value = None, *_: Value) -> InferCall:
    return InferCall(model, options, method in EXACT, partial(infer, method, model, options))


def _call_of_infer(first: Value = None, second: Value = None, *_: Value) -> InferCall:
    return _call_of(*parse_call(first, second))


@native("Infer", infers=_call_of_infer)
def infer_(first: Value = None, second: Value = None, *_: Value) -> Value:
    """The distribution of a model's return value: `Infer({method, ...options}, model)`."""
    method, model, options = parse_call(first, second)
    return infer(method, model, options)


def _declare_named_method(name: str, method: str) -> None:
    def run_method(model: Value = None, options: Value = None, *_: Value) -> Value:
        return infer(method, model, options)

    run_method.__doc__ = f"`{name}(model, options)` is `Infer` with the method {method}."
    native(name, infers=partial(_call_of, method))(run_method)


for _name, _method in NAMED_METHODS.items():
    _declare_named_method(_name, _method)


@native("marginalize")
def marginalize(dist: Value = None, project: Value = None, *_: Value) -> Value:
    """The distribution of one field of a distribution's values, or of a function of them."""
    from pywebppl.runtime.inference.projection import projected

    function = project if callable(project) else lambda value: index(value, project)
    return projected(expect_distribution(dist, "marginalize"), function)
