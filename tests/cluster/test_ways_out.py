"""Queries, exports and imports give on a cluster what they give on one machine."""

import subprocess
import time
from contextlib import closing
from types import SimpleNamespace

import pytest

from tests.support.clusters import PATIENCE_S, Nodes, environment
from tests.support.servers import ENVIRONMENT, VEDETTE, Server, eventually

pytestmark = pytest.mark.cluster

SETTINGS = """
timezone = "UTC"
series = [{ watch = false }]
rule = [{ name = "Too warm", metric = "air.heat", above = 90 }]
"""
SHEDS = [f"shed-{number}" for number in range(6)]
START = int(time.time()) // 60 * 60 - 3600
BULK = 600_000
"""More than a tail holds, so that some readings are in a file."""


def bodies():
    yield "".join(
        f'air,host={shed},floor={number % 2} heat={(number * 7 + minute * 3) % 99},mode="m{minute // 20}" '
        f"{(START + 60 * minute) * 1000}\n"
        for minute in range(50)
        for number, shed in enumerate(SHEDS)
    )
    for shed in SHEDS[:2]:
        yield "".join(f"hum,host={shed} v={step % 1000} {START * 1000 + step}\n" for step in range(BULK))
    yield f"hum,host=shed-0 v=-5 {START * 1000 + 7}\nhum,host=shed-1 v=-6 {START * 1000 + 7}\n"


@pytest.fixture(scope="module")
def sites(engines, tmp_path_factory):
    folder = tmp_path_factory.mktemp("ways-out")
    (folder / "settings.toml").write_text(SETTINGS)
    with (
        closing(engines.cluster(folder / "shared", SETTINGS, 3)) as cluster,
        Nodes(cluster.where) as nodes,
        Server(folder / "data", "--config", folder / "settings.toml") as single,
    ):
        [front] = nodes.start("front")
        for body in bodies():
            for server in (front, single):
                server.http.post("/write?precision=ms", content=body).raise_for_status()
        nodes.start("worker")  # The rule must hold for what came before the very first worker.
        for server in (front, single):
            server.settle()
        assert len({cluster.homes.of(shed) for shed in SHEDS}) == 3
        single.variables = ENVIRONMENT | {"VEDETTE_DATA": str(single.folder)}
        front.variables = environment(cluster.where)
        yield SimpleNamespace(front=front, single=single, both=(front, single))


def run(server, *arguments):
    """Its output. While a partition changes hands, it is tried again, as its message says."""

    def attempt():
        done = subprocess.run([*VEDETTE, *map(str, arguments)], env=server.variables, capture_output=True)
        return None if done.returncode and b"again" in done.stderr else done

    done = eventually(attempt, PATIENCE_S)
    assert done.returncode == 0, done.stderr.decode()
    return done.stdout.decode()


@pytest.mark.parametrize(
    "query",
    [
        "SHOW MEASUREMENTS",
        "SHOW FIELD KEYS",
        "SHOW TAG VALUES FROM air WITH KEY = host",
        "SELECT * FROM air",
        "SELECT mean(heat), max(heat) FROM air WHERE time < now() - 11m GROUP BY time(10m), floor fill(none)",
        "SELECT last(heat) FROM air GROUP BY host",
        "SELECT heat FROM air WHERE mode = 'm1' AND host =~ /[2-5]/",
        *(f"SELECT max(heat) FROM air WHERE host = '{shed}'" for shed in SHEDS[2:]),
        "SELECT count(v), sum(v), min(v) FROM hum GROUP BY host",
        "SELECT text FROM vedette_alerts GROUP BY device",
    ],
)
def test_influxql_gives_the_same(sites, query):
    of_cluster, expected = (server.get("/query", q=query, epoch="ms") for server in sites.both)
    assert expected["results"][0]["series"]
    assert of_cluster == expected


@pytest.mark.parametrize(
    "query",
    [
        "SELECT device, metric, count(*), sum(value), min(value) FROM readings GROUP BY ALL ORDER BY ALL",
        "SELECT time, value FROM readings WHERE device = 'shed-4' ORDER BY ALL",
        "SELECT device, text, (SELECT count(DISTINCT id) FROM series) FROM states ORDER BY ALL",
        "SELECT time, device, summary FROM alerts ORDER BY ALL",
    ],
)
def test_sql_gives_the_same(sites, query):
    of_cluster, expected = (server.http.post("/api/sql", content=query).json() for server in sites.both)
    assert isinstance(expected, list) and expected
    assert of_cluster == expected


def test_the_commands_give_the_same_and_an_import_reaches_each_devices_partition(sites, tmp_path):
    rows = [f"{START - 9000 + 60 * row},{SHEDS[row % 6]},{row},m{row // 7}\n" for row in range(100)]
    (tmp_path / "old.csv").write_text("time,device,level,door\n" + "".join(rows))
    query = "SELECT device, sum(value), (SELECT count(*) FROM states) FROM readings GROUP BY 1 ORDER BY 1"
    results = []
    for server in sites.both:
        assert "Imported 100 readings of 6 series" in run(
            server, "import", tmp_path / "old.csv", "--device-column", "device"
        )
        run(server, "export", tmp_path / "out.csv", "--end", START + 1)
        exported = sorted((tmp_path / "out.csv").read_text().splitlines())
        results.append((exported, run(server, "sql", "--csv", query)))
    assert len(results[0][0]) == 1 + 100 + 6 + 2 * 1001
    assert results[0] == results[1]
