"""The series, and the states of devices. Both are written in the journal's own transactions."""

from collections.abc import Mapping, Sequence

import msgspec
import sqlalchemy as sa
from msgspec import structs

from vedette.core.batch import State
from vedette.core.series import Series, SeriesIndex, Tags
from vedette.store import schema
from vedette.store.database import Database

# Plain SQL, since SQLAlchemy would take longer over each of 100,000 new series than SQLite does.
_PUT_SERIES = """
    INSERT OR REPLACE INTO series (id, device, metric, tags, unit, title, device_title)
    VALUES (?, ?, ?, ?, ?, ?, ?)
"""
_ADD_IF_CHANGED = sa.text("""
    INSERT OR REPLACE INTO states (device, name, time_ns, text)
    SELECT :device, :name, :time_ns, :text
    WHERE :text IS NOT (
        SELECT text FROM states WHERE device = :device AND name = :name AND time_ns <= :time_ns
        ORDER BY time_ns DESC LIMIT 1
    )
""")


def load_series(connection: sa.Connection) -> SeriesIndex:
    decode_tags = msgspec.json.Decoder(Tags).decode
    rows = connection.execute(sa.select(schema.series).order_by(schema.series.c.id))
    return SeriesIndex(
        Series(row.device, row.metric, decode_tags(row.tags), row.unit, row.title, row.device_title)
        for row in rows
    )


def put_series(connection: sa.Connection, changed: Mapping[int, Series]) -> None:
    rows = [
        (
            id_,
            one.device,
            one.metric,
            msgspec.json.encode(one.tags).decode(),
            one.unit,
            one.title,
            one.device_title,
        )
        for id_, one in changed.items()
    ]
    if rows:
        connection.exec_driver_sql(_PUT_SERIES, rows)


def add_states(connection: sa.Connection, states: Sequence[State]) -> None:
    if states:
        connection.execute(_ADD_IF_CHANGED, [structs.asdict(state) for state in states])


def state_changes(database: Database, devices: set[str] | None = None) -> list[State]:
    """In order of time."""
    with database.read() as connection:
        rows = connection.execute(sa.select(schema.states).order_by(schema.states.c.time_ns))
        return [State(*row) for row in rows if devices is None or row.device in devices]


def latest_states(database: Database, device: str | None = None) -> list[State]:
    table = schema.states.c
    # Beside max(), SQLite takes the other columns from the row that has the maximum.
    query = sa.select(table.device, table.name, sa.func.max(table.time_ns), table.text)
    query = query if device is None else query.where(table.device == device)
    with database.read() as connection:
        return [State(*row) for row in connection.execute(query.group_by(table.device, table.name))]
