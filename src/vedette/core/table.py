"""Readings laid out as rows and columns, as they come from a file or a data frame."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from vedette.core.arrays import Floats, Ids, Ints
from vedette.core.batch import Batch, State
from vedette.core.series import Series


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

    def __len__(self) -> int:
        return len(self.times_ns)

    def batches(self, size: int = 1 << 18) -> Iterator[tuple[Batch, Ints]]:
        """About `size` readings at a time, row by row, each with the position of its row in this table."""
        width = self.values.shape[1]
        step = max(1, size // max(1, width))
        for start in range(0, len(self), step):
            cells = self.values[start : start + step]
            present = np.isfinite(cells)
            positions, series = np.nonzero(present)
            positions += start
            if self.entities is not None:
                series += self.entities[positions] * width
            yield Batch.of(series, self.times_ns[positions], cells[present]), positions
