"""Models too rare for the grammar to come by: each line of `pitfalls.txt` is a model's body.

Staging may decline any of them, but must not answer differently from the general path.
"""

from contextlib import nullcontext, suppress
from pathlib import Path

import pytest
from generated.ways import Declined, cramped, difference, general, staged

BODIES = Path(__file__).with_name("pitfalls.txt").read_text("utf-8").splitlines()


@pytest.mark.parametrize("limits", [nullcontext, cramped])
def test_staging_agrees_or_declines(limits):
    found = {}
    with limits():
        for body in BODIES:
            program = f"var model = function() {{ {body} }};"
            with suppress(Declined):
                found[body] = difference(general(program), staged(program))
    assert {body: how for body, how in found.items() if how} == {}
    assert len(found) >= len(BODIES) / 2
