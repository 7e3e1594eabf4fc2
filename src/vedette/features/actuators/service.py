"""The switchboard on a data folder: a command is stored and logged before it is sent."""

import logging
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, Protocol

import msgspec
from msgspec import structs

from vedette.alerts.service import Alerts
from vedette.alerts.troubles import Troubles
from vedette.core.errors import BusyError, StoreError, VedetteError
from vedette.core.incident import Act
from vedette.core.settings import decode_settings
from vedette.core.timebase import Timebase
from vedette.core.times import MINUTE
from vedette.core.worker import Worker
from vedette.features.actuators.note import NOTE, load_saved
from vedette.features.actuators.switching.board import Switchboard
from vedette.features.actuators.switching.positions import phrase, position_of
from vedette.features.actuators.switching.settings import Actuator
from vedette.features.actuators.switching.state import (
    ActuatorStatus,
    Command,
    Demand,
    StandingCommand,
)
from vedette.features.actuators.switching.stopwatch import Stopwatch
from vedette.settings.feeds import in_full
from vedette.store.activity import add_acts
from vedette.store.database import FencedError
from vedette.store.notes import put_note
from vedette.store.store import Store

log = logging.getLogger(__name__)

LOOK_EVERY_S = 0.1
LEAVE_WITHIN_S, STOP_WITHIN_S = 1.0, 7.0
STALLED_AFTER_S = 1.0
LEASE = 3 * MINUTE
START = "start"
"""The source that keeps things as they were, until the others have caught up after a start."""
ACTIONS = (
    *("switched on", "switched off", "would switch on", "would switch off"),
    *("asked to switch on", "asked to switch off", "lost contact", "regained contact"),
    *("moved", "would move", "asked to move", "found moved"),
    *("got no confirmation", "tried again", "found switched", "reached a limit"),
    *("set by hand", "undid a change", "gave up", "asked all actuators to stop", "resumed all actuators"),
    *("got confirmation", "stopped all actuators"),  # Only logs from 0.2.0 have these.
)
"""The actions in the audit log that are about actuators."""


class Transport(Protocol):
    """Reaches the devices, and reports back to `Actuators`. Called from any thread; never waits."""

    def follow(self, actuators: Sequence[Any]) -> None:
        """Listen to these actuators from now on."""

    def send(self, command: Command) -> None: ...


class Actuators:
    """Switches the actuators, from any thread. Nothing is decided until it is `connected`."""

    def __init__(self, store: Store, alerts: Alerts, timebase: Timebase) -> None:
        self._store, self._clock = store, timebase.wall
        self._saved = load_saved(store.database)
        self._stored = msgspec.json.encode(self._saved.board)
        self.now = Stopwatch(timebase.uptime, timebase.wall, self._saved.mark)
        """The clock that commands expire by."""
        self._is_handed_over = False
        self._board = Switchboard(self._saved.board)
        self._wires: Transport | None = None
        self._followed: list[Actuator] = []
        self._demands: dict[str, tuple[list[Demand], int]] = {}
        self._lock, self._deciding = threading.Lock(), threading.RLock()
        self._worker = Worker("actuators", self.step, pause_s=LOOK_EVERY_S)
        self._unsaved: list[Act] = []
        self._unsent: list[Command] = []
        self._logged = ""
        self._troubles = Troubles(store, alerts, "actuator ", "alarm")

    @property
    def statuses(self) -> dict[str, ActuatorStatus]:
        """Return each actuator's status by its name, as of the last decision."""
        return self._board.statuses

    @property
    def in_force(self) -> dict[str, Actuator]:
        return dict(self._board.in_force)

    @property
    def stopped_by(self) -> str | None:
        return self._board.memory.stopped_by

    @property
    def unconfirmed(self) -> list[str]:
        """Return the names of the actuators that are not known to be in the wanted state."""
        return [name for name, status in self.statuses.items() if status.is_unconfirmed]

    def hand_over(self) -> None:
        """Leave them as they are at the end, since another process takes over."""
        self._is_handed_over = True

    def overview(self) -> list[tuple[Actuator, ActuatorStatus]]:
        in_force = self.in_force
        return [(in_force[name], status) for name, status in self.statuses.items() if name in in_force]

    def want(self, source: str, demands: Iterable[Demand], for_ns: int = LEASE) -> None:
        """Replace all that a source asks for. Unless it asks again in time, its data counts as stale."""
        demands = list(demands)
        with self._lock:
            earlier, _ = self._demands.pop(source, ([], 0))
            if demands:
                self._demands[source] = demands, self.now() + for_ns
        if demands != earlier:
            self._worker.wake()

    def override(self, name: str, position: int | None, who: str, for_ns: int | None = None) -> None:
        actuator = self.in_force.get(name)
        with self._by_hand(is_safe=actuator is not None and position == actuator.home) as board:
            board.override(name, position, who, for_ns, self.now())

    def stop_all(self, who: str) -> None:
        with self._by_hand(is_safe=True) as board:
            board.stop_all(who)

    def resume(self, who: str) -> None:
        with self._by_hand(is_safe=False) as board:
            board.resume(who)

    def give_up(self, name: str, who: str) -> None:
        with self._by_hand(is_safe=True) as board:
            board.give_up(name, who)

    def heard(self, name: str, position: int) -> None:
        with self._lock:
            self._board.heard(name, position, self.now())
        self._worker.wake()

    def reached(self, name: str) -> None:
        with self._lock:
            self._board.reached(name, self.now())

    def missed(self, name: str, cause: str, refutes: bool = False) -> None:
        with self._lock:
            self._board.missed(name, cause, refutes, self.now())
        self._worker.wake()

    def standing(self, name: str) -> StandingCommand | None:
        """Return the command that may be repeated now, if any. In a cluster, this checks the fence."""
        if self._store.database.is_fenced:
            with self._store.database.write():
                pass
        status = self.statuses.get(name)
        if status is None or status.wanted is None or status.believed != status.wanted:
            return None
        return StandingCommand(status.wanted, status.left_ns)

    def is_under_way(self, command: Command) -> bool:
        with self._lock:
            return self._board.is_under_way(command)

    def token_of(self, name: str) -> str:
        """Return the id of the token that its device is known to use, or nothing."""
        unit = self._board.memory.units.get(name)
        return unit.token if unit else ""

    def keep_token(self, name: str, token: str) -> None:
        with self._lock:
            if unit := self._board.memory.units.get(name):
                unit.token = token
        self._worker.wake()

    def failed(self, command: Command, cause: str, sent: bool) -> None:
        with self._lock:
            self._board.failed(command, cause, sent, self.now())
        self._worker.wake()

    def connect(self, wires: Transport, shape: type[Actuator], actuators: Sequence[Actuator]) -> None:
        """Take up where the last run left off. `shape` is what the wires need of the settings."""
        self._board = Switchboard(
            self._saved.board, [decode_settings(one, shape) for one in self._saved.away]
        )
        self._board.configure(actuators)
        self.want(START, self._board.as_before())
        self._wires = wires

    def configure(self, actuators: Sequence[Actuator]) -> None:
        """Apply new settings. Wait briefly for leaving actuators to switch back: their broker may go next."""
        if self._wires is None:  # `connect` will be given them.
            return
        with self._lock:
            renamed = self._board.configure(actuators)
            for demands, _ in self._demands.values():
                demands[:] = [
                    structs.replace(one, actuator=renamed.get(one.actuator, one.actuator)) for one in demands
                ]
        self._settle(lambda status: status.leaving and status.phase != "failed", LEAVE_WITHIN_S)

    @contextmanager
    def running(self) -> Iterator[None]:
        """Run the workers. At the end, give every actuator a few attempts to reach its safe state."""
        stand_in = Worker("actuators' stand-in", self.stand_in, pause_s=STALLED_AFTER_S / 2)
        self._worker.start()
        if not self._store.database.is_fenced:
            stand_in.start()
        try:
            yield
        finally:
            self._board.closing = not self._is_handed_over
            self._worker.stop()
            if self._board.closing:
                self._settle(_is_unsettled, STOP_WITHIN_S)
                for name, status in self.statuses.items():
                    if status.lost or _is_unsettled(status):
                        log.warning("%s has not confirmed its safe state. Check it yourself.", name)
            stand_in.stop()

    def step(self) -> None:
        try:
            with self._deciding:
                try:
                    self._decide()
                finally:
                    self._raise_alerts()
        except FencedError:
            pass  # Whoever holds the fence says why.
        except VedetteError as error:  # A Worker would pause after it, and no limit may wait.
            if str(error) != self._logged:
                self._logged = str(error)
                log.error("Actuators can only be brought to their safe states. %s", error)
        else:
            self._logged = ""

    def stand_in(self) -> None:
        """Send the commands for safe states while `step` waits for a disk that doesn't answer."""
        if self._deciding.acquire(timeout=STALLED_AFTER_S):
            self._deciding.release()
            return
        with self._lock:
            self._unsent += self._board.decide(self._current_demands(), self.now())
            safe = list(filter(self._leads_home, self._unsent))
        self._send(safe)

    def told_of(self, incident: str) -> str:
        """Describe what was done about an incident, for its message."""
        lines = []
        for actuator, status in self.overview():
            if (demand := status.asked.get(incident)) and demand.state != "safe":
                lines.append(_told(actuator, status, position_of(demand.state)))
        return "\n".join(lines)

    @contextmanager
    def _by_hand(self, is_safe: bool) -> Iterator[Switchboard]:
        """Make a change by hand. Undo an unsafe one that can't be stored, lest it start something later."""
        with self._lock:
            before = self._board.by_hand
            yield self._board
            after = self._board.by_hand
        try:
            self._decide()
        except StoreError as error:
            if is_safe:
                raise BusyError("This holds, but can't be stored, so a restart would end it.") from error
            with self._lock:
                self._board.undo(before, after)
            raise BusyError("Nothing was changed, since it can't be stored. Check the disk.") from error

    def _settle(self, is_busy: Callable[[ActuatorStatus], bool], within_s: float) -> None:
        deadline_s = time.monotonic() + within_s
        self.step()
        while any(map(is_busy, self.statuses.values())) and time.monotonic() < deadline_s:
            time.sleep(0.01)
            self.step()

    def _decide(self) -> None:
        if (wires := self._wires) is None:
            return
        board = self._board
        with self._deciding:
            with self._lock:
                self._unsent += board.decide(self._current_demands(), self.now())
                commands = list(self._unsent)
                self._unsaved += [
                    Act(self._clock(), e.who, e.action, e.detail, e.incident) for e in board.log
                ]
                board.log.clear()
                memory, in_force = msgspec.json.encode(board.memory), list(board.in_force.values())
                away = [one for one in in_force if board.memory.units[one.name].away_ns is not None]
            if in_force != self._followed:
                wires.follow(in_force)
            followed, self._followed = self._followed, in_force
            try:
                if self._unsaved or memory != self._stored or (away and in_force != followed):
                    self._save(memory, away)
            except (StoreError, FencedError) as error:
                if isinstance(error, StoreError):  # A full disk must not keep a heater on.
                    self._send(list(filter(self._leads_home, commands)))
                for command in self._take(commands):
                    self.failed(command, f"The command was not sent. {error}", sent=False)
                raise
            self._send(commands)

    def _leads_home(self, command: Command) -> bool:
        """Return whether the command is for the safe state of an actuator that the wires know as it is."""
        actuator = self._board.in_force.get(command.actuator)
        return actuator is not None and actuator in self._followed and command.position == actuator.home

    def _send(self, commands: Sequence[Command]) -> None:
        assert self._wires
        for command in self._take(commands):
            self._wires.send(command)

    def _take(self, commands: Sequence[Command]) -> list[Command]:
        """Take the commands that were not sent, expired or overtaken while they were being stored."""
        with self._lock:
            due = [one for one in commands if one in self._unsent and self._board.is_under_way(one)]
            self._unsent = [one for one in self._unsent if one not in commands]
        return due

    def _current_demands(self) -> Iterator[Demand]:
        for source, (demands, until_ns) in self._demands.items():
            if self.now() < until_ns:
                yield from demands
            else:
                reason = f"Nothing new has come from {source}"
                yield from (structs.replace(one, state="safe", reason=reason) for one in demands)

    def _save(self, memory: bytes, away: Sequence[Actuator]) -> None:
        saved = {"board": msgspec.Raw(memory), "away": away, "mark": self.now.mark()}
        with self._store.database.write() as connection:
            put_note(connection, NOTE, msgspec.json.encode(saved, enc_hook=in_full))
            add_acts(connection, self._unsaved)
        self._stored, self._unsaved = memory, []

    def _raise_alerts(self) -> None:
        if self._wires is None:
            return
        with self._lock:
            troubles, units = self._board.troubles(), self._board.memory.units
            filed = {name: unit.first_name for name, unit in units.items()}
            armed = {filed[name]: name for name, actuator in self._board.in_force.items() if actuator.armed}
        self._troubles.withdraw_all_but(armed, "It was removed or disarmed, so its state is unknown.")
        self._troubles.report({(filed[name], kind): text for (name, kind), text in troubles.items()}, armed)


def _is_unsettled(status: ActuatorStatus) -> bool:
    return status.phase != "unarmed" and status.wanted not in (status.believed, None)


def _told(actuator: Actuator, status: ActuatorStatus, position: int) -> str:
    name, state = status.name, actuator.state_at(position)
    if status.phase == "unarmed":
        return f"Would {phrase(state)}: {name} (not armed)"
    if status.phase == "held" or status.wanted != position:
        return f"Not {phrase(state, 'switched', 'moved')}: {name}. {status.hindrance or f'{status.reason}.'}"
    if status.phase == "failed":
        return f"Could not {phrase(state)}: {name}. {status.trouble}"
    if status.phase == "unknown":
        return f"Not known to be {actuator.in_words(position)}: {name}. {status.doubt}"
    verbs = ("Switched", "Moved") if status.phase == "confirmed" else ("Switching", "Moving")
    return f"{phrase(state, *verbs)}: {name}"
