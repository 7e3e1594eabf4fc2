"""A device's clock is wrong."""

import numpy as np
import pytest

from tests.support.rig import Rig
from vedette.core.batch import Batch, Parsed, State
from vedette.core.series import Series
from vedette.core.times import DAY, HOUR, MINUTE, SECOND
from vedette.formats.parquet import Selection
from vedette.store.catalog import latest_states

SETTINGS = """
rule = [{ name = "Too warm", metric = "heat", above = 30 }]
notify = [{ url = "json://phone.example" }]
actuator = [{ name = "fan", preset = "tasmota", device = "plug", armed = true }]
response = [{ rule = "Too warm", switch = "fan" }]
"""
LOG = np.arange(-50, 1, 10) * MINUTE


class Shed(Rig):
    def log(self, times_ns, heat=20, states=()):
        series = self.site.store.series.add(Series("shed", "heat"))
        batch = Batch.of([series] * len(times_ns), times_ns, np.broadcast_to(heat, len(times_ns)))
        told, stored = self.site.intake.admit(Parsed(batch, states), "test")
        stored.result()
        self.wait(0)
        return told

    def run(self, minutes, off_ns, heat=20):
        for _ in range(minutes):
            self.wait(60)
            self.log([self.now_ns + off_ns], heat)

    def readings(self):
        batches = self.site.store.history.view.read(Selection())
        return [one for batch in batches for one in zip(batch.times_ns.tolist(), batch.values, strict=True)]

    def times(self):
        return [time_ns for time_ns, _ in self.readings()]

    def named(self):
        return " ".join(alert.finding.summary for alert in self.open_alerts("wrong clock"))

    def paged(self):
        return any("Too warm" in notice.title for notice in self.waiting())


@pytest.fixture
def shed(tmp_path):
    return Shed(tmp_path, SETTINGS)


def test_a_crowd_of_slow_clocks_shares_one_alert_past_the_first_few(shed, monkeypatch):
    monkeypatch.setattr("vedette.engine.timekeeper.MOST_NAMED", 2)

    def named_after(*slow):
        ids = [shed.site.store.series.add(Series(f"probe-{number}", "heat")) for number in range(5)]
        for _ in range(4):
            shed.wait(60)
            times_ns = [shed.now_ns - 600 * SECOND * (number in slow) for number in range(5)]
            shed.site.intake.submit(Parsed(Batch.of(ids, times_ns, [20] * 5)), "test").result()
            shed.wait(0)
        return sorted(one.source.metric.removeprefix("clock of ") for one in shed.open_alerts("wrong clock"))

    with shed.started():
        assert named_after(0, 1, 2, 3, 4) == ["further devices", "probe-0", "probe-1"]
        assert named_after(1, 4) == ["probe-1", "probe-4"]
        assert named_after() == []


@pytest.mark.parametrize("unit_ns", [SECOND, 1_000_000, 1_000])
def test_an_old_backfill_in_another_unit_keeps_its_times_and_switches_nothing(shed, unit_ns):
    with shed.started():
        shed.run(1, 0)
        times_ns = shed.now_ns - 30 * DAY + LOG
        shed.log(times_ns // unit_ns, heat=40)
        assert shed.times() == [*times_ns, shed.now_ns]
        assert not shed.on and not shed.open_alerts("rule")


@pytest.mark.parametrize("ahead_ns", [20 * MINUTE, HOUR, 365 * DAY])
@pytest.mark.parametrize("later_s", [1, 1200, 7200])
def test_a_log_from_a_fast_clock_keeps_its_spacing_and_a_resend_adds_nothing(shed, ahead_ns, later_s):
    right_ns = shed.now_ns + LOG
    with shed.started():
        shed.log(right_ns + ahead_ns, states=[State("shed", "mode", int(right_ns[0] + ahead_ns), "auto")])
        assert "shed" in shed.named() and "fast" in shed.named()
    with shed.started():
        shed.wait(later_s)
        shed.log(right_ns + ahead_ns)
        assert shed.times() == list(right_ns)
        assert latest_states(shed.site.store.database)[0].time_ns == right_ns[0]


def test_a_log_from_an_unset_clock_keeps_its_spacing_and_only_a_resend_replaces_it(shed):
    with shed.started():
        first_ns = shed.now_ns
        for heat in (20, 20, 21):
            shed.log(HOUR + LOG, heat)
            shed.wait(3600)
        assert shed.times() == [*(first_ns + LOG), *(first_ns + 2 * HOUR + LOG)]


def test_times_that_cannot_be_worked_out_are_refused_with_the_cause(shed):
    with shed.started():
        told = shed.log([1000, 61_000, 121_000])
        assert told.rejected == 3 and "precision" in told.rejects[0].reason
        assert not shed.times()


@pytest.mark.parametrize("size", [10, 1])
def test_a_fast_clocks_first_buffer_in_pieces_is_stored_whole_and_its_breach_switches(shed, size):
    given_ns, heat = shed.now_ns + HOUR + np.arange(-49, 1) * MINUTE, np.repeat([20, 40], [45, 5])
    for is_resent in (False, True):
        with shed.started():
            for at in range(0, 50, size):
                assert not shed.log(given_ns[at : at + size], heat[at : at + size]).rejected
            assert len(shed.times()) == 50
            assert is_resent or (shed.on == {"fan"} and shed.paged())


@pytest.mark.parametrize("ahead_ns", [HOUR, 70 * 365 * DAY])
def test_one_wild_time_moves_no_other(shed, ahead_ns):
    with shed.started():
        right_ns = shed.now_ns - MINUTE + LOG // 10
        shed.log([*right_ns, shed.now_ns + ahead_ns])
        shed.run(1, 0)
        assert shed.times() == [*right_ns, shed.now_ns - MINUTE, shed.now_ns]
        assert not shed.named()


def test_milliseconds_since_boot_never_become_a_date(shed):
    for counts in np.split(1_570_200_001 + 60_000 * np.arange(8), 2):  # Five years ago, as seconds.
        with shed.started():
            for count in counts:
                shed.wait(60)
                shed.log([count])
            times_ns = shed.times()
    assert np.diff(times_ns).tolist() == [MINUTE] * 7


@pytest.mark.parametrize("count_ns", [1700 * SECOND, 1_700_000 * SECOND, 1_700_001_000_000])
def test_a_count_in_a_named_unit_never_becomes_a_date(shed, count_ns):
    with shed.started():
        shed.log([count_ns])
        assert shed.times() == [shed.now_ns]


def test_photos_and_recordings_from_a_fast_clock_keep_their_spacing(shed):
    with shed.started():
        time_of, first_ns = shed.site.intake.time_of_block, shed.now_ns
        assert time_of("camera", first_ns + HOUR) == first_ns
        shed.wait(600)
        assert [time_of("camera", first_ns + HOUR + ago_ns) for ago_ns in LOG[2:]] == [*(first_ns + LOG[2:])]
        assert "camera" in shed.named()


@pytest.mark.parametrize("was_right", [False, True])
@pytest.mark.parametrize("off_ns", [-6 * MINUTE, -2 * HOUR, -400 * DAY, 6 * MINUTE, HOUR])
def test_a_clock_that_is_steadily_off_is_named_and_its_device_stays_protected(shed, off_ns, was_right):
    with shed.started():
        shed.run(10 * was_right, 0)
        shed.run(5, off_ns)
        assert "shed" in shed.named() and ("slow" if off_ns < 0 else "fast") in shed.named()
        assert not shed.waiting()
    with shed.started():
        shed.run(1, off_ns, heat=40)
        assert shed.on == {"fan"} and shed.paged()
        shed.run(30, off_ns)
        assert not shed.on
        shed.run(2, 0, heat=40)
        assert shed.on == {"fan"} and not shed.named() and shed.times()[-1] == shed.now_ns


@pytest.mark.parametrize("step_s", [0, 20, 600])
def test_neither_a_backlog_nor_a_repeat_is_a_slow_clock(shed, step_s):
    with shed.started():
        start_ns = shed.now_ns - DAY
        for number in range(30):
            shed.log([start_ns + number * step_s * SECOND], heat=40)
            shed.wait(10)
        assert not shed.on and not shed.named()


@pytest.mark.parametrize("step_s", [60, 180])
@pytest.mark.parametrize(("size", "apart_s"), [(1, 0.05), (1, 5), (2, 2), (10, 0.05)])
def test_a_fast_clocks_first_buffer_in_pieces_teaches_no_pace(shed, size, apart_s, step_s):
    def wait(steps):
        for _ in range(steps * step_s // 60):  # A longer leap would count as a stop of the server.
            shed.wait(65)

    given_ns = shed.now_ns + DAY + np.arange(-19, 1) * step_s * SECOND
    with shed.started():
        for at in range(0, 20, size):
            shed.now_ns += int(apart_s * SECOND)
            shed.log(given_ns[at : at + size], 40)
        for _ in range(16):
            wait(1)
            assert not shed.open_alerts("silent") and shed.on == {"fan"}
            shed.log([shed.now_ns + DAY], 40)
        wait(16)
        assert shed.open_alerts("silent")


@pytest.mark.parametrize("size", [180, 10, 1])
def test_a_backlog_from_a_fast_clock_that_was_set_right_replaces_nothing(shed, size):
    with shed.started():
        shed.run(5, HOUR)
        before, true_ns = shed.readings(), shed.now_ns + np.arange(56, 76) * MINUTE
        shed.now_ns += 3 * HOUR
        for at in range(0, 20, size):
            shed.log(true_ns[at : at + size], 21)
        assert shed.readings() == before + [(time_ns, 21) for time_ns in true_ns]


def test_another_value_for_a_corrected_time_is_stored_beside_the_first_and_once(shed):
    with shed.started():
        shed.run(5, HOUR)
        before, last_ns = shed.readings(), shed.now_ns
        for heat in (21, 22, 21, 20):
            shed.log([last_ns + HOUR], heat)
        assert shed.readings() == [*before, (last_ns + 1000, 21), (last_ns + 2000, 22)]
