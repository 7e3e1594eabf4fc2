"""Routes for alerts and people's answers to them."""

from functools import partial
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Response
from msgspec import Struct

from vedette.core.alert import Alert
from vedette.core.errors import NotFoundError
from vedette.engine.services import Services
from vedette.web.access import Responding, TheServices, needs
from vedette.web.bodies import documented, json_body
from vedette.web.joining import (
    Listing,
    Stretch,
    newest_first,
)
from vedette.web.replies import Paged, json_reply

router = APIRouter(prefix="/api/alerts", tags=["Alerts"])


class Answer(Struct, forbid_unknown_fields=True):
    real: bool | None


class WhichAlerts(Listing, frozen=True):
    only_open: bool


def answer_questions(services: Services) -> None:
    services.store.partitions.on(WhichAlerts, partial(_own_alerts, services))


def _own_alerts(services: Services, asked: WhichAlerts) -> Stretch:
    unstored = [
        alert for alert in services.alerts.unstored() if alert.ended_ns is None or not asked.only_open
    ]
    alerts, first = services.store.alerts, asked.of(unstored)
    stored = alerts.newest(asked.limit - len(first), max(asked.offset - len(unstored), 0), asked.only_open)
    shown = {alert.id: shown_alert(alert) for alert in (*first, *stored)}
    return Stretch(list(shown.values()), len(unstored) + alerts.count(asked.only_open))


def _named(services: TheServices, id: str) -> Alert:
    unstored = (alert for alert in services.alerts.unstored() if alert.id == id)
    if (alert := next(unstored, None) or services.store.alerts.get(id)) is None:
        raise NotFoundError(f'There is no alert "{id}".')
    return alert


ThatAlert = Annotated[Alert, Depends(_named)]


@router.get("", dependencies=[needs("view")])
def list_alerts(page: Paged, open: bool = False) -> Response:
    """List the alerts, newest first; with `open`, only those whose condition still holds."""
    return page.reply(*newest_first(page, WhichAlerts(open)))


@router.get("/{id}", dependencies=[needs("view")])
def get_alert(alert: ThatAlert) -> Response:
    return json_reply(shown_alert(alert))


@router.post("/{id}/ack")
def acknowledge(services: TheServices, grant: Responding, alert: ThatAlert) -> Response:
    """Say that someone has seen the alert, and so its incident."""
    services.alerts.acknowledge(alert.incident or alert.id, grant.who)
    return json_reply(shown_alert(_named(services, alert.id)))


@router.post("/{id}/verdict", openapi_extra=documented(Answer))
def give_verdict(
    services: TheServices,
    grant: Responding,
    alert: ThatAlert,
    answer: Annotated[Answer, json_body(Answer)],
) -> Response:
    """Say whether the alert was real or a false alarm. `null` takes an earlier verdict back."""
    services.feedback.verdict(alert, answer.real, grant.who)
    return json_reply(shown_alert(_named(services, alert.id)))


def shown_alert(alert: Alert) -> dict[str, Any]:
    fields = (
        "kind",
        "severity",
        "state",
        "time",
        "ended",
        "summary",
        "acknowledged",
        "real",
        "incident",
        "withdrawn",
    )
    return {
        "id": alert.id,
        "device": alert.source.device,
        "metric": alert.source.metric,
        "tags": dict(alert.source.tags),
        **{field: getattr(alert, field) for field in fields},
        "severity": alert.finding.severity,
        "rule": alert.finding.rule or None,
        "name": alert.name,
        "suggestion": alert.suggestion,
        "evidence": alert.finding.evidence,
        "unit": alert.source.unit,
        "display_unit": alert.source.display.unit,
    }
