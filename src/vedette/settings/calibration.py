"""What a change of the settings does to the calibration of each series."""

import math
from typing import Any

import numpy as np
from msgspec import structs

from vedette.core.series import Series
from vedette.core.units import SAME, Conversion, conversion
from vedette.learn.virtual.formula import Formula
from vedette.learn.virtual.sensors import find_source
from vedette.learn.virtual.settings import FormulaSettings, in_order
from vedette.settings.entries import SeriesSettings
from vedette.settings.site import SiteSettings
from vedette.store.store import Store


def calibrating(settings: SiteSettings) -> list[dict[str, Any]]:
    """Return the part of the settings that calibrates, as plain values."""
    return [
        {"device": entry.device, "metric": entry.metric, "scale": entry.scale, "offset": entry.offset}
        for entry in settings.series
        if entry.scale is not None or entry.offset is not None
    ]


def recalibrated(
    store: Store, earlier: list[dict[str, Any]], settings: SiteSettings
) -> dict[int, Conversion]:
    """Return the series whose calibration is not the earlier one, each with the way from that to the new."""
    before = SiteSettings(
        series=tuple(SeriesSettings(**entry) for entry in earlier), devices=settings.devices
    )
    index, changes = store.series, {}
    for own, sensor in enumerate(index):
        old, new = _calibration(before, sensor), _calibration(settings, sensor)
        if old == new or sensor.is_in_other_unit or own in store.calibrations.replaced:
            continue
        id_ = index.find(structs.replace(sensor, device=settings.carried_on(sensor.device)))
        if id_ is not None and not index[id_].fate:
            as_stored = conversion(sensor.unit, index[id_].unit) or SAME
            changes[id_] = as_stored.inverse.then(old.inverse).then(new).then(as_stored)
    for entry in in_order(settings.virtual):
        if isinstance(entry, FormulaSettings):
            changes |= _step_of(entry, store, changes)
    return changes


def _step_of(entry: FormulaSettings, store: Store, changes: dict[int, Conversion]) -> dict[int, Conversion]:
    """Return how far the changes move a formula's result, going by its inputs' last readings."""
    index, levels = store.series, store.history.current()["last_value"]
    result, inputs = (
        index.find(entry.series),
        [find_source(index, one, entry.series) for one in entry.sources],
    )
    if (
        result is None
        or changes.keys().isdisjoint(inputs)
        or not 0 <= min(inputs) <= max(inputs) < len(levels)
    ):
        return {}
    formula = Formula(entry.formula)
    pairs = (np.array([levels[id_], changes.get(id_, SAME).level(levels[id_])]) for id_ in inputs)
    old, new = formula(dict(zip(formula.names, pairs, strict=True))).tolist()
    is_comparison = {old, new} <= {0, 1}
    return {result: Conversion(1, new - old)} if math.isfinite(new - old) and not is_comparison else {}


def _calibration(settings: SiteSettings, sensor: Series) -> Conversion:
    entry = settings.of_readings(sensor)
    return Conversion(entry.scale or 1.0, entry.offset or 0.0)
