"""How an instant is placed on a chart and named in a sentence."""

from dataclasses import dataclass
from typing import Any, ClassVar, Protocol
from zoneinfo import ZoneInfo

import numpy as np
from numpy.typing import ArrayLike

from vedette.charts.subjects import ScanLike
from vedette.core import paged, words
from vedette.core.table import Table
from vedette.core.times import to_datetime
from vedette.core.zones import offsets


class TimeAxis(Protocol):
    axis: ClassVar[dict[str, Any]]
    """Plotly's settings for such an axis."""

    def place(self, times_ns: ArrayLike) -> list[Any]: ...

    def name(self, time_ns: int) -> str: ...

    def length(self, start_ns: int, end_ns: int) -> str: ...


@dataclass(frozen=True)
class LocalTime:
    """Shows times on the site's wall clock, wherever the chart is looked at."""

    zone: ZoneInfo
    axis: ClassVar[dict[str, Any]] = {"type": "date", "hoverformat": "%a %-d %b %Y, %H:%M:%S"}

    def place(self, times_ns: ArrayLike) -> list[Any]:
        # As text, because Plotly would move numbers into the browser's zone.
        local = offsets(self.zone).to_local(np.asarray(times_ns, np.int64)).view("datetime64[ns]")
        return list(np.datetime_as_string(local, "ms").tolist())

    def name(self, time_ns: int) -> str:
        moment = to_datetime(time_ns, self.zone)
        return f"{moment:%a} {moment.day} {moment:%b %Y, %H:%M}"

    def length(self, start_ns: int, end_ns: int) -> str:
        return words.duration(end_ns - start_ns)


@dataclass(frozen=True)
class RowNumbers:
    """Shows row numbers, for a table whose times are made up."""

    table: Table
    axis: ClassVar[dict[str, Any]] = {"type": "linear", "tickformat": ",", "tickprefix": "row "}

    def place(self, times_ns: ArrayLike) -> list[Any]:
        positions = paged.searched(self.table.times_ns, np.asarray(times_ns, np.int64))
        return list(paged.taken(self.table.rows, positions.clip(0, len(self.table) - 1)).tolist())

    def name(self, time_ns: int) -> str:
        return f"row {self.place([time_ns])[0]:,}"

    def length(self, start_ns: int, end_ns: int) -> str:
        first, last = self.place([start_ns, end_ns])
        return words.count(last - first, "row")


def timeline_of(scan: ScanLike) -> TimeAxis:
    return LocalTime(scan.zone) if scan.table.timed else RowNumbers(scan.table)
