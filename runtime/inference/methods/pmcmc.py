"""Particle Gibbs: a Markov chain whose step is a sweep of SMC, in which one particle repeats an
execution kept from the sweep before. Every sweep but the first gives `particles` samples."""

from math import inf
from typing import Any

from pywebppl.runtime.distributions.tables import Marginal
from pywebppl.runtime.general.particles import PARTICLES, Particle, ParticleFilter, Round
from pywebppl.runtime.general.resampling import independent
from pywebppl.runtime.general.stepper import Model
from pywebppl.runtime.inference.results.samples import CALLBACKS, ONLY_MAP, Samples
from pywebppl.runtime.options import Option, Options, count
from pywebppl.runtime.run import Run

OPTIONS = {
    "particles": PARTICLES,
    "sweeps": Option(10, "how many sweeps follow the first", count(1)),
    "onlyMAP": ONLY_MAP,
    "callbacks": CALLBACKS,
}

Lineage = tuple[Particle, Any]
"""A particle, and its lineage before it last ran."""


def _sweep(particles: ParticleFilter, size: int, kept: list[Particle]) -> list[Lineage]:
    """`kept` has one more particle as it stood after each stretch, the last first. It survives
    whatever its weights are; the others draw their ancestors independently."""
    uniform, paid = particles.run.noise.uniform, 0.0
    lines: list[Lineage] = [(particles.newborn, None)] * (size + bool(kept))
    while paid < inf:
        moved, this_round = lines[:], Round(paid)
        for i, line in enumerate(lines):
            if particles.is_due(line[0], paid):
                moved[i] = particles.extend(line[0]) if i < size else kept.pop(), line
            this_round.add(line[0], moved[i][0])
        weights, paid = this_round.weights(), this_round.reached
        chosen = independent(weights, [uniform() for _ in range(size)])
        lines = [moved[i] for i in chosen] + moved[size:]
    return lines[:size]


def infer(run: Run, model: Model, options: Options) -> Marginal:
    samples, particles = Samples(run, options), ParticleFilter(run, model)
    kept: list[Particle] = []
    if run.depth == 1:
        run.draws_so_far = samples.so_far
    for sweep in range(options["sweeps"] + 1):
        lines = _sweep(particles, options["particles"], kept)
        for (end, prior, _), _ in lines if sweep else ():
            samples.add(particles.result(end), prior + end.score)
        line, kept = lines[0], []
        while line[1] is not None:
            kept.append(line[0])
            line = line[1]
        run.progress("PMCMC", sweep, options["sweeps"])
    return samples.marginal()


one_chain = infer
