"""A series with fewer points that still shows its extremes."""

from collections.abc import Iterable

import numpy as np

from vedette.core.arrays import Ints
from vedette.core.batch import Batch
from vedette.formats.parquet import Selection
from vedette.store.extremes import extremes
from vedette.store.history import View
from vedette.store.ordering import by_series_and_time
from vedette.store.outlines import SPAN, outline, outline_path

MOST_REREADS = 8


def thinned(view: View, selection: Selection, points: int) -> Batch:
    """At most `points` readings of one series: the lowest and the highest of equal stretches of time."""
    stretches = points // 2
    long_ns = stretches * SPAN // 2
    if selection.end_ns - selection.start_ns >= long_ns:
        sketch = _sketch(view, selection)
        if len(sketch) and int(sketch.times_ns[-1]) - int(sketch.times_ns[0]) >= long_ns:
            # Stretches are whole spans here, so that a stretch's extremes are among those of its spans.
            first, last = (sketch.times_ns[[0, -1]] // SPAN).tolist()
            stretch_ns = ((last - first) // stretches + 1) * SPAN
            return sketch if len(sketch) <= points else _thin([sketch], first * SPAN, stretch_ns)
    readings, first_ns, last_ns = view.extent(selection)
    if readings <= points:
        return Batch.join(list(view.read(selection)))
    return _thin(view.read(selection), first_ns, (last_ns - first_ns) // stretches + 1)


def _thin(batches: Iterable[Batch], origin_ns: int, stretch_ns: int) -> Batch:
    def thin(batch: Batch) -> Batch:
        return batch[extremes((batch.times_ns - origin_ns) // stretch_ns, batch.values)]

    # A stretch may straddle two slices, so their extremes are thinned once more.
    return thin(Batch.join([thin(batch) for batch in batches]))


def _sketch(view: View, selection: Selection) -> Batch:
    """Readings in order of time, among which are the ends and the extremes of every span."""
    assert selection.series is not None
    series = int(selection.series[0])
    around = _whole_spans(selection.start_ns // SPAN, selection.end_ns // SPAN, Selection(selection.series))
    paths = view.paths(around)
    outlined = view.parquet.holding([path for path in map(outline_path, paths) if path.exists()], series)
    stored = view.parquet.read([outline_path(p) if outline_path(p) in outlined else p for p in paths], around)
    rough = Batch.join([stored, by_series_and_time(around.pick(view.tail))])
    rough = rough[np.argsort(rough.times_ns // SPAN, kind="stable")]

    # An outline can't be trusted where a later file reaches back into it, and so may replace its readings,
    # nor where it is cut by a strike or by an end of the selection.
    times_ns, spans = rough.times_ns, rough.times_ns // SPAN
    doubtful = np.append(False, times_ns[1:] <= times_ns[:-1])[: len(rough)]
    dropped = (times_ns < selection.start_ns) | (times_ns > selection.end_ns)
    doubtful |= dropped
    for strike in view.strikes:
        if strike.series == series:
            doubtful |= np.isin(spans, [strike.start_ns // SPAN, strike.end_ns // SPAN])
            dropped |= (times_ns >= strike.start_ns) & (times_ns <= strike.end_ns)
    reread: list[Batch] = []
    for first, last in _runs(np.unique(spans[doubtful])):
        dropped |= (spans >= first) & (spans <= last)
        reread += map(outline, view.read(_whole_spans(first, last, selection)))
    return by_series_and_time(Batch.join([rough[~dropped], *reread]))


def _whole_spans(first: int, last: int, within: Selection) -> Selection:
    return within._replace(
        start_ns=max(first * SPAN, within.start_ns), end_ns=min((last + 1) * SPAN - 1, within.end_ns)
    )


def _runs(spans: Ints) -> list[tuple[int, int]]:
    """A few ranges that cover the spans, and leave out the longest stretches between them."""
    if not len(spans):
        return []
    steps = np.diff(spans)
    cuts = np.sort(np.argsort(-steps)[: min(MOST_REREADS - 1, int((steps > 1).sum()))])
    return list(zip(spans[[0, *cuts + 1]].tolist(), spans[[*cuts, -1]].tolist(), strict=True))
