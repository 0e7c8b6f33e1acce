"""Sequential Monte Carlo: particles run side by side, and are resampled as evidence comes in.
With `rejuvSteps`, each takes that many MCMC steps after every factor. The result's
`normalizationConstant` estimates the logarithm of the evidence."""

from collections.abc import Callable
from math import inf, log, sqrt
from typing import TYPE_CHECKING

import numpy as np

from pywebppl.runtime import costs
from pywebppl.runtime.distributions.fit import Evidence
from pywebppl.runtime.distributions.tables import Marginal
from pywebppl.runtime.executors import EVERY_STEP, NO_STEP, MovablePopulation, Population, Task
from pywebppl.runtime.general.parameters import Parameters
from pywebppl.runtime.general.particles import PARTICLES, ParticleFilter
from pywebppl.runtime.general.populations import Paused, Traces
from pywebppl.runtime.general.resampling import resample
from pywebppl.runtime.general.stepper import Model
from pywebppl.runtime.general.trace import SavedTrace
from pywebppl.runtime.inference import paths
from pywebppl.runtime.inference.kernels import read_kernel
from pywebppl.runtime.inference.results.evidence import UNRELIABLE
from pywebppl.runtime.inference.results.samples import CALLBACKS, ONLY_MAP, Samples
from pywebppl.runtime.inference.results.verdict import warn_of_troubles
from pywebppl.runtime.options import Option, Options, count, flag, one_of
from pywebppl.runtime.run import Run

if TYPE_CHECKING:
    from pywebppl.runtime.staging.tracing.stage import Stage

OPTIONS = {
    "particles": PARTICLES,
    "rejuvSteps": Option(0, "MCMC steps for each particle after each factor", count(0)),
    "rejuvKernel": Option(read_kernel("rejuvKernel", "MH"), "MH or HMC, as in MCMC", read_kernel),
    "finalRejuv": Option(True, "take `rejuvSteps` samples from each finished particle", flag),
    "importance": Option(
        "default",
        "what choices are drawn from: their guide if they have one (default), "
        "their prior (ignoreGuide), or else a default guide (autoGuide)",
        one_of("default", "ignoreGuide", "autoGuide"),
    ),
    "saveTraces": Option(False, "keep the executions as `traces`, for the estimator EUBO", flag),
    "onlyMAP": ONLY_MAP,
    "callbacks": CALLBACKS,
}
MAX_PILOT, MOST_DEATHS = 100_000, 50
TOO_UNEVEN = (
    "SMC's weights were so uneven that its particles have very few ancestors, and its "
    "estimate of the evidence is unreliable. Use more `particles`, or MCMC with NUTS"
)


def _pilot(run: Run, model: Model, options: Options) -> tuple[float, bool]:
    """The work ahead and whether it has guides, from one execution that nobody sees. Like a
    particle, that gets past a condition that it fails, if some other tries do."""
    saved, run.muted = (run.handler, run.world, run.muted), True
    store: Parameters = run.part(Parameters)
    listing = store.start_listing()
    try:
        pilot = ParticleFilter(run, model, options["importance"])
        particle, work, deaths = pilot.newborn, 0, 0
        pilot.room = 0  # a remembered step would count as no work
        while pilot.is_due(particle, inf) and work < MAX_PILOT and deaths < MOST_DEATHS:
            before, longer = run.work, pilot.extend(particle)
            deaths = 0 if longer[0] else deaths + 1
            work += (run.work - before) * (deaths in (0, MOST_DEATHS))
            particle = longer if longer[0] else particle
    finally:
        run.handler, run.world, run.muted = saved
        store.listing = listing
    moves = options["rejuvSteps"] * (
        1 + costs.GRADIENT_STEP * options["rejuvKernel"].needs.gradients
    )
    return work * (1 + moves * (1 + pilot.factors / 2)) * options["particles"], pilot.met_guide


def _standard_error(founders: np.ndarray[tuple[int, ...], np.dtype[np.intp]]) -> float:
    """Of the log evidence, from the first ancestor of each particle (Chan and Lai, 2013).

    The estimate's relative variance is about the chance that two particles have the same one.
    """
    size, families = len(founders), np.bincount(founders)
    if families.max() == size:
        return inf
    return sqrt(abs(log(1.0 - float(families @ families - size) / (size * (size - 1.0)))))


def filter_particles(
    run: Run, population: Population, after_round: Callable[[], None] = lambda: None
) -> Evidence:
    """Runs the particles to their end, where all have the same weight. Gives the logarithm of an
    unbiased estimate of the evidence: the product of the mean weights of all rounds."""
    log_evidence, rounds, founders = 0.0, 0, None
    while (weights := population.extend()) is not None:
        chosen, log_mean = resample(weights, run.noise.uniform())
        population.select(chosen)
        founders = chosen if founders is None else founders[chosen]
        after_round()
        log_evidence, rounds = log_evidence + log_mean, rounds + 1
        run.progress("SMC", rounds, None)
    run.progress("SMC", rounds, rounds)
    return Evidence(log_evidence, 0.0 if founders is None else _standard_error(founders))


def _result(samples: Samples, log_evidence: Evidence) -> Marginal:
    marginal = samples.marginal()
    marginal.extras = {"normalizationConstant": log_evidence.estimate}
    marginal.evidence = log_evidence.estimate, log_evidence.standard_error
    return marginal


def _filtered(run: Run, population: Population, samples: Samples) -> Marginal:
    log_evidence = filter_particles(run, population)
    population.collect(samples)
    return _result(samples, log_evidence)


def _rejuvenated(
    run: Run, population: MovablePopulation, samples: Samples, options: Options
) -> Marginal:
    kernel, steps = options["rejuvKernel"].on(run, population.chain), options["rejuvSteps"]

    def rejuvenate() -> None:
        for _ in population.visit() if steps and population.is_unfinished() else ():
            kernel.walk(0, steps, NO_STEP, samples)

    log_evidence = filter_particles(run, population, rejuvenate)
    if steps and options["finalRejuv"]:
        for _ in population.visit():
            kernel.walk(0, steps, EVERY_STEP, samples)
    else:
        population.collect(samples)
    for warning in kernel.warnings():
        run.warn(warning)
    warn_of_troubles(run, [kernel.troubles()])
    return _result(samples, log_evidence)


def _try_staged(run: Run, model: Model, options: Options) -> Marginal | None:
    size, steps, importance = options["particles"], options["rejuvSteps"], options["importance"]
    work, guided = _pilot(run, model, options)
    task = Task("SMC", model, run.world, work, options["callbacks"] or ())

    def lanes(stage: "Stage") -> Population:
        from pywebppl.runtime.staging.executors.particles import Lanes

        return Lanes(stage, model, size, importance, guided)

    def memories(stage: "Stage") -> MovablePopulation:
        from pywebppl.runtime.staging.executors.rejuvenation import Memories

        needs = options["rejuvKernel"].needs
        return Memories(stage, model, needs, importance).start(
            size, steps, costs.price(work, run.work)
        )

    if not steps:
        return paths.try_staged(
            run, task, lanes, lambda p: _filtered(run, p, Samples(run, options))
        )
    task = task._replace(method="rejuvenation", needs_numpy=False)
    return paths.try_staged(
        run, task, memories, lambda p: _rejuvenated(run, p, Samples(run, options), options)
    )


def is_reliable(marginal: Marginal) -> bool:
    return not (marginal.evidence and Evidence(*marginal.evidence).standard_error > UNRELIABLE)


def infer(run: Run, model: Model, options: Options) -> Marginal:
    marginal = on_best_path(run, model, options)
    if not is_reliable(marginal) and run.depth == 1 and options["particles"] > 1:
        run.warn(TOO_UNEVEN)
    return marginal


def on_best_path(run: Run, model: Model, options: Options) -> Marginal:
    size, steps, saves = options["particles"], options["rejuvSteps"], options["saveTraces"]
    if run.staging and size > 1 and not saves and (staged := _try_staged(run, model, options)):
        return staged
    samples = Samples(run, options)
    builder = ParticleFilter(run, model, options["importance"], bool(steps or saves))
    if not steps and not saves:
        return _filtered(run, Paused(builder, size), samples)
    traces, saved = Traces(builder, size, options["rejuvKernel"].needs, steps > 0), []
    if saves:
        samples.on_draw = lambda: saved.append(SavedTrace(traces.chain.trace))
    marginal = _rejuvenated(run, traces, samples, options)
    assert marginal.extras
    if traces.has_searched:
        marginal.extras["normalizationConstant"], marginal.evidence = -inf, (-inf, inf)
    if saves:
        marginal.extras["traces"] = saved
    return marginal
