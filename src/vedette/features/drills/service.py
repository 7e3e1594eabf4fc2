"""Runs drills. They share the outbox, delivery and the actuators' log with real alerts, and nothing else:
no reading, series, alert or incident is stored, so nothing can learn from one.
"""

import secrets
import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from copy import deepcopy
from itertools import chain

import msgspec
from msgspec import structs

from vedette.alerts.events import MessageSent, MessagesQueued
from vedette.core import words
from vedette.core.alert import Alert
from vedette.core.errors import BusyError, InputError, NotFoundError, StoreError
from vedette.core.findings import Finding, rank
from vedette.core.incident import Act, Changes, Member
from vedette.core.names import check_known
from vedette.core.partitions import SiteQuestion
from vedette.core.series import Series
from vedette.core.times import DAY, SECOND
from vedette.engine.services import Services
from vedette.features.actuators.config import ActuatorsConfig
from vedette.features.actuators.service import Actuators
from vedette.features.actuators.switching.responses import on_alert, sets_off
from vedette.features.actuators.switching.state import EMERGENCY, Demand
from vedette.features.drills.config import DrillsConfig
from vedette.features.drills.drill import Drill, incident_of
from vedette.features.drills.queries import load_drill, newest_drills, put_drill
from vedette.features.drills.scenarios import Scenario, scenarios
from vedette.features.fire.config import FireConfig
from vedette.features.fire.response import FireResponse
from vedette.features.fire.watcher import FIRE
from vedette.store.activity import add_acts
from vedette.store.outbox import add_notices, withdraw_notices

PREFIX = "drill-"
"""The start of every drill's id."""

_decode = msgspec.json.Decoder(Drill).decode
ANNOUNCED_FOR = 10 * SECOND
"""A partition believes for this long that a drill is running, unless the leading one tells it again."""


class _Scene(SiteQuestion[str], frozen=True):
    """Asks for the first of a partition's devices at which a drill could happen, or "" if it has none."""

    scenario: Scenario
    device: str | None


class _WouldSwitch(SiteQuestion[list[Demand]], frozen=True):
    scenario: Scenario
    alert: Alert


class _RealAlarms(SiteQuestion[list[Member]], frozen=True):
    """Asks for a partition's real alarms, and tells it which drill is running."""

    running: Drill | None


class Drills:
    """Runs one drill at a time, and carries it on after a restart. Any thread may use it.

    The leading partition runs a site's drills. The others log what they would switch, and name real alarms.
    """

    def __init__(self, services: Services, actuators: Actuators, fire: FireResponse) -> None:
        self._services, self._store, self._alerts = services, services.store, services.alerts
        self._actuators, self._fire, self._clock = actuators, fire, services.clock
        self._lock = threading.RLock()
        self._reviewed_ns = 0
        self._partitions = partitions = self._store.partitions
        self._known = {partitions.own: _ids(self._real_alarms())}
        """By partition, the real alarms that were open when the drill began or was carried on."""
        self._announced: tuple[int, Drill | None] = 0, None
        partitions.on(_Scene, lambda asked: self._own_device(asked.scenario, asked.device))
        partitions.on(_WouldSwitch, lambda asked: self._demands(asked.scenario, asked.alert))
        partitions.on(_RealAlarms, self._hear)
        self.running = next((drill for drill in self.newest(1)[0] if drill.ended_ns is None), None)

    @property
    def announced(self) -> Drill | None:
        """Return the drill that is running, in whichever partition."""
        if self._partitions.leads:
            return self.running
        heard_ns, drill = self._announced
        return drill if abs(self._clock() - heard_ns) < ANNOUNCED_FOR else None

    def scenarios(self) -> dict[str, Scenario]:
        return scenarios(self._services.settings[DrillsConfig].drill)

    def newest(self, limit: int, offset: int = 0) -> tuple[list[Drill], int]:
        found, total = newest_drills(self._store.database, limit, offset)
        return [_decode(text) for text in found], total

    def get(self, id_: str) -> Drill:
        if (text := load_drill(self._store.database, id_)) is None:
            raise NotFoundError(f'There is no drill "{id_}".')
        return _decode(text)

    def start(self, name: str, device: str | None, for_ns: int, who: str) -> Drill:
        check_known("The drill", "scenario", name, self.scenarios())
        if not SECOND <= for_ns <= DAY:
            raise InputError("A drill lasts from a second to a day.")
        scenario, now_ns = self.scenarios()[name], self._clock()
        alert = self._pretend(scenario, self._device(scenario, device), now_ns)
        demands = list(chain.from_iterable(self._partitions.ask(_WouldSwitch(scenario, alert)).whole()))
        alarms = self._partitions.ask(_RealAlarms(self.running))
        real = list(chain.from_iterable(alarms.whole()))
        with self._lock:
            if self.running:
                raise InputError(f'The drill "{self.running.title}" is still running. End it first.')
            if critical := next((member for member in real if member.severity == "critical"), None):
                raise InputError(f"No drill can start during a real critical alert: {critical.title}.")
            self._known = {partition: _ids(members) for partition, members in alarms.replies.items()}
            incident = incident_of(alert, self._alerts.settings, now_ns)
            drill = Drill(alert.id, scenario, who, now_ns + for_ns, incident, demands)
            with self._changing(drill) as (drill, changes):
                changes.acts.append(Act(now_ns, who, "started a drill", drill.title, drill.id))
                changes.notices += drill.due(self._alerts.settings, self._alerts.pauses(), now_ns)
        return drill

    def answer(self, id_: str, who: str, channel: str = "", visit: str = "") -> Drill:
        """Record an answer to a drill. One that comes after the end is not counted."""
        with self._lock:
            if self.running and self.running.id == id_:
                with self._changing(self.running) as (drill, changes):
                    if drill.answer(who, channel, now_ns := self._clock(), visit):
                        taken = f"after {words.duration(now_ns - drill.started_ns)}"
                        changes.acts.append(Act(now_ns, who, "answered a drill", taken, id_))
        return self.get(id_)

    def note_arrival(self, sent: MessageSent) -> None:
        """A message that was under way when its drill ended counts, but not the one about the end."""
        notice = sent.notice
        if not (notice.drill and notice.about and notice.incident):
            return
        with self._lock, suppress(StoreError, BusyError):
            running = self.running if self.running and self.running.id == notice.incident else None
            drill = running or self.get(notice.incident)
            drill.note_arrival(sent.channel.label, sent.has_link)
            with self._store.database.write() as connection:
                put_drill(connection, drill.id, msgspec.json.encode(drill))

    def end(self, id_: str, why: str, who: str = "", is_interrupted: bool = False) -> Drill:
        with self._lock:
            if self.running and self.running.id == id_:
                with self._changing(self.running) as (drill, changes):
                    changes.notices += drill.end(why, self._alerts.settings, self._clock(), is_interrupted)
                    changes.acts.append(Act(self._clock(), who, "ended a drill", why, id_))
        return self.get(id_)

    def review(self) -> None:
        """Let time pass. A real alarm ends the drill, so that nobody takes the one for the other."""
        with self._lock:
            if (drill := self.running) is None:
                return
            now_ns = self._clock()
            if self._gives_way(drill, self._partitions.own, self._real_alarms()):
                return
            if now_ns >= drill.ends_ns:
                self.end(drill.id, "Its time is up.")
            elif abs(now_ns - self._reviewed_ns) >= SECOND:
                self._reviewed_ns = now_ns
                with self._changing(drill) as (drill, changes):
                    changes.notices += drill.due(self._alerts.settings, self._alerts.pauses(), now_ns)

    def consult(self) -> None:
        """Tell the partitions of the drill or its end, and hear of their real alarms. This may wait."""
        if (drill := self.running) is None and self._announced[1] is None:
            return
        with suppress(BusyError):
            for partition, alarms in self._partitions.ask(_RealAlarms(drill)).replies.items():
                if drill:
                    self._gives_way(drill, partition, alarms)

    def _hear(self, asked: _RealAlarms) -> list[Member]:
        self._announced = self._clock(), asked.running
        if not self._partitions.leads:
            self._rehearse(asked.running)
        return self._real_alarms()

    def _gives_way(self, drill: Drill, partition: int | None, alarms: list[Member]) -> bool:
        """End the drill if one of a partition's real alarms is new, and say whether one is."""
        with self._lock:
            known = self._known.setdefault(
                partition, _ids(one for one in alarms if one.time_ns < drill.started_ns)
            )
            if real := next((one for one in alarms if one.alert not in known), None):
                why = f"A real alert has stopped it. This one is NOT a drill: {real.title}."
                self.end(drill.id, why, is_interrupted=True)
        return real is not None

    def _rehearse(self, drill: Drill | None) -> None:
        demands = drill.demands if drill else []
        self._actuators.want(
            "the drill", [one for one in demands if one.actuator in self._actuators.in_force]
        )

    @contextmanager
    def _changing(self, drill: Drill) -> Iterator[tuple[Drill, Changes]]:
        """Yield a copy of the drill to change, which counts only once it is stored with its messages."""
        drill, changes = deepcopy(drill), Changes()
        yield drill, changes
        if changes:
            with self._store.database.write() as connection:
                if drill.ended_ns is not None:
                    withdraw_notices(connection, drill.id)
                put_drill(connection, drill.id, msgspec.json.encode(drill))
                add_notices(connection, changes.notices)
                add_acts(connection, changes.acts)
        self.running = drill if drill.ended_ns is None else None
        self._rehearse(self.running)
        if changes.notices:
            self._services.events.publish(MessagesQueued())

    def _real_alarms(self) -> list[Member]:
        members = (
            one for incident in self._alerts.open_incidents() for one in list(incident.members.values())
        )
        return [
            member
            for member in members
            if member.is_open
            and not member.imported
            and rank(member.severity) >= rank("alarm")
            and not self._alerts.is_paused(member.device)
        ]

    def _device(self, scenario: Scenario, asked: str | None) -> str:
        asked = asked or scenario.device
        found = next(filter(None, self._partitions.ask(_Scene(scenario, asked)).whole()), "")
        if asked and not found:
            check_known(
                "The drill", "device", asked, self._services.settings.known_devices(self._store.series)
            )
        return found

    def _own_device(self, scenario: Scenario, asked: str | None) -> str:
        settings = self._services.settings
        known = settings.known_devices(self._store.series)
        if asked:
            return asked if asked in known else ""
        patterns: Sequence[str | None] = (
            [entry.device for entry in settings[FireConfig].fire]
            if _is_fire(scenario)
            else [rule.device for rule in settings.detect.rules if rule.name == scenario.rule]
        )
        return next(
            (
                one
                for one in known
                for pattern in patterns
                if pattern and self._store.series.goes_by(one, pattern)
            ),
            "",
        )

    def _pretend(self, scenario: Scenario, device: str, now_ns: int) -> Alert:
        title = scenario.title or scenario.name
        summary = scenario.summary or f"{title}."
        finding = Finding(
            "drill", -1, "drill", "began", now_ns, -1, summary, {}, scenario.severity or "alarm", title
        )
        source = self._services.settings.shown(Series(device, "the site"))
        return Alert(PREFIX + secrets.token_hex(6), source, finding)

    def _demands(self, scenario: Scenario, alert: Alert) -> list[Demand]:
        broken = structs.replace(alert, finding=structs.replace(alert.finding, rule=scenario.rule or ""))
        responses = (
            one for one in self._services.settings[ActuatorsConfig].response if sets_off(one, broken)
        )
        demands = [demand for one in responses for demand in on_alert(one, broken, fresh=True)]
        if _is_fire(scenario):
            demands += [Demand(name, "on", "Fire", EMERGENCY) for name in self._fire.would_start(alert)]
        return [structs.replace(demand, drill=True) for demand in demands]


def _ids(members: Iterable[Member]) -> set[str]:
    return {member.alert for member in members}


def _is_fire(scenario: Scenario) -> bool:
    return scenario.rule == FIRE.name.capitalize()
