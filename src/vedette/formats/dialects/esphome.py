"""ESPHome: one bare value on `<device>/<type>/<name>/state`."""

from vedette.formats.dialects import plain
from vedette.formats.dialects.collector import Collector
from vedette.formats.dialects.message import Route
from vedette.formats.dialects.payloads import text_of

_TYPES = {"sensor", "binary_sensor", "switch", "number", "light", "fan", "cover", "valve", "lock", "climate"}
_TEXT_TYPES = {"text_sensor", "text", "select"}
_SILENT_TYPES = {"button", "update"}


def route(levels: list[str]) -> Route | None:
    if levels[0] == "esphome" and levels[1:2] in (["discover"], ["ping"]):
        return Route()
    if levels[-1] not in ("state", "command"):
        return None
    # Fans, covers and thermostats have a level more: `<device>/fan/<name>/speed_level/state`.
    for at in (len(levels) - 3, len(levels) - 4):
        if at > 0 and levels[at] in _TYPES | _TEXT_TYPES | _SILENT_TYPES:
            device, metric = plain.device_in(levels[:at]), ".".join(levels[at + 1 : -1])
            if levels[-1] == "command" or levels[at] in _SILENT_TYPES:
                return Route(device)
            return Route(device, _read_text if levels[at] in _TEXT_TYPES else plain.read, metric, metric)
    return None


def _read_text(route: Route, payload: bytes, out: Collector) -> None:
    if text := text_of(payload):
        out.add_text(route.device, route.metric, text, out.arrival_ns())
