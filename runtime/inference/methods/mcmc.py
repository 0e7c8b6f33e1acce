"""Samples from a Markov chain. Once a proposal has proved impossible, the chain now and then also
proposes a whole new execution, since single changes may not reach every possible one."""

from functools import partial

from pywebppl.runtime.distributions.fit import MOST_STATES, Fit, Fitted, History
from pywebppl.runtime.distributions.tables import SampleBasedMarginal
from pywebppl.runtime.errors import WebPPLError
from pywebppl.runtime.executors import Chain, Markov, Thinning
from pywebppl.runtime.general.evidence import MAX_TRIES, find_a_start
from pywebppl.runtime.general.stepper import Model
from pywebppl.runtime.general.trace import Trace, TraceBuilder
from pywebppl.runtime.inference.chain_paths import on_best_chain
from pywebppl.runtime.inference.kernels import Kernel, read_kernel
from pywebppl.runtime.inference.results.samples import (
    CALLBACKS,
    ONLY_MAP,
    SAMPLES,
    VERBOSE,
    Samples,
)
from pywebppl.runtime.inference.results.verdict import judge, warn_of_troubles
from pywebppl.runtime.inference.starts import INIT
from pywebppl.runtime.options import Option, Options, count
from pywebppl.runtime.run import Run
from pywebppl.runtime.values.types import Value

NUTS_SAMPLES = NUTS_BURN = 1000
OPTIONS = {
    "samples": Option(
        None,
        f"how many samples to take: {SAMPLES.default}, or {NUTS_SAMPLES:,} with NUTS",
        count(1),
    ),
    "lag": Option(0, "extra steps between two samples", count(0)),
    "burn": Option(None, f"steps before the first sample: 0, or {NUTS_BURN:,} with NUTS", count(0)),
    "kernel": Option(read_kernel("kernel", "MH"), "MH, HMC or NUTS, with its options", read_kernel),
    "init": INIT,
    "onlyMAP": ONLY_MAP,
    "maxTries": MAX_TRIES,
    "verbose": VERBOSE,
    "callbacks": CALLBACKS,
}
FEWEST_TO_JUDGE = 100  # steps, before a chain that has not moved counts as stuck


class Sampling:
    """One run of the method: its steps, their thinning, and what it says of them."""

    __slots__ = (
        "kernel", "model", "options", "run", "samples", "steps", "thinning", "wanted", "world",
    )  # fmt: skip

    def __init__(self, run: Run, model: Model, options: Options) -> None:
        self.run, self.model, self.options, self.world = run, model, options, run.world
        self.kernel: Kernel = options["kernel"]
        is_nuts, burn = self.kernel.name == "NUTS", options["burn"]
        burn = (NUTS_BURN if is_nuts else 0) if burn is None else burn
        self.wanted = options["samples"] or (NUTS_SAMPLES if is_nuts else SAMPLES.default)
        self.thinning = Thinning(burn, options["lag"] + 1)
        self.steps = burn + self.wanted * self.thinning.period
        self.samples = Samples(run, options)

    def marginal(self) -> SampleBasedMarginal:
        self.samples.tell("setup", float(self.steps))
        self.samples.tell("initialize")
        builder, callbacks = TraceBuilder(self.run, self.model), self.samples.callbacks
        tries, starts = self.options["maxTries"], self.options["init"]
        start = _first_trace(builder, starts[0]) if starts else None
        return on_best_chain(
            builder, self.kernel.needs, self.steps, callbacks, tries, self._sample, start
        )

    def _sample(self, chain: Chain) -> SampleBasedMarginal:
        run, steps, samples, fit = self.run, self.steps, self.samples.afresh(), None
        history = History(1 if self.kernel.needs.gradients else -(-self.wanted // MOST_STATES))
        if run.depth == 1:
            fit = Fit(partial(Fitted, self.model, self.world), self.kernel.name, [history])
            run.draws_so_far = partial(samples.so_far, fit)
        find_a_start(chain, run, self.model, self.world, self.options["maxTries"])
        kernel = self.kernel.on(run, chain, self.thinning.burn)
        if not self.options["init"]:
            kernel.look_for_a_start()
        self._walk(chain, kernel, samples, history)
        self._report(chain, kernel)
        result = samples.marginal(_described(chain, kernel, steps) if samples.callbacks else None)
        if fit:
            result.fit, history.last, history.troubles = fit, chain.choices(), kernel.troubles()
        else:
            warn_of_troubles(run, [kernel.troubles()])
        return result

    def _walk(self, chain: Chain, kernel: Markov, samples: Samples, history: History) -> None:
        """Takes all the steps, and pauses at each draw whose state the history keeps."""
        run, steps, thinning = self.run, self.steps, self.thinning
        keeps_states = run.depth == 1 and run.keeps_states and not samples.only_map
        spacing, follows_steps = history.period * thinning.period, samples.has_hook("iteration")
        done, next_kept = 0, thinning.burn + spacing if keeps_states else steps + 1
        while done < steps:
            first, done = done, min(steps, done + kernel.stride, next_kept)
            if follows_steps:
                self._walk_in_sight(chain, kernel, first, done, samples)
            else:
                kernel.walk(first, done, thinning, samples)
            if done == next_kept:
                history.keep(chain.choices(), samples.scores[-1], kernel.statistics())
                next_kept += spacing
            run.progress("MCMC", done, steps)

    def _walk_in_sight(
        self, chain: Chain, kernel: Markov, first: int, last: int, samples: Samples
    ) -> None:
        for n in range(first + 1, last + 1):
            kernel.moves += kernel.step(n)
            samples.tell("iteration", _described(chain, kernel, n))
            if self.thinning.is_draw(n):
                samples.add(*kernel.current())

    def _report(self, chain: Chain, kernel: Markov) -> None:
        if self.options["verbose"]:
            self.run.note(f"the chain moved in {kernel.moves} of {self.steps} steps")
        warnings = kernel.warnings()
        has_diverged = kernel.troubles().divergences > 0
        was_refused = chain.count_repeats() < self.steps and chain.count_sites()
        is_stuck = not kernel.moves and (was_refused or chain.has_met_impossible())
        if is_stuck and self.steps >= FEWEST_TO_JUDGE and not (warnings or has_diverged):
            warnings.append(
                "the chain never left its first state: every proposal was rejected. Unless only "
                "one state is possible, soften the conditions, or use another kernel or method"
            )
        for warning in warnings:
            self.run.warn(warning)


def _first_trace(builder: TraceBuilder, values: list[Value]) -> Trace:
    from pywebppl.runtime.inference.results.replay import Misfit, follow

    try:
        return follow(builder, values)
    except Misfit as misfit:
        raise WebPPLError(
            f"the chain cannot start from `init`: {misfit.message}",
            "It needs a value for each of the model's choices, in the order that they are made.",
        ) from None


def _described(chain: Chain, kernel: Markov, steps: int) -> dict[str, Value]:
    """For callbacks, to which a proposal of the same value counts as accepted."""
    value, score = kernel.current()
    accepted = min(steps, kernel.moves + chain.count_repeats())
    return {
        "value": value,
        "score": score,
        "info": {"accepted": float(accepted), "total": float(steps)},
    }


def one_chain(run: Run, model: Model, options: Options) -> SampleBasedMarginal:
    return Sampling(run, model, options).marginal()


def infer(run: Run, model: Model, options: Options) -> SampleBasedMarginal:
    result = one_chain(run, model, options)
    if result.fit:
        judge(run, result)
    return result
