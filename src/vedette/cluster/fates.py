"""Tells the front ends of merges and deletions, after which the ids that they know are of no use."""

from collections.abc import Callable
from contextlib import AbstractContextManager

import msgspec
import sqlalchemy as sa

from vedette.cluster.homes import lock_homes
from vedette.cluster.revisions import Revision
from vedette.store import schema
from vedette.store.database import Database
from vedette.store.notes import put_note

_DEVICES = "devices of the series revision"


class Fates:
    def __init__(self, engine: sa.Engine, common: Database) -> None:
        self.revision = Revision(engine, common, "series revision")
        self._common, self._seen = common, -1

    def announce(self, devices: set[str]) -> None:
        """Return once every front end has forgotten the ids of these devices' series."""
        with self._common.write() as connection:
            lock_homes(connection)
            revision = self.revision.advance(connection)
            put_note(connection, _DEVICES, msgspec.json.encode(devices))
        self.revision.wait_for(revision)

    def following(self, forget: Callable[[set[str] | None], None]) -> AbstractContextManager[None]:
        """Have `forget` given the devices, or None for all if an announcement was missed."""

        def take_up() -> None:
            with self._common.read() as connection:
                revision, devices = self.revision.read(connection), schema.meta_value(connection, _DEVICES)
            if revision != self._seen:
                is_next = revision == self._seen + 1
                forget(msgspec.json.decode(devices or b"[]", type=set[str]) if is_next else None)
                self._seen = revision

        return self.revision.following(take_up)
