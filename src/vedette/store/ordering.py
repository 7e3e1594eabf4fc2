"""Puts readings in the order in which they are kept."""

import numpy as np

from vedette.core.arrays import Ids, Ints
from vedette.core.batch import Batch
from vedette.core.kernels import kernel


def by_series_and_time(batch: Batch) -> Batch:
    """Of readings with the same series and time, the last one stays."""
    if not len(batch):
        return batch
    order = np.empty(len(batch), np.int64)
    counts = np.bincount(batch.series)
    _group(batch.series, np.cumsum(counts) - counts, order)
    batch = batch[order]
    same_series = batch.series[1:] == batch.series[:-1]
    if not (same_series & (batch.times_ns[1:] <= batch.times_ns[:-1])).any():
        return batch
    batch = batch[np.lexsort((batch.times_ns, batch.series))]
    replaced = same_series & (batch.times_ns[1:] == batch.times_ns[:-1])
    return batch[np.append(~replaced, True)]


@kernel
def _group(series: Ids, next_free: Ints, order: Ints) -> None:
    """A counting sort. Readings that arrived in order of time need no other."""
    for index in range(len(series)):
        order[next_free[series[index]]] = index
        next_free[series[index]] += 1
