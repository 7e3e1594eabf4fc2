"""Routes by which people correct the record."""

from typing import Annotated, Any, Literal, TypeVar

from fastapi import APIRouter, Request, Response
from msgspec import Meta, Struct, json

from vedette.core.errors import InputError, NotFoundError
from vedette.core.partitions import SiteQuestion
from vedette.core.periods import with_rounding
from vedette.core.times import EARLIEST, LATEST, MICROSECOND, SECOND, parse_bound, to_datetime, to_seconds
from vedette.detect.verdicts.known import NOTHING_KNOWN, Known, to_json
from vedette.engine.services import Services
from vedette.store.strikes import Strike
from vedette.web.access import Responding, TheServices, needs
from vedette.web.bodies import documented, json_body
from vedette.web.joining import (
    joined,
)
from vedette.web.owners import own_device
from vedette.web.readings import find_series
from vedette.web.replies import json_reply

router = APIRouter(prefix="/api", tags=["Corrections"])

Pattern = TypeVar("Pattern")


class Period(Struct, forbid_unknown_fields=True, kw_only=True):
    device: str
    start: float | str
    end: float | str

    def bounds(self, services: Services) -> tuple[int, int]:
        start_ns, end_ns = (
            parse_bound(self.start, services.zone, EARLIEST),
            parse_bound(self.end, services.zone, LATEST),
        )
        if end_ns < start_ns:
            raise InputError("The period must not end before it starts.")
        # A page shows times to the second, so a reading at 12:00:05.3 lies in a period that ends at 12:00:05.
        if isinstance(self.end, str) and ":" in self.end and end_ns % SECOND == 0:
            end_ns = min(end_ns + SECOND - MICROSECOND, LATEST)
        return start_ns, end_ns


class Mark(Period):
    meaning: Literal["normal", "missed"]
    metric: str | None = None


class Striking(Period):
    metric: str
    reason: Annotated[str, Meta(max_length=1000)] = ""
    tags: dict[str, str] = {}


class WhichStrikes(SiteQuestion[list[dict[str, Any]]], frozen=True):
    pass


class WhichPatterns(SiteQuestion[list[Known]], frozen=True):
    pass


def answer_questions(services: Services) -> None:
    services.store.partitions.on(WhichStrikes, lambda _: _own_strikes(services))
    services.store.partitions.on(WhichPatterns, lambda _: [services.runner.pipeline.verdicts.export()])


@router.post("/marks", status_code=204, openapi_extra=documented(Mark))
def add_mark(services: TheServices, grant: Responding, mark: Annotated[Mark, json_body(Mark)]) -> None:
    """Say that a period was normal, or held an event that was missed. The metric may be left out."""
    index = services.store.series
    ids = [
        id_
        for id_ in index.of_device(own_device(services, mark.device))
        if mark.metric in (None, index[id_].metric)
    ]
    if not ids:
        raise NotFoundError(f'There is no series "{mark.device} {mark.metric or "*"}".')
    services.feedback.mark(ids, *with_rounding(*mark.bounds(services)), mark.meaning)
    services.audit(
        grant.who,
        f"marked as {mark.meaning}",
        f"{mark.device}, {_in_words(services, *mark.bounds(services))}",
    )


@router.get("/patterns", dependencies=[needs("view")])
def export_patterns(request: Request) -> Response:
    """Export what verdicts and missed events have taught, as a file for another site's `known`."""
    taught = sum(joined(request, WhichPatterns()), NOTHING_KNOWN)
    once = Known(1, _distinct(taught.verdicts), _distinct(taught.missed))
    return Response(to_json(once), media_type="application/json")


@router.post("/strikes", openapi_extra=documented(Striking))
def add_strike(
    services: TheServices, grant: Responding, asked: Annotated[Striking, json_body(Striking)]
) -> Response:
    """Strike out a period's readings. They stay stored, but are no longer shown, exported or learned from."""
    series = find_series(services, asked.device, asked.metric, list(map("=".join, asked.tags.items())))
    strike = services.feedback.strike(
        Strike(series, *asked.bounds(services), asked.reason, grant.who, services.clock())
    )
    services.audit(grant.who, "struck out", _struck(services, strike))
    return json_reply({"id": services.store.partitions.site_id(strike.id or 0)})


@router.get("/strikes", dependencies=[needs("view")])
def list_strikes(request: Request) -> Response:
    return json_reply(sorted(joined(request, WhichStrikes()), key=lambda strike: strike["created"]))


def _own_strikes(services: Services) -> list[dict[str, Any]]:
    index = services.store.series
    return [
        {
            "id": services.store.partitions.site_id(strike.id or 0),
            "device": index[strike.series].device,
            "metric": index[strike.series].metric,
            "start": to_seconds(strike.start_ns),
            "end": to_seconds(strike.end_ns),
            "reason": strike.reason,
            "who": strike.who,
            "created": to_seconds(strike.created_ns),
        }
        for strike in services.store.history.view.strikes
    ]


@router.delete("/strikes/{id}", status_code=204)
def remove_strike(services: TheServices, grant: Responding, id: int) -> None:
    id = services.store.partitions.local_id(id)
    struck = [_struck(services, one) for one in services.store.history.view.strikes if one.id == id]
    services.feedback.restore(id)
    services.audit(grant.who, "removed a strike", *struck)


def _distinct(patterns: tuple[Pattern, ...]) -> tuple[Pattern, ...]:
    """Each partition also exports those that the settings give to all."""
    return tuple({json.encode(one): one for one in patterns}.values())


def _struck(services: Services, strike: Strike) -> str:
    return (
        f"{services.store.series[strike.series].name}, {_in_words(services, strike.start_ns, strike.end_ns)}"
    )


def _in_words(services: Services, start_ns: int, end_ns: int) -> str:
    def when(time_ns: int, open_end: str) -> str:
        is_open = time_ns in (EARLIEST, LATEST)
        return open_end if is_open else f"{to_datetime(time_ns, services.zone):%d %b %Y %H:%M %Z}"

    return f"from {when(start_ns, 'the start')} to {when(end_ns, 'the end')}"
