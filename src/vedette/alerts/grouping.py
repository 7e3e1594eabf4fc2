"""Which incident an alert belongs to."""

from collections.abc import Iterable, Mapping

from vedette.alerts.kinds import TROUBLES, UNKNOWN
from vedette.core.alert import Alert
from vedette.core.findings import Finding
from vedette.core.incident import Incident
from vedette.core.times import HOUR, LATEST, MINUTE

# How long after an incident's newest alert with the same key another is taken for the same problem.
_WINDOWS = {"rule": HOUR, "device": HOUR, "group": 15 * MINUTE, "place": 15 * MINUTE, "cause": 15 * MINUTE}
_WINDOWS["incident"] = LATEST  # One that another site has formed.
_OWN = ("rule", "device", "incident")
# Otherwise one dead sensor and one flaky one would make an incident that takes in everything, for good.
_SPREADS_FOR = HOUR


def keys_of(alert: Alert, place: str, group: str, alone: bool) -> list[str]:
    """Return what the alert may share with others, the closest bond first. Silences point to a gateway.

    With `alone`, it shares nothing with other devices.
    """
    if alert.incident:
        return [f"incident:{alert.incident}", *_rule_keys(alert.finding)]
    if alert.kind == UNKNOWN and not alone:  # Relays that are lost together share a network or a fuse.
        return ["cause:lost actuators"]
    if alert.kind in TROUBLES:  # Each is news, whatever people have been told of other actuators.
        return []
    bonds = {
        "device": alert.source.device or "(none)",
        "group": group,
        "place": place,
        "cause": "silent" if alert.kind in ("silent", "stale") else "",
    }
    shared = [f"{bond}:{name}" for bond, name in bonds.items() if name and (bond in _OWN or not alone)]
    return _rule_keys(alert.finding) + shared


def _rule_keys(finding: Finding) -> list[str]:
    """A rule is known by its name and by its limits, so that it is the same one when either is changed."""
    if not finding.rule:
        return []
    limits = " ".join(
        f"{side}={finding.evidence[side]}" for side in ("low", "high") if side in finding.evidence
    )
    return [f"rule:{finding.series} {known_by}" for known_by in (finding.rule, limits) if known_by]


class Bonds:
    """The newest active incident for each key."""

    def __init__(self, incidents: Iterable[Incident]) -> None:
        self._latest: dict[tuple[str, bool], Incident] = {}
        for incident in sorted(incidents, key=lambda incident: incident.latest_ns):
            self.tie(incident, incident.keys)

    def tie(self, incident: Incident, keys: Iterable[str]) -> None:
        self._latest.update(((key, incident.imported), incident) for key in keys)

    def extend(self, incident: Incident, keys: Iterable[str], time_ns: int) -> None:
        """Note that an alert with these keys has joined the incident."""
        since_ns = incident.opened_ns if incident.mattered_ns is None else incident.mattered_ns
        keys = [key for key in keys if _bond(key) in _OWN or time_ns - since_ns <= _SPREADS_FOR]
        incident.keys |= {key: max(time_ns, incident.keys.get(key, time_ns)) for key in keys}
        self.tie(incident, keys)

    def of_rule(self, keys: list[str], imported: bool) -> Incident | None:
        """Return the incident in which the same rule was last broken on the same series."""
        return next((self._latest.get((key, imported)) for key in keys if _bond(key) == "rule"), None)

    def find(self, keys: list[str], time_ns: int, imported: bool) -> Incident | None:
        """Imported and live alerts never mix. An incident that matters comes before a minor one."""
        taking = [
            incident
            for key in keys
            if (incident := self._latest.get((key, imported)))
            and incident.imported == imported
            and _takes(incident, key, time_ns)
        ]
        return min(taking, key=lambda incident: not incident.lead.matters, default=None)


def shared_keys(incident: Incident) -> dict[str, int]:
    """Return the keys by which other devices' alerts join the incident, each with its newest alert's time."""
    return {key: time_ns for key, time_ns in dict(incident.keys).items() if _bond(key) not in _OWN}


def would_take(incident: Incident, keys: Mapping[str, int]) -> bool:
    """Return whether live alerts with such keys would join the incident, were they in its partition."""
    return not incident.imported and any(
        key in incident.keys and _takes(incident, key, time_ns) for key, time_ns in keys.items()
    )


def as_one(found: Iterable[tuple[int, Incident]]) -> list[list[Incident]]:
    """Group incidents, each given with its partition, that one machine would have kept as one."""
    groups: list[dict[int, Incident]] = []
    latest: dict[tuple[str, bool], tuple[dict[int, Incident], Incident]] = {}
    for partition, incident in sorted(found, key=lambda pair: pair[1].opened_ns):
        keys, opened_ns = shared_keys(incident), incident.opened_ns
        taking = (
            group
            for key in keys
            for group, other in filter(None, [latest.get((key, incident.imported))])
            if partition not in group
            and other.lead.matters == incident.lead.matters
            and opened_ns <= min(other.keys[key] + _WINDOWS[_bond(key)], other.closed_ns or LATEST)
        )
        if (own := next(taking, None)) is None:
            groups.append(own := {})
        own[partition] = incident
        latest.update(((key, incident.imported), (own, incident)) for key in keys)
    return [list(group.values()) for group in groups]


def is_from_a_site(incident: Incident) -> bool:
    return any(_bond(key) == "incident" for key in incident.keys)


def is_relapse(incident: Incident, keys: Iterable[str], time_ns: int) -> bool:
    """Return whether the same rule was broken on the same series in this incident, a short while ago."""
    return any(
        _bond(key) == "rule" and key in incident.keys and _takes(incident, key, time_ns) for key in keys
    )


def _takes(incident: Incident, key: str, time_ns: int) -> bool:
    bond = _bond(key)
    if incident.shelved_until_ns:
        return bond in _OWN  # All of its devices' alerts, and no others.
    if incident.closed_ns is not None:
        return bond == "rule" and incident.lingers_until_ns != 0
    return abs(time_ns - incident.keys[key]) <= _WINDOWS[bond]


def _bond(key: str) -> str:
    return key.partition(":")[0]
