"""When two values count as the same in a support, `cache` or `mem`."""

from math import nan

import pytest

import pywebppl
from pywebppl.runtime.values.keys import key, upgraded
from pywebppl.runtime.values.types import NULL

LONG = [float(i) for i in range(500)]
DIFFERENT = [
    [], {}, [[]], [{}], [None], [NULL], [nan], [0.0], [False], [1.0], [True], ["1"], ["true"],
    ["a", 1.0], {"a": 1.0}, {"a": NULL}, {"a": [1.0]}, [["a"], 1.0], ["ab"], ["a", "b"], ["\ud800"],
    [LONG], [LONG[:-1]], {"a": LONG}, ["a", LONG], [len], [max], {"a": len}, ["a", len],
]  # fmt: skip


def test_different_values_have_different_keys():
    assert len(set(map(key, DIFFERENT))) == len(DIFFERENT)


@pytest.mark.parametrize(
    "a, b",
    [
        ([0.0], [-0.0]),
        ([nan], [-nan]),
        ({"a": 1.0, "b": 2.0}, {"b": 2.0, "a": 1.0, "c": None}),
        (["ab"] * 2, ["ab", "".join("ab")]),
        ([LONG, LONG], [LONG, LONG[:]]),
        ({"a": len, "b": -0.0}, {"b": 0.0, "a": len}),
    ],
)
def test_equal_values_have_one_key(a, b):
    assert key(a) == key(b)


def test_a_key_of_the_first_release_is_brought_up_to_date():
    old = (b"true", frozenset({("a", (1.0, NULL)), ("b", ())}), None, (b".", ("x",), b"NaN"))
    dotted = b".", key(["x"]), key(nan)
    assert upgraded(old) == key([True, {"a": [1.0, NULL], "b": []}, None, dotted])
    assert [upgraded(key(value)) for value in DIFFERENT] == list(map(key, DIFFERENT))


def test_a_full_cache_drops_the_entry_that_was_used_longest_ago(capsys):
    calls = [1, 2, 3, 1, 4, 3, 2, 1, 3, 4, 4, 2, 3, 1]
    pywebppl.run(f"var f = cache(x => {{ display(x); return x }}, 3); map(f, {calls})")
    assert capsys.readouterr().out.split() == list("123421421")


@pytest.mark.parametrize("remember", ["mem", "cache"])
@pytest.mark.parametrize(
    "change, total", [("xs.push([4])", 7), ("xs[0].push(4)", 7), ("xs.pop()", 1)]
)
def test_an_array_that_changes_between_two_calls_is_another_argument(remember, change, total):
    program = f"""var f = {remember}(xs => sum(_.flatten(xs))), xs = [[1], [2]];
    var before = f(xs); {change}; [before, f(xs), f([[1], [2]])]"""
    assert pywebppl.run(program) == [3, total, 3]


@pytest.mark.parametrize("remember", ["mem", "cache"])
def test_an_array_that_another_execution_has_changed_has_its_own_key_again(remember):
    program = f"""var f = {remember}(xs => sum(xs));
    expectation(Infer({{method: 'enumerate'}}, function() {{
      var xs = [1], a = flip(0.25);
      if (a) {{ xs.push(10) }}
      if (flip()) {{ xs.push(100) }}
      return f(xs)
    }}))"""
    assert pywebppl.run(program) == pytest.approx(1 + 2.5 + 50)
