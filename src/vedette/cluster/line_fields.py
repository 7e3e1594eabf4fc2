"""A front end tells each partition how its series and states were written in line protocol."""

import secrets
from collections.abc import Sequence

import msgspec

from vedette.core.line_fields import LineFields, NumberField, TextField
from vedette.store import schema
from vedette.store.database import Database
from vedette.store.line_fields import REVISION, put_fields, text_fields

MOST_KEY_BYTES = 2600
"""PostgreSQL indexes no longer key. A query finds such a series under its device and metric."""


def device_of(field: NumberField | TextField) -> str:
    return field.series[0] if isinstance(field, NumberField) else field.device


def tell_fields(catalog: Database, fields: Sequence[NumberField | TextField]) -> None:
    """Another front end may have met other heads that write to the same states."""
    with catalog.write() as connection:
        connection.exec_driver_sql("LOCK TABLE text_fields IN EXCLUSIVE MODE")
        has_texts = any(isinstance(one, TextField) for one in fields)
        known = LineFields(text_fields(connection) if has_texts else ())
        for field in fields:
            if len(msgspec.json.encode(field)) > MOST_KEY_BYTES:
                continue
            if isinstance(field, TextField):
                known.note_text(field)
            else:
                known.note_number(field)
        with known.saving() as changed:
            put_fields(connection, changed)
        schema.put(connection, schema.meta, name=REVISION, value=secrets.token_hex(8).encode())
