"""`mem` and `cache`."""

from collections.abc import Hashable
from contextlib import suppress

from pywebppl.runtime.addresses import Address
from pywebppl.runtime.calls import Continuation, Step, cps, expect_function
from pywebppl.runtime.errors import Unstageable
from pywebppl.runtime.general.purity import CACHED, MadeChoice, NoChoices, call_without_choices
from pywebppl.runtime.general.trail import CacheTable, captures_any
from pywebppl.runtime.numeric.recorded import has_gradient
from pywebppl.runtime.registry import native
from pywebppl.runtime.run import ABSENT, Run, current
from pywebppl.runtime.traits import attributes_of
from pywebppl.runtime.values.keys import OWN_KEYS, keys_of, recorded_key, upgraded
from pywebppl.runtime.values.types import Function, Value


@native("mem", wraps="same", parametric=True)
def mem(f: Value = None, *_: Value) -> Value:
    """A function that gives the same result for the same arguments within one execution."""
    expect_function(f, "mem")
    run = current()
    serial, depth = run.next_serial(), run.depth
    run.handler.meet_memo(serial)

    def memoised(*args: Value) -> Value:
        if run.recording and (value := _if_pure(run, f, args)) is not ABSENT:
            return value
        is_own_key = len(args) == 1 and type(x := args[0]) in OWN_KEYS and x == x
        entry = (serial, x) if is_own_key else (serial, *keys_of(args))
        value = run.read(serial).memo.get(entry, ABSENT)
        if value is ABSENT:
            _check_depth(run, depth)
            value = f(*args)
            run.own_world().memo[entry] = value
        return value

    def in_cps(k: Continuation, a: Address, *args: Value) -> Step:
        if run.recording and (value := _if_pure(run, f, args)) is not ABSENT:
            return k(value)
        is_own_key = len(args) == 1 and type(x := args[0]) in OWN_KEYS and x == x
        entry = (serial, x) if is_own_key else (serial, *keys_of(args))
        value = run.world.memo.get(entry, ABSENT)
        if run.oldest_read > serial or run.barrier:
            run.read(serial)
        if value is not ABSENT:
            return k(value)
        _check_depth(run, depth)
        return cps(f)(_storing(run, entry, k), a, *args)

    memoised.__dict__ = {"cps": in_cps, "memoises": (f, serial), "serial": serial}
    return memoised


def _storing(run: Run, entry: Hashable, k: Continuation) -> Continuation:
    def store(value: Value) -> Step:
        run.own_world().memo[entry] = value
        return k(value)

    return store


def _check_depth(run: Run, made_at: int) -> None:
    if 0 < made_at < run.depth:
        run.warn(
            "this memoised function is first called inside a nested Infer, so its value there "
            "is forgotten when that Infer ends; call it once outside to fix the value"
        )


def _on_recorded(run: Run, f: Value, args: tuple[Value, ...]) -> Value:
    """Remembers a call by which recorded numbers it got, for the present execution.

    Two different ones may be equal, so this stands for a call by value only if `f` makes no choice,
    and changes no array or object that was there before.
    """
    name = f, *map(recorded_key, args)
    if (known := run.taped_calls.get(name)) is None:
        mutated = run.recording.mutated if run.recording else []
        oldest, earlier = run.oldest_read, len(mutated)
        run.oldest_read = started = run.next_serial()
        try:
            known = args, call_without_choices(run, CACHED, f, *args)  # keeps the keys' objects
            if run.recording and run.oldest_read < started:
                raise MadeChoice("a remembered function reads globalStore or mem")
        finally:
            run.oldest_read = min(oldest, run.oldest_read)
            if len(mutated) > earlier and captures_any(f, args, mutated[earlier:]):
                raise Unstageable("a remembered function changes an array or object of the model")
        run.taped_calls[name] = known
        if run.recording:
            run.recording.doubt_identity(known[1], args)
    return known[1]


def _if_pure(run: Run, f: Value, args: tuple[Value, ...]) -> Value:
    """For `mem`: `ABSENT` unless some arguments are recorded and `f` only computes."""
    if not has_gradient(args):
        return ABSENT
    world, run.world.frozen = run.world, True
    try:
        return _on_recorded(run, f, args)
    except MadeChoice:
        run.world = world
        return ABSENT


class _Recency:
    """Drops the least recently used entry of a full table, whose rows are `[value, last use]`.

    oldest: the entries as they were when it was last sorted, with the oldest at the end.
    """

    __slots__ = ("capacity", "clock", "oldest", "rows")

    def __init__(self, rows: CacheTable, capacity: float) -> None:
        self.rows, self.capacity, self.clock = rows, capacity, 0.0
        self.oldest: list[tuple[float, Hashable]] = []

    def use(self, row: list[Value]) -> Value:
        row[1] = self.clock = self.clock + 1.0
        return row[0]

    def add(self, entry: Hashable, value: Value) -> None:
        rows = self.rows
        rows[entry] = row = [value, None]
        self.use(row)
        while len(rows) > self.capacity:
            if not self.oldest:
                self.oldest = sorted([(rows[name][1], name) for name in rows])[::-1]
            last_use, name = self.oldest.pop()
            if rows[name][1] == last_use:
                rows.pop(name)


@native("cache", "dp.cache", wraps="pure", parametric=True)
def cache(f: Value = None, size: Value = None, *_: Value) -> Value:
    """A function that keeps its results for the whole run, or only the `size` last used."""
    expect_function(f, "cache")
    run = current()
    results, birth = CacheTable(), run.recording
    recency = _Recency(results, size) if type(size) is float and size >= 1.0 else None

    def on_recorded(args: tuple[Value, ...]) -> Value:
        try:
            return _on_recorded(run, f, args) if run.depth else f(*args)
        except (Unstageable, MadeChoice):
            # A recording can still use what `f` gave for these very values, if they are discrete.
            with suppress(Unstageable):
                if run.recording and not recency and (entry := keys_of(args)) in results:
                    return results[entry]
            raise

    def cached(*args: Value) -> Value:
        if run.taping and has_gradient(args):
            return on_recorded(args)
        entry = keys_of(args)
        value = results.get(entry, ABSENT)
        if value is not ABSENT:
            return value if recency is None else recency.use(value)
        if run.refills and cached in run.refills and not recency:
            for known, result in run.refills.pop(cached)():
                results.setdefault(keys_of(known), result)
            return cached(*args)
        if not results:
            results.mutations = run.mutations
        handler = run.handler
        if run.depth:
            run.handler = NoChoices(run, CACHED)
        try:
            value = f(*args)
        finally:
            run.handler = handler
        if run.recording is not birth and has_gradient(value):
            if recency:
                raise Unstageable("a cache with a size holds what a choice has made")
            return value  # its numbers must not outlive their recording
        if recency:
            recency.add(entry, value)
        else:
            results[entry] = value
        if results.watched:
            run.unscanned[id(value)] = value
        return value

    attributes_of(cached).update({"caches": f, "entries": results, "recency": recency})
    return cached


def contents_of(cached: Function) -> tuple[float | None, dict[Hashable, Value]]:
    """The size of a `cache`, and its results by the keys of their arguments."""
    results, recency = attributes_of(cached)["entries"], attributes_of(cached)["recency"]
    if recency is None:
        return None, dict(results)
    return recency.capacity, {entry: row[0] for entry, row in results.items()}


def restore(cached: Function, contents: dict[Value, Value]) -> None:
    results, recency = attributes_of(cached)["entries"], attributes_of(cached)["recency"]
    add = recency.add if recency else results.__setitem__
    for entry, value in contents.items():
        add(tuple(map(upgraded, entry)), value)
