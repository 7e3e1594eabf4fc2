"""Devices with each kind of clock, sending in each way, are dated without a site."""

import csv
import gzip

import numpy as np
import pytest

from vedette.core.batch import Batch, Parsed
from vedette.core.series import Series
from vedette.core.series_index import SeriesIndex
from vedette.core.times import DAY, HOUR, MINUTE, SECOND
from vedette.formats.clocks.dating import Clocks
from vedette.formats.clocks.past import RememberedPast

NOW = 1_798_902_000 * SECOND
KINDS = "right", "ahead", "behind", "boot", "unit", "glitch", "ahead with a glitch", "set right"


class Server:
    """Keeps the last value for each time, as the history does, and saves the clocks when they ask."""

    def __init__(self, restarts=False):
        self.series, self.stored, self.restarts, self.saved = SeriesIndex(), {}, restarts, b""
        self.series.add(Series("logger", "heat"))
        self.past = RememberedPast(room=1000)
        self.start()

    def start(self):
        self.clocks = Clocks(self.series, self.past)
        if self.saved:
            self.clocks.load(self.saved)

    def send(self, given_ns, values, now_ns):
        if self.restarts:
            self.start()
        revision, batch = self.clocks.revision, Batch.of([0] * len(given_ns), np.array(given_ns), values)
        dated = self.clocks.date(Parsed(batch), int(now_ns))[0]
        assert not dated.rejected
        if self.clocks.revision != revision:
            self.saved = self.clocks.save()
        times_ns = dated.batch.times_ns.tolist()
        assert max(times_ns) <= now_ns + 6 * MINUTE
        self.stored.update(zip(times_ns, dated.batch.values.tolist(), strict=True))
        self.past.note(dated.batch)
        return times_ns

    def upload(self, given_ns, values, size, now_ns):
        times_ns = []
        for number, at in enumerate(range(0, len(given_ns), size)):
            times_ns += self.send(given_ns[at : at + size], values[at : at + size], now_ns + number * 10**7)
        return np.array(times_ns)

    def values(self):
        return [value for _, value in sorted(self.stored.items())]


@pytest.mark.parametrize("restarts", [False, True])
@pytest.mark.parametrize("size", [1000, 10, 1])
@pytest.mark.parametrize("kind", KINDS)
def test_a_buffer_and_the_live_readings_after_it_are_kept_once_and_in_order(kind, size, restarts):
    for seed in range(8):
        chance, server = np.random.default_rng([seed, KINDS.index(kind), size]), Server(restarts)
        count, step_ns = 10 * int(chance.integers(2, 6)), int(chance.choice([10, 60, 600])) * SECOND
        true_ns, values = NOW + np.arange(1 - count, 21) * step_ns, np.arange(count + 20.0)
        off_ns = int(chance.choice([20 * MINUTE, HOUR, DAY, 400 * DAY]))
        is_fast = kind in ("ahead", "ahead with a glitch", "set right")
        given_ns = true_ns + (off_ns if is_fast else -off_ns if kind == "behind" else 0)
        if kind == "boot":
            given_ns = true_ns - true_ns[0] + HOUR
        elif kind == "unit":
            given_ns //= chance.choice([10**9, 10**6, 10**3])
        elif "glitch" in kind:
            given_ns[count + 10] += DAY
        elif kind == "set right":
            given_ns[count + 10 :] = true_ns[count + 10 :]
        buffer = given_ns[:count], values[:count], size

        times_ns = server.upload(*buffer, NOW)
        if kind == "behind":
            assert (times_ns == given_ns[:count]).all(), seed
        elif size > count or not (is_fast or kind == "boot"):
            assert (times_ns == true_ns[:count]).all(), seed
        if kind != "boot" or size > count:
            assert (server.upload(*buffer, NOW + 5 * SECOND) == times_ns).all(), seed

        live_ns = [
            server.send(given_ns[[at]], values[[at]], true_ns[at])[0] for at in range(count, count + 20)
        ]
        assert sorted(server.values()) == list(values), seed
        if "glitch" not in kind and kind != "set right":
            assert server.values() == list(values), seed
        if kind != "behind":
            assert abs(live_ns[-1] - true_ns[-1]) <= 5 * MINUTE, seed
        if kind in ("right", "unit", "glitch", "set right"):
            assert live_ns[11:] == list(true_ns[-9:]) and not server.clocks.faults(), seed


@pytest.mark.parametrize("size", [50, 10, 1])
def test_a_glitch_moves_neither_the_backlog_after_it_nor_the_live_readings(size):
    server, right_ns = Server(), NOW + np.arange(-50, 0) * MINUTE
    assert server.send([NOW + DAY], [99], NOW) == [NOW]
    assert (server.upload(right_ns, np.arange(50), size, NOW + SECOND) == right_ns).all()
    assert server.send([NOW + 5 * SECOND], [50], NOW + 5 * SECOND) == [NOW + 5 * SECOND]


@pytest.mark.parametrize("size", [180, 10, 1])
def test_a_backlog_from_a_clock_that_is_known_to_be_fast_keeps_its_spacing(size):
    server, true_ns = Server(restarts=True), NOW + np.arange(1, 181) * MINUTE
    for now_ns in (NOW - MINUTE, NOW):
        server.send([now_ns + HOUR], [-1], now_ns)
    assert (server.upload(true_ns + HOUR, np.arange(180), size, true_ns[-1]) == true_ns).all()


@pytest.mark.parametrize("is_set_right", [False, True])
def test_an_earlier_file_keeps_its_offset_through_a_restart(is_set_right):
    server, first_ns = Server(restarts=True), NOW + HOUR + np.arange(-49, 1) * MINUTE
    stored_ns = server.send(first_ns, np.ones(50), NOW)
    server.send(first_ns + 50 * MINUTE, np.ones(50), NOW + 50 * MINUTE)
    if is_set_right:
        server.send([NOW + 55 * MINUTE], [1], NOW + 55 * MINUTE)
    assert server.send(first_ns, np.ones(50), NOW + 58 * MINUTE) == stored_ns


@pytest.mark.parametrize("unit_ns", [1, SECOND])
def test_a_lone_old_time_in_seconds_is_believed_of_a_series_that_has_given_dates(unit_ns):
    server, old_ns = Server(), NOW - 6 * 365 * DAY
    server.send([NOW // unit_ns], [1], NOW)
    assert server.send([old_ns // SECOND], [2], NOW + MINUTE) == [old_ns]


@pytest.mark.parametrize("unit_ns", [10**9, 10**6, 10**3])
def test_a_backfill_that_begins_with_a_round_time_is_believed(unit_ns):
    old_ns = 1_796_000_000 * SECOND
    assert Server().send([old_ns // unit_ns], [1], NOW) == [old_ns]


@pytest.mark.parametrize("size", [288, 12, 1])
def test_a_real_freezer_with_a_fast_clock_loses_nothing(data, size):
    if not (path := data / "field" / "freezer_bangu.csv.gz").exists():
        pytest.skip(f"{path} is missing")
    with gzip.open(path, "rt", encoding="utf-8") as file:
        rows = [row for row in list(csv.reader(file))[1:865] if row[1]]
    true_ns = np.array([row[0] for row in rows], "datetime64[ns]").astype(np.int64)
    values, server = np.array([float(row[1]) for row in rows]), Server()
    for day in np.array_split(np.arange(len(rows)), 3):
        upload = true_ns[day] + HOUR, values[day], size, true_ns[day[-1]]
        times_ns = server.upload(*upload)
        server.start()
    assert server.values() == pytest.approx(values)
    assert np.abs(times_ns - true_ns[day]).max() < MINUTE
