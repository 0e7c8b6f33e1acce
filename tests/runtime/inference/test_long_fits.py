"""Starting a chain, going on from an earlier one, refitting, and keeping what was drawn."""

import csv
import os
import pickle
import signal
import subprocess
import sys
import time
from collections import Counter
from pathlib import Path

import pytest
from helpers import Outcome, evaluate

import pywebppl

CREEPING = """function() {
  var kind = uniformDraw(['a', 'b'])
  return gaussianDrift({mu: 0, sigma: 100, width: 0.001})
}"""
POSTERIOR = "function() { var x = gaussian(0, 1); observe(Gaussian({mu: x, sigma: 1}), 2); x }"


def test_a_chain_starts_from_given_values(path):
    fit = evaluate(f"Infer({{method: 'MCMC', samples: 5, init: [1, 42], chains: 2}}, {CREEPING})")
    assert fit.draws() == pytest.approx([42] * 10, abs=0.1)


def test_nuts_starts_from_given_values():
    far_apart = "function() { var x = gaussian(0, 30); factor(-Math.pow(x * x - 900, 2)); x }"
    for start in -30, 30:
        options = f"method: 'MCMC', kernel: 'NUTS', burn: 20, samples: 5, init: [{start}]"
        assert evaluate(f"Infer({{{options}}}, {far_apart})").draws()[-1] * start > 800


@pytest.mark.parametrize(
    ("init", "reason"),
    [
        ("[1]", "it has 1 value, but the model makes more"),
        ("[1, 2, 3]", "it has 3 values, but the model makes 2"),
        ("[1, 'x']", "choice 2 is from Gaussian, which cannot give"),
        ("{x: 1}", "must be an earlier fit, or an array"),
        ("Infer({method: 'forward'}, flip)", "does not know the last states"),
    ],
)
def test_a_start_that_does_not_fit_is_refused(init, reason):
    with pytest.raises(pywebppl.WebPPLError, match=reason):
        evaluate(f"Infer({{method: 'MCMC', init: {init}}}, {CREEPING})")


def test_each_chain_goes_on_from_its_own_last_state(path):
    first, second = evaluate(f"""var model = {CREEPING}
      var first = Infer({{method: 'MCMC', samples: 4, chains: 3}}, model);
      [first, Infer({{method: 'MCMC', samples: 2, init: first}}, model)]""")
    assert second.chains == 3
    assert second.draws()[::2] == pytest.approx(first.draws()[3::4], abs=0.02)


def test_a_fit_goes_on_from_a_pickle():
    program = f"Infer({{method: 'MCMC', samples: 3, init: earlier}}, {CREEPING})"
    first = pywebppl.run(program.replace(", init: earlier", ""), chains=2, seed=1)
    second = pywebppl.run(program, {"earlier": pickle.loads(pickle.dumps(first))}, seed=2)
    ends = [fit.to_pandas().groupby("chain").value.last().tolist() for fit in (first, second)]
    assert ends[1] == pytest.approx(ends[0], abs=0.02)


def test_the_kernel_flag_refits_continuous_models_and_says_how(run):
    ended = run(
        f"""var fit = Infer({{method: 'incrementalMH', samples: 1e6, lag: 50}}, {POSTERIOR})
        print([fit.samples.length, Math.round(expectation(fit) * 3)])
        Infer({{method: 'MCMC', samples: 2000}}, flip).samples.length""",
        *["--kernel", "nuts", "--random-seed", "1"],
    )
    assert ended.out.split() == ["[", "1000,", "3", "]", "2000"]
    assert "in place of `samples: 1000000`, `lag: 50`" in ended.err
    assert "model.wppl:3: note: this model keeps its own kernel" in ended.err


def test_a_refitted_church_query_keeps_its_length():
    program = "(length (mh-query 1200 1 (define x (gaussian 0 1)) x #t))"
    assert pywebppl.run(program, language="church", kernel="NUTS") == 1200


def test_infer_with_no_method_uses_nuts_for_continuous_choices():
    outcome = Outcome("""Infer(function() {
      var x = gaussian(0, 100); observe(Gaussian({mu: x, sigma: 0.01}), 2); return x })""")
    assert "Infer uses MCMC with NUTS" in outcome.notes and "warning" not in outcome.notes
    assert sum(outcome.value.draws()) / 1000 == pytest.approx(2, abs=0.002)


def test_infer_with_no_method_keeps_mh_beside_a_hard_condition():
    outcome = Outcome("""Infer(function() {
      var x = gaussian(0, 1), y = gaussian(0, 1); condition(x + y > 5.5); return x + y })""")
    assert "Infer uses MCMC, since" in outcome.notes
    assert sum(outcome.value.draws()) / 1000 == pytest.approx(5.83, abs=0.25)  # a truncated normal


def test_a_single_long_chain_is_checked(path):
    assert "has not converged" in Outcome(f"MCMC({CREEPING}, {{samples: 1000}})").notes
    assert not Outcome(f"MCMC({POSTERIOR}, {{samples: 2000}})").notes


def test_keeping_states_changes_no_draw(run, path):
    program = f"Infer({{method: 'MCMC', samples: 2500, lag: 1, burn: 3}}, {POSTERIOR})"
    run(program, "--csv", "o.csv", "--random-seed", "1")
    written = [float(row["value"]) for row in rows("o.csv")]
    assert pywebppl.run(program, seed=1).to_pandas().value.tolist() == written


def rows(path):
    return list(csv.DictReader(Path(path).read_text().splitlines()))


FAILING = "function() { var x = uniform(0, 1); return x < 0.002 ? nope : x }"


@pytest.mark.parametrize("options", ["", "chains: 3", "chains: 3, callbacks: [{finish: _.noop}]"])
def test_an_error_carries_the_draws_so_far(options):
    with pytest.raises(pywebppl.WebPPLError, match="nope") as caught:
        pywebppl.run(f"Infer({{method: 'MCMC', samples: 300, {options}}}, {FAILING})", seed=5)
    *finished, last = [len(chain.to_pandas()) for chain in caught.value.draws]
    assert 0 < last < 300 and finished == [300] * len(finished) and bool(finished) == bool(options)
    program = "Infer({method: 'MCMC', samples: 1, init: draws}, function() { uniform(0, 1) })"
    assert pywebppl.run(program, {"draws": caught.value.draws}).chains == len(finished) + 1


def test_an_error_carries_no_draws_of_an_earlier_call(write):
    write("m.wppl", "var fit = function() { MCMC(flip) }, fail = function() { nope }")
    model = pywebppl.load("m.wppl")
    model.fit()
    with pytest.raises(pywebppl.WebPPLError) as caught:
        model.fail()
    assert caught.value.draws == []


def test_csv_keeps_a_fit_that_an_error_follows(run):
    ended = run(f"var fit = MCMC({POSTERIOR}, {{chains: 2}}); fitt", "--csv", "o.csv")
    assert ended.status == 1 and "o.csv has the 200 draws" in ended.err
    assert Counter(row["chain"] for row in rows("o.csv")) == {"0": 100, "1": 100}


def test_csv_does_not_also_print_every_draw(run):
    assert len(run(f"MCMC({POSTERIOR}, {{samples: 500}})", "--csv", "o.csv").out.splitlines()) == 2
    assert run("repeat(50, flip)", "--csv", "o.csv").out == "(50 rows)\n"


ENDLESS = """
import sys
from pathlib import Path
from pywebppl import cli
from pywebppl.runtime.parallel import spread, transcript, worker
spread.PATIENCE, spread._core_count = 0, lambda: 2
call = worker.Worker.call
def call_and_tell(self, task, job):
    Path('asked').touch() if task is not worker.prepare else None
    return call(self, task, job)
worker.Worker.call = call_and_tell
sys.exit(cli.run(['model.wppl', '--csv', 'o.csv', '--chains', '2', '--no-staging']))
"""


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX's signals")
@pytest.mark.parametrize(("name", "status"), [("SIGINT", 130), ("SIGTERM", 143)])
def test_csv_keeps_the_draws_of_every_process_after_a_signal(write, name, status):
    write("model.wppl", f"Infer({{method: 'MCMC', samples: 1e9, lag: 20}}, {POSTERIOR})")
    command = [sys.executable, "-c", ENDLESS]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL, start_new_session=True) as process:
        try:
            while not Path("asked").exists() and process.poll() is None:
                time.sleep(0.05)
            time.sleep(1.5)
            os.killpg(process.pid, getattr(signal, name))
            assert process.wait(60) == status
        finally:
            process.kill()
    assert {row["chain"] for row in rows("o.csv")} == {"0", "1"}


def test_a_mixture_with_no_method_does_not_keep_particles_of_one_family():
    """The groups do not overlap, so the weight's posterior is Beta(1 + 120, 1 + 280)."""
    outcome = Outcome("""
        var data = mapN(function(i) { (i % 10 < 3 ? 4 : -4) + (i * 7 % 11 - 5) / 4 }, 400)
        expectation(Infer(function() {
          var w = beta(1, 1), a = gaussian(4, 1), b = gaussian(-4, 1)
          map(function(x) { observe(Gaussian({mu: flip(w) ? a : b, sigma: 0.8}), x) }, data)
          return w
        }))""")
    assert "NUTS, since SMC's particles" in outcome.notes and "warning" not in outcome.notes
    assert abs(outcome.value - 121 / 402) < 0.005
