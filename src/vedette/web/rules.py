"""Routes that tell about the rules. They are made and changed as settings."""

from typing import Annotated, Any, ClassVar

from fastapi import APIRouter, Request, Response
from msgspec import Struct, structs

from vedette.core.errors import InputError
from vedette.core.partitions import SiteQuestion
from vedette.core.series import Series
from vedette.core.settings import encode_settings
from vedette.core.times import EARLIEST, parse_bound, to_seconds
from vedette.detect.rules.explain import describe
from vedette.detect.rules.matching import Matcher, Selector
from vedette.detect.rules.restating import selected_by, shown_unit
from vedette.detect.rules.review import Review, limits_for, review
from vedette.detect.rules.sets import SETS, suitable_sets
from vedette.detect.rules.settings import Condition, Rule
from vedette.engine.services import Services
from vedette.formats.settings import convert_settings
from vedette.replays.backtest import FIRINGS_KEPT, backtest
from vedette.web.access import TheServices, needs
from vedette.web.bodies import json_body
from vedette.web.joining import (
    by_time,
    joined,
)
from vedette.web.owners import own_device
from vedette.web.replies import json_reply

router = APIRouter(prefix="/api/rules", tags=["Rules"])


class AllSeries(SiteQuestion[list[Series]], frozen=True):
    pass


class Tried(Struct):
    """How a rule would have done in one partition."""

    series: list[Series]
    is_concerned: bool
    alerts: int
    readings: int
    first_ns: int
    last_ns: int
    latest: list[dict[str, Any]]


class TryRule(SiteQuestion[list[Tried]], frozen=True):
    entry: dict[str, Any]
    start_ns: int

    patience_s: ClassVar[float] = 300


def answer_questions(services: Services) -> None:
    services.store.partitions.on(AllSeries, lambda _: list(services.store.series))
    services.store.partitions.on(TryRule, lambda asked: [_tried(services, asked)])


@router.get("", dependencies=[needs("view")])
def list_rules(request: Request, services: TheServices) -> Response:
    """List the rules in force, each with the number of series that it applies to, and its problems."""
    settings = services.settings
    return json_reply(
        [_shown(one) for one in review(settings.detect, settings.rule_sets, joined(request, AllSeries()))]
    )


@router.get("/sets", dependencies=[needs("view")])
def list_rule_sets(services: TheServices, device: str | None = None) -> Response:
    """List the ready-made sets; with `device`, those that suit it."""
    names = list(SETS)
    if device is not None:
        index, totals = services.store.series, services.store.history.current()
        ids = [
            id_
            for id_ in index.of_device(own_device(services, device))
            if id_ < len(totals) and totals["count"][id_]
        ]
        names = suitable_sets({index[id_]: float(totals["last_value"][id_]) for id_ in ids})
    return json_reply(
        [
            {
                "name": name,
                "source": SETS[name].source,
                "rules": [_described(rule) for rule in SETS[name].rules],
            }
            for name in names
        ]
    )


@router.get("/limits", dependencies=[needs("view")])
def list_limits(services: TheServices, device: str) -> Response:
    """List the upper and lower limits on each series of a device, in the series' stored unit."""
    index, matcher = services.store.series, Matcher(services.settings.detect)
    return json_reply(
        [
            {"metric": series.metric, "tags": dict(series.tags), "unit": series.unit, **structs.asdict(limit)}
            for series in map(index.__getitem__, index.of_device(own_device(services, device)))
            for limit in limits_for(series, matcher)
        ]
    )


@router.post("/unit", dependencies=[needs("view")])
def unit_for_rule(
    request: Request, services: TheServices, entry: Annotated[dict[str, Any], json_body(dict[str, Any])]
) -> Response:
    """Return the unit in which the series that a rule would select are shown, or "", and their metrics."""
    condition = convert_settings(entry | {"above": 0}, Condition)
    selected = selected_by(condition, services.settings.detect, joined(request, AllSeries()))
    return json_reply(
        {"unit": shown_unit(selected), "metrics": sorted({one.metric for one in selected})[:20]}
    )


@router.post("/backtest", dependencies=[needs("respond")])
def backtest_rule(
    request: Request,
    services: TheServices,
    entry: Annotated[dict[str, Any], json_body(dict[str, Any])],
    start: str | None = None,
) -> Response:
    """Count a rule's firings on the stored history, with the latest times. Nothing is changed."""
    entry = {"name": "This rule"} | entry
    rule = convert_settings(entry, Rule)
    parts = joined(request, TryRule(entry, parse_bound(start, services.zone, EARLIEST)))
    looks_around = any(one.device or one.group for one in rule.conditions[1:])
    if looks_around and sum(part.is_concerned for part in parts) > 1:
        raise InputError(
            "The rule looks at devices of different partitions, which are never watched together."
        )
    settings = structs.replace(services.settings.detect, rules=(rule,))
    readings = sum(part.readings for part in parts)
    return json_reply(
        {
            **_shown(review(settings, (), [one for part in parts for one in part.series])[0]),
            "alerts": sum(part.alerts for part in parts),
            "readings": readings,
            "start": to_seconds(min(part.first_ns for part in parts)) if readings else None,
            "end": to_seconds(max(part.last_ns for part in parts)) if readings else None,
            "latest": by_time(firing for part in parts for firing in part.latest)[:FIRINGS_KEPT],
        }
    )


def _tried(services: Services, asked: TryRule) -> Tried:
    rule = convert_settings(asked.entry, Rule)
    settings = structs.replace(services.settings.detect, rules=(rule,))
    result = backtest(services.store, settings, asked.start_ns)
    tally, series = result.tallies[rule.name], list(result.series)
    latest = [
        {
            "device": series[firing.began.series].device,
            "metric": series[firing.began.series].metric,
            "time": to_seconds(firing.began.time_ns),
            "ended": None if firing.ended_ns is None else to_seconds(firing.ended_ns),
            "summary": firing.began.summary,
        }
        for firing in reversed(tally.latest)
    ]
    is_concerned = any(map(Selector(rule.conditions, settings).of, series))
    return Tried(series, is_concerned, tally.alerts, result.readings, result.first_ns, result.last_ns, latest)


def _shown(entry: Review) -> dict[str, Any]:
    return {
        **_described(entry.rule),
        "rule_set": entry.rule_set,
        "series": len(entry.series),
        "replaced": len(entry.replaced),
        "problems": entry.problems,
    }


def _described(rule: Rule) -> dict[str, Any]:
    return {
        "name": rule.name,
        "severity": rule.severity,
        "description": describe(rule),
        "entry": encode_settings(rule),
    }
