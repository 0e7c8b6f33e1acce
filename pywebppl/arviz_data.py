"""A fit in the groups that ArviZ works on."""

from typing import Any

import numpy as np

from pywebppl.extras import need
from pywebppl.runtime.distributions.fit import Fit, Unavailable
from pywebppl.runtime.distributions.tables import SampleBasedMarginal
from pywebppl.runtime.inference.results.diagnostics import variables
from pywebppl.runtime.inference.results.pointwise import pointwise
from pywebppl.runtime.run import Run
from pywebppl.runtime.values.json import serialize
from pywebppl.runtime.values.types import Value

DRAWS = ("chain", "draw")
OBSERVED, OBSERVATION = "observed", "observation"

Variable = tuple[tuple[str, ...], Any]
"""The names of an array's axes, and the array."""

Group = dict[str, Variable]
"""A variable that is named as its own axis has that axis's coordinates."""


def _posterior(dist: SampleBasedMarginal) -> Group:
    arrays = variables(dist)
    axes = {name: [f"{name}_dim_{i}" for i in range(x.ndim - 2)] for name, x in arrays.items()}
    taken, group = {*DRAWS, *[axis for own in axes.values() for axis in own]}, {}
    for name, array in arrays.items():
        unused = name
        while unused in taken or (unused != name and unused in arrays):
            unused += "_"
        taken.add(unused)
        group[unused] = (*DRAWS, *axes[name]), array
    return group


def _sample_stats(dist: SampleBasedMarginal) -> Group:
    if not dist.scores:
        return {}
    group: Group = {"lp": (DRAWS, np.repeat(dist.scores, dist.counts).reshape(dist.chains, -1))}
    steps = [chain.statistics for chain in dist.fit.chains] if dist.fit else []
    if sum(map(len, steps)) == dist.size:
        for name in steps[0][0]:
            group[name] = DRAWS, np.array([[step[name] for step in chain] for chain in steps])
    return group


def _as_array(values: list[Value]) -> Any:
    """Numbers and booleans as numbers, and anything else as text."""
    if set(map(type, values)) <= {float, bool}:
        return np.array(values, float)
    return np.array([value if type(value) is str else serialize(value) for value in values])


def _observations(run: Run, fit: Fit) -> dict[str, Group]:
    try:
        found = pointwise(run, fit)
    except Unavailable as reason:
        run.warn(f"the fit has no `log_likelihood`, since {reason.message}. {reason.hint or ''}")
        return {}
    if found is None:
        return {}
    log_likelihood: Group = {
        OBSERVED: ((*DRAWS, OBSERVATION), found.log_likelihood),
        "draw": (("draw",), np.array(fit.chains[0].draws())),
    }
    data: Group = {OBSERVED: ((OBSERVATION,), _as_array(found.observed))} if found.observed else {}
    return {"log_likelihood": log_likelihood, "observed_data": data}


def groups(run: Run, dist: SampleBasedMarginal, log_likelihood: bool) -> dict[str, Group]:
    observations = _observations(run, dist.fit) if log_likelihood and dist.fit else {}
    return {"posterior": _posterior(dist), "sample_stats": _sample_stats(dist), **observations}


def to_arviz(named: dict[str, Group]) -> Any:
    arviz, xarray, datasets = need("arviz", "arviz"), need("xarray", "arviz"), {}
    for name, group in named.items():
        if group:
            data = xarray.Dataset(group)
            counted = {axis: np.arange(n) for axis, n in data.sizes.items() if axis not in group}
            datasets[name] = data.assign_coords(counted)
    if arviz.__version__.startswith("0."):  # the newest for Python 3.11
        return arviz.InferenceData(**datasets)
    return xarray.DataTree.from_dict(datasets)
