"""The fields of which MQTT's packets are made: numbers, texts, reason codes and MQTT 5's properties.

Section numbers here and in `packets` are those of the OASIS standard MQTT 5.0.
"""

from collections.abc import Callable, Collection, Mapping
from enum import IntEnum
from typing import Any, NamedTuple

from vedette.core.errors import InputError


class Reason(IntEnum):
    """The reason codes of section 2.4 that the broker uses. From 0x80 on, they are failures."""

    SUCCESS = 0x00
    NO_SUCH_SUBSCRIPTION = 0x11
    FAILURE = 0x80
    MALFORMED = 0x81
    PROTOCOL_ERROR = 0x82
    BAD_VERSION = 0x84
    BAD_CLIENT_ID = 0x85
    NOT_AUTHORIZED = 0x87
    BUSY = 0x89
    SHUTTING_DOWN = 0x8B
    BAD_AUTHENTICATION_METHOD = 0x8C
    SILENT = 0x8D
    TAKEN_OVER = 0x8E
    BAD_FILTER = 0x8F
    BAD_TOPIC = 0x90
    NO_SUCH_PACKET = 0x92
    TOO_MANY_IN_FLIGHT = 0x93
    BAD_ALIAS = 0x94
    TOO_LARGE = 0x95
    OVER_QUOTA = 0x97


class ProtocolError(InputError):
    """A client's mistake, which ends its connection. MQTT 5 tells it the `reason`."""

    def __init__(self, text: str, reason: Reason = Reason.PROTOCOL_ERROR) -> None:
        super().__init__(text)
        self.reason = reason


def malformed(why: str) -> ProtocolError:
    return ProtocolError(f"a packet is malformed: {why}", Reason.MALFORMED)


class Cursor:
    """Reads one field after another. What is cut short or ill-formed raises ProtocolError."""

    __slots__ = ("_at", "_data")

    def __init__(self, data: bytes) -> None:
        self._data, self._at = data, 0

    @property
    def has_more(self) -> bool:
        return self._at < len(self._data)

    def take(self, size: int) -> bytes:
        start, self._at = self._at, self._at + size
        if self._at > len(self._data):
            raise malformed("it ends in the middle of a field")
        return self._data[start : self._at]

    def rest(self) -> bytes:
        return self.take(len(self._data) - self._at)

    def byte(self) -> int:
        return self.take(1)[0]

    def short(self) -> int:
        return int.from_bytes(self.take(2))

    def long(self) -> int:
        return int.from_bytes(self.take(4))

    def varint(self) -> int:
        if (found := varint_at(self._data, self._at)) is None:
            raise malformed("it ends in the middle of a number")
        value, self._at = found
        return value

    def binary(self) -> bytes:
        return self.take(self.short())

    def text(self) -> str:
        try:
            value = self.binary().decode()
        except UnicodeDecodeError as error:
            raise malformed("a text is not UTF-8") from error
        if "\0" in value:
            raise malformed("a text has a null character")
        return value

    def pair(self) -> tuple[str, str]:
        return self.text(), self.text()

    def block(self) -> bytes:
        """Return a block of properties, unread."""
        return self.take(self.varint())


def varint_at(data: bytes | bytearray, start: int) -> tuple[int, int] | None:
    """Return a number of section 1.5.5 and where it ends, or None if the data ends first."""
    value = 0
    for place, digit in enumerate(data[start : start + 4]):
        value |= (digit & 0x7F) << 7 * place
        if digit < 0x80:
            return value, start + place + 1
    if len(data) >= start + 4:
        raise malformed("a number has more than four bytes")
    return None


def varint(value: int) -> bytes:
    return bytes([value]) if value < 0x80 else bytes([value & 0x7F | 0x80]) + varint(value >> 7)


def binary(value: bytes) -> bytes:
    return len(value).to_bytes(2) + value


def text(value: str) -> bytes:
    return binary(value.encode())


class Property(IntEnum):
    """The properties of section 2.2.2.2 that a client may send, and those with which the broker answers."""

    PAYLOAD_FORMAT = 0x01
    MESSAGE_EXPIRY = 0x02
    CONTENT_TYPE = 0x03
    RESPONSE_TOPIC = 0x08
    CORRELATION_DATA = 0x09
    SUBSCRIPTION_ID = 0x0B
    SESSION_EXPIRY = 0x11
    ASSIGNED_CLIENT_ID = 0x12
    AUTHENTICATION_METHOD = 0x15
    AUTHENTICATION_DATA = 0x16
    WANTS_PROBLEMS = 0x17
    WILL_DELAY = 0x18
    WANTS_RESPONSE_INFORMATION = 0x19
    SERVER_REFERENCE = 0x1C
    REASON_TEXT = 0x1F
    RECEIVE_MAXIMUM = 0x21
    ALIAS_MAXIMUM = 0x22
    ALIAS = 0x23
    USER = 0x26
    MAXIMUM_PACKET_SIZE = 0x27


Properties = Mapping[Property, Any]
"""One that may be repeated has a list of values."""


class _Form(NamedTuple):
    read: Callable[[Cursor], Any]
    write: Callable[[Any], bytes]
    allows: Callable[[Any], bool] = lambda value: True
    repeats: bool = False


_FLAG = _Form(Cursor.byte, lambda value: value.to_bytes(1), allows=lambda value: value <= 1)
_SHORT = _Form(Cursor.short, lambda value: value.to_bytes(2))
_LONG = _Form(Cursor.long, lambda value: value.to_bytes(4))
_TEXT = _Form(Cursor.text, text)
_BINARY = _Form(Cursor.binary, binary)

_FORMS = {
    Property.PAYLOAD_FORMAT: _FLAG,
    Property.MESSAGE_EXPIRY: _LONG,
    Property.CONTENT_TYPE: _TEXT,
    Property.RESPONSE_TOPIC: _TEXT._replace(allows=lambda topic: "+" not in topic and "#" not in topic),
    Property.CORRELATION_DATA: _BINARY,
    Property.SUBSCRIPTION_ID: _Form(Cursor.varint, varint, allows=bool, repeats=True),
    Property.SESSION_EXPIRY: _LONG,
    Property.ASSIGNED_CLIENT_ID: _TEXT,
    Property.AUTHENTICATION_METHOD: _TEXT,
    Property.AUTHENTICATION_DATA: _BINARY,
    Property.WANTS_PROBLEMS: _FLAG,
    Property.WILL_DELAY: _LONG,
    Property.WANTS_RESPONSE_INFORMATION: _FLAG,
    Property.SERVER_REFERENCE: _TEXT,
    Property.REASON_TEXT: _TEXT,
    Property.RECEIVE_MAXIMUM: _SHORT._replace(allows=bool),
    Property.ALIAS_MAXIMUM: _SHORT,
    Property.ALIAS: _SHORT,
    Property.USER: _Form(Cursor.pair, lambda pair: text(pair[0]) + text(pair[1]), repeats=True),
    Property.MAXIMUM_PACKET_SIZE: _LONG._replace(allows=bool),
}


def read_properties(block: bytes, allowed: Collection[Property]) -> Properties:
    cursor = Cursor(block)
    found: dict[Property, Any] = {}
    while cursor.has_more:
        if (number := cursor.varint()) not in allowed:
            raise malformed(f"it can't have the property {number}")
        form = _FORMS[name := Property(number)]
        if not form.allows(value := form.read(cursor)):
            raise ProtocolError(f"a packet's property {number} has a value that MQTT forbids")
        if form.repeats:
            found.setdefault(name, []).append(value)
        elif name in found:
            raise ProtocolError(f"a packet has the property {number} twice")
        else:
            found[name] = value
    return found


def write_properties(properties: Properties) -> bytes:
    """Return them without their length, so that blocks can be joined."""
    return b"".join(
        varint(name) + _FORMS[name].write(value)
        for name, given in properties.items()
        for value in (given if _FORMS[name].repeats else [given])
    )
