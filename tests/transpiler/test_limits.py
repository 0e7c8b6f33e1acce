"""Programs that are long, deep or wide."""

import pytest
from helpers import evaluate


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


def test_a_chain_of_500_conditionals():
    chain = "".join(f"x == {i} ? {i} : " for i in range(500))
    assert evaluate(f"map(x => {chain} -1, [499, 500])") == [499, -1]


def test_row_54_a_literal_of_3000_numbers():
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
def test_recursion_100000_deep(step):
    assert evaluate(f"var f = function(n) {{ n == 0 ? 0 : {step} }}; f(100000)") == 100000


def test_recursion_100000_deep_under_enumeration():
    program = """
        var f = function(n) { n == 0 ? (flip() ? 1 : 0) : 1 + f(n - 1) };
        Enumerate(function() { f(100000) }).support()"""
    assert sorted(evaluate(program, staging=False)) == [100000, 100001]
