import _thread
import gc
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from helpers import Outcome, evaluate

from pywebppl.limits import Limits
from pywebppl.runtime.errors import Interrupted, WebPPLError
from pywebppl.session import Session
from pywebppl.stack import on_deep_stack
from pywebppl.transpiler.source import Source

DEEP = "var deep = function(n) { n == 0 ? 0 : 1 + deep(n - 1) };"


def test_threads_recurse_at_once_and_the_limit_is_restored():
    limits = sys.getrecursionlimit(), gc.get_threshold()
    depths = [100_000, 10, 50_000, 1, 100_000, 20] * 2
    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(lambda n: evaluate(f"{DEEP} deep({n})"), depths)) == depths
    assert (sys.getrecursionlimit(), gc.get_threshold()) == limits


@pytest.fixture
def system(monkeypatch):
    """Makes the system start only the threads whose stack size passes a test."""

    def allowing(is_allowed):
        start = _thread.start_new_thread

        def start_if_allowed(*args):
            size = _thread.stack_size()
            _thread.stack_size(size)
            if not is_allowed(size):
                raise RuntimeError("can't start new thread")
            return start(*args)

        monkeypatch.setattr(_thread, "start_new_thread", start_if_allowed)

    return allowing


def test_the_stack_is_a_whole_number_of_pages(system):
    system(lambda size: size % 65536 == 0)
    assert on_deep_stack(_thread.get_ident, 765_432) != _thread.get_ident()


def test_runaway_recursion_on_a_small_stack_is_an_error_and_no_crash(system):
    system(lambda size: size < 40_000_000)
    limits = Limits(max_depth=200_001)
    assert evaluate(f"{DEEP} deep(10000)", limits=limits) == 10_000
    hint = r"room for [\d,]+ frames" if sys.version_info < (3, 12) else "raise --max-depth"
    with pytest.raises(WebPPLError, match=hint):
        evaluate("var f = function(n) { 1 + apply(f, [n]) }; f(1)", limits=limits)


def test_without_threads_a_program_runs_in_place(system):
    system(lambda size: False)
    limit = sys.getrecursionlimit()
    assert on_deep_stack(_thread.get_ident, 54_321) == _thread.get_ident()
    assert evaluate(f"{DEEP} print(0); deep(2000)", limits=Limits(max_depth=54_321)) == 2000
    assert sys.getrecursionlimit() == limit


def test_a_run_inside_a_run_stays_on_its_worker():
    outer, inner = on_deep_stack(lambda: (_thread.get_ident(), on_deep_stack(_thread.get_ident)))
    assert outer == inner != _thread.get_ident()
    session = Session()
    session.define("other", lambda: evaluate(f"{DEEP} print(0); deep(20000)"))
    assert session.execute(Source(f"{DEEP} other() + deep(20000)", "m.wppl")) == 40_000


def warmed(program):
    """A program whose next call will be tried in place, and a way to make that call."""
    outcome = Outcome(DEEP + program)
    outcome.session.call(lambda: None)
    return outcome, lambda *args: outcome.session.call(lambda: outcome.value(*args))


def test_a_short_call_runs_in_the_callers_thread():
    assert warmed("1")[0].session.call(_thread.get_ident) == _thread.get_ident()


def test_a_call_that_goes_deep_starts_again_without_a_trace():
    _, call = warmed(
        "globalStore.n = 0; (function(n) { globalStore.n += 1; [deep(n), globalStore.n] })"
    )
    assert [call(5.0), call(100_000.0), call(5.0)] == [[5, 1], [100_000, 2], [5, 3]]


def test_an_effect_happens_once():
    outcome, call = warmed("(function(n) { print('once'); deep(n) })")
    assert call(100_000.0) == 100_000 and outcome.output.printed == "once\n"


def test_a_short_call_may_start_another_run():
    assert warmed("1")[0].session.call(lambda: evaluate(f"{DEEP} deep(20000)")) == 20_000


def test_ctrl_c_stops_the_worker_and_the_session_goes_on():
    workers = []

    def interrupt():
        workers.append(_thread.get_ident())
        _thread.interrupt_main()

    session = Session(mode="interactive")
    session.define("interrupt", interrupt)
    spin = (
        "\nvar f = function(n) { n == 90 && interrupt(); n < 2 ? n : f(n - 1) + f(n - 2) }\nf(90)"
    )
    with pytest.raises(Interrupted, match=r"m\.wppl:2:\d+: interrupted"):
        session.execute(Source(spin, "m.wppl"))
    for _ in range(1000):
        if workers[0] in sys._current_frames():
            threading.Event().wait(0.01)
    assert workers[0] not in sys._current_frames()
    assert session.execute(Source("f(10)", "next.wppl")) == 55


def test_a_worker_that_has_no_memory_to_start_does_not_leave_its_caller_waiting(monkeypatch):
    def starved(action):
        raise MemoryError

    monkeypatch.setattr("pywebppl.stack._idle", [])
    monkeypatch.setattr("pywebppl.stack._roomy", starved)
    with pytest.raises(MemoryError):
        on_deep_stack(int)
