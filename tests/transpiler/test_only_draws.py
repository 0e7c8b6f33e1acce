"""Which functions make choices but have no evidence, so that a particle need not pause in them."""

from inspect import unwrap
from types import CodeType, FunctionType

import pytest

from pywebppl.runtime import registry
from pywebppl.session import Session
from pywebppl.transpiler.source import Source

ONLY_DRAWING = [
    "var f = () => gaussian(0, 1)",
    "var f = () => flip() ? 0 : 1 + f()",
    "var g = () => flip() && f(); var f = () => flip() || g()",
    "var f = mem(() => flip())",
    "var g = mem(x => flip(x)); var f = () => map(g, [0.1, 0.2])",
    "var f = () => repeat(3, () => flip())",
]
OTHERS = [
    "var f = () => factor(flip() ? 0 : -1)",
    "var f = () => condition(flip())",
    "var f = () => observe(Bernoulli({p: 0.5}), flip())",
    "var f = () => sampleWithFactor(Bernoulli({p: 0.5}), x => 0)",
    "var h = x => condition(x); var g = x => h(x); var f = () => g(flip())",
    "var g = () => flip() ? factor(-1) : f(); var f = () => flip() || g()",
    "var g = mem(x => condition(x)); var f = () => g(flip())",
    "var g = x => condition(x); var f = () => map(g, [flip()])",
    "var f = () => map(x => condition(x), [flip()])",
    "var f = given => given.method(flip())",
    "var f = flip() ? () => flip() : () => condition(flip())",
    "var f = given => given(flip())",
    "var f = given => map(given, [flip()])",
    "var f = () => map(factor, [gaussian(0, 1)])",
]


@pytest.mark.parametrize("definitions", ONLY_DRAWING + OTHERS)
def test_a_call_is_unpaused_only_if_no_evidence_can_be_reached(definitions):
    program = f"""{definitions}
    var sure = x => condition(x);
    Infer({{method: 'SMC'}}, function() {{ f(sure); f({{method: sure}}); return flip() }})"""
    python, *_ = Session().listing(Source(program, "model.wppl"))
    assert ("unpaused(f)" in python) == (definitions in ONLY_DRAWING)


def names_in(code):
    inner = [names_in(constant) for constant in code.co_consts if type(constant) is CodeType]
    return set(code.co_names).union(*inner)


def test_the_functions_of_webppl_that_name_a_factor_declare_that_they_weigh():
    library = {name: registry.lookup(name) for name in registry.all_names() if name[0] != "$"}
    functions = {name: f for name, f in library.items() if type(unwrap(f)) is FunctionType}
    naming = {
        name
        for name, function in functions.items()
        if names_in(unwrap(function).__code__) & {"factor", "condition", "observe"}
    }
    assert naming >= {"factor", "condition", "observe", "sampleWithFactor"}
    assert naming == {name for name in functions if registry.traits_of(name).weighs}
