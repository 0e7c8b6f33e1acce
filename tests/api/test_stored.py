"""Pickled distributions, new and old. `stored/record.py` made the archives of old ones."""

import json
import pickle
import zipfile
from pathlib import Path
from runpy import run_path

import pytest

from pywebppl import WebPPLError, run, stored

FOLDER = Path(__file__).with_name("stored")
RECORDER = run_path(str(FOLDER / "record.py"))
CASES, made, answer = RECORDER["CASES"], RECORDER["made"], RECORDER["answer"]
OLD = [
    pytest.param(path, id=f"{archive.stem}-{path.stem}")
    for archive in sorted(FOLDER.glob("*.zip"))
    for path in zipfile.Path(archive).iterdir()
    if path.suffix == ".pickle"
]


def copied(dist):
    return pickle.loads(pickle.dumps(dist))


def parsed(answered):
    chains, text = answered
    return chains, json.loads(text, parse_float=lambda number: f"{float(number):.12g}")


@pytest.mark.parametrize("path", OLD)
def test_an_old_pickle_opens_whole_and_can_be_stored_again(path):
    dist = pickle.loads(path.read_bytes())
    expected = parsed(json.loads((path.parent / f"{path.stem}.json").read_bytes()))
    assert parsed(answer(dist, CASES[path.stem])) == expected
    assert parsed(answer(copied(dist), CASES[path.stem])) == expected


@pytest.mark.parametrize("name", CASES)
def test_a_copy_answers_and_draws_as_the_original(name):
    dist = made(CASES[name])
    copy = copied(dist)
    assert answer(copy, CASES[name]) == answer(dist, CASES[name])
    assert repr(copy.sample(3)) == repr(dist.sample(3)) or "function" in repr(dist.sample())


@pytest.mark.parametrize("name", ["enumerated", "mcmc-staged", "chains", "hmc", "smc"])
def test_no_attribute_of_a_result_is_left_out(name):
    """A new one goes into `stored.records.DETAILS`."""
    dist = made(CASES[name])
    copy = copied(dist)._value
    assert copy.extras == dist._value.extras
    for attribute, value in dist._value.__reduce_ex__(2)[2][1].items():  # its slots
        if attribute == "fit" and value:
            assert [c.fields() for c in copy.fit.chains] == [c.fields() for c in value.chains]
        elif not attribute.startswith("_") and attribute not in ("views", "total"):
            assert repr(getattr(copy, attribute)) == repr(value), attribute


@pytest.mark.parametrize("name", sorted(CASES.keys() - {"lodash-closures", "bound-method"}))
def test_a_pickle_names_nothing_of_the_runtime(name):
    restore, (state,) = made(CASES[name]).__reduce__()
    assert restore is stored.restore
    assert b"pywebppl.runtime" not in state["value"] and b"marshal" not in state["value"]


def test_a_later_format_is_refused_by_its_version():
    _, (state,) = run("Bernoulli({p: 0.5})").__reduce__()
    with pytest.raises(WebPPLError, match="stored by pywebppl 9.0"):
        stored.restore({**state, "format": stored.FORMAT + 1, "version": "9.0"})


def test_a_function_that_the_library_has_lost_is_refused_by_name():
    _, (state,) = run("Delta({v: _.constant(1)})").__reduce__()
    with pytest.raises(WebPPLError, match="holds the function .*constanz"):
        stored.restore({**state, "value": state["value"].replace(b"constant.", b"constanz.")})


def test_a_python_function_cannot_be_stored():
    with pytest.raises(TypeError, match="calls a Python function"):
        pickle.dumps(run("Delta({v: x => f(x)})", {"f": abs}))


def test_opening_a_function_does_not_run_its_program(capsys):
    dist = run("console.log('ran'); var f = function(x) {\n x.a.b }; Delta({v: f})")
    function = copied(dist).support()[0]
    assert capsys.readouterr().out == "ran\n"
    with pytest.raises(WebPPLError, match=r"<model>:2(.|\n)*x\.a\.b"):
        function({})
