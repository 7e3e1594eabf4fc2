"""MQTT and the devices' own dialects at two front ends, of which one is killed near the end."""

import asyncio
import itertools
import json
import secrets
import select
import socket
import subprocess
from contextlib import closing, contextmanager
from types import SimpleNamespace

import msgspec
import pytest

from tests.support.clusters import PATIENCE_S, Nodes, patiently
from tests.support.mqtt import Client, Mosquitto, connect_packet, program
from tests.support.servers import ADMIN, eventually
from tests.support.vibration import vibration, wav
from vedette.cluster.carrier import FrontCarrier
from vedette.cluster.shared_map import load_part, save_changes
from vedette.connect.mqtt.publications import Publication
from vedette.connect.mqtt.sessions import Errand
from vedette.core.errors import BusyError

pytestmark = pytest.mark.cluster

SETTINGS = """
timezone = "UTC"
broker = [{{ name = "own", host = "127.0.0.1", port = {port}, announce = false }}]
actuator = [
    {{ name = "fan", preset = "tasmota", device = "plug", armed = true }},
    {{ name = "pump", preset = "tasmota", device = "far", broker = "own", armed = true }},
]
"""


@pytest.fixture(scope="module")
def site(engines, tmp_path_factory):
    folder = tmp_path_factory.mktemp("inlets")
    with (
        Mosquitto(folder) as own,
        closing(engines.cluster(folder / "shared", SETTINGS.format(port=own.port), 2)) as cluster,
        Nodes(cluster.where) as nodes,
    ):
        one, other, worker = nodes.start("front", "front", "worker")
        one.settle()
        yield SimpleNamespace(
            one=one,
            other=other,
            nodes=nodes,
            own=own,
            worker=worker,
            cluster=cluster,
            writer=one.token("writer"),
            relay=one.token("writer"),
        )


def soon(probe):
    return eventually(probe, PATIENCE_S)


async def until(probe):
    while not probe():
        await asyncio.sleep(0.05)


def values(front, device, metric):
    reply = front.http.get("/api/readings", params={"device": device, "metric": metric})
    return reply.json()["values"] if reply.is_success else []


def described(front, device):
    return {one["metric"]: one["unit"] for one in front.get("/api/series", device=device)}


def discovery(device):
    config = {
        "stat_t": f"zigbee2mqtt/{device}",
        "val_tpl": "{{ value_json.temperature }}",
        "unit_of_meas": "°F",
    }
    return f"homeassistant/sensor/{device}/config", json.dumps(config)


@contextmanager
def plug(port, token, device):
    """A Tasmota plug, and the commands that it has been given."""
    told, state = [], [b"OFF"]

    def obey(paho, _, message):
        if message.payload:
            told.append((message.payload.decode().upper(), message.retain))
            state[0] = message.payload.upper()
        paho.publish(f"stat/{device}/POWER", state[0])

    with Client(port, token) as client:
        client.paho.message_callback_add(f"cmnd/{device}/POWER", obey)
        assert client.subscribe(f"cmnd/{device}/#")
        yield told


def switch(front, name, state):
    """Switch an actuator, and wait until it has been read back."""

    def is_confirmed():
        return any(
            one["name"] == name and one["phase"] == "confirmed" and state in (one["state"], one["position"])
            for one in front.get("/api/actuators")
        )

    front.http.post(f"/api/actuators/{name}/override", json={"state": state}).raise_for_status()
    soon(is_confirmed)


def test_mosquittos_client_publishes_at_either_front_end(site):
    for front, value in (site.one, "1"), (site.other, "2"):
        options = (
            f"-h 127.0.0.1 -p {front.mqtt_port} -u {site.writer} -t sensors/cellar/level -m {value} -q 1"
        )
        subprocess.run([program("mosquitto_pub"), *options.split()], check=True)
    soon(lambda: values(site.one, "cellar", "level") == [1, 2])
    with Client(site.one.mqtt_port, "no token of theirs") as stranger:
        assert stranger.code.is_failure


def test_a_token_that_is_slow_to_check_holds_up_no_other_client(site):
    address, held = ("127.0.0.1", site.one.mqtt_port), "LOCK TABLE vedette.tokens"

    def is_served_first():
        with socket.create_connection(address) as newcomer, site.cluster.common.write() as connection:
            connection.exec_driver_sql(held)
            newcomer.sendall(connect_packet(site.writer))
            assert all(client.subscribe("anything") for _ in range(3))
            return not select.select([newcomer], [], [], 0)[0]

    with Client(site.one.mqtt_port, ADMIN) as client:
        soon(lambda: patiently(is_served_first, BusyError))


def test_a_revoked_tokens_connection_ends_at_the_other_front_end(site):
    with Client(site.other.mqtt_port, site.one.token("device", "lost")) as client:
        [token] = (one for one in site.one.get("/api/tokens") if one["device"] == "lost")
        site.one.http.delete(f"/api/tokens/{token['id']}")
        soon(lambda: client.closed)


def test_every_dialect_of_http_is_taken(site):
    fronts = one, other = site.one, site.other
    key, board, station = (one.token("device", name) for name in ("channel", "board", "station"))

    def is_numbered_on():
        update = {"api_key": key, "field1": 5}
        first, second = (int(front.client().get("/update", params=update).text) for front in fronts)
        return second == first + 1

    soon(is_numbered_on)
    soon(lambda: values(one, "channel", "field1")[:2] == [5, 5])
    assert other.client().get("/channels/1/fields/1/last", params={"api_key": key}).text == "5"
    other.client().post(f"/api/v1/{board}/telemetry", json={"level": 3}).raise_for_status()
    upload = {"PASSWORD": station, "humidity": 40}
    assert one.client().get("/weatherstation/updateweatherstation.php", params=upload).text == "success\n"
    assert other.http.post("/api/devices/tank/level", content="7").json()["stored"] == 1
    # What is sent again after a 503 may be there twice.
    soon(lambda: ({*values(one, "board", "level")}, {*values(one, "tank", "level")}) == ({3}, {7}))
    soon(lambda: {*values(one, "station", "outdoor_humidity")} == {40})
    assert one.http.post("/api/devices/nobody/merge", json={"into": "tank"}).status_code == 404


def test_a_state_that_comes_back_at_the_first_front_end_is_stored(site):
    for front, mode in (site.one, "eco"), (site.other, "boost"), (site.one, "eco"):
        assert front.http.post("/api/devices/stove", json={"mode": mode}).json()["stored"] == 1


def test_a_hubs_sensor_that_one_front_end_has_told_apart_is_so_at_the_other(site):
    def send(front, mac):
        front.http.post("/api/devices/hub", json={"mac": mac, "level": 1}).raise_for_status()

    send(site.other, "aa")
    for mac in "aa", "bb", "aa":
        send(site.one, mac)
    soon(lambda: send(site.other, "aa") or len(values(site.one, "hub/mac-aa", "level")) > 1)


def test_a_description_and_a_message_reach_the_other_front_end(site):
    with Client(site.one.mqtt_port, site.writer) as hub, Client(site.other.mqtt_port, ADMIN) as there:
        assert there.subscribe("news")
        hub.publish(*discovery("attic"))
        hub.publish("news", "told")
        assert there.next().payload == b"told"
        there.publish("zigbee2mqtt/attic", '{"temperature": 68}')
    soon(lambda: values(site.one, "attic", "temperature"))
    assert described(site.one, "attic") == {"temperature": "°F"}


def test_a_client_that_moves_leaves_no_will_behind(site):
    will = "tele/mover/LWT", "Offline"
    with Client(site.one.mqtt_port, ADMIN) as watcher:
        assert watcher.subscribe("tele/mover/#")
        with (
            Client(site.one.mqtt_port, site.writer, name="mover", will=will) as before,
            Client(site.other.mqtt_port, site.writer, name="mover") as after,
        ):
            soon(lambda: before.closed)
            after.publish("tele/mover/end", "")
        assert watcher.until("tele/mover/end") == []


def test_a_block_reaches_its_partition_or_is_listed(site):
    def send():
        with Client(site.other.mqtt_port, site.one.token("device", "motor")) as motor:
            motor.publish("vedette-blocks/bearing/motor", wav(vibration()))
            motor.publish("vedette-blocks/bearing/mill", b"not its own")

    patiently(send, AssertionError, RuntimeError)  # The connection ends while the partition changes hands.
    soon(lambda: described(site.one, "motor"))
    soon(lambda: "mill" in site.one.http.get("/api/rejects").text)


def test_a_relay_on_a_users_own_broker_is_switched_and_read_back(site):
    with plug(site.own.port, None, "far") as told:
        switch(site.one, "pump", "on")
        assert ("ON", False) in told


def test_a_relay_is_switched_and_guarded_at_any_front_end(site):
    one, other = site.one, site.other
    with plug(other.mqtt_port, site.relay, "plug") as told, Client(one.mqtt_port, site.writer) as writer:
        switch(one, "fan", "on")
        writer.publish("cmnd/plug/POWER", "TOGGLE")
        soon(lambda: "may not switch" in one.http.get("/api/rejects").text)
        soon(
            lambda: (
                writer.publish("stat/plug/POWER", "OFF")
                or "only the token" in one.http.get("/api/rejects").text
            )
        )
        switch(one, "fan", "off")
        assert {("ON", False), ("OFF", False)} == set(told)


def test_a_command_that_is_late_or_from_a_former_worker_reaches_nobody(site):
    async def order(token, payload, within_s):
        """Whether it was sent, once the front ends have said."""
        carrier, errand = FrontCarrier(site.cluster.streams, 99, token), Errand(within_s)
        async with carrier.connected(), asyncio.timeout(10):
            await until(lambda: carrier.has_listener("cmnd/plug/POWER"))
            carrier.command("cmnd/plug/Note", payload, errand)
            await until(lambda: not errand.left or errand.taken.is_set())
        return errand.left

    def is_sent(*given):
        return patiently(lambda: asyncio.run(order(*given)), BusyError, TimeoutError)

    with Client(site.other.mqtt_port, site.relay) as relay:
        assert relay.subscribe("cmnd/plug/#")
        soon(lambda: is_sent(2, b"first", 60))
        assert not is_sent(2, b"late", 0)
        assert not is_sent(1, b"fenced", 60)
        relay.publish("cmnd/plug/End", "")
        assert {payload for topic, payload in relay.until("cmnd/plug/End") if "Note" in topic} == {"first"}


def test_a_withdrawn_command_does_not_reach_a_relay_that_comes_back(site):
    def connect(**options):
        return Client(site.other.mqtt_port, site.relay, name="back", clean=False, **options)

    async def order_and_withdraw():
        """The payloads of the withdrawn command, and of one that has followed the withdrawal."""
        carrier, errand = FrontCarrier(site.cluster.streams, 98, 1), Errand(600)
        outdated, newer = secrets.token_hex(), secrets.token_hex()
        async with carrier.connected(), asyncio.timeout(10):
            await until(lambda: carrier.has_listener("cmnd/plug/POWER"))
            carrier.command("cmnd/plug/Note", outdated.encode(), errand)
            await until(lambda: outdated in told)
            errand.withdraw()
            carrier.command("cmnd/plug/Note", newer.encode(), Errand(600))
            await until(lambda: newer in told)
        return outdated, newer

    told = []
    with connect(prepare=lambda paho: paho.manual_ack_set(True)) as relay:
        relay.paho.on_message = lambda _, __, message: told.append(message.payload.decode())
        assert relay.subscribe("cmnd/plug/#")
        outdated, newer = patiently(lambda: asyncio.run(order_and_withdraw()), BusyError, TimeoutError)
    with connect() as relay:
        relay.publish("cmnd/plug/End", "")
        assert {payload for _, payload in relay.until("cmnd/plug/End")} & {outdated, newer} == {newer}


def test_a_dimmer_and_a_motor_are_added_moved_and_read_back_until_they_have_left(site):
    at, path = {"bulb": 0, "roof": 30}, "/api/settings/actuator/{}".format

    def obey(paho, _, message):
        device = message.topic.split("/")[1]
        if message.payload:
            at[device] = 0 if message.payload == b"OFF" else int(message.payload)
        power = "ON" if at[device] else "OFF"
        said = {"POWER": power, "Dimmer": at[device], "Shutter1": {"Position": at[device]}}
        paho.publish(f"stat/{device}/RESULT", json.dumps(said))

    entries = {
        "lamp": {"kind": "dimmer", "device": "bulb"},
        "vent": {"kind": "motor", "device": "roof", "travel": "2s", "safe": 30},
    }
    with Client(site.other.mqtt_port, site.relay) as devices:
        devices.paho.message_callback_add("cmnd/#", obey)
        assert devices.subscribe("cmnd/bulb/#")
        assert devices.subscribe("cmnd/roof/#")
        for name, own in entries.items():
            entry = {"name": name, "preset": "tasmota", "armed": True, **own}
            site.one.http.put(path(name), json=entry).raise_for_status()
            switch(site.one, name, 70)
        assert at == {"bulb": 70, "roof": 70}
        for name in entries:
            site.one.http.delete(path(name))
        soon(lambda: {one["name"] for one in site.one.get("/api/actuators")} == {"fan", "pump"})
        assert at == {"bulb": 0, "roof": 30}


def test_a_retained_message_that_one_front_end_could_not_store_is_stored_by_the_other(site):
    key, common = ("retained", "again"), site.cluster.common
    with Client(site.one.mqtt_port, ADMIN) as before, Client(site.other.mqtt_port, ADMIN) as after:
        assert after.subscribe("again")
        before.publish("again", "same", retain=True)
        after.next()
        save_changes(common, {key: None})
        after.publish("again", "same", retain=True)
    assert key in load_part(common, "retained")


def test_a_front_end_that_has_missed_news_reads_the_retained_messages_again(site):
    def retained():
        site.cluster.streams.shout("mqtt", msgspec.msgpack.encode(("lost", next(numbers), [])))
        with Client(site.one.mqtt_port, ADMIN) as client:
            assert client.subscribe("missed/#")
            client.publish("missed/end", "")
            return set(client.until("missed/end"))

    numbers, common = itertools.count(1), site.cluster.common
    with Client(site.one.mqtt_port, ADMIN) as client:
        for name in "changed", "cleared", "same":
            client.publish(f"missed/{name}", "old", retain=True)
    old = msgspec.msgpack.decode(load_part(common, "retained")["retained", "missed/same"], type=Publication)
    new = {
        ("retained", one): old._replace(topic=one, payload=b"new")
        for one in ("missed/changed", "missed/added")
    }
    save_changes(common, {**new, ("retained", "missed/cleared"): None})
    soon(lambda: retained() == {("missed/changed", "new"), ("missed/added", "new"), ("missed/same", "old")})


def test_home_assistant_is_shown_the_alerts_at_a_front_end(site):
    with Client(site.other.mqtt_port, site.one.token("viewer")) as viewer:
        assert viewer.subscribe("vedette/+/status")
        soon(lambda: viewer.next().payload == b"online")


def test_what_a_killed_front_end_has_acknowledged_is_kept(site):
    with Client(site.other.mqtt_port, site.writer) as client:
        client.publish(*discovery("barn"))
        client.publish("notice", "kept", retain=True)
        for number in range(20):
            client.publish("sensors/well/depth", str(number))
        site.other.kill()
    [fresh] = site.nodes.start("front")
    soon(lambda: values(site.one, "well", "depth") == list(range(20)))
    for front in site.one, fresh:
        with Client(front.mqtt_port, ADMIN) as client:
            assert client.subscribe("notice")
            assert client.next().payload == b"kept"
    with Client(fresh.mqtt_port, site.writer) as client:
        client.publish("zigbee2mqtt/barn", '{"temperature": 50}')
    soon(lambda: values(site.one, "barn", "temperature"))
    assert described(site.one, "barn") == {"temperature": "°F"}
    with plug(fresh.mqtt_port, site.relay, "plug") as told:
        switch(site.one, "fan", "on")
        assert ("ON", False) in told


def test_without_a_worker_messages_are_taken_and_relays_guarded_until_the_front_end_stops(site):
    site.worker.kill()
    with Client(site.one.mqtt_port, site.writer) as writer, Client(site.one.mqtt_port, ADMIN) as watcher:
        assert watcher.subscribe("cmnd/#")
        writer.publish("sensors/well/depth", "20")
        writer.publish("cmnd/plug/POWER", "TOGGLE")
        writer.publish("cmnd/lamp/POWER", "ON")
        assert ("cmnd/plug/POWER", "TOGGLE") not in watcher.until("cmnd/lamp/POWER")
        site.one.stop()
        soon(lambda: writer.closed)
    assert "Stopped." in site.one.log
    assert "Traceback" not in site.one.log
