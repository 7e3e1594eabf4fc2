import numpy as np
import pytest

from tests.support.deadlines import step_until_done
from vedette.core.batch import Batch
from vedette.core.records import Readings
from vedette.core.series import Series
from vedette.core.times import DAY, EARLIEST, HOUR, LATEST, MINUTE
from vedette.formats.parquet import Selection
from vedette.store import recall
from vedette.store.folder import Folder
from vedette.store.moving import Move
from vedette.store.recall import Recall
from vedette.store.retention import Keeping
from vedette.store.store import own_store
from vedette.store.strikes import Strike

SERIES = 6


@pytest.fixture
def store(tmp_path, monkeypatch):
    monkeypatch.setattr(recall, "BLOCK", 16)
    with own_store(Folder(tmp_path), lambda: 0) as owned:
        for number in range(SERIES):
            owned.series.add(Series("device", str(number)))
        yield owned


def add(store, series, times_ns, values):
    store.journal.append(Readings(Batch.of(series, times_ns, values))).result()


def add_file(store, day):
    add(store, np.arange(60) % SERIES, day * DAY + np.arange(60) * MINUTE, np.arange(60))
    store.archiver.archive(0)


def one(series, start_ns=EARLIEST, end_ns=LATEST):
    return Selection(np.array([series], np.int32), start_ns, end_ns)


def rows(batch):
    return list(zip(*(column.tolist() for column in batch.columns), strict=True))


@pytest.mark.parametrize("seed", range(3))
def test_what_is_at_hand_is_what_the_files_and_the_tail_give_whatever_has_happened(store, seed):
    random, history, archiver = np.random.default_rng(seed), store.history, store.archiver

    def series():
        return int(random.integers(SERIES))

    def period():
        return sorted((random.integers(0, 100, 2) * HOUR).tolist())

    def write():
        count = random.integers(1, 60)
        times_ns = random.integers(0, 100, count) * HOUR  # So few that many readings are replaced.
        add(store, random.integers(0, SERIES, count), times_ns, random.normal(size=count).round(2))

    def move():
        source = series()
        into = None if random.random() < 0.5 else (source + 1) % SERIES
        archiver.move({source: Move(into, 1.8, 32)}, 0)

    def expire():
        archiver.keeping = Keeping(age_ns=int(random.integers(3, 5)) * DAY)
        step_until_done(archiver.step, 5 * DAY)

    def strike():
        history.strike_out([Strike(series(), *period(), "", "", 0) for _ in range(random.integers(3))])

    actions, found = [*[write] * 4, lambda: archiver.archive(0), move, expire, strike], 0
    for _ in range(30):
        random.choice(actions)()
        for selection in (one(series()), one(series(), *period())):
            expected = rows(Batch.join(list(history.view.read(selection))))
            if (unprepared := history.at_hand(selection)) is not None:
                assert rows(unprepared) == expected
            assert rows(history.bring_to_hand(selection)) == rows(history.at_hand(selection)) == expected
            found += len(expected)
    assert found > 100


def test_one_read_brings_the_other_series_of_its_files_to_hand(store):
    add_file(store, 0)
    assert store.history.at_hand(one(1)) is None
    store.history.bring_to_hand(one(0))
    assert store.history.at_hand(one(1)).values.tolist() == list(range(1, 60, SERIES))


def test_a_damaged_file_is_left_out(store):
    for day in range(2):
        add_file(store, day)
    first, _ = store.history.view.paths(Selection())
    first.write_bytes(first.read_bytes()[:-100])
    assert store.history.bring_to_hand(one(0)).times_ns.min() == DAY
    assert store.history.view.soundness.damaged == {first.name}


def test_a_file_gets_room_only_from_those_that_have_gone_unread(store, monkeypatch):
    monkeypatch.setattr(recall, "decoded_readings", lambda series: 130)
    for day in range(3):
        add_file(store, day)
    now_s, view = 0, store.history.view
    memory = Recall(lambda: now_s)

    def is_answered(day):
        memory.prepare(view, selection := one(0, day * DAY, day * DAY + HOUR))
        return memory.read(view, selection) is not None

    assert [is_answered(day) for day in (0, 1, 2)] == [True, True, False]
    now_s = recall.IDLE_S - 1
    assert [is_answered(day) for day in (2, 1)] == [False, True]
    now_s = recall.IDLE_S
    assert [is_answered(day) for day in (2, 0, 1)] == [True, False, True]
    assert memory.held == 120
    memory.let_go(view.segments[2:])
    assert memory.held == 60


def test_a_long_read_is_left_to_the_query_engine(store, monkeypatch):
    monkeypatch.setattr(recall, "MOST_READINGS", 5)
    add_file(store, 0)
    assert store.history.bring_to_hand(one(0)) is None
    assert len(store.history.bring_to_hand(one(0, 0, 20 * MINUTE))) == 4
