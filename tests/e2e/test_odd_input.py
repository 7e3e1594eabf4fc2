"""Input that is odd but honest costs only itself, and never a traceback."""

import json
import subprocess

import numpy as np
import pytest

import vedette
from tests.support.servers import ENVIRONMENT, VEDETTE, Server
from vedette.core.errors import InputError
from vedette.core.series import Series
from vedette.core.series_index import SeriesIndex
from vedette.formats.readings import MAX_COMMAS

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    """On a folder that two imports set up at once."""
    folder = tmp_path_factory.mktemp("odd")
    (folder / "old.csv").write_text("time,level\n1969-12-31T00:00:00Z,1\n1969-12-31T01:00:00Z,2\n")
    command = [*VEDETTE, "import", folder / "old.csv", "--data", folder / "data", "--device"]
    imports = [subprocess.Popen([*command, device], env=ENVIRONMENT) for device in ("one", "two")]
    assert [process.wait() for process in imports] == [0, 0]
    with Server(folder / "data") as running:
        yield running
    assert "Traceback" not in running.log


def test_both_of_two_first_imports_are_stored(server):
    for device in ("one", "two"):
        assert server.readings(device, "level") == {"times": [-86_400, -82_800], "values": [1, 2]}


@pytest.mark.parametrize("value", [float("nan"), float("inf"), -float("inf")])
def test_a_value_that_is_no_number_costs_only_its_item(server, value):
    items = [{"device": "probe", "metric": "heat", "value": one} for one in (1, value, 2)]
    reply = server.http.post("/api/readings", content=b"\xef\xbb\xbf" + json.dumps(items).encode())
    assert (reply.status_code, reply.json()["stored"]) == (400, 2)
    assert "item 1" in reply.json()["message"]


def test_millions_of_tiny_items_are_refused_and_leave_a_trace(server):
    reply = server.http.post("/api/readings", content=b"[" + b"0," * (MAX_COMMAS + 1) + b"0]")
    assert reply.status_code == 413
    assert "JSON fields" in server.get("/api/rejects")[0]["latest"][-1]["reason"]


def test_a_new_thingspeak_channel_works_beside_an_archived_history(server):
    key = server.token("device", "channel")
    assert server.client().get("/update", params={"api_key": key, "field1": 1}).text == "1"


def test_an_endless_duration_is_refused(server):
    assert server.http.post("/api/pauses", json={"for": "9" * 400 + "d"}).status_code == 400


def test_a_name_that_can_not_be_stored_is_refused():
    with pytest.raises(InputError, match="not valid Unicode"):
        SeriesIndex().add(Series("k\udce4se", "heat"))


def test_masked_values_are_missing():
    values = np.ma.masked_equal([1.0, -9999.0, 2.0], -9999.0)
    assert vedette.scan(values).readings == [2]


@pytest.mark.parametrize(
    "times", [np.array(["1500-01-01"], "datetime64[s]"), ["3000-01-01T00:00:00Z"], [None]]
)
def test_a_time_that_can_not_be_held_is_refused(times):
    with pytest.raises(InputError, match="row 0"):
        vedette.scan([1.0], times)
