"""What every process of a cluster opens: PostgreSQL, NATS and the shared folder or bucket."""

import logging
import os
import secrets
import shutil
import socket
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

import sqlalchemy as sa

from vedette.cluster import tables
from vedette.cluster.fates import Fates
from vedette.cluster.homes import Homes, load_placement
from vedette.cluster.journal import StreamJournal
from vedette.cluster.keepers import BucketKeeper, LeasedKeeper, cache_bytes
from vedette.cluster.peers import Peers
from vedette.cluster.postgres import Leased, Schema, connect
from vedette.cluster.series import SharedSeries
from vedette.cluster.settings import Applied, SharedSettings
from vedette.cluster.shares import MARKER, FolderShare, Share, WatchedBucket
from vedette.cluster.streams import NatsStreams
from vedette.core.access import Grant, Role
from vedette.core.errors import InputError, StoreError
from vedette.core.files import make_folder
from vedette.core.scratch import working_folder
from vedette.store import schema, snapshots
from vedette.store.bucket import Bucket, BucketError
from vedette.store.budget import budget
from vedette.store.folder import Folder
from vedette.store.notes import load_note
from vedette.store.store import Store, assemble
from vedette.store.tokens import Tokens
from vedette.store.users import Users

log = logging.getLogger(__name__)

SETTINGS = "settings.toml"


@dataclass(frozen=True)
class ClusterAddress:
    postgres: str
    nats: str
    shared: Path | Bucket

    @property
    def share(self) -> Share:
        return FolderShare(self.shared) if isinstance(self.shared, Path) else self.shared

    @property
    def settings(self) -> Path:
        if not isinstance(self.shared, Path):
            raise InputError(
                "A cluster in a bucket has its settings in PostgreSQL. `vedette cluster settings` prints "
                "them, and `vedette cluster apply --config FILE` changes them."
            )
        return self.shared / SETTINGS


def folder_name(partition: int) -> str:
    return f"partition-{partition}"


class Cluster:
    def __init__(self, where: ClusterAddress) -> None:
        self.where = where
        self.process = f"{socket.gethostname()[:40]}-{secrets.token_hex(3)}"
        marker = _read_marker(where)
        self._opened, self._cache_bytes = ExitStack(), cache_bytes()
        shared = where.shared
        self.home = shared if isinstance(shared, Path) else self._opened.enter_context(working_folder())
        """The shared folder, or with a bucket, this process's own."""
        self.engine = connect(where.postgres, self.process)
        self.common = Schema(self.engine, self.home)
        with self.common.read() as connection:
            exists = sa.inspect(connection).has_schema(tables.COMMON)
        if not exists or marker not in (None, name := load_note(self.common, "cluster")):
            raise StoreError(f"That database doesn't belong to the cluster of {shared}.")
        self.bucket = None if isinstance(shared, Path) else WatchedBucket(shared, name.decode())
        if load_note(self.common, "catalog revision").decode() != schema.REVISION:
            self._upgrade()
        self.homes = Homes(self.common)
        self.streams = NatsStreams(where.nats, name.decode())
        self.tokens, self.users = Tokens(self.common), Users(self.common)
        if token := os.environ.get("VEDETTE_ADMIN_TOKEN"):
            self.tokens.admit(token, Grant(Role.ADMIN, name="VEDETTE_ADMIN_TOKEN"))
        with self.common.read() as connection:
            self.partitions = range(load_placement(connection).partitions)
        self.shared_settings = SharedSettings(
            self.engine, self.common, self.home / SETTINGS, self.bucket is not None
        )

    def _upgrade(self) -> None:
        """Migrate every partition's catalog, in one transaction. Other processes that start wait for it."""
        with self.common.write() as connection:
            connection.exec_driver_sql("LOCK TABLE meta IN EXCLUSIVE MODE")
            revision = schema.meta_value(connection, "catalog revision").decode()
            schema.put(connection, schema.meta, name="catalog revision", value=schema.REVISION.encode())
            for partition in range(load_placement(connection).partitions):
                tables.enter(connection, tables.schema_of(partition))
                schema.upgrade(connection, self.home, revision)

    def settings(self) -> Applied:
        return self.shared_settings.current()

    def peers(self, own: int | None) -> Peers:
        return Peers(self.common, self.homes, len(self.partitions), own)

    def home_of_alert(self, id_: str) -> int | None:
        """Return the partition of an alert or an incident, which has the id of its first alert."""
        found = " UNION ALL ".join(
            f"SELECT {number} FROM {tables.schema_of(number)}.alerts WHERE id = :id"
            for number in self.partitions
        )
        with self.common.read() as connection:
            partition: int | None = connection.scalar(sa.text(found), {"id": id_})
        return partition

    def catalog(self, partition: int) -> Schema:
        return Schema(self.engine, Folder(self.home / folder_name(partition)).catalog, partition)

    @contextmanager
    def store(self, partition: int, token: int, clock: Callable[[], int] = time.time_ns) -> Iterator[Store]:
        """Open a partition's store for the holder of the lease with that token."""
        # A cache is one holder's, since an earlier one may still be clearing its own away.
        place = self.home / f"token-{token}" if self.bucket else self.home
        folder = Folder(place / folder_name(partition))
        database = Leased(self.engine, folder.catalog, partition, token)
        peers = self.peers(partition)
        series = SharedSeries(database, peers.host, Fates(self.engine, self.common).announce)
        with ExitStack() as stack:
            keeper = self._keeper(stack, folder, database)
            store = assemble(
                stack,
                folder,
                database,
                series,
                lambda _, __, keep, events, now: StreamJournal(
                    database, series, keep, events, now, self.streams
                ),
                _Snapshots(database),
                budget(),
                clock,
                peers,
                keeper,
            )
            yield replace(store, tokens=self.tokens, users=self.users, common=self.common)

    def _keeper(self, stack: ExitStack, folder: Folder, database: Leased) -> LeasedKeeper:
        if self.bucket is None:
            return LeasedKeeper(database)
        for path in (folder.history, folder.inbox):
            make_folder(path)
        stack.callback(shutil.rmtree, folder.path, ignore_errors=True)
        return BucketKeeper(database, self.bucket, folder.path, self._cache_bytes)

    def close(self) -> None:
        self.streams.close()
        self.engine.dispose()
        self._opened.close()


def _read_marker(where: ClusterAddress) -> bytes | None:
    """Return the cluster's name, or None if its bucket is out of reach, which must not stop the watching."""
    try:
        marker = where.share.get(MARKER)
    except BucketError as error:
        log.warning("%s", error)
        return None
    if marker is None:
        what = "shared folder. Is it mounted?" if isinstance(where.shared, Path) else "place in a bucket."
        raise StoreError(
            f"{where.shared} is not a cluster's {what} `vedette cluster init` makes a new cluster."
        )
    return marker.strip()


def open_cluster(where: ClusterAddress) -> closing[Cluster]:
    return closing(Cluster(where))


class _Snapshots(snapshots.Snapshots):
    def __init__(self, database: Leased) -> None:
        self._database = database

    def set_aside(self) -> Path:
        with self._database.write() as connection:
            connection.execute(sa.delete(snapshots.TABLE))
        return Path("not kept")
