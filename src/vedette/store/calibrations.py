"""The changes of calibration that series have been through. Stored readings stay as they were taken."""

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import msgspec
import numpy as np
from msgspec import Struct

from vedette.core.arrays import Flags, Floats, Floats32, Ids, Ints
from vedette.core.batch import Batch
from vedette.core.records import Relearn
from vedette.core.times import LATEST
from vedette.core.units import Conversion, converted
from vedette.formats.parquet import Selection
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


class Calibrations:
    def __init__(self, database: Database, history: History) -> None:
        self._database, self._history = database, history
        self._saved = load_json_note(database, _NOTE, _Saved)

    @property
    def entries(self) -> list[dict[str, Any]] | None:
        """Return the calibrating settings under which readings were last stored, if those are known."""
        return self._saved.entries

    def follow(
        self, entries: list[dict[str, Any]], changes: Mapping[int, Conversion], relearned: Iterable[Relearn]
    ) -> None:
        """Note new settings, and what they change in the series that are learned again for it."""
        changed = Selection(np.array(sorted(changes), np.int32))
        from_ns = self._history.view.extent(changed).first_ns if changes else LATEST
        made = [
            Recalibration(series, from_ns, until_ns, event.at_ns, changes[series])
            for event in relearned
            for series, until_ns in zip(event.series, event.until_ns, strict=True)
            if series in changes
        ]
        self._saved = _Saved(entries, [*self._saved.changes, *made])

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
