"""What a user may say about an actuator's conduct, and about what sets it off."""

from collections.abc import Hashable, Sequence
from typing import Annotated, Literal

from msgspec import Meta, field

from vedette.core.errors import InputError
from vedette.core.names import check_distinct, check_known
from vedette.core.settings import Duration, Section
from vedette.core.times import MINUTE, SECOND
from vedette.features.actuators.switching.positions import OFF, ON, Percent, State, position_of, word

Name = Annotated[str, Meta(min_length=1, max_length=100)]


class Actuator(Section, frozen=True, kw_only=True):
    """All that the decisions need. `connect` adds how the device is reached."""

    name: Name
    kind: Literal["relay", "motor", "dimmer"] = "relay"
    """A relay is on or off. The others take any position. A motor drives a vent, a valve or a gripper."""
    safe: Literal["off", "on", "hold"] | Percent = "off"
    """Its state on stale data, on shutdown and after stop-all: off, on, a position in percent, or `hold`,
    which leaves it as it is."""
    travel: Duration | None = None
    """How long a motor takes from one end to the other."""
    tolerance: Annotated[int, Meta(ge=0, le=25)] = 3
    """By how many percent a motor or a dimmer may miss its position."""
    max_run: Duration | None = None
    """The longest time away from the safe state. With `hold`, the longest time on."""
    rest: Duration | None = None
    """After its longest run, start again once this has passed. Without it, only when the cause recurs."""
    min_on: Duration | None = None
    min_off: Duration | None = None
    interlock: tuple[Name, ...] = ()
    """Actuators that must never be on together with this one."""
    timeout: Duration = Duration("5s")
    """How long a command has to arrive and be confirmed."""
    armed: bool = False
    """Without this, commands are only logged."""

    def __post_init__(self) -> None:
        if not SECOND // 10 <= self.timeout.ns <= MINUTE:
            raise InputError("`timeout` must be from 100ms to 1m.")
        if self.max_run and self.max_run.ns < SECOND:
            raise InputError("`max_run` must be a second or more.")
        if self.rest and not self.max_run:
            raise InputError("`rest` is the pause after `max_run`, so it needs one.")
        self.check_takes(self.safe if self.safe != "hold" else "off")
        if self.kind == "motor" and not self.travel:
            raise InputError("A motor needs `travel`: how long it takes from one end to the other.")
        if self.is_relay and self.travel:
            raise InputError('`travel` goes only with `kind = "motor"` or `"dimmer"`.')
        if not self.is_relay and (self.min_on or self.min_off):
            raise InputError("`min_on` and `min_off` are for relays. A controller's `every` spares a motor.")
        if self.max_run and self.least_ns(ON - self.home) > self.max_run.ns:
            raise InputError(f"`min_{word(ON - self.home)}` is longer than `max_run`.")

    @property
    def is_relay(self) -> bool:
        return self.kind == "relay"

    @property
    def home(self) -> int:
        """Return the position that has no time limit. In any other, the actuator is *away*."""
        return OFF if self.safe == "hold" else position_of(self.safe)

    @property
    def away_in_words(self) -> str:
        return word(ON - self.home) if self.is_relay else f"away from {self.home}%"

    @property
    def wiring(self) -> Hashable:
        """Return a key that is equal for two entries that reach the same device in the same way."""
        return self.name

    @property
    def reads_back(self) -> bool:
        """Return whether the device says its state. If not, we know only that it took a command."""
        return True

    def least_ns(self, position: int) -> int:
        least = self.min_on if position else self.min_off
        return least.ns if least else 0

    def travel_ns(self, start: int | None, end: int) -> int:
        """Return how long a move may take. From an unknown position, that is the whole way."""
        distance = ON if start is None else abs(end - start)
        return self.travel.ns * distance // ON if self.travel else 0

    def is_at(self, reported: int | None, position: int) -> bool:
        return reported is not None and abs(reported - position) <= self.tolerance

    def state_at(self, position: int) -> State:
        return word(position) if self.is_relay else position

    def in_words(self, position: int) -> str:
        """Return what follows "it is": "on", "off" or "at 40%"."""
        return word(position) if self.is_relay else f"at {position}%"

    def check_takes(self, state: State) -> None:
        if self.is_relay and position_of(state) not in (OFF, ON):
            raise InputError(f'"{self.name}" is a relay, so it is on or off, and never at {state}%.')


class Response(Section, frozen=True, kw_only=True):
    rule: Name | None = None
    switch: Name | Annotated[tuple[Name, ...], Meta(min_length=1)]
    """The name of an actuator."""
    to: State = "on"
    """While the alert holds: on, off, or a position in percent."""
    device: str = "*"
    """Only for the alerts of these devices."""
    model: Name | None = None
    class_: Name | None = field(default=None, name="class")
    """Of the model. By default, any that raises an alert."""
    alert: Name | None = None
    """A name that people give to alerts."""
    confidence: Annotated[float, Meta(gt=0, le=1)] | None = None
    """Also act when Vedette suggests that name, and is at least this sure, from 0 to 1."""
    kind: Literal["spike", "shift", "drift", "rhythm", "stuck", "relation", "silent", "learned"] | None = None
    """Act on a learned alert alone. `learned` is any but those about the sensor itself."""
    seen: Name | None = None
    """What a closer look has confirmed: a scene and its state, like "door open", or a sensor's rule."""
    max_age: Duration | None = None
    """Readings older than this are stale. By default as in the rule, or else after an hour."""

    def __post_init__(self) -> None:
        if sum(cause is not None for cause in (self.rule, self.model, self.alert, self.kind, self.seen)) != 1:
            raise InputError("A response needs exactly one of `rule`, `model`, `alert`, `kind` and `seen`.")
        if self.class_ and not self.model:
            raise InputError("`class` needs the `model` that has it.")
        if self.confidence and not self.alert:
            raise InputError("`confidence` goes only with `alert`.")

    @property
    def actuators(self) -> tuple[str, ...]:
        return (self.switch,) if isinstance(self.switch, str) else self.switch

    @property
    def cause(self) -> str:
        return self.class_ or self.rule or self.model or self.alert or self.seen or f"{self.kind} alert"


def check_actuators(actuators: Sequence[Actuator]) -> None:
    check_distinct((one.name for one in actuators), 'There are {count} actuators called "{name}".')
    by_name, by_wiring = {one.name: one for one in actuators}, {one.wiring: one for one in actuators}
    for one in actuators:
        if (twin := by_wiring[one.wiring]) is not one:
            raise InputError(f'The actuators "{one.name}" and "{twin.name}" would fight over one device.')
        for name in one.interlock:
            check_known(f'The interlock of "{one.name}"', "actuator", name, by_name.keys() - {one.name})
            if one.home or by_name[name].home:
                raise InputError(
                    f'"{one.name}" and "{name}" are interlocked, so neither can have `safe = "on"` '
                    "or a safe position above 0: "
                    "it could not be started while the other doesn't answer."
                )
            for motor in (one, by_name[name]):
                if motor.travel and not motor.reads_back:
                    raise InputError(f'"{motor.name}" is interlocked, so its position must be read back.')
