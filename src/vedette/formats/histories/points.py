"""Numbers and texts by the field that they were written to, and the table that they make."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from itertools import groupby

import numpy as np
from msgspec import structs

from vedette.core.announcements import notes_on
from vedette.core.arrays import Ids, Ints
from vedette.core.batch import Batch, State
from vedette.core.errors import InputError
from vedette.core.line_fields import FieldKind
from vedette.core.series import Series, SeriesKey
from vedette.core.table import Table
from vedette.core.units import conversion, converted
from vedette.formats.lineprotocol.entities import UNIT, VALUE
from vedette.formats.lineprotocol.fields import Field, Head
from vedette.formats.lineprotocol.names import LineNames

Change = tuple[int, str]
_GATHERED = 1 << 16


class Points:
    def __init__(self, were_lines: bool = True) -> None:
        self.fields: dict[Field, int] = {}
        self.kinds: dict[Field, FieldKind] = {}
        self.texts: dict[Head, dict[str, list[Change]]] = defaultdict(lambda: defaultdict(list))
        self.batches: list[Batch] = []
        """Their ids are those of `fields`."""
        self.notes: list[str] = []
        self.were_lines = were_lines
        self._ids: list[int] = []
        self._times_ns: list[int] = []
        self._values: list[float] = []

    def id_of(self, field: Field) -> int:
        return self.fields.setdefault(field, len(self.fields))

    def add(self, field: Field, time_ns: int, value: float | str) -> None:
        if isinstance(value, str):
            self.texts[field.head][field.name].append((time_ns, value))
            return
        self._ids.append(self.id_of(field))
        self._times_ns.append(time_ns)
        self._values.append(value)
        if len(self._ids) == _GATHERED:
            self._gather()

    def table(self, names: LineNames, device: str | None, ignore: Collection[str]) -> Table:
        """Return a long table with one column. Fields that name no device belong to `device`."""
        self._gather()
        ignored = {name.casefold() for name in ignore}
        batch = Batch.join(self.batches)
        batch = batch[np.isfinite(batch.values)]
        for texts in self.texts.values():
            for changes in texts.values():
                changes.sort(key=lambda change: change[0])
        named = [
            (field, series, own)
            for field, rows in self._rows_by_field(batch)
            for texts, own in self._by_unit(field, rows, batch.times_ns)
            if len(own)
            and field.name.casefold() not in ignored
            and (series := names.series(field, device, texts))
        ]
        for field, series, _ in named if self.were_lines else ():
            if field in self.kinds or not names.is_known(series):  # A CSV doesn't say what kind a number is.
                names.note(field, device, series, self.kinds.get(field, "float"))
        parts = [
            (series if self.were_lines else structs.replace(series, written_as=()), own)
            for _, series, own in named
        ]
        if not parts:
            raise InputError(". ".join(["there are no readings in it", *notes_on(names.own)]).rstrip("."))
        every, entities = _united(parts, batch)
        rows = np.flatnonzero(entities >= 0)
        states = sorted(self._states(names, device), key=lambda state: state.time_ns)
        times_ns, values = batch.times_ns[rows], batch.values[rows, None]
        notes = [*self.notes, *notes_on(names.own)]
        table = Table(every, times_ns, values, rows, entities[rows], states, notes=notes, is_as_sent=True)
        return table.in_time_order()

    def _rows_by_field(self, batch: Batch) -> Iterator[tuple[Field, Ints]]:
        order = np.argsort(batch.series, kind="stable")
        bounds = np.searchsorted(batch.series[order], np.arange(1, len(self.fields)))
        return zip(self.fields, np.split(order, bounds), strict=False)

    def _gather(self) -> None:
        self.batches.append(Batch.of(self._ids, self._times_ns, self._values))
        self._ids, self._times_ns, self._values = [], [], []

    def _by_unit(self, field: Field, rows: Ints, times_ns: Ints) -> Iterator[tuple[dict[str, str], Ints]]:
        """Yield the texts that describe the field, and its rows, for each unit that it has had."""
        said = self.texts.get(field.head, {})
        latest = {name: changes[-1][1] for name, changes in said.items()}
        if field.name != VALUE or UNIT not in said:
            yield latest, rows
            return
        since_ns, units = zip(*said[UNIT], strict=True)
        unit_of_row = np.array(units)[np.maximum(np.searchsorted(since_ns, times_ns[rows], "right") - 1, 0)]
        for unit in dict.fromkeys(units):
            yield latest | {UNIT: unit}, rows[unit_of_row == unit]

    def _states(self, names: LineNames, device: str | None) -> Iterator[State]:
        """Yield each change, and the last text too, which shows how long it held."""
        for head, texts in self.texts.items():
            for name, changes in texts.items():
                for key in names.states(Field(head, name), device):
                    firsts = (next(run) for _, run in groupby(changes, lambda change: change[1]))
                    yield from (State(*key, *change) for change in dict.fromkeys([*firsts, changes[-1]]))


def _united(parts: list[tuple[Series, Ints]], batch: Batch) -> tuple[list[Series], Ids]:
    """Return the series and each row's place among them. Values are converted to their series' last unit."""
    places: dict[SeriesKey, int] = {}
    every: list[Series] = []
    entities = np.full(len(batch), -1, np.int32)
    for series, rows in sorted(parts, key=lambda part: -int(batch.times_ns[part[1]].max())):
        if series.key in places and not conversion(series.unit, every[places[series.key]].unit):
            series = series.sent_in(series.unit)
        entities[rows] = place = places.setdefault(series.key, len(every))
        if place == len(every):
            every.append(series)
        elif convert := conversion(series.unit, (known := every[place]).unit):
            batch.values[rows] = converted(batch.values[rows], *convert)
            every[place] = structs.replace(known, unit=known.unit or series.unit)
    return every, entities
