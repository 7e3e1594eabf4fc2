"""Picks, from all that is asked of one actuator, the position to aim for."""

from collections.abc import Sequence
from typing import NamedTuple

from msgspec import structs

from vedette.core.times import LATEST
from vedette.features.actuators.switching import tracking
from vedette.features.actuators.switching.positions import position_of
from vedette.features.actuators.switching.settings import Actuator
from vedette.features.actuators.switching.state import STALE, Demand, Pace, Unit


class Aim(NamedTuple):
    position: int | None
    """The position to reach, or None to leave the actuator as it is."""
    reason: str
    priority: int = -1
    urgent: bool = False
    """It is the safe state, so minimum times don't count."""
    incident: str | None = None
    who: str = ""
    hindrance: str = ""
    pace: Pace | None = None


def forced(position: int | None, reason: str) -> Aim:
    return Aim(position, reason, urgent=True, hindrance=f"{reason}.")


def safe(actuator: Actuator, reason: str) -> Aim:
    return Aim(None if actuator.safe == "hold" else actuator.home, reason, urgent=True)


def asked_for(actuator: Actuator, unit: Unit, demands: Sequence[Demand]) -> Aim:
    if by_hand := unit.override:
        return Aim(by_hand.position, "By hand", LATEST, by_hand.position == actuator.home, who=by_hand.who)
    if not demands:
        return safe(actuator, "Nothing asks for it")._replace(urgent=False)

    def rank(demand: Demand) -> tuple[int, int]:
        if demand.state == "safe":
            return demand.priority, 1
        return demand.priority, -abs(position_of(demand.state) - actuator.home)

    old = [one for one in demands if _is_old_news(one, actuator, unit)]
    best = max((_as_doubt(one) if one in old else one for one in demands), key=rank)
    if best.state == "safe":
        return safe(actuator, best.reason)
    position, limit = position_of(best.state), max(old, key=rank, default=None)
    if limit and limit.state != "safe" and limit.priority > best.priority:
        # Old news starts nothing, but it still limits: the heat must not open a vent that a storm has shut.
        low, high = sorted((actuator.home, position_of(limit.state)))
        position = min(max(position, low), high)
    return Aim(position, best.reason, best.priority, incident=best.incident, pace=best.pace)


def _is_old_news(demand: Demand, actuator: Actuator, unit: Unit) -> bool:
    """Return whether the demand would move the actuator away, though it rests on no fresh reading."""
    kept = actuator.home, None if unit.away_ns is None else tracking.heading(unit, actuator)
    return not (demand.fresh or demand.state == "safe" or position_of(demand.state) in kept)


def _as_doubt(demand: Demand) -> Demand:
    return structs.replace(demand, state="safe", reason="No fresh data", priority=min(demand.priority, STALE))
