"""A missing, stale, damaged or unwritable cache is as good as an empty one."""

import os
from pathlib import Path

import pytest

from pywebppl.runtime.compiled import store
from pywebppl.runtime.compiled.store import Store


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv(store.VARIABLE, str(tmp_path / "not yet made"))
    return tmp_path / "not yet made"


def test_another_process_reads_what_was_written():
    assert Store(1).read("f") is None
    Store(1).write("f", (b"code", [("literal", 1.5)]))
    assert Store(1).read("f") == (b"code", [("literal", 1.5)])


def test_another_llvm_or_an_edited_runtime_reads_nothing(tmp_path, monkeypatch):
    source = tmp_path / "runtime" / "values" / "keys.py"
    source.parent.mkdir(parents=True)
    source.write_text("a = 1")
    monkeypatch.setattr(store, "_RUNTIME", str(tmp_path / "runtime"))
    Store(1).write("f", b"code")
    assert (Store(1).read("f"), Store(2).read("f")) == (b"code", None)
    source.write_text("a = 2")
    os.utime(source, (1, 1))
    assert Store(1).read("f") is None


def test_a_damaged_file_is_not_read():
    Store(1).write("f", b"some code")
    file = Path(Store(1).folder, "f")
    whole = file.read_bytes()
    cut = [whole[:i] for i in range(len(whole))]
    flipped = [whole[:i] + bytes([whole[i] ^ 1]) + whole[i + 1 :] for i in range(len(whole))]
    for damaged in cut + flipped:
        file.write_bytes(damaged)
        assert Store(1).read("f") is None
    file.with_name("g").write_bytes(whole)
    assert Store(1).read("g") is None


def test_a_folder_that_cannot_be_written_is_no_error(folder):
    folder.write_text("a file in its place")
    Store(1).write("f", b"code")
    assert Store(1).read("f") is None


def test_a_full_disk_is_noticed_and_keeps_no_part_of_a_file(folder, monkeypatch):
    def full(*_):
        raise OSError("no space left on device")

    assert Store(1).is_writable()
    monkeypatch.setattr(os, "replace", full)
    Store(1).write("f", b"code")
    assert not Store(1).is_writable()
    assert os.listdir(Store(1).folder) == []


def test_only_its_own_old_folders_are_removed():
    Store(1).write("f", b"old")
    Store(2).write("f", b"recent")
    (foreign := Path(Store(1).home, "notes")).mkdir()
    for old in Store(1).folder, foreign:
        os.utime(old, (1, 1))
    Store(3).write("f", b"new")
    assert (Store(1).read("f"), Store(2).read("f"), foreign.exists()) == (None, b"recent", True)
