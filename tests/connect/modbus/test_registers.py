import pytest

from vedette.connect.modbus.registers import plan
from vedette.connect.modbus.settings import Register


@pytest.mark.parametrize(
    ("words", "options", "value"),
    [
        ([0xFF27], {"scale": 0.1}, -21.7),
        ([0xFF27], {"type": "uint16"}, 65319),
        ([0x0100], {"order": "BADC"}, 1),
        ([0x8000], {"bit": 15}, 1),
        ([0x8000], {"bit": 14}, 0),
        ([0x41AD, 0x999A], {"type": "float32"}, 21.7),
        ([0x999A, 0x41AD], {"type": "float32", "order": "CDAB"}, 21.7),
        ([0xAD41, 0x9A99], {"type": "float32", "order": "BADC"}, 21.7),
        ([0x9A99, 0xAD41], {"type": "float32", "order": "DCBA"}, 21.7),
        ([0xFFFF, 0xFFFE], {"type": "int32"}, -2),
        ([2, 0, 1, 0], {"type": "uint64", "order": "CDAB"}, 2**32 + 2),
        ([0x3FF8, 0, 0, 0], {"type": "float64"}, 1.5),
    ],
)
def test_words_become_a_value(words, options, value):
    [block] = plan([Register("m", 7, **options)])
    assert (block.count, block.values(words, "ABCD")) == (len(words), {"m": value})


def test_neighbours_share_a_request_up_to_the_protocols_limit():
    long = [Register(f"r{at}", at, type="float32") for at in range(0, 130, 2)]
    others = [Register("far", 131), Register("in", 130, "input"), Register("bit", 3, bit=1)]
    assert [(block.table, block.address, block.count) for block in plan(others + long)] == [
        ("holding", 0, 124),
        ("holding", 124, 6),
        ("holding", 131, 1),
        ("input", 130, 1),
    ]
