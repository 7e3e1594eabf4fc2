"""What must hold for any bytes that the broker's codec is given."""

from vedette.connect.mqtt.fields import ProtocolError
from vedette.connect.mqtt.packets import Codec, Publish


def decoded(pieces):
    """The codec, and its packets followed by the text of the mistake, if there is one."""
    codec, packets = Codec(), []
    try:
        for piece in pieces:
            codec.feed(piece)
            packets += iter(codec.next_packet, None)
    except ProtocolError as error:
        packets.append(str(error))
    return codec, packets


def check_codec(data):
    """The outcome is the same however the bytes are cut, and a message that is written reads as it was."""
    codec, packets = decoded([data])
    assert decoded(data[at : at + 3] for at in range(0, len(data), 3))[1] == packets
    for packet in packets:
        if isinstance(packet, Publish):
            again = Codec()
            again.version = codec.version
            again.feed(codec.publish(packet))
            assert again.next_packet() == packet


def sound_sessions():
    """Return what some clients send, with every kind of packet among them."""

    def session(version, properties):
        packets = [
            (0x10, b"\0\4MQTT%c\xc6\0<%b\0\1c%b\0\1w\0\1x\0\1u\0\1p" % (version, properties, properties)),
            (0x32, b"\0\3a/b\0\1%b21.5" % properties),
            (0x82, b"\0\2%b\0\3a/#\1" % properties),
            (0xA2, b"\0\3%b\0\3a/#" % properties),
            *((first, b"\0\1") for first in (0x40, 0x50, 0x62, 0x70)),
            *((first, b"") for first in (0xC0, 0xE0)),
        ]
        return b"".join(bytes([first, len(body)]) + body for first, body in packets)

    seeds = [session(4, b""), session(5, b"\0"), session(5, b"\7\x26\0\1k\0\1v")]
    lasting = b"\x10\x19\0\4MQTT\5\0\0<\x0b\x11\0\0\0\x09\x21\0\2\x22\0\2\0\1c"
    described = b"\x34\x1e\0\1a\0\1\x16\1\1\2\0\0\0\5\3\0\1t\x08\0\1r\x09\0\1c\x23\0\1on"
    return [*seeds, lasting + described + b"\xe0\7\4\5\x11\0\0\0\1"]
