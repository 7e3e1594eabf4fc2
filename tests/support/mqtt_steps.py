"""An MQTT client that leaves each step to the test. It shares no code with the broker."""

import socket
from contextlib import suppress
from itertools import count
from typing import NamedTuple

from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.properties import Properties, VariableByteIntegers

CONNACK, PUBLISH, PUBACK, PUBREC, PUBREL, PUBCOMP = range(2, 8)
SUBACK, UNSUBACK, PINGRESP, DISCONNECT = 9, 11, 13, 14


class Heard(NamedTuple):
    topic: str
    payload: bytes
    qos: int
    retain: bool
    properties: dict
    again: bool
    packet_id: int


def _text(text):
    return len(text.encode()).to_bytes(2) + text.encode()


class Stepper:
    """Properties are given and returned under paho's names."""

    def __init__(self, port, token, name="", version=5, clean=True, will=None, keep_alive_s=0, **properties):
        """A `will` is a topic, a payload and properties. It is sent at QoS 1."""
        self.version, self.name, self._ids, self._early = version, name, count(1), []
        self._socket = socket.create_connection(("127.0.0.1", port), timeout=20)
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._file = self._socket.makefile("rb")
        head = _text("MQTT") + bytes([version, 0x80 | 0x0C * bool(will) | clean << 1, 0, keep_alive_s])
        last = (
            self._block(PacketTypes.WILLMESSAGE, will[2]) + _text(will[0]) + _text(will[1]) if will else b""
        )
        self.send(
            0x10, head + self._block(PacketTypes.CONNECT, properties) + _text(name) + last + _text(token)
        )
        body = self.expect(CONNACK)
        self.resumed, self.code, self.told = bool(body[0]), body[1], self._properties(CONNACK, body[2:])[0]

    def send(self, first, body=b""):
        self._socket.sendall(bytes([first]) + VariableByteIntegers.encode(len(body)) + body)

    def receipt(self, kind, packet_id, reason=b""):
        self.send(kind << 4 | 2 * (kind == PUBREL), packet_id.to_bytes(2) + reason)

    def expect(self, kind):
        """The body of the next packet of this kind. Others are set aside for later."""
        return self._next(kind)[1]

    def offer(self, topic, payload, qos=1, retain=False, packet_id=None, **properties):
        """Send a message and wait for nothing. Gives its id."""
        packet_id = packet_id or next(self._ids)
        head = _text(topic) + (packet_id.to_bytes(2) if qos else b"")
        self.send(0x30 | qos << 1 | retain, head + self._block(PUBLISH, properties) + payload)
        return packet_id

    def publish(self, topic, payload, qos=1, retain=False, **properties):
        """Go through the whole exchange. Gives whether the broker took it, as far as it says."""
        packet_id = self.offer(topic, payload, qos, retain, **properties)
        if not qos:
            self.ping()
            return True
        answer = self.expect(PUBACK if qos == 1 else PUBREC)
        assert answer[:2] == packet_id.to_bytes(2)
        if answer[2:3] >= b"\x80":
            return False
        if qos == 2:
            self.receipt(PUBREL, packet_id)
            self.expect(PUBCOMP)
        return True

    def subscribe(self, pattern, options=1, **properties):
        head = next(self._ids).to_bytes(2) + self._block(PacketTypes.SUBSCRIBE, properties)
        self.send(0x82, head + _text(pattern) + bytes([options]))
        return self.expect(SUBACK)[-1]

    def unsubscribe(self, pattern):
        self.send(
            0xA2, next(self._ids).to_bytes(2) + self._block(PacketTypes.UNSUBSCRIBE, {}) + _text(pattern)
        )
        return self.expect(UNSUBACK)[3:]

    def ping(self):
        self.send(0xC0)
        self.expect(PINGRESP)

    def peek(self):
        """The next message, which is not confirmed."""
        flags, body = self._next(PUBLISH)
        qos, end = flags >> 1 & 3, 2 + int.from_bytes(body[:2])
        packet_id = int.from_bytes(body[end : end + 2]) if qos else 0
        properties, payload = self._properties(PUBLISH, body[end + 2 * bool(qos) :])
        return Heard(body[2:end].decode(), payload, qos, bool(flags & 1), properties, flags >= 8, packet_id)

    def confirm(self, heard):
        if heard.qos:
            self.receipt(PUBACK if heard.qos == 1 else PUBREC, heard.packet_id)
        if heard.qos == 2:
            assert self.expect(PUBREL)[:2] == heard.packet_id.to_bytes(2)
            self.receipt(PUBCOMP, heard.packet_id)
        return heard

    def hear(self):
        return self.confirm(self.peek())

    def rest(self):
        """All messages that it is owed, which are those ahead of one that it sends to itself."""
        self.subscribe(mark := f"cmnd/{self.name or id(self)}/mark", 1)
        self.publish(mark, b"")
        heard = list(iter(lambda: one if (one := self.hear()).topic != mark else None, None))
        self.unsubscribe(mark)
        return heard

    @property
    def has_unread(self):
        self.ping()
        return bool(self._early)

    def last_word(self):
        """The reason with which the broker ends the connection."""
        return self.expect(DISCONNECT)[0]

    def leave(self, reason=0, **properties):
        self.send(0xE0, bytes([reason]) + self._block(DISCONNECT, properties) if self.version == 5 else b"")
        self.break_off()

    def break_off(self):
        """End without a word, and wait until the broker has noticed."""
        if self._file.closed:
            return
        with suppress(OSError), self._socket, self._file:
            self._socket.shutdown(socket.SHUT_WR)
            self._file.read()

    def _next(self, kind):
        while not (found := [packet for packet in self._early if packet[0] >> 4 == kind]):
            head = self._file.read(2)
            assert len(head) == 2, f"the broker hung up after {self._early}"
            while head[-1] & 0x80:
                head += self._file.read(1)
            self._early.append((head[0], self._file.read(VariableByteIntegers.decode(head[1:])[0])))
        self._early.remove(found[0])
        return found[0][0] & 0xF, found[0][1]

    def _block(self, kind, values):
        properties = Properties(kind)
        for name, value in values.items():
            setattr(properties, name, value)
        return properties.pack() if self.version == 5 else b""

    def _properties(self, kind, data):
        if self.version < 5:
            return {}, data
        properties, size = Properties(kind).unpack(data)
        names = (name.replace(" ", "") for name in properties.names)
        return {name: getattr(properties, name) for name in names if hasattr(properties, name)}, data[size:]
