"""The API of a cluster, beside that of one machine which is given the same."""

import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from types import SimpleNamespace

import pytest

from tests.support.clusters import PATIENCE_S, Nodes
from tests.support.servers import Server, eventually

pytestmark = pytest.mark.cluster

SETTINGS = """
timezone = "UTC"

[[rule]]
name = "Too warm"
device = "tank-*"
metric = "heat"
above = 30
"""
TANKS = [f"tank-{number}" for number in range(8)]
NOW = int(time.time())


def send(server, device, value, at=None, metric="heat", **more):
    reading = {"device": device, "metric": metric, "value": value, "time": at or time.time(), **more}
    server.http.post("/api/readings", json=reading).raise_for_status()


def call(server, method, path, body=None, **query):
    reply = server.http.request(method, path, json=body, params=query)
    assert reply.is_success, reply.text
    return reply.json() if reply.content else None


@pytest.fixture(scope="module")
def site(engines, tmp_path_factory):
    folder = tmp_path_factory.mktemp("calls")
    (folder / "settings.toml").write_text(SETTINGS)
    with closing(engines.cluster(folder / "shared", SETTINGS, 3)) as cluster, Nodes(cluster.where) as nodes:
        front, other, _ = nodes.start("front", "front", "worker")
        with Server(folder / "data", "--config", folder / "settings.toml") as single:
            for server in (front, single):
                readings = [
                    {"device": tank, "metric": "heat", "value": value, "time": NOW - 100 + 10 * step + number}
                    for number, tank in enumerate(TANKS)
                    for step, value in enumerate([20, 21, 22, 35 + number])
                ]
                readings += [
                    {"device": tank, "metric": "mode", "text": "auto", "time": NOW} for tank in TANKS
                ]
                call(server, "POST", "/api/readings", readings)
                server.settle()
                eventually(lambda s=server: len(s.get("/api/alerts")) == len(TANKS), PATIENCE_S)
            homes = {cluster.homes.of(tank): tank for tank in TANKS}
            assert len(homes) == 3
            yield SimpleNamespace(front=front, other=other, single=single, cluster=cluster, homes=homes)


def test_a_change_of_settings_holds_everywhere_by_the_time_of_its_reply(site):
    entry = {"device": "scale-*", "scale": 10}
    call(site.front, "PUT", "/api/settings/series/tenfold", entry)
    for number in range(3):
        assert site.other.get("/api/settings/series", partition=number)[-1]["key"] == "tenfold"
    send(site.other, "scale-1", 2)
    call(site.other, "DELETE", "/api/settings/series/tenfold")
    send(site.front, "scale-1", 3)
    site.front.settle()
    assert site.front.readings("scale-1", "heat")["values"] == [20, 3]


def test_editors_at_once_lose_nothing_and_the_file_keeps_their_entries(site):
    def add(number):
        rule = {"name": f"Rule {number}", "device": "none", "above": number}
        front = (site.front, site.other)[number % 2]
        call(front, "PUT", f"/api/settings/rule/{number}", rule, partition=number % 3)

    with ThreadPoolExecutor(6) as pool:
        list(pool.map(add, range(6)))
    assert call(site.front, "PATCH", "/api/site", {"sensitivity": 0.6})["sensitivity"] == 0.6
    site.cluster.shared_settings.apply(SETTINGS.replace("UTC", "Europe/Oslo").encode())
    shown = site.other.get("/api/site", partition=2)
    assert (shown["timezone"], shown["sensitivity"], shown["in_file"]) == ("Europe/Oslo", 0.6, ["timezone"])
    assert [one["key"] for one in site.other.get("/api/settings/rule")] == [None, *"012345"]
    for number in range(6):
        site.front.http.delete(f"/api/settings/rule/{number}")
    call(site.front, "PATCH", "/api/site", {"sensitivity": None})
    site.cluster.shared_settings.apply(SETTINGS.encode())


def test_a_tie_of_devices_that_are_apart_is_refused_but_a_place_is_none(site):
    reply = site.front.http.put("/api/settings/device/all", json={"device": "tank-*", "group": "tanks"})
    assert (reply.status_code, "can't move" in reply.text) == (400, True)
    assert site.other.get("/api/settings/device") == []
    call(site.front, "PUT", "/api/settings/device/all", {"device": "tank-*", "place": "Yard"})
    site.front.http.delete("/api/settings/device/all")


def test_a_device_answers_to_its_new_name(site):
    for home, tank in site.homes.items():
        call(site.front, "PATCH", f"/api/devices/{tank}", {"name": f"Pond {home}"})
        assert site.other.readings(f"Pond {home}", "heat") == site.single.readings(tank, "heat")
    for entry in site.front.get("/api/settings/device"):
        site.front.http.delete(f"/api/settings/device/{entry['key']}")
