"""Tasmota: `tele/<device>/SENSOR`, and its other prefixes and names, in any order."""

import re
from typing import Any

from vedette.core.units import symbol_of
from vedette.formats.dialects import plain
from vedette.formats.dialects.collector import Collector
from vedette.formats.dialects.echoes import without_echoes
from vedette.formats.dialects.message import Route
from vedette.formats.dialects.payloads import content, object_in, part, text_of
from vedette.formats.dialects.texts import by_name

_PREFIXES = ("tele", "stat", "cmnd")
_is_output = re.compile(r"(POWER|Dimmer|FanSpeed)\d*").fullmatch
_UNIT_KEYS = {
    "TempUnit": ("Temperature", "DewPoint", "HeatIndex"),
    "PressureUnit": ("Pressure", "SeaPressure"),
}
_UNITS = by_name(
    {
        "kWh": "Total Yesterday Today",
        "Wh": "Period",
        "W": "Power",
        "VA": "ApparentPower",
        "var": "ReactivePower",
        "V": "Voltage Vcc",
        "A": "Current",
        "Hz": "Frequency",
        "%": "Humidity Moisture Dimmer RSSI",
        "ppm": "CarbonDioxide eCO2",
        "ppb": "TVOC",
        "lx": "Illuminance",
        "dBm": "Signal",
    }
)
_OF_METER_ONLY = ("kWh", "Wh")


def route(levels: list[str]) -> Route | None:
    if levels[:2] == ["tasmota", "discovery"]:
        return Route()
    prefix = next((level for level in levels[:-1] if level in _PREFIXES), None)
    if prefix is None or len(levels) < 3:
        return None
    device, name = plain.device_in([level for level in levels[:-1] if level != prefix]), levels[-1]
    if prefix == "cmnd":
        return Route(device)
    if name == "LWT":
        return Route(device, plain.read_availability)
    if name in ("SENSOR", "STATE", "ENERGY"):
        return Route(device, _read_report)
    if re.fullmatch(r"STATUS(0|8|10|11)", name):
        return Route(device, _read_status)
    if name == "RESULT" or _is_output(name):
        return Route(device, _read_answer, name)
    return Route(device) if name.isupper() else None


def _read_report(route: Route, payload: bytes, out: Collector) -> None:
    if payload:
        _add(route.device, object_in(payload), out)


def _read_status(route: Route, payload: bytes, out: Collector) -> None:
    status = object_in(payload)
    for envelope in ("StatusSNS", "StatusSTS"):
        _add(route.device, part(status, envelope), out)


def _read_answer(route: Route, payload: bytes, out: Collector) -> None:
    """Read a command's answer. Most of those repeat a setting, which is no reading."""
    found = content(payload)
    if not isinstance(found, dict):
        found = {route.metric: text_of(payload)}
    outputs = {key: value for key, value in found.items() if _is_output(key)}
    way = "result" if route.metric == "RESULT" else "word"
    out.add(route.device, without_echoes(out, route.device, outputs, way), units=_unit)


def _add(device: str, report: dict[str, Any], out: Collector) -> None:
    for unit_key, names in _UNIT_KEYS.items():
        if unit := symbol_of(str(report.pop(unit_key, ""))):
            for chip, values in report.items():
                for key in values if isinstance(values, dict) else ():
                    if key.startswith(names):
                        out.describe(device, f"{chip}.{key}", unit)
    out.add(device, report, units=_unit)


def _unit(metric: str) -> str:
    unit = _UNITS.get(re.sub(r"\.\d+$", "", metric).rpartition(".")[2], "")
    return "" if unit in _OF_METER_ONLY and not metric.startswith("ENERGY") else unit
