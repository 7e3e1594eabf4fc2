"""Incidents and their life cycle, after ISA-18.2. Pure logic: it reads no clock and sends nothing.

What happened piles up in `changes`, which the caller stores in one transaction and then replaces.
"""

from collections.abc import Callable, Iterable

from msgspec import structs

from vedette.core import words
from vedette.core.alert import Alert
from vedette.core.findings import rank
from vedette.core.incident import Act, Changes, DeskMemory, Hold, Incident, Member, Pause
from vedette.core.patterns import fits
from vedette.core.times import DAY, LATEST, MINUTE, SECOND
from vedette.respond import routing, wording
from vedette.respond.grouping import Bonds, keys_of
from vedette.respond.settings import DeskSettings

OLD_NEWS = 5 * MINUTE
STALLED = MINUTE
SILENCES_GATHER = 20 * SECOND
RELAPSE_WITHIN = 30 * MINUTE
DIGEST_KEPT = 500

LastReading = Callable[[int], int]
"""The time of a series' newest scored reading."""


class Desk:
    def __init__(self, active: Iterable[Incident], memory: DeskMemory) -> None:
        self.settings = DeskSettings()
        self.changes = Changes()
        self.active = {incident.id: incident for incident in active}
        self._memory = memory
        self._bonds = Bonds(self.active.values())
        self._incident_of = {alert: one for one in self.active.values() for alert in one.members}

    @property
    def pauses(self) -> list[Pause]:
        return self._memory.pauses

    def imported(self) -> set[str]:
        """The ids of the open alerts that no live reading has borne out."""
        return {id_ for id_, incident in self._incident_of.items() if incident.members[id_].imported}

    def take(self, alert: Alert, now_ns: int, imported: bool = False) -> Alert:
        """Note that an alert opened or closed. It comes back with its incident. `review` does the telling.

        An imported alert that is given again as a live one counts as live from then on.
        """
        incident = self._incident_of.get(alert.id)
        if alert.ended_ns is None:
            incident = incident or self._open(alert, now_ns, imported)
            if incident.members[alert.id].imported and not imported:
                self._go_live(incident, incident.members[alert.id], now_ns)
        elif incident:
            self._close(incident, alert, alert.ended_ns, now_ns)
        return structs.replace(alert, incident=incident.id) if incident else alert

    def review(self, now_ns: int, last_reading: LastReading, everything: bool) -> None:
        """Send what is due: for the incidents that changed, or, as a timer should ask, for all."""
        if everything:
            self._expire(now_ns)
        incidents = list((self.active if everything else self.changes.incidents).values())
        missed = self._release(incidents, now_ns, last_reading)
        self.changes.notices += routing.while_offline(missed, self.settings, now_ns)
        for incident in incidents:
            self._tell(incident, now_ns)
            if not incident.is_active:
                self.active.pop(incident.id, None)
        if everything and (digests := routing.digests(self._memory, self.settings, now_ns)):
            self.changes.notices += digests
            self.changes.memory = self._memory

    def set_back(self, now_ns: int) -> None:
        """What a clock that was ahead has noted counts as having happened now."""
        for incident in self.active.values():
            incident.raised_ns = min(incident.raised_ns, now_ns)
            incident.lingers_until_ns = min(incident.lingers_until_ns, now_ns + RELAPSE_WITHIN)
            for told in incident.told.values():
                told.at_ns = min(told.at_ns, now_ns)
            for member in incident.members.values():
                member.not_before_ns = min(member.not_before_ns, now_ns + SILENCES_GATHER)
                if member.hold:
                    member.hold.since_ns = min(member.hold.since_ns, now_ns)
        memory = self._memory
        memory.digest = [(min(noted_ns, now_ns), member) for noted_ns, member in memory.digest]
        memory.digested_ns = {key: min(until_ns, now_ns) for key, until_ns in memory.digested_ns.items()}

    def acknowledge(self, incident: Incident, who: str, now_ns: int) -> None:
        if not incident.acknowledged:
            incident.acknowledged = True
            self.log(incident, now_ns, "acknowledged", who=who)

    def shelve(self, incident: Incident, for_ns: int, who: str, now_ns: int) -> None:
        """Quiet until then, unless it gets worse. If it still holds then, it is raised anew."""
        incident.shelved_until_ns = now_ns + for_ns
        self.active[incident.id] = incident
        self._bonds.tie(incident, incident.keys)
        self.log(incident, now_ns, "shelved", f"for {words.duration(for_ns)}" if for_ns else "no longer", who)

    def pause(self, pause: Pause, now_ns: int) -> None:
        self._memory.pauses.append(pause)
        self._note_pause(
            pause, "out of service" if pause.end_ns is None else "maintenance", pause.who, now_ns
        )

    def resume(self, pause: Pause, who: str, now_ns: int) -> None:
        self._memory.pauses.remove(pause)
        self._note_pause(pause, "back in service", who, now_ns)

    def is_paused(self, device: str, place: str, now_ns: int) -> bool:
        settings = self.settings
        scopes = [
            (one.device, one.place) for one in self.pauses if one.start_ns <= now_ns < (one.end_ns or LATEST)
        ]
        scopes += [
            (one.device, one.place) for one in settings.maintenance if one.hours.covers(now_ns, settings.zone)
        ]
        return any(fits(device, devices) and fits(place, places) for devices, places in scopes)

    def log(self, incident: Incident, now_ns: int, action: str, detail: str = "", who: str = "") -> None:
        self.changes.incidents[incident.id] = incident
        self.changes.acts.append(Act(now_ns, who, action, detail, incident.id))

    def _open(self, alert: Alert, now_ns: int, imported: bool) -> Incident:
        finding, device = alert.finding, alert.source.device
        place, group = self.settings.whereabouts(device)
        member = Member(
            alert=alert.id,
            series=finding.series,
            device=device,
            place=place,
            severity=finding.severity,
            title=wording.title_of(alert),
            summary=alert.summary,
            time_ns=finding.time_ns,
            is_rule=bool(finding.rule),
            hold=Hold(finding.series, LATEST, now_ns) if finding.index >= 0 and not imported else None,
            not_before_ns=now_ns + SILENCES_GATHER if alert.kind == "silent" else 0,
            imported=imported,
        )
        # Within another device's incident, a paused one would count as told of when its pause ends.
        keys = keys_of(alert, place, group, alone=self.is_paused(device, place, now_ns))
        incident = self._bonds.find(keys, finding.time_ns, imported)
        if incident is None:
            incident = Incident(alert.id, member, finding.time_ns, finding.time_ns, {}, imported)
        _join(incident, member)
        self._bonds.extend(incident, keys, finding.time_ns)
        self.active[incident.id] = self._incident_of[alert.id] = incident
        self.changes.incidents[incident.id] = incident
        if member.severity == "minor" and not imported:
            self._keep_for_digest(member, now_ns)
        return incident

    def _go_live(self, incident: Incident, member: Member, now_ns: int) -> None:
        incident.imported = member.imported = False
        self._bonds.tie(incident, incident.keys)
        self.changes.incidents[incident.id] = incident
        if member.severity == "minor":
            self._keep_for_digest(member, now_ns)

    def _close(self, incident: Incident, alert: Alert, ended_ns: int, now_ns: int) -> None:
        member = incident.members[alert.id]
        member.is_open = False
        if not (member.hold and member.is_rule):
            self._drop(incident, member)
        # A lesser change that became normal must not take away the all-clear of a broken limit.
        incident.accepted |= alert.accepted and member.severity == incident.lead.severity
        if not any(other.is_open for other in incident.members.values()):
            incident.closed_ns = ended_ns
            if incident.lead.is_rule and incident.told:
                incident.lingers_until_ns = incident.lead.time_ns + RELAPSE_WITHIN
        if alert.accepted and incident.told:
            summary = f"{member.summary} It is still changed, and now counts as normal."
            self._keep_for_digest(structs.replace(member, summary=summary), now_ns)
        self.changes.incidents[incident.id] = incident

    def _drop(self, incident: Incident, member: Member) -> None:
        del incident.members[member.alert], self._incident_of[member.alert]

    def _release(self, incidents: list[Incident], now_ns: int, last_reading: LastReading) -> list[Member]:
        """End the holds that are over. Gives the limits that were broken and restored unseen."""
        held = [
            (incident, member, member.hold)
            for incident in incidents
            for member in incident.members.values()
            if member.hold
        ]
        waiting = {
            member.alert
            for _, member, hold in held
            if _is_catching_up(hold, now_ns - max(last_reading(hold.series), member.time_ns), now_ns)
        }
        busy_devices = {member.device for _, member, _ in held if member.alert in waiting}
        missed = []
        for incident, member, _ in held:
            # What is over waits for all of its device's series, so that it makes one message.
            if member.alert in waiting or (not member.is_open and member.device in busy_devices):
                continue
            member.hold = None
            self.changes.incidents[incident.id] = incident
            if not member.is_open:
                self._drop(incident, member)
                if not (
                    incident.shelved_until_ns or self.is_paused(member.device, member.place, member.time_ns)
                ):
                    missed.append(member)
        return missed

    def _tell(self, incident: Incident, now_ns: int) -> None:
        if incident.lingers_until_ns and (incident.acknowledged or now_ns >= incident.lingers_until_ns):
            incident.lingers_until_ns = 0
            self.changes.incidents[incident.id] = incident
        if incident.imported or incident.shelved_until_ns or incident.lingers_until_ns:
            return
        ready = [
            member
            for member in incident.members.values()
            if member.is_open
            and not (member.hold or member.imported or self.is_paused(member.device, member.place, now_ns))
        ]
        if incident.closed_ns is not None:
            notices = routing.all_clears(incident, self.settings, now_ns)
        elif not incident.acknowledged and any(member.not_before_ns <= now_ns for member in ready):
            if not incident.raised_ns:
                incident.raised_ns = now_ns
                self.changes.incidents[incident.id] = incident
            notices = routing.pages(incident, ready, self.settings, now_ns)
        else:
            return
        if notices:
            self.changes.notices += notices
            self.changes.incidents[incident.id] = incident

    def _expire(self, now_ns: int) -> None:
        for incident in self.active.values():
            if 0 < incident.shelved_until_ns <= now_ns:
                incident.shelved_until_ns = 0
                if incident.closed_ns is None:
                    _raise_anew(incident)
                self.log(incident, now_ns, "unshelved")
        # An ended pause is kept for a while, since readings from within it may still arrive.
        self._memory.pauses = [pause for pause in self.pauses if (pause.end_ns or LATEST) > now_ns - 7 * DAY]

    def _keep_for_digest(self, member: Member, now_ns: int) -> None:
        recent = [entry for entry in self._memory.digest if entry[0] > now_ns - 2 * DAY]
        self._memory.digest = [*recent, (now_ns, member)][-DIGEST_KEPT:]
        self.changes.memory = self._memory

    def _note_pause(self, pause: Pause, action: str, who: str, now_ns: int) -> None:
        scope = pause.device if pause.place == "*" else f"{pause.device} at {pause.place}"
        self.changes.acts.append(Act(now_ns, who, action, f"{scope}. {pause.note}".strip()))
        self.changes.memory = self._memory


def _join(incident: Incident, member: Member) -> None:
    holding = max((rank(other.severity) for other in incident.members.values() if other.is_open), default=0)
    if rank(member.severity) > rank(incident.lead.severity):
        incident.lead, incident.accepted = member, False
        incident.acknowledged, incident.shelved_until_ns, incident.raised_ns = False, 0, 0
    elif incident.acknowledged and rank(member.severity) > holding and not incident.shelved_until_ns:
        _raise_anew(incident)  # What was acknowledged had passed, and is back.
    incident.members[member.alert] = member
    incident.count += 1
    incident.latest_ns = max(incident.latest_ns, member.time_ns)
    incident.closed_ns, incident.lingers_until_ns = None, 0


def _raise_anew(incident: Incident) -> None:
    incident.acknowledged, incident.raised_ns, incident.told = False, 0, {}


def _is_catching_up(hold: Hold, behind_ns: int, now_ns: int) -> bool:
    if behind_ns < hold.behind_ns:
        hold.behind_ns, hold.since_ns = behind_ns, now_ns
    return behind_ns > OLD_NEWS and now_ns - hold.since_ns < STALLED
