"""Markov chain kernels: moves from trace to trace that leave the posterior unchanged.

A kernel is a module with `OPTIONS` and `make(options)`, which gives a `Move`.
"""

from collections.abc import Callable
from importlib import import_module
from typing import NamedTuple

from pywebppl.runtime.errors import WebPPLError
from pywebppl.runtime.inference.options import Options, one_of, read_options
from pywebppl.runtime.inference.trace import Trace, Tracer
from pywebppl.runtime.values.inspect import describe
from pywebppl.runtime.values.types import Value

KERNELS = {"MH": "mh"}

Move = Callable[[Tracer, Trace, int], Trace]
"""Leaves the given number of first choices alone. Gives the same trace if it rejects."""


class Kernel(NamedTuple):
    name: str
    options: Options
    move: Move


def read_kernel(option: str, value: Value) -> Kernel:
    """From a name, or an object such as `{HMC: {steps: 10}}`."""
    if type(value) is not str and not (type(value) is dict and len(value) == 1):
        raise WebPPLError(f"`{option}` must be a name or an object of one, not {describe(value)}")
    name, given = (value, None) if type(value) is str else next(iter(value.items()))
    module = import_module(f"{__name__}.{KERNELS[one_of(*KERNELS)(option, name)]}")
    options = read_options(name, module.OPTIONS, given)
    return Kernel(name, options, module.make(options))
