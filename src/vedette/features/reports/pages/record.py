"""The printable record of a place or a device, and its sign-off."""

import csv
import io
from datetime import date, timedelta
from typing import Annotated
from urllib.parse import quote

from fastapi import APIRouter, Depends, Request, Response
from msgspec import Meta, Struct, structs

from vedette.core.errors import InputError, NotFoundError
from vedette.core.times import MINUTE, to_datetime
from vedette.engine.services import Services
from vedette.features.reports.pages.places import devices_in
from vedette.features.reports.record_words import RecordWords
from vedette.features.reports.records import Record
from vedette.features.reports.signoffs import signoffs_of
from vedette.formats.export import SEPARATORS, file_name, spreadsheet_name
from vedette.formats.tables.options import DecimalMark
from vedette.web.access import Responding, TheServices
from vedette.web.bodies import documented, json_body
from vedette.web.pages.frame import HEADERS, packed, page, signed_in

USUAL_DAYS = 7

router = APIRouter()


class RecordSubject(Struct, forbid_unknown_fields=True):
    start: date
    end: date
    place: str = ""
    device: str = ""

    def record(self, request: Request, services: Services) -> Record:
        if bool(self.place) == bool(self.device):
            raise InputError("A record is of either a place or a device.")
        try:
            devices = self._devices(request, services)
        except NotFoundError:
            if not signoffs_of(services.store.database, self.place, services.store.series.names(self.device)):
                raise
            devices = []  # What was signed has been moved or deleted.
        return Record(services, self.place, self.device, (self.start, self.end), devices)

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
    record, retention_ns = subject.record(request, services), services.store.archiver.keeping.age_ns
    return page(
        request,
        "places/record.html",
        subject=subject,
        query={name: str(value) for name, value in structs.asdict(subject).items() if value},
        record=record,
        sheets=record.inspection.sheets(record.ids),
        signed=record.signatures(),
        say=RecordWords(record.inspection.zone),
        retention_ns=retention_ns,
        has_expired=retention_ns and record.inspection.span.start_ns < services.clock() - retention_ns,
    )


@router.get("/places/record.csv", dependencies=[signed_in()])
def record_table(
    request: Request, services: TheServices, subject: Asked, decimal: DecimalMark = "."
) -> Response:
    """Return the record's daily rows as a CSV file."""

    def number(value: float) -> str:
        return f"{value:.10g}".replace(".", decimal)

    record, text = subject.record(request, services), io.StringIO()
    table, say = csv.writer(text, delimiter=SEPARATORS[decimal]), RecordWords(record.inspection.zone)
    table.writerow(
        [
            *("series", "unit", "limits", "date", "readings", "lowest", "mean", "highest"),
            *("minutes outside", "minutes unrecorded", "struck out"),
        ]
    )
    for sheet in record.inspection.sheets(record.ids):
        for day in sheet.days:
            limits = "; ".join(say.limits(day, sheet.series))
            table.writerow(
                [
                    *map(spreadsheet_name, (sheet.series.name, sheet.series.display.unit, limits)),
                    *(day.date, day.readings),
                    *(map(number, day.values) if day.values else [""] * 3),
                    *(number(round(ns / MINUTE, 2)) for ns in (day.outside_ns, day.unrecorded_ns)),
                    day.struck,
                ]
            )
    name = file_name(f"Record of {record.title}", subject.start, subject.end, ".csv")
    headers = {**HEADERS, "Content-Disposition": f"attachment; filename*=utf-8''{quote(name)}"}
    return packed(request, text.getvalue().encode("utf-8-sig"), "text/csv", headers=headers)


@router.post("/api/signoffs", status_code=204, openapi_extra=documented(Signing))
def sign_off(
    request: Request, services: TheServices, grant: Responding, asked: Annotated[Signing, json_body(Signing)]
) -> None:
    """Say that you have checked the record of a `place` or a `device`, for the days `start` to `end`."""
    asked.device = asked.device and services.store.series.device_named(asked.device)
    asked.record(request, services).sign(grant.who, asked.note)
    services.audit(
        grant.who, "signed a record", f"{asked.place or asked.device}, {asked.start} to {asked.end}"
    )
