import csv
import gzip
import json
from collections import defaultdict

import numpy as np
import pytest

from vedette.core.times import HOUR
from vedette.detect.evaluation import FEW_FALSE_ALERTS, FEW_MISSES, STANDARD, Labels, judge, total

HOURS = np.arange(100) * HOUR


@pytest.fixture(scope="module")
def numenta(data):
    """Each NAB file's labels, and the scores that Numenta's detector gave its rows."""
    scores = defaultdict(list)
    with gzip.open(data / "nab/reference/numenta_anomaly_scores.csv.gz", "rt") as lines:
        for file, score in list(csv.reader(lines))[1:]:
            scores[file].append(float(score))
    files = {}
    for file, periods in json.loads((data / "nab/labels/combined_windows.json").read_text()).items():
        times = np.loadtxt(data / "nab/data" / file, "M8[ns]", delimiter=",", skiprows=1, usecols=0)
        labels = Labels.from_periods(times.astype(np.int64), np.array(periods, "M8[ns]").astype(np.int64))
        files[file] = labels, np.array(scores[file])
    return files


@pytest.mark.parametrize(
    ("name", "profile", "threshold"),
    [
        ("standard", STANDARD, 0.5421876907348634),
        ("reward_low_FP_rate", FEW_FALSE_ALERTS, 0.5751955032348636),
        ("reward_low_FN_rate", FEW_MISSES, 0.5421876907348634),
    ],
)
def test_the_score_is_the_published_one_for_every_file(data, numenta, name, profile, threshold):
    tallies = {
        file: judge(labels, np.flatnonzero(scores >= threshold)) for file, (labels, scores) in numenta.items()
    }
    with (data / f"nab/reference/numenta_{name}_scores.csv").open() as lines:
        published = {row["File"]: float(row["Score"]) for row in csv.DictReader(lines) if row["File"]}
    final = json.loads((data / "nab/reference/final_results.json").read_text())["numenta"][name]

    assert {file: tally.raw_score(profile) for file, tally in tallies.items()} == pytest.approx(published)
    assert total(tallies.values()).score(profile) == pytest.approx(final)


def test_events_false_alerts_and_delays_are_counted():
    tally = judge(Labels(HOURS, np.array([[30, 36], [60, 66]])), [3, 20, 32, 32, 35, 90])

    assert (tally.events, tally.caught, tally.false_alerts) == (2, 1, 2)
    assert tally.median_delay_ns == 2 * HOUR
    assert tally.false_alerts_per_day == pytest.approx(2 / 3)


def test_the_score_runs_from_never_alerting_to_alerting_at_once():
    labels = Labels(HOURS, np.array([[30, 30], [60, 66]]))

    assert judge(labels, []).score() == 0
    assert judge(labels, [30, 60]).score() == pytest.approx(100)


def test_a_file_without_events_has_false_alerts_and_no_score():
    tally = judge(Labels.from_flags(HOURS, np.zeros(100)), [50])

    assert (tally.false_alerts, tally.score(), tally.median_delay_ns) == (1, None, None)


def test_runs_of_flags_are_events():
    assert Labels.from_flags(HOURS[:6], [1, 1, 0, 1, 0, 1]).events.tolist() == [[0, 1], [3, 3], [5, 5]]


def test_periods_that_overlap_are_one_event_and_those_without_rows_are_none():
    periods = np.array([[5, 9], [1.5, 6], [20.2, 20.8], [98, 200]]) * HOUR

    assert Labels.from_periods(HOURS, periods).events.tolist() == [[2, 9], [98, 99]]
