"""At a site: how far its centre has got, and what it still lacks."""

from collections.abc import Mapping, Sequence
from contextlib import closing
from typing import Any

import msgspec
import numpy as np
import sqlalchemy as sa
from msgspec import Struct

from vedette.core.alert import Alert
from vedette.core.batch import Batch, State
from vedette.core.records import Forwarded, Readings
from vedette.core.times import EARLIEST
from vedette.formats.parquet import Selection
from vedette.store import journal, schema
from vedette.store.store import Store

NOTE = "forwarded"
PAGES = 16
"""In an alert's state: the centre was asked to send its messages."""
_WORDING = 2 * PAGES
"""From here up, an open alert's state has a checksum of its latest change."""
_CHECKSUMS = 1_000_003

_sent, _alert, _block, _state = schema.forwarded.c, schema.alerts.c, schema.blocks.c, schema.states.c
_row, _keep = schema.journal.c, schema.keeps.c


class Backfill(Struct, frozen=True):
    """A pass over the history, for what the journal no longer has: first the states, then each series."""

    since: int
    """The centre has all up to this position of the journal."""
    state: tuple[str, str, int] | None = ("", "", EARLIEST)
    series: int = 0
    start_ns: int = EARLIEST


class Cursor(Struct, frozen=True):
    """What the centre has. Both sides store it."""

    parcel: int = 0
    """The number of the parcel that led here. It never goes back at the site."""
    position: int = 0
    rows: int = 0
    """How many rows the centre has of the record after that position."""
    backfill: Backfill | None = None
    summarised: bool = False
    began_ns: int = 0
    """The time of the site's newest reading when this centre first heard of it."""


def state_of(alert: Alert) -> int:
    """Encode all that can change about an alert as one number, as `_ALERT_STATE` does."""
    answers = 2 * alert.acknowledged + {None: 0, True: 4, False: 8}[alert.real]
    if alert.ended_ns is not None:
        return answers + 1
    return answers + _WORDING * ((alert.finding.as_of_ns + alert.finding.news) % _CHECKSUMS)


def _of_finding(field: str) -> sa.ColumnElement[int]:
    return sa.func.coalesce(sa.cast(sa.func.json_extract(_alert.finding, f"$.{field}"), sa.BigInteger), 0)


_CHECKSUM = (_of_finding("as_of_ns") + _of_finding("news")) % _CHECKSUMS
_SENT_PAGES = _sent.state.bitwise_and(PAGES)
_ALERT_STATE = (
    sa.case((_alert.ended_ns.is_(None), _WORDING * _CHECKSUM), else_=1)
    + sa.case((_alert.acknowledged, 2), else_=0)
    + sa.case((_alert.real.is_(None), 0), (_alert.real, 4), else_=8)
)


class Ledger:
    """The site's record of what the centre has. One thread at a time may use it."""

    def __init__(self, store: Store) -> None:
        self._store, self._database = store, store.database
        with self._database.read() as connection:
            saved = schema.meta_value(connection, NOTE) or b"{}"
            self.confirmed = msgspec.json.decode(saved, type=Cursor)
            held = schema.positions.c
            query = sa.select(held.position).where(held.consumer == journal.FORWARDER)
            self.held: int | None = connection.scalar(query)
            """The journal is whole from this position on."""

    def hold_from_now(self) -> int:
        with self._database.write() as connection:  # So that no trimming comes between.
            journal.save_position(connection, journal.FORWARDER, position := self._store.journal.position)
        self.held = position
        return position

    def let_go(self) -> None:
        with self._database.write() as connection:
            consumer = schema.positions.c.consumer
            connection.execute(sa.delete(schema.positions).where(consumer == journal.FORWARDER))
        self.held = None

    def confirm(self, cursor: Cursor, states: Mapping[str, int]) -> None:
        """Record that a parcel arrived. `states` are those of its alerts and photos, by their ids."""
        held = None if self.held is None else max(self.held, cursor.position)
        with self._database.write() as connection:
            schema.put(connection, schema.meta, name=NOTE, value=msgspec.json.encode(cursor))
            if held is not None:
                journal.save_position(connection, journal.FORWARDER, held)
            for id_, state in states.items():
                schema.put(connection, schema.forwarded, id=id_, state=state, parcel=cursor.parcel)
        self.confirmed, self.held = cursor, held

    def forget_after(self, parcel: int) -> None:
        self._forget(_sent.parcel > parcel)

    def forget(self, ids: Sequence[str]) -> None:
        self._forget(_sent.id.in_(ids))

    def forget_expired(self) -> None:
        self._forget(_sent.id.not_in(sa.select(_alert.id)) & _sent.id.not_in(sa.select(_block.id)))

    def readings_between(self, after: int, until: int) -> int:
        query = sa.select(sa.func.sum(_row.readings)).where(_row.position.between(after + 1, until))
        with self._database.read() as connection:
            return int(connection.scalar(query.where(_row.kind != Forwarded.__name__)) or 0)

    def written_after(self, position: int) -> int | None:
        """Return when the first record after the position was stored."""
        query = sa.select(_row.written_ns).where(_row.position > position).order_by(_row.position)
        with self._database.read() as connection:
            written_ns: int | None = connection.scalar(query.limit(1))
        return written_ns

    def journaled(self, cursor: Cursor, most: int) -> tuple[Batch, list[State], Cursor]:
        """Return the next readings and states, at most `most` together, and the cursor after them."""
        position, skipped = cursor.position, cursor.rows
        until, batches, states = self._store.journal.position, [], list[State]()
        with self._database.read() as connection, closing(journal.entries(connection, position)) as entries:
            for at, record in entries:
                if at > until or most <= 0:
                    break
                if isinstance(record, Readings) and not isinstance(record, Forwarded):
                    end, told = skipped + most, len(record.states)
                    states += record.states[skipped:end]
                    batches.append(record.batch[max(0, skipped - told) : max(0, end - told)])
                    if end < told + len(record.batch):
                        skipped = end
                        break
                    most -= told + len(record.batch) - skipped
                position, skipped = at, 0
        return Batch.join(batches), states, msgspec.structs.replace(cursor, position=position, rows=skipped)

    def old_states(self, after: tuple[str, str, int], most: int) -> list[State]:
        key = _state.device, _state.name, _state.time_ns
        query = sa.select(schema.states).where(sa.tuple_(*key) > after).order_by(*key).limit(most)
        with self._database.read() as connection:
            return [State(*row) for row in connection.execute(query)]

    def old_readings(self, backfill: Backfill, most: int) -> tuple[Batch, Backfill | None]:
        """Return the history's next readings, series by series, and what is then left."""
        view, totals = self._store.history.counted()
        view, first = view.after(backfill.since), backfill.series
        fitting = int(np.searchsorted(np.cumsum(totals["count"][first:]), most, side="right"))
        end = first + (1 if backfill.start_ns != EARLIEST else max(1, fitting))
        slices = view.slices(Selection(np.arange(first, end, dtype=np.int32), backfill.start_ns))
        if end - first > 1:
            batch = Batch.join(list(slices))
        else:
            batch = next(slices, Batch.empty())
            if len(batch) > most or next(slices, None):
                batch = batch[:most]
                return view.unstruck(batch), Backfill(
                    backfill.since, None, first, int(batch.times_ns[-1]) + 1
                )
        return view.unstruck(batch), Backfill(backfill.since, None, end) if end < len(totals) else None

    def changed_alerts(self) -> list[str]:
        """Return the ids of the alerts that the centre lacks or has in another state, oldest first."""
        query = sa.select(_alert.id).outerjoin(schema.forwarded, _sent.id == _alert.id)
        query = query.where(_sent.id.is_(None) | (_sent.state - _SENT_PAGES != _ALERT_STATE))
        with self._database.read() as connection:
            return list(connection.scalars(query.order_by(_alert.time_ns)))

    def sent_quietly(self) -> set[str]:
        """Return the open alerts of which the centre was told to send no message."""
        query = sa.select(_alert.id).join(schema.forwarded, _sent.id == _alert.id)
        with self._database.read() as connection:
            return set(connection.scalars(query.where(_alert.ended_ns.is_(None), _SENT_PAGES == 0)))

    def changed_photos(self, kept_for: str, only_kept: bool) -> list[str]:
        """List unsent photos: kept first, then newest. A state counts the reasons that begin `kept_for`."""
        kept = sa.select(sa.func.count()).where(_keep.block == _block.id, _keep.reason.startswith(kept_for))
        state: Any = kept.scalar_subquery()
        query = sa.select(_block.id).outerjoin(schema.forwarded, _sent.id == _block.id)
        query = query.where(_block.kind == "photo", sa.func.coalesce(_sent.state, int(only_kept) - 1) < state)
        with self._database.read() as connection:
            return list(connection.scalars(query.order_by(state.desc(), _block.time_ns.desc())))

    def _forget(self, which: sa.ColumnElement[bool]) -> None:
        with self._database.write() as connection:
            connection.execute(sa.delete(schema.forwarded).where(which))
