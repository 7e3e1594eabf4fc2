"""Tells a broken sensor from a real event: error codes, and readings that have stopped moving."""

import numpy as np

from vedette.core.arrays import Row
from vedette.core.kernels import kernel
from vedette.core.times import DAY, HOUR
from vedette.detect.normal.catalog import DOWN, HIGHEST, LOWEST, UP

ERROR_CODES = np.array(
    [
        -32768,
        -9999,
        -3276.8,
        -999.9,
        -999,
        -327.68,
        -273.15,
        -200,
        -127,
        -99.9,
        -99,
        3276.7,
        6553.5,
        9999,
        32767,
        65535,
        4294967295,
    ]
)
"""What common probes and loggers send in place of a reading."""
POWER_ON_CODE = 85.0
"""A DS18B20's first reading after power-on. It is also an ordinary value, so it counts only once in a row."""
STILL_NS = 1 * HOUR
STILL_READINGS = 12
STILL_FACTOR = 3.0
STILL_MEMORY_NS = 60 * DAY


@kernel
def is_error_code(row: Row, value: float) -> bool:
    """For a reading that is far outside the usual range."""
    if value == POWER_ON_CODE:
        return bool(row.glitch_ns != row.last_ns and row.gate_high < 60 and row.typical[HIGHEST] != 0)
    for code in ERROR_CODES:  # noqa: SIM110 (Numba has no generator expressions)
        if abs(value - code) < 1e-3:
            return True
    return False


@kernel
def is_stuck(row: Row) -> bool:
    """Whether the reading has been the same for far longer than ever before.

    Resting at an end of the range (a lamp that is off, a saturated hygrometer) has a record of its own.
    """
    if row.changed_ns != row.still_since_ns:
        record = row.still_ns[row.still_place]
        if not row.stuck or row.still_place:
            row.still_ns[row.still_place] = max(record, row.still_run_ns)
        row.still_since_ns = row.changed_ns
        at_end = row.last <= -row.common[LOWEST, DOWN] or row.last >= row.common[HIGHEST, UP]
        row.still_place = at_end or row.meter or row.last == 0
        for place in range(2):
            row.still_ns[place] *= 1 - min(row.pace_ns / STILL_MEMORY_NS, 0.01)
    row.still_run_ns = row.last_ns - row.changed_ns
    record = max(row.still_ns[0], row.still_ns[row.still_place])
    shortest_ns = min(STILL_NS, (row.changed_ns - row.born_ns) / 10)
    return bool(
        row.repeats >= STILL_READINGS
        and row.rises + row.falls >= 100
        and row.still_run_ns > STILL_FACTOR * record + shortest_ns
    )
