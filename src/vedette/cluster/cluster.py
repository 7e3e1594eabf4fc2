"""What every process of a cluster opens: PostgreSQL, NATS and the shared folder."""

import os
import secrets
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
from vedette.cluster.peers import Peers
from vedette.cluster.postgres import Leased, Schema, connect
from vedette.cluster.series import SharedSeries
from vedette.cluster.settings import Applied, SharedSettings
from vedette.cluster.streams import NatsStreams
from vedette.core.access import Grant, Role
from vedette.core.errors import StoreError
from vedette.store import schema, snapshots
from vedette.store.budget import budget
from vedette.store.folder import Folder
from vedette.store.notes import load_note
from vedette.store.store import Store, assemble
from vedette.store.tokens import Tokens
from vedette.store.users import Users


@dataclass(frozen=True)
class ClusterAddress:
    postgres: str
    nats: str
    shared: Path

    @property
    def marker(self) -> Path:
        """Return the file with the cluster's name, by which a share that is not mounted is noticed."""
        return self.shared / "CLUSTER"

    @property
    def settings(self) -> Path:
        return self.shared / "settings.toml"

    def folder(self, partition: int) -> Folder:
        return Folder(self.shared / f"partition-{partition}")


class Cluster:
    def __init__(self, where: ClusterAddress) -> None:
        self.where = where
        self.process = f"{socket.gethostname()[:40]}-{secrets.token_hex(3)}"
        if not where.marker.exists():
            raise StoreError(
                f"{where.shared} is not a cluster's shared folder. Is it mounted? "
                "`vedette cluster init` makes a new cluster."
            )
        self.engine = connect(where.postgres, self.process)
        self.common = Schema(self.engine, where.shared)
        with self.common.read() as connection:
            exists = sa.inspect(connection).has_schema(tables.COMMON)
        if not exists or (name := load_note(self.common, "cluster")) != where.marker.read_bytes().strip():
            raise StoreError(f"That database doesn't belong to the cluster of {where.shared}.")
        if load_note(self.common, "catalog revision").decode() != schema.REVISION:
            self._upgrade()
        self.homes = Homes(self.common)
        self.streams = NatsStreams(where.nats, name.decode())
        self.tokens, self.users = Tokens(self.common), Users(self.common)
        if token := os.environ.get("VEDETTE_ADMIN_TOKEN"):
            self.tokens.admit(token, Grant(Role.ADMIN, name="VEDETTE_ADMIN_TOKEN"))
        with self.common.read() as connection:
            self.partitions = range(load_placement(connection).partitions)
        self.shared_settings = SharedSettings(self.engine, self.common, where.settings)

    def _upgrade(self) -> None:
        """Migrate every partition's catalog, in one transaction. Other processes that start wait for it."""
        with self.common.write() as connection:
            connection.exec_driver_sql("LOCK TABLE meta IN EXCLUSIVE MODE")
            revision = schema.meta_value(connection, "catalog revision").decode()
            schema.put(connection, schema.meta, name="catalog revision", value=schema.REVISION.encode())
            for partition in range(load_placement(connection).partitions):
                connection.exec_driver_sql(f"SET LOCAL search_path = {tables.schema_of(partition)}")
                schema.upgrade(connection, self.where.shared, revision)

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
        return Schema(self.engine, self.where.folder(partition).catalog, partition)

    @contextmanager
    def store(self, partition: int, token: int, clock: Callable[[], int] = time.time_ns) -> Iterator[Store]:
        """Open a partition's store for the holder of the lease with that token."""
        folder = self.where.folder(partition)
        database = Leased(self.engine, folder.catalog, partition, token)
        peers = self.peers(partition)
        series = SharedSeries(database, peers.host, Fates(self.engine, self.common).announce)
        with ExitStack() as stack:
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
            )
            yield replace(store, tokens=self.tokens, users=self.users, common=self.common)

    def close(self) -> None:
        self.streams.close()
        self.engine.dispose()


def open_cluster(where: ClusterAddress) -> closing[Cluster]:
    return closing(Cluster(where))


class _Snapshots(snapshots.Snapshots):
    def __init__(self, database: Leased) -> None:
        self._database = database

    def set_aside(self) -> Path:
        with self._database.write() as connection:
            connection.execute(sa.delete(snapshots.TABLE))
        return Path("not kept")
