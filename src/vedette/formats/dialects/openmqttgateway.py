"""OpenMQTTGateway and Theengs Gateway: JSON on `<gateway>/BTtoMQTT/<address>` and `RTL_433toMQTT`.

A sensor's name leaves the gateway out, so it stays one device when several gateways hear it.
"""

import re

from vedette.formats.dialects import plain, rtl_433
from vedette.formats.dialects.collector import Collector
from vedette.formats.dialects.message import Route, ignore
from vedette.formats.dialects.passers_by import has_stayed
from vedette.formats.dialects.payloads import content, object_in
from vedette.formats.dialects.texts import by_name

_UNITS = by_name(
    {
        "°C": "tempc",
        "°F": "tempf",
        "%": "hum batt moi",
        "V": "volt",
        "hPa": "pres",
        "lx": "lux",
        "µS/cm": "fer",
        "ppm": "co2",
        "µg/m³": "pm25 pm10",
        "dBm": "rssi",
    }
)
RENAMED = {"lowbatt": "battery_low", "batt_low": "battery_low"}
# Whatever has Bluetooth sends these, so they don't make it a sensor.
_OF_ANY_BEACON = {"id", "mac", "name", "rssi", "brand", "model", "uuid", "device", "time", "timestamp"}
_NOT_KEPT = {"mac_type", "adv_type", "distance", "txpower", "model_id", "type", "mfid", "major", "minor"}
_NOT_KEPT |= {"servicedata", "servicedatauuid", "manufacturerdata", "cidc", "acts", "cont", "track", "prmac"}


def route(levels: list[str]) -> Route | None:
    if plain.route(levels).read is ignore:
        return None
    match levels:
        case [_, *_, "BTtoMQTT", address] if address:
            return Route(address, read_bluetooth)
        case [_, *_, "SYStoMQTT"]:
            found = plain.route(levels)
            return Route(found.device, _read_system, found.metric, found.prefix)
    if "RTL_433toMQTT" in levels[1:]:
        return Route("/".join(levels[levels.index("RTL_433toMQTT") + 1 :]), read_radio)
    return None


def read_bluetooth(route: Route, payload: bytes, out: Collector) -> None:
    if not payload:
        return
    found = object_in(payload)
    values = {
        RENAMED.get(key, key): value
        for key, value in found.items()
        # Each temperature comes on both scales, and would raise every alert twice.
        if key not in _NOT_KEPT and not (key.startswith("tempf") and f"tempc{key[5:]}" in found)
    }
    # `prmac` marks a private address, which changes: a phone, a watch or headphones.
    is_tyre = found.get("type") == "TIRE"
    is_sensor = values.keys() - _OF_ANY_BEACON and not found.get("prmac") and not is_tyre
    if is_sensor or has_stayed(out, route.device):
        out.add(route.device, values, units=_tyre_unit if is_tyre else _unit)


def read_radio(route: Route, payload: bytes, out: Collector) -> None:
    if not payload:
        return
    values = content(payload)
    if not isinstance(values, dict):
        # The gateway can also publish each key on a topic of its own.
        device, _, key = route.device.rpartition("/")
        rtl_433.read_value(Route(device, metric=key or plain.BARE), payload, out)
    elif not (sensor := rtl_433.sensor_in(values)):
        plain.add(route, values, out)
    else:
        device = route.device or sensor
        if values.get("type") != rtl_433.TYRE or has_stayed(out, device):
            if out.own_device and not route.device:
                rtl_433.add(out, out.own_device, values, "events", sensor)
            else:
                rtl_433.add(out, device, values, "events")


def _read_system(route: Route, payload: bytes, out: Collector) -> None:
    """The gateway's own `tempc` is its chip's, which a rule for rooms must leave alone."""
    if payload:
        if out.own_device and out.own_device != route.device:
            route = Route(out.own_device, metric="SYStoMQTT", prefix="SYStoMQTT")
        out.describe(route.device, f"{route.prefix}.tempc", "°C", "chip temperature")
        plain.add(route, content(payload), out)


def _tyre_unit(metric: str) -> str:
    return "bar" if metric == "pres" else _unit(metric)


def _unit(metric: str) -> str:
    """A thermometer with several probes numbers them, as in `tempc2`."""
    return _UNITS.get(metric) or _UNITS.get(re.sub(r"\d$", "", metric), "")
