"""How much a server takes on, given its computer's memory."""

import os
from typing import NamedTuple

import psutil

from vedette.core.errors import InputError
from vedette.core.series import MAX_SERIES

SERIES_BYTES = 11_000
"""One series takes about this much memory, with all that is learned of it."""
AMPLE_BYTES = 4e9


class Budget(NamedTuple):
    series: int
    queues: float
    """The share of their full length that queues may have."""


def memory_bytes() -> int:
    """Return Vedette's share of this computer's memory, which is all of it unless the user says otherwise."""
    given = os.environ.get("VEDETTE_MEMORY_MB")
    if given and not (given.isdecimal() and int(given) >= 100):
        raise InputError(f'VEDETTE_MEMORY_MB is "{given}", and should be a whole number of at least 100.')
    return int(given) * 10**6 if given else int(psutil.virtual_memory().total)


def budget() -> Budget:
    """Return the limits that suit this computer's memory, of which series may take a third."""
    memory = memory_bytes()
    series = round(memory // 3 // SERIES_BYTES, -3)
    return Budget(min(series, MAX_SERIES), min(max(memory / AMPLE_BYTES, 0.25), 1))


def decoded_readings(series: int) -> int:
    """Return how many readings of files may be held in memory, at 20 bytes each, for so many series.

    That is a million and a hundred for each series, but no more than a twentieth of the memory.
    """
    return min(1_000_000 + 100 * series, memory_bytes() // 20 // 20)
