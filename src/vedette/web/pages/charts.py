"""What a chart on a page asks for: its figure, its learned band and its readings as a file."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, Any

import msgspec
import numpy as np
from fastapi import APIRouter, Depends, Query, Request, Response
from fastapi.responses import FileResponse
from starlette.background import BackgroundTask

from vedette.charts.figures import band, figure
from vedette.charts.panels import ChartPanel
from vedette.charts.timelines import LocalTime
from vedette.core import words
from vedette.core.errors import InputError, NotFoundError
from vedette.core.partitions import Reply, SiteQuestion
from vedette.core.scratch import scratch_disk
from vedette.core.series import Series
from vedette.core.times import DAY, SECOND, parse_bound, parse_duration, to_datetime, to_seconds
from vedette.detect.rules.matching import Matcher
from vedette.detect.rules.review import limits_for
from vedette.engine.services import Services
from vedette.formats.export import export_for_spreadsheet, file_name
from vedette.formats.parquet import Selection
from vedette.formats.tables.options import DecimalMark
from vedette.replays.look_back import look_back, looking_back
from vedette.store.thinning import thinned
from vedette.web.access import TheServices, needs
from vedette.web.pages.frame import packed

MOST_PANELS = 8
MOST_ALERTS = 300
POINTS = 2000
# Wide enough for any reading, and far enough from the ends of int64 for sums of times.
FIRST_NS, LAST_NS = -36_500 * DAY, 65_000 * DAY

router = APIRouter(dependencies=[needs("view")])


@dataclass(frozen=True)
class Window:
    series: list[int]
    start_ns: int
    end_ns: int

    def of(self, *series: int) -> Selection:
        return Selection(np.array(series, np.int32), self.start_ns, self.end_ns)


def known_series(services: Services, site_id: int) -> int:
    """Return the local id, or that of the series which it was merged into, so that links keep working."""
    index, id_ = services.store.series, services.store.partitions.local_id(site_id)
    if id_ >= len(index) or index[index.final(id_)].fate:
        raise NotFoundError(f"There is no series {site_id}.")
    return index.final(id_)


def _site_window(
    services: TheServices,
    series: Annotated[list[int], Query(max_length=2000)],
    span: Annotated[str, Query(description='Up to now, like "24h". Unless `start` is given.')] = "24h",
    start: str | None = None,
    end: str | None = None,
) -> Window:
    end_ns = min(parse_bound(end, services.zone, services.clock()), LAST_NS)
    start_ns = max(parse_bound(start, services.zone, end_ns - parse_duration(span)), FIRST_NS)
    if end_ns <= start_ns:
        raise InputError("The period must end after it starts.")
    return Window(series, start_ns, end_ns)


AskedOfSite = Annotated[Window, Depends(_site_window)]
"""Its series have the site's ids, and may be of several partitions."""


def _own_window(services: TheServices, window: AskedOfSite) -> Window:
    return replace(window, series=[known_series(services, id_) for id_ in window.series])


Asked = Annotated[Window, Depends(_own_window)]


class WhichPanel(SiteQuestion[ChartPanel], frozen=True):
    series: int
    start_ns: int
    end_ns: int


class WhichBand(SiteQuestion[dict[str, Any] | None], frozen=True):
    series: int
    start_ns: int
    end_ns: int


class WhatSeriesIs(SiteQuestion[Series], frozen=True):
    series: int


def answer_questions(services: Services) -> None:
    def own(asked: WhichPanel | WhichBand) -> Window:
        return Window([known_series(services, asked.series)], asked.start_ns, asked.end_ns)

    partitions = services.store.partitions
    partitions.on(WhichPanel, lambda asked: _panel(services, own(asked)))
    partitions.on(WhichBand, lambda asked: _band(services, own(asked)))
    partitions.on(WhatSeriesIs, lambda asked: services.store.series[known_series(services, asked.series)])


def ask_of_each(
    services: Services, ids: Sequence[int], question: Callable[[int], SiteQuestion[Reply]]
) -> list[Reply]:
    """Ask each series' partition about it."""
    partitions = services.store.partitions
    return [partitions.ask_one(partitions.home_of_id(id_), question(id_)) for id_ in ids]


@router.get("/chart")
def chart(request: Request, services: TheServices, window: AskedOfSite) -> Response:
    """Return a Plotly figure with a row per series, and the same in words."""
    timeline, question = (
        LocalTime(services.zone),
        partial(WhichPanel, start_ns=window.start_ns, end_ns=window.end_ns),
    )
    panels = ask_of_each(services, window.series[:MOST_PANELS], question)
    reply = {
        **figure(panels, timeline, titled=len(panels) > 1),
        "start": to_seconds(window.start_ns),
        "end": to_seconds(window.end_ns),
        "now": to_seconds(services.clock()),
        "range": timeline.place([window.start_ns, window.end_ns]),
        "period": f"{timeline.name(window.start_ns)} to {timeline.name(window.end_ns)}",
        "words": " ".join(map(_in_words, panels)),
        "first": min((to_seconds(panel.times_ns[0]) for panel in panels if len(panel.values)), default=None),
    }
    return packed_json(request, reply)


@router.get("/chart/band")
def chart_band(request: Request, services: TheServices, window: AskedOfSite) -> Response:
    """Return the outline of each series' expected range, or null if the period is too long for that."""
    question = partial(WhichBand, start_ns=window.start_ns, end_ns=window.end_ns)
    return packed_json(request, ask_of_each(services, window.series[:MOST_PANELS], question))


@router.get("/chart/readings.csv")
def chart_readings(services: TheServices, window: Asked, decimal: DecimalMark = ".") -> Response:
    """Return every reading in the period, for a spreadsheet."""
    index, folder = services.store.series, TemporaryDirectory(prefix="vedette-export-", dir=scratch_disk())
    path, batches = (
        Path(folder.name, "readings.csv"),
        services.store.history.view.read(window.of(*window.series)),
    )
    export_for_spreadsheet(path, {id_: index[id_] for id_ in window.series}, batches, services.zone, decimal)
    subject = ", ".join(dict.fromkeys(index.title(index[id_].device) for id_ in window.series))
    subject = index[window.series[0]].name if len(window.series) == 1 else subject
    first, last = (
        to_datetime(end_ns, services.zone).date() for end_ns in (window.start_ns, window.end_ns - 1)
    )
    name = file_name(subject, first, last, ".csv")
    return FileResponse(path, filename=name, background=BackgroundTask(folder.cleanup))


def _band(services: Services, window: Window) -> dict[str, Any] | None:
    [id_] = window.series
    with looking_back:
        seen = look_back(services.store, services.settings.detect, id_, window.start_ns, window.end_ns)
    if seen is None or not len(seen.batch):
        return None if seen is None else {"x": [], "y": []}
    panel = ChartPanel.of(
        services.store.series[id_], seen.batch.times_ns, seen.batch.values, seen.trace, (), POINTS // 4
    )
    return band(panel, LocalTime(services.zone).place(panel.times_ns))


def _panel(services: Services, window: Window) -> ChartPanel:
    [id_], matcher = window.series, Matcher(services.settings.detect)
    series, batch = services.store.series[id_], thinned(services.store.history.view, window.of(id_), POINTS)
    if not len(batch):
        return ChartPanel.empty(series)
    alerts = services.store.alerts.of_series([id_], window.start_ns, window.end_ns, MOST_ALERTS)[::-1]
    began = [alert.finding for alert in alerts if alert.finding.time_ns >= window.start_ns]
    held: list[list[int]] = []
    for alert in alerts:
        start_ns, end_ns = (
            alert.finding.time_ns,
            alert.ended_ns or max(services.clock(), alert.finding.time_ns),
        )
        if held and start_ns <= held[-1][1] + SECOND:
            held[-1][1] = max(held[-1][1], end_ns)
        else:
            held.append([start_ns, end_ns])
    return replace(
        ChartPanel.of(series, batch.times_ns, batch.values, findings=began),
        held_ns=np.array(held, np.int64).clip(window.start_ns, window.end_ns),
        limits=[
            (f"{limit.rule}, {words.quantity(level, series.display)}", series.display.level(level))
            for limit in limits_for(series, matcher)
            for level in (limit.low, limit.high)
            if level is not None
        ],
    )


def _in_words(panel: ChartPanel) -> str:
    name, unit = panel.series.label, panel.series.display.unit
    if not len(panel.values):
        return f"{name}: no readings."
    lowest, highest = float(panel.values.min()), float(panel.values.max())
    ends = (words.quantity(value, unit, highest - lowest) for value in (lowest, highest))
    return f"{name}: from {' to '.join(ends)}, with {words.count(len(panel.marks), 'alert')}."


def packed_json(request: Request, content: Any) -> Response:
    return packed(request, msgspec.json.encode(content), "application/json")
