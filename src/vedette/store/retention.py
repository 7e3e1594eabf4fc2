"""Deletes old readings and states, if the user has asked for that, and keeps extremes as roll-ups."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import sqlalchemy as sa

from vedette.core.batch import Batch
from vedette.core.times import DAY, EARLIEST, HOUR, LATEST, MINUTE, WEEK
from vedette.formats.parquet import Selection
from vedette.store import merging, old_states, schema
from vedette.store.database import Database
from vedette.store.history import History
from vedette.store.ordering import by_series_and_time
from vedette.store.outlines import outline
from vedette.store.segments import Segment
from vedette.store.shelving import Shelver
from vedette.store.totals import TOTAL
from vedette.store.view import View

ROLLUP_SPAN = 3 * HOUR
SHRUNK = 0.9
"""A history that has outgrown its size is cut to this share of it, so that it isn't cut again at once."""
STATES_SHARE = 0.25
"""Readings crowd states out only down to this share of the size."""
CUT_EVERY = 10 * MINUTE
LEAP, DOUBTED_FOR = WEEK, DAY


@dataclass(frozen=True)
class Keeping:
    age_ns: int | None = None
    size: int | None = None
    """The size is in bytes. Roll-ups may take half of it."""
    rollups: bool = True


class Calendar:
    """Makes deleting wait a day after a leap, so that a clock that is years ahead can't empty the history."""

    def __init__(self, database: Database, name: str = "retention clock") -> None:
        self._database, self._name = database, name
        with database.read() as connection:
            self._believed_ns = int(schema.meta_value(connection, name) or LATEST)
        self._leapt_ns = EARLIEST

    def doubts(self, now_ns: int) -> bool:
        if now_ns - self._believed_ns < LEAP:
            self._leapt_ns = EARLIEST
            return False
        if not 0 <= now_ns - self._leapt_ns < LEAP:
            self._leapt_ns = now_ns
        return now_ns - self._leapt_ns < DOUBTED_FOR

    def believe(self, now_ns: int) -> None:
        """Store the time that is believed to be right. After LATEST, any time will be believed."""
        if now_ns != self._believed_ns:
            with self._database.write() as connection:
                schema.put(connection, schema.meta, name=self._name, value=b"%d" % now_ns)
            self._believed_ns = now_ns


def fit_states(database: Database, view: View, size: int) -> int:
    """Cut the states down to what the files leave of the size, or to their share. Return the files' room."""
    share, taken = round(STATES_SHARE * size), old_states.size(database)
    room = max(share, size - sum(one.size for one in view.shelf.files))
    if taken > room:
        old_states.shed(database, taken - round(SHRUNK * room))
        taken = old_states.size(database)
    return size - min(taken, share)


def cuts_for_size(view: View, size: int) -> tuple[int, int]:
    """Return the times from which to keep readings, and roll-ups, so that the history fits."""
    total, of_rollups = (sum(one.size for one in files) for files in (view.shelf.files, view.shelf.rollups))
    if total <= size:
        return EARLIEST, EARLIEST
    excess, of_rollups_excess = total - SHRUNK * size, max(0, of_rollups - SHRUNK * size / 2)
    return _cut(view, view.segments, excess - of_rollups_excess), _cut(
        view, view.shelf.rollups, of_rollups_excess
    )


def _cut(view: View, files: Sequence[Segment], excess: float) -> int:
    """Return the time before which the files hold about `excess` bytes, sparing their newest readings."""
    if excess <= 0 or not files:
        return EARLIEST
    outlines, by_end = view.shelf.outlines, sorted(files, key=lambda one: one.last_ns)
    sizes = np.cumsum([one.size + (outlines[one.name].size if one.name in outlines else 0) for one in by_end])
    last = min(int(np.searchsorted(sizes, excess)), len(files) - 1)
    readings = excess * sum(one.readings for one in by_end[: last + 1]) / max(sizes[last], 1)
    enough = Selection(end_ns=by_end[last].last_ns)
    steps, counts = view.parquet.count_by(f"time_ns // {CUT_EVERY}", view.of(files).paths(enough), enough)
    if not len(steps):
        return EARLIEST
    step = int(steps[min(int(np.searchsorted(np.cumsum(counts), readings)), len(steps) - 1)])
    return min(step + 1, by_end[-1].last_ns // CUT_EVERY) * CUT_EVERY


def expire(history: History, shelver: Shelver, keep_ns: int, keep_rollups_ns: int) -> bool:
    """Delete what is older than these times, and say whether there was any.

    All segments change in one commit. Otherwise a value that had been replaced could come back.
    """
    view = history.view
    old = [one for one in view.segments if one.first_ns < keep_ns]
    old_rollups = [one for one in view.shelf.rollups if one.first_ns < keep_rollups_ns]
    if not (old or old_rollups):
        return False
    new: list[Segment] = []
    gone = np.zeros(len(history.counted()[1]), np.int64)
    rollups: list[Batch] = []

    def write_rollups() -> None:
        if batch := by_series_and_time(Batch.join(rollups)):
            new.extend(shelver.write(batch, view.position, "rollup"))
        rollups.clear()

    for piece in view.of(old).in_pieces(merging.PIECE):
        piece = piece[piece.times_ns < keep_ns]
        gone += np.bincount(piece.series, minlength=len(gone))
        piece = view.unstruck(piece[piece.times_ns >= keep_rollups_ns])
        rollups.append(outline(piece, ROLLUP_SPAN, ends=False))
        if sum(map(len, rollups)) >= merging.PIECE:
            write_rollups()
    write_rollups()
    for files, start_ns in ((old, keep_ns), (old_rollups, keep_rollups_ns)):
        for file in files:
            for kept in view.of([file]).slices(Selection(start_ns=start_ns)):
                new += shelver.write(kept, file.position, file.kind)
    if not view.are_sound([*old, *old_rollups]):
        return True  # And again, once the damage is set aside.

    totals = np.zeros(0, TOTAL)

    def count_down(connection: sa.Connection) -> None:
        nonlocal totals
        totals = np.frombuffer(schema.meta_value(connection, "totals"), TOTAL).copy()
        totals["count"] -= gone[: len(totals)]
        schema.put(connection, schema.meta, name="totals", value=totals.tobytes())

    live = shelver.swap([*old, *old_rollups], new, count_down)
    history.shorten(live, totals)
    return True
