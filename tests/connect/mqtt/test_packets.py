"""The codec, on packets that make no sense."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.mqtt import packet
from tests.support.mqtt_bytes import check_codec, decoded, sound_sessions

SEEDS = sound_sessions()
CONNECT = {4: packet(0x10, "MQTT", b"\4\2\0\0", ""), 5: packet(0x10, "MQTT", b"\5\2\0\0\0", "")}


@pytest.mark.parametrize("seed", SEEDS)
def test_the_fuzzers_seeds_are_sound(seed):
    _, packets = decoded([seed])
    assert type(packets[-1]).__name__ == "Disconnect"


@given(st.sampled_from(SEEDS), st.lists(st.tuples(st.integers(0, 200), st.binary(max_size=2)), max_size=4))
def test_any_bytes_are_packets_or_a_clear_error(seed, changes):
    data = bytearray(seed)
    for at, new in changes:
        data[at % len(seed) : at % len(seed) + 1] = new
    check_codec(bytes(data))


@pytest.mark.parametrize(
    ("version", "sent", "said"),
    [
        (4, packet(0x36, "a", b"\0\1"), "no QoS 3"),
        (4, packet(0x32, "a", b"\0\0"), "the id 0"),
        (4, packet(0x30, ""), "no topic"),
        (4, packet(0x30, "a/#"), "only for subscribing"),
        (4, packet(0x30, "a\0"), "null character"),
        (4, packet(0x30, b"\0\3\xed\xa0\x80"), "not UTF-8"),
        (4, b"\x30\xff\xff\xff\xff", "more than four bytes"),
        (4, packet(0x80, b"\0\1", "a", b"\0"), "reserved flags"),
        (4, packet(0x82, b"\0\1"), "middle of a field"),
        (4, packet(0x82, b"\0\1", "a", b"\4"), "options that don't exist"),
        (4, packet(0x40, b"\0\1\0"), "after its last field"),
        (4, packet(0xD0), "out of place"),
        (5, packet(0x82, b"\0\1\0", "a", b"\x30"), "options that don't exist"),
        (5, packet(0x82, b"\0\1\2\x0b\0", "a", b"\0"), "value that MQTT forbids"),
        (5, packet(0x82, b"\0\1\4\x0b\1\x0b\2", "a", b"\0"), "two identifiers"),
        (5, packet(0x30, "a", b"\2\x0b\1"), "can't have the property 11"),
        (5, packet(0x30, "a", b"\4\1\1\1\1"), "twice"),
        (5, packet(0x30, "a", b"\4\x08", "#"), "value that MQTT forbids"),
        (0, packet(0x10, "MQTT", b"\4\3\0\0", ""), "contradict"),
        (0, packet(0x10, "MQTT", b"\4\x0a\0\0", ""), "contradict"),
    ],
)
def test_a_mistake_is_named(version, sent, said):
    assert said in decoded([CONNECT.get(version, b""), sent])[1][-1]
