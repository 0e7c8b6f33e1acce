"""A recorded graph on a machine, ready to be evaluated at other inputs."""

from collections.abc import Callable, Sequence
from math import inf

from pywebppl.runtime.errors import WebPPLError
from pywebppl.runtime.native.backend import Backend, Shape
from pywebppl.runtime.native.machine import Machine
from pywebppl.runtime.native.subset import Block
from pywebppl.runtime.numeric.primitives import Number
from pywebppl.runtime.numeric.recorded import Recorded
from pywebppl.runtime.recording.layout import LATER, CallsFromPython, Layout
from pywebppl.runtime.recording.printer import listing
from pywebppl.runtime.recording.recorder import Recording
from pywebppl.runtime.recording.templates import Template
from pywebppl.runtime.values.types import Value

ChooseBackend = Callable[[list[str], float], Backend]
"""From the texts of a graph's blocks, and the operations of evaluating it once."""


class Replay:
    """The graph of a `Recording`, which it closes. Lay out any further lists, and then `start` it.

    `sites` has the inputs that change together. The `roots` are kept up to date, and the templates
    in `results` are worked out when they are asked for. It may be replayed about so many `times`.

    everything: the steps that evaluate the roots and check the guards.
    cost: their operations.
    """

    __slots__ = (
        "_later", "cost", "everything", "layout", "m", "machine", "old", "outputs", "run", "runs",
        "settle",
    )  # fmt: skip

    def __init__(
        self,
        recording: Recording,
        sites: Sequence[Sequence[Recorded]],
        roots: Sequence[Number],
        results: Sequence[Template] = (),
        times: float = 0.0,
    ) -> None:
        recording.close()
        if recording.run.prints_graphs:
            recording.run.note(f"recorded\n{listing(recording, sites, roots, results)}", "graph")
        printed = [leaf for output in recording.outputs for leaf in output.args.leaves]
        later = [leaf for template in results for leaf in template.leaves]
        guards = recording.guards.values()
        self.layout = layout = Layout(
            sites, recording.continuous, [*roots, *printed], guards, later, times
        )
        self.runs = [run for run in layout.runs if not run.dependence & LATER]
        self.everything, self.cost = layout.steps(self.runs), sum([run.cost for run in self.runs])
        self._later = layout.steps([run for run in layout.runs if run.dependence & LATER])
        self.outputs = [(o.position, o.function, self.reader(o.args)) for o in recording.outputs]

    def reader(self, template: Template) -> Callable[[], Value]:
        """Gives the value as the memory has it. For a result, call `work_out_results` first."""
        places, fill = list(map(self.layout.place, template.leaves)), template.fill
        if not places:
            value = fill(())
            return lambda: value
        return lambda: fill([self.m[place] for place in places])

    def start(self, choose_backend: ChooseBackend) -> None:
        layout = self.layout
        backend = choose_backend(
            [shape for shape in layout.shapes if type(shape) is str], self.cost
        )
        shapes: list[Shape] = [
            self._calling(shape) if isinstance(shape, CallsFromPython) else shape
            for shape in layout.shapes
        ]
        self.machine = backend.machine(shapes, layout.integers, layout.cells)
        self.m, self.old = self.machine.m, self.machine.old
        self.run, self.settle = [
            backend.bound(f, self.machine) for f in (Machine.run, Machine.settle)
        ]
        del self.layout, self.runs  # and with them the recorded numbers

    def _calling(self, shape: CallsFromPython) -> Block:
        calls = shape.calls

        def block(*_: object) -> int:
            m = self.m
            try:
                for call, place, args in calls:
                    m[place] = call.compute([m[arg] for arg in args])
            except WebPPLError:
                return 1  # the general path will raise it, if it gets there
            return 0

        return block

    def work_out_results(self) -> None:
        self.run(self._later)

    def is_decided(self, score: float) -> bool:
        """Whether a score needs no general path. That raises the error behind NaN or Infinity, and
        knows how much an impossible execution prints."""
        return score < inf and (score > -inf or not self.outputs)

    def write(self, after: int) -> None:
        """Prints and writes what the execution does once it has made more than so many choices."""
        for position, function, args in self.outputs:
            if position > after:
                function(*args())
