"""The series, and the states of devices. Both are written in the journal's own transactions."""

from collections.abc import Mapping, Sequence

import msgspec
import sqlalchemy as sa
from msgspec import structs

from vedette.core.batch import State
from vedette.core.line_fields import LineFields
from vedette.core.series import Fate, Series, SeriesKey, Tags
from vedette.core.series_index import SeriesIndex
from vedette.store import schema
from vedette.store.database import Database, execute_many
from vedette.store.line_fields import text_fields

_MOST_LISTED = 500
"""A statement takes only so many parameters."""

# Plain SQL, since SQLAlchemy would take longer over each of 100,000 new series than SQLite does.
_PUT_SERIES = """
    INSERT INTO series (
        id, device, metric, tags, unit, title, device_title, device_class, unit_origin, sent_unit, fate,
        written_as, is_imported
    )
    VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)
    ON CONFLICT (id) DO UPDATE
    SET unit = excluded.unit, title = excluded.title, device_title = excluded.device_title,
        device_class = excluded.device_class, unit_origin = excluded.unit_origin,
        sent_unit = excluded.sent_unit, fate = excluded.fate, written_as = excluded.written_as,
        is_imported = excluded.is_imported
"""
_ADD_IF_CHANGED = """
    INSERT INTO states (device, name, time_ns, text)
    SELECT ?, ?, ?, ?
    WHERE coalesce((
        SELECT text FROM states WHERE device = ? AND name = ? AND time_ns <= ? ORDER BY time_ns DESC LIMIT 1
    ) != ?, true)
    ON CONFLICT (device, name, time_ns) DO UPDATE SET text = excluded.text
"""
_NOTE_LAST = """
    INSERT INTO last_states (device, name, time_ns, text) VALUES (?, ?, ?, ?)
    ON CONFLICT (device, name) DO UPDATE SET time_ns = excluded.time_ns, text = excluded.text
    WHERE excluded.time_ns >= last_states.time_ns
"""
_RESTORE_LAST = """
    INSERT INTO states (device, name, time_ns, text)
    SELECT device, name, time_ns, text FROM last_states AS said
    WHERE device = ? AND name = ? AND time_ns > ? AND text != (
        SELECT text FROM states WHERE device = said.device AND name = said.name AND time_ns <= said.time_ns
        ORDER BY time_ns DESC LIMIT 1
    )
    ON CONFLICT (device, name, time_ns) DO NOTHING
"""


def load_series(connection: sa.Connection) -> SeriesIndex:
    routes = {row.name: row.device for row in connection.execute(sa.select(schema.routes))}
    index = SeriesIndex(stored_series(connection).values(), routes=routes)
    index.fields = LineFields(text_fields(connection))
    return index


def save_routes(database: Database, routes: Mapping[str, str]) -> None:
    with database.write() as connection:
        connection.execute(sa.delete(schema.routes))
        schema.put_all(
            connection, schema.routes, [{"name": name, "device": to} for name, to in routes.items()]
        )


def stored_series(connection: sa.Connection, *which: sa.ColumnElement[bool]) -> dict[int, Series]:
    """Return the stored series by id, in order of id."""
    decode_tags, decode_fate = msgspec.json.Decoder(Tags).decode, msgspec.json.Decoder(Fate).decode
    decode_names = msgspec.json.Decoder(tuple[SeriesKey, ...]).decode
    rows = connection.execute(sa.select(schema.series).where(*which).order_by(schema.series.c.id))
    stored = {}
    for id_, device, metric, tags, *further, written_as, is_imported, fate in rows:
        further += (
            decode_names(written_as) if written_as else (),
            bool(is_imported),
            fate and decode_fate(fate),
        )
        stored[id_] = Series(device, metric, decode_tags(tags), *further)
    return stored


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
            one.device_class,
            one.unit_origin,
            one.sent_unit,
            one.fate and msgspec.json.encode(one.fate).decode(),
            msgspec.json.encode(one.written_as).decode() if one.written_as else None,
            int(one.is_imported),
        )
        for id_, one in changed.items()
    ]
    execute_many(connection, _PUT_SERIES, rows)


def add_states(connection: sa.Connection, states: Sequence[State]) -> None:
    """Store the states that are changes. A repeat becomes one when a late state turns up before it."""
    rows = [structs.astuple(state) for state in sorted(states, key=lambda state: state.time_ns)]
    last = list({row[:2]: row for row in rows}.values())
    execute_many(connection, _ADD_IF_CHANGED, [row * 2 for row in rows])
    execute_many(connection, _NOTE_LAST, last)
    execute_many(connection, _RESTORE_LAST, [row[:3] for row in last])


def move_states(database: Database, device: str, into: str | None) -> None:
    """Give a device's states to another, or with None, delete them."""
    with database.write() as connection:
        for table in (schema.states, schema.last_states):
            own = table.c.device == device
            if into is not None:
                rows = connection.execute(sa.select(table).where(own))
                add_states(connection, [State(into, row.name, row.time_ns, row.text) for row in rows])
            connection.execute(sa.delete(table).where(own))


def rename_state(database: Database, device: str, old: str, new: str) -> None:
    with database.write() as connection:
        for table in (schema.states, schema.last_states):
            change = sa.update(table).where(table.c.device == device, table.c.name == old).values(name=new)
            connection.execute(change.prefix_with("OR REPLACE"))


def state_changes(database: Database, devices: set[str] | None = None) -> list[State]:
    """Return the changes of state of these devices, or of all, in order of time."""
    query = sa.select(schema.states).order_by(schema.states.c.time_ns)
    if devices is not None and len(devices) <= _MOST_LISTED:
        query = query.where(schema.states.c.device.in_(devices))
    with database.read() as connection:
        return [State(*row) for row in connection.execute(query) if devices is None or row.device in devices]


def latest_states(database: Database, device: str | None = None) -> list[State]:
    query = newest_states(sa.true() if device is None else schema.states.c.device == device)
    with database.read() as connection:
        return [State(*row) for row in connection.execute(query)]


def newest_states(*among: sa.ColumnElement[bool]) -> sa.Executable:
    """Return a query for the newest row of each state, among those that meet the conditions."""
    table = schema.states.c
    key = table.device, table.name
    newest = sa.select(*key, sa.func.max(table.time_ns)).where(*among).group_by(*key).correlate(None)
    return sa.select(schema.states).where(sa.tuple_(*key, table.time_ns).in_(newest)).order_by(*key)
