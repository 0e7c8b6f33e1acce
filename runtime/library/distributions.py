"""Gives each declared distribution its constructor, `Gaussian`, and its sampler, `gaussian`."""

from operator import itemgetter

from pywebppl.runtime.distributions.base import DECLARED, Distribution
from pywebppl.runtime.library.probability import sampler
from pywebppl.runtime.registry import native
from pywebppl.runtime.values.types import Value


def _publish(kind: type[Distribution]) -> None:
    name, names = kind.__name__, [parameter.name for parameter in kind.parameters]
    size, fields = len(names), itemgetter(*names, *names[:1]) if names else None

    def construct(given: Value = None, *_: Value) -> Distribution:
        if fields and type(given) is dict and len(given) == size:
            try:
                args = fields(given)
            except KeyError:
                return kind.from_fields(given)
            return kind(*args)
        return kind.from_fields({} if given is None else given)

    def from_arguments(*args: Value) -> Distribution:
        return construct(args[0]) if args and type(args[0]) is dict else kind(*args)

    construct.__doc__ = from_arguments.__doc__ = kind.__doc__
    vars(construct)["constructs"] = kind
    native(name)(construct)
    kinds: dict[type | None, str] = {float: "number", bool: "boolean"}
    lower_case = name.lower() if name.isupper() else name[0].lower() + name[1:]
    native(lower_case, samples=True, returns=kinds.get(kind.gives))(sampler(from_arguments))


for _kind in DECLARED.values():
    _publish(_kind)
