"""An output that shows a progress bar for long runs, on a terminal or in a notebook."""

import sys
from time import monotonic
from typing import Any

from pywebppl.runtime.run import Output

SECONDS_BEFORE_BAR = 1.0
_LAYOUT = "{desc}: {percentage:3.0f}%|{bar}| {elapsed}, {remaining} left"
_LAYOUT_WITHOUT_END = "{desc}: {n:,.0f} in {elapsed}"


def _in_notebook() -> bool:
    ipython = sys.modules.get("IPython")
    return hasattr(ipython and ipython.get_ipython(), "kernel")


class ProgressOutput(Output):
    """The bar appears once an inference has lasted a second, and goes when that ends."""

    _started: float | None = None
    _bar: Any = None

    def text(self, text: str) -> None:
        self._make_room()
        super().text(text)

    def note(self, text: str) -> None:
        self._make_room()
        super().note(text)

    def _make_room(self) -> None:
        if self._bar is not None:
            self._bar.clear()

    def progress(self, label: str, done: float, total: float | None) -> None:
        if done == total:
            if self._bar is not None:
                self._bar.close()
            self._started = self._bar = None
        elif self._bar is not None:
            self._bar.desc, self._bar.total = label, total
            self._bar.bar_format = _LAYOUT if total else _LAYOUT_WITHOUT_END
            self._bar.update(done - self._bar.n)
        elif self._started is None:
            self._started = monotonic()
            sys.stdout.flush()  # whoever reads a pipe need not wait for what is printed already
        elif monotonic() - self._started > SECONDS_BEFORE_BAR:
            if sys.stderr.isatty() or _in_notebook():
                self._bar = _new_bar(label, done, total)
            else:
                self._started = float("inf")


def _new_bar(label: str, done: float, total: float | None) -> Any:
    import warnings

    with warnings.catch_warnings(action="ignore"):  # without ipywidgets it uses text, as it should
        from tqdm.auto import tqdm

    layout = _LAYOUT if total else _LAYOUT_WITHOUT_END
    return tqdm(desc=label, initial=done, total=total, leave=False, bar_format=layout, miniters=0)
