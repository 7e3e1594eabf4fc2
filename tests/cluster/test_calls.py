"""The API of a cluster, beside that of one machine which is given the same."""

import html
import re
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from types import SimpleNamespace

import pytest

from tests.support.clusters import PATIENCE_S, Nodes
from tests.support.receivers import Webhook
from tests.support.relays import HttpRelays, Plant
from tests.support.servers import Server, eventually
from vedette.cluster import leases
from vedette.core.batch import Batch, State
from vedette.core.partitions import ElsewhereError
from vedette.core.records import Readings
from vedette.core.series import Series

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


def send(server, device, value, at=None, metric="heat", **more):
    reading = {"device": device, "metric": metric, "value": value, "time": at or time.time(), **more}
    server.http.post("/api/readings", json=reading).raise_for_status()


def call(server, method, path, body=None, **query):
    reply = server.http.request(method, path, json=body, params=query)
    if method == "DELETE" and reply.status_code == 404:
        return None  # It was sent again after a 503. The tests look at what is left.
    assert reply.is_success, reply.text
    return reply.json() if reply.content else None


@pytest.fixture(scope="module")
def site(engines, tmp_path_factory):
    folder = tmp_path_factory.mktemp("calls")
    (folder / "settings.toml").write_text(SETTINGS)
    with closing(engines.cluster(folder / "shared", SETTINGS, 3)) as cluster, Nodes(cluster.where) as nodes:
        front, other, _ = nodes.start("front", "front", "worker")
        front.settle()
        with Server(folder / "data", "--config", folder / "settings.toml") as single:
            now = int(time.time())
            for server in (front, single):
                readings = [
                    {"device": tank, "metric": "heat", "value": value, "time": now - 100 + 10 * step + number}
                    for number, tank in enumerate(TANKS)
                    for step, value in enumerate([20, 21, 22, 35 + number])
                ]
                readings += [
                    {"device": tank, "metric": "mode", "text": "auto", "time": now} for tank in TANKS
                ]
                call(server, "POST", "/api/readings", readings)
                server.settle()
                eventually(lambda s=server: len(s.get("/api/alerts")) == len(TANKS), PATIENCE_S)
            homes = {cluster.homes.of(tank): tank for tank in TANKS}
            assert len(homes) == 3
            yield SimpleNamespace(
                front=front, other=other, single=single, cluster=cluster, homes=homes, now=now
            )


def without_ids(value):
    """Ids are made from a site's random name, or from its partitions."""
    if isinstance(value, dict):
        return {key: without_ids(part) for key, part in value.items() if key not in ("id", "incident")}
    return list(map(without_ids, value)) if isinstance(value, list) else value


def alike(site, method, path, body=None, *, but=(), **query):
    """Make a call on the cluster and on one machine, and return the one reply that both give."""

    def plain(reply):
        if not isinstance(reply, list):
            return {key: part for key, part in reply.items() if key not in but} if reply and but else reply
        return sorted((plain(item) for item in reply), key=str)

    ours, theirs = (
        plain(without_ids(call(one, method, path, body, **query))) for one in (site.other, site.single)
    )
    assert ours == theirs, path
    return ours


ABOUT_A_SERIES = {"metric": "heat"}
SAME_FOR_EACH_DEVICE = {
    "/api/readings": ABOUT_A_SERIES,
    "/api/statistics": ABOUT_A_SERIES,
    "/api/why": ABOUT_A_SERIES | {"but": ["sent"]},
    "/api/states": {},
    "/api/series": {},
    "/api/deletion": {"but": ["series"]},
    "/api/rules/sets": {},
    "/api/rules/limits": {},
}
SAME_FOR_THE_SITE = {
    "/api/alerts": {},
    "/api/rules": {},
    "/api/protection": {"but": ["series"]},
    "/api/site": {},
    "/api/settings": {},
    "/api/links": {},
    "/api/offers": {},
    "/api/outlook": {},
}
IN_TESTS_OF_THEIR_OWN = """
    /api/alerts/ /answer/ /api/incidents /api/pauses /api/strikes /api/marks /api/patterns /api/names
    /api/audit /api/rejects /metrics /api/rules/backtest /api/rules/unit /api/channels /api/settings/
    /api/series/ /api/devices/ /api/offers/decline /api/links/ /api/actuators /api/forecast /api/tokens
    /api/users /api/password /api/welcome /signin /signout /health /ping /ready /openapi.json
"""
"""How the paths begin. So do the following, which belong to the tests of their own subjects."""
WAYS_IN_AND_OUT = """
    /write /api/v2/write /update /channels/ /api/v1/ /weatherstation/ /api/ecowitt /api/senml
    /api/things-stack /api/chirpstack /query /api/sql /api/uploads /api/scans
"""
OF_FEATURES = """
    /api/photos /api/cameras/ /api/scenes /api/video /api/sites /api/centre /api/robots /api/blocks
    /api/drills /api/plans /api/signoffs /api/summary /api/offsite /api/gauges
"""


def test_no_route_is_forgotten(site):
    """A new route fails here until somebody has seen to it that it gives one machine's result."""
    paths = site.single.get("/openapi.json")["paths"]
    assert site.front.get("/openapi.json")["paths"] == paths
    elsewhere = tuple((IN_TESTS_OF_THEIR_OWN + WAYS_IN_AND_OUT + OF_FEATURES).split())
    calls = [
        path for path, ways in paths.items() if any(one.get("tags") != ["Pages"] for one in ways.values())
    ]
    assert {path for path in calls if not path.startswith(elsewhere)} == {
        *SAME_FOR_EACH_DEVICE,
        *SAME_FOR_THE_SITE,
    }


@pytest.mark.parametrize("path", SAME_FOR_EACH_DEVICE)
def test_a_call_about_a_device_gives_the_reply_of_one_machine(site, path):
    for tank in site.homes.values():
        alike(site, "GET", path, device=tank, at=site.now - 70, **SAME_FOR_EACH_DEVICE[path])


@pytest.mark.parametrize("path", SAME_FOR_THE_SITE)
def test_a_call_about_the_site_gives_the_reply_of_one_machine(site, path):
    alike(site, "GET", path, **SAME_FOR_THE_SITE[path])


def test_rules_are_tried_on_all_partitions(site):
    assert alike(site, "POST", "/api/rules/backtest", {"device": "tank-*", "above": 37})["alerts"] == 5
    assert alike(site, "POST", "/api/rules/unit", {"device": TANKS[5]})["metrics"] == ["heat"]


def test_series_have_ids_of_their_own_and_are_paged_in_their_order(site):
    ids = [one["id"] for one in site.front.get("/api/series")]
    assert ids == sorted(set(ids))
    assert [
        one["id"] for at in range(0, 20, 3) for one in site.other.get("/api/series", offset=at, limit=3)
    ] == ids
    assert [one["id"] for at in range(3) for one in site.other.get("/api/series", partition=at)] == ids
    assert site.front.http.delete(f"/api/series/{10**12}").status_code == 404


def test_metrics_and_rejects_are_those_of_the_whole_site(site):
    def figures(server):
        return sorted(server.http.get("/metrics").text.splitlines())

    for server in (site.front, site.other, site.single, site.single):
        assert server.http.post("/write", content="no fields").status_code == 400
    eventually(lambda: [one["count"] for one in site.front.get("/api/rejects")] == [2], PATIENCE_S)
    assert figures(site.other) == figures(site.single)


@pytest.mark.parametrize("scope", [{}, {"device": "tank-*"}, {"device": TANKS[5]}])
def test_a_pause_holds_wherever_its_devices_are_and_is_one(site, scope):
    def paused():
        return [tank for tank in TANKS if "/api/pauses/" in site.other.http.get(f"/device?name={tank}").text]

    logged = len(site.front.get("/api/audit"))
    pause = call(site.front, "POST", "/api/pauses", scope | {"for": "1h"})
    assert site.other.get("/api/pauses") == [pause]
    assert paused() == ([TANKS[5]] if TANKS[5] in scope.values() else TANKS)
    call(site.other, "DELETE", f"/api/pauses/{pause['id']}")
    assert paused() == site.front.get("/api/pauses") == []
    acts = site.front.get("/api/audit")
    assert [act["action"] for act in acts[: len(acts) - logged] if act["who"]] == [
        "back in service",
        "maintenance",
    ]
    assert site.front.http.delete(f"/api/pauses/{pause['id']}").status_code == 404
    assert (
        'Did you mean "tank-'
        in site.front.http.post("/api/pauses", json={"device": "tnak-5"}).json()["message"]
    )


def test_corrections_and_names_reach_their_devices(site):
    for tank in site.homes.values():
        period = {"device": tank, "metric": "heat", "start": site.now - 100, "end": site.now - 91}
        alike(site, "POST", "/api/strikes", period)
        alike(site, "POST", "/api/marks", period | {"meaning": "normal"})
        assert alike(site, "GET", "/api/readings", device=tank, metric="heat")["values"][0] == 21
        for server in (site.front, site.single):
            [alert] = [one["id"] for one in server.get("/api/alerts") if one["device"] == tank]
            call(server, "POST", f"/api/alerts/{alert}/name", {"name": "Sun"})
        replies = [
            one.http.get(f"/api/forecast?device={tank}&metric=heat") for one in (site.front, site.single)
        ]
        assert replies[0].json() == replies[1].json()
    assert len(alike(site, "GET", "/api/strikes", but=["created"])) == 3
    assert alike(site, "GET", "/api/names") == [{"name": "Sun", "count": 3}]
    alike(site, "GET", "/api/patterns")
    for server in (site.front, site.single):
        for strike in server.get("/api/strikes"):
            call(server, "DELETE", f"/api/strikes/{strike['id']}")
    assert alike(site, "GET", "/api/strikes") == []


def test_an_actuator_is_listed_and_switched_from_anywhere(site):
    names = ["fan", "pump", "valve", "heater"]
    for name in names:
        commands = {state: {"url": f"{site.single.url}/{name}/{state}"} for state in ("on", "off")}
        alike(site, "PUT", f"/api/settings/actuator/{name}", {"name": name, **commands})
        alike(site, "POST", f"/api/actuators/{name}/override", {"state": "on"})
    assert len(set(site.cluster.settings().placement.actuators.values())) > 1
    eventually(
        lambda: [one["override"] for one in site.front.get("/api/actuators")] == ["on"] * 4, PATIENCE_S
    )
    assert all(f"<h2>{name}</h2>" in site.front.http.get("/actuators").text for name in names)
    assert all(name in str(site.front.get("/api/actuators/log")) for name in names)
    assert site.front.http.post("/api/actuators/none/override", json={"state": "on"}).status_code == 404
    for name in names:
        alike(site, "DELETE", f"/api/settings/actuator/{name}")


def test_an_actuator_moves_to_another_partition_only_from_its_safe_state(site):
    front, shows = site.front, Plant(site.front).shows
    with HttpRelays() as relays:
        call(front, "PUT", "/api/settings/actuator/mixer", relays.entry("mixer"))
        home = site.cluster.settings().placement.actuators["mixer"]
        tank = next(one for one in TANKS if site.cluster.homes.of(one) != home)
        response = {"kind": "stuck", "device": tank, "switch": "mixer"}
        call(front, "POST", "/api/actuators/mixer/override", {"state": "on"})
        eventually(lambda: shows("mixer", state="on"), PATIENCE_S)
        assert "safe state" in front.http.put("/api/settings/response/mix", json=response).text
        call(front, "POST", "/api/actuators/mixer/override", {"state": "auto"})
        eventually(lambda: front.http.put("/api/settings/response/mix", json=response).is_success, PATIENCE_S)
        assert not relays.on["mixer"]
        assert site.cluster.settings().placement.actuators["mixer"] == site.cluster.homes.of(tank)
        for path in ("response/mix", "actuator/mixer"):
            call(front, "DELETE", f"/api/settings/{path}")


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
    pause = call(site.other, "POST", "/api/pauses", {"place": "Yard"})
    assert [site.front.get("/api/pauses", partition=number) for number in range(3)] == [[pause]] * 3
    site.front.http.delete(f"/api/pauses/{pause['id']}")
    site.front.http.delete("/api/settings/device/all")


def test_a_device_answers_to_its_new_name(site):
    for home, tank in site.homes.items():
        call(site.front, "PATCH", f"/api/devices/{tank}", {"name": f"Pond {home}"})
        assert site.other.readings(f"Pond {home}", "heat") == site.single.readings(tank, "heat")
    for entry in site.front.get("/api/settings/device"):
        site.front.http.delete(f"/api/settings/device/{entry['key']}")


def test_a_chart_compares_series_of_different_partitions(site):
    def drawn(server):
        ids = [server.get("/series", q=f"{tank} heat")[0]["id"] for tank in site.homes.values()]
        page = server.http.get(f"/series/{ids[0]}", params={"with": ids[1:]}).text
        assert page.count("Stop comparing with") == 2
        period = {"series": ids, "start": site.now - 200, "end": site.now - 50}
        return server.get("/chart", **period)["data"], server.get("/chart/band", **period)

    assert drawn(site.front) == drawn(site.single)


def test_channels_and_links_are_those_of_the_whole_site(site):
    devices = [f"meter-{number}" for number in range(4)]
    with Webhook() as hook:
        for device in devices:
            alike(
                site,
                "PUT",
                f"/api/settings/poll/{device}",
                {"device": device, "url": f"http://{hook.address}/"},
            )
        links = alike(site, "GET", "/api/links", but=["trouble"])
        assert len(links) == len(devices)
        for link in links:
            alike(site, "POST", f"/api/links/{link['name']}/hurry", every="1m")
        for device in devices:
            alike(site, "DELETE", f"/api/settings/poll/{device}")
        added = call(
            site.front, "POST", "/api/channels", {"service": "other", "address": f"json://{hook.address}"}
        )
        hook.is_down = True
        assert site.front.http.post(f"/api/channels/{added['name']}/test?partition=2").status_code == 400
        [channel] = site.other.get("/api/channels")
        assert channel["trouble"] and channel["waiting"]
        assert channel["trouble"] in html.unescape(site.other.http.get("/settings/notifications").text)
        call(site.front, "DELETE", f"/api/settings/notify/{added['key']}")


def test_the_page_that_adds_a_device_sees_it_arrive_in_any_partition(site):
    waiting = html.unescape(
        re.search(r'href="(/add[?]kind=influx[^"]*)"', site.front.http.get("/add").text)[1]
    )
    assert "has arrived" not in site.front.http.get(waiting).text
    [device] = neighbours(site, "fresh", 1)
    send(site.front, device, 1)
    site.front.settle()
    assert f"<strong>{device}</strong>" in site.other.http.get(waiting).text
    assert f"On {len(TANKS)} series" in site.other.http.get("/settings/rules").text


def neighbours(site, prefix, count):
    """New devices of the last partition."""
    placement = site.cluster.settings().placement
    return [name for number in range(50) if placement.of_device(name := f"{prefix}-{number}") == 2][:count]


def test_a_merged_device_goes_on_under_either_name_through_every_front_end(site):
    old, new = neighbours(site, "probe", 2)
    for server in (site.front, site.single):
        send(server, old, 41, site.now - 50, unit="°F")
        send(server, new, 6, site.now - 40, unit="°C")
        server.settle()
    as_one = site.front.http.post(f"/api/devices/{old}/merge", json={"into": new, "same_sensor": True})
    assert "same sensor" in as_one.text
    alike(site, "POST", f"/api/devices/{old}/merge", {"into": new})
    for first, second in ((site.front, site.other), (site.single, site.single)):
        send(first, old, 50, site.now - 30, unit="°F")
        send(second, old, 212, site.now - 20, unit="°F")
        send(first, old, 1, site.now - 20, metric="flow")
        call(
            first, "POST", "/api/readings", {"device": old, "metric": "mode", "text": "on", "time": site.now}
        )
        first.settle()
    assert alike(site, "GET", "/api/readings", device=old, metric="heat")["values"] == [5, 6, 10, 100]
    assert [one["device"] for one in alike(site, "GET", "/api/series", device=new)] == [new, new]
    assert len(alike(site, "GET", "/api/states", device=new)) == 1


def test_a_deleted_series_begins_anew_even_after_a_takeover(site):
    [device] = neighbours(site, "gone", 1)
    send(site.front, device, 1, site.now - 50)
    site.front.settle()
    [series] = site.front.get("/api/series", device=device)
    call(site.other, "DELETE", f"/api/series/{series['id']}")
    assert site.front.get("/api/series", device=device) == []
    send(site.front, device, 2, site.now - 40)
    site.front.settle()
    before = site.front.get("/api/series")
    with site.cluster.common.write() as connection:
        connection.exec_driver_sql("UPDATE leases SET token = token + 1")
    send(site.other, device, 3, site.now - 30)
    site.front.settle()
    eventually(lambda: site.front.readings(device, "heat")["values"] == [2, 3], PATIENCE_S)
    assert [one["id"] for one in site.front.get("/api/series")] == [one["id"] for one in before]
    call(site.other, "DELETE", f"/api/devices/{device}")
    assert site.front.get("/api/series", device=device) == []


def test_what_cannot_be_merged_is_refused_with_the_reason(site):
    first, second, _ = site.homes.values()
    ids = [site.front.get("/api/series", device=tank)[0]["id"] for tank in (first, second)]
    for path, into in ((f"/api/devices/{first}", second), (f"/api/series/{ids[0]}", ids[1])):
        assert "different partitions" in site.front.http.post(f"{path}/merge", json={"into": into}).text
    assert "Another device" in site.front.http.patch(f"/api/devices/{first}", json={"name": second}).text


def test_a_partition_stores_nothing_for_the_device_of_another(engines, tmp_path):
    with closing(engines.cluster(tmp_path / "shared", partitions=2)) as cluster:
        foreign = next(tank for tank in TANKS if cluster.peers(None).house(tank) == 1)
        with cluster.store(0, leases.claim(cluster.common, cluster.process, 0)) as store:
            for attempt in (
                lambda: store.series.inlet(Series(foreign, "heat")),
                lambda: store.journal.append(Readings(Batch.empty(), (State(foreign, "mode", 0, "on"),))),
                lambda: store.media.put("photo", foreign, 0, b"", "image/jpeg"),
            ):
                with pytest.raises(ElsewhereError):
                    attempt()
