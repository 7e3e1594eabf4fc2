"""Passes messages on to the sessions that asked for them and may read them."""

import asyncio
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from paho.mqtt.matcher import MQTTMatcher

from vedette.connect.mqtt.access import HOME_ASSISTANT_STATUS, MqttCaller, Reserved, is_order, is_shared
from vedette.connect.mqtt.fields import Reason
from vedette.connect.mqtt.publications import Publication
from vedette.connect.mqtt.retention import Retention
from vedette.connect.mqtt.sessions import Delivery, Errand, Note, Session, Subscription, Tap
from vedette.core.access import Role
from vedette.core.errors import InputError

MAX_SUBSCRIPTIONS = 10_000
MAX_DEVICE_SUBSCRIPTIONS = 500
MAX_LEVELS = 32
MAX_TOPIC_LENGTH = 1024

TOPIC_RULE = (
    f"a topic has no + or #, no leading $, at most {MAX_LEVELS} levels and {MAX_TOPIC_LENGTH} letters"
)

_TOPIC = re.compile(r"[^$+#\0][^+#\0]*")
_PATTERN = re.compile(r"(?!\$share/)((\+|[^+#/\0]*)/)*(\+|#|[^+#/\0]*)")
_SHARE = re.compile(r"\$share/([^+#/]{1,256})/(.+)", re.DOTALL)


def is_topic(topic: str) -> bool:
    return _within_limits(topic) and bool(_TOPIC.fullmatch(topic))


def check_topic(topic: str) -> None:
    if not is_topic(topic):
        raise InputError(f'"{topic}" can\'t be published to: {TOPIC_RULE}.')


def is_pattern(pattern: str) -> bool:
    return _within_limits(pattern) and bool(_PATTERN.fullmatch(pattern))


def _within_limits(topic: str) -> bool:
    return 0 < len(topic) <= MAX_TOPIC_LENGTH and topic.count("/") < MAX_LEVELS


def is_share(pattern: str) -> bool:
    """Return whether a subscription is a shared one, such as `$share/NAME/sensors/#`."""
    return bool(_SHARE.fullmatch(pattern))


class _Share(NamedTuple):
    """Those who take turns. They have equal rights, so no lesser token can draw their messages off."""

    name: str
    role: Role
    device: str | None


_Subscribers = dict[_Share | None, dict[Session, Subscription]]
"""Those of one pattern. Under None are all who don't share their subscription."""


def _parts(pattern: str, caller: MqttCaller) -> tuple[_Share | None, str]:
    if found := _SHARE.fullmatch(pattern):
        return _Share(found[1], caller.grant.role, caller.grant.device), found[2]
    return None, pattern


class Neighbours:
    """The site's other brokers, which only a cluster has."""

    def pass_on(self, publication: Publication) -> None:
        """Have their subscribers get a client's message too."""

    def connected(self, key: tuple[str, str]) -> None:
        """Have them end the session with that token and client id."""

    def listeners(self, command: str) -> list[MqttCaller]:
        return []


ALONE = Neighbours()


class Router:
    def __init__(
        self,
        retention: Retention,
        note: Note,
        on_status: Callable[[bytes], None],
        neighbours: Neighbours = ALONE,
    ) -> None:
        """`on_status` is told what Home Assistant says of itself."""
        self._retention = retention
        self._note = note
        self._on_status = on_status
        self._neighbours = neighbours
        self._subscribers = MQTTMatcher()
        self._by_pattern: dict[str, _Subscribers] = {}
        self.taps: Mapping[str, Sequence[Tap]] = {}
        """The taps on each topic."""
        self.reserved = Reserved()

    def subscribe(self, session: Session, pattern: str, subscription: Subscription) -> int:
        """Return the QoS that is granted, or else a Reason."""
        share, topics = _parts(pattern, session.caller)
        limit = MAX_DEVICE_SUBSCRIPTIONS if session.caller.grant.device else MAX_SUBSCRIPTIONS
        if not is_pattern(topics):
            reason, why = Reason.BAD_FILTER, "the subscription is malformed"
        elif not session.caller.may_subscribe(topics):
            reason, why = Reason.NOT_AUTHORIZED, "the subscription is not allowed for this token"
        elif pattern not in session.subscriptions and len(session.subscriptions) >= limit:
            reason, why = Reason.OVER_QUOTA, f"the subscription is one too many, as the limit is {limit:,}"
        else:
            subscribers = self._subscribers[topics] = self._by_pattern.setdefault(topics, {})
            subscribers.setdefault(share, {})[session] = subscription
            session.subscribe(pattern, subscription)
            return subscription.qos
        self._note(session.client_id, pattern, why)
        return reason

    def unsubscribe(self, session: Session, pattern: str) -> Reason:
        if pattern not in session.subscriptions:
            return Reason.NO_SUCH_SUBSCRIPTION
        session.unsubscribe(pattern)
        share, topics = _parts(pattern, session.caller)
        subscribers = self._by_pattern[topics]
        del subscribers[share][session]
        if not subscribers[share]:
            del subscribers[share]
        if not subscribers:
            del self._by_pattern[topics], self._subscribers[topics]
        return Reason.SUCCESS

    def replay(self, session: Session, pattern: str) -> None:
        """Send the retained messages that a new subscription asks for."""
        subscription = session.subscriptions[pattern]
        for kept in self._retention.matching(pattern):
            if self._may_reach(session, kept):
                session.queue(
                    Delivery(kept._replace(qos=min(kept.qos, subscription.qos)), subscription.labels)
                )

    def listeners(self, command: str) -> list[MqttCaller]:
        """Return those who are connected now, and may be the actuator with this command topic."""
        return self.listeners_here(command) + self._neighbours.listeners(command)

    def listeners_here(self, command: str) -> list[MqttCaller]:
        return [session.caller for session in self._devices_at(command) if session.left_s is None]

    def _devices_at(self, command: str) -> list[Session]:
        """Return the sessions that may be the actuator's.

        One that may not write, that takes every topic, or that lacks the owner's token, is an onlooker.
        """
        owner = self.reserved.commands.get(command)
        return [
            session
            for subscribers in self._subscribers.iter_match(command)
            if subscribers is not self._by_pattern.get("#")
            for members in subscribers.values()
            for session in members
            if (owner is None or owner.token in ("", session.caller.token))
            and session.caller.grant.allows("write")
            and session.caller.may_read(command)
        ]

    def recall(self, among: Iterable[str] | None = None) -> None:
        for topic in self.taps if among is None else self.taps.keys() & among:
            if kept := self._retention.since_start(topic):
                self._tap(kept, retained=True)

    def _tap(self, publication: Publication, retained: bool) -> None:
        topic, caller = publication.topic, publication.sender
        if caller is None or self.reserved.believes(caller, topic, self.listeners):
            for tap in self.taps[topic]:
                tap(publication.payload, retained)

    def _may_reach(self, session: Session, publication: Publication) -> bool:
        return session.caller.may_read(publication.topic) and self.is_harmless(session, publication)

    def is_harmless(self, session: Session, publication: Publication) -> bool:
        """Return whether a message leaves the armed actuators alone.

        An armed actuator's device gets no command from a writer, since it may be in a group or have an alias.
        """
        topic, caller = publication.topic, publication.sender
        if not (self.reserved.commands and caller and caller.grant.role == Role.WRITER):
            return True
        if not (topic in self.reserved.commands or is_order(topic, publication.payload)):
            return True
        if not any(session in self._devices_at(command) for command in self.reserved.commands):
            return True
        self._note(session.client_id, topic, "it runs an armed actuator, so it gets no command from a writer")
        return False

    def refusal(self, publication: Publication, sender: Session) -> Reason | None:
        """Return why a client's message is turned away, which is also noted, or None if it is not."""
        topic = publication.topic
        if not is_topic(topic):
            self._note(sender.client_id, topic, TOPIC_RULE)
            return Reason.BAD_TOPIC
        if objection := sender.caller.objection(topic, publication.payload, self.reserved):
            self._note(sender.client_id, topic, objection)
            return Reason.NOT_AUTHORIZED
        return None

    def route(
        self,
        publication: Publication,
        sender: Session | None = None,
        stored: asyncio.Future[None] | None = None,
        errand: Errand | None = None,
        is_relayed: bool = False,
    ) -> None:
        """Retain and queue a message. Those who must get it exactly once wait until `stored` is done.

        One that `is_relayed` has been judged and tapped by the neighbour that its sender is connected to.
        """
        topic, caller = publication.topic, publication.sender
        if sender:
            if not sender.caller.may_pass_on(topic):
                return
            self._neighbours.pass_on(publication)
        if topic == HOME_ASSISTANT_STATUS:
            self._on_status(publication.payload)
        if topic in self.taps and not is_relayed:
            self._tap(publication, retained=False)
        is_kept = publication.retain and not is_shared(topic)
        if is_kept and not self._retention.put(publication, not is_relayed) and sender:
            self._note(sender.client_id, topic, "there is no room to retain the message")
        takers = [*self._takers(publication, sender, lambda session: self._may_reach(session, publication))]
        if topic.startswith("v1/devices/") and not (caller and caller.grant.device):
            # ThingsBoard's devices all listen as "me", so one of them is addressed by its name instead.
            device, _, rest = topic.removeprefix("v1/devices/").partition("/")
            as_shared = publication._replace(topic=f"v1/devices/me/{rest}")
            takers += self._takers(as_shared, sender, lambda session: session.caller.grant.device == device)
        for session, copy, labels in takers:
            session.queue(Delivery(copy, labels, errand, stored if copy.qos == 2 else None))

    def _takers(
        self, publication: Publication, sender: Session | None, may_read: Callable[[Session], bool]
    ) -> Iterator[tuple[Session, Publication, list[int]]]:
        """Yield each session that gets a copy of a message, that copy, and its subscription identifiers."""
        for session, subscriptions in self._asking(publication.topic, sender, may_read):
            qos = min(publication.qos, max(each.qos for each in subscriptions))
            if qos or session.left_s is None:
                retain = publication.retain and any(each.keeps_retain_flag for each in subscriptions)
                labels = [label for each in subscriptions for label in each.labels]
                yield session, publication._replace(qos=qos, retain=retain), labels

    def _asking(
        self, topic: str, sender: Session | None, may_read: Callable[[Session], bool]
    ) -> Iterator[tuple[Session, list[Subscription]]]:
        """Yield a session once for all its own subscriptions, and once for each share whose turn it has."""
        own: dict[Session, list[Subscription]] = {}
        for subscribers in self._subscribers.iter_match(topic):
            for share, members in subscribers.items():
                if share is None:
                    for session, subscription in members.items():
                        if not (subscription.no_echo and session is sender):
                            own.setdefault(session, []).append(subscription)
                elif able := list(filter(may_read, members)):
                    chosen = next((session for session in able if session.left_s is None), able[0])
                    members[chosen] = members.pop(chosen)  # It goes to the back of the line.
                    yield chosen, [members[chosen]]
        yield from (asked for asked in own.items() if may_read(asked[0]))
