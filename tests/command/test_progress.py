import io
import sys

import pytest

from pywebppl import progress


def shown(monkeypatch, on_terminal, times):
    stream = io.StringIO()
    stream.isatty = lambda: on_terminal
    monkeypatch.setattr(sys, "stderr", stream)
    output = progress.ProgressOutput()
    for done, now in enumerate(times):
        monkeypatch.setattr(progress, "monotonic", lambda now=now: now)
        output.progress("MCMC", done, 4)
    output.progress("MCMC", 4, 4)
    return stream.getvalue()


def test_a_long_run_shows_a_bar_on_a_terminal_and_clears_it(monkeypatch):
    text = shown(monkeypatch, True, [0.0, 0.5, 1.5])
    assert "MCMC:  50%" in text and not text.split("\r")[-2].strip()


@pytest.mark.parametrize(("on_terminal", "times"), [(False, [0.0, 5.0, 9.0]), (True, [0.0, 0.9])])
def test_a_pipe_or_a_short_run_shows_nothing(monkeypatch, on_terminal, times):
    assert shown(monkeypatch, on_terminal, times) == ""
