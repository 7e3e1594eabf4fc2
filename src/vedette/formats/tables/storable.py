"""What a table must be like to be stored. A scan asks less, since it keeps nothing."""

import time
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from vedette.core.errors import InputError
from vedette.core.series_index import SeriesIndex
from vedette.core.table import Table
from vedette.core.times import to_datetime
from vedette.core.words import count
from vedette.formats.clocks.corrections import MAX_AHEAD


class _Clash(NamedTuple):
    """Two readings of one series at one time."""

    column: int
    entity: int
    time_ns: int
    first: float
    second: float


def refuse_unsettled(table: Table) -> None:
    """Raise InputError if a doubt is left, or if the times are made up or still to come."""
    if table.doubts:
        raise InputError(table.doubts[0])
    if not table.timed:
        raise InputError(
            "The file has no times, and stored readings need them. If it has, name the column with --time."
        )
    if (last_ns := int(table.times_ns[-1])) > time.time_ns() + MAX_AHEAD:
        raise InputError(
            f"The file runs until {to_datetime(last_ns):%Y-%m-%d %H:%M} UTC, which is still to come. "
            "Is this computer's clock right? If so, name the file's zone with --timezone."
        )


def owned_by(table: Table, device: str) -> Table:
    """Give the series that name no device to this one, unless two would then be the same."""
    table = table.of_device(device)
    index = SeriesIndex()
    if len({index.add(series) for series in table.series}) < len(table.series):
        raise InputError(
            f'Two of the series would be the same under the device "{device}". Give another --device.'
        )
    return table


def refuse_shared_times(table: Table, path: Path) -> None:
    """Raise InputError if a series has different readings at one time, of which a store would keep one."""
    lost: Counter[int] = Counter()
    firsts = []
    for piece in filter(_count_ties, table.pieces()):
        for clash, clashes in _clashes(piece):
            firsts.append(clash)
            lost[clash.column] += clashes
    if firsts:
        column, entity, time_ns, first, second = min(firsts)
        series = table.series[entity * table.values.shape[1] + column]
        time = np.datetime64(time_ns, "ns").astype("M8[s]")
        raise InputError(
            f'{path}: "{series.name}" is both {first:.12g} and {second:.12g} at {time}Z, '
            f"and only one can be stored ({count(lost[column], 'reading')} of it would be lost). "
            "Name the column that tells devices apart with --device-column, or the exact times with "
            "--time. To store the last reading of each time, give --keep-last."
        )


def count_ties(table: Table) -> int:
    """Return how many rows have both the time and the entity of an earlier row."""
    return sum(map(_count_ties, table.pieces()))


def _clashes(table: Table) -> Iterator[tuple[_Clash, int]]:
    """Yield the first clash in each column that has any, and their number."""
    entities = np.zeros(len(table), np.int32) if table.entities is None else table.entities
    order = np.lexsort((table.times_ns, entities))
    for place, values in enumerate(table.values.T):
        rows = order[np.isfinite(values[order])]
        shared = (np.diff(table.times_ns[rows]) == 0) & (np.diff(entities[rows]) == 0)
        if len(clashes := np.flatnonzero(shared & (np.diff(values[rows]) != 0))):
            first, second = rows[clashes[0]], rows[clashes[0] + 1]
            clash = _Clash(
                place, int(entities[first]), int(table.times_ns[first]), values[first], values[second]
            )
            yield clash, len(clashes)


def _count_ties(table: Table) -> int:
    later = table.times_ns[1:] != table.times_ns[:-1]
    if table.entities is None or later.all():
        return len(later) - int(later.sum())
    keys = np.r_[0, np.cumsum(later)] * len(table.series) + table.entities
    keys = np.sort(keys[np.isfinite(table.values).max(axis=1)])
    return int(np.sum(keys[1:] == keys[:-1]))
