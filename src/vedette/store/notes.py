"""Small values that parts of Vedette leave for their next start."""

from vedette.store import schema
from vedette.store.database import Database


def load_note(database: Database, name: str) -> bytes:
    """Empty if there is none."""
    with database.read() as connection:
        return schema.meta_value(connection, name)


def save_note(database: Database, name: str, value: bytes) -> None:
    with database.write() as connection:
        schema.put(connection, schema.meta, name=name, value=value)
