"""Hamiltonian Monte Carlo moves all continuous choices at once, along their gradient. `HMC` follows
each move with an MH step on a discrete choice; `HMConly` does not. If its moves keep being
rejected, it lowers `stepSize` until they are not, and says so."""

from collections.abc import Callable

from pywebppl.runtime.executors import Chain, Markov, Needs
from pywebppl.runtime.inference.kernels.leapfrog import Trajectory
from pywebppl.runtime.native.density import LogDensity
from pywebppl.runtime.native.subset import ACCEPTED
from pywebppl.runtime.options import Option, Options, count, within
from pywebppl.runtime.run import Run
from pywebppl.runtime.values.types import Value

OPTIONS = {
    "steps": Option(5, "leapfrog steps in each move", count(1)),
    "stepSize": Option(0.1, "the size of a leapfrog step", within(0.0, above=True)),
}
PATIENCE = 40  # rejections in a row, after which the step is taken to be too long
MOST_HALVINGS, ENOUGH_IN_A_ROW = 60, 3


class Hamiltonian(Markov):
    """HMC over an executor's chain (Neal, 2011).

    refusals: the moves in a row that have been rejected; None until one has been accepted.
    is_stuck: no step has been found that works.
    """

    def __init__(self, run: Run, chain: Chain, options: Options) -> None:
        super().__init__()
        self.run, self.chain = run, chain
        self.steps, self.size = options["steps"], options["stepSize"]
        self.given_size, self.is_stuck = self.size, False
        self.refusals: int | None = None
        self.bound: tuple[LogDensity, Callable[[int, float], int]] | None = None

    def _move(self, density: LogDensity) -> Callable[[int, float], int]:
        if self.bound is None or self.bound[0] is not density:
            backend, zeros = self.chain.backend, [0.0] * density.size
            trajectory = Trajectory(
                density=density,
                noise=self.run.noise,
                momentum=zeros,
                start=zeros[:],
                start_gradient=zeros[:],
            )
            self.bound = density, backend.bound(Trajectory.move, backend.link(trajectory))
        return self.bound[1]

    def _try(self) -> bool | None:
        """Whether one move is accepted; None if there is nothing to move."""
        if (density := self.chain.density()) is None:
            return None
        return self.chain.settle(self._move(density)(self.steps, self.size) == ACCEPTED)

    def _find_a_step(self) -> bool:
        size, has_moved = self.size, False
        for _ in range(MOST_HALVINGS):
            self.size /= 2.0
            accepted = 0
            while accepted < ENOUGH_IN_A_ROW and self._try():
                accepted, has_moved = accepted + 1, True
            if accepted == ENOUGH_IN_A_ROW:
                return True
        self.size, self.is_stuck = size, True
        return has_moved

    def step(self, n: int) -> bool:
        has_moved = self._try()
        if has_moved is False and self.refusals is None:  # or the first draws would be the start
            has_moved = any(self._try() for _ in range(PATIENCE))
            self.refusals = PATIENCE
        if has_moved:
            self.refusals = 0
        elif has_moved is False and not self.is_stuck:
            self.refusals = (self.refusals or 0) + 1
            if self.refusals >= PATIENCE:
                has_moved, self.refusals = self._find_a_step(), 0
        return self.chain.step(n) or bool(has_moved)

    def current(self) -> tuple[Value, float]:
        return self.chain.current()

    def warnings(self) -> list[str]:
        if self.is_stuck:
            return ["HMC rejected its moves at every `stepSize`, so continuous choices were stuck"]
        if self.size == self.given_size:
            return []
        return [
            f"HMC kept rejecting its moves with `stepSize` {self.given_size:g}, so it went on with "
            f"{self.size:.2g}; `kernel: 'NUTS'` tunes itself"
        ]


def needs(name: str, options: Options) -> Needs:
    return Needs(discrete=name == "HMC", continuous=False, gradients=options["steps"])


def make(run: Run, chain: Chain, options: Options, burn: int) -> Hamiltonian:
    return Hamiltonian(run, chain, options)
