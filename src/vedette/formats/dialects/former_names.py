"""Carries on the series that a gateway's readings had when its topics were read as home-made ones."""

from functools import lru_cache

from vedette.core.series import Series
from vedette.formats.dialects import homie, openmqttgateway, plain, zwave
from vedette.formats.dialects.collector import Collector
from vedette.formats.dialects.message import Route

READERS = {openmqttgateway.read_bluetooth, openmqttgateway.read_radio, zwave.read, homie.read_value}


def carry_on(topic: str, route: Route, out: Collector) -> None:
    """Call this once the message is read. A topic that names no sensor mixed several, so it has no heir."""
    former = _as_home_made(topic)
    if not route.device or not out.has_series(former.device):
        return
    for series in out.series_in_hand():
        for metric in _former_metrics(series.metric, route, former):
            out.succeed(Series(former.device, metric), series)


@lru_cache(1 << 14)
def _as_home_made(topic: str) -> Route:
    return plain.route(topic.split("/"))


def _former_metrics(metric: str, route: Route, former: Route) -> list[str]:
    if metric == route.metric:  # It came bare, or in an object.
        return [former.metric, f"{former.prefix}.value"]
    key = metric.removeprefix(f"{route.prefix}.")
    keys = [key, *(sent for sent, stored in openmqttgateway.RENAMED.items() if stored == key)]
    return [f"{former.prefix}.{one}".removeprefix(".") for one in keys]
