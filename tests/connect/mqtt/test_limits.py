"""The broker's bounds, in memory and on disk."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pytest
import sqlalchemy as sa

from tests.support.sites import open_site
from vedette.connect.mqtt import keeper, retention, sessions
from vedette.connect.mqtt.access import MqttCaller, Owner, Reserved
from vedette.connect.mqtt.keeper import Keeper, Part
from vedette.connect.mqtt.publications import Publication
from vedette.connect.mqtt.restoring import restore
from vedette.connect.mqtt.retention import Retention
from vedette.connect.mqtt.router import Router
from vedette.connect.mqtt.sessions import Errand, Session, Subscription
from vedette.core.access import Grant, Role
from vedette.store import broker_log, journal, schema
from vedette.store.folder import Folder

PLAIN = Subscription(1, [], no_echo=False, keeps_retain_flag=False)
CALLER = MqttCaller("token", Grant(Role.ADMIN))


class Parts:
    """A broker without its sockets, and one lasting session."""

    def __init__(self, site):
        self.site, self.notes = site, []
        self.keeper = Keeper(site.messages, site.store.database)
        self.retention = Retention(self.keeper)
        self.router = Router(self.retention, self._note, print)
        self.session = Session(CALLER, "client", self._note, self.keeper)

    def _note(self, client, topic, reason):
        self.notes.append(reason)

    def publish(self, topic, payload=b"1", retain=False, qos=1, **options):
        self.router.route(Publication(topic, payload, qos, retain, CALLER), self.session, **options)

    def queued(self):
        return [one.publication.topic for one in iter(lambda: self.session.next_due(100), None)]

    def rows(self):
        with self.site.store.database.read() as connection:
            return list(connection.scalars(sa.select(schema.broker_log.c.body)))

    async def restarted(self):
        new = Parts(self.site)
        new.sessions = await restore(new.keeper, new.retention, new.router, new._note, 0)
        return new

    def retained(self):
        return {one.topic: one.payload for one in self.retention.matching("#")}


@pytest.fixture
def parts(tmp_path):
    with open_site(Folder(tmp_path / "data")) as site:
        yield Parts(site)


def on_a_loop(work):
    with ThreadPoolExecutor(1) as thread:
        return thread.submit(asyncio.run, work()).result()


def test_a_full_queue_drops_its_oldest_and_says_so(parts, monkeypatch):
    monkeypatch.setattr(sessions, "MAX_QUEUED", 2)
    parts.router.subscribe(parts.session, "#", PLAIN)
    for topic in "abc":
        parts.publish(topic)
    assert parts.queued() == ["b", "c"]
    assert parts.notes == ["its queue is full, so it misses a message"]


def test_past_the_limit_no_new_topic_is_retained(parts, monkeypatch):
    monkeypatch.setattr(retention, "MAX_RETAINED", 2)
    for topic in "abca":
        parts.publish(topic, retain=True)
    assert parts.retained().keys() == {"a", "b"}
    assert parts.notes == ["there is no room to retain the message"]


def test_past_the_room_on_disk_a_message_is_still_delivered_and_that_is_said(parts, monkeypatch):
    monkeypatch.setitem(keeper.ROOM_BYTES, Part.DELIVERY, 1500)
    parts.router.subscribe(parts.session, "#", PLAIN)
    for topic in "ab":
        parts.publish(topic, b"x" * 1000)
    assert parts.queued() == ["a", "b"]
    assert parts.notes == ["there is no room to store it, so it won't outlive a restart"]


def test_only_a_message_at_qos_2_waits_for_the_disk_and_a_command_overtakes_it(parts):
    async def work():
        parts.router.subscribe(parts.session, "#", PLAIN._replace(qos=2))
        parts.publish("early", stored=(stored := asyncio.Future()))
        parts.publish("waiting", qos=2, stored=stored)
        parts.router.route(Publication("command", b"", 1, False), errand=Errand(60))
        assert parts.queued() == ["early", "command"]
        stored.set_result(None)
        assert parts.queued() == ["waiting"]

    on_a_loop(work)


def test_frequent_retained_messages_share_few_commits_and_repeats_need_none(parts):
    async def work():
        for second in range(600):
            parts.publish("busy", b"%d" % second, retain=True)
            parts.keeper.each_second()
            await parts.site.messages.flush()
        await parts.keeper.commit()
        assert 600 / keeper.SAVE_EVERY_S <= len(rows := parts.rows()) <= 52
        parts.publish("busy", b"599", retain=True)
        await parts.keeper.commit()
        assert parts.rows() == rows
        assert (await parts.restarted()).retained() == {"busy": b"599"}

    on_a_loop(work)


def test_the_log_is_folded_once_most_of_it_is_outdated(parts):
    async def work():
        for topic, payload in [("kept", b"1"), ("cleared", b"1"), ("cleared", b"")]:
            parts.publish(topic, payload, retain=True)
            await parts.keeper.commit()
        for n in range(30):
            parts.publish("large", b"%02d" % n * 100_000, retain=True)
            await parts.keeper.commit()
            await parts.keeper.tidy()
            assert 1 <= len(parts.rows()) <= 11
        assert (await parts.restarted()).retained() == {"kept": b"1", "large": b"29" * 100_000}

    on_a_loop(work)


def test_changes_ride_with_readings_and_keep_their_order_through_trimming_and_folding(parts):
    async def change(payload, with_a_reading):
        if with_a_reading:
            parts.site.messages.take_values("probe", {"heat": 1})
        parts.publish("latest", payload, retain=True)
        parts.publish(payload.decode(), retain=True)
        await parts.keeper.commit()
        assert (await parts.restarted()).retained()["latest"] == payload

    async def work():
        store = parts.site.store
        for payload, with_a_reading in [(b"a", True), (b"b", False), (b"c", True), (b"d", True)]:
            await change(payload, with_a_reading)
        assert len(parts.rows()) == 1
        with store.database.write() as connection:
            journal.save_position(connection, "reader", store.journal.position)
        store.journal.trim("reader")
        assert len(parts.rows()) == 3
        await change(b"e", False)
        broker_log.fold(store.database)
        assert len(parts.rows()) == 1
        await change(b"f", True)
        assert (await parts.restarted()).retained().keys() == {"latest", *"abcdef"}

    on_a_loop(work)


def test_a_damaged_row_costs_only_its_own_changes(parts):
    async def work():
        for topic in "abc":
            parts.publish(topic, retain=True)
            await parts.keeper.commit()
        with parts.site.store.database.write() as connection:
            connection.exec_driver_sql("UPDATE broker_log SET body = substr(body, 1, 20) WHERE position = 2")
        assert (await parts.restarted()).retained().keys() == {"a", "c"}

    on_a_loop(work)


def test_a_relays_state_from_before_a_restart_is_not_taken_for_its_word(parts):
    async def work():
        parts.publish("relay/state", b"ON", retain=True)
        await parts.keeper.commit()
        new, heard = await parts.restarted(), []
        new.router.taps = {"relay/state": [lambda *said: heard.append(said)]}
        new.router.recall()
        assert heard == []
        new.publish("relay/state", b"ON", retain=True)
        new.router.recall()
        assert heard == [(b"ON", False), (b"ON", True)]

    on_a_loop(work)


def test_a_writers_queued_command_is_dropped_once_the_actuator_is_armed(parts):
    async def work():
        parts.session.save()
        parts.router.subscribe(parts.session, "cmnd/#", PLAIN)
        writer = MqttCaller("other", Grant(Role.WRITER))
        parts.router.route(Publication("cmnd/heater/POWER", b"ON", 1, False, writer))
        parts.publish("cmnd/heater/Dimmer")
        await parts.keeper.commit()
        new = await parts.restarted()
        [new.session] = new.sessions.values()
        new.router.reserved = Reserved({"cmnd/heater/POWER": Owner("", print)})
        new.session.rewind(partial(new.router.is_harmless, new.session))
        assert new.queued() == ["cmnd/heater/Dimmer"]

    on_a_loop(work)
