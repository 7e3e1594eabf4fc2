"""Z-Wave JS UI: one value on `zwave/[<location>/]<node>/<class>/<endpoint>/<property>[/<key>]`."""

import re

from vedette.core.units import symbol_of
from vedette.formats.dialects import plain
from vedette.formats.dialects.collector import Collector
from vedette.formats.dialects.message import Route
from vedette.formats.dialects.payloads import content
from vedette.formats.dialects.texts import by_name

FIRST_CLASS = 32
"""Command classes are numbered from here, which tells one from most numbers of nodes."""

# A class goes by its name or its number, as the gateway is set. Both give the same metric.
_CLASSES = {
    "37": "switch_binary",
    "38": "switch_multilevel",
    "48": "sensor_binary",
    "49": "sensor_multilevel",
    "50": "meter",
    "67": "thermostat_setpoint",
    "98": "door_lock",
    "113": "notification",
    "128": "battery",
}
# These hold settings, and `user_code` a lock's codes.
_NOT_KEPT = {"99", "user_code", "112", "configuration", "114", "manufacturer_specific", "134", "version"}
_NOT_KEPT |= {"132", "wake_up", "94", "zwaveplus_info", "119", "node_naming", "111", "entry_control"}
_RENAMED = {"battery.level": "battery", "battery.isLow": "battery_low"}
# A temperature is left out: each sensor chooses its own scale.
_UNITS = by_name({"%": "battery Humidity"})
_ONLINE = {"Alive": True, "Awake": True, "Dead": False}
_is_base = re.compile(r"z-?wave.*", re.IGNORECASE).fullmatch
_is_endpoint = re.compile(r"endpoint_\d+").fullmatch


def route(levels: list[str]) -> Route | None:
    if len(levels) < 3 or not _is_base(levels[0]):
        return None
    if levels[1] in ("_CLIENTS", "_EVENTS"):
        return Route()
    for at in range(2, len(levels) - 2):
        if _is_endpoint(levels[at + 1]) or _are_class_and_endpoint(*levels[at : at + 2]):
            return _route_of_value("/".join(levels[1:at]), *levels[at:])
    node = "/".join(levels[1:-1])
    if levels[-1] == "status":
        return Route(node, read_status, "status")
    return Route(node) if levels[-1] in ("lastActive", "nodeinfo") else None


def read(route: Route, payload: bytes, out: Collector) -> None:
    """Read a bare value, a time and a value, or the entire value object, which alone has the unit."""
    if not payload:
        return
    found = content(payload)
    if not isinstance(found, dict):
        found = {"value": found}
    if isinstance(unit := found.get("unit"), str) and unit:
        out.describe(route.device, route.metric, symbol_of(unit) or unit)
    if "value" in found:
        dated = {"time": found.get("time", found.get("lastUpdate"))}
        time_ns = out.time_of(out.device(route.device), dated) or out.arrival_ns()
        out.add(route.device, {route.metric: found["value"]}, time_ns, units=_unit)


def _are_class_and_endpoint(kind: str, endpoint: str) -> bool:
    """In `cellar/40/49/0/Humidity` the node is 40: no endpoint that is in use has so high a number."""
    are_numbers = kind.isdecimal() and endpoint.isdecimal()
    return are_numbers and int(endpoint) < FIRST_CLASS <= int(kind)


def _route_of_value(node: str, kind: str, endpoint: str, *names: str) -> Route:
    if kind in _NOT_KEPT or names[-1] == "set":
        return Route(node)
    kind, endpoint = _CLASSES.get(kind, kind), endpoint.removeprefix("endpoint_")
    metric = ".".join(names if kind == "sensor_multilevel" else [kind, *names])
    metric = _RENAMED.get(metric, metric)
    return Route(node, read, metric if endpoint == "0" else f"endpoint_{endpoint}.{metric}")


def read_status(route: Route, payload: bytes, out: Collector) -> None:
    """Only the word tells a dead node from one that sleeps."""
    found = content(payload) if payload else None
    if isinstance(found, dict) and (online := _ONLINE.get(str(found.get("status")))) is not None:
        out.set_online(route.device, online)
    elif isinstance(found, str) or (isinstance(found, dict) and found.keys().isdisjoint(("status", "value"))):
        plain.read_status(route, payload, out)


def _unit(metric: str) -> str:
    return _UNITS.get(metric.rpartition(".")[2], "")
