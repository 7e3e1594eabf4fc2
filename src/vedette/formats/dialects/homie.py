"""The Homie convention, versions 3 to 5: one bare value on `homie/[5/]<device>/<node>/<property>`."""

from vedette.core.units import symbol_of
from vedette.formats.dialects import plain
from vedette.formats.dialects.collector import Collector
from vedette.formats.dialects.message import Route
from vedette.formats.dialects.payloads import content, object_in, part, text_of

# `init` and `sleeping` say nothing of whether readings will come.
_ONLINE = {"ready": True, "alert": True, "lost": False, "disconnected": False}
_STATISTICS = {"battery": "%", "signal": "%", "supply": "V", "uptime": "s"}
_COUNT = "#"


def route(levels: list[str]) -> Route | None:
    if levels[0] != "homie":
        return None
    match levels[2:] if levels[1:2] == ["5"] else levels[1:]:
        case ["$broadcast", *_]:
            return Route()
        case [device, "$state"]:
            return Route(device, read_state)
        case [device, "$description"]:
            return Route(device, read_description, describes=True)
        case [device, "$stats", name] if name in _STATISTICS:
            return Route(device, read_statistic, name)
        case [device, node, name, "$unit"]:
            return Route(device, read_unit, f"{node}.{name}", describes=True)
        case [device, *rest] if rest[-1:] in (["set"], ["get"]) or any(
            level.startswith("$") for level in rest
        ):
            return Route(device)
        case [device, node, name]:
            return Route(device, read_value, f"{node}.{name}", f"{node}.{name}")
    return None


def read_value(route: Route, payload: bytes, out: Collector) -> None:
    plain.read(route, payload, out)


def read_state(route: Route, payload: bytes, out: Collector) -> None:
    if (online := _ONLINE.get(text_of(payload))) is not None:
        out.set_online(route.device, online)


def read_statistic(route: Route, payload: bytes, out: Collector) -> None:
    if payload:
        out.add(route.device, {route.metric: content(payload)}, units=lambda name: _STATISTICS.get(name, ""))


def read_unit(route: Route, payload: bytes, out: Collector) -> None:
    _describe(out, route.device, route.metric, text_of(payload))


def read_description(route: Route, payload: bytes, out: Collector) -> None:
    nodes = part(object_in(payload), "nodes") if payload else {}
    for node in nodes:
        properties = part(nodes[node], "properties")
        for name in properties:
            _describe(out, route.device, f"{node}.{name}", part(properties, name).get("unit"))


def _describe(out: Collector, device: str, metric: str, unit: object) -> None:
    if isinstance(unit, str) and unit not in ("", _COUNT):
        out.describe(device, metric, symbol_of(unit) or unit)
