"""The broker's side of MQTT 3.1, 3.1.1 and 5: bytes to a client's packets, and replies to bytes."""

from collections.abc import Collection, Sequence
from enum import IntEnum
from typing import NamedTuple

from vedette.connect.mqtt.fields import (
    Cursor,
    Properties,
    Property,
    ProtocolError,
    Reason,
    malformed,
    read_properties,
    text,
    varint,
    varint_at,
    write_properties,
)

MAX_PUBLISH_BYTES = 4 << 20  # Zigbee2MQTT describes all its devices in one message.
MAX_CONTROL_BYTES = 128 << 10
MAX_PROPERTY_BYTES = 4 << 10


class Kind(IntEnum):
    CONNECT = 1
    CONNACK = 2
    PUBLISH = 3
    PUBACK = 4
    PUBREC = 5
    PUBREL = 6
    PUBCOMP = 7
    SUBSCRIBE = 8
    SUBACK = 9
    UNSUBSCRIBE = 10
    UNSUBACK = 11
    PINGREQ = 12
    PINGRESP = 13
    DISCONNECT = 14


class Replay(IntEnum):
    """When a subscription brings the retained messages."""

    ALWAYS = 0
    IF_NEW = 1
    NEVER = 2


class Publish(NamedTuple):
    topic: str
    """Empty where an alias stands for it."""
    payload: bytes
    qos: int
    retain: bool
    packet_id: int
    properties: Properties


class Connect(NamedTuple):
    client_id: str
    clean: bool
    keep_alive_s: int
    username: str
    password: str
    will: Publish | None
    properties: Properties


class Receipt(NamedTuple):
    """A PUBACK, PUBREC, PUBREL or PUBCOMP."""

    kind: Kind
    packet_id: int
    reason: int


class Filter(NamedTuple):
    pattern: str
    qos: int
    no_echo: bool
    keeps_retain_flag: bool
    replay: Replay


class Subscribe(NamedTuple):
    packet_id: int
    filters: list[Filter]
    labels: list[int]
    """The subscription identifier, if there is one."""


class Unsubscribe(NamedTuple):
    packet_id: int
    patterns: list[str]


class Ping(NamedTuple):
    pass


class Disconnect(NamedTuple):
    reason: int
    properties: Properties


Packet = Connect | Publish | Receipt | Subscribe | Unsubscribe | Ping | Disconnect

PASSED_ON = {
    Property.PAYLOAD_FORMAT,
    Property.CONTENT_TYPE,
    Property.RESPONSE_TOPIC,
    Property.CORRELATION_DATA,
    Property.USER,
}
"""The properties that subscribers get as they were sent."""
OF_PUBLISH = PASSED_ON | {Property.MESSAGE_EXPIRY, Property.ALIAS}
_OF_WILL = PASSED_ON | {Property.MESSAGE_EXPIRY, Property.WILL_DELAY}
_OF_RECEIPT = {Property.REASON_TEXT, Property.USER}
_OF_DISCONNECT = _OF_RECEIPT | {Property.SESSION_EXPIRY, Property.SERVER_REFERENCE}
_OF_CONNECT = {
    Property.SESSION_EXPIRY,
    Property.RECEIVE_MAXIMUM,
    Property.MAXIMUM_PACKET_SIZE,
    Property.ALIAS_MAXIMUM,
    Property.WANTS_RESPONSE_INFORMATION,
    Property.WANTS_PROBLEMS,
    Property.AUTHENTICATION_METHOD,
    Property.AUTHENTICATION_DATA,
    Property.USER,
}

_VERSIONS = {("MQIsdp", 3), ("MQTT", 4), ("MQTT", 5)}
_FLAGS: dict[int, int] = {Kind.PUBREL: 2, Kind.SUBSCRIBE: 2, Kind.UNSUBSCRIBE: 2}
_REFUSALS_BEFORE_5 = {
    Reason.BAD_VERSION: 1,
    Reason.BAD_CLIENT_ID: 2,
    Reason.BUSY: 3,
    Reason.NOT_AUTHORIZED: 5,
}


class Codec:
    """Reads one connection's packets, and writes the replies in the version that its CONNECT names."""

    def __init__(self) -> None:
        self.version = 0
        """3 for MQTT 3.1, 4 for 3.1.1, or 5. It is 0 until a CONNECT has named one of them."""
        self._unread = bytearray()

    def feed(self, data: bytes) -> None:
        self._unread += data

    def next_packet(self) -> Packet | None:
        """Return the next packet, or None until all of it is there. A mistake raises ProtocolError."""
        unread = self._unread
        if not unread:
            return None
        kind, flags = divmod(unread[0], 16)
        if not self.version and unread[0] != Kind.CONNECT << 4:
            raise ProtocolError("it does not speak plain MQTT. Is it set to use TLS or WebSocket?")
        if (found := varint_at(unread, 1)) is None:
            return None
        size, start = found
        if size > (limit := MAX_PUBLISH_BYTES if kind == Kind.PUBLISH else MAX_CONTROL_BYTES):
            raise ProtocolError(f"a packet has {size:,} bytes, and the limit is {limit:,}", Reason.TOO_LARGE)
        if len(unread) < start + size:
            return None
        body = Cursor(bytes(unread[start : start + size]))
        del unread[: start + size]
        if kind == Kind.PUBLISH:
            return self._read_publish(flags, body)
        if flags != _FLAGS.get(kind, 0) and self.version != 3:  # MQTT 3.1 left them open.
            raise malformed("its reserved flags are wrong")
        packet = self._read_control(kind, body)
        if body.has_more:
            raise malformed("it goes on after its last field")
        return packet

    def _read_publish(self, flags: int, body: Cursor) -> Publish:
        if (qos := flags >> 1 & 3) == 3:
            raise malformed("there is no QoS 3")
        topic, packet_id = _topic(body), _packet_id(body) if qos else 0
        properties = self._properties(body, OF_PUBLISH)
        if not topic and Property.ALIAS not in properties:
            raise ProtocolError("a message has no topic")
        return Publish(topic, body.rest(), qos, bool(flags & 1), packet_id, properties)

    def _read_control(self, kind: int, body: Cursor) -> Packet:
        match kind:
            case Kind.PUBACK | Kind.PUBREC | Kind.PUBREL | Kind.PUBCOMP:
                return Receipt(Kind(kind), _packet_id(body), self._ending(body, _OF_RECEIPT)[0])
            case Kind.PINGREQ:
                return Ping()
            case Kind.SUBSCRIBE:
                return self._read_subscribe(body)
            case Kind.UNSUBSCRIBE:
                return self._read_unsubscribe(body)
            case Kind.DISCONNECT:
                return Disconnect(*self._ending(body, _OF_DISCONNECT))
            case Kind.CONNECT if not self.version:
                return self._read_connect(body)
        raise ProtocolError("a packet is out of place")

    def _read_connect(self, body: Cursor) -> Connect:
        if (protocol := (body.text(), body.byte())) not in _VERSIONS:
            raise ProtocolError(
                "its version of MQTT is unknown. Set it to use 3.1.1 or 5.", Reason.BAD_VERSION
            )
        self.version = protocol[1]
        flags, keep_alive_s = body.byte(), body.short()
        has_will, will_qos, will_retain = flags & 0x04, flags >> 3 & 3, bool(flags & 0x20)
        if flags & 1 or will_qos == 3 or (not has_will and (will_qos or will_retain)):
            raise malformed("its flags contradict each other")
        properties, client_id, will = self._properties(body, _OF_CONNECT), body.text(), None
        if has_will:
            of_will = self._properties(body, _OF_WILL)
            will = Publish(_topic(body), body.binary(), will_qos, will_retain, 0, of_will)
        username = body.text() if flags & 0x80 else ""
        password = body.binary().decode(errors="replace") if flags & 0x40 else ""
        return Connect(client_id, bool(flags & 0x02), keep_alive_s, username, password, will, properties)

    def _read_subscribe(self, body: Cursor) -> Subscribe:
        packet_id = _packet_id(body)
        properties = self._properties(body, {Property.SUBSCRIPTION_ID, Property.USER})
        if len(labels := properties.get(Property.SUBSCRIPTION_ID, [])) > 1:
            raise ProtocolError("a subscription has two identifiers")
        filters = [self._read_filter(body)]
        while body.has_more:
            filters.append(self._read_filter(body))
        return Subscribe(packet_id, filters, labels)

    def _read_filter(self, body: Cursor) -> Filter:
        pattern, options = body.text(), body.byte()  # Section 3.8.3.1.
        if options & 3 == 3 or options >= (0x30 if self.version == 5 else 3):
            raise malformed("a subscription has options that don't exist")
        return Filter(pattern, options & 3, bool(options & 4), bool(options & 8), Replay(options >> 4))

    def _read_unsubscribe(self, body: Cursor) -> Unsubscribe:
        packet_id = _packet_id(body)
        self._properties(body, {Property.USER})
        patterns = [body.text()]
        while body.has_more:
            patterns.append(body.text())
        return Unsubscribe(packet_id, patterns)

    def _properties(self, body: Cursor, allowed: Collection[Property]) -> Properties:
        if self.version < 5 or not (block := body.block()):
            return {}
        if len(block) > MAX_PROPERTY_BYTES:
            raise ProtocolError(
                f"a packet has {len(block):,} bytes of properties, and the limit is {MAX_PROPERTY_BYTES:,}",
                Reason.TOO_LARGE,
            )
        return read_properties(block, allowed)

    def _ending(self, body: Cursor, allowed: Collection[Property]) -> tuple[int, Properties]:
        """Read a reason code and properties, both of which may be left out."""
        reason = body.byte() if self.version == 5 and body.has_more else Reason.SUCCESS
        return reason, self._properties(body, allowed) if body.has_more else {}

    def accept(self, resumed: bool, properties: Properties) -> bytes:
        flags = resumed and self.version > 3
        return _packet(Kind.CONNACK, bytes([flags, 0]) + self._block(write_properties(properties)))

    def refuse(self, reason: Reason) -> bytes:
        """Build a CONNACK that says no, or nothing if this version has no code for the reason."""
        code = reason if self.version == 5 else _REFUSALS_BEFORE_5.get(reason)
        return _packet(Kind.CONNACK, bytes([0, code]) + self._block(b"")) if code else b""

    def disconnect(self, reason: Reason) -> bytes:
        """Build a DISCONNECT, or nothing before version 5, where only clients send one."""
        return _packet(Kind.DISCONNECT, bytes([reason, 0])) if self.version == 5 else b""

    def pong(self) -> bytes:
        return _packet(Kind.PINGRESP, b"")

    def subscribed(self, packet_id: int, answers: Sequence[int]) -> bytes:
        """Build a SUBACK. Each answer is the QoS that is granted, or a Reason for failure."""
        codes = answers if self.version == 5 else [min(answer, Reason.FAILURE) for answer in answers]
        return _packet(Kind.SUBACK, packet_id.to_bytes(2) + self._block(b"") + bytes(codes))

    def unsubscribed(self, packet_id: int, answers: Sequence[Reason]) -> bytes:
        codes = bytes(answers) if self.version == 5 else b""
        return _packet(Kind.UNSUBACK, packet_id.to_bytes(2) + self._block(b"") + codes)

    def receipt(self, kind: Kind, packet_id: int, reason: Reason = Reason.SUCCESS) -> bytes:
        """Build a PUBACK, PUBREC, PUBREL or PUBCOMP. Only version 5 has a way to say no."""
        code = bytes([reason]) if reason and self.version == 5 else b""
        return _packet(kind, packet_id.to_bytes(2) + code, _FLAGS.get(kind, 0))

    def publish(self, message: Publish, passed_on: bytes = b"", again: bool = False) -> bytes:
        """Build a PUBLISH. `passed_on` has further properties, as `write_properties` gave them."""
        topic, payload, qos, retain, packet_id, properties = message
        block = self._block(write_properties(properties) + passed_on if properties else passed_on)
        body = b"".join([text(topic), packet_id.to_bytes(2) if qos else b"", block, payload])
        return _packet(Kind.PUBLISH, body, again << 3 | qos << 1 | retain)

    def _block(self, properties: bytes) -> bytes:
        return varint(len(properties)) + properties if self.version == 5 else b""


def _packet(kind: Kind, body: bytes, flags: int = 0) -> bytes:
    return bytes([kind << 4 | flags]) + varint(len(body)) + body


def _topic(body: Cursor) -> str:
    topic = body.text()
    if "+" in topic or "#" in topic:
        raise ProtocolError(
            "a message's topic has a + or #, which are only for subscribing", Reason.BAD_TOPIC
        )
    return topic


def _packet_id(body: Cursor) -> int:
    if not (packet_id := body.short()):
        raise ProtocolError("a packet has the id 0")
    return packet_id
