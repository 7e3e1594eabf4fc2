"""Stored incidents."""

from collections.abc import Iterable, Sequence
from typing import Any

import msgspec
import sqlalchemy as sa

from vedette.core.incident import Incident, TrackerMemory
from vedette.core.times import EARLIEST, LATEST
from vedette.store import schema
from vedette.store.database import Database

_row = schema.incidents.c
_decode = msgspec.json.Decoder(Incident).decode


def put_incidents(connection: sa.Connection, incidents: Iterable[Incident]) -> None:
    rows = [
        {
            "id": incident.id,
            "opened_ns": incident.opened_ns,
            "active": incident.is_active,
            "incident": msgspec.json.encode(incident).decode(),
        }
        for incident in incidents
    ]
    schema.put_all(connection, schema.incidents, rows)


def put_memory(connection: sa.Connection, memory: TrackerMemory) -> None:
    schema.put(connection, schema.meta, name="desk", value=msgspec.json.encode(memory))


class Incidents:
    def __init__(self, database: Database) -> None:
        self._database = database

    def get(self, id_: str) -> Incident | None:
        """Return the incident, or the one that it was merged into."""
        incident = next(iter(self._select(sa.select(_row.incident).where(_row.id == id_))), None)
        return self.get(incident.merged_into) if incident and incident.merged_into else incident

    def active(self) -> list[Incident]:
        """Return the incidents that are open, held or shelved, newest first."""
        return self._select(sa.select(_row.incident).where(_row.active).order_by(_row.opened_ns.desc()))

    def missed(self, since_ns: int) -> list[Incident]:
        """Return incidents, not imported, that mattered and since ended unacknowledged, newest first."""
        ended = sa.select(schema.alerts.c.incident).where(schema.alerts.c.ended_ns >= since_ns)
        query = sa.select(_row.incident).where(
            _row.id.in_(ended),
            *(
                sa.cast(sa.func.json_extract(_row.incident, f"$.{flag}"), sa.Integer) == 0
                for flag in ("acknowledged", "imported")
            ),
        )
        return [
            one
            for one in self._select(query.order_by(_row.opened_ns.desc()))
            if one.lead.matters
            and (one.closed_ns or EARLIEST) >= since_ns
            and not (one.shelved_until_ns or one.lingers_until_ns)
        ]

    def search(
        self,
        limit: int,
        offset: int = 0,
        text: str = "",
        start_ns: int = EARLIEST,
        end_ns: int = LATEST,
        series: Sequence[int] | None = None,
    ) -> tuple[list[Incident], int]:
        """Return a page of the period's incidents that mention the text, and their count."""
        wanted: sa.ColumnElement[bool] = _row.opened_ns.between(start_ns, end_ns)
        wanted &= sa.func.json_extract(_row.incident, "$.merged_into").is_(None)
        if series is not None:
            wanted &= _row.id.in_(
                sa.select(schema.alerts.c.incident).where(schema.alerts.c.series.in_(series))
            )
        if text:
            wanted &= _mentions(text)
        with self._database.read() as connection:
            total = connection.scalar(sa.select(sa.func.count(_row.id)).where(wanted)) or 0
        query = sa.select(_row.incident).where(wanted).order_by(_row.opened_ns.desc(), _row.id)
        return self._select(query.limit(limit).offset(offset)), total

    def memory(self) -> TrackerMemory:
        with self._database.read() as connection:
            return msgspec.json.decode(schema.meta_value(connection, "desk") or b"{}", type=TrackerMemory)

    def _select(self, query: sa.Select[Any]) -> list[Incident]:
        with self._database.read() as connection:
            return [_decode(text) for text in connection.scalars(query)]


def _mentions(text: str) -> sa.ColumnElement[bool]:
    """Select the incidents that have the text in their title or place, in an alert, or in a note."""
    alerts, acts = schema.alerts.c, schema.activity.c

    def in_any(*fields: sa.ColumnElement[str]) -> sa.ColumnElement[bool]:
        return sa.or_(*(field.icontains(text, autoescape=True) for field in fields))

    lead = sa.func.json_extract(_row.incident, "$.lead")
    own = (sa.func.json_extract(lead, f"$.{key}") for key in ("title", "place"))
    found = (sa.func.json_extract(alerts.finding, f"$.{key}") for key in ("summary", "title", "rule", "kind"))
    return sa.or_(
        in_any(*own),
        _row.id.in_(sa.select(alerts.incident).where(in_any(*found, alerts.name))),
        _row.id.in_(sa.select(acts.incident).where(acts.action == "noted", in_any(acts.detail))),
    )
