"""What is asked of actuators, and what is known of them. Times are those of a `Stopwatch`."""

from typing import Literal, NamedTuple

from msgspec import Struct

from vedette.core.times import EARLIEST

IDLE, STALE, CONTROL, ALERT, EMERGENCY = 0, 10, 20, 30, 40
"""Priorities. An alert's is ALERT plus the rank of its severity. A person's override is above them all."""


class Demand(Struct, frozen=True):
    """The highest priority wins, and among equals the safe state."""

    actuator: str
    state: Literal["on", "off", "safe"]
    """A source whose data is stale asks for `safe`."""
    reason: str
    priority: int = CONTROL
    incident: str | None = None
    fresh: bool = True
    """False for old news: it keeps an actuator away from its safe state, but takes none there."""
    drill: bool = False
    """It is only logged."""


class Command(Struct, frozen=True):
    id: str
    actuator: str
    on: bool
    issued_ns: int
    expires_ns: int
    """From then on it must not switch anything."""
    timer_ns: int | None = None
    """After this long, the device should switch back by itself if it can."""


class Override(Struct, frozen=True):
    on: bool
    who: str
    until_ns: int | None = None


class Unit(Struct):
    """What is remembered of one actuator."""

    on: bool | None = None
    """The state that the device last reported."""
    since_ns: int = EARLIEST
    away_ns: int | None = None
    """Since when it may have been away. Only a confirmed command back ends that."""
    command: Command | None = None
    """The newest command, until it is confirmed."""
    doubts: int = 0
    """How many unconfirmed commands may have been carried out."""
    clear_ns: int = EARLIEST
    """Until then, an earlier command to the other state may still arrive."""
    retry_ns: int | None = None
    """When to try the command again, or None while it is under way."""
    failures: int = 0
    trouble: str = ""
    spent_ns: int | None = None
    """When it reached `max_run`, as long as it may not start again."""
    override: Override | None = None
    incident: str | None = None
    """The incident that it was last switched for."""
    rivals: frozenset[str] = frozenset()
    rehearsed: bool | None = None
    """What the log last said that it would be switched to."""
    alerts: dict[str, str] = {}
    """The summaries, by kind, of the alerts that last until it is heard again."""
    token: str = ""
    """The id of the token that its device uses on the embedded broker, once that is known."""
    wiring: str = ""
    """A digest of how it is reached, by which it is known under another name."""
    first_name: str = ""
    """The name that its alerts are filed under."""

    @property
    def under_way(self) -> bool:
        return self.command is not None and self.retry_ns is None


class BoardMemory(Struct):
    units: dict[str, Unit] = {}
    stopped_by: str | None = None
    commands: int = 0


class ByHand(NamedTuple):
    """What people have set."""

    stopped_by: str | None
    units: dict[str, tuple[Override | None, int | None]]
    """Each one's `override` and `spent_ns`."""


class StandingCommand(NamedTuple):
    """The state that is both wanted and believed, so that a command for it changes nothing."""

    on: bool
    timer_ns: int | None


class LogEntry(NamedTuple):
    """A line for the log."""

    action: str
    detail: str
    incident: str | None = None
    who: str = ""


Phase = Literal["confirmed", "switching", "failed", "held", "unknown", "unarmed"]


class ActuatorStatus(Struct, frozen=True):
    name: str
    on: bool | None
    """The actuator's state, or None while that is not known."""
    wanted: bool | None
    phase: Phase
    """`failed` from the first attempt that fails until one succeeds. `held`: see `hindrance`."""
    reason: str
    hindrance: str = ""
    trouble: str = ""
    believed: bool | None = None
    """The state that decisions go by. Unlike `on`, it needs no fresh evidence."""
    doubt: str = ""
    """Why there is no fresh evidence of its state, if there is none."""
    lost: bool = False
    """Whether it has stopped answering, or has said that it is offline or faulty."""
    override: Override | None = None
    left_ns: int | None = None
    """What is left of `max_run`."""
    spent: bool = False
    leaving: bool = False
    """Its settings are gone or changed, and it is being brought back first."""
    asked: dict[str, Demand] = {}
    """The demands on the actuator, by incident."""

    @property
    def usable(self) -> bool:
        """Return whether the actuator does, or is about to do, what is asked."""
        return self.phase in ("confirmed", "switching", "unknown") and not self.lost

    @property
    def is_unconfirmed(self) -> bool:
        """Return whether the actuator is armed, and not known to be in the wanted state."""
        return self.phase != "unarmed" and self.wanted not in (self.on, None)
