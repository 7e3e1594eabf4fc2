"""A client's message as the broker holds it. These tuples are stored as they are: see docs/storage.md."""

import math
import time
from typing import NamedTuple

from vedette.connect.mqtt.access import MqttCaller
from vedette.connect.mqtt.fields import Property, write_properties
from vedette.connect.mqtt.packets import PASSED_ON, Publish
from vedette.formats.dialects import Message


class Publication(NamedTuple):
    topic: str
    payload: bytes
    qos: int
    retain: bool
    sender: MqttCaller | None = None
    """None for Vedette itself."""
    properties: bytes = b""
    """Those that are passed on, as they are sent."""
    expires_s: float = math.inf
    """A Unix time, since it has to hold after a restart."""

    @classmethod
    def of(cls, packet: Publish, sender: MqttCaller, now_s: float) -> "Publication":
        topic, payload, qos, retain, _, given = packet
        if not given:
            return cls(topic, payload, qos, retain, sender)
        passed_on = write_properties({name: value for name, value in given.items() if name in PASSED_ON})
        # With an expiry of 0, it is still meant for those who are listening now.
        expires_s = now_s + max(given.get(Property.MESSAGE_EXPIRY, math.inf), 1)
        return cls(topic, payload, qos, retain, sender, passed_on, expires_s)

    @property
    def size(self) -> int:
        return len(self.topic) + len(self.payload) + len(self.properties)

    @property
    def has_expired(self) -> bool:
        return time.time() > self.expires_s

    def to_store(self, sender: MqttCaller) -> Message:
        return Message(self.topic, self.payload, device=sender.grant.device, sender=sender.token)


class Will(NamedTuple):
    publication: Publication
    """Its expiry counts from 0, since it begins only when the will is published."""
    delay_s: int

    @classmethod
    def of(cls, packet: Publish, sender: MqttCaller) -> "Will":
        return cls(Publication.of(packet, sender, 0), packet.properties.get(Property.WILL_DELAY, 0))

    def published(self, now_s: float) -> Publication:
        return self.publication._replace(expires_s=now_s + self.publication.expires_s)
