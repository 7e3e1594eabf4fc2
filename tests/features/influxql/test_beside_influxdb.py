"""The same writes and queries go to Vedette and to a real InfluxDB. INFLUXQL_SEED chooses others."""

import math
import os
import shutil
import subprocess

import pytest

from tests.features.influxql.generated import Queries, QueriesOfOneSeries, writes
from tests.support.databases import InfluxDB
from tests.support.servers import Server

pytestmark = [
    pytest.mark.peers,
    pytest.mark.skipif(not shutil.which("influxd"), reason="InfluxDB is not installed"),
]

SEED = int(os.environ.get("INFLUXQL_SEED", 1))
QUERIES = int(os.environ.get("INFLUXQL_QUERIES", 500))


@pytest.fixture(scope="module")
def servers(tmp_path_factory):
    """Vedette is stopped between the writes, so that they lie in two files and the journal."""
    folder = tmp_path_factory.mktemp("servers")
    with InfluxDB(folder / "theirs") as theirs, Server(folder / "ours") as ours:
        for number, body in enumerate(writes(SEED)):
            if number:
                ours.stop()
                ours.start()
            for server in (ours, theirs):
                server.http.post("/write?db=bench", content=body).raise_for_status()
        yield ours, theirs


def difference(ours, theirs, path=""):
    """Say where two replies first differ. Sums may differ in their last digits, as their order does."""
    if isinstance(ours, dict) and isinstance(theirs, dict) and ours.keys() == theirs.keys():
        pairs = [(ours[key], theirs[key], f"{path}.{key}") for key in ours]
    elif isinstance(ours, list) and isinstance(theirs, list) and len(ours) == len(theirs):
        pairs = [(*pair, f"{path}[{place}]") for place, pair in enumerate(zip(ours, theirs, strict=True))]
    elif float in (types := {type(ours), type(theirs)}) and types <= {int, float}:
        return None if math.isclose(ours, theirs, abs_tol=1e-9) else f"{path}: {ours} != {theirs}"
    else:
        return None if len(types) == 1 and ours == theirs else f"{path}: {ours!s:.300}\n  != {theirs!s:.300}"
    return next(filter(None, (difference(*pair) for pair in pairs)), None)


@pytest.mark.parametrize("kind", [Queries, QueriesOfOneSeries])
def test_generated_queries_give_influxdbs_json(servers, kind):
    generate, differences, answered = kind(SEED), [], 0
    for _ in range(QUERIES):
        query, epoch = generate(), generate.pick("", "", "ms", "s", "ns")
        ours, theirs = (
            one.http.get("/query", params={"db": "bench", "q": query, "epoch": epoch}).json()
            for one in servers
        )
        if query.startswith("SHOW MEASUREMENTS"):
            for series in ours["results"][0].get("series", []):
                series["values"] = [row for row in series["values"] if row != ["vedette_alerts"]]
        answered += "series" in theirs.get("results", [{}])[0]
        if found := difference(ours, theirs):
            differences.append(f"{query}\n  {found}")
    assert not differences, f"{len(differences)} differ:\n" + "\n".join(differences[:10])
    assert answered > 0.8 * QUERIES


def test_influxdbs_own_command_prints_the_same(servers):
    token = servers[0].token("viewer")
    query = "SELECT sum(heat), last(open) FROM air GROUP BY room; SELECT * FROM air LIMIT 4; SHOW SERIES"
    options = "-username", "any", "-password", token, "-database", "bench", "-precision", "rfc3339"
    ours, theirs = (
        subprocess.run(
            ["influx", "-host", "127.0.0.1", "-port", str(server.port), *options, "-execute", query],
            capture_output=True,
            text=True,
            check=True,
        ).stdout
        for server in servers
    )
    assert ours == theirs
    assert "cold store" in ours
