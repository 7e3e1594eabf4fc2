"""ThingsBoard's device and gateway API. The token says which device it is."""

from vedette.core.errors import InputError
from vedette.formats.dialects import plain
from vedette.formats.dialects.collector import Collector
from vedette.formats.dialects.message import Route
from vedette.formats.dialects.payloads import loads, object_in


def route(levels: list[str]) -> Route | None:
    match levels:
        case ["v1", "devices", "me", "telemetry"] | ["v2", "t"] | ["v2", "t", "j"]:
            return Route(read=read_telemetry)
        case ["v1", "gateway", "telemetry"]:
            return Route(read=_read_gateway)
        case ["v1", "gateway", "connect" | "disconnect" as event]:
            return Route(read=_read_connection, metric=event)
        case ["v1", "devices", "me", *_] | ["v1", "gateway", *_] | ["v2", "a" | "r" | "fw" | "sw", *_]:
            return Route()
        case ["v1", "devices", device, "rpc" | "attributes", *_]:
            return Route(device)
    return None


def read_telemetry(route: Route, payload: bytes, out: Collector) -> None:
    _add(route.device, loads(payload), out)


def _read_gateway(route: Route, payload: bytes, out: Collector) -> None:
    for device, telemetry in object_in(payload).items():
        try:
            _add(device, telemetry, out)
        except InputError as error:
            out.reject(device, "telemetry", error, telemetry)


def _read_connection(route: Route, payload: bytes, out: Collector) -> None:
    if not isinstance(device := object_in(payload).get("device"), str):
        raise InputError("it names no device")
    out.set_online(device, route.metric == "connect")


def _add(device: str, telemetry: object, out: Collector) -> None:
    if isinstance(telemetry, list):
        plain.add_rows(Route(device), telemetry, out)
    elif isinstance(telemetry, dict):
        plain.add(Route(device), telemetry, out)
    else:
        raise InputError("it is neither a JSON object nor a list of them")
