"""The embedded broker's state, as a log of changes to a map.

A row rides in the journal row of the same commit, where it dirties no further page of the disk. It comes to
the log's own table when the journal is trimmed, or at once if its commit has no record.
"""

import logging
from collections.abc import Mapping
from typing import NamedTuple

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

_row, _carrier = schema.broker_log.c, schema.journal.c
_RIDERS = sa.select(_carrier.broker_position, _carrier.broker_body).where(
    _carrier.broker_position.is_not(None)
)
_ALL = sa.union_all(sa.select(schema.broker_log), _RIDERS).subquery()
_REMOVED = msgspec.msgpack.encode(None)
_DECODER = msgspec.msgpack.Decoder(dict[Key, msgspec.Raw])


class Row(NamedTuple):
    position: int
    body: bytes


def pack(changes: Changes) -> bytes:
    return zstandard.ZstdCompressor(write_checksum=True).compress(msgspec.msgpack.encode(changes))


def append(connection: sa.Connection, row: Row) -> None:
    connection.execute(sa.insert(schema.broker_log), row._asdict())


def take_over(connection: sa.Connection, leaving: sa.ColumnElement[bool]) -> None:
    """Keep the riders of the journal rows that are about to be deleted."""
    connection.execute(sa.insert(schema.broker_log).from_select(Row._fields, _RIDERS.where(leaving)))


def last_position(connection: sa.Connection) -> int:
    return connection.scalar(sa.select(sa.func.max(_ALL.c.position))) or 0


def load(database: Database) -> tuple[dict[Key, bytes], int]:
    """Return the map with its values in MessagePack, and the bytes that the log has when unpacked."""
    with database.read() as connection:
        return _replay(connection)


def fold(database: Database) -> None:
    """Replace the rows by one with their outcome. Writers wait only while that is written."""
    with database.read() as connection:
        last, (values, _) = last_position(connection), _replay(connection)
    body = pack({key: msgspec.Raw(value) for key, value in values.items()})
    with database.write() as connection:
        carriers = sa.update(schema.journal).where(_carrier.broker_position <= last)
        connection.execute(carriers.values(broker_position=None, broker_body=None))
        connection.execute(sa.delete(schema.broker_log).where(_row.position <= last))
        append(connection, Row(last, body))


def _replay(connection: sa.Connection) -> tuple[dict[Key, bytes], int]:
    values: dict[Key, bytes] = {}
    size, unpack = 0, zstandard.ZstdDecompressor().decompress
    for position, body in connection.execute(sa.select(_ALL).order_by(_ALL.c.position)):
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
