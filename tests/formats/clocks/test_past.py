"""A process with no history, as a cluster's front end is, goes by the readings that it has corrected."""

import numpy as np
import pytest

from vedette.core.batch import Batch, Parsed
from vedette.core.series import Series
from vedette.core.series_index import SeriesIndex
from vedette.core.times import HOUR, MINUTE, SECOND
from vedette.formats.clocks.dating import Clocks
from vedette.formats.clocks.past import RememberedPast

NOW = 1_798_902_000 * SECOND


class Front:
    """It has corrected 100 minutes of a clock that is an hour fast."""

    def __init__(self, room):
        series = SeriesIndex()
        series.add(Series("logger", "heat"))
        self.clocks, self.stored = Clocks(series, RememberedPast(room)), {}
        for minute in range(-99, 1):
            self.send([NOW + minute * MINUTE + HOUR], [minute], NOW + minute * MINUTE)
        self.before = dict(self.stored)

    def send(self, given_ns, values, now_ns):
        batch = Batch.of([0] * len(given_ns), given_ns, values)
        dated = self.clocks.date(Parsed(batch), now_ns)[0].batch
        self.stored.update(zip(dated.times_ns.tolist(), dated.values.tolist(), strict=True))


@pytest.mark.parametrize("room", [1000, 16])
@pytest.mark.parametrize("size", [20, 1])
def test_without_a_history_a_corrected_time_replaces_nothing_either(room, size):
    front, true_ns = Front(room), NOW + np.arange(1, 21) * MINUTE
    for at in range(0, 20, size):
        front.send(true_ns[at : at + size], [21] * size, NOW + 3 * HOUR)
    assert front.stored == front.before | dict.fromkeys(true_ns.tolist(), 21)


def test_a_resend_that_is_remembered_adds_nothing():
    front, minutes = Front(1000), np.arange(-30, 1)
    front.send(NOW + minutes * MINUTE + HOUR, minutes, NOW + SECOND)
    assert front.stored == front.before


def test_other_values_for_a_forgotten_time_are_all_kept():
    front = Front(4)
    for heat in range(21, 41):
        front.send([NOW - 30 * MINUTE + HOUR], [heat], NOW + SECOND)
    assert sorted(front.stored.values()) == [*range(-99, 1), *range(21, 41)]
