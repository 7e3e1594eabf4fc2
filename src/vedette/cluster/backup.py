"""A running cluster as one file, and a new cluster from it.

Each partition is saved as a data folder whose journal has what its stream had, and the common schema as one
more. So a restore is the move of several folders, and migrates them like any others.
"""

import time
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import IO

import msgspec
import sqlalchemy as sa

from vedette.cluster import founding, messages, small_files, tables
from vedette.cluster.cluster import SETTINGS, Cluster, ClusterAddress, folder_name
from vedette.cluster.holds import Hold, holding
from vedette.cluster.journal import FETCHED_AT_ONCE, NUMBERING, PATIENCE_S, load_numbering
from vedette.cluster.numbering import Numbering
from vedette.cluster.settings import models_beside
from vedette.cluster.streams import NatsStreams, StoredMessage
from vedette.core.batch import Batch
from vedette.core.errors import BusyError, InputError, StoreError
from vedette.core.files import make_folder, write_atomically
from vedette.core.records import Readings
from vedette.store import catalog, codec, history, journal, schema, snapshots
from vedette.store.backup.archive import OF_A_CLUSTER, Contents, write_files
from vedette.store.backup.listing import read_listing
from vedette.store.backup.moment import File
from vedette.store.backup.origin import Origin
from vedette.store.database import Database
from vedette.store.folder import Folder
from vedette.store.group_commit import size
from vedette.store.scratch import scratch_folder
from vedette.store.store import open_catalog, own_store

FORMAT = OF_A_CLUSTER + b" 1\n"
_COMMON, _LAYOUT = "common", "layout.json"
_NO_RECORD = messages.StreamMessage(0, codec.encode(Readings(Batch.empty())))
_UNSETTLED = "The stream of partition {} lacks a message just now. Try again once it has a worker."


class _Layout(msgspec.Struct):
    tokens: list[int]
    """Each partition's fencing token, which only ever goes up."""
    homes: dict[str, int]


def origin_of_cluster(cluster: Cluster) -> Origin:
    with cluster.common.read() as connection:
        site, position = schema.meta_value(connection, "site").decode(), 0
        for partition in cluster.partitions:
            tables.enter(connection, tables.schema_of(partition))
            position += journal.position_of(connection, history.CONSUMER)
    return Origin(f"cluster {site}", position)


def write_cluster_backup(
    cluster: Cluster, out: IO[bytes], without: Sequence[str] = (), spare: Path | None = None
) -> Contents:
    """Write a backup with all that was acknowledged before the call. It needs no worker."""
    with cluster.common.read() as connection:
        needed = connection.scalar(sa.text("SELECT pg_database_size(current_database())"))
    needed += sum(state.bytes for state in cluster.streams.states(cluster.partitions))
    with scratch_folder(needed, last=spare) as scratch, holding(cluster.engine, Hold.FILES) as check_hold:
        make_folder(copies := scratch / "copies")
        with holding(cluster.engine, Hold.STREAMS):
            _copy_databases(cluster, copies)
        contents = write_files(_files(cluster, copies), out, without)
        check_hold()
    return contents


def restore_cluster(where: ClusterAddress, unpacked: Path, replicas: int) -> None:
    if not (written := (unpacked / "FORMAT").read_bytes()).startswith(OF_A_CLUSTER):
        raise InputError("That is one machine's backup. Restore it with --data, and move that folder in.")
    if written != FORMAT:
        raise InputError("That backup is from a newer Vedette. Upgrade Vedette.")
    layout = msgspec.json.decode((unpacked / _LAYOUT).read_bytes(), type=_Layout)
    folders = [Folder(unpacked / folder_name(partition)) for partition in range(len(layout.tokens))]
    for folder in folders:
        with own_store(folder):
            pass  # It is brought up to date, and its history to its journal's end.
    with (
        open_catalog(Folder(unpacked / _COMMON), create=True) as common,
        common.read() as source,
        founding.new_cluster(where, len(folders), replicas, folders) as target,
    ):
        for partition, folder in enumerate(folders):
            founding.copy_partition(folder, target, partition, schema.metadata.sorted_tables)
            lease = sa.update(tables.leases).where(tables.leases.c.partition == partition)
            target.execute(lease.values(token=layout.tokens[partition]))
        for table in tables.SHARED:
            founding.copy_table(source, target, tables.COMMON, table)
        founding.put_homes(target, layout.homes)
        if isinstance(where.shared, Path):
            small_files.lay_out_files(target, where.shared)
            small_files.forget_files(target)
            write_atomically(where.settings, schema.meta_value(target, "settings"))


def _copy_databases(cluster: Cluster, scratch: Path) -> None:
    # The streams' ends come first: a series is in its catalog before a message names it.
    states, taken = cluster.streams.states(cluster.partitions), []
    with cluster.common.read() as source:
        source.exec_driver_sql("SET LOCAL idle_in_transaction_session_timeout = 0")
        tokens = source.scalars(sa.select(tables.leases.c.token).order_by(tables.leases.c.partition)).all()
        homes = {row.device: row.partition for row in source.execute(sa.select(tables.homes))}
        (scratch / _LAYOUT).write_bytes(msgspec.json.encode(_Layout(list(tokens), homes)))
        with _new_catalog(Folder(scratch / _COMMON)) as target:
            _copy(source, target, tables.SHARED)
            if not cluster.bucket:
                models = models_beside(cluster.home / SETTINGS, schema.meta_value(source, "settings"))
                inside = {name: path for name, path in models.items() if small_files.is_inside(name)}
                small_files.put_files(target, inside)
        for partition in cluster.partitions:
            tables.enter(source, tables.schema_of(partition))
            _copy_partition(source, Folder(scratch / folder_name(partition)))
            taken.append(load_numbering(source))
    for partition, state, numbering in zip(cluster.partitions, states, taken, strict=True):
        folder = Folder(scratch / folder_name(partition))
        with closing(Database(folder.catalog)) as copy, copy.write() as target:
            _copy_stream(cluster.streams, partition, numbering, state.last_seq, target)


@contextmanager
def _new_catalog(folder: Folder) -> Iterator[sa.Connection]:
    make_folder(folder.path)
    with closing(Database(folder.catalog)) as database:
        schema.migrate(database)
        with database.write() as connection:
            yield connection


def _copy_partition(source: sa.Connection, folder: Folder) -> None:
    with _new_catalog(folder) as target:
        _copy(source, target, schema.metadata.sorted_tables)
        target.execute(sa.delete(schema.meta).where(schema.meta.c.name == NUMBERING))
        small_files.lay_out_files(target, folder.path)
        small_files.forget_files(target)
    with closing(Database(folder.snapshots, snapshots.PAGE_BYTES)) as learned, learned.write() as target:
        snapshots.TABLE.create(target)
        _copy(source, target, [snapshots.TABLE])


def _copy(source: sa.Connection, target: sa.Connection, which: Sequence[sa.Table]) -> None:
    for table in which:
        target.execute(sa.delete(table))
        query = sa.select(table).order_by(*[sa.text("rowid")] * (table is schema.drills))
        for rows in source.execute(query.execution_options(yield_per=100)).mappings().partitions():
            target.execute(sa.insert(table), [dict(row) for row in rows])


def _copy_stream(
    streams: NatsStreams, partition: int, numbering: Numbering, last: int, target: sa.Connection
) -> None:
    """Give the copy's journal a row for each position that the stream stands for, up to the number `last`."""
    position = numbering.position(max(streams.states([partition])[0].first_seq - 1, 0))
    end, taken = max(numbering.position(last), numbering.taken), numbering.sequence(numbering.taken)
    # A worker may have purged just as the hold began, but only what the history was past by then.
    if position > journal.position_of(target, history.CONSUMER):
        raise StoreError(f"The stream of partition {partition} is ahead of its catalog.")
    target.execute(sa.delete(schema.journal).where(schema.journal.c.position > end))
    events = set(target.scalars(sa.select(schema.journal.c.position)))
    while position < end:
        count, has_messages = numbering.stretch(position, min(end - position, FETCHED_AT_ONCE))
        first, found = numbering.sequence(position + 1), [StoredMessage(_NO_RECORD.encode(), 0)] * count
        if has_messages:
            found = _fetch(streams, partition, first, count)
            checked = dict(enumerate(found, first)).get(taken)  # It is another if NATS has lost messages.
            if not found or (checked and numbering.stored_ns not in (0, checked.stored_ns)):
                raise BusyError(_UNSETTLED.format(partition))
        for one in found:
            position += 1
            if (message := messages.decode(one.body)).body or position not in events:
                _put_row(target, position, message, is_taken=position <= numbering.taken)


def _fetch(streams: NatsStreams, partition: int, first: int, count: int) -> list[StoredMessage]:
    """Fetch some messages, or none if for long no replica has the first."""
    deadline_s = time.monotonic() + PATIENCE_S
    while not (found := streams.fetch(partition, first, count)) and time.monotonic() < deadline_s:
        time.sleep(0.05)
    return found


def _put_row(target: sa.Connection, position: int, message: messages.StreamMessage, is_taken: bool) -> None:
    carrier = message if message.body else _NO_RECORD
    kind, version, body = carrier.kind, carrier.version, carrier.body
    record = codec.decode(kind, version, body)
    row = position, message.written_ns, kind, version, size(record), body, None, None
    schema.put(target, schema.journal, **dict(zip(schema.journal.c.keys(), row, strict=True)))
    if isinstance(record, Readings) and record.states and not is_taken:
        catalog.add_states(target, record.states)


def _files(cluster: Cluster, scratch: Path) -> Iterator[File]:
    copies = small_files.files_under(scratch, scratch)
    (scratch / "FORMAT").write_bytes(FORMAT)
    yield File("FORMAT", scratch / "FORMAT")
    yield from (File(name, path) for name, path in sorted(copies.items()))
    for own in map(folder_name, cluster.partitions):
        # A scene's models are written before its list, so they are read after it.
        for pattern in ("plans/*.webp", "scenes/*/*.json", "scenes/*/*.model"):
            for path in (cluster.home / own).glob(pattern):
                yield File(path.relative_to(cluster.home).as_posix(), path)
        for listed in read_listing(Folder(scratch / own).catalog):
            name = f"{own}/{listed.name}"
            path = (scratch if cluster.bucket else cluster.home) / name
            if cluster.bucket and (content := cluster.bucket.get(name)) is not None:
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(content)
            yield File(name, path, listed._replace(name=name))
            (scratch / name).unlink(missing_ok=True)
