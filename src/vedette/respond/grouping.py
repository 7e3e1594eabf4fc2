"""Which incident an alert belongs to."""

from collections.abc import Iterable

from vedette.core.alert import Alert
from vedette.core.incident import Incident
from vedette.core.times import HOUR, MINUTE

# How long after an incident's newest alert another is taken for the same problem.
_WINDOWS = {"device": HOUR, "group": 15 * MINUTE, "place": 15 * MINUTE, "cause": 15 * MINUTE}


def keys_of(alert: Alert, place: str, group: str) -> list[str]:
    """What the alert may share with others, the closest bond first. Silences point to a common gateway."""
    shared = {
        "device": alert.source.device,
        "group": group,
        "place": place,
        "cause": "silent" * (alert.kind == "silent"),
    }
    return [f"{bond}:{name}" for bond, name in shared.items() if name]


class Bonds:
    """The newest active incident for each key."""

    def __init__(self, incidents: Iterable[Incident]) -> None:
        self._latest: dict[tuple[str, bool], Incident] = {}
        for incident in sorted(incidents, key=lambda incident: incident.latest_ns):
            self.tie(incident, incident.keys)

    def tie(self, incident: Incident, keys: Iterable[str]) -> None:
        self._latest.update(((key, incident.imported), incident) for key in keys)

    def find(self, keys: list[str], time_ns: int, imported: bool) -> Incident | None:
        """Imported and live alerts never mix. A shelved incident takes all of its devices' alerts."""
        for key in keys:
            bond, incident = key.partition(":")[0], self._latest.get((key, imported))
            if incident is None:
                continue
            if bond == "device" and incident.shelved_until_ns:
                return incident
            if incident.closed_ns is None and abs(time_ns - incident.latest_ns) <= _WINDOWS[bond]:
                return incident
        return None
