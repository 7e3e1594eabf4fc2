"""The server's side of its robots: where each is, the orders that wait for it, and its alerts."""

import secrets
import threading
from collections.abc import Callable
from concurrent.futures import Future, InvalidStateError
from contextlib import suppress
from dataclasses import dataclass, field
from typing import NamedTuple

import msgspec

from vedette.alerts.service import Alerts
from vedette.core.errors import BusyError, InputError, LimitError, NotFoundError, StoreError
from vedette.core.findings import Finding
from vedette.core.incident import Act
from vedette.core.series import Series
from vedette.core.settings import from_text
from vedette.core.times import MINUTE, SECOND
from vedette.features.robots.patrol.layout import Layout
from vedette.features.robots.patrol.messages import (
    DRIVEN,
    HOLD_S,
    Action,
    Camera,
    Dispatch,
    Order,
    RobotReport,
    RobotStatus,
    Trouble,
)
from vedette.store.notes import load_json_note, load_note, save_note
from vedette.store.store import Store

WATCHER = "robot"
_STOPS = "robots to stop"
"""The note of the emergency stops that their robots have yet to fetch."""
_ROSTER = "robots"
"""The note of what was last known of each robot."""
ROSTER_EVERY = MINUTE
MAX_ROBOTS = 100
IN_TOUCH = 8 * SECOND
_VALID_S: dict[Action, float] = {"drive": HOLD_S, "aim": 2, "stop": 365 * 86_400}
USUALLY_VALID_S = 10
_DONE: dict[Action, str] = {
    "look": "sent a robot to look",
    "patrol": "sent a robot on patrol",
    "home": "sent a robot home",
    "drive": "drove a robot",
    "aim": "aimed a robot's camera",
    "follow": "set a robot's following",
    "stop": "stopped a robot",
    "resume": "released a robot",
}


class Lookout(NamedTuple):
    """A checkpoint to which a robot can be sent. Its photos have the robot as device, and it as view."""

    robot: str
    checkpoint: str
    place: str
    delay_s: float
    unavailable: str | None
    """Why the robot would not go now, to follow its name. None if it would."""
    looked_ns: int | None
    photo: bool


class _Waiting(NamedTuple):
    id: str
    order: Order
    until_ns: int
    who: str

    @classmethod
    def of(cls, order: Order, now_ns: int, who: str) -> "_Waiting":
        valid_ns = round(_VALID_S.get(order.action, USUALLY_VALID_S) * SECOND)
        return cls(secrets.token_hex(8), order, now_ns + valid_ns, who)


class _Known(msgspec.Struct):
    layout: Layout
    status: RobotStatus
    looked: dict[str, float]
    cameras: list[Camera]
    heard_ns: int


@dataclass
class Robot:
    name: str
    layout: Layout
    status: RobotStatus = field(default_factory=RobotStatus)
    looked: dict[str, float] = field(default_factory=dict)
    cameras: list[Camera] = field(default_factory=list)
    remark: str = ""
    heard_ns: int = 0
    is_introduced: bool = False
    """Whether it has sent its layout since the server started."""
    waiting: list[_Waiting] = field(default_factory=list)
    alerted: tuple[dict[Trouble, str], int | None] | None = None
    """The troubles that have their alerts, and the series of those."""
    next_order: Future[None] = field(default_factory=Future)
    """It is done once an order has been given since the robot's last report."""

    def is_in_touch(self, now_ns: int) -> bool:
        return self.is_introduced and now_ns - self.heard_ns < IN_TOUCH

    @property
    def is_told_to_stop(self) -> bool:
        return any(one.order.action == "stop" for one in self.waiting)

    def unavailable(self, now_ns: int) -> str | None:
        if self.is_told_to_stop:
            return "has been told to stop"
        return self.status.unavailable if self.is_in_touch(now_ns) else "is out of touch"

    def refusal(self, now_ns: int) -> str | None:
        """Return why not even an operator can send the robot anywhere, or None."""
        return None if (why := self.unavailable(now_ns)) == DRIVEN else why


class Fleet:
    """Usable from any thread. Robots and their stops outlast a restart, and other orders don't."""

    def __init__(self, store: Store, alerts: Alerts, clock: Callable[[], int]) -> None:
        self._store, self._alerts, self._clock = store, alerts, clock
        self._lock = threading.Lock()
        self._audited_ns: dict[tuple[str, str, Action], int] = {}
        self._saving = threading.Lock()
        self._saved_stops = load_json_note(store.database, _STOPS, set[str])
        self._roster_ns = 0
        self.robots: dict[str, Robot] = {}
        roster = load_note(store.database, _ROSTER) or b"{}"
        for name, known in msgspec.json.decode(roster, type=dict[str, _Known], dec_hook=from_text).items():
            self._enrol(Robot(name, **msgspec.structs.asdict(known)))

    def find(self, name: str) -> Robot:
        if name not in self.robots:
            raise NotFoundError(f'No robot called "{name}" has reported.')
        return self.robots[name]

    def lookouts(self, name: str | None = None) -> list[Lookout]:
        """Return the checkpoints of the named robot, or of all robots."""
        lookouts = []
        for robot in list(self.robots.values()) if name is None else [self.find(name)]:
            layout, position = robot.layout, robot.status.position
            start = layout.point(layout.home) if position is None else complex(*position)
            for one in layout.checkpoint:
                looked_ns = round(robot.looked[one.name] * SECOND) if one.name in robot.looked else None
                delay_s, unavailable = (
                    round(layout.expected_s(start, one), 1),
                    robot.unavailable(self._clock()),
                )
                lookouts.append(
                    Lookout(robot.name, one.name, one.place, delay_s, unavailable, looked_ns, one.photo)
                )
        return lookouts

    def send(self, name: str, checkpoint: str, who: str) -> None:
        """Have a robot look at a checkpoint next. Raises InputError if it is unavailable."""
        if why := self.find(name).unavailable(self._clock()):
            raise InputError(f"{name} {why}.")
        self.order(name, Order("look", checkpoint), who)

    def order(self, name: str, order: Order, who: str) -> None:
        """Queue an order for a robot. Only a stop waits for a robot that is out of touch."""
        robot, now_ns, action = self.find(name), self._clock(), order.action
        self._check(robot, order, now_ns)
        with self._lock:
            others = [
                one for one in robot.waiting if (one.order.action, one.order.name) != (action, order.name)
            ]
            new = _Waiting.of(order, now_ns, who)
            robot.waiting = [new] if action == "stop" else [*others, new]
        with suppress(InvalidStateError):
            robot.next_order.set_result(None)
        if action == "stop":
            self._save_stop(robot)
        if action in ("drive", "aim"):  # These come many times a second.
            if abs(now_ns - self._audited_ns.get((name, who, action), 0)) < MINUTE:
                return
            self._audited_ns[name, who, action] = now_ns
        what = ("on" if order.on else "off") if action == "follow" else order.name
        self._store.activity.add(Act(now_ns, who, _DONE[action], f"{name}: {what}" if what else name))

    def hear(self, report: RobotReport) -> Robot | None:
        """Take a report and return its robot, or None until it sends a layout. This may wait for disk."""
        now_ns = self._clock()
        with self._lock:
            robot = self.robots.get(report.name)
            if robot is None and report.layout:
                if len(self.robots) >= MAX_ROBOTS:
                    raise LimitError(f"A server takes {MAX_ROBOTS} robots.")
                robot = self._enrol(Robot(report.name, report.layout))
            if robot is None or not (robot.is_introduced or report.layout):
                return None
            robot.is_introduced = True
            robot.layout, robot.status = report.layout or robot.layout, report.status
            robot.looked, robot.cameras, robot.heard_ns = report.looked, report.cameras, now_ns
            robot.remark, robot.next_order = report.remark, Future()
            untaken = [one for one in robot.waiting if one.id not in report.taken]
            robot.waiting = [one for one in untaken if one.until_ns > now_ns]
        with suppress(StoreError, BusyError):  # Even with a full disk, the robot must get its orders.
            if robot.name in self._saved_stops:
                self._save_stop(robot)
            for one in untaken:
                if one.until_ns <= now_ns and one.order.action not in _VALID_S:
                    detail = f"{robot.name}: {one.order.action} {one.order.name}".strip()
                    self._store.activity.add(Act(now_ns, one.who, "had an order to a robot expire", detail))
            # A merge or a deletion withdraws the alerts, and leaves another series or none.
            if robot.alerted != (report.status.troubles, self._store.series.find(_patrol(robot.name))):
                self._alert(robot.name, report.status.troubles, now_ns)
                robot.alerted = report.status.troubles, self._store.series.find(_patrol(robot.name))
                self._roster_ns = 0
            if report.layout or abs(now_ns - self._roster_ns) >= ROSTER_EVERY:
                self._save_roster()
        return robot

    def forget(self, device: str) -> None:
        """Drop the robots that report as a device. A stop still waits for one that introduces itself anew."""
        with self._lock:
            gone = [self.robots.pop(name, None) for name in self._store.series.names(device)]
        if any(gone):
            self._save_roster()

    def dispatches(self, robot: Robot, asked_ns: int) -> list[Dispatch]:
        return [Dispatch(one.id, one.order, (one.until_ns - asked_ns) / SECOND) for one in robot.waiting]

    def _enrol(self, robot: Robot) -> Robot:
        if robot.name in self._saved_stops:
            robot.waiting = [_Waiting.of(Order("stop"), self._clock(), "")]
        self.robots[robot.name] = robot
        return robot

    def _save_roster(self) -> None:
        with self._saving:
            roster = {
                one.name: _Known(one.layout, one.status, one.looked, one.cameras, one.heard_ns)
                for one in list(self.robots.values())
            }
            save_note(self._store.database, _ROSTER, msgspec.json.encode(roster, enc_hook=str))
            self._roster_ns = self._clock()

    def _save_stop(self, robot: Robot) -> None:
        with self._saving:
            own = {robot.name}
            stops = self._saved_stops | own if robot.is_told_to_stop else self._saved_stops - own
            if stops != self._saved_stops:
                save_note(self._store.database, _STOPS, msgspec.json.encode(stops))
                self._saved_stops = stops

    def _check(self, robot: Robot, order: Order, now_ns: int) -> None:
        troubles, refusal = robot.status.troubles, None
        if order.action == "look":
            robot.layout.find(order.name)
        elif order.action == "patrol":
            robot.layout.stops(order.name)
        elif order.name:
            raise InputError(f'The action "{order.action}" takes no `name`.')
        if order.action in ("look", "patrol") or not robot.is_in_touch(now_ns):
            refusal = robot.refusal(now_ns)
        elif order.action in ("drive", "home"):
            refusal = troubles.get("emergency stop") or (
                troubles.get("stranded") if order.action == "home" else None
            )
        if refusal and order.action != "stop":
            raise InputError(f"{robot.name} {refusal}.")

    def _alert(self, name: str, troubles: dict[Trouble, str], now_ns: int) -> None:
        series, patrol = self._store.series, _patrol(name)
        holding = [
            Finding(WATCHER, series.add(patrol), kind, "began", now_ns, summary=f"{name} {text}.")
            for kind, text in troubles.items()
        ]
        self._alerts.reconcile(WATCHER, holding, lambda id_, _: id_ == series.find(patrol), now_ns)


def _patrol(robot: str) -> Series:
    return Series(robot, "patrol")
