"""Makes a cluster. Its first partition is a copy of a data folder, which may be a new one."""

import secrets
import tomllib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import msgspec
import sqlalchemy as sa

from vedette.app.features import settings_shape
from vedette.cluster import small_files, tables
from vedette.cluster.cluster import SETTINGS, ClusterAddress, folder_name
from vedette.cluster.journal import OFFSET
from vedette.cluster.placement import place
from vedette.cluster.postgres import Schema, connect, storable
from vedette.cluster.settings import models_to_carry, put_settings
from vedette.cluster.shares import MARKER
from vedette.cluster.streams import NatsStreams
from vedette.core.errors import InputError, StoreError
from vedette.core.files import make_folder, write_atomically
from vedette.settings.file import parse_settings
from vedette.store import history, journal, schema, snapshots
from vedette.store.database import Database
from vedette.store.folder import Folder
from vedette.store.media import UNSETTLED
from vedette.store.notes import put_note
from vedette.store.settings import SITE, Entries, load_entries
from vedette.store.store import own_store

_ROWS_AT_ONCE = 500
_IDENTITY = schema.meta.c.name.in_(["site", "signing key", "evidence key"])
_OF_THE_SITE = {schema.users, schema.tokens, schema.settings}


def found(
    where: ClusterAddress,
    settings: bytes,
    partitions: int,
    replicas: int,
    folder: Folder | None,
    origin: Path | None = None,
) -> None:
    """Found a cluster, leaving the folder as it is. A bucket gets the models that are beside `origin`."""
    check_unused(where)
    if folder:
        folder.check()
    is_folder = isinstance(where.shared, Path)
    path = where.settings if is_folder else origin or Path(SETTINGS)
    with TemporaryDirectory(prefix="vedette-") as scratch:
        folder = folder or Folder(Path(scratch))
        with own_store(folder) as store:  # It is brought up to date, and its history to its journal's end.
            if not is_folder and store.inbox.waiting():
                raise InputError(f"An import waits in {folder.inbox}. Start the server once, to take it in.")
            settings = _with_entries(settings, load_entries(store.database))
        config = parse_settings(path, settings, settings_shape())
        models = {} if is_folder else models_to_carry(path, settings)
        place(config, partitions, {})
        with (
            folder.owned(),
            closing(Database(folder.catalog)) as catalog,
            catalog.read() as source,
            new_cluster(where, partitions, replicas, [folder]) as target,
        ):
            copy_partition(folder, target, 0, set(schema.metadata.sorted_tables) - _OF_THE_SITE)
            _spread_site(source, target, partitions)
            small_files.put_files(target, models)
            put_settings(target, settings, config, partitions)
            if is_folder:
                write_atomically(path, settings)


def check_unused(where: ClusterAddress) -> None:
    if where.share.get(MARKER) is not None:
        raise InputError(f"{where.shared} belongs to a cluster already. Name another folder with --shared.")
    engine = connect(where.postgres, "vedette")
    try:
        with Schema(engine, Path()).read() as connection:
            if sa.inspect(connection).has_schema(tables.COMMON):
                raise InputError("That database holds a cluster already. Name an empty one with --postgres.")
    finally:
        engine.dispose()


@contextmanager
def new_cluster(
    where: ClusterAddress, partitions: int, replicas: int, folders: Sequence[Folder]
) -> Iterator[sa.Connection]:
    """Make the streams, copy the first partitions' files, and yield the transaction that fills the tables."""
    name = f"vedette-{secrets.token_hex(4)}"
    with closing(NatsStreams(where.nats, name)) as streams:
        for partition in range(partitions):
            streams.create(partition, replicas)
    if isinstance(where.shared, Path):
        for own in (Folder(where.shared / folder_name(partition)) for partition in range(partitions)):
            make_folder(own.history)
            make_folder(own.inbox)
    changing = [_copy_files(folder, where, partition) for partition, folder in enumerate(folders)]
    engine = connect(where.postgres, name)
    try:
        with Schema(engine, Path()).write() as target:
            target.exec_driver_sql("SET LOCAL idle_in_transaction_session_timeout = 0")
            tables.create_tables(target, partitions)
            yield target
            for partition, files in enumerate(changing):
                tables.enter(target, tables.schema_of(partition))
                small_files.put_files(target, files)
            tables.enter(target, tables.COMMON)
            put_note(target, "cluster", name.encode())
            put_note(target, "catalog revision", schema.REVISION.encode())
            where.share.put(MARKER, f"{name}\n".encode())  # If it fails, the database is still empty.
    finally:
        engine.dispose()


def _copy_files(folder: Folder, where: ClusterAddress, partition: int) -> dict[str, Path]:
    """Copy a folder's files, and return those that change, if the cluster keeps such in PostgreSQL."""
    shared, changing = where.shared, {}
    for part in filter(Path.is_dir, list(folder.path.iterdir())):
        if isinstance(shared, Path) and shared.resolve().is_relative_to(part.resolve()):
            continue
        for name, path in small_files.files_under(folder.path, part).items():
            if isinstance(shared, Path) or (
                part in (folder.history, folder.media) and path.parent.name != UNSETTLED
            ):
                where.share.put(f"{folder_name(partition)}/{name}", path.read_bytes())
            elif part in (folder.plans, folder.scenes, folder.media):
                changing[name] = path
    return changing


def _spread_site(source: sa.Connection, target: sa.Connection, partitions: int) -> None:
    """Copy what of a moved folder is not its partition's alone."""
    for partition in range(1, partitions):
        copy_table(source, target, tables.schema_of(partition), schema.meta, _IDENTITY)
        # A command's id is its idempotency key, so no two partitions may count through the same ones.
        put_note(target, "actuators", msgspec.json.encode({"board": {"commands": partition * 10**12}}))
    for table in (schema.users, schema.tokens):
        copy_table(source, target, tables.COMMON, table)
    copy_table(source, target, tables.COMMON, schema.meta, _IDENTITY)
    devices = source.scalars(sa.union(sa.select(schema.series.c.device), sa.select(schema.states.c.device)))
    put_homes(target, dict.fromkeys(map(storable, devices), 0))


def copy_partition(folder: Folder, target: sa.Connection, partition: int, which: Iterable[sa.Table]) -> None:
    """Copy the databases of a folder whose history has reached its journal's end."""
    into = tables.schema_of(partition)
    with closing(Database(folder.catalog)) as catalog, catalog.read() as source:
        archived = journal.position_of(source, history.CONSUMER)
        if archived < (source.scalar(sa.select(sa.func.max(schema.journal.c.position))) or 0):
            raise StoreError(f"The history in {folder.path} could not be completed. Is that disk full?")
        for table in which:
            copy_table(source, target, into, table)
        put_note(target, OFFSET, b"%d" % archived)
    with closing(Database(folder.snapshots)) as watchers, watchers.read() as learned:
        if sa.inspect(learned).has_table(snapshots.TABLE.name):
            copy_table(learned, target, into, snapshots.TABLE)


def put_homes(target: sa.Connection, homes: Mapping[str, int]) -> None:
    if homes:
        target.execute(sa.insert(tables.homes), [{"device": one, "partition": homes[one]} for one in homes])


def copy_table(
    source: sa.Connection, target: sa.Connection, into: str, table: sa.Table, *which: sa.ColumnElement[bool]
) -> None:
    tables.enter(target, into)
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
