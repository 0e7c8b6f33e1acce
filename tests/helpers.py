"""Runs programs in this process, for the tests."""

from pywebppl.runtime.run import Output
from pywebppl.runtime.values.inspect import display_text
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
    def stdout(self):
        """What the command line would print."""
        return self.printed + self.session.call(lambda: display_text(self.value)) + "\n"


def evaluate(program, **settings):
    return Outcome(program, **settings).value


def staged(program, seed=1):
    """The value of a program whose last inference must be staged under default settings."""
    outcome = Outcome(program, seed, explain=True)
    assert outcome.notes.endswith(": staged"), outcome.notes
    return outcome.value
