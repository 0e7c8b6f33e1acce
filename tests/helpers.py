"""Runs programs in this process, for the tests."""

import re
from contextlib import contextmanager
from math import inf
from unittest.mock import patch

import pytest

from pywebppl.runtime import costs
from pywebppl.runtime.inference import paths
from pywebppl.runtime.run import Output
from pywebppl.runtime.values.inspect import display_text
from pywebppl.runtime.values.json import serialize
from pywebppl.session import Session
from pywebppl.transpiler.source import Source


class Captured(Output):
    def __init__(self):
        self.printed, self.notes = "", []

    def text(self, text):
        self.printed += text

    def note(self, text):
        self.notes.append(text)


class Outcome:
    """`value` is the runtime's own: floats, None for undefined, distributions as they are."""

    def __init__(self, program, seed=1, language="webppl", **settings):
        self.output = Captured()
        self.session = Session(seed, self.output, **settings)
        self.value = self.session.execute(Source(program, "model.wppl", language))
        self.printed, self.notes = self.output.printed, "\n".join(self.output.notes)

    @property
    def path_taken(self):
        """By the last inference, under `explain`: "general", "staged" or "recorded"."""
        return re.findall(r"explain: \w+: (\w+)", self.notes)[-1]

    @property
    def stdout(self):
        """What the command line would print."""
        return self.printed + self.session.call(lambda: display_text(self.value)) + "\n"


def evaluate(program, **settings):
    return Outcome(program, **settings).value


def staged(program, seed=1):
    """The value of a program whose last inference must be staged, if it may not be recorded."""
    with patch.object(paths, "may_record", lambda *_: False):
        outcome = Outcome(program, seed, explain=True)
    assert outcome.notes.endswith(": staged"), outcome.notes
    return outcome.value


PATHS = ("general", "staged", "native", "recorded")


def path_expected(path, can_stage=True, can_record=True):
    """The `Outcome.path_taken` when a path is forced."""
    if path in ("staged", "native") and can_stage:
        return "staged"
    return "recorded" if path.startswith("recorded") and can_record else "general"


@contextmanager
def forced(path, declined=None):
    """Sends the outermost inference down a path however little work it is, if it can go there.

    "native" is "staged" through LLVM, and there is also "recorded native". If it cannot be staged,
    raises `declined` with the reason.
    """
    try_staged = paths.try_staged

    def staged_however_short(run, task, build, use):
        if run.depth > 1 or path not in ("staged", "native"):
            return None
        result = try_staged(run, task._replace(work=4e6), build, use)
        if result is None and declined:
            raise declined(run.part(costs.Ledger).outcomes.get(task.model))
        return result

    def may_record(run, task, evaluations):
        return path.startswith("recorded") and run.depth == 1 and run.staging

    compiling = 0 if path.endswith("native") else inf
    with (
        patch.object(paths, "try_staged", staged_however_short),
        patch.object(paths, "may_record", may_record),
        patch.multiple(costs, REPLAYED_STEP=0, RECORDING_OVERRUN=inf),
        patch.multiple(costs, PILOT=0, WORTH_STAGING=0, WORTH_FIRST_STAGING=0),
        patch.multiple(costs, LOADING_LLVM=0, COMPILING_A_LINE=compiling, NATIVE_OPERATION=1e-6),
        patch.multiple(costs, ARRAY_ENTRY=1e-6, FUSING_AN_OPERATION=-1, OPTIMISING_A_LOOP=1),
    ):
        yield


def _numbers_and_text(outcome):
    samples = outcome.session.call(lambda: serialize(outcome.value.samples))
    parts = re.split(r"(-?\d+\.?\d*(?:e[-+]?\d+)?)", samples + outcome.printed)
    return list(map(float, parts[1::2])), parts[::2]


def same_steps(program, path):
    """Checks the samples and the printed text, and gives what `--explain` says of the path."""
    with forced("general"):
        numbers, text = _numbers_and_text(Outcome(program))
    with forced(path):
        replayed = Outcome(program, explain=True)
    found = _numbers_and_text(replayed)
    assert found[1] == text
    assert found[0] == pytest.approx(numbers, rel=1e-6, abs=1e-9)
    return re.findall(r"MCMC: (.*)", replayed.notes)[-1]
