"""How an actuator is reached."""

from collections.abc import Hashable
from typing import Annotated, Literal

from msgspec import Meta, field

from vedette.connect.modbus.settings import ADDRESSES, UnitSettings
from vedette.connect.mqtt.router import check_topic
from vedette.connect.settings import check_headers, web_address
from vedette.core.errors import InputError
from vedette.core.settings import Secret, Section
from vedette.features.actuators.switching.positions import OFF, ON
from vedette.features.actuators.switching.settings import Actuator
from vedette.features.actuators.wires.answers import Scale, end_in, part_of

LARGEST_WORD = 0xFFFF
Word = Annotated[int, Meta(ge=0, le=LARGEST_WORD)]
Address = Annotated[int, Meta(ge=0, lt=ADDRESSES)]


class Call(Section, frozen=True):
    """An HTTP request or an MQTT message."""

    url: Secret | None = None
    topic: str | None = None
    payload: str = ""
    """Here and in the URL, {seconds} stands for what is left of the longest run, and in the command to
    move, {position} for where to."""
    method: Literal["POST", "GET", "PUT"] | None = None
    """By default POST, or GET for the state."""

    def __post_init__(self) -> None:
        if (self.url is None) == (self.topic is None):
            raise InputError("Give either a `url` or a `topic`.")
        if self.url:
            web_address(self.url.reveal())
        if self.topic is not None:
            check_topic(self.topic)

    def has(self, blank: str) -> bool:
        return blank in self.payload + (self.url.reveal() if self.url else "")


class ReadBack(Call, frozen=True):
    path: str = ""
    """In JSON, the part that holds the state, like `relays.0.ison`."""
    on: str | None = None
    off: str | None = None
    """What the device says. By default on, true or 1, and off, false or 0."""


class Feedback(Section, frozen=True):
    address: Address
    table: Literal["input", "holding"] = "input"


class Output(UnitSettings, frozen=True, kw_only=True):
    """A Modbus coil, or a holding register."""

    address: Address
    table: Literal["coil", "holding"] = "coil"
    on: Word = 1
    off: Word = 0
    feedback: Feedback | None = None
    """The register in which a motor says where it is, on the same scale."""

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.on == self.off or (self.table == "coil" and max(self.on, self.off) > 1):
            raise InputError("`on` and `off` must differ, and a coil takes only 0 and 1.")


class ActuatorSettings(Actuator, frozen=True, kw_only=True):
    preset: Literal["tasmota", "shelly", "shelly-gen1", "zigbee2mqtt", "esphome"] | None = None
    device: str | None = None
    """With a preset: its name in MQTT topics."""
    channel: Annotated[int, Meta(ge=0, le=32)] | str | None = None
    """With a preset: which of its outputs. For ESPHome, the name of the switch, cover or light."""
    timer: bool | None = None
    """With a preset: whether the device is given the rest of its longest run, to switch back by itself.
    By default it is, except with Zigbee2MQTT, where many relays mishandle that."""
    on: Call | None = None
    off: Call | None = None
    move: Call | None = None
    """For a motor or a dimmer, in place of the commands for on and off."""
    scale: tuple[float, float] | None = None
    """The device's own numbers for 0% and for 100%, like 0, 255. By default it takes percent."""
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
        calls = [call for call in (self.on, self.off, self.move, self.state) if call]
        (self._check_relay if self.is_relay else self._check_proportional)()
        has_commands = self.move or (self.on and self.off)
        if sum(map(bool, (calls, self.preset, self.modbus))) != 1 or (calls and not has_commands):
            commands = "both `on` and `off`" if self.is_relay else "`move`"
            raise InputError(f"An actuator needs one of: {commands}, a `preset`, or `modbus`.")
        if len({call.url is None for call in calls}) > 1:
            raise InputError("Its commands and its `state` must all have a `url`, or all a `topic`.")
        if self.state and self.state.topic and [call.topic for call in calls].count(self.state.topic) > 1:
            raise InputError("`state` needs a topic of its own, or a command would confirm itself.")
        if bool(self.preset) != bool(self.device):
            raise InputError("A `preset` and a `device` go together.")
        if self.preset == "esphome" and self.channel is None:
            raise InputError("ESPHome needs the name of the switch, cover or light as `channel`.")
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
        for position, call in ((ON, self.on), (OFF, self.off), (None, self.move)):
            if call and call.has("{seconds}") and (position == self.home or not self.max_run):
                raise InputError("{seconds} needs `max_run`, and belongs in the command that it limits.")
        check_headers(self.headers)

    def __hash__(self) -> int:
        return hash(self.name)  # A dict has no hash.

    @property
    def wiring(self) -> Hashable:
        # Its digest is stored, so a relay's must stay what it is.
        way = self.preset, self.device, self.channel, self.on, self.off, self.broker, self.modbus
        return way if self.is_relay else (*way, self.move, self.scale, self.preset and self.kind)

    @property
    def is_mqtt(self) -> bool:
        return bool(self.preset or any(call and call.topic for call in (self.on, self.move)))

    @property
    def is_timed(self) -> bool:
        """Return whether the actuator's commands over MQTT carry what is left of `max_run`."""
        return not self.preset or (self.preset != "zigbee2mqtt" if self.timer is None else self.timer)

    @property
    def reads_back(self) -> bool:
        if self.modbus:  # The register that a motor is told in says nothing of where the motor is.
            return self.kind != "motor" or self.modbus.feedback is not None
        return bool(self.preset or self.state)

    @property
    def numbers(self) -> Scale:
        """Return the device's own numbers for its two ends."""
        if self.is_relay and self.modbus:
            return Scale(self.modbus.off, self.modbus.on)
        return Scale(*self.scale or ())

    def call_for(self, position: int) -> Call:
        call = self.move or (self.on if position else self.off)
        assert call
        return call

    def filled(self, text: str, position: int, seconds: int | None) -> str:
        """Return a command's URL or payload with its blanks filled in."""
        text = text.replace("{seconds}", str(seconds or 0))
        return text.replace("{position}", self.numbers.text(position)) if self.move else text

    def position_in(self, answer: bytes) -> int | None:
        """Return the position in an answer from `state`, or None if it has none."""
        assert self.state
        said = part_of(answer, self.state.path)
        if self.is_relay:
            return end_in(said, self.state.on, self.state.off)
        return self.numbers.position(said, self.tolerance)

    def _check_relay(self) -> None:
        if self.move or self.scale or (self.modbus and self.modbus.feedback):
            raise InputError('`move`, `scale` and `feedback` need `kind = "motor"` or `"dimmer"`.')
        if self.on and self.on == self.off:
            raise InputError("`on` and `off` are the same. A toggle is not safe to repeat.")

    def _check_proportional(self) -> None:
        if self.on or self.off or (self.state and (self.state.on or self.state.off)):
            raise InputError(f"A {self.kind} has no `on` and `off`. Its command is `move`.")
        if self.move and not self.move.has("{position}"):
            raise InputError("`move` needs {position} in its `url` or its `payload`.")
        if self.preset and (self.scale or self.timer):
            raise InputError(f"A {self.kind} with a `preset` takes no `scale` and no `timer`.")
        zero, full = self.numbers
        if not 1e-6 <= abs(full - zero) <= 1e12:
            raise InputError("`scale` needs two different numbers: those for 0% and for 100%.")
        if output := self.modbus:
            if output.table != "holding" or (output.on, output.off) != (1, 0):
                raise InputError(f'A {self.kind} needs `table = "holding"`, and `scale` for its two ends.')
            if not (0 <= zero <= LARGEST_WORD and 0 <= full <= LARGEST_WORD):
                raise InputError(f"A register takes a `scale` from 0 to {LARGEST_WORD}.")
            if abs(full - zero) < ON and (step := ON / abs(full - zero)) / 2 > self.tolerance:
                raise InputError(
                    f"This `scale` has steps of {step:.0f}%. `tolerance` must be half that or more."
                )
