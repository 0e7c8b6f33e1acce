"""`Optimize`: changes the parameters, step by step, to raise an estimator's objective."""

from math import isfinite, sqrt
from typing import TYPE_CHECKING

from pywebppl.runtime import costs
from pywebppl.runtime.errors import WebPPLError
from pywebppl.runtime.executors import Gradients, Objective, Progress, Task
from pywebppl.runtime.general.parameters import Parameters
from pywebppl.runtime.general.purity import call_without_choices
from pywebppl.runtime.general.stepper import Model
from pywebppl.runtime.inference import paths
from pywebppl.runtime.inference.results.samples import VERBOSE
from pywebppl.runtime.inference.variational.estimators import Estimate, read_estimator
from pywebppl.runtime.inference.variational.optimisers import ascend, read_optimiser
from pywebppl.runtime.options import (
    Option,
    Options,
    count,
    flag,
    function,
    named,
    read_options,
    within,
)
from pywebppl.runtime.run import Run
from pywebppl.runtime.values.convert import to_string, truthy
from pywebppl.runtime.values.tensor import Tensor
from pywebppl.runtime.values.types import Value

if TYPE_CHECKING:
    from pywebppl.runtime.staging.tracing.stage import Stage


def _strength(name: str, value: Value) -> Value:
    if type(value) is float:
        return within(0.0)(name, value)
    declared = {"strength": Option(1.0, "the penalty's weight", within(0.0))}
    return read_options("l2", declared, named(name, value, ["l2"])[1])["strength"]


def _limit(name: str, value: Value) -> Value:
    return within(0.0, above=True)(name, value) if truthy(value) else None


OPTIONS = {
    "steps": Option(1, "how many steps to take", count(0)),
    "optMethod": Option(
        read_optimiser("optMethod", "adam"),
        "sgd, adagrad, rmsprop or adam, with its options",
        read_optimiser,
    ),
    "estimator": Option(
        read_estimator("estimator", "ELBO"), "ELBO, EUBO or dream, with its options", read_estimator
    ),
    "weightDecay": Option(0.0, "s, for a penalty of s x^2 / 2 on each parameter met", _strength),
    "clip": Option(None, "the greatest length that the gradient may have", _limit),
    "onStep": Option(None, "gets each step's index and objective; true ends the run", function),
    "onFinish": Option(None, "gets `{history}`, the objective at each step", function),
    "checkGradients": Option(True, "warn of a parameter whose gradient is always zero", flag),
    "showGradNorm": Option(False, "report the length of the gradient", flag),
    "verbose": VERBOSE,
}


def _recorded(run: Run, task: Task, options: Options, steps: int) -> Objective | None:
    if not paths.may_record(run, task, steps * options["samples"]):
        return None
    from pywebppl.runtime.inference.variational.elbo import Elbo
    from pywebppl.runtime.recording.objective import ReplayedObjective

    elbo = Elbo(run, task.model, options)
    objective = ReplayedObjective(
        run, task.model, lambda: elbo.once()[1], options["samples"], steps
    )
    return objective if paths.note_recording(run, task, objective.shapes.obstacle) else None


def _estimators(run: Run, model: Model, options: Options) -> tuple[Estimate, Objective | None]:
    """Also gives a graph's estimator, if there is one. The first estimate is made on the general
    path, where it creates the parameters."""
    name, own, module = options["estimator"]
    world, first_work, steps = run.world, run.work, options["steps"]
    general: Estimate = module.make(run, model, own)
    first = [general()]
    work = costs.GRADIENT_STEP * (run.work - first_work) * (steps - 1)
    run.world = world

    def staged(stage: "Stage") -> Objective:
        from pywebppl.runtime.staging.executors.variational import trainer

        rule_at = options["optMethod"].rule if is_plain(options) else None
        return trainer(stage, model, own, steps, rule_at)

    task = Task(name, model, world, work, needs_numpy=False)
    fast = None
    if name == "ELBO":
        fast = paths.try_staged(run, task, staged, lambda made: made) or _recorded(
            run, task, own, steps
        )
    return lambda: first.pop() if first else (fast and fast.estimate()) or general(), fast


def is_plain(options: Options) -> bool:
    """Whether a step does nothing but apply a rule that is known beforehand."""
    extras = [options[name] for name in ("weightDecay", "clip", "onStep")]
    return not any(extras) and not callable(options["optMethod"].options["stepSize"])


def _squared_length(gradient: Value) -> float:
    return sum([g * g for g in gradient]) if type(gradient) is list else float(gradient @ gradient)


def _combined(scale: float, gradient: Value, other_scale: float, value: Tensor) -> Value:
    if type(gradient) is list:
        return [scale * g + other_scale * x for g, x in zip(gradient, value.entries, strict=True)]
    return scale * gradient + other_scale * value.array


def _adjusted(
    gradients: Gradients, values: dict[str, Tensor], options: Options, live: dict[str, bool]
) -> tuple[Gradients, float]:
    """The gradient after weight decay and clipping, and its length before the clipping."""
    decay, limit, total = options["weightDecay"], options["clip"], 0.0
    for name, gradient in gradients.items():
        if decay:
            gradient = gradients[name] = _combined(1.0, gradient, -decay, values[name])
        squared = _squared_length(gradient)
        if not isfinite(squared):
            raise WebPPLError(
                f"the gradient of the parameter `{name}` is not finite",
                "Lower `stepSize`, set `clip`, or keep the parameter off the edge of its range.",
            )
        live[name] = squared > 0.0 or live.get(name, False)
        total += squared
    length = sqrt(total)
    if limit and length > limit:
        for name, gradient in gradients.items():
            gradients[name] = _combined(limit / length, gradient, 0.0, values[name])
    return gradients, length


def train(run: Run, model: Model, options: Options) -> None:
    store: Parameters = run.part(Parameters)
    steps, sign, world = options["steps"], options["estimator"].module.SIGN, run.world
    estimate, fast = _estimators(run, model, options) if steps else (None, None)
    progress = Progress()
    sums, live, history = progress.sums, progress.live, progress.history
    between_notes = (options["verbose"] or options["showGradNorm"]) and max(1, steps // 20)
    while (step := len(history)) < steps:
        assert estimate
        objective, gradients = estimate()
        history.append(sign * objective)
        values, run.world = store.values, world
        gradients, length = _adjusted(gradients, values, options, live)
        rule = options["optMethod"].rule(float(step))
        for name, gradient in gradients.items():
            values[name], sums[name] = ascend(rule, values[name], gradient, sums.get(name))
        if between_notes and not step % between_notes:
            norm = f", gradient of length {to_string(length)}" * options["showGradNorm"]
            run.note(f"step {step}: objective {to_string(history[-1])}{norm}")
        if on_step := options["onStep"]:
            stop = call_without_choices(run, "onStep", on_step, float(step), history[-1])
            world = run.world
            if truthy(stop):
                break
        if fast and not step % (stretch := between_notes or steps) and is_plain(options):
            fast.optimise(progress, min(steps, step + stretch), steps)
        if not step & 63:
            run.progress("optimize", step, steps)
    run.progress("optimize", steps, steps)
    idle = [name for name, moved in live.items() if not moved]
    if idle and options["checkGradients"]:
        run.warn(f"the gradient of the parameter `{idle[0]}` was zero at every step")
    run.world = world
    if options["onFinish"]:
        options["onFinish"]({"history": history})
