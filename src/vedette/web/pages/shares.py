"""A partition's share of the overview: its counts, and no more rows than the page could show."""

from collections.abc import Iterable
from typing import Generic, Literal, NamedTuple, TypeVar

import numpy as np
from msgspec import Struct

from vedette.core.findings import rank
from vedette.core.incident import Incident, Member
from vedette.core.links import Links
from vedette.core.partitions import PAGE_PATIENCE_S, SiteQuestion
from vedette.core.series_index import SeriesIndex
from vedette.core.times import DAY
from vedette.engine.services import Services
from vedette.web.extension import Gap
from vedette.web.named_device import NamedDevice
from vedette.web.offers import Offers, ShownOffer
from vedette.web.pages.gauges import Moment
from vedette.web.pages.incident_rows import IncidentRow, row_of
from vedette.web.pages.protection import gaps
from vedette.web.pages.survey import Device, RuleProblem, Surveyor

SERIES_PER_DEVICE = 4
INCIDENTS_SHOWN, OFFERS_SHOWN, PASSERS_BY_SHOWN = 6, 3, 50
MISSED_FOR = DAY
"""How long an incident stays in view if it ended before anyone acknowledged it."""

Kind = Literal["", "alerts", "learning", "stale"]
Row = TypeVar("Row")


class Top(Struct, Generic[Row]):
    """The first rows of a list, and its length."""

    rows: list[Row]
    count: int


class Card(NamedTuple):
    device: NamedDevice
    ids: list[int]
    """The site's ids of the series that it shows. A device of which nothing is known has none."""
    series: int = 0
    is_paused: bool = False


class Share(Struct, kw_only=True):
    cards: Top[Card]
    counts: dict[str, int]
    reporting: int
    places: list[str]
    incidents: Top[IncidentRow]
    missed: Top[IncidentRow]
    noticed: Top[tuple[str, Member]]
    is_alarm: bool
    offers: list[ShownOffer]
    gaps: list[Gap]
    rule_problems: list[RuleProblem]
    rules_applied: set[str]
    rejected: int
    passers_by: Top[str]


class WhatIsYourShare(SiteQuestion[Share], frozen=True):
    terms: list[str]
    place: str
    show: Kind
    cards: int
    patience_s = PAGE_PATIENCE_S


def share_of(surveyor: Surveyor, links: Links, offers: Offers, asked: WhatIsYourShare) -> Share:
    services, survey = surveyor.services, surveyor.current()
    now, site_id = Moment.now(services), services.store.partitions.site_id
    incidents = sorted(services.alerts.open_incidents(), key=by_urgency)
    kinds = {
        "": np.ones(len(survey.devices), np.bool_),
        "alerts": survey.devices_with(now.alerted),
        "learning": survey.learning,
        "stale": survey.devices_with(now.stale),
    }
    found = [
        (device, ids)
        for device, is_of_kind in zip(survey.devices, kinds[asked.show].tolist(), strict=True)
        if is_of_kind
        and asked.place in ("", device.place)
        and (ids := _matching(device, asked.terms, services.store.series))
    ]

    def card(device: Device, ids: list[int]) -> Card:
        shown = sorted(ids, key=lambda id_: not now.alerted[id_])[:SERIES_PER_DEVICE]
        is_paused = services.alerts.is_paused(device.name)
        return Card(device.named, list(map(site_id, shown)), len(device.series), is_paused)

    def top(listed: list[Incident]) -> Top[IncidentRow]:
        return Top([row_of(services, one) for one in listed[:INCIDENTS_SHOWN]], len(listed))

    noticed = services.alerts.noticed()
    return Share(
        cards=Top([card(*one) for one in found[: asked.cards]], len(found)),
        counts={kind: int(flags.sum()) for kind, flags in kinds.items()},
        reporting=survey.reporting,
        places=list(dict.fromkeys(device.place for device in survey.devices if device.place)),
        incidents=top([incident for incident in incidents if incident.lead.matters]),
        missed=top(_missed(services)),
        noticed=Top(noticed[:INCIDENTS_SHOWN], len(noticed)),
        is_alarm=any(rank(incident.lead.severity) >= rank("alarm") for incident in incidents),
        offers=offers.current()[:OFFERS_SHOWN],
        gaps=list(gaps(services, links, survey, stale=~survey.devices_with(~now.stale))),
        rule_problems=survey.rule_problems,
        rules_applied=survey.rules_applied,
        rejected=services.intake.rejects.total,
        passers_by=Top(survey.passers_by[::-1][:PASSERS_BY_SHOWN], len(survey.passers_by)),
    )


def by_urgency(incident: Incident) -> tuple[bool, int, int]:
    """Return a sort key: the unanswered first, then the worst, then the newest."""
    return incident.state != "open", -rank(incident.lead.severity), -incident.opened_ns


def lacking(device: Device | NamedDevice, terms: Iterable[str]) -> list[str]:
    """Return the terms of a search that are in neither a device's names nor its place."""
    own = f"{device.name} {device.title} {device.place}".casefold()
    return [term for term in terms if term not in own]


def _matching(device: Device, terms: list[str], index: SeriesIndex) -> list[int]:
    """Return the series that, with their device and place, have every term in their names."""
    if not (terms and (rest := lacking(device, terms))):
        return device.series
    names = (
        (id_, f"{index[id_].metric} {index[id_].name} {index[id_].caption}".casefold())
        for id_ in device.series
    )
    return [id_ for id_, name in names if all(term in name for term in rest)]


def _missed(services: Services) -> list[Incident]:
    """Return what ended unacknowledged, unless all that it was about has been deleted."""
    store, index = services.store, services.store.series

    def is_there(series: int) -> bool:
        return not index[index.final(series)].fate

    return [
        incident
        for incident in store.incidents.missed(services.clock() - MISSED_FOR)
        if is_there(incident.lead.series)
        or any(is_there(alert.finding.series) for alert in store.alerts.of_incident(incident.id))
    ]
