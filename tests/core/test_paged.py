"""Each function is held against NumPy's own, on arrays in files that are cut into tiny pieces."""

import errno
import os
import sys
import tempfile

import numpy as np
import psutil
import pytest

from tests.support.pieces import in_pieces
from vedette.core import paged
from vedette.core.errors import LimitError


@pytest.fixture(autouse=True)
def tiny():
    with in_pieces(7):
        yield


def on_disk(array, order="C"):
    copy = paged.allocate(array.shape, array.dtype, order)
    copy[...] = array
    return copy


RANDOM = np.random.default_rng(0)
KEYS = {
    "shuffled": RANDOM.permutation(900),
    "ties": RANDOM.integers(0, 4, 900),
    "falling": np.arange(900)[::-1] // 3,
    "one stray": np.r_[np.full(899, 5), -(2**63)],
    "rising": np.arange(900),
    "none": np.arange(0),
}


@pytest.mark.parametrize("keys", KEYS.values(), ids=KEYS)
def test_sorting_is_stable_and_takes_the_rows_along(keys):
    table = np.arange(3.0 * len(keys)).reshape(-1, 3)
    ordered, rows = paged.sorted_by(on_disk(keys), on_disk(table, "F"))
    order = np.argsort(keys, kind="stable")
    assert ordered.tolist() == keys[order].tolist()
    assert rows.tolist() == table[order].tolist()


def test_rows_are_selected_and_put_back():
    numbers, wanted = paged.numbered(100), KEYS["ties"][:100] > 1
    (chosen,) = paged.selected(wanted, numbers)
    assert chosen.tolist() == np.flatnonzero(wanted).tolist()
    paged.put_back(numbers, wanted, paged.computed(np.negative, chosen))
    assert numbers.tolist() == (np.arange(100) * np.where(wanted, -1, 1)).tolist()


def test_rows_are_found_counted_and_taken_across_pieces():
    keys = KEYS["shuffled"]
    stored, rows = on_disk(keys), keys[:50]
    assert paged.taken(stored, rows).tolist() == keys[rows].tolist()
    assert paged.rows_where(lambda part: part < 9, stored).tolist() == np.flatnonzero(keys < 9).tolist()
    assert paged.first_row(lambda part: part == 0, stored) == keys.argmin()
    assert paged.first_row(lambda part: part < 0, stored) is None
    assert paged.count_of(np.less, stored[1:], stored[:-1]) == np.sum(np.diff(keys) < 0)
    assert paged.extremes(stored) == (0, 899)


def test_a_search_finds_the_first_of_equal_values():
    rising, values = np.sort(KEYS["shuffled"] // 20 * 2), RANDOM.integers(-5, 100, 80)
    assert paged.searched(on_disk(rising), values).tolist() == np.searchsorted(rising, values).tolist()


@pytest.mark.skipif(sys.platform != "linux", reason="Other systems take pages back when they see fit.")
def test_pages_are_handed_back_and_keep_what_was_written():
    def resident():
        return psutil.Process().memory_info().shared

    with in_pieces(1 << 18):
        before, numbers = resident(), paged.numbered(8_000_000)
        assert paged.extremes(numbers) == (0, 7_999_999)
        assert resident() - before < numbers.nbytes / 2


def test_a_full_disk_is_named_before_anything_is_written(monkeypatch):
    def refuse(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "posix_fallocate", refuse, raising=False)
    with pytest.raises(LimitError, match=r"No space left on device.*TMPDIR"):
        paged.numbered(100)


@pytest.mark.skipif(sys.platform == "win32", reason="It doesn't count a file's blocks.")
@pytest.mark.parametrize("is_missing", [True, False], ids=["as on macOS", "as on some file systems"])
def test_room_is_taken_even_where_the_system_has_no_call_for_that(monkeypatch, is_missing):
    def refuse(*_):
        raise OSError(errno.EOPNOTSUPP, "Operation not supported")

    monkeypatch.setattr(os, "posix_fallocate", refuse, raising=False)
    if is_missing:
        monkeypatch.delattr(os, "posix_fallocate")
    with tempfile.TemporaryFile() as file:
        monkeypatch.setattr(tempfile, "TemporaryFile", lambda dir: os.fdopen(os.dup(file.fileno()), "w+b"))
        zeros = paged.allocate(300_001, np.int64)
        assert os.fstat(file.fileno()).st_blocks * 512 >= zeros.nbytes
    assert not zeros.any()
