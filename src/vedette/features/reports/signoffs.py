"""People's word that they have checked a record. It is never changed or removed."""

from collections.abc import Collection
from typing import NamedTuple

import sqlalchemy as sa

from vedette.store import schema
from vedette.store.database import Database

_row = schema.signoffs.c


class SignOff(NamedTuple):
    place: str
    device: str
    """A record is of either a place or a device."""
    first_day: str
    last_day: str
    time_ns: int
    who: str
    note: str
    until_ns: int
    digest: str
    """The digest of the record's readings before `until_ns`, as they were then."""
    series: list[int] | None = None
    zone: str | None = None
    """The series that were signed, and the time zone of the days. Version 0.2.0 kept neither."""


def add_signoff(database: Database, signoff: SignOff) -> None:
    with database.write() as connection:
        connection.execute(sa.insert(schema.signoffs), signoff._asdict())


def all_signoffs(database: Database, *where: sa.ColumnElement[bool]) -> list[SignOff]:
    """Return the sign-offs, oldest first."""
    query = sa.select(*(_row[field] for field in SignOff._fields)).where(*where).order_by(_row.id)
    with database.read() as connection:
        return [SignOff(*row) for row in connection.execute(query)]


def signoffs_of(database: Database, place: str, names: Collection[str]) -> list[SignOff]:
    """Return the sign-offs of a place's record, or else of the device that has these names."""
    return all_signoffs(database, _row.place == place if place else _row.device.in_(names))
