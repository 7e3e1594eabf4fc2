import random

import pytest

from vedette.core.series import Series
from vedette.core.settings import decode_settings
from vedette.core.times import SECOND
from vedette.features.actuators.control.follower import NOISY, SHRUNK, Follower, Reading
from vedette.features.actuators.control.settings import Proportional
from vedette.features.actuators.control.span import Verdicts, noise_of


class Fed:
    """A controller from 0 to 100 that gets a reading every second."""

    def __init__(self, **settings):
        usual = {"name": "A", "move": "a", "device": "d", "metric": "m", "zero_at": 0, "full_at": 100}
        entry = decode_settings(usual | {"smoothing": "0s"} | settings, Proportional)
        self.follower, self.now_ns = Follower(entry, Verdicts()), 0

    def __call__(self, *values):
        states = []
        for value in values:
            self.now_ns += SECOND
            reading = None if value is None else Reading(Series("d", "m"), self.now_ns, value)
            states += [one.state for one in self.follower.demands(reading, self.now_ns)]
        return states

    def strokes(self, count, *highs, low=0):
        for high in (highs * count)[:count]:
            self(*[low] * 8, *[high] * 8)
        return self.troubles

    @property
    def troubles(self):
        return dict(self.follower.troubles())


def test_either_end_may_be_the_higher_and_readings_beyond_them_are_clamped():
    assert Fed(zero_at=973, full_at=943)(990, 973, 958, 952, 943, -1e308) == [0, 0, 50, 70, 100, 100]


def test_the_dead_band_holds_small_changes_and_still_lets_it_shut():
    assert Fed()(50, 54, 46, 56, 6, 2, 7, 8, 97, 98, 93) == [50, 50, 50, 56, 6, 0, 0, 8, 97, 100, 100]


def test_smoothing_goes_by_time_bounds_a_glitch_and_forgets_what_came_before_a_gap():
    fed = Fed(smoothing="10s", dead_band=0)
    assert fed(0, *[100] * 10)[-1] == 63
    assert fed(None, 20, 8500) == ["safe", 20, 30]


@pytest.mark.parametrize("trend", [0, 0.01])
def test_the_noise_is_measured_beside_a_trend(trend):
    draw = random.Random(0)
    assert noise_of([draw.gauss(trend * n, 0.1) for n in range(3000)]) == pytest.approx(0.1, rel=0.05)


def test_a_span_that_is_small_against_the_noise_is_refused_until_it_is_quiet():
    fed, draw = Fed(), random.Random(0)
    assert "safe" not in fed(*(draw.gauss(50, 8) for _ in range(200)))
    assert fed(*(draw.gauss(50, 30) for _ in range(120)))[-1] == "safe" and NOISY in fed.troubles
    assert fed(*[50] * 120)[-1] == 50 and not fed.troubles


def test_clouds_far_past_an_end_neither_raise_a_refusal_nor_end_one():
    lamp, draw = Fed(zero_at=500, full_at=50), random.Random(0)
    daylight = [draw.gauss(20_000, 3_000) for _ in range(200)]
    assert set(lamp(*daylight)) == {0}
    lamp(*(draw.gauss(300, 200) for _ in range(120)))
    assert set(lamp(*daylight)) == {"safe"}


def test_a_reading_that_flips_between_two_steps_is_not_refused():
    assert "safe" not in Fed(zero_at=22, full_at=26)(*[23.0, 23.5] * 40)


@pytest.mark.parametrize(("low", "high", "said"), [(0, 70, "0% to 70%"), (30, 130, "30% to 100%")])
def test_a_span_that_shrinks_or_drifts_is_told_until_both_ends_are_reached_again(low, high, said):
    fed = Fed()
    assert not fed.strokes(8, 100)
    assert said in fed.strokes(32, high, 55, low=low)[SHRUNK]
    assert not fed.strokes(4, 100)


def test_gentle_use_is_no_shrunken_span():
    fed = Fed()
    fed.strokes(8, 100)
    assert not fed.strokes(40, 30, 75, 45, 60, 20)


@pytest.mark.parametrize(("watch_span", "is_told"), [(None, False), (True, True)])
def test_ends_that_the_reading_passes_are_set_points_unless_the_user_says_otherwise(watch_span, is_told):
    fed = Fed(watch_span=watch_span)
    fed.strokes(8, 100, low=-90)
    assert bool(fed.strokes(32, 50, low=-90)) == is_told
