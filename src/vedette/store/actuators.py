"""What is known of the actuators, as one value that is replaced whole."""

import sqlalchemy as sa

from vedette.store import schema
from vedette.store.database import Database


def load_actuators(database: Database) -> bytes:
    with database.read() as connection:
        return schema.meta_value(connection, "actuators") or b"{}"


def put_actuators(connection: sa.Connection, saved: bytes) -> None:
    schema.put(connection, schema.meta, name="actuators", value=saved)
