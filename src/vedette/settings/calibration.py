"""What a change of the settings does to the calibration of each series."""

from typing import Any

from msgspec import structs

from vedette.core.series import Series
from vedette.core.series_index import SeriesIndex
from vedette.core.units import SAME, Conversion, conversion
from vedette.settings.entries import SeriesSettings
from vedette.settings.site import SiteSettings


def calibrating(settings: SiteSettings) -> list[dict[str, Any]]:
    """Return the part of the settings that calibrates, as plain values."""
    return [
        {"device": entry.device, "metric": entry.metric, "scale": entry.scale, "offset": entry.offset}
        for entry in settings.series
        if entry.scale is not None or entry.offset is not None
    ]


def recalibrated(
    index: SeriesIndex, earlier: list[dict[str, Any]], settings: SiteSettings
) -> dict[int, Conversion]:
    """Return the series whose calibration is not the earlier one, each with the way from that to the new."""
    before = SiteSettings(
        series=tuple(SeriesSettings(**entry) for entry in earlier), devices=settings.devices
    )
    changes = {}
    for sensor in index:
        old, new = _calibration(before, sensor), _calibration(settings, sensor)
        if old == new or sensor.is_in_other_unit:
            continue
        id_ = index.find(structs.replace(sensor, device=settings.carried_on(sensor.device)))
        if id_ is not None and not index[id_].fate:
            as_stored = conversion(sensor.unit, index[id_].unit) or SAME
            changes[id_] = as_stored.inverse.then(old.inverse).then(new).then(as_stored)
    return changes


def _calibration(settings: SiteSettings, sensor: Series) -> Conversion:
    entry = settings.of_readings(sensor)
    return Conversion(entry.scale or 1.0, entry.offset or 0.0)
