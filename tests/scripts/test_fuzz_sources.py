from collections import Counter
from itertools import islice
from pathlib import Path
from runpy import run_path

import pytest

SCRIPT = run_path(str(Path(__file__).parents[2] / "scripts" / "fuzz_sources.py"))


@pytest.mark.parametrize("language", ["church", "webppl"])
def test_mutants_compile_or_give_a_located_error(language):
    programs = SCRIPT["PROGRAMS"][language]
    assert {SCRIPT["verdict"](text, language, "closed") for text in programs} == {"compiled"}
    verdicts = Counter(found for _, _, found in islice(SCRIPT["fuzz"](language, 1), 200))
    assert verdicts.keys() == {"compiled", "refused"}


def test_a_fault_is_noticed(monkeypatch):
    monkeypatch.setattr("pywebppl.transpiler.church.lowering.read", lambda text: [][0])
    assert SCRIPT["verdict"]("1", "church", "closed").startswith("IndexError")


@pytest.mark.parametrize("text", ["`t${}`", "`${1}${}`", "(a,)(1)", "x + async(a) => 1"])
def test_what_the_fuzzer_once_found_is_refused(text):
    assert SCRIPT["verdict"](text, "webppl", "closed") == "refused"
