"""Variational inference: `Optimize` fits the parameters of the guides, and the samples are then
drawn from the guides. A choice that names no guide gets an independent one of its own."""

from pywebppl.runtime.costs import Ledger
from pywebppl.runtime.distributions.tables import Marginal
from pywebppl.runtime.general.stepper import Model
from pywebppl.runtime.inference.methods import forward
from pywebppl.runtime.inference.results.samples import CALLBACKS, ONLY_MAP, SAMPLES
from pywebppl.runtime.inference.variational import training
from pywebppl.runtime.options import Options
from pywebppl.runtime.run import Run

OPTIONS = {"samples": SAMPLES, **training.OPTIONS, "onlyMAP": ONLY_MAP, "callbacks": CALLBACKS}


def infer(run: Run, model: Model, options: Options) -> Marginal:
    training.train(run, model, options)
    outcomes = run.part(Ledger).outcomes
    of_training = outcomes.pop(model, None)
    run.world.frozen = True
    drawing = {name: options.get(name) for name in forward.OPTIONS}
    marginal = forward.infer(run, model, {**drawing, "guide": True})
    if of_training:  # which is most of the work, and so what `--explain` should tell of
        outcomes[model] = of_training
    return marginal
