"""Zigbee2MQTT: JSON on `zigbee2mqtt/<name>`, where the name may hold slashes."""

import re
from contextlib import suppress
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, Struct

from vedette.core.series import MAX_NAME_LENGTH
from vedette.core.times import MINUTE, SECOND
from vedette.formats.dialects import plain
from vedette.formats.dialects.collector import Announcement, Collector
from vedette.formats.dialects.fields import DeviceFields
from vedette.formats.dialects.message import Route
from vedette.formats.dialects.payloads import content
from vedette.formats.dialects.texts import SWITCHES, by_name
from vedette.formats.dialects.times import time_in

# The bridge publishes its cache right after it starts, and half a minute after Home Assistant does.
CACHE_FOLLOWS_WITHIN = MINUTE
JUST_SEEN = 5 * SECOND

_BRIDGE = "zigbee2mqtt/bridge"
_BRIDGE_TOPICS = {"info", "devices", "groups", "logging", "extensions", "definitions", "request", "response"}
_NOT_READINGS = ("update", "update_available", "device", "elapsed")
_is_base = re.compile(r"(zigbee|z2m).*", re.IGNORECASE).fullmatch
# `voltage` is left out: it is in mV for a battery and in V for a plug.
_UNITS = by_name(
    {
        "°C": "temperature local_temperature device_temperature",
        "%": "humidity battery soil_moisture position",
        "µg/m³": "pm1 pm25 pm10",
        "lx": "illuminance illuminance_lux",
        "hPa": "pressure",
        "ppm": "co2",
        "W": "power",
        "kWh": "energy",
        "A": "current",
        "Hz": "ac_frequency",
    }
)


_Name = Annotated[str, Meta(min_length=1, max_length=MAX_NAME_LENGTH)]


class _Listed(Struct):
    ieee_address: _Name
    friendly_name: _Name


class _Event(Struct):
    type: Literal["device_joined", "device_interview", "device_announce"]
    data: _Listed


class _Renamed(Struct, rename={"old": "from", "new": "to"}):
    old: _Name
    new: _Name


class _Response(Struct):
    status: Literal["ok"]
    data: _Renamed


def route(levels: list[str]) -> Route | None:
    base = next((at for at, level in enumerate(levels[:2]) if _is_base(level)), None)
    if base is None or (base and levels[0] in ("sensors", "tele", "stat", "cmnd")) or not levels[base + 1 :]:
        return Route() if levels[1:2] == ["bridge"] and _BRIDGE_TOPICS & set(levels[2:3]) else None
    name = levels[base + 1 :]
    if name[0] == "bridge":
        return _FROM_BRIDGE.get("/".join(name[1:]), Route())
    if command := next((at for at, level in enumerate(name) if level in ("set", "get")), 0):
        return Route("/".join(name[:command]))
    if name[-1] == "availability":
        return Route("/".join(name[:-1]), plain.read_availability)
    return Route("/".join(name), _read)


def expect_cache(route: Route, payload: bytes, out: Collector) -> None:
    if b"online" in payload:
        out.device(_BRIDGE).notes["started_ns"] = out.context.clock()


def read_devices(route: Route, payload: bytes, out: Collector) -> None:
    """The bridge lists its devices when it starts, and after a rename before it uses the new name."""
    with suppress(msgspec.MsgspecError):
        _announce(out, msgspec.json.decode(payload, type=list[_Listed]))


def _read_event(route: Route, payload: bytes, out: Collector) -> None:
    """No event is about a rename, but one that names a device shows what it is called now."""
    with suppress(msgspec.MsgspecError):
        event = msgspec.json.decode(payload, type=_Event)
        _announce(out, [event.data])


def _read_rename(route: Route, payload: bytes, out: Collector) -> None:
    with suppress(msgspec.MsgspecError):
        done = msgspec.json.decode(payload, type=_Response).data
        _announce(out, [], (done.old, done.new))


def _announce(out: Collector, devices: list[_Listed], *renames: tuple[str, str]) -> None:
    if not out.own_device:  # A device's token has no say over other devices.
        out.announcements.append(
            Announcement({one.ieee_address: one.friendly_name for one in devices}, renames)
        )


_FROM_BRIDGE = {
    "state": Route(read=expect_cache),
    "devices": Route(read=read_devices, describes=True),
    "event": Route(read=_read_event),
    "response/device/rename": Route(read=_read_rename),
}


def _read(route: Route, payload: bytes, out: Collector) -> None:
    found = content(payload) if payload else {}
    if not isinstance(found, dict):  # With `output: attribute`, each value has a topic of its own.
        device, _, metric = route.device.rpartition("/")
        out.add(device or metric, {metric if device else plain.BARE: found}, units=_unit)
        return
    for key in _NOT_READINGS:
        found.pop(key, None)
    if not _is_cached(out.device(route.device), found, out):
        out.add(route.device, found, units=_unit)


def _is_cached(device: DeviceFields, values: dict[str, Any], out: Collector) -> bool:
    now_ns, notes = out.context.clock(), device.notes
    heard_ns, notes["heard_ns"] = notes.get("heard_ns", 0), now_ns
    if seen_ns := time_in(values.get("last_seen")):
        earlier_ns, notes["seen_ns"] = notes.get("seen_ns"), seen_ns
        if earlier_ns:
            # Two reports within a second may have the same `last_seen`.
            return seen_ns == earlier_ns and (now_ns - seen_ns > JUST_SEEN or _is_known(device, values, out))
    started_ns = 0 if out.own_device else out.device(_BRIDGE).notes.get("started_ns", 0)
    is_first_since_start = heard_ns <= started_ns and now_ns - started_ns < CACHE_FOLLOWS_WITHIN
    return is_first_since_start and _is_known(device, values, out)


def _is_known(device: DeviceFields, values: dict[str, Any], out: Collector) -> bool:
    pairs = [
        (SWITCHES.get(value.lower()) if isinstance(value, str) else value, out.last_reading(device, key))
        for key, value in values.items()
        if key != "linkquality"
    ]
    same = [value == last for value, last in pairs if value is not None and last is not None]
    return bool(same) and all(same)


def _unit(metric: str) -> str:
    return _UNITS.get(metric, "")
