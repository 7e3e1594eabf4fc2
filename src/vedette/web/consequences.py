"""What a deletion or a merge would do, for people to weigh before they ask for it."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from vedette.core.times import EARLIEST, LATEST
from vedette.detect.rules.review import review
from vedette.engine.services import Services
from vedette.formats.parquet import Selection
from vedette.web.extension import SignedRecord, SignedRecords
from vedette.web.rules import AllSeries


class Stored(NamedTuple):
    readings: int
    first_ns: int
    last_ns: int


class Loss(NamedTuple):
    series: list[int]
    stored: Stored
    alerts: int
    open_alerts: int
    rules: list[str]
    """The names of the rules that would then watch nothing."""
    signed: list[SignedRecord]


def stored_of(services: Services, ids: Sequence[int]) -> Stored:
    view, totals = services.store.history.counted()
    known = np.array(sorted(id_ for id_ in ids if id_ < len(totals)), np.int32)
    if not (readings := int(totals["count"][known].sum())):
        return Stored(0, 0, 0)
    return Stored(readings, view.extent(Selection(known)).first_ns, int(totals["last_ns"][known].max()))


def loss_of(services: Services, ids: Sequence[int]) -> Loss:
    settings, going = services.settings, set(ids)
    alerts = services.store.alerts.of_series(ids, EARLIEST, LATEST, LATEST)
    partitions = services.store.partitions
    elsewhere = partitions.ask(AllSeries(), set(range(partitions.count)) - {partitions.own or 0}).whole()
    every = [*services.store.series, *(one for own in elsewhere for one in own)]
    reviews = review(settings.detect, settings.rule_sets, every)
    return Loss(
        list(ids),
        stored_of(services, ids),
        len(alerts),
        sum(alert.ended_ns is None for alert in alerts),
        list(dict.fromkeys(one.rule.name for one in reviews if one.series and going.issuperset(one.series))),
        signed_records(services, dict.fromkeys(ids)),
    )


def signed_records(services: Services, moves: Mapping[int, str | None]) -> list[SignedRecord]:
    """`moves` has the device to which each series' readings would go, or None if they would be deleted."""
    return [record for records in services.events.ask(SignedRecords(moves)) for record in records]
