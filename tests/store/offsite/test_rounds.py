"""What a round holds, and what it costs."""

import random
import sqlite3
from contextlib import closing

import pytest

from tests.store.offsite.farm import PUBLIC, SECRET, everything
from tests.support.deadlines import step_until_done
from vedette.core.access import Grant, Role
from vedette.core.times import DAY
from vedette.store import catalog
from vedette.store.offsite import marks
from vedette.store.offsite.reader import Reader
from vedette.store.retention import Keeping


def test_a_restore_has_every_row_and_file_and_the_store_can_read_none(farm, tmp_path):
    farm.say(3)
    farm.photo(b"a photo of the yard")
    farm.store.tokens.create(Grant(Role("admin"), name="the-owner"), farm.now_ns)
    farm.store.save_watchers([(("normal", "rows"), b"what was learned")], 1)
    (farm.folder.scenes / "door").mkdir(parents=True)
    (farm.folder.scenes / "door" / "1.model").write_bytes(random.Random(0).randbytes(2_500_000))
    (farm.folder.path / "settings-0123.last").write_text("units = 'US'")
    farm.save()
    assert farm.restored(tmp_path / "new") == everything(farm.folder.path)
    seen = b"".join(name.encode() + content for name, content in farm.bucket.objects.items())
    plain = ["pump", "yard", "the-owner", "catalog", "door", PUBLIC, farm.store.site]
    assert [text for text in plain if text.encode() in seen] == []


@pytest.mark.slow
def test_each_round_equals_the_folder_whatever_was_changed_and_by_whom(farm, tmp_path, monkeypatch):
    monkeypatch.setattr(marks, "_ROWS", dict.fromkeys(marks._ROWS, 4))
    monkeypatch.setattr("vedette.store.offsite.packing.CHUNKS_A_PAGE", 3)
    chance = random.Random(0)

    def by_another_program(statement):
        with closing(sqlite3.connect(farm.folder.catalog, isolation_level=None)) as database:
            database.execute(statement)

    def merge_states():
        farm.say(9, "old")
        farm.now_ns -= 10**9
        farm.say(9, "new")
        farm.save()
        catalog.rename_state(farm.store.database, "pump", "old", "new")

    changes = [
        lambda: farm.read(chance.choice("abc"), chance.random(), archived=chance.random() < 0.5),
        lambda: farm.say(chance.randint(1, 20)),
        lambda: farm.photo(chance.randbytes(50)),
        lambda: farm.store.save_watchers(
            [(("a", str(chance.randrange(9))), chance.randbytes(9))], farm.store.journal.position
        ),
        lambda: by_another_program(f"DELETE FROM states WHERE rowid % 5 = {chance.randrange(5)}"),
        lambda: by_another_program(
            f"UPDATE states SET text = text || '!' WHERE rowid % 9 = {chance.randrange(9)}"
        ),
        lambda: by_another_program("VACUUM"),
        merge_states,
        farm.forget,
    ]
    for step, change in enumerate(chance.sample(changes * 2, 2 * len(changes))):
        change()
        farm.now_ns += DAY // 3
        farm.save()
        assert not farm.tidy()
        assert farm.restored(tmp_path / str(step)) == everything(farm.folder.path), step


@pytest.mark.slow
@pytest.mark.parametrize(
    "migration",
    [
        "ALTER TABLE journal ADD COLUMN later TEXT",
        "UPDATE journal SET written_ns = 1 WHERE position = 1",
        "ALTER TABLE states ADD COLUMN later TEXT DEFAULT 'new'",
        "CREATE TABLE new (text); INSERT INTO new SELECT text FROM states; DROP TABLE states;"
        "ALTER TABLE new RENAME TO states",
    ],
)
def test_the_round_after_an_upgrade_equals_the_migrated_folder(farm, tmp_path, monkeypatch, migration):
    farm.say(3)
    farm.save()
    with closing(sqlite3.connect(farm.folder.catalog)) as database:
        database.executescript(migration)
    monkeypatch.setattr("vedette.store.schema.REVISION", "later")
    farm.forget()
    farm.save()
    assert farm.restored(tmp_path / "new") == everything(farm.folder.path)


def test_a_round_sends_only_what_changed(farm):
    farm.say(10_000)
    for place in range(5):
        farm.photo(random.Random(place).randbytes(100_000))
    assert farm.save().sent_bytes > 500_000
    farm.forget()
    assert farm.save().sent_bytes < 3000
    farm.read("pump", 4)
    farm.say(1)
    farm.photo(b"one more")
    assert farm.save().sent_bytes < 15_000


@pytest.mark.slow
def test_a_first_round_goes_on_from_where_an_outage_stopped_it(farm):
    for place in range(20):
        farm.photo(random.Random(place).randbytes(100_000))
    farm.bucket.fail_after(25)
    with pytest.raises(Exception, match="is down"):
        farm.save()
    farm.bucket.fail_after(None)
    farm.forget()
    assert farm.save().sent_bytes < 1_500_000


@pytest.mark.slow
def test_a_file_that_goes_bad_here_stays_whole_there_and_one_that_never_was_is_named(farm, tmp_path):
    early = farm.photo(b"saved in time")
    farm.save()
    late = farm.photo(b"never saved")
    for path in (early, late):
        path.write_bytes(b"rot")
    assert farm.save().lacking == [name := str(late.relative_to(farm.folder.path))]
    assert [one.name for one in Reader(farm.bucket, SECRET).restore(tmp_path / "new").lacking] == [name]
    assert (tmp_path / "new" / early.relative_to(farm.folder.path)).read_bytes() == b"saved in time"
    late.write_bytes(b"never saved")
    assert farm.save().lacking == []


@pytest.mark.slow
def test_a_model_that_the_settings_name_is_saved_from_outside_the_folder(farm, tmp_path):
    (model := tmp_path / "my pump.model").write_bytes(b"weights")
    farm.save(outside=[model])
    model.unlink()
    farm.save(outside=[model])
    [(name, origin)] = Reader(farm.bucket, SECRET).round.origins.items()
    assert (farm.restored(tmp_path / "new")[name], origin) == (b"weights", str(model))


@pytest.mark.slow
def test_what_was_deleted_leaves_the_store_once_no_reader_can_need_it(farm, tmp_path):
    farm.photo(random.Random(0).randbytes(200_000))
    farm.save()
    reader = Reader(farm.bucket, SECRET)
    farm.now_ns += 400 * DAY  # However old a round is, its time runs from when it was replaced.
    with farm.store.database.write() as connection:
        connection.exec_driver_sql("DELETE FROM blocks")
    sizes = []
    for _ in range(3):
        farm.save()
        farm.tidy()
        if len(sizes) == 1:
            assert reader.restore(tmp_path / "new").size > 200_000 and not reader.lost
        sizes.append(sum(map(len, farm.bucket.objects.values())) > 200_000)
        farm.now_ns += DAY // 2
    assert sizes == [True, True, False]
    assert farm.ask("SELECT sum(value) FROM readings") == [(6,)]


@pytest.mark.slow
def test_readings_past_the_retention_are_left_as_rollups_there_too(farm):
    farm.save()
    farm.now_ns += 5 * DAY
    farm.read("pump", 9, archived=True)
    farm.store.archiver.keeping = Keeping(DAY)
    step_until_done(farm.store.archiver.step, farm.now_ns)
    farm.save()
    assert farm.ask("SELECT value FROM readings") == [(9,)]
    assert farm.ask("SELECT value FROM rollups ORDER BY ALL") == [(1,), (3,)]


@pytest.mark.slow
def test_a_slow_store_does_not_keep_the_catalog_from_emptying_its_log(farm, monkeypatch):
    put, were_held = farm.bucket.put, []

    def watched(name, content):
        with closing(sqlite3.connect(farm.folder.catalog, timeout=0)) as database:
            were_held.append(database.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0])
        put(name, content)

    monkeypatch.setattr(farm.bucket, "put", watched)
    farm.save()
    assert set(were_held) == {0}


def test_without_a_backup_the_catalog_is_as_it_was(farm):
    def objects():
        with farm.store.database.read() as connection:
            return connection.exec_driver_sql("SELECT name FROM sqlite_master").all()

    before = objects()
    marks.start_marking(farm.store.database)
    assert objects() != before
    marks.stop_marking(farm.store.database)
    assert objects() == before
