"""The main job through the real processes."""

import json
import random
import threading

import httpx
import pandas as pd
import polars as pl
import pytest

import vedette
from tests.support.samples import eventful, lines
from tests.support.servers import Server, eventually, run

pytestmark = pytest.mark.slow

TIMES, VALUES = eventful()


def gist(alerts):
    return sorted(
        (alert["time"], alert["kind"], alert["summary"].split(" ", 1)[1].removeprefix("air.heat "))
        for alert in alerts
    )


@pytest.fixture(scope="module")
def csv(tmp_path_factory):
    path = tmp_path_factory.mktemp("files") / "shed.csv"
    pd.DataFrame({"time": pd.to_datetime(TIMES, unit="s"), "air.heat": VALUES}).to_csv(path, index=False)
    return path


@pytest.fixture(scope="module")
def scanned(csv):
    return json.loads(run("scan", csv, "--json").stdout)


def test_the_command_line_finds_what_python_does(scanned):
    alerts = vedette.scan({"air.heat": VALUES}, TIMES, timezone="UTC").alerts
    assert [(one["name"], one["readings"]) for one in scanned["series"]] == [("air.heat", len(TIMES))]
    assert [(one["row"], one["summary"]) for one in scanned["alerts"]] == [
        (one.row, one.summary) for one in alerts
    ]


def test_kills_in_mid_stream_lose_no_acknowledged_reading_and_change_no_alert(tmp_path, scanned):
    chance, acknowledged = random.Random(1), 0

    def stream():
        nonlocal acknowledged
        try:
            while acknowledged < len(TIMES):
                part = slice(acknowledged, min(acknowledged + chance.randint(1, 40), len(TIMES)))
                server.http.post(
                    "/write?precision=s", content=lines("shed", TIMES[part], VALUES[part])
                ).raise_for_status()
                acknowledged = part.stop
        except httpx.TransportError:
            pass

    with Server(tmp_path / "data") as server:
        for share in (0.3, 0.61, 0.91):
            sender = threading.Thread(target=stream)
            sender.start()
            eventually(lambda share=share: acknowledged > share * len(TIMES))
            server.kill()
            sender.join()
            server.start()
            assert (
                server.readings("shed", "air.heat")["values"][:acknowledged] == VALUES[:acknowledged].tolist()
            )
        stream()
        server.settle()
        assert server.readings("shed", "air.heat") == {"times": TIMES.tolist(), "values": VALUES.tolist()}
        assert server.get("/api/series")[0]["count"] == len(TIMES)
        assert gist(server.get("/api/alerts")) == gist(scanned["alerts"])


def test_import_and_export_with_and_without_a_server(tmp_path, csv, scanned):
    first, second = tmp_path / "first", tmp_path / "second"
    assert run("import", csv, "--data", first, "--device", "=shed").returncode == 0
    assert run("export", tmp_path / "out.csv", "--data", first).returncode == 0
    assert (tmp_path / "out.csv").read_text().splitlines()[:2] == [
        "time,device,metric,tags,unit,value",
        f"2026-01-05T00:00:00Z,'=shed,air.heat,,,{VALUES[0]}",
    ]
    with Server(second) as server:
        assert run("import", tmp_path / "out.csv", "--data", second).returncode == 0
        server.settle()
        assert gist(alerts := server.get("/api/alerts")) == gist(scanned["alerts"])
        assert run("export", tmp_path / "out.parquet", "--data", second).returncode == 0

        assert server.http.post(f"/api/alerts/{alerts[0]['id']}/ack").json()["acknowledged"]
        assert (
            server.http.post(f"/api/alerts/{alerts[0]['id']}/verdict", json={"real": False}).json()["real"]
            is False
        )
        refused = run("serve", "--data", second, "--port", "0")
        assert (refused.returncode, "already using" in refused.stderr) == (1, True)
    assert server.process.returncode == 0
    assert len(list(second.glob("history/*.parquet"))) == 1
    exported = pl.read_parquet(tmp_path / "out.parquet")
    assert (exported["value"].to_list(), set(exported["device"])) == (VALUES.tolist(), {"=shed"})


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        (["scan", "{}/absent.csv"], "absent.csv"),
        (["scan", "{}/settings.toml", "--sensitivity", "3"], "from 0 to 1"),
        (["scan", "{}/settings.toml", "--timezone", "Mars/Olympus"], "not a time zone"),
        (["serve", "--data", "{}/data", "--config", "{}/settings.toml"], 'Did you mean "sensitivity"?'),
        (["export", "{}/out.csv", "--data", "{}"], "not a Vedette data folder"),
    ],
)
def test_a_mistake_gets_a_message_and_no_traceback(tmp_path, arguments, complaint):
    (tmp_path / "settings.toml").write_text("sensitivty = 0.7")
    result = run(*(argument.format(tmp_path) for argument in arguments))
    assert result.returncode and not result.stdout
    assert complaint in result.stderr and "Traceback" not in result.stderr
