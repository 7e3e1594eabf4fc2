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
