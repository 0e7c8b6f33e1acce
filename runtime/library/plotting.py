"""`viz` and `editor`. The plotting code is imported when a program first draws."""

from importlib import import_module
from types import FunctionType

from pywebppl.runtime.calls import is_model_code
from pywebppl.runtime.errors import WebPPLError, did_you_mean
from pywebppl.runtime.registry import added_to, native
from pywebppl.runtime.run import Run, current
from pywebppl.runtime.traits import attributes_of
from pywebppl.runtime.values.convert import to_string
from pywebppl.runtime.values.keys import snapshot
from pywebppl.runtime.values.types import Value


def _show(chart: str, *arguments: Value) -> None:
    run = current()
    run.effect("plotting", portable=True)  # first, since staging's values cannot be looked at
    if run.muted:
        return
    plot = getattr(import_module("pywebppl.runtime.plots.charts"), chart)(*arguments)
    run.plot(plot)
    if plot.file_name:
        from pywebppl.runtime.plots.files import save_as_named

        run.effect("writing a file")
        run.output.note(f"plot saved as {save_as_named(plot)}")


@native("viz")
def viz(value: Value = None, options: Value = None, *_: Value) -> None:
    """Plots a distribution or an array of samples, choosing the picture by the values' types."""
    _show("auto", value, options)


@native("viz.auto")
def auto(value: Value = None, options: Value = None, *_: Value) -> None:
    """The same as `viz`."""
    _show("auto", value, options)


@native("vizPrint", "viz.print")
def viz_print(value: Value = None, options: Value = None, *_: Value) -> None:
    """Like `viz`, but also takes an object of distributions, and plots each under its name."""
    _show("each" if type(value) is dict and value else "auto", value, options)


@native("viz.hist")
def hist(value: Value = None, options: Value = None, *_: Value) -> None:
    """Plots a histogram of a distribution or samples, in `numBins` bins."""
    _show("hist", value, options)


@native("viz.density")
def density(value: Value = None, options: Value = None, *_: Value) -> None:
    """Plots the density of a distribution or samples, between `bounds`."""
    _show("density", value, options)


@native("viz.table")
def table(value: Value = None, options: Value = None, *_: Value) -> None:
    """Lists the values of a distribution or samples with their probabilities, highest first."""
    _show("table", value, options)


@native("viz.marginals")
def marginals(value: Value = None, options: Value = None, *_: Value) -> None:
    """Plots each field of a distribution over objects by itself."""
    _show("marginals", value, options)


@native("viz.heatMap")
def heat_map(value: Value = None, options: Value = None, *_: Value) -> None:
    """Plots the joint density of a distribution over pairs of numbers."""
    _show("heat_map", value, options)


@native("viz.parCoords")
def parallel(value: Value = None, options: Value = None, *_: Value) -> None:
    """Plots a distribution over several numbers as parallel coordinates."""
    _show("parallel", value, options)


@native("viz.bar")
def bar(xs: Value = None, ys: Value = None, options: Value = None, *_: Value) -> None:
    """Plots bars, from labels and heights or from an array of objects."""
    _show("bar", xs, ys, options)


@native("viz.line")
def line(xs: Value = None, ys: Value = None, options: Value = None, *_: Value) -> None:
    """Plots a line, from x and y values or from an array of objects."""
    _show("line", xs, ys, options)


@native("viz.scatter")
def scatter(xs: Value = None, ys: Value = None, options: Value = None, *_: Value) -> None:
    """Plots points, from x and y values or from an array of objects."""
    _show("scatter", xs, ys, options)


@native("viz.predictive")
def predictive(
    observed: Value = None, replicates: Value = None, options: Value = None, *_: Value
) -> None:
    """Plots observed data against data sets that the fitted model has simulated."""
    _show("predictive", observed, replicates, options)


@native("viz.fit")
def fit(value: Value = None, options: Value = None, *_: Value) -> None:
    """Plots each parameter of a fit: its marginal and traces, or its interval if there are many."""
    _show("fit", value, options)


@native("viz.gridworld")
def gridworld(world: Value = None, options: Value = None, *rest: Value) -> Value:
    """Plots a gridworld, with an agent's `trajectory` and its `actionExpectedUtilities`."""
    supplied = added_to("viz").get("gridworld")
    # A program may draw in its own way. A package's JavaScript would need a browser's canvas.
    if isinstance(supplied, FunctionType) and is_model_code(supplied):
        return supplied(world, options, *rest)
    _show("gridworld", world, options)
    return None


@native("viz.renderSpec")
def render_spec(*arguments: Value) -> Value:
    """Draws nothing and says so, unless the program has supplied it with `_.extend`."""
    if callable(supplied := added_to("viz").get("renderSpec")):
        return supplied(*arguments)
    current().effect("plotting", portable=True)
    current().note("viz.renderSpec is not supported, so nothing is drawn here")
    return None


for _replaceable in gridworld, render_spec:
    attributes_of(_replaceable)["stands_in"] = True


class Shelf:
    """What `editor.put` has stored. A page hands it from each box's run to the next."""

    def __init__(self) -> None:
        self.values: dict[str, Value] = {}
        self.givers: list[Run] = []

    def hand_to(self, run: Run) -> None:
        shelf = run.part(Shelf)
        shelf.values, shelf.givers = self.values, self.givers
        for earlier in self.givers:
            run.serial = max(run.serial, earlier.serial)
            run.may_mutate |= earlier.may_mutate
            run.world.memo.update(earlier.world.memo)
            # A function made by `mem` or `cache` holds on to its run, which must now be this one.
            earlier.merge_into(run)


@native("editor.put", "wpEditor.put")
def put(*arguments: Value) -> Value:
    """Stores a value under a name for later boxes; given only a value, returns a name for it."""
    run = current()
    run.effect("editor.put")
    shelf = run.part(Shelf)
    if not arguments:
        raise WebPPLError("editor.put needs a name and a value")
    if run not in shelf.givers:
        shelf.givers.append(run)
    named = len(arguments) > 1
    name = to_string(arguments[0]) if named else f"r{len(shelf.values)}"
    shelf.values[name] = snapshot(arguments[named])
    return None if named else name


@native("editor.get", "wpEditor.get")
def get(name: Value = None, *_: Value) -> Value:
    """The value that `editor.put` stored under a name, in this box or an earlier one."""
    current().effect("editor.get")
    values, name = current().part(Shelf).values, to_string(name)
    if name not in values:
        raise WebPPLError(
            f"editor.get found nothing stored as '{name}'",
            did_you_mean(name, values) or "The box that calls editor.put must have run first.",
        )
    return snapshot(values[name])


@native("editor.MCMCProgress", "wpEditor.MCMCProgress", fresh=True)
def mcmc_progress(*_: Value) -> Value:
    """An MCMC callback that does nothing, since a long run shows its progress unasked."""
    return {}
