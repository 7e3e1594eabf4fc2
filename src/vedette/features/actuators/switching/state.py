"""What is asked of actuators, and what is known of them. Times are those of a `Stopwatch`."""

from typing import Literal, NamedTuple

from msgspec import Struct

from vedette.core.times import EARLIEST
from vedette.features.actuators.switching.positions import State

IDLE, STALE, CONTROL, ALERT, EMERGENCY = 0, 10, 20, 30, 40
"""Priorities. An alert's is ALERT plus the rank of its severity. A person's override is above them all."""


class Pace(NamedTuple):
    """A rate limit: each move is at most `step` percent, and follows the last by `every_ns` or more."""

    step: int
    every_ns: int


class Demand(Struct, frozen=True):
    """The highest priority wins, and among equals what is nearest to the safe state."""

    actuator: str
    state: State | Literal["safe"]
    """A source whose data is stale asks for `safe`."""
    reason: str
    priority: int = CONTROL
    incident: str | None = None
    fresh: bool = True
    """False for old news: it keeps an actuator where it is, but moves none away from its safe state."""
    drill: bool = False
    """It is only logged."""
    pace: Pace | None = None


class Command(Struct, frozen=True):
    id: str
    actuator: str
    position: int
    issued_ns: int
    expires_ns: int
    """From then on it must not switch anything."""
    timer_ns: int | None = None
    """After this long, the device should switch back by itself if it can."""
    travel_ns: int = 0
    """How much longer than until `expires_ns` the device may take to get there."""


class Override(Struct, frozen=True):
    position: int
    who: str
    until_ns: int | None = None


class Unit(Struct):
    """What is remembered of one actuator."""

    position: int | None = None
    """The position that the device last reported, or the one that it was sent to if it is near enough."""
    since_ns: int = EARLIEST
    away_ns: int | None = None
    """Since when it may have been away. Only a confirmed command back ends that."""
    command: Command | None = None
    """The newest command, until it is confirmed."""
    doubts: int = 0
    """How many unconfirmed commands may have been carried out."""
    clear_ns: int = EARLIEST
    """Until then, an earlier command to another position may still arrive."""
    retry_ns: int | None = None
    """When to try the command again, or None while it is under way."""
    failures: int = 0
    stalls: int = 0
    """How many of the failures were of a motor that answered, and did not arrive."""
    trouble: str = ""
    spent_ns: int | None = None
    """When it reached `max_run`, as long as it may not start again."""
    override: Override | None = None
    incident: str | None = None
    """The incident that it was last switched for."""
    rivals: frozenset[str] = frozenset()
    rehearsed: int | None = None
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

    position: int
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
    position: int | None
    """The actuator's position, or None while that is not known, as during a move."""
    wanted: int | None
    phase: Phase
    """`failed` from the first attempt that fails until one succeeds. `held`: see `hindrance`."""
    reason: str
    hindrance: str = ""
    trouble: str = ""
    believed: int | None = None
    """The position that decisions go by. Unlike `position`, it needs no fresh evidence."""
    reported: int | None = None
    """Exactly what the device last said, also during a move, as long as that is fresh."""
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
        return self.phase != "unarmed" and self.wanted not in (self.position, None)
