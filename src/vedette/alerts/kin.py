"""Which open alerts are one problem, so that a message about one stands for the others."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from vedette.core.findings import Finding, rank
from vedette.core.incident import Member
from vedette.core.outage import JITTER, LONGEST_SHARED_GAP, Outage
from vedette.core.times import HOUR, SECOND

# Only at about the same time: a loose wire last night says nothing of a thaw today.
SAME_FAULT_WITHIN = HOUR
# A dead boiler takes about this long to show in the last of a building's rooms.
CAUSE_SPREADS_FOR = 12 * HOUR

_OUTAGES = ("", "outage")
_ANY, _TOLD_AS = -2, -3  # No series has these ids.


class Kin:
    """The open alerts that matter, by series and by cause."""

    def __init__(self, members: Iterable[Member]) -> None:
        self._members: dict[tuple[str, int | str], dict[str, Member]] = defaultdict(dict)
        for member in members:
            self.add(member)

    def add(self, member: Member) -> None:
        if member.is_open and member.matters:
            for key in _kinships(member):
                self._members[key][member.alert] = member

    def remove(self, member: Member) -> None:
        for key in _kinships(member):
            self._members[key].pop(member.alert, None)

    def of(self, member: Member, finding: Finding, alone: bool) -> Iterator[Member]:
        """Yield the alerts, at least as severe, of which this new one would only be another sign.

        With `alone`, they are only those of its own device.
        """
        if _is_learned(finding):
            on_series = self._peers(member, (member.device, member.series))
            yield from (one for one in on_series if abs(member.onset_ns - one.onset_ns) <= SAME_FAULT_WITHIN)
        if member.cause:
            by_cause = self._peers(member, (member.place, member.cause), alone)
            yield from (one for one in by_cause if abs(member.onset_ns - one.onset_ns) <= CAUSE_SPREADS_FOR)
        if member.outage:
            yield from (one for one in self._peers(member, _OUTAGES, alone) if _speaks_for(one, member))

    def take_told_as(self, ended: str) -> list[Member]:
        """Return the silences that were told as this alert, which stands for them no longer."""
        return list(self._members.pop((ended, _TOLD_AS), {}).values())

    def on_device(self, device: str) -> list[Member]:
        return [member for member in self._members[device, _ANY].values() if not member.imported]

    def worsened_with(self, member: Member) -> Iterator[Member]:
        """Yield the alerts with the same cause that have lately got worse, and as often as this one."""
        for other in self._peers(member, (member.place, member.cause)) if member.cause else ():
            since_ns = other.worsened_ns
            is_lately = since_ns is not None and abs(member.as_of_ns - since_ns) <= CAUSE_SPREADS_FOR
            if is_lately and other.news >= member.news:
                yield other

    def _peers(self, member: Member, key: tuple[str, int | str], alone: bool = False) -> Iterator[Member]:
        peers = self._members[key]
        if alone:
            peers = {id_: one for id_, one in self._members[member.device, _ANY].items() if id_ in peers}
        alerts = peers.values()
        # Among thousands of silences, those that began together are the newest.
        for other in reversed(alerts) if key == _OUTAGES else alerts:
            if other.imported == member.imported and rank(other.severity) >= rank(member.severity):
                yield other


def outage_of(finding: Finding) -> Outage | None:
    if finding.kind != "silent" or "gap_s" not in finding.evidence:
        return None
    quiet_ns, usual_ns = (round(finding.evidence.get(key, 0) * SECOND) for key in ("gap_s", "usual_gap_s"))
    return Outage(finding.time_ns - quiet_ns, usual_ns, round(finding.evidence.get("stopped_with", 0)))


def time_to_return(outage: Outage) -> int:
    """Return how long a series may take to be heard again, once its gateway is back."""
    return min(2 * outage.gap_ns + 2 * JITTER, 2 * LONGEST_SHARED_GAP)


def stands_for(one: Member, other: Member, stopped: int) -> bool:
    """Return whether another partition's alert is kin. Its message told of `stopped` silent devices."""
    if rank(one.severity) < rank(other.severity):
        return False
    if other.cause and (one.place, one.cause) == (other.place, other.cause):
        return abs(one.onset_ns - other.onset_ns) <= CAUSE_SPREADS_FOR
    return _speaks_for(one, other, in_company=stopped > 1)


def _speaks_for(one: Member, other: Member, in_company: bool = False) -> bool:
    """Return whether they stopped together, and the first one's message says enough to cover the other.

    A message about one sensor alone never stands for another device.
    """
    if not (one.outage and other.outage and (in_company or one.outage.others or one.device == other.device)):
        return False
    first, last = sorted((one.outage, other.outage), key=lambda outage: outage.heard_ns)
    gap_ns = first.gap_ns if one.device == other.device else min(first.gap_ns, LONGEST_SHARED_GAP)
    return last.heard_ns - first.heard_ns <= gap_ns + JITTER


def _kinships(member: Member) -> Iterator[tuple[str, int | str]]:
    yield member.device, member.series
    yield member.device, _ANY
    if member.cause:
        yield member.place, member.cause
    # Only one that is told in its own name speaks for others, or failures in a row would make a chain.
    if member.outage:
        yield (member.told_as, _TOLD_AS) if member.told_as else _OUTAGES


def _is_learned(finding: Finding) -> bool:
    """An outage, or a trouble of Vedette's own, rests on no reading and has no evidence."""
    return not finding.rule and finding.kind != "silent" and (finding.index >= 0 or bool(finding.evidence))
