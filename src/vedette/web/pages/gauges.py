"""A series as it is right now."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from vedette.core.arrays import Flags, Structs
from vedette.core.partitions import PAGE_PATIENCE_S, SiteQuestion
from vedette.core.series import Series
from vedette.core.times import DAY, MINUTE
from vedette.detect.settings import HEARTBEAT
from vedette.engine.services import Services
from vedette.web.pages.sparklines import Sparklines

STALE_AT_UNKNOWN_PACE = DAY

_UPKEEP = 3
_RANKS = {"humidity": 1, "unknown": 2, "light": 2, "weather": 2, "setting": _UPKEEP, "battery": _UPKEEP}
"""Any other quantity comes before these."""
_ABOUT_ITSELF = re.compile(r"rssi|snr|link.?quality|uptime|heap", re.IGNORECASE)


@dataclass(frozen=True)
class Gauge:
    id: int
    """Its id in the site, for links."""
    series: Series
    time_ns: int
    value: float
    progress: float
    stale: bool
    alerted: bool
    sparkline: str

    @property
    def label(self) -> str:
        return self.series.caption


@dataclass(frozen=True)
class Moment:
    """Every series at once. The arrays are by series id."""

    services: Services
    totals: Structs
    stale: Flags
    """Overdue by the series' own pace. Unlike a silence alert, this holds for imported series too."""
    alerted: Flags

    @classmethod
    def now(cls, services: Services) -> "Moment":
        totals = services.store.history.current()
        known = services.runner.pipeline.silence.timeouts_ns()[: len(totals)]
        timeouts_ns = np.full(len(totals), float(STALE_AT_UNKNOWN_PACE))
        timeouts_ns[: len(known)] = np.where(
            np.isfinite(known), np.maximum(known, MINUTE), STALE_AT_UNKNOWN_PACE
        )
        stale = (totals["count"] > 0) & (totals["last_ns"] < services.clock() - timeouts_ns)
        return cls(
            services, totals, stale, np.isin(np.arange(len(totals)), list(services.alerts.alerted_series()))
        )

    def reporting(self, ids: Sequence[int]) -> list[int]:
        return [id_ for id_ in ids if id_ < len(self.totals) and self.totals["count"][id_]]

    def gauges(self, sparklines: Sparklines, ids: Sequence[int]) -> dict[int, Gauge]:
        """Return a gauge by id for each of these series that has a reading."""
        latest = {id_: self.totals[id_].tolist() for id_ in self.reporting(ids)}
        lines, progress = sparklines.of(latest), self.services.progress
        site_id = self.services.store.partitions.site_id
        return {
            id_: Gauge(
                *(site_id(id_), self.services.store.series[id_], time_ns, value, progress(id_)),
                *(bool(self.stale[id_]), bool(self.alerted[id_]), lines.get(id_, "")),
            )
            for id_, (_, time_ns, value) in latest.items()
        }


class WhichGauges(SiteQuestion[list[Gauge]], frozen=True):
    ids: list[int]
    patience_s = PAGE_PATIENCE_S


def site_gauges(services: Services, ids: list[int]) -> dict[int, Gauge]:
    """Return gauges by the site's ids, from the partitions that answer."""
    partitions = services.store.partitions
    replies = partitions.ask(WhichGauges(ids), map(partitions.home_of_id, ids)).replies
    return {gauge.id: gauge for gauges in replies.values() for gauge in gauges}


def own_gauges(services: Services, sparklines: Sparklines, asked: WhichGauges) -> list[Gauge]:
    partitions = services.store.partitions
    own = [partitions.local_id(id_) for id_ in asked.ids if partitions.home_of_id(id_) == partitions.own]
    return list(Moment.now(services).gauges(sparklines, own).values())


def by_weight(services: Services, ids: Iterable[int]) -> list[int]:
    """Return the series with what a device is there to measure first, and its own upkeep last."""

    def weight(id_: int) -> tuple[bool, int]:
        series = services.store.series[id_]
        rank = _UPKEEP if _ABOUT_ITSELF.search(series.metric) else _RANKS.get(services.quantity(id_).name, 0)
        return series.metric == HEARTBEAT, rank

    return sorted(ids, key=weight)
