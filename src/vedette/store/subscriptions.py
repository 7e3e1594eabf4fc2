"""The topics that Vedette has ever subscribed to on another broker, which can't be asked for them."""

import msgspec

from vedette.store import schema
from vedette.store.database import Database


def load_subscriptions(database: Database, broker: str) -> list[str]:
    with database.read() as connection:
        return msgspec.json.decode(schema.meta_value(connection, f"topics {broker}") or b"[]", type=list[str])


def save_subscriptions(database: Database, broker: str, topics: list[str]) -> None:
    with database.write() as connection:
        schema.put(connection, schema.meta, name=f"topics {broker}", value=msgspec.json.encode(topics))
