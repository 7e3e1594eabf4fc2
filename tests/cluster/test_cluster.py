"""Two front ends and two workers, as users meet them."""

import time
from contextlib import closing
from types import SimpleNamespace

import pytest

from tests.support.clusters import PATIENCE_S, Nodes, command
from tests.support.samples import eventful, lines
from tests.support.servers import Server, eventually
from vedette.cluster.peers import PARTITION, QUESTIONS

pytestmark = pytest.mark.cluster

SETTINGS = """
timezone = "UTC"

[[series]]
device = "*"
scale = 2

[[device]]
device = "shed-[01]"
group = "north"

[[rule]]
name = "Too warm"
device = "shed-*"
above = 62
for = "10m"

[[rule]]
name = "By hand"
device = "pump"
metric = "mode"
is = "manual"
"""
SHEDS = [f"shed-{number}" for number in range(8)]
WRITE = "/api/v2/write?precision=s"


def days_of_sheds():
    """Bodies of line protocol, one for each few days, that end now."""
    recordings = [eventful(seed=seed) for seed in range(len(SHEDS))]
    times = recordings[0][0] + int(time.time()) - recordings[0][0][-1]
    for start in range(0, len(times), 1000):
        part = slice(start, start + 1000)
        yield "".join(
            lines(shed, times[part], one[1][part]) for shed, one in zip(SHEDS, recordings, strict=True)
        )


def alerts_of(server):
    """Ids and incidents aside, since they are made from the site's own random name."""
    fields = ("device", "metric", "kind", "time", "ended", "state", "summary", "severity", "evidence")
    alerts = [one for one in server.get("/api/alerts") if one["device"] in SHEDS]
    return sorted(([one[field] for field in fields] for one in alerts), key=str)


@pytest.fixture(scope="module")
def site(engines, tmp_path_factory):
    folder = tmp_path_factory.mktemp("cluster")
    with closing(engines.cluster(folder / "shared", SETTINGS, 4)) as cluster, Nodes(cluster.where) as nodes:
        *fronts, first, second = nodes.start("front", "front", "worker", "worker")
        eventually(lambda: set(fronts[0].workers()) == {first.name, second.name}, PATIENCE_S)
        bodies = list(days_of_sheds())
        for turn, body in enumerate(bodies):
            fronts[turn % 2].http.post(WRITE, content=body).raise_for_status()
        fronts[0].settle()
        yield SimpleNamespace(front=fronts[0], other=fronts[1], cluster=cluster, bodies=bodies, worker=first)


def test_they_give_exactly_the_alerts_of_a_single_machine(site, tmp_path):
    (tmp_path / "settings.toml").write_text(SETTINGS)
    with Server(tmp_path / "data", "--config", tmp_path / "settings.toml") as single:
        for body in site.bodies:
            single.http.post(WRITE, content=body).raise_for_status()
        single.settle()
        expected = alerts_of(single)
        assert {alert[0] for alert in expected} == set(SHEDS)
        assert len({alert[2] for alert in expected}) >= 3
        assert alerts_of(site.front) == alerts_of(site.other) == expected
        for shed in SHEDS:
            assert site.other.readings(shed, "air.heat") == single.readings(shed, "air.heat")
    homes = [site.cluster.homes.of(shed) for shed in SHEDS]
    assert homes[0] == homes[1]
    assert len(set(homes)) > 2


def test_lists_are_paged_across_partitions(site):
    for path in ("/api/alerts", "/api/series", "/api/incidents"):
        whole, reply = site.front.get(path), site.front.http.get(path, params={"limit": 3, "offset": 2})
        assert [one.get("id", one) for one in reply.json()] == [one.get("id", one) for one in whole[2:5]]
        assert int(reply.headers["x-total-count"]) == len(whole)
    times = [alert["time"] for alert in site.front.get("/api/alerts")]
    assert times == sorted(times, reverse=True)


def test_an_answer_reaches_the_alerts_partition(site):
    for shed in SHEDS[1:4]:
        id_ = next(one["id"] for one in site.front.get("/api/alerts") if one["device"] == shed)
        assert site.front.http.post(f"/api/alerts/{id_}/ack").json()["acknowledged"]
        site.other.http.post(f"/api/alerts/{id_}/verdict", json={"real": True}).raise_for_status()
        assert site.front.get(f"/api/alerts/{id_}")["real"] is True
    assert site.front.http.post("/api/alerts/none/ack").status_code == 404


def test_only_the_cluster_itself_may_ask_a_worker_its_questions(site):
    own = site.front.workers().index(site.worker.name)
    asking = site.worker.http.post(
        f"{QUESTIONS}vedette.web.pauses.WhichPauses", headers={PARTITION: str(own)}
    )
    assert asking.status_code == 403


def test_a_token_from_one_front_end_works_at_the_other_within_its_role(site):
    pump = site.other.client(site.front.token("device", "pump"))
    sent = [{"metric": "flow", "value": 2, "unit": "l/s"}, {"metric": "mode", "text": "manual"}]
    assert pump.post("/api/readings", json=sent).status_code == 204
    assert pump.post("/api/readings", json={"device": "fan", "metric": "m", "value": 1}).status_code == 403
    for path in ("/api/alerts", "/api/states?device=pump", "/api/pauses?partition=0", "/api/partitions"):
        assert (pump.get(path).status_code, site.front.client().get(path).status_code) == (403, 401)
    site.front.http.post(
        "/api/readings", json={"device": "pump", "metric": "flow", "value": 3, "unit": "m³/h"}
    )
    site.front.settle()
    [flow] = site.front.get("/api/series", device="pump")
    assert (flow["unit"], flow["last_value"]) == ("l/s", pytest.approx(6 / 3.6))
    assert site.front.get("/api/states", device="pump")[0]["text"] == "manual"
    assert "By hand" in [alert["rule"] for alert in site.front.get("/api/alerts")]


def test_a_front_end_signs_people_in_and_lists_what_it_refused(site):
    person = {"name": "ada", "password": "a long enough password"}
    site.front.http.put("/api/users/ada", json={"role": "admin", "password": person["password"]})
    browser = site.other.client()
    assert browser.post("/signin", data=person | {"password": "wrong"}).status_code == 401
    assert browser.post("/signin", data=person).status_code == 303
    assert browser.get("/partitions").status_code == 200
    actions = [act["action"] for act in browser.get("/api/audit").json()]
    assert actions[:3] == ["signed in", "failed to sign in", "set a user"]
    assert site.other.http.post("/write", content="no fields").status_code == 400
    eventually(lambda: "no fields" in browser.get("/api/rejects").text, PATIENCE_S)


def test_odd_names_and_texts_hold_nobody_up(site):
    odd = [{"device": "a\0%s'/", "metric": "\0", "value": 1}, {"device": "a\0", "metric": "m", "text": "\0"}]
    assert site.front.http.post("/api/readings", json=odd).status_code == 204
    too_long = {"device": "🐄" * 500, "metric": "🐖" * 500, "text": ""}
    assert site.front.http.post("/api/readings", json=too_long).status_code == 413
    site.front.settle()
    assert site.front.readings("a\ufffd%s'/", "\ufffd")["values"] == [2]


def test_what_a_cluster_cannot_do_is_refused(site):
    http = site.front.http
    assert http.get("/api/pauses?partition=9").status_code == 404
    assert "front ends" in site.worker.http.get("/api/alerts").text


def test_no_page_needs_a_partition(site):
    alert = next(one for one in site.front.get("/api/alerts") if one["device"] == "shed-3")

    def visit(path):
        reply = site.front.http.get(path, headers={"Accept": "text/html"})
        assert reply.status_code == 200, path
        return reply.text

    for path in ("/", "/incidents", "/places", "/settings", "/settings/tokens", "/drills"):
        visit(path)
    assert "shed-3" in visit(f"/incidents/{alert['incident']}")
    for series in site.front.get("/api/series"):
        if series["device"] in SHEDS:
            assert f'href="/series/{series["id"]}"' in visit(f"/device?name={series['device']}")
            assert series["device"] in visit(f"/series/{series['id']}")
            assert series["device"] in site.front.get("/chart", series=series["id"])["words"].lower()


def test_settings_are_checked_and_then_hold_everywhere(site):
    where = site.cluster.where
    for added, complaint in [
        ("[[computer]]", "A cluster can't do `computer`"),
        ('[[device]]\ndevice = "shed-*"\ngroup = "farm"', "a device can't move"),
    ]:
        where.settings.write_text(SETTINGS + added)
        assert complaint in command(where, "apply").stderr
    where.settings.write_text("")
    assert "is empty" in " ".join(command(where, "apply").stderr.split())
    where.settings.write_text(SETTINGS + '[[rule]]\nname = "Fast"\ndevice = "fan"\nabove = 5')
    assert command(where, "apply").returncode == 0
    site.front.settle()
    site.other.http.post("/api/readings", json={"device": "fan", "metric": "speed", "value": 9})
    eventually(lambda: "Fast" in [alert["rule"] for alert in site.front.get("/api/alerts")], PATIENCE_S)
    assert len(command(where, "status").stdout.splitlines()) == 5


def test_one_command_moves_a_single_machine_in(engines, tmp_path):
    *earlier, last = days_of_sheds()
    (settings := tmp_path / "settings.toml").write_text(SETTINGS)
    where = engines.whereabouts(tmp_path / "shared")
    single = Server(tmp_path / "data", "--config", settings)
    with single:
        single.http.put("/api/settings/rule/cold", json={"name": "Cold", "below": -5}).raise_for_status()
        token = single.token("writer")
        for body in earlier[:-1]:
            single.http.post(WRITE, content=body).raise_for_status()
        single.settle()
        single.http.post(f"/api/alerts/{single.get('/api/alerts')[0]['id']}/verdict", json={"real": True})
        before = single.get("/api/alerts")
        assert "already using" in command(where, "init", "--move", single.folder).stderr
        single.kill()
    moving = "init", "--move", single.folder, "--config", settings, "--partitions", 2
    eventually(lambda: "NATS" not in command(where, *moving).stderr, PATIENCE_S)
    assert "already" in command(where, *moving).stderr

    with Nodes(where) as nodes, single:
        front, _ = nodes.start("front", "worker")
        front.settle()
        assert [(one["id"], one["real"]) for one in before] == [
            (one["id"], one["real"]) for one in front.get("/api/alerts")
        ]
        for server in (front, single):
            for body in (earlier[-1], last):
                server.client(token).post(WRITE, content=body).raise_for_status()
            server.settle()
        assert len(alerts_of(front)) > len(before)
        assert alerts_of(front) == alerts_of(single)
        assert front.readings("shed-5", "air.heat") == single.readings("shed-5", "air.heat")
        assert "Cold" in where.settings.read_text()
