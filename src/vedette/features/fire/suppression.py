"""The answer to a fire: which suppression devices start, and what a node's silence says. Pure logic.

It follows the rescue flow of Sathik, Mohamed and Balasubramanian (2010), and adds the fallback to the next
device.
"""

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Annotated, NamedTuple

from msgspec import Meta

from vedette.core.alert import Alert
from vedette.core.errors import InputError
from vedette.core.findings import Finding
from vedette.core.names import check_known
from vedette.core.settings import Duration, Section
from vedette.core.times import MINUTE
from vedette.features.actuators.switching.settings import Actuator, Name
from vedette.features.actuators.switching.state import ActuatorStatus
from vedette.features.fire.settings import Whereabouts
from vedette.features.fire.watcher import FIRE, on_the_plan

SILENCE_WATCHER = "fire by silence"
# A fire may reach a node before any other notices. Otherwise the two must be close to be more than chance.
_BEFORE_A_SIGN, _AFTER_A_SIGN = 5 * MINUTE, 15 * MINUTE

Share = Annotated[float, Meta(ge=0, le=1)]
Spot = tuple[float, float]


class Suppressor(Section, frozen=True):
    switch: Name
    """The name of an actuator."""
    position: tuple[Share, Share]
    """On the place's plan: across and down, each from 0 to 1."""


class Suppression(Section, frozen=True, kw_only=True):
    place: Name
    devices: Annotated[tuple[Suppressor, ...], Meta(min_length=1)]
    count: Annotated[int, Meta(ge=1)] = 2
    """How many working devices start for a fire."""
    reach: Annotated[float, Meta(gt=0)] = 0.5
    """As a share of the plan. One that is further from the fire never starts."""
    max_age: Duration = Duration("1h")
    """They stop when the node at the fire has said nothing for this long."""

    def choose(self, spot: Spot | None, statuses: Mapping[str, ActuatorStatus]) -> tuple[list[str], int]:
        """Return the devices to ask, nearest first (as listed, with no spot), and how many work.

        One that fails is still asked, and one that runs is not stopped because a nearer one has come back.
        """
        distances = {one.switch: math.dist(spot, one.position) if spot else 0 for one in self.devices}
        near = [name for name, far in distances.items() if far <= self.reach and name in statuses]
        is_dry_run = all(statuses[name].phase == "unarmed" for name in near)
        chosen, working = [], 0
        for name in sorted(near, key=distances.__getitem__):
            status = statuses[name]
            if working < self.count or (status.believed and not status.override):
                chosen.append(name)
                working += is_dry_run or (
                    status.usable and (not status.override or status.override.position > 0)
                )
        return chosen, working


def check_suppression(
    entries: Sequence[Suppression], actuators: Sequence[Actuator], places: Iterable[str], is_watched: bool
) -> None:
    by_name, known = {actuator.name: actuator for actuator in actuators}, set(places)
    for entry in entries:
        who = f'The suppression in "{entry.place}"'
        if not is_watched:
            raise InputError(f"{who} needs a [[fire]] entry, for the nodes that find a fire.")
        check_known("A suppression entry", "place", entry.place, known)
        for device in entry.devices:
            check_known(who, "actuator", device.switch, by_name)
            if by_name[device.switch].home:
                raise InputError(f'{who} has "{device.switch}", which `safe = "on"` would run with no fire.')


class Silent(NamedTuple):
    """A node from which nothing comes."""

    alert: Alert
    where: Whereabouts
    heard_ns: int


def by_silence(node: Silent, sign: Alert, at: Whereabouts, heard_ns: int, now_ns: int) -> Finding | None:
    """Return the fire that a node's silence shows, given a neighbour's sign or fire and when last heard."""
    is_fire, since_ns = sign.kind == FIRE.name, node.heard_ns - sign.finding.time_ns
    if since_ns < -_BEFORE_A_SIGN:
        return None
    # The neighbour must have outlived it. Nodes that go quiet together have lost their network.
    if not is_fire and (since_ns > _AFTER_A_SIGN or heard_ns <= node.alert.finding.time_ns):
        return None
    name, other = (one.source.device_title or one.source.device for one in (node.alert, sign))
    beside = "the fire, which may have spread" if is_fire else f"{other}, which shows a sign of fire"
    summary, evidence = (
        f"Fire{f' in {at.place}' if at.place else ''}: {name} fell silent beside {beside}.",
        {},
    )
    if spots := [spot for spot in (node.where.position, None if is_fire else at.position) if spot]:
        x, y = (round(sum(axis) / len(spots), 3) for axis in zip(*spots, strict=True))
        summary, evidence = f"{summary} {on_the_plan(x, y)}", {"x": x, "y": y}
    series, title = node.alert.finding.series, FIRE.name.capitalize()
    return Finding(
        SILENCE_WATCHER, series, FIRE.name, "began", now_ns, -1, summary, evidence, "critical", title
    )
