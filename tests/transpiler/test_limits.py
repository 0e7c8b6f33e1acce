"""Programs that are long, deep or wide."""

import itertools
import sys
from types import CodeType

import pytest
from helpers import Outcome, evaluate, forced

from pywebppl.session import Session
from pywebppl.transpiler.source import Source


def test_300_consecutive_choices():
    choices = "".join(f"var x{i} = x{i - 1} + (flip(1) ? 1 : 0);" for i in range(1, 301))
    program = f"Enumerate(function() {{ var x0 = flip() ? 0 : 1; {choices} x300 }}).support()"
    assert sorted(evaluate(program, staging=False)) == [300, 301]


def test_300_choices_in_one_expression():
    items = ", ".join(["flip(1)"] * 300)
    assert evaluate(f"Enumerate(function() {{ sum([{items}]) }}).support()", staging=False) == [300]


@pytest.mark.parametrize("keyword", ["", "else"])
def test_300_early_returns(keyword):
    tests = "".join(f"if (x == {i}) {{ return flip(1) + {i} }} {keyword} " for i in range(300))
    program = f"var f = function(x) {{ {tests} -1 }}; [f(299), Enumerate(() => f(250)).support()]"
    assert evaluate(program) == [300, [251]]


def test_300_conditions_that_may_return():
    tests = "".join(f"if (flip(1)) {{ if (x == {i}) return {i} }};" for i in range(300))
    program = f"var f = function(x) {{ {tests} -1 }}; [f(299), Enumerate(() => f(250)).support()]"
    assert evaluate(program) == [299, [250]]


def test_a_sum_of_2000_terms():
    assert evaluate("var f = x => " + " + ".join(["x"] * 2000) + "; map(f, [1])") == [2000]


@pytest.mark.parametrize("path", ["general", "staged"])
def test_a_long_sum_of_choices_is_taken_in_order(path):
    terms = " + ".join(["x"] * 600 + ["(flip(1) ? 'a' : 'b')"] + ["x"] * 600)
    model = f"function() {{ var x = flip() ? 1 : 2; {terms} }}"
    program = f"Infer({{method: 'forward', samples: 100}}, {model}).support()"
    wanted = ["1200a" + "2" * 600, "600a" + "1" * 600]
    with forced(path):
        outcome = Outcome(program, explain=True)
    assert sorted(outcome.value) == wanted
    assert outcome.path_taken == path


def test_a_chain_of_500_conditionals():
    chain = "".join(f"x == {i} ? {i} : " for i in range(500))
    assert evaluate(f"map(x => {chain} -1, [499, 500])") == [499, -1]


def test_a_literal_may_have_3000_numbers():
    assert evaluate(f"sum({list(range(3000))})") == 2999 * 1500


@pytest.mark.parametrize(
    "step",
    [
        "1 + f(n - 1)",
        "1 + map(f, [n - 1])[0]",
        "1 + apply(f, [n - 1])",
        "1 + ({f: f}).f(n - 1)",
    ],
)
def test_recursion_goes_very_deep(step):
    depth = 30_000 if sys.platform == "win32" and sys.version_info < (3, 12) else 100_000
    assert evaluate(f"var f = function(n) {{ n == 0 ? 0 : {step} }}; f({depth})") == depth


def test_recursion_100000_deep_under_enumeration():
    program = """
        var f = function(n) { n == 0 ? (flip() ? 1 : 0) : 1 + f(n - 1) };
        Enumerate(function() { f(100000) }).support()"""
    assert sorted(evaluate(program, staging=False)) == [100000, 100001]


def test_late_choices_see_the_variables_of_early_ones():
    lines = "".join(f"var x{i} = flip(1) ? {i} : 0;" for i in range(100))
    total = " + ".join(f"x{i}" for i in range(100))
    program = f"Enumerate(function() {{ var a = flip(); {lines} {total} + a }}).support()"
    assert sorted(evaluate(program, staging=False)) == [4950, 4951]


def test_a_function_sees_a_variable_that_is_declared_many_choices_later():
    choices = "".join(f"var x{i} = flip(1);" for i in range(25))
    block = f"var g = function() {{ z }}; {choices} var z = uniformDraw([7, 8]); return g()"
    program = f"Enumerate(function() {{ if (flip()) {{ {block} }} else {{ 0 }} }}).support()"
    assert evaluate(program, staging=False) == [0, 7, 8]


def test_a_long_chain_of_branches_is_staged_with_its_variables():
    tests = "".join(
        f"var y{i} = x + {i}; " * (i % 45 == 0) + f"if (x == {i}) return y{i - i % 45}; "
        for i in range(60)
    )
    model = f"function() {{ var x = randomInteger(60); {tests} }}"
    mean = evaluate(f"expectation(Infer({{method: 'forward', samples: 50000}}, {model}))")
    assert mean == pytest.approx(29.5 + 45 * 15 / 60, abs=0.7)


GROWING = {
    "later functions": "var f{i} = function(y) {{ return f{next}(y) + flip() }};",
    "earlier functions": "var f{next} = function(y) {{ return f{i}(y) + 1 }};",
    "changed arrays": "var x{i} = [1, 2]; x{i}.reverse();",
    "one name": "var x = flip();",
    "choices": "var x{i} = flip();",
    "early returns": "if (c == {i}) return flip();",
}


def calls_to_compile(line, count):
    """How many calls Python makes to compile a function of that many lines, in every style."""
    lines = "".join(line.format(i=i, next=i + 1) for i in range(count))
    session, calls = Session(), itertools.count()

    def compile_all():
        sys.setprofile(lambda *_: next(calls))
        try:
            unit = session.compiler.compile(Source(f"(c => {{ {lines} flip() }})", "long"))
            code = unit.code
            while code.co_varnames[:1] != ("c",):
                code = next(c for c in code.co_consts if type(c) is CodeType)
            assert session.compiler.version(code, "cps")
            assert session.compiler.version(code, "staged")
        finally:
            sys.setprofile(None)

    session.call(compile_all)
    return next(calls)


@pytest.mark.parametrize("line", GROWING.values(), ids=GROWING)
def test_the_work_of_compiling_is_linear_in_the_lines(line):
    calls_to_compile(line, 1)  # loads the library
    few, more, most = [calls_to_compile(line, count) for count in (40, 80, 160)]
    assert most - more < 2.1 * (more - few)
