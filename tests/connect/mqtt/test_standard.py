"""What the standards of MQTT 3.1.1 and 5 ask of a broker, step by step."""

import time

import pytest

from tests.support.mqtt_steps import PUBACK, PUBCOMP, PUBREC, PUBREL

LASTING = {"clean": False, "SessionExpiryInterval": 600}
DESCRIBED = {
    "PayloadFormatIndicator": 1,
    "ContentType": "text/plain",
    "ResponseTopic": "answers/here",
    "CorrelationData": b"\0\xff",
    "UserProperty": [("b", "1"), ("a", "2"), ("b", "3")],
}


def payloads(client):
    return [heard.payload for heard in client.rest()]


@pytest.mark.parametrize("version", [4, 5])
def test_a_message_comes_at_the_lower_of_its_own_and_its_subscriptions_qos(join, version):
    client, topic = join(version=version), f"cmnd/qos-{version}/a"
    for asked in range(3):
        assert client.subscribe(topic, asked) == asked
        for qos in range(3):
            client.publish(topic, b"x", qos)
        assert [heard.qos for heard in client.rest()] == [min(asked, qos) for qos in range(3)]


def test_overlapping_subscriptions_bring_one_message_with_the_best_qos_and_all_identifiers(join):
    client = join()
    client.subscribe("cmnd/overlap/#", 2, SubscriptionIdentifier=456_789)
    client.subscribe("cmnd/overlap/+", 1, SubscriptionIdentifier=2)
    client.publish("cmnd/overlap/a", b"x", 2)
    heard = client.hear()
    assert (heard.qos, sorted(heard.properties["SubscriptionIdentifier"])) == (2, [2, 456_789])
    client.unsubscribe("cmnd/overlap/#")
    assert [client.unsubscribe("cmnd/overlap/+") for _ in range(2)] == [b"\0", b"\x11"]
    assert client.rest() == []


def test_properties_are_passed_on_live_retained_and_in_a_will(join):
    listener, old = join(), join(version=4)
    listener.subscribe("cmnd/described/#")
    old.subscribe("cmnd/described/#")
    sender = join(will=("cmnd/described/will", "gone", DESCRIBED))
    sender.publish("cmnd/described/a", b"x", retain=True, **DESCRIBED)
    listener.subscribe("cmnd/described/#")
    sender.break_off()
    assert [listener.hear().properties for _ in range(3)] == [DESCRIBED] * 3
    assert payloads(old) == [b"x", b"gone"]


@pytest.mark.parametrize(("handling", "replays"), [(0, [1, 1]), (1, [1, 0]), (2, [0, 0])])
def test_a_subscription_chooses_when_it_gets_retained_messages(join, handling, replays):
    client = join()
    client.publish("cmnd/handling/a", b"x", retain=True)
    for expected in replays:
        client.subscribe("cmnd/handling/+", handling << 4)
        assert len(client.rest()) == expected


def test_subscribing_again_replaces_the_options(join):
    client = join()
    client.subscribe("cmnd/again/a", 0b0101, SubscriptionIdentifier=1)
    client.publish("cmnd/again/a", b"not echoed")
    client.subscribe("cmnd/again/a", 0b1010)
    client.publish("cmnd/again/a", b"echoed", 2, retain=True)
    assert [heard[1:5] for heard in client.rest()] == [(b"echoed", 2, True, {})]


def test_an_expired_message_is_not_delivered_whether_queued_unconfirmed_or_retained(join):
    relay, sender = join("stale", **LASTING), join()
    relay.subscribe("cmnd/stale/#", 2)
    sender.publish("cmnd/stale/a", b"unconfirmed", MessageExpiryInterval=2)
    relay.peek()
    relay.break_off()
    sender.publish("cmnd/stale/a", b"queued", 2, retain=True, MessageExpiryInterval=2)
    sender.publish("cmnd/stale/b", b"in time", MessageExpiryInterval=100)
    time.sleep(2.1)
    relay = join("stale", **LASTING)
    relay.subscribe("cmnd/stale/#", 2)
    [heard] = relay.rest()
    assert heard.payload == b"in time"
    assert 50 < heard.properties["MessageExpiryInterval"] <= 98


def test_a_message_that_may_not_wait_reaches_those_who_are_listening(join):
    client = join()
    client.subscribe("cmnd/now/a")
    client.publish("cmnd/now/a", b"x", MessageExpiryInterval=0)
    assert payloads(client) == [b"x"]


@pytest.mark.parametrize("version", [4, 5])
def test_an_unfinished_delivery_goes_on_where_it_stopped(join, version):
    name, topic = f"unfinished-{version}", f"cmnd/unfinished-{version}/a"
    client, sender = join(name, version=version, **LASTING), join()
    client.subscribe(topic, 2)
    for qos in (2, 1, 2):
        sender.publish(topic, b"x", qos)
    received, *others = (client.peek() for _ in range(3))
    client.receipt(PUBREC, received.packet_id)
    client.break_off()
    client = join(name, version=version, **LASTING)
    assert client.expect(PUBREL) == received.packet_id.to_bytes(2)
    client.receipt(PUBCOMP, received.packet_id)
    assert client.rest() == [heard._replace(again=True) for heard in others]


def test_a_session_lasts_as_long_as_its_client_said_last(join):
    join("ending", SessionExpiryInterval=1).leave(SessionExpiryInterval=600)
    join("ended", SessionExpiryInterval=1).leave()
    time.sleep(1.1)
    assert not join("ended", **LASTING).resumed
    client = join("ending", **LASTING)
    assert client.resumed
    client.leave(SessionExpiryInterval=0)
    assert not join("ending", **LASTING).resumed
    assert join(SessionExpiryInterval=0xFFFFFFFF).told["SessionExpiryInterval"] == 24 * 3600


def test_a_will_waits_for_its_delay_or_the_sessions_end_and_is_dropped_if_the_client_returns(join):
    def leaving(name, delay_s, lifetime_s):
        will = "cmnd/delayed/a", name, {"WillDelayInterval": delay_s}
        join(name, will=will, SessionExpiryInterval=lifetime_s).break_off()

    watcher, started = join(), time.monotonic()
    watcher.subscribe("cmnd/delayed/a")
    leaving("returns", 2, 600)
    join("returns", **LASTING)
    leaving("no session", 600, 0)
    assert watcher.hear().payload == b"no session"
    leaving("delayed", 2, 600)
    leaving("short session", 600, 2)
    first = watcher.hear()
    assert time.monotonic() - started >= 2
    assert {first.payload, watcher.hear().payload} == {b"delayed", b"short session"}
    join(will=("cmnd/delayed/a", "asked for", {})).leave(reason=4)
    assert payloads(watcher) == [b"asked for"]


def test_a_client_without_an_id_gets_one_unless_it_could_not_be_told(join):
    client = join(**LASTING)
    client.leave()
    assert join(client.told["AssignedClientIdentifier"], **LASTING).resumed
    assert [join(version=4, clean=clean).code for clean in (True, False)] == [0, 2]


def test_aliases_work_both_ways_and_end_with_the_connection(join):
    listener, sender = join(TopicAliasMaximum=1), join("aliased", **LASTING)
    listener.subscribe("cmnd/alias/#")
    for topic in ("cmnd/alias/a", "", "cmnd/alias/b", ""):
        sender.publish(topic, b"x", TopicAlias=7)
    assert [(heard.topic, heard.properties) for heard in listener.rest()] == [
        ("cmnd/alias/a", {"TopicAlias": 1}),
        ("", {"TopicAlias": 1}),
        *[("cmnd/alias/b", {})] * 2,
    ]
    returned = join("aliased", **LASTING)
    assert sender.last_word() == 0x8E
    returned.offer("", b"x", TopicAlias=7)
    assert returned.last_word() == 0x82


def test_a_shared_subscription_takes_turns_among_those_who_are_connected_and_have_equal_rights(server, join):
    sender, away = join(), join("away", **LASTING)
    sender.publish("cmnd/turns/a", b"old", retain=True)
    members = [join(), join(version=4), join(token=server.token("viewer"))]
    for member in (away, *members):
        member.subscribe("$share/team/cmnd/turns/+")
    away.leave()
    for n in range(4):
        sender.publish("cmnd/turns/a", b"%d" % n)
    assert [payloads(member) for member in members[:2]] == [[b"0", b"2"], [b"1", b"3"]]
    assert [members[2].hear().payload for _ in range(4)] == [b"0", b"1", b"2", b"3"]


def test_a_shared_subscription_gives_no_further_rights(server, join):
    device, sender = join("mine", server.token("device", "mine")), join()
    assert [device.subscribe(f"$share/{rest}") for rest in ("a/#", "a/cmnd/other/x", "a", "+/b")] == [
        *[0x87] * 2,
        *[0x8F] * 2,
    ]
    device.subscribe("$share/a/cmnd/+/x")
    for name in ("other", "mine"):
        sender.publish(f"cmnd/{name}/x", name.encode())
    assert payloads(device) == [b"mine"]


def test_a_client_gets_no_more_at_once_and_nothing_larger_than_it_takes(join):
    client, sender = join(ReceiveMaximum=2, MaximumPacketSize=64), join()
    client.subscribe("cmnd/window/a")
    for payload in (b"1", b"x" * 64, b"2", b"3"):
        sender.publish("cmnd/window/a", payload)
    first, second = client.peek(), client.peek()
    assert not client.has_unread
    client.receipt(PUBACK, first.packet_id)
    assert [second.payload, client.peek().payload] == [b"2", b"3"]


def test_a_client_that_leaves_more_unfinished_than_it_was_told_is_dropped(join):
    client = join()
    for _ in range((most := client.told["ReceiveMaximum"]) + 1):
        client.offer("cmnd/flood/a", b"", 2)
    for _ in range(most):
        client.receipt(PUBREL, int.from_bytes(client.expect(PUBREC)))
    assert client.last_word() == 0x93


@pytest.mark.parametrize(
    ("mistake", "reason"),
    [
        (lambda client: client.offer("a", b"", TopicAlias=65), 0x94),
        (lambda client: client.send(0x30, b"\0\1a\3\x23\0\0"), 0x94),
        (lambda client: client.offer("a/+", b""), 0x90),
        (lambda client: client.offer("a", b"", ContentType="x" * 5000), 0x95),
        (lambda client: client.offer("a", bytes(16 << 20)), 0x95),
        (lambda client: client.send(0x82, b"\0\1\0\0\x0a$share/a/b\5"), 0x82),
        (lambda client: client.send(0xE0, b"\0\5\x11\0\0\0\1"), 0x82),
    ],
)
def test_a_mistake_is_named_and_sets_off_the_will(join, mistake, reason):
    watcher, client = join(), join(will=("cmnd/mistaken/a", "gone", {}))
    watcher.subscribe("cmnd/mistaken/a")
    mistake(client)
    assert client.last_word() == reason
    assert watcher.hear().payload == b"gone"


def test_a_silent_client_and_one_with_another_way_to_log_in_are_told_why(join):
    assert join(keep_alive_s=1).last_word() == 0x8D
    assert join(AuthenticationMethod="SCRAM-SHA-1").code == 0x8C


@pytest.mark.parametrize("role", ["device", "writer"])
def test_esphomes_search_for_devices_is_answered_and_is_no_reject(server, join, role):
    name = f"esp-{role}"
    node, dashboard = join(name, server.token(role, name if role == "device" else None)), join()
    assert [node.subscribe(topic, 0) for topic in ("esphome/discover", f"esphome/ping/{name}")] == [0, 0]
    dashboard.subscribe(f"esphome/discover/{name}")
    dashboard.publish("esphome/discover", b"")
    assert node.hear().topic == "esphome/discover"
    node.publish(f"esphome/discover/{name}", b'{"ip":"192.0.2.1","port":6053}', retain=True)
    assert dashboard.hear().topic == f"esphome/discover/{name}"
    assert "esphome" not in str(server.get("/api/rejects"))
