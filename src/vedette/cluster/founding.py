"""Makes a cluster. Its first partition is a copy of a data folder, which may be a new one."""

import secrets
import shutil
import tomllib
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import msgspec
import sqlalchemy as sa

from vedette.app.features import settings_shape
from vedette.cluster import tables
from vedette.cluster.cluster import ClusterAddress
from vedette.cluster.journal import OFFSET
from vedette.cluster.placement import place
from vedette.cluster.postgres import Schema, connect, storable
from vedette.cluster.settings import put_settings
from vedette.cluster.streams import NatsStreams
from vedette.core.errors import InputError
from vedette.core.files import write_atomically
from vedette.settings.file import parse_settings
from vedette.store import history, journal, schema, snapshots
from vedette.store.database import Database
from vedette.store.folder import Folder
from vedette.store.notes import put_note
from vedette.store.settings import SITE, Entries, load_entries
from vedette.store.store import own_store

_ROWS_AT_ONCE = 500
_IDENTITY = schema.meta.c.name.in_(["site", "signing key", "evidence key"])


def found(
    where: ClusterAddress, settings: bytes, partitions: int, replicas: int, folder: Folder | None
) -> None:
    """Found a cluster, leaving the folder as it is. PostgreSQL gets all in one transaction, or nothing."""
    if where.marker.exists():
        raise InputError(f"{where.shared} belongs to a cluster already. Name another folder with --shared.")
    if folder:
        folder.check()
    with TemporaryDirectory(prefix="vedette-") as scratch:
        folder = folder or Folder(Path(scratch))
        with own_store(folder):
            pass  # It is brought up to date, and its history to its journal's end.
        with folder.owned(), closing(Database(folder.catalog)) as catalog:
            _found(
                where, _with_entries(settings, load_entries(catalog)), partitions, replicas, folder, catalog
            )


def _found(
    where: ClusterAddress, settings: bytes, partitions: int, replicas: int, folder: Folder, catalog: Database
) -> None:
    config, name = (
        parse_settings(where.settings, settings, settings_shape()),
        f"vedette-{secrets.token_hex(4)}",
    )
    place(config, partitions, {})
    engine = connect(where.postgres, name)
    common = Schema(engine, where.shared)
    with common.read() as connection:
        if sa.inspect(connection).has_schema(tables.COMMON):
            raise InputError("That database holds a cluster already. Name an empty one with --postgres.")
    with closing(NatsStreams(where.nats, name)) as streams:
        for partition in range(partitions):
            streams.create(partition, replicas)
    _copy_files(folder, where, partitions)
    write_atomically(where.settings, settings)
    with common.write() as target, catalog.read() as source:
        tables.create_tables(target, partitions)
        for partition in range(1, partitions):
            _copy(source, target, tables.schema_of(partition), schema.meta, _IDENTITY)
            # A command's id is its idempotency key, so no two partitions may count through the same ones.
            put_note(target, "actuators", msgspec.json.encode({"board": {"commands": partition * 10**12}}))
        _copy_catalog(source, target, folder)
        target.exec_driver_sql(f"SET LOCAL search_path = {tables.COMMON}")
        for key, value in {"cluster": name, "catalog revision": schema.REVISION}.items():
            schema.put(target, schema.meta, name=key, value=value.encode())
        put_settings(target, settings, config, partitions)
    write_atomically(where.marker, f"{name}\n".encode())
    engine.dispose()


def _copy_files(folder: Folder, where: ClusterAddress, partitions: int) -> None:
    where.shared.mkdir(mode=0o700, parents=True, exist_ok=True)
    for own in map(where.folder, range(partitions)):
        for path in (own.path, own.history, own.inbox):
            path.mkdir(mode=0o700, exist_ok=True)
    for part in filter(Path.is_dir, list(folder.path.iterdir())):
        if not where.shared.resolve().is_relative_to(part.resolve()):
            shutil.copytree(part, where.folder(0).path / part.name, copy_function=_synced, dirs_exist_ok=True)


def _synced(source: str, target: str) -> None:
    write_atomically(Path(target), Path(source).read_bytes())


def _copy_catalog(source: sa.Connection, target: sa.Connection, folder: Folder) -> None:
    first = tables.schema_of(0)
    for table in (schema.users, schema.tokens):
        _copy(source, target, tables.COMMON, table)
    _copy(source, target, tables.COMMON, schema.meta, _IDENTITY)
    for table in set(schema.metadata.sorted_tables) - {schema.users, schema.tokens, schema.settings}:
        _copy(source, target, first, table)
    with closing(Database(folder.snapshots)) as watchers, watchers.read() as learned:
        if sa.inspect(learned).has_table(snapshots.TABLE.name):
            _copy(learned, target, first, snapshots.TABLE)
    schema.put(target, schema.meta, name=OFFSET, value=b"%d" % journal.position_of(source, history.CONSUMER))
    devices = source.scalars(sa.union(sa.select(schema.series.c.device), sa.select(schema.states.c.device)))
    if homes := [{"device": device, "partition": 0} for device in set(map(storable, devices))]:
        target.execute(sa.insert(tables.homes), homes)


def _copy(
    source: sa.Connection, target: sa.Connection, into: str, table: sa.Table, *which: sa.ColumnElement[bool]
) -> None:
    target.exec_driver_sql(f"SET LOCAL search_path = {into}")
    for rows in source.execute(sa.select(table).where(*which)).mappings().partitions(_ROWS_AT_ONCE):
        target.execute(sa.insert(table), [dict(row) for row in rows])
    if (counter := table.autoincrement_column) is not None:
        sequence = sa.func.pg_get_serial_sequence(table.name, counter.name)
        target.execute(sa.select(sa.func.setval(sequence, sa.func.max(counter) + 1)))


def _with_entries(settings: bytes, stored: Entries) -> bytes:
    """Return the settings file with the entries that were made on the pages added to it."""
    if not stored:
        return settings
    given = tomllib.loads(
        settings.decode("utf-16" if settings[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig")
    )
    for at, entry in stored.items():
        if at == SITE:
            given = entry | given
        else:
            given.setdefault(at[0], []).append(_without_nulls(entry))
    return msgspec.toml.encode(given)


def _without_nulls(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _without_nulls(part) for key, part in value.items() if part is not None}
    return list(map(_without_nulls, value)) if isinstance(value, list) else value
