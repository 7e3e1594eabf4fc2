"""The MQTT topics and payloads of an actuator: those of its firmware, or those in its settings."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import msgspec
from paho.mqtt.client import topic_matches_sub

from vedette.connect.actuators.settings import ActuatorSettings
from vedette.connect.mqtt.access import Reserved
from vedette.connect.mqtt.remote import BrokerSettings
from vedette.core.errors import InputError
from vedette.respond.switching.settings import check_known, word

Message = tuple[str, str]
"""A topic and a payload."""

LONGEST_TASMOTA_TIMER_S = (2**31 - 1) // 1000
LONGEST_ZIGBEE_TIMER_S = 0xFFFE // 10  # It travels as tenths of a second, in 16 bits.


class Topics(NamedTuple):
    command: Callable[[bool, int | None], Message]
    """For a state, and the seconds after which the device should leave it again."""
    states: tuple[str, ...] = ()
    path: str = ""
    ask: Message | None = None
    """Has the device say its state."""
    presence: str | None = None
    """For a device that says only what changes: where it says that it is online."""


def topics_of(actuator: ActuatorSettings) -> Topics:
    if actuator.preset:
        return _PRESETS[actuator.preset](actuator.device or "", actuator.channel)

    def command(on: bool, seconds: int | None) -> Message:
        call = actuator.on if on else actuator.off
        assert call and call.topic
        return call.topic, call.payload.replace("{seconds}", str(seconds))

    state = actuator.state
    return Topics(command, (state.topic,), state.path) if state and state.topic else Topics(command)


def _tasmota(device: str, channel: int | str | None) -> Topics:
    number = channel or 1

    def command(on: bool, seconds: int | None) -> Message:
        if seconds and seconds <= LONGEST_TASMOTA_TIMER_S:
            return f"cmnd/{device}/TimedPower{number}", f"{seconds * 1000},{word(on).upper()}"
        return power, word(on).upper()

    power = f"cmnd/{device}/POWER{channel or ''}"
    # One with a single relay leaves the number out, whatever it was asked.
    names = ["POWER", "POWER1"] if str(number) == "1" else [f"POWER{number}"]
    return Topics(command, tuple(f"stat/{device}/{name}" for name in names), ask=(power, ""))


def _shelly(device: str, channel: int | str | None) -> Topics:
    topic = f"{device}/command/switch:{channel or 0}"
    return Topics(
        lambda on, seconds: (topic, f"{word(on)},{seconds}" if seconds else word(on)),
        (f"{device}/status/switch:{channel or 0}",),
        "output",
        (topic, "status_update"),
    )


def _shelly_gen1(device: str, channel: int | str | None) -> Topics:
    relay = f"shellies/{device}/relay/{channel or 0}"
    return Topics(
        lambda on, _: (f"{relay}/command", word(on)), (relay,), ask=(f"shellies/{device}/command", "update")
    )


def _zigbee2mqtt(device: str, channel: int | str | None) -> Topics:
    topic = f"zigbee2mqtt/{device}"
    key = "state" if channel is None else f"state_{'l' * isinstance(channel, int)}{channel}"

    def command(on: bool, seconds: int | None) -> Message:
        timer = {"on_time": seconds} if on and seconds and seconds <= LONGEST_ZIGBEE_TIMER_S else {}
        return f"{topic}/set", msgspec.json.encode({key: word(on).upper(), **timer}).decode()

    return Topics(command, (topic,), key, (f"{topic}/get", msgspec.json.encode({key: ""}).decode()))


def _esphome(device: str, channel: int | str | None) -> Topics:
    switch = f"{device}/switch/{channel}"
    return Topics(
        lambda on, _: (f"{switch}/command", word(on).upper()),
        (f"{switch}/state",),
        presence=f"{device}/status",
    )


_PRESETS = {
    "tasmota": _tasmota,
    "shelly": _shelly,
    "shelly-gen1": _shelly_gen1,
    "zigbee2mqtt": _zigbee2mqtt,
    "esphome": _esphome,
}


def reserved_by(actuators: Sequence[ActuatorSettings]) -> Reserved:
    """On the embedded broker."""
    armed = [one for one in actuators if one.armed and one.is_mqtt and one.broker is None]
    topics = frozenset(topics_of(one).command(on, None)[0] for one in armed for on in (True, False))
    return Reserved(topics, frozenset(one.device for one in armed if one.device))


def check_brokers(actuators: Sequence[ActuatorSettings], brokers: Sequence[BrokerSettings]) -> None:
    by_name = {broker.label: broker for broker in brokers}
    interlocked = {name for actuator in actuators for name in actuator.interlock}
    for actuator in actuators:
        who = f'The actuator "{actuator.name}"'
        if (
            actuator.is_mqtt
            and not actuator.reads_back
            and (actuator.interlock or actuator.name in interlocked)
        ):
            raise InputError(
                f"{who} is interlocked, so it needs `state`: no broker knows that it has stopped."
            )
        if actuator.broker is None:
            continue
        check_known(who, "broker", actuator.broker, by_name)
        for topic in topics_of(actuator).states[:1]:
            if not any(topic_matches_sub(pattern, topic) for pattern in by_name[actuator.broker].topics):
                raise InputError(f'{who} reports on "{topic}". Add that to the `topics` of its broker.')
