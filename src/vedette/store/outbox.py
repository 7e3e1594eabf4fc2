"""Messages that are still to be delivered. Each is written in one transaction with the alert behind it."""

from collections.abc import Sequence

import msgspec
import sqlalchemy as sa

from vedette.core.incident import Act, Notice
from vedette.store import schema
from vedette.store.activity import add_acts
from vedette.store.database import Database

_row = schema.outbox.c


def add_notices(connection: sa.Connection, notices: Sequence[Notice]) -> None:
    rows = [{"channel": notice.channel, "notice": msgspec.json.encode(notice).decode()} for notice in notices]
    if rows:
        connection.execute(sa.insert(schema.outbox), rows)


def withdraw_notices(connection: sa.Connection, incident: str) -> None:
    connection.execute(
        sa.delete(schema.outbox).where(sa.func.json_extract(_row.notice, "$.incident") == incident)
    )


class Outbox:
    def __init__(self, database: Database) -> None:
        self._database = database

    def channels(self) -> set[str]:
        """Those for which something waits."""
        with self._database.read() as connection:
            return set(connection.scalars(sa.select(_row.channel).distinct()))

    def waiting(self, channel: str) -> dict[int, Notice]:
        """By id, oldest first."""
        query = sa.select(_row.id, _row.notice).where(_row.channel == channel).order_by(_row.id)
        with self._database.read() as connection:
            return {
                id_: msgspec.json.decode(notice, type=Notice) for id_, notice in connection.execute(query)
            }

    def remove(self, ids: Sequence[int], acts: Sequence[Act]) -> None:
        """`acts` say what became of them."""
        with self._database.write() as connection:
            connection.execute(sa.delete(schema.outbox).where(_row.id.in_(ids)))
            add_acts(connection, acts)
