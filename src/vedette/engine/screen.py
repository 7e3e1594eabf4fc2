"""Takes live readings as they were sent to what is stored: in one unit, calibrated, and in their series."""

from dataclasses import replace

import numpy as np
from msgspec import structs

from vedette.core import words
from vedette.core.arrays import Ids, Structs
from vedette.core.batch import KEPT_REJECTS, Batch, Parsed, Reject
from vedette.core.series_index import SeriesIndex
from vedette.core.units import converted
from vedette.detect.rules.states import TestedStates
from vedette.settings.site import SiteSettings

_NEUTRAL = {"missing": np.nan, "scale": 1.0, "offset": 0.0, "min": -np.inf, "max": np.inf}
_CONVERSIONS = "sent_scale", "sent_offset", "target_scale", "target_offset"
_TREATMENT = np.dtype(
    [
        ("is_known", np.bool_),
        ("target", np.int32),
        *((field, np.float64) for field in (*_CONVERSIONS, *_NEUTRAL)),
    ]
)


class Screen:
    """Converts and calibrates readings, and sets aside those that can't be true. For one thread at a time."""

    def __init__(self, series: SeriesIndex, settings: SiteSettings) -> None:
        self._series = series
        self._settings = settings
        self.states = TestedStates(settings.detect)
        self._treatments = np.zeros(0, _TREATMENT)
        self._revision = series.revision
        self._needed = any(entry.replaces for entry in settings.devices) or any(
            getattr(entry, field) is not None for entry in settings.series for field in _NEUTRAL
        )

    def apply(self, parsed: Parsed) -> Parsed:
        if not (self._needed or self._series.has_detours):
            return parsed
        batch = parsed.batch
        treatments = self._treatments_of(batch.series)
        with np.errstate(over="ignore"):
            values = converted(batch.values, treatments["sent_scale"], treatments["sent_offset"])
            values = values * treatments["scale"] + treatments["offset"]
            missing = batch.values == treatments["missing"]
            bad = missing | (values < treatments["min"]) | (values > treatments["max"])
            values = converted(values, treatments["target_scale"], treatments["target_offset"])
        bad |= np.isinf(values)
        set_aside = [
            self._reject(batch.series[row], batch.values[row], missing[row])
            for row in np.flatnonzero(bad)[:KEPT_REJECTS]
        ]
        return replace(
            parsed,
            batch=Batch.of(treatments["target"], batch.times_ns, values)[~bad],
            states=[structs.replace(state, device=self._device(state.device)) for state in parsed.states],
            availability=[(self._device(device), online) for device, online in parsed.availability],
            rejects=[*parsed.rejects, *set_aside],
            rejected=parsed.rejected + int(bad.sum()),
        )

    def _device(self, name: str) -> str:
        routes = self._series.routes
        device = self._settings.carried_on(routes.get(name, name))
        return routes.get(device, device)

    def _treatments_of(self, ids: Ids) -> Structs:
        if self._revision != self._series.revision:
            self._revision, self._treatments["is_known"] = self._series.revision, False
        if (known := len(self._treatments)) < len(self._series):
            self._treatments = np.append(
                self._treatments, np.zeros(2 * len(self._series) - known, _TREATMENT)
            )
        for id_ in dict.fromkeys(ids[~self._treatments["is_known"][ids]].tolist()):
            self._treatments[id_] = self._treatment(id_)
        return self._treatments[ids]

    def _treatment(self, id_: int) -> tuple[float, ...]:
        sensor, as_sent = self._series.sensor(id_)
        carried_on = structs.replace(sensor, device=self._settings.carried_on(sensor.device))
        target, as_stored = self._series.destination(carried_on, own=True)
        entry = self._settings.of_readings(sensor)
        given = {field: value for field in _NEUTRAL if (value := getattr(entry, field)) is not None}
        return True, target, *as_sent, *as_stored, *(_NEUTRAL | given).values()

    def _reject(self, id_: int, value: float, missing: bool) -> Reject:
        series = self._series[id_]
        reason = "that is its code for a missing value" if missing else "that is outside its valid range"
        return Reject(series.metric, reason, words.number(value), series.device)
