"""The programs of `programs.txt` show the same, errors too, whether they are compiled or not."""

import re
from functools import cache
from pathlib import Path

import pytest
from both_ways import COMPILED, INTERPRETED, SPECIALISED, STORED, Program, seen


def read_programs():
    text = "\n" + Path(__file__).with_name("programs.txt").read_text("utf-8")
    for name, body in [part.split("\n", 1) for part in text.split("\n## ")[1:]]:
        model, _, package = body.partition("//# package\n")
        yield name, Program(model, "church" if "Church" in name else "webppl", package)


PROGRAMS = dict(read_programs())


@cache
def all_seen(way):
    if way == STORED:
        all_seen(SPECIALISED)
    return dict(zip(PROGRAMS, seen(PROGRAMS.values(), way), strict=True))


@pytest.mark.parametrize("name", PROGRAMS)
@pytest.mark.parametrize("way", COMPILED)
def test_it_shows_the_same(supported, name, way):
    expected, found = all_seen(INTERPRETED)[name], all_seen(way)[name]
    assert found.shown == expected.shown
    assert found.compiled > expected.compiled == 0
    assert bool(re.search(r":\d+:\d+: error: ", found.shown)) == ("error" in name), found.shown
