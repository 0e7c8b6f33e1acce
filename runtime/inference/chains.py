"""Runs several Markov chains, and joins their draws.

Each chain gets a seed, a copy of the model and a run of its own, so it gives the same draws in any
process. Chains that cannot do without the program's own run take turns in that.
"""

from collections.abc import Callable
from contextvars import copy_context
from functools import partial
from typing import Any, NamedTuple, NoReturn

from pywebppl.runtime.costs import Ledger
from pywebppl.runtime.distributions.fit import Fit, Fitted, History
from pywebppl.runtime.distributions.tables import SampleBasedMarginal
from pywebppl.runtime.errors import WebPPLError
from pywebppl.runtime.inference.infer import WITH_KERNEL, Method, method_module
from pywebppl.runtime.inference.results.verdict import judge
from pywebppl.runtime.inference.starts import read_starts
from pywebppl.runtime.numeric.noise import Noise
from pywebppl.runtime.options import Options, count
from pywebppl.runtime.parallel.packing import Shared, Unportable, pack, unpack
from pywebppl.runtime.parallel.spread import Placement, Unfinished
from pywebppl.runtime.parallel.transcript import Line, Transcript, replay
from pywebppl.runtime.run import ACTIVE, Handler, Run, current
from pywebppl.runtime.values.convert import truthy
from pywebppl.runtime.values.types import Value

METHODS = (*WITH_KERNEL, "PMCMC")
MOST_CHAINS = 10_000
INHERITED = (
    "staging", "explain", "prints_graphs", "keeps_states", "may_mutate", "muted",
    "serial", "mutations",
)  # fmt: skip
"""What a chain's run takes over from the program's. The two counts date the values that it gets."""

Chains = list[SampleBasedMarginal]


class Inference(NamedTuple):
    """What all the chains share. They take the `starts` in turn, if there are any."""

    method: str
    model: Value
    options: Options
    starts: list[list[Value]]

    def chain(self, number: int) -> SampleBasedMarginal:
        method, options = method_module(self.method), self.options
        if self.starts:
            options = {**options, "init": self.starts[number % len(self.starts)]}
        one_chain = Method(self.method, method.OPTIONS, method.one_chain)
        result: SampleBasedMarginal = one_chain.perform(current(), self.model, options)
        return result


class Job(NamedTuple):
    """One chain of a packed `Inference`."""

    packed: bytes
    number: int
    seed: int


class Reply(NamedTuple):
    """A packed chain, and what it has printed."""

    packed: bytes
    lines: list[Line]


def _starts(name: str, given: Options) -> list[list[Value]]:
    init = given.get("init") if name in WITH_KERNEL else None
    return [] if init is None else read_starts("init", init)


def _chain_count(run: Run, name: str, given: Value) -> int:
    given = given if type(given) is dict else {}
    if (asked := given.get("chains")) is None:
        return max(1 if run.depth else run.chains, len(_starts(name, given)))
    if (chains := int(count(1)("chains", asked))) > MOST_CHAINS:
        raise WebPPLError(f"`chains` must be at most {MOST_CHAINS}, not {chains}")
    return chains


def applies(run: Run, name: str, given: Value) -> bool:
    if name not in METHODS and type(given) is dict and given.get("chains") is not None:
        run.warn(f"{name} does not use the option `chains`")
    return name in METHODS and _chain_count(run, name, given) > 1


def infer(run: Run, name: str, model: Value, given: Value) -> SampleBasedMarginal:
    if given is not None and type(given) is not dict:
        raise WebPPLError(f"the options of {name} must be an object")
    run.effect("a sampling Infer", portable=True)
    seeds = [run.noise.seed() for _ in range(_chain_count(run, name, given))]
    starts = _starts(name, given or {})
    shared_out = ("chains", "init") if starts else ("chains",)
    options = {option: value for option, value in (given or {}).items() if option not in shared_out}
    inference = Inference(name, model, options, starts)
    try:
        chains = _separately(run, inference, seeds)
    except Unportable as reason:
        if run.explain or run.part(Placement).executor is not None:
            run.note(f"the chains take turns in this process, because {reason}")
        chains = _in_turn(run, inference, seeds)
    result = _joined(chains, truthy(options.get("onlyMAP")))
    if not run.depth:
        run.draws_so_far = chains.copy
        judge(run, result)
    return result


def _joined(chains: Chains, only_map: bool) -> SampleBasedMarginal:
    values = [value for chain in chains for value in chain.values()]
    scores = [score for chain in chains for score in chain.scores or ()]
    if only_map and scores:
        best = scores.index(max(scores))
        result = SampleBasedMarginal([values[best]], None, [scores[best]])
    else:
        counts = [count for chain in chains for count in chain.counts]
        result = SampleBasedMarginal(values, counts, scores or None)
        result.chains = len(chains)
    if fits := [chain.fit for chain in chains if chain.fit]:
        result.fit = Fit(fits[0].fitted, fits[0].kernel, [fit.chains[0] for fit in fits])
    return result


def _in_turn(run: Run, inference: Inference, seeds: list[int]) -> Chains:
    chains, noise, earlier = Chains(), run.noise, run.draws_so_far
    try:
        for number, seed in enumerate(seeds):
            run.noise, run.draws_so_far = Noise(seed), list
            chains.append(inference.chain(number))
        return chains
    finally:
        unfinished = run.draws_so_far if len(chains) < len(seeds) else list
        run.noise = noise
        run.draws_so_far = earlier if run.depth else lambda: chains + unfinished()


def _separately(run: Run, inference: Inference, seeds: list[int]) -> Chains:
    if run.depth or inference.options.get("callbacks"):
        raise Unportable(
            "they are inside another inference" if run.depth else "they have callbacks"
        )
    settings = {name: getattr(run, name) for name in INHERITED}
    packed, shared = pack((inference, settings, run.world))
    jobs = [Job(packed, number, seed) for number, seed in enumerate(seeds)]
    fitted, finished, label = partial(Fitted, inference.model, run.world), 0, f"{len(jobs)} chains"
    run.world.frozen = True
    replies: dict[int, Reply] = {}
    under_way: dict[int, _ChainRun] = {}

    def tell(done: int, share: float = 0.0) -> None:
        nonlocal finished
        finished = done
        if done + share < len(jobs):
            run.output.progress(label, done + share, len(jobs))

    def here(job: Job) -> Reply:
        own = under_way[job.number] = _ChainRun(job, lambda share: tell(finished, share))
        try:
            reply = copy_context().run(own.complete)
        except WebPPLError:
            replay(own.transcript.lines, run.output)
            raise
        del under_way[job.number]
        return reply

    def so_far() -> Chains:
        cut_short = {number: reply for number, own in under_way.items() if (reply := own.so_far())}
        ordered = sorted({**cut_short, **replies}.items())
        return [_received(reply, shared, fitted) for _, reply in ordered]

    run.draws_so_far = so_far
    try:
        done = run.part(Placement).spread(_elsewhere, jobs, here, tell, replies)
    finally:
        run.output.progress(label, len(jobs), len(jobs))
    replay([line for reply in done for line in reply.lines], run.output)
    return so_far()


def _received(reply: Reply, shared: Shared, fitted: Callable[[], Fitted]) -> SampleBasedMarginal:
    sent = unpack(reply.packed, shared)[0]
    chain = SampleBasedMarginal(sent["values"], sent["counts"], sent["scores"])
    if "history" in sent:
        chain.fit = Fit(fitted, sent["kernel"], [History.from_fields(sent["history"])])
    return chain


def _elsewhere(job: Job) -> Reply | None:
    run = _ChainRun(job)
    Unfinished.result = run.so_far
    try:
        return copy_context().run(run.complete)
    except Exception:
        return None  # the caller meets the same fault, with the model's frames there to report
    finally:
        Unfinished.result = None


class _ChainRun(Run):
    """The run of one job. It gives up before anything that the rest of the program would have to
    see, or has set up."""

    __slots__ = ("job", "shared", "transcript")

    def __init__(self, job: Job, on_progress: Callable[[float], None] | None = None) -> None:
        self.job, self.transcript = job, Transcript(on_progress)
        super().__init__(job.seed, self.transcript)
        self.shared: Shared = {}

    def effect(self, what: str, portable: bool = False, is_replayable: bool = False) -> None:
        if not (portable or self.barrier):
            raise Unportable(f"the model involves {what}")
        super().effect(what, portable, is_replayable)

    def complete(self) -> Reply:
        ACTIVE.set(self)
        (inference, settings, self.world), self.shared = unpack(self.job.packed)
        for name, value in settings.items():
            setattr(self, name, value)
        self.handler, self.compile = _Outside(self), _no_evaluation
        self.part(Ledger).has_numpy = True  # in whichever process, so that each takes the same path
        return self._reply(inference.chain(self.job.number))

    def so_far(self) -> Reply | None:
        """From any thread."""
        context = copy_context()
        context.run(ACTIVE.set, self)
        try:
            return next((context.run(self._reply, chain) for chain in self.draws_so_far()), None)
        except Unportable:
            return None

    def _reply(self, chain: SampleBasedMarginal, with_states: bool = True) -> Reply:
        sent: dict[str, Any] = dict(values=chain.values(), counts=chain.counts, scores=chain.scores)
        if fit := chain.fit:
            sent.update(kernel=fit.kernel, history=fit.chains[0].fields(with_states))
        try:
            return Reply(pack(sent, self.shared)[0], self.transcript.lines)
        except Unportable:
            if not with_states:
                raise
            return self._reply(chain, with_states=False)


class _Outside(Handler):
    """Hears of changes to the objects that no execution owns."""

    __slots__ = ()

    def before_mutation(self, target: Value) -> Value:
        raise Unportable("the model changes an object made outside it")


def _no_evaluation(*_: Any, **__: Any) -> NoReturn:
    raise Unportable("the model evaluates code")
