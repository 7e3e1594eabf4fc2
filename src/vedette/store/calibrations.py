"""The changes of calibration that series have been through. Stored readings stay as they were taken."""

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import msgspec
import numpy as np
from msgspec import Struct, structs

from vedette.core.arrays import Flags, Floats, Floats32, Ids, Ints
from vedette.core.batch import Batch
from vedette.core.records import Relearn
from vedette.core.series import Fate, Series
from vedette.core.series_index import SeriesIndex
from vedette.core.times import EARLIEST, LATEST
from vedette.core.units import Conversion, converted
from vedette.formats.parquet import Extent, Selection
from vedette.store.database import Database
from vedette.store.history import History
from vedette.store.notes import load_json_note, save_note

_NOTE = "calibrations"


class Recalibration(NamedTuple):
    series: int
    from_ns: int
    until_ns: int
    """The period that was stored before it. Older history that is imported later has the new calibration."""
    at_ns: int
    convert: Conversion
    """From what was stored before it to what would be stored after it."""

    def covers(self, series: Ids, times_ns: Ints) -> Flags:
        covered: Flags = (series == self.series) & (self.from_ns <= times_ns) & (times_ns <= self.until_ns)
        return covered


class _Saved(Struct):
    entries: list[dict[str, Any]] | None = None
    changes: list[Recalibration] = []
    replaced: set[int] = set()
    """The sensors whose place another has taken."""
    since_ns: dict[int, int] = {}
    """For each series that they fed, the first reading of its present sensor."""


class Calibrations:
    def __init__(self, database: Database, history: History) -> None:
        self._database, self._history = database, history
        self._saved = load_json_note(database, _NOTE, _Saved)

    @property
    def entries(self) -> list[dict[str, Any]] | None:
        """Return the calibrating settings under which readings were last stored, if those are known."""
        return self._saved.entries

    @property
    def replaced(self) -> set[int]:
        """Return the sensors whose calibration no longer says anything of their series' new readings."""
        return self._saved.replaced

    def sensor_of(self, index: SeriesIndex, series: int) -> Series:
        """Return the name under which the series' present sensor reports, and so is calibrated."""
        working = (id_ for id_ in (series, *index.feeders(series)) if id_ not in self.replaced)
        return index[next(working, series)]

    def follow(
        self, entries: list[dict[str, Any]], changes: Mapping[int, Conversion], relearned: Iterable[Relearn]
    ) -> None:
        """Note new settings, and what they change in the series that are learned again for it."""
        from_ns, since_ns = self._extent(*changes).first_ns if changes else LATEST, self._saved.since_ns
        made = [
            Recalibration(series, since_ns.get(series, from_ns), until_ns, event.at_ns, changes[series])
            for event in relearned
            for series, until_ns in zip(event.series, event.until_ns, strict=True)
            if series in changes
        ]
        self._saved = structs.replace(self._saved, entries=entries, changes=[*self._saved.changes, *made])

    def follow_merges(self, index: SeriesIndex, fates: Mapping[int, Fate]) -> None:
        """Keep each sensor's changes to its own readings. Call it before their histories are joined."""
        before = self._saved
        for source, fate in fates.items():
            if fate.into is not None and (own := self._extent(source)).readings:
                theirs = self._extent(fate.into)
                self._hand_over(source, fate, own, theirs)
                if theirs.readings and _are_two_sensors(index, source, fate):
                    self._note_replacement(index, source, own, theirs)
        if self._saved != before:
            self.save()

    def made_at(self, at_ns: int) -> dict[int, Conversion]:
        return {one.series: one.convert for one in self._saved.changes if one.at_ns == at_ns}

    def save(self) -> None:
        save_note(self._database, _NOTE, msgspec.json.encode(self._saved))

    def restated(self, batch: Batch, as_of_ns: int = LATEST) -> Batch:
        """Return the readings as they would be if their series had always had the calibration of a time."""
        if not (changes := [one for one in self._saved.changes if one.at_ns <= as_of_ns]):
            return batch
        values = batch.values.copy()
        for change in changes:
            earlier = change.covers(batch.series, batch.times_ns)
            values[earlier] = converted(values[earlier], *change.convert)
        return Batch.of(batch.series, batch.times_ns, values)

    def take_back(self, series: Ids, times_ns: Ints, levels: Floats | Floats32) -> None:
        """Undo `restated` in place, for readings or for levels that go with them, like their usual range."""
        for change in reversed(self._saved.changes):
            earlier = change.covers(series, times_ns)
            levels[earlier] = converted(levels[earlier].astype(float), *change.convert.inverse)

    def _extent(self, *series: int) -> Extent:
        return self._history.view.extent(Selection(np.array(sorted(series), np.int32)))

    def _hand_over(self, source: int, fate: Fate, own: Extent, theirs: Extent) -> None:
        """Where both have readings, those of the series that stays are kept, and these don't cover them."""
        assert fate.into is not None
        into, unit, saved = fate.into, Conversion(fate.scale, fate.offset), self._saved
        is_earlier = own.first_ns < theirs.first_ns
        from_ns, until_ns = (EARLIEST, theirs.first_ns - 1) if is_earlier else (theirs.last_ns + 1, LATEST)

        def moved(one: Recalibration) -> Recalibration:
            period = max(one.from_ns, from_ns), min(one.until_ns, until_ns)
            return Recalibration(into, *period, one.at_ns, unit.inverse.then(one.convert).then(unit))

        inherited = {into: saved.since_ns[source]} if source in saved.since_ns else {}
        changes = [moved(one) if one.series == source else one for one in saved.changes]
        self._saved = structs.replace(saved, changes=changes, since_ns=inherited | saved.since_ns)

    def _note_replacement(self, index: SeriesIndex, source: int, own: Extent, theirs: Extent) -> None:
        """The sensor that began later has taken the other's place."""
        into, saved, merged = index.final(source), self._saved, {source, *index.feeders(source)}
        older = merged if own.first_ns < theirs.first_ns else {into, *index.feeders(into)} - merged
        since_ns = saved.since_ns | {into: max(own.first_ns, theirs.first_ns)}
        self._saved = structs.replace(saved, replaced=saved.replaced | older, since_ns=since_ns)


def _are_two_sensors(index: SeriesIndex, source: int, fate: Fate) -> bool:
    """A sensor's imported history is its own, and so is what its device sent in another unit."""
    one, other = index[source], index[index.final(source)]
    is_unit_switch = one.device == other.device and one.unit != other.unit
    return not (fate.is_same_sensor or one.is_imported or other.is_imported or is_unit_switch)
