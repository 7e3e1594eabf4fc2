"""Follows one actuator's commands to their end, and so knows what state it may be in."""

from collections.abc import Iterator

from msgspec import structs

from vedette.core.times import MINUTE, SECOND
from vedette.features.actuators.switching.evidence import FAILURES_ARE_TROUBLE
from vedette.features.actuators.switching.positions import ON
from vedette.features.actuators.switching.settings import Actuator
from vedette.features.actuators.switching.state import Command, LogEntry, Pace, Unit

RETRIES = [SECOND // 2, SECOND, 2 * SECOND, 5 * SECOND, 10 * SECOND]
RESTS = [MINUTE, 2 * MINUTE, 5 * MINUTE, 10 * MINUTE]
"""Between the attempts of a motor that is jammed. Those of vents and shutters are built for short runs."""


def needs_command(unit: Unit, actuator: Actuator, position: int) -> bool:
    is_unproven = position == actuator.home and unit.away_ns is not None
    return unit.position != position or unit.doubts > 0 or is_unproven


def may_send(unit: Unit, actuator: Actuator, position: int, now_ns: int) -> bool:
    """Return whether a command may go: one at a time, but the way back never waits for the way out.

    A motor may also be sent elsewhere, on its way or at a rest, once its last command can't arrive any more.
    """
    if (command := unit.command) is None or (position == actuator.home and command.position != position):
        return True
    if actuator.travel and command.position != position and now_ns >= command.expires_ns:
        return True
    return unit.retry_ns is not None and now_ns >= unit.retry_ns


def heading(unit: Unit, actuator: Actuator) -> int | None:
    """Return where an actuator that is away is, or is going."""
    if actuator.is_relay:
        return ON - actuator.home
    return unit.command.position if unit.command else unit.position


def next_step(unit: Unit, actuator: Actuator, goal: int, pace: Pace, now_ns: int) -> int:
    """Return how far the pace lets it go towards the goal by now.

    Each step is seen to its end, and so is the pause after one that failed. Otherwise a goal that keeps
    changing would hide a motor that is jammed, or give it no rest.
    """
    if unit.command and (unit.retry_ns is None or now_ns < unit.retry_ns):
        return unit.command.position
    start = actuator.home if unit.position is None else unit.position
    if not unit.command and now_ns < unit.since_ns + pace.every_ns:
        return start
    return min(max(goal, start - pace.step), start + pace.step)


def issue(unit: Unit, actuator: Actuator, id_: str, position: int, now_ns: int) -> Command:
    start = unit.position
    if unit.command and unit.command.position != position and unit.doubts:
        unit.clear_ns, start = max(unit.clear_ns, unit.command.expires_ns), None
    expires_ns, timer_ns = now_ns + actuator.timeout.ns, None
    if position != actuator.home:
        unit.away_ns = now_ns if unit.away_ns is None else unit.away_ns
        if (timer_ns := left_ns(unit, actuator, now_ns)) is not None:
            expires_ns = min(expires_ns, now_ns + timer_ns)
    travel_ns = actuator.travel_ns(start, position)
    unit.command = Command(id_, actuator.name, position, now_ns, expires_ns, timer_ns, travel_ns)
    unit.retry_ns = None
    unit.doubts += 1
    return unit.command


def hear(unit: Unit, actuator: Actuator, reported: int, now_ns: int) -> Iterator[LogEntry]:
    """Record the position that the device says it is in, and yield the entries for the log.

    A report within the tolerance of an expected position counts as that, so all else compares exactly.
    """
    command, was = unit.command if unit.doubts else None, unit.position
    expected = (one for one in (command.position if command else None, was, actuator.home) if one is not None)
    position = next((one for one in expected if actuator.is_at(reported, one)), reported)
    if command and command.travel_ns and unit.under_way and was is not None and position != command.position:
        return  # It is on its way. Each place that it passes would cost a write to the disk.
    unit.position = position
    name, where = actuator.name, actuator.in_words(reported)
    if not command:
        if actuator.armed and was not in (position, None):
            unit.since_ns = now_ns
            action = "found switched" if actuator.is_relay else "found moved"
            yield LogEntry(action, f"{name} is {where}, and not by Vedette.", unit.incident)
    elif command.position == position and command.issued_ns < unit.clear_ns:
        unit.retry_ns = unit.clear_ns  # The earlier command may yet overtake this one.
    elif command.position == position:
        unit.since_ns = now_ns
        forget_command(unit)
        said = f"confirms that it is {where}" if actuator.reads_back else "took the command"
        yield LogEntry(
            f"switched {where}" if actuator.is_relay else "moved", f"{name} {said}.", unit.incident
        )
        if position == actuator.home:
            unit.away_ns = unit.incident = None


def fail(unit: Unit, actuator: Actuator, cause: str, sent: bool, now_ns: int) -> Iterator[LogEntry]:
    """Record that the command under way has failed. Unless it was `sent`, it surely had no effect."""
    assert unit.command
    unit.command = structs.replace(unit.command, expires_ns=min(unit.command.expires_ns, now_ns))
    unit.retry_ns = now_ns + RETRIES[min(unit.failures, len(RETRIES) - 1)]
    unit.failures += 1
    unit.doubts -= not sent
    if not unit.doubts and unit.away_ns == unit.command.issued_ns and unit.position == actuator.home:
        unit.away_ns = None
    if cause != unit.trouble:
        unit.trouble = cause
        yield LogEntry("got no confirmation", f"{actuator.name}: {cause}", unit.incident)


def rest_if_jammed(unit: Unit, now_ns: int) -> None:
    """Put off the next attempt of a motor that answers, and has once more failed to arrive."""
    unit.stalls += 1
    if (rests := unit.stalls - FAILURES_ARE_TROUBLE) >= 0:
        unit.retry_ns = now_ns + RESTS[min(rests, len(RESTS) - 1)]


def end_rest(unit: Unit, actuator: Actuator) -> None:
    """Have a motor that has failed try again now, since a person may have freed it."""
    if actuator.travel and unit.command and unit.failures and not unit.under_way:
        unit.retry_ns = unit.command.issued_ns


def forget_command(unit: Unit) -> None:
    unit.command = unit.retry_ns = None
    unit.doubts, unit.failures, unit.stalls, unit.trouble = 0, 0, 0, ""


def left_ns(unit: Unit, actuator: Actuator, now_ns: int) -> int | None:
    """Return what is left of `max_run`, or None unless the actuator has one and is away."""
    if actuator.max_run is None or unit.away_ns is None:
        return None
    return max(0, unit.away_ns + actuator.max_run.ns - now_ns)


def rests_until_ns(unit: Unit, actuator: Actuator, position: int) -> int | None:
    """Return when the other end's minimum time is over, if the actuator is or may just have gone there."""
    present, since_ns = unit.position, unit.since_ns
    if unit.command and unit.doubts:
        present, since_ns = unit.command.position, unit.command.expires_ns
    least_ns = actuator.least_ns(ON - position)
    return since_ns + least_ns if least_ns and present == ON - position else None
