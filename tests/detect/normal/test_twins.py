"""The numeric parts against plain versions of the same."""

import numpy as np
import pandas as pd
import pytest

from tests.detect.normal.timelines import feed, made, noise, watcher_for
from vedette.core.times import DAY, HOUR, MINUTE, SECOND
from vedette.detect.normal import catalog, peaks
from vedette.detect.normal.state import DAY_SLOTS, RANKS, STATE


def rows_after_each_reading(recording, first=0):
    watcher = watcher_for(recording)
    rows = np.zeros(len(recording.values) - first, STATE)
    feed(watcher, recording.only(slice(first)))
    for index in range(len(rows)):
        feed(watcher, recording.only(slice(first + index, first + index + 1)))
        rows[index] = watcher.memory["rows"].array[0]
    return rows


def naive_average(values, span):
    averages = [values[0]]
    for seen, value in enumerate(values[1:], 2):
        averages.append(averages[-1] + (value - averages[-1]) / min(span, seen))
    return np.array(averages)


@pytest.mark.parametrize("offset", [0, 1e9])
def test_the_views_are_those_of_the_textbook(offset):
    values = offset + np.random.default_rng(0).random(300)
    views = rows_after_each_reading(made(values))["views"][20:]
    middle = np.append(values[:2], pd.Series(values).rolling(3).median()[2:])
    short, medium, long = naive_average(values, 3), naive_average(middle, 12), naive_average(middle, 48)
    expected = {
        catalog.MEAN: values,
        catalog.JUMP: np.diff(values, prepend=0),
        catalog.MIDDLE: middle,
        catalog.SHORT: short,
        catalog.MEDIUM: medium,
        catalog.TREND: medium - long,
        catalog.ROUGH: naive_average(np.abs(np.diff(values, prepend=values[0])), 12),
    }
    for view, naive in expected.items():
        np.testing.assert_allclose(views[:, view], naive[20:], rtol=0, atol=1e-5)

    deviations = values[20:] - np.array([short, medium, long])[:, 19:-1]
    for band in (0.1, 0.3):
        np.testing.assert_array_equal(views[:, catalog.VOTE] > band, (deviations > band).sum(axis=0) >= 2)
        np.testing.assert_array_equal(views[:, catalog.VOTE] < -band, (deviations < -band).sum(axis=0) >= 2)


def test_a_bucket_sums_up_the_readings_since_the_last_one():
    values = noise(DAY // (10 * SECOND) + 200)
    rows = rows_after_each_reading(made(values, 10 * SECOND), first=len(values) - 200)
    start, end = np.flatnonzero(rows["count"] == 0)[-2:]
    bucket, steps = values[-200:][start + 1 : end + 1], np.diff(values[-200:])[start:end]
    assert len(bucket) == 27
    assert rows[end]["roughness"] == pytest.approx(np.abs(steps).mean())
    assert rows[end]["views"][[catalog.LOWEST, catalog.MEAN, catalog.HIGHEST, catalog.JUMP]] == pytest.approx(
        [bucket.min(), bucket.mean(), bucket.max(), max(steps, key=abs)]
    )


def test_the_kept_peaks_are_the_highest_of_the_epochs_after_fading():
    values = noise(600)
    rows = rows_after_each_reading(made(values, HOUR))
    ends = np.flatnonzero(rows["epoch_buckets"] == 0)
    naive = np.array([])
    for end, epoch in zip(ends, np.split(values, ends + 1), strict=False):
        naive = np.append(naive + peaks.FADE * (rows[end]["typical"][catalog.MEAN] - naive), epoch.max())
    assert rows[-1]["peaks"][catalog.MEAN, catalog.UP] == pytest.approx(np.sort(naive)[::-1][:RANKS])


def test_the_daily_profile_is_the_average_day():
    day = 5 * np.sin(np.arange(288) * 2 * np.pi / 288)
    values = np.tile(day, 20) + 0.3 * noise(20 * 288)
    recording = made(values, 5 * MINUTE)
    feed(watcher := watcher_for(recording), recording)
    [row], [slots] = watcher.memory["rows"].array, watcher.memory["rows"].annex
    naive = values.reshape(20, DAY_SLOTS, -1).mean(axis=(0, 2))
    assert row["level"][0] + slots["profile"][:DAY_SLOTS] == pytest.approx(naive, abs=0.2)
