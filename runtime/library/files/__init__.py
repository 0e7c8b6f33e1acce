"""The calls of the packages webppl-csv and webppl-json: a model's only way to a file."""

from math import exp

from pywebppl.runtime.disk import Disk, check_writable, write_whole
from pywebppl.runtime.distributions.base import expect_distribution
from pywebppl.runtime.errors import WebPPLError
from pywebppl.runtime.library.files.reading import read_json, read_rows
from pywebppl.runtime.library.files.writing import csv_line, csv_text
from pywebppl.runtime.registry import lookup, native
from pywebppl.runtime.run import current
from pywebppl.runtime.values.convert import plain, to_string
from pywebppl.runtime.values.inspect import describe
from pywebppl.runtime.values.literals import own_fields
from pywebppl.runtime.values.types import Host, Value, own_keys


class OpenFile(Host):
    __slots__ = ("path",)

    def __init__(self, path: str) -> None:
        self.path = path

    def shown(self) -> str:
        return f"[file {self.path}]"


def _disk(doing: str) -> Disk:
    run = current()
    run.effect(doing)
    return run.part(Disk)  # type: ignore[no-any-return]


def _path(value: Value, user: str) -> str:
    if type(value) is not str or not value:
        raise WebPPLError(f"{user} needs a file name, but got {describe(value)}")
    return value


def _write(path: Value, text: str, user: str) -> None:
    _disk("writing a file")
    if not current().muted:
        write_whole(_path(path, user), text)


@native("json.read")
def json_read(path: Value = None, *_: Value) -> Value:
    """The value in a JSON file."""
    return read_json(_disk("reading a file"), _path(path, "json.read"))


@native("json.write")
def json_write(path: Value = None, value: Value = None, *_: Value) -> None:
    """Writes a value to a file as JSON."""
    text = lookup("JSON.stringify")(value, None, 2.0)
    if text is None:
        raise WebPPLError(f"json.write cannot write {describe(value)} as JSON")
    _write(path, text, "json.write")


@native("csv.read", "csv.readCSV")
def csv_read(path: Value = None, *_: Value) -> Value:
    """The rows of a CSV file as arrays of strings; a final line break gives a last row `['']`."""
    return read_rows(_disk("reading a file"), _path(path, "csv.read"))


@native("csv.write", "csv.writeCSV")
def csv_write(path: Value = None, rows: Value = None, *_: Value) -> None:
    """Writes an array of arrays, or of objects under a header; the file name may also come last."""
    if type(path) is list:
        path, rows = rows, path
    kinds = set(map(type, rows)) if type(rows) is list else {type(None)}
    if kinds == {dict}:
        names = list({name: None for row in rows for name in own_keys(row)})
        rows = [names, *[[row.get(name) for name in names] for row in rows]]
    elif kinds - {list}:
        raise WebPPLError(f"csv.write needs an array of arrays or objects, not {describe(rows)}")
    _write(path, csv_text(rows), "csv.write")


def _outcomes(dist: Value, user: str) -> list[tuple[dict[str, Value], float]]:
    return [
        (own_fields(value) if type(value) in (dict, list) else {"value": value}, exp(plain(score)))
        for value, score in expect_distribution(dist, user).outcomes()
    ]


def _by_variable(dist: Value, user: str) -> list[list[Value]]:
    return [[name, row[name], p] for row, p in _outcomes(dist, user) for name in own_keys(row)]


@native("csv.writeJoint")
def write_joint(dist: Value = None, path: Value = None, *_: Value) -> None:
    """Writes a distribution with a row for each value: its fields, then its probability."""
    outcomes = _outcomes(dist, "csv.writeJoint")
    names = list({name: None for row, _p in outcomes for name in own_keys(row)})
    header = [[*names, "prob"]] if type(dist.support()[0]) in (dict, list) else []
    rows = [[*map(row.get, names), p] for row, p in outcomes]
    _write(path, csv_text(header + rows), "csv.writeJoint")


@native("csv.writeMarginals")
def write_marginals(dist: Value = None, path: Value = None, *_: Value) -> None:
    """Writes a row for each field of each value: its name, its value and the probability."""
    _write(path, csv_text(_by_variable(dist, "csv.writeMarginals")), "csv.writeMarginals")


@native("csv.writeDistTable")
def write_table(dist: Value = None, header: Value = None, path: Value = None, *_: Value) -> None:
    """Like `csv.writeMarginals` under a header, with each name split into columns at its commas."""
    rows = [[*name.split(","), *rest] for name, *rest in _by_variable(dist, "csv.writeDistTable")]
    _write(path, csv_text([[*to_string(header).split(","), "prob"], *rows]), "csv.writeDistTable")


@native("csv.open", "csv.openFile")
def open_file(path: Value = None, *_: Value) -> Value:
    """A handle for `csv.writeLine`. The file appears when that is closed or the program ends."""
    disk, handle = _disk("opening a file"), OpenFile(_path(path, "csv.open"))
    if not current().muted:
        check_writable(path)
        disk.unsaved[path] = []
    return handle


def _open_path(disk: Disk, handle: Value, user: str) -> str:
    if type(handle) is not OpenFile or handle.path not in disk.unsaved:
        raise WebPPLError(f"{user} needs a file that is open, but got {describe(handle)}")
    return handle.path


@native("csv.writeLine")
def write_line(line: Value = None, handle: Value = None, *_: Value) -> None:
    """Adds a line, given as text or as an array of cells; the handle may also come first."""
    if type(line) is OpenFile:
        line, handle = handle, line
    disk = _disk("writing a file")
    if not current().muted:
        disk.unsaved[_open_path(disk, handle, "csv.writeLine")].append(csv_line(to_string(line)))


@native("csv.close", "csv.closeFile")
def close_file(handle: Value = None, *_: Value) -> None:
    """Writes the lines given to a handle."""
    disk = _disk("closing a file")
    if not current().muted:
        disk.save(_open_path(disk, handle, "csv.close"))
        del disk.unsaved[handle.path]
