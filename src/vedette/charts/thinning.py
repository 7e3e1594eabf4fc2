"""Chooses the few readings that look like all of them."""

from itertools import pairwise

import numpy as np

from vedette.core import paged
from vedette.core.arrays import Floats, Ints

_GAP_FACTOR = 3.5


def find_gaps(times_ns: Ints, most: int) -> Ints:
    """Return the positions of the readings that end unusually long pauses, at most the `most` longest."""
    starts = np.arange(0, len(times_ns) - 1, 1 + (len(times_ns) - 1) // 10_000)
    sample = paged.taken(times_ns, starts + 1) - paged.taken(times_ns, starts)
    if not sample.any():
        return np.zeros(0, np.int64)
    # Well above the median, because a sensor that reports on change has many long pauses that aren't gaps.
    usual = np.quantile(sample[sample > 0], 0.9, method="lower")
    gaps, lengths = np.zeros((2, 0), np.int64)
    for rows in paged.spans(times_ns[1:]):
        pauses = np.diff(times_ns[rows.start : rows.stop + 1])
        long = np.flatnonzero(pauses > _GAP_FACTOR * usual)
        gaps, lengths = np.append(gaps, rows.start + long + 1), np.append(lengths, pauses[long])
        longest = np.argsort(-lengths, kind="stable")[:most]
        gaps, lengths = gaps[longest], lengths[longest]
    return np.sort(gaps)


def thin(times_ns: Ints, values: Floats, points: int, keep: Ints, focus: Ints) -> Ints:
    """Return the positions of about `points` readings: the lowest and highest of each short span.

    The ends and `keep` are among them. Spans get ever shorter towards each position in `focus`, so that there
    is detail at any zoom.
    """
    length = len(values)
    if length <= points:
        return np.arange(length)
    edges = _even_edges(times_ns, points // (3 if len(focus) else 2))
    if len(focus):
        steps = np.geomspace(1, length / 20, points // (12 * len(focus))).astype(np.int64)
        edges = np.append(edges, np.add.outer(focus, np.append(steps, -steps)))
    edges = np.unique(np.append(edges, keep).clip(0, length))
    extremes = [
        start + extreme
        for some in paged.between(edges, values)
        for start, end in pairwise(some.tolist())
        for extreme in (values[start:end].argmin(), values[start:end].argmax())
    ]
    return np.unique(np.concatenate([[0, length - 1], extremes, keep, focus]))


def _even_edges(times_ns: Ints, spans: int) -> Ints:
    """Return edges even in time. Crowded spans are cut again, or a stray time would put all else in one."""
    length = len(times_ns)
    moments = np.linspace(times_ns[0], times_ns[-1], spans, endpoint=False).astype(np.int64)
    by_time = np.concatenate([[0], paged.searched(times_ns, moments[1:]), [length]])
    by_count = np.arange(spans) * length // spans
    crowded = np.diff(by_time) > 2 * length / spans
    return np.append(by_time, by_count[crowded[np.searchsorted(by_time, by_count, side="right") - 1]])
