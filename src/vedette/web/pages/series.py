"""One series: its chart, its settings, and what people have to say about its past."""

from functools import partial
from typing import Annotated, Any

import numpy as np
from fastapi import APIRouter, Query, Request, Response

from vedette.core import words
from vedette.core.partitions import SiteQuestion
from vedette.core.periods import with_rounding
from vedette.core.quantities import QUANTITIES
from vedette.core.times import DAY, WEEK
from vedette.core.units import alternatives
from vedette.detect.rules.explain import describe
from vedette.detect.rules.matching import Matcher
from vedette.detect.rules.restating import as_shown
from vedette.engine.services import Services
from vedette.formats.parquet import Selection
from vedette.replays.look_back import look_back, looking_back, with_sensitivity
from vedette.web.access import TheServices, needs
from vedette.web.corrections import Period
from vedette.web.pages.charts import MOST_PANELS, WhatSeriesIs, ask_of_each, known_series
from vedette.web.pages.clock import PageClock
from vedette.web.pages.entries import own_entry
from vedette.web.pages.frame import page, signed_in
from vedette.web.pages.gauges import Moment
from vedette.web.replies import json_reply
from vedette.web.settings import Editor

INCIDENTS_SHOWN = 5
PREVIEWED = (30 * DAY, WEEK, DAY)
PREVIEW_ALERTS = 5
SUGGESTIONS = 12

router = APIRouter(prefix="/series")


class WhichFit(SiteQuestion[list[dict[str, Any]]], frozen=True):
    terms: list[str]


def answer_questions(services: Services) -> None:
    services.store.partitions.on(WhichFit, partial(_fitting, services))


@router.get("", dependencies=[needs("view")])
def suggest(services: TheServices, q: Annotated[str, Query(max_length=200)] = "") -> Response:
    """Suggest a few series whose names have all these words."""
    lists = services.store.partitions.ask(WhichFit(q.casefold().split())).whole()
    return json_reply([one for found in lists for one in found][:SUGGESTIONS])


def _fitting(services: Services, asked: WhichFit) -> list[dict[str, Any]]:
    terms, (_, totals) = asked.terms, services.store.history.counted()
    found = []
    for id_, (series, count) in enumerate(zip(services.store.series, totals["count"].tolist(), strict=False)):
        if count and all(term in f"{series.name} {series.caption}".casefold() for term in terms):
            found.append({"id": services.store.partitions.site_id(id_), "name": series.full_caption})
            if len(found) == SUGGESTIONS:
                break
    return found


@router.get("/{id}", dependencies=[signed_in()])
def series_page(
    request: Request,
    services: TheServices,
    editor: Editor,
    id: int,
    others: Annotated[list[int] | None, Query(alias="with", max_length=MOST_PANELS - 1)] = None,
) -> Response:
    index, now = services.store.series, Moment.now(services)
    id = known_series(services, id)
    site_id = services.store.partitions.site_id(id)
    others = [other for other in others or () if other != site_id]
    series, sensor = index[id], services.store.calibrations.sensor_of(index, id)
    return page(
        request,
        "series.html",
        id=site_id,
        series=series,
        gauge=now.gauges(request.app.state.sparklines, [id]).get(id),
        count=int(now.totals["count"][id]) if id < len(now.totals) else 0,
        others=dict(zip(others, ask_of_each(services, others, WhatSeriesIs), strict=True)),
        most_others=MOST_PANELS - 1,
        sensor=sensor,
        settings=services.settings.of_series(sensor),
        quantity=services.quantity(id),
        quantities=[(name, name) for name in sorted(QUANTITIES)],
        units=alternatives(series.unit),
        watch=services.settings.detect.of(series),
        rules=[
            (rule, describe(as_shown(rule, [series])))
            for rule in Matcher(services.settings.detect).of(series)
        ]
        if not services.store.sites.of(series.device)
        else [],
        entry=own_entry(editor, "series", device=series.device, metric=series.metric),
        sensor_entry=own_entry(editor, "series", device=sensor.device, metric=sensor.metric),
        incidents=services.store.incidents.search(INCIDENTS_SHOWN, series=[id])[0],
        strikes=[strike for strike in services.store.history.view.strikes if strike.series == id],
        is_paused=services.alerts.is_paused,
    )


@router.get("/{id}/tally", dependencies=[needs("view")])
def tally(services: TheServices, id: int, start: str, end: str) -> Response:
    """Say which readings a strike of this period would hit."""
    id = known_series(services, id)
    series = services.store.series[id]
    period = with_rounding(*Period(device=series.device, start=start, end=end).bounds(services))
    count, low, high = 0, np.inf, -np.inf
    for batch in services.store.history.view.read(Selection(np.array([id], np.int32), *period)):
        count += len(batch)
        low, high = batch.values.min(initial=low), batch.values.max(initial=high)
    if not count:
        return json_reply({"summary": "There are no readings in this period."})
    values = " to ".join(dict.fromkeys(words.quantity(value, series.display) for value in (low, high)))
    return json_reply({"summary": f"This strikes out {words.count(count, 'reading')}: {values}."})


@router.get("/{id}/preview", dependencies=[needs("view")])
def preview(services: TheServices, id: int, sensitivity: Annotated[float, Query(ge=0, le=1)]) -> Response:
    """Preview the learned alerts that the series would lately have raised at this sensitivity."""
    settings, clock = (
        with_sensitivity(services.settings.detect, sensitivity),
        PageClock(services.clock(), services.zone),
    )
    id = known_series(services, id)
    end_ns = max(services.runner.pipeline.last_ns(id), 0)
    for span_ns in PREVIEWED:
        with looking_back:
            seen = look_back(services.store, settings, id, end_ns - span_ns, end_ns)
        if seen and len(seen.batch) > 1:
            period = words.duration(int(seen.batch.times_ns[-1] - seen.batch.times_ns[0]))
            raised = words.count(len(seen.findings), "alert") if seen.findings else "no alert"
            latest = [
                f"{clock.when(one.time_ns)}: {one.summary}" for one in seen.findings[::-1][:PREVIEW_ALERTS]
            ]
            return json_reply(
                {"summary": f"Would have raised {raised} in {period} of readings.", "latest": latest}
            )
    cause = "too many readings to go through" if seen is None else "too few readings"
    return json_reply({"summary": f"There is no preview: the series has {cause}.", "latest": []})
