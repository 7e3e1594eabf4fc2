"""Incidents as a list shows them, whichever partition they are of."""

from collections.abc import Iterable

from msgspec import Struct, structs

from vedette.alerts import grouping
from vedette.core.incident import Incident
from vedette.engine.services import Services


class IncidentRow(Struct):
    incident: Incident
    """Without its alerts, and with only the keys that other devices may share."""
    partition: int
    is_paused: bool


def row_of(services: Services, incident: Incident) -> IncidentRow:
    keys = grouping.shared_keys(incident)
    bare = structs.replace(incident, keys=keys, members={}, told={}, answered=set())
    is_paused = services.alerts.is_paused(incident.lead.device)
    return IncidentRow(bare, services.store.partitions.own or 0, is_paused)


def paused_devices(rows: Iterable[IncidentRow]) -> set[str]:
    return {row.incident.lead.device for row in rows if row.is_paused}
