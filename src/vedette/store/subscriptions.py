"""The topics that Vedette has ever subscribed to on another broker, which can't be asked for them."""

import msgspec

from vedette.store.database import Database
from vedette.store.notes import load_note, save_note


def load_subscriptions(database: Database, broker: str) -> list[str]:
    return msgspec.json.decode(load_note(database, f"topics {broker}") or b"[]", type=list[str])


def save_subscriptions(database: Database, broker: str, topics: list[str]) -> None:
    save_note(database, f"topics {broker}", msgspec.json.encode(topics))
