"""Prometheus' view of the server and its readings."""

from collections.abc import Iterable

import numpy as np
from fastapi import APIRouter, Request, Response
from msgspec import Struct
from prometheus_client import generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from vedette.core.links import Links
from vedette.core.partitions import SiteQuestion
from vedette.core.times import to_seconds
from vedette.engine.services import Services
from vedette.web.access import TheServices, needs
from vedette.web.joining import (
    joined,
)
from vedette.web.owners import named_partition
from vedette.web.rejects import at_front_ends

router = APIRouter(tags=["Prometheus"])


class Figures(Struct):
    """One partition's."""

    readings: int
    rejects: int
    series: int
    backlog: int
    open_alerts: int
    held_back: list[tuple[str, int]]
    links: dict[str, str | None]
    values: list[tuple[list[str], float, float]]
    """Each series' labels, latest value and its time."""


class WhichFigures(SiteQuestion[list[Figures]], frozen=True):
    with_values: bool


def answer_questions(services: Services, links: Links) -> None:
    services.store.partitions.on(
        WhichFigures, lambda asked: [_own_figures(services, links, asked.with_values)]
    )


@router.get("/metrics", dependencies=[needs("view")])
def metrics(request: Request, services: TheServices, values: bool = True) -> Response:
    """Return the server's own figures and, unless `values` is false, each series' latest reading."""
    fronts = at_front_ends(services) if named_partition(request) is None else []
    summed = _Summed(joined(request, WhichFigures(values)), sum(one.total for one in fronts), values)
    return Response(generate_latest(summed), media_type="text/plain; version=0.0.4")


def _own_figures(services: Services, links: Links, with_values: bool) -> Figures:
    index, history = services.store.series, services.store.history
    totals, (_, stored) = history.current(), history.counted()
    reporting = np.flatnonzero(totals["count"])
    shown = reporting if with_values else reporting[:0]
    return Figures(
        int(stored["count"].sum()),
        services.intake.rejects.total,
        len(reporting),
        services.runner.backlog,
        services.store.alerts.count(only_open=True),
        [(index[id_].name, count) for id_, count in services.runner.pipeline.verdicts.held_back().items()],
        dict(links.troubles()),
        [
            ([one.device, one.metric, ",".join(map("=".join, one.tags))], value, to_seconds(last_ns))
            for id_, (_, last_ns, value) in zip(shown.tolist(), totals[shown].tolist(), strict=True)
            for one in [index[id_]]
        ],
    )


class _Summed(Collector):
    def __init__(self, parts: list[Figures], further_rejects: int, with_values: bool) -> None:
        self._parts, self._further_rejects, self._with_values = parts, further_rejects, with_values

    def collect(self) -> Iterable[Metric]:
        parts = self._parts
        rejects = self._further_rejects + sum(one.rejects for one in parts)
        yield CounterMetricFamily("vedette_readings", "Readings stored.", sum(one.readings for one in parts))
        yield CounterMetricFamily("vedette_rejects", "Parts of messages refused or mended.", rejects)
        yield GaugeMetricFamily("vedette_series", "Series with a reading.", sum(one.series for one in parts))
        yield GaugeMetricFamily(
            "vedette_backlog", "Readings stored and not yet scored.", sum(one.backlog for one in parts)
        )
        yield GaugeMetricFamily(
            "vedette_open_alerts", "Alerts that hold now.", sum(one.open_alerts for one in parts)
        )
        held = GaugeMetricFamily("vedette_held_back", "Alerts that verdicts held back.", labels=["series"])
        for name, count in (pair for one in parts for pair in one.held_back):
            held.add_metric([name], count)
        yield held
        links = GaugeMetricFamily("vedette_link_up", "Whether a link works.", labels=["link"])
        for name in dict.fromkeys(name for one in parts for name in one.links):
            links.add_metric([name], all(one.links.get(name) is None for one in parts))
        yield links
        if self._with_values:
            labels = ["device", "metric", "tags"]
            values = GaugeMetricFamily("vedette_value", "The latest reading.", labels=labels)
            times = GaugeMetricFamily("vedette_value_timestamp_seconds", "Its time.", labels=labels)
            for names, value, time_s in (row for one in parts for row in one.values):
                values.add_metric(names, value)
                times.add_metric(names, time_s)
            yield from (values, times)
