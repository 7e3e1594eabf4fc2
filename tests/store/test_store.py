import sqlite3
import threading
import time
from contextlib import closing

import numpy as np
import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from vedette.core.batch import Batch, State
from vedette.core.errors import BusyError, StoreError
from vedette.core.records import Configured, Readings
from vedette.core.series import Series
from vedette.core.times import DAY
from vedette.formats.parquet import Selection
from vedette.store import catalog, journal, merging, schema, view
from vedette.store.database import Database
from vedette.store.folder import Folder
from vedette.store.store import own_store, read_store
from vedette.store.thinning import thinned


@pytest.fixture
def folder(tmp_path):
    return Folder(tmp_path / "it's a [folder]=1")


@pytest.fixture
def store(folder):
    with own_store(folder) as owned:
        for name in "abcde":
            owned.series.add(Series("device", name))
        yield owned


def add(store, series, times, values):
    store.journal.append(Readings(Batch.of(series, times, values), arrived_ns=1)).result()


def contents(stored, *selection):
    batch = Batch.join(list(stored.history.view.read(Selection(*selection))))
    return list(zip(batch.times_ns.tolist(), batch.series.tolist(), batch.values.tolist(), strict=True))


@pytest.mark.parametrize("seed", range(3))
def test_the_history_behaves_like_a_dictionary(folder, store, seed, monkeypatch):
    monkeypatch.setattr(view, "SLICE", 500)
    monkeypatch.setattr(merging, "PIECE", 100)
    monkeypatch.setattr(merging, "MERGED_READINGS", 600)
    random, truth = np.random.default_rng(seed), {}
    for step in range(45):
        size = random.integers(1, 60)
        series, values = random.integers(0, 5, size), random.normal(size=size)
        times = random.integers(0, 40, size) + 12 * step if step % 3 else 12 * step + 40 + np.arange(size)
        add(store, series, times, values)
        truth |= dict(zip(zip(times.tolist(), series.tolist(), strict=True), values.tolist(), strict=True))
        if random.random() < 0.3:
            store.history.counted()
        if random.random() < 0.5:
            store.archiver.archive(step * DAY)
        for _ in range(random.integers(3)):
            store.archiver.step(step * DAY)
    expected = [(*key, value) for key, value in sorted(truth.items())]
    with read_store(folder) as beside:
        for stored in (store, beside):
            assert contents(stored) == expected
            assert contents(stored, np.array([1, 3]), 100, 300) == [
                row for row in expected if row[1] in (1, 3) and 100 <= row[0] <= 300
            ]
            for series, total in enumerate(stored.history.counted()[1].tolist()):
                own = [(time, value) for time, owner, value in expected if owner == series]
                assert total == (len(own), *own[-1])
    while store.archiver.step(99 * DAY):
        pass
    assert len({segment.position for segment in store.history.view.segments}) <= merging.MERGE_LAYERS


def test_writers_that_share_commits_lose_nothing(store):
    def write(series):
        for time_ns in range(50):
            add(store, [series], [time_ns], [series])

    writers = [threading.Thread(target=write, args=(series,)) for series in range(5)]
    for writer in writers:
        writer.start()
    for writer in writers:
        writer.join()
    assert len(contents(store)) == 250
    assert store.journal.position < 250


def test_a_reader_gets_every_entry_once_however_far_it_lags(store, monkeypatch):
    monkeypatch.setattr(journal, "READINGS_AT_ONCE", 350)
    read = []
    for lag in (1, 2, 9, 3, 4):
        for _ in range(lag):
            add(store, [0], [store.journal.position + 1], [0])
        while entries := store.journal.read(len(read)):
            read += [(position, int(record.batch.times_ns[0])) for position, record in entries]
    assert read == [(position, position) for position in range(1, 20)]


def test_every_connection_syncs_its_commits(store):
    with store.database.write() as connection:
        assert connection.exec_driver_sql("PRAGMA synchronous").scalar() == 2
        assert connection.exec_driver_sql("PRAGMA journal_mode").scalar() == "wal"


def test_a_failed_commit_is_not_acknowledged_and_the_next_brings_its_series(folder, store):
    with store.database.write() as connection:
        connection.exec_driver_sql(
            "CREATE TRIGGER full BEFORE INSERT ON journal BEGIN SELECT RAISE(FAIL, 'full'); END"
        )
    with pytest.raises(BusyError):
        add(store, [4], [1], [1.0])
    with store.database.write() as connection:
        connection.exec_driver_sql("DROP TRIGGER full")
    add(store, [4], [2], [2.0])
    with read_store(folder) as stored:
        assert contents(stored) == [(2, 4, 2.0)]
        assert stored.series[4] == Series("device", "e")


def test_the_journal_is_trimmed_only_below_every_consumer(store):
    store.journal.append(Configured({})).result()
    for time_ns in range(4):
        add(store, [0], [time_ns], [0])
    store.save_watchers([], 3)
    assert store.journal.readings_after(0) == 4
    store.archiver.archive(time.time_ns())
    store.trim()
    assert [position for position, _ in store.journal.read(0)] == [1, 4, 5]


def test_thinning_keeps_the_extremes(store):
    values = np.random.default_rng(0).normal(size=10_000)
    values[[17, 9000]] = 50, -50
    add(store, np.zeros(10_000), np.arange(10_000), values)
    thin = thinned(store.history.view, Selection(np.array([0])), 101)
    assert 90 <= len(thin) <= 101
    assert {17, 9000} <= set(thin.times_ns.tolist())
    assert (values[thin.times_ns] == thin.values).all()


def test_a_state_is_kept_when_it_changes(store):
    states = [
        State("pump", "mode", time_ns, text) for time_ns, text in enumerate(["auto", "auto", "off", "auto"])
    ]
    store.journal.append(Readings(Batch.empty(), tuple(states), 1)).result()
    assert catalog.state_changes(store.database, {"pump"}) == [states[0], *states[2:]]
    assert catalog.latest_states(store.database, "pump") == states[3:]


def test_the_migrations_arrive_at_the_schema(store):
    with store.database.read() as connection:
        assert compare_metadata(MigrationContext.configure(connection), schema.metadata) == []
    assert schema.is_current(store.database)


def test_a_folder_has_one_owner(folder, store):
    with pytest.raises(StoreError, match="already using"), own_store(Folder(folder.path)):
        pass


def newer_format(folder):
    (folder.path / "FORMAT").write_text("3\n")


def newer_catalog(folder):
    with sqlite3.connect(folder.catalog) as connection:
        connection.execute("UPDATE alembic_version SET version_num = '9999'")


@pytest.mark.parametrize(
    ("harm", "complaint"),
    [
        (newer_format, "newer Vedette"),
        (newer_catalog, "newer Vedette"),
        (lambda folder: folder.catalog.unlink(), "is missing"),
        (lambda folder: folder.catalog.write_bytes(b"junk" * 2000), "not a database"),
    ],
)
@pytest.mark.parametrize("opening", [own_store, read_store])
def test_a_folder_that_cannot_be_understood_is_refused_and_left_alone(folder, harm, complaint, opening):
    with own_store(folder) as store:
        add(store, [store.series.add(Series("device", "a"))], [1], [1.0])
    harm(folder)
    with pytest.raises(StoreError, match=complaint), opening(folder):
        pass
    assert len(list(folder.history.iterdir())) == 1


def test_a_reader_that_connects_writes_nothing(tmp_path):
    with closing(Database(tmp_path / "catalog.db")) as owner, owner.write() as connection:
        assert connection.exec_driver_sql("PRAGMA auto_vacuum").scalar() == 2  # Incremental.
        # A write would wait for the owner's, and fail.
        with closing(Database(owner.path)) as reader, reader.read() as reading:
            assert reading.exec_driver_sql("SELECT count(*) FROM sqlite_master").scalar() == 0
