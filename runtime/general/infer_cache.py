"""Memoises exact inference, so that agents who reason about each other cost time linear in depth.

It must be invisible. So a model is taken by its code and the very values that it captured, and a
run that had effects, or that read `globalStore` or an outer `mem`, is not stored. Each call gets a
distribution of its own, and its own copy of each array or object that the model makes.
"""

from collections.abc import Callable, Hashable, Sequence
from types import FunctionType
from typing import Any, NamedTuple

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


class Stored(NamedTuple):
    """A result of exact inference.

    held: the objects that the model had captured, which its key may name by identity.
    by_identity: it serves only a model that has captured the very same ones.
    made: the arrays and objects in the support that the model makes anew each time; None until a
        second run has told them from those that were there before.
    """

    result: Marginal
    held: list[Value]
    by_identity: bool
    made: list[Value] | None


class Memory:
    """The stored results of one run, and how many more each model's code may store."""

    __slots__ = ("credit", "mutations", "results")

    def __init__(self) -> None:
        self.results: dict[Hashable, Stored] = {}
        self.credit: dict[int, int] = {}
        self.mutations = 0


def fingerprint(value: Value, held: list[Value], depth: int = 0, nested: bool = False) -> Hashable:
    """Adds to `held` each object met, whose identity may yet turn out to matter.

    A function that is `nested` in an array or object goes by its identity, as in that one's key.
    """
    kind = type(value)
    if kind is str or (kind is float and value):
        return value  # type: ignore[no-any-return]
    if kind is float or kind is bool or value is None:
        return (repr(value),)
    held.append(value)
    if depth < 4 and len(held) < 64:
        depth += 1
        if kind is FunctionType and not nested and PROGRAM in value.__globals__:
            cells = value.__closure__ or ()
            captured = [fingerprint(cell.cell_contents, held, depth) for cell in cells]
            return id(value.__code__), *captured
        if kind is list and len(value) <= SMALL:
            return 0, *[fingerprint(item, held, depth, True) for item in value]
        if kind is dict and len(value) <= SMALL:
            return 1, *value, *[fingerprint(item, held, depth, True) for item in value.values()]
    return 2, id(value.views if isinstance(value, Marginal) else value)  # replicas share those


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


def remembered(run: Run, model: Value, options: Value, infer: Callable[[], Any]) -> Any:
    memory: Memory = run.part(Memory)
    code = id(model.__code__)
    credit = memory.credit.get(code, PATIENCE)
    if credit <= 0:
        return infer()
    held: list[Value] = []
    try:
        key = fingerprint(model, held), fingerprint(options or None, [])
    except ValueError:  # a captured variable is not yet bound
        return infer()
    stake = HIGH_STAKE if type(run.handler) is NoChoices or run.taping else 1
    if memory.mutations != run.mutations or len(memory.results) > CAPACITY:
        memory.results, memory.mutations = {}, run.mutations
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
        result = infer()
        pure = run.effects == effects and run.oldest_read >= started
    finally:
        run.oldest_read = min(oldest, run.oldest_read)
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
