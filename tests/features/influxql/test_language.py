"""InfluxQL through HTTP, with results that were worked out by hand."""

import json
import re
import shutil
from pathlib import Path
from random import Random

import pytest
from influxdb import InfluxDBClient

from tests.support.servers import Server, eventually

T = 1_774_569_600
PERIOD = f"time >= {T}s AND time < {T + 240}s"
LINES = f"""
air,host=a,room=x heat=1.5,n=2i,open=true,mode="auto" {T}
air,host=a,room=x heat=2.5,n=3i,open=false,mode="auto" {T + 30}
air,host=a,room=x heat=8,n=3i,open=false,mode="off" {T + 180}
air,device=b heat=-4 {T + 10}
disk,device=sda1,host=a free=7i {T}
°F,domain=sensor,entity_id=fridge value=41 {T}
door,domain=binary_sensor,entity_id=door state="on",value=1 {T}
door,domain=binary_sensor,entity_id=door state="off",value=0 {T + 5}
door,domain=lock,entity_id=bolt state="jammed" {T + 7}
check,host=h,url=up took=1,result="fine" {T}
check,host=h,url=down took=9,result="timeout" {T + 1}
it's\\ "odd",k\\,ey=');-- a.b=1 {T}
"""
RULE = '[[rule]]\nname = "Too warm"\ndevice = "oven"\nmetric = "heat"\nabove = 5\n'


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    folder = tmp_path_factory.mktemp("influxql")
    (folder / "vedette.toml").write_text(RULE)
    with Server(folder / "data", "--config", folder / "vedette.toml") as server:
        write(server, LINES)
        yield server


def write(server, lines, token=None):
    (server.client(token) if token else server.http).post(
        "/write?precision=s", content=lines
    ).raise_for_status()


def result(server, query):
    return server.get("/query", q=query, epoch="s")["results"][0]


def rows(server, query):
    """The rows of all series, with times as seconds from T."""
    found = result(server, query)
    assert "error" not in found
    return [
        [time and time - T, *rest] for series in found.get("series", []) for time, *rest in series["values"]
    ]


def shown(server, query):
    return [row for series in result(server, query).get("series", []) for row in series["values"]]


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        (
            "SELECT * FROM air WHERE host = 'a' LIMIT 1 OFFSET 1",
            [[30, None, 2.5, "a", "auto", 3, False, "x"]],
        ),
        ("SELECT heat * 2 + n FROM air WHERE mode = 'auto' ORDER BY time DESC", [[30, 8], [0, 5]]),
        ("SELECT heat FROM air WHERE heat > 5 OR device =~ /^B|b$/", [[10, -4], [180, 8]]),
        ("SELECT free, host, device FROM disk", [[0, 7, "a", "sda1"]]),
        ("SELECT value FROM \"°F\" WHERE entity_id = 'fridge' AND domain = 'sensor'", [[0, 41]]),
        ('SELECT * FROM "it\'s \\"odd\\"" WHERE "k,ey" = \'\\\');--\'', [[0, 1, "');--"]]),
        ("SELECT max(heat), room FROM air", [[180, 8, "x"]]),
        ("SELECT last(heat) FROM air GROUP BY host", [[10, -4], [180, 8]]),
        (f"SELECT last(heat) FROM air WHERE time < {T + 100}s", [[30, 2.5]]),
        (f"SELECT last(mode) FROM air WHERE time >= {T + 60}s AND time < {T + 90}s", [[60, "auto"]]),
        ("SELECT mode(n), median(heat), count(distinct n), spread(heat) FROM air", [[0, 3, 2, 2, 12]]),
        (
            f"SELECT mean(heat) FROM air WHERE {PERIOD} AND room = 'x' GROUP BY time(1m) fill(linear)",
            [[0, 2], [60, 4], [120, 6], [180, 8]],
        ),
        (f"SELECT count(heat) FROM air WHERE {PERIOD} GROUP BY time(1m) LIMIT 2", [[0, 3], [60, 0]]),
        (f"SELECT derivative(max(heat), 1m) FROM air WHERE {PERIOD} GROUP BY time(90s)", [[180, 5.5 / 3]]),
        ("SELECT integral(heat, 30s) FROM air WHERE host = 'a'", [[0, 28.25]]),
        ("SELECT heat FROM air WHERE time > now()", []),
        (
            f"SELECT heat FROM air WHERE device = 'b' OR host = 'a' AND time < {T}s + 2 * 10s",
            [[0, 1.5], [10, -4]],
        ),
        (f"SELECT heat FROM air WHERE host = 'a' OR device = 'b' AND time > {T + 99}s", [[180, 8]]),
        ("SELECT free FROM disk WHERE 'All' =~ /All/ AND 1 < 2", [[0, 7]]),
        ("SELECT free FROM disk WHERE 'b' = 'All' OR 2 < 1 OR host::field = 'a'", []),
        ("SELECT *::tag, free, host::field FROM disk", [[0, "sda1", "a", 7, None]]),
        ("SELECT state FROM door", [[0, "on"], [5, "off"], [7, "jammed"]]),
        ("SELECT last(state) FROM door WHERE entity_id = 'door'", [[5, "off"]]),
        ("SELECT value, state FROM door WHERE state = 'on'", [[0, 1, "on"]]),
        ("SELECT last(result) FROM check GROUP BY host", [[1, "timeout"]]),
        ("SELECT took FROM check WHERE url = 'down'", [[1, 9]]),
    ],
)
def test_a_query_gives_its_rows(server, query, expected):
    assert rows(server, query) == expected


def test_tags_and_kinds_are_those_that_were_written(server):
    kinds = [["heat", "float"], ["mode", "string"], ["n", "integer"], ["open", "boolean"]]
    assert shown(server, "SHOW FIELD KEYS FROM air") == kinds
    assert shown(server, "SHOW SERIES FROM air, disk") == [
        ["air,device=b"],
        ["air,host=a,room=x"],
        ["disk,device=sda1,host=a"],
    ]
    assert shown(server, 'SHOW TAG VALUES FROM air WITH KEY = "host"') == [["host", "a"]]


def test_a_day_follows_the_zones_clock(server):
    period = "time >= '2026-03-27' AND time < '2026-03-31'"
    found = server.get(
        "/query", q=f"SELECT count(heat) FROM air WHERE {period} GROUP BY time(1d) tz('Europe/Berlin')"
    )
    assert found["results"][0]["series"][0]["values"][::3] == [
        ["2026-03-27T00:00:00+01:00", 4],
        ["2026-03-30T00:00:00+02:00", 0],
    ]


@pytest.mark.parametrize(
    ("query", "words"),
    [
        ("DROP MEASUREMENT air", "DROP, since its InfluxQL is read-only"),
        ("SELECT heat INTO copy FROM air", "INTO"),
        ("SELECT max(heat) FROM (SELECT heat FROM air)", "subqueries"),
        ("SHOW CONTINUOUS QUERIES", "SHOW CONTINUOUS QUERIES"),
        ("SELECT holt_winters(mean(heat), 1, 1) FROM air", "holt_winters()"),
        ("SELECT heat FROM air WHERE time > 0 OR n = 1", "time with OR"),
        ("SELECT heat FROM air WHERE n = 1 OR time > 0 AND time < 9", "time with OR"),
        ("SELECT heat FROM air WHERE 2 > 1 + 0", "constants alone"),
        ("SELECT mean(heat::tag) FROM air", "mean() of a tag"),
        ("SELECT last(result) FROM check GROUP BY url", 'texts of "result" apart by url'),
        ("SELECT last(result) FROM check WHERE url = 'up'", 'texts of "result" apart by url'),
        ("SELECT count(took) FROM check WHERE result = 'timeout'", 'texts of "result" apart by url'),
        ("SELECT heat, mean(n) FROM air", "mixing"),
        ("SELECT mean(mode) FROM air", "takes numbers"),
        ("SELECT heat FROM air WHERE host =~ /(/", "not a regular expression"),
        ("SELECT heat FROM air tz('Mars')", "not a time zone"),
        ("SELECT heat FROM", "ends too soon"),
        ("SELECT heat FROM air air", "found air at line 1, char 22"),
        ("SELECT mean(heat) FROM air WHERE time > 0 GROUP BY time(1ns)", "limit of 2,000,000 values"),
        (f"SELECT {'heat + ' * 200} 1 FROM air", "nested deeper"),
        ("", "missing required parameter"),
    ],
)
def test_a_refusal_names_its_cause(server, query, words):
    reply = server.http.post("/query", data={"q": query}).json()
    assert words in reply.get("results", [reply])[0]["error"]


def test_csv_is_given_to_whoever_accepts_only_that(server):
    def asked(query):
        return server.http.get("/query", params={"q": query}, headers={"Accept": "application/csv"})

    assert asked("SELECT heat, open FROM air GROUP BY host LIMIT 1; SELECT mode FROM air LIMIT 1").text == (
        f"name,tags,time,heat,open\nair,,{T + 10}000000000,-4,\nair,host=a,{T}000000000,1.5,true\n\n"
        f"name,tags,time,mode\nair,,{T}000000000,auto\n"
    )
    assert asked("SELECT mean(mode) FROM air").status_code == 400


def test_a_chunk_ends_its_line(server):
    assert server.http.get("/query", params={"q": "SHOW SERIES", "chunked": "true"}).text.endswith("}\n")


def test_a_viewer_may_query_and_a_writer_may_only_ask_for_databases(server):
    viewer, writer, anyone = server.token("viewer"), server.token("writer"), server.client()

    def status(query, **how):
        return anyone.post("/query", data={"q": query}, **how).status_code

    ways = {
        "params": {"u": "x", "p": viewer},
        "auth": ("x", viewer),
        "headers": {"Authorization": f"Token {viewer}"},
    }
    assert [status("SHOW SERIES", **{way: given}) for way, given in ways.items()] == [200] * 3
    queries = "SHOW SERIES", "SHOW DATABASES", "CREATE DATABASE x"
    assert [status(query, auth=("x", writer)) for query in queries] == [403, 200, 200]
    assert status("SHOW DATABASES") == 401
    assert "air" not in anyone.get("/query", params={"p": writer, "q": "SHOW DATABASES; SHOW SERIES"}).text


def test_influxdbs_python_client_reads(server):
    client = InfluxDBClient("127.0.0.1", server.port, "any", server.token("viewer"), "home")
    assert {"name": "home"} in client.get_list_database()
    assert client.get_list_retention_policies()[0]["default"] is True
    query = "SELECT n, open FROM air WHERE room = $room LIMIT 1"
    point = {"time": "2026-03-27T00:00:00Z", "n": 2, "open": True}
    assert list(client.query(query, bind_params={"room": "x"}).get_points()) == [point]
    chunks = client.query(query, bind_params={"room": "x"}, chunked=True)
    assert [one for chunk in chunks for one in chunk.get_points()] == [point]
    assert len(client.query("SHOW MEASUREMENTS; SHOW TAG KEYS")) == 2


def test_lines_that_only_their_tokens_tell_apart_stay_apart(server):
    for value, device in enumerate(("p", "q")):
        write(server, f"pump rpm={value} {T}", server.token("device", device))
    assert rows(server, "SELECT rpm, device FROM pump") == [[0, 0, "p"], [0, 1, "q"]]


def test_values_come_back_in_the_unit_of_their_measurement(server):
    write(
        server,
        f"°F,domain=sensor,entity_id=attic value=50 {T}\n°C,domain=sensor,entity_id=attic value=20 {T + 9}",
    )
    assert rows(server, "SELECT value FROM \"°C\" WHERE entity_id = 'attic'") == [[0, 10], [9, 20]]
    assert rows(server, "SELECT value FROM \"°F\" WHERE entity_id = 'attic'") == [[0, 50], [9, 68]]


def test_other_series_alerts_and_the_example_dashboard(server):
    server.http.post(
        "/api/readings", json=[{"device": "oven", "metric": "heat", "value": 9}]
    ).raise_for_status()
    assert [row[1:] for row in rows(server, "SELECT * FROM heat")] == [["oven", 9]]
    [alert] = eventually(lambda: rows(server, "SELECT text, state FROM vedette_alerts WHERE device = 'oven'"))
    assert alert[1:] == [
        next(one["summary"] for one in server.get("/api/alerts") if one["device"] == "oven"),
        "open",
    ]

    dashboard = (Path(__file__).parents[3] / "examples" / "grafana.json").read_text()
    variables = {
        "$timeFilter": "time >= now() - 6h and time <= now()",
        "$__interval": "20s",
        "$measurement": "heat",
    }
    variables |= {"$field": "value", "$tag": "device"}
    queries = [json.loads(text) for text in re.findall(r'"query": ("S.*")', dashboard)]
    assert len(queries) > 5
    for query in queries:
        assert shown(server, re.sub(r"\$\w+", lambda name: variables[name[0]], query)), query


@pytest.mark.slow
def test_an_older_folder_has_its_history_under_the_next_lines_names(tmp_path):
    archive = Path(__file__).parents[2] / "fixtures/format-2/lines.tar.xz"
    shutil.unpack_archive(archive, tmp_path / "data", filter="data")
    with Server(tmp_path / "data") as server:
        write(
            server,
            f"°C,domain=sensor,entity_id=fridge value=5 {T}\ndisk,device=sda1,host=a used_percent=9 {T}",
        )
        eventually(
            lambda: rows(server, "SELECT count(value) FROM \"°C\" WHERE entity_id = 'fridge'") == [[0, 7]]
        )
        assert rows(server, "SELECT count(used_percent) FROM disk WHERE host = 'a'") == [[0, 7]]


@pytest.mark.slow
def test_replaced_struck_merged_and_deleted_readings(tmp_path):
    def values(host=""):
        return [value for _, value in rows(server, f"SELECT v FROM m WHERE host =~ /{host}/")]

    with Server(tmp_path / "data") as server:
        write(
            server,
            f"m,host=old v=1 {T}\nm,host=old v=2 {T + 1}\nm,host=new v=3 {T + 2}\nm,host=new v=4 {T + 3}",
        )
    with server:
        write(server, f"m,host=new v=30 {T + 2}\nm,host=new v=5 {T + 4}")
        assert values() == [1, 2, 30, 4, 5]
        write(server, f"m,host=old v=20 {T + 1}")
        assert rows(server, "SELECT last(v) FROM m WHERE host = 'old'") == [[1, 20]]
        write(server, f"m,host=old v=2 {T + 1}")
        ids = {one["device"]: one["id"] for one in server.get("/api/series")}
        server.http.post(f"/api/series/{ids['old']}/merge", json={"into": ids["new"]}).raise_for_status()
        eventually(lambda: values() == values("old") == values("new") == [1, 2, 30, 4, 5])
        assert shown(server, "SHOW TAG VALUES FROM m WITH KEY = host") == [["host", "new"]]
        strike = {
            "device": "new",
            "metric": "m.v",
            "start": T + 4,
            "end": T + 5,
            "reason": "Out of the water",
        }
        server.http.post("/api/strikes", json=strike).raise_for_status()
        assert values() == [1, 2, 30, 4]
        assert rows(server, "SELECT last(v) FROM m") == [[3, 4]]
        server.http.delete(f"/api/series/{ids['new']}").raise_for_status()
        assert values() == shown(server, "SHOW SERIES FROM m") == []


def test_one_series_gives_what_sql_does_also_when_the_clock_goes_back(server):
    random, change_s = Random(0), 1_761_440_400  # 2025-10-26 in Europe.
    times_s = random.sample(range(change_s - 20_000, change_s + 20_000), 400)
    write(server, "\n".join(f"pond,host=a depth={random.randrange(40) / 4} {at_s}" for at_s in times_s))
    functions = "count({})", "sum({})", "min({})", "max({})", "first({})", "last({})", "percentile({}, 10)"
    for _ in range(40):
        columns = ", ".join(random.sample(functions, random.randint(1, 2))).replace("{}", "depth")
        grouping = random.choice(["", *(f"GROUP BY time({one})" for one in ("70m", "85m", "20m", "2h, -7m"))])
        start_s = change_s + random.randrange(-25_000, 1000)
        query = f"SELECT {columns} FROM pond WHERE time >= {start_s}s AND time < {start_s + 20_000}s"
        ending = f"{grouping} ORDER BY time {random.choice(['ASC', 'DESC'])} tz('Europe/Berlin')"
        # A condition on a field is for DuckDB.
        assert shown(server, f"{query} {ending}") == shown(server, f"{query} AND depth >= 0 {ending}") != []
