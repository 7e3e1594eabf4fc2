"""Moves the history of merged series to those that they go on in, and deletes that of removed ones."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import sqlalchemy as sa

from vedette.core.arrays import Structs
from vedette.core.batch import Batch
from vedette.core.errors import BusyError
from vedette.core.units import converted
from vedette.formats.parquet import Selection
from vedette.store import schema, totals
from vedette.store.history import History
from vedette.store.ordering import by_series_and_time
from vedette.store.segments import Segment, reaching
from vedette.store.shelving import Shelver
from vedette.store.strikes import Strike, load_strikes
from vedette.store.view import View


class Move(NamedTuple):
    """Where a series' readings go, and how they convert. Without a series to go `into`, they are deleted."""

    into: int | None
    scale: float = 1.0
    offset: float = 0.0


def move(history: History, shelver: Shelver, moves: Mapping[int, Move]) -> None:
    """Make the moves in one commit. The tail must hold none of these series. Doing it twice is harmless.

    Where both series have a reading at one time, the one that goes on keeps its own.
    """
    view, sources = history.view, Selection(np.array(sorted(moves), np.int32))
    old = [
        one for one in reaching([*view.segments, *view.shelf.rollups], sources) if _holds(view, one, sources)
    ]
    if not old:
        return
    strikes = [one for one in view.strikes if one.series in moves]
    following = [one for one in strikes if _can_follow(view, one, moves[one.series].into)]
    view = replace(view, tail=Batch.empty(), strikes=[one for one in strikes if one not in following])

    new: list[Segment] = []
    added = np.zeros(0, totals.TOTAL)
    for batch in _moved(view, moves):
        new += shelver.write(batch, view.position, "readings")
        added = totals.grown(added, int(batch.series.max()) + 1)
        totals.add_newer(added, batch)
    for batch in _moved(view.of_rollups(), moves):
        new += shelver.write(batch, view.position, "rollup")
    for file in old:
        for batch in view.of([file]).slices(Selection()):
            if kept := batch[~np.isin(batch.series, list(moves))]:
                new += shelver.write(kept, file.position, file.kind)
    if not view.are_sound(old):
        raise BusyError("A file of the history is damaged, and has to be set aside first.")

    counts, left = added, view.strikes

    def follow(connection: sa.Connection) -> None:
        nonlocal counts, left
        counts = _totals_after(np.frombuffer(schema.meta_value(connection, "totals"), totals.TOTAL), added)
        counts[[id_ for id_ in moves if id_ < len(counts)]] = 0
        schema.put(connection, schema.meta, name="totals", value=counts.tobytes())
        row = schema.strikes.c
        for one in following:
            connection.execute(
                sa.update(schema.strikes).where(row.id == one.id).values(series=moves[one.series].into)
            )
        for one in view.strikes:
            connection.execute(sa.delete(schema.strikes).where(row.id == one.id))
        left = load_strikes(connection)

    live = shelver.swap(old, new, follow)
    history.strike_out(left)
    history.shorten(live, counts)


def _holds(view: View, file: Segment, sources: Selection) -> bool:
    return view.of([file]).extent(sources).readings > 0


def _can_follow(view: View, strike: Strike, into: int | None) -> bool:
    """A strike must not hide the other series' own readings. Where it would, the struck ones are left out."""
    if into is None:
        return False
    return not view.extent(Selection(np.array([into], np.int32), strike.start_ns, strike.end_ns)).readings


def _moved(view: View, moves: Mapping[int, Move]) -> Iterator[Batch]:
    """Yield the readings under their new ids, one period after the other."""
    rows = sorted((id_, *one) for id_, one in moves.items() if one.into is not None)
    if not rows:
        return
    ids, into, scales, offsets = map(np.array, zip(*rows, strict=True))
    for batch in view.slices(Selection(ids.astype(np.int32))):
        if not (batch := view.unstruck(batch)):
            continue
        row = np.searchsorted(ids, batch.series)
        values = converted(batch.values, scales[row], offsets[row])
        batch = by_series_and_time(Batch.of(into[row], batch.times_ns, values))
        period = Selection(np.unique(batch.series), int(batch.times_ns.min()), int(batch.times_ns.max()))
        for own in view.slices(period):
            batch = _without(batch, own)
        if batch:
            yield batch


def _without(batch: Batch, others: Batch) -> Batch:
    """Leave out the readings whose series and time are among the others'."""
    blanks = Batch(others.series, others.times_ns, np.full(len(others), np.nan))
    both = by_series_and_time(Batch.join([batch, blanks]))
    return both[~np.isnan(both.values)]


def _totals_after(before: Structs, added: Structs) -> Structs:
    after = totals.grown(before, len(added))
    own = after[: len(added)]
    is_newer = (added["count"] > 0) & ((own["count"] == 0) | (added["last_ns"] > own["last_ns"]))
    own["count"] += added["count"]
    for field in ("last_ns", "last_value"):
        own[field][is_newer] = added[field][is_newer]
    return after
