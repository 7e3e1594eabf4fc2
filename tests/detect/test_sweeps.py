import numpy as np
import pytest

from vedette.core.errors import InputError
from vedette.detect.sweeps import Band, check_sweep, estimate_limits

MEGAHERTZ = np.linspace(65, 465, 801)


def floor(seed=0):
    return 20 - MEGAHERTZ / 20 + 2 * np.sin(MEGAHERTZ / 40) + np.random.default_rng(seed).normal(0, 0.3, 801)


@pytest.mark.parametrize("bands", [(), (Band(10, 1.25), Band(20, 2.5), Band(50, 7.5))])
def test_band_mode_finds_peaks_and_dips_even_at_an_end(bands):
    levels = floor()
    levels[0] += 8
    levels[200:204] += 6
    levels[600] -= 5
    edge, peak, dip = check_sweep(MEGAHERTZ, levels, bands=bands, units=("MHz", "dBµV")).anomalies

    assert (edge.frequency, peak.start, peak.end, dip.frequency) == (65, 165, 166.5, 365)
    assert peak.summary.startswith("From 165 to 166.5 MHz the level rises to ")
    assert "dips" in dip.summary


@pytest.mark.parametrize(
    "levels",
    [
        *map(floor, range(5)),
        np.round(floor() / 2),
        np.zeros(801),
        -MEGAHERTZ,
        -20 * np.log10(MEGAHERTZ),
        np.random.default_rng(0).normal(0, MEGAHERTZ / 100),
    ],
)
def test_slopes_noise_and_rounding_are_not_findings(levels):
    assert check_sweep(MEGAHERTZ, levels).anomalies == []


def test_peak_mode_takes_in_a_hump_too_broad_for_the_windows():
    levels = np.random.default_rng(0).normal(0, 0.3, 801) + 9 * np.exp(-(((MEGAHERTZ - 350) / 45) ** 2))
    levels[100] += 6

    assert len(check_sweep(MEGAHERTZ, levels).anomalies) == 1
    narrow, *hump = check_sweep(MEGAHERTZ, levels, mode="peak").anomalies
    assert narrow.frequency == 115
    assert any(part.start < 350 < part.end for part in hump)


def test_missing_limits_step_halfway_between_known_ones():
    frequencies = np.array([0.2982, 0.41, 0.42, 0.5333, 29.6, 47.2, 47.4, 65])
    limits = np.array([9, np.nan, np.nan, 6, 6, np.nan, np.nan, 15])

    assert estimate_limits(frequencies, limits).tolist() == [9, 9, 6, 6, 6, 6, 15, 15]


def test_a_level_over_an_estimated_limit_says_so_in_any_order_of_points():
    limits = np.where(MEGAHERTZ > 100, 18.0, np.nan)
    [over] = check_sweep(MEGAHERTZ[::-1], (22 - MEGAHERTZ / 20)[::-1], limits[::-1]).anomalies

    assert (over.kind, over.start, over.end) == ("limit", 65, 79.5)
    assert "estimated limit of 18" in over.summary


@pytest.mark.parametrize(
    ("frequencies", "levels", "message"),
    [([1, 2], [1, 2], "needs 12 points"), (MEGAHERTZ, [1], "one length"), (["a"], [1], "numbers")],
)
def test_what_is_no_sweep_is_refused(frequencies, levels, message):
    with pytest.raises(InputError, match=message):
        check_sweep(frequencies, levels)
