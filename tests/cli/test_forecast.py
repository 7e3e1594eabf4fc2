import json

import numpy as np
import pandas as pd
import pytest

from tests.support.servers import run


@pytest.fixture(scope="module")
def file(tmp_path_factory):
    """The sunshine is known four hours further than the power."""
    index = pd.date_range("2026-03-02", periods=600, freq="15min", name="time")
    sun = np.convolve(np.random.default_rng(0).random(607), np.ones(8), "valid")
    frame = pd.DataFrame({"Power": np.append(3 * sun[:-16], [np.nan] * 16), "sun": sun}, index)
    frame.to_csv(path := tmp_path_factory.mktemp("forecast") / "roof.csv")
    return path


def test_json_has_the_horizon_and_uses_an_input(file):
    ahead = json.loads(
        run("forecast", file, "--column", "power", "--horizon", "4h", "--input", "sun", "--json").stdout
    )
    assert ahead["mean"] == pytest.approx(3 * pd.read_csv(file)["sun"][-16:], abs=1)
    assert len(ahead["times"]) == len(ahead["lower"]) == len(ahead["upper"]) == 16


def test_it_draws_a_chart_rates_a_stock_and_writes_a_page(file):
    page = file.with_suffix(".html")
    said = run(
        "forecast", file, "--column", "sun", "--horizon", "2h", "--stock", "5", "--report", page
    ).stdout
    assert all(part in said for part in ("Sun, 2 hours ahead", "ooo", "9 times in 10", "High risk: 5 left"))
    assert "90% interval" in page.read_text("utf-8")


def test_an_unknown_column_is_named_beside_those_there_are(file):
    result = run("forecast", file, "--column", "wind")
    assert result.returncode == 2
    assert '"wind". Choose among: Power and sun.' in result.stderr


def test_options_name_the_columns_of_devices_and_units(tmp_path):
    times = pd.date_range("2026-03-02", periods=300, freq="15min")
    rows = (
        f"{time},7,{cell}\n{time},8,5,kW\n"
        for time, cell in zip(times, ["2000,W", "2,kW"] * 150, strict=True)
    )
    (path := tmp_path / "ovens.csv").write_text("time,which,load,in\n" + "".join(rows))
    options = "--device-column", "which", "--unit-column", "in", "--horizon", "1h", "--json"
    ahead = json.loads(run("forecast", path, "--column", "7", *options).stdout)
    assert ahead["mean"] == pytest.approx([2] * 4, abs=0.01)
