"""Code is compiled quickly at first, then thoroughly if that pays, and the runtime's is stored."""

import pytest
from twins import lowered

from pywebppl.runtime.compiled import backlog, versions, watch
from pywebppl.runtime.compiled.outlines import outline
from pywebppl.runtime.compiled.specialising.function import specialise

SOURCE = "def f(x): return [x + 1.0] if x > 0.0 else None"


class Tiers:
    """A backlog of its own, with one function in it, on a clock that stands still."""

    def __init__(self, engine, monkeypatch):
        self.engine, self.asked, compile = engine, [], engine.toolchain.compile
        monkeypatch.setattr(backlog, "perf_counter", lambda: 0.0)
        monkeypatch.setattr(watch, "age", lambda: 10.0)
        self.backlog = backlog.Backlog(engine.toolchain)
        self.backlog.object_file = lambda *args: self.asked.append(args[1]) or compile(*args)
        self.f, [self.listing] = lowered(SOURCE)
        self.f(1.0)
        self.backlog.add(self.listing, specialise(engine, self.listing))

    def step(self):
        """Whether it has compiled thoroughly, quickly, or not at all."""
        self.asked.clear()
        was_any = self.backlog.do_one(self.engine.link)
        assert was_any == bool(self.asked)
        assert self.listing.entry and (self.f(2.0), self.f(-2.0)) == ([3.0], None)
        return ["thorough" if is_thorough else "quick" for is_thorough in self.asked]

    def stored(self):
        return versions.stored(self.engine.store, self.engine, self.listing)


@pytest.fixture
def tiers(engine, monkeypatch):
    return Tiers(engine, monkeypatch)


def test_a_function_of_the_runtime_ends_up_in_the_store(tiers):
    assert tiers.step() == ["quick"] and not tiers.stored()
    assert tiers.step() == ["thorough"] and len(tiers.stored()) == 1
    assert tiers.step() == []


def test_a_models_function_must_be_much_used_and_is_never_stored(tiers, monkeypatch):
    monkeypatch.setattr(watch, "age", lambda: 0.01)
    tiers.listing.is_model = True
    assert [tiers.step(), tiers.step()] == [["quick"], []]
    for _ in range(300_000):
        tiers.f(1.0)
    monkeypatch.setattr(watch, "age", lambda: 10.0)
    assert [tiers.step(), tiers.step()] == [["thorough"], []]
    assert not tiers.stored()


def test_code_that_has_been_replaced_is_not_improved(tiers):
    assert tiers.step() == ["quick"]
    tiers.backlog.add(tiers.listing, specialise(tiers.engine, tiers.listing))
    assert [tiers.step() for _ in range(3)] == [["quick"], ["thorough"], []]


@pytest.mark.parametrize(
    "lacking_now, offered, wanted",
    [
        (0, [], None),
        (0, [(1, 0)], None),
        (0, [(1, 0), (0, 30)], (0, 30)),
        (3, [(3, 0), (4, 0)], None),
        (3, [(3, 0), (2, 50)], (2, 50)),
        (3, [(2, 0), (1, 5), (1, 2)], (1, 2)),
    ],
)
def test_a_wider_version_lacks_fewer_cases_or_none(engine, lacking_now, offered, wanted):
    f, [listing] = lowered(SOURCE)
    f(1.0)
    cases = outline(listing)
    for _ in range(lacking_now):
        cases &= cases - 1
    listing.outlines = {listing: cases}
    found = versions.wider([versions.Version(None, b"", *x) for x in offered], listing)
    assert (found and (found.lacking, found.spare)) == wanted
