"""The last day of a series, as a small line. They are read in the background, and a page never waits long."""

import logging
import threading
import time
from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from vedette.core.arrays import Floats, Ints
from vedette.core.batch import Batch
from vedette.core.errors import BusyError, StoreError
from vedette.core.times import DAY, SECOND
from vedette.core.worker import start_thread
from vedette.formats.parquet import Selection
from vedette.store.history import History
from vedette.store.outlines import SPAN
from vedette.store.thinning import thinned

log = logging.getLogger(__name__)

WIDTH, HEIGHT = 200, 100
POINTS = 100
KEPT = 2000
PATIENCE_S = 0.05
FRESH_S = 120.0
TIME_SHARE = 0.1

Latest = tuple[int, int, float]
"""A series' totals: its count, and the time and value of its last reading."""


class Sparklines:
    def __init__(self, history: History) -> None:
        self._history = history
        self._kept: dict[int, tuple[float, int, Batch]] = {}
        """By series: until when it is fresh, how many readings there were, and the thinned ones."""
        self._reading = threading.Lock()
        self._rested_s = 0.0

    def of(self, wanted: Mapping[int, Latest]) -> dict[int, str]:
        """Return SVG points for the series that are read by now. Each line ends in the latest reading."""
        now_s, kept = time.monotonic(), dict(self._kept)
        due = {id_: latest for id_, latest in wanted.items() if id_ not in kept}
        if not due and now_s > self._rested_s:
            due = {id_: new for id_, new in wanted.items() if now_s > kept[id_][0] and new[0] != kept[id_][1]}
        if due and self._reading.acquire(blocking=False):
            start_thread("sparklines", lambda: self._read(due), awaited_at_exit=True).join(PATIENCE_S)
            kept = dict(self._kept)
        return {
            id_: _points(np.append(batch.times_ns, time_ns), np.append(batch.values, value))
            for id_, (_, time_ns, value) in wanted.items()
            if id_ in kept and len(batch := kept[id_][2])
        }

    def _read(self, due: Mapping[int, Latest]) -> None:
        started_s, view = time.monotonic(), self._history.view
        try:
            view = replace(view, tail=Selection(np.array(list(due), np.int32)).pick(view.tail))
            for id_, (count, last_ns, _) in due.items():
                day = Selection(np.array([id_], np.int32), (last_ns - DAY) // SPAN * SPAN)
                batch = thinned(view, day, POINTS)
                step_s = np.ptp(batch.times_ns) / SECOND / POINTS if len(batch) else FRESH_S
                self._kept[id_] = started_s + min(step_s, FRESH_S), count, batch
            for id_ in list(self._kept)[:-KEPT]:
                del self._kept[id_]
        except (StoreError, BusyError) as error:
            log.error("%s", error)
            self._kept |= {
                id_: (started_s + FRESH_S, 0, Batch.empty()) for id_ in due if id_ not in self._kept
            }
        finally:
            self._rested_s = started_s + (time.monotonic() - started_s) / TIME_SHARE
            self._reading.release()


def _points(times_ns: Ints, values: Floats) -> str:
    across, up = _share(times_ns.astype(np.float64)), _share(values)
    points = np.column_stack([across * WIDTH, (1 - up) * HEIGHT]).round().astype(np.int64)
    return " ".join(map(str, points.ravel().tolist()))


def _share(numbers: Floats) -> Floats:
    """Scale from 0 for the least to 1 for the greatest. Halve first, so the range can't overflow."""
    above = numbers / 2 - numbers.min() / 2
    return above / above.max() if above.any() else np.full(len(numbers), 0.5)
