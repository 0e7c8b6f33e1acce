import pandas as pd
import pytest

from pywebppl import WebPPLError, sweep


def test_a_dict_of_lists_gives_every_combination(capsys):
    found = sweep("console.log(a); a * b + c", {"a": [1, 2], "b": [10, 20]}, {"c": 1})
    assert found.to_pandas().values.tolist() == [[1, 10, 11], [1, 20, 21], [2, 10, 21], [2, 20, 41]]
    assert capsys.readouterr().out.split() == ["1", "1", "2", "2"]


def test_subjects_and_a_file(tmp_path):
    (path := tmp_path / "model.wppl").write_text("({total: sum(_.map(rows, 'x')), id: -id})")
    frame = pd.DataFrame({"id": [1, 1, 2], "x": [1, 2, 4]})
    found = sweep(path, [{"id": i, "rows": rows} for i, rows in frame.groupby("id")])
    assert found.to_pandas()[["id", "total", "value.id"]].values.tolist() == [
        [1, 3, -1],
        [2, 4, -2],
    ]
    assert [value for _, value in sweep("id + x", frame)] == [2, 3, 6]


def test_each_point_has_its_own_seed():
    first, again = (sweep("gaussian(0, 1)", [{}] * 3, seed=1) for _ in range(2))
    assert first == again and len({value for _, value in first}) == 3


def test_distributions_take_a_row_for_each_value():
    table = sweep("Infer({method: 'enumerate'}, function() { flip(p) })", {"p": [0.1, 0.4]})
    assert table.to_pandas().query("value").prob.tolist() == pytest.approx([0.1, 0.4])


def test_warnings_and_errors_name_the_point(capsys):
    sweep("Infer({method: 'forward', colour: 1}, flip)", {"k": [3]})
    assert "(at k=3)" in capsys.readouterr().err
    with pytest.raises(WebPPLError, match="in the sweep at p=2"):
        sweep("flip(p)", {"p": [1, 2]})


@pytest.mark.parametrize("grid", [{"a": 1}, {"a": "text"}, [1, 2], 3])
def test_a_bad_grid(grid):
    with pytest.raises(WebPPLError, match="grid"):
        sweep("1", grid)
