"""What workers read, work out and are sent by themselves, before and after one of them is killed."""

import io
import itertools
import threading
import time
import zipfile
from contextlib import ExitStack, closing
from functools import partial
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import msgspec
import pytest

from tests.support.cameras import WebCamera, room
from tests.support.clusters import PATIENCE_S, Nodes, patiently
from tests.support.home_assistant import TOKEN, Core
from tests.support.mqtt import Client, Mosquitto
from tests.support.receivers import Webhook
from tests.support.servers import Server, eventually
from tests.support.sources import background_loop, latest
from tests.support.vibration import vibration, wav
from vedette.cluster import tables
from vedette.core.errors import BusyError
from vedette.features.robots.patrol.messages import RobotReport, RobotStatus
from vedette.simulate.robot.world import building

pytestmark = pytest.mark.cluster

SETTINGS = """
timezone = "UTC"
series = [{{ silent = false }}]  # However long the tests take.
heartbeat = [{{ url = "http://{hook.address}/", every = "1s" }}]
notify = [{{ url = "json://{hook.address}/" }}]
poll = [{{ device = "meter", url = "http://127.0.0.1:{meter.server_port}/", every = "1s" }}]
broker = [{{ host = "127.0.0.1", port = {mosquitto.port}, topics = {topics} }}]
home_assistant = [{{ url = "http://127.0.0.1:{core.port}", token = "{token}" }}]
camera = [{{ name = "yard", url = "{camera}", on_demand = true }}]
device = [
    {{ device = "yard", place = "Yard" }},
    {{ device = "pond", place = "Yard" }},
    {{ device = "node-1", place = "Wood", position = [0.4, 0.5] }},
    {{ device = "node-2", place = "Wood", position = [0.5, 0.5] }},
]
fire = [{{ device = "node-*" }}]
suppression = [{{ place = "Wood", devices = [{{ switch = "sprinkler", position = [0.5, 0.5] }}] }}]
scene = [{{ camera = "hall", name = "door", states = ["closed", "open"] }}]
actuator = [
    {{ name = "fan", on.url = "http://{hook.address}/on", off.url = "http://{hook.address}/off" }},
    {{ name = "sprinkler", on.url = "http://{hook.address}/1", off.url = "http://{hook.address}/0" }},
]
rule = [
    {{ name = "Too warm", device = "oven", above = 60 }},
    {{ name = "Hot shed", device = "shed-*", above = 100 }},
    {{ name = "Too low", device = "pond", below = 1 }},
    {{ name = "Door open", device = "hall", metric = "door", is = "open" }},
]
response = [{{ rule = "Too warm", switch = "fan" }}]
drill = [{{ name = "heat", rule = "Too warm", steps = [{{ text = "Open the windows." }}] }}]

[[virtual]]
device = "boiler"
metric = "spread"
formula = "flow - back"
inputs = [{{ name = "back", device = "return", metric = "heat" }}]

[[virtual]]
device = "boiler"
metric = "twice"
formula = "2 * spread"

[[fusion]]
device = "tank"
metric = "level"
probes = [{{ device = "left", metric = "level" }}, {{ device = "right", metric = "level" }}]
"""
HOMES = {
    "meter": 1,
    "boiler": 1,
    "hall": 1,
    "yard": 1,
    "oven": 1,
    "rover": 1,
    "pump-1": 1,
    "Vedette@north": 1,
}
HOMES |= {"porch": 0, "pump-0": 0, "shed-0": 0, "shed-1": 1, "attic": 0, "cellar": 1}
TOPICS = ["shed-0/#", "shed-1/#", "vedette-blocks/#"]
ENTITIES = {"attic": "sensor.attic", "cellar": "sensor.cellar"}


class Meter(ThreadingHTTPServer):
    """Answers each request with the next number."""

    count = 0

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.server.count += 1
            self.send_response(200)
            self.end_headers()
            self.wfile.write(b'{"count": %d}' % self.server.count)

        def log_message(self, *arguments):
            pass


def soon(probe):
    """It asks seldom, since each question takes processor time from the work that is awaited."""
    return eventually(lambda: probe() or time.sleep(0.2), PATIENCE_S)


@pytest.fixture(scope="module")
def site(engines, tmp_path_factory):
    folder, began_s = tmp_path_factory.mktemp("ways-in"), int(time.time()) - 200
    with ExitStack() as stack:
        hook, camera, mosquitto, run, meter = map(
            stack.enter_context,
            [
                Webhook(),
                WebCamera(),
                Mosquitto(folder),
                background_loop(),
                Meter(("127.0.0.1", 0), Meter.Handler),
            ],
        )
        threading.Thread(target=meter.serve_forever, args=(0.01,), daemon=True).start()
        stack.callback(meter.shutdown)
        run((core := Core()).start())
        stack.callback(lambda: run(core.stop()))
        for entity in ENTITIES.values():
            core.attributes[entity] = {"unit_of_measurement": "°C"}
            for step in range(3):
                run(core.set(entity, str(step), began_s + step))
        parts = {"hook": hook, "meter": meter, "mosquitto": mosquitto, "core": core}
        settings = SETTINGS.format(**parts, token=TOKEN, topics=TOPICS, camera=camera.url("/photo"))
        cluster = stack.enter_context(closing(engines.cluster(folder / "shared", "# None yet.", 2)))
        with cluster.common.write() as connection:
            connection.execute(
                tables.homes.insert(), [{"device": one, "partition": HOMES[one]} for one in HOMES]
            )
        nodes = stack.enter_context(Nodes(cluster.where))
        cluster.where.settings.write_text(settings)
        patiently(lambda: cluster.shared_settings.apply(settings.encode()), BusyError)
        front, other, *workers = nodes.start("front", "front", "worker", "worker")
        soon(lambda: set(front.workers()) == {one.name for one in workers})
        yield SimpleNamespace(
            **parts,
            front=front,
            other=other,
            workers=workers,
            cluster=cluster,
            run=run,
            began_s=began_s,
            nodes=nodes,
        )


def send(front, device, metric, value, time_s=None):
    reading = {"device": device, "metric": metric, "value": value, "time": time_s or time.time()}
    front.http.post("/api/readings", json=[reading]).raise_for_status()


def values(site, device, metric):
    reply = site.front.http.get("/api/readings", params={"device": device, "metric": metric})
    return reply.json().get("values")


def post(site, path, **more):
    return site.front.http.post(path, **more).raise_for_status()


def publish(site, value):
    """Until the link has subscribed, a message reaches nobody."""

    def has_arrived(shed):
        client.publish(f"{shed}/heat", str(value))
        return latest(site.front, shed) == {"heat": value}

    with Client(site.mosquitto.port) as client:
        soon(lambda: all([has_arrived("shed-0"), has_arrived("shed-1")]))


def shows(site, picture, seed):
    photo = post(site, "/api/photos?device=hall", content=room(picture, seed)).json()
    return soon(lambda: site.front.get(f"/api/photos/{photo['id']}")["facts"].get("scenes"))["door"]["label"]


def test_a_source_is_read_and_a_heartbeat_is_sent(site):
    soon(lambda: site.hook.beats and values(site, "meter", "count"))
    assert site.cluster.homes.of("meter") == 1


def test_a_users_broker_reaches_each_devices_partition(site):
    def has_arrived(pump):
        """A block is sent again now and then, since the link may have been changing hands."""
        if next(tries) % 50 == 0:
            client.publish(f"vedette-blocks/bearing/{pump}", wav(vibration()))
        return latest(site.front, pump)

    publish(site, 20)
    with Client(site.mosquitto.port) as client:
        for pump in ("pump-0", "pump-1"):
            tries = itertools.count()
            soon(partial(has_arrived, pump))
        client.subscribe("homeassistant/#")
        awaited = {"shed-0", "shed-1"}
        while awaited:
            topic = client.inbox.get(timeout=PATIENCE_S).topic
            awaited = {shed for shed in awaited if shed not in topic}


def test_home_assistants_history_and_changes_reach_each_devices_partition(site):
    for device, entity in ENTITIES.items():
        soon(lambda device=device, entity=entity: values(site, device, entity) == [0, 1, 2])
        site.run(site.core.set(entity, "3", site.began_s + 3))
        soon(lambda device=device, entity=entity: values(site, device, entity) == [0, 1, 2, 3])
        assert [one["unit"] for one in site.front.get("/api/series", device=device)] == ["°C"]
    site.run(site.core.set(ENTITIES["cellar"], "unavailable", site.began_s + 4))


def test_a_virtual_sensor_joins_what_two_front_ends_took(site):
    send(site.front, "return", "heat", 40, site.began_s)
    send(site.other, "boiler", "flow", 70, site.began_s + 1)
    send(site.front, "boiler", "flow", 65, site.began_s + 2)
    soon(lambda: values(site, "boiler", "twice") == [60, 50])
    assert values(site, "boiler", "spread") == [30, 25]
    send(site.front, "left", "level", 5, site.began_s)
    send(site.other, "right", "level", 5, site.began_s + 1)
    assert soon(lambda: values(site, "tank", "level"))[-1] == pytest.approx(5)


def test_a_scene_is_taught_and_photos_are_found_in_any_partition(site):
    for seed in range(12):
        label = ("closed", "open")[seed % 2]
        post(site, f"/api/scenes/examples?camera=hall&scene=door&label={label}", content=room(label, seed))
    soon(lambda: (scene := site.front.get("/api/scenes")[0])["version"] and not scene["learning"])
    assert shows(site, "closed", 20) == "closed"
    taken = [
        post(site, "/api/photos?device=porch", content=room()).json(),
        post(site, "/api/cameras/look?name=yard").json(),
    ]
    newest = [one["id"] for one in site.front.get("/api/photos", limit=10)]  # A 503 may have doubled one.
    assert newest.index(taken[1]["id"]) < newest.index(taken[0]["id"])
    assert [one["id"] for one in site.front.get("/api/photos", limit=1, offset=1)] == newest[1:2]
    assert all(site.front.http.get(f"/api/photos/{one['id']}/thumbnail").is_success for one in taken)
    assert site.front.http.get("/api/photos/none").status_code == 404
    assert "several" in site.front.http.get("/api/photos/export").text
    assert (
        "manifest.json"
        in zipfile.ZipFile(
            io.BytesIO(site.front.http.get("/api/photos/export?device=yard").content)
        ).namelist()
    )
    soon(
        lambda: all(f"<h2>{name}</h2>" in site.front.http.get("/cameras").text for name in ("porch", "yard"))
    )
    assert site.front.get("/api/gauges") == []
    for path in (
        "/photos",
        f"/photos/{taken[1]['id']}",
        "/cameras/view?camera=yard",
        "/cameras/scene?camera=hall&name=door",
    ):
        assert site.front.http.get(path).status_code == 200


def test_a_block_goes_to_its_devices_specialist(site):
    for pump in ("pump-0", "pump-1"):
        assert post(site, f"/api/blocks/bearing/{pump}", content=wav(vibration(seed=1))).json()["values"]
        block = site.front.get("/api/blocks", device=pump)[0]
        assert site.front.http.get(f"/api/blocks/{block['id']}").content.startswith(b"RIFF")


def test_a_robot_reports_and_gets_its_orders(site):
    report = msgspec.json.encode(RobotReport("rover", RobotStatus(), building(), wait_s=0), enc_hook=str)

    def is_stopped():
        return "stop" in post(site, "/api/robots/reports", content=report).text

    def is_told_to_stop():
        """The order is repeated, in case its partition changes hands before the robot has it."""
        site.front.http.post("/api/robots/orders?robot=rover", json={"action": "stop"})
        return is_stopped()

    assert not is_stopped()
    soon(lambda: [robot["name"] for robot in site.front.get("/api/robots")] == ["rover"])
    soon(is_told_to_stop)
    soon(lambda: "rover" in site.front.http.get("/robots").text)


def test_a_drill_knows_all_partitions_and_gives_way_to_a_real_alarm_in_any(site):
    send(site.front, "oven", "heat", 20)
    soon(lambda: latest(site.front, "oven"))
    drill = post(site, "/api/drills", json={"scenario": "heat"}).json()
    assert (drill["device"], drill["held"]) == ("oven", ["Would switch on: fan"])
    send(site.front, "oven", "heat", 90)
    assert "Too warm" in soon(lambda: site.front.get(f"/api/drills/{drill['id']}")["ending"])


def test_a_camera_takes_a_closer_look_at_its_place(site):
    send(site.front, "pond", "level", 0)
    [alert] = soon(lambda: [one for one in site.front.get("/api/alerts") if one["device"] == "pond"])
    looks = soon(lambda: site.front.get(f"/api/incidents/{alert['incident']}")["looks"])
    assert looks[0]["device"] == "yard"


def test_a_fire_starts_the_suppression_of_its_place(site):
    for smoke in (0, 1):
        send(site.front, "node-1", "smoke", smoke)
        send(site.other, "node-2", "smoke", smoke)
    soon(
        lambda: any(
            "Fire" in str(one) for one in site.front.get("/api/actuators") if one["name"] == "sprinkler"
        )
    )


def test_a_site_forwards_and_its_readings_are_not_judged_again(site, tmp_path):
    def shown():
        sites = site.front.get("/api/sites")
        return [(one["state"], len(one["devices"]), len(one["open_incidents"])) for one in sites]

    token = post(site, "/api/tokens", json={"role": "site", "name": "north"}).json()["token"]
    (tmp_path / "site.toml").write_text(
        f'centre = [{{ url = "{site.front.url}", token = "{token}", every = "1s" }}]\n'
        'rule = [{ name = "Thawing", device = "freezer-*", above = -12 }]'
    )
    with Server(tmp_path / "north", "--config", tmp_path / "site.toml") as north:
        for number in range(4):
            send(north, f"freezer-{number}", "heat", -20 + 3 * number)
        soon(lambda: all(values(site, f"freezer-{n}@north", "heat") == [-20 + 3 * n] for n in range(4)))
        [alert] = soon(lambda: [one for one in site.front.get("/api/alerts") if "@north" in one["device"]])
        post(site, f"/api/alerts/{alert['id']}/ack")
        soon(lambda: [one for one in north.get("/api/alerts") if one["state"] == "acknowledged"])
        soon(lambda: shown() == [("in touch", 4, 1)])
        soon(lambda: "Thawing" in site.front.http.get("/sites").text)


def test_all_of_it_goes_on_with_another_worker(site):
    for worker in site.workers:
        worker.kill()
    send(site.other, "boiler", "flow", 60, site.began_s + 3)
    site.run(site.core.set(ENTITIES["attic"], "4", site.began_s + 5))
    beats, polls = site.hook.beats, site.meter.count
    site.nodes.start("worker")
    soon(lambda: values(site, "boiler", "twice") == [60, 50, 40])
    soon(lambda: site.hook.beats > beats and values(site, "meter", "count")[-1] > polls)
    soon(lambda: values(site, "attic", ENTITIES["attic"]) == [0, 1, 2, 3, 4])
    publish(site, 21)
    assert shows(site, "open", 21) == "open"
    soon(lambda: [robot["name"] for robot in site.front.get("/api/robots")] == ["rover"])
    assert post(site, "/api/blocks/bearing/pump-1", content=wav(vibration(seed=2))).json()["values"]


def test_the_devices_of_a_broker_that_is_taken_away_go_quietly_in_every_partition(site):
    def open_alerts():
        alerts = site.front.get("/api/alerts")
        return {one["device"] for one in alerts if one["device"].startswith("shed-") and not one["ended"]}

    publish(site, 120)
    soon(lambda: len(open_alerts()) == 2)
    settings = site.cluster.where.settings.read_bytes().replace(b"\nbroker =", b"\n# broker =")
    patiently(lambda: site.cluster.shared_settings.apply(settings), BusyError)
    soon(lambda: not open_alerts())
