"""Finds the dialect of a message. A new dialect is a module with a `route`, and an entry here."""

from functools import lru_cache

from vedette.core.announcements import is_announced_topic
from vedette.core.errors import InputError, LimitError
from vedette.core.extensions import extensions
from vedette.formats.dialects import (
    blocks,
    discovery,
    esphome,
    former_names,
    homie,
    lorawan,
    openmqttgateway,
    plain,
    rtl_433,
    shelly,
    tasmota,
    thingsboard,
    zigbee2mqtt,
    zwave,
)
from vedette.formats.dialects.collector import Collector
from vedette.formats.dialects.message import Dialect, Message, Route, ignore
from vedette.formats.dialects.payloads import MAX_PAYLOAD

MAX_TOPIC = 1024

_GATEWAYS: list[Dialect] = [rtl_433.route, openmqttgateway.route, zwave.route, homie.route]
DIALECTS: list[Dialect] = [
    blocks.route,
    discovery.route,
    thingsboard.route,
    lorawan.route,
    zigbee2mqtt.route,
    *_GATEWAYS,
    tasmota.route,
    shelly.route,
    esphome.route,
]
"""The first that knows a topic has it. Then come those of other packages, and the rest is `plain`."""

# With a device token whose name stands anywhere in such a topic, the readings are that device's.
_YIELD_TO_TOKEN = {plain.read, plain.read_status, rtl_433.read_event, rtl_433.read_value, zwave.read}
_YIELD_TO_TOKEN |= {openmqttgateway.read_bluetooth, openmqttgateway.read_radio, zwave.read_status}
_YIELD_TO_TOKEN |= {
    homie.read_value,
    homie.read_state,
    homie.read_statistic,
    homie.read_unit,
    homie.read_description,
}


def topic_device(topic: str) -> str | None:
    """Return the device that a topic of readings, availability or commands is about."""
    return route_of(topic).device or None


def is_topic_of(device: str, topic: str) -> bool:
    """Return whether a topic is a device's own. A gateway's topic is its sensor's, and the gateway's too."""
    route = route_of(topic)
    return route.device == device or (len(topic) <= MAX_TOPIC and _gateway_of(topic) == device)


@lru_cache(1 << 12)
def _gateway_of(topic: str) -> str | None:
    levels = topic.split("/")
    is_gateways = route_of(topic) in (dialect(levels) for dialect in _GATEWAYS)
    return plain.route(levels).device if is_gateways else None


def read(message: Message, out: Collector) -> None:
    """Read a message into the collector. What is wrong with its content becomes a reject, never an error."""
    topic, payload = message.topic, message.payload
    route = route_of(topic)
    is_description = route.read is ignore and discovery.is_description(topic)
    if not (is_description or route.describes) and (message.retained or route.read is ignore):
        return
    if message.device and message.device != route.device and route.read in _YIELD_TO_TOKEN:
        route = plain.route_for(message.device, topic) or route
    out.own_device, out.sender = message.device, message.sender
    out.stand_in(message.time_ns, message.may_repeat)
    try:
        # A large network's list is longer than any message of readings.
        if len(payload) > MAX_PAYLOAD and route.read is not zigbee2mqtt.read_devices:
            raise LimitError(f"it is larger than the limit of {MAX_PAYLOAD >> 20} MiB")
        if is_description:
            discovery.describe(payload, route_of, out)
        else:
            route.read(route, payload, out)
        if route.read in former_names.READERS and not message.device:
            former_names.carry_on(topic, route, out)
        if message.estimated:
            out.mark_estimates(message.estimated)
    except InputError as error:
        out.reject(route.device, topic, error, payload)
    except RecursionError:
        out.reject(route.device, topic, "it is nested too deeply", payload)
    finally:
        out.stand_in(0)


def route_of(topic: str) -> Route:
    return _route_of(topic) if len(topic) <= MAX_TOPIC else Route(read=_refuse_topic)


@lru_cache(1 << 16)
def _route_of(topic: str) -> Route:
    if is_announced_topic(topic) or topic.startswith("$"):
        return Route()
    levels = topic.split("/")
    dialects = (*DIALECTS, *extensions("dialects").values())
    return next(filter(None, (dialect(levels) for dialect in dialects)), None) or plain.route(levels)


def _refuse_topic(route: Route, payload: bytes, out: Collector) -> None:
    raise LimitError(f"its topic is longer than {MAX_TOPIC:,} characters")
