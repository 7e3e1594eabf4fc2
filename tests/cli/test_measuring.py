import json

import numpy as np
import pytest
from typer.testing import CliRunner

from tests.support.scripted import BLIP, CALM, MATTERS, scripted
from tests.support.simulate import faults
from tests.support.simulate.sensors import SENSORS
from vedette.cli.main import app
from vedette.core.errors import InputError
from vedette.core.times import DAY
from vedette.simulate.sensors import MONDAY_NS


def vedette(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False).stdout


def write(path, heading, *columns):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("\n".join([heading, *(",".join(map(str, row)) for row in zip(*columns, strict=True))]))
    return path


@pytest.fixture(scope="module")
def spiked():
    """Times, values, and which rows are labelled."""
    recording = faults.spike(SENSORS["water pressure"].record(16 * DAY), MONDAY_NS + 15 * DAY, 2)
    rows = np.arange(len(recording.values))
    return recording.times_ns.astype("M8[ns]").astype("M8[s]"), recording.values, abs(rows - 15 * 288) <= 2


@pytest.mark.parametrize("words", [(0, 1), ("False", "True"), ("normal", "leak"), ("", "x")])
def test_evaluate_scores_a_labelled_table_beside_the_baselines(tmp_path, spiked, words):
    times, values, flagged = spiked
    file = write(tmp_path / "a.csv", "time,bar,label", times, values, np.take(words, flagged * 1))
    ours, vote, z_score = json.loads(vedette("evaluate", file, "--json", "--timezone", "UTC"))["detectors"]

    assert (ours["name"], ours["events"], ours["caught"], ours["median_delay"]) == ("Vedette", 1, 1, 600)
    assert (vote["caught"], z_score["caught"]) == (0, 1)


def test_evaluate_reads_nabs_layout(tmp_path, spiked):
    times, values, flagged = spiked
    write(tmp_path / "data/pumps/a.csv", "timestamp,value", times, values)
    write(
        tmp_path / "labels/combined_windows.json",
        json.dumps({"pumps/a.csv": [times[flagged][[0, -1]].astype(str).tolist()]}),
    )

    [line] = [line for line in vedette("evaluate", tmp_path).splitlines() if "Vedette" in line]
    assert "1 of 1" in line
    assert "10 minutes" in line


def test_evaluate_asks_for_the_labels_that_it_cannot_find(tmp_path, spiked):
    with pytest.raises(InputError, match="--label"):
        vedette("evaluate", write(tmp_path / "a.csv", "time,bar", *spiked[:2]))


def test_sweep_finds_its_columns_and_estimates_limits(tmp_path):
    levels = np.random.default_rng(0).normal(3, 0.2, 200)
    levels[150] = 12
    file = write(
        tmp_path / "a.csv", "Level (dB),Frequency (MHz),Limit", levels, range(200), [9] * 50 + [""] * 150
    )
    result = json.loads(vedette("sweep", file, "--json"))

    assert result["sweeps"][0]["estimated_limits"] == 150
    assert [(one["kind"], one["frequency"]) for one in result["anomalies"]] == [("band", 150), ("limit", 150)]
    assert "At 150 MHz the level rises to 12 dB" in vedette("sweep", file)


def test_scan_takes_a_file_of_events(tmp_path):
    lengths = np.random.default_rng(0).integers(100, 400, 60)
    lengths[50] = 9000
    file = write(
        tmp_path / "a.csv",
        "start,duration,sensor",
        1774008000 + 14_400 * np.arange(60),
        lengths,
        ["lamp"] * 60,
    )
    [alert] = json.loads(vedette("scan", file, "--events", "--json"))["alerts"]

    assert (alert["series"], alert["kind"], alert["row"]) == ("lamp", "duration", 50)


def test_a_scan_shows_its_messages_apart_from_what_it_only_noticed(tmp_path):
    times = 1774008000 + 60 * np.arange(3)
    file = write(tmp_path / "a.csv", "time,hall,freezer", times, [CALM, BLIP, CALM], [CALM, CALM, MATTERS])
    with scripted():
        found, table = json.loads(vedette("scan", file, "--json")), vedette("scan", file)
    assert [alert["severity"] for alert in found["alerts"]] == ["minor", "warning"]
    assert found["messages"] == [
        {"time": times[2], "text": "Freezer is warming\nIt is thawing.", "alerts": [1]}
    ]
    messages, _, noticed = table.partition("What was noticed")
    assert "Freezer is warming" in messages and "A blip." not in messages
    assert "A blip." in noticed and "A phone would have got 1 message." in noticed


def test_a_scan_reads_line_protocol(tmp_path):
    lines = (f"air,device=cellar temperature=4 {1773640800 + 60 * minute}\n" for minute in range(9))
    (path := tmp_path / "export.lp").write_text("".join(lines))
    [series] = json.loads(vedette("scan", path, "--json"))["series"]
    assert (series["name"], series["readings"]) == ("cellar air.temperature", 9)
