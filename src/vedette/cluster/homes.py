"""Which partition each device has been given."""

import msgspec
import sqlalchemy as sa

from vedette.cluster import tables
from vedette.cluster.placement import Placement
from vedette.cluster.postgres import storable
from vedette.cluster.series import among
from vedette.store import schema
from vedette.store.database import Database

_home = tables.homes.c


class Homes:
    def __init__(self, common: Database) -> None:
        self._common = common

    def of(self, device: str) -> int | None:
        with self._common.read() as connection:
            partition: int | None = connection.scalar(
                sa.select(_home.partition).where(_home.device == storable(device))
            )
        return partition

    def house(self, devices: set[str], at: int | None = None) -> dict[str, int]:
        """Return each device's partition. A new one gets `at`, or what the settings say, for good."""
        names = set(map(storable, devices))
        with self._common.write() as connection:
            lock_homes(connection)
            rows = connection.execute(sa.select(tables.homes).where(among(_home.device, names)))
            known = {row.device: row.partition for row in rows}
            if unknown := names - known.keys():
                placement = load_placement(connection)
                known |= {device: placement.of_device(device) if at is None else at for device in unknown}
                new = [{"device": device, "partition": known[device]} for device in unknown]
                connection.execute(sa.insert(tables.homes), new)
        return {device: known[storable(device)] for device in devices}

    def devices_of(self, partition: int) -> list[str]:
        query = sa.select(_home.device).where(_home.partition == partition).order_by(_home.device)
        with self._common.read() as connection:
            return list(connection.scalars(query))


def lock_homes(connection: sa.Connection) -> None:
    """No device gets a home until the transaction ends."""
    connection.exec_driver_sql(f"LOCK TABLE {tables.COMMON}.homes IN EXCLUSIVE MODE")


def load_placement(connection: sa.Connection) -> Placement:
    return msgspec.json.decode(schema.meta_value(connection, "placement"), type=Placement)
