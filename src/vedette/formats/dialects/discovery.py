"""Home Assistant's MQTT discovery, which gives names, units and classes to what other topics carry."""

import re
from collections.abc import Callable
from typing import Any

from vedette.formats.dialects import plain, zigbee2mqtt, zwave
from vedette.formats.dialects.collector import Collector
from vedette.formats.dialects.message import Route, ignore
from vedette.formats.dialects.payloads import object_in, part

_DESCRIBED = ("sensor", "binary_sensor", "switch", "number", "device")
_ABBREVIATIONS = {
    "stat_t": "state_topic",
    "unit_of_meas": "unit_of_measurement",
    "val_tpl": "value_template",
    "dev": "device",
    "dev_cla": "device_class",
    "cmps": "components",
}
_STEP = r"""\.(\w+)|\[\s*['"]([^'"]+)['"]\s*\]|\[(\d+)\]"""
# A template that calculates is passed over: its unit is not that of the value on the wire.
_TEMPLATE = re.compile(
    rf"""\{{\{{[\s(]*+value(?:_json)?(?P<path>(?:{_STEP})*+)
    (?:[\s)]*+\|\s*+(?:float|int|round|default|is_defined|trim)\b(?:\([^()]*+\))?)*+[\s)]*+\}}\}}""",
    re.VERBOSE,
)


def route(levels: list[str]) -> Route | None:
    match levels:
        case ["homeassistant", "status"]:
            return Route(read=zigbee2mqtt.expect_cache)
        case ["homeassistant", _, device, *rest, "state"] if len(rest) < 2:
            # Home-made sensors often keep their state beside their description.
            return Route(device, plain.read, rest[0] if rest else plain.BARE, "".join(rest))
        case ["homeassistant", _, device, "availability" | "status"]:
            return Route(device, plain.read_availability)
        case ["homeassistant", *_]:
            return Route()
    return None


def is_description(topic: str) -> bool:
    if not (topic.endswith("/config") and topic.startswith("homeassistant/")):
        return False
    return topic.split("/")[1] in _DESCRIBED


def describe(payload: bytes, route_of: Callable[[str], Route], out: Collector) -> None:
    if not payload:
        return
    config = _spelled_out(object_in(payload))
    shared = {key: config[key] for key in ("~", "state_topic", "device") if key in config}
    components = part(config, "components")
    for entity in [shared | _spelled_out(part(components, key)) for key in components] or [config]:
        _describe_entity(entity, route_of, out)


def _describe_entity(entity: dict[str, Any], route_of: Callable[[str], Route], out: Collector) -> None:
    topic = re.sub("^~|~$", lambda _: _text(entity, "~"), _text(entity, "state_topic"))
    template = _TEMPLATE.fullmatch(_text(entity, "value_template") or "{{value}}")
    if not topic or not template or (target := route_of(topic)).read is ignore:
        return
    path = ["".join(step) for step in re.findall(_STEP, template["path"])]
    if target.read is zwave.read and path == ["value"]:
        path = []  # The topic names the value, whatever wraps it.
    metric = ".".join(filter(None, [target.prefix, *path])) if path else target.metric
    device_title = _text(part(entity, "device"), "name")
    title = _text(entity, "name").removeprefix(f"{device_title} ")
    if metric and (device := target.device or out.own_device):
        unit, device_class = _text(entity, "unit_of_measurement"), _text(entity, "device_class")
        out.describe(device, metric, unit, title, device_title, device_class)


def _spelled_out(config: dict[str, Any]) -> dict[str, Any]:
    return {_ABBREVIATIONS.get(key, key): value for key, value in config.items()}


def _text(config: dict[str, Any], key: str) -> str:
    return value.strip() if isinstance(value := config.get(key), str) else ""
