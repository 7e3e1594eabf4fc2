"""A command that only reads leaves a folder of an older format as it is, and answers as after an upgrade."""

import shutil
from pathlib import Path

import pytest
from filelock import FileLock
from typer.testing import CliRunner

from vedette.cli.main import app
from vedette.store.folder import FORMAT, Folder
from vedette.store.store import open_catalog

FIXTURES = Path(__file__).parents[1] / "fixtures"
ARCHIVES = {1: FIXTURES / "format-1" / "data.tar.xz", 2: FIXTURES / "format-2" / "lines.tar.xz"}


def unpacked(format_, path):
    shutil.unpack_archive(ARCHIVES[format_], path, filter="data")
    return Folder(path)


def contents(folder):
    """Leave out the readers' lock and SQLite's index of its log, which hold no data."""
    files = (path for path in folder.path.rglob("*") if path.is_file())
    return {path: path.read_bytes() for path in files if not path.name.endswith(("readers", "-shm"))}


def run(folder, *command):
    return CliRunner().invoke(app, [*map(str, command), "--data", str(folder.path)])


def answers(folder, out):
    commands = [
        ("sql", "SELECT device, metric, unit, count(*), max(value) FROM readings GROUP BY ALL ORDER BY ALL"),
        ("sql", "FROM states ORDER BY ALL"),
        ("sql", "FROM alerts ORDER BY ALL"),
        ("export", out / "all.csv"),
        ("backup", out / "backup"),
        ("check",),
        ("token", "list"),
        ("user", "list"),
    ]
    results = [run(folder, *command) for command in commands]
    assert [result.output for result in results if result.exit_code] == []
    return [result.stdout for result in results], (out / "all.csv").read_text()


@pytest.mark.parametrize("format_", ARCHIVES)
def test_reading_changes_nothing_and_answers_as_after_an_upgrade(tmp_path, format_):
    folder = unpacked(format_, tmp_path / "a 100% odd?name")
    before = contents(folder)
    said, exported = answers(folder, tmp_path)
    assert exported.count("\n") > 20
    assert contents(folder) == before
    with open_catalog(folder):
        assert folder.check() == FORMAT
    assert answers(folder, tmp_path) == (said, exported)


def test_it_is_read_while_an_older_server_owns_it(tmp_path):
    folder = unpacked(2, tmp_path)
    with FileLock(tmp_path / "lock"):
        assert "eco" in run(folder, "sql", "FROM states").stdout


def test_no_key_is_shown_that_the_folder_will_not_have(tmp_path):
    first, second = (unpacked(format_, tmp_path / str(format_)) for format_ in ARCHIVES)
    refused = run(first, "photos", "key")
    assert refused.exit_code and not refused.stdout
    key = run(second, "photos", "key").stdout
    assert (first.check(), second.check(), len(key.strip())) == (1, 2, 64)
    with open_catalog(second):
        assert run(second, "photos", "key").stdout == key
