"""Learns what set a missed event apart from the days before it, and reports its look-alikes.

The series is seen through a few views, scaled to the marked period's length. The one in which the period
stood out most becomes a tripwire. Unlike a match of the whole shape, that forgives a loosely marked period,
and alerts while the look-alike is still going on.
"""

import math
from collections.abc import Iterator
from zoneinfo import ZoneInfo

import numpy as np
from msgspec import Struct

from vedette.core import words
from vedette.core.arrays import Floats, Ints
from vedette.core.findings import Finding
from vedette.core.kernels import kernel
from vedette.core.memory import Notes
from vedette.core.records import Marked
from vedette.core.series_index import SeriesIndex
from vedette.core.times import DAY, HOUR, MINUTE, to_datetime
from vedette.detect.verdicts.known import LONGEST_NS, SHORTEST_NS, VIEWS, Known, KnownEvent, Tripwire
from vedette.detect.verdicts.looks import Stretch

KIND = "pattern"
MARKS_PER_SERIES = 8
"""A series keeps so many marked events. The oldest go first."""
BLOCK_NS, BLOCKS, MIN_BLOCKS = DAY, 14, 3
"""An event is compared with the peaks of the two weeks before it, and needs three days of them."""
STANDS_OUT = 0.2
STANDS_OUT_AGAIN = 1.0
"""By this share of a view's ordinary swing at least; and by this, if the like has happened before."""
SHARE = 0.6
"""The level lies this far along the way from an ordinary peak to the event's."""
CALM_NS = 30 * MINUTE, 4 * HOUR
"""Its alert ends after a calm as long as the event was, within these bounds."""

# Each view is one of three signals, averaged over a share of the span. Their negatives follow them.
_OFF_EXPECTED, _OFF_RECENT, _STEP = range(3)
_SIGNALS = np.array([_OFF_EXPECTED] * 3 + [_OFF_RECENT] * 3 + [_STEP] * 2)
_SHARES = np.array([0, 1 / 16, 1 / 4] * 2 + [1 / 16, 1 / 4])
_WEIGHTS = np.tile(np.where(_SIGNALS == _STEP, 0.5, 1.0), 2)
"""Every jump also shows in the steps, which can't tell up from down."""
_HALF = VIEWS // 2
_RECENT, _LAST = _HALF, _HALF + 1


@kernel
def _measure(gaps: Floats, values: Floats, expected: Floats, state: Floats, views: Floats) -> None:
    """`gaps` are the times since the readings before, in spans."""
    for row in range(len(values)):
        value = values[row]
        signals = value - expected[row], value - state[_RECENT], abs(value - state[_LAST])
        for view in range(_HALF):
            weight = -math.expm1(-gaps[row] / _SHARES[view]) if _SHARES[view] else 1.0
            state[view] += weight * (signals[_SIGNALS[view]] - state[view])
            views[row, view], views[row, _HALF + view] = state[view], -state[view]
        state[_RECENT] -= math.expm1(-gaps[row] / 2) * signals[_OFF_RECENT]
        state[_LAST] = value


class _Run(Struct):
    """What the readings so far have left behind."""

    first_ns: int
    last_ns: int
    state: list[float]
    blocks: dict[int, list[float]] = {}
    """The peaks of the views in each stretch of time before the event."""
    peaks: list[float] = []
    """The peaks of the views during the event."""
    tripped_ns: int | None = None
    alerting: bool = False


class PatternSearch(Struct):
    """Looks out for one event on one series."""

    start_ns: int
    end_ns: int | None
    """None if the event was learned elsewhere."""
    span_ns: int
    tripwire: Tripwire | None = None
    run: _Run | None = None

    def views(self, stretch: Stretch) -> Floats:
        times_ns, values = stretch.times_ns, stretch.values
        if self.run is None:
            self.run = _Run(int(times_ns[0]), int(times_ns[0]), [0.0] * _HALF + [values[0].item()] * 2)
        gaps = np.diff(times_ns, prepend=self.run.last_ns) / self.span_ns
        state, views = np.array(self.run.state), np.empty((len(values), VIEWS))
        _measure(gaps, values, (stretch.low + stretch.high) / 2, state, views)
        self.run.state, self.run.last_ns = state.tolist(), int(times_ns[-1])
        return views

    def study(self, times_ns: Ints, views: Floats) -> None:
        """Take readings from before the event's end."""
        assert self.run
        run, before = self.run, times_ns < self.start_ns
        blocks = times_ns[before] // max(self.span_ns, BLOCK_NS)
        for block in np.unique(blocks)[-BLOCKS:].tolist():
            run.blocks[block] = _peaks(run.blocks.get(block, []), views[before][blocks == block])
        run.blocks = dict(sorted(run.blocks.items())[-BLOCKS:])
        if not before.all():
            run.peaks, run.tripped_ns = _peaks(run.peaks, views[~before]), int(times_ns[-1])
            self.tripwire = self._choose(np.array(list(run.blocks.values())), np.array(run.peaks))

    def crossings(self, times_ns: Ints, views: Floats) -> Iterator[tuple[int, bool]]:
        """Yield where look-alikes begin (True) and end. The tail of the marked event is not one."""
        assert self.run and self.tripwire
        run, calm_ns = self.run, min(max(self.span_ns, CALM_NS[0]), CALM_NS[1])
        over = (views[:, self.tripwire.view] > self.tripwire.level) & (times_ns > run.first_ns + self.span_ns)
        long_ago = run.first_ns - calm_ns - 1 if run.tripped_ns is None else run.tripped_ns
        tripped_ns = np.maximum.accumulate(np.append(long_ago, np.where(over, times_ns, long_ago)))
        run.tripped_ns = int(tripped_ns[-1])
        calm = tripped_ns[:-1] < times_ns - calm_ns
        for place in np.flatnonzero(calm & (over | np.append(True, (over | ~calm)[:-1]))).tolist():
            if run.alerting:
                yield place, False
            if over[place]:
                yield place, True
            run.alerting = bool(over[place])

    def _choose(self, blocks: Floats, peaks: Floats) -> Tripwire | None:
        if len(blocks) < MIN_BLOCKS:
            return None
        ordinary = np.median(blocks, axis=0)
        swing = ordinary + np.roll(ordinary, _HALF)
        rise, levels = peaks - ordinary, ordinary + SHARE * (peaks - ordinary)
        before = (blocks > levels).sum(axis=0)
        stands_out = rise > swing * np.where(before, STANDS_OUT_AGAIN, STANDS_OUT)
        if not stands_out.any():
            return None
        # First the view that would have alerted least before the event, then the one that it moved most.
        moved = _WEIGHTS * rise / np.maximum(swing, 1e-3 * np.abs(rise) + np.finfo(float).tiny)
        view = int(np.lexsort((-moved, before, ~stands_out))[0])
        return Tripwire(view, float(levels[view]), self.span_ns, self.start_ns)


def _peaks(earlier: list[float], views: Floats) -> list[float]:
    peaks: list[float] = np.maximum(views.max(axis=0), earlier or -np.inf).tolist()
    return peaks


class MissedEvents:
    """Needs the range that the learners expect, so it rests while a series is new or a machine stopped."""

    def __init__(self, series: SeriesIndex, zone: ZoneInfo, known: Known) -> None:
        self._series = series
        self._zone = zone
        self._known = known
        self._met = 0
        self.memory = Notes(dict[int, list[PatternSearch]], {})

    def series(self) -> list[int]:
        """Return the series that are searched for a missed event."""
        new = range(self._met, len(self._series))
        for event in self._known.missed:
            for id_ in new:
                if event.fits(self._series[id_]):
                    lookouts, wire = self.memory.value.setdefault(id_, []), event.tripwire
                    if all(lookout.start_ns != wire.time_ns for lookout in lookouts):
                        lookouts.append(PatternSearch(wire.time_ns, None, wire.span_ns, wire))
        self._met = new.stop
        return list(self.memory.value)

    def mark(self, mark: Marked) -> None:
        """A mark replaces those that it overlaps, so "normal" takes "missed" back. `Relearn` follows."""
        span_ns = min(max(mark.end_ns - mark.start_ns, SHORTEST_NS), LONGEST_NS)
        for series in mark.series:
            lookouts = [
                lookout
                for lookout in self.memory.value.pop(series, [])
                if lookout.end_ns is None or lookout.end_ns < mark.start_ns or mark.end_ns < lookout.start_ns
            ]
            if mark.meaning == "missed":
                lookouts.append(PatternSearch(mark.start_ns, mark.end_ns, span_ns))
            oldest = [lookout for lookout in lookouts if lookout.end_ns is not None][:-MARKS_PER_SERIES]
            if lookouts:
                self.memory.value[series] = [lookout for lookout in lookouts if lookout not in oldest]

    def drop_unknown(self) -> None:
        """Stop looking out for known events that the settings no longer name, unless one is alerting."""
        for series, lookouts in self.memory.value.items():
            named = [event.tripwire for event in self._known.missed if event.fits(self._series[series])]
            lookouts[:] = [
                one
                for one in lookouts
                if one.end_ns is not None or one.tripwire in named or (one.run and one.run.alerting)
            ]

    def restart(self, series: int) -> None:
        for lookout in self.memory.value.get(series, ()):
            lookout.run = None

    def observe(self, series: int, stretch: Stretch) -> Iterator[Finding]:
        stretch = stretch.only(~np.isnan(stretch.low))
        for lookout in self.memory.value.get(series, ()) if len(stretch.values) else ():
            views, end_ns = lookout.views(stretch), lookout.end_ns
            studied = 0 if end_ns is None else int(np.searchsorted(stretch.times_ns, end_ns, side="right"))
            if studied:
                lookout.study(stretch.times_ns[:studied], views[:studied])
            if lookout.tripwire:
                after = stretch.only(slice(studied, None))
                for place, began in lookout.crossings(after.times_ns, views[studied:]):
                    yield self._finding(series, lookout.tripwire, after, place, began)

    def export(self) -> tuple[KnownEvent, ...]:
        return self._known.missed + tuple(
            KnownEvent(self._series[series].device, self._series[series].metric, lookout.tripwire)
            for series, lookouts in list(self.memory.value.items())
            for lookout in lookouts
            if lookout.tripwire and lookout.end_ns is not None
        )

    def _finding(self, id_: int, tripwire: Tripwire, stretch: Stretch, place: int, began: bool) -> Finding:
        index, time_ns, value, low, high, *_ = (column[place].item() for column in stretch)
        name, series = f"missed {tripwire.time_ns}", self._series[id_]
        if not began:
            return Finding(name, id_, KIND, "ended", time_ns, index)
        summary = (
            f"{series.label} is {words.quantity(value, series.display, (high - low) / 4)}, and looks like "
            f"the event of {to_datetime(tripwire.time_ns, self._zone):%Y-%m-%d %H:%M} "
            "that was marked as missed."
        )
        evidence = {"value": value, "low": low, "high": high, "direction": 1 if tripwire.view < _HALF else -1}
        return Finding(name, id_, KIND, "began", time_ns, index, summary, evidence)
