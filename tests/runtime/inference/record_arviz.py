"""Records ArviZ's diagnostics in arviz.json. Run it on Python 3.12 or later, with arviz-stats."""

import json
from pathlib import Path

import numpy as np

RECORD = Path(__file__).with_name("arviz.json")


def cases():
    random = np.random.RandomState(1)  # the one stream that NumPy promises never to change

    def autoregressive(coefficient, chains=4, draws=500):
        x = random.normal(size=(chains, draws))
        for t in range(1, draws):
            x[:, t] += coefficient * x[:, t - 1]
        return x

    return {
        "independent": autoregressive(0.0),
        "sticky": autoregressive(0.95),
        "alternating": autoregressive(-0.7),
        "one chain apart": autoregressive(0.3) + [[0], [0], [0], [2]],
        "one chain wider": autoregressive(0.3) * [[1], [1], [1], [4]],
        "drifting": autoregressive(0.3) + np.linspace(0, 3, 500),
        "heavy tails": random.standard_cauchy(size=(4, 500)),
        "ties": np.round(autoregressive(0.8)),
        "boolean": (autoregressive(0.8) > 1.0).astype(float),
        "odd length": autoregressive(0.5, 3, 101),
        "short": autoregressive(0.5, 2, 9),
        "shortest": autoregressive(0.5, 2, 4),
    }


if __name__ == "__main__":
    from arviz_stats.base import array_stats

    found = {
        name: {
            "r_hat": float(array_stats.rhat(x)),
            "ess_bulk": float(array_stats.ess(x, method="bulk")),
            "ess_tail": float(array_stats.ess(x, method="tail", prob=(0.05, 0.95))),
        }
        for name, x in cases().items()
    }
    RECORD.write_text(json.dumps(found, indent=1) + "\n")
