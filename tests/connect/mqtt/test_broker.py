"""The embedded broker, with real clients."""

import socket
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest
from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.properties import Properties
from paho.mqtt.subscribeoptions import SubscribeOptions

from tests.support.mqtt import Client, connect_packet, packet, program, publish_packet
from tests.support.servers import ADMIN, eventually

ACCEPTED = b"\x20\x02\0\0"


def values(server, device):
    return server.readings(device, "heat")["values"]


def answer_to(server, sent):
    """All that the broker says before it hangs up."""
    with socket.create_connection(("127.0.0.1", server.mqtt_port), timeout=20) as raw:
        raw.sendall(sent)
        return raw.makefile("rb").read()


@pytest.mark.parametrize("version", ["mqttv31", "mqttv311", "mqttv5"])
def test_mosquittos_clients_publish_and_subscribe(server, version):
    address, topic = (
        ["-h", "127.0.0.1", "-p", str(server.mqtt_port), "-V", version],
        f"sensors/{version}/heat",
    )
    for qos in "012":
        login = ["-u", "anyone", "-P", server.token("writer")]
        message = ["-t", topic, "-m", f"2{qos}", "-q", qos, "-r"]
        subprocess.run([program("mosquitto_pub"), *address, *login, *message], check=True, timeout=20)
    assert values(server, version) == [20, 21, 22]
    listen = [
        program("mosquitto_sub"),
        *address,
        "-u",
        server.token("viewer"),
        "-t",
        topic,
        "-C",
        "1",
        "-q",
        "2",
    ]
    assert subprocess.check_output(listen, timeout=20) == b"22\n"


@pytest.mark.parametrize("version", [4, 5])
def test_a_retained_message_is_flagged_only_when_replayed_and_can_be_cleared(server, version):
    topic = f"sensors/kept-{version}/heat"
    with Client(server.mqtt_port, ADMIN, version=version) as client:
        client.subscribe(topic)
        client.publish(topic, "1", retain=True)
        assert not client.next().retain
        client.subscribe(topic)
        assert client.next().retain
        client.unsubscribe(topic)
        client.publish(topic, "", retain=True)
        client.subscribe(topic)
        client.publish(topic, "2")
        assert client.next().payload == b"2"
    assert values(server, f"kept-{version}") == [1, 2]


@pytest.mark.parametrize("version", [4, 5])
def test_a_will_is_sent_and_stored_only_when_the_connection_breaks(server, version):
    def leaving(heat):
        return Client(server.mqtt_port, ADMIN, version=version, will=(f"sensors/will-{version}/heat", heat))

    with Client(server.mqtt_port, ADMIN) as watcher:
        watcher.subscribe(f"sensors/will-{version}/#")
        leaving("1").close()
        leaving("2").break_off()
        assert watcher.next().payload == b"2"
        watcher.publish("cmnd/after/will", "", qos=1)  # Its receipt means that all before it is stored.
    assert values(server, f"will-{version}") == [2]


def test_a_client_that_falls_silent_is_dropped_and_its_will_sent(server):
    with Client(server.mqtt_port, ADMIN) as watcher:
        watcher.subscribe("tele/mute/LWT")
        mute = connect_packet(ADMIN, keep_alive_s=1, will=("tele/mute/LWT", "Offline"))
        assert answer_to(server, mute) == ACCEPTED
        assert watcher.next().payload == b"Offline"


def test_a_client_that_comes_back_replaces_itself_without_its_will(server):
    with (
        Client(server.mqtt_port, ADMIN, name="twice", will=("tele/twice/LWT", "Offline")) as old,
        Client(server.mqtt_port, ADMIN, name="twice") as new,
    ):
        eventually(lambda: old.closed)
        new.subscribe("tele/twice/#")
        new.publish("tele/twice/end", "")
        assert new.until("tele/twice/end") == []


def test_a_persistent_session_gets_what_it_missed_or_never_confirmed(server):
    def returning(prepare=None):
        return Client(server.mqtt_port, ADMIN, name="sleeper", clean=False, prepare=prepare)

    with Client(server.mqtt_port, ADMIN) as sender:
        with returning(lambda paho: paho.manual_ack_set(True)) as sleeper:
            sleeper.subscribe("cmnd/sleeper/#")
            sender.publish("cmnd/sleeper/n", "0")
            sleeper.next()
        for n in range(1, 150):
            sender.publish("cmnd/sleeper/n", str(n))
    with returning() as sleeper:
        assert sleeper.resumed
        assert [int(sleeper.next().payload) for _ in range(150)] == list(range(150))


def test_version_5_subscription_options_are_kept(server):
    labelled, extra = Properties(PacketTypes.SUBSCRIBE), Properties(PacketTypes.PUBLISH)
    labelled.SubscriptionIdentifier, extra.UserProperty = 300, ("from", "x" * 200)
    with (
        Client(server.mqtt_port, ADMIN, version=5) as client,
        Client(server.mqtt_port, ADMIN, version=5) as other,
    ):
        other.publish("sensors/five/heat", "1", retain=True)
        options = SubscribeOptions(1, noLocal=True, retainAsPublished=True, retainHandling=2)
        client.subscribe("sensors/five/+", options=options, properties=labelled)
        client.publish("sensors/five/heat", "2")
        other.paho.publish("sensors/five/heat", "3", 1, retain=True, properties=extra)
        heard = client.next()
    assert (heard.payload, heard.retain, heard.properties.SubscriptionIdentifier) == (b"3", True, [300])


def test_a_qos_2_message_that_is_sent_again_counts_once(server):
    message = publish_packet("sensors/once/heat", b"5", 7, qos=2)
    with socket.create_connection(("127.0.0.1", server.mqtt_port), timeout=20) as raw:
        raw.sendall(connect_packet(ADMIN) + message + message)
        replies = raw.makefile("rb")
        assert replies.read(12) == ACCEPTED + 2 * b"\x50\x02\0\x07"
        raw.sendall(packet(0x62, b"\0\x07"))
        assert replies.read(4) == b"\x70\x02\0\x07"
    assert values(server, "once") == [5]


def test_a_burst_at_qos_0_is_stored_whole_though_the_client_leaves_at_once(server):
    burst = b"".join(publish_packet("sensors/burst/heat", b"%d" % (n % 50), 0, qos=0) for n in range(12_000))
    assert answer_to(server, connect_packet(ADMIN) + burst + packet(0xE0)) == ACCEPTED
    assert values(server, "burst") == [n % 50 for n in range(12_000)]


@pytest.mark.parametrize(
    ("sent", "answer", "logged"),
    [
        (connect_packet("a-wrong-token"), b"\x20\x02\0\x05", "no known token"),
        (packet(0x10, "MQTT", b"\x05\x02\0\0\0", ""), b"\x20\x03\0\x87\0", "no known token"),
        (connect_packet(ADMIN, level=6), b"\x20\x02\0\x01", "Set it to use 3.1.1 or 5"),
        (b"\x16\x03\x01", b"", "TLS or WebSocket"),
        (b"\x10\xff\xff\x7f", b"", "the limit is 131,072"),
        (connect_packet(ADMIN) + b"\x30\xff\xff\xff\x7f", ACCEPTED, "the limit is 4,194,304"),
        (connect_packet(ADMIN) + packet(0x30, b"\0\x09short"), ACCEPTED, "malformed"),
        (connect_packet(ADMIN) * 2, ACCEPTED, "out of place"),
    ],
)
def test_a_clients_mistake_is_answered_at_once_and_explained_in_the_log(server, sent, answer, logged):
    assert answer_to(server, sent) == answer
    assert logged in server.log
    assert "a-wrong-token" not in server.log
    assert ADMIN not in server.log


def test_thingsboards_own_client_connects_unchanged(server):
    library = Path(__file__).parents[3] / "build" / "thingsboard"
    if not library.is_dir():
        pytest.skip("ThingsBoard's client is not installed: make build/thingsboard")
    script = f"""
import time
from tb_device_mqtt import TBDeviceMqttClient
client = TBDeviceMqttClient("127.0.0.1", {server.mqtt_port}, "{server.token("device", "board")}")
client.connect()
while not client.is_connected():
    time.sleep(0.02)
assert client.send_telemetry({{"heat": 4.5}}).get() == 0
client.disconnect()
"""
    subprocess.run([sys.executable, "-c", script], cwd=library, check=True, timeout=30)
    assert eventually(lambda: server.get("/api/series", device="board"))[0]["last_value"] == 4.5


@pytest.mark.parametrize(("qos", "receipt"), [(1, 0x40), (2, 0x50)])
def test_acknowledgements_wait_for_the_disk_and_keep_their_order(server, qos, receipt):
    topics = [f"sensors/held-{qos}/heat", "$refused", f"sensors/held-{qos}/heat"]
    with socket.create_connection(("127.0.0.1", server.mqtt_port), timeout=20) as raw:
        replies = raw.makefile("rb")
        raw.sendall(connect_packet(ADMIN))
        replies.read(4)
        with closing(sqlite3.connect(server.folder / "catalog.db", timeout=20)) as journal:
            journal.execute("BEGIN IMMEDIATE")
            raw.sendall(
                b"".join(publish_packet(topic, b"%d" % n, n, qos) for n, topic in enumerate(topics, 1))
            )
            for _ in range(50):
                raw.sendall(packet(0xC0))
                assert replies.read(2) == packet(0xD0)
        assert replies.read(12) == b"".join(packet(receipt, n.to_bytes(2)) for n in (1, 2, 3))
        if qos == 2:
            server.kill()
            server.start()
    assert server.readings(f"held-{qos}", "heat")["values"] == [1, 3]
