"""Moves particles forward and weighs them: what SMC, PMCMC and asyncPF share."""

from math import inf
from typing import Any

from pywebppl.runtime.inference import guides, paths
from pywebppl.runtime.inference.options import Option, count
from pywebppl.runtime.inference.resampling import systematic
from pywebppl.runtime.inference.stepper import Address, Model, State
from pywebppl.runtime.inference.trace import Choice, Trace, Tracer
from pywebppl.runtime.run import Run

PARTICLES = Option(100, "how many particles to run", count(1))

Particle = tuple[Any, float, float]
"""Where it has paused (None if it died), the log probability of its choices, and its log weight."""


class Filter(Tracer):
    """A particle's weight, since it was last resampled, is the product of its new factors and,
    for each new choice drawn from a guide q instead of its prior p, of p(value) / q(value)."""

    def __init__(self, run: Run, model: Model, importance: str = "ignoreGuide") -> None:
        super().__init__(run, model, run.part(Address))
        self.at = self.origin.address
        self.guided, self.automatic = importance != "ignoreGuide", importance == "autoGuide"
        self.newborn: Particle = self.origin, 0.0, 0.0
        self.growing: list[Choice] = []
        self.boundary = 0

    def mark_boundary(self) -> None:
        self.boundary = len(self.growing)

    def propose(self, state: State) -> tuple[Choice, float]:
        """A value for the choice, and log(p(value) / q(value))."""
        dist, guide = state.dist, None
        if self.guided and (state.options or self.automatic):
            asked = self.run, dist, state.options, state.address, self.automatic
            state, guide = self.visit(state, guides.guide_for, *asked)
        if guide is None:
            return (state, *dist.draw_outcome(self.run.noise)), 0.0
        value = guide.draw(self.run.noise)
        prior = dist.score(value)
        return (state, value, prior), prior - guide.density(value)

    def is_done(self, particle: Particle) -> bool:
        return particle[0].dist is None and particle[0] is not self.origin

    def extend(self, particle: Particle) -> Particle:
        """Runs on to the first choice that follows a new factor, or to the end."""
        state, total, _ = particle
        factors, weight = state.factors, -state.score
        if state is self.origin:
            state = self.step(state, None)
        while state is not None and state.dist is not None and state.factors == factors:
            (state, value, prior), gain = self.propose(state)
            total += prior
            weight += gain
            state = None if prior == -inf else self.step(state, value)
        return (None, total, -inf) if state is None else (state, total, weight + state.score)

    def sweep(self, size: int) -> tuple[list[Particle], float]:
        """Finished particles of equal weight, and the log of an unbiased estimate of the evidence:
        the product of the mean weights of all rounds."""
        run, particles, evidence, rounds = self.run, [self.newborn] * size, 0.0, 0
        while not all(map(self.is_done, particles)):
            moved = [self.extend(particle) for particle in particles]
            chosen, log_mean = systematic([particle[2] for particle in moved], run.noise.uniform())
            particles, evidence, rounds = (
                [moved[i] for i in chosen],
                evidence + log_mean,
                rounds + 1,
            )
            paths.report_progress(run, "SMC", rounds, None)
        paths.report_progress(run, "SMC", rounds, rounds)
        return particles, evidence

    def extend_trace(self, trace: Trace | None) -> tuple[Trace | None, float]:
        """Runs on to `factor_limit`. A trace that ends at a factor has no continuation there, so
        it goes again from its last choice. Gives the longer trace and its log weight."""
        self.growing = choices = trace.choices[:] if trace else []
        weight = -trace.end.score if trace else 0.0
        state = self.step(*choices[-1][:2]) if choices else self.step(self.origin, None)
        while state is not None and state.dist is not None:
            choice, gain = self.propose(state)
            choices.append(choice)
            weight += gain
            state = None if choice[2] == -inf else self.step(*choice[:2])
        return (None, -inf) if state is None else (Trace(choices, state), weight + state.score)
