"""Backlogs whose times could be taken for something else."""

import numpy as np
import pytest

from vedette.core.batch import Batch, Parsed
from vedette.core.series import Series
from vedette.core.series_index import SeriesIndex
from vedette.core.times import DAY, HOUR, MINUTE, SECOND
from vedette.formats.clocks.dating import Clocks
from vedette.formats.clocks.past import RememberedPast

NOW = 1_798_902_000 * SECOND


@pytest.fixture
def send():
    series = SeriesIndex()
    series.add(Series("logger", "heat"))
    clocks = Clocks(series, RememberedPast())

    def send(times_ns, now_ns):
        batch = Batch.of([0] * len(times_ns), np.array(times_ns, np.int64), np.ones(len(times_ns)))
        return clocks.date(Parsed(batch), now_ns)[0].batch.times_ns.tolist()

    return send


def test_an_earlier_file_that_is_resent_when_its_times_look_right_is_not_doubled(send):
    first = NOW + HOUR + np.arange(-49, 1) * MINUTE
    stored = send(first, NOW)
    send(first + 50 * MINUTE, NOW + 50 * MINUTE)
    assert send(first, NOW + 58 * MINUTE) == stored
    assert send([NOW + 2 * HOUR], NOW + HOUR) == [NOW + HOUR]


@pytest.mark.parametrize("unit_ns", [10**9, 10**6, 10**3])
def test_a_round_time_does_not_turn_a_backfill_into_live_readings(send, unit_ns):
    times_ns = [NOW - 30 * DAY + step * 10 * MINUTE for step in range(1, 20)]
    assert [send([time_ns // unit_ns], NOW)[0] for time_ns in times_ns] == times_ns


def test_a_backfill_that_begins_with_a_round_time_is_believed_from_the_next(send):
    times_ns = [NOW - 30 * DAY + step * 10 * MINUTE for step in range(20)]
    assert [send([time_ns // 10**6], NOW)[0] for time_ns in times_ns][1:] == times_ns[1:]
