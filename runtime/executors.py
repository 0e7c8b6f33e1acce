"""What an inference method may ask of a model. Each executor answers in its own way.

A method owns its options, loop, progress, warnings and result, and asks for work in batches, so
that an executor's inner loop can be native code or NumPy.
"""

from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

from pywebppl.runtime import costs
from pywebppl.runtime.numeric.primitives import Number
from pywebppl.runtime.run import World
from pywebppl.runtime.values.types import Value

if TYPE_CHECKING:
    from pywebppl.runtime.native.backend import Backend
    from pywebppl.runtime.native.density import LogDensity


class Task(NamedTuple):
    """An inference that a faster executor may take on.

    work: what is left of it on the general path.
    callbacks: follow it, so that with any it cannot be started again.
    least_budget, share: what an attempt to stage it may spend, the second as a share of `work`.
    most_budget: limits their sum.
    """

    method: str
    model: Value
    world: World
    work: float
    callbacks: Sequence[Value] = ()
    needs_numpy: bool = True
    least_budget: float = costs.LEAST_BUDGET
    share: float = costs.SHARE
    most_budget: float = costs.MOST_BUDGET


class Sink(Protocol):
    """Takes an executor's draws. A draw's score is its log joint density.

    counts_repeats: `repeat` may stand for adding the latest draw again.
    """

    counts_repeats: bool

    def add(self, value: Value, score: float | None = None) -> None: ...

    def repeat(self) -> None: ...

    def extend(
        self, values: list[Value], scores: list[float] | None, counts: list[int] | None
    ) -> None: ...


class PriorSampler(Protocol):
    def draw(self, most: int, sink: Sink) -> list[Number]:
        """Adds a batch of executions from the prior, each with the score of its choices.

        Gives the sum of the factors of each.
        """


class Tries(NamedTuple):
    """How long to look for an execution that satisfies the evidence, and when to say so."""

    limit: float
    note_after: float


class RejectionSampler(Protocol):
    tries: Tries

    def attempt(self, wanted: int, most: float, sink: Sink) -> tuple[int, int]:
        """Runs a batch of at `most` that many executions, and adds up to `wanted` of them, each
        with probability exp(its factors - maxScore).

        Gives how many it added, and how many it ran.
        """


class Needs(NamedTuple):
    """What a Markov kernel asks of a chain.

    discrete, continuous: the choices that an MH step may change.
    gradients: about how many it takes in each step.
    tolerant: an error at a proposed point makes its density NaN, and does not end the run.
    sums: the density should be the marginal over the finite choices, where that is cheap.
    """

    discrete: bool = True
    continuous: bool = True
    gradients: int = 0
    tolerant: bool = False
    sums: bool = False


class Thinning(NamedTuple):
    """Step n is a draw if it is after `burn`, by a multiple of `period`."""

    burn: int
    period: int

    def is_draw(self, n: int) -> bool:
        burn, period = self
        return n > burn and not (n - burn) % period


EVERY_STEP, NO_STEP = Thinning(0, 1), Thinning(2**62, 1)

Choices = Callable[[], list[Value]]
"""Gives the values of an execution's choices, in order."""


class Troubles(NamedTuple):
    """How many of a chain's steps since its warm-up have gone wrong.

    saturated: were cut off at their greatest length.
    failure: the latest error of the model that counted as a divergence.
    """

    steps: int = 0
    divergences: int = 0
    saturated: int = 0
    failure: str | None = None


class Markov:
    """A Markov chain whose steps leave the posterior unchanged.

    stride: how many steps are worth taking in one `walk`.
    moves: how many steps of its walks have changed the state.
    """

    __slots__ = ("moves",)
    stride = 64

    def __init__(self) -> None:
        self.moves = 0

    def step(self, n: int) -> bool:
        """Takes step n. Gives whether that changed the state."""
        raise NotImplementedError

    def current(self) -> tuple[Value, float]:
        """The state's result, and its log joint density."""
        raise NotImplementedError

    def look_for_a_start(self) -> None:
        """May replace the first state by a likelier one."""

    def statistics(self) -> dict[str, float]:
        """How the latest step went."""
        return {}

    def troubles(self) -> Troubles:
        return Troubles()

    def warnings(self) -> list[str]:
        """What else has gone wrong in its steps so far."""
        return []

    def walk(self, first: int, last: int, thinning: Thinning, sink: Sink) -> None:
        """Takes the steps after `first`, up to `last`, and adds those that are draws."""
        is_added = False
        for n in range(first + 1, last + 1):
            if self.step(n):
                self.moves += 1
                is_added = False
            if thinning.is_draw(n):
                if is_added:
                    sink.repeat()
                else:
                    value, score = self.current()
                    sink.add(value, score)
                    is_added = sink.counts_repeats


class Chain(Markov):
    """An executor's state of a model. Its own step is single-site Metropolis-Hastings.

    That changes one choice, and is accepted with probability min(1, exp(r)), where r sums:

    - the change in the factors, and in the log probability of each choice that is kept;
    - log(sites before / sites after);
    - with a drift kernel q, log(p(new) q(old | new) / (p(old) q(new | old))) at the site.

    Choices drawn from their prior, in either direction, cancel. A choice whose old value has become
    impossible is drawn again; if the new value was possible before, the way back would keep it and
    so never arrive, and the move is rejected. Once any proposal has been impossible, a whole new
    execution is proposed now and then, since single changes may not reach every possible one.
    """

    __slots__ = ("is_warming_up",)
    needs: Needs
    tries: Tries
    backend: "Backend"  # once there is a `density`

    def __init__(self) -> None:
        super().__init__()
        self.is_warming_up = False  # its draws are thrown away, so a density may be inexact

    def search(self, most: float) -> int:
        """Tries a batch of executions for a first state. Gives 0 if it has one, else how many."""
        raise NotImplementedError

    def has_met_impossible(self) -> bool:
        raise NotImplementedError

    def count_repeats(self) -> int:
        """How many proposals so far were the very value that they would replace."""
        raise NotImplementedError

    def count_sites(self) -> int:
        """How many of the state's choices an MH step may change."""
        raise NotImplementedError

    def choices(self) -> Choices:
        raise NotImplementedError

    def density(self) -> "LogDensity | None":
        """Evaluated at the state; None if it has no continuous choice to move."""
        raise NotImplementedError

    def count_summed(self) -> int:
        """How many finite choices `density` sums out. `settle` draws them again."""
        return 0

    def is_density_marginal(self) -> bool:
        """Whether `density` is conditional on no discrete choice: there is none, or it sums them
        all out. It then integrates to the model's evidence."""
        return not self.count_sites()

    def settle(self, has_moved: bool) -> bool:
        """Ends a trajectory. Gives whether the state has changed.

        If it has moved, the density's last evaluation was at the new state. If not, the density's
        position, value and gradient are as they were.
        """
        raise NotImplementedError

    def last_failure(self) -> str | None:
        """The latest error that a `tolerant` density has let pass."""
        return None


def restart_interval(sites: int) -> int:
    """Steps between two whole new executions, such that they add little to the cost of a chain."""
    return max(8, 2 * sites)


class Population(Protocol):
    """The particles of SMC."""

    def extend(self) -> Sequence[Number] | Any | None:
        """Runs each on past its next evidence, and gives their log weights, as a list or an array:
        the new factors, and log(p / q) for each choice drawn from a guide. None at the end."""

    def select(self, chosen: Any) -> None:
        """Keeps the particles at an array of positions."""

    def collect(self, sink: Sink) -> None: ...


class MovablePopulation(Population, Protocol):
    """Particles that can be rejuvenated: in round n, they are cut short after their nth factor."""

    def is_unfinished(self) -> bool: ...

    def visit(self) -> Iterator[None]:
        """Makes each particle in turn the state of `chain`, and keeps what becomes of it."""

    @property
    def chain(self) -> Chain: ...


Gradients = dict[str, Value]
"""For each parameter, its flat gradient: a list of floats, or an array."""

Rule = Callable[[Number, Number, Number], tuple[Number, Number, Number]]
"""An optimiser's: from a gradient and two running sums, the change to a number and the new sums."""

RuleAt = Callable[[Number], Rule]
"""From the index of a step."""

FIRST_BASELINE = 0.99
"""A choice's baseline, as a share of its first reward: with no history, a small step is safest."""


class Progress:
    """What the steps of `Optimize` so far have left.

    sums: each parameter's running sums. live: whether it has ever had a gradient.
    history: each step's objective.
    """

    def __init__(self) -> None:
        self.sums: dict[str, Value] = {}
        self.live: dict[str, bool] = {}
        self.history: list[float] = []


class Objective(Protocol):
    """A graph's estimator of the evidence lower bound."""

    def estimate(self) -> tuple[float, Gradients] | None:
        """At the run's parameters. None for a step that the general path must judge."""

    def optimise(self, progress: Progress, until: int, steps: int) -> None:
        """May take the steps up to `until`, of `steps` in all, by itself."""
