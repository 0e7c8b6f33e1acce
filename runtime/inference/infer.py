"""`Infer`: finds the method, reads its options, and runs it apart from the calling execution.

A method is a module with a docstring, `OPTIONS`, and `infer(run, model, options)`.
"""

from collections.abc import Callable
from importlib import import_module
from types import ModuleType

from pywebppl.runtime.costs import Ledger
from pywebppl.runtime.errors import WebPPLError, did_you_mean
from pywebppl.runtime.general.infer_cache import remembered
from pywebppl.runtime.general.stepper import Extinct
from pywebppl.runtime.options import Option, Options, read_options
from pywebppl.runtime.run import Run, current
from pywebppl.runtime.values.inspect import describe
from pywebppl.runtime.values.types import Value

AUTOMATIC = "defaultInfer"
METHODS = {
    "enumerate": "enumeration",
    "rejection": "rejection",
    "forward": "forward",
    "MCMC": "mcmc",
    "incrementalMH": "incremental",
    "SMC": "smc",
    "PMCMC": "pmcmc",
    "asyncPF": "async_pf",
    "AIS": "ais",
    "optimize": "optimize",
    AUTOMATIC: "automatic",
}
EXACT = ("enumerate", AUTOMATIC)
WITH_KERNEL = ("MCMC", "incrementalMH")


def method_module(name: str) -> ModuleType:
    return import_module(f"{__package__}.methods.{METHODS[name]}")


class Method:
    """An inference method: its name in messages, its options, and the function that it runs."""

    __slots__ = ("action", "declared", "defaults", "label")

    def __init__(
        self, label: str, declared: dict[str, Option], action: Callable[..., Value]
    ) -> None:
        self.label, self.declared, self.action = label, declared, action
        self.defaults = read_options(label, declared, None)

    def perform(self, run: Run, model: Value, given: Value) -> Value:
        options = self.defaults if given is None else read_options(self.label, self.declared, given)
        try:
            result = run.apart(self.action, model, options)
        except Extinct as extinct:
            from pywebppl.runtime.general.evidence import with_culprit

            error = WebPPLError(extinct.message, extinct.hint)
            raise error if run.depth else with_culprit(error, run, model) from None
        if run.explain:
            why = "too little work to repay staging" if run.staging else "staging is off"
            outcome = run.part(Ledger).outcomes.pop(model, f"general path ({why})")
            run.note(f"{self.label}: {outcome}", "explain")
        return result


_LOADED: dict[str, Method] = {}


def _load(name: str) -> Method:
    module = method_module(name)
    _LOADED[name] = Method("Infer" if name == AUTOMATIC else name, module.OPTIONS, module.infer)
    return _LOADED[name]


def parse_call(first: Value, second: Value) -> tuple[str, Value, Options | None]:
    """The method, the model and any other options, from `Infer`'s arguments in either order."""
    given, model = second, first
    if not callable(first):
        given, model = first, second
    if given is None:
        return AUTOMATIC, model, None
    if type(given) is not dict:
        raise WebPPLError(f"Infer takes an object of options and a model, not {describe(given)}")
    named, name, options = given.get("model"), given.get("method"), None
    if len(given) > (named is not None) + (name is not None):
        options = given.copy()
        options.pop("model", None)
        options.pop("method", None)
    name = name or AUTOMATIC
    if type(name) is not str or name not in METHODS:
        listed = ", ".join(other for other in METHODS if other != AUTOMATIC)
        raise WebPPLError(
            f"Infer has no method {describe(name)}; it has {listed}",
            did_you_mean(name, METHODS) if type(name) is str else None,
        )
    return name, named if model is None else model, options


def infer(name: str, model: Value, given: Value) -> Value:
    if not callable(model):
        raise WebPPLError(
            f"Infer needs a model, which is a function, but got {describe(model)}",
            "Pass the function itself, without calling it: Infer({method: ...}, model).",
        )
    run, method = current(), _LOADED.get(name) or _load(name)
    if run.work > run.next_review:
        run.review()
    if name in EXACT:
        return remembered(run, model, given, method)

    if run.kernel and not run.depth and name in WITH_KERNEL and type(given or {}) is dict:
        given = import_module(f"{__package__}.refit").refitted(run, run.kernel, model, given or {})
    if run.chains > 1 or (type(given) is dict and ("chains" in given or "init" in given)):
        chains = import_module(f"{__package__}.chains")
        if chains.applies(run, name, given):
            return chains.infer(run, name, model, given)
        given = {option: value for option, value in (given or {}).items() if option != "chains"}
    run.effect("a sampling Infer", True)
    return method.perform(run, model, given)
