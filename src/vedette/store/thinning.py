"""A series with fewer points that still shows its extremes."""

import numpy as np

from vedette.core.arrays import Flags, Floats, Ints
from vedette.core.batch import Batch
from vedette.core.kernels import kernel
from vedette.formats.parquet import Selection
from vedette.store.history import View


def thinned(view: View, selection: Selection, points: int) -> Batch:
    """At most `points` readings of one series: the lowest and the highest of equal stretches of time."""
    readings, first_ns, last_ns = view.extent(selection)
    if readings <= points:
        return Batch.join(list(view.read(selection)))
    stretch_ns = (last_ns - first_ns) // (points // 2) + 1

    def extremes(batch: Batch) -> Batch:
        keep = np.zeros(len(batch), np.bool_)
        _flag_extremes((batch.times_ns - first_ns) // stretch_ns, batch.values, keep)
        return batch[keep]

    # A stretch may straddle two slices, so their extremes are thinned once more.
    return extremes(Batch.join([extremes(batch) for batch in view.read(selection)]))


@kernel
def _flag_extremes(stretches: Ints, values: Floats, keep: Flags) -> None:
    lowest = highest = 0
    for index in range(1, len(values) + 1):
        if index == len(values) or stretches[index] != stretches[lowest]:
            keep[lowest] = keep[highest] = True
            lowest = highest = index
        elif values[index] < values[lowest]:
            lowest = index
        elif values[index] > values[highest]:
            highest = index
