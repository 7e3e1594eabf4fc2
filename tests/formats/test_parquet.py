import duckdb
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from vedette.core.batch import Batch
from vedette.core.times import SECOND
from vedette.formats.decimals import as_decimals
from vedette.formats.parquet import Parquet, Selection

FLOATS = st.floats(allow_nan=False, allow_infinity=False)
DECIMALS = st.builds(
    lambda whole, places: whole / 10**places, st.integers(-(2**53), 2**53), st.integers(0, 11)
)
AWKWARD = st.sampled_from([-0.0, 0.0, 5e-324, 0.1 + 0.2, 2.0**51, 1 - 2.0**51, 21.3, -1.7976931348623157e308])


@pytest.fixture(scope="module")
def parquet():
    return Parquet(frugal=True)


@given(st.lists(st.tuples(st.integers(0, 2), FLOATS | DECIMALS | AWKWARD), min_size=1, max_size=40))
def test_every_float_comes_back_bit_for_bit(parquet, tmp_path_factory, rows):
    series, values = zip(*rows, strict=True)
    batch, path = Batch.of(series, np.arange(len(rows)), values), tmp_path_factory.getbasetemp() / "floats"
    parquet.write(path, batch)
    assert parquet.read([path], Selection()).values.tobytes() == batch.values.tobytes()


def test_steps_do_not_overflow_however_many_series_climb():
    values = np.tile([1 - 2.0**51, 2.0**51 - 1], 5000)
    decimals = as_decimals(Batch.of(np.arange(10_000) // 2, np.arange(10_000), values))
    assert not decimals.other.any() and np.abs(decimals.step).max() < 2**54
    assert (decimals.base + decimals.step == values).all()


def test_a_two_decimal_walk_is_small_and_any_reader_can_follow_the_docs(parquet, tmp_path):
    random = np.random.default_rng(0)
    values = (random.uniform(-5, 50, (200, 1)) + random.normal(0, 0.3, (200, 500)).cumsum(1)).round(2).ravel()
    times_ns = np.tile(np.arange(500) * 10 * SECOND, 200)
    parquet.write(path := tmp_path / "walk.parquet", Batch.of(np.arange(100_000) // 500, times_ns, values))
    assert path.stat().st_size < 1.5 * len(values)
    read = duckdb.execute(
        "SELECT coalesce(other, (base + step) / scale) AS value FROM read_parquet(?)", [str(path)]
    )
    assert read.fetchnumpy()["value"].tobytes() == values.tobytes()


@pytest.mark.parametrize("ids", [[], [5], [4, 5, 6], [900, 3, 7, 8, 20, 21, 500], range(0, 1000, 2)])
def test_only_the_series_asked_for_are_read_file_by_file(parquet, tmp_path, ids):
    paths = [tmp_path / name for name in "ba"]
    for value, path in enumerate(paths):
        parquet.write(path, Batch.of(np.arange(1000), np.zeros(1000), np.full(1000, value)))
    read = parquet.read(paths, Selection(np.array(ids, np.int32)))
    assert read.series.tolist() == 2 * sorted(ids)
    assert read.values.tolist() == [0] * len(ids) + [1] * len(ids)
