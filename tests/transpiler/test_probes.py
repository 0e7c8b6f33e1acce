"""Small programs aimed at where Python and JavaScript differ, with what WebPPL 0.9.15 printed."""

import json
import re
from pathlib import Path

import pytest

from pywebppl.cli import run

PROBES = json.loads(Path(__file__).with_name("language.json").read_text(encoding="utf-8"))
NUMBER = re.compile(r"(?<![\w.])(-?\d+(?:\.\d+)?(?:e[+-]?\d+)?)")


@pytest.mark.parametrize("probe", PROBES, ids=lambda probe: probe["id"])
def test_probe(probe, tmp_path, capsys):
    path = tmp_path / "model.wppl"
    path.write_text(probe["program"], encoding="utf-8")
    status = run(["run", str(path), "--random-seed", "1"])
    out, err = capsys.readouterr()
    if probe.get("fails"):
        assert status
        assert [word for word in probe["mentions"] if word.lower() not in err.lower()] == []
        return
    assert not status, err
    got, wanted = NUMBER.split(out), NUMBER.split(probe["stdout"])
    assert got[::2] == wanted[::2]
    for a, b in zip(got[1::2], wanted[1::2], strict=True):
        # Rounding may differ, but one value has one spelling.
        assert a == b or (float(a) != float(b) and float(a) == pytest.approx(float(b), rel=1e-12))
