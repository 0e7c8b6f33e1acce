"""Code that is specialised for one case is right for others, and is made again if it must be."""

import gc
from _thread import interrupt_main
from contextvars import Context
from itertools import product
from pathlib import Path

import pytest
from twins import FLOATS, NEVER, ODD_NUMBERS, Mortal, check, compiled, defined

from pywebppl.runtime.compiled import reviews
from pywebppl.runtime.compiled.support.layout import Header
from pywebppl.runtime.run import ACTIVE

PARTS = ("\n" + Path(__file__).with_name("specialised.txt").read_text("utf-8")).split("\n## ")
SOURCES = dict(part.split("\n", 1) for part in PARTS[1:])
PAIRS = [*product(FLOATS + ODD_NUMBERS, repeat=2)]


@pytest.mark.parametrize("name", SOURCES)
@pytest.mark.parametrize("is_thorough", [False, True])
def test_it_does_the_same(engine, name, is_thorough):
    check(SOURCES[name], PAIRS, {"one case": PAIRS[:1], "floats": PAIRS[:4]}, is_thorough)


@pytest.mark.parametrize("name", SOURCES)
def test_it_does_the_same_with_the_ways_of_earlier_code(engine, name):
    check(SOURCES[name], PAIRS, {"one case": PAIRS[:1]}, earlier=PAIRS)


def test_an_error_is_caught_while_a_closure_is_not_yet_made(engine):
    """CPython looks for `__name__`, which a model lacks, and takes any error to be from that."""
    source = """
def f(a):
    later = lambda: a
    try:
        int(a, 2)
    except ValueError:
        return later()
"""
    f = compiled(source, lambda f: f("1"))
    del f.__globals__["__name__"]
    engine.interpreter.drain_pools()
    assert f("x") == "x"


def test_the_other_classes_of_the_process_do_not_matter(engine):
    """Those that SWIG makes have no module, and a metaclass may define `==`."""
    odd = type("Odd", (type,), {"__eq__": lambda *_: 1 / 0, "__hash__": type.__hash__})
    others = odd("Comparing", (), {}), eval("type('Homeless', (), {})", {})
    f = compiled("def f(x): return not x", lambda f: f(others[1]()))
    assert f(others[0]()) is False


def test_ctrl_c_is_answered_within_a_few_turns(engine):
    """Each may take 10 ms in C, as for an array of a million items."""
    source = "def f(call, turns):\n for turn in range(5000):\n  turns.append(call())"
    f = compiled(source, lambda f: f(int, []))
    for _ in range(3):
        with pytest.raises(KeyboardInterrupt):
            f(interrupt_main, turns := [])
        assert len(turns) <= 100


def is_left_to_the_machine(listing, call):
    listing[Header.work], next_look = 0, listing[Header.next_look]
    listing[Header.next_look] = NEVER
    call()
    listing[Header.next_look] = next_look
    return listing[Header.work] > 0


def test_code_that_keeps_leaving_is_specialised_again(engine, monkeypatch):
    monkeypatch.setattr(reviews, "MUCH_WORK", 0)  # so that no clock matters
    f = defined("def twice(x): return x + x\ndef f(x): return [twice(x)]")
    listing = engine.lower(f)
    assert [f(1.5) for _ in range(1000)] == [[3.0]] * 1000
    assert not is_left_to_the_machine(listing, lambda: f(1.5))
    assert is_left_to_the_machine(listing, lambda: f("a"))
    assert [f("a") for _ in range(5000)] == [["aa"]] * 5000
    assert not is_left_to_the_machine(listing, lambda: f("a"))
    assert f(1.5) == [3.0]


def test_a_function_that_calls_itself_does_not_wait_for_the_collector(engine):
    source = """
def f(x):
    def down(n): return x if n <= 0 else down(n - 1)
    return down(3) is x
"""
    f, alive = compiled(source, lambda f: f(1.5)), Mortal.alive
    gc.disable()
    try:
        is_given_back = f(Mortal())
        assert is_given_back and Mortal.alive == alive
    finally:
        gc.enable()


def test_the_present_run_is_that_of_the_context(engine):
    f = compiled(
        "from pywebppl.runtime.run import current\ndef f(): return current()",
        lambda f: within("trained", f),
    )
    assert within("outer", lambda: [f(), within("inner", f), f(), ACTIVE.set("new") and f()]) == [
        *("outer", "inner", "outer", "new")
    ]
    with pytest.raises(LookupError):
        Context().run(f)


def within(run, action):
    return Context().run(lambda: ACTIVE.set(run) and action())
