"""The topics and payloads of each firmware's relays, covers and dimmers."""

import re
from collections.abc import Callable
from typing import Any

import msgspec

from vedette.features.actuators.switching.positions import ON, word
from vedette.features.actuators.wires.answers import Scale, end_in, part_of
from vedette.features.actuators.wires.topics import Message, Topics

Channel = int | str | None
Read = Callable[[bytes], int | None]

LONGEST_TASMOTA_TIMER_S = (2**31 - 1) // 1000
LONGEST_ZIGBEE_TIMER_S = 0xFFFE // 10  # It travels as tenths of a second, in 16 bits.

_PERCENT, _ZIGBEE_BRIGHTNESS, _ESPHOME_BRIGHTNESS = Scale(), Scale(0, 254), Scale(0, 255)
_SHELLY_FAULTS = "overpower", "overtemp", "overvoltage", "undervoltage", "overcurrent"


def _relay(path: str = "") -> Read:
    return lambda payload: end_in(part_of(payload, path))


def _cover(path: str = "") -> Read:
    return lambda payload: _PERCENT.position(part_of(payload, path))


def _light(switch: str, brightness: str, scale: Scale = _PERCENT) -> Read:
    """A light that is off goes on reporting the brightness that it had."""

    def read(payload: bytes) -> int | None:
        end = end_in(part_of(payload, switch))
        return scale.position(part_of(payload, brightness)) if end == ON else end

    return read


def _json(fields: dict[str, Any]) -> str:
    return msgspec.json.encode(fields).decode()


def _dimmed(position: int, switch: str, brightness: str, scale: Scale) -> str:
    return _json({switch: "ON", brightness: round(scale.number(position))} if position else {switch: "OFF"})


def _tasmota(device: str, kind: str, channel: Channel) -> Topics:
    number, power = channel or 1, f"cmnd/{device}/POWER{channel or ''}"
    results, presence = (f"stat/{device}/RESULT",), f"tele/{device}/LWT"
    if kind == "motor":
        shutter, read = f"cmnd/{device}/ShutterPosition{number}", _cover(f"Shutter{number}.Position")
        return Topics(lambda position, _: (shutter, str(position)), results, read, (shutter, ""), presence)
    if kind == "dimmer":
        # Of the questions, only `State` is answered with both the power and the brightness.
        return Topics(
            lambda position, _: (f"cmnd/{device}/Dimmer", str(position)) if position else (power, "OFF"),
            results,
            _light(f"POWER{channel or ''}", "Dimmer"),
            (f"cmnd/{device}/State", ""),
            presence,
        )

    def switch(position: int, seconds: int | None) -> Message:
        if seconds and seconds <= LONGEST_TASMOTA_TIMER_S:
            return f"cmnd/{device}/TimedPower{number}", f"{seconds * 1000},{word(position).upper()}"
        return power, word(position).upper()

    # One with a single relay leaves the number out, whatever it was asked.
    names = ["POWER", "POWER1"] if str(number) == "1" else [f"POWER{number}"]
    return Topics(switch, tuple(f"stat/{device}/{name}" for name in names), _relay(), (power, ""), presence)


def _shelly_fault(payload: bytes) -> str:
    """The first generation says the bare word, and later ones list it under `errors`."""
    errors = part_of(payload, "errors")
    said = errors if isinstance(errors, list) else [part_of(payload, "")]
    return " and ".join(fault for fault in _SHELLY_FAULTS if fault in said)


def _shelly(device: str, kind: str, channel: Channel) -> Topics:
    component, read = {
        "relay": ("switch", _relay("output")),
        "motor": ("cover", _cover("current_pos")),
        "dimmer": ("light", _light("output", "brightness")),
    }[kind]
    topic, status = (f"{device}/{level}/{component}:{channel or 0}" for level in ("command", "status"))

    def command(position: int, seconds: int | None) -> Message:
        if kind == "motor":
            return topic, f"pos,{position}"
        if kind == "dimmer":
            return topic, f"set,true,{position}" if position else "set,false"
        return topic, f"{word(position)},{seconds}" if seconds else word(position)

    return Topics(command, (status,), read, (topic, "status_update"), f"{device}/online", fault=_shelly_fault)


def _shelly_gen1(device: str, kind: str, channel: Channel) -> Topics:
    component = {"relay": "relay", "motor": "roller", "dimmer": "light"}[kind]
    output = f"shellies/{device}/{component}/{channel or 0}"
    state, read = {
        "relay": (output, _relay()),
        "motor": (f"{output}/pos", _cover()),
        "dimmer": (f"{output}/status", _light("ison", "brightness")),
    }[kind]

    def command(position: int, seconds: int | None) -> Message:
        if kind == "motor":
            return f"{output}/command/pos", str(position)
        if kind == "dimmer":
            level = {"brightness": position} if position else {}
            return f"{output}/set", _json({"turn": word(position), **level})
        return f"{output}/command", word(position)

    ask = f"shellies/{device}/command", "update"
    return Topics(command, (state,), read, ask, f"shellies/{device}/online", fault=_shelly_fault)


def _zigbee2mqtt(device: str, kind: str, channel: Channel) -> Topics:
    topic = f"zigbee2mqtt/{device}"
    endpoint = "" if channel is None else f"_{'l' * isinstance(channel, int)}{channel}"
    state, cover, brightness = (key + endpoint for key in ("state", "position", "brightness"))
    asked, read = {
        "relay": ([state], _relay(state)),
        "motor": ([cover], _cover(cover)),
        "dimmer": ([state, brightness], _light(state, brightness, _ZIGBEE_BRIGHTNESS)),
    }[kind]

    def command(position: int, seconds: int | None) -> Message:
        if kind == "motor":
            return f"{topic}/set", _json({cover: position})
        if kind == "dimmer":
            return f"{topic}/set", _dimmed(position, state, brightness, _ZIGBEE_BRIGHTNESS)
        timer = {"on_time": seconds} if position and seconds and seconds <= LONGEST_ZIGBEE_TIMER_S else {}
        return f"{topic}/set", _json({state: word(position).upper(), **timer})

    ask = f"{topic}/get", _json(dict.fromkeys(asked, ""))
    # Some devices can't be read with `get`, but the bridge reports each command that they take.
    return Topics(command, (topic,), read, ask, f"{topic}/availability", may_repeat=True)


def _esphome(device: str, kind: str, channel: Channel) -> Topics:
    # Its topics have the output's name in lower case, with an underscore for each byte of any other sign.
    object_id = re.sub(rb"[^a-z0-9_-]", b"_", str(channel).encode().lower()).decode()
    output, read = {
        "relay": (f"{device}/switch/{object_id}", _relay()),
        "motor": (f"{device}/cover/{object_id}/position", _cover()),
        "dimmer": (f"{device}/light/{object_id}", _light("state", "brightness", _ESPHOME_BRIGHTNESS)),
    }[kind]

    def command(position: int, seconds: int | None) -> Message:
        if kind == "dimmer":
            return f"{output}/command", _dimmed(position, "state", "brightness", _ESPHOME_BRIGHTNESS)
        return f"{output}/command", str(position) if kind == "motor" else word(position).upper()

    return Topics(command, (f"{output}/state",), read, presence=f"{device}/status")


PRESETS = {
    "tasmota": _tasmota,
    "shelly": _shelly,
    "shelly-gen1": _shelly_gen1,
    "zigbee2mqtt": _zigbee2mqtt,
    "esphome": _esphome,
}
