"""A partition's series. Its catalog gives out their ids, so that all processes agree on them."""

import threading
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import Any, NamedTuple

import msgspec
import sqlalchemy as sa
from msgspec import structs

from vedette.cluster.postgres import storable
from vedette.core.series import DESCRIPTIONS, Fate, Series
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
        routes = _routes(connection)
        devices = {name for one in wanted for name in (one.device, routes.get(one.device, one.device))}
        stored = catalog.stored_series(connection, among(_row.device, devices))
        ids = {one.key: id_ for id_, one in stored.items() if not one.fate or one.fate.into is not None}
        changed, describes = {}, False
        places = []
        for sent in wanted:
            if sent.device in routes and sent.in_any_unit.key not in ids:
                sent = structs.replace(sent, device=routes[sent.device])
            one, convert = settled(sent, stored.get(ids.get(sent.in_any_unit.key, -1)))
            if (id_ := ids.setdefault(one.key, count)) == count:
                stored[id_] = changed[id_] = one
                count += 1
            elif id_ < first_new and (given := _described(one)):
                describes = True
                if given.items() - _described(stored[id_]).items():
                    stored[id_] = changed[id_] = structs.replace(stored[id_], **given)
            places.append(_heir(connection, stored, id_, convert))
        catalog.put_series(connection, changed)
    return Registered([id_ for id_, _ in places], [convert for _, convert in places], describes)


def _routes(connection: sa.Connection) -> dict[str, str]:
    return {row.name: row.device for row in connection.execute(sa.select(schema.routes))}


def load_routes(database: Database) -> dict[str, str]:
    with database.read() as connection:
        return _routes(connection)


def _heir(
    connection: sa.Connection, stored: dict[int, Series], id_: int, convert: Conversion
) -> tuple[int, Conversion]:
    """Return the series in which one goes on, which is itself unless it was merged."""
    while (fate := stored[id_].fate) and fate.into is not None:
        id_, convert = fate.into, convert.then(Conversion(fate.scale, fate.offset))
        if id_ not in stored:
            stored |= catalog.stored_series(connection, _row.id == id_)
    return id_, convert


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

    def __init__(
        self,
        database: Database,
        host: Callable[[str], None] = lambda device: None,
        announce: Callable[[set[str]], None] = lambda devices: None,
    ) -> None:
        """`host` raises an error for a device of another partition, so that none gets a series here.

        `announce` returns once no front end goes by what it knew of those devices' series.
        """
        self._redescribed: dict[int, dict[str, str]] = {}
        """What this worker has changed of each series' description, and the catalog still lacks."""
        with database.read() as connection:
            super().__init__(catalog.stored_series(connection).values(), routes=_routes(connection))
        self.host, self._announce = host, announce
        self._database = database
        self._refreshing = threading.Lock()
        self._befallen: set[int] = set()

    def merge(self, id_: int, into: int, is_same_sensor: bool = False) -> None:
        super().merge(id_, into, is_same_sensor)
        self._save_fates()

    def remove(self, id_: int) -> None:
        super().remove(id_)
        self._save_fates()

    def free(self, device: str, metric: str = "") -> bool:
        if is_freed := super().free(device, metric):
            self._announce(self._save_fates() | self.routes.keys())
        return is_freed

    def reroute(self, routes: Mapping[str, str]) -> None:
        changed = {name for name, _ in routes.items() ^ self.routes.items()}
        super().reroute(routes)
        if changed:
            self._announce(changed)

    def unsettled(self) -> dict[int, Fate]:
        """No reading comes under these ids any more, by the time that they are returned."""
        if fates := super().unsettled():
            concerned = (one for id_ in fates for one in (id_, *self.feeders(id_)))
            self._announce({self[id_].device for id_ in concerned} | self.routes.keys())
        return fates

    def settle(self, fates: Mapping[int, Fate]) -> None:
        super().settle(fates)
        self._befallen |= fates.keys()
        self._save_fates()

    def unchanging(self) -> AbstractContextManager[object]:
        """Hold nothing, since `refresh` must be able to take its own lock first."""
        return nullcontext()

    def refresh(self, descriptions: bool = False) -> None:
        """Take up the new series, or also how the others are now described."""
        with self._refreshing:
            with self._database.read() as connection:
                stored = catalog.stored_series(connection, _row.id >= (0 if descriptions else len(self)))
            with self._lock:
                for id_, series in stored.items():
                    if id_ < len(self):
                        theirs = {one: text for one in DESCRIPTIONS if (text := getattr(series, one))}
                        super()._change(id_, **theirs | self._redescribed.get(id_, {}))
                    else:
                        self._reported.append(series)
                        self._shown.append(self._dressed(id_))
                        self._enlist(id_)

    def save_descriptions(self) -> None:
        """Store the units and titles that have come since their series did, for the next worker."""
        with self._refreshing:
            with self._lock:
                changes, self._redescribed = self._redescribed, {}
            if changes:
                with self._database.write() as connection:
                    for id_, fields in changes.items():
                        connection.execute(sa.update(schema.series).where(_row.id == id_).values(fields))

    def _change(self, id_: int, **fields: Any) -> Series:
        with self._lock:
            before, changed = self._reported[id_], super()._change(id_, **fields)
            if changed != before and (news := _described(changed).items() - _described(before).items()):
                self._redescribed.setdefault(id_, {}).update(news)
            return changed

    def _new(self, series: Series, by_device_token: bool, own: bool = False) -> int:
        """The limit on their number is the front ends' to keep."""
        self.host(series.device)
        [id_] = register(self._database, [series]).ids
        self.refresh()
        # Not the series in which it goes on, since the intake converts by the id that a reading comes under.
        return id_ if (entry := self._entry(series)) is None else entry

    def _befall(self, id_: int, fate: Fate) -> None:
        super()._befall(id_, fate)
        self._befallen.add(id_)

    def _save_fates(self) -> set[str]:
        """Store the fates that have changed, and return their devices. Front ends write the other columns."""
        with self._lock:
            fates = {id_: self._reported[id_].fate for id_ in self._befallen}
            self._befallen = set()
        with self._database.write() as connection:
            for id_, fate in fates.items():
                change = sa.update(schema.series).where(_row.id == id_)
                connection.execute(change.values(fate=msgspec.json.encode(fate).decode()))
        return {self[id_].device for id_ in fates}


def _described(series: Series) -> dict[str, str]:
    return {
        field: text
        for field in (*DESCRIPTIONS, "unit_origin", "sent_unit")
        if (text := getattr(series, field))
    }


def _storable(series: Series) -> Series:
    tags = tuple((storable(key), storable(value)) for key, value in series.tags)
    return structs.replace(series, device=storable(series.device), metric=storable(series.metric), tags=tags)
