"""Memoises exact inference, so that agents who reason about each other cost time linear in depth.

It must be invisible. So a model is taken by its code and the very values that it captured, and a
run that had effects, or that read `globalStore` or an outer `mem`, is not stored. Each call gets a
distribution of its own, and its own copy of each array or object that the model makes.
"""

from collections.abc import Hashable, Sequence
from math import copysign
from types import FunctionType
from typing import Any, Protocol

from pywebppl.runtime.distributions.tables import Marginal, SampleBasedMarginal
from pywebppl.runtime.errors import PROGRAM
from pywebppl.runtime.general.purity import NoChoices
from pywebppl.runtime.run import Run
from pywebppl.runtime.values.types import NULL, Value

CAPACITY = 200_000
PATIENCE = 10_000  # results of one model that are stored before hits must justify more
HIGH_STAKE = 25  # where a hit is unlikely: `cache` has missed already, or numbers are recorded
SMALL = 12  # items in an array or object that is taken by its contents
_SCALARS = frozenset({str, float, bool, type(None), type(NULL)})


class ExactMethod(Protocol):
    def perform(self, run: Run, model: Value, given: Value) -> Value: ...


class Stored:
    """A result of exact inference.

    held: the objects that the model had captured, which its key may name by identity.
    by_identity: it serves only a model that has captured the very same ones.
    made: the arrays and objects in the support that the model makes anew each time; None until a
        second run has told them from those that were there before.
    """

    __slots__ = ("by_identity", "held", "made", "result")

    def __init__(
        self, result: Marginal, held: list[Value], by_identity: bool, made: list[Value] | None
    ) -> None:
        self.result, self.held, self.by_identity, self.made = result, held, by_identity, made


class Memory:
    """The stored results of one run, and how many more each model's code may store."""

    __slots__ = ("credit", "mutations", "results")

    def __init__(self) -> None:
        self.results: dict[Hashable, Stored] = {}
        self.credit: dict[int, int] = {}
        self.mutations = 0


def fingerprint(
    value: Value, parts: list[Any], held: list[Value], depth: int, nested: bool
) -> None:
    """Adds a value's key to `parts`, and to `held` each object met, whose identity may yet matter.

    All but plain strings and numbers start with a type, so the parts read back in one way only.
    A function that is `nested` in an array or object goes by its identity, as in that one's key.
    """
    kind = type(value)
    if kind is str or (kind is float and value) or value is None:
        parts.append(value)
        return
    if kind is float or kind is bool:
        parts.append(kind)
        parts.append(value if kind is bool else copysign(1.0, value))
        return
    held.append(value)
    is_near = depth < 4 and len(held) < 64
    if is_near and kind is FunctionType and not nested and PROGRAM in value.__globals__:
        parts.append(kind)
        parts.append(id(value.__code__))
        for cell in value.__closure__ or ():
            fingerprint(cell.cell_contents, parts, held, depth + 1, False)
    elif is_near and (kind is list or kind is dict) and len(value) <= SMALL:
        parts.append(kind)
        parts.append(len(value))
        if kind is dict:
            parts += value
        for item in value if kind is list else value.values():
            fingerprint(item, parts, held, depth + 1, True)
    else:
        parts.append(object)
        parts.append(id(value.shared_part() if isinstance(value, Marginal) else value))


def _shows_any(values: list[Value], held: list[Value]) -> bool:
    """Whether a result hands back one of the captured objects, or a function that might."""
    identities = set(map(id, held))
    while values:
        value = values.pop()
        kind = type(value)
        if kind not in _SCALARS:
            if id(value) in identities or (kind is not list and kind is not dict):
                return True
            values += value.values() if kind is dict else value
    return False


def _made_anew(first: Sequence[Value], second: Sequence[Value]) -> list[Value] | None:
    """The arrays and objects in a second run's values that are not the first run's own.

    None if anything else is new, such as a function: that cannot be copied.
    """
    made: dict[int, Value] = {}
    pending = [(first, second)]
    while pending:
        earlier, later = pending.pop()
        if len(earlier) != len(later):
            return None
        for a, b in zip(earlier, later, strict=True):
            if a is b or type(b) in _SCALARS or id(b) in made:
                continue
            if type(a) is type(b) is list:
                pending.append((a, b))
            elif type(a) is type(b) is dict:
                pending.append((list(a.values()), list(b.values())))
            else:
                return None
            made[id(b)] = b
    return list(made.values())


def remembered(run: Run, model: Value, options: Value, method: ExactMethod) -> Any:
    memory: Memory = run.part(Memory)
    code = id(model.__code__)
    credit = memory.credit.get(code, PATIENCE)
    if credit <= 0:
        return method.perform(run, model, options)
    held: list[Value] = []
    parts: list[Any] = []
    try:
        fingerprint(model, parts, held, 0, False)
        if options:
            fingerprint(options, parts, [], 0, False)
    except ValueError:  # a captured variable is not yet bound
        return method.perform(run, model, options)
    stake = HIGH_STAKE if type(run.handler) is NoChoices or run.taping else 1
    if memory.mutations != run.mutations or len(memory.results) > CAPACITY:
        memory.results, memory.mutations = {}, run.mutations
    key = tuple(parts)
    found = memory.results.get(key)
    if found and found.by_identity and list(map(id, found.held[1:])) != list(map(id, held[1:])):
        found = None
    if found and found.made is not None:
        memory.credit[code] = credit + 20 * stake
        if found.by_identity:
            run.compare_identities(*held)
        return found.result.replica(found.made)

    effects, oldest = run.effects, run.oldest_read
    checks = run.identity_checks + run.function_keys
    run.oldest_read = started = run.next_serial()
    try:
        result = method.perform(run, model, options)
        pure = run.effects == effects and run.oldest_read >= started
    finally:
        if oldest < run.oldest_read:
            run.oldest_read = oldest
    memory.credit[code] = memory.credit.get(code, PATIENCE) - stake
    if not pure or isinstance(result, SampleBasedMarginal):
        return result

    values = result.masses()[0]
    made: list[Value] | None = []
    if not _SCALARS.issuperset(map(type, values)):
        made = _made_anew(list(found.result.masses()[0]), list(values)) if found else None
    by_identity = len(held) > 1 and (
        run.identity_checks + run.function_keys != checks or _shows_any(list(values), held)
    )
    memory.results[key] = Stored(result, held, by_identity, made)
    return result.replica(made) if made else result
