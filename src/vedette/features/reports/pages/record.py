"""The printable record of a place or a device, and its sign-off."""

import csv
import io
from datetime import date, timedelta
from typing import Annotated

from fastapi import APIRouter, Depends, Request, Response
from msgspec import Meta, Struct, structs

from vedette.core import words
from vedette.core.errors import InputError, NotFoundError
from vedette.core.series import Series
from vedette.core.times import MINUTE, to_datetime
from vedette.detect.rules.explain import describe
from vedette.detect.rules.limits import limits_of
from vedette.detect.rules.restating import as_shown
from vedette.engine.services import Services
from vedette.features.reports.inspection import Inspection, RecordedDay, RuleTerm, is_plain_limit
from vedette.features.reports.pages.places import devices_in
from vedette.features.reports.signoffs import SignOff, add_signoff, signoffs_of
from vedette.formats.export import spreadsheet_text
from vedette.web.access import Responding, TheServices
from vedette.web.bodies import documented, json_body
from vedette.web.pages.frame import HEADERS, packed, page, signed_in

USUAL_DAYS = 7
# What is signed ends a little before the signature, since the latest readings may still be on their way.
IN_TRANSIT = 5 * MINUTE

router = APIRouter()


class RecordSubject(Struct, forbid_unknown_fields=True):
    start: date
    end: date
    place: str = ""
    device: str = ""

    def inspect(self, request: Request, services: Services) -> Inspection:
        if bool(self.place) == bool(self.device):
            raise InputError("A record is of either a place or a device.")
        try:
            devices = self._devices(request, services)
        except NotFoundError:
            if not self.signoffs(services):
                raise
            devices = []  # What was signed has been deleted, and the record has to say so.
        return Inspection(services, devices, self.start, self.end)

    def signoffs(self, services: Services) -> list[SignOff]:
        return signoffs_of(services.store.database, self.place, services.store.series.names(self.device))

    def _devices(self, request: Request, services: Services) -> list[str]:
        if self.place:
            return [one.name for one in devices_in(request, self.place)]
        if not services.store.series.of_device(self.device):
            raise NotFoundError(f'No device reports as "{self.device}".')
        return [self.device]


class Signing(RecordSubject):
    note: Annotated[str, Meta(max_length=2000)] = ""


def _subject(
    services: TheServices,
    place: str = "",
    device: str = "",
    start: date | None = None,
    end: date | None = None,
) -> RecordSubject:
    device = device and services.store.series.device_named(device)
    end = end or to_datetime(services.clock(), services.zone).date()
    return RecordSubject(start or max(end, date(1970, 1, 1)) - timedelta(USUAL_DAYS - 1), end, place, device)


Asked = Annotated[RecordSubject, Depends(_subject)]


@router.get("/places/record", dependencies=[signed_in()])
def record_page(request: Request, services: TheServices, subject: Asked) -> Response:
    inspection, period = subject.inspect(request, services), (str(subject.start), str(subject.end))
    signoffs = subject.signoffs(services)
    retention_ns = services.store.archiver.keeping.age_ns
    return page(
        request,
        "places/record.html",
        subject=subject,
        query={name: str(value) for name, value in structs.asdict(subject).items() if value},
        title=subject.place or services.of_device(subject.device).name or subject.device,
        sheets=inspection.sheets(),
        retention_ns=retention_ns,
        has_expired=retention_ns and inspection.span.start_ns < services.clock() - retention_ns,
        limits=lambda day, series: [_limit(services, term, day, series) for term in day.rules],
        signed=[
            (one, one.digest == inspection.digest(one.until_ns), one.until_ns < inspection.span.end_ns)
            for one in signoffs
            if (one.first_day, one.last_day) == period
        ],
        other_periods=sorted({(one.first_day, one.last_day) for one in signoffs} - {period}, reverse=True)[
            :24
        ],
    )


@router.get("/places/record.csv", dependencies=[signed_in()])
def record_table(request: Request, services: TheServices, subject: Asked) -> Response:
    """Return the record's daily rows as a CSV file."""
    text = io.StringIO()
    table = csv.writer(text)
    table.writerow(
        [
            *("series", "unit", "limits", "date", "readings", "lowest", "mean", "highest"),
            *("minutes outside", "minutes unrecorded", "struck out"),
        ]
    )
    for sheet in subject.inspect(request, services).sheets():
        for day in sheet.days:
            limits = "; ".join(_limit(services, term, day, sheet.series) for term in day.rules)
            table.writerow(
                [
                    *map(spreadsheet_text, (sheet.series.name, sheet.series.display.unit, limits)),
                    *(day.date, day.readings),
                    *([f"{value:.10g}" for value in day.values] if day.values else [""] * 3),
                    *(round(span_ns / MINUTE, 2) for span_ns in (day.outside_ns, day.unrecorded_ns)),
                    day.struck,
                ]
            )
    headers = {
        **HEADERS,
        "Content-Disposition": f'attachment; filename="record-{subject.start}-{subject.end}.csv"',
    }
    return packed(request, text.getvalue().encode("utf-8-sig"), "text/csv", headers=headers)


@router.post("/api/signoffs", status_code=204, openapi_extra=documented(Signing))
def sign_off(
    request: Request, services: TheServices, grant: Responding, asked: Annotated[Signing, json_body(Signing)]
) -> None:
    """Say that you have checked the record of a `place` or a `device`, for the days `start` to `end`."""
    asked.device = asked.device and services.store.series.device_named(asked.device)
    inspection, now_ns = asked.inspect(request, services), services.clock()
    if not inspection.span.length_ns:
        raise InputError("That period has not begun, so there is nothing to sign.")
    until_ns = min(inspection.span.end_ns, now_ns - IN_TRANSIT)
    about = asked.place, asked.device, str(asked.start), str(asked.end)
    add_signoff(
        services.store.database,
        SignOff(*about, now_ns, grant.who, asked.note, until_ns, inspection.digest(until_ns)),
    )
    services.audit(
        grant.who, "signed a record", f"{asked.place or asked.device}, {asked.start} to {asked.end}"
    )


def _limit(services: Services, term: RuleTerm, day: RecordedDay, series: Series) -> str:
    """Describe a rule's limit on one day, like "at most 5 °C, from 14:20"."""
    rule, unit = as_shown(term.rule, [series]), series.display.unit
    limits = limits_of(rule, unit)
    said = f"{rule.name}: {describe(rule)}"
    if is_plain_limit(rule):
        ends = ("at least", rule.below, limits.low), ("at most", rule.above, limits.high)
        said = " and ".join(
            f"{word} {limit:.6g} {unit}".strip() for word, given, limit in ends if given is not None
        )
        said += f" ({words.duration(rule.for_.ns)} allowed)" if rule.for_ and rule.for_.ns else ""
        said += f", during {rule.during}" if rule.during else ""
    for word, time_ns in zip(("from", "until"), term.span, strict=True):
        if day.span.start_ns < time_ns < day.span.end_ns:
            said += f", {word} {to_datetime(time_ns, services.zone):%H:%M}"
    return said
