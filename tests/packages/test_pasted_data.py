"""Long arrays of data in a long source are read as JSON, and mean what they would as code."""

import pytest

ROWS = ",\n".join(f'{{"n": {i}, "s": "\\u00e9]", "z": -0, "none": null}}' for i in range(600))
USE = "[data.length, data[599].n, data[0].s, 1 / data[1].z < 0, data[2].none === null]"


@pytest.mark.parametrize("last", ["1", "NaN", "undefined", "'x'", "1 + 1", "{a: 1}", "1,"])
def test_pasted_data_keeps_its_values(lab, last):
    declaration = f"var data = [{ROWS}, {last}]\nvar used = {USE}\n"
    run = lab(f"{declaration}data.push(1); exports.used = used")
    assert run("lab.used") == run(f"{declaration}used") == [601, 599, "é]", True, True]
