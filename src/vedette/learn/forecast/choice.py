"""Which early warnings a series can get."""

import re
from collections.abc import Callable, Sequence
from functools import partial

from vedette.core.patterns import ByDevice, merged
from vedette.core.series import Series
from vedette.core.series_index import SeriesIndex
from vedette.detect.rules.matching import Matcher, metric_fits
from vedette.detect.settings import DetectSettings
from vedette.learn.forecast.concerns import ForecastConcern, LowOutput, NearingLimit, RunningDown, StockOut
from vedette.learn.forecast.model import PastReadings
from vedette.learn.forecast.settings import ForecastSettings

_BATTERY = ("battery", "battery?level", "battery?percent*")
_SOLAR = re.compile(r"solar|photovolt|(?<![a-z])pv(?![a-z])", re.IGNORECASE)
_SUNLIGHT = re.compile(r"irradia|solar.?radiation", re.IGNORECASE)


class Chooser:
    def __init__(
        self,
        index: SeriesIndex,
        detect: DetectSettings,
        entries: Sequence[ForecastSettings],
        read: Callable[[int], PastReadings],
    ) -> None:
        """`read` gives the past weeks of a series."""
        self._index, self._detect, self._read = index, detect, read
        self._matcher, self._entries = Matcher(detect), ByDevice(entries)
        self._sunlight: list[int] = []
        self._searched = 0

    def of(self, series: Series) -> list[ForecastConcern]:
        own = merged(ForecastSettings(), self._entries.of_any(series.guises()))
        if series.fate or not (self._detect.of(series).watch if own.warn is None else own.warn):
            return []
        concerns: list[ForecastConcern] = []
        if rules := [rule for rule in self._matcher.of(series) if NearingLimit.can_foresee(rule)]:
            concerns.append(NearingLimit(rules))
        if own.delivery:
            concerns.append(StockOut(own.empty or 0.0, own.delivery.ns))
        elif own.empty is not None or _is_battery(series):
            concerns.append(RunningDown(own.empty or 0.0))
        if own.follows or _is_solar_power(series):
            concerns.append(LowOutput(partial(self._light, series, own)))
        return concerns

    def _light(self, series: Series, own: ForecastSettings) -> PastReadings | None:
        """Return the light that the settings name, or else the device's own, or the site's first."""
        index = self._index
        if own.follows:
            ids = [
                id_
                for id_ in index.of_device(index.device_named(own.follows.device))
                if index[id_].metric == own.follows.metric
            ]
        else:
            new, self._searched = range(self._searched, len(index)), len(index)
            self._sunlight += [id_ for id_ in new if _SUNLIGHT.search(index[id_].metric)]
            ids = sorted(
                (id_ for id_ in self._sunlight if not index[id_].fate),
                key=lambda id_: index[id_].device != series.device,
            )
        return self._read(ids[0]) if ids else None


def _is_battery(series: Series) -> bool:
    is_named = "battery" in series.metric.casefold() and metric_fits(series.metric, series.unit, _BATTERY)
    return is_named and series.unit in ("%", "")


def _is_solar_power(series: Series) -> bool:
    is_power = series.unit in ("W", "kW", "MW") or "power" in series.metric.casefold()
    return is_power and bool(_SOLAR.search(series.name))
