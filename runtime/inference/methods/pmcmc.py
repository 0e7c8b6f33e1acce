"""Particle Gibbs: a Markov chain whose step is a sweep of SMC, in which one particle repeats an
execution kept from the sweep before. Every sweep but the first gives `particles` samples."""

from typing import Any

from pywebppl.runtime.distributions.tables import Marginal
from pywebppl.runtime.inference import paths
from pywebppl.runtime.inference.options import Option, Options, count
from pywebppl.runtime.inference.particles import PARTICLES, Filter, Particle
from pywebppl.runtime.inference.resampling import independent
from pywebppl.runtime.inference.samples import CALLBACKS, ONLY_MAP, Samples
from pywebppl.runtime.inference.stepper import Model
from pywebppl.runtime.run import Run

OPTIONS = {
    "particles": PARTICLES,
    "sweeps": Option(10, "how many sweeps follow the first", count(1)),
    "onlyMAP": ONLY_MAP,
    "callbacks": CALLBACKS,
}

Lineage = tuple[Particle, Any]
"""A particle, and its lineage a round earlier."""


def _sweep(particles: Filter, size: int, kept: list[Particle]) -> list[Lineage]:
    """`kept` has one more particle for each round, the last round first. It keeps the weights that
    it had and survives whatever they are; the others draw their ancestors independently."""
    uniform = particles.run.noise.uniform
    lines: list[Lineage] = [(particles.newborn, None)] * size
    held: list[Lineage] = lines[:1] if kept else []
    while True:
        if held:
            held = [(kept.pop() if kept else particles.extend(held[0][0]), held[0])]
        moved = [(particles.extend(line[0]), line) for line in lines] + held
        chosen = independent([line[0][2] for line in moved], [uniform() for _ in range(size)])
        lines = [moved[i] for i in chosen]
        if not kept and all(particles.is_done(line[0]) for line in lines):
            return lines


def infer(run: Run, model: Model, options: Options) -> Marginal:
    samples, particles = Samples(run, options), Filter(run, model)
    kept: list[Particle] = []
    for sweep in range(options["sweeps"] + 1):
        lines = _sweep(particles, options["particles"], kept)
        for (end, prior, _), _ in lines if sweep else ():
            samples.add(particles.result(end), prior + end.score)
        line, kept = lines[0], []
        while line[1] is not None:
            if not particles.is_done(line[1][0]):  # or it was only waiting for the others
                kept.append(line[0])
            line = line[1]
        paths.report_progress(run, "PMCMC", sweep, options["sweeps"])
    return samples.marginal()
