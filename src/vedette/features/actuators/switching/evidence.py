"""Decides whether what is believed of an actuator still rests on evidence, and when a doubt is an alert."""

from collections.abc import Iterator
from dataclasses import dataclass

from vedette.alerts.kinds import UNCONFIRMED, UNKNOWN
from vedette.core.times import EARLIEST, SECOND
from vedette.features.actuators.switching.positions import phrase
from vedette.features.actuators.switching.settings import Actuator
from vedette.features.actuators.switching.state import Command, LogEntry, Unit

# This outlasts a relay's restart and several lost questions, and leaves time to tell within two minutes.
FRESH_FOR = 90 * SECOND
FAILURES_ARE_TROUBLE = 3
NO_ANSWER = "It does not answer."


@dataclass
class Evidence:
    """What has been heard of an actuator. It is never stored, so each is heard anew after a start."""

    since_ns: int
    """When the actuator was last heard, or else when listening began."""
    is_heard: bool = False
    reported: int | None = None
    cause: str = ""
    """Why the newest attempt to hear it failed, if one has failed since it was heard."""
    is_refuted: bool = False
    """Whether it has said since then that it is offline or faulty."""

    def miss(self, cause: str, refutes: bool = False) -> None:
        if refutes or not self.is_refuted:
            self.cause, self.is_refuted = cause, refutes

    def is_stale(self, now_ns: int) -> bool:
        return now_ns - self.since_ns >= FRESH_FOR

    def is_lost(self, unit: Unit) -> bool:
        """Return whether something is wrong with it, as opposed to its not having been asked yet."""
        return self.is_refuted or UNKNOWN in unit.alerts

    def doubt(self, unit: Unit, actuator: Actuator, now_ns: int) -> str:
        """Return why its state is unknown, or nothing if it is known."""
        if not self.is_heard:
            return self.cause or "It has not been heard yet."
        if self.is_refuted or self.is_stale(now_ns):
            return self.cause or NO_ANSWER
        if not actuator.reads_back and unit.since_ns == EARLIEST:
            return "It is not read back, and has taken no command yet."
        return ""

    def has_reported_since(self, command: Command) -> bool:
        return not self.is_refuted and self.reported is not None and self.since_ns >= command.issued_ns

    def why_overdue(self, command: Command, actuator: Actuator) -> str:
        if self.is_refuted:
            return self.cause
        if not actuator.is_relay and self.has_reported_since(command):
            return f"It is at {self.reported}%, and should have arrived by now."
        return "It did not answer in time."

    def review(self, unit: Unit, actuator: Actuator, now_ns: int) -> Iterator[LogEntry]:
        """Bring `unit.alerts` up to date. Only hearing the actuator ends one, and one outage raises one."""
        name = actuator.name
        if self.is_heard and not self.cause:
            if unit.alerts.pop(UNKNOWN, None):
                yield LogEntry("regained contact", f"{name} answers again.", unit.incident)
            if unit.failures < FAILURES_ARE_TROUBLE:
                unit.alerts.pop(UNCONFIRMED, None)
        if unit.command and unit.failures >= FAILURES_ARE_TROUBLE:
            wanted = phrase(actuator.state_at(unit.command.position), "switching", "moving")
            unit.alerts[UNCONFIRMED] = f"{name} has not confirmed {wanted}. {unit.trouble}"
        # Time alone raises nothing: after the computer has slept, the actuator is asked first.
        if actuator.armed and self.cause and self.is_stale(now_ns) and not unit.alerts:
            what = f"whether {name} is on or off" if actuator.is_relay else f"what position {name} is in"
            unit.alerts[UNKNOWN] = f"It is unknown {what}. {self.cause}"
            yield LogEntry("lost contact", f"{name}: {self.cause}", unit.incident)
