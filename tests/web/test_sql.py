import json
import socket

import psutil
import pytest
from influxdb_client import InfluxDBClient, ReadyService

from tests.support.receivers import Webhook
from tests.support.servers import ADMIN, Server, eventually, run
from vedette.core.errors import InputError, LimitError
from vedette.store import confined, sql
from vedette.store.folder import Folder
from vedette.store.store import read_store

pytestmark = pytest.mark.slow

START = 1_767_225_600
COLDEST = "SELECT device, min(value) AS low, max(time) AS last, count(*) AS n FROM readings GROUP BY ALL"


def write(server, *readings):
    items = [
        {"device": "=freezer", "metric": "t", "time": START + at, "value": value} for at, value in readings
    ]
    server.http.post("/api/readings", json=items).raise_for_status()


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    """Its readings are in a file and in the journal, where one replaces another."""
    folder = tmp_path_factory.mktemp("sql") / "Jo's [data]"
    with Server(folder) as first:
        write(first, (0, -18), (60, -30), (120, -19))
    with Server(folder) as running:
        write(running, (60, -20), (180, -17))
        yield running
    assert "Traceback" not in running.log


@pytest.fixture
def question(server):
    with read_store(Folder(server.folder)) as stored:
        tables = sql.tables([sql.part_of(stored, "")], "UTC")
        yield confined.Question("", tables, as_csv=False, seconds=60, memory_mib=64)


def test_a_viewer_gets_what_the_command_prints(server):
    viewer = server.client(server.token("viewer"))
    expected = [{"device": "=freezer", "low": -20, "last": START + 180, "n": 4}]
    assert viewer.post("/api/sql", content=f"{COLDEST};").json() == expected
    assert json.loads(run("sql", COLDEST, "--json", "--data", server.folder).stdout) == expected
    reply = viewer.post("/api/sql?format=csv&timezone=Asia/Tokyo", json={"query": COLDEST})
    assert reply.text == "device,low,last,n\n'=freezer,-20.0,2026-01-01 09:03:00+09,4\n"
    assert server.client(server.token("writer")).post("/api/sql", content=COLDEST).status_code == 403


@pytest.mark.parametrize(
    ("body", "cause"),
    [(b"SELECT nothing FROM series", "nothing"), (b'{"q": 1}', "query"), (b"\xff", "UTF-8")],
)
def test_a_mistake_is_named(server, body, cause):
    reply = server.http.post("/api/sql", content=body)
    assert reply.status_code == 400
    assert cause in reply.json()["message"]


@pytest.mark.parametrize(
    "query",
    [
        "WITH RECURSIVE a(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM a WHERE n < 3) FROM a, range(1)",
        "SUMMARIZE readings",
        "DESCRIBE alerts",
        "SELECT list(time), list(1.5) FROM Readings",
        "PIVOT readings ON metric IN ('t') USING avg(value) GROUP BY device",
        "SELECT time_bucket(INTERVAL 1 DAY, time), tags ->> 'a', avg(value) FROM readings GROUP BY ALL",
    ],
)
def test_ordinary_queries_pass(question, query):
    assert json.loads(confined._reply(question._replace(sql=query)))


def test_nothing_but_the_tables_is_within_reach(question, tmp_path):
    (private := tmp_path / "private.csv").write_text("word\nhidden\n")
    [history] = question.tables.files
    with Webhook() as listener:
        for query in [
            "",
            "SELECT 1; SELECT 2",
            f"FROM '{private}'",
            f"SELECT (SELECT content FROM read_text('{private}'))",
            f"FROM query('FROM glob(''{tmp_path}/*'')')",
            f'FROM (WITH "{private}" AS (SELECT 1) SELECT 1), "{private}"',
            f"FROM read_csv('http://{listener.address}/a.csv')",
            f"FROM read_parquet('{history}')",
            f"COPY (SELECT 1) TO '{tmp_path}/new.csv'",
            f"WITH a AS (COPY (SELECT 1) TO '{history}') SELECT 1",
            "WITH a AS (DELETE FROM series RETURNING id) FROM a",
            f"FROM enable_logging(storage = 'file', storage_path = '{tmp_path}/log.csv')",
            f"ATTACH '{tmp_path}/new.db'",
            f"INSTALL httpfs FROM 'http://{listener.address}'",
            "SET enable_external_access = true",
            "FROM duckdb_settings()",
            "FROM pg_settings",
            "SELECT 'allowed_paths'.current_setting()",
            "SELECT getenv('VEDETTE_ADMIN_TOKEN')",
            "FROM tokens",
        ]:
            with pytest.raises(InputError) as refusal:
                confined._reply(question._replace(sql=query))
            assert "hidden" not in str(refusal.value)
    assert listener.beats == 0
    assert list(tmp_path.iterdir()) == [private]


@pytest.mark.parametrize(
    ("query", "limit"),
    [
        ("SELECT length(repeat('x', 600000000 + range::INT)) FROM range(1)", "64 MiB"),
        ("SELECT median(range) FROM range(100000000)", "64 MiB"),
        ("SELECT repeat('x', 1000) FROM range(100000000)", "reply is larger"),
    ],
)
def test_memory_and_the_reply_are_bounded(question, query, limit):
    with pytest.raises(LimitError, match=limit):
        confined.answer(question._replace(sql=query), lambda: None)


def test_a_query_that_is_stopped_leaves_no_process(question):
    def check():
        started.update(set(psutil.Process().children()) - before)
        raise TimeoutError

    before, started = set(psutil.Process().children()), set()
    with pytest.raises(TimeoutError):
        confined.answer(question._replace(sql="SELECT sum(range) FROM range(1000000000000)"), check)
    assert [process.is_running() for process in started] == [False]


def test_a_caller_who_hangs_up_ends_the_query(server):
    def queries():
        return psutil.Process(server.process.pid).children()

    body = b"SELECT sum(hash(range) % 7) FROM range(1000000000000)"
    head = f"POST /api/sql HTTP/1.1\r\nHost: here\r\nAuthorization: Bearer {ADMIN}\r\n"
    with socket.create_connection(("127.0.0.1", server.port)) as caller:
        caller.sendall(f"{head}Content-Length: {len(body)}\r\n\r\n".encode() + body)
        eventually(queries)
        assert server.http.post("/api/sql", content="SELECT 1 AS n").json() == [{"n": 1}]
    eventually(lambda: not queries(), 20)


def test_influxdbs_client_finds_the_server_ready(server):
    with InfluxDBClient(server.url, token="") as client:
        ready = ReadyService(client.api_client).get_ready()
    assert ready.status == "ready"
    assert ready.started.timestamp() > START
    assert float(ready.up.removesuffix("s")) > 0
