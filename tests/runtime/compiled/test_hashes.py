"""Machine code finds a key where CPython has put it, for which their hashes must be the same."""

import ctypes
import struct
from random import Random

import pytest
from twins import Slots, compiled

UNSURE = -1


def any_key(random, depth=0):
    kinds = [
        lambda: random.randint(-300, 300),
        lambda: random.choice((-1, 1)) * 2 ** random.randrange(70) + random.randint(-2, 2),
        lambda: float(random.randint(-300, 300)),
        lambda: random.choice((-1, 1)) * 2.0 ** random.randint(-1074, 1023),
        lambda: struct.unpack("d", random.randbytes(8))[0],
        lambda: random.gauss(0, 1),
        lambda: "".join(random.choices("ab\0é\U0001d703", k=random.randrange(5))),
        lambda: f"name{random.randrange(300)}",
        lambda: random.randbytes(1),
        lambda: random.choice((None, True, False, -0.0, float("inf"), Slots, any_key, len)),
    ]
    if depth < 2 and random.random() < 0.3:
        return tuple(any_key(random, depth + 1) for _ in range(random.randrange(4)))
    return random.choice(kinds)()


def test_hashes_are_pythons(engine):
    of_object = ctypes.PYFUNCTYPE(ctypes.c_int64, ctypes.py_object)
    simple, of_tuple = [of_object(engine.support[name]) for name in ("simple_hash", "tuple_hash")]
    random, sure = Random(1), 0
    for key in [any_key(random) for _ in range(20_000)]:
        expected, found = hash(key), (of_tuple if type(key) is tuple else simple)(key)
        assert found in (expected, UNSURE), key
        sure += found != UNSURE
    assert sure > 12_000


LOOKING_UP = """
def f(table, keys):
    return [(key in table, table.get(key), key in table and table[key]) for key in keys], [
        table.get("name7"), table.get("name250")
    ]
"""


@pytest.mark.parametrize("train", [None, lambda f: f({"name7": 1, 2: 3}, [2, "a"])])
def test_lookups_agree_as_a_table_grows_and_loses_keys(engine, train):
    f = compiled(LOOKING_UP, train)
    for seed, size in enumerate([*range(12), 40, 90, 200, 300, 1000] * 2 + [50_000]):
        random = Random(seed)
        make = any_key if seed % 2 else lambda random: f"name{random.randrange(2 * size + 8)}"  # noqa: B023
        state = random.getstate()
        table = {make(random): [i] for i in range(size)}
        for key in list(table)[::3]:
            del table[key]
        random.setstate(state)  # so these are equal to its keys, but are other objects
        keys = [make(random) for _ in range(min(size, 2000) + 20)] + list(table)[-50:]
        expected = [(key in table, table.get(key), key in table and table[key]) for key in keys]
        assert f(table, keys) == (expected, [table.get("name7"), table.get("name250")])


def test_an_instances_table_shares_its_keys(engine):
    class Record:
        def __init__(self, name7):
            self.name250, self.name7 = 1, name7

    f, _, record = compiled(LOOKING_UP), Record(2), Record(3)
    del record.name250
    assert f(vars(record), ["name7", "name250"]) == (
        [(True, 3, 3), (False, None, False)],
        [3, None],
    )
