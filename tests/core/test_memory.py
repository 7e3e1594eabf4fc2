import numpy as np
import pytest

from vedette.core import memory
from vedette.core.errors import SnapshotError, SnapshotVersionError
from vedette.core.memory import Rows

ROW = np.dtype([("flag", "?"), ("level", "f8"), ("count", "i4")], align=True)


def ids(*numbers):
    return np.array(numbers, np.int32)


@pytest.mark.parametrize("large_bytes", [100, 1 << 30])
def test_rows_keep_their_content_as_they_grow_and_save_what_changed(large_bytes, monkeypatch):
    monkeypatch.setattr(memory, "_LARGE_BYTES", large_bytes)
    monkeypatch.setattr(memory, "_RESERVED_BYTES", 2000)
    rows, saved = Rows(ROW, level=1.5), {}
    for id_ in (0, 3, 70, 2, 500, 64):
        rows.edit(ids(id_))["count"][id_] = id_ + 1
        saved |= (changed := dict(rows.save(whole=False)))
    assert changed.keys() == {"layout", "length", "1"}
    again = Rows(ROW)
    again.load(saved)
    assert np.flatnonzero(again.array["count"]).tolist() == [0, 2, 3, 64, 70, 500]
    assert again.array["level"].tolist() == [1.5] * 501


def test_an_annex_is_saved_as_the_end_of_each_row_unless_it_is_zeros():
    front, annex = np.dtype([("level", "f8")]), np.dtype([("slots", "f4", 6)])
    rows, joined = Rows(front, annex, level=1.5), Rows(np.dtype(front.descr + annex.descr), level=1.5)
    for id_ in (3, 70, 500):
        rows.edit(ids(id_))
        rows.annex["slots"][id_] = joined.edit(ids(id_))["slots"][id_] = id_
    rows.reset(ids(70))
    joined.reset(ids(70))
    plain, sparing = dict(joined.save(whole=True)), dict(rows.save(whole=True))
    assert (sparing["0"], len(sparing["1"])) == (plain["0"], 64 * front.itemsize)
    for saved in (plain, sparing):
        rows.annex["slots"][[3, 200]] = 1
        rows.load(saved)
        assert rows.annex["slots"].tolist() == joined.array["slots"].tolist()
        assert rows.array["level"].tolist() == [1.5] * 501


def test_a_page_that_is_cut_short_is_refused():
    rows = Rows(ROW)
    rows.edit(ids(9))
    saved = dict(rows.save(whole=True))
    with pytest.raises(SnapshotError) as refusal:
        Rows(ROW).load(saved | {"0": saved["0"][: ROW.itemsize]})
    assert not isinstance(refusal.value, SnapshotVersionError)


def test_another_layout_is_told_apart_from_damage():
    saved = dict(Rows(ROW).save(whole=True))
    with pytest.raises(SnapshotVersionError):
        Rows(np.dtype([("other", np.int8)])).load(saved)
