import re

import pytest

from tests.support.servers import run

PUBLIC = {"/health", "/ping", "/ready", "/signin"}


def test_every_route_but_the_public_ones_needs_a_permission(server):
    anyone = server.client()
    paths = server.get("/openapi.json")["paths"]
    assert {"/write", "/api/v2/write", *PUBLIC} < set(paths)
    for path in set(paths) - PUBLIC:
        for method, operation in paths[path].items():
            assert all(operation["security"][0].values()), path
            reply = anyone.request(method, re.sub(r"{\w+}", "ack", path))
            assert reply.status_code in (401, 403), path


@pytest.mark.parametrize(
    ("role", "statuses"),
    [("viewer", [403, 200, 403, 403]), ("operator", [403, 200, 404, 403]), ("writer", [204, 403, 403, 403])],
)
def test_roles(server, role, statuses):
    client = server.client(server.token(role))
    replies = [
        client.post("/write"),
        client.get("/api/series"),
        client.post("/api/alerts/1/ack"),
        client.get("/api/tokens"),
    ]
    assert [reply.status_code for reply in replies] == statuses


def test_a_device_writes_only_as_itself(server):
    client = server.client(server.token("device", "pump-1"))
    assert client.post("/write", content="motor speed=1").status_code == 204
    assert client.post("/write", content="motor,device=pump-2 speed=1").status_code == 403
    assert (
        client.post("/api/readings", json=[{"device": "pump-2", "metric": "m", "value": 1}]).status_code
        == 403
    )
    assert [series["device"] for series in server.get("/api/series")] == ["pump-1"]


def test_a_token_from_the_command_line_works_at_once_and_is_stored_nowhere(server):
    token = run("token", "create", "--data", server.folder, "--name", "gateway").stdout.strip()
    assert server.client().post("/write", params={"u": "me", "p": token}).status_code == 204
    assert not any(token.encode() in path.read_bytes() for path in server.folder.glob("*.db*"))
    assert token not in server.log
    [id_] = [listed["id"] for listed in server.get("/api/tokens") if listed["name"] == "gateway"]
    server.http.delete(f"/api/tokens/{id_}")
    assert server.client(token).post("/write").status_code == 401


def test_the_printed_link_signs_one_browser_in_and_other_sites_cannot_use_that(server):
    link = re.search(r"http://127.0.0.1:\d+/signin\S+", server.log)[0]
    browser = server.client()
    assert browser.get(link, follow_redirects=True).status_code == 200
    assert server.client().get(link).status_code == 401
    for origin, status in [(server.url, 200), ("http://elsewhere.example", 403)]:
        assert (
            browser.post("/api/tokens", json={"role": "viewer"}, headers={"Origin": origin}).status_code
            == status
        )


def sign_in(server, name, password, **options):
    browser = server.client()
    browser.headers["Origin"] = server.url
    return browser, browser.post("/signin", data={"name": name, "password": password}, **options)


def test_a_user_signs_in_changes_their_password_and_signs_out(server):
    server.http.put("/api/users/night shift", json={"role": "operator", "password": "first password"})
    other, _ = sign_in(server, "night shift", "first password")
    browser, reply = sign_in(server, "Night shift ", "first password", params={"next": "//elsewhere.example"})
    assert reply.headers["location"] == "/"
    assert [browser.get(path).status_code for path in ("/api/series", "/api/users")] == [200, 403]
    assert browser.post("/api/password", json={"old": "first password", "new": "short"}).status_code == 400
    assert browser.post("/api/password", json={"old": "first password", "new": "second password"}).is_success
    assert [client.get("/api/series").status_code for client in (browser, other)] == [200, 401]
    stolen = dict(browser.cookies)
    browser.post("/signout")
    browser.cookies.update(stolen)
    assert browser.get("/api/series").status_code == 401
    assert not any(b"second password" in path.read_bytes() for path in server.folder.glob("*.db*"))
    assert [act["action"] for act in server.get("/api/audit") if act["who"] == "night shift"] == [
        "signed in",
        "changed their password",
        "signed in",
        "signed in",
    ]


def test_guessing_a_password_is_soon_refused_even_if_right(server):
    added = run("user", "add", "owner", "--role", "admin", "--data", server.folder, input="the right one\n")
    assert added.returncode == 0
    assert (
        sign_in(server, "owner", "the right one", headers={"Origin": "http://elsewhere.example"})[
            1
        ].status_code
        == 403
    )
    statuses = [sign_in(server, "owner", guess)[1].status_code for guess in [*"abcde", "the right one"]]
    assert statuses == [401] * 5 + [429]


def test_the_audit_log_holds_no_secret(server):
    server.http.put("/api/settings/heartbeat/a", json={"url": f"{server.url}/ping?key=hush-hush"})
    [act] = server.get("/api/audit", limit=1)
    assert act["action"] == "set a heartbeat entry" and "hush-hush" not in act["detail"]
