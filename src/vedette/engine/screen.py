"""Takes live readings as they were sent to what is stored: in one unit, calibrated, and in their series."""

from dataclasses import replace

import numpy as np
from msgspec import structs

from vedette.core import paged, words
from vedette.core.arrays import Ids, Ints
from vedette.core.batch import KEPT_REJECTS, Batch, Parsed, Reject
from vedette.core.series_index import SeriesIndex
from vedette.core.table import Table
from vedette.core.units import SAME, conversion, converted
from vedette.detect.rules.states import TestedStates
from vedette.settings.entries import SeriesSettings
from vedette.settings.site import SiteSettings

_NEUTRAL = {"missing": np.nan, "scale": 1.0, "offset": 0.0, "min": -np.inf, "max": np.inf}
_CONVERSIONS = "sent_scale", "sent_offset", "target_scale", "target_offset"
_TREATMENT = np.dtype([("target", np.int32), *((field, np.float64) for field in (*_CONVERSIONS, *_NEUTRAL))])
_UNKNOWN, _NOTHING, _TREATING = range(3)
"""What the readings under an id need."""


class Screen:
    """Converts and calibrates readings, and sets aside those that can't be true. For one thread at a time."""

    def __init__(self, series: SeriesIndex, settings: SiteSettings) -> None:
        self._series = series
        self._settings = settings
        self.states = TestedStates(settings.detect)
        self._treatments = np.zeros(0, _TREATMENT)
        self._needs = np.zeros(0, np.int8)
        self._revision = series.revision
        self._needed = any(entry.replaces for entry in settings.devices) or any(
            getattr(entry, field) is not None for entry in settings.series for field in _NEUTRAL
        )

    def apply(self, parsed: Parsed) -> Parsed:
        if not (self._needed or self._series.has_detours):
            return parsed
        batch, set_aside = self._treated(parsed.batch)
        return replace(
            parsed,
            batch=batch,
            states=[structs.replace(state, device=self._device(state.device)) for state in parsed.states],
            availability=[(self._device(device), online) for device, online in parsed.availability],
            rejects=[*parsed.rejects, *set_aside],
            rejected=parsed.rejected + len(parsed.batch) - len(batch),
        )

    def _treated(self, batch: Batch) -> tuple[Batch, list[Reject]]:
        """Most readings need nothing, and cost only one look-up."""
        rows = self._rows_to_treat(batch.series)
        if not len(rows):
            return batch, []
        treatments, sent = self._treatments[batch.series[rows]], batch.values[rows]
        with np.errstate(over="ignore"):
            values = converted(sent, treatments["sent_scale"], treatments["sent_offset"])
            values = values * treatments["scale"] + treatments["offset"]
            missing = sent == treatments["missing"]
            bad = missing | (values < treatments["min"]) | (values > treatments["max"])
            values = converted(values, treatments["target_scale"], treatments["target_offset"])
        bad |= np.isinf(values)
        set_aside = [
            self._reject(batch.series[rows[at]], sent[at], missing[at])
            for at in np.flatnonzero(bad)[:KEPT_REJECTS]
        ]
        treated = Batch(batch.series.copy(), batch.times_ns, batch.values.copy())
        treated.series[rows], treated.values[rows] = treatments["target"], values
        return treated[np.delete(np.arange(len(batch)), rows[bad])] if set_aside else treated, set_aside

    def _device(self, name: str) -> str:
        routes = self._series.routes
        device = self._settings.carried_on(routes.get(name, name))
        return routes.get(device, device)

    def _rows_to_treat(self, ids: Ids) -> Ints:
        if self._revision != self._series.revision:
            self._revision, self._needs[:] = self._series.revision, _UNKNOWN
        if len(self._needs) < len(self._series):
            more = 2 * len(self._series) - len(self._needs)
            self._needs = np.append(self._needs, np.full(more, _UNKNOWN, np.int8))
            self._treatments = np.append(self._treatments, np.zeros(more, _TREATMENT))
        rows = np.flatnonzero(self._needs.take(ids) != _NOTHING)
        if not len(rows):
            return rows
        for id_ in dict.fromkeys(ids[rows][self._needs[ids[rows]] == _UNKNOWN].tolist()):
            self._treatments[id_] = treatment = self._treatment(id_)
            self._needs[id_] = _NOTHING if treatment == (id_, *SAME, *SAME, *_NEUTRAL.values()) else _TREATING
        return rows

    def _treatment(self, id_: int) -> tuple[float, ...]:
        with self._series.unchanging():
            sensor, as_sent = self._series.sensor(id_)
            carried_on = structs.replace(sensor, device=self._settings.carried_on(sensor.device), fate=None)
            target, as_stored = self._series.destination(carried_on, own=True)
        return target, *as_sent, *as_stored, *_calibration(self._settings.of_readings(sensor)).values()

    def _reject(self, id_: int, value: float, missing: bool) -> Reject:
        series = self._series[id_]
        reason = "that is its code for a missing value" if missing else "that is outside its valid range"
        return Reject(series.metric, reason, words.number(value), series.device)


def calibrated(table: Table, index: SeriesIndex, settings: SiteSettings) -> Table:
    """Give another system's record of what sensors sent the calibration that their live readings get."""
    if not (table.is_as_sent and settings.series):
        return table
    every, changes = list(table.series), {}
    for place, series in enumerate(table.series):
        id_ = index.find(series)
        sensor = index[id_] if id_ is not None and index[id_].key == series.key else series
        entry = settings.of_readings(sensor)
        if (calibration := _calibration(entry)) == _NEUTRAL:
            continue
        # A `unit` beside a scale or an offset is that of the result, whatever the sensor says.
        is_relabelled = entry.unit is not None and (entry.scale, entry.offset) != (None, None)
        if (convert := SAME if is_relabelled else conversion(series.unit, sensor.unit)) is None:
            continue
        changes[place] = convert, list(calibration.values())
        every[place] = structs.replace(series, unit="" if is_relabelled else sensor.unit or series.unit)
    table = replace(table, series=every, values=paged.computed(np.asarray, table.values))
    for piece in table.pieces():
        for place, (convert, (missing, scale, offset, least, most)) in changes.items():
            sent = piece.values[cells := piece.cells_of(place)]
            result = converted(sent, *convert) * scale + offset
            piece.values[cells] = np.where(
                (sent == missing) | (result < least) | (result > most), np.nan, result
            )
    return table


def _calibration(entry: SeriesSettings) -> dict[str, float]:
    return _NEUTRAL | {field: value for field in _NEUTRAL if (value := getattr(entry, field)) is not None}
