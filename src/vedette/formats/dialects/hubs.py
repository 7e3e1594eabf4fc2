"""Tells apart the sensors that a hub reports on one topic, by a key such as `mac` or `id`.

One device may send such a key too, so the key counts only once its values are seen to take turns.
"""

import re
from dataclasses import dataclass, field
from typing import Any

from vedette.core.times import DAY
from vedette.formats.dialects.collector import Collector
from vedette.formats.dialects.keys import Kind, kind_of, words_of
from vedette.formats.dialects.lessons import Sensor
from vedette.formats.dialects.passers_by import has_stayed
from vedette.formats.dialects.texts import SWITCHES

_NAMES = "sensor_id device_id dev_id node_id dev_eui mac address addr rom serial device_name device node"
_NAMES += " sensor id channel model"
KEYS = {
    spelling: name
    for name in _NAMES.split()
    for camel in [name.title().replace("_", "")]
    for spelling in (name, name.upper(), camel, name[0] + camel[1:])
}
"""The keys that may say which sensor a message is from, the most telling first."""

_CERTAIN = {"sensor_id", "device_id", "dev_id", "node_id", "dev_eui", "mac", "rom", "device_name"}
"""Under any other key, a value that comes back may be a counter, a Wi-Fi channel or an IP address."""

MAX_WATCHED = 100
MAX_IDENTITY = 64
MAX_UNCERTAIN = 16
"""If an uncertain key has had more values than this, it is a counter."""
TURNS = 12
"""An uncertain key is judged by this many turns of two values. With fewer, noise passes for two sensors."""
MAX_AT_ONCE = 32
"""Beyond this many new sensors, the hub may be hearing passers-by, and each has to stay first."""

_RANKS = {spelling: rank for rank, spelling in enumerate(KEYS)}
_is_about_message = re.compile(r"\b(uptime|millis|seq(uence)?|count(er)?|rssi|snr|heap)\b").search
_is_numeric = re.compile(r"[-\d.]+").fullmatch
_is_condition = re.compile(r"ok|err.*|fail.*|fault|nan|none|unknown|open|closed|o(n|ff)line", re.I).fullmatch


@dataclass(slots=True)
class _Turns:
    """The values that one key has had on one topic, each with the message that began its latest turns."""

    last: str = ""
    heard: dict[str, list[dict[str, Any]]] = field(default_factory=dict)
    is_shared: bool = False
    sensors: set[str] = field(default_factory=set)
    """The values that have been given series of their own."""
    new: int = 0
    """How many of those had none when the server started."""

    def shows_several(self, key: str, identity: str, values: dict[str, Any]) -> bool:
        """Note a change of value, and return whether it shows that two sensors write to the same series."""
        previous, self.last = self.last, identity
        other = self.heard.get(previous)
        own = self.heard[identity] = [*self.heard.pop(identity, ()), values][-TURNS:]
        if len(self.heard) > MAX_WATCHED:
            del self.heard[next(iter(self.heard))]
        if other is None:
            return False
        before = other[-1]
        if len(self.heard) > MAX_UNCERTAIN:
            other[:] = [{}] * len(other)  # A counter's messages would pile up.
        if key in _CERTAIN:
            return len(own) > 1 and bool(_in_common([values, before]))
        if min(len(own), len(other)) < TURNS or len(self.heard) > MAX_UNCERTAIN:
            return False
        if _is_name(identity) and _is_name(previous):
            return bool(_in_common([values, before]))
        # A counter comes back too, when it wraps or its device restarts, but the readings don't follow it.
        is_apart = any(_lie_apart(name, own, other) for name in _in_common([*own, *other]))
        del own[:-1]  # Each turn is judged once, which leaves less to chance and costs less.
        return is_apart


def add(out: Collector, device: str, values: dict[str, Any], prefix: str) -> None:
    """Add a message's values to its device, or to one of its sensors if several share the topic."""
    if not KEYS.keys().isdisjoint(values):
        for spelling in sorted(KEYS.keys() & values.keys(), key=_RANKS.__getitem__):
            if type(values[spelling]) not in (str, int):
                continue
            key, identity = KEYS[spelling], str(values[spelling])
            if key == "sensor" and not _is_name(identity):
                continue  # It is a reading.
            if 0 < len(identity) <= MAX_IDENTITY and _is_shared(out, device, prefix, key, identity, values):
                rest = {name: value for name, value in values.items() if name != spelling}
                device, prefix = place(out, device, prefix, f"{key}-{identity}")
                add(out, device, rest, prefix)
                return
    out.add(device, values, None, prefix)


def place(out: Collector, hub: str, prefix: str, sensor: str) -> tuple[str, str]:
    """Return the device and prefix of a hub's sensor. A device token has one device, so it gets a prefix."""
    if out.own_device:
        return hub, f"{prefix}.{sensor}" if prefix else sensor
    return f"{hub}/{sensor}", prefix


def _is_shared(
    out: Collector, device: str, prefix: str, key: str, identity: str, values: dict[str, Any]
) -> bool:
    notes = out.device(device).notes
    if (turns := notes.get((prefix, key))) is None:
        turns = notes[prefix, key] = _Turns()
    if identity in turns.sensors:
        return True
    sensor = place(out, device, prefix, f"{key}-{identity}")
    if not turns.is_shared and identity == turns.last and Sensor(*sensor) not in out.sensors:
        return False
    # A sensor that has series of its own was told apart before the server last started.
    if not out.has_series(*sensor):
        if not (turns.is_shared or turns.shows_several(key, identity, values)):
            return False
        if turns.new >= MAX_AT_ONCE and not has_stayed(out, " ".join(sensor), longest_pause=DAY):
            return False
        turns.new += 1
    turns.is_shared, turns.heard = True, {}
    turns.sensors.add(identity)
    out.admit(*sensor)
    return True


def _is_name(text: str) -> bool:
    """Return whether a text is neither a number or IP address, nor a word such as "on" or "error"."""
    return not (_is_numeric(text) or text.lower() in SWITCHES or _is_condition(text))


def _in_common(messages: list[dict[str, Any]]) -> list[str]:
    """Return the keys under which all of these messages have a measurement."""
    return [
        name
        for name in messages[0]
        if name not in KEYS
        and all(_number(message.get(name)) is not None for message in messages)
        and kind_of(name) is Kind.MEASURE
        and not _is_about_message(words_of(name))
    ]


def _lie_apart(name: str, *sensors: list[dict[str, Any]]) -> bool:
    """Return whether two sets of readings differ by more than 1, and by more than either varies."""
    low, high = sorted(sorted(_number(message[name]) or 0 for message in turns) for turns in sensors)
    return high[0] - low[-1] > max(1, low[-1] - low[0], high[-1] - high[0])


def _number(value: Any) -> float | None:
    try:
        return float(SWITCHES.get(str(value).lower(), value))
    except (TypeError, ValueError, OverflowError):
        return None
