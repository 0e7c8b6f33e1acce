"""Texts and lists are made from those that have died, and small dictionaries are their own
iterators."""

from itertools import product

import pytest
from twins import Text, check, new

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
