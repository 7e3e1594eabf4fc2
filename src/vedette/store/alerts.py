"""Stored alerts."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import msgspec
import sqlalchemy as sa

from vedette.core.alert import Alert, Suggestion
from vedette.core.findings import Finding
from vedette.core.incident import Incident
from vedette.core.series import Series
from vedette.core.series_index import SeriesIndex
from vedette.store import journal, schema
from vedette.store.database import Database

CONSUMER = "alerts"

_row = schema.alerts.c


def put_alerts(connection: sa.Connection, alerts: Sequence[Alert], position: int | None) -> None:
    """Store the alerts. If they came from the journal, `position` is how far it has been scored."""
    rows = [
        {
            "id": alert.id,
            "series": alert.finding.series,
            "time_ns": alert.finding.time_ns,
            "finding": msgspec.json.encode(alert.finding).decode(),
            "ended_ns": alert.ended_ns,
            "accepted": alert.accepted,
            "withdrawn": alert.withdrawn,
            "acknowledged": alert.acknowledged,
            "incident": alert.incident,
        }
        for alert in alerts
    ]
    # The engine owns an alert's words and its end. What people did to it in between must stay.
    schema.put_all(connection, schema.alerts, rows, only=("finding", "ended_ns", "accepted", "withdrawn"))
    if position is not None:
        journal.save_position(connection, CONSUMER, position)


def renew_alerts(connection: sa.Connection, incidents: Mapping[str, str]) -> None:
    """Reopen these alerts, each given with its incident, as they are worse than people answered."""
    for id_, incident in incidents.items():
        answers = {"acknowledged": False, "real": sa.case((_row.real, _row.real), else_=sa.null())}
        connection.execute(
            sa.update(schema.alerts).where(_row.id == id_).values(incident=incident, **answers)
        )


def acknowledge_members(connection: sa.Connection, incidents: Iterable[Incident]) -> None:
    """Mark the alerts that the acknowledgements of these incidents cover."""
    if acknowledged := [incident for incident in incidents if incident.acknowledged]:
        untold = [member.alert for one in acknowledged for member in one.unanswered() if member.matters]
        covered = _row.incident.in_([one.id for one in acknowledged]) & _row.id.not_in(untold)
        connection.execute(sa.update(schema.alerts).where(covered).values(acknowledged=True))


class AlertLog:
    def __init__(self, database: Database, series: SeriesIndex) -> None:
        self._database = database
        self._series = series

    def position(self) -> int:
        """Return the position of the journal up to which every alert is stored."""
        with self._database.read() as connection:
            return journal.position_of(connection, CONSUMER)

    def set_verdict(self, id_: str, real: bool | None) -> None:
        with self._database.write() as connection:
            connection.execute(sa.update(schema.alerts).where(_row.id == id_).values(real=real))

    def set_incident(self, id_: str, incident: str) -> None:
        with self._database.write() as connection:
            connection.execute(sa.update(schema.alerts).where(_row.id == id_).values(incident=incident))

    def of_incident(self, id_: str) -> list[Alert]:
        return self._select(sa.select(schema.alerts).where(_row.incident == id_).order_by(_row.time_ns))

    def of_series(self, series: Sequence[int] | None, start_ns: int, end_ns: int, limit: int) -> list[Alert]:
        """Return the newest alerts of these series, or of any, that held at some time in the period."""
        held = (_row.time_ns <= end_ns) & (_row.ended_ns.is_(None) | (_row.ended_ns >= start_ns))
        query = sa.select(schema.alerts).where(held)
        if series is not None:
            query = query.where(_row.series.in_(self._with_feeders(series)))
        return self._select(query.order_by(_row.time_ns.desc()).limit(limit))

    def alike(self, alert: Alert, limit: int) -> list[Alert]:
        """Return the latest alerts of the same kind on the same series, from earlier incidents."""
        query = sa.select(schema.alerts).where(
            _row.series.in_(self._with_feeders([alert.finding.series])),
            _row.time_ns < alert.finding.time_ns,
            _row.incident != alert.incident,
            sa.func.json_extract(_row.finding, "$.kind") == alert.kind,
        )
        return self._select(query.order_by(_row.time_ns.desc()).limit(limit))

    def get(self, id_: str) -> Alert | None:
        return next(iter(self._select(sa.select(schema.alerts).where(_row.id == id_))), None)

    def newest(self, limit: int | None = None, offset: int = 0, only_open: bool = False) -> list[Alert]:
        query = sa.select(schema.alerts).where(_open(only_open)).order_by(_row.time_ns.desc(), _row.id)
        return self._select(query.limit(limit).offset(offset))

    def named(self, each: int) -> list[Alert]:
        """Return the newest few alerts of each name."""
        place = sa.func.row_number().over(partition_by=_row.name, order_by=_row.time_ns.desc())
        ranked = sa.select(schema.alerts, place.label("place")).where(_row.name.is_not(None)).subquery()
        return self._select(sa.select(ranked).where(ranked.c.place <= each).order_by(ranked.c.id))

    def count(self, only_open: bool = False) -> int:
        with self._database.read() as connection:
            return connection.scalar(sa.select(sa.func.count(_row.id)).where(_open(only_open))) or 0

    def _with_feeders(self, series: Sequence[int]) -> list[int]:
        return [one for id_ in series for one in (id_, *self._series.feeders(id_))]

    def _source_and_finding(self, row: sa.Row[Any]) -> tuple[Series, Finding]:
        """A past alert of a merged series belongs to the series that it goes on in."""
        finding = msgspec.json.decode(row.finding, type=Finding)
        if row.ended_ns is not None and (id_ := self._series.final(row.series)) != row.series:
            return self._series[id_], msgspec.structs.replace(finding, series=id_)
        return self._series[row.series], finding

    def _select(self, query: sa.Select[Any]) -> list[Alert]:
        with self._database.read() as connection:
            return [
                Alert(
                    row.id,
                    *self._source_and_finding(row),
                    ended_ns=row.ended_ns,
                    accepted=row.accepted,
                    withdrawn=row.withdrawn,
                    acknowledged=row.acknowledged,
                    real=row.real,
                    incident=row.incident,
                    name=row.name,
                    suggestion=msgspec.json.decode(row.suggestion or "null", type=Suggestion | None),
                )
                for row in connection.execute(query)
            ]


def _open(only_open: bool) -> sa.ColumnElement[bool]:
    return _row.ended_ns.is_(None) if only_open else sa.true()
