"""The weekly summary, on a page and in the API, and the list of a month's records."""

from datetime import date
from typing import Annotated

from fastapi import APIRouter, Depends, Query, Request, Response

from vedette.core.errors import InputError
from vedette.core.times import FIRST_BELIEVED, parse_bound, to_datetime, to_seconds
from vedette.features.reports.monthly import Month, month_before
from vedette.features.reports.scope import Scope
from vedette.features.reports.summary.text import Summary
from vedette.features.reports.summary.week import Summaries
from vedette.web.access import TheServices, needs
from vedette.web.pages.frame import page, signed_in
from vedette.web.replies import json_reply
from vedette.web.shell import provided

PATIENCE_S = 2

router = APIRouter()

Pattern = Annotated[str, Query(max_length=512)]


def _scope(device: Pattern = "*", place: Pattern = "*") -> Scope:
    return Scope(device or "*", place or "*")


TheScope = Annotated[Scope, Depends(_scope)]


def _summary(
    services: TheServices,
    summaries: Annotated[Summaries, provided(Summaries)],
    scope: TheScope,
    end: str | None = None,
) -> Summary:
    end_ns = min(parse_bound(end, services.zone, services.clock()), services.clock())
    if end and end_ns < FIRST_BELIEVED:
        raise InputError("The week must end in 2001 or later.")
    return summaries.of(scope, end_ns, PATIENCE_S)


Asked = Annotated[Summary, Depends(_summary)]


@router.get("/api/summary", dependencies=[needs("view")])
def get_summary(summary: Asked) -> Response:
    """Sum up the seven days up to now or to `end`, for the patterns `device` and `place`."""
    return json_reply(
        {
            "text": summary.text,
            "title": summary.title,
            "start": to_seconds(summary.period.start_ns),
            "end": to_seconds(summary.period.end_ns),
            "quiet": summary.is_quiet,
            "whole": not summary.missing,
            "sections": [
                {"heading": heading, "lines": [line.text for line in lines]}
                for heading, lines in summary.sections
            ],
        }
    )


@router.get("/summary", dependencies=[signed_in()])
def summary_page(request: Request, services: TheServices, summary: Asked) -> Response:
    sent_to = [channel for channel in services.settings.channels if channel.summary != "off"]
    return page(request, "summary.html", summary=summary, sent_to=sent_to)


@router.get("/places/records", dependencies=[signed_in()])
def records_page(
    request: Request,
    services: TheServices,
    scope: TheScope,
    month: Annotated[str, Query(pattern=r"^(20\d\d-(0[1-9]|1[0-2]))?$")] = "",
) -> Response:
    today = to_datetime(services.clock(), services.zone).date()
    asked = Month(services, scope, date.fromisoformat(f"{month}-01") if month else month_before(today))
    return page(request, "places/records.html", month=asked)
