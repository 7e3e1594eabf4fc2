import gzip
import socket

import pytest
from influxdb import InfluxDBClient as Client1
from influxdb.exceptions import InfluxDBClientError
from influxdb_client import InfluxDBClient as Client2
from influxdb_client import Point
from influxdb_client.client.write_api import SYNCHRONOUS
from influxdb_client.rest import ApiException

from tests.support.samples import START_S, lines
from vedette.web.bodies import MAX_BODY

ROUTES = pytest.mark.parametrize("route", ["/write", "/api/v2/write"])


@pytest.mark.parametrize("zipped", [False, True])
def test_the_version_2_client_writes(server, zipped):
    device = f"bay {zipped}, east"
    with Client2(server.url, server.token("writer"), org="any", enable_gzip=zipped) as client:
        assert client.ping()
        points = [
            Point("cold room")
            .tag("device", device)
            .field("heat", -18.5 + n)
            .field("mode", 'say "hi"')
            .time(START_S + n, "s")
            for n in range(3)
        ]
        client.write_api(SYNCHRONOUS).write("any", record=points)
        with pytest.raises(ApiException, match="line 1") as refused:
            client.write_api(SYNCHRONOUS).write("any", record="nonsense")
    assert refused.value.status == 400
    assert server.readings(device, "cold room.heat") == {
        "times": [START_S, START_S + 1, START_S + 2],
        "values": [-18.5, -17.5, -16.5],
    }
    assert server.get("/api/states", device=device) == [
        {"name": "cold room.mode", "text": 'say "hi"', "time": START_S}
    ]


@pytest.mark.parametrize("zipped", [False, True])
def test_the_version_1_client_writes(server, zipped):
    client = Client1("127.0.0.1", server.port, "anyone", server.token("writer"), "any", gzip=zipped)
    assert client.ping()
    client.create_database("any")
    point = {
        "measurement": "tank",
        "tags": {"host": f"old {zipped}"},
        "time": 1000 * START_S + 250,
        "fields": {"level": 7},
    }
    assert client.write_points([point], time_precision="ms")
    assert server.readings(f"old {zipped}", "tank.level") == {"times": [START_S + 0.25], "values": [7]}
    with pytest.raises(InfluxDBClientError, match="401"):
        Client1("127.0.0.1", server.port, "anyone", "wrong", "any").write_points([point])


@pytest.mark.parametrize(
    ("precision", "per_hour"), [("h", 1), ("m", 60), ("s", 3600), ("u", 3600 * 10**6), ("n", 3600 * 10**9)]
)
def test_precisions(server, precision, per_hour):
    server.http.post(f"/write?precision={precision}", content=f"{precision} v=1 {START_S // 3600 * per_hour}")
    assert server.readings(precision, f"{precision}.v")["times"] == [START_S]


@ROUTES
def test_a_bad_line_costs_only_itself(server, route):
    body = f"air,device={route} heat=1 {START_S}\nair heat=\nair,device={route} heat=3 {START_S + 1}"
    reply = server.http.post(route, params={"precision": "s"}, content=body)
    assert reply.status_code == 400
    assert reply.json()["error"].startswith("partial write: line 2: ")
    assert reply.json()["message"] == reply.headers["X-InfluxDB-Error"]
    assert server.readings(route, "air.heat")["values"] == [1, 3]
    assert server.get("/api/rejects")[0]["latest"][-1]["sample"] == "air heat="


def test_resending_is_harmless_and_the_later_value_wins(server):
    for values in ([1, 2, 3], [1, 5, 6]):
        server.http.post("/write?precision=s", content=lines("again", range(START_S, START_S + 3), values))
    assert server.readings("again", "air.heat")["values"] == [1, 5, 6]
    [series] = server.get("/api/series", device="again")
    assert (series["count"], series["last_time"], series["last_value"]) == (3, START_S + 2, 6)


@pytest.mark.parametrize(
    ("path", "headers", "body", "status", "complaint"),
    [
        ("/api/v2/write?precision=h", {}, b"m v=1", 400, "precision"),
        ("/write", {"Content-Encoding": "gzip"}, b"m v=1", 400, "gzip"),
        ("/write", {"Content-Encoding": "br"}, b"m v=1", 400, "not supported"),
        ("/write", {"Content-Encoding": "gzip"}, gzip.compress(bytes(MAX_BODY + 1), 1), 413, "limit"),
        ("/write", {}, b"m" * 600 + b" v=1", 400, "longer than"),
        ("/write", {}, b"\xff\xfe v=1", 400, "UTF-8"),
        ("/api/readings", {}, b"[{", 400, "JSON list"),
        ("/api/readings", {}, b"[" * 100_000, 400, "JSON list"),
        ("/api/readings", {}, b'[{"device": "\xff", "metric": "m", "value": 1}]', 400, "item 0"),
        ("/api/tokens", {}, b'{"role": "device"}', 400, "device's name"),
        ("/api/tokens", {}, b'{"role": "king"}', 400, "king"),
        ("/api/alerts/none/ack", {}, b"", 404, "no alert"),
    ],
    ids=lambda part: part if isinstance(part, str) else "",
)
def test_bad_requests_are_explained(server, path, headers, body, status, complaint):
    reply = server.http.post(path, headers=headers, content=body)
    assert reply.status_code == status
    assert complaint in reply.json()["message"]


def test_a_body_that_is_too_large_is_refused_before_it_is_sent(server):
    with socket.create_connection(("127.0.0.1", server.port)) as connection:
        token = server.token("writer")
        head = f"POST /write?p={token} HTTP/1.1\r\nHost: x\r\nContent-Length: {MAX_BODY + 1}\r\n\r\n"
        connection.sendall(head.encode())
        assert connection.recv(100).startswith(b"HTTP/1.1 413")


def test_json_readings(server):
    own = {"device": "pond", "metric": "oxygen"}
    items = [
        {**own, "value": 8.5, "time": START_S + 0.5, "unit": "mg/L"},
        {**own, "value": "plenty"},
        {**own, "value": 8, "time": "2026-01-05T02:00:00+01:00"},
        {**own, "value": 7, "time": "tomorrow"},
        {**own, "value": True},
    ]
    reply = server.http.post("/api/readings", json=items)
    assert [reject["where"] for reject in reply.json()["rejects"]] == ["item 1", "item 3"]
    assert server.readings("pond", "oxygen")["values"] == [8.5, 8, 1]
    assert server.readings("pond", "oxygen", start=START_S + 1, end="2026-01-05T01:00:00Z")["times"] == [
        START_S + 3600
    ]
    assert server.get("/api/series", device="pond")[0]["unit"] == "mg/L"


def test_a_json_value_may_be_a_text_with_its_unit(server):
    texts = ["950 W", "4.2 kW", "1e999 W", "4 bananas"]
    items = [{"device": "kiln", "metric": "power", "value": text} for text in texts]
    assert server.http.post("/api/readings", json=items).json()["rejected"] == 2
    assert server.readings("kiln", "power")["values"] == [950, 4200]


def test_tags_tell_series_apart_and_lists_come_in_pages(server):
    server.http.post("/write", content="".join(f"cpu,host=pc,core={core} load={core}\n" for core in range(3)))
    assert server.readings("pc", "cpu.load", tag="core=2")["values"] == [2]
    assert "3 series fit" in server.http.get("/api/readings?device=pc&metric=cpu.load").text
    first = server.http.get("/api/series?device=pc&limit=2")
    rest = server.http.get(first.links["next"]["url"])
    assert [series["tags"] for series in first.json() + rest.json()] == [{"core": core} for core in "012"]
    assert not rest.links
