"""Weighs what is asked of the actuators against their limits, and gives the commands.

The caller stores `memory` and `log` before it sends what `decide` gives, and reports back through `heard`,
`reached`, `missed` and `failed`. It must see to it that no command arrives after it has expired.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence

from msgspec import structs

from vedette.alerts.kinds import RUN_LIMIT
from vedette.core import words
from vedette.core.errors import InputError, NotFoundError
from vedette.core.times import EARLIEST, LATEST
from vedette.features.actuators.switching import tracking
from vedette.features.actuators.switching.aims import Aim, asked_for, forced, safe
from vedette.features.actuators.switching.evidence import Evidence
from vedette.features.actuators.switching.positions import OFF, ON, word
from vedette.features.actuators.switching.settings import Actuator
from vedette.features.actuators.switching.state import (
    STALE,
    ActuatorStatus,
    BoardMemory,
    ByHand,
    Command,
    Demand,
    LogEntry,
    Override,
    Phase,
    Unit,
)
from vedette.features.renames import unused
from vedette.settings.feeds import fingerprint

_AS_BEFORE = "As before the restart"


class Switchboard:
    def __init__(self, memory: BoardMemory, away: Iterable[Actuator] = ()) -> None:
        """Restore the board. `away` has the earlier settings of actuators that `memory` shows away."""
        self.memory = memory
        self.in_force = {actuator.name: actuator for actuator in away}
        self.log: list[LogEntry] = []
        self.statuses: dict[str, ActuatorStatus] = {}
        self.closing = False
        self._given: Mapping[str, Actuator] = {}
        self._rivals: Mapping[str, set[str]] = {}
        self._evidence: dict[str, Evidence] = {}
        for name, unit in memory.units.items():
            unit.first_name = unit.first_name or name
            if name in self.in_force:
                unit.wiring = fingerprint(self.in_force[name].wiring)
            if unit.position and unit.away_ns is None and name not in self.in_force:
                unit.position = None  # What stopped Vedette may have been a power cut, and stopped this too.

    def configure(self, actuators: Sequence[Actuator]) -> dict[str, str]:
        """Take new settings, and return the new name of each actuator that they rename."""
        self._given, self._rivals = {actuator.name: actuator for actuator in actuators}, defaultdict(set)
        names = {unit.wiring: name for name, unit in self.memory.units.items()}
        renamed = {
            old: one.name
            for one in actuators
            if one.name not in self.memory.units and (old := names.get(fingerprint(one.wiring)))
        }
        for old, new in renamed.items():
            self._rename(old, new)
        for actuator in actuators:
            for name in actuator.interlock:
                self._rivals[name].add(actuator.name)
                self._rivals[actuator.name].add(name)
        self._take_up_settings()
        return renamed

    def heard(self, name: str, position: int, now_ns: int) -> None:
        if actuator := self.in_force.get(name):
            self.log += tracking.hear(self.memory.units[name], actuator, position, now_ns)
            self._evidence[name] = Evidence(now_ns, is_heard=True, reported=position)

    def reached(self, name: str, now_ns: int) -> None:
        """Note that an actuator without read-back is there. After an absence, its command is resent."""
        if name in self.in_force:
            unit, before = self.memory.units[name], self._evidence_of(name, now_ns)
            if before.cause and unit.since_ns > EARLIEST and not unit.command:
                unit.position = None  # It may have lost power.
            self._evidence[name] = Evidence(now_ns, is_heard=True)

    def missed(self, name: str, cause: str, refutes: bool, now_ns: int) -> None:
        """Note that an actuator was not heard. If this `refutes` its last word, that is void at once."""
        if name in self.in_force:
            self._evidence_of(name, now_ns).miss(cause, refutes)

    def is_under_way(self, command: Command) -> bool:
        unit = self.memory.units.get(command.actuator)
        return unit is not None and unit.under_way and unit.command == command

    def failed(self, command: Command, cause: str, sent: bool, now_ns: int) -> None:
        if self.is_under_way(command):
            name = command.actuator
            self.log += tracking.fail(self.memory.units[name], self.in_force[name], cause, sent, now_ns)
            self.missed(name, cause, False, now_ns)

    @property
    def by_hand(self) -> ByHand:
        units = {name: (unit.override, unit.spent_ns) for name, unit in self.memory.units.items()}
        return ByHand(self.memory.stopped_by, units)

    def undo(self, before: ByHand, after: ByHand) -> None:
        """Take back a person's change, but nothing that has been set since."""
        self.memory.stopped_by = self.memory.stopped_by or before.stopped_by
        for name, unit in self.memory.units.items():
            if (unit.override, unit.spent_ns) == after.units.get(name):
                override, unit.spent_ns = before.units[name]
                unit.override = None if self.memory.stopped_by else override
        self.log.append(LogEntry("undid a change", "It was made by hand, and could not be stored."))

    def override(self, name: str, position: int | None, who: str, for_ns: int | None, now_ns: int) -> None:
        """Set an actuator by hand, or hand it back with None. Either way, it may restart after `max_run`."""
        if name not in self._given:
            raise NotFoundError(f'There is no actuator "{name}".')
        actuator, unit, override, state = self._given[name], self.memory.units[name], None, "automatic"
        if position is not None:
            actuator.check_takes(position)
            if self.memory.stopped_by:
                raise InputError("Everything is stopped. Resume first.")
            override = Override(position, who, None if for_ns is None else now_ns + for_ns)
            state = actuator.in_words(position) + (f" for {words.duration(for_ns)}" if for_ns else "")
        unit.override = override
        tracking.end_rest(unit, actuator)
        if unit.away_ns is None:
            unit.spent_ns = None
        if position == unit.position and self._is_lost(name):
            unit.position = None  # So that it is told again, which restarts one that has cut out.
        self.log.append(LogEntry("set by hand", f"{name}: {state}.", who=who))

    def stop_all(self, who: str) -> None:
        """Stop every actuator, even those thought safe: someone may have switched one on the spot."""
        self.memory.stopped_by = who
        for name, actuator in self.in_force.items():
            unit = self.memory.units[name]
            unit.override = None
            tracking.end_rest(unit, actuator)
            if actuator.armed and actuator.safe != "hold" and unit.position == actuator.home:
                unit.position = None
        self.log.append(LogEntry("asked all actuators to stop", "", who=who))

    def resume(self, who: str) -> None:
        if self.memory.stopped_by:
            self.memory.stopped_by = None
            self.log.append(LogEntry("resumed all actuators", "", who=who))

    def give_up(self, name: str, who: str) -> None:
        """Stop trying to bring back one whose settings are gone or changed."""
        if name not in self.in_force or not self._is_leaving(name):
            raise NotFoundError(f'No actuator "{name}" is waiting to be brought back.')
        self.log.append(LogEntry("gave up", f"{name} may not be in its safe state.", who=who))
        self._take_up_settings(given_up=name)

    def as_before(self) -> Iterator[Demand]:
        """Yield demands that keep what is away where it is, and keep one at its limit from starting anew."""
        for name, actuator in self.in_force.items():
            unit = self.memory.units[name]
            position = tracking.heading(unit, actuator)
            if unit.spent_ns is not None:
                yield Demand(name, "safe", _AS_BEFORE, STALE)
            elif unit.away_ns is not None and position is not None:
                yield Demand(name, position, _AS_BEFORE, STALE, fresh=False)

    def decide(self, demands: Iterable[Demand], now_ns: int) -> list[Command]:
        self._take_up_settings()
        asked: dict[str, list[Demand]] = defaultdict(list)
        for demand in demands:
            asked[demand.actuator].append(demand)
        aims = {name: self._aim(name, asked[name], now_ns) for name in self.in_force}
        self._interlock(aims)
        commands, statuses = [], {}
        for name, aim in aims.items():
            aim = self._paced(name, aim, now_ns)
            hindrance, command = self._pursue(name, aim, now_ns)
            commands += [command] if command else []
            self._rehearse(name, aim, asked[name])
            evidence = self._evidence_of(name, now_ns)
            self.log += evidence.review(self.memory.units[name], self.in_force[name], now_ns)
            statuses[name] = self._status(name, aim, hindrance, asked[name], now_ns)
        self.statuses = statuses
        return commands

    def troubles(self) -> dict[tuple[str, str], str]:
        """Return the summary of each trouble that deserves an alert, by actuator and kind."""
        found: dict[tuple[str, str], str] = {}
        for name, actuator in self.in_force.items():
            unit = self.memory.units[name]
            found |= {(name, kind): summary for kind, summary in unit.alerts.items()}
            if unit.spent_ns is not None and actuator.max_run:
                run = f"{actuator.away_in_words} for {words.duration(actuator.max_run.ns)}"
                back = "switched back" if actuator.is_relay else "moved back"
                found[name, RUN_LIMIT] = f"{name} has been {run}, its limit. It is {back}."
        return found

    def _evidence_of(self, name: str, now_ns: int) -> Evidence:
        return self._evidence.setdefault(name, Evidence(now_ns))

    def _is_lost(self, name: str) -> bool:
        return name in self._evidence and self._evidence[name].is_lost(self.memory.units[name])

    def _is_leaving(self, name: str) -> bool:
        old, new = self.in_force[name], self._given.get(name)
        return new is None or (old.wiring, old.safe, old.armed) != (new.wiring, new.safe, new.armed)

    def _rename(self, old: str, new: str) -> None:
        unit = self.memory.units[new] = self.memory.units.pop(old)
        if unit.command:
            if unit.under_way:  # It ends with the wire of the old name, so it is sent again.
                unit.retry_ns = unit.command.issued_ns
            unit.command = structs.replace(unit.command, actuator=new)
        if old in self.in_force:
            self.in_force[new] = structs.replace(self.in_force.pop(old), name=new)
        if old in self._evidence:
            self._evidence[new] = self._evidence.pop(old)
        for other in self.memory.units.values():
            other.rivals = frozenset(new if name == old else name for name in other.rivals)

    def _take_up_settings(self, given_up: str | None = None) -> None:
        units, gone, before = self.memory.units, {}, dict(self.memory.units)
        for name, old in list(self.in_force.items()):
            if self._is_leaving(name):
                must_return = units[name].away_ns is not None and (old.safe != "hold" or old.max_run)
                if must_return and name != given_up:
                    continue
                wiring, unit = self.in_force.pop(name).wiring, units.pop(name)
                if not must_return:
                    gone[wiring] = unit
                self._evidence.pop(name, None)
        for name in units.keys() - self.in_force.keys() - self._given.keys():
            del units[name]
        for name, actuator in self._given.items():
            if name not in self.in_force or not self._is_leaving(name):
                is_new = self.in_force.get(name) is not actuator
                self.in_force[name], rivals = actuator, frozenset(self._rivals.get(name, ()))
                # A new one is taken to be off, unless lives or another actuator depend on its state.
                unit = units.setdefault(name, Unit(None if actuator.home or rivals else OFF))
                unit.rivals, earlier = rivals, before.get(name, unit)
                unit.first_name = earlier.first_name or unused(
                    name, {one.first_name for one in units.values()}
                )
                if is_new:
                    unit.wiring = fingerprint(actuator.wiring)
                # Another address is no recovery: the device has to answer there first.
                unit.alerts = earlier.alerts if actuator.armed else {}
                # The same device under new settings still owes its minimum time.
                if (was := gone.get(actuator.wiring)) and was.position == OFF and not actuator.home:
                    unit.since_ns = was.since_ns
                    unit.position = OFF if was.since_ns > EARLIEST else unit.position

    def _aim(self, name: str, demands: Sequence[Demand], now_ns: int) -> Aim:
        actuator, unit = self.in_force[name], self.memory.units[name]
        home, real = actuator.home, [demand for demand in demands if not demand.drill]
        self._let_time_pass(actuator, unit, now_ns)
        aim = asked_for(actuator, unit, real)
        if unit.spent_ns is not None:
            if actuator.rest:
                rested = now_ns >= max(unit.spent_ns, unit.since_ns) + actuator.rest.ns
            else:  # Data that has gone stale doesn't say that the cause is over.
                rested = aim.position in (home, None) and not aim.urgent
            if unit.away_ns is not None or not rested:
                return forced(home, "It has reached its longest run")
            unit.spent_ns = None
        if self._is_leaving(name):
            return forced(home, "Its settings have changed")
        if self.closing:
            return safe(actuator, "Vedette is shutting down")
        if who := self.memory.stopped_by:
            return forced(safe(actuator, "").position, f"Everything was stopped by {who}")
        return aim

    def _let_time_pass(self, actuator: Actuator, unit: Unit, now_ns: int) -> None:
        if unit.under_way and (command := unit.command) and now_ns >= command.expires_ns + command.travel_ns:
            evidence = self._evidence_of(actuator.name, now_ns)
            self.failed(command, evidence.why_overdue(command, actuator), True, now_ns)
            if actuator.kind == "motor" and evidence.has_reported_since(command):
                tracking.rest_if_jammed(unit, now_ns)
        if by_hand := unit.override:
            # It must not start again, days later and unattended, just because Vedette does.
            is_ended = self.closing and by_hand.position != actuator.home and actuator.safe != "hold"
            if is_ended or now_ns >= (by_hand.until_ns or LATEST):
                unit.override = None
        if actuator.armed and unit.away_ns is None and unit.position not in (actuator.home, None):
            unit.away_ns = now_ns
        if unit.spent_ns is None and tracking.left_ns(unit, actuator, now_ns) == 0:
            unit.spent_ns, unit.override = now_ns, None
            self.log.append(
                LogEntry("reached a limit", f"{actuator.name}: {actuator.max_run}.", unit.incident)
            )

    def _interlock(self, aims: dict[str, Aim]) -> None:
        """Of rivals that are wanted on, the more important wins, or else the one that already is."""
        units, winners = self.memory.units, set[str]()
        # One that is safe when on has no rival but itself, under another name.
        rivalling = {name for name, one in self.in_force.items() if one.armed and not one.home}
        wanted_on = [name for name, aim in aims.items() if aim.position and name in rivalling]
        for name in sorted(wanted_on, key=lambda name: (-aims[name].priority, units[name].away_ns is None)):
            if ahead := winners & self._rivals_of(name):
                reason = f"It is interlocked with {min(ahead)}"
                aims[name] = Aim(OFF, reason, hindrance=f"{reason}.")
            else:
                winners.add(name)
        for name, aim in aims.items():
            if aim.position is None and (ahead := winners & self._rivals_of(name)):
                aims[name] = Aim(OFF, f"It is interlocked with {min(ahead)}")

    def _rivals_of(self, name: str) -> set[str]:
        """Return an actuator's rivals, including leaving ones and the same device under a former name."""
        units, wiring = self.memory.units, self.in_force[name].wiring
        return {
            other
            for other, actuator in self.in_force.items()
            if other != name
            and (other in units[name].rivals or name in units[other].rivals or actuator.wiring == wiring)
        }

    def _may_be_on(self, name: str) -> bool:
        unit = self.memory.units[name]
        if not self.in_force[name].armed:
            return bool(unit.position)
        return unit.position != OFF or unit.doubts > 0 or unit.away_ns is not None or self._is_lost(name)

    def _paced(self, name: str, aim: Aim, now_ns: int) -> Aim:
        actuator, unit = self.in_force[name], self.memory.units[name]
        if aim.pace is None or aim.position is None or not actuator.armed:
            return aim
        return aim._replace(position=tracking.next_step(unit, actuator, aim.position, aim.pace, now_ns))

    def _pursue(self, name: str, aim: Aim, now_ns: int) -> tuple[str, Command | None]:
        """Return what is in the way of the aim, and the command that is due, if any."""
        actuator, unit, position = self.in_force[name], self.memory.units[name], aim.position
        if position is None or not actuator.armed or not tracking.needs_command(unit, actuator, position):
            if not unit.doubts:
                tracking.forget_command(unit)
            return aim.hindrance, None
        until_ns = tracking.rests_until_ns(unit, actuator, position)
        clashes = not position and any(self.memory.units[other].position for other in self._rivals_of(name))
        if until_ns is not None and now_ns < until_ns and not (aim.urgent or clashes):
            return f"It has to stay {word(ON - position)} for {words.duration(until_ns - now_ns)} more.", None
        if position != actuator.home and (running := sorted(filter(self._may_be_on, self._rivals_of(name)))):
            return f"It waits for {running[0]} to be {self.in_force[running[0]].in_words(OFF)}.", None
        if not tracking.may_send(unit, actuator, position, now_ns):
            return aim.hindrance, None
        self.memory.commands += 1
        unit.incident = aim.incident or unit.incident
        if unit.command and unit.command.position == position:
            change = f"switch {name} {word(position)}" if actuator.is_relay else f"move {name} to {position}%"
            self.log.append(LogEntry("tried again", f"To {change}.", unit.incident))
        else:
            action, detail = _change(actuator, position, aim.reason)
            self.log.append(LogEntry(f"asked to {action}", detail, unit.incident, aim.who))
        return aim.hindrance, tracking.issue(unit, actuator, str(self.memory.commands), position, now_ns)

    def _rehearse(self, name: str, aim: Aim, demands: Sequence[Demand]) -> None:
        """Log what would be done, were it armed, or were this no drill."""
        actuator, unit = self.in_force[name], self.memory.units[name]
        drills = [demand for demand in demands if demand.drill and demand.state != "safe"]
        if drills:
            aim = asked_for(actuator, Unit(), drills)
        elif actuator.armed:
            unit.rehearsed = None
            return
        if aim.position is not None and aim.position != (unit.rehearsed or OFF):
            unit.rehearsed, why = aim.position, "This is a drill." if drills else "It is not armed."
            action, detail = _change(actuator, aim.position, aim.reason)
            self.log.append(LogEntry(f"would {action}", f"{detail} {why}", aim.incident, aim.who))

    def _status(
        self, name: str, aim: Aim, hindrance: str, demands: Sequence[Demand], now_ns: int
    ) -> ActuatorStatus:
        actuator, unit = self.in_force[name], self.memory.units[name]
        evidence = self._evidence_of(name, now_ns)
        doubt = evidence.doubt(unit, actuator, now_ns)
        believed = None if unit.doubts else unit.position
        phases: list[tuple[object, Phase]] = [
            (not actuator.armed, "unarmed"),
            (unit.failures, "failed"),
            (hindrance, "held"),
            (unit.doubts, "switching"),
            (doubt, "unknown"),
        ]
        return ActuatorStatus(
            name=name,
            position=None if doubt else believed,
            wanted=aim.position,
            phase=next((phase for holds, phase in phases if holds), "confirmed"),
            reason=aim.reason,
            hindrance=hindrance,
            trouble=unit.trouble,
            believed=believed,
            reported=None if doubt else evidence.reported,
            doubt=doubt if actuator.armed else "",
            lost=actuator.armed and self._is_lost(name),
            override=unit.override,
            left_ns=tracking.left_ns(unit, actuator, now_ns),
            spent=unit.spent_ns is not None,
            leaving=self._is_leaving(name),
            asked={
                one.incident: one for one in demands if one.incident and one.state != "safe" and one.fresh
            },
        )


def _change(actuator: Actuator, position: int, reason: str) -> tuple[str, str]:
    """Return a change's action and detail for the log. Actions are looked up, so none has a number."""
    if actuator.is_relay:
        return f"switch {word(position)}", f"{actuator.name} ({reason})."
    return "move", f"{actuator.name} to {position}% ({reason})."
