"""Numbers and texts by the field that they were written to, and the table that they make."""

import itertools
from collections import defaultdict
from collections.abc import Collection, Iterator

import numpy as np
from msgspec import structs

from vedette.core import paged
from vedette.core.announcements import notes_on
from vedette.core.arrays import Floats, Ids, Ints
from vedette.core.batch import NO_TIME, Batch, State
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
        self.notes: list[str] = []
        self.were_lines = were_lines
        self._columns = [paged.Growing(column.dtype) for column in Batch.empty().columns]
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

    def extend(self, batch: Batch) -> None:
        """Add readings whose ids are those of `fields`."""
        for column, part in zip(self._columns, batch.columns, strict=True):
            column.extend(part)

    def table(self, names: LineNames, device: str | None, ignore: Collection[str]) -> Table:
        """Return a long table with one column. Fields that name no device belong to `device`."""
        self._gather()
        ignored = {name.casefold() for name in ignore}
        columns = [column.whole() for column in self._columns]
        ids, times_ns, values = paged.selected(paged.computed(np.isfinite, columns[-1]), *columns)
        for texts in self.texts.values():
            for changes in texts.values():
                changes.sort(key=lambda change: change[0])
        shares = self._split_by_unit(ids, times_ns)
        last_ns = np.full(len(shares), NO_TIME)
        for parts in paged.pieces(ids, times_ns):
            np.maximum.at(last_ns, *parts)
        named = [
            (field, series, id_)
            for field, texts, id_ in shares
            if last_ns[id_] != NO_TIME
            and field.name.casefold() not in ignored
            and (series := names.series(field, device, texts))
        ]
        for field, series, _ in named if self.were_lines else ():
            if field in self.kinds or not names.is_known(series):  # A CSV doesn't say what kind a number is.
                names.note(field, device, series, self.kinds.get(field, "float"))
        newest_first = [
            (series if self.were_lines else structs.replace(series, written_as=()), id_)
            for _, series, id_ in sorted(named, key=lambda each: -last_ns[each[-1]])
        ]
        if not named:
            raise InputError(". ".join(["there are no readings in it", *notes_on(names.own)]).rstrip("."))
        every = _unite(newest_first, len(shares), ids, values)
        states = sorted(self._states(names, device), key=lambda state: state.time_ns)
        notes, rows = [*self.notes, *notes_on(names.own)], paged.numbered(len(ids))
        table = Table(every, times_ns, values[:, None], rows, ids, states, notes=notes, is_as_sent=True)
        return table.only(paged.computed(lambda part: part >= 0, ids)).in_time_order()

    def _gather(self) -> None:
        self.extend(Batch.of(self._ids, self._times_ns, self._values))
        self._ids, self._times_ns, self._values = [], [], []

    def _split_by_unit(self, ids: Ids, times_ns: Ints) -> list[tuple[Field, dict[str, str], int]]:
        """Give a field's rows a further id for each further unit that it has had.

        Returns every id, with its field and the texts that describe it.
        """
        shares, unused = [], itertools.count(len(self.fields))
        for field, id_ in self.fields.items():
            said = self.texts.get(field.head, {})
            latest = {name: changes[-1][1] for name, changes in said.items()}
            if field.name != VALUE or UNIT not in said:
                shares.append((field, latest, id_))
                continue
            since_ns, units = zip(*said[UNIT], strict=True)
            id_of_unit = dict(zip(dict.fromkeys(units), itertools.chain([id_], unused), strict=False))
            shares += [(field, latest | {UNIT: unit}, own) for unit, own in id_of_unit.items()]
            starts_ns, new_ids = (
                np.array(since_ns[1:], np.int64),
                np.array([id_of_unit[unit] for unit in units]),
            )
            for part, part_ns in paged.pieces(ids, times_ns) if len(id_of_unit) > 1 else ():
                rows = part == id_
                part[rows] = new_ids[np.searchsorted(starts_ns, part_ns[rows], "right")]
        return shares

    def _states(self, names: LineNames, device: str | None) -> Iterator[State]:
        """Yield each change, and the last text too, which shows how long it held."""
        for head, texts in self.texts.items():
            for name, changes in texts.items():
                for key in names.states(Field(head, name), device):
                    firsts = (next(run) for _, run in itertools.groupby(changes, lambda change: change[1]))
                    yield from (State(*key, *change) for change in dict.fromkeys([*firsts, changes[-1]]))


def _unite(newest_first: list[tuple[Series, int]], count: int, ids: Ids, values: Floats) -> list[Series]:
    """Return the series. Each id becomes its place among them, or -1, and each value gets their last unit."""
    places: dict[SeriesKey, int] = {}
    every: list[Series] = []
    entities, scales, offsets = np.full(count, -1, np.int32), np.ones(count), np.zeros(count)
    for series, id_ in newest_first:
        if series.key in places and not conversion(series.unit, every[places[series.key]].unit):
            series = series.sent_in(series.unit)
        entities[id_] = place = places.setdefault(series.key, len(every))
        if place == len(every):
            every.append(series)
        elif convert := conversion(series.unit, (known := every[place]).unit):
            scales[id_], offsets[id_] = convert
            every[place] = structs.replace(known, unit=known.unit or series.unit)
    for own, part in paged.pieces(ids, values):
        part[...], own[...] = converted(part, scales[own], offsets[own]), entities[own]
    return every
