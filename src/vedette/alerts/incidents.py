"""Incidents and their life cycle, after ISA-18.2. Pure logic: it reads no clock and sends nothing.

What happened piles up in `changes`, which the caller stores in one transaction and then replaces.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from hashlib import blake2b

from msgspec import structs

from vedette.alerts import digest, holds, membership, routing
from vedette.alerts.grouping import Bonds, is_from_a_site, is_relapse, keys_of
from vedette.alerts.holds import LastReading
from vedette.alerts.kin import Kin
from vedette.alerts.membership import RELAPSE_WITHIN, SILENCES_GATHER
from vedette.alerts.settings import MessageSettings
from vedette.core import words
from vedette.core.alert import Alert
from vedette.core.findings import rank
from vedette.core.incident import Act, Changes, Hold, Incident, Member, Pause, Told, TrackerMemory
from vedette.core.patterns import fits
from vedette.core.series import Series
from vedette.core.times import DAY, LATEST, SECOND

MOST_MOMENTS = 1000
"""At most so many moments of a breach are held against the pauses."""
HELD_BY_PAUSE = "held back by a pause"


class IncidentTracker:
    def __init__(
        self, active: Iterable[Incident], memory: TrackerMemory, values: membership.Values = lambda *_: ()
    ) -> None:
        self.settings = MessageSettings()
        self.changes = Changes()
        self._values = values
        self.active = {incident.id: incident for incident in active}
        self._memory = memory
        self._withdrawn: dict[str, list[Member]] = defaultdict(list)
        self._bonds = Bonds(self.active.values())
        self._incident_of = {alert: one for one in self.active.values() for alert in one.members}
        self._kin = Kin(member for one in self.active.values() for member in one.members.values())

    @property
    def pauses(self) -> list[Pause]:
        return self._memory.pauses

    def imported(self) -> set[str]:
        """Return the ids of the open alerts that no live reading has borne out."""
        return {id_ for id_, incident in self._incident_of.items() if incident.members[id_].imported}

    def open_members(self) -> list[Member]:
        members = (incident.members[alert] for alert, incident in self._incident_of.items())
        return [member for member in members if member.is_open]

    def open_on(self, device: str) -> list[Member]:
        """Return a device's live alerts that matter."""
        return self._kin.on_device(device)

    def take(self, alert: Alert, now_ns: int, imported: bool = False) -> Alert:
        """Note that an alert opened, changed or closed. It comes back with its incident. `review` tells.

        An imported alert that is given again as a live one counts as live from then on.
        """
        incident = self._incident_of.get(alert.id)
        if (ended_ns := alert.ended_ns) is not None:
            if incident:
                alert = membership.as_it_ended(incident.members[alert.id], alert, ended_ns, self._values)
                self._close(incident, alert, ended_ns, now_ns)
        elif incident is None:
            incident = self._open(alert, now_ns, imported)
        else:
            if incident.members[alert.id].imported and not imported:
                self._go_live(incident, incident.members[alert.id], now_ns)
            incident = self._update(incident, alert, now_ns, imported)
        return structs.replace(alert, incident=incident.id) if incident else alert

    def note_terms(self, alert: Alert, terms: str, now_ns: int) -> None:
        """Say on which settings an open alert now rests."""
        incident = self._incident_of.get(alert.id)
        if incident and (member := incident.members[alert.id]).terms != terms:
            member.terms, member.terms_changed_ns = terms, now_ns if member.terms else None
            self.changes.incidents[incident.id] = incident

    def follow_names(self, series: Callable[[int], Series]) -> None:
        """Have the open alerts go by their devices' present names and places, as channels and pauses do."""
        for alert, incident in self._incident_of.items():
            member = incident.members[alert]
            names = membership.other_names(series(member.series), member.device)
            place = self.settings.whereabouts(member.device)[0]
            if (names, place) != (member.other_names, member.place):
                self._kin.remove(member)
                member.other_names, member.place = names, place
                self._kin.add(member)
                self.changes.incidents[incident.id] = incident

    def review(self, now_ns: int, last_reading: LastReading, everything: bool) -> None:
        """Send what is due: for the incidents that changed, or, as a timer should ask, for all."""
        if everything:
            self._expire(now_ns)
        incidents = list((self.active if everything else self.changes.incidents).values())
        missed = self._release(incidents, now_ns, last_reading)
        self.changes.notices += routing.while_offline(missed, self.settings, now_ns)
        self.changes.notices += routing.withdrawals(self._withdrawn, self.settings, now_ns)
        self._withdrawn.clear()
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

    def note_told(self, channel: str, alerts: Iterable[str], now_ns: int) -> None:
        """Another partition's message has told the channel of these alerts."""
        incidents = {}
        for alert in self._incident_of.keys() & alerts:
            incident = self._incident_of[alert]
            member, incidents[incident.id] = incident.members[alert], incident
            told = incident.told.setdefault(channel, Told(member.severity, now_ns))
            told.severity, told.at_ns = max(told.severity, member.severity, key=rank), now_ns
            told.note(member)
        label = next((one.label for one in self.settings.channels if one.key == channel), channel)
        for incident in incidents.values():
            self.log(incident, now_ns, "sent", f"to {label}, in one message with other devices' alerts")

    def note_told_as(self, speakers: Mapping[str, str]) -> None:
        """By alert, the one of another partition whose message stands for it too."""
        for alert in self._incident_of.keys() & speakers:
            incident = self._incident_of[alert]
            if (member := incident.members[alert]).outage:
                self._kin.remove(member)
                member.told_as = speakers[alert]
                self._kin.add(member)
                self.changes.incidents[incident.id] = incident

    def leave_behind(self, speakers: Iterable[str], now_ns: int) -> None:
        """These silences of other partitions are over, or unknown, so they stand for none here."""
        for member in [one for speaker in speakers for one in self._kin.take_told_as(speaker)]:
            incident = self._incident_of[member.alert]
            membership.leave_behind(incident, [member], now_ns)
            self._kin.add(member)
            self.changes.incidents[incident.id] = incident

    def acknowledge(self, incident: Incident, who: str, now_ns: int) -> None:
        before = incident.acknowledged, len(incident.answered)
        incident.acknowledge()
        if before != (True, len(incident.answered)):
            self.log(incident, now_ns, "acknowledged", who=who)

    def shelve(self, incident: Incident, for_ns: int, who: str, now_ns: int) -> None:
        """Keep the incident quiet for a time, unless it gets worse. If it holds then, it is raised anew."""
        incident.shelved_until_ns = now_ns + for_ns
        self.active[incident.id] = incident
        self._bonds.tie(incident, incident.keys)
        self.log(incident, now_ns, "shelved", f"for {words.duration(for_ns)}" if for_ns else "no longer", who)

    def pause(self, pause: Pause, now_ns: int, is_logged: bool = True) -> None:
        self._memory.pauses.append(pause)
        self.changes.memory = self._memory
        if is_logged:
            self._note_pause(
                pause, "out of service" if pause.end_ns is None else "maintenance", pause.who, now_ns
            )

    def resume(self, pause: Pause, who: str, now_ns: int, is_logged: bool = True) -> None:
        self._memory.pauses.remove(pause)
        self.changes.memory = self._memory
        if is_logged:
            self._note_pause(pause, "back in service", who, now_ns)

    def is_paused(self, device: str, place: str, now_ns: int) -> bool:
        settings = self.settings
        scopes = [
            (one.device, one.place) for one in self.pauses if one.start_ns <= now_ns < (one.end_ns or LATEST)
        ]
        scopes += [
            (one.device, one.place) for one in settings.maintenance if one.hours.covers(now_ns, settings.zone)
        ]
        return any(
            fits(name, devices) and fits(place, places)
            for devices, places in scopes
            for name in settings.names(device)
        )

    def log(self, incident: Incident, now_ns: int, action: str, detail: str = "", who: str = "") -> None:
        self.changes.incidents[incident.id] = incident
        self.changes.acts.append(Act(now_ns, who, action, detail, incident.id))

    def _open(self, alert: Alert, now_ns: int, imported: bool) -> Incident:
        member = membership.member_of(
            alert, self.settings.whereabouts(alert.source.device)[0], now_ns, imported
        )
        self.changes.raised.add(alert.id)
        if not (member.matters or imported):
            self._keep_for_digest(member, now_ns)
        return self._place(member, alert, now_ns)

    def _place(self, member: Member, alert: Alert, now_ns: int, former: Incident | None = None) -> Incident:
        """Find the incident for an alert that is new, or that has left `former` because it now matters."""
        time_ns = member.onset_ns = alert.finding.onset_ns
        # Within another device's incident, a paused one would be shelved and cleared along with it.
        alone = self.is_paused(member.device, member.place, now_ns)
        keys = keys_of(alert, member.place, self.settings.whereabouts(member.device)[1], alone)
        incident = self._bonds.find(keys, time_ns, member.imported)
        if twin := self._twin(member, alert, incident, alone):
            incident, member.onset_ns = self._incident_of[twin.alert], twin.onset_ns
        elif former and not former.lead.matters and not (incident and incident.lead.matters):
            incident = former
        elif incident is None:
            is_taken = former is not None and former.id == alert.id
            id_ = blake2b(alert.id.encode(), digest_size=10).hexdigest() if is_taken else alert.id
            incident = Incident(id_, member, member.time_ns, time_ns, {}, member.imported)
        if twin:
            membership.tell_as(incident, twin, member, self.settings.channels)
        elif not (is_relapse(incident, keys, time_ns) and membership.is_known_relapse(incident, member)):
            membership.forget(incident, member)
        earlier = self._bonds.of_rule(keys, member.imported)
        if earlier and earlier is not incident and earlier.id in self.active:
            membership.give_up_headline(earlier, member)
            self.changes.incidents[earlier.id] = earlier
        membership.join(incident, member, time_ns)
        self._bonds.extend(incident, keys, time_ns)
        self._kin.add(member)
        if alone and member.matters and not member.imported:
            self.log(incident, now_ns, HELD_BY_PAUSE)
        self.active[incident.id] = self._incident_of[alert.id] = incident
        self.changes.incidents[incident.id] = incident
        return incident

    def _twin(self, member: Member, alert: Alert, bonded: Incident | None, alone: bool) -> Member | None:
        """Find an open alert that is the same problem. Another site's stay as that site grouped them."""
        if not member.matters or (alert.incident and not bonded):
            return None
        for other in self._kin.of(member, alert.finding, alone):
            incident = self._incident_of[other.alert]
            is_apart = other.device != member.device and incident.shelved_until_ns
            if not is_apart and (incident is bonded or not (alert.incident or is_from_a_site(incident))):
                return other
        return None

    def _update(self, incident: Incident, alert: Alert, now_ns: int, imported: bool) -> Incident:
        finding, member = alert.finding, incident.members[alert.id]
        before = structs.replace(member)
        if incident.lead is member:
            incident.lead = before  # So that what follows can tell whether the incident has got worse.
        self._kin.remove(member)
        membership.reword(member, alert)
        if rank(finding.severity) > rank(before.severity) or finding.news > before.news:
            member.severity = max(before.severity, finding.severity, key=rank)
            member.edition += 1
            member.imported, member.hold = imported, holds.hold_for(finding, now_ns, imported)
            incident.answered.discard(member.problem)
            if member.matters and not before.matters:
                incident = self._move(incident, member, alert, now_ns)
            else:
                self._worsen(incident, member)
            self.changes.raised.add(alert.id)
            self.changes.renewed[alert.id] = incident.id
            if member.matters:
                self.log(incident, now_ns, "changed" if before.matters else "began to matter", member.summary)
        self._kin.add(member)
        if incident.lead.alert == member.alert:
            incident.lead = member
        if member != before:
            self.changes.incidents[incident.id] = incident
            if not before.matters:
                self._revise_digest(member)
        return incident

    def _worsen(self, incident: Incident, member: Member) -> None:
        """Treat a worse alert as news, unless another of the incident with its cause has just said so."""
        if twin := next(
            (one for one in self._kin.worsened_with(member) if one.alert in incident.members), None
        ):
            membership.tell_as(incident, twin, member, self.settings.channels)
            return
        member.worsened_ns = member.as_of_ns
        membership.demand_attention(incident, member)
        if member.matters:
            incident.shelved_until_ns = 0

    def _move(self, former: Incident, member: Member, alert: Alert, now_ns: int) -> Incident:
        """An alert that begins to matter is grouped afresh, as if it began now."""
        self._drop(former, member)
        former.count -= 1
        if former.lead.alert == member.alert:
            former.lead = next(iter(former.members.values()), former.lead)
        incident = self._place(member, alert, now_ns, former)
        if incident is not former:
            if not former.count:
                former.merged_into, former.told, former.shelved_until_ns = incident.id, {}, 0
            membership.close_if_over(former, member.as_of_ns)
            self.changes.incidents[former.id] = former
        return incident

    def _go_live(self, incident: Incident, member: Member, now_ns: int) -> None:
        incident.imported = member.imported = False
        self._bonds.tie(incident, incident.keys)
        self.changes.incidents[incident.id] = incident
        self.changes.raised.add(member.alert)
        if not member.matters:
            self._keep_for_digest(member, now_ns)

    def _close(self, incident: Incident, alert: Alert, ended_ns: int, now_ns: int) -> None:
        member = incident.members[alert.id]
        if member.is_rule and alert.id in self.changes.raised and not (member.hold or member.imported):
            member.hold = Hold(member.series, LATEST, now_ns)  # It was over before anyone could be told.
        if member.not_before_ns <= now_ns and routing.is_gathered(incident, member, self.settings, now_ns):
            self._tell(incident, now_ns, gather=False)  # Or else it would never be told.
        member.is_open = False
        self._kin.remove(member)
        if alert.withdrawn or not (member.hold and member.is_rule):
            self._drop(incident, member)
        else:
            member.was_paused = self._was_paused(member, alert, ended_ns)
        membership.leave_behind(incident, left := self._kin.take_told_as(member.alert), now_ns)
        for other in left:
            self._kin.add(other)
        if why := alert.withdrawn:
            self.log(incident, now_ns, "withdrawn", why)
            for key in membership.withdraw(incident, member, why, ended_ns):
                self._withdrawn[key].append(structs.replace(member, summary=why))
        # A lesser change that became normal must not take away the all-clear of a broken limit.
        incident.accepted |= alert.accepted and member.severity == incident.lead.severity
        membership.close_if_over(incident, ended_ns)
        if not member.matters:
            self._revise_digest(member)
        elif alert.accepted and incident.told:
            summary = f"{member.summary} It is still changed, and now counts as normal."
            self._keep_for_digest(structs.replace(member, summary=summary), now_ns)
        self.changes.incidents[incident.id] = incident

    def _drop(self, incident: Incident, member: Member) -> None:
        del incident.members[member.alert], self._incident_of[member.alert]

    def _release(self, incidents: list[Incident], now_ns: int, last_reading: LastReading) -> list[Member]:
        """End the holds that are over, and return the limits that were broken and restored unseen."""
        missed = []
        for incident, member in holds.over(incidents, now_ns, last_reading):
            member.hold = None
            self.changes.incidents[incident.id] = incident
            if not member.is_open:
                self._drop(incident, member)
                if not (incident.shelved_until_ns or member.was_paused):
                    missed.append(member)
        return missed

    def _was_paused(self, member: Member, alert: Alert, ended_ns: int) -> bool:
        start_ns = member.time_ns
        for at_ns in range(start_ns, ended_ns + 1, max(10 * SECOND, (ended_ns - start_ns) // MOST_MOMENTS)):
            if not self.is_paused(member.device, member.place, at_ns):
                return at_ns > start_ns and membership.was_back(alert, at_ns, ended_ns, self._values)
        return True

    def _tell(self, incident: Incident, now_ns: int, gather: bool = True) -> None:
        if incident.lingers_until_ns and (incident.acknowledged or now_ns >= incident.lingers_until_ns):
            incident.lingers_until_ns = 0
            self.changes.incidents[incident.id] = incident
        if incident.imported or incident.shelved_until_ns or incident.lingers_until_ns:
            return
        ready = [
            member
            for member in incident.unanswered()
            if member.is_open
            and not (member.hold or member.imported or self.is_paused(member.device, member.place, now_ns))
        ]
        if incident.closed_ns is not None:
            notices = routing.all_clears(
                incident, self._kin.on_device(incident.lead.device), self.settings, now_ns
            )
        elif any(member.not_before_ns <= now_ns for member in ready):
            if not incident.raised_ns:
                incident.raised_ns = now_ns
                self.changes.incidents[incident.id] = incident
            if notices := routing.pages(incident, ready, self.settings, now_ns, gather):
                incident.acknowledged = False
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
                    membership.raise_anew(incident)
                self.log(incident, now_ns, "unshelved")
        # An ended pause is kept for a while, since readings from within it may still arrive.
        self._memory.pauses = [pause for pause in self.pauses if (pause.end_ns or LATEST) > now_ns - 7 * DAY]

    def _keep_for_digest(self, member: Member, now_ns: int) -> None:
        digest.keep(self._memory, member, now_ns)
        self.changes.memory = self._memory

    def _revise_digest(self, member: Member) -> None:
        if digest.revise(self._memory, member):
            self.changes.memory = self._memory

    def _note_pause(self, pause: Pause, action: str, who: str, now_ns: int) -> None:
        scope = pause.device if pause.place == "*" else f"{pause.device} at {pause.place}"
        self.changes.acts.append(Act(now_ns, who, action, f"{scope}. {pause.note}".strip()))
