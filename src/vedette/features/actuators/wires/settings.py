"""How an actuator is reached."""

from collections.abc import Hashable
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, field

from vedette.connect.modbus.settings import ADDRESSES, UnitSettings
from vedette.connect.mqtt.router import check_topic
from vedette.connect.settings import check_headers, web_address
from vedette.core.errors import InputError
from vedette.core.settings import Secret, Section
from vedette.features.actuators.switching.settings import Actuator

Word = Annotated[int, Meta(ge=0, le=0xFFFF)]


class Call(Section, frozen=True):
    """An HTTP request or an MQTT message."""

    url: Secret | None = None
    topic: str | None = None
    payload: str = ""
    """Here and in the URL, {seconds} stands for what is left of the longest run."""
    method: Literal["POST", "GET", "PUT"] | None = None
    """By default POST, or GET for the state."""

    def __post_init__(self) -> None:
        if (self.url is None) == (self.topic is None):
            raise InputError("Give either a `url` or a `topic`.")
        if self.url:
            web_address(self.url.reveal())
        if self.topic is not None:
            check_topic(self.topic)

    @property
    def is_timed(self) -> bool:
        return "{seconds}" in self.payload + (self.url.reveal() if self.url else "")


class ReadBack(Call, frozen=True):
    path: str = ""
    """In JSON, the part that holds the state, like `relays.0.ison`."""
    on: str | None = None
    off: str | None = None
    """What the device says. By default on, true or 1, and off, false or 0."""


class Output(UnitSettings, frozen=True, kw_only=True):
    """A Modbus coil, or a holding register."""

    address: Annotated[int, Meta(ge=0, lt=ADDRESSES)]
    table: Literal["coil", "holding"] = "coil"
    on: Word = 1
    off: Word = 0

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.on == self.off or (self.table == "coil" and max(self.on, self.off) > 1):
            raise InputError("`on` and `off` must differ, and a coil takes only 0 and 1.")


class ActuatorSettings(Actuator, frozen=True, kw_only=True):
    preset: Literal["tasmota", "shelly", "shelly-gen1", "zigbee2mqtt", "esphome"] | None = None
    device: str | None = None
    """With a preset: its name in MQTT topics."""
    channel: Annotated[int, Meta(ge=0, le=32)] | str | None = None
    """With a preset: which of its relays. For ESPHome, the name of the switch."""
    timer: bool | None = None
    """With a preset: whether the device is given the rest of its longest run, to switch back by itself.
    By default it is, except with Zigbee2MQTT, where many relays mishandle that."""
    on: Call | None = None
    off: Call | None = None
    state: ReadBack | None = None
    """Where its state is read back."""
    ask: Call | None = None
    """With topics: a message that has the device say its state."""
    online: str | None = None
    """With topics: the topic of its last will, where it is said to be online or offline."""
    headers: dict[str, Secret] = field(default_factory=dict)
    broker: str | None = None
    """The name of one of your own. By default, the one in Vedette."""
    modbus: Output | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        calls = [call for call in (self.on, self.off, self.state) if call]
        if sum(map(bool, (calls, self.preset, self.modbus))) != 1 or (calls and not (self.on and self.off)):
            raise InputError("An actuator needs one of: both `on` and `off`, a `preset`, or `modbus`.")
        if len({call.url is None for call in calls}) > 1:
            raise InputError("`on`, `off` and `state` must all have a `url`, or all a `topic`.")
        if calls and self.on == self.off:
            raise InputError("`on` and `off` are the same. A toggle is not safe to repeat.")
        if self.state and self.state.topic and [call.topic for call in calls].count(self.state.topic) > 1:
            raise InputError("`state` needs a topic of its own, or a command would confirm itself.")
        if bool(self.preset) != bool(self.device):
            raise InputError("A `preset` and a `device` go together.")
        if self.preset == "esphome" and self.channel is None:
            raise InputError("ESPHome needs the name of the switch as `channel`.")
        if self.device:
            check_topic(self.device if self.preset == "esphome" else f"{self.device}/{self.channel}")
        if (self.ask or self.online) and not (self.state and self.state.topic):
            raise InputError("`ask` and `online` go only with a `state` that has a `topic`.")
        if self.ask and self.ask.topic in (None, self.state and self.state.topic):
            raise InputError("`ask` needs a `topic`, and another than that of `state`.")
        if self.online is not None:
            check_topic(self.online)
            if self.online in [call.topic for call in calls]:
                raise InputError("`online` needs a topic of its own.")
        if self.broker and not self.is_mqtt:
            raise InputError("`broker` goes only with a `preset` or with topics.")
        for state, call in ((True, self.on), (False, self.off)):
            if call and call.is_timed and (state == self.home or not self.max_run):
                raise InputError("{seconds} needs `max_run`, and belongs in the command that it limits.")
        check_headers(self.headers)

    def __hash__(self) -> int:
        return hash(self.name)  # A dict has no hash.

    @property
    def wiring(self) -> Hashable:
        return self.preset, self.device, self.channel, self.on, self.off, self.broker, self.modbus

    @property
    def is_mqtt(self) -> bool:
        return bool(self.preset or (self.on and self.on.topic))

    @property
    def is_timed(self) -> bool:
        """Return whether the actuator's commands over MQTT carry what is left of `max_run`."""
        return not self.preset or (self.preset != "zigbee2mqtt" if self.timer is None else self.timer)

    @property
    def reads_back(self) -> bool:
        return bool(self.preset or self.modbus or self.state)

    def state_in(self, answer: bytes, path: str) -> bool | None:
        """Return whether the answer says on or off, or None if it says neither."""
        found: Any = answer.decode(errors="replace")
        if path:
            try:
                found = msgspec.json.decode(answer)
                for step in path.split("."):
                    found = found[int(step) if isinstance(found, list) else step]
            except (LookupError, TypeError, ValueError, RecursionError, msgspec.DecodeError):
                return None
        text = str(found).strip().casefold()
        on, off = (self.state.on, self.state.off) if self.state else (None, None)
        if text in ((on.casefold(),) if on else ("on", "true", "1")):
            return True
        return False if text in ((off.casefold(),) if off else ("off", "false", "0")) else None
