"""The printable record of a place or a device, and its sign-off."""

import csv
import io
from datetime import date, timedelta
from typing import Annotated
from urllib.parse import quote

from fastapi import APIRouter, Depends, Request, Response
from msgspec import Meta, structs

from vedette.core.times import to_datetime
from vedette.core.zones import find_zone
from vedette.engine.services import Services
from vedette.features.reports.inspection import check_size
from vedette.features.reports.pages.record_parts import (
    RecordSubject,
    Sign,
    WhichPart,
    WhichTables,
    check_signable,
    scope_of,
    signatures_of,
)
from vedette.features.reports.printing import in_one_pile
from vedette.features.reports.record_words import RecordWords
from vedette.formats.export import SEPARATORS, file_name
from vedette.formats.tables.options import DecimalMark
from vedette.web.access import Responding, TheServices
from vedette.web.bodies import documented, json_body
from vedette.web.pages.frame import HEADERS, packed, page, signed_in

USUAL_DAYS = 7

router = APIRouter()


class Signing(RecordSubject):
    note: Annotated[str, Meta(max_length=2000)] = ""


def _subject(
    services: TheServices,
    place: str = "",
    device: str = "",
    start: date | None = None,
    end: date | None = None,
) -> RecordSubject:
    end = end or to_datetime(services.clock(), services.zone).date()
    return RecordSubject(start or max(end, date(1970, 1, 1)) - timedelta(USUAL_DAYS - 1), end, place, device)


Asked = Annotated[RecordSubject, Depends(_subject)]


@router.get("/places/record", dependencies=[signed_in()])
def record_page(request: Request, services: TheServices, subject: Asked) -> Response:
    record, among = scope_of(services, subject)
    title, retention_ns = _title(services, subject), services.store.archiver.keeping.age_ns
    heading = f"Record of {title}, {subject.start} to {subject.end}"
    answers = services.store.partitions.ask(WhichPart(record, heading), among)
    parts = list(answers.replies.values())
    check_size(sum(part.series for part in parts))
    return page(
        request,
        "places/record.html",
        subject=subject,
        query={name: str(value) for name, value in structs.asdict(subject).items() if value},
        title=title,
        heading=heading,
        missing=answers.missing,
        left_out=[name for part in parts for name in part.left_out],
        other_periods=sorted({period for part in parts for period in part.other_periods}),
        sheets=in_one_pile(part.sheets for part in parts),
        signed=signatures_of(parts),
        say=RecordWords(find_zone(parts[0].zone)),
        retention_ns=retention_ns,
        has_expired=retention_ns and parts[0].start_ns < services.clock() - retention_ns,
    )


@router.get("/places/record.csv", dependencies=[signed_in()])
def record_table(
    request: Request, services: TheServices, subject: Asked, decimal: DecimalMark = "."
) -> Response:
    """Return the record's daily rows as a CSV file."""

    def written(cell: str | int | float) -> str | int:
        return f"{cell:.10g}".replace(".", decimal) if isinstance(cell, float) else cell

    record, among = scope_of(services, subject)
    tables = [one for own in services.store.partitions.ask(WhichTables(record), among).whole() for one in own]
    check_size(len(tables))
    table = csv.writer(text := io.StringIO(), delimiter=SEPARATORS[decimal])
    table.writerow(
        [
            *("series", "unit", "limits", "date", "readings", "lowest", "mean", "highest"),
            *("minutes outside", "minutes unrecorded", "struck out"),
        ]
    )
    for _, rows in sorted(tables, key=lambda one: one.order):
        table.writerows(map(written, row) for row in rows)
    name = file_name(f"Record of {_title(services, subject)}", subject.start, subject.end, ".csv")
    headers = {**HEADERS, "Content-Disposition": f"attachment; filename*=utf-8''{quote(name)}"}
    return packed(request, text.getvalue().encode("utf-8-sig"), "text/csv", headers=headers)


@router.post("/api/signoffs", status_code=204, openapi_extra=documented(Signing))
def sign_off(services: TheServices, grant: Responding, asked: Annotated[Signing, json_body(Signing)]) -> None:
    """Say that you have checked the record of a `place` or a `device`, for the days `start` to `end`."""
    partitions, subject = (
        services.store.partitions,
        RecordSubject(asked.start, asked.end, asked.place, asked.device),
    )
    record, among = scope_of(services, subject)
    check_signable(partitions.ask(WhichPart(record), among).whole())
    partitions.ask(Sign(record, grant.who, asked.note, services.clock()), among).whole()
    services.audit(
        grant.who, "signed a record", f"{subject.place or subject.device}, {asked.start} to {asked.end}"
    )


def _title(services: Services, subject: RecordSubject) -> str:
    return subject.place or services.store.series.title(subject.device)
