"""Emergency stops that their robots have yet to fetch."""

import msgspec

from vedette.store import schema
from vedette.store.database import Database

_NAME = "robots to stop"


def load_stops(database: Database) -> set[str]:
    with database.read() as connection:
        return msgspec.json.decode(schema.meta_value(connection, _NAME) or b"[]", type=set[str])


def save_stops(database: Database, robots: set[str]) -> None:
    with database.write() as connection:
        schema.put(connection, schema.meta, name=_NAME, value=msgspec.json.encode(robots))
