from pathlib import Path

import numpy as np
import pytest

from vedette.core.batch import Batch
from vedette.core.records import Readings
from vedette.core.series import Series
from vedette.store import sql
from vedette.store.folder import Folder
from vedette.store.store import own_store


@pytest.mark.parametrize("most_overlaps", [1, 2, 64])
def test_a_reading_that_was_replaced_counts_once(tmp_path, monkeypatch, most_overlaps):
    monkeypatch.setattr(sql, "MOST_OVERLAPS", most_overlaps)
    random, truth = np.random.default_rng(most_overlaps), {}
    with own_store(Folder(tmp_path), lambda: 0) as store:
        monkeypatch.setattr(store.archiver, "_worth_merging", lambda hurried: [])
        for name in "012":
            store.series.add(Series("device", name))
        for round_ in range(12):
            store.archiver.archive(0)
            series = random.integers(0, 2, 20) + random.integers(0, 2)
            times_ns, values = (
                random.integers(0, 5, 20) + 4 * random.integers(0, 9),
                np.full(20, round_ + 0.5),
            )
            store.journal.append(Readings(Batch.of(series, times_ns, values))).result()
            truth |= dict.fromkeys(zip(series.tolist(), times_ns.tolist(), strict=True), round_ + 0.5)
        assert len(store.history.view.segments) == 11
        with sql.query(store, "SELECT metric::INT, time_ns, value FROM readings", "UTC", False) as (_, rows):
            assert sorted(rows) == sorted((*key, value) for key, value in truth.items())


def test_a_query_that_outgrows_the_memory_goes_on_in_a_temporary_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("VEDETTE_MEMORY_MB", "300")
    asked = """
        SELECT count(*), current_setting('memory_limit'), current_setting('temp_directory')
        FROM (SELECT DISTINCT range, -range FROM range(3_000_000))
    """
    with own_store(Folder(tmp_path)) as store, sql.query(store, asked, "UTC", False) as (_, rows):
        [(count, limit, spilled_to)] = rows
        assert (count, limit) == (3_000_000, "61.0 MiB")
        assert Path(spilled_to).is_dir()
    assert not Path(spilled_to).exists()
