"""Readings laid out as rows and columns, as they come from a file or a data frame."""

from bisect import bisect_right
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import compress
from typing import Self

import numpy as np
from msgspec import structs

from vedette.core.arrays import Floats, Ids, Ints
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
    """Rows in order of time. Rows with the same time keep the order that they were given in."""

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
        if not (self.times_ns[1:] < self.times_ns[:-1]).any():
            return self
        order = np.argsort(self.times_ns, kind="stable")
        entities = None if self.entities is None else self.entities[order]
        return replace(
            self,
            times_ns=self.times_ns[order],
            values=self.values[order],
            rows=self.rows[order],
            entities=entities,
        )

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
            return replace(table, series=list(compress(self.series, kept)), values=self.values[:, kept])
        width = self.values.shape[1]
        stays = np.asarray(kept.reshape(-1, width).all(axis=1))
        rows = stays[self.entities]
        return replace(
            table,
            series=list(compress(self.series, stays.repeat(width))),
            times_ns=self.times_ns[rows],
            values=self.values[rows],
            rows=self.rows[rows],
            entities=(np.cumsum(stays, dtype=np.int32) - 1)[self.entities[rows]],
        )

    def from_file(self) -> Self:
        """Return a copy whose series, if they are new to a site, wait there for their live namesakes."""
        return replace(self, series=[structs.replace(series, is_imported=True) for series in self.series])

    def records(self, index: SeriesIndex, size: int = 1 << 18) -> Iterator[tuple[Readings, Ints]]:
        """Yield about `size` readings at a time, row by row, each with its position in `values.flat`."""
        destinations = [index.destination(series) for series in self.series]
        ids = np.array([id_ for id_, _ in destinations], np.int32)
        scales, offsets = np.array([convert for _, convert in destinations]).reshape(-1, 2).T
        converts = any(convert != SAME for _, convert in destinations)
        width = self.values.shape[1]
        step = max(1, size // max(1, width))
        told = 0
        for start in range(0, len(self), step):
            block = self.values[start : start + step]
            present = np.isfinite(block)
            cells = np.flatnonzero(present) + start * width
            rows, columns = np.divmod(cells, width)
            if self.entities is not None:
                columns += self.entities[rows] * width
            end_ns = self.times_ns[start : start + step].max()
            due = bisect_right(self.states, end_ns, lo=told, key=lambda state: state.time_ns)
            values = (
                converted(block[present], scales[columns], offsets[columns]) if converts else block[present]
            )
            batch = Batch.of(ids[columns], self.times_ns[rows], values)
            yield Readings(batch, tuple(self.states[told:due])), cells
            told = due
