import numpy as np
import pytest

from vedette.core.batch import Batch
from vedette.core.records import Readings
from vedette.core.series import Series
from vedette.core.times import DAY, HOUR, SECOND
from vedette.formats.parquet import Selection
from vedette.store.folder import Folder
from vedette.store.outlines import LONG_SPAN, SPAN
from vedette.store.store import own_store
from vedette.store.strikes import Strike
from vedette.store.thinning import thinned

FAST, SLOW = 0, 1


@pytest.fixture
def store(tmp_path):
    with own_store(Folder(tmp_path)) as owned:
        for name in ("fast", "slow"):
            owned.series.add(Series("device", name))
        yield owned


def add(store, series, times, values):
    store.journal.append(Readings(Batch.of(np.full(len(times), series), times, values))).result()


def naive(batch, points, span_ns):
    spans = batch.times_ns // span_ns
    stretches = (spans - spans[0]) // ((spans[-1] - spans[0]) // (points // 2) + 1)
    kept = set()
    for stretch in np.unique(stretches):
        rows = np.flatnonzero(stretches == stretch)
        kept |= {rows[batch.values[rows].argmin()], rows[batch.values[rows].argmax()]}
    return batch[np.array(sorted(kept))]


@pytest.mark.parametrize("seed", range(4))
def test_outlines_give_what_all_readings_would_despite_replacements_and_strikes(store, seed):
    random = np.random.default_rng(seed)
    for part in np.array_split(np.arange(0, 2 * DAY, 10 * SECOND), 11):
        add(store, FAST, part, random.normal(size=len(part)))
        add(store, SLOW, part[::30], random.normal(size=len(part[::30])))
        so_far = Batch.join(list(store.history.view.read(Selection(np.array([FAST])))))
        add(store, FAST, so_far.times_ns[np.argsort(-so_far.values)[:3]], random.normal(0, 0.1, 3))
        if random.random() < 0.8:
            store.archiver.archive(0)
    starts = random.integers(0, 2 * DAY, 3).tolist()
    store.history.strike_out([Strike(FAST, start, start + 2 * HOUR, "", "", 0) for start in starts])
    view = store.history.view
    assert list(view.folder.glob("*.outline"))
    for series in (FAST, SLOW):
        for period in [(), (random.integers(5 * HOUR), random.integers(40 * HOUR, 47 * HOUR))]:
            selection = Selection(np.array([series], np.int32), *map(int, period))
            for points, span_ns in [(120, SPAN), (4, LONG_SPAN)]:
                expected = naive(Batch.join(list(view.read(selection))), points, span_ns)
                got = thinned(view, selection, points)
                assert got.times_ns.tolist() == expected.times_ns.tolist()
                assert got.values.tolist() == expected.values.tolist()


def test_a_long_period_of_a_fast_series_is_thinned_without_opening_its_segment(store):
    times = np.arange(0, DAY, 5 * SECOND)
    add(store, FAST, times, times == 7 * HOUR + 5 * SECOND)
    store.archiver.archive(0)
    [segment] = store.history.view.paths(Selection())
    segment.write_bytes(b"")
    assert thinned(store.history.view, Selection(np.array([FAST])), 20).values.sum() == 1
    assert not store.history.view.soundness.damaged
