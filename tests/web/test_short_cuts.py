"""Short reads, which are answered on the event loop, beside the routes that they go around."""

from contextlib import ExitStack

import pytest
from fastapi import Request
from hypothesis import given
from hypothesis import strategies as st

from tests.support.raw_http import Connection, post
from tests.support.samples import START_S
from tests.support.servers import ADMIN
from vedette.web.heads import plain_get
from vedette.web.short_cuts import query_pairs

READ = b"GET /api/readings?device=cut&metric=short.x&tag=room=a HTTP/1.1\r\n"
READ += b"Host: x\r\nAuthorization: Token %b\r\n" % ADMIN.encode()


@pytest.fixture(scope="module", autouse=True)
def _readings(server):
    lines = [f"short,device=cut,room={room} x={at} {START_S + at}" for room in "ab" for at in range(3)]
    server.http.post("/write?precision=s", content="\n".join(lines)).raise_for_status()
    items = [{"device": "cut ü", "metric": "heat", "value": 20, "unit": "°C", "time": START_S + 0.5}]
    server.http.post("/api/readings", json=items).raise_for_status()


@pytest.mark.parametrize(
    ("query", "status"),
    [
        ("device=cut&metric=short.x&tag=room=a", 200),
        (f"device=other&device=cut&metric=short.x&tag=room%3Db&start={START_S + 1}&end=", 200),
        ("device=cut&metric=short.x&tag=room=a&end=2001-01-01", 200),
        ("device=cut+%C3%BC&metric=heat&unit=%C2%B0F", 200),
        ("device=cut+%C3%BC&metric=heat&unit=kg", 400),
        ("device=cut+%C3%BC&metric=heat&start=soon", 400),
        ("device=cut&metric=short.x", 400),
        ("device=cut", 400),
        ("device=cut%FF&metric=heat", 404),
    ],
)
def test_the_reply_is_that_of_the_route(server, query, status):
    short, routed = (server.http.get(f"/api/readings?{query}{more}") for more in ("", "&struck=true"))
    assert short.status_code == routed.status_code == status
    assert short.content == routed.content
    assert {**short.headers, "date": ""} == {**routed.headers, "date": ""}


def test_only_those_who_may_view_are_answered(server):
    tokens = None, "wrong", server.token("writer"), server.token("viewer")
    path = "/api/readings?device=cut&metric=short.x&tag=room=a"
    assert [server.client(token).get(path).status_code for token in tokens] == [401, 401, 403, 200]


def test_replies_keep_the_order_of_their_requests_and_a_connection_closes_if_asked(server):
    with ExitStack() as stack:
        connection = Connection(server, stack)
        for request in (post("other x=1"), READ + b"\r\n", READ + b"\r\n" + post("other x=2")):
            connection.send(request)
        assert [connection.status() for _ in range(4)] == [204, 200, 200, 204]
        assert connection.ask(READ + b"Connection: close\r\n\r\n") == 200
        assert connection.headers["connection"] == "close"
        with pytest.raises(IndexError):
            connection.status()


@pytest.mark.parametrize(
    "rest",
    [
        b"",
        b"\r\nGET",
        b"\r\n\r\n",
        b"Content-Length: 2\r\n\r\n",
        b"Transfer-Encoding: chunked\r\n\r\n",
        b"no\r\n\r\n",
    ],
)
def test_only_one_whole_request_without_a_body_takes_a_short_cut(rest):
    assert plain_get(READ + b"\r\n")
    assert plain_get(READ + rest) is None


@given(st.lists(st.sampled_from([*"a=&+%;2", "%2B", "%26", "%3d", "%C3%BC", "%25"])).map("".join))
def test_a_query_is_read_as_the_routes_read_it(query):
    request = Request({"type": "http", "query_string": query.encode()})
    try:
        assert query_pairs(request) == request.query_params.multi_items()
    except UnicodeError:
        assert "\ufffd" in "".join(map("".join, request.query_params.multi_items()))
