"""Settings that were made through the API or the pages, rather than in the file."""

from typing import Any

import msgspec
import sqlalchemy as sa

from vedette.store import schema
from vedette.store.database import Database

Entries = dict[tuple[str, str], dict[str, Any]]
"""Entries are looked up by section and key."""
SITE = "site", ""
"""The one entry that is in no list: it holds keys from the top of the file."""

_row = schema.settings.c


def load_entries(database: Database) -> Entries:
    with database.read() as connection:
        rows = connection.execute(sa.select(schema.settings).order_by(_row.section, _row.key))
        return {(row.section, row.key): msgspec.json.decode(row.entry) for row in rows}


def save_entry(database: Database, section: str, key: str, entry: dict[str, Any] | None) -> None:
    """Store an entry of the settings, or remove it if `entry` is None."""
    with database.write() as connection:
        if entry is None:
            connection.execute(sa.delete(schema.settings).where(_row.section == section, _row.key == key))
        else:
            schema.put(
                connection,
                schema.settings,
                section=section,
                key=key,
                entry=msgspec.json.encode(entry).decode(),
            )
