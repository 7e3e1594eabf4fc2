"""The fields of line protocol in the catalog. They are written in the journal's own transactions."""

from collections.abc import Sequence
from typing import Any

import msgspec
import sqlalchemy as sa

from vedette.core.line_fields import NumberField, TextField
from vedette.core.series import SeriesKey, Tags
from vedette.store import schema
from vedette.store.database import execute_many

REVISION = "fields revision"
"""In `meta`: it changes whenever another process than the catalog's owner has stored fields."""

# Every start notes each field again, and must not rewrite the table for that.
_PUT_NUMBER = """
    INSERT INTO number_fields AS old (measurement, tags, name, kind, series, unit) VALUES (?, ?, ?, ?, ?, ?)
    ON CONFLICT (measurement, tags, name) DO UPDATE
    SET kind = excluded.kind, series = excluded.series, unit = excluded.unit
    WHERE (old.kind, old.series, old.unit) != (excluded.kind, excluded.series, excluded.unit)
"""
_PUT_TEXT = """
    INSERT INTO text_fields (measurement, tags, name, device, state) VALUES (?, ?, ?, ?, ?)
    ON CONFLICT (measurement, name, device, state) DO UPDATE SET tags = excluded.tags
"""
_decode_tags, _decode_key = msgspec.json.Decoder(Tags).decode, msgspec.json.Decoder(SeriesKey).decode


def put_fields(connection: sa.Connection, fields: Sequence[NumberField | TextField]) -> None:
    numbers = [
        (one.measurement, _json(one.tags), one.name, one.kind, _json(one.series), one.unit)
        for one in fields
        if isinstance(one, NumberField)
    ]
    texts = [(one.measurement, _json(one.tags), *one[2:]) for one in fields if isinstance(one, TextField)]
    execute_many(connection, _PUT_NUMBER, numbers)
    execute_many(connection, _PUT_TEXT, texts)


def number_fields(connection: sa.Connection) -> list[NumberField]:
    return [
        NumberField(measurement, _decode_tags(tags), name, kind, _decode_key(series), unit)
        for measurement, tags, name, kind, series, unit in connection.execute(sa.select(schema.number_fields))
    ]


def text_fields(connection: sa.Connection) -> list[TextField]:
    rows = connection.execute(sa.select(schema.text_fields))
    return [TextField(measurement, _decode_tags(tags), *rest) for measurement, tags, *rest in rows]


def _json(value: Any) -> str:
    return msgspec.json.encode(value).decode()
