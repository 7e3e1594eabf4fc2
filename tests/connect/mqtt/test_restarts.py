"""What the broker has acknowledged outlives a kill, and a backup."""

import time

import pytest

from tests.support.mqtt_steps import PUBCOMP, PUBREC, PUBREL, Stepper
from tests.support.servers import ADMIN, Server, run

pytestmark = pytest.mark.slow

LASTING = {"clean": False, "SessionExpiryInterval": 3600}


def test_retained_messages_and_sessions_outlive_a_kill(server, join):
    sender, bridge = join("sender", **LASTING), join(token=server.token("writer"), version=4)
    bridge.publish("zigbee2mqtt/bridge/state", b"online", 0, retain=True)
    bridge.publish("zigbee2mqtt/cleared/availability", b"online", retain=True)
    bridge.publish("zigbee2mqtt/cleared/availability", b"", retain=True)
    join("old", version=4, clean=False).subscribe("cmnd/kill/#")
    join("wiped", **LASTING).subscribe("cmnd/kill/#")
    join("wiped").leave()
    relay = join("relay", **LASTING)
    relay.subscribe("cmnd/kill/#", 2, SubscriptionIdentifier=9)
    for payload in (b"done", b"released", b"unconfirmed"):
        sender.publish("cmnd/kill/a", payload, 2)
    relay.hear()
    released, unconfirmed = relay.peek(), relay.peek()
    relay.receipt(PUBREC, released.packet_id)
    relay.expect(PUBREL)
    relay.break_off()
    sender.publish("cmnd/kill/a", b"stale", MessageExpiryInterval=1)
    sender.publish("cmnd/kill/b", b"queued", retain=True, ContentType="word")
    bridge.publish("zigbee2mqtt/cellar", b'{"heat":3}', retain=True)
    sender.offer("sensors/once/heat", b"5", 2, packet_id=77)
    sender.expect(PUBREC)
    join("back", will=("cmnd/kill/will", "gone", {"WillDelayInterval": 5}), **LASTING).break_off()
    bridge.publish("zigbee2mqtt/cleared/availability", b"online", retain=True)  # The will is stored too.
    bridge.publish("zigbee2mqtt/cleared/availability", b"", retain=True)
    join("back", **LASTING)
    expired_s = time.monotonic() + 5

    server.kill()
    server.start()
    time.sleep(max(0, expired_s - time.monotonic()) + 1.5)  # Wills are looked at each second.

    sender = join("sender", **LASTING)
    sender.publish("sensors/once/heat", b"5", 2, packet_id=77)
    assert server.readings("once", "heat")["values"] == [5]
    relay = join("relay", **LASTING)
    assert relay.expect(PUBREL) == released.packet_id.to_bytes(2)
    relay.receipt(PUBCOMP, released.packet_id)
    again, queued = relay.rest()
    assert again == unconfirmed._replace(again=True)
    assert (queued.payload, queued.properties) == (
        b"queued",
        {"ContentType": "word", "SubscriptionIdentifier": [9]},
    )
    old = join("old", version=4, clean=False)
    sender.publish("cmnd/kill/a", b"new")
    assert old.resumed
    assert [heard.payload for heard in old.rest()] == b"done released unconfirmed queued new".split()
    assert not join("wiped", **LASTING).resumed
    late = join()
    late.subscribe("zigbee2mqtt/#")
    assert [heard[:4] for heard in late.rest()] == [
        ("zigbee2mqtt/bridge/state", b"online", 0, True),
        ("zigbee2mqtt/cellar", b'{"heat":3}', 1, True),
    ]


def test_a_backup_has_the_retained_messages_and_the_sessions(server, join, tmp_path):
    join("saved", **LASTING).subscribe("cmnd/saved/a")
    join().publish("cmnd/saved/a", b"kept", retain=True)
    assert run("backup", tmp_path / "copy.tar", "--data", server.folder).returncode == 0
    assert run("restore", tmp_path / "copy.tar", "--data", tmp_path / "data").returncode == 0
    with Server(tmp_path / "data") as restored:
        client = Stepper(restored.mqtt_port, ADMIN, "saved", **LASTING)
        client.subscribe("cmnd/saved/a")
        assert [(heard.payload, heard.retain) for heard in client.rest()] == [
            (b"kept", False),
            (b"kept", True),
        ]
        client.leave()
