"""JavaScript's built-ins, lodash and printing, against output recorded from Node."""

import json
from pathlib import Path

import pytest
from helpers import Outcome

RECORDED = json.loads(Path(__file__).with_name("node_outputs.json").read_text(encoding="utf-8"))
CASES = [
    pytest.param(expression, printed, id=f"{group}-{i}")
    for group in ("javascript", "lodash", "printing")
    for i, (expression, printed) in enumerate(RECORDED[group])
]


@pytest.mark.parametrize(("expression", "printed"), CASES)
def test_prints_what_node_prints(expression, printed):
    assert Outcome(RECORDED["setup"] + expression).stdout == printed + "\n"
