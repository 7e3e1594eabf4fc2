"""Incidents as a list shows them, whichever partition they are of."""

from collections.abc import Iterable

from msgspec import Struct, structs

from vedette.alerts import grouping
from vedette.core.findings import rank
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


def folded(rows: Iterable[IncidentRow]) -> list[Incident]:
    """Return one incident for each problem, however many partitions have a part of it."""
    return list(map(_whole, grouping.as_one((row.partition, row.incident) for row in rows)))


def _whole(parts: list[Incident]) -> Incident:
    """The part that most needs a person stands for the others."""
    shown = min(
        parts, key=lambda one: (one.closed_ns is not None, one.state != "open", -rank(one.lead.severity))
    )
    return structs.replace(
        shown,
        count=sum(one.count for one in parts),
        opened_ns=parts[0].opened_ns,
        closed_ns=shown.closed_ns and max(one.closed_ns or 0 for one in parts),
    )
