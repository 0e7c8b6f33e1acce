"""Machine code in a whole process: its cache, its memory, Ctrl-C, threads and other processes."""

import re

import pytest

FIB = "var fib = function(n) { n < 2 ? n : fib(n - 1) + fib(n - 2) }"
CHAIN = """
var walk = function(n) {
  n == 0 ? [] : [{step: flip() ? 'a' + n : gaussian(0, 1)}].concat(walk(n - 1)) }
var fit = function(options) {
  Infer(_.assign({method: 'MCMC'}, options), function() {
    var path = walk(1 + randomInteger(4))
    condition(path.length != 2)
    return path.length }) }
"""
START = f"""
import gc, sys, time, threading, pywebppl
from pywebppl.runtime.compiled import watch
from pywebppl.runtime.costs import Ledger
from pywebppl.session import Session
from pywebppl.transpiler.source import Source
Ledger.raises_bugs = True
FIB, CHAIN = {FIB!r}, {CHAIN!r}

def session_with(text):
    session = Session(1, mode="interactive", staging=False)
    session.execute(Source(text, "model.wppl"))
    return session

def evaluate(session, text):
    return session.execute(Source(text, "cell.wppl"))

def eventually(condition):
    end = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < end
"""


@pytest.fixture
def script(supported, python):
    """Gives what some Python prints. It must end well, and with nothing on standard error."""

    def script(text, mode="always", **env):
        ended = python(
            "-X", "faulthandler", "-c", START + text, env={"PYWEBPPL_COMPILE": mode, **env}
        )
        assert (ended.status, ended.err) == (0, ""), ended.err
        return ended.out.strip()

    return script


def test_by_default_a_long_run_is_compiled_and_a_short_one_is_not(script):
    text = """
session = session_with(FIB)
print(evaluate(session, "fib(5)"), "llvmlite" in sys.modules)
eventually(lambda: evaluate(session, "fib(23)") == 28657 and len(session.linkage.machine_code) > 0)
print(evaluate(session, "fib(30)"))
"""
    assert script(text, mode="").split() == ["5.0", "False", "832040.0"]


def test_an_unknown_mode_is_refused(run, monkeypatch):
    monkeypatch.setenv("PYWEBPPL_COMPILE", "yes")
    status, _, err = run("1")
    assert status == 1 and "PYWEBPPL_COMPILE must be one of auto, always, never" in err


def test_without_llvmlite_a_program_is_interpreted(python):
    text = "sys.modules['llvmlite'] = None; print(pywebppl.run(FIB + ';fib(10)'), watch.engine)"
    ended = python("-c", START + text, env={"PYWEBPPL_COMPILE": "always"})
    assert ended == (0, "55 None\n", "")


def test_a_cache_that_cannot_be_made_costs_only_time(script, write):
    text = "session = session_with(FIB); print(evaluate(session, 'fib(10)'), bool(watch.engine))"
    assert script(text, PYWEBPPL_CACHE=str(write("a file", ""))) == "55.0 True"


ENDS_WHILE_STARTING = """
from pywebppl import cli
from pywebppl.runtime.compiled.toolchain import Toolchain
begun, compile_support = threading.Event(), Toolchain._support
def slowly(toolchain):
    begun.set()
    time.sleep(%s)
    print("went on", flush=True)
    return compile_support(toolchain)
def run(arguments):
    session = session_with(FIB)
    eventually(lambda: evaluate(session, "fib(18)") and begun.is_set())
    return 0
Toolchain._support, cli.run = slowly, run
cli.main()
"""


def test_a_command_that_ends_during_the_first_compiling_still_stores_that(script, tmp_path):
    script(ENDS_WHILE_STARTING % 0.2, mode="", PYWEBPPL_CACHE=str(tmp_path / "new"))
    assert len([*tmp_path.glob("new/compiled/*/support")]) == 1


def test_a_command_does_not_wait_for_what_cannot_be_stored(script, write):
    assert script(ENDS_WHILE_STARTING % 5, mode="", PYWEBPPL_CACHE=str(write("a file", ""))) == ""


def test_very_deep_recursion_gives_its_value_and_frees_its_list(script):
    text = """
session = session_with('''
var list = function(n) { n == 0 ? null : {rest: [list(n - 1)]} }
var length = function(xs) { xs == null ? 0 : 1 + length(xs.rest[0]) }
var through = function(n) { n == 0 ? 0 : 1 + map(through, [n - 1])[0] }''')
print(evaluate(session, "length(list(100000))"), evaluate(session, "through(10000)"))
"""
    assert script(text) == "100000.0 10000.0"


def test_runaway_recursion_through_the_library_is_reported(script):
    """Where it ends may differ, since a function that is copied into its caller has no frame."""
    text = """
try:
    pywebppl.run("var f = function(n) { map(x => f(x + 1), [n]) }; f(0)", max_depth=20000)
except pywebppl.WebPPLError as error:
    print(error)
"""
    assert re.match(r"<model>:1:\d+: error: runaway recursion", script(text))


def test_large_frames_do_not_overflow_a_stack(script):
    text = """
from pywebppl import stack
stack.BYTES_PER_FRAME = 80  # so that a worker's stack is soon used up
body = "".join("var x%d = n < 0 ? [o.a, o.b * n, Math.max(n, o.c[1])] : n;" % i for i in range(25))
body += "return n == 0 ? 0 : 1 + f(n - 1, o) + 0 * x0"
with open("m.wppl", "w") as file:
    file.write("var f = function(n, o) { %s }; f(2)" % body)
f = pywebppl.load("m.wppl").f
print(f(9000, {}))
threading.stack_size(2 << 20)
thread = threading.Thread(target=lambda: print(f(1, {}), f(1, {}), f(900, {})))
thread.start()
thread.join()
"""
    assert script(text).split() == ["9000", "1", "1", "900"]


def test_ctrl_c_is_answered_and_the_session_goes_on(script, write):
    """A loop that never looked at it would never end, so no clock is needed."""
    write("lab.js", "exports.spin = function() { for (var i = 0; ; i++) {} }")
    text = """
import _thread
from pywebppl import stack
from pywebppl.packages import Packages
from pywebppl.runtime.errors import Interrupted
session = session_with(FIB + CHAIN)
Packages(session, "model.wppl", verbose=False).require("./lab.js")
evaluate(session, "fit({samples: 100, verbose: false})")
session.define("soon", lambda: threading.Timer(0.15, _thread.interrupt_main).start())
for endless in "fib(90)", "lab.spin()", "fit({samples: 10, burn: 1e12})":
    try:
        evaluate(session, "soon(); " + endless)
    except Interrupted as interrupted:
        print("interrupted" in str(interrupted))
print(evaluate(session, "fib(10)"))
"""
    assert script(text).split() == ["True", "True", "True", "55.0"]


def test_a_long_chain_holds_no_more_memory_than_a_short_one(script):
    text = """
session = session_with(CHAIN)
def blocks(steps):
    evaluate(session, "fit({samples: 10, burn: %d}); 0" % steps)
    watch.engine.interpreter.drain_pools()
    gc.collect()
    return sys.getallocatedblocks()
print(-blocks(2000) + blocks(30000))
"""
    assert int(script(text)) < 2000


def test_machine_code_is_freed_with_its_session(script):
    text = """
import weakref
def machine_code(n):
    session = session_with(FIB + "; var shifted = x => map(y => y + %d, [fib(x)])[0]" % n)
    assert evaluate(session, "shifted(10)") == 55 + n
    kept = session.linkage.machine_code  # listings, and tuples that end with specialised code
    return [weakref.ref(x[-1].owner if type(x) is tuple else x) for x in kept]
held = [reference for n in range(6) for reference in machine_code(n)]
pywebppl.run("1")
watch.engine.rest()
gc.collect()
print(len(held) > 12, sum(reference() is not None for reference in held))
"""
    assert script(text) == "True 0"


def test_threads_and_other_processes_give_the_same(script):
    text = """
import os
from concurrent.futures import ThreadPoolExecutor
sys.setswitchinterval(0.0001)
def mean(seed, **settings):
    program = CHAIN + "expectation(fit({samples: 600}))"
    return pywebppl.run(program, seed=seed, staging=False, **settings)
with ThreadPoolExecutor(3) as threads:
    print(list(threads.map(mean, [1, 2, 1, 3])))
print([result.value for result in pywebppl.sweep(FIB + ";fib(n)", {"n": [5, 15]}, cores=2)])
if hasattr(os, "fork"):
    import warnings
    sys.stdout.flush()
    with warnings.catch_warnings(action="ignore"):  # that the process has threads
        child = os.fork()
    if not child:
        print(mean(4), flush=True)
        os._exit(0)
    assert os.waitpid(child, 0)[1] == 0
"""
    assert script(text) == script(text, mode="never")


def test_chains_in_other_processes_give_the_same(script):
    text = """
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
with ProcessPoolExecutor(1, get_context("spawn")) as executor:
    program = CHAIN + "expectation(fit({samples: 1500, chains: 2}))"
    print(pywebppl.run(program, seed=1, staging=False, executor=executor))
"""
    assert script(text) == script(text, mode="never")


def test_a_later_cell_may_redefine_what_compiled_code_uses(script):
    text = """
session = session_with("var scale = 2; var f = function(xs) { scale * sum(xs) }")
print(evaluate(session, "f([1, 2])"))
print(evaluate(session, "var scale = 10; var sum = function(xs) { 7 }; [f([1, 2]), sum([1])]"))
session.define("product", 5.0)
print(evaluate(session, "(function() { product })()"))
"""
    assert script(text) == script(text, mode="never")


def test_a_later_package_may_redefine_what_compiled_code_uses(script, write):
    first = write("first.wppl", "var scale = 2; var f = function() { scale }; repeat(500, f)")
    second = write("second.wppl", "var scale = 10")
    text = f"print(pywebppl.run('sum(repeat(500, f))', require=[{str(first)!r}, {str(second)!r}]))"
    assert float(script(text)) == 5000
