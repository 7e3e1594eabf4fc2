"""A segment's outline: of each fast series, the first, lowest, highest and last reading of every half hour.

A chart of months needs no more. Outlines hold real readings, and a segment is complete without one.
"""

from pathlib import Path

import numpy as np

from vedette.core.batch import Batch
from vedette.core.times import MINUTE
from vedette.store.extremes import extremes

SPAN = 30 * MINUTE
# A slower series is read quickly as it is, and its outline would add over a sixteenth to its size.
FAST_READINGS_PER_SPAN = 64


def outline_path(segment: Path) -> Path:
    return segment.with_name(f"{segment.name}.outline")


def outline(batch: Batch) -> Batch:
    """Of readings that are sorted by series and time."""
    if not len(batch):
        return batch
    spans = batch.times_ns // SPAN
    first = np.append(True, (spans[1:] != spans[:-1]) | (batch.series[1:] != batch.series[:-1]))
    return batch[first | np.roll(first, -1) | extremes(np.cumsum(first, dtype=np.int64), batch.values)]


def outline_of_fast(batch: Batch) -> Batch:
    counts = np.bincount(batch.series)
    if counts.max() < FAST_READINGS_PER_SPAN:
        return Batch.empty()
    kept = outline(batch)
    return kept[(4 * counts >= FAST_READINGS_PER_SPAN * np.bincount(kept.series))[kept.series]]
