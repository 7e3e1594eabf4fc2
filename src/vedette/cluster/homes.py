"""Which partition each device has been given."""

import msgspec
import sqlalchemy as sa

from vedette.cluster import tables
from vedette.cluster.placement import Placement, site_device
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

    def house(self, devices: set[str]) -> dict[str, int]:
        """Return each device's partition. A new device is given one now, for good."""
        names = set(map(storable, devices))
        with self._common.write() as connection:
            lock_homes(connection)
            known = _homes_of(connection, names)
            if unknown := names - known.keys():
                placement = load_placement(connection)
                sites = _homes_of(connection, set(filter(None, map(site_device, unknown))))
                for device in unknown:  # All of a site that forwards is in one partition.
                    known[device] = sites.get(site_device(device), placement.of_device(device))
                new = [{"device": device, "partition": known[device]} for device in unknown]
                connection.execute(sa.insert(tables.homes), new)
        return {device: known[storable(device)] for device in devices}

    def devices_of(self, partition: int) -> list[str]:
        query = sa.select(_home.device).where(_home.partition == partition).order_by(_home.device)
        with self._common.read() as connection:
            return list(connection.scalars(query))


def _homes_of(connection: sa.Connection, devices: set[str]) -> dict[str, int]:
    if not devices:
        return {}
    rows = connection.execute(sa.select(tables.homes).where(among(_home.device, devices)))
    return {row.device: row.partition for row in rows}


def lock_homes(connection: sa.Connection) -> None:
    """No device gets a home until the transaction ends."""
    connection.exec_driver_sql(f"LOCK TABLE {tables.COMMON}.homes IN EXCLUSIVE MODE")


def load_placement(connection: sa.Connection) -> Placement:
    return msgspec.json.decode(schema.meta_value(connection, "placement"), type=Placement)
