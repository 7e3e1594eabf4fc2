"""A user's own broker, which is a real Mosquitto here, and alerts in Home Assistant."""

import json
import socket
import subprocess
import threading
from contextlib import contextmanager

import pytest

from tests.support.deadlines import within
from tests.support.mqtt import Client, Mosquitto, certificate, program
from tests.support.servers import ADMIN, Server, eventually

pytestmark = pytest.mark.slow


@pytest.fixture
def mosquitto(tmp_path):
    with Mosquitto(tmp_path) as broker:
        yield broker


def trouble(server):
    return server.get("/api/links")[0]["trouble"]


@contextmanager
def linked(server, port, works=True, **settings):
    entry = {"host": "127.0.0.1", "port": port, **settings}
    server.http.put("/api/settings/broker/mine", json=entry).raise_for_status()
    try:
        eventually(lambda: trouble(server) is None if works else trouble(server) != "starting")
        yield
    finally:
        server.http.delete("/api/settings/broker/mine")


def expect(server, device, values):
    eventually(lambda: sum(each["count"] for each in server.get("/api/series", device=device)) >= len(values))
    assert server.readings(device, "heat")["values"] == values


@pytest.mark.parametrize("version", ["5", "3.1.1"])
def test_what_comes_while_away_arrives_once_and_a_retained_replay_is_no_reading(server, mosquitto, version):
    device = f"away-{version[0]}"
    with Client(mosquitto.port) as sensor:
        sensor.publish(f"sensors/{device}/heat", "1", retain=True)
        with linked(server, mosquitto.port, version=version):
            sensor.publish(f"sensors/{device}/heat", "2", retain=True)
            expect(server, device, [2])
        sensor.publish(f"sensors/{device}/heat", "3", qos=2)
        with linked(server, mosquitto.port, version=version):
            sensor.publish(f"sensors/{device}/heat", "4", qos=0)
            expect(server, device, [2, 3, 4])
    assert {series["device"][:5] for series in server.get("/api/series")} == {"away-"}


def test_topics_that_were_taken_out_of_the_settings_are_left_alone(server, mosquitto):
    with linked(server, mosquitto.port):
        pass
    with linked(server, mosquitto.port, topics=["sensors/wanted/#"]), Client(mosquitto.port) as sensor:
        sensor.publish("sensors/unwanted/heat", "1")
        sensor.publish("sensors/wanted/heat", "1")
        expect(server, "wanted", [1])
    assert server.get("/api/series", device="unwanted") == []


def test_it_reconnects_when_the_broker_restarts(server, mosquitto):
    with linked(server, mosquitto.port):
        mosquitto.stop()
        eventually(lambda: trouble(server))
        mosquitto.start()
        eventually(lambda: trouble(server) is None)
        with Client(mosquitto.port) as sensor:
            sensor.publish("sensors/back/heat", "1")
        expect(server, "back", [1])


def test_it_falls_back_when_a_broker_refuses_version_5(server):
    levels = []

    def refuse(listener):
        for _ in range(2):
            with listener.accept()[0] as client:
                levels.append(client.recv(1000).partition(b"MQTT")[2][0])
                client.sendall(b"\x20\x02\0\x01")

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=refuse, args=[listener], daemon=True).start()
        with linked(server, listener.getsockname()[1], works=False):
            assert levels == [5, 4]


def test_a_password_and_a_certificate_are_checked_and_the_password_never_shown(server, tmp_path):
    (public, key), users = certificate(tmp_path), tmp_path / "users"
    subprocess.run([program("mosquitto_passwd"), "-b", "-c", users, "vedette", "right-secret"], check=True)
    login = {"username": "vedette", "password": "right-secret", "authority": str(public)}
    with Mosquitto(tmp_path, f"certfile {public}", f"keyfile {key}", f"password_file {users}") as broker:
        with linked(server, broker.port, **login):
            assert "-secret" not in str(server.get("/api/settings/broker"))
        for mistake, said in [
            ({"password": "wrong-secret"}, "refuses the connection: Not authorized"),
            ({"authority": None, "tls": True}, "certificate verify failed"),
            ({"authority": None}, "Does it need tls = true?"),
        ]:
            with linked(server, broker.port, works=False, **login | mistake):
                assert said in trouble(server)
    assert "-secret" not in server.log


@pytest.mark.parametrize(
    ("entry", "said"),
    [
        ({"host": "mqtt://127.0.0.1"}, "bare name"),
        ({"host": "127.0.0.1", "topics": ["a/#/b"]}, "not a topic filter"),
        ({"host": "127.0.0.1", "topics": ["a/+/c", "a/b/#"]}, "overlap"),
        ({"host": "127.0.0.1", "password": "x"}, "needs a username"),
    ],
)
def test_a_mistaken_entry_is_explained(server, entry, said):
    assert said in server.http.put("/api/settings/broker/wrong", json=entry).text


@pytest.mark.parametrize("embedded", [True, False])
def test_an_alert_shows_in_home_assistant(server, mosquitto, embedded):
    device, latest = f"cold room/{embedded} +#", {}

    def hear(until):
        for _ in within(60):
            if result := until():
                break
            message = assistant.next()
            latest[message.topic] = message.payload.decode()
        return result

    def entity():
        configs = [json.loads(text) for topic, text in latest.items() if topic.endswith("/config")]
        return next((config for config in configs if config["name"] == f"{device} problem"), None)

    def report(heat):
        server.http.post("/api/readings", json=[{"device": device, "metric": "heat", "value": heat}])

    server.http.put("/api/settings/rule/warm", json={"name": "Warm", "above": 100}).raise_for_status()
    with Client(server.mqtt_port if embedded else mosquitto.port, ADMIN) as assistant:
        with linked(server, mosquitto.port):
            assistant.subscribe("#")
            report(0)
            config = hear(entity)
            assert config["unique_id"].startswith("vedette")
            problem = config["state_topic"].replace("/alerts", "/problem")
            assert hear(lambda: latest.get(problem)) == "OFF"
            assert latest[config["availability_topic"]] == "online"
            report(200)
            hear(lambda: latest[problem] == "ON")
            assert "200" in json.loads(latest[config["json_attributes_topic"]])["summaries"][0]
            latest.clear()
            assistant.publish("homeassistant/status", "online")
            assert hear(entity) == config
        if not embedded:
            hear(lambda: latest.get(config["availability_topic"]) == "offline")


@pytest.mark.parametrize("version", ["5", "3.1.1"])
def test_kills_in_a_stream_without_times_lose_and_double_nothing(tmp_path, version):
    def count():
        return sum(series["count"] for series in server.get("/api/series", device="killed"))

    with (
        Mosquitto(tmp_path, "allow_anonymous true", "max_queued_messages 0") as broker,
        Client(broker.port) as sensor,
        Server(tmp_path / "data") as server,
    ):
        entry = {"host": "127.0.0.1", "port": broker.port, "version": version}
        server.http.put("/api/settings/broker/mine", json=entry).raise_for_status()
        eventually(lambda: trouble(server) is None)
        for start in (0, 3000):
            for value in range(start, start + 3000):
                sent = sensor.paho.publish("sensors/killed/heat", str(value + 0.5), qos=1 + start // 3000)
            eventually(lambda start=start: count() > start)
            server.kill()
            sent.wait_for_publish(60)
            server.http.close()
            server.start()
        sensor.publish("sensors/killed/heat", "6000.5")
        eventually(lambda: server.readings("killed", "heat")["values"][-1] == 6000.5)
        assert server.readings("killed", "heat")["values"] == [value + 0.5 for value in range(6001)]
