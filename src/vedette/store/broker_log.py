"""The embedded broker's state, as a log of changes to a map.

A commit adds one row at the end, and so writes a page or two, however many topics it touches.
"""

import logging
from collections.abc import Mapping

import msgspec
import sqlalchemy as sa
import zstandard

from vedette.store import schema
from vedette.store.database import Database

log = logging.getLogger(__name__)

Key = tuple[str | int, ...]
Changes = Mapping[Key, object]
"""Anything that MessagePack can hold. None removes the key."""
NO_CHANGES: Changes = {}

_row = schema.broker_log.c
_REMOVED = msgspec.msgpack.encode(None)
_DECODER = msgspec.msgpack.Decoder(dict[Key, msgspec.Raw])


def append(connection: sa.Connection, changes: Changes) -> None:
    if changes:
        connection.exec_driver_sql("INSERT INTO broker_log (body) VALUES (?)", (_body(changes),))


def load(database: Database) -> tuple[dict[Key, bytes], int]:
    """Return the map with its values in MessagePack, and the bytes that the log has when unpacked."""
    with database.read() as connection:
        return _replay(connection)


def fold(database: Database) -> None:
    """Replace the rows by one with their outcome. Writers wait only while that is written."""
    with database.read() as connection:
        if (last := connection.scalar(sa.select(sa.func.max(_row.position)))) is None:
            return
        values, _ = _replay(connection)
    body = _body({key: msgspec.Raw(value) for key, value in values.items()})
    with database.write() as connection:
        connection.execute(sa.delete(schema.broker_log).where(_row.position <= last))
        connection.execute(sa.insert(schema.broker_log).values(position=last, body=body))


def _body(changes: Changes) -> bytes:
    return zstandard.ZstdCompressor(write_checksum=True).compress(msgspec.msgpack.encode(changes))


def _replay(connection: sa.Connection) -> tuple[dict[Key, bytes], int]:
    values: dict[Key, bytes] = {}
    size, unpack = 0, zstandard.ZstdDecompressor().decompress
    for position, body in connection.execute(sa.select(schema.broker_log).order_by(_row.position)):
        try:
            changes = _DECODER.decode(unpacked := unpack(body))
        except (zstandard.ZstdError, msgspec.DecodeError) as error:
            log.warning("Row %d of the broker's log is damaged, and is left out: %s", position, error)
            continue
        size += len(unpacked)
        for key, raw in changes.items():
            if (value := bytes(raw)) == _REMOVED:
                values.pop(key, None)
            else:
                values[key] = value
    return values, size
