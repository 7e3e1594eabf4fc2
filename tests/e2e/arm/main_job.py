"""`make test-arm`: on an emulated Raspberry Pi 4, real recordings give the alerts that they give here."""

import gzip
import json
import subprocess
import sys
from pathlib import Path

import pandas as pd

from tests.support.folders import DATA, NO_DATA, scratch
from tests.support.servers import ENVIRONMENT, Server

SCANNED = ("freezer_bangu", "fish_ponds", "house_dsmr")
SERVED = "freezer_bangu"
RULE = """
[[rule]]
name = "Freezer too warm"
metric = "*_room_temp"
above = -12
for = "10m"
"""
INSTALLED = {name: value for name, value in ENVIRONMENT.items() if name != "PYTHONPATH"}


class PatientServer(Server):
    patience_s = 3600  # Its first start compiles under emulation.


def scan(program, path):
    command = [*program, "scan", path, "--json"]
    return json.loads(subprocess.run(command, env=INSTALLED, check=True, stdout=subprocess.PIPE).stdout)


def compare_scans(here, arm, folder):
    for name in SCANNED:
        path = folder / f"{name}.csv"
        path.write_bytes(gzip.decompress((DATA / "field" / f"{name}.csv.gz").read_bytes()))
        expected = scan(here, path)
        assert expected["alerts"]
        assert scan(arm, path) == expected, name
        print(f"The scan of {name} gives the same {len(expected['alerts'])} alerts.", flush=True)


def recording():
    """Return a row per reading, in the order of time."""
    table = pd.read_csv(DATA / "field" / f"{SERVED}.csv.gz", parse_dates=["time"])
    table["time"] = table["time"].dt.as_unit("s").astype("int64")
    readings = table.rename(columns=lambda name: name.split()[0]).melt("time", var_name="metric")
    return readings.dropna().sort_values("time", kind="stable")


def assert_stored(server, readings):
    for metric, rows in readings.groupby("metric"):
        expected = {"times": rows["time"].tolist(), "values": rows["value"].tolist()}
        assert server.readings("freezer", f"air.{metric}") == expected, metric


def serve(readings, folder, turns):
    """Have each program take its share of the readings into one data folder, and return the alerts.

    Each turn but the last ends as given, right after the acknowledgement.
    """
    (settings := folder.with_suffix(".toml")).write_text(RULE)
    cuts = [len(readings) * turn // len(turns) for turn in range(len(turns) + 1)]
    for (program, end), first, last in zip(turns, cuts, cuts[1:], strict=False):
        server = PatientServer(folder, "--config", settings, program=program, environment=INSTALLED).start()
        try:
            server.settle()
            assert_stored(server, readings[:first])
            share = readings[first:last].itertuples()
            body = "".join(f"air,device=freezer {row.metric}={row.value} {row.time}\n" for row in share)
            server.http.post("/write?precision=s", content=body).raise_for_status()
            if last == len(readings):
                server.settle()
                assert_stored(server, readings)
                alerts = server.get("/api/alerts", limit=1000)
        finally:
            end(server)
        # A snapshot that didn't fit would be learned again, and give the same alerts.
        assert "can't be loaded" not in server.log and "Traceback" not in server.log, server.log
    # Later ones are about the silence since the recording, and go by the clock.
    timely = [alert for alert in alerts if alert["time"] <= readings["time"].max()]
    return sorted((alert["time"], alert["metric"], alert["kind"], alert["summary"]) for alert in timely)


def compare_servers(here, arm, folder):
    readings, kill, stop = recording(), Server.kill, Server.stop
    expected = serve(readings, folder / "alone", [(here, stop)])
    assert expected
    # A kill leaves a journal to replay. A stop leaves a snapshot and Parquet files.
    turns = [(arm, kill), (arm, kill), (here, stop), (here, kill), (arm, stop), (here, stop)]
    found = serve(readings, folder / "shared", turns)
    assert found == expected, set(found) ^ set(expected)
    print(
        f"Servers that take turns keep all {len(readings)} readings, and raise the same {len(found)} alerts."
    )


def main(emulated_python):
    if not DATA.is_dir():
        sys.exit(NO_DATA)
    here, arm = ([python, "-m", "vedette"] for python in (sys.executable, Path(emulated_python).absolute()))
    with scratch() as folder:
        compare_servers(here, arm, folder)
        compare_scans(here, arm, folder)


if __name__ == "__main__":
    main(*sys.argv[1:])
