"""A partition's series. Its catalog gives out their ids, so that all processes agree on them."""

import threading
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import NamedTuple

import sqlalchemy as sa
from msgspec import structs

from vedette.cluster.postgres import storable
from vedette.core.errors import InputError
from vedette.core.series import DESCRIPTIONS, Series
from vedette.core.series_index import SeriesIndex
from vedette.core.units import SAME, Conversion, conversion
from vedette.store import catalog, schema
from vedette.store.database import Database

_row = schema.series.c


def among(column: sa.Column[str], texts: set[str]) -> sa.ColumnElement[bool]:
    """Match any of the texts, as one parameter, since there may be more than a statement can have."""
    return column == sa.any_(sa.literal(list(texts), sa.ARRAY(sa.Text)))


class Registered(NamedTuple):
    ids: list[int]
    conversions: list[Conversion]
    """How each one's values convert to the unit that the catalog has."""
    describes: bool
    """Whether any known one came with a description."""


def register(database: Database, wanted: Sequence[Series]) -> Registered:
    """Register series. Each front end knows only the units that it has met, so the catalog's counts."""
    wanted = list(map(_storable, wanted))
    with database.write() as connection:
        connection.exec_driver_sql("LOCK TABLE series IN EXCLUSIVE MODE")
        count = first_new = connection.scalar(sa.select(sa.func.coalesce(sa.func.max(_row.id) + 1, 0))) or 0
        stored = catalog.stored_series(connection, among(_row.device, {one.device for one in wanted}))
        ids, changed, describes = {one.key: id_ for id_, one in stored.items()}, {}, False
        places = []
        for sent in wanted:
            one, convert = settled(sent, stored.get(ids.get(sent.in_any_unit.key, -1)))
            if (id_ := ids.setdefault(one.key, count)) == count:
                stored[id_] = changed[id_] = one
                count += 1
            elif id_ < first_new and (given := _described(one)):
                describes = True
                if given.items() - _described(stored[id_]).items():
                    stored[id_] = changed[id_] = structs.replace(stored[id_], **given)
            places.append((id_, convert))
        catalog.put_series(connection, changed)
    return Registered([id_ for id_, _ in places], [convert for _, convert in places], describes)


def settled(sent: Series, known: Series | None) -> tuple[Series, Conversion]:
    """Return a front end's series as the catalog is to have it, and how its values convert for that."""
    if sent.fate or known is None or not known.unit:
        return sent, SAME
    if known.unit_origin == "guessed" and sent.unit_origin == "stated":
        return sent, SAME
    unit = sent.unit if sent.unit_origin == "stated" else known.sent_unit
    if (convert := conversion(unit, known.unit)) is None:
        return sent.sent_in(unit), SAME
    return structs.replace(
        sent.in_any_unit, unit=known.unit, unit_origin=known.unit_origin, sent_unit=sent.sent_unit
    ), convert


class SharedSeries(SeriesIndex):
    """A worker's copy of its partition's series."""

    def __init__(self, database: Database, host: Callable[[str], None] = lambda device: None) -> None:
        """`host` raises an error for a device of another partition, so that none gets a series here."""
        super().__init__()
        self.host = host
        self._database = database
        self._refreshing = threading.Lock()
        self.refresh()

    def merge(self, id_: int, into: int, is_same_sensor: bool = False) -> None:
        raise InputError("A cluster can't merge series.")

    def remove(self, id_: int) -> None:
        raise InputError("A cluster can't delete series.")

    def unchanging(self) -> AbstractContextManager[object]:
        """Nothing is merged or removed here, and `refresh` must be able to take its own lock first."""
        return nullcontext()

    def _entered(self, series: Series, by_device_token: bool = False, own: bool = False) -> int:
        if (id_ := self._entry(series)) is None:
            self.host(series.device)
            [id_] = register(self._database, [series]).ids
            self.refresh()
        return id_

    def _new(self, series: Series, by_device_token: bool, own: bool = False) -> int:
        return self._entered(series)

    def refresh(self, descriptions: bool = False) -> None:
        """Take up the new series, or also what has become of the others."""
        with self._refreshing:
            with self._database.read() as connection:
                stored = catalog.stored_series(connection, _row.id >= (0 if descriptions else len(self)))
            for id_, series in stored.items():
                if id_ < len(self):
                    self.describe(series)
                else:
                    super()._new(series, False, own=True)  # The limit is the front ends' to keep.


def _described(series: Series) -> dict[str, str]:
    return {
        field: text
        for field in (*DESCRIPTIONS, "unit_origin", "sent_unit")
        if (text := getattr(series, field))
    }


def _storable(series: Series) -> Series:
    tags = tuple((storable(key), storable(value)) for key, value in series.tags)
    return structs.replace(series, device=storable(series.device), metric=storable(series.metric), tags=tags)
