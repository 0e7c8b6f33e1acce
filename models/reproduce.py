"""`pywebppl reproduce`: runs the published models, and sets their results beside the claims."""

import os
import sys
from collections.abc import Sequence
from pathlib import Path
from time import monotonic

from pywebppl.command.flags import UsageError
from pywebppl.models.claims import Claim, Estimate, Variables
from pywebppl.models.studies import SOURCES, Study
from pywebppl.progress import ProgressOutput
from pywebppl.runtime.errors import did_you_mean
from pywebppl.session import Session
from pywebppl.transpiler.source import Source

FOLDER, SEED = Path(__file__).parent, 1
_BOLD, _FAINT, _RED, _GREEN = 1, 2, 31, 32
_LEGEND = """\
± is one standard error. An exact result must be within 1e-6; an estimate within four
standard errors, and within 0.02 for a probability or 0.15 for a strength."""


class _Silent(ProgressOutput):
    """Keeps the progress bar and the notes, but not what a model prints."""

    def text(self, text: str) -> None:
        pass


def main(names: Sequence[str], staging: bool = True, explain: bool = False) -> int:
    """Runs the named studies, or all. Gives the exit status, which is 1 if a claim is missed."""
    _check_names(names)
    started, verdicts = monotonic(), list[bool]()
    for source, studies in SOURCES.items():
        chosen = [study for study in studies if not names or study.name in names]
        if chosen:
            print(f"{_styled(source, _BOLD)}\n{'═' * len(source)}")
        heading = ""
        for study in chosen:
            print(f"\n{_styled(study.name, _BOLD)}  {study.title}", flush=True)
            programs = _run(study, staging, explain)
            for claim in study.claims:
                if heading != (heading := _heading(claim, study)):
                    print(_styled(heading, _FAINT))
                ours = [claim.measure(variables) for variables in programs]
                verdicts.append(all(map(claim.holds, ours)))
                print(_row(claim, ours, verdicts[-1]))
            if study.remark:
                print(_styled(f"  {study.remark}", _FAINT))
        if chosen:
            print()
    print(_styled(_LEGEND, _FAINT))
    print(f"The programs are in {FOLDER}; `pywebppl run` runs any of them.\n")
    tally = (
        f"{sum(verdicts)} of {len(verdicts)} claims reproduced in {monotonic() - started:.1f} s."
    )
    print(_styled(tally, _GREEN if all(verdicts) else _RED))
    return 0 if all(verdicts) else 1


def _check_names(names: Sequence[str]) -> None:
    known = [study.name for studies in SOURCES.values() for study in studies]
    for name in names:
        if name not in known:
            message = f"there is no study `{name}`; there are {', '.join(known)}"
            raise UsageError(message, did_you_mean(name, known))


def _run(study: Study, staging: bool, explain: bool) -> list[Variables]:
    """Runs each program as it stands, with a seed of its own."""
    programs: list[Variables] = []
    files = [("wppl", "webppl"), *([("church", "church")] if study.in_church else [])]
    for seed, (extension, language) in enumerate(files, SEED):
        path = FOLDER / f"{study.name}.{extension}"
        session = Session(seed, _Silent(), staging, explain, "exported")
        session.execute(Source(path.read_text("utf-8"), path.name, language))
        programs.append(session.lookup)
    return programs


def _line(label: str, cited: str, exact: str, ours: list[str]) -> str:
    return f"  {label:<42}{cited:>10}{exact:>9}" + "".join([f"  {cell:<13}" for cell in ours])


def _heading(claim: Claim, study: Study) -> str:
    columns = ["WebPPL", "Church"] if study.in_church else ["ours"]
    return _line("", claim.heading, "exact", [f"{name:>6}" for name in columns]).rstrip()


def _row(claim: Claim, ours: list[Estimate], holds: bool) -> str:
    places = 2 if claim.exact_error else 3
    cells = [
        f"{value:6.{places}f}" + ("" if error is None else f" ±{error:.{places}f}")
        for value, error in ours
    ]
    verdict = _styled("ok", _GREEN) if holds else _styled("MISS", _RED)
    return f"{_line(claim.label, claim.cited, f'{claim.exact:.{places}f}', cells)} {verdict}"


def _styled(text: str, code: int) -> str:
    plain = not sys.stdout.isatty() or os.environ.get("NO_COLOR")
    return text if plain else f"\033[{code}m{text}\033[0m"
