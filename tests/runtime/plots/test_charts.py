import math
import random
import re

import pytest
from helpers import evaluate
from scipy import stats

from pywebppl.runtime.errors import WebPPLError
from pywebppl.runtime.plots import charts
from pywebppl.runtime.plots import plot as kinds


def samples(fields, count=300):
    """Objects with a categorical field for each c, an integer for each i and a real for each r."""
    rng = random.Random(1)
    make = {"c": lambda: rng.choice("ab"), "i": lambda: float(rng.randrange(3)), "r": rng.random}
    return [{f"f{i}": make[kind]() for i, kind in enumerate(fields)} for _ in range(count)]


def area(series):
    return sum(series.ys) * (series.xs[1] - series.xs[0])


@pytest.mark.parametrize(
    ("fields", "kind", "panels"),
    [
        ("c", kinds.Bars, 0),
        ("i", kinds.Bars, 0),
        ("r", kinds.Densities, 0),
        ("cc", kinds.Grid, 0),
        ("ii", kinds.Grid, 0),
        ("cr", kinds.Densities, 0),
        ("ri", kinds.Densities, 0),
        ("rr", kinds.Points, 0),
        ("ccc", kinds.Grid, 2),
        ("crc", kinds.Densities, 2),
        ("rrc", kinds.Points, 2),
        ("rri", kinds.Parallel, 0),
        ("cccc", kinds.Grid, 4),
        ("cccr", kinds.Densities, 4),
        ("crrr", kinds.Parallel, 2),
        ("ccrrr", kinds.Parallel, 4),
        ("cccccccc", kinds.Table, 0),
    ],
)
def test_the_picture_follows_the_types(fields, kind, panels):
    plot = charts.auto(samples(fields))
    parts = plot.plots if panels else [plot]
    assert [type(part) for part in parts] == [kind] * (panels or 1)


def test_ragged_values_become_a_table():
    plot = charts.auto([[1.0], [1.0, 2.0], [1.0], [1.0]])
    assert plot.rows == [["[1]", "0.75"], ["[1,2]", "0.25"]]


def test_bars_hold_the_exact_probabilities():
    plot = charts.auto(evaluate("Binomial({n: 10, p: 0.3})"))
    assert plot.labels == [str(k) for k in range(11)]
    assert plot.groups[""] == pytest.approx(stats.binom.pmf(range(11), 10, 0.3))


def test_an_unbounded_count_is_drawn_from_its_formula():
    plot = charts.auto(evaluate("Poisson({mu: 20})"))
    expected = stats.poisson.pmf(list(map(int, plot.labels)), 20)
    assert plot.groups[""] == pytest.approx(expected) and sum(expected) > 0.998


def test_a_continuous_distribution_is_drawn_from_its_formula():
    (curve,) = charts.auto(evaluate("Beta({a: 2, b: 5})")).series
    assert curve.ys == pytest.approx(stats.beta.pdf(curve.xs, 2, 5))


def test_values_that_only_look_alike_keep_their_own_bars():
    plot = charts.auto([1.0, "1", True, "true", True, None])
    found = dict(zip(plot.labels, plot.groups[""], strict=True))
    sixth = 1 / 6
    expected = {"1": sixth, '"1"': sixth, "true": 2 * sixth, '"true"': sixth, "undefined": sixth}
    assert found == pytest.approx(expected)
    assert len(set(charts.hist([0.3, 0.1 + 0.2] * 5).labels)) == 2


def test_a_density_estimate_of_many_samples_is_close():
    rng = random.Random(2)
    (curve,) = charts.density([rng.gauss(3, 2) for _ in range(100_000)]).series
    assert curve.ys == pytest.approx(stats.norm.pdf(curve.xs, 3, 2), abs=0.008)
    assert area(curve) == pytest.approx(1)


def test_a_density_does_not_sag_at_a_bound():
    rng = random.Random(3)
    (curve,) = charts.density([rng.random() for _ in range(20_000)], {"bounds": [0.0, 1.0]}).series
    assert curve.ys == pytest.approx([1.0] * len(curve.ys), abs=0.12)


def test_a_density_weighs_values_by_probability():
    dist = evaluate("Categorical({vs: [0.5, 10.5], ps: [9, 1]})")
    (curve,) = charts.density(dist).series
    below = sum(y for x, y in zip(curve.xs, curve.ys, strict=True) if x < 5.5)
    assert below / sum(curve.ys) == pytest.approx(0.9, abs=0.03)


def test_each_groups_curve_has_its_probability_as_area():
    values = [{"x": i / 7, "g": "a" if i % 4 else "b"} for i in range(400)]
    curves = charts.auto(values).series
    assert {s.name: area(s) for s in curves} == pytest.approx({"a": 0.75, "b": 0.25})


def test_text_in_place_of_options_is_a_title():
    assert charts.hist([True], "coin").title == "coin"


def test_histogram_bins():
    plot = charts.hist([0.0, 0.1, 0.3, 0.35, 0.5], {"numBins": 5.0})
    assert plot.edges == pytest.approx([0, 0.1, 0.2, 0.3, 0.4, 0.5])
    assert plot.heights == pytest.approx([0.2, 0.2, 0, 0.4, 0.2])


def test_bins_hold_equally_many_whole_numbers():
    heights = charts.auto([float(i) for i in range(72)]).heights
    assert heights == pytest.approx([1 / 24] * 24)


def test_heat_map_is_a_density_with_x_across():
    rng = random.Random(4)
    plot = charts.heat_map([[rng.gauss(0, 1), rng.expovariate(1)] for _ in range(5000)])
    (x0, x1), (y0, y1) = plot.x_range, plot.y_range
    rows = [sum(row) * (x1 - x0) * (y1 - y0) / 40**2 for row in plot.cells]
    assert sum(rows) == pytest.approx(1, abs=0.001)
    assert sum(rows[:10]) == pytest.approx(1 - math.exp(-(y0 + (y1 - y0) / 4)), abs=0.02)


def test_marginals_and_grid_of_a_joint_distribution():
    dist = evaluate("Infer(function() { return {a: flip(0.25), b: flip(0.1)} })")
    a, b = charts.marginals(dist).plots
    assert a.groups[""] + b.groups[""] == pytest.approx([0.75, 0.25, 0.9, 0.1])
    assert sum(charts.auto(dist).cells, []) == pytest.approx([0.675, 0.075, 0.225, 0.025])


def test_tensors():
    assert charts.auto(evaluate("Matrix([[1, 2, 3], [4, 5, 6]])")).cells == [[1, 2, 3], [4, 5, 6]]
    assert charts.bar(["a", "b"], evaluate("Vector([3, 4])")).groups == {"": [3, 4]}
    plot = charts.auto(evaluate("Dirichlet({alpha: Vector([1, 1, 1])})"), {"samples": 50.0})
    assert list(map(sum, plot.rows)) == pytest.approx([1] * 50)


def test_table_options():
    values = [{"a": 1.0}] * 3 + [{"a": 2.0}]
    plot = charts.table(values, {"top": 1.0, "log": True})
    assert (plot.header, plot.rows) == (["a", "log probability"], [["1", "-0.287682"]])
    assert "0.25" in plot.note
    assert charts.table(values, {"destructure": False}).rows[1] == ['{"a":2}', "0.25"]


def test_records_are_grouped_and_lines_run_left_to_right():
    rows = [
        {"t": t, "v": v, "g": g} for t, v, g in [(2.0, 1.0, "p"), (1.0, "3", "p"), (1.0, 5.0, "q")]
    ]
    plot = charts.line(rows, {"groupBy": "g", "yLabel": "speed"})
    assert plot.series == [("p", [1, 2], [3, 1]), ("q", [1], [5])]
    assert (plot.x_label, plot.y_label, plot.group_label) == ("t", "speed", "g")
    assert charts.bar(rows, {"groupBy": "g"}).groups == {"p": [1, 3], "q": [None, 5]}


def test_a_repeated_label_keeps_both_bars():
    assert charts.bar(["a", "a"], [1.0, 2.0]).groups[""] == [1, 2]


def test_what_is_left_out_is_said():
    reals = [i / 7 for i in range(99)]
    assert "0.01" in charts.auto([*reals, math.inf]).note
    assert "0.01 lies outside" in charts.auto([*reals, 1e9]).note
    assert "1 of 2" in charts.line([1.0, 2.0], [1.0, math.nan]).note
    assert "y has 1" in charts.scatter([1.0, 2.0], [1.0]).note
    assert "50 rarer values, of probability 0.5" in charts.auto(list(map(str, range(100)))).note
    assert "5,000 of 6,000" in charts.auto(samples("rr", 6000)).note


@pytest.mark.parametrize(
    ("call", "message"),
    [
        ("viz(3)", "needs a distribution or an array of samples, but got 3"),
        ("viz([])", "but got []"),
        ("viz(flip)", "Pass the function to Infer"),
        ("viz([1], [2])", "object of options"),
        ("viz.hist([1.5], {numBins: 0})", "`numBins` must be a whole number"),
        ("viz.density([1.5], {bounds: [1, 0]})", "`bounds` must be [low, high]"),
        ("viz.density(['a'])", "needs numbers, but one of the values is"),
        ("viz.density([NaN])", "nothing to plot"),
        ("viz.heatMap([1, 2])", "at least two numbers"),
        ("viz.line(['a'], [1])", "needs numbers for x"),
        ("viz.bar([1, 2])", "needs two arrays"),
        ("viz.bar([{x: 1, y: 2, group: 1}], {groupBy: 'grup'})", "Did you mean `group`?"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(WebPPLError, match=re.escape(message)):
        evaluate(call)
