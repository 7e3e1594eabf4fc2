"""Routes that say how soon each likely fault would be told, and why something was not."""

from dataclasses import replace
from functools import partial
from typing import Annotated, Any, ClassVar

from fastapi import APIRouter, Query, Response

from vedette.core.errors import NotFoundError
from vedette.core.settings import encode_settings
from vedette.core.times import SECOND, parse_bound, parse_duration, to_seconds
from vedette.engine.services import Services
from vedette.replays.protection import Prospect, prospects, worth_trying
from vedette.replays.why import FURTHEST_REACH, REASONS, account_of
from vedette.web.access import TheServices, needs
from vedette.web.joining import (
    Listing,
    Stretch,
    one_after_another,
)
from vedette.web.owners import own_device
from vedette.web.pages.charts import FIRST_NS, LAST_NS
from vedette.web.readings import find_series
from vedette.web.replies import Paged, json_reply

MOST_SERIES = 200

router = APIRouter(prefix="/api", tags=["Protection"])


class WhichProspects(Listing, frozen=True):
    device: str | None = None

    patience_s: ClassVar[float] = 300


def answer_questions(services: Services) -> None:
    services.store.partitions.on(WhichProspects, partial(_own_prospects, services))


@router.get("/protection", dependencies=[needs("view")])
def list_prospects(services: TheServices, page: Paged, device: str | None = None) -> Response:
    """List how soon each likely fault would reach a channel if it began now. `seconds` is null for never.

    `limit` and `offset` count series.
    """
    page = replace(page, limit=min(page.limit, MOST_SERIES))
    if not device:
        return one_after_another(page, WhichProspects())
    return page.reply(*_own_prospects(services, WhichProspects(device, offset=page.offset, limit=page.limit)))


@router.get("/why", dependencies=[needs("view")])
def explain_moment(
    services: TheServices,
    device: str,
    metric: str,
    at: str,
    tag: Annotated[list[str] | None, Query()] = None,
    within: str = "30m",
) -> Response:
    """Explain the most unusual reading near a time: what was usual, and who was told or why nobody was."""
    series = find_series(services, device, metric, tag or [])
    at_ns = min(max(parse_bound(at, services.zone, services.clock()), FIRST_NS), LAST_NS)
    account = account_of(services, series, at_ns, min(parse_duration(within), FURTHEST_REACH))
    reason = [*REASONS[account.outcome]]
    if account.outcome == "too small":
        reason.append(services.quantity(series).matters_in(account.source.display.unit))
    if account.unbroken:
        reason.append(f"The rule “{account.unbroken}” was not broken for long enough, or not yet in force.")
    return json_reply(
        {
            "time": to_seconds(account.time_ns),
            "value": account.value,
            "usual": account.usual,
            "unit": account.source.unit,
            "outcome": account.outcome,
            "reason": " ".join(filter(None, reason)),
            "sent": [{"channel": channel, "time": to_seconds(time_ns)} for channel, time_ns in account.sent],
            "incident": account.alert and account.alert.incident,
        }
    )


def series_to_try(services: Services, device: str | None) -> list[int]:
    index = services.store.series
    if not device:
        return worth_trying(services, range(len(index)))
    if not (ids := index.of_device(own_device(services, device))):
        raise NotFoundError(f'No device called "{device}" has sent readings.')
    return worth_trying(services, ids)


def _own_prospects(services: Services, asked: WhichProspects) -> Stretch:
    ids = series_to_try(services, asked.device)
    return Stretch(
        [_shown(services, one) for id_ in asked.of(ids) for one in prospects(services, id_)], len(ids)
    )


def _shown(services: Services, prospect: Prospect) -> dict[str, Any]:
    source, heard, remedy = prospect.source, prospect.heard, prospect.remedy
    return {
        "device": source.device,
        "metric": source.metric,
        "tags": dict(source.tags),
        "series": services.store.partitions.site_id(prospect.series),
        "fault": prospect.fault.name,
        "seconds": _seconds(heard and heard.after_ns),
        "channels": heard.channels if heard else [],
        "noticed_seconds": _seconds(prospect.noticed_ns),
        "in_time": not prospect.is_gap,
        "obstacle": prospect.obstacle,
        "text": prospect.sentence,
        "rule": remedy and encode_settings(remedy.rule),
        "rule_seconds": _seconds(remedy and remedy.heard.after_ns),
    }


def _seconds(span_ns: int | None) -> int | None:
    return None if span_ns is None else round(span_ns / SECOND)
