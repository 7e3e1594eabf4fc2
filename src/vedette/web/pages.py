"""The live page."""

import asyncio
from collections import defaultdict
from collections.abc import AsyncIterator
from dataclasses import dataclass
from typing import Any

import jinja2
import msgspec
import numpy as np
from fastapi import APIRouter, Request, Response
from fastapi.responses import HTMLResponse, StreamingResponse

from vedette.core import words
from vedette.core.alert import Alert
from vedette.core.errors import ForbiddenError, UnauthorizedError
from vedette.core.series import Series
from vedette.core.times import to_datetime
from vedette.engine.site import Site
from vedette.web.access import ThisSite, authorize, needs

SERIES_SHOWN = 300
ALERTS_SHOWN = 20
REFRESH_S = 1.0

_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; form-action 'self'; frame-ancestors 'none'",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}
_templates = jinja2.Environment(
    loader=jinja2.PackageLoader("vedette.web"), autoescape=True, undefined=jinja2.StrictUndefined
)
_templates.globals.update(words=words, to_datetime=to_datetime)

router = APIRouter(tags=["Pages"])


@dataclass
class _Latest:
    series: Series
    time_ns: int
    value: float
    progress: float
    alert: Alert | None


@router.get("/", openapi_extra={"security": [{"HTTPBearer": ["view"]}]})
def overview(request: Request, site: ThisSite) -> Response:
    try:
        authorize(request, site, "view")
    except (UnauthorizedError, ForbiddenError):
        return page(request, "signin.html", 401, complaint="", has_users=False)
    return page(request, "overview.html", **_now(site))


@router.get("/live", dependencies=[needs("view")])
def live(request: Request, site: ThisSite) -> Response:
    """The overview's content again and again, as server-sent events."""

    def render() -> bytes:
        authorize(request, site, "view")
        return b"data: %s\n\n" % msgspec.json.encode(_templates.get_template("now.html").render(_now(site)))

    async def events() -> AsyncIterator[bytes]:
        while not request.app.state.stopping():
            try:
                yield await asyncio.to_thread(render)
            except UnauthorizedError:
                return
            await asyncio.sleep(REFRESH_S)

    return StreamingResponse(events(), headers=_HEADERS, media_type="text/event-stream")


def page(request: Request, name: str, status: int = 200, **context: Any) -> Response:
    html = _templates.get_template(name).render(context, banner=request.app.state.banner)
    return HTMLResponse(html, status, _HEADERS)


def _now(site: Site) -> dict[str, Any]:
    store = site.store
    open_alerts = store.alerts.newest(SERIES_SHOWN, only_open=True)
    alert_of = {alert.finding.series: alert for alert in reversed(open_alerts)}
    _, totals = store.history.counted()
    reporting = np.flatnonzero(totals["count"])
    devices = defaultdict(list)
    for id_ in list(dict.fromkeys([*alert_of, *reporting[:SERIES_SHOWN].tolist()]))[:SERIES_SHOWN]:
        _, time_ns, value = totals[id_].tolist()
        latest = _Latest(
            store.series[id_], time_ns, value, site.runner.pipeline.progress(id_), alert_of.get(id_)
        )
        devices[latest.series.device].append(latest)
    return {
        "now_ns": site.clock(),
        "zone": site.zone,
        "open_count": store.alerts.count(only_open=True),
        "open_alerts": open_alerts[:ALERTS_SHOWN],
        "past_alerts": [alert for alert in store.alerts.newest(ALERTS_SHOWN) if alert.ended_ns is not None],
        "devices": devices,
        "series_count": len(reporting),
        "hidden": max(0, len(reporting) - SERIES_SHOWN),
        "rejects": list(site.intake.rejects.by_source().items())[:ALERTS_SHOWN],
    }
