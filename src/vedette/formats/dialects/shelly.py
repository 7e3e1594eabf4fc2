"""Shelly: bare values under `shellies/<device>` from the first generation, and JSON from later ones."""

import re
from typing import Any

from vedette.formats.dialects import plain
from vedette.formats.dialects.collector import Collector
from vedette.formats.dialects.echoes import without_echoes
from vedette.formats.dialects.message import Route
from vedette.formats.dialects.payloads import content, object_in, part

# Components that are about the device itself, and what is worth keeping of each.
_INTERNALS = {"sys": ("uptime",), "wifi": ("rssi",)} | dict.fromkeys(
    ("mqtt", "cloud", "ble", "ws", "eth"), ()
)
_NOT_READINGS = {"command", "set", "announce", "info", "ext_temperatures", "ext_temperatures_f"}
_NOT_READINGS |= {"ext_humidities", "debug", "rpc"}
_UNITS = [
    (re.compile(pattern).search, unit)
    for pattern, unit in (
        (r"\btC$|^(ext_)?temperature\b", "°C"),
        (r"\btF$|temperature_f\b", "°F"),
        (r"\brh$|humidity(\.\d+)?$|battery(\.percent)?$", "%"),
        (r"aprt_power$", "VA"),
        (r"(\ba|act_|\.)power$", "W"),
        (r"voltage$|battery\.V$", "V"),
        (r"current$", "A"),
        (r"freq$", "Hz"),
        (r"aenergy\.total$|total_act(_ret)?(_energy)?$|^emeter.*total(_returned)?$", "Wh"),
        (r"\.energy$", "W·min"),
        (r"\blux$", "lx"),
        (r"rssi$", "dBm"),
    )
]


def route(levels: list[str]) -> Route | None:
    if len(levels) > 2 and levels[-2:] == ["events", "rpc"]:
        return Route(plain.device_in(levels[:-2]), _read_notification)
    if len(levels) > 2 and levels[-2] == "status" and (":" in levels[-1] or levels[-1] in _INTERNALS):
        return Route(plain.device_in(levels[:-2]), _read_component, prefix=levels[-1])
    if levels[0] != "shellies" or len(levels) < 2:
        return Route(levels[0]) if levels[1:] == ["announce"] else None
    if len(levels) == 2:
        return Route()
    device, rest = levels[1], levels[2:]
    if _NOT_READINGS.intersection(rest):
        return Route(device)
    return Route(device, plain.read_availability if rest == ["online"] else _read_value, ".".join(rest))


def _read_value(route: Route, payload: bytes, out: Collector) -> None:
    if payload:
        out.add(route.device, {route.metric: content(payload)}, units=_unit)


def _read_notification(route: Route, payload: bytes, out: Collector) -> None:
    notification = object_in(payload)
    if notification.get("method") in ("NotifyStatus", "NotifyFullStatus"):
        _add(route.device, part(notification, "params"), "events", out)


def _read_component(route: Route, payload: bytes, out: Collector) -> None:
    if payload:
        _add(route.device, {route.prefix: content(payload)}, "status", out)


def _add(device: str, components: dict[str, Any], way: str, out: Collector) -> None:
    for name in _INTERNALS.keys() & components.keys():
        components[name] = {
            key: value for key, value in part(components, name).items() if key in _INTERNALS[name]
        }
    out.add(device, without_echoes(out, device, components, way), units=_unit)


def _unit(metric: str) -> str:
    return next((unit for fits, unit in _UNITS if fits(metric)), "")
