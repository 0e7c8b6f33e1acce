"""Texts, lists and dictionaries are made from those that have died, and builtins on them are done
without CPython."""

from itertools import product
from math import inf, nan

import pytest
from twins import VALUES, Mortal, Text, check, new

TEXTS = """
import sys
def f(a, b):
    held, names = [], {}
    for i in range(20):
        hash(a[:i] + b), hash(b + a[i:]), sys.intern(b + a[:i])
        held.append(a[i:] + b)
        held.append(a[1:i])
        names[b + a[:i]] = i
    return held, names, [names.get("".join([b, a[:i]])) for i in range(20)]
"""
LISTS = """
def grown(items, count):
    made = []
    for i in range(count):
        made.append(items[i % len(items)])
    return made
def f(items, count):
    held = []
    for size in range(20):
        grown(items, 19 - size), items[:size] + items, tuple(grown(items, size))
        held.append(grown(items, size))
        held.append(tuple(held[-1][1:]))
        held.append(held[-2][:count] + items)
        held[size // 2 * 3].append([size])
    return held
"""
CHANGING = """
def f(table, turn, change):
    met = []
    for key in table:
        if len(met) == turn:
            change(table, key)
        met.append(key)
        note(key)
    return met, [table[key] for key in table]
"""
CHANGES = [
    lambda table, key: table.update({key: [0.5]}),
    lambda table, key: table.update(added=1),
    lambda table, key: table.update(dict.fromkeys(range(-40, 0))),
    lambda table, key: table.pop(key),
    lambda table, key: table.popitem(),
    lambda table, key: table.pop(table.setdefault("new", "new")),
    lambda table, key: table.clear(),
]


def test_a_text_that_is_still_held_does_not_change(engine):
    texts = ["abcdefghijklmnopqrs", "xy", "", "z", "abcdéf\U0001d703"]
    makers = [*[lambda text=text: new(text) for text in texts], lambda: Text("xy")]
    check(TEXTS, [*product(makers, makers[:-1])])


def test_a_list_that_is_still_held_does_not_change(engine):
    lists = [lambda n=n: [new(i + 0.5) for i in range(n)] for n in (1, 4, 9, 17)]
    check(LISTS, [*product(lists, [lambda: 0, lambda: 5])])


@pytest.mark.parametrize("key", [str, float])
def test_a_dictionary_changes_its_size_during_a_loop(engine, key):
    def table(size, gaps):
        made = {key(i): i for i in range(size + gaps)}
        for i in range(gaps):
            del made[key(i)]
        return made

    shapes = (0, 0), (1, 0), (5, 0), (5, 2), (256, 0), (257, 0)
    tables = [lambda shape=shape: table(*shape) for shape in shapes]
    changes = [lambda change=change: change for change in CHANGES]
    check(CHANGING, [*product(tables, [lambda: 0, lambda: 4], changes)])


DICTIONARIES = """
def filled(keys, count, value):
    table = {}
    for key in keys[:count]:
        table[key] = value
    return table
def f(keys, others, value):
    held = []
    for count in range(25):
        filled(others, count, value), filled(keys, 24 - count, [count])
        table = filled(keys, count, value)
        if count % 5 == 4:
            table.popitem() if count % 2 else table.pop(keys[0])
        twin = table.copy()
        twin[keys[count // 2]], twin[others[count]] = [count], count
        both = table | filled(others, count // 3, 0.5) | filled(keys, 2, "later")
        held.append((table, twin, both, [key in twin for key in keys], [twin[k] for k in twin]))
    return held
"""
KEYS = [
    lambda: [new(f"k{i}") for i in range(25)],
    lambda: [i / 4 - 2 for i in range(25)],
    lambda: [8 * i for i in range(25)],  # which collide
    lambda: [(i % 5, new(f"k{i // 5}")) for i in range(25)],
    lambda: [[new(f"k{i}"), i, float(i - 1), None, 2**70 + i][i % 5] for i in range(25)],
]


def test_a_dictionary_is_filled_copied_and_joined(engine):
    cases = [*product(KEYS, KEYS, [lambda: new(1.5), Mortal])]
    check(DICTIONARIES, cases, {"performed": [], "on strings": cases[:1], "specialised": cases})


def test_a_large_object_is_made_from_one_that_has_died(engine):
    sizes = 5, 6, 10, 11, 16, 6, 11
    objects = ["{" + ", ".join(f"'f{n}{i}': [a, {i}]" for i in range(n)) + "}" for n in sizes]
    source = f"def f(a): return [x for i in range(3) for x in [{', '.join(objects)}] if i % 2]"
    check(source, [[lambda: 1.5], [Mortal]])


def test_a_cycle_through_a_filled_dictionary_is_collected(engine):
    source = """
def f(key):
    for i in range(5):
        table, function = {1.5: 2.5}.copy(), lambda: 0
        table[key], function.own = table, [function, Mortal()]
        table["held"] = Mortal()
    return function.own[1]
"""
    check(source, [[lambda: "self"], [lambda: 1.5]])


LISTS_OF_NUMBERS = [
    lambda xs=xs: [new(x) for x in xs]
    for xs in ([], [0.1] * 10, [1e100, 1.0, -1e100], [-0.0], [0.0, 2.5], [inf, 1.0], [inf, -inf])
]
ODD_LISTS = [lambda make=make: [0.0, make(), nan, make()] for make in VALUES]


@pytest.mark.parametrize(
    "expression",
    [
        "sum(a, 0.0), sum(a, -0.0)",
        "any(a), all(a), all(a[1:])",
        "list(a), a[:1] * 3, a[:1] * -1, a[:1] * 20",
        "list(map(type, a)), [*map(note, a), 1], list(map(lambda x, y: [x, y], a, a[1:]))",
        "[x for x in map(note, map(repr, a)) if note(x)], tuple(a) == tuple(a[::-1])",
        "list(map(max, a, note(a))), [x for x, _ in zip(a, note(a))]",
        "[isinstance(x, Own) for x in [*a, Own()]]",
    ],
)
def test_a_builtin_on_a_list(engine, expression):
    source = f"class Own: pass\ndef f(a): return {expression}"
    usual, odd = [[[make] for make in makers] for makers in (LISTS_OF_NUMBERS, ODD_LISTS + VALUES)]
    check(source, usual + odd, {"performed": [], "on numbers": usual, "specialised": usual + odd})


def test_a_list_is_added_to_in_place(engine):
    source = "def f(a, b):\n    c = a\n    a += b\n    a += a\n    return c is a, a"
    lists = [lambda n=n: [new(i + 0.5) for i in range(n)] for n in (0, 3, 4, 16, 17)]
    check(source, [*product(lists, lists + VALUES)])


def test_a_letter_is_in_a_text(engine):
    texts = [lambda text=text: new(text) for text in ("", "a", "z", "ab", "bca", "é", "aé", "\0")]
    check("def f(a, b): return a in b", [*product([*texts, lambda: Text("a"), lambda: 1], texts)])
