import numpy as np
import pytest

from vedette.config import load_config
from vedette.core.batch import Batch
from vedette.core.errors import InputError
from vedette.core.records import Readings
from vedette.core.series import Series
from vedette.core.times import DAY, HOUR
from vedette.formats.parquet import Selection
from vedette.store.folder import Folder
from vedette.store.store import own_store, read_store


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
        store.archiver.retention_ns = retention_days and retention_days * DAY
        for day in range(1, 20):
            series = random.integers(0, 3 if day < 4 else 2, 80)
            times_ns, values = day * DAY - 4 * HOUR * random.integers(0, 50, 80), random.normal(size=80)
            store.journal.append(Readings(Batch.of(series, times_ns, values))).result()
            truth |= zip(zip(series.tolist(), times_ns.tolist(), strict=True), values.tolist(), strict=True)
            store.archiver.step(day * DAY)
            if retention_days:
                truth = {key: value for key, value in truth.items() if key[1] >= (day - retention_days) * DAY}
            check(store, truth)
        store.archiver.archive(20 * DAY)
        assert len(list(tmp_path.glob("history/*.parquet"))) <= len(store.history.view.segments) + 8
    with read_store(Folder(tmp_path)) as stored:
        check(stored, truth)


def test_six_minutes_are_not_taken_for_six_months(tmp_path):
    (path := tmp_path / "vedette.toml").write_text('retention = "6m"')
    with pytest.raises(InputError, match="180d"):
        load_config(path)
    path.write_text('retention = "180d"')
    assert load_config(path).site.retention_ns == 180 * DAY
