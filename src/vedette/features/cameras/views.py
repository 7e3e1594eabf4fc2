"""The series that every view of a camera has, with or without scenes."""

from contextlib import suppress

import numpy as np

from vedette.core.alert import Alert
from vedette.core.errors import BusyError, StoreError
from vedette.core.series import Series
from vedette.core.series_index import SeriesIndex
from vedette.core.times import DAY
from vedette.formats.parquet import Selection
from vedette.store.store import Store

LIGHT = ("brightness", "red", "blue")
OF_EVERY_VIEW = (*LIGHT, "motion")
MOTION_LEARNS = 14 * DAY


def view_series(device: str, view: str, metric: str = "brightness") -> Series:
    return Series(device, metric, (("view", view),) if view else (), "%")


def is_of_a_view(index: SeriesIndex, series: Series) -> bool:
    """Return whether a series measures a view, unlike a detector's `motion` or a lamp's `brightness`."""
    return series.metric in OF_EVERY_VIEW and all(
        index.find(Series(series.device, metric, series.tags)) is not None for metric in LIGHT
    )


def is_minor(store: Store, alert: Alert) -> bool:
    """Return whether an alert is for the digest: lamps and clouds always surprise, visitors at first."""
    finding = alert.finding
    if (
        finding.rule
        or finding.label
        or alert.kind == "silent"
        or not is_of_a_view(store.series, alert.source)
    ):
        return False
    if alert.source.metric == "motion":
        long_ago = Selection(np.array([finding.series], np.int32), end_ns=finding.time_ns - MOTION_LEARNS)
        with suppress(StoreError, BusyError):
            if store.history.view.extent(long_ago).readings:
                return False
    return True
