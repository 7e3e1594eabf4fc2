"""The commands, on a backup of format 1 that every later version has to read."""

from pathlib import Path

import msgspec
import pytest
from typer.testing import CliRunner

from tests.store.offsite.farm import SECRET, Farm
from tests.support.buckets import URL, MemoryBucket
from vedette.cli.main import app
from vedette.core.errors import InputError

SAVED = Path(__file__).parents[2] / "fixtures" / "offsite-1"
KEY = "--key", SAVED / "key.txt"
TOTALS = "SELECT sum(value), (SELECT count(*) FROM states) FROM readings"


@pytest.fixture(autouse=True)
def bucket(monkeypatch):
    bucket = MemoryBucket()
    for name, content in msgspec.msgpack.decode((SAVED / "objects.msgpack").read_bytes()).items():
        bucket.put(name, content)
    monkeypatch.setattr("vedette.cli.offsite._bucket", lambda url: bucket)
    return bucket


def vedette(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)


def test_a_backup_of_format_1_is_queried_and_restored(tmp_path):
    asked = vedette("sql", TOTALS, "--csv", "--from", URL, *KEY)
    assert asked.stdout.splitlines()[1] == "6.0,3"
    assert "Round 2 is of 2024-10-04" in asked.stderr and "A newer one is overdue" in asked.stderr
    assert "settings file is restored as" in vedette("restore", URL, *KEY, "--data", tmp_path / "new").stderr
    assert vedette("sql", TOTALS, "--csv", "--data", tmp_path / "new").stdout == asked.stdout
    assert [path.stat().st_size for path in tmp_path.glob("new/media/*/*")] == [4096]


@pytest.mark.slow
def test_a_lost_photo_is_named_and_the_rest_is_restored(bucket, tmp_path):
    del bucket.objects[lost := max(bucket.objects, key=lambda name: len(bucket.objects[name]))]
    with pytest.raises(InputError, match=f"{lost}, a part of media/.* is missing.*The rest is restored"):
        vedette("restore", URL, *KEY, "--data", tmp_path / "new")
    assert vedette("sql", TOTALS, "--csv", "--data", tmp_path / "new").stdout.splitlines()[1] == "6.0,3"


@pytest.mark.slow
def test_an_earlier_round_can_be_read_but_not_taken_over(tmp_path):
    assert [line.split()[0] for line in vedette("backup-rounds", URL).stdout.splitlines()[2:]] == ["1", "2"]
    assert (
        vedette("sql", TOTALS, "--csv", "--from", URL, *KEY, "--round", 1).stdout.splitlines()[1] == "3.0,0"
    )
    with pytest.raises(InputError, match="needs a restore of the newest round"):
        vedette("restore", URL, *KEY, "--round", 1, "--take-over", "--data", tmp_path / "new")


@pytest.mark.slow
def test_a_check_needs_the_right_key_and_gives_the_code(tmp_path):
    said = vedette("restore", URL, *KEY, "--check").stderr
    assert "Round 2 is whole" in said and "To show that you hold the key, enter" in said
    vedette("backup-key", tmp_path / "other")
    with pytest.raises(InputError, match="doesn't open round 2"):
        vedette("restore", URL, "--key", tmp_path / "other", "--check")
    with pytest.raises(InputError, match="with --key"):
        vedette("restore", URL, "--check")


@pytest.mark.slow
def test_a_folder_that_takes_over_as_it_is_restored_writes_at_once_and_is_restored_in_turn(bucket, tmp_path):
    (key := tmp_path / "keys").write_text(f"{KEY[1].read_text()}\n{SECRET}")
    for name in ("second", "third"):
        vedette("restore", URL, "--key", key, "--data", tmp_path / name, "--take-over")
        with Farm(tmp_path / name, bucket).opened() as farm:
            farm.read(name, 10, archived=True)
            farm.save()
    assert vedette("sql", TOTALS, "--csv", "--from", URL, "--key", key).stdout.splitlines()[1] == "26.0,3"


def test_an_address_without_a_backup_is_an_error(bucket):
    bucket.objects.clear()
    for command in (["backup-rounds", URL], ["restore", URL, *KEY, "--check"]):
        with pytest.raises(InputError, match=r"has no backup\.$"):
            vedette(*command)
