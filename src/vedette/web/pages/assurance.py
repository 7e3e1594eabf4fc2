"""The parts of pages that answer "Would I be told?" and "Why didn't it tell me?"."""

import glob
import time
from typing import Annotated

from fastapi import APIRouter, Query, Request, Response
from msgspec import structs

from vedette.core import words
from vedette.core.patterns import fits
from vedette.core.series import Series
from vedette.core.settings import encode_settings
from vedette.core.times import MINUTE, SECOND, parse_bound
from vedette.detect.rules.explain import describe
from vedette.detect.rules.restating import as_shown
from vedette.detect.rules.settings import Rule
from vedette.replays.protection import OBSTACLES, Prospect, prospects, soon
from vedette.replays.why import FURTHEST_REACH, REASONS, account_of
from vedette.web.access import TheServices
from vedette.web.pages.charts import FIRST_NS, LAST_NS, MOST_PANELS, known_series
from vedette.web.pages.frame import page, signed_in
from vedette.web.pages.gauges import by_weight
from vedette.web.protection import series_to_try

PATIENCE_S, SERIES_SHOWN = 2.0, 8
"""Series are tried for this long, and no more than so many, before the rest are left for a tap."""

router = APIRouter(dependencies=[signed_in()])


@router.get("/protection")
def would_i_be_told(
    request: Request, services: TheServices, device: str, offset: Annotated[int, Query(ge=0)] = 0
) -> Response:
    ids = by_weight(services, series_to_try(services, device))[offset:]
    until_s = time.monotonic() + PATIENCE_S
    tried: list[list[Prospect]] = []
    while len(tried) < min(len(ids), SERIES_SHOWN) and not (tried and time.monotonic() > until_s):
        tried.append(prospects(services, ids[len(tried)]))
    return page(
        request,
        "assurance/prospects.html",
        device=device,
        tried=list(filter(None, tried)),
        offset=offset,
        next_offset=offset + len(tried),
        untried=len(ids) - len(tried),
        obstacles=OBSTACLES,
        soon=soon,
        entry_of=encode_settings,
        describe=_in_words,
    )


def _in_words(rule: Rule, series: Series) -> str:
    """Describe a rule under its series' name, where it needs no subject but "it"."""
    said = describe(structs.replace(as_shown(rule, [series]), device=None, metric="it", tags={}))
    return f"{said}, or silent for {words.duration(rule.max_age.ns)}," if rule.max_age else said


@router.get("/chart/why")
def why_was_i_not_told(
    request: Request,
    services: TheServices,
    series: Annotated[list[int], Query(max_length=MOST_PANELS)],
    at: str,
    reach: Annotated[float, Query(ge=0, description="In seconds either side.")] = MINUTE / SECOND / 2,
) -> Response:
    at_ns = min(max(parse_bound(at, services.zone, services.clock()), FIRST_NS), LAST_NS)
    reach_ns, index = round(min(reach * SECOND, FURTHEST_REACH)), services.store.series

    def pauses_of(device: str) -> list[str]:
        place = services.of_device(device).place or ""
        pauses = services.alerts.pauses()
        return [one.id for one in pauses if index.goes_by(device, one.device) and fits(place, one.place)]

    return page(
        request,
        "assurance/why.html",
        accounts=[account_of(services, known_series(services, id_), at_ns, reach_ns) for id_ in series],
        reasons=REASONS,
        quantity_of=services.quantity,
        pauses_of=pauses_of,
        pattern_of=glob.escape,
    )
