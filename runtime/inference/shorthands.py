"""Shorthands for inference, and the calls that run a model without `Infer`."""

from importlib import import_module
from typing import Any

from pywebppl.runtime.calls import expect_function
from pywebppl.runtime.distributions.base import expect_distribution
from pywebppl.runtime.errors import WebPPLError
from pywebppl.runtime.general.query import result_of
from pywebppl.runtime.inference.infer import Method, infer, method_module
from pywebppl.runtime.registry import define, native
from pywebppl.runtime.run import Run, current
from pywebppl.runtime.values.convert import to_string
from pywebppl.runtime.values.inspect import describe
from pywebppl.runtime.values.members import get
from pywebppl.runtime.values.types import Value


def _machinery(name: str) -> Any:
    return import_module(f"pywebppl.runtime.inference.{name}")


@native("MH")
def mh(model: Value = None, samples: Value = None, burn: Value = None, *_: Value) -> Value:
    """MCMC with the given `samples` and `burn`."""
    return infer("MCMC", model, {"samples": samples, "burn": burn})


@native("ParticleFilter")
def particle_filter(model: Value = None, particles: Value = None, *_: Value) -> Value:
    """SMC with that many particles."""
    return infer("SMC", model, {"particles": particles})


@native("ParticleFilterRejuv")
def particle_filter_rejuv(
    model: Value = None, particles: Value = None, steps: Value = None, *_: Value
) -> Value:
    """SMC with that many particles and rejuvenation steps."""
    return infer("SMC", model, {"particles": particles, "rejuvSteps": steps})


@native("SampleGuide")
def sample_guide(model: Value = None, options: Value = None, *_: Value) -> Value:
    """`Infer` with the method forward and `guide: true`."""
    guided = {**(options or {}), "guide": True} if type(options) is dict or not options else options
    return infer("forward", model, guided)


@native("AIS", returns="number")
def ais(model: Value = None, options: Value = None, *_: Value) -> Value:
    """An estimate of the logarithm of a model's evidence, by annealed importance sampling."""
    return infer("AIS", model, options).extras["normalizationConstant"]


@native("logEvidence")
def log_evidence(dist: Value = None, *_: Value) -> Value:
    """The logarithm of the evidence of an inference's model, as `{estimate, standardError}`."""
    checked = expect_distribution(dist, "logEvidence")
    found = _machinery("results.evidence").log_evidence(current(), checked)
    return {"estimate": found.estimate, "standardError": found.standard_error}


@native("Optimize")
def optimize(first: Value = None, second: Value = None, *_: Value) -> None:
    """Fits the parameters of a model's guides: `Optimize({model, ...options})`."""
    given, model = (second, first) if callable(first) else (first, second)
    if type(given) is dict:
        given = given.copy()
        named = given.pop("model", None)
        model = named if model is None else model
    if not callable(model):
        raise WebPPLError(f"Optimize needs a model, which is a function, but got {describe(model)}")
    run, training = current(), _machinery("variational.training")
    run.effect("Optimize")
    Method("Optimize", training.OPTIONS, training.train).perform(run, model, given)


def _once(name: str, model: Value, guided: bool) -> Value:
    def execute(run: Run, *_: Value) -> Value:
        value = method_module("forward").general_sampler(run, model, guided).execute()
        return result_of(value)

    expect_function(model, name)
    current().effect(name)
    return current().apart(execute)


@native("forward")
def forward(model: Value = None, *_: Value) -> Value:
    """The value of one execution of a model, with its factors ignored."""
    return _once("forward", model, False)


@native("forwardGuide")
def forward_guide(model: Value = None, *_: Value) -> Value:
    """The value of one execution of a model, with each choice drawn from its guide."""
    return _once("forwardGuide", model, True)


@native("dreamSample")
def dream_sample(model: Value = None, *_: Value) -> Value:
    """`{data}`: rows for a model's `mapData`, made up as the estimator dream makes them."""

    def execute(run: Run, *_: Value) -> Value:
        dream = _machinery("variational.dream").Dream(run, expect_function(model, "dreamSample"))
        dream.execute()
        return {"data": dream.data}

    current().effect("dreamSample")
    return current().apart(execute)


def _print_acceptance(end: Value = None, *_: Value) -> None:
    """Prints the share of a chain's proposals that were accepted."""
    if info := end and get(end, "info"):
        current().print(f"Acceptance ratio: {to_string(info['accepted'] / info['total'])}")


define("MCMC_Callbacks.finalAccept", {"finish": _print_acceptance})
