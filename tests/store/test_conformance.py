"""What a store does, on a data folder and on a cluster's PostgreSQL and JetStream alike."""

import sqlite3
import threading
import time
from concurrent.futures import wait
from contextlib import closing
from functools import partial
from types import SimpleNamespace

import numpy as np
import pytest

from tests.store.contents import add, contents
from tests.support.deadlines import step_until_done
from tests.support.servers import eventually
from vedette.core.access import Grant, Role
from vedette.core.alert import Alert, Suggestion
from vedette.core.batch import Batch, State
from vedette.core.findings import Finding
from vedette.core.incident import Act, Incident, Member, Notice
from vedette.core.records import Configured, Readings
from vedette.core.series import Series
from vedette.core.times import DAY
from vedette.features.causes.queries import Names
from vedette.features.drills import queries as drills
from vedette.features.investigation.queries import Inquiries
from vedette.formats.parquet import Selection
from vedette.store import alerts, catalog, incidents, journal, merging, outbox, strikes, view
from vedette.store.database import Database
from vedette.store.folder import Folder
from vedette.store.store import own_store, read_store
from vedette.store.thinning import thinned


@pytest.fixture(params=["folder", pytest.param("cluster", marks=pytest.mark.cluster)])
def back_end(request, tmp_path):
    """`own` opens the store, and `beside` what another process would find of it at that moment."""
    if request.param == "folder":
        folder = Folder(tmp_path / "it's a [folder]=1")
        yield SimpleNamespace(own=partial(own_store, folder), beside=partial(read_store, folder))
        return
    from vedette.cluster import leases

    with closing(request.getfixturevalue("engines").cluster(tmp_path / "it's a [folder]=1")) as cluster:
        opening = partial(cluster.store, 0, leases.claim(cluster.common, "test", 0))
        yield SimpleNamespace(own=opening, beside=opening)


@pytest.fixture
def store(back_end):
    with back_end.own() as owned:
        for name in "abcde":
            owned.series.add(Series("device", name))
        yield owned


@pytest.mark.parametrize("seed", range(3))
def test_the_history_behaves_like_a_dictionary(back_end, store, seed, monkeypatch):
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
    with back_end.beside() as beside:
        for stored in (store, beside):
            assert contents(stored) == expected
            assert contents(stored, np.array([1, 3]), 100, 300) == [
                row for row in expected if row[1] in (1, 3) and 100 <= row[0] <= 300
            ]
            for series, total in enumerate(stored.history.counted()[1].tolist()):
                own = [(time, value) for time, owner, value in expected if owner == series]
                assert total == (len(own), *own[-1])
    step_until_done(store.archiver.step, 99 * DAY)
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


def test_a_busy_senders_commits_are_read_as_one_and_a_replay_gets_the_same(tmp_path):
    def send(store, time_ns, arrived_ns=DAY):
        with store.journal.committing_here():
            stored = store.journal.append(Readings(Batch.of([0], [time_ns], [0]), arrived_ns=arrived_ns))
        stored.result()

    def read(store, after):
        return [(at, one.batch.times_ns.tolist(), one.arrived_ns) for at, one in store.journal.read(after)]

    with own_store(Folder(tmp_path)) as store:
        store.series.add(Series("a", "x"))
        for time_ns in (1, 2, 3):
            send(store, time_ns, DAY + time_ns)
        live = read(store, 0)
        send(store, 4)
        add(store, [0], [5], [0])
        for time_ns, arrived_ns in [(6, DAY), (7, DAY), (8, 2 * DAY)]:
            send(store, time_ns, arrived_ns)
        live += read(store, 3)
    assert live == [(3, [1, 2, 3], DAY + 3), (4, [4], DAY), (5, [5], 1), (7, [6, 7], DAY), (8, [8], 2 * DAY)]
    with own_store(Folder(tmp_path)) as store:
        assert read(store, 0) == live
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(journal, "READINGS_AT_ONCE", 1)
            assert read(store, 0) == live[:1]


def test_only_a_quick_disk_is_written_to_in_the_senders_thread(tmp_path, monkeypatch):
    with own_store(Folder(tmp_path)) as store:
        threads = []
        store.events.on(journal.Committed, lambda _: threads.append(threading.current_thread()))
        store.journal.append(Configured({})).result()
        eventually(lambda: not store.journal._committing.locked())
        for quick_s in (3600, 0):
            monkeypatch.setattr(journal, "QUICK_S", quick_s)
            with store.journal.committing_here():
                stored = store.journal.append(Configured({}))
            stored.result()
    assert [thread is threading.current_thread() for thread in threads] == [False, True, False]


def test_a_sender_is_not_held_in_its_own_thread_by_another_programs_lock(tmp_path, monkeypatch):
    monkeypatch.setattr(journal, "QUICK_S", 3600)
    with own_store(Folder(tmp_path)) as store, closing(sqlite3.connect(store.database.path)) as other:
        store.journal.append(Configured({})).result()
        eventually(lambda: not store.journal._committing.locked())
        other.execute("BEGIN IMMEDIATE")
        with store.journal.committing_here():
            stored = store.journal.append(Configured({}))
        assert not wait([stored], timeout=0.05).done
        other.rollback()
        assert stored.result() == 2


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
    assert Names(store.database).states_around("pump", 3, 9) == states[2:]
    assert Names(store.database).modes(0) == [states[0], *states[2:]]


def test_a_reader_that_connects_writes_nothing(tmp_path):
    with closing(Database(tmp_path / "catalog.db")) as owner, owner.write() as connection:
        assert connection.exec_driver_sql("PRAGMA auto_vacuum").scalar() == 2  # Incremental.
        # A write would wait for the owner's, and fail.
        with closing(Database(owner.path)) as reader, reader.read() as reading:
            assert reading.exec_driver_sql("SELECT count(*) FROM sqlite_master").scalar() == 0


def test_all_is_there_again_at_the_next_start(back_end):
    size = 200_000  # More than one message takes.
    values, heat = (
        np.random.default_rng(0).normal(size=size),
        Series("shed", "heat", (("side", "north"),), "°C"),
    )
    with back_end.own() as store:
        store.journal.append(Configured({"large": "x" * 2_000_000})).result()
        add(store, np.full(size, store.series.add(heat)), np.arange(size), values)
        store.save_watchers([(("memory", "part"), b"old")], 1)
        store.save_watchers([(("memory", "part"), b"new")], 1)
        position = store.journal.position
    with back_end.own() as store:
        assert (list(store.series), store.journal.position) == ([heat], position)
        assert [value for *_, value in contents(store)] == values.tolist()
        assert store.snapshots.load() == ({("memory", "part"): b"new"}, 1)
        assert store.journal.readings_after(1) == size
        assert [len(record.settings["large"]) for _, record in store.journal.lasting()] == [2_000_000]


def test_alerts_and_incidents_keep_what_people_did_and_can_be_found(store):
    now_ns = time.time_ns()

    def save(id_, time_ns, summary, ended_ns=None):
        finding = Finding("rules", 0, "limit", "began", time_ns, summary=summary, rule="Too warm")
        member = Member(id_, 0, "device", "", "alarm", "Too warm", summary, time_ns)
        with store.database.write() as connection:
            alerts.put_alerts(connection, [Alert(id_, store.series[0], finding, ended_ns, incident=id_)], 7)
            incident = Incident(
                id_, member, time_ns, time_ns, {}, closed_ns=ended_ns, acknowledged=id_ == "old"
            )
            incidents.put_incidents(connection, [incident])

    save("old", now_ns - DAY, "At 100% of its range.", now_ns)
    save("new", now_ns, "At 1000 rpm.\0")
    store.alerts.set_verdict("new", True)
    Names(store.database).give("old", "Door open")
    Names(store.database).suggest({"new": Suggestion("Door open", 0.9)})
    save("new", now_ns, "At 1000 rpm.\0", now_ns + 1)
    new, old = store.alerts.newest()
    assert (new.real, new.ended_ns, old.name, store.alerts.position()) == (True, now_ns + 1, "Door open", 7)
    assert store.alerts.alike(new, 5) == store.alerts.named(1) == [old]
    assert [one.id for one in store.incidents.search(5, text="100%")[0]] == ["old"]
    assert [one.id for one in store.incidents.missed(now_ns)] == ["new"]
    assert Inquiries(store.database).of(["old", "new"]) == {}
    assert len(Names(store.database).troubles(0, suggested=True)) == 4

    store.alerts.set_verdict("old", False)
    with store.database.write() as connection:
        alerts.renew_alerts(connection, {"old": "new", "new": "new"})
    assert [(one.id, one.real) for one in store.alerts.of_incident("new")] == [("old", None), ("new", True)]


def test_messages_wait_in_order_until_they_are_removed(store):
    notices = [
        Notice(
            channel="c", kind="alert", severity="alarm", title=title, body="", created_ns=1, incident=title
        )
        for title in "abc"
    ]
    with store.database.write() as connection:
        outbox.add_notices(connection, notices)
        outbox.withdraw_notices(connection, "b")
    waiting = store.outbox.waiting("c")
    assert list(waiting.values()) == notices[::2]
    store.outbox.remove(list(waiting), [sent := Act(time.time_ns(), "", "sent")])
    assert (store.outbox.channels(), store.activity.newest()) == (set(), [sent])


def test_strikes_drills_and_tokens_come_and_go(store):
    [strike] = strikes.change_strikes(store.database, add=strikes.Strike(0, 1, 2, "Cleaning", "Ana", 3))
    assert strikes.change_strikes(store.database, remove=strike.id) == []
    with store.database.write() as connection:
        for id_ in "aba":
            drills.put_drill(connection, id_, id_.encode())
    assert drills.newest_drills(store.database, 5) == (["a", "b"], 2)
    id_, secret = store.tokens.create(Grant(Role.DEVICE, "pump"), time.time_ns())
    assert store.tokens.check(secret, time.time_ns()).device == "pump"
    assert store.tokens.revoke(id_)
    assert store.tokens.check(secret, time.time_ns()) is None


@pytest.mark.parametrize("together", [False, True])
def test_a_late_state_does_not_outlast_a_newer_one_that_was_a_repeat(store, together):
    first, repeat, late = (
        State("pump", "mode", *said) for said in [(0, "auto"), (50, "auto"), (10, "fault")]
    )
    for states in [(first, repeat, late)] if together else [(first,), (repeat,), (late,), (late,)]:
        store.journal.append(Readings(Batch.empty(), states, 1)).result()
    assert catalog.latest_states(store.database, "pump") == [repeat]
    assert catalog.state_changes(store.database, {"pump"}) == [first, late, repeat]
