import numpy as np
import pytest

from vedette.core.batch import Batch, State
from vedette.core.records import Readings
from vedette.store import codec

AWKWARD = [-0.0, 5e-324, 1.7e308, -1.7e308, 2e6, 2e6 + 0.001, -2147483.648, 0.0005, 1 / 3, 2.0**53]


def readings(count, decimals):
    random = np.random.default_rng(0)
    values = random.normal(20, 30, count).round(decimals)
    values[: len(AWKWARD)] = AWKWARD
    times_ns = 10**18 + np.arange(count) // 100 * 10**10
    times_ns[:3] = 2**63 - 1, -(2**63), 0
    return Readings(Batch.of(np.arange(count)[::-1], times_ns, values), (State("pump", "mode", 1, "on"),), 7)


@pytest.mark.parametrize("count", [20, codec.MANY])
@pytest.mark.parametrize("decimals", [0, 3, 4, 15])
def test_readings_come_back_bit_for_bit(count, decimals):
    sent = readings(count, decimals)
    back = codec.decode("Readings", codec.VERSION, codec.encode(sent))
    assert (back.states, back.arrived_ns) == (sent.states, sent.arrived_ns)
    for column, expected in zip(back.batch.columns, sent.batch.columns, strict=True):
        assert (column.dtype, column.tobytes()) == (expected.dtype, expected.tobytes())


def test_many_readings_of_few_decimals_take_under_three_bytes_each():
    assert len(codec.encode(readings(10_000, 2))) < 30_000
