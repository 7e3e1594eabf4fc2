"""A partition's part of a record. Each keeps the sign-offs of its own series, with their own digest."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import date
from functools import partial
from typing import NamedTuple

from msgspec import Struct

from vedette.core.errors import InputError, NotFoundError
from vedette.core.partitions import SiteQuestion
from vedette.core.times import MINUTE
from vedette.engine.services import Services
from vedette.features.reports.inspection import Inspection, Sheet, check_size
from vedette.features.reports.printing import Order, PrintedSheet, order_of, printed
from vedette.features.reports.record_words import RecordWords
from vedette.features.reports.records import Record, Signature
from vedette.features.reports.signoffs import signoffs_of
from vedette.formats.export import spreadsheet_name
from vedette.web.owners import own_device
from vedette.web.pages.survey import Surveyor

PATIENCE_S = 120


class RecordSubject(Struct, forbid_unknown_fields=True):
    start: date
    end: date
    place: str = ""
    device: str = ""


class Holding(NamedTuple):
    is_known: bool
    """Whether there is such a device or place here, or a sign-off of one."""
    is_of_interest: bool


class Part(Struct, kw_only=True):
    series: int
    zone: str
    start_ns: int
    has_begun: bool
    left_out: list[str]
    other_periods: list[tuple[str, str]]
    sheets: list[PrintedSheet] = []
    signatures: list[Signature] = []


class Table(NamedTuple):
    order: Order
    rows: list[list[str | int | float]]


class WhatDoYouHold(SiteQuestion[Holding], frozen=True):
    subject: RecordSubject


class Scoped(NamedTuple):
    """A record, with what all its parts must agree on."""

    subject: RecordSubject
    may_be_any: bool


class WhichPart(SiteQuestion[Part], frozen=True):
    """Without a heading, it asks for no sheets and no signatures."""

    record: Scoped
    heading: str = ""
    patience_s = PATIENCE_S


class WhichTables(SiteQuestion[list[Table]], frozen=True):
    record: Scoped
    patience_s = PATIENCE_S


class Sign(SiteQuestion[None], frozen=True):
    record: Scoped
    who: str
    note: str
    at_ns: int
    patience_s = PATIENCE_S


def answer_questions(surveyor: Surveyor) -> None:
    partitions = surveyor.services.store.partitions
    partitions.on(WhatDoYouHold, partial(_holding, surveyor))
    partitions.on(WhichPart, partial(_part, surveyor))
    partitions.on(WhichTables, partial(_tables, surveyor))
    partitions.on(
        Sign, lambda asked: _record(surveyor, asked.record).sign(asked.who, asked.note, asked.at_ns)
    )


def scope_of(services: Services, subject: RecordSubject) -> tuple[Scoped, list[int]]:
    """Return the record and the partitions that may have a part in it, or say why there is none."""
    partitions = services.store.partitions
    if bool(subject.place) == bool(subject.device):
        raise InputError("A record is of either a place or a device.")
    subject.device = subject.device and own_device(services, subject.device)
    among = list(range(partitions.count)) if subject.place else [partitions.own or 0]
    answers = partitions.ask(WhatDoYouHold(subject), among)
    if not (answers.missing or any(one.is_known for one in answers.replies.values())):
        if subject.place:
            raise NotFoundError(f'No device is in a place called "{subject.place}".')
        raise NotFoundError(f'No device reports as "{subject.device}".')
    return Scoped(subject, not any(one.is_of_interest for one in answers.replies.values())), among


def check_signable(parts: Sequence[Part]) -> None:
    if not any(part.has_begun for part in parts):
        raise InputError("That period has not begun, so there is nothing to sign.")
    if not (series := sum(part.series for part in parts)):
        raise InputError("Nothing is recorded for that period, so there is nothing to sign.")
    check_size(series)


def signatures_of(parts: Sequence[Part]) -> list[Signature]:
    """A signature holds only if it does in every part that has series."""
    alike: dict[tuple[int, str, str], dict[int, Signature]] = defaultdict(dict)
    for number, part in enumerate(parts):
        for one in part.signatures:
            alike[one.signoff.time_ns, one.signoff.who, one.signoff.note][number] = one
    return [
        next(iter(own.values()))._replace(
            holds=all(
                own[number].holds if number in own else not part.series for number, part in enumerate(parts)
            )
        )
        for _, own in sorted(alike.items(), key=lambda pair: pair[0][0])
    ]


def _devices(surveyor: Surveyor, subject: RecordSubject) -> list[str]:
    if subject.place:
        return [one.name for one in surveyor.current().devices if one.place == subject.place]
    return [subject.device] if surveyor.services.store.series.of_device(subject.device) else []


def _holding(surveyor: Surveyor, asked: WhatDoYouHold) -> Holding:
    """What was signed may have been moved or deleted since."""
    store, subject, devices = surveyor.services.store, asked.subject, _devices(surveyor, asked.subject)
    is_known = bool(devices or signoffs_of(store.database, subject.place, store.series.names(subject.device)))
    inspection = Inspection(surveyor.services, subject.start, subject.end)
    own = (store.series[id_] for device in devices for id_ in store.series.of_device(device))
    return Holding(is_known, any(map(inspection.is_of_interest, own)))


def _record(surveyor: Surveyor, scoped: Scoped) -> Record:
    subject, devices = scoped.subject, _devices(surveyor, scoped.subject)
    days = subject.start, subject.end
    return Record(surveyor.services, subject.place, subject.device, days, devices, scoped.may_be_any)


def _part(surveyor: Surveyor, asked: WhichPart) -> Part:
    record = _record(surveyor, asked.record)
    inspection, say = record.inspection, RecordWords(record.inspection.zone)
    part = Part(
        series=len(record.ids),
        zone=inspection.zone.key,
        start_ns=inspection.span.start_ns,
        has_begun=inspection.span.length_ns > 0,
        left_out=[series.name for series in record.left_out],
        other_periods=record.other_periods,
    )
    if asked.heading:
        sheets = inspection.sheets(record.ids)
        part.sheets = [printed(surveyor.services, sheet, say, asked.heading, "") for sheet in sheets]
        part.signatures = record.signatures()
    return part


def _tables(surveyor: Surveyor, asked: WhichTables) -> list[Table]:
    record = _record(surveyor, asked.record)
    say = RecordWords(record.inspection.zone)
    return [
        Table(order_of(surveyor.services, sheet.series), _rows(sheet, say))
        for sheet in record.inspection.sheets(record.ids)
    ]


def _rows(sheet: Sheet, say: RecordWords) -> list[list[str | int | float]]:
    series = sheet.series
    return [
        [
            *map(spreadsheet_name, (series.name, series.display.unit, "; ".join(say.limits(day, series)))),
            *(str(day.date), day.readings),
            *(map(float, day.values) if day.values else [""] * 3),
            *(float(round(ns / MINUTE, 2)) for ns in (day.outside_ns, day.unrecorded_ns)),
            day.struck,
        ]
        for day in sheet.days
    ]
