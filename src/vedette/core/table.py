"""Readings laid out as rows and columns, as they come from a file or a data frame."""

from bisect import bisect_right
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import compress
from typing import Self

import numpy as np
from msgspec import structs

from vedette.core import paged
from vedette.core.arrays import Flags, Floats, Ids, Ints
from vedette.core.batch import Batch, State
from vedette.core.records import Readings
from vedette.core.series import Series
from vedette.core.series_index import SeriesIndex
from vedette.core.times import DAY
from vedette.core.units import SAME, converted

# Rows that have no times are given these, unless the user says otherwise.
MADE_UP_START = 11_323 * DAY  # Monday 2001-01-01
DEFAULT_EVERY = "5m"


@dataclass(frozen=True)
class Table:
    """Rows in order of time. Rows with the same time keep the order that they were given in.

    The arrays of a large file are `paged`, and nothing here holds more than a piece of them.
    """

    series: Sequence[Series]
    times_ns: Ints
    values: Floats
    """Rows by columns. A cell that is not finite holds no reading."""
    rows: Ints
    """Where each row stood in the input, counted from 0."""
    entities: Ids | None = None
    """Long tables only: whom each row is about. A cell's series is `entity * columns + column`."""
    states: Sequence[State] = ()
    """The changes in text columns, in order of time."""
    timed: bool = True
    """False if the input had no times, so that these are made up."""
    notes: Sequence[str] = ()
    """Sentences for the user about what was assumed or set aside."""
    doubts: Sequence[str] = ()
    """Those of the notes that must be settled before the readings are stored."""
    is_as_sent: bool = False
    """True for another system's record of what sensors sent, to which their calibration applies."""

    def __len__(self) -> int:
        return len(self.times_ns)

    def in_time_order(self) -> Self:
        return self._with(paged.sorted_by(*self._arrays))

    def only(self, rows: Flags) -> Self:
        return self._with(paged.selected(rows, *self._arrays))

    def pieces(self) -> Iterator[Self]:
        """Yield the rows a piece at a time. Those that have the same time stay together."""
        start, step = 0, max(1, paged.PIECE // max(1, self.values.shape[1]))
        while start < len(self):
            stop = min(start + step, len(self))
            while stop < len(self) and self.times_ns[stop] == self.times_ns[stop - 1]:
                stop = bisect_right(self.times_ns, self.times_ns[stop], stop, min(stop + step, len(self)))
            parts = [array[start:stop] for array in self._arrays]
            yield self._with(parts)
            paged.release(*parts)
            start = stop

    def count_readings(self) -> int:
        return paged.count_of(np.isfinite, self.values)

    def cells_of(self, series: int) -> tuple[slice | Flags, int]:
        """Return the rows and the column in which a series has its values."""
        entity, column = divmod(series, self.values.shape[1])
        return slice(None) if self.entities is None else self.entities == entity, column

    def of_device(self, device: str) -> Self:
        """Return a copy in which the series and states that name no device belong to this one."""
        return replace(
            self,
            series=[structs.replace(series, device=series.device or device) for series in self.series],
            states=[structs.replace(state, device=state.device or device) for state in self.states],
        )

    def without(self, is_unwanted: Callable[[str, str], bool]) -> Self:
        """Return a copy without the series and states that are unwanted, by their device and name.

        In a long table, an entity goes whole.
        """
        kept = np.array([not is_unwanted(series.device, series.metric) for series in self.series], bool)
        table = replace(self, states=[one for one in self.states if not is_unwanted(one.device, one.name)])
        if kept.all():
            return table
        if self.entities is None:
            values = paged.computed(lambda part: part[:, kept], self.values)
            return replace(table, series=list(compress(self.series, kept)), values=values)
        width = self.values.shape[1]
        stays = np.asarray(kept.reshape(-1, width).all(axis=1))
        renumbered = paged.computed((np.cumsum(stays, dtype=np.int32) - 1).take, self.entities)
        table = replace(table, series=list(compress(self.series, stays.repeat(width))), entities=renumbered)
        return table.only(paged.computed(stays.take, self.entities))

    def from_file(self) -> Self:
        """Return a copy whose series, if they are new to a site, wait there for their live namesakes."""
        return replace(self, series=[structs.replace(series, is_imported=True) for series in self.series])

    def records(self, index: SeriesIndex, size: int | None = None) -> Iterator[tuple[Readings, Ints]]:
        """Yield a piece, or `size` cells, at a time, row by row, with their positions in `values.flat`."""
        destinations = [index.destination(series) for series in self.series]
        ids = np.array([id_ for id_, _ in destinations], np.int32)
        scales, offsets = np.array([convert for _, convert in destinations]).reshape(-1, 2).T
        converts = any(convert != SAME for _, convert in destinations)
        width = self.values.shape[1]
        told = 0
        for span in paged.spans(*self._arrays, cells=size):
            block = self.values[span]
            present = np.isfinite(block)
            cells = np.flatnonzero(present) + span.start * width
            rows, columns = np.divmod(cells, width)
            if self.entities is not None:
                columns += self.entities[rows] * width
            end_ns = self.times_ns[span].max()
            due = bisect_right(self.states, end_ns, lo=told, key=lambda state: state.time_ns)
            values = (
                converted(block[present], scales[columns], offsets[columns]) if converts else block[present]
            )
            batch = Batch.of(ids[columns], self.times_ns[rows], values)
            yield Readings(batch, tuple(self.states[told:due])), cells
            told = due

    @property
    def _arrays(self) -> list[paged.Array]:
        return [self.times_ns, self.values, self.rows, *([] if self.entities is None else [self.entities])]

    def _with(self, arrays: list[paged.Array]) -> Self:
        times_ns, values, rows, *entities = arrays
        return replace(self, times_ns=times_ns, values=values, rows=rows, entities=next(iter(entities), None))
