"""Looks through readings that are all there already."""

import os
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any
from zoneinfo import ZoneInfo

import numpy as np
from msgspec import structs
from numpy.typing import NDArray

from vedette.alerts.preview import MessagePreview
from vedette.charts import notebook
from vedette.charts.report import render_report
from vedette.core import paged
from vedette.core.alert import Alert
from vedette.core.arrays import Flags, Floats
from vedette.core.errors import InputError
from vedette.core.message import Message
from vedette.core.records import Marked
from vedette.core.series_index import SeriesIndex
from vedette.core.table import DEFAULT_EVERY, Table
from vedette.core.times import parse_duration
from vedette.core.watcher import Trace
from vedette.core.zones import find_zone
from vedette.detect.rules.states import TestedStates
from vedette.detect.settings import DetectSettings
from vedette.detect.when import When
from vedette.engine.options import settings_for
from vedette.engine.pipeline import Pipeline
from vedette.formats.frames import to_table


@dataclass(frozen=True, repr=False)
class Scan:
    """What a scan found."""

    table: Table
    zone: ZoneInfo
    alerts: list[Alert]
    """The alerts in order of time, each in its last state."""
    readings: list[int]
    """How many readings each series of the table has."""
    progress: list[float]
    """How far each series of the table got with learning, from 0 to 1."""
    trace: Trace
    """Arrays shaped like `table.values`."""
    messages: list[Message] = field(default_factory=list)
    """What one default channel would have been sent at once, all-clears and digests aside."""

    @cached_property
    def scores(self) -> Floats:
        """Return each row's score, from 0 to 1. It is NaN while learning."""
        return self._per_row(np.fmax.reduce(self.trace.scores, axis=1).astype(np.float64))

    @cached_property
    def abnormal(self) -> Flags:
        """Return for each row whether an alert's condition holds (`silent` aside), by the rows up to it."""
        return self._per_row(np.asarray(self.trace.abnormal.any(axis=1)))

    def to_frame(self) -> Any:
        """Return a pandas frame with each input row's time, values, score, and any alert that it raised."""
        try:
            import pandas as pd
        except ImportError as error:
            raise ImportError("to_frame() needs pandas: pip install pandas") from error
        order = np.argsort(self.table.rows)
        names = [series.name for series in self.table.series]
        found = pd.Series(
            [alert.summary for alert in self.alerts], [alert.row for alert in self.alerts], object
        )
        frame = pd.DataFrame(self.table.values[order], self.table.rows[order], names)
        times = pd.to_datetime(self.table.times_ns[order], utc=True).tz_convert(self.zone)
        frame.insert(0, "time", times, allow_duplicates=True)
        ours = {
            "score": self.scores,
            "abnormal": self.abnormal,
            "alert": found.groupby(level=0).agg(" ".join),
        }
        return pd.concat([frame, pd.DataFrame(ours, frame.index)], axis=1)

    def plot(self, *names: str) -> Any:
        """Return a Plotly figure with a row per series named, or else the first few, alerted ones first."""
        return notebook.plot(self, names)

    def report(self, path: str | os.PathLike[str], title: str = "") -> None:
        """Write one self-contained HTML file with the charts and the alerts."""
        Path(path).write_text(render_report(self, title), "utf-8", errors="replace")

    def _repr_html_(self) -> str:
        return notebook.cell_output(self)

    def __repr__(self) -> str:
        return f"<Scan of {len(self.table):,} rows: {len(self.alerts)} alerts, {len(self.messages)} messages>"

    def _per_row(self, in_time_order: NDArray[Any]) -> NDArray[Any]:
        """Put values in the order of the input. An unscored row takes after the last one that was scored."""
        scored = ~np.isnan(self.trace.scores).all(axis=1) | self.trace.abnormal.any(axis=1)
        latest = np.maximum.accumulate(np.where(scored, np.arange(len(self.table)), 0))
        return in_time_order[latest][np.argsort(self.table.rows, kind="stable")]


def scan(
    values: Any,
    times: Any = None,
    sensitivity: float = 0.5,
    *,
    baseline: int | None = None,
    when: str | None = None,
    pinned: bool = False,
    timezone: str | None = None,
    every: str = DEFAULT_EVERY,
) -> Scan:
    """Find what is unusual in a column of values, or in several columns watched together.

    Args:
        values: A list, an array, a dict of columns, or a pandas or Polars object. NaN means missing.
        times: Unix seconds, datetimes or a column's name. A frame's own times are found by themselves.
        sensitivity: From 0 (only the grossest) to 1.
        baseline: This many rows at the start are known to be normal.
        when: When the machine runs, like "speed>100"; or a text column, for a normal per state.
        pinned: Keep the first normal for good, so that even the slowest drift is caught.
        timezone: The site's, for its rhythms and for datetimes that name none. By default this computer's.
        every: The time between rows, if there are no times.
    """
    settings = settings_for(sensitivity, timezone, when, pinned)
    table = to_table(values, times, find_zone(settings.timezone), parse_duration(every))
    return scan_table(table.in_time_order(), settings, baseline)


def scan_table(
    table: Table,
    settings: DetectSettings,
    baseline: int | None = None,
    traced: bool = True,
    on_progress: Callable[[float], None] = lambda share: None,
    only_kind: str | None = None,
) -> Scan:
    """Without `traced`, the result has only alerts and messages, and needs no memory per reading."""
    _check_when(table, settings)
    index = SeriesIndex(table.series)
    TestedStates(settings).give_series(table.states, index)
    pipeline = Pipeline(index, settings)
    if baseline is not None:
        pipeline.apply(_known_normal(table, baseline))
    preview = MessagePreview(find_zone(settings.timezone))
    alerts: dict[str, Alert] = {}
    messages: list[Message] = []
    readings = np.zeros(len(table.series), np.int64)
    shape = table.values if traced else table.values[:0]
    whole = Trace._make(paged.full_like(shape, blank) for (blank,) in Trace.blank(1))
    for record, cells in table.records(index):
        trace = Trace.blank(len(cells) if traced else 0)
        found = [alert for alert in pipeline.apply(record, trace) if only_kind in (None, alert.kind)]
        outcome = preview.follow(found, table, cells)
        alerts |= {alert.id: _on_a_column(alert, table) for alert in outcome.alerts}
        messages += outcome.messages
        if traced:
            paged.put_cells(whole, cells, trace)
        readings += np.bincount(record.batch.series, minlength=len(readings))
        if len(cells):
            on_progress(cells[-1] / table.values.size)
    return Scan(
        table,
        find_zone(settings.timezone),
        list(alerts.values()),
        readings.tolist(),
        [pipeline.progress(series) for series in range(len(readings))],
        whole,
        messages,
    )


def _on_a_column(alert: Alert, table: Table) -> Alert:
    """A text column has no chart, so a rule's alert on it is drawn on the first series of its device."""
    if alert.finding.series < len(table.series):
        return alert
    first = next((id_ for id_, one in enumerate(table.series) if one.device == alert.source.device), 0)
    return structs.replace(alert, finding=structs.replace(alert.finding, series=first))


def _check_when(table: Table, settings: DetectSettings) -> None:
    names = list(dict.fromkeys([one.metric for one in table.series] + [state.name for state in table.states]))
    for when in (When.parse(entry.when) for entry in settings.watch if entry.when):
        if not any(map(when.is_about, names)):
            raise InputError(
                f'There is no column "{when.name}" to tell when it runs. There are: {", ".join(names)}.'
            )


def _known_normal(table: Table, baseline: int) -> Marked:
    if not 0 < baseline <= len(table):
        raise InputError(
            f"The baseline must be from 1 to the {len(table):,} rows that there are, not {baseline}."
        )
    start_ns, end_ns = int(table.times_ns[0]), int(table.times_ns[baseline - 1])
    return Marked(tuple(range(len(table.series))), start_ns, end_ns, "normal")
