import numpy as np
import pytest

from tests.support.deadlines import step_until_done
from tests.support.sites import load_config
from vedette.core.batch import Batch, State
from vedette.core.errors import InputError
from vedette.core.records import Readings
from vedette.core.series import Series
from vedette.core.times import DAY, HOUR, MINUTE
from vedette.formats.parquet import Selection
from vedette.store import catalog, old_states, sql
from vedette.store.folder import Folder
from vedette.store.retention import ROLLUP_SPAN, Keeping
from vedette.store.sql import query
from vedette.store.store import own_store, read_store
from vedette.store.strikes import Strike
from vedette.store.thinning import thinned

FIRST = Selection(np.array([0], np.int32))


def settle(store, now_ns):
    step_until_done(store.archiver.step, now_ns)


def check(stored, truth):
    batch = Batch.join(list(stored.history.view.read(Selection())))
    keys = zip(batch.series.tolist(), batch.times_ns.tolist(), strict=True)
    assert dict(zip(keys, batch.values.tolist(), strict=True)) == truth
    counts = stored.history.counted()[1]["count"]
    assert counts.tolist() == np.bincount([series for series, _ in truth], minlength=len(counts)).tolist()


@pytest.mark.parametrize("retention_days", [None, 5])
def test_only_what_is_past_the_retention_goes_and_the_counts_follow(tmp_path, retention_days):
    random, truth = np.random.default_rng(0), {}
    with own_store(Folder(tmp_path), lambda: 0) as store:
        for name in "abc":
            store.series.add(Series("device", name))
        store.archiver.keeping = Keeping(retention_days and retention_days * DAY)
        for day in range(1, 20):
            series = random.integers(0, 3 if day < 4 else 2, 80)
            times_ns, values = day * DAY - 4 * HOUR * random.integers(0, 50, 80), random.normal(size=80)
            store.journal.append(Readings(Batch.of(series, times_ns, values))).result()
            truth |= zip(zip(series.tolist(), times_ns.tolist(), strict=True), values.tolist(), strict=True)
            settle(store, day * DAY)
            if retention_days:
                truth = {key: value for key, value in truth.items() if key[1] >= (day - retention_days) * DAY}
            check(store, truth)
        store.archiver.archive(20 * DAY)
        assert len(list(tmp_path.glob("history/*.parquet"))) == len(store.history.view.shelf.files)
    with read_store(Folder(tmp_path)) as stored:
        check(stored, truth)


def test_six_minutes_are_not_taken_for_six_months(tmp_path):
    (path := tmp_path / "vedette.toml").write_text('retention = "6m"')
    with pytest.raises(InputError, match="180d"):
        load_config(path)
    path.write_text('retention = "180d"')
    assert load_config(path).keeping == Keeping(180 * DAY)


def fill(store, days, keeping, check_each=lambda: None):
    """Two noisy series, of which the first has a spike on the first day and a struck one on the second."""
    random, times_ns = np.random.default_rng(0), np.arange(0, DAY, MINUTE)
    for name in "ab":
        store.series.add(Series("device", name))
    store.history.strike_out([Strike(0, DAY + HOUR, DAY + HOUR, "", "", 0)])
    store.archiver.keeping = keeping
    for day in range(days):
        values = random.normal(size=(2, len(times_ns))).round(2)
        values[0, 60] = {0: 50, 1: 999}.get(day, 0)
        batch = Batch.of(np.repeat([0, 1], len(times_ns)), np.tile(day * DAY + times_ns, 2), values.ravel())
        store.journal.append(Readings(batch)).result()
        settle(store, (day + 1) * DAY)
        check_each()


def test_charts_of_deleted_readings_keep_their_course_and_extremes_until_told_not_to(tmp_path):
    with own_store(Folder(tmp_path), lambda: 0) as store:
        fill(store, 12, Keeping(2 * DAY))
        assert store.history.view.extent(FIRST)[:2] == (2 * 1440, 10 * DAY)
        for points in (4, 100, 2000, 10_000):
            chart = thinned(store.history.view, FIRST, points)
            assert len(chart) <= points and (np.diff(chart.times_ns) > 0).all()
            assert (chart.values.max(), chart.times_ns[chart.values.argmax()]) == (50, HOUR)
        assert len(np.unique(chart.times_ns // ROLLUP_SPAN)) == 12 * 8
        assert len(store.history.view.shelf.rollups) < 8
        with query(store, "SELECT count(*), max(value) FROM rollups", "UTC", True) as (_, rows):
            assert list(rows) == [(2 * 10 * 16, 50)]
        store.archiver.keeping = Keeping(2 * DAY, rollups=False)
        settle(store, 12 * DAY)
        assert thinned(store.history.view, FIRST, 100).times_ns[0] >= 10 * DAY


def test_a_history_of_limited_size_loses_its_oldest_readings_and_no_more_than_it_must(tmp_path):
    def check_size():
        assert sum(path.stat().st_size for path in tmp_path.glob("history/*")) <= 40_000

    with own_store(Folder(tmp_path), lambda: 0) as store:
        fill(store, 16, Keeping(size=40_000), check_size)
        view, totals = store.history.counted()
        readings, first_ns, last_ns = view.extent(FIRST)
        assert readings == totals["count"][0] == (last_ns - first_ns) // MINUTE + 1
        assert last_ns == 16 * DAY - MINUTE and 3 * 1440 < readings < 12 * 1440
        assert thinned(view, FIRST, 100).values.max() == 50


def test_a_clock_that_leaps_ahead_deletes_nothing_for_a_day(tmp_path):
    with own_store(Folder(tmp_path), lambda: 0) as store:
        fill(store, 2, Keeping(5 * DAY))
    with own_store(Folder(tmp_path), lambda: 0) as store:
        store.archiver.keeping = Keeping(5 * DAY)
        for day, readings in [(900, 2880), (900.9, 2880), (3, 2880), (901, 2880), (902, 0)]:
            settle(store, round(day * DAY))
            assert store.history.view.extent(FIRST).readings == readings


def flapping(store, times_ns):
    """Store one state that changes at each of these times, and one that was only said at the first."""
    states = [State("pump", "mode", time_ns, ("auto", "hand")[n % 2]) for n, time_ns in enumerate(times_ns)]
    store.journal.append(Readings(Batch.empty(), [State("pump", "firmware", 0, "1.2"), *states])).result()


def changes(store, name):
    return [one.time_ns for one in catalog.state_changes(store.database, {"pump"}) if one.name == name]


@pytest.mark.parametrize(
    ("now_ns", "oldest_ns"), [(10 * DAY, 8 * DAY), (10 * DAY + MINUTE, 8 * DAY), (99 * DAY, 10 * DAY - HOUR)]
)
def test_old_states_go_but_not_the_one_that_held_at_the_cut(tmp_path, monkeypatch, now_ns, oldest_ns):
    monkeypatch.setattr(old_states, "AT_ONCE", 7)
    with own_store(Folder(tmp_path), lambda: 0) as store:
        flapping(store, range(0, 10 * DAY, HOUR))
        settle(store, now_ns)
        assert len(changes(store, "mode")) == 240
        store.archiver.keeping = Keeping(2 * DAY)
        settle(store, now_ns)
        assert changes(store, "mode") == list(range(oldest_ns, 10 * DAY, HOUR))
        assert changes(store, "firmware") == [0]


@pytest.mark.parametrize(("size", "fewest", "most"), [(10**6, 5000, 5000), (100_000, 1400, 1600), (10, 1, 1)])
def test_the_oldest_states_go_when_they_outgrow_the_size(tmp_path, size, fewest, most):
    times_ns = range(0, 5000 * MINUTE, MINUTE)
    with own_store(Folder(tmp_path), lambda: 0) as store:
        flapping(store, times_ns)
        store.archiver.keeping = Keeping(size=size)
        settle(store, 4 * DAY)
        kept = changes(store, "mode")
        assert fewest <= len(kept) <= most
        assert (kept, changes(store, "firmware")) == (list(times_ns[-len(kept) :]), [0])


def test_a_flood_of_states_leaves_the_readings_most_of_the_size(tmp_path):
    with own_store(Folder(tmp_path), lambda: 0) as store:
        times_ns = np.arange(20_000) * MINUTE
        ids = np.full(len(times_ns), store.series.add(Series("pump", "current")))
        values = np.random.default_rng(0).normal(size=len(ids))
        store.journal.append(Readings(Batch.of(ids, times_ns, values))).result()
        flapping(store, times_ns.tolist())
        store.archiver.keeping = Keeping(size=100_000, rollups=False)
        settle(store, 14 * DAY)
        files, states = (
            sum(one.size for one in store.history.view.shelf.files),
            old_states.size(store.database),
        )
        assert files > 50_000 and 20_000 < states <= 100_000 - files


@pytest.mark.parametrize("count", [9, 10, 11])
def test_a_query_gets_all_states_and_only_if_it_asks(tmp_path, monkeypatch, count):
    monkeypatch.setattr(sql, "ROWS_AT_ONCE", 5)
    with own_store(Folder(tmp_path), lambda: 0) as store:
        flapping(store, range(0, (count - 1) * HOUR, HOUR))
        with query(store, "SELECT count(*) FROM states", "UTC", True) as (_, rows):
            assert list(rows) == [(count,)]
        assert "firmware" not in str(sql.tables([sql.part_of(store, "SELECT 1")], "UTC").statements)
