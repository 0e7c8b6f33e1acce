"""The output of a program that Python called."""

import sys
from typing import Any

from pywebppl.progress import ProgressOutput


class CallerOutput(ProgressOutput):
    """Text goes to whatever `sys.stdout` is at the time. In a notebook, plots are pictures."""

    def plot(self, plot: Any) -> None:
        ipython = sys.modules.get("IPython")
        if ipython and hasattr(ipython.get_ipython(), "kernel"):
            sys.stdout.flush()
            sys.modules["IPython.display"].display(plot)
        else:
            super().plot(plot)
